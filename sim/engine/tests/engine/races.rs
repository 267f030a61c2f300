//! Races, and results that depend on the order of groups.

use dovetail_engine::Comparison;
use dovetail_testing::{Finished, Run, Scratch, holds};

use crate::support::one_launch;

#[track_caller]
fn reversed(scratch: &Scratch) -> Finished {
    scratch.run("k.rhai").policy("dag:order=reverse").passes()
}

#[test]
fn work_from_an_atomic_counter_is_order_dependent_under_every_policy() {
    for run in Run::of("tickets:tickets=128,groups=40").passes_under_every_policy() {
        // 6171 takes 261 steps, the most of any number up to 8192.
        assert_eq!((run.is_order_dependent(), run.number("longest")), (true, 261.0));
    }
}

#[test]
fn races_give_both_lines_and_same_values_are_told_apart() {
    for (body, kind, order_dependent) in [
        ("if (i == 0) a[0] = 1;\nif (i == 99) a[1] = a[0];", "read-write", true),
        ("if (i == 0) a[0] = 1;\nif (i == 99) a[0] = 2;", "write-write", true),
        ("if (i == 0) a[0] = 7;\nif (i == 99) a[0] = 7;", "same-value", false),
    ] {
        let run = reversed(&one_launch(body));
        let race = &run.reference.recording.races()[0];
        assert_eq!((race.kind.name(), run.is_order_dependent()), (kind, order_dependent));
        holds(&race.lines.join(" "), &["k.cl:3", "k.cl:4"]);
    }
    let commuting = reversed(&one_launch("atomic_add(a, i);"));
    assert_eq!(
        (commuting.reference.recording.races(), commuting.is_order_dependent()),
        (Vec::new(), false)
    );
}

#[test]
fn atomics_that_do_not_commute_are_order_dependent() {
    let scratch = one_launch("if (i == 0) atomic_add(a, 5);\nif (i == 99) atomic_max(a, 7);");
    assert!(reversed(&scratch).is_order_dependent());
}

#[test]
fn what_was_copied_from_atomics_that_do_not_commute_may_differ_after_they_are_reset() {
    let kernel = "kernel void k(global int* a) {
        if (get_global_id(0) == 0) atomic_add(a, 5);
        if (get_global_id(0) == 99) atomic_max(a, 7);
    }";
    let script = r#"let a = zeros("a", "i32", 1); q.launch(program.kernel("k"), 100, 10, [a]);
        q.copy(a, zeros("kept", "i32", 1)); q.write(a, [0]);"#;
    let run = reversed(&Scratch::with_kernel("", kernel, script));
    assert_eq!(run.comparison, Comparison::OrderDependent(vec!["kept".to_owned()]));
}
