//! Cycles and dependence order in a directed graph, without recursion: chains have millions of rows.

use std::collections::VecDeque;

const UNSEEN: u32 = u32::MAX;

/// For each node, the nodes that it waits for.
pub(super) struct Digraph {
    starts: Vec<usize>,
    targets: Vec<u32>,
}

impl<Targets: IntoIterator<Item = u32>> FromIterator<Targets> for Digraph {
    fn from_iter<Nodes: IntoIterator<Item = Targets>>(nodes: Nodes) -> Digraph {
        let mut graph = Digraph { starts: vec![0], targets: Vec::new() };
        nodes.into_iter().for_each(|targets| graph.push(targets));
        graph
    }
}

impl Digraph {
    pub fn push(&mut self, targets: impl IntoIterator<Item = u32>) {
        self.targets.extend(targets);
        self.starts.push(self.targets.len());
    }

    pub fn nodes(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    pub fn targets(&self, node: u32) -> &[u32] {
        &self.targets[self.starts[node as usize]..self.starts[node as usize + 1]]
    }

    /// The number of each node's strongly connected component (Tarjan, 1972). Numbers follow the
    /// nodes' order, except that what a node waits for is moved ahead of it.
    pub fn components(&self) -> Vec<u32> {
        let mut components = vec![UNSEEN; self.nodes() as usize];
        // The lowest place in `open` that each node reaches.
        let mut lowest = components.clone();
        let (mut open, mut path, mut count) = (Vec::new(), Vec::new(), 0);
        for root in 0..self.nodes() {
            let mut entered = Some(root).filter(|&root| lowest[root as usize] == UNSEEN);
            loop {
                if let Some(node) = entered.take() {
                    lowest[node as usize] = open.len() as u32;
                    path.push((node as usize, open.len(), self.targets(node)));
                    open.push(node);
                }
                let Some((node, place, rest)) = path.last_mut() else { break };
                match rest.first().map(|&target| target as usize) {
                    Some(target) if lowest[target] == UNSEEN => entered = Some(target as u32),
                    Some(target) => {
                        if components[target] == UNSEEN {
                            lowest[*node] = lowest[*node].min(lowest[target]);
                        }
                        *rest = &rest[1..];
                    }
                    None => {
                        if lowest[*node] as usize == *place {
                            open.drain(*place..).for_each(|it| components[it as usize] = count);
                            count += 1;
                        }
                        path.pop();
                    }
                }
            }
        }
        components
    }

    /// The shortest chain of nodes from `first` whose last waits for `first`, or an empty one.
    pub fn cycle_through(&self, first: u32) -> Vec<u32> {
        let mut reached_from = vec![None; self.nodes() as usize];
        let mut frontier = VecDeque::from([first]);
        while let Some(node) = frontier.pop_front() {
            for &next in self.targets(node) {
                if next == first {
                    let back = std::iter::successors(Some(node), |&it| reached_from[it as usize]);
                    return Vec::from_iter(back).into_iter().rev().collect();
                }
                if reached_from[next as usize].is_none() {
                    reached_from[next as usize] = Some(node);
                    frontier.push_back(next);
                }
            }
        }
        Vec::new()
    }
}
