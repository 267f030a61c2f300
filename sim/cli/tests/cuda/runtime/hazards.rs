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
