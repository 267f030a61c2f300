//! What an access asks of the memory system: sectors, lines and passes over the banks.
//!
//! The answer depends only on the offsets relative to a line, so it is remembered by that.

use std::ops::AddAssign;

use dovetail_model::Counters;

use super::active::Active;
use super::lanes_alike::{most_on_one_address, nearest_before, words_of};
use super::pattern::{Pattern, Rows, SPARSE};
use crate::accelerators::{Accelerator, Switches};
use crate::address_map::Store;
use crate::executable::MemoryOp;
use crate::warp::{WARP, Warp, bits, blend, consecutive, vectorised};

const LINE: u32 = 128;
const REMEMBERED: usize = 2048;
const SLOTS: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    sectors: u32,
    lines: u32,
    passes: u32,
    /// Each warp's sectors, times the places within a sector at which its lanes stand.
    staggered: u32,
}

impl Traffic {
    #[inline(always)]
    fn new(sectors: u32, lines: u32, passes: u32) -> Traffic {
        Traffic { sectors, lines, passes, staggered: sectors }
    }

    /// Completes one warp's, which takes no fewer than so many `passes`.
    #[inline(always)]
    pub fn at_least(self, passes: u32) -> Traffic {
        let passes = passes.max(self.passes);
        // Lanes that stand alike within their sectors share four banks.
        let phases = if self.sectors < 8 * passes { 1 } else { self.sectors / (4 * passes) };
        Traffic { passes, staggered: self.sectors * phases, ..self }
    }

    /// Counts `pieces` instructions on global memory, each of which asks for this.
    #[inline(always)]
    pub fn add_to(self, counters: &mut Counters, writes: bool, pieces: u32) {
        let all = |one: u32| u64::from(one) * u64::from(pieces);
        counters.lines += all(self.lines);
        counters.global_passes += all(self.passes);
        if writes {
            counters.sectors_stored += all(self.sectors);
            counters.lines_stored += all(self.lines);
        } else {
            counters.sectors_loaded += all(self.sectors);
        }
    }

    /// Counts the global access `op`, each piece of which asks for this.
    #[inline(always)]
    pub fn count_as(self, op: &MemoryOp, counters: &mut Counters) {
        self.add_to(counters, op.kind.writes(), op.pieces);
        let eighths = u64::from(op.pieces) * u64::from(op.fresh_eighths);
        let staggered = if op.fresh_eighths < 8 { self.staggered } else { self.sectors };
        counters.fresh_eighths += u64::from(self.sectors) * eighths;
        counters.shared_eighths += u64::from(self.sectors) * eighths * u64::from(op.is_shared);
        counters.staggered_eighths += u64::from(staggered) * eighths;
        counters.sectors_stored_again += u64::from(self.sectors * op.following);
    }
}

impl AddAssign for Traffic {
    #[inline(always)]
    fn add_assign(&mut self, more: Traffic) {
        self.sectors += more.sectors;
        self.lines += more.lines;
        self.passes += more.passes;
        self.staggered += more.staggered;
    }
}

/// All that the traffic of a strided access depends on.
type Key = [u64; 4];

/// The key of a strided access in a group of `size`, and its place in the memo.
#[inline(always)]
fn key_of(rows: &Rows, size: [u32; 3], is_local: bool, width: u32, least: u32) -> (Key, usize) {
    let pack = |[x, y, z]: [u32; 3]| u64::from(x) | u64::from(y) << 14 | u64::from(z) << 28;
    let step = |axis: usize| u64::from(rows.steps[axis] as u32);
    // Only the passes of a local access count, and those are the same from any word.
    let start = if is_local { LINE + rows.first % 4 } else { rows.first % LINE };
    let key = [
        step(0) << 32 | step(1),
        step(2) << 32 | u64::from(size[0] << 16 | size[1]),
        pack(rows.extent.first) << 20 | u64::from(start | width << 8 | least << 16),
        pack(rows.extent.size),
    ];
    let mixed = key[0] ^ key[1].rotate_left(7) ^ key[2].rotate_left(13) ^ key[3].rotate_left(41);
    let hash = (mixed ^ mixed >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (key, (hash >> 40) as usize % REMEMBERED)
}

/// An access of the active work-items.
pub struct Counted<'a> {
    pub op: &'a MemoryOp,
    pub store: Store,
    pub pattern: &'a Pattern,
    pub active: &'a Active,
    pub offsets: &'a mut [Warp],
}

