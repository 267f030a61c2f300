//! The engine with real kernels: faults, spin-waits, several devices, children and the kernel cache.

mod children;
mod determinism;
mod explanations;
mod faults;
mod kernel_cache;
mod several_devices;
mod spinning;

use serde_json::Value;

use crate::support::Scratch;

/// A folder with `k.cl`, and `k.rhai` in which `program` is built from it and `q` is a queue.
fn with_kernel(options: &str, kernel: &str, script: &str) -> Scratch {
    let scratch = Scratch::new();
    let head = format!("let program = build(\"k.cl\", \"{options}\"); let q = queue();");
    scratch.write("k.cl", kernel).write("k.rhai", format!("{head}{script}"));
    scratch
}

/// The reports of every policy, on two small devices so that all apply. Each must succeed.
#[track_caller]
fn under_every_policy(scratch: &Scratch, workload: &str) -> Vec<Value> {
    let reports = scratch
        .report(&format!("compare --workload {workload} --device h100:units=8 --device cpu"));
    let reports = reports.as_array().unwrap().clone();
    assert_eq!(reports.len(), 10);
    for report in &reports {
        assert_eq!(report["status"], "ok", "{report}");
        assert!(number(report, "makespan_ns") >= number(report, "lower_bound_ns"), "{report}");
    }
    reports
}

/// The message of a run that must end with exit code 3 and `status`.
#[track_caller]
fn fault(scratch: &Scratch, line: &str, status: &str) -> String {
    let report = scratch.sim(&format!("{line} --format json")).exits(3).json();
    assert_eq!(report["status"], status, "{report}");
    report["message"].as_str().unwrap().to_owned()
}

#[track_caller]
fn holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in: {text}");
    }
}

#[track_caller]
fn number(report: &Value, name: &str) -> f64 {
    report[name].as_f64().unwrap_or_else(|| panic!("no {name} in {report}"))
}
