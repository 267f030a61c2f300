//! From footprints to edges and races.
//!
//! Commands are taken in the host's order. Each cell of memory has a history of who touched it,
//! newest first. A command looks up what it must wait for, and then adds itself.

pub(crate) mod cells;
mod partition;

use std::ops::Range;

use dovetail_model::{AccessKind, BufferId, CommandId, GroupId, Region};
use rustc_hash::{FxHashMap, FxHashSet};

use self::cells::{Cells, Layout, Piece};
use crate::graph::{Graph, GraphBuilder, Node};
use crate::order::{Fork, HostOrder};

/// The bytes that are left for finding dependences. A footprint is small however many rows it has,
/// but rows that cross cut memory into very many cells.
#[derive(Clone, Copy)]
pub(crate) struct Budget(pub u64);

impl Budget {
    pub const ANY: Budget = Budget(u64::MAX);

    #[inline]
    fn less(self, bytes: usize) -> Option<Budget> {
        self.0.checked_sub(bytes as u64).map(Budget)
    }
}

/// One side of a [`Clash`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Party {
    pub command: CommandId,
    /// The linear id.
    pub group: u32,
    pub kind: AccessKind,
}

/// Two accesses to the same bytes that nothing orders. The first writes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clash {
    pub parties: [Party; 2],
    pub bytes: Region,
}

/// Whether the commands that touch each buffer follow each other in one line.
fn lined_up(cells: &Cells, order: &HostOrder) -> Vec<bool> {
    let mut last = vec![None; cells.buffers];
    let mut lined_up = vec![true; cells.buffers];
    for &command in &order.sequence {
        for buffer in &cells.layout(command.index()).buffers {
            if let Some(earlier) = last[buffer.index()].replace(command) {
                lined_up[buffer.index()] &= order.precedes(earlier, command);
            }
        }
    }
    lined_up
}

/// The graph of `cells`, made from one footprint list per command, and one clash of each kind for
/// each command and buffer. `firsts` has each command's first id, then the number of ids.
/// None if that would take more than `budget`.
pub(crate) fn scan(
    cells: &Cells,
    order: &HostOrder,
    firsts: &[u32],
    builder: GraphBuilder,
    budget: Budget,
) -> Option<(Graph, Vec<Clash>)> {
    let most_entries = budget.less(cells.bytes())?.0 / ENTRY_BYTES;
    let mut scanner = Scanner {
        cells,
        order,
        lined_up: lined_up(cells, order),
        builder,
        heads: vec![NIL; cells.len()],
        entries: vec![Entry::NIL],
        visits: vec![Visit::default()],
        stamp: 0,
        raced: vec![false; firsts.len()],
        clashes: Vec::new(),
        clashes_seen: FxHashSet::default(),
        walks: FxHashMap::default(),
        lists: Vec::new(),
        found: Vec::new(),
        scratch: Vec::new(),
    };
    let (mut needs, mut sweep_at) = (Vec::new(), cells.len());
    for &command in &order.sequence {
        let ids = firsts[command.index()]..firsts[command.index() + 1];
        let layout = cells.layout(command.index());
        needs.resize_with(needs.len().max(ids.len()), Vec::new);
        scanner.look_up(command, layout, &mut needs);
        for (id, needs) in ids.clone().zip(&mut needs) {
            scanner.builder.set(GroupId(id), needs);
            needs.clear();
        }
        for piece in &layout.pieces {
            scanner.add(command, ids.start, layout, piece);
            if scanner.entries.len() as u64 > most_entries {
                scanner.sweep();
                // With little room left, sweeps would follow each other at once.
                if scanner.entries.len() as u64 > most_entries / 4 * 3 {
                    return None;
                }
            }
        }
        if scanner.entries.len() > sweep_at {
            scanner.sweep();
            sweep_at = 4 * scanner.entries.len() + cells.len();
        }
    }
    Some((scanner.builder.build(), scanner.clashes))
}

const NIL: u32 = 0;
/// With the room that their vectors have to grow.
const ENTRY_BYTES: u64 = (size_of::<Entry>() + size_of::<Visit>()) as u64 * 3 / 2;

/// A step in the history of one or more cells.
#[derive(Clone, Copy)]
struct Entry {
    node: Option<Node>,
    party: Party,
    /// Another of its groups, or the same if it has one.
    other_group: u32,
    older: u32,
    /// The newest entry that writes: this one, an older one, or `NIL`.
    writer: u32,
}

impl Entry {
    const NIL: Entry = Entry {
        node: None,
        party: Party { command: CommandId(u32::MAX), group: 0, kind: AccessKind::Read },
        other_group: 0,
        older: NIL,
        writer: NIL,
    };
}

/// What was last worked out for the history that starts at an entry. Neighbouring cells share
/// histories, and so do the groups of a command.
#[derive(Clone, Copy, Default)]
struct Visit {
    /// The piece that last met it.
    stamp: u32,
    /// The entry that the piece put on top of it.
    replacement: u32,
    /// For a reader and a writer: the command that last asked, plus 1, and its answer in `lists`.
    answers: [(u32, u32, u32); 2],
}

