//! Whether a group can be stopped anywhere and run again from its start.

use dovetail_model::trace::DependenceSource;
use dovetail_model::{AccessKind, GroupId};

use super::contents::Recording;
use super::recorded::GroupCosts;
use crate::footprints::Bytes;

/// What is known of [killing](crate::Decision::kill) a group and running it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Restart {
    /// It reads no byte that it writes, and nothing else sees it before it ends.
    Safe,
    /// It may change its own inputs, or has atomics, children or a trigger, or depends on timing.
    Unsafe,
    /// Its accesses are not known, as in a table or a profiler's trace.
    Unknown,
}

impl Recording {
    /// Whether `group` gives the same results if it is killed and run again.
    pub fn restart(&self, group: GroupId) -> Restart {
        let Some((number, linear_id)) = self.locate(group) else { return Restart::Unsafe };
        let (launch, recorded) =
            (&self.launches()[number as usize], &self.commands[self.command_of(group)]);
        if launch.dependence_source != DependenceSource::Executed {
            return Restart::Unknown;
        }
        let has_controls = matches!(&recorded.costs, GroupCosts::Profiles(all) if !all.parts(linear_id).is_empty());
        let footprint = recorded.footprints.of(linear_id);
        let bytes = |kind| Bytes::of(footprint.accesses().filter(|access| access.kind == kind));
        let is_safe = recorded.finished
            && !(launch.order_dependent || launch.work.shape().kernel.enqueues || has_controls)
            && footprint.lists().all(|it| matches!(it.kind, AccessKind::Read | AccessKind::Write))
            && bytes(AccessKind::Read).common(&bytes(AccessKind::Write)) == Bytes::default();
        if is_safe { Restart::Safe } else { Restart::Unsafe }
    }
}
