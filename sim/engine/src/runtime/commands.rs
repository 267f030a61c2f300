//! Moves tasks from enqueued to complete, and tells nodes that their producers are done.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use dovetail_model::{Access, GroupId, Time};
use rustc_hash::FxHashSet;

use super::events::Event;
use super::task::{Bond, Task};
use super::{Notice, Phase, State};
use crate::command::Command;
use crate::policy::Mechanism;
use crate::schedule::Stay;

/// How far back an unpredicted command looks for commands that it may overtake.
const LOOK_BACK: usize = 64;

/// Room for a number of unfinished launches, with the line of those that wait for it.
pub(super) struct Admission {
    pub room: u32,
    line: BinaryHeap<Reverse<u32>>,
}

impl Admission {
    pub fn new(room: u32) -> Admission {
        Admission { room, line: BinaryHeap::new() }
    }

    fn next_in_line(&mut self) -> Option<u32> {
        if self.room == 0 { None } else { self.line.pop().map(|task| task.0) }
    }
}

impl State {
    /// Adds a task that the recording does not predict, with ids of its own.
    pub(super) fn add_task(&mut self, command: Arc<Command>) -> u32 {
        let (task, first) = (self.tasks.len() as u32, self.phases.len());
        let end = first + command.operation.nodes() as usize;
        self.task_of.resize(end, task);
        self.phases.resize(end, Phase::Waiting);
        self.schedule.stays.resize(end, Stay::NONE);
        self.tasks.push(Task::new(command, first as u32..end as u32));
        task
    }

    /// Puts `task` after `earlier`.
    pub(super) fn bind(&mut self, earlier: u32, task: u32, bond: Bond) {
        let Ok([earlier, later]) = self.tasks.get_disjoint_mut([earlier as usize, task as usize])
        else {
            return;
        };
        if bond == Bond::Fate && later.status == 0 && earlier.skipped() {
            later.status = earlier.status;
        }
        if earlier.complete {
            return;
        }
        earlier.followers.push((task, bond));
        if bond == Bond::Gate {
            later.gate += 1;
        } else {
            later.incomplete += 1;
            later.unadmitted += u32::from(!earlier.admitted);
        }
    }

    /// Makes a command that the graph knows nothing of wait for the unfinished commands before it
    /// with which its buffer arguments conflict. `task_of` maps commands to tasks.
    pub(super) fn gate_by_arguments(&mut self, task: u32, task_of: &[u32]) {
        let before = |task: &Task| {
            task.command.after.iter().map(|id| task_of[id.index()]).collect::<Vec<_>>()
        };
        let reach = self.tasks[task as usize].command.operation.reach();
        let mut pending =
            if reach.is_empty() { Vec::new() } else { before(&self.tasks[task as usize]) };
        let mut visited = FxHashSet::default();
        while let Some(index) = pending.pop() {
            let earlier = &self.tasks[index as usize];
            if earlier.complete || !visited.insert(index) {
                continue;
            }
            let theirs = earlier.command.operation.reach();
            if visited.len() > LOOK_BACK
                || theirs.iter().any(|a| reach.iter().any(|b| may_conflict(a, b)))
            {
                self.bind(index, task, Bond::Gate);
            } else {
                pending.extend(before(earlier));
            }
        }
    }

    /// The host's commands from `first` on are not the recording's.
    pub(super) fn depart(&mut self, first: usize) {
        self.predicted = self.reference.firsts.get(first).copied().unwrap_or(self.predicted);
        for task in first..self.reference.commands.len() {
            self.tasks[task].void = true;
            self.open(task as u32);
        }
    }

    #[inline(always)]
    pub(super) fn work_off_agenda(&mut self) {
        while let Some(task) = self.agenda.pop_front() {
            self.examine(task);
        }
    }

