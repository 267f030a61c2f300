//! Finds conflicts by a method other than the graph's: it stamps memory with the times at which
//! groups end.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use dovetail_model::{BufferId, CommandId, Result, Time};

use crate::conflicts::cells::{Cells, Layout, Piece};
use crate::conflicts::lined_up;
use crate::pass::Pass;
use crate::runtime::Descendants;

impl Pass {
    pub(super) fn check_footprints(&self) -> Result<()> {
        let (recording, order) = (&self.recording, self.recording.order());
        let (trees, with_descendants) = (self.trees_beside_others(), OnceCell::new());
        let cells: &Cells = if trees.is_empty() {
            recording.cells()
        } else {
            let own = recording.commands.iter().map(|recorded| &recorded.footprints);
            let all: Vec<_> = own.chain(trees.iter().map(|tree| &tree.2)).map(Arc::clone).collect();
            with_descendants.get_or_init(|| Cells::new(&all))
        };
        let mut parts: Vec<Vec<Part<'_>>> = (0..recording.commands.len())
            .map(|command| {
                let first = self.evidence.firsts[command];
                first
                    .map(|first| Part { layout: cells.layout(command), first, ids: None })
                    .into_iter()
                    .collect()
            })
            .collect();
        let mut lined_up = lined_up(cells, order);
        for (tree, (command, ids, _)) in trees.iter().enumerate() {
            let layout = cells.layout(recording.commands.len() + tree);
            layout.buffers.iter().for_each(|buffer| lined_up[buffer.index()] = false);
            parts[*command].push(Part { layout, first: 0, ids: Some(ids) });
        }

        let ends = [(); 2].map(|()| vec![0; cells.len()]);
        let mut stamps = Stamps { pass: self, cells, ends, stamped: Vec::new() };
        for command in &order.sequence {
            stamps.visit(&parts[command.index()], &|buffer| lined_up[buffer.index()], true)?;
        }
        if lined_up.iter().all(|&lined_up| lined_up) {
            return Ok(());
        }

        // Elsewhere "earlier" differs from command to command. Only pairs whose times cross can be wrong.
        let tangled = |buffer: BufferId| !lined_up[buffer.index()];
        let mut open: BTreeSet<(Time, CommandId)> = BTreeSet::new();
        let spans: Vec<_> = order
            .sequence
            .iter()
            .filter_map(|&c| Some((c, self.time_span(&parts[c.index()], &tangled)?)))
            .collect();
        let mut earliest_to_come = vec![Time::NEVER; spans.len() + 1];
        for (at, (_, (start, _))) in spans.iter().enumerate().rev() {
            earliest_to_come[at] = earliest_to_come[at + 1].min(*start);
        }
        for (&(later, (start, end)), &earliest) in spans.iter().zip(&earliest_to_come) {
            while open.first().is_some_and(|(end, _)| *end <= earliest) {
                open.pop_first();
            }
            let crossing = open.range((start + Time(1), CommandId(0))..);
            for &(_, earlier) in crossing.filter(|(_, earlier)| order.precedes(*earlier, later)) {
                stamps.wipe(&parts[later.index()]);
                stamps.stamp(&parts[earlier.index()], &tangled);
                stamps.visit(&parts[later.index()], &tangled, false)?;
            }
            open.insert((end, later));
        }
        Ok(())
    }

    /// The trees of children whose time crosses that of a command before or after them. The others
    /// cannot be out of order, whatever they touch.
    fn trees_beside_others(&self) -> Vec<&Descendants> {
        let trees = &self.evidence.descendants;
        if trees.is_empty() {
            return Vec::new();
        }
        let widen = |span: (Time, Time), id: u32| {
            (span.0.min(self.stay(id).start), span.1.max(self.stay(id).end))
        };
        let nothing = (Time::NEVER, Time::ZERO);
        let own_span = |(command, first): (usize, &Option<u32>)| {
            let count = self.recording.ids(command).len() as u32;
            first.map_or(nothing, |first| (first..first + count).fold(nothing, widen))
        };
        let mut spans: Vec<_> = self.evidence.firsts.iter().enumerate().map(own_span).collect();
        for (command, ids, _) in trees {
            spans[*command] = ids.iter().copied().fold(spans[*command], widen);
        }
        let (sequence, mut crosses) = (&self.recording.order().sequence, vec![false; spans.len()]);
        let (mut last_end, mut first_start) = (Time::ZERO, Time::NEVER);
        for (early, late) in sequence.iter().zip(sequence.iter().rev()) {
            crosses[early.index()] |= spans[early.index()].0 < last_end;
            crosses[late.index()] |= spans[late.index()].1 > first_start;
            (last_end, first_start) =
                (last_end.max(spans[early.index()].1), first_start.min(spans[late.index()].0));
        }
        trees.iter().filter(|tree| crosses[tree.0]).collect()
    }

