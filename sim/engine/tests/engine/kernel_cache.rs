//! Kernels that are built for the sizes of their arguments.

use dovetail_engine::{KernelCacheUse, Time};
use dovetail_testing::{Finished, Run, Scratch, holds};

/// The mean over all groups.
fn groups_per_unit(run: &Finished) -> f64 {
    let each = |launch: u32| f64::from(run.schedule.launches()[launch as usize].groups_per_unit);
    run.schedule.groups().map(|group| each(group.launch)).sum::<f64>() / run.groups().len() as f64
}

#[test]
fn local_memory_is_refused_one_byte_past_the_limit() {
    let kernel = "kernel void k(global int *out, local char *more) {
        local int own[4096];
        own[get_local_id(0)] = more[0] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        *out = own[*out] + more[0];
    }";
    let script = r#"q.launch(program.kernel("k"), 1, 1, [zeros("out", "i32", 1), local(param("bytes", 16384))]);"#;
    let scratch = Scratch::with_kernel("", kernel, script);
    let run = |workload| scratch.run(workload).device("h100:local_bytes=32768");
    assert_eq!(groups_per_unit(&run("k.rhai").passes()), 1.0);
    holds(&run("k.rhai:bytes=16385").refusal(), &["32769", "32768"]);
}

#[test]
fn strategies_trade_compile_time_for_occupancy_and_size_blind_overruns() {
    for seed in 0..3 {
        let run = |strategy| {
            Run::of("wave:n=32768")
                .seed(seed)
                .device(&format!("h100:compile_ns=1000,kernel_cache={strategy}"))
        };
        let [exact, grow, pow2] = ["exact", "grow", "pow2"].map(|strategy| run(strategy).passes());
        for run in [&exact, &grow, &pow2] {
            let KernelCacheUse { hits, misses, compile_time, .. } = run.kernel_cache;
            assert_eq!((hits + misses, compile_time), (24, Time::from_ns(1000.0 * misses as f64)));
        }
        assert!(grow.kernel_cache.compile_time < exact.kernel_cache.compile_time);
        assert!(pow2.kernel_cache.compile_time <= exact.kernel_cache.compile_time);
        assert!(groups_per_unit(&grow) < groups_per_unit(&exact));
        holds(&run("size-blind").fault("out-of-bounds"), &["launch 1 ", "wave.cl:", "size-blind"]);
    }
}
