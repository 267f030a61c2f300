//! Compiles the libraries that stand in the user's program, which `sim` embeds and unpacks.
//!
//! They cannot be `cdylib` crates of the workspace, since `cargo install` installs no libraries. So
//! they have no dependencies, and this runs the compiler itself.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const CUDA: &str = "libdovetail_cuda.so";
const OPENCL: &str = "libdovetail_opencl.so";
const RUNTIMES: [&str; 3] = ["libcudart.so.11.0", "libcudart.so.12", "libcudart.so.13"];
const OPENCL_VERSIONS: [&str; 7] = ["1.0", "1.1", "1.2", "2.0", "2.1", "2.2", "3.0"];

fn main() -> Result {
    println!("cargo::rerun-if-changed=stub");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    library(&out, "stub/cuda/lib.rs", CUDA, 0)?;
    library(&out, "stub/cuda_driver.rs", "libcuda.so.1", 0)?;
    // This one stands in the way of real launches.
    library(&out, "stub/apply/lib.rs", "libdovetail_apply.so", 2)?;
    // Its handlers may run on a small stack of the program's.
    library(&out, "stub/watch/lib.rs", "libdovetail_watch.so", 1)?;
    library(&out, "stub/timer.rs", "libdovetail_timer.so", 0)?;
    RUNTIMES.iter().try_for_each(|name| front(&out, name, &[(*name).to_owned()], CUDA))?;
    library(&out, "stub/opencl/lib.rs", OPENCL, 0)?;
    front(&out, "libOpenCL.so.1", &OPENCL_VERSIONS.map(|it| format!("OPENCL_{it}")), OPENCL)
}

fn library(out: &Path, source: &str, name: &str, optimisation: u32) -> Result {
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.args([source, "--crate-name=dovetail_stub", "--crate-type=cdylib", "--edition=2024"]);
    rustc.arg(format!("-Copt-level={optimisation}"));
    rustc.args(["-Cdebug-assertions=no", "-Cpanic=abort", "-Cstrip=symbols"]);
    rustc.arg("--target").arg(env::var("TARGET")?);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg=-Wl,-soname,{name}"));
    run(rustc, out, name)
}

/// An empty library called `name`, which defines the symbol `versions` that programs ask of it and
/// loads the one `behind` it. That one's symbols have no version, and so serve for any.
fn front(out: &Path, name: &str, versions: &[String], behind: &str) -> Result {
    let script = out.join("versions");
    fs::write(&script, versions.iter().map(|it| format!("{it} {{}};")).collect::<String>())?;
    let mut linker = Command::new(env::var("RUSTC_LINKER").unwrap_or("cc".to_owned()));
    linker.args(["-shared", "-nostdlib", "-Wl,--no-as-needed", &format!("-Wl,-soname,{name}")]);
    linker.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(script).arg(out.join(behind));
    run(linker, out, name)
}

fn run(mut command: Command, out: &Path, name: &str) -> Result {
    // Programs are captured on Linux alone.
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(fs::write(out.join(name), [])?);
    }
    let status = command.arg("-o").arg(out.join(name)).status()?;
    if status.success() { Ok(()) } else { Err(format!("{name} did not compile").into()) }
}
