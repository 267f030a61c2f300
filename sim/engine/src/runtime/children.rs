//! Launches, markers and events that kernels make.

use std::sync::Arc;

use dovetail_model::{
    Access, Child, DeviceEvent, DeviceQueue, EnqueueError, Fault, FaultKind, Limits, NdRange, Time,
    WaitFlag, Work,
};
use rustc_hash::FxHashMap;

use super::State;
use super::heap::{Block, Heap};
use super::task::{Bond, Task};
use crate::command::{Command, Operation, Origin};
use crate::device::Device;
use crate::device::occupancy::{WARP, refusal};
use crate::footprints::Footprints;
use crate::policy::{Merge, Unit};

/// A task's place in a tree of launches.
#[derive(Default)]
pub(super) struct Kin {
    pub parent: Option<Parent>,
    pub unfinished_children: u32,
    /// When the device has got round to issuing it.
    pub issued: Time,
    record: Option<Block>,
    family: Option<Box<Family>>,
}

/// Who enqueued a child.
#[derive(Clone, Copy)]
pub(super) struct Parent {
    pub task: u32,
    /// The host's launch at the top.
    pub root: u32,
    pub group: u32,
    pub item: u32,
    pub unit: Unit,
    pub depth: u32,
    pub wait: WaitFlag,
}

#[derive(Default)]
struct Family {
    /// Children that wait for all of this launch's own groups.
    heirs: Vec<u32>,
    /// For a launch of the host: its descendants' groups as they ended, and what they touched.
    descendants: Vec<u32>,
    footprints: Footprints,
}

impl Kin {
    pub fn take_descendants(&mut self) -> Option<(Vec<u32>, Footprints)> {
        self.family.take().map(|family| (family.descendants, family.footprints))
    }
}

/// A device's means for children.
pub(super) struct Nursery {
    pub heap: Heap,
    queue_room: u64,
    /// The references to each live event, by task.
    events: FxHashMap<u32, u32>,
    issuer_free: Time,
    /// Reports need only a finished child's kernel and range, so one child stands for all its like.
    finished: FxHashMap<(u64, NdRange), Arc<dyn Work>>,
}

impl Nursery {
    pub fn new(device: &Device) -> Nursery {
        Nursery {
            heap: Heap::new(device.heap_bytes),
            queue_room: device.queue_bytes / u64::from(device.queue_entry_bytes.max(1)),
            events: FxHashMap::default(),
            issuer_free: Time::ZERO,
            finished: FxHashMap::default(),
        }
    }
}

impl State {
    pub(super) fn open_gates(&mut self, tasks: Vec<u32>) {
        for task in tasks {
            self.tasks[task as usize].gate -= 1;
            self.agenda.push_back(task);
        }
    }

    pub(super) fn own_groups_ended(&mut self, index: u32) {
        self.free_record(index);
        if let Some(family) = &mut self.tasks[index as usize].kin.family {
            let heirs = std::mem::take(&mut family.heirs);
            self.open_gates(heirs);
        }
    }

    /// Tells the parent of `index`, if it has one, that it is complete.
    pub(super) fn child_completes(&mut self, index: u32) {
        let task = &mut self.tasks[index as usize];
        let Some(parent) = task.kin.parent else { return };
        (task.live, task.block) = (None, None);
        if let Some(Command { operation: Operation::Launch(work), .. }) =
            Arc::get_mut(&mut task.command)
        {
            let finished = &mut self.devices[task.home.device.index()].nursery.finished;
            let key = (work.shape().kernel.identity, work.shape().range);
            *work = finished.entry(key).or_insert_with(|| work.clone()).clone();
        }
        if task.command.origin != Origin::UserEvent {
            let status = task.status;
            self.free_record(index);
            let above = &mut self.tasks[parent.task as usize];
            above.kin.unfinished_children -= 1;
            above.status = above.status.min(status);
            if above.kin.unfinished_children == 0 {
                self.agenda.push_back(parent.task);
            }
        }
    }

    fn free_record(&mut self, index: u32) {
        let task = &mut self.tasks[index as usize];
        if let Some(record) = task.kin.record.take() {
            let nursery = &mut self.devices[task.home.device.index()].nursery;
            nursery.heap.free(record);
            nursery.queue_room += 1;
        }
    }

    pub(super) fn keep_descendant(&mut self, task: u32, node: u32, footprint: &[Access]) {
        let root = self.tasks[task as usize].kin.parent.map_or(task, |parent| parent.root);
        // The reference pass has barriers, which no child can be on the wrong side of.
        if !self.recording && !footprint.is_empty() {
            let family = self.tasks[root as usize].kin.family.get_or_insert_default();
            family.descendants.push(node);
            family.footprints.push(footprint);
        }
    }
}

