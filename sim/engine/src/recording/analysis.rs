//! The launches, graphs, conflicts and races that follow from a recording. Each is found once.

use std::sync::Arc;

use dovetail_model::progress::Meter;
use dovetail_model::trace::DependenceSource;
use dovetail_model::{Access, AccessKind, CommandId, GroupId, Limits};
use rustc_hash::FxHashMap;

use super::contents::{RecordedLaunch, Recording};
use super::order_dependence::OrderDependence;
use super::overlaps;
use super::races::{self, Race};
use super::recorded::Recorded;
use crate::command::{Command, Operation, Origin, launch_key};
use crate::conflicts::{Budget, Cells, Conflict, OverBudget, scan, within_launches};
use crate::device::SubDevice;
use crate::error::LimitError;
use crate::footprints::Footprints;
use crate::graph::{Dependences, Graph, GraphBuilder, Node};

impl Recording {
    /// The host's launches, by number.
    pub fn launches(&self) -> &[RecordedLaunch] {
        self.launches.get_or_init(|| {
            let tainted = |command: usize| self.order_dependence().affects(command);
            let mut earlier_waits = 0;
            let launch = |(index, recorded): (usize, &Recorded)| {
                earlier_waits += u32::from(recorded.command.origin == Origin::HostWait);
                let Command { operation: Operation::Launch(work), origin, after, .. } =
                    &recorded.command
                else {
                    return None;
                };
                let follows = |before: usize| {
                    let earlier = &self.commands[before].command;
                    after[..] == [CommandId(before as u32)]
                        && earlier.origin == *origin
                        && earlier.operation.shape().is_some()
                        && !tainted(before)
                        && !tainted(index)
                };
                let queue = if let Origin::Queue(queue) = origin { queue.index() } else { 0 };
                let anywhere = SubDevice { device: Default::default(), first_unit: 0, units: 0 };
                Some(RecordedLaunch {
                    work: work.clone(),
                    ids: self.ids(index),
                    follows_directly: index.checked_sub(1).is_some_and(follows),
                    order_dependent: tainted(index),
                    earlier_waits,
                    cost_source: recorded.costs.source(),
                    dependence_source: recorded
                        .costs
                        .measured()
                        .map_or(recorded.dependences, |_| DependenceSource::Whole),
                    device: self.queues.get(queue).copied().unwrap_or(anywhere),
                    application: 0,
                })
            };
            self.commands.iter().enumerate().filter_map(launch).collect()
        })
    }

    /// The launch number and linear id of `group`, unless it is a transfer.
    pub fn locate(&self, group: GroupId) -> Option<(u32, u32)> {
        let launches = self.launches();
        let number = launches.partition_point(|launch| launch.ids.end <= group.0);
        Some((number as u32, group.0.checked_sub(launches.get(number)?.ids.start)?))
    }

    /// The ids that its groups and transfers take, up to the last launch.
    pub fn group_ids(&self) -> u32 {
        self.launches().last().map_or(0, |launch| launch.ids.end)
    }

    /// The dependence graph.
    pub fn graph(&self, dependences: Dependences) -> Arc<Graph> {
        self.graphs[dependences as usize].get_or_init(|| self.build_graph(dependences)).clone()
    }

    /// What `make` gives, or gave under this `name` a short while ago. Many points of a sweep need the
    /// same tiles. The name must tell the policy, and all that its graph depends on.
    pub fn derived_graph(&self, name: &str, make: &dyn Fn() -> Graph) -> Arc<Graph> {
        self.derived.get(name, make)
    }

    /// The dependence graph built afresh, for timing how long that takes.
    pub fn build_graph(&self, dependences: Dependences) -> Arc<Graph> {
        if !self.requests.is_empty() {
            return self.join_graphs(|request| request.graph(dependences));
        }
        let is_exact = || !self.order_dependence().affects_any() && !self.has_operators();
        if dependences == Dependences::Traced && is_exact() {
            return self.exact().0.clone();
        }
        self.find_edges(dependences, || Ok(Cells::new(&self.footprints(dependences))), Budget::ANY)
            .unwrap_or_default()
            .0
    }

    fn has_operators(&self) -> bool {
        let mut all = self.commands.iter().map(|recorded| &recorded.command.operation);
        all.any(|it| matches!(it, Operation::Launch(work) if work.operator().is_some()))
    }

    /// The `graph` of each request side by side. Nothing but the host orders two requests.
    fn join_graphs(&self, graph: impl Fn(&Recording) -> Arc<Graph>) -> Arc<Graph> {
        Arc::new(Graph::joined(&Vec::from_iter(self.requests.iter().map(|it| graph(it)))))
    }

