//! A batch as the thread that starts groups sees it.

use std::sync::Arc;
use std::time::Duration;

use dovetail_model::Access;

use super::batch::{Batch, Claim};
use super::changes::Changes;
use super::outcome::{Outcome, Outcomes};
use crate::launch::Launch;

const NOWHERE: u32 = u32::MAX;
/// Following changes for a batch costs a group at most one in this many of its time.
const PATIENCE: usize = 16;

enum Chunk {
    Open,
    Own,
    Delivered(Outcomes),
}

/// What an ended batch leaves for a later one to use.
#[derive(Default)]
pub struct Reusable {
    places: Vec<u32>,
    changes: Changes,
    spare: Vec<Outcomes>,
}

pub struct Progress {
    pub batch: Arc<Batch>,
    pub changes: Changes,
    /// By group, its place in the batch, or `NOWHERE` or that in an earlier one.
    places: Vec<u32>,
    /// With their groups that have not started.
    chunks: Vec<(Chunk, usize)>,
    left: usize,
    /// Groups outside the batch that have started since the last one in it.
    other_groups: usize,
    spare: Vec<Outcomes>,
}

/// What a helper has made of a group.
pub struct Found<'a> {
    pub helper: usize,
    /// None if it failed, or if it has read what has changed since.
    pub outcome: Option<Outcome<'a>>,
    /// None if it failed.
    pub footprint: Option<&'a [Access]>,
    /// How long the wait for it took, if the helper was late.
    pub delay: Option<Duration>,
}

impl Progress {
    /// The first group's chunk is this thread's.
    pub fn new(batch: Batch, Reusable { mut places, mut changes, spare }: Reusable) -> Progress {
        places.resize(places.len().max(batch.launch.shape.range.groups() as usize), NOWHERE);
        (0..).zip(&batch.groups).for_each(|(place, group)| places[*group as usize] = place);
        let chunks = batch.groups.chunks(batch.per_chunk);
        let mut chunks: Vec<_> = chunks.map(|groups| (Chunk::Open, groups.len())).collect();
        chunks[0].0 = Chunk::Own;
        changes.restart(&batch.launch);
        batch.open(1..chunks.len(), spare);
        let (left, batch) = (batch.groups.len(), Arc::new(batch));
        Progress { batch, changes, places, chunks, left, other_groups: 0, spare: Vec::new() }
    }

    /// Whether `group` is in the batch, and has not started before.
    #[inline]
    pub fn has(&self, launch: &Launch, group: u32) -> bool {
        self.batch.launch.id == launch.id
            && self.batch.groups.get(self.places[group as usize] as usize) == Some(&group)
    }

    /// None if no helper has claimed `group`. Otherwise waits for it.
    pub fn find(&mut self, group: u32) -> Option<Found<'_>> {
        let (place, per_chunk) = (self.places[group as usize] as usize, self.batch.per_chunk);
        let (chunk, mut waited) = (place / per_chunk, Duration::ZERO);
        while let Chunk::Open = self.chunks[chunk].0 {
            let receive = |at: usize, outcomes| self.chunks[at].0 = Chunk::Delivered(outcomes);
            match self.batch.claim(chunk, &mut self.spare, receive) {
                Claim::Granted => self.chunks[chunk].0 = Chunk::Own,
                Claim::Refused(seen) if matches!(self.chunks[chunk].0, Chunk::Open) => {
                    waited += self.batch.await_delivery(seen);
                }
                Claim::Refused(_) => {}
            }
        }
        let Chunk::Delivered(outcomes) = &self.chunks[chunk].0 else { return None };
        let outcome = outcomes.get(place % per_chunk);
        Some(Found {
            helper: outcomes.helper,
            footprint: outcome.as_ref().map(|outcome| outcome.footprint),
            outcome: outcome.filter(|outcome| !self.changes.affect(outcome.footprint)),
            delay: Some(waited).filter(|waited| self.batch.is_late(*waited)),
        })
    }

    /// `group` has started.
    pub fn pass(&mut self, group: u32) {
        let place = std::mem::replace(&mut self.places[group as usize], NOWHERE) as usize;
        let (chunk, left) = &mut self.chunks[place / self.batch.per_chunk];
        (*left, self.left, self.other_groups) = (*left - 1, self.left - 1, 0);
        if *left == 0
            && let Chunk::Delivered(outcomes) = std::mem::replace(chunk, Chunk::Own)
        {
            self.spare.push(outcomes);
        }
    }

    pub fn note_other_group(&mut self) {
        self.other_groups += 1;
    }

    /// Whether it has groups left that are worth waiting for.
    pub fn is_wanted(&self) -> bool {
        self.left > 0 && self.other_groups <= PATIENCE * (self.left + self.batch.per_chunk)
    }

    /// Once the helpers have stopped. Only the groups that they have run stay in the batch, and
    /// `unmade` hears the helper and the footprint of each, which a failure lacks.
    pub fn suspend(&mut self, mut unmade: impl FnMut(usize, Option<&[Access]>)) {
        let receive = |at: usize, outcomes| self.chunks[at].0 = Chunk::Delivered(outcomes);
        self.spare.append(&mut self.batch.clear(receive));
        for (at, (chunk, left)) in self.chunks.iter_mut().enumerate().filter(|it| it.1.1 > 0) {
            for (index, group) in self.batch.groups(at).iter().enumerate() {
                let place = &mut self.places[*group as usize];
                if *place == NOWHERE {
                    continue;
                }
                if let Chunk::Delivered(outcomes) = chunk {
                    let footprint = outcomes.get(index).map(|outcome| outcome.footprint);
                    unmade(outcomes.helper, footprint);
                    if footprint.is_some() {
                        continue;
                    }
                }
                (*place, *left, self.left) = (NOWHERE, *left - 1, self.left - 1);
            }
        }
    }

    /// For a suspended batch. Gives the groups that ran in vain.
    pub fn end(self) -> (usize, Reusable) {
        (self.left, Reusable { places: self.places, changes: self.changes, spare: self.spare })
    }
}
