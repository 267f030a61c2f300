//! What each edge of a graph is about.

use std::collections::BTreeMap;
use std::ops::Range;

use dovetail_model::trace::DependenceSource;
use dovetail_model::{AccessKind, BufferId, GroupId};

use super::contents::Recording;
use crate::footprints::{Footprint, rows};
use crate::graph::Dependences;

/// Why one group or transfer waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edge {
    /// The producer.
    pub from: GroupId,
    /// The consumer.
    pub to: GroupId,
    /// `RAW`, `WAR` or `WAW`; `declared` in a table.
    pub kind: &'static str,
    /// The buffer, except in a table.
    pub buffer: Option<BufferId>,
    /// The bytes of it that both touch in that way.
    pub bytes: u64,
}

impl Recording {
    /// The edges into the ids of `consumers`: one for each kind and buffer that joins a pair.
    pub fn edges(
        &self,
        dependences: Dependences,
        consumers: Range<u32>,
    ) -> impl Iterator<Item = Edge> + '_ {
        let graph = self.graph(dependences);
        let footprints = self.footprints(dependences);
        let touched = move |id: GroupId| {
            let command = self.command_of(id);
            let is_given = self.commands[command].dependences == DependenceSource::Given;
            (!is_given).then(|| Touched::new(footprints[command].of(id.0 - self.firsts[command])))
        };
        consumers.map(GroupId).flat_map(move |to| {
            let consumer = touched(to);
            let mut edges = Vec::new();
            for from in graph.producers(to) {
                let (Some(producer), Some(consumer)) = (touched(from), &consumer) else {
                    edges.push(Edge { from, to, kind: "declared", buffer: None, bytes: 0 });
                    continue;
                };
                for (kind, first, second) in [
                    ("RAW", &producer.written, &consumer.read),
                    ("WAR", &producer.read, &consumer.written),
                    ("WAW", &producer.written, &consumer.written),
                ] {
                    let shared = common(first, second).into_iter();
                    edges.extend(shared.map(|(buffer, bytes)| Edge {
                        from,
                        to,
                        kind,
                        buffer: Some(buffer),
                        bytes,
                    }));
                }
            }
            edges
        })
    }
}

type Rows = [(BufferId, Range<u32>)];

struct Touched {
    read: Box<Rows>,
    written: Box<Rows>,
}

impl Touched {
    fn new(footprint: Footprint<'_>) -> Touched {
        Touched {
            read: rows(footprint.accesses(), AccessKind::reads).into(),
            written: rows(footprint.accesses(), AccessKind::writes).into(),
        }
    }
}

/// How many bytes of each buffer are in both.
fn common(mut rows: &Rows, mut others: &Rows) -> BTreeMap<BufferId, u64> {
    let mut bytes = BTreeMap::new();
    while let ([(buffer, row), rest @ ..], [(other_buffer, other), other_rest @ ..]) =
        (rows, others)
    {
        let shared = row.end.min(other.end).saturating_sub(row.start.max(other.start));
        if buffer == other_buffer && shared > 0 {
            *bytes.entry(*buffer).or_default() += u64::from(shared);
        }
        if (buffer, row.end) < (other_buffer, other.end) {
            rows = rest
        } else {
            others = other_rest
        }
    }
    bytes
}
