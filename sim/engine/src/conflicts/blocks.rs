//! Splits accesses that overlap deeply into blocks that their groups share.
//!
//! Where each group reads a prefix or a sliding window, nearly every access covers the cells of many
//! others, and cells' histories and groups' producers would grow with the square of the groups. The
//! ends of such accesses are taken as the leaves of a binary tree. An access is then a few of the
//! tree's nodes, and a cell lies under only one node of each level.

use std::borrow::Cow;
use std::ops::Range;

use dovetail_model::{Access, AccessKind, BufferId, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::footprints::{Footprints, List};

/// Accesses are split where the mean byte, and the mean stretch between two ends, lies under so many.
const DEEP: u64 = 24;
/// A shorter access cannot cover enough ends to matter.
const LEAST_BYTES: u32 = 32;

/// The buffers and kinds of the accesses that were split.
pub(super) type Split = FxHashSet<(BufferId, AccessKind)>;

/// Accesses on one line differ only in an interval along it.
type Line = (BufferId, AccessKind, [u32; 3]);

#[derive(Clone, Copy)]
enum Axis {
    /// The same rows, and other bytes of them.
    Across,
    /// The same bytes of other rows.
    Down,
}

impl Axis {
    fn place(self, access: &Access) -> Option<(Line, Range<u32>)> {
        let Span { start, len, stride, count } = access.span.simplified();
        let (line, interval) = match self {
            _ if len == 0 || !is_long(access.span) => return None,
            Axis::Across => {
                ([stride, count, start.checked_div(stride).unwrap_or(0)], start..start + len)
            }
            Axis::Down if count > 1 => {
                ([stride, len, start % stride], start / stride..start / stride + count)
            }
            _ => return None,
        };
        Some(((access.buffer, access.kind, line), interval))
    }

    fn span(self, [stride, size, offset]: [u32; 3], Range { start, end }: Range<u32>) -> Span {
        match self {
            Axis::Across => Span { start, len: end - start, stride, count: size },
            Axis::Down => {
                Span { start: offset + start * stride, len: size, stride, count: end - start }
            }
        }
    }
}

/// `footprints` with the same bytes for each group, in blocks where one of `buffers`, which rise,
/// needs that.
pub(super) fn in_blocks<'a>(
    mut all: Cow<'a, Footprints>,
    buffers: &[BufferId],
) -> (Cow<'a, Footprints>, Split) {
    let (crowded, mut split) = (crowded_buffers(&all, buffers), Split::default());
    for axis in [Axis::Across, Axis::Down].into_iter().filter(|_| !crowded.is_empty()) {
        let trees = deep_lines(&all, axis, &crowded);
        if trees.is_empty() {
            continue;
        }
        split.extend(trees.keys().map(|line| (line.0, line.1)));
        let fill = |group, out: &mut Vec<Access>| {
            for access in all.of(group).accesses() {
                match axis.place(&access).and_then(|(line, at)| Some((line, at, trees.get(&line)?)))
                {
                    Some((line, interval, ends)) => out.extend(
                        blocks(ends, interval)
                            .map(|it| Access { span: axis.span(line.2, it), ..access }),
                    ),
                    None => out.push(access),
                }
            }
        };
        all = Cow::Owned(Footprints::collect(all.groups(), fill));
    }
    (all, split)
}

#[inline]
fn is_long(span: Span) -> bool {
    span.end() - span.start >= LEAST_BYTES
}

/// Those of `buffers` whose accesses have many times the bytes that lie between their first and last.
fn crowded_buffers(footprints: &Footprints, buffers: &[BufferId]) -> Vec<BufferId> {
    let mut uses = vec![(0, u32::MAX, 0); buffers.len()];
    for list in footprints.all().lists().take_while(|_| !buffers.is_empty()) {
        let Ok(at) = buffers.binary_search(&list.buffer) else { continue };
        let (bytes, start, end) = &mut uses[at];
        for span in list.spans().filter(|span| is_long(*span)) {
            // The gaps count, or else a column of a matrix would never seem crowded.
            *bytes += u64::from(span.end() - span.start);
            (*start, *end) = (span.start.min(*start), span.end().max(*end));
        }
    }
    let is_crowded = |&(bytes, start, end): &(u64, u32, u32)| {
        bytes > DEEP * u64::from(end.saturating_sub(start))
    };
    buffers.iter().zip(&uses).filter(|it| is_crowded(it.1)).map(|it| *it.0).collect()
}

