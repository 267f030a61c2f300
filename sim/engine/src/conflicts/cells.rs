//! Cuts memory into cells: sets of bytes that every footprint touches whole or not at all.
//! Whatever is true of a byte's history is then true of its cell's, and there are far fewer cells.

use std::ops::Range;
use std::sync::Arc;

use dovetail_model::{Access, AccessKind, BufferId, Region, Span, scramble};
use rustc_hash::FxHashMap;

use super::Budget;
use crate::footprints::Footprints;

/// Groups that touch the same span share a piece if it has this many bytes.
const SHARED_BYTES: u32 = 512;
/// What a cell takes while it is being found: its sample, and its place in a growing hash table.
const NEW_CELL_BYTES: usize = 52;

/// What some groups of a command all do to some cells of one buffer.
pub(crate) struct Piece {
    pub buffer: BufferId,
    pub kind: AccessKind,
    groups: Range<u32>,
    spans: Range<u32>,
    runs: Range<u32>,
}

/// One command's footprints in terms of cells, with the pieces that write first.
#[derive(Default)]
pub(crate) struct Layout {
    pub pieces: Vec<Piece>,
    /// The buffers among them, rising.
    pub buffers: Vec<BufferId>,
    groups: Vec<u32>,
    spans: Vec<Span>,
    runs: Vec<Range<u32>>,
}

impl Layout {
    /// The linear ids of the piece's groups.
    #[inline]
    pub fn groups(&self, piece: &Piece) -> &[u32] {
        &self.groups[wide(&piece.groups)]
    }

    /// The piece's cells.
    #[inline]
    pub fn runs(&self, piece: &Piece) -> impl Iterator<Item = Range<usize>> + '_ {
        self.runs[wide(&piece.runs)].iter().map(wide)
    }

    fn new(footprints: &Footprints, written: &[bool]) -> Layout {
        let matters = |access: &&Access| {
            written[access.buffer.index()] && access.span.len > 0 && access.span.count > 0
        };
        let key = |access: &Access| (access.buffer, access.kind, access.span.simplified());
        let is_large = |span: Span| span.len.saturating_mul(span.count) >= SHARED_BYTES;

        // Large spans in order of first use, each with its users.
        let mut slots = FxHashMap::default();
        let mut large: Vec<(_, smallvec::SmallVec<[u32; 2]>)> = Vec::new();
        for group in 0..footprints.groups() {
            for access in footprints.of(group).iter().filter(matters).filter(|a| is_large(a.span)) {
                let slot = *slots.entry(key(access)).or_insert(large.len());
                if slot == large.len() {
                    large.push((key(access), Default::default()));
                }
                if large[slot].1.last() != Some(&group) {
                    large[slot].1.push(group);
                }
            }
        }
        large.retain(|(_, users)| users.len() > 1);
        let shared: rustc_hash::FxHashSet<_> = large.iter().map(|(key, _)| *key).collect();

        let mut layout = Layout::default();
        for ((buffer, kind, span), users) in &large {
            layout.push(*buffer, *kind, users, [*span]);
        }
        let mut own = Vec::new();
        for group in 0..footprints.groups() {
            own.clear();
            own.extend(footprints.of(group).iter().filter(matters).map(key));
            own.retain(|key| !(is_large(key.2) && shared.contains(key)));
            own.sort_unstable();
            own.dedup();
            for same in own.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
                layout.push(same[0].0, same[0].1, &[group], same.iter().map(|key| key.2));
            }
        }
        layout.pieces.sort_by_key(|piece| !piece.kind.writes());
        layout.buffers = layout.pieces.iter().map(|piece| piece.buffer).collect();
        layout.buffers.sort_unstable();
        layout.buffers.dedup();
        layout.buffers.shrink_to_fit();
        layout
    }

    fn push(
        &mut self,
        buffer: BufferId,
        kind: AccessKind,
        groups: &[u32],
        spans: impl IntoIterator<Item = Span>,
    ) {
        let (first_group, first_span) = (self.groups.len() as u32, self.spans.len());
        self.groups.extend_from_slice(groups);
        for span in spans {
            let last = self.spans[first_span..]
                .iter_mut()
                .rev()
                .take(2)
                .find_map(|last| last.union(span).map(|both| *last = both));
            if last.is_none() {
                self.spans.push(span);
            }
        }
        self.pieces.push(Piece {
            buffer,
            kind,
            groups: first_group..self.groups.len() as u32,
            spans: first_span as u32..self.spans.len() as u32,
            runs: 0..0,
        });
    }
}

