//! The event loop. It moves time on, asks the policy, and gives each host its turn.

use dovetail_model::Time;

use super::deadlock::watchdog_report;
use super::estimates::Estimates;
use super::ids::TaskId;
use super::policy::Policy;
use super::ready_line::ReadyLine;
use super::scheduler::{Notice, Scheduler, Stage, pass_time};
use super::simulation::Simulation;
use super::view::View;
use crate::decision::{Action, Claim, Dispatch};
use crate::error::{PolicyError, RunError};

/// Timers and preemptions in a row, while no group gets further and no host does anything, after
/// which nothing is taken to happen any more.
const MOST_IDLE_DECISIONS: u32 = 1_000_000;

/// What a host waits for.
#[derive(Clone, Copy)]
pub(crate) enum Wait {
    /// Until `task` is complete or the time is `deadline`. It gets its turn before anything is
    /// dispatched, so that the policy also sees what it does at that instant. Without a deadline it
    /// also gets it when nothing more can happen.
    Until { deadline: Time, task: Option<TaskId> },
    /// Until the policy has made its decisions for this instant.
    Decisions,
}

/// A host. It has the simulation during its turn, and hands it back with what it waits for, or with
/// `None` when it has ended.
pub(crate) trait Actor {
    /// `outcome` says whether the task that it waited for is complete, or what went wrong meanwhile.
    fn resume(
        &mut self,
        simulation: Box<Simulation>,
        outcome: Result<bool, RunError>,
    ) -> (Box<Simulation>, Option<Wait>);
}

pub(crate) struct EventLoop {
    policy: Box<dyn Policy>,
    /// It takes the place of the policy.
    line: Option<ReadyLine>,
    estimates: Estimates,
    idle_decisions: u32,
    /// The number of ended groups when those were last counted from 0.
    groups_ended: u64,
}

impl EventLoop {
    pub fn new(policy: Box<dyn Policy>, estimates: Estimates) -> EventLoop {
        EventLoop { policy, line: None, estimates, idle_decisions: 0, groups_ended: 0 }
    }

    /// Runs until all `hosts` have ended. Of those that can go on at one instant, the first does.
    pub fn run(
        &mut self,
        mut simulation: Box<Simulation>,
        hosts: &mut [&mut dyn Actor],
    ) -> Box<Simulation> {
        self.policy.begin(simulation.options.replay);
        let order = self.policy.ready_order().filter(|_| simulation.options.replay);
        self.line = order.and_then(|order| ReadyLine::new(order, self.estimates.recording()));
        let start = Wait::Until { deadline: Time::ZERO, task: None };
        let mut waits: Vec<(usize, Wait)> = (0..hosts.len()).map(|host| (host, start)).collect();
        let mut failure: Option<RunError> = None;
        while !waits.is_empty() {
            let woken =
                failure.clone().map_or_else(|| self.run_until(&mut simulation, &waits), Err);
            failure = woken.as_ref().err().filter(|error| !error.is_input()).cloned();
            let at = woken.as_ref().map_or(0, |&(at, _)| at);
            simulation.next_turn = next_turn(&waits, at);
            let (returned, wait) =
                hosts[waits[at].0].resume(simulation, woken.map(|(_, reached)| reached));
            (simulation, self.idle_decisions) = (returned, 0);
            match wait {
                Some(wait) => waits[at].1 = wait,
                None => drop(waits.remove(at)),
            }
        }
        simulation
    }

    /// Runs until the wait of the only host is over. True if its task is complete.
    pub fn run_for(&mut self, simulation: &mut Simulation, wait: Wait) -> Result<bool, RunError> {
        self.idle_decisions = 0;
        self.run_until(simulation, &[(0, wait)]).map(|(_, reached)| reached)
    }

