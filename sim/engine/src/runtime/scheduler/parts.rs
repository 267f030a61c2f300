//! The scheduler's parts.

use std::sync::Arc;

use super::commands::Commands;
use super::controls::Controls;
use super::readiness::Readiness;
use super::residents::Residents;
use super::rules::Rules;
use super::timeline::Timeline;
use super::transfers::Transfers;
use super::upcoming::Upcoming;
use super::watchdog::Watchdogs;
use crate::device::Device;
use crate::graph::Graph;
use crate::recording::Recording;
use crate::runtime::clock::Clock;

/// Each part owns its data. A step that concerns several of them is a method of the whole.
pub(crate) struct Scheduler {
    pub devices: Arc<[Device]>,
    pub clock: Clock,
    pub rules: Rules,
    pub commands: Commands,
    pub controls: Controls,
    pub readiness: Readiness,
    pub residents: Residents,
    pub transfers: Transfers,
    pub timeline: Timeline,
    pub upcoming: Upcoming,
    pub watchdogs: Watchdogs,
    /// Given edges that cost time between devices.
    pub(super) costly_edges: Option<Arc<Graph>>,
    /// Whether anything has happened that the policy could answer.
    pub(super) unsettled: bool,
}

impl Scheduler {
    /// With `runs_ahead`, it lists the groups that other threads could run early.
    pub fn new(
        devices: Arc<[Device]>,
        reference: &Recording,
        rules: Rules,
        runs_ahead: bool,
    ) -> Scheduler {
        let graph = rules.plan.graph.clone().unwrap_or_default();
        let nodes = graph.nodes().max(reference.id_count()) as usize;
        let readiness = Readiness::new(graph, nodes, devices.len());
        Scheduler {
            clock: Clock::default(),
            rules,
            commands: Commands::new(reference, nodes, &devices),
            upcoming: if runs_ahead {
                Upcoming::new(readiness.unmet())
            } else {
                Upcoming::default()
            },
            controls: Controls::default(),
            readiness,
            residents: Residents::new(&devices),
            transfers: Transfers::new(devices.clone()),
            timeline: Timeline::new(nodes),
            watchdogs: Watchdogs::new(&devices),
            costly_edges: reference.given_edges.clone().filter(|graph| graph.has_edge_costs()),
            unsettled: false,
            devices,
        }
    }
}
