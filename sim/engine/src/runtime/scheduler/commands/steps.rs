//! A task's steps from enqueued to complete.

use std::sync::Arc;

use dovetail_model::{GroupId, Time};

use super::{Awaited, Commands};
use crate::command::{Command, Operation, Origin};
use crate::device::Device;
use crate::measured::SWITCH_LATENCY;
use crate::runtime::clock::{Clock, Event};
use crate::runtime::ids::TaskId;
use crate::runtime::scheduler::route::Engine;
use crate::runtime::scheduler::rules::Rules;
use crate::runtime::scheduler::task::{Link, Stage, Task};

impl Commands {
    #[inline(always)]
    pub(in crate::runtime::scheduler) fn next_on_agenda(&mut self) -> Option<TaskId> {
        self.agenda.pop_front()
    }

    /// Sends an enqueued task on its way, if nothing holds it back and there is room.
    pub(in crate::runtime::scheduler) fn admit(
        &mut self,
        id: TaskId,
        rules: &Rules,
        clock: &mut Clock,
    ) {
        let task = &mut self.tasks[id.index()];
        let (rule, pending, runs) = (&rules[task.rule], task.pending, task.runs_groups());
        let follows_full_order = !rule.waits_for_producers && !rule.waits_in_slot;
        let is_held = (follows_full_order && task.early.is_none() && pending.incomplete > 0)
            || ((follows_full_order || rule.waits_in_slot) && pending.gates > 0);
        if task.stage != Stage::Enqueued || pending.unadmitted > 0 || is_held {
            return;
        }
        let mut usual = rules.latency(task.rule, task.home.device, task.measured.as_deref());
        if runs
            && task.measured.is_some()
            && self
                .last_application
                .replace(task.application())
                .is_some_and(|last| last != task.application())
        {
            usual += SWITCH_LATENCY;
        }
        let latency = task.early.as_ref().map_or(usual, |early| early.launch);
        let mut arrival = task.earliest_arrival.max(clock.now() + latency);
        if runs && task.parent.is_none() {
            if !self.admission.enter((id, task), self.applications[task.application()].priority) {
                task.stage = Stage::InLine;
                return;
            }
            let last_arrival = self.admission.last_arrival(task);
            if rule.waits_in_slot {
                // Its groups must not take the slots before those that they wait for.
                arrival = arrival.max(*last_arrival);
            }
            *last_arrival = arrival.max(*last_arrival);
        }
        task.stage = if runs { Stage::Launching } else { Stage::Launched };
        if runs {
            self.loads[task.home.device.index()].launching += task.ids.len() as u64;
            clock.at(arrival, Event::Launched(id));
        }
        let failure = if task.skipped() { task.status } else { 0 };
        for at in 0..task.followers.len() {
            let (follower, link) = self[id].followers[at];
            if !link.is_gate() {
                let later = &mut self.tasks[follower.index()];
                later.pending.unadmitted -= 1;
                if link == Link::OrderAndFailure && later.status == 0 {
                    later.status = failure;
                }
                self.agenda.push_back(follower);
            }
        }
    }

    /// A launch has arrived. It is timed if it enqueues, or if its buffers are `watched`.
    pub(in crate::runtime::scheduler) fn arrive(&mut self, id: TaskId, watched: bool) {
        let task = &mut self.tasks[id.index()];
        (task.stage, task.timed) = (Stage::Launched, watched || task.enqueues);
        self.loads[task.home.device.index()].launching -= task.ids.len() as u64;
        self.agenda.push_back(id);
    }

    /// Whether the task is to be opened now. If it is to be opened after a delay, an event says so.
    pub(in crate::runtime::scheduler) fn begin_opening(
        &mut self,
        id: TaskId,
        (rules, devices): (&Rules, &[Device]),
        clock: &mut Clock,
    ) -> bool {
        let task = &self.tasks[id.index()];
        let is_early = task.early.is_some();
        let in_order =
            rules[task.rule].waits_for_producers || is_early || task.pending.incomplete == 0;
        if task.stage != Stage::Launched || task.pending.gates > 0 || !in_order {
            return false;
        }
        let delay = match task.runs_groups() {
            true if is_early => Time::ZERO,
            true => {
                let prices = rules.own_prices(task.rule, task.home.device, task.measured.is_some());
                let device = &devices[task.home.device.index()];
                prices.resume.max(self.after_transfer(task, rules, device) - clock.now())
            }
            false if task.ids.is_empty() && !task.skipped() => {
                task.route.latency.unwrap_or_default()
            }
            false => Time::ZERO,
        };
        self.tasks[id.index()].stage = Stage::Opening;
        if delay > Time::ZERO {
            clock.after(delay, Event::Opened(id));
        }
        delay == Time::ZERO
    }

    /// The earliest start of a launch that waits for a transfer. Where engines must hand over, neither
    /// a graph nor prelaunch hides its latency.
    fn after_transfer(&self, task: &Task, rules: &Rules, device: &Device) -> Time {
        match task.previous.map(|previous| &self[previous]) {
            Some(previous)
                if previous.route.engine != Engine::Units
                    && device.engine_switch > Time::ZERO
                    && !rules[task.rule].waits_for_producers =>
            {
                task.noticed_end(previous, device.engine_switch) + device.launch
            }
            _ => Time::ZERO,
        }
    }

    /// Has an event end the wait of a programmatic launch, once all before it is complete.
    pub(in crate::runtime::scheduler) fn begin_resuming(&mut self, id: TaskId, clock: &mut Clock) {
        let task = &mut self.tasks[id.index()];
        if let Some(early) = &mut task.early
            && (task.stage, task.pending.incomplete) == (Stage::Open, 0)
            && task.pending.nodes > 0
            && !std::mem::replace(&mut early.is_resuming, true)
        {
            clock.after(early.resume, Event::Released(id));
        }
    }

