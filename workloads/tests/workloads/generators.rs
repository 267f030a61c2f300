//! Generated graphs.

use dovetail_testing::{Run, holds};

#[test]
fn generators_have_the_edges_of_their_patterns() {
    // Four points and three steps, counted by hand.
    for (name, groups, edges) in [
        ("trivial", 12, 0),
        ("no_comm", 12, 8),
        ("stencil", 12, 20),
        ("stencil_periodic", 12, 24),
        ("dom", 4, 2 + 1),
        ("tree", 7, 6),
        ("fft", 12, 10 + 8),
        ("all_to_all", 12, 32),
        ("nearest", 12, 20),
        ("spread", 12, 24 - 4),
    ] {
        let run = Run::of(&format!("{name}:width=4,steps=3")).device("ideal").passes();
        assert_eq!((run.groups().len(), run.edges()), (groups, edges), "{name}");
    }
}

#[test]
fn generated_costs_follow_the_seed() {
    let makespan =
        |seed| Run::of("random_nearest:width=9,steps=9,imbalance=1").seed(seed).passes().ns();
    assert_eq!(makespan(1), makespan(1));
    assert_ne!(makespan(1), makespan(2));
}

#[test]
fn a_generator_past_the_limits_is_refused() {
    for (spec, limit) in [
        ("stencil:width=4000000000,steps=1000", "groups=N"),
        ("stencil:width=1,steps=4000000000", "launches=N"),
        ("nearest:width=100000,steps=100,radix=50000", "edges"),
    ] {
        holds(&Run::of(spec).refusal(), &[limit]);
    }
}
