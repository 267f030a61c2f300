//! The line of ready groups that the engine keeps in a replay, for a policy that would do no more.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use dovetail_model::GroupId;

use super::policy::ReadyOrder;
use super::view::View;
use crate::decision::Unit;
use crate::recording::Recording;

pub(super) struct ReadyLine {
    order: ReadyOrder,
    /// Those that came in their order, as most do, and the others.
    sorted: VecDeque<(u64, GroupId)>,
    others: BinaryHeap<Reverse<(u64, GroupId)>>,
}

impl ReadyLine {
    /// None if a replay of `recording` needs several lines, for applications or for parts of the machine.
    pub fn new(order: ReadyOrder, recording: &Recording) -> Option<ReadyLine> {
        let is_one = recording.priorities().len() == 1
            && !recording.has_several_requests()
            && recording.queues.windows(2).all(|pair| pair[0] == pair[1]);
        is_one.then(|| ReadyLine { order, sorted: VecDeque::new(), others: BinaryHeap::new() })
    }

    #[inline(always)]
    pub fn push(&mut self, view: &View<'_>, group: GroupId) {
        let ReadyOrder::Ranked(rank) = self.order else { return self.sorted.push_back((0, group)) };
        let entry = (rank(view, group), group);
        match self.sorted.back().is_none_or(|last| *last < entry) {
            true => self.sorted.push_back(entry),
            false => self.others.push(Reverse(entry)),
        }
    }

    /// The first group, if a unit has room for it.
    #[inline(always)]
    pub fn take(&mut self, view: &View<'_>) -> Option<(GroupId, Unit)> {
        let first = self.sorted.front().copied();
        let other =
            self.others.peek().map(|it| it.0).filter(|it| first.is_none_or(|own| *it < own));
        let (_, group) = other.or(first)?;
        let unit = view.free_unit(group)?;
        match other {
            Some(_) => _ = self.others.pop(),
            None => _ = self.sorted.pop_front(),
        }
        Some((group, unit))
    }
}
