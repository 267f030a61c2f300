//! Runs one loop on several threads.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use dovetail_model::Result;

/// As much as a main thread has, so that a script may nest as deep in a sweep as in a run.
const STACK_BYTES: usize = 16 << 20;

/// Calls `work` with each index below `count`, in rising order, until one call fails.
///
/// The threads are not a pool's, since they block on each other's recordings.
pub(crate) fn for_each(
    jobs: usize,
    count: usize,
    work: &(dyn Fn(usize) -> Result<()> + Sync),
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let failure = OnceLock::new();
    let worker = || {
        while failure.get().is_none() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if index >= count {
                break;
            }
            if let Err(error) = work(index) {
                failure.get_or_init(|| error);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..jobs.min(count) {
            // A thread that the system refuses leaves its share to the others.
            let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker);
        }
        worker();
    });
    failure.into_inner().map_or(Ok(()), Err)
}
