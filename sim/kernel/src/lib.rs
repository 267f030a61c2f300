//! OpenCL kernels for Dovetail: from source to work-groups that run.
//!
//! This crate runs them. `dovetail-spirv` compiles and reads them, and `dovetail-ir` optimises and
//! analyses them. What a host needs of those two is exported from here.
//!
//! [`compile`] turns OpenCL C into SPIR-V. A [`Program`] reads that, and gives each [`Kernel`] as
//! optimised IR and bytecode. [`Kernel::bind`] adds a range and arguments, and the result is a
//! [`Work`](dovetail_model::Work) whose groups yield their results, footprints and counters.

mod block;
mod bytecode;
mod digest;
mod exec;
mod launch;
mod program;
mod static_footprints;

use dovetail_ir::{self as ir, access, analysis, passes, price};
pub use dovetail_ir::{Argument, Image, Parameter, ParameterKind, ValueType};
pub use dovetail_spirv::{Compiler, compile, join_options};
pub use program::{Kernel, Program};
