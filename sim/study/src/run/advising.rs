//! Finds a subject's plan, and runs and checks it.

use dovetail_model::{Result, Spec};
use dovetail_plan::Plan;
use dovetail_policies::planned::{self, Part};

use super::machine::Stage;
use super::{Outcome, Subject};
use crate::advise::{Findings, Problem, Request};

impl Subject {
    /// Searches for the best plan that `request` allows, and runs it as
    /// [`Subject::run`] does. The outcome has [the advice](Outcome::advice), unless the workload
    /// fails as it is.
    pub fn advise(&self, request: &Request, devices: &[Spec]) -> Result<Outcome> {
        self.run_advised(&Spec::named("plan"), (request, Part::Whole), devices)
    }

    /// Runs `part` of `plan` under the name `policy`.
    pub(crate) fn run_plan(
        &self,
        policy: &Spec,
        (plan, part): (Plan, Part),
        devices: &[Spec],
    ) -> Result<Outcome> {
        self.run_built(policy, planned::policy(plan, part)?, &or_default(devices))
    }

    pub(super) fn run_advised(
        &self,
        policy: &Spec,
        (Request { using, launches }, part): (&Request, Part),
        devices: &[Spec],
    ) -> Result<Outcome> {
        let machine = self.machine(&or_default(devices))?;
        let recording = &machine.reference.recording;
        let run = |trial| self.pass(Stage::Search, Some(recording), &machine.devices, trial, true);
        // A live pass has threads of its own. Replays together stay within the limit on groups.
        let groups = recording.launches().last().map_or(0, |launch| launch.ids.end).max(1);
        let room = (self.options.limits.groups / u64::from(groups)).max(1) as usize;
        let is_replayed = recording.can_replay_on(&machine.devices);
        let jobs = if is_replayed { self.options.jobs.min(room) } else { 1 };
        let problem =
            Problem { recording, devices: &machine.devices, run: &run, launches: *launches, jobs };
        let findings = match machine.barrier.makespan {
            Ok(_) => Findings::search(&problem, using)?,
            Err(_) => None,
        };
        let Some(findings) = findings else {
            return self.run_plan(policy, (Plan::default(), part), devices);
        };
        let (mut rank, mut failures) = (0, Vec::new());
        loop {
            let mut outcome = self.run_plan(policy, (findings.plan(rank), part), devices)?;
            match &outcome.error {
                Some(error) if rank + 1 < findings.offers() => failures.push(error.status()),
                Some(_) => return Ok(outcome),
                None => {
                    let mut advice = findings.advice(rank, &problem);
                    advice.plan.workload.clone_from(&outcome.report.workload);
                    advice.plan.device = outcome.report.devices.join(" ");
                    advice.notes.extend(failures.first().map(|status| {
                        format!("A faster plan ended with {status} when it was checked, and is not offered.")
                    }));
                    outcome.advice = Some(Box::new(advice));
                    return Ok(outcome);
                }
            }
            rank += 1;
        }
    }
}

fn or_default(devices: &[Spec]) -> Vec<Spec> {
    if devices.is_empty() { vec![Spec::named("h100")] } else { devices.to_vec() }
}
