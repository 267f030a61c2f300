//! The way of each command through the scheduler's parts, until its nodes are ready.

use std::ops::Range;
use std::sync::Arc;

use dovetail_model::{GroupId, Time};

use super::parts::Scheduler;
use super::readiness::Phase;
use super::task::Stage;
use super::timeline::StayId;
use crate::command::Command;
use crate::runtime::ids::TaskId;

/// What the rest of the simulation must hear of a task's steps.
pub(crate) struct Advance {
    pub task: TaskId,
    /// It is a launch of the host that has run all its groups and their descendants.
    pub launch_finished: bool,
    /// It is a child that has become complete.
    pub child_completed: bool,
}

impl Scheduler {
    /// Whether anything has happened since the last call that the policy could answer.
    #[inline]
    pub fn take_unsettled(&mut self) -> bool {
        std::mem::take(&mut self.unsettled)
    }

    pub fn timer_rings(&mut self) {
        self.readiness.timer_rings();
        self.unsettled = true;
    }

    /// The host of `application` begins a request that arrived at `arrival`, or with none has ended one.
    pub fn set_request(
        &mut self,
        application: usize,
        arrival: Option<Time>,
        deadline: Option<Time>,
    ) {
        let own = self.commands.application_mut(application);
        (own.arrival, own.deadline, self.unsettled) = (arrival, deadline, true);
    }

    /// Adds a task that the recording does not predict, with ids of its own.
    pub fn add_task(&mut self, command: Arc<Command>) -> TaskId {
        let task = self.commands.add(command);
        self.readiness.grow(self.commands.nodes());
        self.timeline.grow(self.commands.nodes());
        task
    }

    /// Readies a launch that has its place, and whose groups take `local_bytes` each.
    pub fn prepare_launch(&mut self, task: TaskId, local_bytes: u64) {
        if let Some(shape) = self.commands[task].shape() {
            let is_measured = self.commands[task].measured.is_some();
            let classes = self.residents.classes(&self.devices, (shape, local_bytes), is_measured);
            self.commands.count_groups(task, classes);
        }
    }

    /// The host will not enqueue the recording's `commands`.
    pub fn drop_predictions(&mut self, commands: Range<usize>) {
        for task in commands.map(|index| TaskId(index as u32)) {
            self.commands.make_void(task);
            self.open(task);
        }
    }

    /// Lets the next task on the agenda take every step that it can, if there is one.
    #[inline(always)]
    pub fn advance(&mut self) -> Option<Advance> {
        self.commands.next_on_agenda().map(|task| self.advance_task(task))
    }

    #[inline(never)]
    fn advance_task(&mut self, task: TaskId) -> Advance {
        if self.commands[task].stage == Stage::Enqueued {
            self.commands.admit(task, &self.rules, &mut self.clock);
        }
        if self.commands.begin_opening(task, (&self.rules, &self.devices), &mut self.clock) {
            self.open(task);
        }
        self.commands.begin_resuming(task, &mut self.clock);
        let launch_finished = self.commands.finish(task, self.clock.now());
        if launch_finished {
            // A conflicting successor waits for all descendants, so a parent signals only now.
            let own = &self.commands[task];
            if own.enqueues {
                let hop = self.rules.full_prices(own.rule, own.home.device).hop;
                own.groups().for_each(|group| self.signal(group, hop));
            }
            self.upcoming.forget(task);
            self.commands.free_room(task, &self.rules, &mut self.clock);
        }
        Advance { task, launch_finished, child_completed: self.commands.complete(task) }
    }

    /// A launch has arrived on its device. Others may be watching its buffers.
    pub fn arrive(&mut self, task: TaskId, watched: bool) {
        self.commands.arrive(task, watched);
        let own = &self.commands[task];
        if self.rules[own.rule].waits_in_slot && own.early.is_none() {
            own.groups().for_each(|group| self.readiness.offer(group, own.home.device));
            self.unsettled = true;
        }
    }

    pub fn open(&mut self, task: TaskId) {
        self.commands.open(task);
        self.readiness.open(task, &mut self.commands, &self.rules);
        self.hand_on_ready();
        if self.commands[task].pending.nodes == 0 {
            self.commands.revisit(task);
        }
    }

    #[inline(always)]
    pub(super) fn signal(&mut self, node: GroupId, delay: Time) {
        self.readiness.signal(node, delay, &mut self.commands, &self.rules, &mut self.clock);
        self.hand_on_ready();
    }

    #[inline]
    pub fn signal_arrives(&mut self, node: GroupId) {
        self.readiness.signal_arrives(node, &mut self.commands, &self.rules);
        self.hand_on_ready();
    }

    /// Gives each node that has become ready to a copy engine, to the policy or to its slot.
    #[inline(always)]
    fn hand_on_ready(&mut self) {
        for at in 0..self.readiness.newly_ready().len() {
            let node = self.readiness.newly_ready()[at];
            let task = self.commands.task_of(node);
            let home = self.commands.device_of(task);
            self.timeline.set_ready(node, self.clock.now());
            if self.commands[task].classes.is_empty() {
                self.transfers.queue(task, home);
                self.use_copy_engines(home);
                continue;
            }
            self.upcoming.expect(node, &self.commands);
            match self.readiness.phase(node) {
                Phase::Waiting => {
                    self.readiness.offer(node, home);
                    self.unsettled = true;
                }
                Phase::Dispatched => self.wake_in_slot(node),
                Phase::Offered | Phase::Done => {}
            }
        }
        self.readiness.clear_newly_ready();
    }

    /// `node` has made all its writes, so other threads may run its consumers.
    #[inline]
    pub fn executed(&mut self, node: GroupId) {
        self.upcoming.executed(node, self.readiness.graph(), &self.commands);
    }

    pub fn end_transfer(&mut self, task: TaskId) {
        let (node, device, now) = (
            GroupId(self.commands[task].ids.start),
            self.commands.device_of(task),
            self.clock.now(),
        );
        self.transfers.end(task, (device, self.commands[task].route.engine), now);
        self.timeline.end(StayId::Group(node), now);
        self.readiness.set_transfer_phase(node, Phase::Done);
        self.commands.note_end(task, now);
        self.commands.node_done(task);
        self.use_copy_engines(device);
        self.executed(node);
        self.signal(node, self.rules.transfer_hop(&self.devices[device.index()]));
    }
}
