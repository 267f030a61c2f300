//! What a policy can see.

use std::ops::Range;

use dovetail_model::{DeviceId, GroupId, NdRange, QueueId, Time, UnitId};

use super::estimates::{Bottleneck, Estimates};
use super::ids::TaskId;
use super::scheduler::{ApplicationView, Phase, Scheduler, Task, restart};
use crate::decision::Unit;
use crate::device::{Device, SubDevice};
use crate::recording::Restart;

/// The launch that a group belongs to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LaunchView<'a> {
    /// The kernel's name.
    pub kernel: &'a str,
    /// The work-items.
    pub range: &'a NdRange,
    /// The ids of its groups.
    pub ids: Range<u32>,
    /// Its number among the host's launches; for a child, that of the host's launch above it.
    pub number: u32,
}

/// The state of the run, read-only. Groups are those that the policy has been told of, and their
/// producers and consumers.
#[derive(Clone, Copy)]
pub struct View<'a> {
    scheduler: &'a Scheduler,
    estimates: &'a Estimates,
}

impl<'a> View<'a> {
    pub(super) fn new(scheduler: &'a Scheduler, estimates: &'a Estimates) -> View<'a> {
        View { scheduler, estimates }
    }

    #[inline(always)]
    fn task_id(&self, group: GroupId) -> TaskId {
        self.scheduler.commands.task_of(group)
    }

    #[inline(always)]
    fn task(&self, group: GroupId) -> &'a Task {
        &self.scheduler.commands[self.task_id(group)]
    }

    /// The simulated time.
    #[inline]
    pub fn now(&self) -> Time {
        self.scheduler.clock.now()
    }

    /// The devices.
    #[inline]
    pub fn devices(&self) -> &'a [Device] {
        &self.scheduler.devices
    }

    /// Whether the run has `group` so far. Every other query panics on an id that it does not have.
    #[inline]
    pub fn has(&self, group: GroupId) -> bool {
        group.index() < self.scheduler.commands.nodes()
    }

    /// The launch of `group`.
    #[inline]
    pub fn launch(&self, group: GroupId) -> LaunchView<'a> {
        static NO_ITEMS: NdRange =
            NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
        let task = self.task(group);
        let range = task.shape().map_or(&NO_ITEMS, |shape| &shape.range);
        LaunchView {
            kernel: task.command.operation.name(),
            range,
            ids: task.ids.clone(),
            number: task.number,
        }
    }

    /// The applications that share the devices, by number. A plain run has one.
    #[inline]
    pub fn applications(&self) -> &'a [ApplicationView] {
        self.scheduler.commands.applications()
    }

    /// The number of the group's application.
    #[inline(always)]
    pub fn application(&self, group: GroupId) -> usize {
        self.task(group).application()
    }

    /// The priority of that application. Higher is more urgent.
    #[inline(always)]
    pub fn priority(&self, group: GroupId) -> i32 {
        self.applications()[self.application(group)].priority
    }

    /// The queue of a group that the policy has been told of, among those of its application.
    pub fn queue(&self, group: GroupId) -> QueueId {
        self.task(group).queue()
    }

    /// Whether `group` may be [killed](crate::Decision::kill).
    pub fn restart(&self, group: GroupId) -> Restart {
        restart(self.scheduler, self.estimates.recording(), group)
    }

    /// What limits a device that is full of groups like `group`. A table does not tell.
    pub fn bottleneck(&self, group: GroupId) -> Option<Bottleneck> {
        self.estimates.bottleneck(self.scheduler, group)
    }

    /// The group's ids along x, y and z.
    pub fn coordinates(&self, group: GroupId) -> [u32; 3] {
        let launch = self.launch(group);
        launch.range.coordinates(group.0 - launch.ids.start)
    }

    /// The units of the group's queue.
    #[inline(always)]
    pub fn home(&self, group: GroupId) -> SubDevice {
        self.task(group).home
    }

    /// For a group of a child launch, the unit of the group that enqueued it.
    #[inline]
    pub fn parent_unit(&self, group: GroupId) -> Option<Unit> {
        self.task(group).parent.map(|parent| parent.unit)
    }

    /// The groups that `group` waits for in the plan's graph.
    pub fn producers(&self, group: GroupId) -> Vec<GroupId> {
        self.only_groups(self.scheduler.readiness.graph().producers(group))
    }

    /// The groups that wait for `group` in the plan's graph.
    pub fn consumers(&self, group: GroupId) -> Vec<GroupId> {
        self.only_groups(self.scheduler.readiness.graph().consumers(group))
    }

    fn only_groups(&self, mut ids: Vec<GroupId>) -> Vec<GroupId> {
        ids.retain(|&id| {
            self.scheduler.commands.is_predicted(id)
                && !self.scheduler.readiness.graph().is_transfer(id)
        });
        ids
    }

    /// The producer of `group` that ended last. Where it has more than a few, one of the last.
    pub fn last_producer(&self, group: GroupId) -> Option<GroupId> {
        const SAMPLE: usize = 16;
        let graph = self.scheduler.readiness.graph();
        let mut node = Some(group.0).filter(|&node| node < graph.groups())?;
        loop {
            let inputs = graph.inputs(node);
            let sample =
                inputs.iter().step_by(inputs.len() / SAMPLE + 1).map(|&input| GroupId(input));
            let ran =
                sample.filter(|&input| input.0 < graph.groups() && self.ran_on(input).is_some());
            match ran.max_by_key(|input| self.scheduler.timeline.of(*input).end) {
                Some(producer) => return Some(producer),
                None => node = inputs.last().copied().filter(|&join| join >= graph.groups())?,
            }
        }
    }

    /// How many of the group's producers and transfers have yet to finish.
    pub fn unmet(&self, group: GroupId) -> u32 {
        let (graph, unmet) = (self.scheduler.readiness.graph(), self.scheduler.readiness.unmet());
        let Some(&direct) = unmet.get(group.index()).filter(|_| group.0 < graph.groups()) else {
            return 0;
        };
        match graph.inputs(group.0) {
            [only]
                if *only >= graph.groups()
                    && graph.inputs(*only).last() < Some(&graph.groups()) =>
            {
                unmet[*only as usize]
            }
            [.., last] if *last >= graph.groups() => graph
                .producers(group)
                .iter()
                .filter(|id| self.scheduler.readiness.phase(**id) != Phase::Done)
                .count() as u32,
            _ => direct,
        }
    }

    /// Whether `group` has been offered and not dispatched.
    #[inline]
    pub fn is_ready(&self, group: GroupId) -> bool {
        self.scheduler.readiness.phase(group) == Phase::Offered
    }

    /// Whether `group` has ended and left its slot.
    pub fn is_finished(&self, group: GroupId) -> bool {
        self.scheduler.readiness.phase(group) == Phase::Done
    }

    /// Where `group` runs or ran.
    #[inline]
    pub fn ran_on(&self, group: GroupId) -> Option<Unit> {
        self.scheduler.timeline.of(group).unit()
    }

    /// From when `group` first took a slot until its end, once it has ended.
    pub fn took(&self, group: GroupId) -> Option<Time> {
        let stay = self.scheduler.timeline.of(group);
        self.is_finished(group).then(|| stay.end - stay.dispatch)
    }

    /// The time that `group` is expected to take on `device`, as far as the plan's `costs` tell.
    pub fn estimate(&self, group: GroupId, device: DeviceId) -> Time {
        self.estimates.time(self.scheduler, group, device)
    }

    /// The estimated length of the longest path from the start of `group` to the end of the run.
    pub fn rank(&self, group: GroupId) -> Time {
        let rank = self.estimates.rank(self.scheduler, group);
        rank.unwrap_or_else(|| self.estimate(group, self.home(group).device))
    }

    /// The groups that can be [preempted](crate::Decision::preempt): those that have started and not
    /// ended, each with the time since which it has been running.
    pub fn running(&self) -> Vec<(GroupId, Time)> {
        self.scheduler.running().map(|(_, group, since)| (group, since)).collect()
    }

    /// How many groups have been offered and not dispatched.
    pub fn ready_groups(&self) -> u64 {
        self.scheduler.readiness.counts().iter().map(|counts| counts.offered).sum()
    }

    /// How many groups like `group` could start on `unit` now.
    #[inline]
    pub fn room(&self, group: GroupId, unit: Unit) -> u32 {
        self.scheduler.room(self.task_id(group), unit)
    }

    /// Whether `group` could start on `unit` now.
    #[inline]
    pub fn fits(&self, group: GroupId, unit: Unit) -> bool {
        self.room(group, unit) > 0
    }

    /// How many groups like `group` an idle `device` holds. It is 0 where `group` may not run.
    pub fn slots(&self, group: GroupId, device: DeviceId) -> u64 {
        let units = self.scheduler.allowed_units(self.task_id(group), device).len() as u64;
        let per_unit = |class| self.scheduler.residents.units(device).per_unit(class);
        self.task(group)
            .classes
            .get(device.index())
            .map_or(0, |&class| units * u64::from(per_unit(class)))
    }

    /// The unit of the group's queue that could take most groups like it, if any has room. Ties go
    /// to the lowest. This is the rule of NVIDIA's dispatcher.
    #[inline(always)]
    pub fn free_unit(&self, group: GroupId) -> Option<Unit> {
        self.scheduler.free_unit(group)
    }

    /// The same on `device`.
    #[inline(always)]
    pub fn free_unit_on(&self, group: GroupId, device: DeviceId) -> Option<Unit> {
        self.roomiest(group, device, self.open_units(group, device)?)
    }

    /// The same among these `units` of the queue's device.
    pub fn free_unit_among(&self, group: GroupId, units: Range<u32>) -> Option<Unit> {
        let device = self.home(group).device;
        let own = self.open_units(group, device)?;
        let among = own.start.max(units.start)..own.end.min(units.end);
        self.roomiest(group, device, Some(among).filter(|among| !among.is_empty())?)
    }

    #[inline(always)]
    fn roomiest(&self, group: GroupId, device: DeviceId, among: Range<u32>) -> Option<Unit> {
        let id = self
            .scheduler
            .residents
            .units(device)
            .roomiest(self.task(group).classes[device.index()], among)?;
        Some(Unit { device, id: UnitId(id) })
    }

    /// The first unit with room for `group`, going round its device from `from`.
    pub fn next_free_unit(&self, group: GroupId, from: Unit) -> Option<Unit> {
        let (among, device) = (self.open_units(group, from.device)?, from.device);
        let (units, class) =
            (self.scheduler.residents.units(device), self.task(group).classes[device.index()]);
        let later = from.id.0.clamp(among.start, among.end)..among.end;
        let id =
            units.first_with_room(class, later).or_else(|| units.first_with_room(class, among))?;
        Some(Unit { device, id: UnitId(id) })
    }

    #[inline(always)]
    fn open_units(&self, group: GroupId, device: DeviceId) -> Option<Range<u32>> {
        let among = self.scheduler.allowed_units(self.task_id(group), device);
        (!among.is_empty() && !self.scheduler.transfers.blocks(device)).then_some(among)
    }
}
