//! No result replaces an input or another result, and none is lost for want of another.

use std::fs;

use super::{ON_TABLE, TABLE, column, scratch};

#[test]
fn no_command_replaces_its_inputs() {
    let scratch = scratch();
    scratch
        .write("e.toml", "workloads = ['table.csv']")
        .write("table.toml", "workloads = ['table.csv']");
    for line in [
        "deps --workload table.csv --edges table.csv",
        "sweep e.toml --out e.toml",
        "sweep e.toml --out table.csv",
        "figures table.toml",
        "calibrate --from table.csv --out table.csv",
    ] {
        scratch.sim(line).exits(2).says("replace");
    }
    assert_eq!(
        [scratch.read("table.csv"), scratch.read("e.toml")],
        [TABLE, "workloads = ['table.csv']"]
    );
    scratch
        .sim(&format!("{ON_TABLE} --schedule s.csv --launch-stats s.csv"))
        .exits(2)
        .says("two results");
}

#[test]
fn no_result_replaces_what_a_script_reads() {
    let scratch = scratch();
    scratch
        .write("make.rhai", r#"buffer("a", "i32", [1]);"#)
        .sim("--workload make.rhai --dump .")
        .exits(0);
    let (kernel, before) = ("kernel void k() {}", fs::read(scratch.path("a.npy")).unwrap());
    scratch
        .write("k.cl", kernel)
        .write("s.rhai", r#"build("k.cl"); queue().fill(load("a", "a.npy"), 7);"#);
    scratch.sim("--workload s.rhai --dump .").exits(2).says("a.npy is an input");
    scratch.sim("--workload s.rhai --schedule k.cl").exits(2).says("k.cl is an input");
    assert_eq!(
        (fs::read(scratch.path("a.npy")).unwrap(), scratch.read("k.cl")),
        (before, kernel.to_owned())
    );
}

#[test]
fn a_sweep_removes_only_its_own_files() {
    let scratch = scratch();
    scratch
        .write("s.csv.parts/mine.txt", "kept")
        .sim(&format!("sweep {ON_TABLE} --out s.csv"))
        .exits(0);
    assert_eq!(fs::read_dir(scratch.path("s.csv.parts")).unwrap().count(), 1);
    assert_eq!(scratch.read("s.csv.parts/mine.txt"), "kept");
}

#[test]
fn a_comparison_is_printed_even_if_a_file_cannot_be_written() {
    let scratch = scratch();
    scratch.write("s.dag.csv/in-the-way", "");
    scratch.sim(&format!("compare {ON_TABLE} --schedule s.csv")).exits(1).prints("tiles");
}

#[test]
fn a_resumed_sweep_notices_a_change_below_a_folder_that_its_script_names() {
    let scratch = scratch();
    let script = r#"let i = 0; report("policy.x", queue().read(load("x", `data/${i}/x.npy`))[0]);"#;
    scratch.write("s.rhai", script).write("make.rhai", r#"buffer("x", "i32", [param("x", 0)]);"#);
    for value in ["1", "99"] {
        scratch.sim(&format!("--workload make.rhai:x={value} --dump data/0")).exits(0);
        scratch.sim("sweep --workload s.rhai --shard 1/1 --out s.csv").exits(0);
        assert_eq!(column(&scratch.rows("s.csv"), "report.policy.x"), [value]);
    }
}

#[test]
fn a_path_on_the_command_line_is_from_the_working_folder() {
    let scratch = scratch();
    scratch
        .write("sub/e.toml", "workloads = ['table.csv']")
        .write("sub/table.csv", "kernel,group,cost_ns\na,0,1");
    scratch.sim("sweep sub/e.toml --workload table.csv --out s.csv").exits(0);
    assert_eq!(column(&scratch.rows("s.csv"), "groups"), ["4"]);
}

#[test]
fn tuning_refuses_values_that_it_could_not_try() {
    let (scratch, line) =
        (scratch(), format!("tune {ON_TABLE} --policy tiles --vary policy.size=1"));
    scratch.sim(&format!("{line},banana")).exits(2).says("banana");
    scratch.sim(&format!("{line} --vary policy.size=2")).exits(2).says("varied twice");
}

#[test]
fn a_figure_counts_the_values_that_it_leaves_out() {
    let scratch = scratch();
    scratch.write("d.csv", "x,y\n1,900\n2,12 ms\n3,950\n4,\n");
    scratch.write(
        "f.toml",
        "[[figure]]\nfile = 'f'\nkind = 'lines'\ndata = 'd.csv'\nx = 'x'\ny = 'y'",
    );
    scratch.sim("figures f.toml").exits(0);
    assert!(scratch.read("f.svg").contains("Left out: 1 "));
}
