//! What the search for hazards reports.

use std::ops::Range;

use dovetail_model::Error;

/// All that was found in a workload.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Findings {
    /// The host's launches.
    pub launches: usize,
    /// In the order of the program.
    pub hazards: Vec<Hazard>,
    /// For each kernel that is launched programmatically, or directly before such a launch.
    pub placements: Vec<Placement>,
    /// The first race among the groups of one launch that can change a result, unless kernels poll.
    pub race_within_launch: Option<crate::recording::Race>,
    /// The fault that ended the program. What would have come after it is not checked.
    pub error: Option<Error>,
}

/// Two accesses to the same bytes that nothing orders. It stands for all those in which the same
/// source line meets the same kernel on the same buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hazard {
    /// What the two do.
    pub kind: HazardKind,
    /// Why nothing orders them.
    pub cause: Cause,
    /// The one that the host issued later.
    pub party: Party,
    /// The earlier one.
    pub other: Party,
    /// The buffer's name.
    pub buffer: String,
    /// The first run of bytes on which they meet.
    pub bytes: Range<usize>,
    /// How many later parties it stands for.
    pub count: u64,
    /// What to change, in words.
    pub fix: String,
}

/// One side of a [`Hazard`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Party {
    /// The kernel's name, the kind of transfer, or `host`.
    pub name: String,
    /// The number of the launch, if it is one.
    pub launch: Option<u32>,
    /// The linear id of one of its groups that makes the access.
    pub group: Option<u32>,
    /// The access, as `file:line`: in the kernel, or else in the host program.
    pub line: String,
    /// The line of the host program that issued it.
    pub issued: String,
    /// Whether the access writes.
    pub writes: bool,
}

/// What the two sides of a [`Hazard`] do, the later one first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum HazardKind {
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
    /// The load follows the write, and may still give older bytes.
    NonCoherentLoad,
}

impl HazardKind {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        ["read-after-write", "write-after-read", "write-after-write", "non-coherent-load"]
            [self as usize]
    }
}

/// Why nothing orders the two sides of a [`Hazard`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// The access of a programmatic launch stands before its wait.
    BeforeWait,
    /// Its kernel never waits.
    NoWait,
    /// Its group does not wait, though others do.
    BlockSkipsWait,
    /// Its work-item has not waited, though others of its group have.
    ThreadSkipsWait,
    /// It stands before its wait, and each launch in between triggers before its own.
    EarlyTrigger,
    /// A launch in between never waits, so its end says nothing of the launches before it.
    BrokenChain,
    /// A load is not coherent with the writes of a launch that runs beside its own.
    NonCoherent,
    /// The commands are in different queues, or in one that is out of order.
    MissingEvent,
    /// The host has not waited.
    MissingHostWait,
}

impl Cause {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Cause::BeforeWait => "before-wait",
            Cause::NoWait => "no-wait",
            Cause::BlockSkipsWait => "block-skips-wait",
            Cause::ThreadSkipsWait => "thread-skips-wait",
            Cause::EarlyTrigger => "early-trigger",
            Cause::BrokenChain => "broken-chain",
            Cause::NonCoherent => "non-coherent",
            Cause::MissingEvent => "missing-event",
            Cause::MissingHostWait => "missing-host-wait",
        }
    }
}

/// Where a kernel's wait and trigger stand, and where they may, as `file:line`. The limits of all
/// kernels hold together.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placement {
    /// The kernel's name.
    pub kernel: String,
    /// How many of its launches are programmatic.
    pub programmatic_launches: u64,
    /// Its wait, if it runs one.
    pub wait: Option<String>,
    /// Its first access that needs the wait.
    pub wait_before: Option<String>,
    /// Its trigger, if it runs one.
    pub trigger: Option<String>,
    /// What the trigger must follow. Without a programmatic launch after this kernel, that is not known.
    pub trigger_after: Option<TriggerAfter>,
}

/// What a trigger must follow. By default it may stand first in its kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TriggerAfter {
    /// The kernel's own wait.
    pub wait: bool,
    /// The access at this line, and a barrier.
    pub line: Option<String>,
    /// A fence before that barrier.
    pub fence: bool,
}
