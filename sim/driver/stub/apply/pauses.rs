//! Learns after which launches the host stops to compute, so that those are not held back meanwhile.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// One pause may be an accident, or the end of a loop.
const ENOUGH: u32 = 2;

/// Where in the host's loop a launch stands.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    kernel: usize,
    /// The launches since the last pause or other call, and which of the two it was.
    launches: u64,
    follows_pause: bool,
}

#[derive(Default)]
pub struct Pauses {
    /// How often in a row the host has paused there.
    counts: BTreeMap<Place, u32>,
    place: Place,
    left_at: Option<Instant>,
}

impl Pauses {
    /// Notes a launch, and gives whether the host is expected to pause after it.
    pub fn is_expected_after(&mut self, kernel: usize) -> bool {
        self.place = Place { kernel, launches: self.place.launches + 1, ..self.place };
        self.counts.get(&self.place).is_some_and(|count| *count >= ENOUGH)
    }

    /// The host goes on after that launch.
    pub fn host_leaves(&mut self) {
        self.left_at = Some(Instant::now());
    }

    /// It makes its next call, and has paused if that took longer than `least`.
    pub fn host_returns(&mut self, least: Duration, launches: bool) {
        if let Some(left_at) = self.left_at.take() {
            if left_at.elapsed() > least {
                let count = self.counts.entry(self.place).or_default();
                *count = count.saturating_add(1);
                self.place = Place { follows_pause: true, ..Place::default() };
            } else {
                self.counts.remove(&self.place);
            }
        }
        if !launches {
            self.place = Place::default();
        }
    }
}
