//! The groups that have run a trigger, and those that stand at the wait of a programmatic launch.

use dovetail_model::{GridControl, GroupId, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::runtime::ids::{ResidentId, TaskId};

#[derive(Default)]
pub(crate) struct Controls {
    /// Those that have triggered and still hold a slot.
    triggered: FxHashSet<GroupId>,
    /// By launch, each with the time at which it reached the wait.
    waiting: FxHashMap<TaskId, Vec<(ResidentId, Time)>>,
    /// When each group got past each of the two.
    passed: FxHashMap<(GroupId, GridControl), Time>,
}

impl Controls {
    pub(super) fn pass(&mut self, group: GroupId, control: GridControl, now: Time) {
        self.passed.insert((group, control), now);
        self.triggered.extend((control == GridControl::Trigger).then_some(group));
    }

    /// `group` has left its slot for good. True if it had triggered.
    #[inline(always)]
    pub(super) fn leave(&mut self, group: GroupId) -> bool {
        !self.triggered.is_empty() && self.triggered.remove(&group)
    }

    pub(super) fn hold(&mut self, task: TaskId, id: ResidentId, now: Time) {
        self.waiting.entry(task).or_default().push((id, now));
    }

    /// The residents that have stood at the wait of `task`. Some may have been preempted since.
    pub(super) fn release(&mut self, task: TaskId) -> Vec<(ResidentId, Time)> {
        self.waiting.remove(&task).unwrap_or_default()
    }

    /// How many groups of `task` stand at its wait.
    pub fn held(&self, task: TaskId) -> usize {
        self.waiting.get(&task).map_or(0, Vec::len)
    }

    pub fn take_passed(&mut self) -> FxHashMap<(GroupId, GridControl), Time> {
        std::mem::take(&mut self.passed)
    }
}
