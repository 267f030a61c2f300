//! A graph as lists of each node's inputs and outputs, and what can be asked of it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use dovetail_model::{GroupId, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sets::sort_set;

/// Where the edges between groups come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dependences {
    /// The recorded footprints; static ones for launches that depend on timing.
    #[default]
    Traced,
    /// The kernels' access summaries.
    Static,
    /// Buffer arguments alone: a whole launch waits for the commands that it conflicts with.
    Arguments,
}

/// A dependence graph over the groups of a run. Each transfer takes one [`GroupId`] too.
///
/// Inside, consumers with the same producers share a join node, so that all-to-all between N and M
/// groups costs N + M. Joins are numbered after the groups, and never show outside the engine.
#[derive(Debug, Default)]
pub struct Graph {
    pub(super) groups: u32,
    /// The start and length of each node's part of `inputs`.
    pub(super) input_ranges: Vec<(u32, u32)>,
    pub(super) inputs: Vec<u32>,
    pub(super) output_starts: Vec<u32>,
    pub(super) outputs: Vec<u32>,
    /// The ids that stand for transfers, rising.
    pub(super) transfers: Vec<u32>,
    /// What edges of a table cost between devices, by consumer.
    pub(super) edge_costs: FxHashMap<u32, Vec<(GroupId, Time)>>,
    pub(crate) source: Dependences,
    /// Each group's tile, if the graph was made of tiles.
    pub(super) tiles: Arc<[u32]>,
    /// Each tile's last group, if the groups of a tile run one after another.
    pub(super) tile_ends: Arc<[GroupId]>,
    /// Whether every node's inputs are lower nodes, so that ids are an order to go by.
    pub(super) rises: bool,
    pub(super) edges: OnceLock<u64>,
}

impl Graph {
    /// The number of [`GroupId`]s.
    pub fn groups(&self) -> u32 {
        self.groups
    }

    /// Whether `id` stands for a transfer and not a work-group.
    pub fn is_transfer(&self, id: GroupId) -> bool {
        self.transfers.binary_search(&id.0).is_ok()
    }

    /// What `group` waits for directly, rising.
    pub fn producers(&self, group: GroupId) -> Vec<GroupId> {
        self.expand(group, Graph::inputs)
    }

    /// What waits for `group` directly, rising.
    pub fn consumers(&self, group: GroupId) -> Vec<GroupId> {
        self.expand(group, Graph::outputs)
    }

    /// The producers of `group` whose edges cost time between devices, with that time.
    pub fn edge_costs(&self, group: GroupId) -> &[(GroupId, Time)] {
        self.edge_costs.get(&group.0).map_or(&[], Vec::as_slice)
    }

    /// A value for each group, from `visit` on the merged values of its producers, if it has any.
    /// `merge` must not mind order or repetition. Groups on a cycle keep the default.
    pub fn propagate<V: Copy + Default>(
        &self,
        merge: impl Fn(V, V) -> V,
        mut visit: impl FnMut(GroupId, Option<V>) -> V,
    ) -> Vec<V> {
        if !self.rises {
            return self.sweep(Graph::inputs, Graph::outputs, merge, visit);
        }
        let mut values: Vec<V> = Vec::with_capacity(self.groups as usize);
        for group in 0..self.groups {
            let merged =
                self.inputs(group).iter().map(|&input| values[input as usize]).reduce(&merge);
            values.push(visit(GroupId(group), merged));
        }
        values
    }

    /// [`Graph::propagate`] from consumers to producers.
    pub fn propagate_back<V: Copy + Default>(
        &self,
        merge: impl Fn(V, V) -> V,
        visit: impl FnMut(GroupId, Option<V>) -> V,
    ) -> Vec<V> {
        self.sweep(Graph::outputs, Graph::inputs, merge, visit)
    }

    /// Whether two groups plainly have the same producers. It is quick however many those are.
    pub fn share_producers(&self, one: GroupId, other: GroupId) -> bool {
        self.inputs(one.0) == self.inputs(other.0)
    }

