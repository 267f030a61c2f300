//! Which memories hold a valid copy of which bytes. It only prices transfers: a buffer has one
//! copy of its values.

use std::collections::BTreeMap;
use std::ops::Range;

use dovetail_model::{BufferId, Time};

/// The host's memory. Memory `d + 1` is the own memory of device `d`.
pub(crate) const HOST: usize = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Copies {
    /// A bit for each memory.
    valid: u64,
    /// The memory that got the newest copy, and when it arrives there.
    newest: (usize, Time),
}

/// For each buffer, the state from each offset up to the next. Initial contents are everywhere.
#[derive(Default)]
pub(crate) struct Residency(Vec<BTreeMap<u32, Copies>>);

impl Residency {
    /// Adds to `missing`, by the memory to take them from, the bytes of `row` that `memory` lacks.
    /// Gives the time at which the rest is there.
    pub fn lacking(
        &mut self,
        buffer: BufferId,
        row: Range<u32>,
        memory: usize,
        missing: &mut [u64],
    ) -> Time {
        let stretches = self.of(buffer);
        let (mut end, mut arrival) = (row.end, Time::ZERO);
        for (&start, copies) in stretches.range(..row.end).rev() {
            if copies.valid >> memory & 1 == 0 {
                missing[copies.valid.trailing_zeros() as usize] +=
                    u64::from(end - start.max(row.start));
            } else if copies.newest.0 == memory {
                arrival = arrival.max(copies.newest.1);
            }
            if start <= row.start {
                break;
            }
            end = start;
        }
        arrival
    }

    /// `memory` has a copy of `row` from `arrival` on.
    pub fn copied(&mut self, buffer: BufferId, row: Range<u32>, memory: usize, arrival: Time) {
        let stretches = self.cut(buffer, &row);
        for (_, copies) in
            stretches.range_mut(row).filter(|(_, copies)| copies.valid >> memory & 1 == 0)
        {
            *copies = Copies { valid: copies.valid | 1 << memory, newest: (memory, arrival) };
        }
    }

    /// Only the memories in the mask `valid` hold `row`.
    pub fn written(&mut self, buffer: BufferId, row: Range<u32>, valid: u64) {
        let fresh = Copies { valid, newest: (HOST, Time::ZERO) };
        let last = self.of(buffer).range(..row.end).next_back();
        if row.is_empty()
            || last.is_some_and(|(&start, copies)| start <= row.start && *copies == fresh)
        {
            return;
        }
        let stretches = self.cut(buffer, &row);
        stretches.extract_if(row.clone(), |_, _| true).for_each(drop);
        if stretches.range(..row.start).next_back().is_none_or(|(_, before)| *before != fresh) {
            stretches.insert(row.start, fresh);
        }
        if stretches[&row.end] == fresh {
            stretches.remove(&row.end);
        }
    }

    fn of(&mut self, buffer: BufferId) -> &mut BTreeMap<u32, Copies> {
        let everywhere =
            || BTreeMap::from([(0, Copies { valid: u64::MAX, newest: (HOST, Time::ZERO) })]);
        self.0.resize_with(self.0.len().max(buffer.index() + 1), everywhere);
        &mut self.0[buffer.index()]
    }

    /// The buffer's stretches, with one starting at each end of `row`.
    fn cut(&mut self, buffer: BufferId, row: &Range<u32>) -> &mut BTreeMap<u32, Copies> {
        let stretches = self.of(buffer);
        for offset in [row.start, row.end] {
            if let Some((_, &copies)) = stretches.range(..=offset).next_back() {
                stretches.insert(offset, copies);
            }
        }
        stretches
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn agrees_with_a_mask_for_each_byte(steps in prop::collection::vec((0..30u32, 1..10u32, 0..3usize, any::<bool>()), 0..40)) {
            let (mut residency, mut masks) = (Residency::default(), [7u64; 40]);
            for (start, len, memory, writes) in steps {
                let bytes = &mut masks[start as usize..][..len as usize];
                if writes {
                    residency.written(BufferId(0), start..start + len, 1 << memory);
                    bytes.fill(1 << memory);
                } else {
                    let mut missing = [0; 3];
                    residency.lacking(BufferId(0), start..start + len, memory, &mut missing);
                    let expected = bytes.iter().filter(|mask| *mask >> memory & 1 == 0).count();
                    prop_assert_eq!(missing.iter().sum::<u64>(), expected as u64);
                    residency.copied(BufferId(0), start..start + len, memory, Time::ZERO);
                    bytes.iter_mut().for_each(|mask| *mask |= 1 << memory);
                }
            }
        }
    }
}