    /// The first start and the last end of the groups of `parts` that touch a `wanted` buffer.
    fn time_span(
        &self,
        parts: &[Part<'_>],
        wanted: &dyn Fn(BufferId) -> bool,
    ) -> Option<(Time, Time)> {
        let stays = parts.iter().flat_map(|part| {
            let pieces = part.layout.pieces.iter().filter(|piece| wanted(piece.buffer));
            pieces
                .flat_map(|piece| part.layout.groups(piece))
                .map(|&group| self.stay(part.id(group)))
        });
        stays.map(|stay| (stay.start, stay.end)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }
}

/// A command's own groups, or its descendants'.
struct Part<'a> {
    layout: &'a Layout,
    first: u32,
    ids: Option<&'a [u32]>,
}

impl Part<'_> {
    #[inline]
    fn id(&self, group: u32) -> u32 {
        self.ids.map_or(self.first + group, |ids| ids[group as usize])
    }
}

struct Stamps<'a> {
    pass: &'a Pass,
    cells: &'a Cells,
    /// For readers and for writers, the last end of one on each cell, in picoseconds.
    ends: [Vec<u64>; 2],
    /// Whose they are is looked up only for a message.
    stamped: Vec<&'a [Part<'a>]>,
}

impl<'a> Stamps<'a> {
    /// Checks `parts` against the stamps on the `wanted` buffers, and then may add their own.
    fn visit(
        &mut self,
        parts: &'a [Part<'a>],
        wanted: &dyn Fn(BufferId) -> bool,
        then_stamp: bool,
    ) -> Result<()> {
        for part in parts {
            for piece in part.layout.pieces.iter().filter(|piece| wanted(piece.buffer)) {
                let ids = part.layout.groups(piece).iter().map(|&group| part.id(group));
                let Some((start, late)) = ids.map(|id| (self.pass.stay(id).start, id)).min() else {
                    continue;
                };
                let writes = piece.kind.writes();
                let [read, written] = &self.ends;
                let late_in = |ends: &[u64], run: &Range<usize>| {
                    let found = ends[run.clone()].iter().position(|end| *end > start.0);
                    found.map(|at| run.start + at)
                };
                let late_cell = |run: Range<usize>| {
                    late_in(written, &run).or_else(|| late_in(read, Some(&run).filter(|_| writes)?))
                };
                if let Some(cell) = part.layout.runs(piece).find_map(late_cell) {
                    let after_write = written[cell] > start.0;
                    let hazard = match (writes, after_write) {
                        (false, _) => "read after write",
                        (true, true) => "write after write",
                        (true, false) => "write after read",
                    };
                    let bytes = self.cells.sample(piece.buffer, cell).bytes();
                    let cause = format!(
                        "{hazard} of bytes {bytes:?} of `{}`",
                        self.pass.recording.buffer_name(piece.buffer)
                    );
                    let early = self.stamper(cell, after_write).unwrap_or(late);
                    return Err(self.pass.violation(early, late, &cause));
                }
            }
        }
        if then_stamp {
            self.stamp(parts, wanted);
        }
        Ok(())
    }

    fn stamp(&mut self, parts: &'a [Part<'a>], wanted: &dyn Fn(BufferId) -> bool) {
        self.stamped.push(parts);
        for part in parts {
            for piece in part.layout.pieces.iter().filter(|piece| wanted(piece.buffer)) {
                let Some((last, _)) = self.last_to_end(part, piece) else { continue };
                let ends = &mut self.ends[usize::from(piece.kind.writes())];
                for run in part.layout.runs(piece) {
                    ends[run].iter_mut().for_each(|end| *end = last.0.max(*end));
                }
            }
        }
    }

    fn last_to_end(&self, part: &Part<'_>, piece: &Piece) -> Option<(Time, u32)> {
        let ids = part.layout.groups(piece).iter().map(|&group| part.id(group));
        ids.map(|id| (self.pass.stay(id).end, id)).max()
    }

    /// The writer or the reader whose end is on `cell`.
    fn stamper(&self, cell: usize, writes: bool) -> Option<u32> {
        let end = Time(self.ends[usize::from(writes)][cell]);
        self.stamped.iter().copied().flatten().find_map(|part| {
            let pieces = part.layout.pieces.iter().filter(|piece| piece.kind.writes() == writes);
            pieces
                .filter(|piece| part.layout.runs(piece).any(|run| run.contains(&cell)))
                .find_map(|piece| self.last_to_end(part, piece).filter(|last| last.0 == end))
                .map(|(_, id)| id)
        })
    }

    fn wipe(&mut self, parts: &[Part<'_>]) {
        self.stamped.clear();
        for Part { layout, .. } in parts {
            for run in layout.pieces.iter().flat_map(|piece| layout.runs(piece)) {
                self.ends.iter_mut().for_each(|ends| ends[run.clone()].fill(0));
            }
        }
    }
}
