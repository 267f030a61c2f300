//! Locks that no thread holds while the program forks, since the child would find them held for ever.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::yield_now;

/// The threads that hold a lock, and those that are forking.
static HOLDERS: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static HELD: Cell<usize> = const { Cell::new(0) };
}

/// Fields drop in order, so the mutex is free before a fork may go on.
pub struct Guard<'a, T>(
    MutexGuard<'a, T>,
    #[allow(dead_code, reason = "it acts when dropped")] Holding,
);

struct Holding;

pub fn lock<T>(mutex: &Mutex<T>) -> Guard<'_, T> {
    if HELD.replace(HELD.get() + 1) == 0 {
        HOLDERS.fetch_add(1, SeqCst);
        while FORKS.load(SeqCst) > 0 {
            HOLDERS.fetch_sub(1, SeqCst);
            yield_now();
            HOLDERS.fetch_add(1, SeqCst);
        }
    }
    Guard(mutex.lock().unwrap_or_else(PoisonError::into_inner), Holding)
}

impl Drop for Holding {
    fn drop(&mut self) {
        if HELD.replace(HELD.get() - 1) == 1 {
            HOLDERS.fetch_sub(1, SeqCst);
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Whether this thread is within a lock, as when a signal's handler interrupts the layer.
pub fn is_held() -> bool {
    HELD.get() > 0
}

pub extern "C" fn before_fork() {
    FORKS.fetch_add(1, SeqCst);
    while !is_held() && HOLDERS.load(SeqCst) > 0 {
        yield_now();
    }
}

pub extern "C" fn after_fork_in_parent() {
    FORKS.fetch_sub(1, SeqCst);
}

pub fn after_fork_in_child() {
    FORKS.store(0, SeqCst);
    HOLDERS.store(is_held().into(), SeqCst);
}
