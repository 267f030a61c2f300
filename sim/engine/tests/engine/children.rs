//! Launches that kernels enqueue.

use dovetail_engine::Comparison;
use dovetail_testing::{Run, Scratch, holds};

#[test]
fn nested_workloads_agree_with_their_flat_twins() {
    for (workload, buffer) in
        [("mandelbrot:n=256,iterations=32", "dwells"), ("nested_bfs:n=1024,threshold=32", "levels")]
    {
        let (flat, nested) =
            (Run::of(&format!("{workload},mode=flat")).passes(), Run::of(workload));
        for run in nested.clone().passes_under_every_policy() {
            assert!(run.child_launches() > 10 && run.heap.final_bytes == 0, "{workload}");
            assert!(matches!(run.comparison, Comparison::Identical(_)), "{workload}");
        }
        for variant in [
            nested.clone(),
            nested.clone().policy("dag:children=last,child_place=parent,merge=warp"),
            nested.device("h100:heap_bytes=600"),
        ] {
            assert!(variant.passes().bytes(buffer) == flat.bytes(buffer), "{variant}");
        }
    }
}

#[test]
fn children_capture_by_copy_and_are_numbered_by_group_item_and_call() {
    let kernel = "kernel void k(global int *out) {
        for (int call = 0; call < 2; call++) {
            int at = 2 * get_global_id(0) + call, value = at;
            void (^block)(void) = ^{ out[at] = value; };
            value = -1;
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(at + 1, 1), block);
        }
    }";
    let script = r#"let out = zeros("out", "i32", 8); q.launch(program.kernel("k"), 4, 2, [out]);
        check(q.read(out) == [0, 1, 2, 3, 4, 5, 6, 7], "old values");"#;
    let scratch = Scratch::with_kernel("-cl-std=CL2.0", kernel, script);
    let run = scratch.run("k.rhai").policy("dag:order=reverse").passes();
    for launch in 1..=8 {
        let groups = run.schedule.groups().filter(|group| group.launch as usize == launch).count();
        assert_eq!((groups, run.schedule.launches()[launch].parent), (launch, Some(0)));
    }
}

#[test]
fn a_full_heap_or_queue_gives_the_kernel_its_code() {
    let kernel = "kernel void k(global int *codes) {
        for (int call = 0; call < 3; call++)
            codes[call] = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ codes[3] = 1; });
    }";
    let script = r#"let codes = zeros("codes", "i32", 4); q.launch(program.kernel("k"), 1, 1, [codes]); report("code", q.read(codes)[2]);"#;
    for (options, device, code) in [
        ("-g", "heap_bytes=400", -5),
        ("-g", "queue_bytes=128", -161),
        ("", "queue_bytes=128", -101),
    ] {
        let scratch = Scratch::with_kernel(&format!("-cl-std=CL2.0 {options}"), kernel, script);
        let run = scratch.run("k.rhai").device(&format!("h100:{device}")).passes();
        assert_eq!(
            (run.number("code"), run.heap.failed_enqueues, run.child_launches()),
            (f64::from(code), 1, 2)
        );
    }
}

#[test]
fn a_kernel_that_enqueues_itself_for_ever_stops_at_a_limit() {
    let kernel = "void again(global int *a, int copies) {
        for (int n = 0; n < copies; n++)
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ again(a, copies); });
    }
    kernel void k(global int *a, int copies) { again(a, copies); }";
    let script =
        r#"q.launch(program.kernel("k"), 1, 1, [zeros("a", "i32", 1), param("copies", 1)]);"#;
    let scratch = Scratch::with_kernel("-cl-std=CL2.0", kernel, script);
    holds(&scratch.run("k.rhai").fault("launch-limit"), &["limit of 1000", "--limit nesting"]);
    let doubling = scratch.run("k.rhai:copies=2").limit("children", 5000);
    holds(&doubling.fault("launch-limit"), &["--limit children"]);
}
