//! Runs a program on a real GPU and in the simulator, and pairs the launches of the two.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::atomic::AtomicI32;

use dovetail_driver::timed::{Launch, Program};
use dovetail_driver::{Driver, Options, Written};
use dovetail_engine::{Device, LaunchRun, Schedule};
use dovetail_hardware::cuda::Gpu;
use dovetail_model::{Error, Result, Spec};

use super::arguments::{Args, predict};
use super::rows::{Measured, Row, Rows, WHOLE, named};
use super::saved::Saved;
use super::workload::Validator;
use crate::console::say;
use crate::signals;

const REPEATS: u16 = 3;
const NO_CUPTI: &str = "timing a program's launches needs NVIDIA's CUPTI, and none was found that \
    works with this GPU's driver. Put the folder of libcupti.so.12 or libcupti.so.13 on \
    LD_LIBRARY_PATH, or set CUDA_HOME. It comes with the toolkit and with PyTorch";
const OR_OPENCL: &str = "If the program uses OpenCL, add --opencl";

static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// What the GPU took for a program.
struct Timings {
    /// The launches of each run.
    runs: Vec<Vec<Launch>>,
    busy_ns: Option<f64>,
    empty_ns: f64,
}

/// Validates the program of `args`.
pub fn run(args: Args) -> Result<()> {
    if args.empty_kernels {
        return dovetail_hardware::validate::cuda::empty_kernel_ns(&Gpu::open(Some("0"))?)
            .map(drop);
    }
    signals::pass_on(&SIGNAL, || true);
    let words = args.command.iter().map(|word| word.to_string_lossy());
    let (label, program) = (Vec::from_iter(words).join(" "), program(&args.command));
    let folder = tempfile::tempdir()
        .map_err(|cause| Error::System(format!("cannot make a folder for the capture: {cause}")))?;
    let is_opencl = args.opencl.is_some() || program.uses_opencl();
    let captured = |model: &Spec| capture(&args, model, is_opencl, folder.path());
    let mut rows = Rows::default();
    if let Some(path) = &args.from {
        let (measured, model) = (Saved::read(path)?.of_program(&label)?, args.model(""));
        let outcome = predict(&args.subject(&captured(&model)?)?, &model)?;
        rows.add(beside(&outcome.schedule, measured, &label)?, &model, &path.display().to_string());
    } else if is_opencl {
        let mut validator = Validator::new(&args)?;
        validator.compare(&captured(&args.model(""))?, &label, &mut rows)?;
    } else {
        let gpu = Gpu::open(Some("0")).map(|gpu| gpu.name().to_owned());
        let gpu = gpu.map_err(|error| Error::System(format!("{error}. {OR_OPENCL}")))?;
        let (timings, model) =
            (measure(&program, args.repeats.unwrap_or(REPEATS))?, args.model(&gpu));
        let outcome = predict(&args.subject(&captured(&model)?)?, &model)?;
        let measured = pair(&outcome.schedule, &timings)?;
        rows.add(beside(&outcome.schedule, measured, &label)?, &model, &gpu);
    }
    rows.print(args.format)
}

fn program(command: &[OsString]) -> Program<'_> {
    Program { command, signals: &SIGNAL, say: |line| say(line) }
}

