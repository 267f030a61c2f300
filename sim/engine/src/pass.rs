//! One pass of a workload under a policy.

use std::sync::Arc;

use dovetail_model::{Error, Limits, Memory, Result};

use crate::device::Device;
use crate::policy::{Plan, Policy};
use crate::recording::Recording;
use crate::runtime::{
    self, DeviceUse, Evidence, GraphUse, HeapUse, HostProgram, KernelCacheUse, Value,
};
use crate::schedule::Schedule;
use crate::table::Table;

/// What is scheduled.
#[derive(Clone)]
pub enum Workload {
    /// A host program with real kernels.
    Program(Arc<dyn HostProgram>),
    /// Groups with given costs and edges.
    Table(Arc<Table>),
}

/// Which of the host's waits are made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HostWaits {
    /// All.
    #[default]
    Keep,
    /// Only those after which the host looks at data. The others still order its commands.
    Needed,
}

/// How a pass is made.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The seed of the host program's inputs.
    pub seed: u64,
    /// Threads for executing groups. No result depends on it.
    pub jobs: usize,
    /// Whether the recorded calls and costs stand in for the host program and the kernels.
    pub replay: bool,
    /// Which of the host's waits are made.
    pub host_waits: HostWaits,
    /// Bounds on the workload.
    pub limits: Limits,
    /// Without it, a pass that finishes keeps only its makespan of the schedule, and fails the audit.
    /// That is enough for a reference or a baseline.
    pub keep_schedule: bool,
    /// Warp instructions in a slice. No result depends on it.
    pub slice_instructions: u64,
    /// Told now and then how many groups have ended, and of how many that are known.
    pub progress: Option<Arc<dyn Fn(u64, u64) + Send + Sync>>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            seed: 0,
            jobs: 1,
            replay: false,
            host_waits: HostWaits::Keep,
            limits: Limits::default(),
            keep_schedule: true,
            slice_instructions: 1 << 22,
            progress: None,
        }
    }
}

/// All that a pass leaves.
#[non_exhaustive]
pub struct Pass {
    /// What ran where and when.
    pub schedule: Arc<Schedule>,
    /// Its commands, footprints and costs; in a replay, the reference's.
    pub recording: Arc<Recording>,
    /// The final buffers, unless it was a replay. A released buffer is empty.
    pub memory: Option<Memory>,
    /// The fault of the program or the illegal decision that ended it.
    pub error: Option<Error>,
    /// The policy's plan.
    pub plan: Plan,
    /// What each device did.
    pub devices: Vec<DeviceUse>,
    /// How the device heaps were used.
    pub heap: HeapUse,
    /// How the modelled kernel caches were used.
    pub kernel_cache: KernelCacheUse,
    /// How graphs of launches were used.
    pub graphs: GraphUse,
    /// What the host program reported.
    pub reports: Vec<(String, Value)>,
    /// Remarks, such as on what the program relies on and OpenCL does not promise.
    pub notes: Vec<String>,
    /// What the host program and the kernels printed.
    pub printed: String,
    /// Whether the host program made other calls than in the reference.
    pub departed: bool,
    /// The host's waits after which it enqueued more without looking at any data.
    pub needless_waits: u64,
    pub(crate) specs: Arc<[Device]>,
    pub(crate) evidence: Evidence,
}

impl Pass {
    /// Runs `workload` on `devices` under `policy`.
    ///
    /// Without a `reference`, this pass makes one, and its policy must follow the host's order. It
    /// cannot know what it will touch last, so [its caches may start wrong](Recording::fits_caches). A
    /// table is its own reference. The `Err` is bad input or a failure of the surroundings; whatever
    /// else goes wrong is in [`Pass::error`].
    pub fn run(
        workload: &Workload,
        reference: Option<&Arc<Recording>>,
        devices: &[Device],
        policy: Box<dyn Policy>,
        options: &Options,
    ) -> Result<Pass> {
        if devices.is_empty() {
            return Err(Error::input("a run needs a device"));
        }
        let (reference, replay) = match (workload, reference) {
            (Workload::Table(table), None) => (Some(Arc::new(Recording::of_table(table))), true),
            (Workload::Table(_), Some(reference)) => (Some(reference.clone()), true),
            (_, reference) => (
                reference.cloned(),
                options.replay && reference.is_some_and(|r| r.can_replay_on(devices)),
            ),
        };
        let own = Options { replay, ..options.clone() };
        let pass = runtime::run(workload, reference.clone(), devices.into(), policy, own)?;
        if reference.is_none() {
            pass.recording.analyse(&options.limits)?;
        }
        Ok(pass)
    }
}
