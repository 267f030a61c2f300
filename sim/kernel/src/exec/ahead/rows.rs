//! Moves the bytes of spans between the memories of two threads.

use dovetail_model::Span;

/// Copies `count` rows of `len` bytes, which start `strides` apart in `to` and in `from`.
fn copy_rows(to: &mut [u8], from: &[u8], Span { len, count, .. }: Span, strides: [u32; 2]) {
    #[inline(always)]
    fn in_blocks<const N: usize>(
        to: &mut [u8],
        from: &[u8],
        len: usize,
        rows: impl Iterator<Item = [usize; 2]>,
    ) {
        for [target, source] in rows {
            let (to, from) = (&mut to[target..][..len], &from[source..][..len]);
            // The last block may overlap the one before.
            for at in (0..len.div_ceil(N)).map(|block| (block * N).min(len - N)) {
                to[at..][..N].copy_from_slice(&from[at..][..N]);
            }
        }
    }
    let rows = (0..count as usize).map(|row| strides.map(|stride| row * stride as usize));
    // A call of `memcpy` would cost more than a short row, and for a long one it takes a string
    // instruction, which is slow on lines that another core holds.
    match len as usize {
        len @ 64.. => in_blocks::<64>(to, from, len, rows),
        len @ 16.. => in_blocks::<16>(to, from, len, rows),
        len @ 4.. => in_blocks::<4>(to, from, len, rows),
        len @ 1.. => in_blocks::<1>(to, from, len, rows),
        0 => {}
    }
}

/// Copies `span` between two buffers.
pub fn copy_span(to: &mut [u8], from: &[u8], span: Span) {
    let start = span.start as usize;
    copy_rows(&mut to[start..], &from[start..], span, [span.stride; 2]);
}

/// The bytes of spans one after another, which another core reads as one stream. The room past
/// their end is kept, so that adding is a plain copy.
#[derive(Default)]
pub struct Packed {
    room: Vec<u8>,
    len: usize,
}

impl Packed {
    pub fn bytes(&self) -> &[u8] {
        &self.room[..self.len]
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Adds the bytes of `buffer` in `span`.
    #[inline]
    pub fn pack(&mut self, span: Span, buffer: &[u8]) {
        let end = self.len + span.len as usize * span.count as usize;
        if self.room.len() < end {
            self.room.resize(end, 0);
        }
        let (to, from) = (&mut self.room[self.len..], &buffer[span.start as usize..]);
        copy_rows(to, from, span, [span.len, span.stride]);
        self.len = end;
    }
}

/// Moves the first of the `packed` bytes to `span` of `buffer`.
#[inline]
pub fn unpack(packed: &mut &[u8], span: Span, buffer: &mut [u8]) {
    copy_rows(&mut buffer[span.start as usize..], packed, span, [span.stride, span.len]);
    *packed = &packed[span.len as usize * span.count as usize..];
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn exactly_the_bytes_of_the_spans_move(
            spans in prop::collection::vec((0..300u32, prop_oneof![0..20u32, 1..300u32], 300..400u32, 1..4u32), 0..6)
        ) {
            let spans = spans.into_iter().map(|(start, len, stride, count)| Span { start, len, stride, count });
            let source: Vec<u8> = (0..1400).map(|at| (at % 251 + 1) as u8).collect();
            let [mut expected, mut copied, mut unpacked] = [[0; 1400]; 3];
            let mut packed = Packed::default();
            for span in spans.clone() {
                span.rows().flatten().for_each(|at| expected[at as usize] = source[at as usize]);
                copy_span(&mut copied, &source, span);
                packed.pack(span, &source);
            }
            let mut rest = packed.bytes();
            spans.for_each(|span| unpack(&mut rest, span, &mut unpacked));
            prop_assert!(copied == expected && unpacked == expected && rest.is_empty());
        }
    }
}
