//! A run end to end: the reference, the chosen policy's pass, the check and the report.

mod advising;
mod applications;
mod checking;
mod comparing;
mod explain;
mod machine;
mod measured;
mod recorded;
mod report;
mod sharing;

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use dovetail_engine::{
    Dependences, Device, Graph, HostWaits, Pass, Policy, PolicyEntry, Recording, Schedule,
    StopSignal, Workload,
};
use dovetail_model::{Error, Limits, Memory, OutOfBounds, Result, Spec, suggest};
use dovetail_workloads::Source;

use self::machine::{Kept, Machine, Reference, Stage, Yardsticks};
use self::sharing::Gatherings;
use crate::accuracy::Accuracy;
use crate::advise::Advice;
use crate::requests::{Requests, open_application};
use crate::why::Breakdown;

pub use self::applications::{ApplicationReport, ApplicationTimes};
pub use self::comparing::{Compared, Executed};
pub use self::recorded::Written;
pub(crate) use self::recorded::other_seed;
pub use self::report::{DeviceReport, Report, race_to_json};

const MOST_APPLICATIONS: usize = 64;

/// Hears how long work is going, and what the simulated program prints.
pub trait Observer: Send + Sync {
    /// `done` of `total` groups of the pass `stage` have ended. The total may grow.
    fn progress(&self, stage: &str, done: u64, total: u64);
    /// What the script and the kernels printed under the chosen policy, with its line ends.
    fn print(&self, text: &str);
}

/// Opens workloads that only the program around this library knows, and gives `None` for the others.
pub type Opener = dyn Fn(&Spec, Limits) -> Option<Result<Source>> + Send + Sync;

/// How a [`Subject`] is run.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The seed of inputs and costs.
    pub seed: u64,
    /// Threads for executing groups. No result depends on it.
    pub jobs: usize,
    /// Whether recorded costs stand in for execution, where the workload allows it.
    pub replay: bool,
    /// The workloads that share the devices with the subject's, each as an application of its own.
    pub with: Vec<Spec>,
    /// The policy that speedups are over.
    pub baseline: Spec,
    /// Whether outcomes have the baseline's schedule, which takes memory.
    pub keep_baseline: bool,
    /// Which of the host's waits are made.
    pub host_waits: HostWaits,
    /// What becomes of an access outside its buffer. Without it, a script may say.
    pub out_of_bounds: Option<OutOfBounds>,
    /// Bounds on the workload.
    pub limits: Limits,
    /// Who hears of progress.
    pub observer: Option<Arc<dyn Observer>>,
    /// Ends all passes once it is set.
    pub stop: StopSignal,
    /// Who is asked first to open a workload.
    pub opener: Option<Arc<Opener>>,
    /// A subject whose recordings serve every new one that would record the same.
    pub recorded: Option<Arc<Subject>>,
}

impl Options {
    /// Opens the workload that `spec` names.
    pub fn open(&self, spec: &Spec) -> Result<Source> {
        let own = self.opener.as_ref().and_then(|open| open(spec, self.limits));
        own.unwrap_or_else(|| Source::open(spec, self.limits))
    }

    /// The same for a SPEC that may have the keys of an application, with what those say.
    pub(crate) fn open_application(&self, spec: &Spec) -> Result<(Source, Requests)> {
        open_application(spec, self.limits, |own| self.open(own))
    }

    /// Whether a workload with one seed leaves the same reference and baselines under both.
    fn records_as(&self, other: &Options) -> bool {
        let decisive = |it: &Options| (it.host_waits, it.out_of_bounds, it.limits);
        decisive(self) == decisive(other) && self.keep_baseline == other.keep_baseline
    }
}

impl Default for Options {
    fn default() -> Options {
        Options {
            seed: 0,
            jobs: 1,
            replay: false,
            with: Vec::new(),
            baseline: Spec::named("barrier"),
            keep_baseline: false,
            host_waits: HostWaits::Keep,
            out_of_bounds: None,
            limits: Limits::default(),
            observer: None,
            stop: StopSignal::default(),
            opener: None,
            recorded: None,
        }
    }
}

