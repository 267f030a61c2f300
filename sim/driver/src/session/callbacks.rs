//! Functions of the program that run once a command is complete, one at a time, on a thread that
//! the stub starts for them.

use std::time::{Duration, Instant};

use dovetail_model::EventId;

#[derive(Clone, Copy, Debug, Default)]
pub struct Callback {
    pub function: u64,
    pub words: [u64; 6],
    /// The word that takes the status of the command.
    pub status_at: Option<usize>,
    /// A user event to complete once the function has returned.
    pub then: Option<EventId>,
}

#[derive(Default)]
pub struct Callbacks {
    /// Each with the command that it follows.
    waiting: Vec<(Option<EventId>, Callback)>,
    running: Option<(Callback, Instant)>,
    pub has_thread: bool,
}

impl Callbacks {
    pub fn add(&mut self, after: Option<EventId>, callback: Callback) {
        self.waiting.push((after, callback));
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.running.is_none()
    }

    /// For how long the present one has run.
    pub fn running_time(&self) -> Option<Duration> {
        self.running.map(|(_, since)| since.elapsed())
    }

    /// The place of the first whose command has a `status`, and that status.
    pub fn due(&self, status: impl Fn(EventId) -> Option<i32>) -> Option<(usize, i32)> {
        let mut all = self.waiting.iter().enumerate();
        all.find_map(|(at, (after, _))| Some((at, after.map_or(Some(0), &status)?)))
    }

    /// Takes one that is [due](Callbacks::due), and gives its function and arguments.
    pub fn start(&mut self, (at, status): (usize, i32)) -> [u64; 7] {
        let (_, callback) = self.waiting.remove(at);
        let mut words = [callback.function; 7];
        words[1..].copy_from_slice(&callback.words);
        callback.status_at.iter().for_each(|at| words[1 + at] = i64::from(status) as u64);
        self.running = Some((callback, Instant::now()));
        words
    }

    /// The one that was started has returned. Gives the event that waits for that.
    pub fn finish(&mut self) -> Option<EventId> {
        self.running.take()?.0.then
    }
}
