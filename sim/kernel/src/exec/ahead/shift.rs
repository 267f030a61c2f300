//! A shift: groups of one launch that were ready together, shared out in chunks.
//!
//! The thread that starts groups runs a chunk itself unless a helper has claimed it. Helpers leave
//! it the next few, so it has work until theirs are finished, and the shares follow the speeds.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::outcome::{Outcome, Outcomes};
use super::spin;
use crate::launch::Launch;

/// A chunk is worth taking the lock, and short enough to end a launch evenly.
const CHUNK: Duration = Duration::from_micros(32);
const LEAST_CHUNKS: usize = 16;
const MOST_CHUNKS: usize = 256;
/// Chunks that helpers leave unclaimed.
const LEAD: usize = 3;
/// Helpers claim nothing more once their outcomes have taken this much.
const MOST_KEPT: usize = 32 << 20;
/// A helper that is later than this, beyond its work, has most likely lost its core.
const LATE: Duration = Duration::from_millis(1);

pub struct Shift {
    pub launch: Arc<Launch>,
    pub instructions: u64,
    groups: Vec<u32>,
    per_chunk: usize,
    each: Duration,
    shared: Shared,
}

/// On cache lines of its own, since the rest of a shift is only read.
#[derive(Default)]
#[repr(align(64))]
struct Shared {
    board: Mutex<Board>,
    deliveries: AtomicUsize,
}

#[derive(Default)]
struct Board {
    unclaimed: VecDeque<usize>,
    delivered: Vec<(usize, Outcomes)>,
    spare: Vec<Outcomes>,
    kept_bytes: usize,
}

impl Shift {
    pub fn new(
        launch: &Launch,
        groups: impl Iterator<Item = u32>,
        each: Duration,
        helpers: usize,
        instructions: u64,
    ) -> Shift {
        let fitting = CHUNK.div_duration_f32(each).ceil() as usize;
        let groups: Vec<u32> = groups.take(MOST_CHUNKS * helpers * fitting).collect();
        let per_chunk = fitting.min(groups.len() / LEAST_CHUNKS).max(1);
        let shared = Shared::default();
        Shift { launch: launch.shared(), instructions, groups, per_chunk, each, shared }
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        self.shared.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn groups(&self, chunk: usize) -> &[u32] {
        let rest = &self.groups[chunk * self.per_chunk..];
        &rest[..self.per_chunk.min(rest.len())]
    }

    /// For a helper: hands in a `finished` chunk, and claims another if it `goes_on`.
    pub fn exchange(
        &self,
        finished: Option<(usize, Outcomes)>,
        goes_on: bool,
    ) -> Option<(usize, Outcomes)> {
        let mut board = self.board();
        if let Some(finished) = finished {
            board.kept_bytes += finished.1.size();
            board.delivered.push(finished);
            self.shared.deliveries.fetch_add(1, Ordering::Relaxed);
        }
        let last = board.unclaimed.len().checked_sub(1)?;
        if !goes_on || board.kept_bytes > MOST_KEPT {
            return None;
        }
        let chunk = board.unclaimed.remove(LEAD.min(last))?;
        Some((chunk, board.spare.pop().unwrap_or_default()))
    }
}

enum Chunk {
    Open,
    Own,
    Delivered(Outcomes),
}

/// The shift as the thread that starts groups sees it.
#[derive(Default)]
pub struct Foreman {
    shift: Option<Arc<Shift>>,
    /// By group, its place in the shift, or `NOWHERE` or that in an earlier one.
    places: Vec<u32>,
    /// With their groups that have not started.
    chunks: Vec<(Chunk, usize)>,
    left: usize,
    /// Groups outside the shift that have started since the last one in it.
    strangers: usize,
    spare: Vec<Outcomes>,
}

const NOWHERE: u32 = u32::MAX;

impl Foreman {
    /// The first group's chunk is this thread's.
    pub fn begin(&mut self, shift: Shift) -> Arc<Shift> {
        let groups = shift.launch.shape.range.groups() as usize;
        self.places.resize(self.places.len().max(groups), NOWHERE);
        (0..).zip(&shift.groups).for_each(|(place, group)| self.places[*group as usize] = place);
        let chunks = shift.groups.chunks(shift.per_chunk);
        self.chunks.extend(chunks.map(|groups| (Chunk::Open, groups.len())));
        (self.chunks[0].0, self.left, self.strangers) = (Chunk::Own, shift.groups.len(), 0);
        let (unclaimed, spare) =
            ((1..self.chunks.len()).collect(), std::mem::take(&mut self.spare));
        *shift.board() = Board { unclaimed, spare, ..Board::default() };
        self.shift.insert(Arc::new(shift)).clone()
    }

