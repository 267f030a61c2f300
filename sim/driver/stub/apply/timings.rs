//! Times replays on the device, and keeps the host from running far ahead of them meanwhile.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::graph::Graph;
use super::runtime::{self, Code, get, own};

/// So many replays keep the device busy while the host builds a graph.
pub const AHEAD: usize = 3;
/// The most that a process waits in all. Its host may have work of its own, or a kernel may wait for it.
const MOST_WAITING: Duration = Duration::from_millis(250);
const NOT_READY: Code = 600;

struct Event(u64);

impl Event {
    fn record(stream: u64) -> Result<Event, Code> {
        let event = Event(get("cudaEventCreate", &[])?);
        own("cudaEventRecord", &[event.0, stream]).map(|()| event)
    }

    fn has_come(&self) -> bool {
        runtime::call("cudaEventQuery", &[self.0]) as Code != NOT_READY
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        let _ = own("cudaEventDestroy", &[self.0]);
    }
}

/// The start and the end of each replay, the oldest first.
#[derive(Default)]
pub struct Timings(VecDeque<[Event; 2]>);

impl Timings {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn replay(&mut self, graph: &Graph, stream: u64) -> Result<(), Code> {
        let start = Event::record(stream)?;
        graph.replay(stream)?;
        // The launches have gone, whatever becomes of their time.
        self.0.extend(Event::record(stream).map(|end| [start, end]));
        Ok(())
    }

    /// Waits until the replay at `index` has ended or `is_needless` holds, and adds to `waited`.
    pub fn wait_for(&self, index: usize, waited: &mut Duration, is_needless: impl Fn() -> bool) {
        let start = Instant::now();
        let goes_on = |[_, end]: &[Event; 2]| !is_needless() && !end.has_come();
        while *waited + start.elapsed() < MOST_WAITING && self.0.get(index).is_some_and(goes_on) {
            std::thread::yield_now();
        }
        *waited += start.elapsed();
    }

    pub fn forget_oldest(&mut self) {
        self.0.pop_front();
    }

    /// The time of each replay, once all have ended.
    pub fn milliseconds(&self) -> Result<Option<Vec<f32>>, Code> {
        if !self.0.back().is_some_and(|[_, end]| end.has_come()) {
            return Ok(None);
        }
        let each = self.0.iter().map(|[start, end]| get("cudaEventElapsedTime", &[start.0, end.0]));
        each.collect::<Result<_, _>>().map(Some)
    }
}
