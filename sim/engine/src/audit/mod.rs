//! Checks a pass against the host's order and its own footprints. It never sees the policy's graph,
//! nor the edges or the cells that were found in a recording.

mod buffers;
mod stamps;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;

use dovetail_model::{Error, GroupId, Result, Time};
use rustc_hash::FxHashMap;

use self::stamps::{Ids, Part};
use crate::device::occupancy::Holding;
use crate::graph::Graph;
use crate::grid::Grids;
use crate::pass::Pass;
use crate::schedule::Stay;

pub use buffers::Comparison;

impl Pass {
    /// Checks that each group ran once, that no unit was over capacity, and that no two accesses
    /// that conflict and that the host ordered overlapped or swapped. The accesses of a replay are
    /// the recorded ones. A table has none, and is checked against the edges that it declares.
    pub fn audit(&self) -> Result<()> {
        if self.evidence.firsts.len() != self.recording.commands.len() {
            return Err(Error::Schedule("the pass has no whole schedule to audit".to_owned()));
        }
        self.check_each_group_ran_once()?;
        self.check_capacity()?;
        self.check_wait_flags()?;
        match &self.recording.declared {
            Some(graph) => self.check_declared_edges(graph),
            None => self.check_footprints(),
        }
    }

    fn stay(&self, id: u32) -> Stay {
        self.schedule.stays[id as usize]
    }

    /// How messages name a group of this pass, or a transfer.
    fn name(&self, id: u32) -> String {
        let launches = (0..).zip(self.schedule.launches());
        let mut owners = launches.filter(|(_, run)| {
            (run.first.0..run.first.0 + run.range.groups() as u32).contains(&id)
        });
        if let Some((number, run)) = owners.next() {
            return format!(
                "group {} of launch {number} (`{}`)",
                id - run.first.0,
                run.kernel.name
            );
        }
        let is_it = |command: usize| {
            self.evidence.firsts[command] == Some(id) && !self.recording.ids(command).is_empty()
        };
        (0..self.evidence.firsts.len())
            .find(|&command| is_it(command))
            .map_or_else(String::new, |c| self.recording.describe(c, 0))
    }

    fn check_each_group_ran_once(&self) -> Result<()> {
        let mut ran = vec![false; self.schedule.stays.len()];
        for &id in &self.evidence.dispatch_order {
            let Stay { ready, dispatch, start, end, .. } = self.stay(id);
            if std::mem::replace(&mut ran[id as usize], true)
                || ready.max(dispatch) > start
                || start > end
                || end == Time::NEVER
            {
                return Err(Error::Schedule(format!("{} did not run exactly once", self.name(id))));
            }
        }
        for (command, recorded) in self.recording.commands.iter().enumerate() {
            let Some((first, shape)) =
                self.evidence.firsts[command].zip(recorded.command.operation.shape())
            else {
                continue;
            };
            if let Some(id) =
                (first..first + shape.range.groups() as u32).find(|&id| !ran[id as usize])
            {
                return Err(Error::Schedule(format!("{} never ran", self.name(id))));
            }
        }
        Ok(())
    }

    fn check_capacity(&self) -> Result<()> {
        type Load = ([u64; 4], Vec<(Time, Holding)>);
        let mut loads: Vec<Vec<Load>> =
            self.specs.iter().map(|spec| vec![Load::default(); spec.units as usize]).collect();
        let mut copies: Vec<(u32, Stay)> =
            self.schedule.discarded.iter().map(|(id, stay)| (id.0, *stay)).collect();
        copies.sort_by_key(|(_, stay)| std::cmp::Reverse(stay.dispatch));
        let capacities: Vec<Holding> = self.specs.iter().map(Holding::of_unit).collect();
        let mut admit = |id: u32, stay: &Stay| {
            let Some(unit) = stay.unit() else { return Ok(()) };
            let device = unit.device.index();
            let task = self.evidence.task_of[id as usize] as usize;
            let need = self.evidence.holdings[task * self.specs.len() + device];
            let capacity = capacities[device].0;
            let (sums, residents) = &mut loads[device][unit.id.index()];
            let is_over = |sums: &[u64; 4]| {
                (0..4).fold(false, |over, r| {
                    over | (sums[r] + u64::from(need.0[r]) > u64::from(capacity[r]))
                })
            };
            if is_over(sums) {
                let mut at = 0;
                while let Some(&(end, held)) = residents.get(at) {
                    if end > { stay.dispatch } {
                        at += 1;
                    } else {
                        residents.swap_remove(at);
                        (0..4).for_each(|r| sums[r] -= u64::from(held.0[r]));
                    }
                }
            }
            if is_over(sums) {
                let (unit, name) = (unit.id, self.name(id));
                return Err(Error::Schedule(format!(
                    "unit {unit} of device {device} was over capacity when it took {name}"
                )));
            }
            (0..4).for_each(|r| sums[r] += u64::from(need.0[r]));
            residents.push((stay.end, need));
            Ok(())
        };
        for &id in &self.evidence.dispatch_order {
            let stay = &self.schedule.stays[id as usize];
            while let Some((id, copy)) =
                copies.pop_if(|(_, copy)| { copy.dispatch } < { stay.dispatch })
            {
                admit(id, &copy)?;
            }
            admit(id, stay)?;
        }
        copies.iter().rev().try_for_each(|(id, copy)| admit(*id, copy))
    }

