//! The way of a group through the scheduler's parts, from its dispatch until it leaves its slot.

use std::ops::Range;

use dovetail_model::{DeviceId, GridControl, GroupId, Time, UnitId};

use super::parts::Scheduler;
use super::residents::{Activity, Resident};
use crate::decision::{Dispatch, Unit};
use crate::device::divisible;
use crate::runtime::clock::{Event, Step};
use crate::runtime::ids::{ResidentId, TaskId};

/// A resident whose first slice can run at once.
#[derive(Clone, Copy)]
pub(crate) struct Started {
    pub id: ResidentId,
    pub task: TaskId,
    pub linear_id: u32,
    pub unit: Unit,
    pub start: Time,
}

/// What has become of a resident that left its slot.
#[derive(Clone, Copy)]
pub(crate) struct Exit {
    pub task: TaskId,
    /// Whether it was the last of the task's own groups.
    pub is_last: bool,
}

impl Scheduler {
    /// The units of `device` on which the groups of `task` may run.
    #[inline(always)]
    pub fn allowed_units(&self, task: TaskId, device: DeviceId) -> Range<u32> {
        let task = &self.commands[task];
        if task.classes.is_empty() {
            return 0..0;
        }
        if device == task.home.device {
            return task.home.unit_ids();
        }
        let own = &self.devices[task.home.device.index()];
        let Some(other) = self.devices.get(device.index()) else { return 0..0 };
        let may_leave = self.rules.plan.spread
            && task.parent.is_none()
            && task.home.units == own.units
            && task.shape().is_some_and(|shape| divisible(shape, own, other));
        if may_leave { 0..other.units } else { 0..0 }
    }

    /// The first of the units at the home of `group` that have the most room for it, if any has room.
    #[inline(always)]
    pub fn free_unit(&self, group: GroupId) -> Option<Unit> {
        let task = &self.commands[self.commands.task_of(group)];
        let device = task.home.device;
        let class = task.classes.get(device.index()).filter(|_| !self.transfers.blocks(device))?;
        let id = self.residents.units(device).roomiest(*class, task.home.unit_ids())?;
        Some(Unit { device, id: UnitId(id) })
    }

    /// How many more groups of `task` could start on `unit` now.
    #[inline(always)]
    pub fn room(&self, task: TaskId, unit: Unit) -> u32 {
        if !self.allowed_units(task, unit.device).contains(&unit.id.0)
            || self.transfers.blocks(unit.device)
        {
            return 0;
        }
        self.residents
            .units(unit.device)
            .room(self.commands[task].classes[unit.device.index()], unit.id.0)
    }

    /// [`Scheduler::dispatch`] in one step, if nothing is special about the group. That holds for all
    /// but the first of most launches. Otherwise it does nothing.
    #[inline(always)]
    pub fn dispatch_plainly(&mut self, dispatch: Dispatch) -> Option<Started> {
        let Dispatch { group, unit, claim, discarded } = dispatch;
        let (task, now) = (self.commands.task_of(group), self.clock.now());
        let own = &self.commands[task];
        let must_wait =
            self.rules[own.rule].waits_in_slot && !self.readiness.is_ready(group, own, &self.rules);
        if must_wait
            || discarded
            || own.timed
            || !own.has_started()
            || self.residents.any_preempted()
            || self.costly_edges.is_some()
        {
            return None;
        }
        let (class, linear_id) = (own.classes[unit.device.index()], own.linear_id(group));
        self.readiness.group_dispatched(group, own.home.device);
        let prices = self.rules.charge(own.rule, unit, group, (claim, own.measured.is_some()));
        let paid = &self.rules[prices];
        let start = now + paid.set_up + paid.enter;
        if paid.trigger > Time::ZERO {
            self.residents.trigger(unit.device, paid.trigger, now);
        }
        self.commands.note_group_start(task, now, start);
        let id = self.residents.admit(Resident {
            group,
            task,
            unit,
            class,
            prices,
            stay: self.timeline.dispatch(group, unit, now, start),
            activity: Activity::Executing,
            waiting: Time::ZERO,
            fetching: Time::ZERO,
            stalled: Time::ZERO,
        });
        Some(Started { id, task, linear_id, unit, start })
    }

    /// Gives a group a slot, which must be legal. Gives the resident if its next slice can run at
    /// once; otherwise an event will run that.
    #[inline(never)]
    pub fn dispatch(
        &mut self,
        Dispatch { group, unit, claim, discarded }: Dispatch,
    ) -> Option<ResidentId> {
        let (task, now) = (self.commands.task_of(group), self.clock.now());
        let own = &self.commands[task];
        let preempted = self.residents.preempted(group).filter(|_| !discarded);
        let stay = match preempted {
            Some(preempted) => self.timeline.dispatch_again(group, unit, preempted.ready, now),
            None if discarded => self.timeline.dispatch_discarded(group, unit, now),
            None => self.timeline.dispatch(group, unit, now, Time::NEVER),
        };
        if !discarded {
            self.readiness.group_dispatched(group, own.home.device);
        }
        let prices = match preempted {
            Some(preempted) => preempted.prices,
            None => self.rules.charge(own.rule, unit, group, (claim, own.measured.is_some())),
        };
        let id = self.residents.admit(Resident {
            group,
            task,
            unit,
            class: own.classes[unit.device.index()],
            prices,
            stay,
            activity: Activity::Waiting,
            waiting: Time::ZERO,
            fetching: Time::ZERO,
            stalled: Time::ZERO,
        });
        if preempted.is_some() {
            let set_up = now + self.rules[prices].set_up;
            let restored = self.residents.restore(id, &self.devices[unit.device.index()], set_up);
            self.set_start(id, restored, Time::ZERO, Time::ZERO)
        } else if self.readiness.is_ready(group, own, &self.rules) {
            self.begin(id, now)
        } else {
            self.residents.let_wait(id);
            None
        }
    }

