//! The tasks of a pass, and the order among them.

mod steps;

use std::collections::VecDeque;
use std::sync::Arc;

use dovetail_model::{CommandId, DeviceId, GroupId, NdRange, Time, WaitFlag, Work};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::admission::Admission;
use super::applications::ApplicationView;
use super::route::Route;
use super::rules::{RuleId, Rules};
use super::task::{EarlyStart, Link, Parent, Stage, Task};
use super::units::Class;
use crate::command::{Command, Operation, Origin};
use crate::cost::Traffic;
use crate::device::{Device, SubDevice};
use crate::recording::Recording;
use crate::runtime::ids::TaskId;

/// Groups of the launches of one device's queues.
#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    /// Those that have been enqueued to run.
    pub enqueued: u64,
    /// Those of them that are on their way to the device.
    pub launching: u64,
}

/// What a child waits for beside its events.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Awaited {
    Group(GroupId),
    Launch(TaskId),
}

/// How a task enters the order.
pub(crate) struct Issue {
    pub home: SubDevice,
    pub application: u32,
    pub number: u32,
    pub rule: RuleId,
    pub earliest_arrival: Time,
    pub route: Route,
}

pub(crate) struct Commands {
    /// The recording's commands, and then whatever it did not predict.
    tasks: Vec<Task>,
    /// By node.
    task_of: Vec<TaskId>,
    /// Ids below this are the recording's, and so many of them still predict this pass.
    recorded: u32,
    predicted: u32,
    applications: Vec<ApplicationView>,
    /// Tasks that may be able to take a step.
    agenda: VecDeque<TaskId>,
    admission: Admission,
    /// By device.
    loads: Vec<Load>,
    waiting_children: FxHashMap<Awaited, Vec<TaskId>>,
    /// Reports need only a finished child's kernel and range, so one child stands for all its like.
    finished_children: FxHashMap<(u64, NdRange), Arc<dyn Work>>,
    /// The timed launches that have started since they were last taken.
    timed_starts: Vec<TaskId>,
    /// Tasks that are enqueued and not complete.
    unfinished: u32,
    /// The application of the last measured launch that was admitted.
    last_application: Option<usize>,
    groups_enqueued: u64,
}

impl Commands {
    /// The tasks that the host is expected to enqueue, with `nodes` ids in all.
    pub fn new(recording: &Recording, nodes: usize, devices: &[Device]) -> Commands {
        let mut task_of = Vec::with_capacity(nodes);
        let predict = |index: usize| {
            let ids = recording.ids(index);
            task_of.resize(ids.end as usize, TaskId(index as u32));
            let number = recording.launches().partition_point(|it| it.ids.start < ids.start) as u32;
            let recorded = &recording.commands[index];
            let measured = recorded.costs.measured().cloned();
            let application =
                recording.launches().get(number as usize).map_or(0, |it| it.application as u32);
            Task {
                number,
                application,
                measured,
                ..Task::new(Arc::new(recorded.command.clone()), ids)
            }
        };
        let tasks = (0..recording.commands.len()).map(predict).collect();
        task_of.resize(nodes, TaskId(0));
        Commands {
            tasks,
            task_of,
            recorded: recording.id_count(),
            predicted: recording.id_count(),
            applications: vec![ApplicationView { arrival: Some(Time::ZERO), ..Default::default() }],
            agenda: VecDeque::new(),
            admission: Admission::new(devices),
            loads: vec![Load::default(); devices.len()],
            waiting_children: FxHashMap::default(),
            finished_children: FxHashMap::default(),
            timed_starts: Vec::new(),
            unfinished: 0,
            last_application: None,
            groups_enqueued: 0,
        }
    }

    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// The number of ids so far.
    pub fn nodes(&self) -> usize {
        self.task_of.len()
    }

    #[inline(always)]
    pub fn task_of(&self, node: GroupId) -> TaskId {
        self.task_of[node.index()]
    }

    /// The task of each node, by index.
    pub fn take_task_indices(&mut self) -> Vec<u32> {
        std::mem::take(&mut self.task_of).into_iter().map(|task| task.0).collect()
    }

    /// Whether `node` is one of the recording's, and still predicts this pass.
    #[inline]
    pub fn is_predicted(&self, node: GroupId) -> bool {
        node.0 < self.recorded
            && (self.predicted == self.recorded || self[self.task_of(node)].stage != Stage::Void)
    }

    #[inline(always)]
    pub fn applications(&self) -> &[ApplicationView] {
        &self.applications
    }

    /// The pass is one of applications with these `priorities`, which have no request yet.
    pub fn set_applications(&mut self, priorities: &[i32]) {
        let idle = |&priority| ApplicationView { priority, ..Default::default() };
        self.applications = priorities.iter().map(idle).collect();
    }

