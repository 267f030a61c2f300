//! Nothing but the inputs decides a result.

use dovetail_testing::Scratch;

#[test]
fn what_a_thread_ran_before_changes_no_time() {
    // The clamp makes the last group's rows a varying value, and the first group's an affine one.
    let kernel = "kernel void rows(global const float* a, global float* out, int n, int len) {
        float sum = 0;
        for (int j = min((int)get_global_id(0), n - 1) * 65536, end = j + len; j < end; j++) sum += a[j];
        out[get_global_id(0)] = sum;
    }";
    let script = r#"let all = [zeros("a", "f32", 48 * 65536), zeros("out", "f32", 48), 47, 8];
        for i in 0..6 { q.launch(program.kernel("rows"), [48], [24], all); }"#;
    let scratch = Scratch::with_kernel("", kernel, script);
    let run = scratch.run("k.rhai").policy("barrier").jobs(1);
    let [live, replayed] = [false, true].map(|replay| run.clone().replay(replay).passes().groups());
    assert_eq!(live, replayed);
}

#[test]
fn what_printf_returns_does_not_depend_on_other_groups() {
    let kernel =
        r#"kernel void k(global int* out) { out[get_global_id(0)] = printf("%4000d", 1); }"#;
    let script = r#"let out = zeros("out", "i32", 4608); q.launch(program.kernel("k"), 4608, 32, [out]);
        check(q.read(out).all(|code| code == 0), "every call succeeds");"#;
    Scratch::with_kernel("", kernel, script).run("k.rhai").jobs(1).passes();
}
