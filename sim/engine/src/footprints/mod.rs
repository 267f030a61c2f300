//! What groups have touched, in the form in which the engine keeps it.

#[cfg(test)]
pub(crate) mod arbitrary;
mod bytes;
mod interleaved;
mod launch;
mod lists;

pub(crate) use bytes::{Bytes, rows};
pub(crate) use interleaved::{all_joined, joined};
pub(crate) use launch::{Footprints, Interner};
pub(crate) use lists::{Footprint, KINDS, List, Lists};
