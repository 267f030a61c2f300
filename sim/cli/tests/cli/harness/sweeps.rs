//! `sim sweep`: its flags, its exit codes, and shards in processes of their own.

use dovetail_testing::samples::EXPERIMENT;

use super::{ON_TABLE, column, scratch};
use crate::support::{Scratch, rows};

/// A folder with the experiment, and its result from one job.
pub fn swept() -> (Scratch, String) {
    let scratch = scratch();
    scratch.write("e.toml", EXPERIMENT).sim("sweep e.toml --jobs 1 --out whole.csv").exits(0);
    let whole = scratch.read("whole.csv");
    (scratch, whole)
}

#[test]
fn an_axis_applies_to_the_specs_that_have_its_key() {
    let scratch = scratch();
    let axes = "--vary policy.size=1,2 --vary 'device.units=1..2*2'";
    scratch
        .sim(&format!("sweep {ON_TABLE} --policy barrier --policy tiles {axes} --out s.csv"))
        .exits(0);
    let rows = scratch.rows("s.csv");
    assert_eq!(column(&rows, "policy"), ["barrier", "tiles", "tiles"].repeat(2));
    assert_eq!(column(&rows, "policy.size"), ["", "1", "2"].repeat(2));
    assert_eq!(column(&rows, "device.units"), ["1", "1", "1", "2", "2", "2"]);
    assert_eq!(column(&rows, "makespan_ns")[..5], ["80", "80", "80", "60", "40"]);
    assert_eq!(rows[0]["version"], env!("CARGO_PKG_VERSION"));
    assert!(!scratch.path("s.csv.parts").exists());
}

#[test]
fn a_point_that_faults_is_a_row_that_says_so() {
    let scratch = scratch();
    scratch
        .sim("sweep --workload checked.rhai --vary workload.n=1..3 --out s.csv")
        .exits(0)
        .says("1 point did not");
    let rows = scratch.rows("s.csv");
    assert_eq!(column(&rows, "status"), ["ok", "check-failed", "ok"]);
    assert!(rows[1]["message"].contains("n is not 2"));
    assert_eq!(rows[2]["twice"], "6");
}

#[test]
fn jobs_and_shards_change_no_byte() {
    let (scratch, whole) = swept();
    scratch.sim("sweep e.toml --jobs 2 --out two.csv").exits(0);
    assert_eq!(scratch.read("two.csv"), whole);

    let together = [2, 0, 1].map(|at| {
        let mut shard = scratch.command(&format!("sweep e.toml --shard {at}/3 --out shared.csv"));
        shard.stderr(std::process::Stdio::null()).spawn().unwrap()
    });
    assert!(together.into_iter().all(|mut shard| shard.wait().unwrap().success()));
    assert_eq!(scratch.read("shared.csv"), whole);

    for at in 1..=3 {
        scratch
            .sim(&format!("sweep e.toml --shard {at}/3 --out {at}.csv"))
            .exits(0)
            .says("32 rows of 96");
    }
    scratch
        .sim("sweep e.toml --merge 3.csv 1.csv 2.csv --out merged.csv")
        .exits(0)
        .says("96 of 96");
    assert_eq!(scratch.read("merged.csv"), whole);
}

#[test]
fn a_dry_run_lists_the_points_and_writes_nothing() {
    let scratch = scratch();
    let ran = scratch.sim("sweep --workload all --seeds 2 --dry-run --out s.csv").exits(0);
    assert!(rows(&ran.stdout).len() >= 32 && ran.stdout.contains("jacobi,dag,h100,1"));
    assert!(!scratch.path("s.csv").exists() && !scratch.path("s.csv.parts").exists());
}

#[test]
fn mistakes_are_refused_before_anything_runs() {
    let scratch = scratch();
    for (options, cause) in [
        ("--policy tiles --vary policy.sise=1,2", "did you mean `size`"),
        ("--vary policy.size=1,2", "applies to none of dag"),
        ("--vary device.units=0,1", "units must be"),
        ("--vary device1.units=1", "numbered from 0"),
        ("--vary device.units=1 --vary device.units=2", "varied twice"),
        ("--vary device.units=1..9999 --vary device.speed=1..9999", "--limit sweep_points"),
        ("--seeds 99999999999", "--limit sweep_points"),
        ("--shard 4/3", "write I/N"),
        ("absent.toml", "cannot read absent.toml"),
    ] {
        scratch.sim(&format!("sweep {options} --out s.csv")).exits(2).says(cause);
    }
    assert!(!scratch.path("s.csv").exists() && !scratch.path("s.csv.parts").exists());
}

#[test]
fn a_result_of_the_first_release_is_still_read_and_reproduced() {
    let scratch = scratch();
    let experiment = "workloads = 'table.csv'\ndevices = 'ideal'\nvary.device.units = [1, 2]";
    scratch.write("e.toml", experiment).write("e.csv", include_str!("sweep-0.1.0.csv"));
    scratch.sim("figures e.toml --check").exits(0);
    scratch.sim("sweep e.toml --merge e.csv --out again.csv").exits(0);
    assert_eq!(column(&scratch.rows("again.csv"), "makespan_ns"), ["80", "40"]);
}
