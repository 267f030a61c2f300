//! What ran where and when.

use std::sync::Arc;

use dovetail_model::{DeviceId, GroupId, KernelInfo, NdRange, QueueId, Time, UnitId};
use rustc_hash::FxHashMap;

use crate::cost::Traffic;
use crate::decision::Unit;

/// The record of one pass. After a fault it holds what had begun.
#[derive(Debug, Default)]
pub struct Schedule {
    /// By [`GroupId`].
    pub(crate) stays: Vec<Stay>,
    /// These two are in order of id. A preempted group's own stay reaches from its first part to its last.
    pub(crate) discarded: Vec<(GroupId, Stay)>,
    pub(crate) parts: Vec<(GroupId, Stay)>,
    /// From when to when groups stood at the wait of a programmatic launch.
    pub(crate) waits: FxHashMap<GroupId, [Time; 2]>,
    pub(crate) launches: Vec<LaunchRun>,
    pub(crate) transfers: Vec<TransferRun>,
    pub(crate) host: Vec<HostSpan>,
    pub(crate) requests: Vec<RequestRun>,
    pub(crate) applications: Vec<String>,
    pub(crate) makespan: Time,
}

/// A group's stay on a unit. Packed, since there is one for each of millions of groups.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
pub(crate) struct Stay {
    pub ready: Time,
    pub dispatch: Time,
    pub start: Time,
    pub end: Time,
    /// The device above the unit's 24 bits, or `NOWHERE`.
    pub place: u32,
}

impl Stay {
    const NOWHERE: u32 = u32::MAX;
    pub const NONE: Stay = Stay {
        ready: Time::ZERO,
        dispatch: Time::ZERO,
        start: Time::ZERO,
        end: Time::NEVER,
        place: Stay::NOWHERE,
    };

    #[inline]
    pub fn unit(&self) -> Option<Unit> {
        let unit = Unit { device: DeviceId(self.place >> 24), id: UnitId(self.place & 0xff_ffff) };
        (self.place != Stay::NOWHERE).then_some(unit)
    }

    #[inline]
    pub fn place_on(&mut self, unit: Unit) {
        self.place = unit.device.0 << 24 | unit.id.0;
    }
}

/// One execution of a group, or one part of that if it was preempted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupRun {
    /// Its id in the dependence graph, if it is in it.
    pub id: GroupId,
    /// The index into [`Schedule::launches`].
    pub launch: u32,
    /// The linear id within the launch.
    pub group: u32,
    /// The device.
    pub device: DeviceId,
    /// The unit.
    pub unit: UnitId,
    /// When all that it waits for was done.
    pub ready: Time,
    /// When it took its slot.
    pub dispatch: Time,
    /// When its own execution began.
    pub start: Time,
    /// When that ended, or when a fault ended the run.
    pub end: Time,
    /// From when to when in between it stood at the wait of a programmatic launch. If it did not, both are `end`.
    pub wait: [Time; 2],
    /// Whether another device had started it first, so that this execution changed nothing.
    pub discarded: bool,
    /// Whether it ended because the group was preempted.
    pub preempted: bool,
}

/// One launch. The host's come first, and then children by parent, group, work-item and call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LaunchRun {
    /// The kernel.
    pub kernel: Arc<KernelInfo>,
    /// The work-items.
    pub range: NdRange,
    /// The id of its group 0.
    pub first: GroupId,
    /// The queue, which for a child is that of the host's launch above it.
    pub queue: QueueId,
    /// The number of its application, which has queues of its own.
    pub application: usize,
    /// The launch that enqueued it.
    pub parent: Option<u32>,
    /// When it was enqueued.
    pub enqueued: Time,
    /// When its first and its last group were both ready and in a slot.
    pub begun: [Time; 2],
    /// The first start of a group.
    pub start: Time,
    /// The last end of one of its own groups, or when the dispatcher had taken them all back.
    pub end: Time,
    /// How many of its groups fit on an empty unit of its queue's device.
    pub groups_per_unit: u32,
    /// Warp instructions.
    pub instructions: u64,
    /// Bytes asked for, and where they came from.
    pub traffic: Traffic,
    /// The kernel's mangled name, where its language has those.
    pub symbol: Option<Arc<str>>,
    pub(crate) group_names: Option<Arc<[u32]>>,
}

impl LaunchRun {
    /// The id by which the user knows the group with the linear id `group`.
    pub fn group_name(&self, group: u32) -> u32 {
        self.group_names
            .as_ref()
            .and_then(|names| names.get(group as usize))
            .map_or(group, |it| *it)
    }
}

/// A transfer that the host enqueued, or data that moved between devices.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TransferRun {
    /// What moved, such as `read a`.
    pub label: String,
    /// The device whose link or memory carried it.
    pub device: DeviceId,
    /// The number of bytes.
    pub bytes: u64,
    /// When it began.
    pub start: Time,
    /// When it ended.
    pub end: Time,
}

