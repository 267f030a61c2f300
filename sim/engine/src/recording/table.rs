//! The recording of a table.

use std::sync::Arc;

use dovetail_model::trace::DependenceSource;
use dovetail_model::{CommandId, QueueId, Work};

use super::contents::Recording;
use super::recorded::{GroupCosts, Recorded};
use crate::command::{Command, Operation, Origin};
use crate::footprints::Footprints;
use crate::table::{GivenCosts, Table};

impl Recording {
    /// The recording of a table, which needs no pass.
    pub fn of_table(table: &Table) -> Recording {
        if let Some(run) = &table.measured {
            return Recording::of_measured(run);
        }
        let (place, footprints): (Arc<str>, Arc<Footprints>) = Default::default();
        let record = |(index, (work, costs)): (u32, &(Arc<dyn Work>, Arc<GivenCosts>))| Recorded {
            command: Command {
                origin: Origin::Queue(QueueId(0)),
                operation: Operation::Launch(work.clone()),
                after: index.checked_sub(1).map(CommandId).into_iter().collect(),
                place: place.clone(),
            },
            overlaps: None,
            footprints: footprints.clone(),
            costs: GroupCosts::Given(costs.clone()),
            dependences: DependenceSource::Given,
            finished: true,
            overwrote: false,
        };
        let commands = (0..).zip(&table.launches).map(record).collect();
        let mut recording = Recording::new(commands);
        (recording.trace, recording.prequeued) = (table.trace(), true);
        recording.given_edges = Some(table.graph.clone());
        recording
    }
}