    pub(super) fn application_mut(&mut self, application: usize) -> &mut ApplicationView {
        &mut self.applications[application]
    }

    pub fn has_unfinished(&self) -> bool {
        self.unfinished > 0
    }

    /// Groups that have been enqueued so far.
    pub fn groups_enqueued(&self) -> u64 {
        self.groups_enqueued
    }

    /// Those, or as many as the recording predicts.
    pub fn groups_expected(&self) -> u64 {
        self.groups_enqueued.max(self.predicted.into())
    }

    #[inline]
    pub fn load(&self, device: usize) -> Load {
        self.loads[device]
    }

    pub fn add_queue(&mut self, application: usize, number: usize, window: u32) {
        self.admission.add_queue(application, number, window);
    }

    /// Sets room aside for so many more `tasks`, if there is any.
    pub fn expect(&mut self, tasks: usize) {
        let _ = self.tasks.try_reserve(tasks);
    }

    /// Adds a task that the recording does not predict, with ids of its own.
    pub(super) fn add(&mut self, command: Arc<Command>) -> TaskId {
        let (task, first) = (TaskId(self.tasks.len() as u32), self.task_of.len());
        let end = first + command.operation.nodes() as usize;
        self.task_of.resize(end, task);
        self.tasks.push(Task::new(command, first as u32..end as u32));
        task
    }

    /// Gives a task what the host has really enqueued. It keeps its place in the source.
    pub fn update(
        &mut self,
        id: TaskId,
        origin: Origin,
        operation: Operation,
        after: SmallVec<[CommandId; 2]>,
    ) {
        let command = Arc::make_mut(&mut self.tasks[id.index()].command);
        (command.origin, command.operation, command.after) = (origin, operation, after);
    }

    /// The recording's task `id` is not enqueued in this pass, and neither are those after it
    /// in its request.
    pub(super) fn make_void(&mut self, id: TaskId) {
        let task = &mut self.tasks[id.index()];
        (self.predicted, task.stage) = (self.predicted - task.ids.len() as u32, Stage::Void);
    }

    /// Gives a task its place. It takes no step until it is [released](Commands::release).
    pub fn place(&mut self, id: TaskId, issue: Issue, now: Time) {
        let task = &mut self.tasks[id.index()];
        (task.home, task.number, task.rule) = (issue.home, issue.number, issue.rule);
        (task.application, task.route) = (issue.application, issue.route);
        (task.earliest_arrival, task.history.enqueued) = (issue.earliest_arrival, now);
    }

    /// Lets a task take its steps. A negative `status` fails it.
    pub fn release(&mut self, id: TaskId, status: i32) {
        let task = &mut self.tasks[id.index()];
        (task.stage, task.status) = (Stage::Enqueued, task.status.min(status));
        self.unfinished += 1;
        self.applications[task.application()].commands += 1;
        self.agenda.push_back(id);
        if let Some(parent) = task.parent.filter(|_| task.command.origin != Origin::UserEvent) {
            self.tasks[parent.task.index()].pending.children += 1;
        }
    }

    /// Makes `id` a child that runs `block`, and keeps it shut for as long as its flag says.
    pub fn adopt(&mut self, id: TaskId, parent: Parent, block: Option<Arc<dyn Work>>) {
        let first = self[parent.task].ids.start;
        let awaited = match parent.wait {
            WaitFlag::NoWait => None,
            WaitFlag::Group => Some(Awaited::Group(GroupId(first + parent.group))),
            WaitFlag::Kernel => Some(Awaited::Launch(parent.task)),
        };
        let task = &mut self.tasks[id.index()];
        (task.parent, task.block) = (Some(parent), block);
        if let Some(awaited) = awaited {
            task.pending.gates += 1;
            self.waiting_children.entry(awaited).or_default().push(id);
        }
    }

    /// Counts the groups of a launch, which are of `classes` on the devices.
    pub(super) fn count_groups(&mut self, id: TaskId, classes: SmallVec<[Class; 4]>) {
        let task = &mut self.tasks[id.index()];
        task.enqueues = task.shape().is_some_and(|shape| shape.kernel.enqueues);
        task.classes = classes;
        self.loads[task.home.device.index()].enqueued += task.ids.len() as u64;
        self.groups_enqueued += task.ids.len() as u64;
    }

