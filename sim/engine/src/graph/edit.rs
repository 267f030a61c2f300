//! Changes the edges of a graph.

use std::ops::Range;

use dovetail_model::GroupId;

use super::adjacency::Graph;
use super::builder::{GraphBuilder, Node};

impl Graph {
    /// The same graph with the producers that `change` leaves in each group's list. It has no tiles.
    pub fn edited(&self, mut change: impl FnMut(GroupId, &mut Vec<GroupId>)) -> Graph {
        let mut builder = GraphBuilder::like(self);
        for group in (0..self.groups).map(GroupId) {
            let mut producers = self.producers(group);
            change(group, &mut producers);
            producers.retain(|producer| producer.0 < self.groups);
            builder.set(group, &mut producers.into_iter().map(Node::from).collect());
        }
        builder.build()
    }

    /// The same graph, in which some launches wait as a whole for each whole launch that they need.
    /// `launches` has the ids of every launch, rising, and whether it is one of those.
    pub fn with_whole_launches(&self, launches: &[(Range<u32>, bool)]) -> Graph {
        let launch_of = |id: GroupId| {
            let at = launches.partition_point(|(ids, _)| ids.end <= id.0);
            launches.get(at).filter(|(ids, _)| ids.contains(&id.0)).map(|_| at)
        };
        let mut builder =
            GraphBuilder::copy_of(self, |id| launch_of(id).is_none_or(|at| !launches[at].1));
        let (mut ends, mut needs) = (vec![None; launches.len()], Vec::new());
        for (ids, _) in launches.iter().filter(|(_, is_whole)| *is_whole) {
            needs.clear();
            for producer in self.producers_of_all(ids.clone()) {
                needs.extend(launch_of(producer).map_or(Some(producer.into()), |at| {
                    let groups = launches[at].0.clone().map(|id| Node::from(GroupId(id)));
                    *ends[at].get_or_insert_with(|| builder.join(&mut groups.collect()))
                }));
            }
            let start = builder.join(&mut needs);
            for id in ids.clone() {
                needs.clear();
                needs.extend(start);
                builder.set(GroupId(id), &mut needs);
            }
        }
        builder.build()
    }
}
