//! How much order a graph imposes.

use std::array::from_fn;

use dovetail_engine::{Dependences, Graph};
use dovetail_model::{GroupId, Time};

use super::Survey;

/// Groups up to which ordered pairs are counted. The time grows with the square.
const MOST_PAIRED: u64 = 20_000;
/// The words of a set of groups whose descendants are found in one sweep.
const WORDS: usize = 16;

/// The size of one graph over the surveyed groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Measures {
    /// Pairs of which one waits for the other directly.
    pub edges: u64,
    /// Pairs of which one waits for the other at all, where the groups are few enough to count them.
    pub ordered_pairs: Option<u64>,
    /// The longest chain of groups, at their best-case times.
    pub critical_path: Time,
}

impl Survey {
    /// Measures the graph that `dependences` gives.
    pub fn measure(&self, dependences: Dependences) -> Measures {
        let graph = self.graph(dependences);
        let cost =
            |id: GroupId| self.locate(id).map_or(Time::ZERO, |_| self.least_times[id.index()]);
        let ends = graph.propagate(Time::max, |id, start| start.unwrap_or_default() + cost(id));
        Measures {
            edges: self.edges(&graph),
            ordered_pairs: (self.groups() <= MOST_PAIRED).then(|| self.ordered_pairs(&graph)),
            critical_path: ends.into_iter().max().unwrap_or_default(),
        }
    }

    pub(super) fn edges(&self, graph: &Graph) -> u64 {
        if self.launches.len() == self.recording.launches().len() {
            return graph.edges();
        }
        let ids: Vec<GroupId> = self.ids().collect();
        let alike = ids.chunk_by(|a, b| graph.share_producers(*a, *b));
        alike.map(|ids| (ids.len() * self.producers(graph, ids[0]).len()) as u64).sum()
    }

    fn ordered_pairs(&self, graph: &Graph) -> u64 {
        let ids: Vec<GroupId> = self.ids().collect();
        let union = |a: [u64; WORDS], b: [u64; WORDS]| from_fn(|word| a[word] | b[word]);
        let mut pairs = 0;
        for batch in ids.chunks(64 * WORDS) {
            graph.propagate(union, |id, before| {
                let mut reached = before.unwrap_or_default();
                if self.locate(id).is_some() {
                    pairs += reached.iter().map(|word| u64::from(word.count_ones())).sum::<u64>();
                }
                if let Ok(bit) = batch.binary_search(&id) {
                    reached[bit / 64] |= 1 << (bit % 64);
                }
                reached
            });
        }
        pairs
    }
}
