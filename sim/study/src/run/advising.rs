//! Finds a subject's plan, and runs and checks it.

use dovetail_engine::Recording;
use dovetail_model::{Result, Settings, Spec, excerpt};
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
        self.expect_one_request("the search for a plan")?;
        self.run_advised(&Spec::named("plan"), (request, Part::Whole), devices)
    }

    /// Runs `part` of `plan` under the name `policy`.
    pub(crate) fn run_plan(
        &self,
        policy: &Spec,
        (plan, part): (Plan, Part),
        devices: &[Spec],
    ) -> Result<Outcome> {
        self.run_built(policy, planned::policy(plan, part)?, &self.or_default(devices))
    }

    /// Runs the policy `plan`: the plan in its file, or else the one that a search finds.
    pub(super) fn run_planned(&self, policy: &Spec, devices: &[Spec]) -> Result<Outcome> {
        self.expect_one_request("a plan")?;
        let (plan, part) = planned::read(&mut Settings::new(policy.clone()))?;
        let Some(plan) = plan else {
            let mut request = Request::default();
            if let Part::Applied(application) = part {
                request.launches = application.launches;
            }
            return self.run_advised(policy, (&request, part), devices);
        };
        let note = unused_boundaries(&plan, &self.machine(devices)?.reference.recording);
        let mut outcome = self.run_plan(policy, (plan, part), devices)?;
        outcome.report.notes.extend(note);
        Ok(outcome)
    }

    fn run_advised(
        &self,
        policy: &Spec,
        (Request { using, launches }, part): (&Request, Part),
        devices: &[Spec],
    ) -> Result<Outcome> {
        let machine = self.machine(&self.or_default(devices))?;
        let recording = &machine.reference.recording;
        let run = |trial| self.pass(Stage::Search, Some(recording), &machine.devices, trial, true);
        // A live pass has threads of its own. Replays together stay within the limit on groups.
        let groups = recording.group_ids().max(1);
        let room = (self.options.limits.groups / u64::from(groups)).max(1) as usize;
        let is_replayed = recording.can_replay_on(&machine.devices);
        let jobs = if is_replayed { self.options.jobs.min(room) } else { 1 };
        let problem =
            Problem { recording, devices: &machine.devices, run: &run, launches: *launches, jobs };
        let findings = match self.yardsticks(&machine)?.barrier.makespan {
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
                    // The advice tells the kinds of waits apart.
                    outcome.report.notes.retain(|note| !note.ends_with("--host-waits needed."));
                    outcome.advice = Some(Box::new(advice));
                    return Ok(outcome);
                }
            }
            rank += 1;
        }
    }
}

/// A note on the boundaries of `plan` that no launch falls under, as in a plan for another program.
fn unused_boundaries(plan: &Plan, recording: &Recording) -> Option<String> {
    let mut is_used = vec![false; plan.boundaries.len()];
    let found = planned::boundaries(plan, recording.launches(), &planned::junctions(recording));
    found.into_iter().flatten().for_each(|index| is_used[index] = true);
    let first = &plan.boundaries[is_used.iter().position(|is_used| !is_used)?];
    Some(format!(
        "No launch falls under {} of the plan's {} boundaries, such as the one from `{}` to `{}`.",
        is_used.iter().filter(|is_used| !**is_used).count(),
        is_used.len(),
        excerpt(&first.from.name),
        excerpt(&first.to.name),
    ))
}
