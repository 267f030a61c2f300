//! A batch: groups of one launch that are expected to start soon, shared out in chunks.
//!
//! The thread that starts groups runs a chunk itself unless a helper has claimed it. Helpers leave
//! it the next few, so it has work until theirs are finished, and the shares follow the speeds.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::outcome::Outcomes;
use super::wait::spin;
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

pub struct Batch {
    pub launch: Arc<Launch>,
    pub instructions: u64,
    pub groups: Vec<u32>,
    pub per_chunk: usize,
    each: Duration,
    helpers: usize,
    shared: Shared,
}

pub enum Claim {
    Granted,
    /// A helper has it. With the number of deliveries so far.
    Refused(usize),
}

/// On cache lines of its own, since the rest of a batch is only read.
#[derive(Default)]
#[repr(align(64))]
struct Shared {
    queue: Mutex<Queue>,
    deliveries: AtomicUsize,
    stopped: AtomicUsize,
}

#[derive(Default)]
struct Queue {
    unclaimed: VecDeque<usize>,
    delivered: Vec<(usize, Outcomes)>,
    spare: Vec<Outcomes>,
    kept_bytes: usize,
    is_closed: bool,
}

impl Batch {
    pub fn new(
        launch: &Arc<Launch>,
        groups: impl Iterator<Item = u32>,
        each: Duration,
        helpers: usize,
        instructions: u64,
    ) -> Batch {
        let fitting = CHUNK.div_duration_f32(each).ceil() as usize;
        let groups: Vec<u32> = groups.take(MOST_CHUNKS * helpers * fitting).collect();
        let per_chunk = fitting.min(groups.len() / LEAST_CHUNKS).max(1);
        let shared = Shared::default();
        Batch { launch: launch.clone(), instructions, groups, per_chunk, each, helpers, shared }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.shared.queue.lock().unwrap_or_else(PoisonError::into_inner)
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
        let mut queue = self.queue();
        if let Some(finished) = finished {
            queue.kept_bytes += finished.1.size();
            queue.delivered.push(finished);
            self.shared.deliveries.fetch_add(1, Ordering::Relaxed);
        }
        if !goes_on || queue.is_closed || queue.kept_bytes > MOST_KEPT || queue.unclaimed.is_empty()
        {
            self.shared.stopped.fetch_add(1, Ordering::Relaxed);
            return None;
        }
        let next = LEAD.min(queue.unclaimed.len() - 1);
        let chunk = queue.unclaimed.remove(next)?;
        Some((chunk, queue.spare.pop().unwrap_or_default()))
    }

    /// Whether all helpers have stopped by themselves.
    pub fn helpers_have_stopped(&self) -> bool {
        self.shared.stopped.load(Ordering::Relaxed) == self.helpers
    }

    /// Lets helpers claim `chunks`, and fill the `spare` outcomes.
    pub fn open(&self, chunks: Range<usize>, spare: Vec<Outcomes>) {
        *self.queue() = Queue { unclaimed: chunks.collect(), spare, ..Queue::default() };
    }

    /// For the thread that starts groups: gives up `spare`, receives what is finished, and asks
    /// for `chunk`.
    pub fn claim(
        &self,
        chunk: usize,
        spare: &mut Vec<Outcomes>,
        mut receive: impl FnMut(usize, Outcomes),
    ) -> Claim {
        let mut queue = self.queue();
        queue.spare.append(spare);
        queue.delivered.drain(..).for_each(|(chunk, outcomes)| receive(chunk, outcomes));
        match queue.unclaimed.binary_search(&chunk).map(|at| queue.unclaimed.remove(at)) {
            Ok(_) => Claim::Granted,
            Err(_) => Claim::Refused(self.shared.deliveries.load(Ordering::Relaxed)),
        }
    }

    /// Waits for one more than the deliveries `seen`, and tells for how long.
    pub fn await_delivery(&self, seen: usize) -> Duration {
        let (deliveries, started) = (&self.shared.deliveries, Instant::now());
        spin(Duration::MAX, || (deliveries.load(Ordering::Relaxed) != seen).then_some(()));
        started.elapsed()
    }

    pub fn is_late(&self, waited: Duration) -> bool {
        waited > LATE && waited > LATE + 8 * self.each * self.per_chunk as u32
    }

    /// Leaves the helpers nothing more to claim.
    pub fn close(&self) {
        self.queue().is_closed = true;
    }

    /// Once the helpers have stopped: receives what is finished, and gives the spare outcomes.
    pub fn clear(&self, mut receive: impl FnMut(usize, Outcomes)) -> Vec<Outcomes> {
        let Queue { delivered, spare, .. } = std::mem::take(&mut *self.queue());
        delivered.into_iter().for_each(|(chunk, outcomes)| receive(chunk, outcomes));
        spare
    }
}
