//! The bytes behind a buffer.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

const LINE_WORDS: usize = 8;
/// Has a whole huge page wherever it starts.
const LARGE: usize = 4 << 20;

/// Zeroed bytes that begin a cache line. There may be a few more than were asked for.
#[derive(Debug)]
pub(crate) enum Storage {
    /// With the word at which they begin.
    Small(Vec<u64>, usize),
    /// In huge pages where the system has them. Small ones take longer to fault in than to fill.
    Large(MmapMut),
}

impl Storage {
    pub fn zeroed(len: usize) -> Storage {
        if let Some(Ok(pages)) = (len >= LARGE).then(|| MmapMut::map_anon(len)) {
            #[cfg(target_os = "linux")]
            drop(pages.advise(memmap2::Advice::HugePage));
            return Storage::Large(pages);
        }
        let words = vec![0; if len == 0 { 0 } else { len.div_ceil(8) + LINE_WORDS - 1 }];
        let first = (words.as_ptr().addr() / 8).wrapping_neg() % LINE_WORDS;
        let first = first.min(words.len());
        Storage::Small(words, first)
    }
}

impl Default for Storage {
    fn default() -> Storage {
        Storage::zeroed(0)
    }
}

impl Clone for Storage {
    fn clone(&self) -> Storage {
        let mut clone = Storage::zeroed(self.len());
        clone[..self.len()].copy_from_slice(self);
        clone
    }
}

impl Deref for Storage {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        match self {
            Storage::Small(words, first) => bytemuck::cast_slice(&words[*first..]),
            Storage::Large(pages) => pages,
        }
    }
}

impl DerefMut for Storage {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Storage::Small(words, first) => bytemuck::cast_slice_mut(&mut words[*first..]),
            Storage::Large(pages) => pages,
        }
    }
}