/// All that a run gives.
#[non_exhaustive]
pub struct Outcome {
    /// The figures.
    pub report: Report,
    /// What ran where and when.
    pub schedule: Arc<Schedule>,
    /// The same for the baseline, with [`Options::keep_baseline`].
    pub baseline: Option<Arc<Schedule>>,
    /// The dependences between the schedule's groups, unless the run left the recording.
    pub graph: Option<Arc<Graph>>,
    /// The final buffers, unless it was a table or a replay.
    pub memory: Option<Memory>,
    /// The same for each workload of [`Options::with`].
    pub other_memories: Vec<Option<Memory>>,
    /// The devices, by number.
    pub devices: Vec<Device>,
    /// The fault or the failed check, which give exit codes 3 and 4.
    pub error: Option<Error>,
    /// The plan and its reasons, if the run searched for one.
    pub advice: Option<Box<Advice>>,
}

/// The entry for `spec` among `policies`.
pub fn find_policy<'a>(policies: &'a [PolicyEntry], spec: &Spec) -> Result<&'a PolicyEntry> {
    policies.iter().rev().find_map(|entry| entry.resolve(&spec.name)).unwrap_or_else(|| {
        if spec.name.to_lowercase().ends_with(".py") {
            return Err(Error::input(format!(
                "`{}` is written in Python, which only the `sim` of the Python package can run; \
                 install that with `pip install .` in Dovetail's repository",
                spec.name
            )));
        }
        let advice = suggest(&spec.name, policies.iter().map(|entry| entry.name));
        Err(Error::input(format!("unknown policy `{}`; {advice}", spec.name)))
    })
}

/// The devices of a run that names none.
pub fn default_devices(policy: &PolicyEntry) -> Vec<Spec> {
    ["h100", "cpu"][..1 + usize::from(policy.several_devices)]
        .iter()
        .copied()
        .map(Spec::named)
        .collect()
}

/// A workload with its seed. It is recorded once, and each machine's baseline runs once, however
/// many threads ask.
#[derive(Clone)]
pub struct Subject {
    spec: Spec,
    source: Arc<Source>,
    workload: Workload,
    policies: Vec<PolicyEntry>,
    options: Options,
    kept: Arc<Kept>,
    requests: Arc<Requests>,
    /// Those of [`Options::with`].
    others: Vec<Subject>,
    gatherings: Arc<Gatherings>,
}

impl Subject {
    /// Opens `workload`, to be run under any of `policies`.
    pub fn new(workload: &Spec, policies: &[PolicyEntry], options: Options) -> Result<Subject> {
        let is_shared = !options.with.is_empty();
        Subject::open(workload, policies, options, is_shared)
    }

    fn open(
        workload: &Spec,
        policies: &[PolicyEntry],
        mut options: Options,
        is_shared: bool,
    ) -> Result<Subject> {
        find_policy(policies, &options.baseline)?.build(&options.baseline)?;
        if options.with.len() >= MOST_APPLICATIONS {
            return Err(Error::input(format!(
                "at most {MOST_APPLICATIONS} applications can share a run"
            )));
        }
        let alone =
            Options { with: Vec::new(), baseline: Spec::named("barrier"), ..options.clone() };
        let others =
            options.with.iter().map(|other| Subject::open(other, policies, alone.clone(), true));
        let others = others.collect::<Result<_>>()?;
        let seed_of = |source: &Source, requests: &Requests| match source.recording() {
            Some(file) => {
                recorded::seed_of(file.provenance(), &options, is_shared || requests.are_random())
                    .map_err(|error| error.at(&workload.name))
            }
            None => Ok(options.seed),
        };
        let suits = |known: &&Subject| {
            known.spec == *workload
                && seed_of(&known.source, &known.requests) == Ok(known.options.seed)
                && known.options.records_as(&options)
        };
        if let Some(known) = options.recorded.iter().flat_map(|it| it.applications()).find(suits) {
            return Ok(Subject {
                policies: policies.to_vec(),
                options: Options { seed: known.options.seed, ..options.clone() },
                others,
                gatherings: Arc::default(),
                ..known.clone()
            });
        }
        let (source, requests) = options.open_application(workload)?;
        options.seed = seed_of(&source, &requests)?;
        Ok(Subject {
            spec: workload.clone(),
            workload: source.workload(options.seed)?,
            source: Arc::new(source),
            policies: policies.to_vec(),
            options,
            kept: Arc::default(),
            requests: Arc::new(requests),
            others,
            gatherings: Arc::default(),
        })
    }

