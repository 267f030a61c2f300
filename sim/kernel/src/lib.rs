//! OpenCL kernels for Dovetail: from source to work-groups that run.
//!
//! [`compile`] turns OpenCL C into SPIR-V. A [`Program`] reads that, and gives each [`Kernel`] as
//! optimised IR and bytecode. [`Kernel::bind`] adds a range and arguments, and the result is a
//! [`Work`](dovetail_model::Work) whose groups yield their results, footprints and counters.

mod access;
mod analysis;
mod block;
mod bytecode;
mod compiler;
mod digest;
mod exec;
mod ir;
mod launch;
mod parameter;
mod passes;
mod price;
mod program;
mod spirv;

pub use compiler::{Compiler, compile, join_options};
pub use parameter::{Argument, Image, Parameter, ParameterKind, ValueType};
pub use program::{Kernel, Program};