    /// Puts `id` after `earlier`.
    pub fn link(&mut self, earlier: TaskId, id: TaskId, link: Link) {
        let Ok([earlier, later]) = self.tasks.get_disjoint_mut([earlier.index(), id.index()])
        else {
            return;
        };
        if link == Link::OrderAndFailure && later.status == 0 && earlier.skipped() {
            later.status = earlier.status;
        }
        if earlier.stage == Stage::Complete || (link == Link::Trigger && earlier.has_triggered()) {
            return;
        }
        earlier.followers.push((id, link));
        if link.is_gate() {
            later.pending.gates += 1;
        } else {
            later.pending.incomplete += 1;
            later.pending.unadmitted += u32::from(earlier.stage < Stage::Launching);
        }
    }

    /// Notes the latest launch or transfer before `id`, whose host has these `tasks` for its commands.
    pub fn note_previous(&mut self, id: TaskId, tasks: &[TaskId]) {
        let worker = |earlier: &CommandId| match tasks[earlier.index()] {
            marker if self[marker].ids.is_empty() => self[marker].previous,
            task => Some(task),
        };
        let previous = self[id].command.after.iter().filter_map(worker).max();
        self.tasks[id.index()].previous = previous;
    }

    /// Puts one of the host's commands after another. Groups that wait in their slots could keep out
    /// those of another queue, or those that are offered late, so they wait for these outside.
    pub fn follow(&mut self, earlier: TaskId, id: TaskId, link: Link, rules: &Rules) {
        let (before, task) = (&self[earlier], &self[id]);
        let offers_late = rules[before.rule].offers_late;
        let origins = (before.command.origin, task.command.origin);
        let is_elsewhere = matches!(origins, (Origin::Queue(a), Origin::Queue(b)) if a != b);
        if rules[task.rule].waits_in_slot && (is_elsewhere || offers_late) {
            self.link(earlier, id, Link::Gate);
        }
        self.link(earlier, id, link);
    }

    /// Makes `id` a programmatic launch after `earlier`. It keeps its own trigger and wait, unless the
    /// groups of either launch follow the plan's graph: then neither says that any launch is complete.
    pub fn overlap(
        &mut self,
        (command, earlier): (CommandId, TaskId),
        id: TaskId,
        rules: &Rules,
        device: &Device,
    ) {
        let is_kept = [earlier, id].iter().all(|it| !rules[self[*it].rule].waits_for_producers);
        let task = &mut self.tasks[id.index()];
        let prices = rules.full_prices(task.rule, task.home.device);
        let latency = prices.launch + prices.resume;
        let in_graph = if rules[task.rule].in_graph { device.graph_prelaunch } else { Time::NEVER };
        let resume = latency.min(device.prelaunch).min(in_graph);
        let early =
            EarlyStart { launch: latency - resume, resume, is_resuming: false, is_released: false };
        (task.overlaps, task.early) = (Some(command), is_kept.then(|| Box::new(early)));
    }

    /// A group of the task is ready in its slot `now`, and will start at `start`.
    #[inline(always)]
    pub(super) fn note_group_start(&mut self, id: TaskId, now: Time, start: Time) {
        let task = &mut self.tasks[id.index()];
        if !task.has_started() {
            task.history.begun[0] = now;
            self.timed_starts.extend(task.timed.then_some(id));
        }
        (task.history.begun[1], task.history.start) = (now, task.history.start.min(start));
    }

    pub(super) fn note_transfer_start(&mut self, id: TaskId, start: Time) {
        self.tasks[id.index()].history.start = start;
    }

    #[inline(always)]
    pub(super) fn note_end(&mut self, id: TaskId, now: Time) {
        self.tasks[id.index()].history.end = now;
    }

    /// Adds what a group did to its launch's statistics.
    #[inline]
    pub fn count(&mut self, id: TaskId, instructions: u64, traffic: Traffic) {
        let history = &mut self.tasks[id.index()].history;
        history.instructions += instructions;
        history.traffic += traffic;
    }

    /// The timed launches of `application` that have started since the last call, in that order.
    pub fn take_timed_starts(&mut self, application: usize) -> Vec<TaskId> {
        let is_own = |id: &mut TaskId| self.tasks[id.index()].application() == application;
        self.timed_starts.extract_if(.., is_own).collect()
    }

    /// The last of `launches` that is not done. Those after it are dropped.
    pub fn last_unfinished(&self, launches: &mut Vec<TaskId>) -> Option<&Task> {
        while launches.pop_if(|last| self[*last].stage >= Stage::Done).is_some() {}
        launches.last().map(|last| &self[*last])
    }

    /// The device of the task's queue.
    #[inline(always)]
    pub fn device_of(&self, id: TaskId) -> DeviceId {
        self[id].home.device
    }
}

impl std::ops::Index<TaskId> for Commands {
    type Output = Task;
    #[inline(always)]
    fn index(&self, id: TaskId) -> &Task {
        &self.tasks[id.index()]
    }
}
