use super::*;

#[test]
fn local_memory_is_refused_one_byte_past_the_limit() {
    let kernel = "kernel void k(global int *out, local char *more) {
        local int own[4096];
        own[get_local_id(0)] = more[0] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        *out = own[*out] + more[0];
    }";
    let script = r#"q.launch(program.kernel("k"), 1, 1, [zeros("out", "i32", 1), local(param("bytes", 16384))]);"#;
    let scratch = with_kernel("", kernel, script);
    assert_eq!(
        scratch.report("--workload k.rhai --device h100:local_bytes=32768")["groups_per_unit"],
        1.0
    );
    scratch
        .sim("--workload k.rhai:bytes=16385 --device h100:local_bytes=32768")
        .exits(2)
        .says("32769")
        .says("32768");
}

#[test]
fn strategies_trade_compile_time_for_occupancy_and_size_blind_overruns() {
    let scratch = Scratch::new();
    for seed in 0..3 {
        let line = |strategy| {
            format!(
                "--workload wave:n=32768 --seed {seed} --device h100:compile_ns=1000,kernel_cache={strategy}"
            )
        };
        let [exact, grow, pow2] =
            ["exact", "grow", "pow2"].map(|strategy| scratch.report(&line(strategy)));
        for report in [&exact, &grow, &pow2] {
            assert_eq!(
                number(report, "kernel_cache_hits") + number(report, "kernel_cache_misses"),
                24.0
            );
            assert_eq!(
                number(report, "compile_ns"),
                1000.0 * number(report, "kernel_cache_misses")
            );
        }
        assert!(number(&grow, "compile_ns") < number(&exact, "compile_ns"));
        assert!(number(&pow2, "compile_ns") <= number(&exact, "compile_ns"));
        assert!(number(&grow, "groups_per_unit") < number(&exact, "groups_per_unit"));
        holds(
            &fault(&scratch, &line("size-blind"), "out-of-bounds"),
            &["launch 1 ", "wave.cl:", "size-blind"],
        );
    }
}

#[test]
fn processes_that_share_a_cache_each_see_their_own_options() {
    let scratch = Scratch::new();
    let script = r#"let k = build("k.cl", `-DN=${param("n", 0)}`).kernel("k"); let out = zeros("out", "i32", 1);
        let q = queue(); q.launch(k, 1, 1, [out]); report("n", q.read(out)[0]);"#;
    scratch.write("k.cl", "kernel void k(global int* out) { *out = N; }").write("k.rhai", script);
    let running = [1, 2, 1, 2].map(|n| {
        let mut command = scratch.command(&format!("--workload k.rhai:n={n} --format json"));
        command.env("XDG_CACHE_HOME", scratch.path("cache")).stdout(std::process::Stdio::piped());
        (n, command.spawn().unwrap())
    });
    for (n, process) in running {
        let report: Value =
            serde_json::from_slice(&process.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(report["n"], n);
    }
}
