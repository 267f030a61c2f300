//! `sim capture`.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::{ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};

use dovetail_model::Result;
use dovetail_opencl::capture::{self, Options, Summary};

use crate::console::say;

/// Record an OpenCL program as a workload
#[derive(clap::Args)]
pub struct Args {
    /// The folder for workload.rhai and the files that it loads
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Keep only the launches from A to B, both included; they count from 0
    #[arg(long, value_name = "A..B", value_parser = crate::options::launch_range)]
    launches: Option<RangeInclusive<usize>>,
    /// Preload the system's OpenCL loader, for a program that brings one without layers
    #[arg(long)]
    system_loader: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut options = Options::new(args.out);
    if let Some(kept) = args.launches {
        options.launches = *kept.start() as u64..(*kept.end() as u64).saturating_add(1);
    }
    options.system_loader = args.system_loader;
    // Ctrl-C reaches the program too. What it did until then is worth writing; a second one is not.
    static PROGRAM_ENDED: AtomicBool = AtomicBool::new(false);
    crate::signals::outlive_ctrl_c(|| PROGRAM_ENDED.load(Ordering::Relaxed));
    let finished = capture::run(&args.command, &options)?;
    PROGRAM_ENDED.store(true, Ordering::Relaxed);
    let status = finished.status;
    match finished.write() {
        Ok(summary) => tell(&summary, status),
        Err(error) if status.success() => return Err(error),
        Err(error) => say(format!("error: {error}")),
    }
    Ok(exit_code(status))
}

fn tell(summary: &Summary, status: ExitStatus) {
    summary.warnings.iter().for_each(|warning| say(format!("warning: {warning}")));
    if let Some(script) = &summary.script {
        if status.code().is_none() {
            say(format!(
                "warning: the program ended with {status}; the capture holds what came before"
            ));
        }
        say(format!(
            "Captured {} launches, and {} reads to compare. Next: sim compare --workload {}",
            summary.launches,
            summary.compared_reads,
            script.display()
        ));
    }
}

/// As a shell would give it.
fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return ExitCode::from(128 + signal as u8);
    }
    ExitCode::from(status.code().unwrap_or(1) as u8)
}