/// The lines along `axis` whose distinct intervals overlap deeply, with the ends of those, rising.
fn deep_lines(
    footprints: &Footprints,
    axis: Axis,
    crowded: &[BufferId],
) -> FxHashMap<Line, Vec<u32>> {
    let mut lines: FxHashMap<Line, Vec<[u32; 2]>> = FxHashMap::default();
    let lists = footprints.all().lists().filter(|it| crowded.contains(&it.buffer));
    let accesses = lists.flat_map(List::accesses);
    for (line, Range { start, end }) in accesses.filter_map(|access| axis.place(&access)) {
        let intervals = lines.entry(line).or_default();
        intervals.extend(Some([start, end]).filter(|new| intervals.last() != Some(new)));
    }
    let tree = |(line, mut intervals): (Line, Vec<[u32; 2]>)| {
        intervals.sort_unstable();
        intervals.dedup();
        let mut ends = intervals.concat();
        ends.sort_unstable();
        ends.dedup();
        let covered = |&[start, end]: &[u32; 2]| (leaf(&ends, end) - leaf(&ends, start)) as u64;
        let is_deep = intervals.iter().map(covered).sum::<u64>() > DEEP * ends.len() as u64;
        is_deep.then_some((line, ends))
    };
    lines
        .into_iter()
        .filter(|(_, intervals)| intervals.len() as u64 > DEEP)
        .filter_map(tree)
        .collect()
}

fn leaf(ends: &[u32], end: u32) -> usize {
    ends.partition_point(|&other| other < end)
}

/// The fewest nodes of the tree over `ends` that make up `interval`.
fn blocks(ends: &[u32], interval: Range<u32>) -> impl Iterator<Item = Range<u32>> {
    let (mut first, last) = (leaf(ends, interval.start), leaf(ends, interval.end));
    std::iter::from_fn(move || {
        let (start, level) = (first, (last - first).checked_ilog2()?);
        first += 1 << level.min(first.trailing_zeros());
        Some(ends[start]..ends[first])
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::footprints::Footprint;

    #[test]
    fn deep_accesses_keep_their_bytes_in_few_blocks() {
        const GROUPS: u32 = 400;
        let shapes: [fn(u32) -> Span; 5] = [
            |group| Span::contiguous(0, group + 1),
            |group| Span::contiguous(3 * group, 200),
            |group| Span { start: 5, len: 2, stride: 9, count: group + 1 },
            |group| Span { start: 7 * group + 6, len: 2, stride: 7, count: 90 },
            |group| Span { start: group, len: 80, stride: 500, count: 3 },
        ];
        let bytes = |all: Footprint<'_>| {
            BTreeSet::from_iter(all.accesses().flat_map(|it| it.span.rows()).flatten())
        };
        for shape in shapes {
            let access = |group| Access {
                buffer: BufferId(0),
                span: shape(group),
                kind: AccessKind::Read,
                line: 0,
            };
            let whole = Footprints::collect(GROUPS, |group, all| all.push(access(group)));
            let (parts, split) = in_blocks(Cow::Borrowed(&whole), &[BufferId(0)]);
            assert_eq!(split.len(), 1, "{:?}", shape(1));
            for group in 0..GROUPS {
                assert_eq!(bytes(parts.of(group)), bytes(whole.of(group)));
                assert!(parts.of(group).accesses().count() <= 18);
            }
            let distinct = BTreeSet::from_iter(parts.all().accesses());
            let covered: usize = distinct.iter().map(|it| it.span.rows().flatten().count()).sum();
            assert!(covered <= 10 * bytes(whole.all()).len());
            assert!(in_blocks(Cow::Borrowed(&whole), &[]).1.is_empty());
        }
    }
}
