//! Tells a loop that waits from one that works.
//!
//! After a turn that changed no register, the next one is *probed*: its stores are compared with
//! what they overwrite, and its loads are noted. If it changes nothing either, it is *idle*, and so
//! will every later turn be until someone else writes.

use std::collections::BTreeMap;
use std::ops::Range;

use dovetail_ir::BlockId;
use dovetail_model::{Memory, Region, Spin};

use crate::bytes::read_bits;

/// Turns after which a waiting loop gives way even though it changes something, such as a count.
const PATIENCE: u32 = 256;
/// A turn that reads more than this is working, not waiting.
const MAX_POLLED: usize = 1 << 14;
const MAX_BACKOFF: u32 = 256;

#[derive(Clone, Default)]
pub struct SpinDetector {
    probe: Option<Probe>,
    /// Turns to let pass before the next probe, and how many after the next one that fails.
    rest: u32,
    backoff: u32,
    /// The number of work-items in the waiting loop, and its turns since that changed.
    steady: (u32, u32),
}

#[derive(Clone, Default)]
struct Probe {
    blocks: Range<BlockId>,
    items: u32,
    /// What each read of global memory gave.
    polled: BTreeMap<Region, u64>,
    plain: bool,
    line: u32,
}

/// What the end of a turn shows.
#[derive(PartialEq, Eq)]
pub enum Verdict {
    Working,
    /// The next turn is probed.
    Suspect,
    Idle,
}

impl SpinDetector {
    #[inline(always)]
    pub fn has_probe(&self) -> bool {
        self.probe.is_some()
    }

    #[inline(always)]
    pub fn is_probing(&self, block: BlockId) -> bool {
        self.probe.as_ref().is_some_and(|probe| probe.blocks.contains(&block))
    }

    /// The source line of the first poll of a probe that covers `block`, or else that of its loop.
    pub fn line(&self, block: BlockId) -> Option<u32> {
        self.probe.as_ref().filter(|_| self.is_probing(block)).map(|probe| probe.line)
    }

    /// A loop is entered from `block`. Forgets a probe of a loop that was left.
    #[inline(always)]
    pub fn enter_loop(&mut self, block: BlockId) {
        if self.has_probe() && !self.is_probing(block) {
            *self = SpinDetector::default();
        }
    }

    /// Ends the probe: the loop is at work.
    pub fn note_progress(&mut self) {
        if self.probe.take().is_some() {
            self.backoff = (self.backoff * 2 + 1).min(MAX_BACKOFF);
            self.rest = self.backoff;
        }
    }

    pub fn note_poll(&mut self, region: Region, bits: u64, plain: bool, line: u32) {
        let Some(probe) = &mut self.probe else { return };
        probe.plain |= plain;
        probe.line = if probe.polled.is_empty() { line } else { probe.line };
        if *probe.polled.entry(region).or_insert(bits) != bits || probe.polled.len() > MAX_POLLED {
            self.note_progress();
        }
    }

    /// `items` work-items have ended a turn of the loop of `blocks`, with their registers `unchanged` or not.
    pub fn end_turn(
        &mut self,
        blocks: &Range<BlockId>,
        items: u32,
        unchanged: bool,
        line: u32,
    ) -> Verdict {
        let own = self.probe.as_ref().filter(|probe| probe.blocks == *blocks);
        if unchanged && own.is_some_and(|probe| probe.items == items) {
            (self.rest, self.backoff) = (0, 0);
            return Verdict::Idle;
        }
        if own.is_some() {
            self.probe = None;
        }
        if !unchanged || self.rest > 0 {
            self.rest -= u32::from(unchanged);
            return Verdict::Working;
        }
        self.probe = Some(Probe { blocks: blocks.clone(), items, line, ..Probe::default() });
        Verdict::Suspect
    }

    /// Counts a turn of a waiting loop, and says whether its `items` work-items should give way.
    pub fn is_out_of_patience(&mut self, items: u32) -> bool {
        let turns = if self.steady.0 == items { self.steady.1 + 1 } else { 0 };
        self.steady = (items, turns % PATIENCE);
        turns == PATIENCE
    }

    /// Whether anything that the idle turn read has changed since.
    pub fn is_outdated(&self, memory: &Memory) -> bool {
        let differs = |(region, bits): (&Region, &u64)| {
            read_bits(memory.read(*region), 0, region.len) != *bits
        };
        self.probe.iter().any(|probe| probe.polled.iter().any(differs))
    }

    /// The work-items run again after others have, from the start of the block `from` or from inside one.
    pub fn resume(&mut self, from: Option<BlockId>) {
        if let Some(probe) = &mut self.probe {
            probe.polled.clear();
            // A probe that others interrupted proves nothing.
            probe.items = if from == Some(probe.blocks.start) { probe.items } else { 0 };
        }
    }
}

/// What the idle loops of `detectors` wait for.
pub fn awaited<'a>(detectors: impl Iterator<Item = &'a SpinDetector>) -> Spin {
    let mut spin = Spin::default();
    for probe in detectors.filter_map(|detector| detector.probe.as_ref()) {
        spin.plain |= probe.plain;
        spin.polled.extend(probe.polled.keys());
    }
    spin.polled.sort_unstable();
    spin.polled.dedup_by(|next, run| {
        let joins = next.buffer == run.buffer && next.start <= run.start + run.len;
        run.len = if joins { run.len.max(next.start + next.len - run.start) } else { run.len };
        joins
    });
    spin
}