    /// Takes every step that `index` can take.
    #[inline(never)]
    fn examine(&mut self, index: u32) {
        let task = &self.tasks[index as usize];
        if !task.enqueued || task.complete || (!task.admitted && !self.admit(index)) {
            return;
        }
        let task = &mut self.tasks[index as usize];
        let in_order = self.plan.graph.is_some() || task.incomplete == 0;
        if task.launched && !task.opening && task.gate == 0 && in_order {
            task.opening = true;
            let waits_in_slots =
                self.plan.mechanism == Mechanism::Prelaunch && task.kin.parent.is_none();
            let delay = self.specs[task.home.device.index()].prelaunch;
            if waits_in_slots && task.runs_groups() && delay > Time::ZERO {
                self.events.add(self.now + delay, Event::Opened(index));
            } else {
                self.open(index);
            }
        }
        let task = &self.tasks[index as usize];
        if task.open && !task.done && task.remaining == 0 && task.kin.unfinished_children == 0 {
            self.finish(index);
        }
        let task = &self.tasks[index as usize];
        if task.done && task.incomplete == 0 {
            self.complete(index);
        }
    }

    fn admit(&mut self, index: u32) -> bool {
        let early = self.offers_early(index);
        let task = &mut self.tasks[index as usize];
        let (is_child, runs) = (task.kin.parent.is_some(), task.runs_groups());
        let follows_full_order =
            is_child || (self.plan.graph.is_none() && !self.plan.mechanism.offers_early());
        let is_held = (follows_full_order && task.incomplete > 0)
            || ((follows_full_order || early) && task.gate > 0);
        if task.unadmitted > 0 || task.in_line || is_held {
            return false;
        }
        let device = &mut self.devices[task.home.device.index()];
        if runs && !is_child {
            let mut gates = [&mut self.queues[task.queue().index()], &mut device.launches];
            if let Some(full) = gates.iter_mut().find(|admission| admission.room == 0) {
                full.line.push(Reverse(index));
                task.in_line = true;
                return false;
            }
            gates.into_iter().for_each(|admission| admission.room -= 1);
        }
        task.admitted = true;
        task.launched = !runs;
        if runs {
            device.launching += task.ids.len() as u64;
            let spec = &self.specs[task.home.device.index()];
            let time = match self.plan.mechanism {
                _ if is_child => task.kin.issued.max(self.now) + spec.child_launch,
                Mechanism::GraphLaunch if self.reference.is_table() => self.now + spec.graph_launch,
                // The graph as a whole takes as long to reach the device as a launch does.
                Mechanism::GraphLaunch => {
                    (self.now + spec.graph_launch).max(task.enqueue_time + spec.launch)
                }
                // Its latency overlaps the delay before its groups go on.
                Mechanism::Prelaunch if early => self.now + (spec.launch - spec.prelaunch),
                _ => self.now + spec.launch,
            };
            self.events.add(time, Event::Launched(index));
        }
        let failure = if task.skipped() { task.status } else { 0 };
        for at in 0..task.followers.len() {
            let (follower, bond) = self.tasks[index as usize].followers[at];
            if bond != Bond::Gate {
                let later = &mut self.tasks[follower as usize];
                later.unadmitted -= 1;
                if bond == Bond::Fate && later.status == 0 {
                    later.status = failure;
                }
                self.agenda.push_back(follower);
            }
        }
        true
    }

    fn offers_early(&self, task: u32) -> bool {
        self.plan.mechanism.offers_early() && self.tasks[task as usize].kin.parent.is_none()
    }

    pub(super) fn launched(&mut self, index: u32) {
        let task = &mut self.tasks[index as usize];
        task.launched = true;
        self.devices[task.home.device.index()].launching -= task.ids.len() as u64;
        // A child reaches no more than the host's launch above it.
        let root = task.kin.parent.map_or(index, |parent| parent.root);
        let mut buffers =
            self.tasks[root as usize].shape().into_iter().flat_map(|shape| &shape.buffers);
        let is_watched =
            !self.options.replay && buffers.any(|buffer| self.memory[buffer.region.buffer].watched);
        let task = &mut self.tasks[index as usize];
        task.timed = is_watched || task.enqueues;
        if task.timed {
            self.unrepeatable.get_or_insert("its groups poll memory or enqueue children");
        }
        if self.offers_early(index) {
            self.tasks[index as usize].ids.clone().for_each(|node| self.offer(node));
        }
        self.agenda.push_back(index);
    }

