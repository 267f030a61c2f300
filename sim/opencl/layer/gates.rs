//! The user events that are not set yet. Commands behind them run at a time of the host's choosing.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::locks::lock;
use super::log::Handle;

static UNSET: Mutex<BTreeSet<Handle>> = Mutex::new(BTreeSet::new());

pub fn add(event: Handle) {
    lock(&UNSET).insert(event);
}

/// Tells whether `event` was among them.
pub fn remove(event: Handle) -> bool {
    lock(&UNSET).remove(&event)
}

pub fn any_unset() -> bool {
    !lock(&UNSET).is_empty()
}
