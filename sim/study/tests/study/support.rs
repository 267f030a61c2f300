//! Runs through a [`Subject`], as every command does.

use dovetail_study::{Options, Outcome, Subject};
use dovetail_testing::Run;
use serde_json::Value;

#[track_caller]
pub fn subject(run: &Run<'_>) -> Subject {
    let mut options = Options::default();
    (options.jobs, options.replay) = (run.options.jobs, run.options.replay);
    (options.seed, options.limits) = (run.options.seed, run.options.limits);
    Subject::new(&run.workload, &dovetail_policies::bundled(), options).unwrap()
}

/// The outcome of a run that must pass.
#[track_caller]
pub fn outcome(run: &Run<'_>) -> Outcome {
    let outcome = subject(run).run(&run.policy, &run.devices).unwrap();
    assert_eq!(outcome.error, None, "{run}");
    outcome
}

/// Its report, as JSON.
#[track_caller]
pub fn report(run: &Run<'_>) -> Value {
    outcome(run).report.to_json()
}
