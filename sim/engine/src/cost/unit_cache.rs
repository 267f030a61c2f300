//! A unit's own cache, as the extents that its last groups touched.

use dovetail_model::BufferId;

use super::extent::Extent;

const REMEMBERED: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    start: u32,
    end: u32,
    pitch: u32,
    /// Bytes between `start` and `end` that were brought in.
    bytes: f32,
    /// The groups that had started on the unit when it came in.
    since: u32,
}

impl Entry {
    /// The part of `extent` that this entry holds.
    fn part_of(&self, extent: &Extent, capacity: f32) -> f32 {
        let common = self.end.min(extent.end) - self.start.max(extent.start);
        let density = self.bytes.min(capacity) / (self.end - self.start) as f32;
        let across = if self.pitch != 0 && self.pitch == extent.pitch {
            // Tiles side by side have the same range, and share only some columns.
            let apart = self.start.abs_diff(extent.start) % self.pitch;
            let apart = apart.min(self.pitch - apart) as f32;
            let width = extent.bytes / (extent.range() / self.pitch as f32).ceil();
            (1.0 - apart / width).max(0.0) * (capacity / self.bytes).min(1.0)
        } else {
            density.min(1.0)
        };
        common as f32 / extent.range() * across
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct UnitCache {
    entries: [Entry; REMEMBERED],
    /// For each: its buffer, the launch that brought it in, and the clock when it was last used. They
    /// lie apart so that all eight are compared at once.
    buffers: [BufferId; REMEMBERED],
    launches: [u32; REMEMBERED],
    used: [f64; REMEMBERED],
    /// Bytes brought in so far.
    clock: f64,
    groups: u32,
}

impl UnitCache {
    /// Comes before a group's extents.
    pub fn start_group(&mut self) {
        self.groups = self.groups.wrapping_add(1);
    }

    /// Brings `extent` in. Gives the part of it that other groups have asked for, and the part of it
    /// that has arrived, where so many groups are `resident`. A launch finds nothing of another.
    #[inline]
    pub fn touch(
        &mut self,
        extent: &Extent,
        launch: u32,
        capacity: f32,
        resident: f32,
    ) -> [f32; 2] {
        let (mut held, mut arrived, mut kin) = (0.0, 0.0, None);
        let is_own =
            |at: usize| (self.buffers[at] == extent.buffer) & (self.launches[at] == launch);
        let mut own = (0..REMEMBERED).fold(0u8, |own, at| own | u8::from(is_own(at)) << at);
        while own != 0 {
            let index = own.trailing_zeros() as usize % REMEMBERED;
            own &= own - 1;
            let entry = &self.entries[index];
            let meets = entry.start <= extent.end && extent.start <= entry.end && entry.end > 0;
            if !meets || self.clock - self.used[index] > capacity.into() {
                continue;
            }
            let part = entry.part_of(extent, capacity);
            held = part.max(held);
            if self.groups.wrapping_sub(entry.since) as f32 >= resident {
                arrived = part.max(arrived);
            }
            // One entry stands for a table, for a tile used again, or for rows that follow on.
            if entry.pitch == extent.pitch && (extent.pitch == 0 || part > 0.9) {
                kin = Some(index);
            }
        }
        let missed = extent.bytes * (1.0 - held);
        let used = self.clock + 1.0;
        self.clock += f64::from(missed) + 1.0;
        let Extent { buffer, start, end, pitch, bytes, .. } = *extent;
        match kin {
            Some(index) => {
                let entry = &mut self.entries[index];
                (entry.start, entry.end) = (entry.start.min(start), entry.end.max(end));
                (entry.bytes, self.used[index]) = (entry.bytes + missed, used);
            }
            None => {
                // The bits of numbers that are not negative are in their order.
                let oldest = (0..REMEMBERED).min_by_key(|at| self.used[*at].to_bits()).unwrap_or(0);
                self.entries[oldest] = Entry { start, end, pitch, bytes, since: self.groups };
                (self.buffers[oldest], self.launches[oldest]) = (buffer, launch);
                self.used[oldest] = used;
            }
        }
        [held, arrived]
    }
}
