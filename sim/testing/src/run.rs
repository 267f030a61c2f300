//! A workload's reference, its pass under a policy, and every check of that pass.

use std::path::Path;

use dovetail_engine::{Device, Options, Pass, Policy};
use dovetail_model::{Error, FaultKind, Result, Spec};
use dovetail_workloads::Source;

use crate::finished::Finished;

/// The bundled policy that `spec` names.
pub fn policy(spec: &str) -> Box<dyn Policy> {
    let spec: Spec = spec.parse().unwrap();
    let entry = dovetail_policies::bundled().into_iter().find(|entry| entry.name == spec.name);
    entry.unwrap().build(&spec).unwrap()
}

/// The devices that `specs` name.
pub fn machine(specs: &[&str]) -> Vec<Device> {
    let specs: Vec<Spec> = specs.iter().map(|spec| spec.parse().unwrap()).collect();
    Device::open_machine(&specs).unwrap()
}

/// What to run. By default that is `dag` on `h100`, on two threads.
#[derive(Clone)]
#[must_use]
#[allow(missing_docs)]
pub struct Run<'a> {
    pub workload: Spec,
    pub policy: Spec,
    pub devices: Vec<Spec>,
    pub options: Options,
    folder: Option<&'a Path>,
}

impl<'a> Run<'a> {
    /// A run of a bundled workload or a generator.
    pub fn of(workload: &str) -> Run<'a> {
        let mut options = Options::default();
        options.jobs = 2;
        let (workload, policy) = (workload.parse().unwrap(), Spec::named("dag"));
        Run { workload, policy, devices: Vec::new(), options, folder: None }
    }

    pub(crate) fn in_folder(folder: &'a Path, workload: &str) -> Run<'a> {
        let run = Run { folder: Some(folder), ..Run::of(workload) };
        Run { workload: run.spec(workload), ..run }
    }

    fn spec(&self, text: &str) -> Spec {
        let mut spec: Spec = text.parse().unwrap();
        if let Some(folder) = self.folder.filter(|_| spec.name.contains('.')) {
            spec.name = folder.join(&spec.name).display().to_string();
        }
        spec
    }

    /// Sets the policy.
    pub fn policy(self, spec: &str) -> Self {
        Run { policy: spec.parse().unwrap(), ..self }
    }

    /// Adds a device.
    pub fn device(mut self, spec: &str) -> Self {
        self.devices.push(self.spec(spec));
        self
    }

    /// Sets the seed.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = seed;
        self
    }

    /// Sets the number of threads.
    pub fn jobs(mut self, jobs: usize) -> Self {
        self.options.jobs = jobs;
        self
    }

    /// Sets whether the policy's pass is a replay.
    pub fn replay(mut self, replay: bool) -> Self {
        self.options.replay = replay;
        self
    }

    /// Changes a limit.
    pub fn limit(mut self, name: &str, value: u64) -> Self {
        self.options.limits.set(name, value).unwrap();
        self
    }

    /// The run, which must pass.
    #[track_caller]
    pub fn passes(&self) -> Finished {
        self.attempt().unwrap_or_else(|error| panic!("{self}: {error}"))
    }

    /// The run under each policy of the registry, on two small devices so that all apply.
    #[track_caller]
    pub fn passes_under_every_policy(self) -> Vec<Finished> {
        let run = self.device("h100:units=8").device("cpu");
        let policies = dovetail_policies::bundled();
        policies.iter().map(|entry| run.clone().policy(entry.name).passes()).collect()
    }

    /// The message of a run whose program must fault with `status`.
    #[track_caller]
    pub fn fault(&self, status: &str) -> String {
        self.failure(3, status)
    }

    /// The message of a run that must be refused as bad input.
    #[track_caller]
    pub fn refusal(&self) -> String {
        self.failure(2, "bad-input")
    }

    #[track_caller]
    fn failure(&self, exit_code: u8, status: &str) -> String {
        let Err(error) = self.attempt() else { panic!("{self} passes") };
        assert_eq!((error.exit_code(), error.status()), (exit_code, status), "{self}: {error}");
        // Files are named as they are for a user who works in the folder.
        let strip =
            |text: String, folder: &Path| text.replace(&format!("{}/", folder.display()), "");
        self.folder.into_iter().fold(error.to_string(), strip)
    }

    fn attempt(&self) -> Result<Finished> {
        let default = [Spec::named("h100")];
        let devices = if self.devices.is_empty() { &default } else { &self.devices[..] };
        let devices = Device::open_machine(devices)?;
        let workload =
            Source::open(&self.workload, self.options.limits)?.workload(self.options.seed)?;
        let reference = Pass::run(&workload, None, &devices, policy("barrier"), &self.options)?;
        // Another schedule may avoid these.
        let avoidable = [FaultKind::Deadlock, FaultKind::Watchdog, FaultKind::Check];
        match &reference.error {
            Some(Error::Program(fault)) if avoidable.contains(&fault.kind) => {}
            Some(error) => return Err(error.clone()),
            None => {}
        }
        let chosen = policy(&self.policy.to_string());
        let pass =
            Pass::run(&workload, Some(&reference.recording), &devices, chosen, &self.options)?;
        pass.error.clone().map_or_else(|| pass.audit(), Err)?;
        let (bound, makespan) =
            (pass.recording.bound(&devices, pass.plan.spread), pass.schedule.makespan());
        assert!(bound.makespan() <= makespan, "{self}: {bound:?} is above {makespan:?}");
        Ok(Finished { comparison: pass.compare(&reference)?, pass, reference })
    }
}

impl std::fmt::Display for Run<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} under {}", self.workload, self.policy)?;
        self.devices.iter().try_for_each(|device| write!(f, " on {device}"))
    }
}