/// The device queue as the group in one slot sees it, during one slice.
pub(super) struct GroupQueue<'a> {
    state: &'a mut State,
    slot: u32,
    /// When the merged launch of each kernel and warp is issued.
    merged: FxHashMap<(u64, u32), Time>,
    /// Of the last child.
    sibling: Option<Arc<Command>>,
}

impl GroupQueue<'_> {
    pub fn new(state: &mut State, slot: u32) -> GroupQueue<'_> {
        GroupQueue { state, slot, merged: FxHashMap::default(), sibling: None }
    }

    fn device(&self) -> usize {
        self.state.residents[self.slot as usize].unit.device.index()
    }

    fn nursery(&mut self) -> &mut Nursery {
        let device = self.device();
        &mut self.state.devices[device].nursery
    }

    /// The launch of the group.
    fn above(&self) -> &Task {
        &self.state.tasks[self.state.residents[self.slot as usize].task as usize]
    }

    fn parent(&self, item: u32) -> Parent {
        let (resident, task) = (&self.state.residents[self.slot as usize], self.above());
        let (root, depth) =
            task.kin.parent.map_or((resident.task, 0), |above| (above.root, above.depth));
        Parent {
            task: resident.task,
            root,
            group: resident.node - task.ids.start,
            item,
            unit: resident.unit,
            depth: depth + 1,
            wait: WaitFlag::NoWait,
        }
    }

    /// Ends the run if one more task with `groups` is past a limit.
    fn check_limits(&mut self, parent: Parent, groups: u64) -> Result<(), EnqueueError> {
        let (state, limits) = (&*self.state, self.state.options.limits);
        let refusal = if u64::from(parent.depth) > limits.nesting {
            Limits::refusal("the depth of nested launches", "nesting", limits.nesting)
        } else if state.children >= limits.children {
            Limits::refusal("the number of child launches", "children", limits.children)
        } else if state.groups_enqueued.saturating_add(groups) > crate::most_groups(&limits) {
            crate::too_many_groups(&limits).to_string()
        } else {
            return Ok(());
        };
        let who = state.tasks[parent.task as usize].describe();
        let message = format!("{who} enqueues another, and may do so without end: {refusal}");
        self.state.deferred_error.get_or_insert(Fault::new(FaultKind::LaunchLimit, message).into());
        Err(EnqueueError::OutOfResources)
    }

    /// Takes a queue entry and a record of `bytes` from the heap, if an event can be had too.
    fn reserve(
        &mut self,
        bytes: u32,
        after: &[DeviceEvent],
        wants_event: bool,
    ) -> Result<Block, EnqueueError> {
        if !after.iter().all(|&event| self.is_valid(event)) {
            return Err(EnqueueError::InvalidEventWaitList);
        }
        let spec = &self.state.specs[self.device()];
        let (most_events, bytes) =
            (spec.device_events as usize, u64::from(spec.child_record_bytes) + u64::from(bytes));
        let nursery = self.nursery();
        let record = if nursery.queue_room == 0 {
            Err(EnqueueError::DeviceQueueFull)
        } else if wants_event && nursery.events.len() >= most_events {
            Err(EnqueueError::EventAllocationFailure)
        } else {
            nursery.heap.allocate(bytes).ok_or(EnqueueError::OutOfResources)
        };
        match record {
            Ok(_) => nursery.queue_room -= 1,
            Err(_) => nursery.heap.usage.failed_enqueues += 1,
        }
        record
    }

    fn command(&self, origin: Origin, operation: Operation) -> Arc<Command> {
        let place = self.above().command.place.clone();
        Arc::new(Command { origin, operation, after: Default::default(), place })
    }

    /// The command of the last child, if `work` has the very same shape.
    fn command_for(&mut self, work: &Arc<dyn Work>) -> Arc<Command> {
        let is_alike = |command: &&Arc<Command>| {
            command.operation.shape().is_some_and(|shape| std::ptr::eq(shape, work.shape()))
        };
        if let Some(command) = self.sibling.as_ref().filter(is_alike) {
            return command.clone();
        }
        let command = self.command(self.above().command.origin, Operation::Launch(work.clone()));
        self.sibling.insert(command).clone()
    }

    fn add(
        &mut self,
        command: Arc<Command>,
        parent: Parent,
        record: Option<Block>,
        after: &[DeviceEvent],
    ) -> u32 {
        let state = &mut *self.state;
        let above = &mut state.tasks[parent.task as usize];
        above.kin.unfinished_children += u32::from(record.is_some());
        let (home, number) = (above.home, above.number);
        let index = state.add_task(command);
        state.children += 1;
        let task = &mut state.tasks[index as usize];
        task.kin = Kin { parent: Some(parent), record, ..Kin::default() };
        (task.home, task.number, task.enqueue_time, task.enqueued) =
            (home, number, state.now, record.is_some());
        after.iter().for_each(|event| state.bind(event.0 - 1, index, Bond::Fate));
        state.agenda.push_back(index);
        index
    }

    fn event_of(&mut self, task: u32) -> DeviceEvent {
        self.nursery().events.insert(task, 1);
        DeviceEvent(task + 1)
    }

    /// When the device issues a child. Launches take turns, and merged ones share a turn.
    fn issue(&mut self, kernel: u64, item: u32) -> Time {
        let batch = match self.state.plan.merge {
            Merge::None => None,
            Merge::Warp => Some((kernel, item / WARP)),
            Merge::Group => Some((kernel, 0)),
        };
        if let Some(&time) = batch.and_then(|batch| self.merged.get(&batch)) {
            return time;
        }
        let (now, turn) = (self.state.now, self.state.specs[self.device()].child_issue);
        let nursery = self.nursery();
        let time = nursery.issuer_free.max(now) + turn;
        nursery.issuer_free = time;
        self.merged.extend(batch.map(|batch| (batch, time)));
        time
    }
}

