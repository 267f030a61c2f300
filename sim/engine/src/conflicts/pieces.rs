//! A command's footprints as pieces, so that what many groups touch alike is handled once.

use std::borrow::Cow;

use dovetail_model::{AccessKind, BufferId, Span};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::blocks::{Split, in_blocks};
use super::stretches::{Stretches, may_be_long, spans};
use crate::footprints::{Footprints, List, all_joined};

type Key = (BufferId, AccessKind, Span);

/// What some groups of a command all do to one buffer.
pub(super) struct Piece<'a> {
    pub buffer: BufferId,
    pub kind: AccessKind,
    /// Their linear ids, rising.
    pub groups: &'a [u32],
    pub spans: &'a [Span],
}

/// Which pieces are visited.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    All,
    Writes,
    Reads,
}

impl Wanted {
    #[inline(always)]
    fn has(self, kind: AccessKind) -> bool {
        match self {
            Wanted::All => true,
            Wanted::Writes => kind.writes(),
            Wanted::Reads => !kind.writes(),
        }
    }
}

pub(super) struct Pieces<'a> {
    footprints: Cow<'a, Footprints>,
    split: Split,
    /// The buffers that matter, rising.
    buffers: Vec<BufferId>,
    /// For each of those, a bit for each kind of access to it.
    kinds: Vec<u8>,
    /// The long spans and the blocks that several groups have, in order of first use.
    shared: Vec<(Key, SmallVec<[u32; 2]>)>,
    places: FxHashMap<Key, usize>,
}

impl<'a> Pieces<'a> {
    /// Those in the buffers of `uses`, which [`uses`] has given. None is shared yet.
    pub fn new(
        footprints: &'a Footprints,
        uses: impl Iterator<Item = (BufferId, u8)>,
    ) -> Pieces<'a> {
        let (buffers, kinds): (Vec<_>, _) = uses.unzip();
        let (footprints, split) = in_blocks(all_joined(footprints), &buffers);
        Pieces {
            footprints,
            split,
            buffers,
            kinds,
            shared: Vec::new(),
            places: FxHashMap::default(),
        }
    }

    /// Its part of what [`uses`] gives.
    pub fn buffers(&self) -> impl Iterator<Item = (BufferId, u8)> {
        self.buffers.iter().copied().zip(self.kinds.iter().copied())
    }

    pub fn groups(&self) -> u32 {
        self.footprints.groups()
    }

    #[inline(always)]
    fn matters(&self, list: &List<'_>) -> bool {
        self.buffers.binary_search(&list.buffer).is_ok()
    }

    #[inline(always)]
    fn is_split(&self, list: &List<'_>) -> bool {
        !self.split.is_empty() && self.split.contains(&(list.buffer, list.kind))
    }

    pub fn lists(&self) -> impl Iterator<Item = List<'_>> {
        let all = if self.buffers.is_empty() { Default::default() } else { self.footprints.all() };
        all.lists().filter(|list| self.matters(list))
    }

    /// Makes a piece of its own of each long span that several groups have.
    pub fn share(&mut self, stretches: &[Stretches]) {
        let (mut shared, mut places) = (Vec::<(Key, SmallVec<_>)>::new(), FxHashMap::default());
        for group in (0..self.footprints.groups()).filter(|_| !self.buffers.is_empty()) {
            for list in self.footprints.of(group).lists().filter(|list| self.matters(list)) {
                let (own, is_split) = (&stretches[list.buffer.index()], self.is_split(&list));
                for span in spans(list).filter(|span| is_split || own.is_long(*span)) {
                    let key = (list.buffer, list.kind, span);
                    let place = *places.entry(key).or_insert(shared.len());
                    shared.extend((place == shared.len()).then(|| (key, SmallVec::new())));
                    if shared[place].1.last() != Some(&group) {
                        shared[place].1.push(group);
                    }
                }
            }
        }
        shared.retain(|(_, users)| users.len() > 1);
        self.places = shared.iter().enumerate().map(|(place, it)| (it.0, place)).collect();
        self.shared = shared;
    }

    /// Calls `visit` with each `wanted` piece until it fails: the shared ones, and then group by group.
    pub fn each<E>(
        &self,
        wanted: Wanted,
        mut visit: impl FnMut(Piece<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        for ((buffer, kind, span), groups) in &self.shared {
            if wanted.has(*kind) {
                visit(Piece { buffer: *buffer, kind: *kind, groups, spans: &[*span] })?;
            }
        }
        let (mut lists, mut own) = (Vec::new(), Vec::new());
        for group in (0..self.footprints.groups()).filter(|_| !self.buffers.is_empty()) {
            let all = self.footprints.of(group).lists();
            lists.clear();
            lists.extend(all.filter(|list| wanted.has(list.kind) && self.matters(list)));
            if !lists.is_sorted_by_key(|list| (list.buffer, list.kind)) {
                lists.sort_by_key(|list| (list.buffer, list.kind));
            }
            for alike in lists.chunk_by(|a, b| (a.buffer, a.kind) == (b.buffer, b.kind)) {
                let (List { buffer, kind, .. }, is_split) = (alike[0], self.is_split(&alike[0]));
                own.clear();
                alike.iter().for_each(|list| own.extend(spans(*list)));
                if !self.places.is_empty() {
                    let is_shared = |span: &Span| {
                        (is_split || may_be_long(*span))
                            && self.places.contains_key(&(buffer, kind, *span))
                    };
                    own.retain(|span| !is_shared(span));
                }
                if !own.is_empty() {
                    visit(Piece { buffer, kind, groups: &[group], spans: &own })?;
                }
            }
        }
        Ok(())
    }
}

/// The buffers that `footprints` touch, rising, each with a bit for each kind of access to it.
pub(super) fn uses(footprints: &Footprints) -> Vec<(BufferId, u8)> {
    let mut uses = Vec::new();
    for list in footprints.all().lists() {
        match uses.binary_search_by_key(&list.buffer, |it: &(BufferId, u8)| it.0) {
            Ok(at) => uses[at].1 |= 1 << list.kind as u8,
            Err(at) => uses.insert(at, (list.buffer, 1 << list.kind as u8)),
        }
    }
    uses
}

/// Whether one of these `kinds` writes.
pub(super) fn any_writes(kinds: u8) -> bool {
    kinds & !(1 << AccessKind::Read as u8) != 0
}
