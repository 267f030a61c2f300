//! Exact sets of the pieces in which memory moves data.

use std::ops::Range;

use dovetail_model::{BufferId, Span};

use super::extent::{BURST, closed_up};

/// Bytes that one word of a set stands for.
pub(super) const WORD_BYTES: u32 = 64 * BURST;

/// Some of the bursts in `WORD_BYTES` of a buffer.
#[derive(Clone, Copy)]
pub(super) struct Word {
    pub buffer: BufferId,
    pub index: u32,
    mask: u64,
}

impl Word {
    pub fn bytes(self) -> u32 {
        self.mask.count_ones() * BURST
    }
}

/// The bursts that `span` touches, rising.
pub(super) fn words(buffer: BufferId, span: Span) -> impl DoubleEndedIterator<Item = Word> + Clone {
    let span =
        if span.len == 0 || span.count == 0 { Span::contiguous(0, 0) } else { closed_up(span) };
    let rows = if span.len == 0 { 0..0 } else { 0..span.count };
    rows.flat_map(move |row| {
        let start = span.start + row * span.stride;
        words_of_row(buffer, start..start + span.len)
    })
}

fn words_of_row(
    buffer: BufferId,
    row: Range<u32>,
) -> impl DoubleEndedIterator<Item = Word> + Clone {
    let (first, last) = (row.start / BURST, (row.end - 1) / BURST);
    (first / 64..last / 64 + 1).map(move |index| {
        let (low, high) = (first.saturating_sub(index * 64), (last - index * 64).min(63));
        Word { buffer, index, mask: (u64::MAX << low) & (u64::MAX >> (63 - high)) }
    })
}

/// The last of the [`words`] of `span` that fit in `capacity` bytes: all that a cache can keep of it.
pub(super) fn last_words(
    buffer: BufferId,
    span: Span,
    capacity: u64,
) -> impl Iterator<Item = Word> {
    words(buffer, span).rev().scan(capacity, |room, word| {
        *room = room.checked_sub(word.bytes().into())?;
        Some(word)
    })
}

/// A bit for each burst of each buffer.
#[derive(Default)]
pub(super) struct Bursts(Vec<Vec<u64>>);

impl Bursts {
    /// The bytes of `word` that are not in the set.
    pub fn lacks(&self, word: Word) -> u32 {
        let bits = self.0.get(word.buffer.index()).and_then(|all| all.get(word.index as usize));
        (word.mask & !bits.unwrap_or(&0)).count_ones() * BURST
    }

    /// Adds `word`, and gives the bytes that are new.
    #[inline]
    pub fn insert(&mut self, word: Word) -> u32 {
        let bits = grown(grown(&mut self.0, word.buffer.index()), word.index as usize);
        (word.mask & !std::mem::replace(bits, *bits | word.mask)).count_ones() * BURST
    }

    /// Takes `word` out, and gives the bytes that were there.
    #[inline]
    pub fn remove(&mut self, word: Word) -> u32 {
        let all = self.0.get_mut(word.buffer.index());
        let Some(bits) = all.and_then(|all| all.get_mut(word.index as usize)) else { return 0 };
        (word.mask & std::mem::replace(bits, *bits & !word.mask)).count_ones() * BURST
    }
}

/// The entry at `index` of a table that grows on demand.
#[inline]
pub(super) fn grown<T: Default>(table: &mut Vec<T>, index: usize) -> &mut T {
    if table.len() <= index {
        table.resize_with(index + 1, T::default);
    }
    &mut table[index]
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
        fn new_bytes_are_those_of_a_plain_set(spans in prop::collection::vec((0..9000u32, 0..300u32, 0..700u32, 0..20u32), 1..6)) {
            let (mut bursts, mut plain) = (Bursts::default(), BTreeSet::new());
            for (start, len, stride, count) in spans {
                let span = Span { start, len, stride, count };
                let expected = span.rows().flatten().filter(|byte| plain.insert(byte / 64)).count() * 64;
                let found: u32 = words(BufferId(1), span).map(|word| bursts.insert(word)).sum();
                prop_assert_eq!(found as usize, expected);
            }
        }
    }
}
