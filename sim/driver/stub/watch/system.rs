//! What is needed of the C library, and a lock that handlers of signals can take.

use std::cell::UnsafeCell;
use std::ffi::{c_char, c_int};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

unsafe extern "C" {
    pub fn dlsym(library: isize, name: *const c_char) -> usize;
    pub fn syscall(number: i64, ...) -> i64;
    pub fn __errno_location() -> *mut c_int;
}

/// The function of this name and type that the program would have called without this library.
macro_rules! next {
    ($name:ident as $type:ty) => {{
        use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
        const NEXT_LIBRARY: isize = -1;
        static FOUND: AtomicUsize = AtomicUsize::new(0);
        if FOUND.load(Relaxed) == 0 {
            let name = concat!(stringify!($name), "\0").as_ptr().cast();
            // SAFETY: the name ends with a zero.
            FOUND.store(unsafe { $crate::system::dlsym(NEXT_LIBRARY, name) }, Relaxed);
        }
        // SAFETY: the C library has the function, and the caller states its type.
        unsafe { std::mem::transmute::<usize, $type>(FOUND.load(Relaxed)) }
    }};
}

/// Sets the signals that this thread blocks, and gives those that it did.
pub fn set_mask(mask: u64) -> u64 {
    const SIGPROCMASK: i64 = 14;
    const SET: usize = 2;
    let mut old = 0u64;
    // SAFETY: both masks have the size that is passed.
    unsafe { syscall(SIGPROCMASK, SET, &raw const mask, &raw mut old, size_of::<u64>()) };
    old
}

/// True if the pages now allow all accesses, or none. Sanitizers do not see the call.
pub fn allow([start, end]: [usize; 2], is_allowed: bool) -> bool {
    const MPROTECT: i64 = 10;
    const READ_WRITE: usize = 3;
    // SAFETY: the pages are the runtime's, and hold none of this library's data.
    unsafe { syscall(MPROTECT, start, end - start, if is_allowed { READ_WRITE } else { 0 }) == 0 }
}

/// Its holder takes no signal, so no handler waits for the thread that it has interrupted.
pub struct Lock<T>(AtomicBool, UnsafeCell<T>);

// SAFETY: `with` admits one thread at a time.
unsafe impl<T: Send> Sync for Lock<T> {}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Lock<T> {
        Lock(AtomicBool::new(false), UnsafeCell::new(value))
    }

    /// Leaves `errno` as it is.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: each thread has its `errno`.
        let (errno, mask) = (unsafe { *__errno_location() }, set_mask(u64::MAX));
        while self.0.swap(true, SeqCst) {
            std::thread::yield_now();
        }
        // SAFETY: this thread has the lock.
        let result = work(unsafe { &mut *self.1.get() });
        self.0.store(false, SeqCst);
        set_mask(mask);
        // SAFETY: as above.
        unsafe { *__errno_location() = errno };
        result
    }

    /// For a forked child, which lacks the thread that may have held it.
    pub fn forget_holder(&self) {
        self.0.store(false, SeqCst);
    }
}
