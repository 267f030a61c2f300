//! `sim advise`, the policy `plan`, and why a policy wins.

use super::{ON_TABLE, scratch};

#[test]
fn the_plan_is_written_and_runs_as_advised() {
    let scratch = scratch();
    let advice = scratch.report(&format!("advise {ON_TABLE} --out p.toml"));
    assert_eq!((&advice["makespan_ns"], &advice["speedup"]), (&40.into(), &1.5.into()));
    let found = ["from", "to", "choice", "cause"].map(|key| &advice["boundaries"][0][key]);
    assert_eq!(found, ["a", "b", "flags", "tail"]);
    let run = scratch.report(&format!("{ON_TABLE} --policy plan:file=p.toml"));
    assert_eq!((&run["makespan_ns"], &run["status"]), (&40.into(), &"ok".into()));

    let plan = scratch.read("p.toml");
    scratch.sim(&format!("{ON_TABLE} --policy plan:file=p.toml --trace p.toml")).exits(2);
    scratch.sim(&format!("advise {ON_TABLE} --out table.csv")).exits(2).says("is an input");
    scratch.sim(&format!("tune {ON_TABLE} --policy plan --out tuned.toml")).exits(0);
    assert_eq!([scratch.read("p.toml"), scratch.read("tuned.toml")], [plan.clone(), plan]);
    let elsewhere = scratch.sim("--workload stencil:width=4,steps=2 --policy plan:file=p.toml");
    elsewhere.exits(0).prints("No launch falls under 1 of the plan's 1");
}

#[test]
fn hundreds_of_boundaries_make_a_short_table() {
    let rows = (0..300).map(|at| format!("k{at},0,{},\n", 1000 + at));
    let scratch = scratch();
    scratch.write("many.csv", format!("kernel,group,cost_ns,after\n{}", String::from_iter(rows)));
    let ran = scratch.sim("advise --workload many.csv --using graph").exits(0).prints("289 others");
    assert!(ran.stdout.lines().count() < 40, "{}", ran.stdout);
}

#[test]
fn what_cannot_be_advised_is_refused() {
    let scratch = scratch();
    scratch.sim("advise --using graph,flag").exits(2).says("did you mean `flags`");
    scratch
        .sim("advise --workload checked.rhai:n=2 --out p.toml")
        .exits(3)
        .says("there is no plan");
    scratch.sim("--policy plan:file=p.toml").exits(2).says("cannot read p.toml");
    scratch.sim("advise --workload checked.rhai").exits(0).prints("There is no boundary");
}

#[test]
fn compare_says_why_the_winner_wins() {
    let why = |keys: &str| {
        let policies = "--policy barrier --policy prelaunch --policy dag";
        let reports = scratch().report(&format!("compare {ON_TABLE}{keys} {policies}"));
        let reports = reports.as_array().unwrap().iter();
        String::from_iter(reports.filter_map(|report| report["why_fastest"].as_str()))
    };
    let tails = why("");
    assert!(tails.starts_with("It is 20 ns ahead of barrier: 20 ns from fuller slots"), "{tails}");
    let gaps = why(",launch_ns=100,prelaunch_ns=10,queue_hop_ns=60");
    assert!(gaps.contains("90 ns ahead of barrier: 90 ns from shorter launch gaps"), "{gaps}");
}
