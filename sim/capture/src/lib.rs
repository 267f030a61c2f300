//! Writes a host trace as a workload: a folder with `workload.rhai`, its programs and its data.
//!
//! Whoever records a program prepares a [`Folder`] before it starts, keeps its bytes in a [`Store`],
//! and hands the trace to [`write`].

mod captured;
mod folder;
mod literals;
mod memories;
mod pixels;
mod pointers;
mod programs;
mod script;
mod sources;
mod store;
mod unpacked;

use std::path::PathBuf;

use dovetail_model::Result;
pub use dovetail_spirv::specialisation_size;

pub use captured::Captured;
pub use folder::Folder;
pub use pixels::PixelFormat;
pub use sources::{check, compile};
pub use store::Store;
pub use unpacked::Unpacked;

/// What a capture holds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The script.
    pub script: PathBuf,
    /// Kernel launches in the script.
    pub launches: usize,
    /// Reads whose results from the driver were kept.
    pub compared_reads: usize,
    /// What could not be represented, and what will keep the script from running.
    pub warnings: Vec<String>,
    /// For each program that has global variables, its index in the trace and their buffer's name.
    pub variables: Vec<(u32, String)>,
}

/// Writes the capture. An earlier one in the folder is replaced only once the new one is whole.
pub fn write(captured: &Captured, folder: Folder) -> Result<Summary> {
    captured.trace.check().map_err(|cause| dovetail_model::Error::System(cause.to_string()))?;
    let programs = programs::Programs::write(captured, &folder)?;
    let script::Written { launches, compared_reads, mut warnings } =
        script::write(captured, &programs, &folder)?;
    let variables = programs.variables();
    warnings.extend(programs.warnings);
    Ok(Summary { script: folder.commit()?, launches, compared_reads, warnings, variables })
}