/// What a walk found to wait for, and one of the unordered accesses that it met.
type Walk = (Vec<Node>, Option<Party>);
const LONG_WALK: usize = 32;

struct Scanner<'a> {
    cells: &'a Cells,
    order: &'a HostOrder,
    lined_up: Vec<bool>,
    builder: GraphBuilder,
    heads: Vec<u32>,
    entries: Vec<Entry>,
    visits: Vec<Visit>,
    stamp: u32,
    /// Commands that clashed with an earlier one, and so do not stand for all history below them.
    raced: Vec<bool>,
    clashes: Vec<Clash>,
    clashes_seen: FxHashSet<([CommandId; 2], [AccessKind; 2], BufferId)>,
    /// Histories of unordered commands only grow, so long walks are kept, by their first entry,
    /// whether the walker writes, and the fork that they hold for.
    walks: FxHashMap<(u32, bool, Fork), Walk>,
    lists: Vec<Node>,
    found: Vec<Node>,
    scratch: Vec<Node>,
}

/// The first cell of each stretch of `run` that has one history, with its head.
#[inline]
fn histories(heads: &[u32], mut run: Range<usize>) -> impl Iterator<Item = (usize, u32)> {
    std::iter::from_fn(move || {
        let (first, rest) = (run.start, &heads[run.clone()]);
        let head = *rest.first()?;
        run.start += rest.iter().take_while(|it| **it == head).count();
        Some((first, head))
    })
}

