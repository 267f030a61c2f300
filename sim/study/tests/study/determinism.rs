//! The number of threads changes no report, schedule or buffer.

use dovetail_testing::Run;

use crate::support::outcome;

#[track_caller]
fn assert_same_on_one_and_three_threads(run: Run<'_>) {
    let [one, three] = [1, 3].map(|jobs| {
        let outcome = outcome(&run.clone().jobs(jobs));
        let buffers = outcome.memory.as_ref().unwrap().buffers().iter();
        let bytes: Vec<_> = buffers.map(|buffer| buffer.bytes().to_vec()).collect();
        (outcome.report.to_json(), Vec::from_iter(outcome.schedule.groups()), bytes)
    });
    assert!(one == three, "{run}");
}

#[test]
fn the_number_of_jobs_changes_no_byte() {
    for workload in
        ["wave:n=65536,steps=4,widest=2", "tickets:tickets=128,groups=40", "nested_bfs:n=2048"]
    {
        assert_same_on_one_and_three_threads(Run::of(workload).device("h100:units=4"));
    }
}

#[test]
fn launches_that_overlap_give_the_same_on_any_number_of_threads() {
    for workload in ["nw:n=512", "fdtd:width=256,height=256,steps=4", "hotspot:n=256", "lu:n=256"] {
        for policy in ["dag", "dag:order=consumer", "tiles:size=2,depth=2"] {
            assert_same_on_one_and_three_threads(
                Run::of(workload).policy(policy).device("h100:units=6"),
            );
        }
    }
}