#[derive(Clone, Copy, Default)]
struct Slot {
    stamp: u64,
    key: u32,
    value: u32,
}

pub struct Analyser {
    /// Both memos compare their whole keys.
    strided: Box<[(Key, Traffic); REMEMBERED]>,
    /// By the offsets from the first lane's line, which are all ones for an idle lane.
    scattered: Vec<(Warp, Traffic)>,
    /// A hash table for one warp, which a new stamp empties.
    slots: [Slot; SLOTS],
    stamp: u64,
    simd: pulp::Arch,
}

impl Default for Analyser {
    fn default() -> Analyser {
        Analyser {
            strided: Box::new([Default::default(); REMEMBERED]),
            scattered: vec![([u32::MAX; WARP], Traffic::default()); REMEMBERED / 4],
            slots: [Slot::default(); SLOTS],
            stamp: 0,
            simd: pulp::Arch::new(),
        }
    }
}

impl Analyser {
    /// Counts a load or a store. `offsets` has those of a scattered one, and may be overwritten.
    #[inline(always)]
    pub fn count(&mut self, access: Counted, counters: &mut Counters, switches: &Switches) {
        let Counted { op, store, pattern, active, offsets } = access;
        let is_local = match store {
            Store::Private if !op.from_constant_bank => {
                return self.count_private(op, *pattern, active, offsets, counters);
            }
            _ if op.uncounted => return,
            _ if op.from_constant_bank => {
                let words = self.distinct_words(*pattern, active, offsets);
                return counters.constant_passes += words * u64::from(op.pieces);
            }
            Store::Constant(_) => return,
            _ => store == Store::Local,
        };
        // Even a broadcast of a wide value takes several passes.
        let (least, warps) = ((op.width >> (2 + u32::from(is_local))).max(1), active.warps);
        let traffic = match pattern {
            Pattern::Uniform(_) => Traffic::new(warps, warps, warps * least),
            Pattern::Strided(rows) if switches.allow(Accelerator::TrafficMemo) => {
                let (key, index) = key_of(rows, active.size, is_local, op.width, least);
                let known = &self.strided[index].0;
                if known[0] != key[0]
                    || known[1] != key[1]
                    || known[2] != key[2]
                    || known[3] != key[3]
                {
                    self.strided[index] = (
                        key,
                        self.of_warps(*pattern, active, offsets, [op.width, least], switches),
                    );
                } else {
                    switches.note_used(Accelerator::TrafficMemo);
                }
                self.strided[index].1
            }
            _ => self.of_warps(*pattern, active, offsets, [op.width, least], switches),
        };
        if is_local {
            counters.local_passes += u64::from(traffic.passes) * u64::from(op.pieces);
            counters.local_accesses += u64::from(warps) * u64::from(op.pieces);
        } else {
            traffic.count_as(op, counters);
        }
    }

    /// Those of each warp, summed.
    #[inline(never)]
    fn distinct_words(&mut self, pattern: Pattern, active: &Active, offsets: &mut [Warp]) -> u64 {
        if let Pattern::Uniform(_) = pattern {
            return active.warps.into();
        }
        pattern.expand(active, offsets);
        let mut words = 0;
        for (warp, mask) in active.masks() {
            self.stamp += 1;
            for lane in bits(mask) {
                words += u64::from(std::mem::replace(self.slot(offsets[warp][lane] / 4), 1) == 0);
            }
        }
        words
    }

    #[inline(never)]
    fn count_private(
        &mut self,
        op: &MemoryOp,
        pattern: Pattern,
        active: &Active,
        offsets: &mut [Warp],
        counters: &mut Counters,
    ) {
        let stored = if op.kind.writes() { u64::from(op.bytes.div_ceil(4)) } else { 0 };
        if let Pattern::Uniform(_) = pattern {
            let quarters = active.masks().flat_map(|(_, mask)| mask.to_le_bytes());
            counters.private_sectors_stored +=
                stored * quarters.filter(|it| *it != 0).count() as u64;
            return;
        }
        pattern.expand(active, offsets);
        for (warp, mask) in active.masks() {
            let (mut words, mut sectors) = (0, 0);
            self.stamp += 1;
            for lane in bits(mask) {
                let quarters = self.slot(offsets[warp][lane] / 4);
                words += u64::from(*quarters == 0);
                sectors += u64::from(*quarters >> (lane / 8) == 0);
                *quarters |= 1 << (lane / 8);
            }
            counters.extra_passes += words - 1;
            counters.private_sectors_stored += sectors * stored;
        }
    }

