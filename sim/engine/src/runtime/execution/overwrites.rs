//! Tells groups of a launch that write the same value to a byte from those that write different
//! ones. Footprints alone show only that they meet.

use dovetail_model::{AccessKind, Buffer, Element, Memory};
use rustc_hash::FxHashSet;

use crate::footprints::{Footprint, Lists, joined};

/// What the groups of one launch have written to one buffer so far.
#[derive(Default)]
struct Shadow {
    /// The launch's task, plus 1.
    writer: u32,
    earlier_writers: FxHashSet<u32>,
    values: Buffer,
    /// A bit for each byte, and the words of it that are not zero.
    written: Vec<u64>,
    dirty: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Overwrites(Vec<Shadow>);

impl Overwrites {
    /// Notes what a group of `task` wrote, and says whether that changed another group's value.
    /// When launches take turns at a buffer the values are lost, and it may have.
    pub fn note(&mut self, task: u32, footprint: Footprint<'_>, memory: &Memory) -> bool {
        let mut differs = false;
        let fewer = joined(footprint).map(|accesses| Lists::of(&accesses));
        let footprint = fewer.as_ref().map_or(footprint, Lists::all);
        for list in footprint.lists().filter(|list| list.kind == AccessKind::Write) {
            self.0.resize_with(self.0.len().max(list.buffer.index() + 1), Shadow::default);
            let (shadow, bytes) = (&mut self.0[list.buffer.index()], memory[list.buffer].bytes());
            if std::mem::replace(&mut shadow.writer, task + 1) != task + 1 {
                differs |= !shadow.earlier_writers.insert(task);
                shadow.restart(bytes.len());
            }
            for row in list.spans().flat_map(|span| span.simplified().rows()) {
                differs |=
                    shadow.write(row.start as usize, &bytes[row.start as usize..row.end as usize]);
            }
        }
        differs
    }

    pub fn forget(&mut self, buffer: usize) {
        if let Some(shadow) = self.0.get_mut(buffer) {
            *shadow = Shadow::default();
        }
    }
}

impl Shadow {
    fn restart(&mut self, len: usize) {
        if self.values.bytes().len() != len {
            (self.values, self.written) =
                (Buffer::zeroed("", Element::U8, len), vec![0; len.div_ceil(64)]);
        }
        self.dirty.drain(..).for_each(|word| self.written[word as usize] = 0);
    }

    #[inline]
    fn write(&mut self, start: usize, bytes: &[u8]) -> bool {
        let (end, mut differs) = (start + bytes.len(), false);
        let values = self.values.bytes_mut();
        for word in start / 64..end.div_ceil(64) {
            let (low, high) = (start.saturating_sub(word * 64), (end - word * 64).min(64));
            let mask = u64::MAX.unbounded_shr((64 + low - high) as u32) << low;
            let mut again = self.written[word] & mask;
            while again != 0 {
                let byte = word * 64 + again.trailing_zeros() as usize;
                differs |= values[byte] != bytes[byte - start];
                again &= again - 1;
            }
            if self.written[word] == 0 {
                self.dirty.push(word as u32);
            }
            self.written[word] |= mask;
        }
        values[start..end].copy_from_slice(bytes);
        differs
    }
}
