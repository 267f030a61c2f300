//! Keeps what groups did, for the recording and the audit. Loops repeat launches, so equal results
//! are shared.

use std::ops::Range;
use std::sync::Arc;

use dovetail_model::{Access, Error, Limits, Result};
use rustc_hash::FxHashMap;

use super::State;
use super::upcoming::Upcoming;
use crate::cost::{Extent, Profile, Profiles};
use crate::footprints::{Footprints, Interner};
use crate::recording::GroupCosts;

/// What any group takes in the schedule and the graph, as the limit `recorded_bytes` counts it.
const GROUP_BYTES: u64 = 64;
const MOST_SPARE: usize = 1 << 20;

/// What a launch of the host gathers while its groups execute.
#[derive(Default)]
pub(super) struct Live {
    pub profiles: Profiles,
    /// Each group's part of `accesses`.
    parts: Vec<Range<u32>>,
    accesses: Vec<Access>,
    pub upcoming: Upcoming,
    /// What a finished read holds.
    pub bytes: Option<Vec<u8>>,
}

impl Live {
    pub fn of(&self, group: u32) -> &[Access] {
        let part = self.parts.get(group as usize).cloned().unwrap_or_default();
        &self.accesses[part.start as usize..part.end as usize]
    }

    fn has(&self, footprints: &Footprints) -> bool {
        (0..footprints.groups()).all(|group| self.of(group) == footprints.of(group))
    }

    fn recorded_bytes(&self) -> u64 {
        (size_of_val(&self.accesses[..]) + self.profiles.bytes()) as u64
    }
}

#[derive(Default)]
pub(super) struct Results {
    pub footprints: Interner,
    /// By footprints, the profiles of the last launch that had them.
    profiles: FxHashMap<*const Footprints, Arc<Profiles>>,
    bytes: u64,
    /// The emptied accesses of an earlier launch. Fresh pages would take longer than filling them.
    spare: Vec<Access>,
}

impl State {
    fn count_recorded(&mut self, bytes: u64) -> Result<()> {
        self.results.bytes = self.results.bytes.saturating_add(bytes);
        match self.options.limits.recorded_bytes {
            most if self.results.bytes <= most => Ok(()),
            most => {
                let what = "the record of the work-groups and the bytes that they touch";
                Err(Error::Input(Limits::refusal(what, "recorded_bytes", most)))
            }
        }
    }

    /// Refuses a launch whose `groups` could not be recorded.
    pub(super) fn expect_groups(&mut self, groups: u64) -> Result<()> {
        self.count_recorded(if self.options.replay {
            0
        } else {
            groups.saturating_mul(GROUP_BYTES)
        })
    }

    /// The group in `slot` has ended.
    #[inline(always)]
    pub(super) fn keep_group(
        &mut self,
        slot: u32,
        (profile, extents): (&Profile, &[Extent]),
        footprint: &[Access],
    ) -> Result<()> {
        let (index, node) =
            (self.residents[slot as usize].task, self.residents[slot as usize].node);
        let task = &mut self.tasks[index as usize];
        if task.kin.parent.is_some() {
            self.keep_descendant(index, node, footprint);
            return self.count_recorded(size_of_val(footprint) as u64);
        }
        let (group, groups) = (node - task.ids.start, task.ids.len());
        task.overwrote |=
            self.recording && groups > 1 && self.overwrites.note(index, footprint, &self.memory);
        let live = task.live.get_or_insert_default();
        if live.accesses.capacity() == 0 {
            live.accesses = std::mem::take(&mut self.results.spare);
        }
        let (before, start) = (live.recorded_bytes(), live.accesses.len() as u32);
        live.profiles.set(group, groups as u32, profile, extents);
        live.accesses.extend_from_slice(footprint);
        live.parts.resize(groups, 0..0);
        live.parts[group as usize] = start..live.accesses.len() as u32;
        let added = live.recorded_bytes() - before;
        self.count_recorded(added)
    }

    /// Turns what a launch gathered into its footprints and costs.
    pub(super) fn keep_results(&mut self, index: u32) {
        let (task, results) = (&mut self.tasks[index as usize], &mut self.results);
        let Some(mut live) = task.live.take().filter(|_| !self.options.replay) else { return };
        let footprints = task.footprints.take().filter(|predicted| live.has(predicted));
        let footprints = footprints.unwrap_or_else(|| {
            live.accesses.shrink_to(MOST_SPARE);
            let fill = |group, all: &mut Vec<Access>| {
                all.reserve_exact(live.accesses.len() - all.len());
                all.extend_from_slice(live.of(group));
            };
            results.footprints.intern(Footprints::collect(task.ids.len() as u32, fill))
        });
        if (results.spare.capacity()..=MOST_SPARE).contains(&live.accesses.capacity()) {
            live.accesses.clear();
            results.spare = live.accesses;
        }
        let earlier = results.profiles.get(&Arc::as_ptr(&footprints));
        results.bytes -= earlier.map_or(0, |_| size_of_val(footprints.all()) as u64);
        let predicted = if let GroupCosts::Profiles(all) = &task.costs { Some(all) } else { None };
        let profiles = match (earlier, predicted) {
            (Some(known), _) if **known == live.profiles => {
                results.bytes -= live.profiles.bytes() as u64;
                known.clone()
            }
            (_, Some(known)) if **known == live.profiles => known.clone(),
            _ => Arc::new(live.profiles),
        };
        results.profiles.insert(Arc::as_ptr(&footprints), profiles.clone());
        (task.footprints, task.costs) = (Some(footprints), GroupCosts::Profiles(profiles));
    }
}
