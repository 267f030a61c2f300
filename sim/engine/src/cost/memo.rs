//! Demands that have been worked out. Most groups of a launch do the same, and meet the caches in one of
//! a few ways.

use std::sync::Arc;

use dovetail_model::Shape;
use smallvec::SmallVec;

use super::demand::{Activity, Demand};
use super::extent::Extent;
use super::misses::{Crowding, Passage};

const ENTRIES: usize = 256;

/// All that a demand depends on, as bits.
pub(super) type Key = SmallVec<[u64; 24]>;

#[inline(always)]
pub(super) fn key(
    shape: &Shape,
    crowding: Crowding,
    activity: Activity<'_>,
    passages: &[Passage],
) -> Key {
    let pair = |high: f32, low: f32| u64::from(high.to_bits()) << 32 | u64::from(low.to_bits());
    let Crowding { on_unit, on_device, capacity, is_cold } = crowding;
    let mut key = Key::from_slice(&[
        activity.profile.serial.0,
        // A pass keeps its kernels, so no address is used again.
        Arc::as_ptr(&shape.kernel).addr() as u64,
        u64::from(shape.range.items_per_group()) << 33
            | u64::from(is_cold) << 32
            | u64::from(capacity.to_bits()),
        pair(on_unit, on_device),
    ]);
    for (extent, passage) in activity.extents.iter().zip(passages) {
        let Extent { bytes, burst_bytes, loaded, stored, atomic, partial, scattered, .. } = *extent;
        let kind = [loaded, stored, atomic, partial, scattered]
            .into_iter()
            .fold(0, |all, it| all << 1 | u64::from(it));
        let Passage { held, arrived, missed, evicted, far, atomic_range } = *passage;
        key.extend_from_slice(&[
            pair(bytes, burst_bytes),
            pair(held, arrived),
            pair(missed, atomic_range),
            u64::from(evicted.to_bits()) << 32 | ((far * 256.0) as u64) << 8 | kind,
        ]);
    }
    key
}

/// Grown on first use, since most cost models only give best cases.
#[derive(Default)]
pub(super) struct Memo(Vec<(Key, Demand)>);

impl Memo {
    /// What `work_out` gives, or gave for the same `key`, which must not be empty.
    #[inline(always)]
    pub fn get(&mut self, key: &Key, work_out: impl FnOnce() -> Demand) -> Demand {
        if self.0.is_empty() {
            self.0.resize_with(ENTRIES, Default::default);
        }
        let mixed = key.iter().fold(0u64, |mixed, word| mixed.rotate_left(11) ^ word);
        let hash = (mixed ^ mixed >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (known, demand) = &mut self.0[(hash >> 48) as usize % ENTRIES];
        if known[..] != key[..] {
            *demand = work_out();
            known.clear();
            known.extend_from_slice(key);
        }
        *demand
    }
}