    /// Runs until one of `waits` is over. Gives its index, and whether its task is complete.
    fn run_until(
        &mut self,
        simulation: &mut Simulation,
        waits: &[(usize, Wait)],
    ) -> Result<(usize, bool), RunError> {
        let mut deadline = Time::NEVER;
        for (at, (_, wait)) in waits.iter().enumerate() {
            match *wait {
                Wait::Until { deadline: own, .. } => deadline = deadline.min(own),
                Wait::Decisions => return self.consult_once(simulation).map(|()| (at, false)),
            }
        }
        let (mut time_has_passed, mut is_first) = (false, true);
        loop {
            let tasks_have_moved = simulation.catch_up()? | std::mem::take(&mut is_first);
            let scheduler = &mut simulation.scheduler;
            if (tasks_have_moved || scheduler.clock.now() >= deadline)
                && let Some(over) = first_over(waits, scheduler)
            {
                return Ok(over);
            }
            if scheduler.take_unsettled() {
                // A host that has a deadline will act, however long the policy idles until then.
                self.idle_decisions *=
                    u32::from(deadline == Time::NEVER || !std::mem::take(&mut time_has_passed));
                match self.consult(simulation) {
                    // A program that waits for ever gets the usual account of a deadlock.
                    Err(RunError::Policy(PolicyError::NoProgress { .. }))
                        if deadline == Time::NEVER && is_stuck(simulation) =>
                    {
                        return Ok((0, false));
                    }
                    outcome => outcome?,
                }
                simulation.scheduler.use_idle_devices();
                continue;
            }
            let is_over = scheduler.clock.has_only_timers() && !scheduler.commands.has_unfinished();
            match scheduler.clock.next_time().unwrap_or(Time::NEVER).min(deadline) {
                _ if is_over && deadline == Time::NEVER => return Ok((0, false)),
                Time::NEVER if scheduler.clock.has_only_timers() => return Ok((0, false)),
                Time::NEVER => return Err(RunError::OutOfTime),
                time => advance(simulation, time)?,
            }
            time_has_passed = true;
        }
    }

    /// [`EventLoop::consult`] for a caller that is not worth a copy of it.
    #[inline(never)]
    fn consult_once(&mut self, simulation: &mut Simulation) -> Result<(), RunError> {
        self.consult(simulation)
    }

    /// Has the decisions of this instant made, and carries them out.
    #[inline(always)]
    fn consult(&mut self, simulation: &mut Simulation) -> Result<(), RunError> {
        let Some(line) = &mut self.line else { return self.ask_policy(simulation) };
        let view = View::new(&simulation.scheduler, &self.estimates);
        for notice in simulation.scheduler.readiness.notices() {
            if let Notice::Ready(group) = *notice {
                line.push(&view, group);
            }
        }
        simulation.scheduler.readiness.clear_notices();
        while let Some((group, unit)) =
            line.take(&View::new(&simulation.scheduler, &self.estimates))
        {
            let dispatch = Dispatch { group, unit, claim: Claim::None, discarded: false };
            simulation.dispatch_legal(dispatch)?;
            if simulation.scheduler.residents.units(unit.device).is_full() {
                break;
            }
        }
        Ok(())
    }

    /// Tells the policy what has happened, and carries out its decisions.
    #[inline(never)]
    fn ask_policy(&mut self, simulation: &mut Simulation) -> Result<(), RunError> {
        let view = View::new(&simulation.scheduler, &self.estimates);
        for &notice in simulation.scheduler.readiness.notices() {
            match notice {
                Notice::Ready(group) => self.policy.ready(&view, group),
                Notice::Finished(group) => self.policy.finished(&view, group),
                Notice::Timer => self.policy.timer(&view),
            }
        }
        simulation.scheduler.readiness.clear_notices();
        while let Some(decision) =
            self.policy.next(&View::new(&simulation.scheduler, &self.estimates))
        {
            let time = simulation.now();
            match decision.0 {
                Action::Dispatch(dispatch) => simulation.dispatch(dispatch)?,
                Action::Preempt(group) => {
                    let got_further = simulation.preempt(group)?;
                    self.count_decision(simulation, got_further)?;
                }
                Action::Kill(group) => {
                    simulation.kill(group, self.estimates.recording())?;
                    self.count_decision(simulation, false)?;
                }
                Action::Timer(timer) if timer <= time => {
                    return Err(PolicyError::Timer { time, timer }.into());
                }
                Action::Timer(timer) => {
                    simulation.scheduler.clock.set_timer(timer);
                    self.count_decision(simulation, false)?;
                }
            }
        }
        match self.policy.failure() {
            Some(cause) => Err(PolicyError::Failed { time: simulation.now(), cause }.into()),
            None => Ok(()),
        }
    }

