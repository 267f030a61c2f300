use super::*;

fn one_launch(body: &str) -> Scratch {
    let kernel = format!("kernel void k(global int *a) {{\n int i = get_global_id(0);\n{body}\n}}");
    with_kernel(
        "",
        &kernel,
        r#"q.launch(program.kernel("k"), 4096, 64, [zeros("a", "i32", 4096)]);"#,
    )
}

#[test]
fn faults_name_the_kernel_the_work_item_and_the_line() {
    for (body, status) in [
        ("a[i + 1] = 1;", "out-of-bounds"),
        ("if (i % 64 < 3) barrier(CLK_LOCAL_MEM_FENCE);", "divergent-barrier"),
        ("while (i == 70) {}", "deadlock"),
        ("for (uint n = 0; n != 1; n += 2) a[i] += n;", "instruction-budget"),
    ] {
        let message =
            fault(&one_launch(body), "--workload k.rhai --limit instructions=1000000", status);
        holds(&message, &["`k`", "work-item", "k.cl:3"]);
    }
}

#[test]
fn a_long_sleep_and_a_long_loop_are_no_deadlock() {
    let kernel = "kernel void k(global uint *a) { uint x = 1; for (int n = 0; n < 2000000; n++) x = x * 3 + n; *a = x; }";
    let script = r#"sleep_ns(5e9); q.launch(program.kernel("k"), 1, 1, [zeros("a", "u32", 1)]);"#;
    let scratch = with_kernel("", kernel, script);
    assert!(
        number(&scratch.report("--workload k.rhai --device h100:watchdog_ns=1e9"), "makespan_ns")
            > 5e9
    );
    holds(
        &fault(&scratch, "--workload k.rhai --device h100:watchdog_ns=1e5", "watchdog"),
        &["`k`", "watchdog_ns"],
    );
    holds(
        &fault(&scratch, "--workload k.rhai --limit instructions=100000", "instruction-budget"),
        &["--limit instructions"],
    );
}

#[test]
fn work_from_an_atomic_counter_is_order_dependent_under_every_policy() {
    for report in under_every_policy(&Scratch::new(), "tickets:tickets=128,groups=40") {
        // 6171 takes 261 steps, the most of any number up to 8192.
        assert_eq!(
            (&report["order_dependent"], &report["longest"]),
            (&true.into(), &261.into()),
            "{report}"
        );
        holds(report["message"].as_str().unwrap(), &["order-dependent"]);
    }
}

#[test]
fn races_give_both_lines_and_same_values_are_told_apart() {
    for (body, kind, order_dependent) in [
        ("if (i == 0) a[0] = 1;\nif (i == 99) a[1] = a[0];", "read-write", true),
        ("if (i == 0) a[0] = 1;\nif (i == 99) a[0] = 2;", "write-write", true),
        ("if (i == 0) a[0] = 7;\nif (i == 99) a[0] = 7;", "same-value", false),
    ] {
        let report = one_launch(body).report("--workload k.rhai --policy dag:order=reverse");
        assert_eq!(
            (&report["races"][0]["kind"], &report["order_dependent"]),
            (&kind.into(), &order_dependent.into())
        );
        holds(&report["races"][0]["lines"].to_string(), &["k.cl:3", "k.cl:4"]);
    }
    let commuting =
        one_launch("atomic_add(a, i);").report("--workload k.rhai --policy dag:order=reverse");
    assert_eq!(
        (&commuting["races"], &commuting["order_dependent"]),
        (&Value::Array(Vec::new()), &false.into())
    );
}

#[test]
fn what_was_copied_from_atomics_that_do_not_commute_may_differ_after_they_are_reset() {
    let kernel = "kernel void k(global int* a) {
        if (get_global_id(0) == 0) atomic_add(a, 5);
        if (get_global_id(0) == 99) atomic_max(a, 7);
    }";
    let script = r#"let a = zeros("a", "i32", 1); q.launch(program.kernel("k"), 100, 10, [a]);
        q.copy(a, zeros("kept", "i32", 1)); q.write(a, [0]);"#;
    let report =
        with_kernel("", kernel, script).report("--workload k.rhai --policy dag:order=reverse");
    assert!(report["message"].as_str().unwrap().ends_with("differ from the reference: `kept`"));
}

#[test]
fn rows_that_cross_columns_are_refused_past_the_limit_on_analysis() {
    let kernel = "kernel void k(global int* a, int across, int down) {
        a[get_group_id(0) * across + get_local_id(0) * down] += 1;
    }";
    let script = r#"let a = zeros("a", "i32", 65536);
        q.launch(program.kernel("k"), 65536, 256, [a, 256, 1]);
        q.launch(program.kernel("k"), 65536, 256, [a, param("across", 1), param("down", 256)]);"#;
    let scratch = with_kernel("", kernel, script);
    assert_eq!(scratch.report("--workload k.rhai")["edges"], 256 * 256);
    assert_eq!(
        scratch.report("--workload k.rhai:across=256,down=1 --limit analysis_bytes=1e6")["edges"],
        256
    );
    scratch
        .sim("--workload k.rhai --limit analysis_bytes=1e6")
        .exits(2)
        .says("--limit analysis_bytes=N");
}

#[test]
fn atomics_that_do_not_commute_are_order_dependent() {
    let scratch = one_launch("if (i == 0) atomic_add(a, 5);\nif (i == 99) atomic_max(a, 7);");
    assert_eq!(
        scratch.report("--workload k.rhai --policy dag:order=reverse")["order_dependent"],
        true
    );
}
