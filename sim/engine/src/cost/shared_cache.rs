//! The cache that all units share.
//!
//! Which bytes have ever been in it is kept exactly, so a first touch always misses. Whether they
//! are still there is estimated for each cell of a buffer. A launch is taken to touch different
//! bytes of a cell until it has touched as many as are known, and each is there with the same chance.
//! Time is counted in distinct bytes touched, so a cell's age is its reuse distance.

use dovetail_model::{Access, BufferId, Span};
use smallvec::SmallVec;

use super::bursts::{Bursts, WORD_BYTES, Word, grown, last_words, words};
use super::extent::Extent;
use crate::device::Device;
use crate::footprints::Footprint;

/// Cells in a full cache.
const CELLS: u64 = 512;
/// A thin extent across more cells than this visits only some, and others the next time.
const VISITS: u32 = 4;

/// Who touches the cache: a launch or a transfer, by a number that no other has.
pub(super) type Visitor = u32;

#[derive(Clone, Copy, Debug, Default)]
struct Cell {
    /// The clock at the first and at the last touch of the present visit.
    first: f64,
    last: f64,
    visitor: Option<Visitor>,
    /// Its bytes that have ever been in the cache, and those that are there now.
    known: f32,
    held: f32,
    /// Distinct bytes touched in this visit, and the chance that the next known one is there.
    touched: f32,
    chance: f32,
}

pub(super) struct SharedCache {
    /// While all buffers fit in a warm cache, nothing needs to be tracked.
    holds_everything: bool,
    /// Whether a miss costs or shows anything.
    matters: bool,
    known: Bursts,
    buffers: Vec<Vec<Cell>>,
    cell_bits: u32,
    clock: f64,
    /// All known bytes. Nothing can be older.
    footprint: f64,
    turn: u32,
    kept: f64,
    fade: f64,
    capacity: u64,
    table_bytes: f32,
}

impl SharedCache {
    /// An empty cache.
    pub fn new(device: &Device) -> SharedCache {
        let rates = &device.rates;
        SharedCache {
            holds_everything: false,
            matters: rates.cache_bytes > 0 || device.memory_gbps.is_finite(),
            known: Bursts::default(),
            buffers: Vec::new(),
            cell_bits: (rates.cache_bytes / CELLS).max(WORD_BYTES.into()).ilog2().min(20),
            clock: 0.0,
            footprint: 0.0,
            turn: 0,
            kept: rates.cache_bytes as f64,
            fade: ((rates.cache_capacity() - rates.cache_bytes) as f64).max(1.0),
            capacity: rates.cache_capacity(),
            table_bytes: rates.cache_table_bytes.min(rates.cache_bytes) as f32,
        }
    }

    /// Says whether all that will be touched is there already. Otherwise only what was loaded is.
    pub fn set_holds_everything(&mut self, holds: bool) {
        self.holds_everything = holds;
    }

    /// Fills an empty cache with what a run touched last. `accesses` go from its end to its start.
    pub fn preload(&mut self, accesses: impl Iterator<Item = Access>) {
        for word in accesses.flat_map(|access| words(access.buffer, access.span).rev()) {
            let new = self.known.lacks(word);
            if self.footprint + f64::from(new) > self.capacity as f64 {
                return;
            }
            if self.known.insert(word) > 0 {
                self.footprint += f64::from(new);
                let (age, index) = (self.footprint, self.cell_of(word));
                let cell = self.cell(word.buffer, index);
                cell.known += new as f32;
                (cell.held, cell.first) = (cell.known, -age);
            }
        }
    }

    /// Brings in the part `wanted` of `extent`, which stands for the accesses of `footprint` to its
    /// buffer. Gives the bytes that came from memory.
    #[inline]
    pub fn touch(
        &mut self,
        extent: &Extent,
        footprint: Footprint<'_>,
        wanted: f32,
        visitor: Visitor,
    ) -> f32 {
        let bytes = extent.burst_bytes * wanted;
        if !self.matters {
            return bytes;
        }
        let mut missed = 0.0;
        if !self.holds_everything {
            missed = self.track(extent, footprint, bytes, visitor);
        }
        if extent.scattered {
            // Random accesses keep every cell young, and can only hit in what fits.
            missed = missed.max(bytes * (1.0 - self.table_bytes / extent.range()));
        }
        missed
    }

    /// Brings in `bytes` of `extent`, and gives those that were not there.
    #[inline(never)]
    fn track(
        &mut self,
        extent: &Extent,
        footprint: Footprint<'_>,
        bytes: f32,
        visitor: Visitor,
    ) -> f32 {
        let words = footprint.spans_in(extent.buffer).flat_map(|span| words(extent.buffer, span));
        let new = self.load(words.clone(), visitor);
        let known = (bytes - new).max(0.0);
        match new > 0.0 {
            true => new + self.touch_beside_new(words, known, visitor),
            false => self.touch_again(extent, known, visitor),
        }
    }

    /// A transfer has written `span` of `buffer`.
    pub fn write(&mut self, buffer: BufferId, span: Span, visitor: Visitor) {
        let Some(extent) = Extent::written(buffer, span) else { return };
        if self.matters && !self.holds_everything {
            let mut last: Vec<Word> = last_words(buffer, span, self.capacity).collect();
            last.reverse();
            self.touch_again(&extent, extent.burst_bytes, visitor);
            self.load(last.into_iter(), visitor);
        }
    }

    fn cell_of(&self, word: Word) -> u32 {
        word.index >> (self.cell_bits - WORD_BYTES.ilog2())
    }

