//! A fault of the simulated program is an error that names its place.

use dovetail_testing::{Scratch, holds};

use crate::support::one_launch;

#[test]
fn faults_name_the_kernel_the_work_item_and_the_line() {
    for (body, status) in [
        ("a[i + 1] = 1;", "out-of-bounds"),
        ("if (i % 64 < 3) barrier(CLK_LOCAL_MEM_FENCE);", "divergent-barrier"),
        ("while (i == 70) {}", "deadlock"),
        ("for (uint n = 0; n != 1; n += 2) a[i] += n;", "instruction-budget"),
    ] {
        let message = one_launch(body).run("k.rhai").limit("instructions", 1_000_000).fault(status);
        holds(&message, &["`k`", "work-item", "k.cl:3"]);
    }
}

#[test]
fn a_long_sleep_and_a_long_loop_are_no_deadlock() {
    let kernel = "kernel void k(global uint *a) { uint x = 1; for (int n = 0; n < 2000000; n++) x = x * 3 + n; *a = x; }";
    let script = r#"sleep_ns(5e9); q.launch(program.kernel("k"), 1, 1, [zeros("a", "u32", 1)]);"#;
    let scratch = Scratch::with_kernel("", kernel, script);
    let run = || scratch.run("k.rhai");
    assert!(run().device("h100:watchdog_ns=1e9").passes().ns() > 5e9);
    holds(&run().device("h100:watchdog_ns=1e5").fault("watchdog"), &["`k`", "watchdog_ns"]);
    holds(
        &run().limit("instructions", 100_000).fault("instruction-budget"),
        &["--limit instructions"],
    );
}
