//! The system's allocator, with huge pages for large blocks.
//!
//! A run fills buffers and tables of many megabytes once, and in a virtual machine the first touch of each
//! small page takes microseconds. Many Linux systems give huge pages only to a process that asks.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

/// Asks for huge pages wherever one fits. No result depends on the answer.
pub struct HugePages;

/// Gives `block` back.
#[inline]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    const HUGE_PAGE: usize = 2 << 20;
    if size >= HUGE_PAGE && !block.is_null() {
        advise(block, size);
    }
    block
}

#[cfg(target_os = "linux")]
fn advise(block: *mut u8, size: usize) {
    // SAFETY: this only reads a setting.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    // With the allocator's header, so that a block's own mapping stays whole and can grow in place.
    let before = block.addr() % page;
    // SAFETY: the advice changes no byte, and the pages hold parts of the block.
    unsafe { libc::madvise(block.wrapping_sub(before).cast(), before + size, libc::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn advise(_: *mut u8, _: usize) {}

// SAFETY: each call goes to `System` with its own arguments, and gives what that gave.
unsafe impl GlobalAlloc for HugePages {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[cfg(test)]
mod tests {
    #[global_allocator]
    static ALLOCATOR: super::HugePages = super::HugePages;

    #[test]
    fn a_growing_block_keeps_its_values() {
        let mut values = vec![0u32; 1 << 20];
        (1..3 << 20).for_each(|value| values.push(value));
        assert!(values[..1 << 20].iter().all(|value| *value == 0));
        assert!(values[1 << 20..].iter().copied().eq(1..3 << 20));
    }
}
