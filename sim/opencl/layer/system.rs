//! What the layer needs of the system beyond the standard library.

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::sync::atomic::AtomicU64;

    type Handler = extern "C" fn();

    unsafe extern "C" {
        pub safe fn atexit(handler: Handler) -> i32;
        pub safe fn pthread_atfork(before: Handler, in_parent: Handler, in_child: Handler) -> i32;
        safe fn getpagesize() -> i32;
        fn mmap(
            at: usize,
            len: usize,
            protection: i32,
            flags: i32,
            file: i32,
            offset: isize,
        ) -> isize;
        fn msync(at: usize, len: usize, flags: i32) -> i32;
    }

    /// The first eight bytes of `file`, as a counter that all processes share.
    pub fn shared_counter(file: &File) -> Option<&'static AtomicU64> {
        const READ_AND_WRITE: i32 = 3;
        const SHARED: i32 = 1;
        let address = unsafe { mmap(0, 8, READ_AND_WRITE, SHARED, file.as_raw_fd(), 0) };
        (address != -1).then(|| unsafe { &*(address as *const AtomicU64) })
    }

    /// Whether the process has memory at all these addresses.
    pub fn is_mapped(start: usize, end: usize) -> bool {
        const WITHOUT_WAITING: i32 = 1;
        let first = start - start % getpagesize() as usize;
        start != 0 && start <= end && unsafe { msync(first, end - first, WITHOUT_WAITING) } == 0
    }
}

#[cfg(unix)]
pub use unix::{atexit, is_mapped, pthread_atfork, shared_counter};

#[cfg(not(unix))]
mod other {
    use std::sync::atomic::AtomicU64;

    pub fn atexit(_: extern "C" fn()) {}

    pub fn pthread_atfork(_: extern "C" fn(), _: extern "C" fn(), _: extern "C" fn()) {}

    pub fn shared_counter(_: &std::fs::File) -> Option<&'static AtomicU64> {
        Some(Box::leak(Box::default()))
    }

    pub fn is_mapped(start: usize, _: usize) -> bool {
        start != 0
    }
}

#[cfg(not(unix))]
pub use other::{atexit, is_mapped, pthread_atfork, shared_counter};
