//! Checks that each group of a pass ran, and ran no earlier than it might.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use dovetail_model::{GridControl, GroupId, Time};
use rustc_hash::FxHashMap;

use super::failure::Failure;
use super::stamps::{self, Ids, Part};
use crate::graph::Graph;
use crate::grid::Grids;
use crate::pass::Pass;
use crate::schedule::Stay;

pub(super) fn each_group_ran_once(pass: &Pass) -> Result<(), Failure> {
    let (evidence, commands) = (&pass.evidence, &pass.recording.commands);
    if evidence.firsts.len() != commands.len() {
        return Err(Failure::NoSchedule);
    }
    let mut ran = vec![false; pass.schedule.stays.len()];
    for &id in &evidence.dispatch_order {
        let Stay { ready, dispatch, start, end, .. } = pass.schedule.stays[id as usize];
        let again = std::mem::replace(&mut ran[id as usize], true);
        if again || ready.max(dispatch) > start || start > end || end == Time::NEVER {
            return Err(Failure::NotOnce(id));
        }
    }
    let launches = evidence
        .firsts
        .iter()
        .zip(commands)
        .filter_map(|(first, recorded)| first.zip(recorded.command.operation.shape()));
    let mut ids = launches.flat_map(|(first, shape)| first..first + shape.range.groups() as u32);
    ids.find(|&id| !ran[id as usize]).map_or(Ok(()), |id| Err(Failure::NeverRan(id)))
}

pub(super) fn wait_flags(pass: &Pass) -> Result<(), Failure> {
    let mut ends = FxHashMap::default();
    for (launch, awaited) in &pass.evidence.flags {
        let last_end = || awaited.clone().map(|id| pass.schedule.stays[id as usize].end).max();
        let end = if awaited.len() == 1 {
            last_end()
        } else {
            *ends.entry(awaited.start).or_insert_with(last_end)
        };
        if Some(pass.schedule.launches[*launch as usize].start) < end {
            return Err(Failure::BeforeWaitFlag { launch: *launch });
        }
    }
    Ok(())
}

/// The ids of a command's groups, or none if it failed before it ran.
fn ids(pass: &Pass, command: usize) -> Range<u32> {
    let count = pass.recording.ids(command).len() as u32;
    pass.evidence.firsts[command].map_or(0..0, |first| first..first + count)
}

/// Each launch that started early, and the one before it.
fn overlaps(pass: &Pass) -> impl Iterator<Item = (usize, usize)> {
    let before =
        |&command: &usize| Some((command, pass.recording.commands[command].overlaps?.index()));
    pass.evidence.early.iter().filter_map(before)
}

pub(super) fn triggers(pass: &Pass) -> Result<(), Failure> {
    let stays = &pass.schedule.stays;
    let trigger = |id: &u32| {
        let time = pass.evidence.controls.get(&(GroupId(*id), GridControl::Trigger));
        time.copied().unwrap_or(stays[*id as usize].end)
    };
    for (command, before) in overlaps(pass) {
        let first = ids(pass, command).min_by_key(|id| stays[*id as usize].start);
        if let Some((late, early)) = first.zip(ids(pass, before).max_by_key(trigger))
            && { stays[late as usize].start } < trigger(&early)
        {
            return Err(Failure::BeforeTrigger { early, late });
        }
    }
    Ok(())
}

/// The stays, in which a group of a programmatic launch starts when its wait returns. What it does
/// before is the program's own risk, so one that never waits starts when the launches before have ended.
fn stays_from_waits(pass: &Pass) -> Cow<'_, [Stay]> {
    let (mut stays, mut all_ended) = (Cow::from(&pass.schedule.stays), FxHashMap::default());
    for (command, before) in overlaps(pass) {
        let ends = ids(pass, before).map(|id| pass.schedule.stays[id as usize].end);
        let ended = ends.chain(all_ended.remove(&before)).max().unwrap_or_default();
        all_ended.insert(command, ended);
        for id in ids(pass, command) {
            let wait = pass.evidence.controls.get(&(GroupId(id), GridControl::Wait));
            let stay = &mut stays.to_mut()[id as usize];
            stay.start = wait.copied().unwrap_or(ended.max(stay.start));
        }
    }
    stays
}

pub(super) fn dependences(pass: &Pass) -> Result<(), Failure> {
    if let Some(graph) = &pass.recording.given_edges {
        declared_edges(graph, &pass.schedule.stays)?;
    }
    if pass.recording.has_footprints() { footprints(pass) } else { Ok(()) }
}

fn footprints(pass: &Pass) -> Result<(), Failure> {
    let (recording, trees) = (&pass.recording, &pass.evidence.descendants);
    let own = recording.commands.iter().zip(&pass.evidence.firsts).map(|(recorded, first)| {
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
    stamps::check(&commands, recording.order(), &stays_from_waits(pass), grids)
        .map_err(Failure::Conflict)
}

fn declared_edges(graph: &Graph, stays: &[Stay]) -> Result<(), Failure> {
    let mut join_ends = Vec::with_capacity((graph.nodes() - graph.groups()) as usize);
    let last_end = |node: u32, join_ends: &[Time]| {
        let end = |&input: &u32| match input.checked_sub(graph.groups()) {
            Some(join) => join_ends[join as usize],
            None => stays[input as usize].end,
        };
        graph.inputs(node).iter().map(end).fold(Time::ZERO, Time::max)
    };
    // A join's inputs are groups and earlier joins.
    for join in graph.groups()..graph.nodes() {
        join_ends.push(last_end(join, &join_ends));
    }
    let start = |id: u32| stays[id as usize].start;
    let Some(late) = (0..graph.groups()).find(|&id| last_end(id, &join_ends) > start(id)) else {
        return Ok(());
    };
    let mut producers = graph.producers(GroupId(late)).into_iter();
    let early = producers.find(|from| start(late) < { stays[from.index()].end });
    Err(Failure::DeclaredEdge { early: early.map_or(late, |early| early.0), late })
}
