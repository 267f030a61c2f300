//! The schedule while it is written.

use dovetail_model::{GroupId, Time};

use crate::decision::Unit;
use crate::schedule::{Schedule, Stay};

/// Where a resident's stay is kept.
#[derive(Clone, Copy)]
pub(crate) enum StayId {
    /// It is the group's own.
    Group(GroupId),
    /// Among the discarded runs.
    Discarded(u32),
    /// Among the parts of preempted groups.
    Part(u32),
}

pub(crate) struct Timeline {
    schedule: Schedule,
    dispatch_order: Vec<u32>,
}

impl Timeline {
    pub fn new(nodes: usize) -> Timeline {
        let schedule = Schedule { stays: vec![Stay::NONE; nodes], ..Schedule::default() };
        Timeline { schedule, dispatch_order: Vec::with_capacity(nodes) }
    }

    /// The stay of `node`. For a group that was preempted, it reaches from its first part to its last.
    #[inline(always)]
    pub fn of(&self, node: GroupId) -> &Stay {
        &self.schedule.stays[node.index()]
    }

    /// `group` has stood at the wait of a programmatic launch.
    pub(super) fn note_wait(&mut self, group: GroupId, from: Time, to: Time) {
        self.schedule.waits.insert(group, [from, to]);
    }

    #[inline]
    pub fn makespan(&self) -> Time {
        self.schedule.makespan
    }

    pub fn parts(&self) -> usize {
        self.schedule.parts.len()
    }

    pub fn discarded_runs(&self) -> usize {
        self.schedule.discarded.len()
    }

    /// The run lasts at least until `now`.
    #[inline]
    pub fn extend_to(&mut self, now: Time) {
        self.schedule.makespan = now;
    }

    /// The stays, and the groups in the order in which they first took their slots.
    pub fn take(&mut self) -> (Schedule, Vec<u32>) {
        self.schedule.discarded.sort_by_key(|(group, _)| *group);
        self.schedule.parts.sort_by_key(|(group, _)| *group);
        (std::mem::take(&mut self.schedule), std::mem::take(&mut self.dispatch_order))
    }

    pub(super) fn grow(&mut self, nodes: usize) {
        self.schedule.stays.resize(nodes, Stay::NONE);
    }

    #[inline(always)]
    pub(super) fn set_ready(&mut self, node: GroupId, now: Time) {
        self.schedule.stays[node.index()].ready = now;
    }

    #[inline(always)]
    fn new_stay(&self, group: GroupId, unit: Unit, now: Time) -> Stay {
        let mut stay =
            Stay { dispatch: now, start: Time::NEVER, end: Time::NEVER, ..*self.of(group) };
        stay.place_on(unit);
        stay
    }

    /// `start` is `Time::NEVER` while it is not known.
    #[inline(always)]
    pub(super) fn dispatch(
        &mut self,
        group: GroupId,
        unit: Unit,
        now: Time,
        start: Time,
    ) -> StayId {
        let stay = &mut self.schedule.stays[group.index()];
        (stay.dispatch, stay.start, stay.end) = (now, start, Time::NEVER);
        stay.place_on(unit);
        self.dispatch_order.push(group.0);
        StayId::Group(group)
    }

    pub(super) fn dispatch_discarded(&mut self, group: GroupId, unit: Unit, now: Time) -> StayId {
        self.schedule.discarded.push((group, self.new_stay(group, unit, now)));
        StayId::Discarded(self.schedule.discarded.len() as u32 - 1)
    }

    /// A preempted group, which has been `ready` again since then, takes a slot.
    pub(super) fn dispatch_again(
        &mut self,
        group: GroupId,
        unit: Unit,
        ready: Time,
        now: Time,
    ) -> StayId {
        self.schedule.parts.push((group, Stay { ready, ..self.new_stay(group, unit, now) }));
        self.schedule.stays[group.index()].place_on(unit);
        StayId::Part(self.schedule.parts.len() as u32 - 1)
    }

    pub(super) fn dispatch_transfer(&mut self, node: GroupId, now: Time, start: Time) {
        let stay = &mut self.schedule.stays[node.index()];
        (stay.dispatch, stay.start) = (now, start);
    }

    #[inline(always)]
    pub(super) fn set_start(&mut self, id: StayId, start: Time) {
        self.get_mut(id).start = start;
    }

    /// Ends a stay, and with it the work of its group or transfer.
    #[inline(always)]
    pub(super) fn end(&mut self, id: StayId, now: Time) {
        self.get_mut(id).end = now;
        if let StayId::Part(part) = id {
            let group = self.schedule.parts[part as usize].0;
            self.schedule.stays[group.index()].end = now;
        }
        self.extend_to(now);
    }

    /// Ends a stay whose group will go on later, and gives its place among the parts.
    pub(super) fn interrupt(&mut self, id: StayId, now: Time) -> StayId {
        let mut part = id;
        if let StayId::Group(group) = id {
            part = StayId::Part(self.schedule.parts.len() as u32);
            self.schedule.parts.push((group, *self.of(group)));
        }
        self.get_mut(part).end = now;
        part
    }

    #[inline(always)]
    fn get_mut(&mut self, id: StayId) -> &mut Stay {
        match id {
            StayId::Group(group) => &mut self.schedule.stays[group.index()],
            StayId::Discarded(at) => &mut self.schedule.discarded[at as usize].1,
            StayId::Part(at) => &mut self.schedule.parts[at as usize].1,
        }
    }
}

impl std::ops::Index<StayId> for Timeline {
    type Output = Stay;
    #[inline(always)]
    fn index(&self, id: StayId) -> &Stay {
        match id {
            StayId::Group(group) => self.of(group),
            StayId::Discarded(at) => &self.schedule.discarded[at as usize].1,
            StayId::Part(at) => &self.schedule.parts[at as usize].1,
        }
    }
}
