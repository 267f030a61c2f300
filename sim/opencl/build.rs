//! Compiles the capture layer, which `sim` embeds and unpacks.
//!
//! It cannot be a `cdylib` crate of the workspace. `cargo install` installs no libraries, and stable
//! Cargo cannot hand one crate's library to another's build. Running Cargo from here would need the
//! layer's manifest in this package, and `cargo package` leaves out every folder that has one. So the
//! layer has no dependencies, and `src/capture/mod.rs` brings it under the lints and the tests.

use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=layer");
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.args(["layer/lib.rs", "--crate-name=dovetail_layer", "--crate-type=cdylib"]);
    rustc.args(["--edition=2024", "-Copt-level=1", "-Cpanic=abort", "-Cstrip=symbols"]);
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        // A loader may close its layers while the driver still has their callbacks.
        rustc.arg("-Clink-arg=-Wl,-z,nodelete");
    }
    rustc.arg("--target").arg(env::var("TARGET")?);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg("-o").arg(PathBuf::from(env::var("OUT_DIR")?).join("layer"));
    if rustc.status()?.success() { Ok(()) } else { Err("the capture layer did not compile".into()) }
}
