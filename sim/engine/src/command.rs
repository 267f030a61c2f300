//! What the host enqueues.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use dovetail_model::trace::{self, Data};
use dovetail_model::{Access, AccessKind, Area, CommandId, NdRange, QueueId, Region, Shape, Work};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// What a command does.
#[derive(Clone)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Operation {
    /// Runs a kernel.
    Launch(Arc<dyn Work>),
    /// Moves the host's `bytes` into a buffer.
    Write { to: Area, bytes: Arc<[u8]> },
    /// Moves bytes to the host, for [`Host::take_bytes`](crate::Host::take_bytes).
    Read { from: Area },
    /// Moves bytes between buffers.
    Copy { from: Area, to: Area },
    /// Repeats `pattern` over an area.
    Fill { to: Area, pattern: Vec<u8> },
    /// Completes after its wait list or, with none, after all earlier commands of its queue.
    Marker,
    /// A marker that also holds back all later commands of its queue.
    Barrier,
}

impl Operation {
    /// The launch's shape, if it is one.
    pub fn shape(&self) -> Option<&Shape> {
        match self {
            Operation::Launch(work) => Some(work.shape()),
            _ => None,
        }
    }

    /// What a trace keeps of it, before it is told a launch's program and arguments.
    pub fn traced(&self) -> trace::Operation {
        match self.clone() {
            Operation::Launch(work) => {
                let launch = trace::Launch::new(&work.shape().kernel.name, work.shape().range);
                trace::Operation::Launch(Box::new(launch))
            }
            Operation::Write { to, bytes } => {
                trace::Operation::Write { to, bytes: Some(Data::Bytes(bytes)) }
            }
            Operation::Read { from } => trace::Operation::Read { from, bytes: None },
            Operation::Copy { from, to } => trace::Operation::Copy { from, to },
            Operation::Fill { to, pattern } => trace::Operation::Fill { to, pattern },
            Operation::Marker => trace::Operation::Marker,
            Operation::Barrier => trace::Operation::Barrier,
        }
    }

    /// What a trace's operation does, unless it is a launch, whose groups a trace does not hold.
    pub fn from_trace(traced: &trace::Operation) -> dovetail_model::Result<Option<Operation>> {
        Ok(Some(match traced {
            trace::Operation::Launch(_) => return Ok(None),
            trace::Operation::Write { to, bytes } => {
                let bytes = bytes.as_ref().map(Data::load).transpose()?.unwrap_or_default();
                Operation::Write { to: to.clone(), bytes }
            }
            trace::Operation::Read { from, .. } => Operation::Read { from: from.clone() },
            trace::Operation::Copy { from, to } => {
                Operation::Copy { from: from.clone(), to: to.clone() }
            }
            trace::Operation::Fill { to, pattern } => {
                Operation::Fill { to: to.clone(), pattern: pattern.clone() }
            }
            trace::Operation::Barrier => Operation::Barrier,
            trace::Operation::Marker => Operation::Marker,
        }))
    }

    pub(crate) fn is_programmatic(&self) -> bool {
        matches!(self, Operation::Launch(work) if work.is_programmatic())
    }

    pub(crate) fn symbol(&self) -> Option<&Arc<str>> {
        let Operation::Launch(work) = self else { return None };
        work.symbol()
    }

    pub(crate) fn group_names(&self) -> Option<&Arc<[u32]>> {
        let Operation::Launch(work) = self else { return None };
        work.group_names()
    }

    /// The area that a transfer reads and the one that it writes.
    pub(crate) fn areas(&self) -> (Option<&Area>, Option<&Area>) {
        match self {
            Operation::Write { to, .. } | Operation::Fill { to, .. } => (None, Some(to)),
            Operation::Read { from } => (Some(from), None),
            Operation::Copy { from, to } => (Some(from), Some(to)),
            _ => (None, None),
        }
    }

    pub(crate) fn is_transfer(&self) -> bool {
        self.areas() != (None, None)
    }

    /// A transfer's footprint, or a launch's buffer arguments taken whole.
    pub(crate) fn reach(&self) -> Vec<Access> {
        if let Some(shape) = self.shape() {
            return shape.whole_arguments().collect();
        }
        let (from, to) = self.areas();
        let read = from.into_iter().flat_map(|area| area.accesses(AccessKind::Read));
        read.chain(to.into_iter().flat_map(|area| area.accesses(AccessKind::Write))).collect()
    }

    /// Its nodes in the dependence graph: a launch's groups, or one for a transfer.
    pub(crate) fn nodes(&self) -> u64 {
        self.shape().map_or(self.is_transfer().into(), |shape| shape.range.groups())
    }

    /// The kernel's name, or the kind of command.
    pub(crate) fn name(&self) -> &str {
        match self {
            Operation::Launch(work) => &work.shape().kernel.name,
            Operation::Write { .. } => "write",
            Operation::Read { .. } => "read",
            Operation::Copy { .. } => "copy",
            Operation::Fill { .. } => "fill",
            Operation::Marker => "marker",
            Operation::Barrier => "barrier",
        }
    }

    /// Whether `other` does the same, given the same memory.
    pub(crate) fn same_as(&self, other: &Operation) -> bool {
        let same_values = match (self, other) {
            (Operation::Launch(mine), Operation::Launch(theirs)) => {
                launch_key(mine.shape()) == launch_key(theirs.shape())
                    && mine.is_programmatic() == theirs.is_programmatic()
            }
            (Operation::Write { bytes: a, .. }, Operation::Write { bytes: b, .. }) => a == b,
            (Operation::Fill { pattern: a, .. }, Operation::Fill { pattern: b, .. }) => a == b,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        };
        same_values && self.areas() == other.areas()
    }
}

/// Equal for launches of one kernel with the same range and arguments.
pub(crate) type LaunchKey = (u64, NdRange, u64, SmallVec<[Region; 6]>);

pub(crate) fn launch_key(shape: &Shape) -> LaunchKey {
    let regions: SmallVec<[Region; 6]> = shape.buffers.iter().map(|buffer| buffer.region).collect();
    (shape.kernel.identity, shape.range, shape.arguments_hash, regions)
}

/// A weak hash, only for finding a candidate that is then compared in full.
pub(crate) fn hash_of(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// Stands for contents that are too large to keep, where equal digests are taken for equal bytes.
pub(crate) fn digest(bytes: &[u8]) -> u128 {
    twox_hash::XxHash3_128::oneshot(bytes)
}

/// Where a command comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Queue(QueueId),
    UserEvent,
    /// Stands for a wait of the host: it follows what was waited for, and precedes all that the
    /// host does next.
    HostWait,
}

/// A command with its place in the host's order.
#[derive(Clone)]
pub(crate) struct Command {
    pub origin: Origin,
    pub operation: Operation,
    /// Its direct predecessors, by wait list, queue or blocking call.
    pub after: SmallVec<[CommandId; 2]>,
    /// The line of the host program that made it.
    pub place: Arc<str>,
}