    /// Counts an atomic, whose offsets must be listed. The `idle` warps change nothing.
    #[inline(never)]
    pub fn count_atomic(
        &mut self,
        access: Counted,
        idle: &[usize],
        counters: &mut Counters,
        switches: &Switches,
    ) {
        if access.op.uncounted {
            return;
        }
        vectorised(
            self.simd,
            #[inline(always)]
            || self.count_atomic_of_warps(access, idle, counters, switches),
        )
    }

    #[inline(always)]
    fn count_atomic_of_warps(
        &mut self,
        access: Counted,
        idle: &[usize],
        counters: &mut Counters,
        switches: &Switches,
    ) {
        let Counted { op, store, active, offsets: all, .. } = access;
        for (warp, mask) in active.masks() {
            let first_of =
                |(warp, mask): (usize, u32)| all[warp][mask.trailing_zeros() as usize % WARP];
            let (offsets, made) =
                (&all[warp], if op.per_warp { 1 << mask.trailing_zeros() } else { mask });
            match store {
                Store::Local if op.retries => {
                    let own = first_of((warp, mask));
                    let is_rival =
                        |it: &(usize, u32)| first_of(*it) == own && !idle.contains(&it.0);
                    let rivals = active.masks().filter(is_rival).count();
                    let lanes = most_on_one_address(offsets, made).into();
                    let passes = self.of_warp(offsets, made, 4, switches).passes.into();
                    let [tries, passes] = MemoryOp::with_retries(lanes, rivals as u64, passes);
                    counters.local_atomic_tries += tries;
                    counters.local_atomic_passes += passes;
                }
                Store::Local if !op.counts => {
                    let mut banks = [0u8; WARP];
                    bits(made).for_each(|lane| banks[offsets[lane] as usize / 4 % WARP] += 1);
                    counters.local_atomic_passes += u64::from(banks.into_iter().fold(0, u8::max));
                }
                Store::Private | Store::Constant(_) => {}
                Store::Local | Store::Global(_) => {
                    let traffic = self.of_warp(offsets, made, op.bytes, switches);
                    if store == Store::Local {
                        counters.local_atomic_passes += u64::from(traffic.passes);
                        continue;
                    }
                    counters.global_atomics += u64::from(mask.count_ones());
                    counters.sectors_updated += u64::from(traffic.sectors);
                    counters.global_atomic_passes += u64::from(most_on_one_address(offsets, made));
                }
            }
        }
    }

    /// One instruction of each active warp, which moves `width` bytes a lane in at least `least` passes.
    #[inline(never)]
    fn of_warps(
        &mut self,
        pattern: Pattern,
        active: &Active,
        offsets: &mut [Warp],
        [width, least]: [u32; 2],
        switches: &Switches,
    ) -> Traffic {
        pattern.expand(active, offsets);
        vectorised(
            self.simd,
            #[inline(always)]
            || {
                let mut total = Traffic::default();
                for (warp, mask) in active.masks() {
                    let traffic = self.of_warp(&offsets[warp], mask, width, switches);
                    total += traffic.at_least(least);
                }
                total
            },
        )
    }

    /// The value for `key`, which starts as 0.
    #[inline(always)]
    fn slot(&mut self, key: u32) -> &mut u32 {
        let mut index = (key.wrapping_mul(0x9e37_79b1) >> 24) as usize;
        while self.slots[index].stamp == self.stamp && self.slots[index].key != key {
            index = (index + 1) % SLOTS;
        }
        let slot = &mut self.slots[index];
        let value = if slot.stamp == self.stamp { slot.value } else { 0 };
        *slot = Slot { stamp: self.stamp, key, value };
        &mut slot.value
    }

