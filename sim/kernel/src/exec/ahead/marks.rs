//! The words of a buffer that have been written.

use dovetail_model::Span;

const WORD: u32 = 4;

#[derive(Default)]
pub struct Marks {
    bits: Vec<u64>,
    /// Those of `bits` that are not zero.
    used: Vec<u32>,
}

/// Calls `visit` with each index of [`Marks::bits`] that `span` reaches, and the bits there.
#[inline(always)]
fn for_each_mask(span: Span, mut visit: impl FnMut(usize, u64)) {
    for row in span.rows().filter(|row| !row.is_empty()) {
        let (first, last) = (row.start / WORD, (row.end - 1) / WORD);
        let mut mask = u64::MAX << (first % 64);
        for index in first / 64..last / 64 {
            visit(index as usize, std::mem::replace(&mut mask, u64::MAX));
        }
        visit(last as usize / 64, mask & u64::MAX >> (63 - last % 64));
    }
}

impl Marks {
    /// Says whether any word of `span` was marked before.
    pub fn add(&mut self, span: Span) -> bool {
        let needed = (span.end() / WORD / 64) as usize + 1;
        if self.bits.len() < needed {
            self.bits.resize(needed, 0);
        }
        let mut met = 0;
        for_each_mask(span, |index, mask| {
            let bits = &mut self.bits[index];
            if *bits == 0 {
                self.used.push(index as u32);
            }
            met |= *bits & mask;
            *bits |= mask;
        });
        met != 0
    }

    pub fn meets(&self, span: Span) -> bool {
        let mut met = 0;
        if !self.used.is_empty() {
            for_each_mask(span, |index, mask| met |= self.bits.get(index).unwrap_or(&0) & mask);
        }
        met != 0
    }

    pub fn is_empty(&self) -> bool {
        self.used.is_empty()
    }

    pub fn clear(&mut self) {
        self.used.drain(..).for_each(|index| self.bits[index as usize] = 0);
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
        fn spans_meet_where_they_share_a_word(
            spans in prop::collection::vec((0..3000u32, 1..600u32, 600..900u32, 1..3u32), 1..5)
        ) {
            let (mut marks, mut marked) = (Marks::default(), BTreeSet::new());
            for (start, len, stride, count) in spans {
                let span = Span { start, len, stride, count };
                let words: BTreeSet<u32> = span.rows().flatten().map(|byte| byte / 4).collect();
                prop_assert_eq!(marks.meets(span), !words.is_disjoint(&marked));
                marks.add(span);
                marked.extend(words);
            }
            marks.clear();
            prop_assert!(marks.bits.iter().all(|bits| *bits == 0));
        }
    }
}
