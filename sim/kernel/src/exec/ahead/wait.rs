//! Waiting for another thread.

use std::time::{Duration, Instant};

/// Spins until `attempt` gives something, or for `patience`. A sleeping thread would take longer to
/// wake than most groups take to run.
pub fn spin<T>(patience: Duration, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    const BEFORE_YIELDING: Duration = Duration::from_micros(20);
    if let Some(result) = attempt() {
        return Some(result);
    }
    let started = Instant::now();
    loop {
        let (result, waited) = (attempt(), started.elapsed());
        if result.is_some() || waited > patience {
            return result;
        }
        if waited < BEFORE_YIELDING { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
}
