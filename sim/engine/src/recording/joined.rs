//! The recordings of several applications and their requests as one, for the scheduler, the policy
//! and the audit. Each host still follows its own.

use std::sync::Arc;

use dovetail_model::trace::DependenceSource;
use dovetail_model::{BufferId, CommandId, QueueId};
use rustc_hash::FxHashMap;

use super::contents::{RecordedLaunch, Recording};
use super::recorded::{BufferRecord, GroupCosts, Recorded};
use crate::command::{Command, Operation, Origin};
use crate::cost::Profiles;
use crate::device::SubDevice;
use crate::footprints::{Footprints, List};
use crate::graph::{Graph, GraphBuilder};
use crate::numbering::Numbering;

/// Puts requests one after another. Each ends with a marker, which the next of its application follows.
#[derive(Default)]
pub(crate) struct Joiner {
    commands: Vec<Recorded>,
    queues: Vec<SubDevice>,
    buffers: Vec<BufferRecord>,
    /// The application of the last request, and its marker.
    last: Option<(u32, CommandId)>,
}

impl Joiner {
    /// Adds a request. Its footprints have been renumbered, and its other ids are its own.
    pub fn add(
        &mut self,
        numbering: Numbering,
        commands: impl Iterator<Item = Recorded>,
        queues: &[SubDevice],
        buffers: &[BufferRecord],
    ) {
        let (first, first_queue) = (self.commands.len(), self.queues.len());
        let before = self.last.filter(|last| last.0 == numbering.application).map(|last| last.1);
        let moved = |id: CommandId| CommandId(first as u32 + id.0);
        self.queues.extend_from_slice(queues);
        for mut recorded in commands {
            let Command { origin, after, .. } = &mut recorded.command;
            if let Origin::Queue(queue) = origin {
                *queue = QueueId(first_queue as u32 + queue.0);
                let anywhere = SubDevice { device: Default::default(), first_unit: 0, units: 0 };
                self.queues.resize(self.queues.len().max(queue.index() + 1), anywhere);
            }
            after.iter_mut().for_each(|id| *id = moved(*id));
            after.extend(before.filter(|_| after.is_empty()));
            recorded.overlaps = recorded.overlaps.map(moved);
            self.commands.push(recorded);
        }
        self.close(numbering.application, first);
        for (own, buffer) in (0..).map(BufferId).zip(buffers) {
            let at = numbering.buffer(own).index();
            self.buffers.resize(self.buffers.len().max(at + 1), BufferRecord::default());
            self.buffers[at] = buffer.clone();
        }
    }

    /// Adds the marker after the commands from `first` on.
    fn close(&mut self, application: u32, first: usize) {
        let mut is_last = vec![true; self.commands.len() - first];
        for earlier in self.commands[first..].iter().flat_map(|it| &it.command.after) {
            earlier.index().checked_sub(first).into_iter().for_each(|at| is_last[at] = false);
        }
        let lasts = (first as u32..).zip(is_last).filter(|it| it.1).map(|it| CommandId(it.0));
        self.last = Some((application, CommandId(self.commands.len() as u32)));
        self.commands.push(Recorded {
            command: Command {
                origin: Origin::HostWait,
                operation: Operation::Marker,
                after: lasts.collect(),
                place: Arc::default(),
            },
            overlaps: None,
            footprints: Arc::default(),
            costs: GroupCosts::Unknown,
            dependences: DependenceSource::Given,
            finished: true,
            overwrote: false,
        });
    }

    pub fn finish(self) -> Recording {
        let mut recording = Recording::new(self.commands);
        (recording.queues, recording.buffers) = (self.queues, self.buffers);
        recording
    }
}

impl Recording {
    /// The recording of `applications`, each with its number of requests.
    pub(crate) fn joined(applications: &[(Arc<Recording>, usize)]) -> Recording {
        let (mut joiner, mut launches, mut requests) = (Joiner::default(), Vec::new(), Vec::new());
        let (mut first, mut waits) = (0, 0);
        for (application, (own, count)) in (0..).zip(applications) {
            let numbering = Numbering { application, applications: applications.len() as u32 };
            let commands = renumbered(own, numbering);
            let own_waits = commands.iter().filter(|it| it.command.origin == Origin::HostWait);
            let own_waits = own_waits.count() as u32;
            for _ in 0..*count {
                joiner.add(numbering, commands.iter().cloned(), &own.queues, &own.buffers);
                launches.extend(own.launches().iter().map(|launch| RecordedLaunch {
                    ids: first + launch.ids.start..first + launch.ids.end,
                    earlier_waits: waits + launch.earlier_waits,
                    application: application as usize,
                    ..launch.clone()
                }));
                requests.push(own.clone());
                (first, waits) = (first + own.id_count(), waits + own_waits + 1);
            }
        }
        let given = |own: &Arc<Recording>| {
            let none = || Arc::new(GraphBuilder::new(own.id_count(), Vec::new()).build());
            own.given_edges.clone().unwrap_or_else(none)
        };
        let mut joined = joiner.finish();
        if applications.iter().any(|(own, _)| own.given_edges.is_some()) {
            let parts: Vec<_> = requests.iter().map(given).collect();
            joined.given_edges = Some(Arc::new(Graph::joined(&parts)));
        }
        joined.unrepeatable = applications.iter().find_map(|(own, _)| own.obstacle_to_replay());
        (joined.launches, joined.requests) = (launches.into(), requests);
        joined
    }
}

/// The commands of `recording`, whose groups touch buffers as the devices know them.
fn renumbered(recording: &Recording, numbering: Numbering) -> Vec<Recorded> {
    let mut commands = recording.commands.clone();
    // Launches that shared these still do.
    let (mut footprints, mut profiles) = (FxHashMap::default(), FxHashMap::default());
    for recorded in commands.iter_mut().filter(|_| numbering.changes_ids()) {
        let (own, groups) = (&mut recorded.footprints, recorded.command.operation.nodes() as u32);
        let made = || {
            let mut all = Footprints::default();
            for footprint in (0..own.groups()).map(|group| own.of(group)) {
                all.push_with(|lists| {
                    footprint.lists().for_each(|list| {
                        lists.add_list(List { buffer: numbering.buffer(list.buffer), ..list })
                    })
                });
            }
            Arc::new(all)
        };
        *own = footprints.entry(Arc::as_ptr(own)).or_insert_with(made).clone();
        if let GroupCosts::Profiles(own) = &mut recorded.costs {
            let made = || Arc::new(renumbered_profiles(own, groups, numbering));
            *own = profiles.entry(Arc::as_ptr(own)).or_insert_with(made).clone();
        }
    }
    commands
}

fn renumbered_profiles(own: &Profiles, groups: u32, numbering: Numbering) -> Profiles {
    let mut all = Profiles::default();
    for group in 0..groups {
        let Some((profile, extents)) = own.get(group) else { continue };
        let (mut extents, mut parts) = (extents.to_vec(), own.parts(group).to_vec());
        for extent in extents.iter_mut().chain(parts.iter_mut().flat_map(|it| &mut it.extents)) {
            extent.buffer = numbering.buffer(extent.buffer);
        }
        all.set(group, groups, profile, &extents);
        if !parts.is_empty() {
            all.set_parts(group, parts);
        }
    }
    all
}
