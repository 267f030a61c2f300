//! How a program comes to find the simulated platform, and no other.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use dovetail_model::{Error, Result};
use dovetail_opencl::RealDevice;

use super::settings::LAYER_VARIABLE;

const LIBRARY: &str = "libdovetail_opencl.so";
const LOADER: &str = "libOpenCL.so.1";

/// Puts the platform in `folder`, which is first on the `command`'s library path. It records through `layer`.
pub fn prepare(command: &mut Command, folder: &Path, layer: &Path) -> Result<()> {
    let (library, loader): (&[u8], &[u8]) = (
        include_bytes!(concat!(env!("OUT_DIR"), "/libdovetail_opencl.so")),
        include_bytes!(concat!(env!("OUT_DIR"), "/libOpenCL.so.1")),
    );
    let entry = [folder.join(LIBRARY).as_os_str().as_bytes(), b"\n"].concat();
    for (name, bytes) in
        [(LIBRARY, library), (LOADER, loader), ("libOpenCL.so", loader), ("dovetail.icd", &entry)]
    {
        fs::write(folder.join(name), bytes)
            .map_err(|cause| Error::writing(&folder.join(name), cause))?;
    }
    // These are for a program that brings a loader of its own.
    command.env("OCL_ICD_VENDORS", folder).env("OPENCL_VENDOR_PATH", folder);
    for variable in ["OCL_ICD_FILENAMES", "OCL_ICD_DEFAULT_PLATFORM", "OPENCL_LAYERS"] {
        command.env_remove(variable);
    }
    command.env(LAYER_VARIABLE, layer);
    Ok(())
}

/// Whether a driver offers a device. One in the active conda environment has a loader of its own.
pub fn has_real_driver() -> bool {
    let is_driver = |entry: fs::DirEntry| entry.path().extension().is_some_and(|it| it == "icd");
    let conda = env::var_os("CONDA_PREFIX").filter(|_| env::var_os("OCL_ICD_VENDORS").is_none());
    let in_conda =
        conda.and_then(|prefix| PathBuf::from(prefix).join("etc/OpenCL/vendors").read_dir().ok());
    in_conda.is_some_and(|entries| entries.flatten().any(is_driver))
        || !RealDevice::names().is_empty()
}
