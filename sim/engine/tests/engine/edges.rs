//! The edges that follow from the footprints of real kernels.

use dovetail_testing::{Scratch, holds};

#[test]
fn rows_that_cross_columns_are_refused_past_the_limit_on_analysis() {
    let kernel = "kernel void k(global int* a, int across, int down) {
        a[get_group_id(0) * across + get_local_id(0) * down] += 1;
    }";
    let script = r#"let a = zeros("a", "i32", 65536);
        q.launch(program.kernel("k"), 65536, 256, [a, 256, 1]);
        q.launch(program.kernel("k"), 65536, 256, [a, param("across", 1), param("down", 256)]);"#;
    let scratch = Scratch::with_kernel("", kernel, script);
    assert_eq!(scratch.run("k.rhai").passes().edges(), 256 * 256);
    let limited = |workload| scratch.run(workload).limit("analysis_bytes", 1_000_000);
    assert_eq!(limited("k.rhai:across=256,down=1").passes().edges(), 256);
    holds(&limited("k.rhai").refusal(), &["--limit analysis_bytes=N"]);
}

#[test]
fn a_writer_waits_for_every_group_of_the_last_one_however_long_the_history_below() {
    let kernel =
        "kernel void read(global const int* x, global int* seen, int i) { seen[i] = x[0] + x[1]; }
    kernel void count(global int* x, global int* slow) {
        int g = get_group_id(0), s = 1;
        for (int i = 0; i < (g == 0 ? 3000 : 1); i++) s = s * s + i;
        slow[g] = s;
        for (int i = 0; i < 2 - g; i++) atomic_add(x + i, 1);
    }
    kernel void set(global int* x, int i) { x[i] = 10; }";
    let script = r#"let x = zeros("x", "i32", 2); let seen = zeros("seen", "i32", 40);
        let any = queue(#{ out_of_order: true }); let reads = [];
        for i in 0..40 { reads.push(any.launch(program.kernel("read"), 1, 1, [x, seen, i])); }
        let counted = any.launch(program.kernel("count"), 2, 1, [x, zeros("slow", "i32", 2)], #{ after: reads });
        for i in [1, 0] { any.launch(program.kernel("set"), 1, 1, [x, i], #{ after: [counted] }); }"#;
    Scratch::with_kernel("", kernel, script).run("k.rhai").device("ideal").passes();
}

#[test]
fn groups_that_write_their_own_bytes_twice_have_no_race_and_no_edge() {
    let kernel = "kernel void tiles(global float* m, int n) {
        int x = get_global_id(0), y = get_global_id(1);
        m[y * n + x] = 0;
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (get_local_id(1) == 0) m[(y + get_local_id(0)) * n + x] = 1;
    }";
    let script = r#"let n = param("n", 128);
        for i in 0..param("launches", 8) {
            q.launch(program.kernel("tiles"), [n, n], [16, 16], [zeros(`m${i}`, "f32", n * n), n]);
        }"#;
    let scratch = Scratch::with_kernel("", kernel, script);
    for workload in ["k.rhai", "k.rhai:n=256,launches=1"] {
        let run = scratch.run(workload).policy("kernels").device("ideal:units=512").passes();
        assert_eq!((run.reference.recording.races(), run.edges()), (Vec::new(), 0));
    }
}
