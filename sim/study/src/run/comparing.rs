//! Several policies on one subject, which is executed no more often than the check needs.

use std::sync::{Mutex, PoisonError};

use dovetail_model::progress::Meter;
use dovetail_model::{Error, Result, Spec};

use super::report::SIZE_BLIND;
use super::{Options, Outcome, Report, Subject, find_policy};
use crate::parallel;

/// The policies of a comparison under which the kernels are executed. The others replay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Executed {
    /// None, where the workload allows that.
    None,
    /// The fastest, and any that is not bundled. If the fastest fails, the next, until one passes.
    #[default]
    Winner,
    /// Every one.
    All,
}

impl Executed {
    /// For a user who has asked for `live` runs, for a `replay`, or for neither.
    pub fn of(live: bool, replay: bool) -> Executed {
        match (live, replay) {
            (true, _) => Executed::All,
            (_, true) => Executed::None,
            _ => Executed::Winner,
        }
    }
}

/// A policy's report, with the fault or the failed check if there was one.
pub type Compared = (Report, Option<Error>);

/// What the recordings of a comparison say of its passes.
#[derive(Default)]
struct Survey {
    /// Why some application must run live.
    obstacle: Option<&'static str>,
    /// Of the largest pass.
    groups: u64,
}

impl Subject {
    /// Runs under each of `policies`, side by side where those are replays. Every schedule is
    /// audited, and buffers are compared under those that are `executed`. A workload that cannot
    /// replay executes them all. An `Err` in the list is a policy's refusal of its input.
    ///
    /// `keep` gets each outcome with the index of its policy, on any thread, and gets the executed
    /// one after the replay.
    pub fn compare(
        &self,
        policies: &[Spec],
        devices: &[Spec],
        executed: Executed,
        keep: &(dyn Fn(usize, Outcome) + Sync),
    ) -> Result<Vec<Result<Compared>>> {
        let has_kernels = self.applications().any(|it| it.source.has_kernels());
        let survey = self.survey(policies, devices);
        let obstacle = survey.obstacle.filter(|_| executed == Executed::Winner);
        let executed = match executed {
            _ if !has_kernels => Executed::None,
            Executed::Winner if obstacle.is_some() || policies.len() == 1 => Executed::All,
            other => other,
        };
        let results = Mutex::new(Vec::from_iter(policies.iter().map(|_| None)));
        let all = || results.lock().unwrap_or_else(PoisonError::into_inner);
        let run = |index: usize, replay: bool, prints: bool| {
            let observer = self.options.observer.clone().filter(|_| prints);
            let options = Options { replay, observer, ..self.options.clone() };
            let result = match (Subject { options, ..self.clone() }).run(&policies[index], devices)
            {
                Ok(mut outcome) => {
                    let Outcome { report, memory, other_memories, error, .. } = &mut outcome;
                    report.executed =
                        Some(memory.is_some() || other_memories.iter().any(Option::is_some));
                    let why = obstacle.filter(|_| error.is_none());
                    report.notes.extend(why.map(|why| {
                        format!("No replay can stand for this workload, because {why}.")
                    }));
                    let compared = (report.clone(), error.clone());
                    keep(index, outcome);
                    Ok(compared)
                }
                Err(refusal @ Error::Input(_)) => Err(refusal),
                Err(error) => return Err(error),
            };
            all()[index] = Some(result);
            Ok(())
        };

        let replay = executed != Executed::All;
        // A live pass has threads and buffers of its own. Replays together stay within the limit on groups.
        let are_live = !replay || survey.obstacle.is_some();
        let room = (self.options.limits.groups / survey.groups.max(1)) as usize;
        let jobs = if are_live { 1 } else { self.options.jobs.min(room).max(1) };
        // Replays all print what the reference did, so one of them is enough.
        let prints = |index| are_live || (index == 0 && executed == Executed::None);
        let meter = Meter::start("comparing policies", policies.len() as u64);
        parallel::for_each(jobs, policies.len(), &|index| {
            run(index, replay, prints(index)).inspect(|()| _ = meter.add(1))
        })?;
        drop(meter);

        let (mut tried, winner) = (Vec::new(), || fastest(&all()));
        // A policy from outside is new, and its author wants the whole check.
        let bundled = dovetail_policies::bundled();
        for (index, policy) in policies.iter().enumerate() {
            let has_run = || matches!(all()[index], Some(Ok(_)));
            if executed == Executed::Winner && find_policy(&bundled, policy).is_err() && has_run() {
                run(index, false, winner() == Some(index))?;
                tried.push(index);
            }
        }
        while executed == Executed::Winner
            && let Some(index) = winner().filter(|index| !tried.contains(index))
        {
            tried.push(index);
            run(index, false, true)?;
        }
        Ok(std::mem::take(&mut *all()).into_iter().flatten().collect())
    }

    /// Records on the machine of each of `policies`. What fails here is reported by that policy's run.
    fn survey(&self, policies: &[Spec], devices: &[Spec]) -> Survey {
        let mut survey = Survey::default();
        for entry in policies.iter().filter_map(|policy| find_policy(&self.policies, policy).ok()) {
            let (specs, mut groups) = (self.devices_under(entry, devices), 0);
            for application in self.applications() {
                let Ok(machine) = application.machine(&specs) else { continue };
                let recording = &machine.reference.recording;
                if !recording.can_replay_on(&machine.devices) {
                    survey.obstacle = recording.obstacle_to_replay().or(Some(SIZE_BLIND));
                }
                let own = recording.group_ids();
                groups += u64::from(own) * application.requests.count() as u64;
            }
            survey.groups = survey.groups.max(groups);
        }
        survey
    }
}

/// The index of the first of the fastest.
fn fastest(results: &[Option<Result<Compared>>]) -> Option<usize> {
    let makespan = |(index, result): (usize, &Option<Result<Compared>>)| {
        Some((result.as_ref()?.as_ref().ok()?.0.makespan?, index))
    };
    results.iter().enumerate().filter_map(makespan).min().map(|(_, index)| index)
}
