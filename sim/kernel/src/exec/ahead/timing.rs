//! Whether a kernel's groups are worth giving to other threads.

use std::time::{Duration, Instant};

use crate::launch::Launch;

/// Quicker groups take as long to commit as to run, and less work is not worth a batch.
const LEAST_GROUP: Duration = Duration::from_nanos(500);
const LEAST_BATCH: Duration = Duration::from_micros(20);
/// Reading the clock would slow groups quicker than this, so only one in `SAMPLED` is timed.
const QUICK: Duration = Duration::from_micros(8);
const SAMPLED: u32 = 8;
/// A group that ran ahead in vain costs as much as this many that stay on one thread make up for.
const WASTE: usize = 16;
const MOST_DEBT: usize = 4 * WASTE;

#[derive(Default)]
pub struct Timing {
    /// The running mean of a group's time.
    each: Duration,
    runs: u32,
    debt: usize,
}

impl Timing {
    pub fn time<T>(&mut self, run: impl FnOnce() -> T) -> T {
        self.runs = self.runs.wrapping_add(1);
        self.debt = self.debt.saturating_sub(1);
        if self.runs > SAMPLED && self.each < QUICK && !self.runs.is_multiple_of(SAMPLED) {
            return run();
        }
        let started = Instant::now();
        let (result, elapsed) = (run(), started.elapsed());
        // The first groups meet cold caches, and any may be interrupted.
        self.each = match self.runs {
            1 => elapsed,
            2 | 3 => elapsed.min(self.each),
            _ => (7 * self.each + elapsed.min(4 * self.each + LEAST_GROUP)) / 8,
        };
        result
    }

    /// A group's time, if this many are worth a batch.
    pub fn worth_sharing(&self, groups: usize) -> Option<Duration> {
        let all = self.each.saturating_mul(groups as u32);
        (self.each >= LEAST_GROUP && all >= LEAST_BATCH && !self.is_resting()).then_some(self.each)
    }

    pub fn is_resting(&self) -> bool {
        self.debt > MOST_DEBT
    }

    pub fn rest_for(&mut self, groups: usize) {
        self.debt = self.debt.max(MOST_DEBT + groups);
    }

    pub fn note_useful(&mut self) {
        self.debt = self.debt.saturating_sub(WASTE / 4);
    }

    pub fn note_wasted(&mut self, groups: usize) {
        self.debt += WASTE * groups;
    }
}

/// The most helpers that the one thread which commits can keep up with.
pub fn helpers(each: Duration, groups: usize) -> usize {
    (each.div_duration_f32(2 * LEAST_GROUP) as usize).clamp(1, groups)
}

/// The groups of a launch that have started.
pub struct Started {
    bits: Vec<u64>,
    left: u64,
}

impl Started {
    pub fn new(launch: &Launch) -> Started {
        let left = launch.shape.range.groups();
        Started { bits: vec![0; left.div_ceil(64) as usize], left }
    }

    pub fn has(&self, group: u32) -> bool {
        self.bits[group as usize / 64] >> (group % 64) & 1 == 1
    }

    /// True if `group` was the last.
    pub fn start(&mut self, group: u32) -> bool {
        self.left -= u64::from(!self.has(group));
        self.bits[group as usize / 64] |= 1 << (group % 64);
        self.left == 0
    }
}
