//! The devices during a pass, as the parts that own their data.

mod events;
mod slices;

use std::sync::Arc;

use dovetail_model::{Access, GroupId, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use super::address_space::AddressSpace;
use super::children::DeviceQueues;
use super::execution::{Next, Progress, Results, Watch};
use super::hardware::{Hardware, Need};
use super::ids::{ResidentId, TaskId};
use super::remarks::Remarks;
use super::scheduler::{Rules, Scheduler};
use crate::cost::RecentProfiles;
use crate::device::Device;
use crate::error::RunError;
use crate::footprints::Lists;
use crate::numbering::Numbering;
use crate::options::Options;
use crate::recording::Recording;

/// Each part owns its data. A step that concerns several of them is a method here.
pub(crate) struct Simulation {
    pub options: Options,
    pub scheduler: Scheduler,
    pub hardware: Hardware,
    /// By application.
    pub spaces: Vec<AddressSpace>,
    pub results: Results,
    pub device_queues: DeviceQueues,
    pub remarks: Remarks,
    /// When another host than the one that has its turn goes on by itself.
    pub next_turn: Time,
    /// Killed groups that have made their writes once already.
    killed: FxHashSet<GroupId>,
    /// Where each preempted group stands.
    saved: FxHashMap<GroupId, (Progress, Need)>,
    /// That of the group that is executing, kept for its allocation.
    footprint: (Vec<Access>, Lists),
    profiles: RecentProfiles,
    groups_ended: u64,
    groups_executed: u64,
}

impl Simulation {
    /// Without a `reference`, this pass makes one.
    pub fn new(
        devices: Arc<[Device]>,
        reference: Option<&Recording>,
        rules: Rules,
        options: Options,
    ) -> Simulation {
        let nothing = Recording::default();
        let known = reference.unwrap_or(&nothing);
        let model = |index: usize| {
            known.starting_model(&devices[index], (!rules.plan.spread).then_some(index))
        };
        Simulation {
            hardware: Hardware::new(&devices, model),
            spaces: vec![AddressSpace::new(Numbering::ALONE, options.replay, &options)],
            results: Results::new(reference, &options),
            device_queues: DeviceQueues::new(&devices, options.limits),
            remarks: Remarks::default(),
            next_turn: Time::NEVER,
            killed: FxHashSet::default(),
            saved: FxHashMap::default(),
            footprint: Default::default(),
            profiles: RecentProfiles::default(),
            groups_ended: 0,
            groups_executed: 0,
            scheduler: Scheduler::new(devices, known, rules, options.jobs > 1 && !options.replay),
            options,
        }
    }

    #[inline(always)]
    pub fn now(&self) -> Time {
        self.scheduler.clock.now()
    }

    #[inline]
    pub fn groups_ended(&self) -> u64 {
        self.groups_ended
    }

    /// Fails if another thread has asked for the pass to end.
    #[inline]
    pub fn heed_stop(&self) -> Result<(), RunError> {
        if self.options.stop.is_set() { Err(RunError::Stopped) } else { Ok(()) }
    }

    /// The groups that wait for memory to change, by what they watch.
    pub fn parked(&self) -> impl Iterator<Item = (&Watch, &Vec<ResidentId>)> {
        self.spaces.iter().flat_map(|space| space.spinners.parked())
    }

    /// What the resident does next.
    pub fn next(&self, id: ResidentId) -> &Next {
        self.spaces[self.owner(self.scheduler.residents[id].task)].execution.next(id)
    }

    /// The number of the application of `task`.
    #[inline(always)]
    fn owner(&self, task: TaskId) -> usize {
        self.scheduler.commands[task].application()
    }

    fn report_progress(&self) {
        if let Some(progress) = &self.options.progress {
            let done = self.groups_ended.max(self.groups_executed);
            progress(done, self.scheduler.commands.groups_expected());
        }
    }
}

const RUNS_IN_SLICES: &str = "its groups poll memory or enqueue children";
