//! What the 64 bits of a pointer mean.
//!
//! The low 38 bits are a signed offset, so a pointer may leave its allocation and come back. Above
//! them stand the number of the allocation, and its [`Kind`].
//!
//! An allocation of global memory is a whole buffer, so a global pointer means the same in every
//! launch. Private and local variables are numbered within their kernel, and their pointers also hold
//! the launch's depth of nesting, by which one that a child captured is told from the child's own.

const OFFSET_BITS: u32 = 38;
const NUMBER_BITS: u32 = 21;
const KIND_BITS: u32 = 3;
/// The part of a private or local pointer's number that is not the depth.
const VARIABLE_BITS: u32 = 12;

/// The variables of one kind that a kernel can have.
pub const MAX_OBJECTS: usize = 1 << VARIABLE_BITS;
/// The buffers that have an address.
pub const MAX_BUFFERS: u32 = (1 << NUMBER_BITS) - 1;

/// The global allocation that a program's initialisers take for its variables, whose buffer is not
/// known when it is read. Buffers follow.
pub const GLOBALS: u32 = 0;
/// The address of its first byte.
pub const GLOBALS_START: u64 = (Kind::Global as u64) << (NUMBER_BITS + OFFSET_BITS);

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

/// A pointer to the start of an allocation, for a launch at `depth`.
#[inline]
pub fn to(kind: Kind, index: u32, depth: u32) -> u64 {
    let is_own = matches!(kind, Kind::Local | Kind::Private);
    let generation = if is_own { depth % (1 << (NUMBER_BITS - VARIABLE_BITS)) } else { 0 };
    u64::from((kind as u32) << NUMBER_BITS | generation << VARIABLE_BITS | index) << OFFSET_BITS
}

/// The address of byte `offset` of the buffer with this number, unless it is past [`MAX_BUFFERS`].
pub fn into_buffer(buffer: u32, offset: u64) -> Option<u64> {
    (buffer < MAX_BUFFERS).then(|| to(Kind::Global, buffer + 1, 0) + offset)
}

/// The number of the buffer that a global pointer leads into.
pub fn buffer_of(pointer: u64) -> Option<u32> {
    (kind(pointer) == Kind::Global).then(|| index(pointer))?.checked_sub(1)
}

/// Whether `address` can be one of a process, as memory that a host shares with its device has.
#[inline]
pub fn is_in_process(address: u64) -> bool {
    (1 << 16..1 << 57).contains(&address)
}

/// The pointer to the start of the allocation of `pointer`.
#[inline]
pub fn allocation(pointer: u64) -> u64 {
    pointer.wrapping_add(1 << (OFFSET_BITS - 1)) >> OFFSET_BITS << OFFSET_BITS
}

/// The memory that `pointer` leads into.
#[inline]
pub fn kind(pointer: u64) -> Kind {
    match allocation(pointer) >> KIND_FIELD.0 {
        0 => Kind::Null,
        1 => Kind::Global,
        2 => Kind::Constant,
        3 => Kind::Local,
        4 => Kind::Private,
        _ => Kind::Invalid,
    }
}

/// The `index` that [`to`] was given for the allocation of `pointer`.
#[inline]
pub fn index(pointer: u64) -> u32 {
    let is_own = matches!(kind(pointer), Kind::Local | Kind::Private);
    let bits = if is_own { VARIABLE_BITS } else { NUMBER_BITS };
    (allocation(pointer) >> OFFSET_BITS) as u32 % (1 << bits)
}

/// The shift and the mask that take the [`Kind`] from a pointer inside its allocation.
pub const KIND_FIELD: (u32, u64) = (OFFSET_BITS + NUMBER_BITS, (1 << KIND_BITS) - 1);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_keeps_its_buffer_for_128_gib_either_way() {
        for buffer in [0, 1, 4096, MAX_BUFFERS - 1] {
            let start = into_buffer(buffer, 0).unwrap();
            for offset in [-(128 << 30), -1, 0, 5 << 30, (128 << 30) - 1] {
                let pointer = start.wrapping_add_signed(offset);
                assert_eq!((buffer_of(pointer), allocation(pointer)), (Some(buffer), start));
            }
        }
        assert_eq!(into_buffer(MAX_BUFFERS, 0), None);
        assert_eq!(buffer_of(to(Kind::Global, GLOBALS, 0)), None);
    }

    #[test]
    fn only_private_and_local_pointers_depend_on_the_depth() {
        for (own, differs) in [(Kind::Local, true), (Kind::Private, true), (Kind::Global, false)] {
            let [parents, childs] = [3, 4].map(|depth| to(own, 7, depth) - 1);
            assert_eq!((parents != childs, kind(childs), index(childs)), (differs, own, 7));
        }
    }
}
