//! The error that reports say to expect.

use std::fs;

use serde_json::Value;

use crate::support::{Ran, Scratch, repository, rows};

const CHAIN: &str = "stencil:width=40,steps=4";

fn kinds(report: &Value) -> Vec<&str> {
    let basis = report["accuracy"]["basis"].as_array().unwrap();
    basis.iter().map(|part| part["kind"].as_str().unwrap()).collect()
}

#[test]
fn the_quoted_errors_are_those_of_the_measurements() {
    let script = repository("scripts/expected_errors.py");
    Ran::of(Scratch::new().program("python3").arg(script).arg("--check")).exits(0);
}

#[test]
fn the_error_follows_the_kind_of_workload() {
    let scratch = Scratch::new();
    let table = fs::read_to_string(repository("sim/study/src/accuracy/measured.csv")).unwrap();
    let given = rows(&table).into_iter().find(|row| row["kind"] == "given_times").unwrap();
    let report = scratch.report(&format!("--workload {CHAIN} --policy barrier"));
    assert_eq!(report["expected_error"], given["mean_error"].parse::<f64>().unwrap());
    assert_eq!(report["device_origin"], "calibrated");

    scratch.write(
        "k.cl",
        "kernel void churn(global float* x, int turns) {
             float v = x[get_global_id(0)];
             for (int k = 0; k < turns; k++) v = 3.7f * v * (1 - v);
             x[get_global_id(0)] = v;
         }",
    );
    scratch.write(
        "k.rhai",
        r#"let arguments = [zeros("x", "f32", 32), param("turns", 1)];
           queue().launch(build("k.cl").kernel("churn"), 32, 32, arguments);"#,
    );
    for (options, first) in [
        ("k.rhai:turns=20000 --policy barrier", "long_kernels"),
        ("k.rhai:turns=20000 --policy barrier --device cpu", "cpu"),
        ("k.rhai --policy barrier", "whole_programs"),
        (
            "k.rhai --policy barrier --device h100:enqueue_ns=0,wait_ns=0,launch_ns=0,group_ns=0",
            "short_kernels",
        ),
        (format!("{CHAIN} --policy steal").as_str(), "stealing"),
    ] {
        assert_eq!(kinds(&scratch.report(&format!("--workload {options}")))[0], first, "{options}");
    }
}

#[test]
fn every_report_says_when_a_device_was_not_measured() {
    let scratch = Scratch::new();
    for command in ["run", "compare", "advise"] {
        let ran = scratch.sim(&format!("{command} --workload {CHAIN} --device a100")).exits(0);
        let text = ran.stdout.replace('\n', " ");
        assert!(text.contains("Expected error: likely more than"), "{text}");
        assert!(text.contains("a100 is from published figures and not measured"), "{text}");
    }
    let report = |options| scratch.report(&format!("--workload {CHAIN} {options}"));
    let doubts = &report("--device l4 --policy prelaunch")["accuracy"]["doubts"];
    assert_eq!(doubts[1], "the real l4 has no programmatic launch");
    assert_eq!(report("--device h100:units=8")["device_origin"], "changed");
    assert!(report("--device ideal")["expected_error"].is_null());
}

#[test]
fn a_kernel_that_prints_is_doubted() {
    let scratch = Scratch::new();
    scratch.write(
        "k.rhai",
        r#"queue().launch(build("k.cl").kernel("k"), 1, 1, [zeros("a", "i32", 1)]);"#,
    );
    for (body, doubts) in [("*a = 1;", 0), (r#"if (*a) printf("%d", *a);"#, 1)] {
        scratch.write("k.cl", format!("kernel void k(global int* a) {{ {body} }}"));
        let report = scratch.report("--workload k.rhai --policy barrier");
        let found = report["accuracy"]["doubts"].as_array().unwrap();
        assert_eq!(found.len(), doubts);
        assert!(found.iter().all(|it| it.to_string().contains("printf")));
    }
}
