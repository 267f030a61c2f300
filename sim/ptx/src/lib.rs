//! PTX to Dovetail's IR.

use dovetail_ir::{Module, ReadError};

/// Reads a module.
pub fn read(_text: &str) -> Result<Module, ReadError> {
    Err(ReadError::Foreign("PTX cannot be read yet"))
}
