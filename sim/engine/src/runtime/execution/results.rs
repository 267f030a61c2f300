//! Keeps what groups did, for the recording and the audit. Loops repeat launches, so equal results
//! are shared.

use std::ops::Range;
use std::sync::Arc;

use dovetail_model::trace::DependenceSource;
use dovetail_model::{BufferId, Counters, GroupId, Memory, Time};
use rustc_hash::FxHashMap;

use super::overwrites::Overwrites;
use crate::cost::{Activity, Part, Profiles};
use crate::error::LimitError;
use crate::footprints::{Footprint, Footprints, Interner, Lists};
use crate::numbering::Numbering;
use crate::options::Options;
use crate::recording::{GroupCosts, Recorded, Recording};
use crate::runtime::ids::TaskId;
use crate::runtime::scheduler::{Stage, Task};
use crate::tallies::Tallies;

/// What any group takes in the schedule and the graph, as the limit `recorded_bytes` counts it.
const GROUP_BYTES: u64 = 64;

/// Stands for a footprint that is the recording's, which most are, and takes no memory a second time.
const AS_PREDICTED: Range<usize> = usize::MAX..usize::MAX;

/// What a launch of the host gathers while its groups execute.
#[derive(Default)]
struct Gathered {
    profiles: Profiles,
    /// Each group's part of `lists`, or `AS_PREDICTED`.
    parts: Vec<Range<usize>>,
    lists: Lists,
    predicted: Option<Arc<Footprints>>,
}

impl Gathered {
    #[inline]
    fn of(&self, group: u32) -> Footprint<'_> {
        match (self.parts.get(group as usize).cloned().unwrap_or_default(), &self.predicted) {
            (AS_PREDICTED, Some(predicted)) => predicted.of(group),
            (part, _) => self.lists.between(part),
        }
    }

    #[inline]
    fn set(&mut self, group: u32, groups: usize, footprint: Footprint<'_>) {
        self.parts.resize(groups, 0..0);
        let start = self.lists.end();
        self.parts[group as usize] = match &self.predicted {
            Some(all) if group < all.groups() && all.of(group) == footprint => AS_PREDICTED,
            _ => {
                self.lists.add_footprint(footprint);
                start..self.lists.end()
            }
        };
    }

    /// The footprints of all `groups`, which it then has no more.
    fn take(&mut self, groups: u32) -> Footprints {
        self.parts.resize(groups as usize, 0..0);
        if self.predicted.is_none() {
            return Footprints::in_order(std::mem::take(&mut self.lists), &self.parts);
        }
        let mut all = Footprints::default();
        (0..groups).for_each(|group| all.push(self.of(group)));
        all
    }

    fn is_as_predicted(&self) -> bool {
        let Some(footprints) = &self.predicted else { return false };
        let is_known = |group: u32| self.parts.get(group as usize) == Some(&AS_PREDICTED);
        (0..footprints.groups())
            .all(|group| is_known(group) || self.of(group) == footprints.of(group))
    }

    #[inline]
    fn recorded_bytes(&self) -> u64 {
        (self.lists.all().size() + self.profiles.bytes()) as u64
    }
}

/// What is known of one of the host's commands: the recording's, until this pass has its own.
#[derive(Default)]
struct Known {
    costs: GroupCosts,
    footprints: Option<Arc<Footprints>>,
    gathered: Option<Box<Gathered>>,
    /// Whether two of its groups may have written different values to one byte.
    overwrote: bool,
}

pub(crate) struct Results {
    /// By task, as far as any is known.
    known: Vec<Known>,
    /// By launch of the host: its descendants' groups as they ended, and what they touched.
    descendants: FxHashMap<TaskId, (Vec<u32>, Footprints)>,
    /// What finished reads hold.
    reads: FxHashMap<TaskId, Vec<u8>>,
    footprints: Interner,
    /// By footprints, the profiles of the last launch that had them.
    profiles: FxHashMap<*const Footprints, Arc<Profiles>>,
    /// Only the reference looks for those.
    overwrites: Option<Overwrites>,
    pub tallies: Option<Tallies>,
    keeps_groups: bool,
    bytes: u64,
    most_bytes: u64,
}

