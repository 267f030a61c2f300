//! The arguments of a call, and the structs that they point to.

use std::ops::Index;

use crate::api::Call;

/// The CUDA whose layouts and signatures a program was built with: 11, 12 or 13.
pub type Version = u32;

#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    /// The function, without the suffixes that headers add.
    pub name: &'a str,
    words: &'a [u64],
    pub thread: u64,
    /// Whether stream 0 is the thread's own.
    pub is_per_thread: bool,
    /// The N of the suffix `_vN`, or 1. CUDA 13 has the last revision of each under the plain name.
    pub revision: u32,
}

impl<'a> Arguments<'a> {
    pub fn new(call: &'a Call, version: Version) -> Arguments<'a> {
        let plain = call.name.strip_suffix("_ptsz").or(call.name.strip_suffix("_ptds"));
        let name = plain.unwrap_or(&call.name);
        let revised = name.rsplit_once("_v").and_then(|(name, it)| Some((name, it.parse().ok()?)));
        let (name, revision) = revised.unwrap_or((name, if version >= 13 { 3 } else { 1 }));
        let (words, thread) = (&call.words, call.thread);
        Arguments { name, words, thread, is_per_thread: plain.is_some(), revision }
    }

    /// The same without the first `count`.
    pub fn skip(self, count: usize) -> Arguments<'a> {
        Arguments { words: &self.words[count..], ..self }
    }

    /// The same call with other `words`.
    pub fn with(self, words: &'a [u64]) -> Arguments<'a> {
        Arguments { words, ..self }
    }

    pub fn int(&self, index: usize) -> i32 {
        self[index] as i32
    }

    pub fn unsigned(&self, index: usize) -> u32 {
        self[index] as u32
    }

    /// A `dim3`, which takes two words.
    pub fn dim3(&self, index: usize) -> [u32; 3] {
        [self[index] as u32, (self[index] >> 32) as u32, self[index + 1] as u32]
    }

    pub fn is_async(&self) -> bool {
        self.name.ends_with("Async")
    }
}

impl Index<usize> for Arguments<'_> {
    type Output = u64;
    fn index(&self, index: usize) -> &u64 {
        &self.words[index]
    }
}

/// The bytes of a C struct, whose fields are known by their offsets.
#[derive(Clone, Default)]
pub struct Fields(pub Vec<u8>);

impl Fields {
    pub fn unsigned(&self, at: usize) -> u32 {
        self.0[at..].first_chunk().map_or(0, |bytes| u32::from_ne_bytes(*bytes))
    }

    pub fn word(&self, at: usize) -> u64 {
        self.0[at..].first_chunk().map_or(0, |bytes| u64::from_ne_bytes(*bytes))
    }

    pub fn unsigneds<const N: usize>(&self, at: usize) -> [u32; N] {
        std::array::from_fn(|index| self.unsigned(at + 4 * index))
    }

    pub fn words<const N: usize>(&self, at: usize) -> [u64; N] {
        std::array::from_fn(|index| self.word(at + 8 * index))
    }

    /// Adds fields of 32 bits.
    pub fn and_unsigneds(mut self, values: &[u32]) -> Fields {
        self.0.extend(values.iter().flat_map(|value| value.to_ne_bytes()));
        self
    }

    /// Adds fields of 64 bits, with the padding before them.
    pub fn and_words(mut self, values: &[u64]) -> Fields {
        self.0.resize(self.0.len().next_multiple_of(8), 0);
        self.0.extend(values.iter().flat_map(|value| value.to_ne_bytes()));
        self
    }

    /// Cuts it to `len` bytes, or fills it with zeros.
    pub fn sized(mut self, len: usize) -> Fields {
        self.0.resize(len, 0);
        self
    }
}
