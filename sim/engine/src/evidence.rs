//! What the audit needs of a pass, beside its schedule and its recording.

use std::ops::Range;
use std::sync::Arc;

use dovetail_model::{GridControl, GroupId, Time};
use rustc_hash::FxHashMap;

use crate::device::occupancy::Holding;
use crate::footprints::Footprints;

/// A command, the ids of its descendants' groups, and what those touched.
pub(crate) type Descendants = (usize, Vec<u32>, Arc<Footprints>);

#[derive(Default)]
pub(crate) struct Evidence {
    /// The groups in the order in which they first took their slots.
    pub dispatch_order: Vec<u32>,
    pub task_of: Vec<u32>,
    /// What a group of each task holds on each device, task by task.
    pub holdings: Vec<Holding>,
    /// The first id of each of the host's commands in this pass, unless it failed before it ran.
    pub firsts: Vec<Option<u32>>,
    pub descendants: Vec<Descendants>,
    /// The commands that ran as the programmatic launches that they are, rising.
    pub early: Vec<usize>,
    /// When groups triggered, and when their waits returned.
    pub controls: FxHashMap<(GroupId, GridControl), Time>,
    /// For each child: its number, and the ids of the groups that its flag makes it wait for.
    pub flags: Vec<(u32, Range<u32>)>,
}
