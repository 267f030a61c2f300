//! A command or a child during a pass.

use std::ops::Range;
use std::sync::Arc;

use dovetail_model::{QueueId, Shape, Time, Work};
use smallvec::SmallVec;

use super::children::Kin;
use super::results::Live;
use super::units::Class;
use crate::command::{Command, Operation, Origin};
use crate::cost::Traffic;
use crate::device::SubDevice;
use crate::footprints::Footprints;
use crate::recording::{GroupCosts, Recording};

/// A task takes these steps in order: enqueued; admitted, once nothing outside can hold it back or
/// fail it and there is room for it; launched, after the latency; open, so that its groups are ready
/// when their producers are; done, with all its descendants; and complete, with all that the host
/// ordered before it.
pub(super) struct Task {
    /// Children that are alike share one, and each has its own `block` until it is complete.
    pub command: Arc<Command>,
    pub block: Option<Arc<dyn Work>>,
    pub ids: Range<u32>,
    pub home: SubDevice,
    /// By device.
    pub classes: SmallVec<[Class; 4]>,
    /// The host's launches count from 0.
    pub number: u32,

    pub enqueued: bool,
    pub admitted: bool,
    pub launched: bool,
    pub opening: bool,
    pub open: bool,
    pub done: bool,
    pub complete: bool,
    /// The recording has it, and this pass does not.
    pub void: bool,
    /// The host has waited for it.
    pub seen: bool,
    /// It stands in a line for admission.
    pub in_line: bool,
    /// Its slices must run at their proper times, because others watch what it does.
    pub timed: bool,
    pub enqueues: bool,
    pub has_spun: bool,
    pub overwrote: bool,
    /// 0, or the negative code of its failure.
    pub status: i32,

    /// Its predecessors that are not admitted, and those that are not complete.
    pub unadmitted: u32,
    pub incomplete: u32,
    /// What else it waits for before it opens.
    pub gate: u32,
    /// Its nodes that are not done.
    pub remaining: u32,
    pub followers: SmallVec<[(u32, Bond); 2]>,

    pub costs: GroupCosts,
    pub footprints: Option<Arc<Footprints>>,
    pub live: Option<Box<Live>>,
    pub kin: Kin,

    pub enqueue_time: Time,
    pub begun: Time,
    pub start: Time,
    pub end: Time,
    pub instructions: u64,
    pub traffic: Traffic,
}

/// How a follower depends on a task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bond {
    /// In the host's order, and it fails with it.
    Fate,
    /// In the host's order only.
    Order,
    /// Through its gate.
    Gate,
}

impl Task {
    #[inline]
    pub fn new(command: Arc<Command>, ids: Range<u32>) -> Task {
        Task {
            command,
            block: None,
            remaining: ids.len() as u32,
            ids,
            home: SubDevice { device: Default::default(), first_unit: 0, units: 0 },
            classes: SmallVec::new(),
            number: 0,
            enqueued: false,
            admitted: false,
            launched: false,
            opening: false,
            open: false,
            done: false,
            complete: false,
            void: false,
            seen: false,
            in_line: false,
            timed: false,
            enqueues: false,
            has_spun: false,
            overwrote: false,
            status: 0,
            unadmitted: 0,
            incomplete: 0,
            gate: 0,
            followers: SmallVec::new(),
            costs: GroupCosts::Unknown,
            footprints: None,
            live: None,
            kin: Kin::default(),
            enqueue_time: Time::ZERO,
            begun: Time::NEVER,
            start: Time::NEVER,
            end: Time::ZERO,
            instructions: 0,
            traffic: Traffic::default(),
        }
    }

    /// The task that the host is expected to enqueue as its command `index`.
    pub fn predicted(recording: &Recording, index: usize) -> Task {
        let recorded = &recording.commands[index];
        let ids = recording.ids(index);
        let number =
            recording.launches().partition_point(|launch| launch.ids.start < ids.start) as u32;
        Task {
            costs: recorded.costs.clone(),
            footprints: Some(recorded.footprints.clone()),
            number,
            ..Task::new(Arc::new(recorded.command.clone()), ids)
        }
    }

    #[inline]
    pub fn shape(&self) -> Option<&Shape> {
        self.command.operation.shape()
    }

    #[inline]
    pub fn is_launch(&self) -> bool {
        matches!(self.command.operation, Operation::Launch(_))
    }

    pub fn queue(&self) -> QueueId {
        if let Origin::Queue(queue) = self.command.origin { queue } else { QueueId(0) }
    }

    /// Whether its nodes only pass on their producers' ends, without running.
    #[inline]
    pub fn skipped(&self) -> bool {
        self.void || (self.status < 0 && self.start == Time::NEVER)
    }

    /// Whether it is a launch that will run groups.
    pub fn runs_groups(&self) -> bool {
        !self.skipped() && !self.ids.is_empty() && self.is_launch()
    }

    /// How reports name it.
    pub fn describe(&self) -> String {
        let (name, place) = (self.command.operation.name(), &self.command.place);
        let at = if place.is_empty() { String::new() } else { format!(" at {place}") };
        match self.command.origin {
            Origin::UserEvent => format!("the user event made{at}"),
            Origin::HostWait => format!("the host's wait{at}"),
            Origin::Queue(_) if self.shape().is_none() => format!("the {name}{at}"),
            Origin::Queue(_) if self.kin.parent.is_some() => {
                format!("a child `{name}` under launch {}", self.number)
            }
            Origin::Queue(_) => format!("launch {} (`{name}`{at})", self.number),
        }
    }
}