    /// Whether any of `consumers` waits directly for any of `producers`.
    pub fn needs(&self, consumers: Range<u32>, producers: Range<u32>) -> bool {
        let (mut joins, mut seen) = (Vec::new(), FxHashSet::default());
        for consumer in consumers {
            joins.push(consumer);
            while let Some(node) = joins.pop() {
                for &input in self.inputs(node) {
                    if producers.contains(&input) {
                        return true;
                    }
                    joins.extend((input >= self.groups && seen.insert(input)).then_some(input));
                }
            }
        }
        false
    }

    /// Where its edges come from.
    pub fn source(&self) -> Dependences {
        self.source
    }

    /// Whether a runtime would have to work it out, which takes the host's time.
    pub(crate) fn is_analysed(&self) -> bool {
        self.source == Dependences::Static
    }

    /// The tile of `group`, if the graph was made of tiles.
    pub fn tile_of(&self, group: GroupId) -> Option<u32> {
        self.tiles.get(group.index()).copied()
    }

    pub(crate) fn tile_ends(&self) -> &Arc<[GroupId]> {
        &self.tile_ends
    }

    pub(crate) fn tiles(&self) -> &Arc<[u32]> {
        &self.tiles
    }

    /// What any of the groups `ids` waits for directly, rising.
    pub(crate) fn producers_of_all(&self, ids: Range<u32>) -> impl Iterator<Item = GroupId> {
        let mut inputs: Vec<u32> = ids.flat_map(|id| self.inputs(id)).copied().collect();
        inputs.sort_unstable();
        inputs.dedup();
        self.behind(&inputs, Graph::inputs).into_iter().map(GroupId)
    }

    /// Groups and joins.
    pub(crate) fn nodes(&self) -> u32 {
        self.input_ranges.len() as u32
    }

    #[inline]
    pub(crate) fn inputs(&self, node: u32) -> &[u32] {
        let (start, len) = self.input_ranges[node as usize];
        &self.inputs[start as usize..][..len as usize]
    }

    #[inline]
    pub(crate) fn outputs(&self, node: u32) -> &[u32] {
        let (start, end) =
            (self.output_starts[node as usize], self.output_starts[node as usize + 1]);
        &self.outputs[start as usize..end as usize]
    }

    pub(crate) fn has_edge_costs(&self) -> bool {
        !self.edge_costs.is_empty()
    }

    fn expand(&self, group: GroupId, next: impl Fn(&Graph, u32) -> &[u32]) -> Vec<GroupId> {
        if group.0 >= self.groups {
            return Vec::new();
        }
        self.behind(next(self, group.0), next).into_iter().map(GroupId).collect()
    }

    /// The groups among `nodes` and behind their joins, rising.
    pub(crate) fn behind(&self, nodes: &[u32], next: impl Fn(&Graph, u32) -> &[u32]) -> Vec<u32> {
        let mut found = nodes.to_vec();
        if nodes.last().is_some_and(|&last| last >= self.groups) {
            let mut seen = FxHashSet::default();
            let mut at = 0;
            while let Some(&node) = found.get(at) {
                if node >= self.groups && seen.insert(node) {
                    found.extend_from_slice(next(self, node));
                }
                at += 1;
            }
            found.retain(|&node| node < self.groups);
            sort_set(&mut found);
        }
        found
    }

    fn sweep<V: Copy + Default>(
        &self,
        before: impl Fn(&Graph, u32) -> &[u32],
        after: impl Fn(&Graph, u32) -> &[u32],
        merge: impl Fn(V, V) -> V,
        mut visit: impl FnMut(GroupId, Option<V>) -> V,
    ) -> Vec<V> {
        let mut unmet: Vec<u32> = (0..self.nodes()).map(|n| before(self, n).len() as u32).collect();
        let mut free: std::collections::VecDeque<u32> =
            (0..self.nodes()).filter(|&node| unmet[node as usize] == 0).collect();
        let mut values = vec![V::default(); self.nodes() as usize];
        while let Some(node) = free.pop_front() {
            let merged = before(self, node).iter().map(|&n| values[n as usize]).reduce(&merge);
            values[node as usize] = if node < self.groups {
                visit(GroupId(node), merged)
            } else {
                merged.unwrap_or_default()
            };
            for &next in after(self, node) {
                unmet[next as usize] -= 1;
                if unmet[next as usize] == 0 {
                    free.push_back(next);
                }
            }
        }
        values.truncate(self.groups as usize);
        values
    }
}
