//! Times a script's own computing. One operation can copy any amount, so counting those is not enough.

use std::cell::Cell;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use dovetail_model::{Error, Limits, Result};

/// The processor's clock is slow to read, so it is read this often.
const LAP: Duration = Duration::from_millis(20);

/// A call this quick has simulated nothing, and counts as the script's own time.
const QUICK_CALL: Duration = Duration::from_micros(3);

pub(super) struct Stopwatch {
    seconds: u64,
    lap_start: Cell<(Instant, ThreadTime)>,
    /// Of the present lap.
    paused: Cell<Duration>,
    own: Cell<Duration>,
}

impl Stopwatch {
    pub fn new(limits: Limits) -> Stopwatch {
        let (lap_start, (paused, own)) =
            (Cell::new((Instant::now(), ThreadTime::now())), Default::default());
        Stopwatch { seconds: limits.script_seconds, lap_start, paused, own }
    }

    /// Runs one of Dovetail's functions, whose time is not the script's.
    pub fn paused<T>(&self, call: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = call();
        let elapsed = Some(started.elapsed()).filter(|elapsed| *elapsed > QUICK_CALL);
        self.paused.update(|paused| paused + elapsed.unwrap_or_default());
        result
    }

    pub fn check(&self) -> Result<()> {
        let (wall, processor) = self.lap_start.get();
        let lap = wall.elapsed().saturating_sub(self.paused.get());
        if lap < LAP {
            return Ok(());
        }
        // A stopped process or a busy machine adds only to the wall's clock.
        self.own.update(|own| own + lap.min(processor.elapsed()));
        self.lap_start.set((Instant::now(), ThreadTime::now()));
        self.paused.take();
        if self.own.get().as_secs() < self.seconds {
            return Ok(());
        }
        let what = "the time in seconds that the script has computed by itself";
        Err(Error::Input(Limits::refusal(what, "script_seconds", self.seconds)))
    }
}