impl Scanner<'_> {
    /// Adds to each group's `needs` what it must wait for.
    fn look_up(&mut self, command: CommandId, layout: &Layout, needs: &mut [Vec<Node>]) {
        self.lists.clear();
        let heads = std::mem::take(&mut self.heads);
        for piece in &layout.pieces {
            self.stamp += 1;
            self.found.clear();
            let (groups, writes) = (layout.groups(piece), piece.kind.writes());
            let party = Party { command, group: groups[0], kind: piece.kind };
            let mut last = NIL;
            for (cell, head) in layout.runs(piece).flat_map(|run| histories(&heads, run)) {
                if std::mem::replace(&mut last, head) == head {
                    continue;
                }
                let head = if writes { head } else { self.entries[head as usize].writer } as usize;
                if std::mem::replace(&mut self.visits[head].stamp, self.stamp) == self.stamp {
                    continue;
                }
                if self.visits[head].answers[usize::from(writes)].0 != command.0 + 1 {
                    self.walk(head as u32, party, piece.buffer, cell);
                    let start = self.lists.len() as u32;
                    self.lists.extend_from_slice(&self.scratch);
                    self.visits[head].answers[usize::from(writes)] =
                        (command.0 + 1, start, self.lists.len() as u32);
                }
                let (_, start, end) = self.visits[head].answers[usize::from(writes)];
                self.found.extend_from_slice(&self.lists[start as usize..end as usize]);
            }
            if groups.len() > 1 {
                self.builder.shorten(&mut self.found);
            }
            groups.iter().for_each(|&group| needs[group as usize].extend_from_slice(&self.found));
        }
        self.heads = heads;
    }

    /// Leaves in `scratch` what `party` must wait for in the history at `head`.
    fn walk(&mut self, head: u32, party: Party, buffer: BufferId, cell: usize) {
        self.scratch.clear();
        let lined_up = self.lined_up[buffer.index()];
        // The newest command found that wrote the cell. It has waited for all that precedes it.
        let mut cover: Option<CommandId> = None;
        let (mut at, mut steps, mut rival) = (head, 0, None);
        let (writes, fork) =
            (party.kind.writes(), self.order.fork(party.command).filter(|_| !lined_up));
        while at != NIL {
            let entry = self.entries[at as usize];
            let earlier = entry.party.command;
            // The cover stands for what is below it only once all its own groups have been found.
            let usable =
                fork.filter(|fork| cover.is_none() || (cover == *fork && cover != Some(earlier)));
            if let Some((nodes, met)) = usable.and_then(|fork| self.walks.get(&(at, writes, fork)))
            {
                self.scratch.extend(nodes.iter().filter(|_| cover.is_none()));
                if let Some(met) = *met {
                    self.raced[party.command.index()] = true;
                    self.clash(*rival.insert(met), party, buffer, cell);
                }
                steps = LONG_WALK;
                break;
            }
            steps += 1;
            at = if party.kind.writes() {
                entry.older
            } else {
                self.entries[entry.older as usize].writer
            };
            if let Some(cover) = cover.filter(|&cover| cover != earlier) {
                if !self.raced[cover.index()] {
                    break;
                }
                if self.order.precedes(earlier, cover) {
                    continue;
                }
            }
            if lined_up || self.order.precedes(earlier, party.command) {
                self.scratch.extend(entry.node);
                cover = cover.or(entry.party.kind.writes().then_some(earlier));
            } else {
                self.raced[party.command.index()] = true;
                self.clash(*rival.insert(entry.party), party, buffer, cell);
            }
        }
        if self.scratch.len() > 2 {
            self.builder.shorten(&mut self.scratch);
        }
        if steps >= LONG_WALK && !lined_up {
            for fork in fork.into_iter().chain([Some(party.command)]) {
                self.walks.insert((head, writes, fork), (self.scratch.clone(), rival));
            }
        }
    }

    /// Puts `piece` on top of its cells' histories, and notes clashes within its launch.
    fn add(&mut self, command: CommandId, first: u32, layout: &Layout, piece: &Piece) {
        let (groups, writes) = (layout.groups(piece), piece.kind.writes());
        self.scratch.clear();
        self.scratch.extend(groups.iter().map(|&group| Node::from(GroupId(first + group))));
        let party = Party { command, group: groups[0], kind: piece.kind };
        let node = self.builder.join(&mut self.scratch);
        let entry = Entry { node, party, other_group: groups[groups.len() - 1], ..Entry::NIL };
        let forgets = writes && self.lined_up[piece.buffer.index()];
        self.stamp += 1;
        let (mut last, mut replacement) = (u32::MAX, NIL);
        for mut run in layout.runs(piece) {
            while let Some(&head) = self.heads[run.clone()].first() {
                if std::mem::replace(&mut last, head) != head {
                    let is_forgotten =
                        forgets && self.entries[head as usize].party.command != command;
                    let older = if is_forgotten { NIL } else { head };
                    replacement = self.on_top_of(older, &entry, piece.buffer, run.start);
                }
                for cell in self.heads[run.clone()].iter_mut().take_while(|it| **it == head) {
                    (*cell, run.start) = (replacement, run.start + 1);
                }
            }
        }
    }

    /// The history that has `entry` on top of `older`, made once for each piece.
    #[inline]
    fn on_top_of(&mut self, older: u32, entry: &Entry, buffer: BufferId, cell: usize) -> u32 {
        if self.visits[older as usize].stamp != self.stamp {
            let (id, last_writer) =
                (self.entries.len() as u32, self.entries[older as usize].writer);
            self.note_inner_clashes(entry, last_writer, buffer, cell);
            let writer = if entry.party.kind.writes() { id } else { last_writer };
            self.entries.push(Entry { older, writer, ..*entry });
            self.visits.push(Visit::default());
            let visit = &mut self.visits[older as usize];
            (visit.stamp, visit.replacement) = (self.stamp, id);
        }
        self.visits[older as usize].replacement
    }

    /// Drops the entries that no history leads to. An entry points only at lower ones.
    fn sweep(&mut self) {
        self.walks.clear();
        let mut new_ids = vec![NIL; self.entries.len()];
        self.heads.iter().for_each(|&head| new_ids[head as usize] = 1);
        for id in (1..self.entries.len()).rev() {
            new_ids[self.entries[id].older as usize] |= new_ids[id];
        }
        new_ids[NIL as usize] = NIL;
        let mut kept = 1;
        for id in 1..self.entries.len() {
            if new_ids[id] != NIL {
                new_ids[id] = kept as u32;
                let entry = self.entries[id];
                let [older, writer] = [entry.older, entry.writer].map(|id| new_ids[id as usize]);
                self.entries[kept] = Entry { older, writer, ..entry };
                kept += 1;
            }
        }
        self.entries.truncate(kept);
        self.visits.truncate(kept);
        self.heads.iter_mut().for_each(|head| *head = new_ids[*head as usize]);
    }

    fn note_inner_clashes(
        &mut self,
        entry: &Entry,
        mut writer: u32,
        buffer: BufferId,
        cell: usize,
    ) {
        let other_side = |entry: &Entry| Party { group: entry.other_group, ..entry.party };
        if entry.party.kind.writes() && entry.other_group != entry.party.group {
            self.clash(entry.party, other_side(entry), buffer, cell);
        }
        // A group has few pieces of its own on a cell, so another group's is near if there is one.
        while self.entries[writer as usize].party.command == entry.party.command {
            let theirs = self.entries[writer as usize];
            let pairs = [
                (theirs.party, entry.party),
                (other_side(&theirs), entry.party),
                (theirs.party, other_side(entry)),
            ];
            if let Some((a, b)) = pairs.into_iter().find(|(a, b)| a.group != b.group) {
                return self.clash(a, b, buffer, cell);
            }
            writer = self.entries[theirs.older as usize].writer;
        }
    }

    fn clash(&mut self, one: Party, other: Party, buffer: BufferId, cell: usize) {
        let parties = if one.kind.writes() { [one, other] } else { [other, one] };
        // A command that clashes with many others is noted once, or the list would be quadratic.
        let kinds = parties.map(|party| party.kind);
        let inner = one.command == other.command;
        let is_news = |command: CommandId| {
            ([command, if inner { command } else { CommandId(u32::MAX) }], kinds, buffer)
        };
        if self.clashes_seen.insert(is_news(one.command))
            | self.clashes_seen.insert(is_news(other.command))
        {
            self.clashes.push(Clash { parties, bytes: self.cells.sample(buffer, cell) });
        }
    }
}
