//! The policies for several devices, on bundled workloads.

use dovetail_testing::Run;

#[test]
fn every_mode_gives_one_devices_output() {
    let wave = || Run::of("wave:n=65536,steps=4,widest=2");
    let alone = wave().policy("barrier").passes();
    for mode in ["stop", "static", "dynamic", "guided"] {
        let split =
            wave().policy(&format!("split:mode={mode}")).device("h100:units=2").device("cpu");
        assert!(split.passes().bytes("now") == alone.bytes("now"), "{mode}");
    }
}

#[test]
fn heft_is_no_slower_with_more_units_or_than_one_device_alone() {
    for workload in ["bfs:nodes=10000", "spmv:side=64,iterations=3", "stencil:width=100,steps=9"] {
        let makespan = |policy: &str, units: u32| {
            let run = Run::of(workload).policy(policy).replay(true);
            run.device(&format!("h100:units={units}")).device("cpu").passes().ns()
        };
        let (few, many) = (makespan("heft", 16), makespan("heft", 132));
        assert!(many <= 1.05 * few.min(makespan("dag", 132)), "{workload}: {few} and {many}");
    }
}
