//! Writes IR from code whose registers are set many times. Nothing here knows PTX.

mod builder;
mod ssa;
mod value;

pub use builder::Builder;
pub use ssa::Var;
pub use value::Val;