    fn check_wait_flags(&self) -> Result<()> {
        let mut ends = FxHashMap::default();
        for (child, awaited) in &self.evidence.flags {
            let last_end = || awaited.clone().map(|id| self.stay(id).end).max();
            let end = if awaited.len() == 1 {
                last_end()
            } else {
                *ends.entry(awaited.start).or_insert_with(last_end)
            };
            if Some(self.schedule.launches[*child as usize].start) < end {
                return Err(Error::Schedule(format!(
                    "launch {child} started before its wait flag allows"
                )));
            }
        }
        Ok(())
    }

    fn check_footprints(&self) -> Result<()> {
        let (recording, trees) = (&self.recording, &self.evidence.descendants);
        let own = recording.commands.iter().zip(&self.evidence.firsts).map(|(recorded, first)| {
            Vec::from_iter(
                first.map(|first| Part { footprints: &recorded.footprints, ids: Ids::From(first) }),
            )
        });
        let mut commands: Vec<_> = own.collect();
        for (command, ids, footprints) in trees {
            commands[*command].push(Part { footprints, ids: Ids::Listed(ids) });
        }
        let with_descendants = OnceCell::new();
        let grids = || match trees[..] {
            [] => recording.grids(),
            _ => with_descendants
                .get_or_init(|| Grids::new(commands.iter().flatten().map(|part| part.footprints))),
        };
        stamps::check(&commands, recording.order(), &self.schedule.stays, grids).map_err(|found| {
            let (bytes, name) = (found.bytes.bytes(), recording.buffer_name(found.bytes.buffer));
            let cause = format!("{} of bytes {bytes:?} of `{name}`", found.hazard);
            self.violation(found.early, found.late, &cause)
        })
    }

    fn check_declared_edges(&self, graph: &Graph) -> Result<()> {
        let mut join_ends = Vec::with_capacity((graph.nodes() - graph.groups()) as usize);
        let last_end = |node: u32, join_ends: &[Time]| {
            let end = |&input: &u32| match input.checked_sub(graph.groups()) {
                Some(join) => join_ends[join as usize],
                None => self.schedule.stays[input as usize].end,
            };
            graph.inputs(node).iter().map(end).fold(Time::ZERO, Time::max)
        };
        // A join's inputs are groups and earlier joins.
        for join in graph.groups()..graph.nodes() {
            join_ends.push(last_end(join, &join_ends));
        }
        let Some(late) =
            (0..graph.groups()).find(|&id| last_end(id, &join_ends) > { self.stay(id).start })
        else {
            return Ok(());
        };
        let overlaps = |from: &GroupId| { self.stay(from.0).end } > { self.stay(late).start };
        let early = graph.producers(GroupId(late)).into_iter().find(overlaps);
        Err(self.violation(early.map_or(late, |early| early.0), late, "a declared edge"))
    }

    fn violation(&self, early: u32, late: u32, cause: &str) -> Error {
        let (start, end) = (self.stay(late).start, self.stay(early).end);
        Error::Schedule(format!(
            "{} started at {start}, but must wait for {}, which ended at {end}: {cause}",
            self.name(late),
            self.name(early)
        ))
    }
}
