//! The form that the fast interpreter runs: the IR's blocks in order, with registers for values.

mod allocate;
mod code;
mod lower;
mod vector;

pub use code::{Address, Call, Code, Edge, Extend, Input, Instr, Move, Operation, Reg, Site};
pub use lower::lower;
pub use vector::{Job, Plane};
