//! `sim check` on captures.

use super::programs::{Captured, program};

#[test]
fn a_race_of_a_captured_program_is_found_and_its_mended_twin_has_none() {
    let parts = [
        ("programmatic", "before-wait", "hazards.cu:9", "hazards.cu:11"),
        ("graph", "before-wait", "hazards.cu:9", "hazards.cu:11"),
        ("streams", "missing-event", "workload.rhai:", "check.h:16"),
        ("copy", "missing-host-wait", "workload.rhai:", "workload.rhai:"),
        ("managed", "missing-host-wait", "workload.rhai:", "check.h:16"),
    ];
    for (part, cause, line, other_line) in parts {
        let check = |arguments: &str| {
            let captured = Captured::of("", &program("hazards"), arguments).passes(part);
            captured.scratch.sim("check --workload out/workload.rhai --format json")
        };
        assert_eq!(
            check(&format!("{part} mended")).exits(0).json()["hazards"],
            serde_json::json!([]),
            "{part}"
        );
        let report = check(part).exits(3).json();
        let hazards = report["hazards"].as_array().unwrap();
        let has = |hazard: &serde_json::Value, key: &str, text| {
            hazard[key].as_str().unwrap().contains(text)
        };
        assert!(!hazards.is_empty() && hazards.iter().all(|it| it["cause"] == cause), "{report:#}");
        assert!(
            hazards.iter().all(|it| has(it, "line", line) && has(it, "other_line", other_line)),
            "{report:#}"
        );
        assert!(part != "graph" || hazards.len() == 1, "{report:#}");
    }
}

/// The hazards of a part of `early.cu`, each as its kind, the other party and the first byte.
fn early(flags: &str, arguments: &str) -> Vec<String> {
    let part = arguments.split(' ').next().unwrap();
    let captured = Captured::of(flags, &program("early"), arguments).passes(part);
    let report = captured.scratch.sim("check --workload out/workload.rhai --format json").json();
    assert!(report["error"].is_null(), "{report:#}");
    let names_option = report["notes"].to_string().contains("--watch-host");
    assert!(!names_option || flags.is_empty(), "{report:#}");
    let describe = |hazard: &serde_json::Value| {
        assert!(hazard["cause"] == "missing-host-wait" && hazard["kernel"] == "host", "{report:#}");
        let [kind, other] = ["kind", "other_kernel"].map(|key| hazard[key].as_str().unwrap());
        format!("{kind} {other} {}", hazard["bytes"][0])
    };
    report["hazards"].as_array().unwrap().iter().map(describe).collect()
}

const WATCH: &str = "--watch-host";

#[test]
fn an_access_of_the_host_before_its_wait_is_found_with_its_bytes() {
    let parts = [
        (WATCH, "result", "read-after-write read 52"),
        (WATCH, "rows", "read-after-write read 72"),
        (WATCH, "managed", "read-after-write add 4000"),
        (WATCH, "saved", "read-after-write read 0"),
        (WATCH, "source", "write-after-read write 20"),
        ("", "source", "write-after-read write 20"),
        ("", "refilled", "write-after-read write 0"),
        ("", "input", "write-after-read gather 12"),
    ];
    for (flags, part, hazard) in parts {
        assert_eq!(early(flags, part), [hazard], "{part} {flags}");
        assert_eq!(early(flags, &format!("{part} mended")), [""; 0], "{part} {flags}");
    }
}

#[test]
fn a_correct_host_has_no_hazard_and_works_as_before() {
    for part in ["halves", "round_trip", "flags", "atomics", "notified", "callback"] {
        for flags in ["", WATCH] {
            assert_eq!(early(flags, part), [""; 0], "{part} {flags}");
        }
    }
    assert_eq!(early(WATCH, "neighbours"), [""; 0]);
    let ran = Captured::of(WATCH, &program("early"), "crash").ran;
    ran.exits(128 + 11).says("SIGSEGV");
}
