//! The buffers that helpers work on.
//!
//! A buffer that the launch only reads is lent. For one that it only writes, any bytes will do. For
//! one that it reads and writes, each helper has a copy, which is brought up to date between batches.

use std::time::Duration;

use dovetail_model::{Access, Buffer, BufferId, Element, Memory, Span};
use smallvec::SmallVec;

use super::rows::copy_span;
use crate::launch::Launch;

/// Over all helpers.
const MOST_BYTES: usize = 256 << 20;
/// A copy into fresh pages.
const BYTES_PER_NS: usize = 2;
/// Bringing a span up to date takes as long as this many more bytes would.
const SPAN_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Lent,
    Blank,
    Copied,
}

/// One helper's copy of a buffer.
#[derive(Default)]
struct Replica {
    /// None while the helper has it.
    buffer: Option<Buffer>,
    /// Whether it equals the real buffer outside of `stale`.
    follows: bool,
    stale: Vec<Span>,
    stale_bytes: usize,
}

#[derive(Default)]
struct Tracked {
    /// The buffer's, after the last write that was noted.
    version: u64,
    replicas: Vec<Replica>,
    /// What batches would have gained that were not worth a fresh copy.
    missed_gain: Duration,
}

#[derive(Default)]
pub struct Copies {
    /// By buffer.
    tracked: Vec<Tracked>,
    /// The buffers of the open batch, and the helpers that have them.
    in_use: SmallVec<[(BufferId, Use); 6]>,
    supplied: usize,
    /// By helper, the largest last.
    blanks: Vec<Vec<Buffer>>,
    bytes: usize,
}

fn uses(launch: &Launch) -> SmallVec<[(BufferId, Use); 6]> {
    let all = &launch.shape.buffers;
    let usage = |buffer: BufferId| {
        let mut same = all.iter().filter(|it| it.region.buffer == buffer);
        match (same.clone().any(|it| it.read), same.any(|it| it.written)) {
            (_, false) => (buffer, Use::Lent),
            (false, true) => (buffer, Use::Blank),
            (true, true) => (buffer, Use::Copied),
        }
    };
    let mut uses: SmallVec<_> = all.iter().map(|it| usage(it.region.buffer)).collect();
    uses.sort_unstable_by_key(|(buffer, _)| *buffer);
    uses.dedup();
    uses
}

impl Replica {
    fn lose_track(&mut self) {
        (self.follows, self.stale_bytes) = (false, 0);
        self.stale.clear();
    }

    fn note_stale(&mut self, span: Span, buffer_bytes: usize) {
        if !self.follows {
            return;
        }
        self.stale.push(span);
        self.stale_bytes += span.len as usize * span.count as usize + SPAN_BYTES;
        if self.stale_bytes > 2 * buffer_bytes {
            self.lose_track();
        }
    }

    fn take_fresh(&mut self, real: &[u8], bytes: &mut usize) -> Buffer {
        let mut buffer = self.buffer.take().unwrap_or_else(|| {
            *bytes += real.len();
            Buffer::zeroed("", Element::U8, real.len())
        });
        let own = buffer.bytes_mut();
        if !self.follows {
            own.copy_from_slice(real);
        }
        self.stale.drain(..).for_each(|span| copy_span(own, real, span));
        (self.follows, self.stale_bytes) = (true, 0);
        buffer
    }
}

impl Copies {
    /// Finds the buffers of `launch` with writes that were not noted, such as a transfer's.
    #[inline]
    pub fn catch_up(&mut self, launch: &Launch, memory: &Memory, mut lost: impl FnMut(BufferId)) {
        if self.tracked.len() < memory.buffers().len() {
            self.tracked.resize_with(memory.buffers().len(), Tracked::default);
        }
        for buffer in launch.shape.buffers.iter().map(|it| it.region.buffer) {
            let (tracked, version) = (&mut self.tracked[buffer.index()], memory[buffer].version());
            if std::mem::replace(&mut tracked.version, version) != version {
                tracked.replicas.iter_mut().for_each(Replica::lose_track);
                lost(buffer);
            }
        }
    }

    /// Notes a write to the real buffer, which only the copy of `writer` has already.
    #[inline]
    pub fn note_write(&mut self, access: &Access, writer: Option<usize>, memory: &Memory) {
        let (tracked, real) = (&mut self.tracked[access.buffer.index()], &memory[access.buffer]);
        tracked.version = real.version();
        for (helper, replica) in tracked.replicas.iter_mut().enumerate() {
            if writer != Some(helper) {
                replica.note_stale(access.span, real.bytes().len());
            }
        }
    }