    pub(super) fn open(&mut self, index: u32) {
        let task = &mut self.tasks[index as usize];
        task.open = true;
        if task.skipped() && !task.void && task.is_launch() {
            self.devices[task.home.device.index()].backlog -= task.ids.len() as u64;
        }
        for node in task.ids.clone() {
            if self.unmet.get(node as usize).is_none_or(|&unmet| unmet == 0) {
                self.becomes_ready(node);
            }
        }
        // Only now, or a node of this task that a skipped one frees would become ready twice.
        self.tell_consumers();
        if self.tasks[index as usize].remaining == 0 {
            self.agenda.push_back(index);
        }
    }

    #[inline(always)]
    fn becomes_ready(&mut self, node: u32) {
        let index = self.task_of[node as usize];
        let task = &mut self.tasks[index as usize];
        self.schedule.stays[node as usize].ready = self.now;
        if task.skipped() {
            self.phases[node as usize] = Phase::Done;
            task.remaining -= 1;
            self.agenda.push_back(index);
            self.passing.push(node);
        } else if task.classes.is_empty() {
            self.queue_transfer(index);
        } else {
            if self.options.runs_ahead() {
                self.expect_start(node);
            }
            match self.phases[node as usize] {
                Phase::Waiting => self.offer(node),
                Phase::Dispatched => self.wake_in_slot(node),
                _ => {}
            }
        }
    }

    #[inline(always)]
    fn offer(&mut self, node: u32) {
        let home = self.tasks[self.task_of[node as usize] as usize].home;
        self.devices[home.device.index()].offered += 1;
        self.phases[node as usize] = Phase::Offered;
        self.notices.push(Notice::Ready(GroupId(node)));
        self.unsettled = true;
    }

    /// Tells the consumers of `node`, after `delay`, that it is done.
    #[inline(always)]
    pub(super) fn signal(&mut self, node: u32, delay: Time) {
        if node >= self.graph.groups() || self.graph.output_range(node).is_empty() {
            return;
        }
        if delay == Time::ZERO {
            self.pass_on(node);
        } else {
            self.signals_in_flight += 1;
            self.events.add(self.now + delay, Event::Signal(node));
        }
    }

    #[inline]
    pub(super) fn pass_on(&mut self, node: u32) {
        self.passing.push(node);
        self.tell_consumers();
    }

    fn tell_consumers(&mut self) {
        while let Some(node) = self.passing.pop() {
            if node >= self.graph.nodes() {
                continue;
            }
            for at in self.graph.output_range(node) {
                let consumer = self.graph.output(at);
                self.unmet[consumer as usize] -= 1;
                if self.unmet[consumer as usize] > 0 {
                    continue;
                }
                if consumer >= self.graph.groups() {
                    self.passing.push(consumer);
                } else if self.tasks[self.task_of[consumer as usize] as usize].open {
                    self.becomes_ready(consumer);
                }
            }
        }
    }

    /// The task's own work, and that of its descendants, is over.
    fn finish(&mut self, index: u32) {
        let task = &mut self.tasks[index as usize];
        task.done = true;
        if !task.runs_groups() {
            if task.start == Time::NEVER && task.status == 0 {
                (task.start, task.end) = (self.now, self.now);
            }
            return;
        }
        if task.kin.parent.is_some() {
            return;
        }
        let (queue, device) = (task.queue().index(), task.home.device.index());
        if task.enqueues {
            let hop = self.prices(device, crate::policy::Toll::Usual).hop;
            self.tasks[index as usize].ids.clone().for_each(|node| self.signal(node, hop));
        }
        self.keep_results(index);
        self.queues[queue].room += 1;
        self.devices[device].launches.room += 1;
        while let Some(next) = self.devices[device]
            .launches
            .next_in_line()
            .or_else(|| self.queues[queue].next_in_line())
        {
            self.tasks[next as usize].in_line = false;
            self.admit(next);
            self.agenda.push_back(next);
        }
    }

    fn complete(&mut self, index: u32) {
        let task = &mut self.tasks[index as usize];
        task.complete = true;
        for (follower, bond) in std::mem::take(&mut task.followers) {
            let later = &mut self.tasks[follower as usize];
            *(if bond == Bond::Gate { &mut later.gate } else { &mut later.incomplete }) -= 1;
            self.agenda.push_back(follower);
        }
        self.child_completes(index);
    }
}

fn may_conflict(a: &Access, b: &Access) -> bool {
    (a.kind.writes() || b.kind.writes()) && a.bounds().overlaps(b.bounds())
}
