//! Where the program stands in the range of launches that is wanted.

use std::env;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::log::{COUNTER_FILE, LAUNCHES_VARIABLE};
use super::system::shared_counter;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// Only objects are logged.
    Before,
    /// Commands are logged too.
    Within,
    After,
}

/// The wanted launches, and those that all processes have begun.
static LAUNCHES: OnceLock<(Range<u64>, &AtomicU64)> = OnceLock::new();
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
/// Commands before the range are logged once they may change a program's variables, which no call reads.
static IS_WARMING_UP: AtomicBool = AtomicBool::new(false);

pub fn start(folder: &Path) -> Option<()> {
    let launches = env::var(LAUNCHES_VARIABLE).ok()?;
    let (first, end) = launches.split_once(' ')?;
    let wanted = first.parse().ok()?..end.parse().ok()?;
    let file = File::options().read(true).write(true).open(folder.join(COUNTER_FILE)).ok()?;
    HAS_BEGUN.store(wanted.start == 0, Relaxed);
    LAUNCHES.set((wanted, shared_counter(&file)?)).ok()
}

pub fn phase() -> Phase {
    match LAUNCHES.get() {
        Some((wanted, begun)) if begun.load(Relaxed) <= wanted.end => {
            if has_begun() || IS_WARMING_UP.load(Relaxed) { Phase::Within } else { Phase::Before }
        }
        _ => Phase::After,
    }
}

pub fn has_begun() -> bool {
    HAS_BEGUN.load(Relaxed)
}

/// Counts a launch, and tells whether the range begins with it in this process.
pub fn count_launch() -> bool {
    let is_wanted =
        |(wanted, begun): &(Range<u64>, &AtomicU64)| wanted.contains(&begun.fetch_add(1, Relaxed));
    LAUNCHES.get().is_some_and(is_wanted) && !HAS_BEGUN.swap(true, Relaxed)
}

/// Takes back the count of a launch that the driver refused.
pub fn uncount_launch() {
    LAUNCHES.get().inspect(|(_, begun)| _ = begun.fetch_sub(1, Relaxed));
}

pub fn set_warming_up(is_on: bool) {
    IS_WARMING_UP.store(is_on, Relaxed);
}