/// A stretch of the host's time.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct HostSpan {
    /// `enqueue`, `wait`, `sleep`, `compile` or `analyse`.
    pub activity: &'static str,
    /// When it began.
    pub start: Time,
    /// When it ended.
    pub end: Time,
    /// The number of the application whose host it is.
    pub application: usize,
}

/// One run of an application's workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RequestRun {
    /// The number of the application.
    pub application: usize,
    /// When it arrived.
    pub arrival: Time,
    /// When its host began, after the request before it.
    pub start: Time,
    /// When its last group or transfer ended, or its host program if that was later.
    pub end: Time,
}

impl RequestRun {
    /// From its arrival until its end.
    pub fn latency(&self) -> Time {
        self.end - self.arrival
    }
}

impl Schedule {
    /// Every group that took a slot, by launch and linear id, each followed by its discarded runs.
    #[inline(never)]
    pub fn groups(&self) -> impl Iterator<Item = GroupRun> + '_ {
        // Behind a pointer, it is compiled here and not in a caller that is built without optimising.
        let groups: Box<dyn Iterator<Item = GroupRun> + Send + Sync> = Box::new(self.each_group());
        groups
    }

    fn each_group(&self) -> impl Iterator<Item = GroupRun> + '_ {
        (0..).zip(&self.launches).flat_map(move |(launch, run)| {
            (0..run.range.groups() as u32).flat_map(move |group| {
                let id = GroupId(run.first.0 + group);
                let (own, parts) = (&self.stays[id.index()], self.parts_of(id));
                let stays =
                    parts.is_empty().then_some(own).into_iter().chain(parts.iter().map(|it| &it.1));
                let copies = of_group(&self.discarded, id).iter().map(|copy| (&copy.1, true));
                stays.map(|stay| (stay, false)).chain(copies).filter_map(
                    move |(stay, discarded)| {
                        let Unit { device, id: unit } = stay.unit()?;
                        let Stay { ready, dispatch, start, end, .. } = *stay;
                        let preempted = !discarded && end < { own.end };
                        let [ready, dispatch, start, end] =
                            [ready, dispatch, start, end].map(|time| time.min(self.makespan));
                        let wait = self.waits.get(&id).filter(|_| !discarded);
                        let wait =
                            wait.map_or([end; 2], |it| it.map(|time| time.max(start).min(end)));
                        Some(GroupRun {
                            id,
                            launch,
                            group,
                            device,
                            unit,
                            ready,
                            dispatch,
                            start,
                            end,
                            wait,
                            discarded,
                            preempted,
                        })
                    },
                )
            })
        })
    }

    /// The stays of `group`, if it was preempted.
    #[inline]
    pub(crate) fn parts_of(&self, group: GroupId) -> &[(GroupId, Stay)] {
        of_group(&self.parts, group)
    }

    /// The launches, by number.
    pub fn launches(&self) -> &[LaunchRun] {
        &self.launches
    }

    /// The numbers of the launches, in order of starting.
    pub fn launches_by_start(&self) -> Vec<usize> {
        // With a million children, a sort must not look each one up again and again.
        let mut starts = Vec::from_iter(self.launches.iter().map(|it| it.start.0).zip(0_usize..));
        starts.sort_by_key(|(start, _)| *start);
        starts.into_iter().map(|(_, number)| number).collect()
    }

    /// For each launch, the sum of its groups' times from start to end.
    pub fn group_times(&self) -> Vec<Time> {
        let of_launch = |launch: &LaunchRun| {
            let stays = self.stays.iter().skip(launch.first.index());
            let ran = stays.take(launch.range.groups() as usize).filter(|it| it.unit().is_some());
            ran.map(|stay| self.makespan.min(stay.end) - stay.start).sum()
        };
        self.launches.iter().map(of_launch).collect()
    }

    /// The transfers, in order of starting.
    pub fn transfers(&self) -> &[TransferRun] {
        &self.transfers
    }

    /// The requests of [applications](crate::Applications), by application and in order. A plain pass has none.
    pub fn requests(&self) -> &[RequestRun] {
        &self.requests
    }

    /// The names of those applications.
    pub fn applications(&self) -> &[String] {
        &self.applications
    }

    /// The index among [`Schedule::requests`] of the one that `launch` belongs to.
    pub fn request_of(&self, launch: &LaunchRun) -> Option<usize> {
        let own = (launch.application, launch.enqueued);
        self.requests.partition_point(|it| (it.application, it.start) <= own).checked_sub(1)
    }

    /// What the host did, in order. Several hosts come one after another.
    pub fn host(&self) -> &[HostSpan] {
        &self.host
    }

    /// When the last group or transfer ended, or the host program if that was later.
    pub fn makespan(&self) -> Time {
        self.makespan
    }
}

#[inline]
fn of_group(stays: &[(GroupId, Stay)], group: GroupId) -> &[(GroupId, Stay)] {
    let rest = &stays[stays.partition_point(|it| it.0 < group)..];
    &rest[..rest.partition_point(|it| it.0 == group)]
}
