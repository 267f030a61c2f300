//! Runs what the manual tells its readers to run.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Ran, SIM, Scratch, repository};

fn files(folder: &str, ending: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(repository(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == ending)).collect();
    files.sort();
    files
}

/// `PATH`, with the binary under test first.
fn path_with_sim() -> OsString {
    let rest = std::env::var_os("PATH").unwrap_or_default();
    let folder = Path::new(SIM).parent().unwrap().to_owned();
    std::env::join_paths([folder].into_iter().chain(std::env::split_paths(&rest))).unwrap()
}

/// The `sim` commands of a page's `sh` blocks, each with the exit code that its comment states.
fn commands(page: &str) -> Vec<(String, i32)> {
    let page = page.replace("\\\n", " ");
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let command = |line: &str| {
        let code = line.rsplit_once("# exit ").map_or(0, |(_, code)| code.trim().parse().unwrap());
        (line.to_owned(), code)
    };
    blocks
        .flat_map(str::lines)
        .map(str::trim)
        .filter(|line| line.starts_with("sim "))
        .map(command)
        .collect()
}

#[test]
fn every_command_of_the_manual_runs() {
    let (mut ran, mut failures) = (0, Vec::new());
    for page in [files("", "md"), files("docs", "md")].concat() {
        let scratch = Scratch::new();
        Ran::of(scratch.program("cp").arg("-R").arg(repository("examples/tutorial/.")).arg("."))
            .exits(0);
        for (line, code) in commands(&fs::read_to_string(&page).unwrap()) {
            let mut shell = scratch.program("bash");
            let result =
                Ran::of(shell.args(["-o", "pipefail", "-c", &line]).env("PATH", path_with_sim()));
            ran += 1;
            if result.code != Some(code) {
                failures.push(format!(
                    "{}: {line}\ngave {:?}: {}",
                    page.display(),
                    result.code,
                    result.stderr
                ));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(ran > 20, "only {ran} commands were found");
}

#[test]
fn the_manual_lists_every_line_of_the_tutorial() {
    let read = |path| std::fs::read_to_string(repository(path)).unwrap();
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
