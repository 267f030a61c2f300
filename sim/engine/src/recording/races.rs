//! Races, as reports name them.

use std::fmt;
use std::ops::Range;

use dovetail_model::{AccessKind, BufferId, Region};
use rustc_hash::FxHashSet;

use super::recorded::{BufferRecord, Recorded};
use crate::conflicts::{Conflict, Side};

/// Two accesses to the same bytes that nothing orders. It stands for all that come from the same
/// two source lines.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Race {
    /// What the two do.
    pub kind: RaceKind,
    /// The buffer's name.
    pub buffer: String,
    /// Some of the bytes.
    pub bytes: Range<usize>,
    /// The one that writes, and the other.
    pub parties: [String; 2],
    /// Their source lines, as `file:line`.
    pub lines: [String; 2],
    /// Whether both are groups of one launch.
    pub within_launch: bool,
}

/// What the two sides of a [`Race`] do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RaceKind {
    /// One reads what the other writes.
    ReadWrite,
    /// Both write, and which is last matters.
    WriteWrite,
    /// Both write the same value, so that their order does not matter.
    SameValue,
}

impl RaceKind {
    /// The kind of race that `conflict` is, unless its two sides commute.
    pub(super) fn of(conflict: &Conflict, commands: &[Recorded]) -> Option<RaceKind> {
        let [writer, other] = conflict.sides;
        match (writer.kind, other.kind) {
            (AccessKind::Update, AccessKind::Update) => None,
            (_, AccessKind::Read) => Some(RaceKind::ReadWrite),
            (AccessKind::Write, AccessKind::Write)
                if writer.command == other.command
                    && !commands[writer.command.index()].overwrote =>
            {
                Some(RaceKind::SameValue)
            }
            _ => Some(RaceKind::WriteWrite),
        }
    }

    /// The name in reports.
    pub fn name(self) -> &'static str {
        ["read-write", "write-write", "same-value"][self as usize]
    }
}

impl fmt::Display for Race {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Race { buffer, bytes, parties: [writer, other], lines: [first, second], .. } = self;
        let (kind, does) = match self.kind {
            RaceKind::ReadWrite => ("race", "reads them"),
            RaceKind::WriteWrite => ("race", "writes them too"),
            RaceKind::SameValue => ("harmless race", "writes the same value"),
        };
        write!(
            f,
            "{kind} on bytes {bytes:?} of `{buffer}`: {writer} writes them at {first}, and {other} {does} at {second}"
        )
    }
}

/// The races among `conflicts`, one for each pair of source lines. `describe` names a group of a command.
pub(super) fn find(
    conflicts: &[Conflict],
    commands: &[Recorded],
    buffers: &[BufferRecord],
    describe: impl Fn(usize, u32) -> String,
) -> Vec<Race> {
    let mut seen = FxHashSet::default();
    let shapes = commands.iter().filter_map(|recorded| recorded.command.operation.shape());
    let polled = shapes.flat_map(|shape| &shape.buffers).filter(|argument| argument.polled);
    let polled: FxHashSet<BufferId> = polled.map(|argument| argument.region.buffer).collect();
    let race = |conflict: &Conflict| {
        let Conflict { sides, bytes } = *conflict;
        let atomic = |side: &Side| matches!(side.kind, AccessKind::Update | AccessKind::Exchange);
        let kind = RaceKind::of(conflict, commands).filter(|_| !sides.iter().all(atomic))?;
        let lines = sides.map(|side| source_line(&commands[side.command.index()], side, bytes));
        // On memory that kernels poll, races are the point, and one is enough to say so.
        let key =
            (!polled.contains(&bytes.buffer)).then(|| (kind, lines.clone())).ok_or(bytes.buffer);
        seen.insert(key).then(|| Race {
            kind,
            buffer: buffers[bytes.buffer.index()].name.clone(),
            bytes: bytes.bytes(),
            parties: sides.map(|side| describe(side.command.index(), side.group)),
            lines,
            within_launch: sides[0].command == sides[1].command,
        })
    };
    conflicts.iter().filter_map(race).collect()
}

/// Where `side` touches the first of `bytes`: in its kernel, or for a transfer in the host program.
fn source_line(recorded: &Recorded, side: Side, bytes: Region) -> String {
    let access =
        recorded.footprints.access_to(side.group, bytes.buffer, bytes.start, side.kind.writes());
    match (recorded.command.operation.shape(), access) {
        (Some(shape), Some(access)) => shape.kernel.place(access.line),
        _ => recorded.command.place.to_string(),
    }
}