    pub fn has_shift(&self) -> bool {
        self.shift.is_some()
    }

    /// Whether `group` is in the shift, and has not started before.
    pub fn has(&self, launch: &Launch, group: u32) -> bool {
        self.shift.as_ref().is_some_and(|shift| {
            shift.launch.id == launch.id
                && shift.groups.get(self.places[group as usize] as usize) == Some(&group)
        })
    }

    pub fn note_start(&mut self, launch: &Launch, group: u32) {
        self.strangers = if self.has(launch, group) { 0 } else { self.strangers + 1 };
    }

    /// Whether the groups that are left still look like the next to start.
    pub fn is_wanted(&self) -> bool {
        self.shift.is_some() && self.strangers <= 2 * self.left
    }

    /// None if no helper has claimed `group`. Otherwise waits for its outcome, which a failure
    /// lacks, and tells how long that took if the helper was late.
    pub fn outcome(&mut self, group: u32) -> Option<(Option<Outcome<'_>>, Option<Duration>)> {
        let shift = self.shift.as_ref()?;
        let place = self.places[group as usize] as usize;
        let (chunk, mut waiting_since) = (place / shift.per_chunk, None);
        while let Chunk::Open = self.chunks[chunk].0 {
            let mut board = shift.board();
            board.spare.append(&mut self.spare);
            for (chunk, outcomes) in board.delivered.drain(..) {
                self.chunks[chunk].0 = Chunk::Delivered(outcomes);
            }
            if let Ok(at) = board.unclaimed.binary_search(&chunk) {
                board.unclaimed.remove(at);
                self.chunks[chunk].0 = Chunk::Own;
            } else if let Chunk::Open = self.chunks[chunk].0 {
                let deliveries = &shift.shared.deliveries;
                let seen = deliveries.load(Ordering::Relaxed);
                drop(board);
                waiting_since.get_or_insert_with(Instant::now);
                spin(Duration::MAX, || (deliveries.load(Ordering::Relaxed) != seen).then_some(()));
            }
        }
        let Chunk::Delivered(outcomes) = &self.chunks[chunk].0 else { return None };
        let allowed = LATE + 8 * shift.each * shift.per_chunk as u32;
        let delay = waiting_since.map(|since| since.elapsed()).filter(|delay| *delay > allowed);
        Some((outcomes.get(place % shift.per_chunk), delay))
    }

    /// `group` has started. True if it was the last of the shift.
    pub fn pass(&mut self, group: u32) -> bool {
        let Some(shift) = &self.shift else { return false };
        let place = std::mem::replace(&mut self.places[group as usize], NOWHERE) as usize;
        let (chunk, left) = &mut self.chunks[place / shift.per_chunk];
        (*left, self.left) = (*left - 1, self.left - 1);
        if *left == 0
            && let Chunk::Delivered(outcomes) = std::mem::replace(chunk, Chunk::Own)
        {
            self.spare.push(outcomes);
        }
        self.left == 0
    }

    /// Leaves the helpers nothing more to claim.
    pub fn close(&mut self) {
        if let Some(shift) = &self.shift {
            shift.board().unclaimed.drain(..).for_each(|chunk| self.chunks[chunk].0 = Chunk::Own);
        }
    }

    /// Once the helpers have stopped. Gives the kernel's code, and the groups that ran in vain.
    pub fn end(&mut self) -> (u64, usize) {
        let Some(shift) = self.shift.take() else { return (0, 0) };
        self.spare.append(&mut shift.board().spare);
        let claimed = self.chunks.drain(..).filter(|(chunk, _)| !matches!(chunk, Chunk::Own));
        (shift.launch.kernel.unit().code.id, claimed.map(|(_, left)| left).sum())
    }
}
