//! What the first launch to read some bytes finds of them.
//!
//! A large GPU's shared cache has two parts, and each line has its home in one. A unit keeps a copy
//! of what it reads in its own part, so only the first read after a write goes to the far one. Uploads
//! get little room in that cache, so the first read of a large one goes to memory.

use std::collections::VecDeque;
use std::ops::Range;

use dovetail_model::{BufferId, Span};

use super::bursts::{Bursts, grown, words};
use super::extent::Extent;
use crate::device::Rates;
use crate::footprints::Footprint;

/// The part of an upload that lies in the far part alone.
const FAR_UPLOADED: f32 = 0.5;
/// The same for what the device wrote, which also stays in the writer's part.
const FAR_WRITTEN: f32 = 0.25;

/// What an extent's loads find.
#[derive(Clone, Copy, Default)]
pub(super) struct Found {
    /// The part of it that lies in the far part of the shared cache alone.
    pub far: f32,
    /// The bytes that an upload has left in memory alone.
    pub evicted: f32,
    /// Whether it updates parts of sectors, within a range that other groups of its launch update.
    pub is_contended: bool,
}

#[derive(Clone, Default)]
struct Buffer {
    /// [`Found::far`] for what lies outside `read`.
    far: f32,
    /// The range that earlier launches have read since the last write.
    read: Range<u32>,
    /// The latest launch that touched it, and what has been read and whether anything was stored since
    /// that began. Earlier launches that overlap it count with it.
    launch: Option<u32>,
    reading: Range<u32>,
    is_stored: bool,
    /// Its bytes in `FirstReads::evicted`, and the range of them that no earlier launch has read.
    evicted: u64,
    settled: Range<u32>,
    /// What its uploads since `launch` take of the cache.
    taken: u64,
}

/// An upload, as far as it is still in the cache.
struct Upload {
    buffer: BufferId,
    range: Range<u32>,
    /// The buffer's last launch by then. Once another has touched it, it is like any other data.
    after: Option<u32>,
}

pub(super) struct FirstReads {
    buffers: Vec<Buffer>,
    /// From the oldest.
    uploads: VecDeque<Upload>,
    /// What those that no launch has touched take, and what they may take.
    taken: u64,
    room: u64,
    evicted: Bursts,
}

fn hull(a: &Range<u32>, b: &Range<u32>) -> Range<u32> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

/// The part of `extent` that lies outside `range`.
fn outside(extent: &Extent, range: &Range<u32>) -> f32 {
    let common = extent.end.min(range.end).saturating_sub(extent.start.max(range.start));
    1.0 - common as f32 / extent.range()
}

impl FirstReads {
    pub fn new(rates: &Rates) -> FirstReads {
        FirstReads {
            buffers: Vec::new(),
            uploads: VecDeque::new(),
            taken: 0,
            room: rates.upload_cache_bytes,
            evicted: Bursts::default(),
        }
    }

    /// A copy or a fill has written `span` of `buffer`.
    pub fn note_write(&mut self, buffer: BufferId, span: Span) {
        self.restore(buffer, std::iter::once(span));
        let state = grown(&mut self.buffers, buffer.index());
        (state.far, state.read, state.reading) = (FAR_WRITTEN, 0..0, 0..0);
    }

    /// The host has written `span` of `buffer`.
    pub fn note_upload(&mut self, buffer: BufferId, span: Span) {
        self.note_write(buffer, span);
        let state = &mut self.buffers[buffer.index()];
        (state.far, state.is_stored, state.settled) = (FAR_UPLOADED, false, 0..0);
        // Rows with wide gaps are taken to fit.
        if self.room == u64::MAX || span.count > 1 && span.stride / 2 > span.len {
            return;
        }
        let range = span.start..span.end();
        state.taken += range.len() as u64;
        self.taken += range.len() as u64;
        self.uploads.push_back(Upload { buffer, range, after: state.launch });
        while self.taken > self.room
            && let Some(oldest) = self.uploads.pop_front()
        {
            self.evict(oldest);
        }
    }

    /// Evicts as much of `upload` as is too much, and keeps the rest.
    fn evict(&mut self, Upload { buffer, range, after }: Upload) {
        let state = &mut self.buffers[buffer.index()];
        if state.launch != after {
            return;
        }
        let len = (self.taken - self.room).min(range.len() as u64);
        (self.taken, state.taken) = (self.taken - len, state.taken - len);
        let lost = words(buffer, Span::contiguous(range.start, len as u32));
        state.evicted += lost.map(|word| u64::from(self.evicted.insert(word))).sum::<u64>();
        let range = range.start + len as u32..range.end;
        if !range.is_empty() {
            self.uploads.push_front(Upload { buffer, range, after });
        }
    }

    /// A group of `launch` touches `extent`, which stands for the accesses of `footprint` to its buffer.
    #[inline]
    pub fn touch(&mut self, extent: &Extent, footprint: Footprint<'_>, launch: u32) -> Found {
        if grown(&mut self.buffers, extent.buffer.index()).launch < Some(launch) {
            self.begin(extent.buffer, launch);
        }
        let state = &mut self.buffers[extent.buffer.index()];
        let updates_parts = extent.loaded && extent.stored && extent.partial;
        let is_contended =
            updates_parts && state.is_stored && outside(extent, &state.reading) < 0.5;
        state.is_stored |= extent.stored;
        let reads = extent.loaded || extent.atomic;
        if reads {
            state.reading = hull(&state.reading, &(extent.start..extent.end));
        }
        // All or nothing, so that groups alike find the same and share a demand.
        let is_first = extent.loaded && state.far > 0.0 && outside(extent, &state.read) >= 0.5;
        let far = if is_first { state.far } else { 0.0 };
        let may_be_evicted = state.evicted > 0 && outside(extent, &state.settled) > 0.0;
        let spans = || footprint.spans_in(extent.buffer);
        let evicted = if may_be_evicted { self.restore(extent.buffer, spans()) } else { 0 };
        Found { far, evicted: if reads { evicted as f32 } else { 0.0 }, is_contended }
    }

    /// Takes in what the last launch did to `buffer`.
    #[cold]
    fn begin(&mut self, buffer: BufferId, launch: u32) {
        let state = &mut self.buffers[buffer.index()];
        let reading = std::mem::take(&mut state.reading);
        state.settled = hull(&state.settled, &reading);
        state.read = hull(&state.read, &reading);
        if std::mem::take(&mut state.is_stored) {
            (state.far, state.read) = (FAR_WRITTEN, 0..0);
        }
        state.launch = Some(launch);
        self.taken -= std::mem::take(&mut state.taken);
    }

    /// Brings `spans` of `buffer` into the cache, and gives the bytes that had been evicted.
    fn restore(&mut self, buffer: BufferId, spans: impl Iterator<Item = Span>) -> u64 {
        let state = grown(&mut self.buffers, buffer.index());
        if state.evicted == 0 {
            return 0;
        }
        let all = spans.flat_map(|span| words(buffer, span));
        let bytes = all.map(|word| u64::from(self.evicted.remove(word))).sum();
        state.evicted -= bytes;
        bytes
    }
}
