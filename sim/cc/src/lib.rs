//! Compiles CUDA C++ with clang and Dovetail's own headers.

use std::ffi::OsString;
use std::path::Path;

use dovetail_model::{Error, Result};

/// The PTX of a `.cu` file, built with nvcc's `options`.
pub fn compile(_path: &Path, _options: &str) -> Result<String> {
    compiler()
}

/// Does what nvcc would with `arguments`.
pub fn build(_arguments: &[OsString], _runtime_library: &[u8]) -> Result<()> {
    compiler().map(drop)
}

/// The clang that is used.
pub fn compiler() -> Result<String> {
    Err(Error::input("CUDA C++ cannot be compiled yet"))
}
