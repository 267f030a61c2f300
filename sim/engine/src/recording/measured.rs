//! The recording of a profiler's trace, in which commands wait for each other as a whole.

use std::borrow::Cow;
use std::sync::Arc;

use dovetail_model::trace::{self, Buffer, Call, DependenceSource, Queue, Trace};
use dovetail_model::{BufferId, CommandId, DeviceId, EventId, GroupId};

use super::contents::Recording;
use super::recorded::{GroupCosts, Recorded};
use crate::command::{Command, Origin};
use crate::device::SubDevice;
use crate::footprints::Footprints;
use crate::graph::{Graph, GraphBuilder, Node};
use crate::measured::{MeasuredCosts, MeasuredOperation, MeasuredRun};

impl Recording {
    pub(crate) fn of_measured(run: &MeasuredRun) -> Recording {
        let footprints = Arc::<Footprints>::default();
        let record = |(command, costs): &(Command, Arc<MeasuredCosts>)| Recorded {
            command: command.clone(),
            overlaps: None,
            footprints: footprints.clone(),
            costs: GroupCosts::Measured(costs.clone()),
            dependences: DependenceSource::Given,
            finished: true,
            overwrote: false,
        };
        let mut recording = Recording::new(run.commands.iter().map(record).collect());
        let whole = SubDevice { device: DeviceId(0), first_unit: 0, units: run.units };
        recording.queues = vec![whole; run.queues];
        recording.given_edges = Some(Arc::new(recording.whole_edges()));
        recording
    }

    /// Whether a profiler measured any of its launches as a whole, so that the dependences between
    /// their groups are not known.
    pub fn is_measured(&self) -> bool {
        self.commands.iter().any(|recorded| recorded.costs.measured().is_some())
    }

    /// What the host asked for, as in [`Recording::trace`]. A profiler's trace may be too large to
    /// keep in that form too, so for one this is made anew.
    pub fn calls(&self) -> Cow<'_, Trace> {
        match self.is_measured() && self.requests.is_empty() {
            true => Cow::Owned(trace(&self.commands, self.queues.len())),
            false => Cow::Borrowed(self.trace()),
        }
    }

    pub(crate) fn measured_costs(&self, command: CommandId) -> Option<&MeasuredCosts> {
        self.commands.get(command.index())?.costs.measured().map(Arc::as_ref)
    }

    fn whole_edges(&self) -> Graph {
        let transfers = self.commands.iter().zip(&self.firsts);
        let transfers = transfers.filter(|(recorded, _)| recorded.command.operation.is_transfer());
        let mut builder = GraphBuilder::new(self.id_count(), transfers.map(|it| *it.1).collect());
        let (mut wholes, mut nodes) = (Vec::<Option<Node>>::new(), Vec::new());
        for (index, recorded) in self.commands.iter().enumerate() {
            nodes.clear();
            nodes.extend(recorded.command.after.iter().filter_map(|it| wholes[it.index()]));
            let before = builder.join(&mut nodes);
            for id in self.ids(index) {
                nodes.clear();
                nodes.extend(before);
                builder.set(GroupId(id), &mut nodes);
            }
            nodes.clear();
            nodes.extend(self.ids(index).map(|id| Node::from(GroupId(id))));
            wholes.push(builder.join(&mut nodes).or(before));
        }
        builder.build()
    }
}

/// The host's calls, without its time. All transfers name one empty buffer.
fn trace(commands: &[Recorded], queues: usize) -> Trace {
    let (queues, buffers) = (vec![Queue::default(); queues], vec![Buffer::default()]);
    let mut trace =
        Trace { queues, buffers, calls: vec![Call::Create(BufferId(0))], ..Trace::default() };
    let mut events: Vec<Option<EventId>> = Vec::with_capacity(commands.len());
    for Recorded { command, costs, .. } in commands {
        let others =
            command.after.iter().filter(|it| commands[it.index()].command.origin != command.origin);
        let after = others.filter_map(|it| events[it.index()]).collect();
        let Origin::Queue(queue) = command.origin else {
            let looks = costs
                .measured()
                .is_some_and(|it| it.operation == MeasuredOperation::Wait { looks: true });
            trace.calls.push(Call::Wait { events: after, may_fail: false });
            trace.calls.extend(looks.then_some(Call::Observe));
            events.push(None);
            continue;
        };
        let mut operation = command.operation.traced();
        if let trace::Operation::Launch(launch) = &mut operation {
            (launch.costs, launch.dependences) = (costs.source(), DependenceSource::Whole);
        }
        let queue = Some(queue);
        events.push(Some(trace.issue(trace::Command {
            queue,
            operation,
            after,
            ..Default::default()
        })));
    }
    trace
}
