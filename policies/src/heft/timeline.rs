use std::collections::{BTreeMap, VecDeque};

use dovetail_engine::Time;

/// The idle stretches of a device that are kept for inserting groups.
const MOST_GAPS: usize = 32;

/// When a device's slots are free, in the plan so far.
pub(super) struct Timeline {
    /// How many slots fall free at each time.
    free: BTreeMap<Time, u32>,
    gaps: VecDeque<(Time, Time)>,
}

impl Timeline {
    pub fn new(slots: u32) -> Timeline {
        Timeline { free: BTreeMap::from([(Time::ZERO, slots)]), gaps: VecDeque::new() }
    }

    pub fn earliest(&self, ready: Time, time: Time) -> Time {
        let inserted = self
            .gaps
            .iter()
            .map(|&(from, to)| (from.max(ready), to))
            .filter(|&(start, to)| start + time <= to);
        let appended = self.free.keys().next().map_or(ready, |&free| free.max(ready));
        inserted.map(|(start, _)| start).fold(appended, Time::min)
    }

    pub fn book(&mut self, start: Time, end: Time) {
        let gap = self
            .gaps
            .iter()
            .position(|&(from, to)| from <= start && end <= to)
            .and_then(|at| self.gaps.remove(at));
        if let Some((from, to)) = gap {
            self.add_gap(from, start);
            self.add_gap(end, to);
        } else if let Some((&from, slots)) = self.free.range_mut(..=start).next_back() {
            *slots -= 1;
            if *slots == 0 {
                self.free.remove(&from);
            }
            *self.free.entry(end).or_default() += 1;
            self.add_gap(from, start);
        }
    }

    fn add_gap(&mut self, from: Time, to: Time) {
        if from < to {
            self.gaps.push_back((from, to));
            self.gaps.drain(..self.gaps.len().saturating_sub(MOST_GAPS));
        }
    }
}