impl Results {
    /// Without a `reference`, this pass makes one.
    pub fn new(reference: Option<&Recording>, options: &Options) -> Results {
        let predicted = |recorded: &Recorded| Known {
            costs: recorded.costs.clone(),
            footprints: Some(recorded.footprints.clone()),
            ..Known::default()
        };
        Results {
            known: reference.iter().flat_map(|it| &it.commands).map(predicted).collect(),
            descendants: FxHashMap::default(),
            reads: FxHashMap::default(),
            footprints: Interner::default(),
            profiles: FxHashMap::default(),
            overwrites: reference.is_none().then(Overwrites::default),
            tallies: options.keeps_counters.then(Tallies::default),
            keeps_groups: options.records,
            bytes: 0,
            most_bytes: options.limits.recorded_bytes,
        }
    }

    /// Where the costs of the groups of `task` come from.
    #[inline(always)]
    pub fn costs(&self, task: TaskId) -> &GroupCosts {
        self.known.get(task.index()).map_or(&GroupCosts::Unknown, |known| &known.costs)
    }

    /// The time on `device` of the group with the linear id `group`, if the workload gives it.
    #[inline(always)]
    pub fn given_time(&self, task: TaskId, group: u32, device: usize) -> Option<Time> {
        let GroupCosts::Given(costs) = self.costs(task) else { return None };
        Some(costs.of(group, device))
    }

