//! Compiles CUDA C++ with clang and Dovetail's own headers, which lie in `include`.
//!
//! A module may use those before it in this order: `error`, `flags`, `options`, `libraries`,
//! `headers`, `toolkit`, `repairs`, `device_ir`, `device_code`, `host_code`, `session`,
//! `cuda_file`, `host_tools`, `phases`, `script`, `hardware`.

mod cuda_file;
mod device_code;
mod device_ir;
mod error;
mod flags;
mod hardware;
mod headers;
mod host_code;
mod host_tools;
mod libraries;
mod options;
mod phases;
mod repairs;
mod script;
mod session;
mod toolkit;

pub use hardware::for_hardware;
pub use phases::build;
pub use script::compile;
pub use toolkit::Runtime;

/// The version and the path of the clang that is used. Without one, the error says how to install
/// it.
pub fn compiler() -> dovetail_model::Result<String> {
    let clang = session::find_clang()?;
    Ok(format!("clang {} ({})", clang.version, clang.path.display()))
}
