//! What an access asks of the memory system: sectors, lines and passes over the banks.
//!
//! The answer depends only on the offsets relative to a line, so it is remembered by that.

use std::ops::{AddAssign, Mul};

use super::Run;
use super::address::{Pattern, SPARSE, Store};
use super::registers::{WARP, Warp, bits, blend, vectorised};
use crate::bytecode::Site;

const LINE: u32 = 128;
const REMEMBERED: usize = 2048;
const SLOTS: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub sectors: u32,
    pub lines: u32,
    pub passes: u32,
}

impl AddAssign for Traffic {
    #[inline(always)]
    fn add_assign(&mut self, more: Traffic) {
        self.sectors += more.sectors;
        self.lines += more.lines;
        self.passes += more.passes;
    }
}

impl Mul<u32> for Traffic {
    type Output = Traffic;

    #[inline(always)]
    fn mul(self, times: u32) -> Traffic {
        Traffic {
            sectors: self.sectors * times,
            lines: self.lines * times,
            passes: self.passes * times,
        }
    }
}

/// All that the traffic of a strided access depends on.
type Key = [u64; 4];

#[derive(Clone, Copy, Default)]
struct Slot {
    stamp: u64,
    key: u32,
    value: u32,
}

pub struct Analyser {
    strided: Box<[(Key, Traffic); REMEMBERED]>,
    /// By the offsets from the first lane's line, which are all ones for an idle lane.
    scattered: Vec<(Warp, Traffic)>,
    /// A hash table for one warp, which a new stamp empties.
    slots: [Slot; SLOTS],
    stamp: u64,
}

impl Default for Analyser {
    fn default() -> Analyser {
        Analyser {
            strided: Box::new([Default::default(); REMEMBERED]),
            scattered: vec![([u32::MAX; WARP], Traffic::default()); REMEMBERED / 4],
            slots: [Slot::default(); SLOTS],
            stamp: 0,
        }
    }
}

/// Whether each lane follows the one before it by `step`.
#[inline(always)]
pub fn consecutive(offsets: &Warp, step: u32) -> bool {
    if offsets[WARP - 1].wrapping_sub(offsets[0]) != step * (WARP as u32 - 1) {
        return false;
    }
    offsets.windows(2).fold(0, |differing, pair| differing | pair[1].wrapping_sub(pair[0]) ^ step)
        == 0
}

impl Analyser {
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
    pub fn of_warp(&mut self, offsets: &Warp, mask: u32, width: u32) -> Traffic {
        if mask & (mask - 1) == 0 {
            return Traffic { sectors: 1, lines: 1, passes: 1 };
        }
        if mask == u32::MAX && offsets[0] & (width - 1) == 0 && consecutive(offsets, width) {
            let (first, last) = (offsets[0], offsets[WARP - 1] + width - 1);
            let span = |unit: u32| last / unit - first / unit + 1;
            return Traffic { sectors: span(32), lines: span(LINE), passes: span(4).div_ceil(32) };
        }
        if mask.count_ones() <= SPARSE {
            return self.count(offsets, mask);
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
            self.scattered[index] = (key, self.count(offsets, mask));
        }
        self.scattered[index].1
    }

    #[inline(always)]
    fn count(&mut self, offsets: &Warp, mask: u32) -> Traffic {
        let mut tally = Tally::new(self);
        for lane in bits(mask) {
            tally.add(offsets[lane]);
        }
        tally.traffic
    }

    pub fn most_on_one_address(&mut self, offsets: &Warp, mask: u32) -> u32 {
        self.stamp += 1;
        let count = |lane: usize| {
            let count = self.slot(offsets[lane]);
            *count += 1;
            *count
        };
        bits(mask).map(count).fold(0, u32::max)
    }
}

/// Counts one warp's access, lane by lane.
pub struct Tally<'a> {
    analyser: &'a mut Analyser,
    banks: [u8; WARP],
    pub traffic: Traffic,
}

impl Tally<'_> {
    #[inline(always)]
    pub fn new(analyser: &mut Analyser) -> Tally<'_> {
        analyser.stamp += 1;
        Tally { analyser, banks: [0; WARP], traffic: Traffic::default() }
    }

    /// The words of a wide access are aligned, so its first one stands for them all.
    #[inline(always)]
    pub fn add(&mut self, offset: u32) {
        let (word, words) = (offset / 4 % 32, self.analyser.slot(offset / LINE));
        self.traffic.lines += u32::from(*words == 0);
        self.traffic.sectors += u32::from(*words >> (word & !7) & 0xff == 0);
        self.banks[word as usize] += (!*words >> word & 1) as u8;
        self.traffic.passes = self.traffic.passes.max(self.banks[word as usize].into());
        *words |= 1 << word;
    }
}

