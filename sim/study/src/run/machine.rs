//! What a subject keeps for each machine: its reference, and the passes that others are measured against.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use dovetail_engine::{Bound, Device, Pass, Policy, Recording, Schedule, StopSignal, Workload};
use dovetail_model::progress::Meter;
use dovetail_model::{Error, FaultKind, Result, Spec, Time};

use super::{Options, Subject, find_policy};

/// The groups of a workload up to which two of its passes may be in memory together.
const MOST_BESIDE: u32 = 4_000_000;

/// A value that the first thread to ask makes, while the others wait.
pub(super) struct Lazy<T>(Mutex<Option<T>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Lazy(Mutex::new(None))
    }
}

impl<T: Clone> Lazy<T> {
    /// A value is not kept if `stop` may have cut it short.
    pub fn get(&self, stop: &StopSignal, make: impl FnOnce() -> T) -> T {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let value = kept.clone().unwrap_or_else(make);
        if !stop.is_set() {
            kept.get_or_insert_with(|| value.clone());
        }
        value
    }
}

/// The devices, and the baseline with the fingerprint of its code.
type MachineKey = (Vec<Spec>, Spec, String);
type LazyMachine = Lazy<Result<Arc<Machine>>>;

/// What all runs of one workload share.
#[derive(Default)]
pub(super) struct Kept {
    /// The first reference that was made, if it suits any machine.
    shared: Lazy<Option<Arc<Reference>>>,
    machines: Mutex<HashMap<MachineKey, Arc<LazyMachine>>>,
}

pub(super) struct Reference {
    pub recording: Arc<Recording>,
    /// A table needs none.
    pub pass: Option<Pass>,
}

pub(super) struct Machine {
    pub devices: Vec<Device>,
    pub reference: Arc<Reference>,
    /// Whether the reference was made on these devices.
    is_own: bool,
    yardsticks: Lazy<Result<Yardsticks>>,
    /// For launches that stay on their devices, and for those that may spread.
    bounds: [OnceLock<Bound>; 2],
}

#[derive(Clone)]
pub(super) struct Yardsticks {
    pub barrier: Yardstick,
    pub baseline: Yardstick,
}

/// What is kept of a pass that others are measured against.
#[derive(Clone)]
pub(super) struct Yardstick {
    pub makespan: Result<Time>,
    pub schedule: Option<Arc<Schedule>>,
}

/// What a pass is for.
#[derive(Clone, Copy)]
pub(super) enum Stage<'a> {
    Reference,
    Baseline,
    Scaling,
    Search,
    Policy(&'a str),
}

pub(super) fn barrier() -> Result<Box<dyn Policy>> {
    let spec = Spec::named("barrier");
    find_policy(&dovetail_policies::bundled(), &spec)?.build(&spec)
}

impl Subject {
    /// Frees what is kept for the machine of `devices`. A later run there sets it up again.
    pub(crate) fn forget(&self, devices: &[Spec]) {
        self.keep_machines(&|own| own != devices);
    }

    /// The same for every machine but those for which `keep` holds.
    pub fn keep_machines(&self, keep: &dyn Fn(&[Spec]) -> bool) {
        let mut machines = self.kept.machines.lock().unwrap_or_else(PoisonError::into_inner);
        machines.retain(|(own, ..), _| keep(own));
        self.gatherings.lock().unwrap_or_else(PoisonError::into_inner).retain(|own, _| keep(own));
        self.others.iter().for_each(|other| other.keep_machines(keep));
    }

    pub(super) fn machine(&self, specs: &[Spec]) -> Result<Arc<Machine>> {
        let baseline = &self.options.baseline;
        let code = find_policy(&self.policies, baseline)?.fingerprint();
        let slot = self
            .kept
            .machines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry((specs.to_vec(), baseline.clone(), code))
            .or_default()
            .clone();
        slot.get(&self.options.stop, || self.set_up(specs).map(Arc::new))
    }

    /// The device with its kernels' times scaled to those that its user measured, if any.
    fn scaled(&self, mut device: Device) -> Result<Device> {
        if !device.has_kernel_times() {
            return Ok(device);
        }
        let recording = self.record(std::slice::from_ref(&device))?.recording.clone();
        // Overheads do not scale, so it takes a few rounds.
        const ROUNDS: usize = 4;
        for _ in 0..ROUNDS {
            let alone = std::slice::from_ref(&device);
            let pass = self.pass(Stage::Scaling, Some(&recording), alone, barrier()?, true)?;
            let next = device.scaled_to(&pass.schedule)?;
            if std::mem::replace(&mut device, next) == device {
                break;
            }
        }
        Ok(device)
    }

    fn set_up(&self, specs: &[Spec]) -> Result<Machine> {
        let devices = Device::open_machine(specs)?.into_iter().map(|device| self.scaled(device));
        let devices = devices.collect::<Result<Vec<_>>>()?;
        if let Some(file) = self.source.recording() {
            file.run()?.check_machine(&devices).map_err(|error| error.at(&self.spec.name))?;
        }
        let mut made_here = None;
        let shared = self.kept.shared.get(&self.options.stop, || {
            let reference = made_here.insert(self.record(&devices)).as_ref().ok();
            reference.filter(|reference| reference.recording.suits_any_machine()).cloned()
        });
        let (reference, is_own) = match (made_here, shared) {
            (Some(reference), _) => (reference?, true),
            (None, Some(shared)) => (shared, false),
            (None, None) => (self.record(&devices)?, true),
        };
        let (yardsticks, bounds) = Default::default();
        Ok(Machine { devices, reference, is_own, yardsticks, bounds })
    }