    /// When the resident's next slice can begin.
    #[inline(always)]
    pub fn start_of(&self, id: ResidentId) -> Time {
        self.clock.now().max(self.timeline[self.residents[id].stay].start)
    }

    /// The resident has reached a trigger or a wait. True if it goes on; otherwise an event says when.
    pub fn pass_control(&mut self, id: ResidentId, control: GridControl) -> bool {
        let (Resident { task, group, .. }, now) = (self.residents[id], self.clock.now());
        match (control, &self.commands[task].early) {
            (GridControl::Wait, Some(early)) if !early.is_released => {
                self.controls.hold(task, id, now);
                return false;
            }
            (GridControl::Wait, _) => {}
            (GridControl::Trigger, _) => self.commands.group_triggered(task),
        }
        self.controls.pass(group, control, now);
        true
    }

    /// The wait of a programmatic launch returns.
    pub fn release(&mut self, task: TaskId) {
        self.commands.release_wait(task);
        for (id, since) in self.controls.release(task) {
            if self.residents.is_current(id) {
                self.residents.set_stalled(id, self.clock.now() - since);
                self.timeline.note_wait(self.residents[id].group, since, self.clock.now());
                self.clock.after(Time::ZERO, Event::Resident(id, Step::Elapsed));
            }
        }
    }

    /// Puts off the resident's start until its data has come from another device.
    pub fn wait_for_data(&mut self, id: ResidentId, arrival: Time) {
        self.residents.set_fetching(id, arrival - self.start_of(id));
        self.timeline.set_start(self.residents[id].stay, arrival);
        self.clock.at(arrival, Event::Resident(id, Step::Slice));
    }

    /// The groups that have started and not ended, each with the start of its present stay.
    pub fn running(&self) -> impl Iterator<Item = (ResidentId, GroupId, Time)> {
        let since =
            |(id, it): (ResidentId, &Resident)| Some((id, it.group, self.running_since(it)?));
        self.residents.iter().filter_map(since)
    }

    pub(super) fn running_since(&self, resident: &Resident) -> Option<Time> {
        let start = self.timeline[resident.stay].start;
        let runs = resident.activity == Activity::Executing && start <= self.clock.now();
        (runs && !resident.is_discarded()).then_some(start)
    }

    /// Takes a running group off its unit. It is offered again once its context is saved, or
    /// dropped if it `is_killed`.
    pub fn preempt(&mut self, id: ResidentId, is_killed: bool) {
        let (Resident { unit, stay, .. }, now) = (self.residents[id], self.clock.now());
        let stay = self.timeline.interrupt(stay, now);
        let (id, saved) =
            self.residents.preempt(id, (stay, is_killed), &self.devices[unit.device.index()], now);
        self.clock.at(saved, Event::Resident(id, Step::Leave));
    }

    /// The resident's execution is over. True if it can leave at once; otherwise an event says when.
    #[inline(always)]
    pub fn end(&mut self, id: ResidentId) -> bool {
        let (resident, now) = (self.residents[id], self.clock.now());
        self.timeline.end(resident.stay, now);
        if !resident.is_discarded() {
            self.commands.note_end(resident.task, now);
        }
        let leaves = self.residents.end(id, &self.rules[resident.prices], now);
        if leaves > now {
            self.clock.at(leaves, Event::Resident(id, Step::Leave));
        }
        leaves == now
    }

    /// Frees the resident's slot. Gives its exit if its group is done with that.
    #[inline(always)]
    pub fn leave(&mut self, id: ResidentId) -> Option<Exit> {
        let stay = &self.timeline[self.residents[id].stay];
        let resident = self.residents.leave(id, stay, self.clock.now());
        let Resident { group, task, .. } = resident;
        self.unsettled = true;
        if resident.is_discarded() {
            return None;
        }
        if resident.activity == Activity::Saving {
            self.readiness.offer(group, self.commands.device_of(task));
            return None;
        }
        // To a profiler, a launch lasts until the dispatcher has taken its last group back.
        if self.rules[resident.prices].leave == Time::ZERO {
            self.commands.note_end(task, self.clock.now());
            self.timeline.extend_to(self.clock.now());
        }
        self.readiness.group_done(group);
        let is_last = self.commands.group_done(task, group, self.controls.leave(group));
        if !self.commands[task].enqueues {
            self.signal(group, self.rules.hop(resident.prices, group));
        }
        Some(Exit { task, is_last })
    }
}
