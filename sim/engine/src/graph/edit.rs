//! Changes the edges of a graph.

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
}
