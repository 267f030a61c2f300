//! Numbers the bytes of written buffers for the audit, so that bytes share a number only where no
//! access starts or ends between them. It knows nothing of cells or edges.
//!
//! A buffer is laid out in lines of one pitch, and cut right across wherever a rectangle that
//! someone touches has a side. A tile of a matrix is then a few boxes, however many rows it has.

use std::ops::Range;

use dovetail_model::{Access, BufferId, Span};
use rustc_hash::FxHashMap;

use crate::cuts::{Cuts, CutsBuilder};
use crate::footprints::Footprints;

/// A grid with no more boxes than this for each access is small enough to look for no other.
const FEW_BOXES: usize = 4;

/// The boxes of one buffer, numbered line by line.
pub(crate) struct Grid {
    pitch: u32,
    lines: Cuts,
    columns: Cuts,
}

impl Grid {
    pub fn boxes(&self) -> usize {
        self.lines.len().saturating_sub(1) * self.width()
    }

    #[inline]
    fn width(&self) -> usize {
        self.columns.len().saturating_sub(1)
    }

    /// Calls `visit` with runs of boxes that together have exactly the bytes of `span`, which must
    /// be one that the grid was made from.
    #[inline]
    pub fn cover(&self, span: Span, mut visit: impl FnMut(Range<usize>)) {
        rectangles(span, self.pitch, |lines, columns| {
            let columns = self.columns.stretches(columns);
            for first in self.lines.stretches(lines).map(|line| line * self.width()) {
                visit(first + columns.start..first + columns.end);
            }
        });
    }

    /// The first line of the box `number`, in bytes.
    pub fn sample(&self, number: usize) -> Range<u32> {
        let cut = |cuts: &Cuts, index| cuts.offsets().nth(index).unwrap_or_default();
        let (line, column) = (cut(&self.lines, number / self.width()), number % self.width());
        let [start, end] = [column, column + 1].map(|column| cut(&self.columns, column));
        line * self.pitch + start..line * self.pitch + end
    }
}

/// Calls `visit` with the lines and the columns of rectangles that make up `span`.
#[inline]
fn rectangles(span: Span, pitch: u32, mut visit: impl FnMut(Range<u32>, Range<u32>)) {
    if span.len == 0 || span.count == 0 {
        return;
    }
    let span = span.simplified();
    let (line, column) = (span.start / pitch, span.start % pitch);
    if (span.count == 1 || span.stride == pitch) && span.len <= pitch - column {
        return visit(line..line + span.count, column..column + span.len);
    }
    for Range { mut start, end } in span.rows() {
        while start < end {
            let (line, column) = (start / pitch, start % pitch);
            let len = (end - start).min(pitch - column);
            let lines = if len == pitch { (end - start) / pitch } else { 1 };
            visit(line..line + lines, column..column + len);
            start += lines * len;
        }
    }
}

/// What the accesses to one buffer have in common.
#[derive(Clone, Copy, Default)]
struct Survey {
    written: bool,
    accesses: usize,
    end: u32,
    low_bits: u32,
    /// The rows and the stride of the span with the most rows.
    tallest: (u32, u32),
}

/// A grid for each buffer that is written.
pub(crate) struct Grids {
    grids: Vec<Option<Grid>>,
    /// By the address of each of the footprints, its [`Grids::uses`].
    uses: FxHashMap<usize, Vec<(BufferId, bool)>>,
}

impl Grids {
    pub fn new<'a>(footprints: impl Iterator<Item = &'a Footprints>) -> Grids {
        let distinct: FxHashMap<_, _> = footprints.map(|it| (address(it), it)).collect();
        let accesses = || distinct.values().flat_map(|footprints| footprints.all());
        let mut surveys = Vec::new();
        for access in accesses().filter(|access| access.span.len > 0 && access.span.count > 0) {
            surveys.resize(surveys.len().max(access.buffer.index() + 1), Survey::default());
            let (survey, span) = (&mut surveys[access.buffer.index()], access.span.simplified());
            survey.written |= access.kind.writes();
            survey.accesses += 1;
            survey.end = survey.end.max(span.end());
            survey.low_bits |= span.start | span.len | span.stride;
            survey.tallest = survey.tallest.max((span.count, span.stride));
        }
        let strided = |survey: &Survey| survey.tallest.0 > 1;
        let pitch = |survey: &Survey| if strided(survey) { survey.tallest.1 } else { survey.end };
        let pitches = surveys.iter().map(|survey| survey.written.then(|| pitch(survey)));
        let mut grids = cut(&surveys, pitches, accesses());

        // Where the buffer is no matrix, one long line can have far fewer boxes.
        let one_line = |(survey, grid): (&Survey, &Option<Grid>)| {
            let is_large = grid.as_ref()?.boxes() > FEW_BOXES * survey.accesses;
            (is_large && strided(survey)).then_some(survey.end)
        };
        let others = cut(&surveys, surveys.iter().zip(&grids).map(one_line), accesses());
        for (grid, other) in grids.iter_mut().zip(others) {
            *grid = grid.take().into_iter().chain(other).min_by_key(Grid::boxes);
        }
        let mut seen = vec![[0; 2]; grids.len()];
        let uses = distinct.iter().map(|(&address, footprints)| {
            let is_new = |&(buffer, writes): &(BufferId, bool)| {
                grids.get(buffer.index()).is_some_and(Option::is_some)
                    && std::mem::replace(&mut seen[buffer.index()][usize::from(writes)], address)
                        != address
            };
            let all = footprints.all().iter().map(|access| (access.buffer, access.kind.writes()));
            (address, all.filter(is_new).collect())
        });
        Grids { uses: uses.collect(), grids }
    }

    /// The buffers with a grid that `footprints` touch, and whether they write: each pair once.
    /// They must be among those that the grids were made from.
    pub fn uses(&self, footprints: &Footprints) -> &[(BufferId, bool)] {
        &self.uses[&address(footprints)]
    }

    pub fn buffers(&self) -> usize {
        self.grids.len()
    }

    /// None for a buffer that nothing writes.
    #[inline]
    pub fn of(&self, buffer: BufferId) -> Option<&Grid> {
        self.grids.get(buffer.index())?.as_ref()
    }
}

fn address(footprints: &Footprints) -> usize {
    std::ptr::from_ref(footprints).addr()
}

/// The grid of each buffer that is given a pitch.
fn cut<'a>(
    surveys: &[Survey],
    pitches: impl Iterator<Item = Option<u32>>,
    accesses: impl Iterator<Item = &'a Access>,
) -> Vec<Option<Grid>> {
    let start = |(survey, pitch): (&Survey, Option<u32>)| {
        let pitch = pitch?;
        let lines = CutsBuilder::new(survey.end.div_ceil(pitch), 1);
        Some((pitch, lines, CutsBuilder::new(pitch, survey.low_bits)))
    };
    let mut builders: Vec<_> = surveys.iter().zip(pitches).map(start).collect();
    if builders.iter().any(Option::is_some) {
        accesses.for_each(|access| {
            if let Some(Some((pitch, lines, columns))) = builders.get_mut(access.buffer.index()) {
                rectangles(access.span, *pitch, |down, across| {
                    lines.add(down);
                    columns.add(across);
                });
            }
        });
    }
    let finish = |(pitch, lines, columns): (u32, CutsBuilder, CutsBuilder)| Grid {
        pitch,
        lines: lines.build(0),
        columns: columns.build(0),
    };
    builders.into_iter().map(|builder| builder.map(finish)).collect()
}
