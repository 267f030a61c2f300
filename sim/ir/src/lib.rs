//! Kernels, whatever language they came from.
//!
//! A reader makes a [`Module`]. [`passes`] optimise each of its functions, [`analysis`] finds what
//! that does to its arguments, [`access`] which bytes a group may touch, and [`price`] what its blocks
//! cost on a GPU. Nothing here knows a source language, or runs a kernel.
//!
//! # The IR
//!
//! It says what one work-item of one kernel does, in SSA form.
//!
//! A [`Function`] is a whole kernel. Calls are inlined, and vectors and structs are taken apart,
//! so every [`Value`] is one scalar. A [`Ty`] is only a width: the operation decides whether the
//! bits are signed, unsigned or floating point. Values are held zero-extended in a `u64`.
//!
//! *Leaves* (constants, arguments, work-item queries and addresses of variables) belong to no
//! block and can be used anywhere. Every other value is a parameter or an instruction of one
//! block. Parameters take the place of phi nodes: each [`Edge`] passes one value to each parameter
//! of its target, all at once. A block runs its instructions in order, and then its [`Exit`].
//!
//! [`Pure`] operations are total, wrap around, and mean what [`evaluate`] computes, so a pass may
//! run them early or not at all. All other instructions keep their order.
//!
//! A pointer is an `I64` that holds an allocation and a byte offset (see [`pointer`]). Pointer
//! arithmetic is [`Pure::Offset`], whose result stays in the object of its first operand. An access
//! outside that object faults and touches nothing. A vector access is a run of scalar accesses with
//! one address and rising [`Place::offset`]s.
//!
//! After the passes, blocks are in the order that [`Flow`] describes, which also gives the loops.

pub mod access;
pub mod analysis;
mod ir;
mod module;
mod parameter;
pub mod passes;
pub mod price;

pub use ir::*;
pub use module::{BuildFlags, ConstantData, Entry, Module, ReadError, Reader, Relocation, Symbol};
pub use parameter::{Argument, Image, Parameter, ParameterKind, ValueType};