/// Many programs end with a code other than 0 after all their work, as when a check of theirs fails.
fn check_end(status: ExitStatus, place: &str, warns: bool) -> Result<()> {
    let ending = format!("the program ended with {status} {place}");
    if status.code().ok_or_else(|| Error::input(&ending))? != 0 && warns {
        say(format!("warning: {ending}"));
    }
    Ok(())
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

fn measure(subject: &Program, repeats: u16) -> Result<Timings> {
    let own = std::env::current_exe().map_err(|cause| Error::System(cause.to_string()))?;
    let command = [own.into(), "validate".into(), "--empty-kernels".into()];
    let empty = program(&command).profile_directly()?.launches.unwrap_or_default();
    let empty_ns = median(empty.iter().filter(|it| it.symbol == "empty").map(|it| it.ns).collect())
        .ok_or_else(|| Error::System(NO_CUPTI.to_owned()))?;
    let (mut runs, mut busy) = (Vec::new(), Vec::new());
    for _ in 0..repeats {
        let profiled = subject.profile()?;
        check_end(profiled.status, "on the GPU", runs.is_empty())?;
        runs.push(profiled.launches.filter(|it| !it.is_empty()).ok_or_else(|| {
            Error::input(format!("the profiler saw no launch of CUDA. {OR_OPENCL}"))
        })?);
        busy.extend(subject.busy_time()?.map(|time| time.as_nanos() as f64));
    }
    Ok(Timings { runs, busy_ns: median(busy), empty_ns })
}

/// Captures the program into `folder`, and gives its workload.
fn capture(args: &Args, model: &Spec, is_opencl: bool, folder: &Path) -> Result<Spec> {
    let resources = args.resources.options()?;
    let options = Options {
        out: folder.join("capture"),
        driver: if is_opencl { Driver::Auto } else { Driver::Simulated },
        device: (!is_opencl).then(|| Device::open(model)).transpose()?,
        out_of_bounds: args.resources.out_of_bounds,
        limits: resources.limits,
        jobs: resources.jobs,
        launches: 0..u64::MAX,
        system_loader: false,
        watch_host: false,
        is_repeated: true,
        say: |line| say(line),
    };
    let finished = dovetail_driver::run(&args.command, options, &SIGNAL)?;
    let status = finished.status;
    let written = finished.write()?;
    check_end(status, "while it was captured", true)?;
    // No program is left to pass a signal on to.
    signals::end_cleanly();
    crate::progress::show(false);
    let Written { summary: Some(summary), has_refused: false } = written else {
        return Err(Error::input("the program could not be captured, for the reason above"));
    };
    summary.warnings.iter().for_each(|warning| say(format!("warning: {warning}")));
    Ok(Spec::named(&summary.script.to_string_lossy()))
}

/// The host's launches by kernel, in order of each kernel's first.
fn by_kernel(schedule: &Schedule) -> Vec<Vec<&LaunchRun>> {
    let (mut kernels, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
    for launch in schedule.launches().iter().filter(|it| it.parent.is_none()) {
        let at = *places.entry(&launch.kernel.name).or_insert(kernels.len());
        kernels.resize(kernels.len().max(at + 1), Vec::new());
        kernels[at].push(launch);
    }
    kernels
}

/// Each kernel's time over those of its first launches that are the same in the simulator and in all
/// runs, with their number. The whole program has one only if that is all of them.
fn pair(schedule: &Schedule, timings: &Timings) -> Result<Vec<(Measured, Option<usize>)>> {
    let (mut measured, mut paired, mut simulated) = (Vec::new(), 0, 0);
    for launches in by_kernel(schedule) {
        let mut symbols = Vec::from_iter(launches.iter().filter_map(|it| it.symbol.as_deref()));
        symbols.sort_unstable();
        symbols.dedup();
        let is_own = |it: &&Launch| symbols.contains(&it.symbol.as_str());
        let mut runs = Vec::from_iter(timings.runs.iter().map(|run| run.iter().filter(is_own)));
        let times = Vec::from_iter(launches.iter().map_while(|launch| {
            let shape = (launch.range.groups(), launch.range.items_per_group().into());
            let real =
                runs.iter_mut().map(|run| run.next().filter(|it| (it.blocks, it.threads) == shape));
            median(real.map(|it| Some(it?.ns)).collect::<Option<_>>()?)
        }));
        (paired, simulated) = (paired + times.len(), simulated + launches.len());
        if !times.is_empty() {
            let (name, mean) =
                (&launches[0].kernel.name, times.iter().sum::<f64>() / times.len() as f64);
            measured.push((Measured::net(name.clone(), mean, timings.empty_ns), Some(times.len())));
        }
    }
    let real = timings.runs.iter().map(Vec::len).max().unwrap_or(0);
    let counts = format!("of its {real} launches on the GPU and {simulated} in the simulator");
    if paired == 0 {
        return Err(Error::input(format!(
            "the program has no launch to compare: {counts}, none has the same kernel and grid"
        )));
    } else if paired < real.max(simulated) {
        say(format!(
            "warning: the whole program is not compared: {counts}, only {paired} have the same \
             kernel and grid in every run"
        ));
    } else if let Some(ns) = timings.busy_ns {
        measured.push((Measured { kernel: WHOLE.to_owned(), ns, empty_ns: 0.0 }, None));
    }
    Ok(measured)
}

/// The predictions for the launches that were `measured`.
fn beside(
    schedule: &Schedule,
    measured: Vec<(Measured, Option<usize>)>,
    label: &str,
) -> Result<Vec<Row>> {
    let kernels = by_kernel(schedule);
    let row = |(measured, count): (Measured, Option<usize>)| {
        let (launches, predicted_ns) = if measured.kernel == WHOLE {
            (kernels.iter().map(Vec::len).sum(), schedule.busy_time().total.ns())
        } else {
            let all = named(&kernels, |it| &it[0].kernel.name, &measured.kernel);
            let first = all.and_then(|all| all.get(..count.unwrap_or(all.len()).max(1)));
            let first = first.ok_or_else(|| {
                let kernel = &measured.kernel;
                Error::input(format!(
                    "the program launches `{kernel}` less often than it was measured"
                ))
            })?;
            let total: f64 = first.iter().map(|it| (it.end - it.start).ns()).sum();
            (first.len(), total / first.len() as f64)
        };
        Ok(Row { workload: label.to_owned(), launches: launches as u32, predicted_ns, measured })
    };
    measured.into_iter().map(row).collect()
}
