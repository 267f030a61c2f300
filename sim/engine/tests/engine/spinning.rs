//! Kernels and hosts that wait in a loop, and the deadlocks that follow.

use dovetail_testing::{Run, Scratch, holds};

#[test]
fn a_counter_barrier_needs_every_group_resident() {
    let kernel = "kernel void k(global volatile int *arrived) {
        if (get_local_id(0) == 0) { atomic_inc(arrived); while (*arrived < get_num_groups(0)) {} }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }";
    let script = r#"q.launch(program.kernel("k"), 32 * param("groups", 4), 32, [zeros("arrived", "i32", 1)]);"#;
    let scratch = Scratch::with_kernel("", kernel, script);
    assert_eq!(scratch.run("k.rhai").device("ideal:units=4").passes().groups().len(), 4);
    let message = scratch.run("k.rhai:groups=5").device("ideal:units=4").fault("deadlock");
    holds(
        &message,
        &[
            "4 groups of launch 0",
            "bytes 0..4 of `arrived`",
            "4 of 4 slots",
            "k.cl:2",
            "1 group of",
            "never started",
            "Cure",
        ],
    );
}

#[test]
fn waiting_for_the_id_before_needs_rising_order_or_drawn_ids() {
    let kernel = "kernel void k(global volatile int *done, global int *counter, int draws) {
        int id = draws ? atomic_inc(counter) : get_group_id(0);
        while (id > 0 && !done[id - 1]) {}
        done[id] = 1;
    }";
    let script = r#"q.launch(program.kernel("k"), 8, 1, [zeros("done", "i32", 8), zeros("counter", "i32", 1), param("draws", 0)]);"#;
    let scratch = Scratch::with_kernel("", kernel, script);
    let run = |draws, order| {
        let run = scratch.run(&format!("k.rhai:draws={draws}")).device("ideal:units=2");
        run.policy(&format!("dag:order={order}"))
    };
    for (draws, order) in [(0, "producer"), (1, "producer"), (1, "reverse")] {
        assert_eq!(run(draws, order).passes().groups().len(), 8);
    }
    holds(&run(0, "reverse").fault("deadlock"), &["no progress", "6 groups", "never started"]);
}

#[test]
fn the_semaphore_works_or_deadlocks_as_each_variant_should() {
    for volatile in [false, true] {
        let run =
            |variant| Run::of(&format!("semaphore:variant={variant},volatile={volatile},n=1024"));
        for variant in ["second-queue", "host-visible", "user-event"] {
            for run in run(variant).passes_under_every_policy() {
                let warns = run.notes.concat().contains("OpenCL does not promise");
                assert_eq!(warns, variant != "user-event", "{variant}: {:?}", run.notes);
                assert!(run.ns() > 50_000.0);
            }
        }
        for policy in ["barrier", "dag", "spin"] {
            let behind = run("same-queue").policy(policy).fault("deadlock");
            holds(
                &behind,
                &[
                    "of `counter`",
                    "semaphore.cl:",
                    "the write at",
                    "ordered it behind",
                    "user event",
                ],
            );
        }
        let no_engine = run("second-queue").device("h100:copy_engines=0").fault("deadlock");
        holds(&no_engine, &["cannot copy while it computes"]);
    }
}

#[test]
fn a_spin_costs_simulated_time_and_meets_the_watchdog() {
    let run = Run::of("semaphore:variant=host-visible,delay_ns=2000000000");
    assert!(run.passes().ns() > 2e9);
    let message = run.device("h100:watchdog_ns=1e9").fault("watchdog");
    holds(&message, &["64 groups of launch 0", "`counter`", "semaphore.cl:"]);
}

#[test]
fn a_store_reaches_a_kernel_after_the_visibility_delay() {
    let end = |delay| {
        let run = Run::of("semaphore:variant=host-visible");
        run.device(&format!("ideal:visibility_ns={delay}")).passes().ns()
    };
    assert_eq!(end(7000) - end(0), 7000.0);
}

#[test]
fn a_host_that_polls_for_ever_is_a_deadlock() {
    let script = r#"let event = q.marker(#{ after: [user_event()] }); while !event.done() { }"#;
    let scratch = Scratch::with_kernel("", "kernel void k() {}", script);
    holds(&scratch.run("k.rhai").fault("deadlock"), &["user event"]);
}
