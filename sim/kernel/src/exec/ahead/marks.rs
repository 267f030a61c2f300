//! The words of a buffer that have been written.

use std::ops::Range;

use dovetail_model::Span;

const WORD: u32 = 4;

/// Clearing a row takes as long as clearing this many bytes of bits in one piece.
const ROW_BYTES: usize = 64;

#[derive(Default)]
pub struct Marks {
    /// Bytes, so that a short row is one unaligned access wherever it starts.
    bits: Vec<u8>,
    spans: Vec<Span>,
    rows: usize,
    /// From the first byte of any of `spans` to the last.
    bounds: Range<u32>,
}

fn byte_of(offset: u32) -> usize {
    (offset / WORD / 8) as usize
}

/// Calls `visit` with each index of [`Marks::bits`] from which `span` has bits in the next eight
/// bytes, and with those bits.
#[inline(always)]
fn for_each_mask(span: Span, mut visit: impl FnMut(usize, u64)) {
    for row in span.rows().filter(|row| !row.is_empty()) {
        let (first, mut index) = (row.start / WORD, byte_of(row.start));
        let (mut mask, mut last) = (u64::MAX << (first % 8), (row.end - 1) / WORD - first / 8 * 8);
        while last >= 64 {
            visit(index, std::mem::replace(&mut mask, u64::MAX));
            (index, last) = (index + 8, last - 64);
        }
        visit(index, mask & u64::MAX >> (63 - last));
    }
}

#[inline(always)]
fn bits_from(bits: &[u8], index: usize) -> u64 {
    bits.get(index..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u64::from_le_bytes(*bytes))
}

impl Marks {
    /// Says whether any word of `span` was marked before.
    pub fn add(&mut self, span: Span) -> bool {
        // With room for a read that starts at the last mark.
        let needed = byte_of(span.end()) + 8;
        if self.bits.len() < needed {
            self.bits.resize(needed, 0);
        }
        let start = if self.is_empty() { span.start } else { self.bounds.start.min(span.start) };
        self.bounds = start..self.bounds.end.max(span.end());
        self.spans.push(span);
        self.rows += span.count as usize;
        let (bits, mut met) = (&mut self.bits[..], 0);
        for_each_mask(span, |index, mask| {
            let old = bits_from(bits, index);
            met |= old & mask;
            bits[index..index + 8].copy_from_slice(&(old | mask).to_le_bytes());
        });
        met != 0
    }

    pub fn meets(&self, span: Span) -> bool {
        let (near, mut met) = (self.bounds.start.saturating_sub(WORD), 0);
        if span.start < self.bounds.end.saturating_add(WORD) && span.end() > near {
            for_each_mask(span, |index, mask| met |= bits_from(&self.bits, index) & mask);
        }
        met != 0
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn clear(&mut self) {
        let marked = byte_of(self.bounds.start)..byte_of(self.bounds.end) + 1;
        if marked.len() < ROW_BYTES * self.rows {
            self.bits[marked].fill(0);
        } else {
            for span in &self.spans {
                for_each_mask(*span, |index, _| self.bits[index..index + 8].fill(0));
            }
        }
        self.spans.clear();
        (self.rows, self.bounds) = Default::default();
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
            spans in prop::collection::vec((prop_oneof![0..40u32, 0..3000u32, 0..90_000u32], prop_oneof![1..9u32, 1..600u32], 610..900u32, 1..3u32), 1..5)
        ) {
            let (mut marks, mut marked) = (Marks::default(), BTreeSet::new());
            for (start, len, stride, count) in spans {
                let span = Span { start, len, stride, count };
                let words: BTreeSet<u32> = span.rows().flatten().map(|byte| byte / 4).collect();
                prop_assert_eq!(marks.meets(span), !words.is_disjoint(&marked));
                prop_assert_eq!(marks.add(span), !words.is_disjoint(&marked));
                marked.extend(words);
            }
            marks.clear();
            prop_assert!(marks.bits.iter().all(|bits| *bits == 0));
        }
    }
}