    /// Keeps a policy from setting timers or preempting without end.
    fn count_decision(
        &mut self,
        simulation: &Simulation,
        got_further: bool,
    ) -> Result<(), PolicyError> {
        let before = std::mem::replace(&mut self.groups_ended, simulation.groups_ended());
        self.idle_decisions =
            if got_further || before != self.groups_ended { 0 } else { self.idle_decisions + 1 };
        match self.idle_decisions {
            ..MOST_IDLE_DECISIONS => Ok(()),
            count => Err(PolicyError::NoProgress { time: simulation.now(), count }),
        }
    }
}

/// The index of the first of `waits` that is over, and whether its task is complete.
fn first_over(waits: &[(usize, Wait)], scheduler: &Scheduler) -> Option<(usize, bool)> {
    waits.iter().enumerate().find_map(|(at, (_, wait))| {
        let Wait::Until { deadline, task } = *wait else { return None };
        let reached = task.is_some_and(|task| scheduler.commands[task].stage == Stage::Complete);
        let is_due = scheduler.clock.now() >= deadline && deadline != Time::NEVER;
        (reached || is_due).then_some((at, reached))
    })
}

/// When a host goes on by itself, other than the one whose wait is `at`.
#[inline]
fn next_turn(waits: &[(usize, Wait)], at: usize) -> Time {
    let others = waits.iter().enumerate().filter(|(other, _)| *other != at);
    let deadline = |(_, (_, wait)): (usize, &(usize, Wait))| match *wait {
        Wait::Until { deadline, .. } => deadline,
        Wait::Decisions => Time::ZERO,
    };
    others.map(deadline).min().unwrap_or(Time::NEVER)
}

/// Whether no group is running, or some wait for memory to change.
fn is_stuck(simulation: &Simulation) -> bool {
    simulation.scheduler.residents.is_empty() || simulation.parked().next().is_some()
}

/// Moves time on, unless a watchdog ends a launch before.
#[inline]
fn advance(simulation: &mut Simulation, time: Time) -> Result<(), RunError> {
    simulation.heed_stop()?;
    let scheduler = &mut simulation.scheduler;
    let overdue = scheduler.watchdogs.overdue(time, &scheduler.commands);
    pass_time(scheduler, overdue.map_or(time, |(_, deadline)| deadline.max(scheduler.clock.now())));
    overdue.map_or(Ok(()), |(task, _)| Err(watchdog_report(simulation, task).into()))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::sync::Arc;

    use dovetail_model::GroupId;

    use super::*;
    use crate::decision::Decision;
    use crate::device::Device;
    use crate::options::Options;
    use crate::plan::Plan;
    use crate::recording::Recording;
    use crate::runtime::scheduler::Rules;

    struct Idle;

    impl Policy for Idle {
        fn plan(&mut self, _: &Recording, _: &[Device]) -> dovetail_model::Result<Plan> {
            Ok(Plan::host_order())
        }

        fn ready(&mut self, _: &View<'_>, _: GroupId) {}

        fn next(&mut self, _: &View<'_>) -> Option<Decision> {
            None
        }
    }

    /// Sleeps for `period` until the time is 6, and notes each turn.
    struct Sleeper<'a>(u64, &'a RefCell<Vec<(u64, u64)>>);

    impl Actor for Sleeper<'_> {
        fn resume(
            &mut self,
            simulation: Box<Simulation>,
            _: Result<bool, RunError>,
        ) -> (Box<Simulation>, Option<Wait>) {
            let now = simulation.now().0;
            self.1.borrow_mut().push((now, self.0));
            (
                simulation,
                (now < 6).then_some(Wait::Until { deadline: Time(now + self.0), task: None }),
            )
        }
    }

    #[test]
    fn hosts_get_their_turns_by_time_and_then_in_order() {
        let (devices, turns): (Arc<[Device]>, _) =
            (Arc::new([Device::default()]), RefCell::default());
        let rules = Rules::new(Plan::host_order(), &Recording::default(), &devices).unwrap();
        let simulation =
            Box::new(Simulation::new(devices.clone(), None, rules, Options::default()));
        EventLoop::new(Box::new(Idle), Estimates::new(Arc::default(), devices))
            .run(simulation, &mut [&mut Sleeper(3, &turns), &mut Sleeper(2, &turns)]);
        assert_eq!(turns.into_inner(), [(0, 3), (0, 2), (2, 2), (3, 3), (4, 2), (6, 3), (6, 2)]);
    }
}
