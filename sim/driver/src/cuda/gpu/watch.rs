//! The server's end of `--watch-host`: it has pages of the program protected, and reads the log of
//! the touches there.

use std::ops::Range;

use crate::process::{BadAddress, Process};
use crate::wire::{self, LOG_HEAD_WORDS, MOST_TOUCHES, TOUCH_WORDS};

const PAGE: u64 = 4096;

/// An access of the host. Only its first byte is known.
#[derive(Clone, Copy)]
pub struct Touch {
    pub address: u64,
    pub instruction: u64,
    pub writes: bool,
    /// Whether later touches of its page went unseen.
    pub opens: bool,
    pub is_librarys: bool,
}

#[derive(Default)]
pub struct Watch {
    /// The address of the log, and how many of its touches have been taken.
    log: Option<u64>,
    taken: u64,
    /// What holds all memory that may be watched.
    bounds: Option<Range<u64>>,
    /// The bounds and the pages that the program was last given, and whether it has touched any since.
    sent: Vec<Range<u64>>,
    is_touched: bool,
}

impl Watch {
    /// These `addresses` may be watched later.
    pub fn admit(&mut self, addresses: Range<u64>) {
        let known = self.bounds.take().unwrap_or(addresses.clone());
        let end = known.end.max(addresses.end).next_multiple_of(PAGE);
        self.bounds = Some(known.start.min(addresses.start)..end);
    }

    /// Protects the pages of `ranges` and no others, in a `process` that is in a call. It fails if
    /// the process cannot do that, or if its memory is then out of the server's reach too.
    pub fn protect(
        &mut self,
        process: &Process,
        mut ranges: Vec<Range<u64>>,
    ) -> Result<(), BadAddress> {
        let Some(bounds) = self.bounds.clone() else { return Ok(()) };
        ranges.sort_unstable_by_key(|range| range.start);
        let mut pages = Vec::<Range<u64>>::new();
        for range in ranges {
            let (start, end) = (range.start / PAGE * PAGE, range.end.next_multiple_of(PAGE));
            match pages.last_mut() {
                Some(last) if start <= last.end => last.end = last.end.max(end),
                _ => pages.push(start..end),
            }
        }
        pages.truncate(wire::MOST_WATCHED);
        pages.insert(0, bounds);
        if std::mem::take(&mut self.is_touched) || pages != self.sent {
            self.log = Some(process.watch(&pages).ok_or(BadAddress)?);
            self.sent = pages;
            self.sent.get(1).map_or(Ok(()), |first| process.read_into(first.start, &mut [0]))?;
        }
        Ok(())
    }

    /// The touches since the last call, in order.
    pub fn take(&mut self, process: &Process) -> Result<Vec<Touch>, BadAddress> {
        let Some(log) = self.log else { return Ok(Vec::new()) };
        let (count, most) = (process.word(log)?, MOST_TOUCHES as u64);
        let (end, mut touches) = (count.min(self.taken + most), Vec::new());
        while self.taken < end {
            let (first, size) = (self.taken % most, TOUCH_WORDS as u64);
            let len = (end - self.taken).min(most - first);
            let words =
                process.words(log + 8 * (LOG_HEAD_WORDS as u64 + first * size), len * size)?;
            touches.extend(words.chunks_exact(TOUCH_WORDS).map(|words| Touch {
                address: words[0],
                instruction: words[1],
                writes: words[2] & wire::WRITES != 0,
                opens: words[2] & wire::OPENS != 0,
                is_librarys: words[2] & wire::BY_LIBRARY != 0,
            }));
            (self.taken, self.is_touched) = (self.taken + len, true);
            process.write(log + 8, &self.taken.to_ne_bytes())?;
        }
        Ok(touches)
    }
}
