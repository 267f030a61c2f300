//! The fast interpreter, in which one instruction runs for a whole work-group. It must do what the
//! [reference](crate::reference) does.
//!
//! From the top down: `ahead` shares groups among threads, `slice` runs a slice on one, and
//! `interpreter` holds the loops. Those hand each instruction to `arithmetic`, `memory`, `calls`,
//! `products` or `control`, which work on the parts of a `frame`.

mod active;
mod affine;
mod ahead;
mod arithmetic;
mod atomics;
mod calls;
mod control;
mod copy;
mod examination;
mod factors;
mod footprint;
mod frame;
mod interpreter;
mod lanes_alike;
mod memory;
mod meter;
mod packed;
mod pattern;
mod products;
mod registers;
mod rendezvous;
mod runs;
mod shuffles;
mod slice;
mod slow_paths;
mod spaces;
mod spin;
mod split;
mod sums;
mod tape;
mod tape_cache;
mod textures;
mod tiles;
mod traffic;
mod warps;

pub use ahead::start_with_helpers;
pub use slice::{start, start_examined};
