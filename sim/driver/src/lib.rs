//! Dovetail as a program's CUDA runtime or OpenCL platform.
//!
//! A stub library in the program forwards each call to a server in this process, which runs the
//! kernels on a simulated device.
#![allow(dead_code)]

mod api;
mod context;
mod process;
mod server;
mod session;
#[path = "../stub/wire.rs"]
mod wire;

/// The name under which a program that is linked with [`runtime_library`] asks for it.
pub const RUNTIME_NAME: &str = "libdovetail_cuda.so";

/// The stand-in CUDA runtime, as a shared library.
pub fn runtime_library() -> &'static [u8] {
    include_bytes!(concat!(env!("OUT_DIR"), "/libdovetail_cuda.so"))
}
