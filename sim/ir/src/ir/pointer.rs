//! How a pointer names an object and a byte of it.
//!
//! The low 40 bits are a signed offset, so a pointer may leave its object and come back. Above them
//! stand an index, a kind, and for private and local memory the launch's depth of nesting, by which
//! a pointer that a child captured is told from the child's own.

const OFFSET_BITS: u32 = 40;
const INDEX_BITS: u32 = 12;
const KIND_BITS: u32 = 3;

/// The objects of one kind that a kernel can have.
pub const MAX_OBJECTS: usize = 1 << INDEX_BITS;

/// The index of the program-scope variables among the global objects. Arguments follow.
pub const GLOBALS: u32 = 0;

/// The memory that a pointer leads into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Null,
    Global,
    Constant,
    Local,
    Private,
    Invalid,
}

/// A pointer to the start of an object.
#[inline]
pub fn to(kind: Kind, index: u32, depth: u32) -> u64 {
    let tag = (generation(depth) << KIND_BITS | kind as u32) << INDEX_BITS | index;
    u64::from(tag) << OFFSET_BITS
}

/// What a pointer keeps of a depth.
#[inline]
pub fn generation(depth: u32) -> u32 {
    depth % 64
}

/// A pointer taken apart.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Parts {
    pub kind: Kind,
    pub index: usize,
    pub generation: u32,
    /// The pointer to the object's start.
    pub start: u64,
}

/// Takes `pointer` apart.
#[inline]
pub fn parts(pointer: u64) -> Parts {
    use Kind::*;
    let tag = (pointer.wrapping_add(1 << (OFFSET_BITS - 1)) >> OFFSET_BITS) as u32;
    let kinds = [Null, Global, Constant, Local, Private, Invalid, Invalid, Invalid];
    Parts {
        kind: kinds[(tag >> INDEX_BITS) as usize % kinds.len()],
        index: tag as usize % MAX_OBJECTS,
        generation: tag >> (INDEX_BITS + KIND_BITS),
        start: u64::from(tag) << OFFSET_BITS,
    }
}

/// The index of the object of `pointer`, counted from the one that starts at `first`. It is past
/// all objects if the two differ in kind or depth.
#[inline]
pub fn index_from(first: u64, pointer: u64) -> usize {
    (pointer.wrapping_sub(first).wrapping_add(1 << (OFFSET_BITS - 1)) >> OFFSET_BITS) as usize
}

/// Bytes from the start of its object.
#[inline]
pub fn offset(pointer: u64) -> i64 {
    (pointer << (64 - OFFSET_BITS)) as i64 >> (64 - OFFSET_BITS)
}

/// The shift and the mask that take the [`Kind`] from a pointer inside its object.
pub const KIND_FIELD: (u32, u64) = (OFFSET_BITS + INDEX_BITS, (1 << KIND_BITS) - 1);
