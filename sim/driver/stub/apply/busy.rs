//! Measures for how long the device has work: from a launch until the host's next wait returns.

use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Busy {
    pub total: Duration,
    since: Option<Instant>,
    /// Whether a launch may be running that no wait has covered, as in another stream.
    is_outstanding: bool,
}

impl Busy {
    pub fn launch(&mut self, now: Instant) {
        self.since.get_or_insert(now);
        self.is_outstanding = true;
    }

    pub fn wait_begins(&mut self) {
        if self.is_outstanding {
            self.since.get_or_insert_with(Instant::now);
        }
    }

    pub fn wait_ends(&mut self, covers_all: bool) {
        self.total += self.since.take().map_or(Duration::ZERO, |since| since.elapsed());
        self.is_outstanding &= !covers_all;
    }

    pub fn is_running(&self) -> bool {
        self.since.is_some()
    }
}
