//! Reports, sweeps, figures and the manual.

mod figures;
mod formats;
mod interruptions;
mod manual;
mod outputs;
mod replay;
mod safety;
mod slurm;
mod sweeps;
mod tuning;

use crate::support::Scratch;

/// On two ideal units, `barrier` takes 30 + 30 ns. `dag` runs the long `b:0` beside the long `a:1`,
/// and takes 40.
const TABLE: &str = "kernel,group,cost_ns,after\na,0,10,\na,1,30,\nb,0,30,a:0\nb,1,10,a:1\n";
const ON_TABLE: &str = "--workload table.csv --device ideal:units=2";

/// A script whose check fails where `n` is 2.
const CHECKED: &str =
    r#"let n = param("n", 1); report("twice", 2 * n); check(n != 2, "n is not 2");"#;

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("table.csv", TABLE).write("checked.rhai", CHECKED);
    scratch
}

fn column<'a>(rows: &'a [crate::support::Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}