    /// One instruction, which moves `width` bytes for each lane of `mask`.
    #[inline(always)]
    pub fn of_warp(
        &mut self,
        offsets: &Warp,
        mask: u32,
        width: u32,
        switches: &Switches,
    ) -> Traffic {
        if mask & (mask - 1) == 0 {
            return Traffic::new(1, 1, 1);
        }
        if mask == u32::MAX && offsets[0] & (width - 1) == 0 && consecutive(offsets, width) {
            let (first, last) = (offsets[0], offsets[WARP - 1] + width - 1);
            let span = |unit: u32| last / unit - first / unit + 1;
            return Traffic::new(span(32), span(LINE), span(4).div_ceil(32));
        }
        if mask.count_ones() <= SPARSE || !switches.allow(Accelerator::TrafficMemo) {
            return self.tally(bits(mask).map(|lane| offsets[lane]));
        }
        let (mut key, mut relative) = ([u32::MAX; WARP], *offsets);
        let line = offsets[mask.trailing_zeros() as usize % WARP] / LINE * LINE;
        relative.iter_mut().for_each(|offset| *offset = offset.wrapping_sub(line) & !3);
        blend(&mut key, &relative, mask);
        let hash = (1..).zip(&key).fold(0u32, |sum, (n, offset): (u32, _)| {
            sum.wrapping_add(offset.wrapping_mul(n * n * 2 + 1))
        });
        let index = (hash.wrapping_mul(0x9e37_79b1) >> 16) as usize % (REMEMBERED / 4);
        if self.scattered[index].0.iter().zip(&key).fold(0, |differing, (a, b)| differing | a ^ b)
            != 0
        {
            self.scattered[index] = (key, tally_in_vectors(offsets, mask));
        } else {
            switches.note_used(Accelerator::TrafficMemo);
        }
        self.scattered[index].1
    }

    /// One instruction, from the offsets of a warp's active lanes.
    #[inline(always)]
    pub fn of_few(&mut self, offsets: &[u32]) -> Traffic {
        if offsets.len() == 1 {
            return Traffic::new(1, 1, 1);
        }
        // Few lanes mostly go to different lines, which is certain if their hashes differ.
        let (mut hashes, mut banks, mut passes) = (0u64, [0u8; WARP], 0);
        for offset in offsets {
            hashes |= 1 << ((offset / LINE).wrapping_mul(0x9e37_79b1) >> 26);
            banks[*offset as usize / 4 % WARP] += 1;
            passes = passes.max(banks[*offset as usize / 4 % WARP]);
        }
        match hashes.count_ones() {
            lines if lines as usize == offsets.len() => Traffic::new(lines, lines, passes.into()),
            _ => self.tally(offsets.iter().copied()),
        }
    }

    /// The words of a wide access are aligned, so its first one stands for them all.
    #[inline(always)]
    fn tally(&mut self, offsets: impl Iterator<Item = u32>) -> Traffic {
        let (mut traffic, mut banks) = (Traffic::default(), [0u8; WARP]);
        self.stamp += 1;
        for offset in offsets {
            let (word, words) = (offset / 4 % 32, self.slot(offset / LINE));
            traffic.lines += u32::from(*words == 0);
            traffic.sectors += u32::from(*words >> (word & !7) & 0xff == 0);
            banks[word as usize] += (!*words >> word & 1) as u8;
            traffic.passes = traffic.passes.max(banks[word as usize].into());
            *words |= 1 << word;
        }
        traffic
    }
}

/// What [`Analyser::tally`] gives, in vector instructions.
#[inline(always)]
fn tally_in_vectors(offsets: &Warp, mask: u32) -> Traffic {
    // The highest bit in which a word differs from the nearest before it tells what is new in it.
    let words = words_of(offsets, mask);
    let nearest = nearest_before(&words);
    let (mut sectors, mut lines, mut distinct, mut used) = (0, 0, 0, 0u32);
    for lane in 0..WARP {
        sectors += u32::from(nearest[lane] >= 8);
        lines += u32::from(nearest[lane] >= 32);
        distinct += u32::from(nearest[lane] != 0);
        used |= 1 << (words[lane] % 32);
    }
    let mut passes = 1;
    if used.count_ones() < distinct {
        let mut banks = [0u8; WARP];
        for lane in 0..WARP {
            banks[words[lane] as usize % WARP] += u8::from(nearest[lane] != 0);
        }
        passes = banks.into_iter().fold(0, u8::max).into();
    }
    Traffic { sectors, lines, passes, staggered: 0 }
}
