//! The options that several subcommands share.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::sync::Arc;

use dovetail_engine::HostWaits;
use dovetail_model::{Error, Limits, OutOfBounds, Result, Spec};
use dovetail_study::Options;

use crate::console::Terminal;

const MOST_JOBS: usize = 1024;

/// What runs on what.
#[derive(clap::Args)]
#[group(skip)]
pub struct Scenario {
    /// A bundled workload, a .rhai script, a recording, a trace, a group table or a task graph
    #[arg(long, value_name = "SPEC", default_value = dovetail_workloads::DEFAULT)]
    pub workload: Spec,
    /// A workload that shares the devices with it; repeat it for each. Any takes repeat, priority,
    /// arrive_ns, period_ns, arrivals and deadline_ns
    #[arg(long, value_name = "SPEC")]
    pub with: Vec<Spec>,
    /// A bundled device or a .toml file; repeat it for several [default: h100]
    #[arg(long = "device", value_name = "SPEC")]
    pub devices: Vec<Spec>,
    /// Replay the recorded costs in place of executing the kernels again
    #[arg(long)]
    replay: bool,
    #[command(flatten)]
    pub method: Method,
}

impl Scenario {
    pub fn options(&self) -> Result<Options> {
        let mut options = self.method.options()?;
        (options.replay, options.with) = (self.replay, self.with.clone());
        Ok(options)
    }
}

/// For a command that looks at one workload, so that it can say why it takes no other.
#[derive(clap::Args)]
#[group(skip)]
pub struct Alone {
    #[arg(long, hide = true, value_name = "SPEC", value_parser = refuse_with)]
    with: Option<String>,
}

fn refuse_with(_: &str) -> Result<String, &'static str> {
    Err("this command looks at one workload at a time; run, compare, sweep and tune take --with")
}

/// How runs are made and judged.
#[derive(clap::Args)]
#[group(skip)]
pub struct Method {
    /// The seed of all random data and costs [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The policy that the speedup is measured against [default: barrier]
    #[arg(long, value_name = "SPEC")]
    pub baseline: Option<Spec>,
    /// `needed` drops the waits after which the host reads no data [default: keep]
    #[arg(long, value_name = "keep|needed", value_parser = dovetail_study::host_waits)]
    pub host_waits: Option<HostWaits>,
    #[command(flatten)]
    pub resources: Resources,
}

impl Method {
    pub fn options(&self) -> Result<Options> {
        let mut options = self.resources.options()?;
        options.seed = self.seed.unwrap_or(options.seed);
        options.baseline = self.baseline.clone().unwrap_or(options.baseline);
        options.host_waits = self.host_waits.unwrap_or(options.host_waits);
        Ok(options)
    }
}

/// What the simulator may use.
#[derive(clap::Args)]
#[group(skip)]
pub struct Resources {
    /// Threads to use; no result depends on it [default: all cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Change a limit on the input's size; `sim list limits` shows them
    #[arg(long = "limit", value_name = "NAME=N", value_parser = named_number)]
    limits: Vec<(String, u64)>,
    /// With `warn`, a read outside a buffer gives 0 and a write is dropped [default: fault]
    #[arg(long, value_name = "fault|warn")]
    pub out_of_bounds: Option<OutOfBounds>,
    /// Report progress on standard error even if that is no terminal
    #[arg(long)]
    progress: bool,
}

impl Resources {
    pub fn options(&self) -> Result<Options> {
        if self.progress {
            crate::progress::show(true);
        }
        let mut limits = Limits::default();
        let (memory, others): (Vec<_>, _) = self.limits.iter().partition(|it| it.0 == "memory");
        for (name, value) in memory.into_iter().chain(others) {
            limits.set(name, *value)?;
        }
        let jobs = self.jobs.or_else(|| std::thread::available_parallelism().ok());
        let jobs = jobs.map_or(1, NonZeroUsize::get).min(MOST_JOBS);
        let mut options = Options::default();
        (options.limits, options.jobs) = (limits, jobs);
        options.out_of_bounds = self.out_of_bounds;
        options.opener = crate::process::opener();
        options.observer = Some(Arc::new(Terminal));
        Ok(options)
    }
}

/// `NAME=N`, where N may be written as `2e9` or `2_000_000`.
fn named_number(text: &str) -> Result<(String, u64), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=N, such as groups=50000000")?;
    let value = value.trim().replace('_', "").parse::<f64>().ok();
    let value = value.filter(|value| *value >= 0.0 && value.fract() == 0.0);
    Ok((name.trim().to_owned(), value.ok_or("N is a whole number, 0 or more")? as u64))
}

/// `AXIS=VALUES`.
pub fn named_values(text: &str) -> Result<(String, String), &'static str> {
    let (name, values) =
        text.split_once('=').ok_or("write AXIS=VALUES, such as policy.size=1,2,4")?;
    Ok((name.to_owned(), values.to_owned()))
}

/// The values of `--vary`, unless one axis has two.
pub fn distinct_axes(all: &[(String, String)]) -> Result<&[(String, String)]> {
    let repeats = |at: &usize| all[..*at].iter().any(|(earlier, _)| *earlier == all[*at].0);
    match (0..all.len()).find(repeats) {
        Some(at) => Err(Error::input(format!(
            "`{}` is varied twice; list its values with commas",
            all[at].0
        ))),
        None => Ok(all),
    }
}

/// `A..B` with both ends included, either of which may be left out, or `A` alone.
pub fn launch_range(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let end = |text: &str, open| if text.is_empty() { Ok(open) } else { text.parse() };
    match (end(first.trim(), 0), end(last.trim_start_matches('=').trim(), usize::MAX)) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        (Ok(_), Ok(_)) => Err("the first launch comes after the last"),
        _ => Err("write two launch numbers, such as 0..3"),
    }
}