    /// The copies of `helper` have the writes of `footprint`, or with none any, and the real
    /// buffers do not.
    pub fn note_unmade(&mut self, helper: usize, footprint: Option<&[Access]>, memory: &Memory) {
        for (buffer, _) in self.in_use.iter().filter(|it| it.1 == Use::Copied) {
            let replica = &mut self.tracked[buffer.index()].replicas[helper];
            let Some(footprint) = footprint else {
                replica.lose_track();
                continue;
            };
            for access in footprint.iter().filter(|it| it.buffer == *buffer && it.kind.writes()) {
                replica.note_stale(access.span, memory[*buffer].bytes().len());
            }
        }
    }

    pub fn has_lent_what_is_written(&self, launch: &Launch) -> bool {
        let is_lent = |buffer: BufferId| self.in_use.contains(&(buffer, Use::Lent));
        launch.shape.buffers.iter().any(|it| it.written && is_lent(it.region.buffer))
    }

    /// How many of `helpers` can be given the buffers of `launch`, for a batch that saves `gain`.
    pub fn afford(
        &mut self,
        launch: &Launch,
        helpers: usize,
        gain: Duration,
        memory: &Memory,
    ) -> usize {
        let (uses, size) = (uses(launch), |buffer: BufferId| memory[buffer].bytes().len());
        let own: usize = uses.iter().filter(|it| it.1 != Use::Lent).map(|it| size(it.0)).sum();
        let mut helpers = helpers.min(MOST_BYTES / own.max(1));
        if self.bytes > MOST_BYTES {
            self.tracked.iter_mut().for_each(|tracked| tracked.replicas.clear());
            (self.blanks, self.bytes) = Default::default();
        }
        for (buffer, _) in uses.iter().filter(|it| it.1 == Use::Copied) {
            let tracked = &mut self.tracked[buffer.index()];
            let following = tracked.replicas.iter().take_while(|it| it.follows).count();
            tracked.missed_gain += gain;
            let fresh =
                tracked.missed_gain.as_nanos() as usize * BYTES_PER_NS / size(*buffer).max(1);
            helpers = helpers.min(following + fresh);
        }
        helpers
    }

    pub fn begin(&mut self, launch: &Launch, helpers: usize) {
        (self.in_use, self.supplied) = (uses(launch), helpers);
        self.blanks.resize_with(self.blanks.len().max(helpers), Vec::new);
        for (buffer, usage) in &self.in_use {
            let tracked = &mut self.tracked[buffer.index()];
            tracked.missed_gain = Duration::ZERO;
            if *usage == Use::Copied && tracked.replicas.len() < helpers {
                tracked.replicas.resize_with(helpers, Replica::default);
            }
        }
    }

    /// Puts the batch's buffers into `own`, the memory of `helper`.
    pub fn supply(&mut self, helper: usize, own: &mut Memory, real: &mut Memory) {
        while own.buffers().len() < real.buffers().len() {
            own.add(Buffer::default());
        }
        for &(buffer, usage) in &self.in_use {
            let (real, blanks) = (&mut real[buffer], &mut self.blanks[helper]);
            let size = real.bytes().len();
            own[buffer] = match usage {
                Use::Lent => real.lend(),
                Use::Copied => self.tracked[buffer.index()].replicas[helper]
                    .take_fresh(real.bytes(), &mut self.bytes),
                Use::Blank => match blanks.iter().position(|it| it.bytes().len() >= size) {
                    Some(fitting) => blanks.remove(fitting),
                    None => {
                        self.bytes += size;
                        Buffer::zeroed("", Element::U8, size)
                    }
                },
            };
        }
    }

    pub fn supplied(&self) -> usize {
        self.supplied
    }

    /// Takes back what `helper` was supplied with.
    pub fn collect(&mut self, helper: usize, own: &mut Memory) {
        for &(buffer, usage) in &self.in_use {
            let used = std::mem::take(&mut own[buffer]);
            match usage {
                Use::Lent => {}
                Use::Blank => self.blanks[helper].push(used),
                Use::Copied => self.tracked[buffer.index()].replicas[helper].buffer = Some(used),
            }
        }
        self.blanks[helper].sort_by_key(|blank| blank.bytes().len());
    }

    /// Once all is collected.
    pub fn end(&mut self) {
        self.in_use.clear();
        self.supplied = 0;
    }
}