    pub(super) fn yardsticks(&self, machine: &Machine) -> Result<Yardsticks> {
        machine.yardsticks.get(&self.options.stop, || self.measure(machine))
    }

    /// Whether the baseline may run on a second thread, beside a policy's pass. It must be a replay,
    /// and small enough for both to be in memory.
    pub(super) fn runs_baseline_beside(&self, machine: &Machine) -> bool {
        let recording = &machine.reference.recording;
        let groups = recording.group_ids();
        self.options.jobs > 1
            && self.options.baseline == Spec::named("barrier")
            && groups <= MOST_BESIDE
            && recording.can_replay_on(&machine.devices)
    }

    fn measure(&self, Machine { devices, reference, is_own, .. }: &Machine) -> Result<Yardsticks> {
        let replayed = |spec: &Spec| {
            let policy = find_policy(&self.policies, spec)?.build(spec)?;
            Ok::<_, Error>(self.yardstick(&self.pass(
                Stage::Baseline,
                Some(&reference.recording),
                devices,
                policy,
                true,
            )?))
        };
        let barrier = match &reference.pass {
            Some(pass)
                if *is_own
                    && !pass.recording.is_stored()
                    && (pass.error.is_some() || pass.recording.fits_caches(devices)) =>
            {
                self.yardstick(pass)
            }
            _ => replayed(&Spec::named("barrier"))?,
        };
        let is_barrier =
            self.options.baseline == Spec::named("barrier") || reference.fatal_error().is_some();
        let baseline = if is_barrier { barrier.clone() } else { replayed(&self.options.baseline)? };
        Ok(Yardsticks { barrier, baseline })
    }

    pub(super) fn record(&self, devices: &[Device]) -> Result<Arc<Reference>> {
        if let Workload::Table(table) = &self.workload {
            return Ok(Arc::new(Reference {
                recording: Arc::new(Recording::of_table(table)),
                pass: None,
            }));
        }
        let pass = match self.source.recording() {
            Some(file) => {
                let restored = file.restore(devices, &self.options.limits);
                restored.map_err(|error| error.at(&self.spec.name))?
            }
            None => self.pass(Stage::Reference, None, devices, barrier()?, false)?,
        };
        Ok(Arc::new(Reference { recording: pass.recording.clone(), pass: Some(pass) }))
    }

    pub(super) fn yardstick(&self, pass: &Pass) -> Yardstick {
        Yardstick {
            makespan: pass.error.clone().map_or(Ok(pass.schedule.makespan()), Err),
            schedule: self.options.keep_baseline.then(|| pass.schedule.clone()),
        }
    }

    pub(super) fn pass(
        &self,
        stage: Stage<'_>,
        reference: Option<&Arc<Recording>>,
        devices: &[Device],
        policy: Box<dyn Policy>,
        replay: bool,
    ) -> Result<Pass> {
        Pass::run(&self.workload, reference, devices, policy, &self.pass_options(stage, replay))
    }

    pub(super) fn pass_options(&self, stage: Stage<'_>, replay: bool) -> dovetail_engine::Options {
        let Options { seed, jobs, host_waits, out_of_bounds, limits, .. } = self.options;
        let mut options = dovetail_engine::Options::default();
        (options.seed, options.jobs, options.replay) = (seed, jobs, replay);
        (options.host_waits, options.limits) = (host_waits, limits);
        (options.out_of_bounds, options.stop) = (out_of_bounds, self.options.stop.clone());
        options.keep_schedule =
            self.options.keep_baseline || !matches!(stage, Stage::Reference | Stage::Baseline);
        let (stage, work) = match stage {
            Stage::Reference => ("reference", "recording".to_owned()),
            Stage::Baseline => ("baseline", "running the baseline".to_owned()),
            Stage::Scaling => ("scaling", "scaling kernels' times".to_owned()),
            Stage::Search => ("search", "trying a plan".to_owned()),
            Stage::Policy(name) => (name, format!("running {name}")),
        };
        let (stage, observer) = (stage.to_owned(), self.options.observer.clone());
        let meter = Meter::start(work, 0);
        options.progress = Some(Arc::new(move |done, total| {
            meter.set(done, total);
            observer.iter().for_each(|observer| observer.progress(&stage, done, total));
        }));
        options
    }
}

impl Machine {
    /// The lower bound, for launches that may `spread` over the devices or not.
    pub fn bound(&self, spread: bool) -> &Bound {
        let find = || self.reference.recording.bound(&self.devices, spread);
        self.bounds[usize::from(spread)].get_or_init(find)
    }
}

impl Reference {
    /// The fault of the reference pass, unless another schedule might avoid it.
    pub(super) fn fatal_error(&self) -> Option<&Error> {
        self.pass.as_ref()?.error.as_ref().filter(|error| match error {
            Error::Program(fault) => {
                !matches!(fault.kind, FaultKind::Deadlock | FaultKind::Watchdog | FaultKind::Check)
            }
            _ => true,
        })
    }
}
