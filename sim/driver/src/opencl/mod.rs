//! Dovetail as an OpenCL platform with one GPU.
//!
//! It keeps no trace: the capture layer records it as it does a real driver. Each module may use
//! those in the groups before its own.

#[path = "../../stub/opencl/settings.rs"]
mod settings;

mod arguments;
mod capacity;
mod failure;
mod mirror;

mod binaries;
mod handles;
mod objects;

mod commands;
mod places;
mod state;

mod buffers;
mod builds;
mod device;
mod events;

mod contexts;
mod images;
mod programs;
mod transfers;

mod kernels;
mod launches;
mod maps;

mod calls;
mod environment;

pub use environment::{LIBRARIES, has_real_driver, prepare};
pub use state::Platform;