impl DeviceQueue for GroupQueue<'_> {
    fn enqueue(&mut self, child: Child) -> Result<Option<DeviceEvent>, EnqueueError> {
        let (parent, shape) =
            (Parent { wait: child.wait, ..self.parent(child.item) }, child.work.shape());
        let spec = &self.state.specs[self.device()];
        if refusal(spec, shape).is_some() {
            let too_wide =
                shape.range.items_per_group() > spec.items_per_group.min(spec.items_per_unit);
            return Err(if too_wide {
                EnqueueError::InvalidNdRange
            } else {
                EnqueueError::OutOfResources
            });
        }
        self.check_limits(parent, shape.range.groups())?;
        let record = self.reserve(child.captured_bytes, &child.after, child.wants_event)?;
        let (issued, local_bytes) =
            (self.issue(shape.kernel.identity, child.item), shape.local_bytes());
        let command = self.command_for(&child.work);
        let index = self.add(command, parent, Some(record), &child.after);
        let state = &mut *self.state;
        state.prepare_launch(index, local_bytes);
        match child.wait {
            WaitFlag::NoWait => {}
            WaitFlag::Group => state.heirs.entry(self.slot).or_default().push(index),
            WaitFlag::Kernel => state.tasks[parent.task as usize]
                .kin
                .family
                .get_or_insert_default()
                .heirs
                .push(index),
        }
        let task = &mut state.tasks[index as usize];
        task.gate += u32::from(child.wait != WaitFlag::NoWait);
        (task.kin.issued, task.block) = (issued, Some(child.work));
        Ok(child.wants_event.then(|| self.event_of(index)))
    }

    fn marker(&mut self, after: &[DeviceEvent]) -> Result<DeviceEvent, EnqueueError> {
        if after.is_empty() {
            return Err(EnqueueError::InvalidEventWaitList);
        }
        let parent = self.parent(0);
        self.check_limits(parent, 0)?;
        let record = self.reserve(0, after, true)?;
        let command = self.command(self.above().command.origin, Operation::Marker);
        let index = self.add(command, parent, Some(record), after);
        Ok(self.event_of(index))
    }

    fn user_event(&mut self) -> Result<DeviceEvent, EnqueueError> {
        let parent = self.parent(0);
        self.check_limits(parent, 0)?;
        let most_events = self.state.specs[self.device()].device_events as usize;
        if self.nursery().events.len() >= most_events {
            return Err(EnqueueError::EventAllocationFailure);
        }
        let index = self.add(self.command(Origin::UserEvent, Operation::Marker), parent, None, &[]);
        Ok(self.event_of(index))
    }

    fn set_status(&mut self, event: DeviceEvent, status: i32) -> bool {
        if !self.is_valid(event) || self.state.tasks[event.0 as usize - 1].enqueued {
            return false;
        }
        let task = &mut self.state.tasks[event.0 as usize - 1];
        (task.enqueued, task.status) = (true, status.min(0));
        self.state.agenda.push_back(event.0 - 1);
        true
    }

    fn is_valid(&self, event: DeviceEvent) -> bool {
        self.state.devices[self.device()].nursery.events.contains_key(&event.0.wrapping_sub(1))
    }

    fn retain(&mut self, event: DeviceEvent) {
        self.nursery()
            .events
            .entry(event.0.wrapping_sub(1))
            .and_modify(|references| *references += 1);
    }

    fn release(&mut self, event: DeviceEvent) {
        let (events, task) = (&mut self.nursery().events, event.0.wrapping_sub(1));
        if let Some(references) = events.remove(&task).filter(|&references| references > 1) {
            events.insert(task, references - 1);
        }
    }
}