    pub(in crate::runtime::scheduler) fn release_wait(&mut self, id: TaskId) {
        self.tasks[id.index()].early.iter_mut().for_each(|early| early.is_released = true);
    }

    pub(in crate::runtime::scheduler) fn group_triggered(&mut self, id: TaskId) {
        self.tasks[id.index()].pending.triggered += 1;
        if self[id].has_triggered() {
            self.let_dependent_start(id);
        }
    }

    #[inline(never)]
    fn let_dependent_start(&mut self, id: TaskId) {
        let followers = &mut self.tasks[id.index()].followers;
        if let Some(at) = followers.iter().position(|(_, link)| *link == Link::Trigger) {
            let (dependent, _) = followers.remove(at);
            self.tasks[dependent.index()].pending.gates -= 1;
            self.agenda.push_back(dependent);
        }
    }

    pub(in crate::runtime::scheduler) fn open(&mut self, id: TaskId) {
        let task = &mut self.tasks[id.index()];
        if task.stage != Stage::Void {
            task.stage = Stage::Open;
            if task.skipped() && task.is_launch() {
                self.loads[task.home.device.index()].enqueued -= task.ids.len() as u64;
            }
        }
    }

    /// Has the task looked at again.
    #[inline]
    pub(in crate::runtime::scheduler) fn revisit(&mut self, id: TaskId) {
        self.agenda.push_back(id);
    }

    /// A node of the task has been skipped, or its transfer has ended.
    #[inline]
    pub(in crate::runtime::scheduler) fn node_done(&mut self, id: TaskId) {
        self.tasks[id.index()].pending.nodes -= 1;
        self.agenda.push_back(id);
    }

    /// A group has left its slot for good, having `triggered` or not. True if it was the task's last.
    #[inline(always)]
    pub(in crate::runtime::scheduler) fn group_done(
        &mut self,
        id: TaskId,
        group: GroupId,
        triggered: bool,
    ) -> bool {
        let task = &mut self.tasks[id.index()];
        task.pending.nodes -= 1;
        task.pending.triggered -= u32::from(triggered);
        let is_last = task.pending.nodes == 0;
        let is_last_to_trigger = !triggered && task.pending.nodes == task.pending.triggered;
        if task.enqueues {
            self.open_gates(Awaited::Group(group));
            if is_last {
                self.open_gates(Awaited::Launch(id));
            }
        }
        if is_last_to_trigger {
            self.let_dependent_start(id);
        }
        if is_last {
            self.agenda.push_back(id);
        }
        is_last
    }

    fn open_gates(&mut self, awaited: Awaited) {
        for child in self.waiting_children.remove(&awaited).unwrap_or_default() {
            self.tasks[child.index()].pending.gates -= 1;
            self.agenda.push_back(child);
        }
    }

    /// Makes the task done if it is. True if it is a launch of the host that has now run its groups.
    pub(in crate::runtime::scheduler) fn finish(&mut self, id: TaskId, now: Time) -> bool {
        let task = &mut self.tasks[id.index()];
        if task.stage != Stage::Open || task.pending.nodes > 0 || task.pending.children > 0 {
            return false;
        }
        task.stage = Stage::Done;
        if !task.runs_groups() && !task.has_started() && task.status == 0 {
            (task.history.start, task.history.end) = (now, now);
        }
        task.runs_groups() && task.parent.is_none()
    }

    /// Gives the room of a finished launch to those in line.
    pub(in crate::runtime::scheduler) fn free_room(
        &mut self,
        id: TaskId,
        rules: &Rules,
        clock: &mut Clock,
    ) {
        self.admission.leave(&self.tasks[id.index()]);
        while let Some(next) = self.admission.next_in_line(&self.tasks[id.index()]) {
            self.tasks[next.index()].stage = Stage::Enqueued;
            self.admit(next, rules, clock);
            self.agenda.push_back(next);
        }
    }

    /// Makes the task complete if it is. True if it is a child that has become so.
    pub(in crate::runtime::scheduler) fn complete(&mut self, id: TaskId) -> bool {
        let task = &mut self.tasks[id.index()];
        if task.stage != Stage::Done || task.pending.incomplete > 0 {
            return false;
        }
        task.stage = Stage::Complete;
        self.unfinished -= 1;
        self.applications[task.application()].commands -= 1;
        for (follower, link) in std::mem::take(&mut task.followers) {
            let pending = &mut self.tasks[follower.index()].pending;
            *(if link.is_gate() { &mut pending.gates } else { &mut pending.incomplete }) -= 1;
            self.agenda.push_back(follower);
        }
        let parent = self[id].parent;
        parent.inspect(|parent| self.tell_parent(id, parent.task)).is_some()
    }

    fn tell_parent(&mut self, id: TaskId, parent: TaskId) {
        let task = &mut self.tasks[id.index()];
        task.block = None;
        if let Some(Command { operation: Operation::Launch(work), .. }) =
            Arc::get_mut(&mut task.command)
        {
            let key = (work.shape().kernel.identity, work.shape().range);
            *work = self.finished_children.entry(key).or_insert_with(|| work.clone()).clone();
        }
        if task.command.origin != Origin::UserEvent {
            let status = task.status;
            let above = &mut self.tasks[parent.index()];
            above.pending.children -= 1;
            above.status = above.status.min(status);
            if above.pending.children == 0 {
                self.agenda.push_back(parent);
            }
        }
    }
}