    fn cell(&mut self, buffer: BufferId, index: u32) -> &mut Cell {
        grown(grown(&mut self.buffers, buffer.index()), index as usize)
    }

    /// Brings in those of `words` that have never been there, and gives their bytes.
    fn load(&mut self, words: impl Iterator<Item = Word>, visitor: Visitor) -> f32 {
        let mut total = 0;
        words.for_each(|word| {
            let new = self.known.insert(word);
            if new > 0 {
                total += u64::from(new);
                self.visit(word.buffer, self.cell_of(word), visitor, false, |cell| {
                    cell.known += new as f32;
                    cell.held += new as f32;
                    new as f32
                });
                self.footprint += f64::from(new);
            }
        });
        total as f32
    }

    /// Touches known `bytes` that are spread over `extent`, and gives those that were lost.
    fn touch_again(&mut self, extent: &Extent, bytes: f32, visitor: Visitor) -> f32 {
        if self.kept == 0.0 || bytes == 0.0 {
            return bytes;
        }
        let bits = self.cell_bits;
        let (first, last) = (extent.start >> bits, (extent.end - 1) >> bits);
        let cells = last - first + 1;
        let mut missed = 0.0;
        let mut touch = |cache: &mut SharedCache, index: u32, bytes: f32| {
            missed += cache.touch_cell(extent.buffer, index, bytes, visitor, extent.scattered);
        };
        if cells <= VISITS || bytes * 4.0 > (VISITS << bits) as f32 {
            let density = bytes / extent.range();
            for cell in first..=last {
                let start = extent.start.saturating_sub(cell << bits);
                let end = (extent.end - (cell << bits)).min(1 << bits);
                touch(self, cell, (end - start) as f32 * density);
            }
        } else {
            // Steps of the golden ratio spread the visits evenly, whatever the number of cells.
            self.turn = self.turn.wrapping_add(0x9e37_79b9);
            for visit in 0..VISITS {
                let at = self.turn.wrapping_add(visit * (u32::MAX / VISITS));
                let cell = first + ((u64::from(at) * u64::from(cells)) >> 32) as u32;
                touch(self, cell, bytes / VISITS as f32);
            }
        }
        missed
    }

    /// The same for `words` of which some were new. Only cells with other bytes take a share.
    fn touch_beside_new(
        &mut self,
        words: impl Iterator<Item = Word>,
        bytes: f32,
        visitor: Visitor,
    ) -> f32 {
        if self.kept == 0.0 || bytes == 0.0 {
            return bytes;
        }
        let has_others = |word: &Word| {
            let cell = &self.buffers[word.buffer.index()][self.cell_of(*word) as usize];
            cell.visitor != Some(visitor) || cell.touched < cell.known
        };
        let old: SmallVec<[Word; 16]> = words.filter(has_others).collect();
        let share = bytes / old.iter().map(|word| word.bytes() as f32).sum::<f32>().max(bytes);
        let touch = |word: &Word| {
            let bytes = word.bytes() as f32 * share;
            self.touch_cell(word.buffer, self.cell_of(*word), bytes, visitor, false)
        };
        old.iter().map(touch).sum()
    }

    /// Touches known `bytes` of one cell, and gives those that were lost.
    #[inline]
    fn touch_cell(
        &mut self,
        buffer: BufferId,
        index: u32,
        bytes: f32,
        visitor: Visitor,
        scattered: bool,
    ) -> f32 {
        let mut lost = 0.0;
        self.visit(buffer, index, visitor, scattered, |cell| {
            let distinct = bytes.min(cell.known - cell.touched).max(0.0);
            lost = distinct * (1.0 - cell.chance);
            cell.held += lost;
            distinct
        });
        lost
    }

    /// The part of what was touched `age` bytes ago that is still there.
    fn survival(&self, age: f64) -> f32 {
        (1.0 - (age.min(self.footprint) - self.kept) / self.fade).clamp(0.0, 1.0) as f32
    }

    /// Begins or continues a visit to a cell. `touch` gives the distinct bytes that it adds to it.
    #[inline]
    fn visit(
        &mut self,
        buffer: BufferId,
        index: u32,
        visitor: Visitor,
        scattered: bool,
        touch: impl FnOnce(&mut Cell) -> f32,
    ) {
        let mut cell = *self.cell(buffer, index);
        let returns = cell.visitor == Some(visitor);
        if !returns || (!scattered && self.clock - cell.last > self.kept) {
            let age = self.clock - if returns { cell.last } else { cell.first };
            cell.chance = (cell.held / cell.known).min(1.0) * self.survival(age);
            cell.held = cell.chance * cell.known;
            (cell.visitor, cell.first, cell.touched) = (Some(visitor), self.clock, 0.0);
        }
        let distinct = touch(&mut cell);
        cell.touched += distinct;
        self.clock += f64::from(distinct);
        cell.last = self.clock;
        *self.cell(buffer, index) = cell;
    }
}

/// The bytes that kernels touch and that no transfer can have left in a cache of `capacity` bytes.
/// Each must come from memory or go there, unless the cache starts with it.
pub(crate) fn compulsory_bytes(
    kernels: impl Iterator<Item = Access>,
    transferred: impl Iterator<Item = Access>,
    capacity: u64,
) -> u64 {
    let mut known = Bursts::default();
    for word in transferred.flat_map(|access| last_words(access.buffer, access.span, capacity)) {
        known.insert(word);
    }
    let touched = kernels.flat_map(|access| words(access.buffer, access.span));
    touched.map(|word| u64::from(known.insert(word))).sum()
}
