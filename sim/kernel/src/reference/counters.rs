//! The definition of every field of [`Counters`].

use std::collections::{BTreeMap, BTreeSet};

use dovetail_ir::price::{BlockPrice, Marks, ONE};
use dovetail_model::outline::TALLIES;
use dovetail_model::{Class, Counters, Tensor};

use crate::address_map::Store;
use crate::executable::{MemoryOp, TEXTURE_PASSES};

pub const WARP: usize = 32;

/// A work-item, and the offset at which it accesses a store.
pub type Lane = (usize, u64);

/// As [`BlockPrice::path`] gives it.
type Path = [u64; 5];

/// The prices of the blocks that a group has run, in fractions of an instruction.
#[derive(Default)]
pub struct Prices {
    issued: [u64; Class::COUNT],
    tensor: [u64; Tensor::COUNT],
    /// Since the last report.
    tallies: [[u64; 2]; TALLIES],
    /// The time of all warps, in dependent instructions.
    pub elapsed: u64,
    of_items: u64,
    of_looping_items: u64,
    /// Up to the last barrier, and then what each warp has run since.
    path: Path,
    since_barrier: BTreeMap<usize, Path>,
    /// In whole instructions: what earlier slices have reported.
    reported: Counters,
}

impl Prices {
    /// `items` run a block. Gives the price for all their warps.
    pub fn add(&mut self, price: &BlockPrice, marks: &Marks, items: &[usize]) -> u64 {
        let instructions: u32 = price.issued.iter().sum();
        let warps: BTreeSet<usize> = items.iter().map(|item| item / WARP).collect();
        for warp in &warps {
            add(&mut self.issued, price.issued);
            add(&mut self.tensor, price.tensor);
            add(self.since_barrier.entry(*warp).or_default(), price.path());
        }
        for &(tally, times) in marks {
            let runs = [warps.len(), items.len()].map(|runs| runs as u64 * u64::from(times));
            add(&mut self.tallies[usize::from(tally)], runs);
        }
        let of_items = u64::from(instructions) * items.len() as u64;
        self.of_items += of_items;
        self.elapsed += u64::from(instructions.max(price.depth)) * warps.len() as u64;
        self.of_looping_items += if price.looped { of_items } else { 0 };
        u64::from(instructions) * warps.len() as u64
    }

    /// Up to now, by way of the first warp that has issued most since the last barrier.
    fn slowest_path(&self) -> Path {
        let busiest = self.since_barrier.values().rev().max_by_key(|path| path[0]);
        let mut path = self.path;
        add(&mut path, busiest.copied().unwrap_or_default());
        path
    }

    pub fn pass_barrier(&mut self) {
        self.path = self.slowest_path();
        self.since_barrier.clear();
    }

    /// Sets in `slice` what the totals, rounded up, have gained since the last report.
    pub fn report(&mut self, slice: &mut Counters) {
        let gain = |total: u64, reported: &mut u64| {
            let gain = total.div_ceil(ONE.into()).saturating_sub(*reported);
            *reported += gain;
            gain
        };
        let ([instructions, depth, global, fresh, local], old) =
            (self.slowest_path(), &mut self.reported);
        slice.issued =
            std::array::from_fn(|class| gain(self.issued[class], &mut old.issued[class]));
        slice.tensor = std::array::from_fn(|at| gain(self.tensor[at], &mut old.tensor[at]));
        slice.tallies = std::mem::take(&mut self.tallies);
        slice.item_instructions = gain(self.of_items, &mut old.item_instructions);
        slice.looped_item_instructions =
            gain(self.of_looping_items, &mut old.looped_item_instructions);
        slice.path_instructions = gain(instructions, &mut old.path_instructions);
        slice.path_depth = gain(depth, &mut old.path_depth);
        slice.path_global_rounds = gain(global, &mut old.path_global_rounds);
        slice.path_fresh_rounds = gain(fresh, &mut old.path_fresh_rounds);
        slice.path_local_rounds = gain(local, &mut old.path_local_rounds);
    }
}

fn add<const N: usize>(totals: &mut [u64; N], more: [impl Into<u64>; N]) {
    totals.iter_mut().zip(more).for_each(|(total, more)| *total += more.into());
}

