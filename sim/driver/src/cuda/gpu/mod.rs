//! A GPU that is used through addresses. It knows no streams, modules or graphs.

mod accesses;
mod commands;
mod issuing;
mod memory;
mod mirror;
mod pending;
mod sharing;
mod state;
mod watch;

pub use commands::KernelCall;
pub use state::{Gpu, Kind, Order};
