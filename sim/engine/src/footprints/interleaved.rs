//! Joins strided accesses that fill each other's gaps, as the fields of an array of structs do.
//! Their bytes then cost by the group and not by the element.

use std::borrow::Cow;

use dovetail_model::{Access, Span};
use smallvec::SmallVec;

use super::launch::Footprints;
use super::lists::{Footprint, List};

/// Rows that are further apart cost little for their bytes, and so do fewer.
const NARROW_STRIDE: u32 = 128;
const MANY_ROWS: u32 = 4;
/// A footprint with more such accesses is left as it is.
const MOST_PARTS: usize = 64;

fn is_narrow(list: &List<'_>) -> bool {
    list.count >= MANY_ROWS && (1..=NARROW_STRIDE).contains(&list.stride)
}

/// The same bytes as `footprint` in fewer accesses, if some fill each other's gaps. What is joined
/// has the line of its first part.
pub(crate) fn joined(footprint: Footprint<'_>) -> Option<Vec<Access>> {
    let narrow = footprint.lists().filter(is_narrow).flat_map(List::accesses);
    let mut parts: SmallVec<[Access; 8]> = narrow.take(MOST_PARTS + 1).collect();
    if !(2..=MOST_PARTS).contains(&parts.len()) {
        return None;
    }
    let key = |it: &Access| (it.buffer, it.kind, it.span.stride, it.span.count);
    parts.sort_unstable_by_key(|it| (key(it), it.span.start));
    let (before, mut is_filled) = (parts.len(), false);
    parts.dedup_by(|next, run| {
        let gap = next.span.start.wrapping_sub(run.span.start);
        let adjoins = key(next) == key(run) && gap <= run.span.len && next.span.len > 0;
        if adjoins {
            run.span.len = run.span.len.max(gap + next.span.len);
            is_filled |= run.span.len >= run.span.stride;
        }
        adjoins
    });
    (is_filled && parts.len() < before).then(|| {
        let closed = |span: Span| if span.len == 0 { span } else { span.simplified() };
        let others = footprint.lists().filter(|list| !is_narrow(list)).flat_map(List::accesses);
        others.chain(parts.iter().map(|it| Access { span: closed(it.span), ..*it })).collect()
    })
}

/// `footprints`, with each group's [`joined`], if that changes the first or the middle group.
pub(crate) fn all_joined(footprints: &Footprints) -> Cow<'_, Footprints> {
    let groups = footprints.groups();
    if groups == 0 || [0, groups / 2].iter().all(|group| joined(footprints.of(*group)).is_none()) {
        return Cow::Borrowed(footprints);
    }
    Cow::Owned(Footprints::collect(groups, |group, all| match joined(footprints.of(group)) {
        Some(accesses) => all.extend(accesses),
        None => all.extend(footprints.of(group).accesses()),
    }))
}

#[cfg(test)]
mod tests {
    use dovetail_model::{AccessKind, BufferId};
    use proptest::prelude::*;

    use super::*;
    use crate::footprints::arbitrary::config;
    use crate::footprints::lists::Lists;

    fn field(start: u32, len: u32, kind: AccessKind) -> Access {
        let span = Span { start, len, stride: 12, count: 10 };
        Access { buffer: BufferId(0), span, kind, line: start }
    }

    #[test]
    fn three_fields_of_ten_structs_are_one_row() {
        let fields = [8, 0, 4].map(|start| field(start, 4, AccessKind::Write));
        let found = joined(Lists::of(&fields).all()).unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.span)), [Span::contiguous(0, 120)]);
        assert_eq!(joined(Lists::of(&fields[..2]).all()), None);
    }

    proptest! {
        #![proptest_config(config(500))]

        #[test]
        fn joining_keeps_the_bytes_of_each_kind(fields in prop::collection::vec((0..20u32, 0..9u32, any::<bool>()), 1..8)) {
            let kinds = [AccessKind::Read, AccessKind::Write];
            let given = Vec::from_iter(fields.iter().map(|it| field(it.0, it.1, kinds[usize::from(it.2)])));
            let bytes = |all: &[Access]| -> std::collections::BTreeSet<_> {
                all.iter().flat_map(|it| it.span.rows().flatten().map(|byte| (it.kind, byte))).collect()
            };
            if let Some(found) = joined(Lists::of(&given).all()) {
                prop_assert_eq!(bytes(&found), bytes(&given));
            }
        }
    }
}
