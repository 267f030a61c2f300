//! Records what a real OpenCL program asks of its driver, as a workload.
//!
//! The layer in `layer/` logs the calls inside the program. Afterwards the logs become a host
//! trace, and the trace a script with its kernels and data.

mod code;
mod folder;
#[cfg(test)]
#[path = "../../layer/lib.rs"]
#[allow(clippy::duplicate_mod, reason = "the layer and `sim` share the log's definition")]
mod layer;
mod literals;
#[path = "../../layer/log.rs"]
#[allow(dead_code, reason = "writing is for the layer")]
mod log;
mod memories;
mod objects;
mod pixels;
mod programs;
mod reader;
mod script;

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use dovetail_model::{Error, Result};
use tempfile::TempDir;

use folder::Folder;

const LAYER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer"));

/// Settings that make frameworks build from source, not from a binary of an earlier run.
const WITHOUT_CACHES: [(&str, &str); 2] = [("CCACHE", "0"), ("PYOPENCL_NO_CACHE", "1")];

/// What to record, and where.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The folder of the script and its files.
    pub out: PathBuf,
    /// The launches to keep, counted from 0.
    pub launches: Range<u64>,
    /// Whether to preload the system's OpenCL loader, for a program whose own takes no layers.
    pub system_loader: bool,
}

impl Options {
    /// Records every launch into `out`.
    pub fn new(out: impl Into<PathBuf>) -> Options {
        Options { out: out.into(), launches: 0..u64::MAX, system_loader: false }
    }
}

/// A program that has run, and the raw logs that it left.
pub struct Finished {
    /// How the program ended.
    pub status: ExitStatus,
    folder: Folder,
    launches: Range<u64>,
}

/// What a capture holds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The script, unless nothing was recorded.
    pub script: Option<PathBuf>,
    /// Kernel launches in the script.
    pub launches: usize,
    /// Reads whose results from the driver were kept.
    pub compared_reads: usize,
    /// What could not be represented, or why nothing was recorded.
    pub warnings: Vec<String>,
}

/// Runs `command`, a program and its arguments, under the layer. It keeps this process's streams.
pub fn run(command: &[OsString], options: &Options) -> Result<Finished> {
    let (program, arguments) =
        command.split_first().ok_or_else(|| Error::input("no program is given"))?;
    let folder = Folder::prepare(&options.out)?;
    let unpacked = TempDir::new().map_err(|cause| Error::writing(&env::temp_dir(), cause))?;
    let layer = unpacked.path().join("libdovetail_layer.so");
    fs::write(&layer, LAYER).map_err(|cause| Error::writing(&layer, cause))?;

    let mut process = Command::new(program);
    process.args(arguments).env("OPENCL_LAYERS", extended("OPENCL_LAYERS", &layer));
    process.env(log::FOLDER_VARIABLE, folder.logs());
    process.env(
        log::LAUNCHES_VARIABLE,
        format!("{} {}", options.launches.start, options.launches.end),
    );
    process.envs(WITHOUT_CACHES.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
    if options.system_loader {
        // A driver needs the system's C++ library, and such programs often bring an older one.
        process
            .env("LD_PRELOAD", extended("LD_PRELOAD", Path::new("libOpenCL.so.1:libstdc++.so.6")));
    }
    let status = process
        .status()
        .map_err(|cause| Error::input(format!("cannot run {}: {cause}", program.display())))?;
    Ok(Finished { status, folder, launches: options.launches.clone() })
}

/// The list in the environment's `variable`, with `last` added.
fn extended(variable: &str, last: &Path) -> OsString {
    let mut list = env::var_os(variable).unwrap_or_default();
    list.push(if list.is_empty() { "" } else { ":" });
    list.push(last);
    list
}

impl Finished {
    /// Turns the logs into the script. An earlier capture in the folder is replaced only then.
    pub fn write(self) -> Result<Summary> {
        let captured = reader::read(&self.folder.logs())?;
        let trace = &captured.trace;
        if trace.commands.iter().all(|command| command.queue.is_none()) {
            let mut warnings =
                vec![format!("nothing was captured: {}", self.why_empty(captured.processes))];
            warnings.extend(trace.gaps.iter().map(|gap| format!("not captured: {gap}")));
            return Ok(Summary { warnings, ..Summary::default() });
        }
        let summary = script::write(&captured, &self.folder)?;
        Ok(Summary { script: Some(self.folder.commit()?), ..summary })
    }

    fn why_empty(&self, processes: usize) -> String {
        if processes == 0 {
            "the program never loaded the layer. Either it made no OpenCL call, or its OpenCL loader \
             takes no layers: install ocl-icd 2.3 or later, and if the program brings a loader of \
             its own, pass --system-loader"
                .to_owned()
        } else if self.launches.start > 0 {
            format!("the program ended before launch {}", self.launches.start)
        } else {
            "the program used OpenCL, but enqueued no command".to_owned()
        }
    }
}