/// Counts an access, all of which is taken to go to the store of its first work-item. A work-item's
/// first byte stands for all that one instruction of a device moves, since that is aligned. Of
/// an atomic, only the `changing` work-items can change memory.
pub fn count_access(
    op: &MemoryOp,
    store: Store,
    lanes: &[Lane],
    changing: &[usize],
    counters: &mut Counters,
) {
    let (width, pieces) = (u64::from(op.width), u64::from(op.pieces));
    for warp in warps(lanes) {
        match store {
            _ if op.atomic.is_some() && op.uncounted => {}
            _ if op.atomic.is_some() => count_atomic(op, store, warp, lanes, changing, counters),
            Store::Private if !op.from_constant_bank => {
                let sectors: BTreeSet<_> =
                    warp.iter().map(|(item, at)| (at / 4, item / 8)).collect();
                let words = if op.kind.writes() { op.bytes.div_ceil(4) } else { 0 };
                counters.private_sectors_stored += sectors.len() as u64 * u64::from(words);
                counters.extra_passes += distinct(warp, 4).len() as u64 - 1;
            }
            _ if op.uncounted => {}
            _ if op.from_constant_bank => {
                counters.constant_passes += distinct(warp, 4).len() as u64 * pieces
            }
            Store::Private | Store::Constant(_) => {}
            Store::Local => {
                counters.local_accesses += pieces;
                counters.local_passes += passes(warp).max(width / 8) * pieces;
            }
            Store::Global(_) => {
                count_global(op.kind.writes(), warp, width / 4, pieces, counters);
                let sectors = distinct(warp, 32).len() as u64;
                let fresh = sectors * pieces * u64::from(op.fresh_eighths);
                let phases = (sectors / (4 * passes(warp).max(width / 4))).max(1);
                counters.fresh_eighths += fresh;
                counters.shared_eighths += fresh * u64::from(op.is_shared);
                counters.staggered_eighths += fresh * if op.fresh_eighths < 8 { phases } else { 1 };
                counters.sectors_stored_again += sectors * u64::from(op.following);
            }
        }
    }
}

/// Counts the accesses to an image, as those of one word for each work-item.
pub fn count_pixels(writes: bool, lanes: &[Lane], counters: &mut Counters) {
    warps(lanes).for_each(|warp| count_global(writes, warp, TEXTURE_PASSES.into(), 1, counters));
}

/// Each piece takes at `least` so many passes.
fn count_global(writes: bool, warp: &[Lane], least: u64, pieces: u64, counters: &mut Counters) {
    let [sectors, lines] = [32, 128].map(|size| distinct(warp, size).len() as u64 * pieces);
    counters.lines += lines;
    counters.global_passes += passes(warp).max(least) * pieces;
    if writes {
        counters.sectors_stored += sectors;
        counters.lines_stored += lines;
    } else {
        counters.sectors_loaded += sectors;
    }
}

fn count_atomic(
    op: &MemoryOp,
    store: Store,
    warp: &[Lane],
    group: &[Lane],
    changing: &[usize],
    counters: &mut Counters,
) {
    let made = if op.per_warp { &warp[..1] } else { warp };
    let offsets = made.iter().map(|(_, offset)| *offset);
    match store {
        Store::Global(_) => {
            counters.global_atomics += warp.len() as u64;
            counters.sectors_updated += distinct(made, 32).len() as u64;
            counters.global_atomic_passes += most_alike(offsets);
        }
        Store::Local if op.retries => {
            let changes = |other: &[Lane]| other.iter().any(|(item, _)| changing.contains(item));
            let rivals =
                warps(group).filter(|it| it[0].1 == warp[0].1 && changes(it)).count() as u64;
            let [tries, passes] = MemoryOp::with_retries(most_alike(offsets), rivals, passes(made));
            counters.local_atomic_tries += tries;
            counters.local_atomic_passes += passes;
        }
        Store::Local if op.counts => counters.local_atomic_passes += passes(made),
        Store::Local => counters.local_atomic_passes += most_alike(offsets.map(|at| at / 4 % 32)),
        Store::Private | Store::Constant(_) => {}
    }
}

fn warps(lanes: &[Lane]) -> impl Iterator<Item = &[Lane]> {
    lanes.chunk_by(|a, b| a.0 / WARP == b.0 / WARP)
}

/// The pieces of `size` bytes that a warp goes to.
fn distinct(warp: &[Lane], size: u64) -> BTreeSet<u64> {
    warp.iter().map(|(_, offset)| offset / size).collect()
}

/// The most distinct words in one of 32 banks.
fn passes(warp: &[Lane]) -> u64 {
    most_alike(distinct(warp, 4).into_iter().map(|word| word % 32))
}

/// How often the commonest of `keys` occurs.
pub fn most_alike(keys: impl Iterator<Item = u64>) -> u64 {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_insert(0) += 1);
    counts.into_values().max().unwrap_or(0)
}