    /// The edges of every command by its own source: those that follow from the `cells` of the
    /// footprints, and those that are given. With them come the accesses that nothing ordered.
    fn find_edges(
        &self,
        dependences: Dependences,
        cells: impl FnOnce() -> Result<Cells, OverBudget>,
        budget: Budget,
    ) -> Result<(Arc<Graph>, Vec<Conflict>), OverBudget> {
        let given = self.given_edges.as_ref().map(|given| match dependences {
            Dependences::Arguments => Arc::new(self.between_launches(given)),
            _ => given.clone(),
        });
        if let Some(given) = given.clone().filter(|_| !self.has_footprints()) {
            return Ok((given, Vec::new()));
        }
        let (mut graph, conflicts) = self.scan(&cells()?, budget)?;
        if let Some(given) = given {
            graph = graph.edited(|group, producers| producers.extend(given.producers(group)));
        }
        graph.source = dependences;
        Ok((Arc::new(graph), conflicts))
    }

    /// The races, one for each pair of source lines. Atomics that meet only atomics are none.
    pub fn races(&self) -> Vec<Race> {
        races::find(self.conflicts(), &self.commands, &self.buffers, |command, group| {
            self.describe(command, group)
        })
    }

    /// The names of the kernels and transfers whose results depend on timing in the first place.
    pub fn timing_sources(&self) -> Vec<&str> {
        self.order_dependence().source_names(&self.commands)
    }

    fn traced(&self) -> Vec<Arc<Footprints>> {
        self.commands.iter().map(|recorded| recorded.footprints.clone()).collect()
    }

    /// Finds the edges of what was recorded now, while that can still be refused.
    pub(crate) fn analyse(&self, limits: &Limits) -> Result<(), LimitError> {
        if self.exact.get().is_none() {
            let budget = Budget(limits.analysis_bytes);
            let found = self.find_exact(|| Cells::within(budget, &self.traced()), budget);
            let exact = found.map_err(|_| past(budget))?;
            self.exact.get_or_init(|| exact);
        }
        Ok(())
    }

    /// Spares the search for edges, if `other` has made it for the same commands and footprints.
    pub(crate) fn take_edges_of(&self, other: &Recording) {
        let is_same = |(own, other): (&Recorded, &Recorded)| {
            Arc::ptr_eq(&own.footprints, &other.footprints)
                && (&own.command.after, own.overlaps) == (&other.command.after, other.overlaps)
                && own.dependences == other.dependences
        };
        if let Some(exact) = other.exact.get()
            && self.firsts == other.firsts
            && self.commands.iter().zip(&other.commands).all(is_same)
        {
            self.exact.get_or_init(|| exact.clone());
        }
    }

    /// Finds the conflicts now, and the edges only if that takes them.
    pub(crate) fn find_conflicts(&self, limits: &Limits) -> Result<(), LimitError> {
        let touches = |it: &&CommandId| !self.commands[it.index()].footprints.all().is_empty();
        let touching = Vec::from_iter(self.order().sequence.iter().filter(touches));
        let is_serial = touching.windows(2).all(|pair| self.order().precedes(*pair[0], *pair[1]));
        if self.exact.get().is_some() || !is_serial {
            return self.analyse(limits);
        }
        let mut conflicts = self.conflicts_within_launches(limits)?;
        conflicts.extend(overlaps::conflicts(&self.commands));
        self.conflicts.get_or_init(|| conflicts);
        Ok(())
    }

    fn conflicts_within_launches(&self, limits: &Limits) -> Result<Vec<Conflict>, LimitError> {
        let budget = Budget(limits.analysis_bytes);
        within_launches(&self.traced(), self.order(), budget).map_err(|_| past(budget))
    }

    /// The accesses that nothing ordered.
    fn conflicts(&self) -> &[Conflict] {
        self.conflicts.get().unwrap_or_else(|| &self.exact().1)
    }

    /// Those of its [races](Recording::races) that are within a launch. They need no edges.
    pub(crate) fn races_within_launches(&self, limits: &Limits) -> Result<Vec<Race>, LimitError> {
        if self.exact.get().is_some() {
            return Ok(self.races().into_iter().filter(|race| race.within_launch).collect());
        }
        let conflicts = self.conflicts_within_launches(limits)?;
        Ok(races::find(&conflicts, &self.commands, &self.buffers, |command, group| {
            self.describe(command, group)
        }))
    }

    /// Stands for a fault in finding the edges.
    #[cfg(test)]
    pub(crate) fn lose_edges(&mut self) {
        let graph = self.exact().0.edited(|_, producers| producers.clear());
        self.exact = (Arc::new(graph), Vec::new()).into();
    }