#[inline]
fn wide(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

/// The offsets of one buffer at which some row starts or ends. They cut it into stretches.
#[derive(Default)]
struct Cuts {
    /// Every cut is a multiple of 2 to this power.
    shift: u32,
    bits: Vec<u64>,
    /// The stretches, over all buffers, before each word of `bits`.
    before: Vec<u32>,
}

impl Cuts {
    #[inline]
    fn mark(&mut self, offset: u32) {
        let bit = (offset >> self.shift) as usize;
        self.bits[bit / 64] |= 1 << (bit % 64);
    }

    /// The cuts, rising.
    fn offsets(&self) -> impl Iterator<Item = u32> + '_ {
        (0u32..).zip(&self.bits).flat_map(move |(word, bits)| {
            let rest = std::iter::successors(Some(*bits), |bits| Some(bits & bits.wrapping_sub(1)));
            let set = rest.take_while(|bits| *bits != 0).map(u64::trailing_zeros);
            set.map(move |bit| (word * 64 + bit) << self.shift)
        })
    }

    /// The stretch that starts at the cut `offset`.
    #[inline]
    fn stretch(&self, offset: u32) -> usize {
        let bit = (offset >> self.shift) as usize;
        (self.before[bit / 64] + (self.bits[bit / 64] & ((1 << (bit % 64)) - 1)).count_ones())
            as usize
    }
}

/// The cells of a list of footprints. Buffers that none of them writes are left out.
#[derive(Default)]
pub(crate) struct Cells {
    layouts: Vec<Layout>,
    layout_of: Vec<u32>,
    /// The first bytes of each cell, as a start and a length.
    samples: Vec<(u32, u32)>,
    pub buffers: usize,
}

impl Cells {
    pub fn new(footprints: &[Arc<Footprints>]) -> Cells {
        Cells::within(Budget::ANY, footprints).unwrap_or_default()
    }

    /// None if making them would take more than `budget`.
    pub fn within(budget: Budget, footprints: &[Arc<Footprints>]) -> Option<Cells> {
        let mut distinct: Vec<&Footprints> = Vec::new();
        let mut slots = FxHashMap::default();
        let layout_of = footprints.iter().map(|footprints| {
            *slots.entry(Arc::as_ptr(footprints)).or_insert_with(|| {
                distinct.push(footprints);
                distinct.len() as u32 - 1
            })
        });
        let layout_of = layout_of.collect();
        let mut written = Vec::new();
        for access in distinct.iter().flat_map(|footprints| footprints.all()) {
            written.resize(written.len().max(access.buffer.index() + 1), false);
            written[access.buffer.index()] |= access.kind.writes();
        }
        let layouts = distinct.iter().map(|footprints| Layout::new(footprints, &written)).collect();
        let mut cells = Cells { layouts, layout_of, samples: Vec::new(), buffers: written.len() };
        let (cuts, stretches) = cells.cut();
        let budget = budget.less(stretches * size_of::<u64>())?;
        let cell_of = cells.classify(&cuts, stretches, budget)?;
        cells.list(&cuts, &cell_of, budget.less(cells.bytes())?)?;
        Some(cells)
    }

    /// The memory that grows with the number of cells, with one word for each to work in.
    pub fn bytes(&self) -> usize {
        let runs = self.layouts.iter().map(|layout| size_of_val(&layout.runs[..]));
        size_of_val(&self.samples[..]) + self.len() * size_of::<u32>() + runs.sum::<usize>()
    }

    pub fn len(&self) -> usize {
        self.samples.len()
    }

    /// The layout of the footprints at `index` in the list that these cells were made from.
    #[inline]
    pub fn layout(&self, index: usize) -> &Layout {
        &self.layouts[self.layout_of[index] as usize]
    }

    /// Some neighbouring bytes of `cell`, which lies in `buffer`.
    pub fn sample(&self, buffer: BufferId, cell: usize) -> Region {
        Region { buffer, start: self.samples[cell].0, len: self.samples[cell].1 }
    }

    fn pieces(&self) -> impl Iterator<Item = (BufferId, &[Span])> {
        self.layouts.iter().flat_map(|layout| {
            layout.pieces.iter().map(|piece| (piece.buffer, &layout.spans[wide(&piece.spans)]))
        })
    }

