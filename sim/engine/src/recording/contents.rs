//! A recording: the commands of a pass, and what their groups touched.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use dovetail_model::trace::{CostSource, DependenceSource, Trace};
use dovetail_model::{Access, BufferId, CommandId, GroupId, Work};

use super::derived::DerivedGraphs;
use super::order_dependence::OrderDependence;
use super::recorded::{BufferRecord, Recorded};
use crate::command::Command;
use crate::conflicts::Conflict;
use crate::device::{Device, SubDevice, divisible};
use crate::graph::Graph;
use crate::grid::Grids;
use crate::order::HostOrder;
use crate::tallies::Tallies;

/// One of the host's launches in a [`Recording`].
#[derive(Clone)]
#[non_exhaustive]
pub struct RecordedLaunch {
    /// The kernel with its range and arguments.
    pub work: Arc<dyn Work>,
    /// The ids of its groups.
    pub ids: Range<u32>,
    /// Whether the host ordered it directly after the launch before and after nothing else, and
    /// neither depends on timing. Only such launches can share a tile.
    pub follows_directly: bool,
    /// Whether it depends on timing, or reads results that do.
    pub order_dependent: bool,
    /// How many times the host has waited before it enqueues this launch.
    pub earlier_waits: u32,
    /// Where the times of its groups come from.
    pub cost_source: CostSource,
    /// Where the edges into its groups come from.
    pub dependence_source: DependenceSource,
    /// Where its queue runs.
    pub device: SubDevice,
    /// The number of its application.
    pub application: usize,
}

impl RecordedLaunch {
    /// Whether its groups may run on `other` too, when its queue is on the whole of `own`.
    pub fn may_spread(&self, own: &Device, other: &Device) -> bool {
        divisible(self.work.shape(), own, other)
    }
}

/// The commands of a pass, with what follows from them. Graphs are built once, when first asked for.
#[derive(Default)]
pub struct Recording {
    pub(crate) commands: Vec<Recorded>,
    /// Each command's first id, then the number of ids.
    pub(crate) firsts: Vec<u32>,
    pub(crate) trace: Trace,
    pub(crate) buffers: Vec<BufferRecord>,
    pub(crate) queues: Vec<SubDevice>,
    /// The edges into the launches whose dependences are given.
    pub(crate) given_edges: Option<Arc<Graph>>,
    /// Whether its commands were all enqueued before time 0, so that the host pays nothing.
    pub(crate) prequeued: bool,
    /// Why the calls or the costs may differ in another pass, whatever the footprints say.
    pub(crate) unrepeatable: Option<&'static str>,
    pub(crate) asked_about_devices: bool,
    /// Whether the host reads or writes memory by itself, and not only through commands.
    pub(crate) host_uses_memory: bool,
    /// If it joins requests: the recording of each alone, and each application's priority.
    pub(crate) requests: Vec<Arc<Recording>>,
    pub(crate) priorities: Vec<i32>,
    /// Whether it comes from a file, so that its launches cannot be executed.
    pub(crate) is_stored: bool,
    /// For a recording that is to be stored.
    pub(crate) tallies: Option<Tallies>,
    order: OnceLock<HostOrder>,
    grids: OnceLock<Grids>,
    pub(super) exact: OnceLock<(Arc<Graph>, Vec<Conflict>)>,
    /// Those of `exact`, where they were found without the edges.
    pub(super) conflicts: OnceLock<Vec<Conflict>>,
    pub(super) order_dependence: OnceLock<OrderDependence>,
    pub(super) graphs: [OnceLock<Arc<Graph>>; 3],
    pub(super) derived: DerivedGraphs,
    pub(super) launches: OnceLock<Vec<RecordedLaunch>>,
}

impl Recording {
    pub(crate) fn new(commands: Vec<Recorded>) -> Recording {
        let mut firsts = vec![0];
        for recorded in &commands {
            firsts.push(firsts[firsts.len() - 1] + recorded.command.operation.nodes() as u32);
        }
        Recording { commands, firsts, ..Recording::default() }
    }

    /// What the host asked for. Only the recording of a reference or of a table has it.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// The priority of each application that shares the devices. A plain run has one.
    pub fn priorities(&self) -> &[i32] {
        if self.priorities.is_empty() { &[0] } else { &self.priorities }
    }

    /// Whether it holds several requests, so that launches may come in another order than by number.
    pub fn has_several_requests(&self) -> bool {
        self.requests.len() > 1
    }

    /// Whether any command's edges follow from what it touches.
    pub(crate) fn has_footprints(&self) -> bool {
        self.commands.iter().any(|recorded| recorded.dependences != DependenceSource::Given)
    }

    /// What `group` touched in this pass.
    pub fn footprint(&self, group: GroupId) -> &[Access] {
        let command = self.command_of(group);
        self.commands
            .get(command)
            .map_or(&[], |it| it.footprints.slice_of(group.0 - self.firsts[command]))
    }

    /// The same one by one, which takes no memory.
    pub fn accesses(&self, group: GroupId) -> impl Iterator<Item = Access> + '_ {
        let command = self.command_of(group);
        let own =
            self.commands.get(command).map(|it| it.footprints.of(group.0 - self.firsts[command]));
        own.unwrap_or_default().accesses()
    }

    /// The name of `buffer`.
    pub fn buffer_name(&self, buffer: BufferId) -> &str {
        &self.buffers[buffer.index()].name
    }

    /// Whether this is a table or a generator, with declared edges and no buffers.
    pub fn is_table(&self) -> bool {
        self.given_edges.is_some() && !self.has_footprints()
    }

    /// Whether it comes from a file. Every pass is then a replay, even if it is order-dependent.
    pub fn is_stored(&self) -> bool {
        self.is_stored
    }

    pub(crate) fn ids(&self, command: usize) -> Range<u32> {
        self.firsts[command]..self.firsts[command + 1]
    }

    pub(crate) fn id_count(&self) -> u32 {
        self.firsts.last().copied().unwrap_or(0)
    }

    pub(crate) fn command_of(&self, group: GroupId) -> usize {
        self.firsts.partition_point(|&first| first <= group.0).saturating_sub(1)
    }

    pub(crate) fn order(&self) -> &HostOrder {
        self.order.get_or_init(|| {
            let after: Vec<&[CommandId]> =
                self.commands.iter().map(|c| &c.command.after[..]).collect();
            HostOrder::new(&after)
        })
    }

    /// Where the audit puts its stamps. They are kept, since a sweep audits many replays.
    pub(crate) fn grids(&self) -> &Grids {
        self.grids.get_or_init(|| Grids::new(self.commands.iter().map(|it| &*it.footprints)))
    }

    /// How messages name a group of a command.
    pub(crate) fn describe(&self, command: usize, group: u32) -> String {
        let Command { operation, place, .. } = &self.commands[command].command;
        let name = operation.name();
        let earlier = self.commands[..command].iter().filter_map(|it| it.command.operation.shape());
        match operation.shape().map(|_| earlier.count()) {
            Some(launch) => format!("group {group} of launch {launch} (`{name}`)"),
            None if place.is_empty() => format!("a {name}"),
            None => format!("the {name} at {place}"),
        }
    }
}