impl Run<'_> {
    #[inline(always)]
    pub fn count_traffic(&mut self, site: &Site, store: Store, pattern: &Pattern) {
        let (is_local, warps) = (store == Store::Local, self.frame.strand.active.warps);
        if store == Store::Private {
            return self.count_indexing(site, *pattern);
        }
        if site.hoisted || matches!(store, Store::Constant(_)) {
            return;
        }
        let width = site.width.min(site.bytes.next_power_of_two());
        let pieces = u64::from((site.bytes + width - 1) >> width.trailing_zeros());
        // Even a broadcast of a wide value takes several passes.
        let least = (width >> (2 + u32::from(is_local))).max(1);
        let traffic = match pattern {
            Pattern::Uniform(_) => Traffic { sectors: warps, lines: warps, passes: warps * least },
            Pattern::Scattered => self.traffic_of_offsets(width, least),
            Pattern::Strided(first, steps, extent) => {
                let pack =
                    |[x, y, z]: [u32; 3]| u64::from(x) | u64::from(y) << 14 | u64::from(z) << 28;
                let [x, y, z] =
                    [steps[0] as u32 as u64, steps[1] as u32 as u64, steps[2] as u32 as u64];
                // Only the passes of a local access count, and those are the same from any word.
                let start = if is_local { LINE + first % 4 } else { first % LINE };
                let small = u64::from(start | width << 8 | least << 16);
                let key = [
                    x << 32 | y,
                    z << 32 | u64::from(self.size[0] << 16 | self.size[1]),
                    pack(extent.first) << 20 | small,
                    pack(extent.size),
                ];
                let mixed = key[0]
                    ^ key[1].rotate_left(7)
                    ^ key[2].rotate_left(13)
                    ^ key[3].rotate_left(41);
                let hash = (mixed ^ mixed >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let index = (hash >> 40) as usize % REMEMBERED;
                let known = &self.scratch.traffic.strided[index].0;
                if known[0] != key[0]
                    || known[1] != key[1]
                    || known[2] != key[2]
                    || known[3] != key[3]
                {
                    pattern.expand(
                        &self.frame.geometry,
                        &self.frame.strand.active,
                        &mut self.scratch.offsets,
                    );
                    self.scratch.traffic.strided[index] =
                        (key, self.traffic_of_offsets(width, least));
                }
                self.scratch.traffic.strided[index].1
            }
        };
        if is_local {
            self.counters.local_passes += u64::from(traffic.passes) * pieces;
            self.counters.local_accesses += u64::from(warps) * pieces;
        } else {
            self.add_global_traffic(site.kind.writes(), traffic, pieces);
        }
    }

    #[inline(always)]
    pub fn add_global_traffic(&mut self, writes: bool, traffic: Traffic, pieces: u64) {
        let (counters, all) = (&mut self.counters, |one: u32| u64::from(one) * pieces);
        let (sectors, lines, passes) =
            (all(traffic.sectors), all(traffic.lines), all(traffic.passes));
        counters.lines += lines;
        counters.global_passes += passes;
        if writes {
            counters.sectors_stored += sectors;
            counters.lines_stored += lines;
        } else {
            counters.sectors_loaded += sectors;
        }
    }

    /// An access to a private array.
    pub fn count_indexing(&mut self, site: &Site, pattern: Pattern) {
        let (active, counters, scratch) =
            (&self.frame.strand.active, &mut self.counters, &mut *self.scratch);
        let stored = if site.kind.writes() { u64::from(site.bytes.div_ceil(4)) } else { 0 };
        if let Pattern::Uniform(_) = pattern {
            let quarters = active.masks().flat_map(|(_, mask)| mask.to_le_bytes());
            counters.private_sectors_stored +=
                stored * quarters.filter(|it| *it != 0).count() as u64;
            return;
        }
        pattern.expand(&self.frame.geometry, active, &mut scratch.offsets);
        for (warp, mask) in active.masks() {
            let (mut words, mut sectors) = (0, 0);
            scratch.traffic.stamp += 1;
            for lane in bits(mask) {
                let quarters = scratch.traffic.slot(scratch.offsets[warp][lane] / 4);
                words += u64::from(*quarters == 0);
                sectors += u64::from(*quarters >> (lane / 8) == 0);
                *quarters |= 1 << (lane / 8);
            }
            counters.extra_passes += words - 1;
            counters.private_sectors_stored += sectors * stored;
        }
    }

    #[inline(never)]
    fn traffic_of_offsets(&mut self, width: u32, least: u32) -> Traffic {
        vectorised(
            self.frame.strand.registers.simd,
            #[inline(always)]
            || {
                let mut total = Traffic::default();
                for (warp, mask) in self.frame.strand.active.masks() {
                    let traffic =
                        self.scratch.traffic.of_warp(&self.scratch.offsets[warp], mask, width);
                    total += Traffic { passes: traffic.passes.max(least), ..traffic };
                }
                total
            },
        )
    }
}
