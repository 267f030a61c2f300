use dovetail_model::{GroupId, Time};
use rustc_hash::FxHashMap;

use super::adjacency::Graph;
use super::sets;
use crate::command::hash_of;

/// Lists longer than this become joins. Shorter ones cost less as they are.
const SHORT: usize = 8;
const JOIN: u32 = 1 << 31;

/// A group or a join, while the number of groups is still open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Node(u32);

impl From<GroupId> for Node {
    #[inline]
    fn from(group: GroupId) -> Node {
        Node(group.0)
    }
}

#[derive(Default)]
pub(crate) struct GraphBuilder {
    graph: Graph,
    join_ranges: Vec<(u32, u32)>,
    joins_by_hash: FxHashMap<u64, Node>,
}

impl GraphBuilder {
    /// For `groups` ids without edges, of which `transfers` are not work-groups.
    pub fn new(groups: u32, transfers: Vec<u32>) -> GraphBuilder {
        let input_ranges = vec![(0, 0); groups as usize];
        GraphBuilder {
            graph: Graph { input_ranges, transfers, ..Graph::default() },
            ..Default::default()
        }
    }

    /// For the ids of `graph`, without its edges.
    pub fn like(graph: &Graph) -> GraphBuilder {
        let mut builder = GraphBuilder::new(graph.groups, graph.transfers.clone());
        builder.graph.source = graph.source;
        builder
    }

    /// For `graph` with its tiles, and with the edges into the groups that `keeps` names.
    pub fn copy_of(graph: &Graph, keeps: impl Fn(GroupId) -> bool) -> GraphBuilder {
        let mut builder = GraphBuilder::like(graph);
        (builder.graph.tiles, builder.graph.edge_costs) =
            (graph.tiles.clone(), graph.edge_costs.clone());
        builder.graph.tile_ends = graph.tile_ends.clone();
        let open = |&node: &u32| Node(node.checked_sub(graph.groups).map_or(node, |it| JOIN + it));
        let mut inputs = Vec::new();
        for node in (0..graph.nodes()).filter(|&it| it >= graph.groups || keeps(GroupId(it))) {
            inputs.clear();
            inputs.extend(graph.inputs(node).iter().map(open));
            let range = builder.store(&inputs);
            match builder.graph.input_ranges.get_mut(node as usize) {
                Some(place) => *place = range,
                None => builder.join_ranges.push(range),
            }
        }
        builder
    }

    /// Makes `group`, which is known or else the next, wait for `producers`. That list is spent.
    #[inline(always)]
    pub fn set(&mut self, group: GroupId, producers: &mut Vec<Node>) {
        self.shorten(producers);
        let range = self.store(producers);
        match self.graph.input_ranges.get_mut(group.index()) {
            Some(place) => *place = range,
            None => self.graph.input_ranges.push(range),
        }
    }

    pub fn set_edge_cost(&mut self, producer: GroupId, consumer: GroupId, cost: Time) {
        self.graph.edge_costs.entry(consumer.0).or_default().push((producer, cost));
    }

    /// Sorts `nodes`, drops repeats, and replaces a long list by its join.
    #[inline(always)]
    pub fn shorten(&mut self, nodes: &mut Vec<Node>) {
        sort_set(nodes);
        if nodes.len() > SHORT {
            let join = self.join(nodes);
            nodes.clear();
            nodes.extend(join);
        }
    }

    /// One node that is done when all of `nodes` are, unless there are none.
    pub fn join(&mut self, nodes: &mut Vec<Node>) -> Option<Node> {
        sort_set(nodes);
        if nodes.len() <= 1 {
            return nodes.first().copied();
        }
        let hash = hash_of(&*nodes);
        let known = self.joins_by_hash.get(&hash).filter(|join| {
            let (start, len) = self.join_ranges[(join.0 - JOIN) as usize];
            self.graph.inputs[start as usize..][..len as usize]
                .iter()
                .eq(nodes.iter().map(|n| &n.0))
        });
        if let Some(&join) = known {
            return Some(join);
        }
        let join = Node(JOIN + self.join_ranges.len() as u32);
        let range = self.store(nodes);
        self.join_ranges.push(range);
        self.joins_by_hash.insert(hash, join);
        Some(join)
    }

    #[inline]
    fn store(&mut self, nodes: &[Node]) -> (u32, u32) {
        let start = self.graph.inputs.len() as u32;
        self.graph.inputs.extend(nodes.iter().map(|node| node.0));
        (start, nodes.len() as u32)
    }

    pub fn build(self) -> Graph {
        let mut graph = self.graph;
        graph.groups = graph.input_ranges.len() as u32;
        graph.input_ranges.extend(self.join_ranges);
        graph.input_ranges.shrink_to_fit();
        graph.inputs.shrink_to_fit();

        // Counts become ends, and filling backwards turns them into starts, with each list rising.
        let mut starts = vec![0u32; graph.input_ranges.len() + 1];
        for input in &mut graph.inputs {
            if *input >= JOIN {
                *input = *input - JOIN + graph.groups;
            }
            starts[*input as usize] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut outputs = vec![0; total as usize];
        let mut rises = true;
        for node in (0..graph.nodes()).rev() {
            for &input in graph.inputs(node) {
                rises &= input < node;
                starts[input as usize] -= 1;
                outputs[starts[input as usize] as usize] = node;
            }
        }
        Graph { output_starts: starts, outputs, rises, ..graph }
    }
}

#[inline(always)]
fn sort_set(nodes: &mut Vec<Node>) {
    if !nodes.is_sorted_by(|a, b| a < b) {
        sort_unsorted(nodes);
    }
}

fn sort_unsorted(nodes: &mut Vec<Node>) {
    // Both conversions reuse the list's memory.
    let mut ids = Vec::from_iter(std::mem::take(nodes).into_iter().map(|node| node.0));
    sets::sort_set(&mut ids);
    *nodes = Vec::from_iter(ids.into_iter().map(Node));
}
