//! What release 0.1.0 wrote, in `written-by-0.1.0/`, against what this one writes and reads.

use std::fs;

use serde_json::Value;

use crate::support::{Ran, Scratch, repository};

fn with_samples() -> Scratch {
    let (scratch, samples) = (Scratch::new(), "sim/cli/tests/cli/harness/written-by-0.1.0/.");
    Ran::of(scratch.program("cp").arg("-R").arg(repository(samples)).arg("kept")).exits(0);
    fs::copy(scratch.path("kept/table.csv"), scratch.path("table.csv")).unwrap();
    scratch
}

/// Whether `new` has every key of `old`, at any depth, with a value of the same kind.
fn has_keys_of(new: &Value, old: &Value) -> bool {
    match old {
        Value::Object(old) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| has_keys_of(new, old)))
        }
        Value::Array(old) => new
            .as_array()
            .is_some_and(|new| old.iter().all(|old| new.iter().any(|new| has_keys_of(new, old)))),
        _ => old.is_null() || std::mem::discriminant(new) == std::mem::discriminant(old),
    }
}

#[test]
fn every_output_keeps_its_names_and_says_its_version() {
    let scratch = with_samples();
    let files = "--schedule schedule.csv --launch-stats launches.csv --trace trace.json";
    let report = scratch.report(&format!("{} {files}", super::ON_TABLE));
    scratch.sim(&format!("deps {} --edges edges.csv", super::ON_TABLE)).exits(0);
    for name in ["schedule.csv", "launches.csv", "edges.csv"] {
        let [new, old] = [name.to_owned(), format!("kept/{name}")].map(|it| scratch.read(&it));
        assert!(new.starts_with(old.lines().next().unwrap()), "{name}");
    }
    let json = |name: &str| serde_json::from_str::<Value>(&scratch.read(name)).unwrap();
    assert!(has_keys_of(&report, &json("kept/report.json")));
    assert!(has_keys_of(&json("trace.json"), &json("kept/trace.json")));
    let release = env!("CARGO_PKG_VERSION");
    assert_eq!(report["version"], release);
    assert!(
        ["schedule.csv", "launches.csv"].iter().all(|it| scratch.rows(it)[0]["version"] == release)
    );
}

#[test]
fn a_kept_sweep_is_drawn_and_its_figures_still_hold() {
    let scratch = with_samples();
    scratch.sim("figures kept/sweep.toml --redraw").exits(0);
    assert!(scratch.read("kept/speedup.svg").contains("barrier"));
    scratch.sim("figures kept/sweep.toml --check").exits(0);
}
