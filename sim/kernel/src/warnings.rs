//! The tally of accesses out of bounds that only warn.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The source lines that get a sentence of their own.
const MOST_NOTES: usize = 8;

/// Collects the accesses out of bounds of the kernels that [warn](crate::Kernel::with_warnings).
/// Clones share it.
#[derive(Clone, Default)]
pub struct Warnings(Arc<Mutex<Tally>>);

/// By kernel, line and whether they write: how many there were, and the account of the first.
type Tally = BTreeMap<(u64, u32, bool), (u64, String)>;

impl Warnings {
    /// A sentence for each source line with such accesses so far.
    pub fn notes(&self) -> Vec<String> {
        let tally = self.tally();
        let note = |((.., writes), (count, first)): (&(u64, u32, bool), &(u64, String))| {
            let what = match (count, writes) {
                (1, false) => "1 read out of bounds gave 0".to_owned(),
                (1, true) => "1 write out of bounds was dropped".to_owned(),
                (_, false) => format!("{count} reads out of bounds gave 0. The first"),
                (_, true) => format!("{count} writes out of bounds were dropped. The first"),
            };
            format!("{what}: {first}.")
        };
        let mut notes: Vec<_> = tally.iter().take(MOST_NOTES).map(note).collect();
        if let more @ 1.. = tally.len().saturating_sub(MOST_NOTES) {
            notes.push(format!("{more} more source lines have accesses out of bounds."));
        }
        notes
    }

    pub(crate) fn tally(&self) -> MutexGuard<'_, Tally> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
