//! Finds the system's OpenCL loader, past any that a program brings.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use dovetail_model::{Error, Result};

const LOADER: &str = "libOpenCL.so.1";
const CPP_LIBRARY: &str = "libstdc++.so.6";
/// A loader that takes layers has the name of this variable among its strings.
pub(super) const LAYERS_VARIABLE: &str = "OPENCL_LAYERS";

/// The absolute paths of the loader and of the C++ library. By name alone, the dynamic loader would
/// look in the program's own `RUNPATH` first.
pub(super) fn system_libraries() -> Result<Vec<PathBuf>> {
    let own = std::env::current_exe().ok().and_then(|path| architecture(&path));
    let known = known_paths();
    let called = |name: &'static str| {
        known.iter().filter(move |path| path.ends_with(name) && architecture(path) == own)
    };
    let takes_layers = |path: &&PathBuf| {
        fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(LAYERS_VARIABLE))
    };
    let loader = called(LOADER).find(takes_layers).ok_or_else(|| {
        Error::System(format!(
            "the system has no {LOADER} that takes layers; install ocl-icd 2.3 or later, or leave \
             out --system-loader and pass --driver simulated"
        ))
    })?;
    // A driver needs the system's C++ library, and such programs often bring an older one.
    Ok([loader].into_iter().chain(called(CPP_LIBRARY).next()).cloned().collect())
}

fn known_paths() -> Vec<PathBuf> {
    let mut listings =
        ["/sbin/ldconfig", "ldconfig"].into_iter().map(|it| Command::new(it).arg("-p").output());
    let listing =
        listings.find_map(|output| output.ok()).map_or(Vec::new(), |output| output.stdout);
    let listing = String::from_utf8_lossy(&listing);
    let cached = listing.lines().filter_map(|line| Some(line.split_once(" => ")?.1.into()));
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let folders = [&multiarch, "/usr/lib64", "/usr/lib", "/usr/local/lib"];
    let usual = folders
        .into_iter()
        .flat_map(|it| [LOADER, CPP_LIBRARY].map(|name| Path::new(it).join(name)));
    cached.chain(usual).collect()
}

/// The class and the machine in an ELF header.
fn architecture(path: &Path) -> Option<[u8; 3]> {
    let mut header = [0; 20];
    std::io::Read::read_exact(&mut fs::File::open(path).ok()?, &mut header).ok()?;
    Some([header[4], header[18], header[19]])
}
