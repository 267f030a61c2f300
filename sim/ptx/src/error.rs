//! The reader's errors.

use std::fmt::Display;

use dovetail_ir::ReadError;

pub const FORMAT: &str = "PTX";

pub type Result<T = ()> = std::result::Result<T, ReadError>;

/// For text that is not PTX, at this line of it.
pub fn damaged(line: u32, cause: impl Display) -> ReadError {
    ReadError::Damaged { format: FORMAT, cause: format!("line {line}: {cause}") }
}
