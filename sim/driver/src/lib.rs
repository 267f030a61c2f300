//! Dovetail as a program's CUDA runtime or OpenCL platform.

/// The stand-in CUDA runtime, as a shared library.
pub fn runtime_library() -> &'static [u8] {
    &[]
}
