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

pub use captured::{Captured, Touched};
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
    /// What of the program is missing from the script. The warnings have these too.
    pub gaps: Vec<String>,
    /// The index in the trace of each program that has global variables, in the script's order.
    pub variables: Vec<u32>,
}

/// Writes the capture. An earlier one in the folder is replaced only once the new one is whole.
pub fn write(captured: &Captured, folder: Folder) -> Result<Summary> {
    captured.trace.check().map_err(|cause| dovetail_model::Error::System(cause.to_string()))?;
    let programs = programs::Programs::write(captured, &folder)?;
    let script::Written { launches, compared_reads, gaps, mut warnings } =
        script::write(captured, &programs, &folder)?;
    let variables =
        programs.builds.iter().filter(|it| it.has_variables).map(|it| it.index).collect();
    warnings.extend(programs.warnings);
    Ok(Summary { script: folder.commit()?, launches, compared_reads, warnings, gaps, variables })
}