    /// The opened workload.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The files that its workloads have read so far, beside those that their SPECs name.
    pub fn loaded_files(&self) -> Vec<PathBuf> {
        let of = |own: &Subject| {
            let arrivals = own.requests.file().map(|(path, _)| path.to_owned());
            own.source.loaded_files().into_iter().chain(arrivals)
        };
        self.applications().flat_map(of).collect()
    }

    /// `devices`, or with none the default device: that of a trace, or else the bundled GPU.
    fn or_default(&self, devices: &[Spec]) -> Vec<Spec> {
        let default = || {
            self.applications()
                .find_map(|it| it.source.measured_on())
                .cloned()
                .unwrap_or_else(|| Spec::named("h100"))
        };
        if devices.is_empty() { vec![default()] } else { devices.to_vec() }
    }

    /// The same with the further devices that `policy` needs by default.
    fn devices_under(&self, policy: &PolicyEntry, devices: &[Spec]) -> Vec<Spec> {
        let mut specs = self.or_default(devices);
        if devices.is_empty() {
            specs.extend(default_devices(policy).into_iter().skip(1));
        }
        specs
    }

    /// What was assumed about its workload, on a run's first device.
    fn notes(&self, device: (&Spec, &Device)) -> Vec<String> {
        let on_device = self.source.measured_on().and_then(|it| measured::on_device(it, device));
        let unscaled = device.1.unscaled_kernels();
        let unscaled = (!unscaled.is_empty()).then(|| {
            let names = dovetail_model::excerpt(&unscaled.join(", "));
            format!(
                "These kernels keep their modelled times, since `kernel_times` lacks them: {names}."
            )
        });
        self.source.notes().into_iter().chain(on_device).chain(unscaled).collect()
    }

    /// What to expect of `pass`, whose first device has the SPEC `first`.
    fn accuracy(&self, pass: &Pass, first: &str, devices: &[Device]) -> Accuracy {
        let mut recorded_on = self.applications().filter_map(|it| it.source.measured_on());
        let is_moved = recorded_on.any(|spec| spec.to_string() != first);
        let doubt = is_moved.then(|| "the trace is from another device".to_owned());
        Accuracy::of(pass, devices, Vec::from_iter(doubt))
    }

    /// The reference pass's recording on `devices`, or with none on the default device.
    pub fn recording(&self, devices: &[Spec]) -> Result<Arc<Recording>> {
        let reference = &self.machine(&self.or_default(devices))?.reference;
        match reference.fatal_error() {
            Some(error) => Err(error.clone()),
            None => Ok(reference.recording.clone()),
        }
    }

    /// Runs under `policy` on `devices`, or with none on the policy's default ones. The `Err` is bad
    /// input or a failure of the surroundings; anything else is in the outcome.
    pub fn run(&self, policy: &Spec, devices: &[Spec]) -> Result<Outcome> {
        let entry = find_policy(&self.policies, policy)?;
        let chosen = entry.build(policy)?;
        let specs = self.devices_under(entry, devices);
        if entry.on_request && entry.name == "plan" {
            return self.run_planned(policy, &specs);
        }
        match self.has_requests() {
            true => self.run_together(policy, &specs),
            false => self.run_built(policy, chosen, &specs),
        }
    }

