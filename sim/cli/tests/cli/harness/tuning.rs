//! `sim tune`.

use super::{ON_TABLE, scratch};

#[test]
fn every_policy_is_ranked_and_the_winner_reaches_the_optimum() {
    let ran = scratch()
        .sim(&format!("tune {ON_TABLE}"))
        .exits(0)
        .prints("Best: --policy")
        .prints("barrier");
    let winner = ran.stdout.lines().find(|line| line.trim_start().starts_with("1 ")).unwrap();
    assert!(winner.contains("40 ns") && winner.contains("1.50x"), "{}", ran.stdout);
}

#[test]
fn a_workload_that_always_faults_has_no_winner() {
    scratch()
        .sim("tune --workload checked.rhai:n=2 --policy dag")
        .exits(3)
        .says("every trial failed");
}

#[test]
fn axes_on_the_command_line_give_a_ranking_as_json() {
    let ranking =
        scratch().report(&format!("tune {ON_TABLE} --policy tiles --vary policy.size=1,2"));
    assert_eq!((&ranking[0]["rank"], &ranking[0]["makespan_ns"]), (&1.into(), &40.into()));
}