    /// The edges of exactly what was recorded, and the accesses that nothing ordered.
    pub(crate) fn exact(&self) -> &(Arc<Graph>, Vec<Conflict>) {
        let cells = || Ok(Cells::new(&self.traced()));
        self.exact.get_or_init(|| match self.requests.is_empty() {
            true => self.find_exact(cells, Budget::ANY).unwrap_or_default(),
            false => (self.join_graphs(|request| request.exact().0.clone()), Vec::new()),
        })
    }

    fn find_exact(
        &self,
        cells: impl FnOnce() -> Result<Cells, OverBudget>,
        budget: Budget,
    ) -> Result<(Arc<Graph>, Vec<Conflict>), OverBudget> {
        let (graph, mut conflicts) = self.find_edges(Dependences::Traced, cells, budget)?;
        conflicts.extend(overlaps::conflicts(&self.commands));
        Ok((graph, conflicts))
    }

    pub(crate) fn order_dependence(&self) -> &OrderDependence {
        self.order_dependence.get_or_init(|| {
            OrderDependence::new(self.conflicts(), &self.commands, &self.buffers, self.order())
        })
    }

    /// What depends on the order of atomics that may not commute.
    pub(crate) fn mixed_atomics(&self) -> OrderDependence {
        OrderDependence::of_mixed_atomics(self.conflicts(), &self.commands, self.order())
    }

    fn scan(&self, cells: &Cells, budget: Budget) -> Result<(Graph, Vec<Conflict>), OverBudget> {
        scan(cells, self.order(), &self.firsts, self.builder(), budget)
    }

    fn builder(&self) -> GraphBuilder {
        let is_transfer = |&command: &usize| self.commands[command].command.operation.is_transfer();
        let transfers =
            (0..self.commands.len()).filter(is_transfer).map(|c| self.firsts[c]).collect();
        GraphBuilder::new(self.id_count(), transfers)
    }

    /// Each command's footprints, as `dependences` sees them.
    pub(super) fn footprints(&self, dependences: Dependences) -> Vec<Arc<Footprints>> {
        let mut known = FxHashMap::default();
        let meter = Meter::start("finding static footprints", self.id_count().into());
        let footprints = |(index, recorded): (usize, &Recorded)| match &recorded.command.operation {
            _ if recorded.dependences == DependenceSource::Given => recorded.footprints.clone(),
            Operation::Launch(work)
                if dependences != Dependences::Traced
                    || work.operator().is_some()
                    || self.order_dependence().affects(index) =>
            {
                let shape = work.shape();
                let (first, all) = (self.firsts[index], self.id_count().into());
                let fill = |group: u32, footprint: &mut Vec<Access>| match dependences {
                    Dependences::Arguments => footprint.extend(shape.whole_arguments()),
                    _ if shape.kernel.enqueues => footprint.extend(shape.whole_arguments()),
                    _ => {
                        if group.is_multiple_of(16) {
                            meter.set((first + group).into(), all);
                        }
                        let start = footprint.len();
                        work.static_footprint(group, footprint);
                        let atomics = footprint[start..].iter_mut().filter(|a| a.kind.writes());
                        atomics.for_each(|access| access.kind = AccessKind::Write);
                    }
                };
                let collect = || Arc::new(Footprints::collect(shape.range.groups() as u32, fill));
                known.entry(launch_key(shape)).or_insert_with(collect).clone()
            }
            _ => recorded.footprints.clone(),
        };
        self.commands.iter().enumerate().map(footprints).collect()
    }

    /// The graph in which a launch waits for every launch from which `given` has an edge to it.
    fn between_launches(&self, given: &Graph) -> Graph {
        let mut builder = GraphBuilder::like(given);
        let mut wholes: Vec<Option<Node>> = Vec::new();
        for command in 0..self.commands.len() {
            let producers = given.producers_of_all(self.ids(command));
            let mut needs = producers.filter_map(|id| wholes[self.command_of(id)]).collect();
            let start = builder.join(&mut needs);
            for id in self.ids(command) {
                needs.clear();
                needs.extend(start);
                builder.set(GroupId(id), &mut needs);
            }
            wholes
                .push(builder.join(&mut self.ids(command).map(|id| GroupId(id).into()).collect()));
        }
        builder.build()
    }
}

fn past(budget: Budget) -> LimitError {
    let what = "the groups cut the written buffers into very many pieces, as strided accesses do, and \
                the memory for finding their dependences";
    LimitError { what: what.to_owned(), limit: "analysis_bytes", value: budget.0 }
}
