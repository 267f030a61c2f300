//! What a policy is: it says what waits for what, and which ready group goes where.

use std::sync::Arc;

use dovetail_model::{DeviceId, GroupId, Parameter, Result, Settings, Spec, UnitId};

use crate::device::Device;
use crate::graph::Graph;
use crate::recording::Recording;
use crate::runtime::View;

/// A way to schedule work-groups. One value serves one pass.
///
/// At each instant the engine first tells the policy of everything that [`finished`] and became
/// [`ready`], and then calls [`next`] until it gives `None`. An illegal decision ends the run.
///
/// [`finished`]: Policy::finished
/// [`ready`]: Policy::ready
/// [`next`]: Policy::next
pub trait Policy {
    /// Called once, before the run. `recording` is the reference pass, and is empty for a policy
    /// that is making that pass.
    fn plan(&mut self, recording: &Recording, devices: &[Device]) -> Result<Plan>;

    /// `group` may be dispatched from now on.
    fn ready(&mut self, view: &View<'_>, group: GroupId);

    /// `group` has ended and left its slot.
    fn finished(&mut self, _view: &View<'_>, _group: GroupId) {}

    /// The next group to dispatch, or `None` to leave the free slots idle until something changes.
    fn next(&mut self, view: &View<'_>) -> Option<Decision>;
}

/// What waits for what, and by which of the device's mechanisms.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// What each group waits for. With `None`, commands follow the host's full order.
    pub graph: Option<Arc<Graph>>,
    /// What synchronisation costs.
    pub mechanism: Mechanism,
    /// How many unfinished launches of a queue can be under way.
    pub window: u32,
    /// What [`View::estimate`] knows.
    pub costs: Costs,
    /// Whether groups may run on other devices than their queue's.
    pub spread: bool,
    /// Which children are launched as one.
    pub merge: Merge,
}

impl Plan {
    /// A barrier between the commands that the host ordered.
    pub fn host_order() -> Plan {
        Plan {
            graph: None,
            mechanism: Mechanism::Launch,
            window: u32::MAX,
            costs: Costs::KernelMean,
            spread: false,
            merge: Merge::None,
        }
    }

    /// Groups wait for their producers in `graph`, and pass through a shared ready queue.
    pub fn groups(graph: Arc<Graph>) -> Plan {
        Plan { graph: Some(graph), mechanism: Mechanism::Queue, ..Plan::host_order() }
    }
}

/// A way in which devices synchronise. Each has its prices in the device file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mechanism {
    /// An ordinary launch follows each wait.
    Launch,
    /// The same, within a prebuilt graph of launches.
    GraphLaunch,
    /// Groups are offered as soon as their launch is in the window, and wait in their slot for the
    /// earlier commands.
    Prelaunch,
    /// Groups are offered in the same way, and poll their producers' flags in their slot.
    Flags,
    /// Slots take groups from one ready queue, and add the consumers that they make ready.
    Queue,
    /// The same, with a queue for each unit.
    OwnQueue,
}

impl Mechanism {
    /// Whether groups are offered before they are ready.
    pub(crate) fn offers_early(self) -> bool {
        matches!(self, Mechanism::Prelaunch | Mechanism::Flags)
    }
}

/// What a policy may know of group times beforehand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Costs {
    /// The mean over all groups of the same kernel.
    KernelMean,
    /// Each group's own time, without contention.
    Exact,
    /// Nothing: every group counts 1 ns.
    None,
}

/// The children of one kernel that share a launch, and so its price.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Merge {
    /// Each is launched by itself.
    None,
    /// Those of a warp.
    Warp,
    /// Those of a group.
    Group,
}

/// Where the edges between groups come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dependences {
    /// The recorded footprints; static ones for launches that depend on timing.
    Traced,
    /// The kernels' access summaries.
    Static,
    /// Buffer arguments alone: a whole launch waits for the commands that it conflicts with.
    Arguments,
}

/// A compute unit of one of the devices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Unit {
    /// The device.
    pub device: DeviceId,
    /// The unit there.
    pub id: UnitId,
}

/// One group to start on one unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub(crate) group: GroupId,
    pub(crate) unit: Unit,
    pub(crate) toll: Toll,
    pub(crate) duplicate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Toll {
    Usual,
    Waived,
    Stolen,
    /// A child is launched by the hardware, under any policy.
    Child,
}

impl Decision {
    /// Runs `group` on `unit`.
    pub fn run(group: GroupId, unit: Unit) -> Decision {
        Decision { group, unit, toll: Toll::Usual, duplicate: false }
    }

    /// The group is part of a tile or chunk for which another has paid the mechanism's price.
    pub fn prepaid(self) -> Decision {
        Decision { toll: Toll::Waived, ..self }
    }

    /// The group comes from another unit's queue, and pays `steal_ns`.
    pub fn stolen(self) -> Decision {
        Decision { toll: Toll::Stolen, ..self }
    }

    /// Another device has started the group already. It costs its time here and changes nothing.
    pub fn discarded(self) -> Decision {
        Decision { duplicate: true, ..self }
    }
}

/// Makes a policy. It reads every key that the policy takes, also those that end up unused.
pub type BuildPolicy = fn(&mut Settings) -> Result<Box<dyn Policy>>;

/// A policy's line in the registry.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PolicyEntry {
    /// The name in a SPEC.
    pub name: &'static str,
    /// One line for `sim list`.
    pub description: &'static str,
    /// Whether it shares work among devices, and so needs more than one.
    pub several_devices: bool,
    build: BuildPolicy,
}

impl PolicyEntry {
    /// A policy for any machine.
    pub const fn new(name: &'static str, description: &'static str, build: BuildPolicy) -> Self {
        PolicyEntry { name, description, several_devices: false, build }
    }

    /// Marks a policy that shares work among devices.
    pub const fn for_several_devices(self) -> Self {
        PolicyEntry { several_devices: true, ..self }
    }

    /// Whether `sim compare` and `sim tune` try it on a machine of this many devices.
    pub fn applies(&self, devices: usize) -> bool {
        devices > 1 || !self.several_devices
    }

    /// The policy with the settings of `spec`.
    pub fn build(&self, spec: &Spec) -> Result<Box<dyn Policy>> {
        let mut settings = Settings::new(spec.clone());
        let policy = (self.build)(&mut settings)?;
        settings.finish()?;
        Ok(policy)
    }

    /// The keys that it takes.
    pub fn parameters(&self) -> Vec<Parameter> {
        let mut settings = Settings::new(Spec::named(self.name));
        // A policy that refuses its own defaults has still declared the keys before that one.
        drop((self.build)(&mut settings));
        settings.finish().unwrap_or_default()
    }
}
