use super::*;

#[test]
fn the_number_of_jobs_changes_no_byte() {
    let scratch = Scratch::new();
    for (workload, buffer) in [
        ("wave:n=65536,steps=4,widest=2", "now"),
        ("tickets:tickets=128,groups=40", "drawn_by"),
        ("nested_bfs:n=2048", "levels"),
    ] {
        let [one, three] = [1, 3].map(|jobs| {
            let report = scratch.report(&format!("--workload {workload} --device h100:units=4 --jobs {jobs} --schedule s.csv --dump out"));
            (report, scratch.read("s.csv"), std::fs::read(scratch.path(&format!("out/{buffer}.npy"))).unwrap())
        });
        assert!(one == three, "{workload}");
    }
}

#[test]
fn launches_that_overlap_give_the_same_on_any_number_of_threads() {
    let scratch = Scratch::new();
    for workload in ["nw:n=512", "fdtd:width=256,height=256,steps=4", "hotspot:n=256", "lu:n=256"] {
        for policy in ["dag", "dag:order=consumer", "tiles:size=2,depth=2"] {
            let [one, three] = [1, 3].map(|jobs| {
                let line = format!("--workload {workload} --policy {policy} --jobs {jobs}");
                let report =
                    scratch.report(&format!("{line} --device h100:units=6 --schedule s.csv"));
                (report, scratch.read("s.csv"))
            });
            assert!(one == three, "{workload} under {policy}");
        }
    }
}

#[test]
fn a_tables_baseline_is_what_barrier_itself_takes() {
    for workload in [
        "stencil:width=1500,steps=9",
        "dom:width=70,steps=200",
        "tree:width=3000,steps=15,imbalance=0.5",
    ] {
        let report = Scratch::new().report(&format!("--workload {workload} --policy barrier"));
        assert_eq!(report["barrier_makespan_ns"], report["makespan_ns"], "{workload}");
    }
}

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
    let scratch = with_kernel("", kernel, script);
    let [live, replayed] = ["", "--replay"].map(|how| {
        scratch
            .report(&format!("--workload k.rhai --policy barrier --jobs 1 --schedule s.csv {how}"));
        scratch.read("s.csv")
    });
    assert_eq!(live, replayed);
}

#[test]
fn what_printf_returns_does_not_depend_on_other_groups() {
    let kernel =
        r#"kernel void k(global int* out) { out[get_global_id(0)] = printf("%4000d", 1); }"#;
    let script = r#"let out = zeros("out", "i32", 4608); q.launch(program.kernel("k"), 4608, 32, [out]);
        check(q.read(out).all(|code| code == 0), "every call succeeds");"#;
    with_kernel("", kernel, script).report("--workload k.rhai --jobs 1");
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
    assert_eq!(
        with_kernel("", kernel, script).report("--workload k.rhai --device ideal")["status"],
        "ok"
    );
}
