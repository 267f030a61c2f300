//! Notes where a program touches memory that the device may be using, for `sim capture --watch-host`.
//!
//! The server names the pages. They are protected, and a handler logs each touch and lets it happen.
//! `build.rs` compiles this on its own, and it is preloaded only with that option. It is for x86-64.

#![allow(unsafe_code, non_snake_case)]

#[macro_use]
mod system;
mod io;
mod pages;
mod signals;
#[allow(dead_code, reason = "most of it is for the other stubs")]
#[path = "../wire.rs"]
mod wire;

/// Watches these ranges from now on, and gives the address of the log. The first of the `count` is
/// not watched, but holds all that ever may be.
#[unsafe(no_mangle)]
unsafe extern "C" fn dovetailWatch(ranges: *const [usize; 2], count: usize) -> usize {
    // SAFETY: the runtime's stub passes a slice.
    if let Some((bounds, ranges)) =
        unsafe { std::slice::from_raw_parts(ranges, count) }.split_first()
    {
        if !ranges.is_empty() {
            signals::install();
        }
        pages::watch(*bounds, ranges);
    }
    pages::log_address()
}
