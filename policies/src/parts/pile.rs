use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use dovetail_engine::{GroupId, ReadyOrder, Result, Settings, View};

/// Which ready group goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Fifo,
    /// The lowest launch, then the lowest group.
    Producer,
    /// The highest launch, then the lowest group.
    Consumer,
    CriticalPath,
    /// The group that became ready last, whose inputs are freshest in the caches.
    Locality,
    /// The highest id, which shows what relies on a rising order.
    Reverse,
}

impl Order {
    pub fn read(settings: &mut Settings) -> Result<Order> {
        let choices = [
            ("fifo", Order::Fifo),
            ("producer", Order::Producer),
            ("consumer", Order::Consumer),
            ("critical-path", Order::CriticalPath),
            ("locality", Order::Locality),
            ("reverse", Order::Reverse),
        ];
        settings.choice("order", "fifo", &choices, "Which ready group goes first")
    }

    pub fn for_engine(self) -> ReadyOrder {
        ReadyOrder::Ranked(match self {
            Order::Fifo => return ReadyOrder::Fifo,
            Order::Producer => |_, _| 0,
            Order::Consumer => |view, group| (!view.launch(group).ids.start).into(),
            Order::CriticalPath => |view, group| !view.rank(group).0,
            Order::Locality => |view, _| !view.now().0,
            Order::Reverse => |_, group| (!group.0).into(),
        })
    }

    /// A group's priority, where lower goes first and ties go to the lower id; none for `Fifo`.
    #[inline]
    pub fn priority(self, view: &View<'_>, group: GroupId) -> Option<u64> {
        match self.for_engine() {
            ReadyOrder::Ranked(rank) => Some(rank(view, group)),
            _ => None,
        }
    }
}

/// Ready groups: those with a priority by that, and then the others as they came.
pub(crate) struct Pile<R = u64> {
    ranked: BinaryHeap<Reverse<(R, GroupId)>>,
    queued: VecDeque<GroupId>,
}

impl<R: Ord> Default for Pile<R> {
    fn default() -> Self {
        Pile { ranked: BinaryHeap::new(), queued: VecDeque::new() }
    }
}

impl<R: Ord> Pile<R> {
    #[inline]
    pub fn push(&mut self, group: GroupId, priority: Option<R>) {
        match priority {
            Some(priority) => self.ranked.push(Reverse((priority, group))),
            None => self.queued.push_back(group),
        }
    }

    #[inline]
    pub fn peek(&self) -> Option<GroupId> {
        self.ranked.peek().map(|top| top.0.1).or_else(|| self.queued.front().copied())
    }

    #[inline]
    pub fn pop(&mut self) {
        if self.ranked.pop().is_none() {
            self.queued.pop_front();
        }
    }
}
