//! How a program comes to find the simulated platform, and no other.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use dovetail_model::{Error, Result};
use dovetail_opencl::RealDevice;

use super::settings::LAYER_VARIABLE;

const STUB: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libdovetail_opencl.so"));
/// It has the versions of symbols that programs ask for, and loads the stub.
const LOADER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libOpenCL.so.1"));
/// What the program loads, by name.
pub const LIBRARIES: [(&str, &[u8]); 3] =
    [("libdovetail_opencl.so", STUB), ("libOpenCL.so.1", LOADER), ("libOpenCL.so", LOADER)];

/// Has `command` use the [`LIBRARIES`] in `folder`, which is first on its library path, and record through `layer`.
pub fn prepare(command: &mut Command, folder: &Path, layer: &Path) -> Result<()> {
    let (list, stub) = (folder.join("dovetail.icd"), folder.join(LIBRARIES[0].0));
    let entry = [stub.as_os_str().as_bytes(), b"\n"].concat();
    fs::write(&list, entry).map_err(|cause| Error::writing(&list, cause))?;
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
