//! `sim capture`.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::{ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use dovetail_capture::Summary;
use dovetail_driver::{Driver, Options, Written};
use dovetail_engine::Device;
use dovetail_model::{Error, Result, Spec};

use crate::console::say;
use crate::options::Resources;

/// Turn a run of a CUDA, Triton or OpenCL program into a workload
#[derive(clap::Args)]
#[command(mut_arg("out_of_bounds", |it| it.help(
    "With `warn`, a read outside a buffer gives 0 and a write is dropped [default: warn where simulated]"
)))]
pub struct Args {
    /// The folder for workload.rhai and the files that it loads
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// What runs the kernels; `auto` takes a real driver for OpenCL if there is one
    #[arg(long, value_name = "auto|real|simulated", default_value = "auto")]
    driver: Driver,
    /// The device that the simulated driver shows: a bundled one or a .toml file [default: h100]
    #[arg(long, value_name = "SPEC")]
    device: Option<Spec>,
    /// Keep only the launches from A to B, both included; they count from 0
    #[arg(long, value_name = "A..B", value_parser = crate::options::launch_range)]
    launches: Option<RangeInclusive<usize>>,
    /// Preload the system's OpenCL loader, for a program that brings one without layers
    #[arg(long)]
    system_loader: bool,
    /// Record what a CUDA program's host reads before it has waited, for `sim check`
    #[arg(long)]
    watch_host: bool,
    #[command(flatten)]
    resources: Resources,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (resources, kept) = (args.resources.options()?, args.launches.unwrap_or(0..=usize::MAX));
    let options = Options {
        out: args.out,
        driver: args.driver,
        device: args.device.as_ref().map(Device::open).transpose()?,
        out_of_bounds: args.resources.out_of_bounds,
        limits: resources.limits,
        jobs: resources.jobs,
        launches: *kept.start() as u64..(*kept.end() as u64).saturating_add(1),
        system_loader: args.system_loader,
        watch_host: args.watch_host,
        is_repeated: false,
        say: |line| say(line),
    };
    // What the program did until a signal ended it is worth writing.
    static PROGRAM_ENDED: AtomicBool = AtomicBool::new(false);
    static SIGNAL: AtomicI32 = AtomicI32::new(0);
    crate::signals::pass_on(&SIGNAL, || PROGRAM_ENDED.load(Ordering::Relaxed));
    let finished = dovetail_driver::run(&args.command, options, &SIGNAL)?;
    PROGRAM_ENDED.store(true, Ordering::Relaxed);
    let status = finished.status;
    match finished.write() {
        Ok(Written { summary, has_refused }) => {
            summary.iter().for_each(|summary| tell(summary, status));
            if has_refused && status.success() {
                return Err(Error::input(
                    "the program ended well, but not all of its work on the GPU was done",
                ));
            }
        }
        Err(error) if status.success() => return Err(error),
        Err(error) => say(format!("error: {error}")),
    }
    Ok(exit_code(status))
}

fn tell(summary: &Summary, status: ExitStatus) {
    summary.warnings.iter().for_each(|warning| say(format!("warning: {warning}")));
    if status.code().is_none() {
        say(format!(
            "warning: the program ended with {status}; the capture holds what came before"
        ));
    }
    let counted =
        |count: usize, one, many| format!("{count} {}", if count == 1 { one } else { many });
    say(format!(
        "Captured {}, and {} to compare. Next: sim compare --workload {}",
        counted(summary.launches, "launch", "launches"),
        counted(summary.compared_reads, "read", "reads"),
        summary.script.display()
    ));
}

/// As a shell would give it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return ExitCode::from(128 + signal as u8);
    }
    ExitCode::from(status.code().unwrap_or(1) as u8)
}
