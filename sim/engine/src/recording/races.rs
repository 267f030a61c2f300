//! Races, and all that depends on timing through them.

use std::fmt;
use std::ops::Range;

use dovetail_model::{AccessKind, BufferId, Region};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Recording;
use crate::conflicts::{Clash, Party};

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

/// The commands whose recording does not predict another pass, and the bytes that they may write.
#[derive(Default)]
pub(crate) struct Timing {
    affected: Vec<bool>,
    regions: FxHashMap<BufferId, Vec<Region>>,
    /// The commands at which it starts.
    pub sources: Vec<usize>,
}

impl Timing {
    pub fn new(recording: &Recording) -> Timing {
        let commands = &recording.commands;
        let mut affected: Vec<bool> = commands
            .iter()
            .map(|recorded| {
                recorded.command.operation.shape().is_some_and(|shape| {
                    let shares_with_host =
                        |region: Region| recording.buffers[region.buffer.index()].host_visible;
                    !recorded.finished
                        || shape.kernel.enqueues
                        || shape
                            .buffers
                            .iter()
                            .any(|argument| argument.read && shares_with_host(argument.region))
                })
            })
            .collect();
        for clash in &recording.exact().1 {
            let [writer, other] = clash.parties.map(|party| party.command.index());
            match recording.judge(clash) {
                None | Some(RaceKind::SameValue) => {}
                Some(RaceKind::ReadWrite) if clash.parties[0].kind != AccessKind::Exchange => {
                    affected[other] = true
                }
                Some(_) => (affected[writer], affected[other]) = (true, true),
            }
        }
        Timing::from_sources(recording, affected)
    }

    fn from_sources(recording: &Recording, affected: Vec<bool>) -> Timing {
        let sources = (0..affected.len()).filter(|&command| affected[command]).collect();
        let mut timing = Timing { affected, regions: FxHashMap::default(), sources };
        if timing.affects_any() {
            timing.spread(recording);
        }
        timing
    }

    /// Marks every command that can read what an affected one can write, unless it is ordered first.
    fn spread(&mut self, recording: &Recording) {
        let order = recording.order();
        let reach: Vec<_> =
            recording.commands.iter().map(|c| c.command.operation.reach()).collect();
        // For each region, the first affected command that writes it.
        let mut writers = FxHashMap::default();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &command in &order.sequence {
                let regions =
                    reach[command.index()].iter().map(|access| (access.kind, access.bounds()));
                let is_tainted = |read: Region| {
                    let written = self.regions.get(&read.buffer).into_iter().flatten();
                    written
                        .filter(|w| w.overlaps(read))
                        .any(|w| !order.precedes(command, writers[w]))
                };
                self.affected[command.index()] |=
                    regions.clone().any(|(kind, region)| kind.reads() && is_tainted(region));
                for (_, region) in
                    regions.filter(|(kind, _)| kind.writes() && self.affected[command.index()])
                {
                    let first = writers.entry(region).or_insert_with(|| {
                        self.regions.entry(region.buffer).or_default().push(region);
                        changed = true;
                        command
                    });
                    if order.precedes(command, *first) {
                        (*first, changed) = (command, true);
                    }
                }
            }
        }
    }

    pub fn affects_any(&self) -> bool {
        !self.sources.is_empty()
    }

    pub fn affects(&self, command: usize) -> bool {
        self.affected[command]
    }

    /// Whether timing can change `byte` of `buffer`, or with `None` any of it.
    pub fn may_change(&self, buffer: BufferId, byte: Option<usize>) -> bool {
        self.regions.get(&buffer).is_some_and(|regions| {
            regions.iter().any(|r| byte.is_none_or(|byte| r.bytes().contains(&byte)))
        })
    }
}

impl Recording {
    /// The races, one for each pair of source lines. Atomics that meet only atomics are none.
    pub fn races(&self) -> Vec<Race> {
        let mut seen = FxHashSet::default();
        let arguments = self.launches().iter().flat_map(|launch| &launch.work.shape().buffers);
        let polled: FxHashSet<BufferId> = arguments
            .filter(|argument| argument.polled)
            .map(|argument| argument.region.buffer)
            .collect();
        let race = |clash: &Clash| {
            let atomic =
                |party: &Party| matches!(party.kind, AccessKind::Update | AccessKind::Exchange);
            let kind = self.judge(clash).filter(|_| !clash.parties.iter().all(atomic))?;
            let line = |party: Party| {
                let recorded = &self.commands[party.command.index()];
                let Region { buffer, start, .. } = clash.bytes;
                let access =
                    recorded.footprints.access_to(party.group, buffer, start, party.kind.writes());
                match (recorded.command.operation.shape(), access) {
                    (Some(shape), Some(access)) => shape.kernel.place(access.line),
                    _ => recorded.command.place.to_string(),
                }
            };
            let lines = clash.parties.map(line);
            // On memory that kernels poll, races are the point, and one is enough to say so.
            let key = (!polled.contains(&clash.bytes.buffer))
                .then(|| (kind, lines.clone()))
                .ok_or(clash.bytes.buffer);
            seen.insert(key).then(|| Race {
                kind,
                buffer: self.buffer_name(clash.bytes.buffer).to_owned(),
                bytes: clash.bytes.bytes(),
                parties: clash
                    .parties
                    .map(|party| self.describe(party.command.index(), party.group)),
                lines,
                within_launch: clash.parties[0].command == clash.parties[1].command,
            })
        };
        self.exact().1.iter().filter_map(race).collect()
    }

    /// The names of the kernels and transfers whose results depend on timing in the first place.
    pub fn timing_sources(&self) -> Vec<&str> {
        let finished = self
            .timing()
            .sources
            .iter()
            .map(|&command| &self.commands[command])
            .filter(|c| c.finished);
        let mut seen = FxHashSet::default();
        finished
            .map(|recorded| recorded.command.operation.name())
            .filter(|name| seen.insert(*name))
            .collect()
    }

    /// What depends on the order of atomics that meet and come from several source lines. Those of
    /// one kind commute, but an add and a maximum do not.
    pub(crate) fn timing_of_mixed_atomics(&self) -> Timing {
        let has_several_lines = |clash: &&Clash| {
            let commands = clash.parties.iter().map(|party| &self.commands[party.command.index()]);
            let accesses = commands.flat_map(|recorded| recorded.footprints.all());
            let updates =
                accesses.filter(|a| a.buffer == clash.bytes.buffer && a.kind == AccessKind::Update);
            let mut lines = updates.map(|access| access.line);
            lines.next().is_some_and(|first| lines.any(|line| line != first))
        };
        let commuting = self.exact().1.iter().filter(|clash| self.judge(clash).is_none());
        let mut affected = vec![false; self.commands.len()];
        for party in commuting.filter(has_several_lines).flat_map(|clash| clash.parties) {
            affected[party.command.index()] = true;
        }
        Timing::from_sources(self, affected)
    }

    /// The kind of race that `clash` is, unless its two sides commute.
    fn judge(&self, clash: &Clash) -> Option<RaceKind> {
        let [writer, other] = clash.parties;
        match (writer.kind, other.kind) {
            (AccessKind::Update, AccessKind::Update) => None,
            (_, AccessKind::Read) => Some(RaceKind::ReadWrite),
            (AccessKind::Write, AccessKind::Write)
                if writer.command == other.command
                    && !self.commands[writer.command.index()].overwrote =>
            {
                Some(RaceKind::SameValue)
            }
            _ => Some(RaceKind::WriteWrite),
        }
    }
}
