//! Demands that have been worked out. Most groups of a launch do the same, and meet the caches in one of
//! a few ways.

use std::sync::Arc;

use dovetail_model::Shape;

use super::demand::{Activity, Demand};
use super::extent::Extent;
use super::misses::{Crowding, Passage};

const ENTRIES: usize = 256;

/// All that a demand depends on, as bits: a row for the group, and one for each extent.
type Row = [u64; 4];

#[inline(always)]
fn pair(high: f32, low: f32) -> u64 {
    u64::from(high.to_bits()) << 32 | u64::from(low.to_bits())
}

#[inline(always)]
fn group_row(shape: &Shape, crowding: Crowding, activity: Activity<'_>) -> Row {
    let Crowding { on_unit, on_device, capacity, is_cold } = crowding;
    [
        activity.profile.serial.0,
        // A pass keeps its kernels, so no address is used again.
        Arc::as_ptr(&shape.kernel).addr() as u64,
        u64::from(shape.range.items_per_group()) << 33
            | u64::from(is_cold) << 32
            | u64::from(capacity.to_bits()),
        pair(on_unit, on_device),
    ]
}

#[inline(always)]
fn extent_row((extent, passage): (&Extent, &Passage)) -> Row {
    let Extent { bytes, burst_bytes, loaded, stored, atomic, partial, scattered, .. } = *extent;
    let Passage { held, arrived, missed, evicted, far, atomic_range, is_contended } = *passage;
    let kind = [loaded, stored, atomic, partial, scattered, is_contended]
        .into_iter()
        .fold(0, |all, it| all << 1 | u64::from(it));
    // The upper bits tell the few values of `far` apart.
    let far = u64::from(far.to_bits() >> 8);
    [
        pair(bytes, burst_bytes),
        pair(held, arrived),
        pair(missed, atomic_range),
        u64::from(evicted.to_bits()) << 32 | far << 8 | kind,
    ]
}

#[derive(Default)]
pub(super) struct Memo {
    /// Grown on first use, since most cost models only give best cases.
    entries: Vec<(Vec<Row>, Demand)>,
    /// The latest key, and its place among them.
    key: Vec<Row>,
    place: usize,
}

impl Memo {
    /// The demand that was kept for the same arguments.
    #[inline(always)]
    pub fn find(
        &mut self,
        shape: &Shape,
        crowding: Crowding,
        activity: Activity<'_>,
        passages: &[Passage],
    ) -> Option<Demand> {
        self.key.clear();
        self.key.push(group_row(shape, crowding, activity));
        self.key.extend(activity.extents.iter().zip(passages).map(extent_row));
        let mix =
            |mixed: u64, row: &Row| row.iter().fold(mixed, |it, word| it.rotate_left(11) ^ word);
        let mixed = self.key.iter().fold(0, mix);
        let hash = (mixed ^ mixed >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.place = (hash >> 48) as usize % ENTRIES;
        let (known, demand) = self.entries.get(self.place)?;
        (*known == self.key).then_some(*demand)
    }

    /// Keeps the demand that was last looked for.
    pub fn keep(&mut self, demand: Demand) {
        self.entries.resize_with(ENTRIES, Default::default);
        let entry = &mut self.entries[self.place];
        entry.0.clone_from(&self.key);
        entry.1 = demand;
    }
}
