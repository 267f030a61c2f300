//! That what the manual shows of files and reports is current. The Python package's tests run its commands.

use std::fs;

use crate::support::{Scratch, repository};

#[test]
fn the_manual_lists_every_line_of_the_tutorial() {
    let read = |path| fs::read_to_string(repository(path)).unwrap();
    let page = read("docs/own-kernel.md");
    for file in ["examples/tutorial/heat.cl", "examples/tutorial/heat.rhai"] {
        assert!(page.contains(read(file).split_once('\n').unwrap().1), "{file}");
    }
}

#[test]
fn the_explained_report_is_what_the_program_prints() {
    let page = fs::read_to_string(repository("docs/report.md")).unwrap();
    let printed = Scratch::new().sim("--policy dag").exits(0).stdout;
    let blocks = page.split("```text\n").skip(1).filter_map(|rest| rest.split("```").next());
    let lines = Vec::from_iter(blocks.flat_map(str::lines));
    assert!(lines.len() > 15);
    for line in lines {
        assert!(printed.contains(line), "`{line}` is not in:\n{printed}");
    }
}
