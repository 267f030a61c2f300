use super::*;

#[test]
fn photons_are_counted_and_polling_less_stops_later() {
    let scratch = Scratch::new();
    let run = |settings| {
        scratch.report(&format!(
            "--workload photons:items=2048,quota=64,{settings} --device h100 --device cpu"
        ))
    };
    let (often, seldom, crowded) = (run("poll=1"), run("poll=200"), run("poll=200,cpu_items=512"));
    for report in [&often, &seldom, &crowded] {
        assert_eq!(report["gpu_photons"], 2048 * 64);
        assert!(number(report, "cpu_photons") > 0.0);
        let energy = number(report, "absorbed") + number(report, "escaped");
        assert_eq!(energy, number(report, "gpu_photons") + number(report, "cpu_photons"));
    }
    assert!(number(&seldom, "stop_ns") > number(&often, "stop_ns"));
    assert_eq!(number(&seldom, "cpu_photons") % 200.0, 0.0);
    under_every_policy(&scratch, "photons:items=512,quota=4");
}

#[test]
fn atomics_stay_on_one_device_unless_memory_is_shared() {
    let script = r#"let sum = zeros("sum", "i32", 1); q.launch(program.kernel("k"), 32 * 512, 32, [sum]); report("sum", q.read(sum)[0]);"#;
    let scratch = with_kernel("", "kernel void k(global int *sum) { atomic_inc(sum); }", script);
    for (devices, is_split) in [("--device h100 --device cpu", false), ("--device apu", true)] {
        let report = scratch
            .report(&format!("--workload k.rhai --policy split:mode=static,share=0.5 {devices}"));
        assert_eq!(
            (&report["sum"], &report["device1_groups"]),
            (&16384.into(), &(256 * u32::from(is_split)).into())
        );
    }
}

#[test]
fn every_mode_gives_one_devices_output() {
    let scratch = Scratch::new();
    let run = |line: &str| {
        scratch.report(&format!("--workload wave:n=65536,steps=4,widest=2 --dump out {line}"));
        std::fs::read(scratch.path("out/now.npy")).unwrap()
    };
    let alone = run("--policy barrier");
    for mode in ["stop", "static", "dynamic", "guided"] {
        assert!(
            run(&format!("--policy split:mode={mode} --device h100:units=2 --device cpu")) == alone,
            "{mode}"
        );
    }
}

#[test]
fn heft_is_no_slower_with_more_units_or_than_one_device_alone() {
    let scratch = Scratch::new();
    for workload in ["bfs:nodes=10000", "spmv:side=64,iterations=3", "stencil:width=100,steps=9"] {
        let makespan = |policy: &str, units: u32| {
            let devices = format!("--device h100:units={units} --device cpu");
            let line = format!("--workload {workload} --policy {policy} {devices} --replay");
            number(&scratch.report(&line), "makespan_ns")
        };
        let (few, many) = (makespan("heft", 16), makespan("heft", 132));
        assert!(many <= 1.05 * few.min(makespan("dag", 132)), "{workload}: {few} and {many}");
    }
}