    fn run_built(&self, policy: &Spec, chosen: Box<dyn Policy>, specs: &[Spec]) -> Result<Outcome> {
        let machine = self.machine(specs)?;
        let reference = &*machine.reference;
        let mut report = Report::naming(&self.spec, policy, specs, &self.options);
        report.notes.extend(self.notes((&specs[0], &machine.devices[0])));
        let mut outcome = match (&reference.pass, reference.fatal_error()) {
            (Some(pass), Some(error)) => {
                let baseline = self.measure_against_baseline(&mut report, &machine)?;
                report.describe(pass, &machine.devices);
                self.outcome(report, (pass, baseline), &machine, Some(error.clone()))
            }
            _ if self.runs_baseline_beside(&machine) => thread::scope(|scope| {
                // Both are kept, so the policy's report finds them made or waits for them.
                scope.spawn(|| self.yardsticks(&machine).map(|_| machine.bound(false)));
                self.run_policy(report, policy, chosen, &machine)
            })?,
            _ => {
                // These come first, so that they and the policy's schedule do not take memory together.
                self.yardsticks(&machine)?;
                if reference.recording.is_table() {
                    machine.bound(false);
                }
                self.run_policy(report, policy, chosen, &machine)?
            }
        };
        outcome.report.conclude(outcome.error.as_ref());
        Ok(outcome)
    }

    fn run_policy(
        &self,
        mut report: Report,
        spec: &Spec,
        policy: Box<dyn Policy>,
        machine: &Machine,
    ) -> Result<Outcome> {
        let Reference { recording, pass: reference } = &*machine.reference;
        let mut pass = self.pass(
            Stage::Policy(&spec.name),
            Some(recording),
            &machine.devices,
            policy,
            self.options.replay,
        )?;
        let check = || {
            pass.error.clone().map_or_else(|| pass.audit(), Err)?;
            reference.as_ref().map(|reference| pass.compare(reference)).transpose()
        };
        let checked = check();
        let baseline = self.measure_against_baseline(&mut report, machine)?;
        report.describe(&pass, &machine.devices);
        if let Some(reference) = reference {
            report.add_reference(
                reference,
                (pass.memory.is_none(), pass.departed),
                self.options.replay,
            );
        }
        let graph = reported_graph(&pass, recording);
        if let Ok(comparison) = &checked {
            // Where timing matters, this pass did other work than the reference.
            let own = recording.obstacle_to_replay().is_some() || pass.departed;
            let bound = if own {
                &pass.recording.bound(&machine.devices, pass.plan.spread)
            } else {
                machine.bound(pass.plan.spread)
            };
            report.add_success(&pass, comparison.as_ref(), bound, graph.edges());
            if recording.is_stored() && report.order_dependent {
                report.message += "; the times are estimates, since the recording is of one order of an order-dependent program";
            }
            report.notes.extend(measured::on_dependences(&pass, bound, report.baseline_makespan));
            report.breakdown = Some(Breakdown::of(&pass, &machine.devices));
            report.limit = Some(explain::limit(&pass, recording, &machine.devices, bound));
            report.accuracy = Some(self.accuracy(&pass, &report.devices[0], &machine.devices));
        }
        let mut outcome = self.outcome(report, (&pass, baseline), machine, checked.err());
        if let (None, Some(reference), Some(observer)) =
            (&pass.memory, reference, &self.options.observer)
        {
            observer.print(&reference.printed);
        }
        (outcome.graph, outcome.memory) = ((!pass.departed).then_some(graph), pass.memory.take());
        Ok(outcome)
    }

    /// Gives the baseline's schedule, if that is kept.
    fn measure_against_baseline(
        &self,
        report: &mut Report,
        machine: &Machine,
    ) -> Result<Option<Arc<Schedule>>> {
        let Yardsticks { barrier, baseline } = self.yardsticks(machine)?;
        report.measure_against(&barrier.makespan, &baseline.makespan);
        Ok(baseline.schedule)
    }

    fn outcome(
        &self,
        report: Report,
        (pass, baseline): (&Pass, Option<Arc<Schedule>>),
        machine: &Machine,
        error: Option<Error>,
    ) -> Outcome {
        if let Some(observer) = &self.options.observer {
            observer.print(&pass.printed);
        }
        Outcome {
            report,
            schedule: pass.schedule.clone(),
            baseline,
            graph: None,
            memory: None,
            other_memories: Vec::new(),
            devices: machine.devices.clone(),
            error,
            advice: None,
        }
    }
}

/// The graph of `reference` that the report of `pass` counts. Edges between whole launches say little
/// of their groups.
fn reported_graph(pass: &Pass, reference: &Recording) -> Arc<Graph> {
    match pass.plan.dependences() {
        Dependences::Static => reference.graph(Dependences::Static),
        _ => reference.graph(Dependences::Traced),
    }
}