    /// What that group did in this pass, or else in the recording.
    #[inline]
    pub fn activity(&self, task: TaskId, group: u32) -> Option<Activity<'_>> {
        let known = self.known.get(task.index())?;
        let own = known.gathered.as_ref().and_then(|gathered| {
            let (profile, extents) = gathered.profiles.get(group)?;
            Some(Activity { profile, extents, footprint: gathered.of(group) })
        });
        own.or_else(|| {
            let GroupCosts::Profiles(all) = &known.costs else { return None };
            let (profile, extents) = all.get(group)?;
            Some(Activity { profile, extents, footprint: known.footprints.as_ref()?.of(group) })
        })
    }

    /// The parts of that group in the recording, if it triggers or waits.
    #[inline]
    pub fn parts(&self, task: TaskId, group: u32) -> &[Part] {
        match self.known.get(task.index()).map(|known| &known.costs) {
            Some(GroupCosts::Profiles(all)) => all.parts(group),
            _ => &[],
        }
    }

    fn count(&mut self, bytes: u64) -> Result<(), LimitError> {
        self.bytes = self.bytes.saturating_add(bytes);
        let what = "the record of the work-groups and the bytes that they touch";
        LimitError::check(what, self.bytes, "recorded_bytes", self.most_bytes)
    }

    fn known_mut(known: &mut Vec<Known>, task: TaskId) -> &mut Known {
        known.resize_with(known.len().max(task.index() + 1), Known::default);
        &mut known[task.index()]
    }

    /// Refuses a launch whose `groups` could not be recorded.
    pub fn expect_groups(&mut self, groups: u64) -> Result<(), LimitError> {
        self.count(if self.keeps_groups { groups.saturating_mul(GROUP_BYTES) } else { 0 })
    }

    /// `node` of the task `id` has executed, and left `memory` behind.
    #[inline(always)]
    pub fn keep_group(
        &mut self,
        (id, task): (TaskId, &Task),
        node: GroupId,
        Activity { profile, extents, footprint }: Activity<'_>,
        parts: Option<Vec<Part>>,
        memory: &Memory,
    ) -> Result<(), LimitError> {
        if !self.keeps_groups {
            return Ok(());
        }
        if let Some(parent) = task.parent {
            // The reference pass has barriers, which no child can be on the wrong side of.
            if self.overwrites.is_none() && !footprint.is_empty() {
                let (nodes, footprints) = self.descendants.entry(parent.root).or_default();
                nodes.push(node.0);
                footprints.push(footprint);
            }
            return self.count(footprint.size() as u64);
        }
        let (group, groups) = (task.linear_id(node), task.ids.len());
        let known = Results::known_mut(&mut self.known, id);
        if let Some(overwrites) = self.overwrites.as_mut().filter(|_| groups > 1) {
            known.overwrote |= overwrites.note(id.0, footprint, memory);
        }
        let start =
            || Box::new(Gathered { predicted: known.footprints.clone(), ..Gathered::default() });
        let gathered = known.gathered.get_or_insert_with(start);
        let before = gathered.recorded_bytes();
        gathered.profiles.set(group, groups as u32, profile, extents);
        parts.into_iter().for_each(|parts| gathered.profiles.set_parts(group, parts));
        gathered.set(group, groups, footprint);
        let added = gathered.recorded_bytes() - before;
        self.count(added)
    }

    /// `node` of the task `id` has ended, or has come to its trigger or its wait. A reference that
    /// can be stored has no children, so its tasks are its commands.
    #[inline]
    pub fn keep_counters(
        &mut self,
        (id, task): (TaskId, &Task),
        node: GroupId,
        counters: &Counters,
    ) -> Result<(), LimitError> {
        let Some(tallies) = &mut self.tallies else { return Ok(()) };
        let added = tallies.add(id.index(), task.linear_id(node), counters);
        self.count(added as u64)
    }

    /// Turns what a launch of `groups` gathered into its footprints and costs.
    pub fn keep_launch(&mut self, id: TaskId, groups: u32) {
        let Some(known) = self.known.get_mut(id.index()) else { return };
        let Some(mut gathered) = known.gathered.take() else { return };
        let footprints = known.footprints.take().filter(|_| gathered.is_as_predicted());
        self.bytes -= gathered.lists.all().size() as u64;
        let footprints =
            footprints.unwrap_or_else(|| self.footprints.intern(gathered.take(groups)));
        let earlier = self.profiles.get(&Arc::as_ptr(&footprints));
        self.bytes += if earlier.is_none() { footprints.all().size() as u64 } else { 0 };
        let predicted = if let GroupCosts::Profiles(all) = &known.costs { Some(all) } else { None };
        let profiles = match (earlier, predicted) {
            (Some(same), _) if **same == gathered.profiles => {
                self.bytes -= gathered.profiles.bytes() as u64;
                same.clone()
            }
            (_, Some(same)) if **same == gathered.profiles => same.clone(),
            _ => Arc::new(gathered.profiles),
        };
        self.profiles.insert(Arc::as_ptr(&footprints), profiles.clone());
        (known.footprints, known.costs) = (Some(footprints), GroupCosts::Profiles(profiles));
    }

    /// The record of one of the host's commands, when the pass has ended.
    pub fn record(&mut self, id: TaskId, task: &Task, numbering: Numbering) -> Recorded {
        let (finished, groups) =
            (task.stage >= Stage::Done && !task.skipped(), task.ids.len() as u32);
        if task.is_launch() && !finished {
            Results::known_mut(&mut self.known, id).gathered.get_or_insert_default();
            self.keep_launch(id, groups);
        }
        let mut known = std::mem::take(Results::known_mut(&mut self.known, id));
        let footprints = known.footprints.take().unwrap_or_else(|| {
            let mut reach =
                if task.is_launch() { Vec::new() } else { task.command.operation.reach() };
            numbering.renumber(&mut reach);
            self.footprints.intern(Footprints::collect(groups, |_, all| all.extend(&reach)))
        });
        let (command, Known { costs, overwrote, .. }) = ((*task.command).clone(), known);
        Recorded {
            command,
            overlaps: task.overlaps,
            footprints,
            costs,
            dependences: DependenceSource::Executed,
            finished,
            overwrote,
        }
    }

    pub fn take_descendants(&mut self, task: TaskId) -> Option<(Vec<u32>, Footprints)> {
        self.descendants.remove(&task)
    }

    pub fn keep_read(&mut self, task: TaskId, bytes: Vec<u8>) {
        self.reads.insert(task, bytes);
    }

    pub fn take_read(&mut self, task: TaskId) -> Option<Vec<u8>> {
        self.reads.remove(&task)
    }

    /// The host has released `buffer`, and no command uses it any more.
    pub fn forget(&mut self, buffer: BufferId) {
        self.overwrites.iter_mut().for_each(|overwrites| overwrites.forget(buffer.index()));
    }
}
