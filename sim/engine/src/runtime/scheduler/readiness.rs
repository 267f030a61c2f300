//! Which nodes have all that they wait for, and what the policy has yet to hear.

use std::sync::Arc;

use dovetail_model::{DeviceId, GroupId, Time};

use super::commands::Commands;
use super::rules::Rules;
use super::task::Task;
use crate::graph::Graph;
use crate::runtime::clock::{Clock, Event};
use crate::runtime::ids::TaskId;

/// How far a group or a transfer has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Waiting,
    Offered,
    Dispatched,
    Done,
}

/// What the policy has yet to hear.
#[derive(Clone, Copy)]
pub(crate) enum Notice {
    Ready(GroupId),
    Finished(GroupId),
    Timer,
}

/// Of the groups of one device's queues.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    /// Those that are offered and not dispatched.
    pub offered: u64,
    /// Those that hold a slot or have ended.
    pub dispatched: u64,
}

pub(crate) struct Readiness {
    /// The plan's graph, or one without nodes.
    graph: Arc<Graph>,
    /// By node of the graph: its inputs that are not done.
    unmet: Vec<u32>,
    phases: Vec<Phase>,
    /// Nodes whose consumers have not been told yet that they are done.
    passing: Vec<u32>,
    /// Groups and transfers that have become ready, until they are taken.
    newly_ready: Vec<GroupId>,
    signals_in_flight: u32,
    counts: Vec<Counts>,
    notices: Vec<Notice>,
}

impl Readiness {
    pub fn new(graph: Arc<Graph>, nodes: usize, devices: usize) -> Readiness {
        Readiness {
            unmet: (0..graph.nodes()).map(|node| graph.inputs(node).len() as u32).collect(),
            graph,
            phases: vec![Phase::Waiting; nodes],
            passing: Vec::new(),
            newly_ready: Vec::new(),
            signals_in_flight: 0,
            counts: vec![Counts::default(); devices],
            notices: Vec::new(),
        }
    }

    #[inline]
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// By node of the graph: its inputs that are not done.
    pub fn unmet(&self) -> &[u32] {
        &self.unmet
    }

    #[inline(always)]
    pub fn phase(&self, node: GroupId) -> Phase {
        self.phases[node.index()]
    }

    #[inline]
    pub fn counts(&self) -> &[Counts] {
        &self.counts
    }

    #[inline]
    pub fn has_signals_in_flight(&self) -> bool {
        self.signals_in_flight > 0
    }

    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    pub fn clear_notices(&mut self) {
        self.notices.clear();
    }

    /// Whether `node` of `task` has all that it waits for.
    #[inline(always)]
    pub fn is_ready(&self, node: GroupId, task: &Task, rules: &Rules) -> bool {
        task.is_open()
            && (self.unmet.get(node.index()).is_none_or(|&unmet| unmet == 0)
                || !follows_graph(task, rules))
    }

    pub(super) fn grow(&mut self, nodes: usize) {
        self.phases.resize(nodes, Phase::Waiting);
    }

    /// Finds the nodes of a task that has just been opened which wait for nothing more.
    pub(super) fn open(&mut self, id: TaskId, commands: &mut Commands, rules: &Rules) {
        let task = &commands[id];
        let unmet = if follows_graph(task, rules) { &self.unmet[..] } else { &[] };
        let ready = task.groups().filter(|node| unmet.get(node.index()).is_none_or(|it| *it == 0));
        match task.skipped() {
            true => {
                ready.for_each(|it| skip(it, id, commands, &mut self.phases, &mut self.passing))
            }
            false => self.newly_ready.extend(ready),
        }
        // Only now, or a node of this task that a skipped one frees would become ready twice.
        self.tell_consumers(commands, rules);
    }

