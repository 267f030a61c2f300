//! How a program is linked with CUDA, and what to tell its user where Dovetail cannot stand in.

use std::path::{Path, PathBuf};

use super::arguments::Version;
use crate::elf::Elf;

/// The name under which a program that is linked with [`runtime_library`](crate::runtime_library)
/// asks for it.
pub const RUNTIME_NAME: &str = "libdovetail_cuda.so";
const SHARED_RUNTIME: &str = "libcudart.so.";

/// NVIDIA's libraries, by how their files and their functions begin.
const LIBRARIES: [(&str, &str); 11] = [
    ("cublas", "cuBLAS"),
    ("cufft", "cuFFT"),
    ("curand", "cuRAND"),
    ("cusparse", "cuSPARSE"),
    ("cusolver", "cuSOLVER"),
    ("cudnn", "cuDNN"),
    ("cutensor", "cuTENSOR"),
    ("cudss", "cuDSS"),
    ("nccl", "NCCL"),
    ("nvjpeg", "nvJPEG"),
    ("npp", "NPP"),
];

const SHARE_THE_RUNTIME: &str = "Build it again with `nvcc -cudart shared`, which \
     NVCC_APPEND_FLAGS=\"-cudart shared\" adds to any build, or with `sim cc`";
const WITHOUT_THE_LIBRARY: &str = "Its kernels are machine code, which Dovetail cannot run: replace \
     those calls with kernels of the program's own, or with Thrust or CUB";

/// The library that a function or a file with this name belongs to.
pub fn library_of(name: &str) -> Option<&'static str> {
    let name = name.strip_prefix("lib").unwrap_or(name);
    LIBRARIES.iter().find(|(prefix, _)| name.starts_with(prefix)).map(|(_, library)| *library)
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// That of the first of a process's `files` which names one. `sim cc` follows CUDA 12.
pub fn version(files: &[PathBuf]) -> Version {
    let of = |file: &PathBuf| {
        let elf = Elf::read(file)?;
        let number =
            |name: &String| name.strip_prefix(SHARED_RUNTIME)?.split('.').next()?.parse().ok();
        elf.needed.iter().find_map(number)
    };
    files.iter().find_map(of).unwrap_or(12)
}

pub fn uses_runtime(elf: &Elf) -> bool {
    elf.needs(SHARED_RUNTIME) || elf.needs(RUNTIME_NAME)
}

/// What to say if the file at `path` holds NVIDIA's runtime itself.
pub fn static_runtime(path: &Path, elf: &Elf) -> Option<String> {
    (elf.has_kernels && !uses_runtime(elf) && library_of(file_name(path)).is_none()).then(|| {
        format!(
            "{} has the static CUDA runtime, which goes past Dovetail to a real GPU. \
             {SHARE_THE_RUNTIME}",
            path.display()
        )
    })
}

/// The same for any of a process's `files`.
pub fn any_static_runtime(files: &[PathBuf]) -> Option<String> {
    files.iter().find_map(|file| static_runtime(file, &Elf::read(file)?))
}

/// What to say of a program that is linked with one of NVIDIA's libraries, or with its driver.
pub fn foreign_needs(elf: &Elf) -> Option<String> {
    match elf.needed.iter().find_map(|name| library_of(name)) {
        Some(library) => {
            Some(format!("the program is linked with {library}. {WITHOUT_THE_LIBRARY}"))
        }
        None => elf.needs("libcuda.so").then(|| {
            "the program is linked with CUDA's driver, whose functions (cu...) Dovetail does not \
             have: use the runtime's (cuda...) in their place"
                .to_owned()
        }),
    }
}

pub fn library_call(function: &str, library: &str) -> String {
    format!("the program calls `{function}` of {library}. {WITHOUT_THE_LIBRARY}")
}

/// What to say of a process with these `files` that `did` something to NVIDIA's driver.
pub fn driver_use(did: &str, files: &[PathBuf]) -> String {
    match files.iter().find_map(|file| library_of(file_name(file))) {
        Some(library) => {
            format!("the program {did}, probably through {library}. {WITHOUT_THE_LIBRARY}")
        }
        None => format!(
            "the program {did}, and Dovetail stands in for the runtime alone. Use the runtime's \
             functions (cuda...) in place of the driver API's (cu...). If the program has none of \
             those, it has the static runtime. {SHARE_THE_RUNTIME}"
        ),
    }
}
