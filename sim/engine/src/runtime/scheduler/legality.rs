//! Whether a policy's decision can be carried out.

use dovetail_model::{GroupId, Time};

use super::parts::Scheduler;
use super::readiness::Phase;
use crate::decision::{Dispatch, Unit};
use crate::error::{DispatchError, PolicyError};
use crate::recording::{Recording, Restart};
use crate::runtime::ids::ResidentId;

#[inline(always)]
pub(crate) fn check_dispatch(scheduler: &Scheduler, dispatch: Dispatch) -> Result<(), PolicyError> {
    let Dispatch { group, unit, discarded, .. } = dispatch;
    if group.index() >= scheduler.commands.nodes() {
        return Err(PolicyError::UnknownGroup(group));
    }
    let task = scheduler.commands.task_of(group);
    let is_elsewhere =
        || scheduler.residents.preempted(group).is_some_and(|it| it.device != unit.device);
    let cause = match scheduler.readiness.phase(group) {
        Phase::Waiting => DispatchError::NotReady,
        Phase::Offered if discarded => DispatchError::NothingToDiscard,
        Phase::Offered if is_elsewhere() => DispatchError::PreemptedElsewhere,
        Phase::Dispatched | Phase::Done if !discarded => DispatchError::Repeated,
        Phase::Dispatched | Phase::Done if !may_repeat(scheduler, group, unit) => {
            DispatchError::SameDevice
        }
        _ if scheduler.room(task, unit) > 0 => return Ok(()),
        _ if scheduler.allowed_units(task, unit.device).contains(&unit.id.0) => {
            DispatchError::NoRoom
        }
        _ => DispatchError::NotAllowed,
    };
    Err(illegal(scheduler, dispatch, cause))
}

/// Whether `group` ran or runs on another device than that of `unit`, and not too many others did.
fn may_repeat(scheduler: &Scheduler, group: GroupId, unit: Unit) -> bool {
    let stay = scheduler.timeline.of(group);
    stay.unit().is_some_and(|first| first.device != unit.device)
        && { stay.start } != Time::NEVER
        && scheduler.timeline.discarded_runs()
            < scheduler.commands.nodes() * scheduler.devices.len()
}

#[cold]
fn illegal(
    scheduler: &Scheduler,
    Dispatch { group, unit, .. }: Dispatch,
    cause: DispatchError,
) -> PolicyError {
    let task = &scheduler.commands[scheduler.commands.task_of(group)];
    let (time, group) = (scheduler.clock.now(), group.0.saturating_sub(task.ids.start));
    PolicyError::Dispatch { time, group, launch: task.describe(), unit, cause }
}

/// The resident that runs `group`, and since when.
pub(crate) fn check_preemption(
    scheduler: &mut Scheduler,
    group: GroupId,
) -> Result<(ResidentId, Time), PolicyError> {
    let found = scheduler.residents.find(group);
    found
        .and_then(|id| Some((id, scheduler.running_since(&scheduler.residents[id])?)))
        .ok_or(PolicyError::Preemption { time: scheduler.clock.now(), group })
}

/// What `reference` says of restarting `group`, as far as it predicts this pass.
pub(crate) fn restart(scheduler: &Scheduler, reference: &Recording, group: GroupId) -> Restart {
    let commands = &scheduler.commands;
    match commands.is_predicted(group) && !commands[commands.task_of(group)].timed {
        true => reference.restart(group),
        false => Restart::Unsafe,
    }
}

/// Whether `group` may be killed. Gives the plan's assumption, if only that allows it.
pub(crate) fn check_restart<'a>(
    scheduler: &'a Scheduler,
    reference: &Recording,
    group: GroupId,
) -> Result<Option<&'a str>, PolicyError> {
    match (restart(scheduler, reference, group), &scheduler.rules.plan.assumes_safe_restarts) {
        (Restart::Safe, _) => Ok(None),
        (Restart::Unknown, Some(assumption)) => Ok(Some(assumption)),
        _ => {
            let task = &scheduler.commands[scheduler.commands.task_of(group)];
            let (time, group) = (scheduler.clock.now(), task.linear_id(group));
            Err(PolicyError::Restart { time, group, launch: task.describe() })
        }
    }
}
