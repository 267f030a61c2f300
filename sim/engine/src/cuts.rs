//! A set of offsets that cut a line into stretches, and the number of the stretch at each.

use std::ops::Range;

/// Cuts that are still being added. It takes a bit for each place where one could be.
#[derive(Default)]
pub(crate) struct CutsBuilder {
    /// Every cut is a multiple of 2 to this power.
    shift: u32,
    bits: Vec<u64>,
}

impl CutsBuilder {
    /// For cuts up to `end`, none of which has a lower bit set than `low_bits` has.
    pub fn new(end: u32, low_bits: u32) -> CutsBuilder {
        let shift = low_bits.trailing_zeros().min(31);
        CutsBuilder { shift, bits: vec![0; (end >> shift) as usize / 64 + 1] }
    }

    /// Cuts at both ends of `range`.
    #[inline]
    pub fn add(&mut self, range: Range<u32>) {
        for offset in [range.start, range.end] {
            let bit = (offset >> self.shift) as usize;
            self.bits[bit / 64] |= 1 << (bit % 64);
        }
    }

    /// Numbers the stretches from `first` on. Each cut starts one.
    pub fn build(self, first: usize) -> Cuts {
        let mut end = first;
        let before = |bits: &u64| {
            end += bits.count_ones() as usize;
            end as u32 - bits.count_ones()
        };
        let before = self.bits.iter().map(before).collect();
        Cuts { shift: self.shift, bits: self.bits, before, len: end - first }
    }
}

pub(crate) struct Cuts {
    shift: u32,
    bits: Vec<u64>,
    /// The number of the first stretch in each word of `bits`.
    before: Vec<u32>,
    len: usize,
}

impl Cuts {
    pub fn len(&self) -> usize {
        self.len
    }

    /// The cuts, rising.
    pub fn offsets(&self) -> impl Iterator<Item = u32> + '_ {
        (0u32..).zip(&self.bits).flat_map(move |(word, bits)| {
            let rest = std::iter::successors(Some(*bits), |bits| Some(bits & bits.wrapping_sub(1)));
            let set = rest.take_while(|bits| *bits != 0).map(u64::trailing_zeros);
            set.map(move |bit| (word * 64 + bit) << self.shift)
        })
    }

    /// The stretches that make up `range`, which starts and ends at cuts.
    #[inline]
    pub fn stretches(&self, range: Range<u32>) -> Range<usize> {
        let number = |offset: u32| {
            let bit = (offset >> self.shift) as usize;
            let below = self.bits[bit / 64] & ((1 << (bit % 64)) - 1);
            (self.before[bit / 64] + below.count_ones()) as usize
        };
        number(range.start)..number(range.end)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn agrees_with_a_sorted_set(ranges in prop::collection::vec((0..300u32, 1..90u32), 0..40), shift in 0..4u32, first in 0..9usize) {
            let ranges: Vec<_> = ranges.iter().map(|(start, len)| start << shift..(start + len) << shift).collect();
            let mut builder = CutsBuilder::new(390 << shift, 1 << shift);
            ranges.iter().for_each(|range| builder.add(range.clone()));
            let cuts = builder.build(first);
            let expected: BTreeSet<u32> = ranges.iter().flat_map(|range| [range.start, range.end]).collect();
            prop_assert!(cuts.offsets().eq(expected.iter().copied()) && cuts.len() == expected.len());
            let number = |offset| first + expected.range(..offset).count();
            for range in ranges {
                prop_assert_eq!(cuts.stretches(range.clone()), number(range.start)..number(range.end));
            }
        }
    }
}