    /// The cuts of each buffer, and the number of stretches.
    fn cut(&self) -> (Vec<Cuts>, usize) {
        let mut extents = vec![(0u32, 0u32); self.buffers];
        for (buffer, spans) in self.pieces() {
            let (end, low_bits) = &mut extents[buffer.index()];
            for span in spans {
                *end = span.end().max(*end);
                *low_bits |= span.start | span.len | span.stride;
            }
        }
        let empty = |&(end, low_bits): &(u32, u32)| {
            let shift = low_bits.trailing_zeros().min(31);
            Cuts { shift, bits: vec![0; (end >> shift) as usize / 64 + 1], before: Vec::new() }
        };
        let mut all: Vec<Cuts> = extents.iter().map(empty).collect();
        for (buffer, spans) in self.pieces() {
            let cuts = &mut all[buffer.index()];
            for row in spans.iter().flat_map(|span| span.rows()) {
                cuts.mark(row.start);
                cuts.mark(row.end);
            }
        }
        let mut stretches = 0;
        for cuts in &mut all {
            for bits in &cuts.bits {
                cuts.before.push(stretches as u32);
                stretches += bits.count_ones() as usize;
            }
        }
        (all, stretches)
    }

    /// The cell of each stretch. Stretches that the same pieces cover are one cell; they are found
    /// by summing a 64-bit hash of each piece over its rows.
    fn classify(&mut self, cuts: &[Cuts], stretches: usize, budget: Budget) -> Option<Vec<u64>> {
        let mut steps = vec![0u64; stretches];
        for (index, (buffer, spans)) in (1u64..).zip(self.pieces()) {
            let (cuts, mark) = (&cuts[buffer.index()], scramble(index));
            for row in spans.iter().flat_map(|span| span.rows()) {
                let (first, end) = (cuts.stretch(row.start), cuts.stretch(row.end));
                steps[first] = steps[first].wrapping_add(mark);
                steps[end] = steps[end].wrapping_sub(mark);
            }
        }
        // The sum is in halves, so that an entry needs no padding.
        let mut known: FxHashMap<(u32, u32), u32> = FxHashMap::default();
        let (mut sum, mut offsets) = (0u64, cuts.iter().flat_map(Cuts::offsets).peekable());
        for step in &mut steps {
            sum = sum.wrapping_add(*step);
            let (start, end) = (offsets.next()?, offsets.peek().copied().unwrap_or(0));
            let cell = known.entry(((sum >> 32) as u32, sum as u32)).or_insert_with(|| {
                self.samples.push((start, end.saturating_sub(start)));
                self.samples.len() as u32 - 1
            });
            *step = u64::from(*cell);
            budget.less(self.samples.len() * NEW_CELL_BYTES)?;
        }
        self.samples.shrink_to_fit();
        Some(steps)
    }

    /// Gives each piece its cells, as runs of ids.
    fn list(&mut self, cuts: &[Cuts], cell_of: &[u64], mut budget: Budget) -> Option<()> {
        let mut last_piece = vec![0u32; self.samples.len()];
        let mut stamp = 0;
        for Layout { pieces, spans, runs, .. } in &mut self.layouts {
            for piece in pieces {
                stamp += 1;
                let (cuts, first) = (&cuts[piece.buffer.index()], runs.len());
                let mut run = 0..0;
                let mut add = |cells: Range<u32>| {
                    if cells.start != run.end {
                        let full = std::mem::replace(&mut run, cells.start..cells.start);
                        runs.extend(Some(full).filter(|full| !full.is_empty()));
                    }
                    run.end = cells.end;
                };
                for row in spans[wide(&piece.spans)].iter().flat_map(|span| span.rows()) {
                    let cells = &cell_of[cuts.stretch(row.start)..cuts.stretch(row.end)];
                    if let Some(all) = fresh_run(cells, &last_piece, stamp) {
                        last_piece[wide(&all)].fill(stamp);
                        add(all);
                        continue;
                    }
                    for &cell in cells {
                        if std::mem::replace(&mut last_piece[cell as usize], stamp) != stamp {
                            add(cell as u32..cell as u32 + 1);
                        }
                    }
                }
                runs.push(run);
                piece.runs = first as u32..runs.len() as u32;
                budget = budget.less(size_of_val(&runs[first..]))?;
            }
            *spans = Vec::new();
            runs.shrink_to_fit();
        }
        Some(())
    }
}

/// `cells` as one run, if they are many, follow each other and are all without `stamp`. Windows
/// that move from launch to launch leave such rows, and these loops run in vectors.
#[inline]
fn fresh_run(cells: &[u64], stamps: &[u32], stamp: u32) -> Option<Range<u32>> {
    let first = *cells.first().filter(|_| cells.len() >= 8)?;
    let stamps = stamps.get(first as usize..first as usize + cells.len())?;
    let gaps = (first..).zip(cells).fold(0, |gaps, (expected, cell)| gaps | (expected ^ cell));
    let is_fresh = || stamps.iter().fold(true, |fresh, it| fresh & (*it != stamp));
    (gaps == 0 && is_fresh()).then(|| first as u32..first as u32 + cells.len() as u32)
}
