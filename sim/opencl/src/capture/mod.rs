//! Records what an OpenCL program asks of its driver.
//!
//! The layer in `layer/` logs the calls inside the program. Afterwards the logs become a host
//! trace, which `dovetail-capture` writes as a workload.

mod code;
mod ending;
#[cfg(test)]
#[path = "../../layer/lib.rs"]
#[allow(clippy::duplicate_mod, reason = "the layer and `sim` share the log's definition")]
mod layer;
mod loader;
#[path = "../../layer/log.rs"]
#[allow(dead_code, reason = "writing is for the layer")]
mod log;
mod objects;
mod processes;
mod reader;
#[path = "../../layer/source/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the rest is for the layer")]
mod source;
mod warm_up;

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use dovetail_capture::{Captured, Folder, Unpacked};
use dovetail_model::trace::Program;
use dovetail_model::{Error, Result};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer"));
const LIBRARY_NAME: &str = "libdovetail_layer.so";

/// Settings that make frameworks build from source, not from a binary of an earlier run.
const WITHOUT_CACHES: [(&str, &str); 2] = [("CCACHE", "0"), ("PYOPENCL_NO_CACHE", "1")];

/// The layer, ready to be loaded into a program, and the place of its logs.
pub struct Layer {
    library: Unpacked,
    logs: PathBuf,
    launches: Range<u64>,
    preloaded: Vec<PathBuf>,
}

impl Layer {
    /// A layer that keeps `launches`, counted from 0. With `system_loader` the system's OpenCL
    /// loader is preloaded, for a program whose own takes no layers.
    pub fn new(folder: &Folder, launches: Range<u64>, system_loader: bool) -> Result<Layer> {
        let library = Unpacked::new(&[(LIBRARY_NAME, LIBRARY)])?;
        let logs = folder.scratch().join("opencl");
        let counter = logs.join(log::COUNTER_FILE);
        let made = fs::create_dir_all(&logs).and_then(|()| fs::write(&counter, [0; 8]));
        made.map_err(|cause| Error::writing(&counter, cause))?;
        let preloaded = if system_loader { loader::system_libraries()? } else { Vec::new() };
        // A program that opens the loader by this other name finds it here.
        #[cfg(unix)]
        if let Some(loader) = preloaded.first() {
            let link = library.path("libOpenCL.so");
            std::os::unix::fs::symlink(loader, &link)
                .map_err(|cause| Error::writing(&link, cause))?;
        }
        Ok(Layer { library, logs, launches, preloaded })
    }

    /// The shared library.
    pub fn path(&self) -> PathBuf {
        self.library.path(LIBRARY_NAME)
    }

    /// Gives `process` the environment that the layer needs, whoever loads it.
    pub fn apply(&self, process: &mut Command) {
        let Range { start, end } = self.launches;
        process.env(log::FOLDER_VARIABLE, &self.logs);
        process.env(log::LAUNCHES_VARIABLE, format!("{start} {end}"));
        process.envs(WITHOUT_CACHES.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
        if !self.preloaded.is_empty() {
            let mut preloaded = list(process, "LD_PRELOAD");
            preloaded.extend(self.preloaded.iter().map(Into::into));
            let mut folders = list(process, "LD_LIBRARY_PATH");
            folders.insert(0, self.library.folder().into());
            process.env("LD_PRELOAD", preloaded.join(OsStr::new(":")));
            process.env("LD_LIBRARY_PATH", folders.join(OsStr::new(":")));
        }
    }

    /// Has the OpenCL loader of `process` put the layer before the driver.
    pub fn insert(&self, process: &mut Command) {
        let mut layers = list(process, loader::LAYERS_VARIABLE);
        layers.push(self.path().into());
        process.env(loader::LAYERS_VARIABLE, layers.join(OsStr::new(":")));
    }

    /// What the program did, once it has ended.
    pub fn read(&self) -> Result<Captured> {
        processes::read(&self.logs, &self.path())
    }

    /// Whether any process loaded the layer.
    pub fn was_loaded(&self) -> bool {
        processes::logs(&self.logs).is_ok_and(|logs| !logs.is_empty())
    }

    /// Why [`Layer::read`] found no command.
    pub fn why_empty(&self) -> String {
        if !self.was_loaded() {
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

/// What `process` would have in `variable`, as one item or none.
fn list(process: &Command, variable: &str) -> Vec<OsString> {
    let own = process.get_envs().find(|(name, _)| *name == variable);
    let value = own.map_or_else(|| env::var_os(variable), |(_, value)| value.map(OsStr::to_owned));
    value.into_iter().filter(|value| !value.is_empty()).collect()
}

/// OpenCL C with the headers that it includes, as the layer would log it. `options` are as a program
/// passes them, `embedded` has the headers of `clCompileProgram`, and `folder` is the program's.
pub fn gather(
    source: &[u8],
    options: &str,
    embedded: &[(String, Vec<u8>)],
    folder: &Path,
) -> Program {
    let options = source::words(options, source::Quoting::default());
    // A word that is no option stays, for the compiler to refuse.
    let strays =
        dovetail_kernel::join_options(options.iter().filter(|word| !word.starts_with('-')));
    let program = code::of_unit(source::gather(source, options, embedded, folder).unit);
    Program { options: format!("{} {strays}", program.options).trim().to_owned(), ..program }
}