    /// Tells the consumers of `node`, after `delay`, that it is done.
    #[inline(always)]
    pub(super) fn signal(
        &mut self,
        node: GroupId,
        delay: Time,
        commands: &mut Commands,
        rules: &Rules,
        clock: &mut Clock,
    ) {
        if node.0 >= self.graph.groups() || self.graph.outputs(node.0).is_empty() {
            return;
        }
        self.signals_in_flight += 1;
        if delay == Time::ZERO {
            self.signal_arrives(node, commands, rules);
        } else {
            clock.after(delay, Event::Signal(node));
        }
    }

    #[inline(always)]
    pub(super) fn signal_arrives(&mut self, node: GroupId, commands: &mut Commands, rules: &Rules) {
        self.signals_in_flight -= 1;
        self.tell_consumers_of(node.0, commands, rules);
        if !self.passing.is_empty() {
            self.tell_consumers(commands, rules);
        }
    }

    fn tell_consumers(&mut self, commands: &mut Commands, rules: &Rules) {
        while let Some(node) = self.passing.pop() {
            if node < self.graph.nodes() {
                self.tell_consumers_of(node, commands, rules);
            }
        }
    }

    #[inline(always)]
    fn tell_consumers_of(&mut self, node: u32, commands: &mut Commands, rules: &Rules) {
        let Readiness { graph, unmet, phases, passing, newly_ready, .. } = self;
        for &consumer in graph.outputs(node) {
            let unmet = &mut unmet[consumer as usize];
            *unmet -= 1;
            if *unmet > 0 {
                continue;
            }
            if consumer >= graph.groups() {
                passing.push(consumer);
                continue;
            }
            let id = commands.task_of(GroupId(consumer));
            let task = &commands[id];
            if task.is_open() && task.skipped() {
                skip(GroupId(consumer), id, commands, phases, passing);
            } else if task.is_open() && rules[task.rule].waits_for_producers {
                newly_ready.push(GroupId(consumer));
            }
        }
    }

    /// The groups and transfers that have become ready, in that order.
    #[inline(always)]
    pub(super) fn newly_ready(&self) -> &[GroupId] {
        &self.newly_ready
    }

    #[inline(always)]
    pub(super) fn clear_newly_ready(&mut self) {
        self.newly_ready.clear();
    }

    /// Lets the policy dispatch `group`, whose queue is on `home`.
    #[inline(always)]
    pub(super) fn offer(&mut self, group: GroupId, home: DeviceId) {
        let counts = &mut self.counts[home.index()];
        let was = std::mem::replace(&mut self.phases[group.index()], Phase::Offered);
        counts.offered += 1;
        counts.dispatched -= u64::from(was == Phase::Dispatched);
        self.notices.push(Notice::Ready(group));
    }

    #[inline(always)]
    pub(super) fn group_dispatched(&mut self, group: GroupId, home: DeviceId) {
        let counts = &mut self.counts[home.index()];
        (counts.offered, counts.dispatched) = (counts.offered - 1, counts.dispatched + 1);
        self.phases[group.index()] = Phase::Dispatched;
    }

    #[inline(always)]
    pub(super) fn group_done(&mut self, group: GroupId) {
        self.phases[group.index()] = Phase::Done;
        self.notices.push(Notice::Finished(group));
    }

    pub(super) fn set_transfer_phase(&mut self, node: GroupId, phase: Phase) {
        self.phases[node.index()] = phase;
    }

    pub(super) fn timer_rings(&mut self) {
        self.notices.push(Notice::Timer);
    }
}

/// `node` of the skipped task `id` has all that it waits for, and so is done.
#[cold]
fn skip(
    node: GroupId,
    id: TaskId,
    commands: &mut Commands,
    phases: &mut [Phase],
    passing: &mut Vec<u32>,
) {
    phases[node.index()] = Phase::Done;
    commands.node_done(id);
    passing.push(node.0);
}

/// A skipped node stands between its producers and its consumers, whatever its rule.
#[inline(always)]
fn follows_graph(task: &Task, rules: &Rules) -> bool {
    rules[task.rule].waits_for_producers || task.skipped()
}
