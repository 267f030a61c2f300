//! Whose flags each group must poll, where launches in one queue overlap on a real device.

use std::sync::Arc;

use dovetail_model::{CommandId, GroupId, Work};
use rustc_hash::FxHashMap;

use crate::conflicts::{Budget, Cells, scan};
use crate::footprints::Footprints;
use crate::graph::GraphBuilder;
use crate::order::HostOrder;

const BUDGET: Budget = Budget(1 << 30);
/// A group with so many producers has too many, even without those that others wait for.
const MOST_BEFORE_REDUCTION: usize = 4096;

/// The producers of each group of a launch. None if the launch waits for all that comes before it.
pub type FlagWaits = Option<Vec<Vec<u32>>>;

/// Orders every two groups of different `launches` whose static footprints conflict, directly or
/// through others. Groups are numbered through all launches. The first launch waits for all before
/// it, as does one in which a group would have more than `most` producers.
pub fn flag_waits(launches: &[Arc<dyn Work>], most: usize) -> Vec<FlagWaits> {
    let mut known = FxHashMap::default();
    let footprints = launches.iter().map(|work| {
        let groups = work.shape().range.groups() as u32;
        let of = || Footprints::collect(groups, |group, all| work.static_footprint(group, all));
        known.entry(Arc::as_ptr(work).cast::<()>()).or_insert_with(|| Arc::new(of())).clone()
    });
    of_footprints(&Vec::from_iter(footprints), most)
}

fn of_footprints(launches: &[Arc<Footprints>], most: usize) -> Vec<FlagWaits> {
    let mut firsts = vec![0];
    launches.iter().for_each(|it| firsts.push(firsts[firsts.len() - 1] + it.groups()));
    let ids = Vec::from_iter((0..launches.len() as u32).map(CommandId));
    let after = Vec::from_iter((0..ids.len()).map(|at| &ids[at.saturating_sub(1)..at]));
    let builder = GraphBuilder::new(firsts[launches.len()], Vec::new());
    let scanned = Cells::within(BUDGET, launches)
        .and_then(|cells| scan(&cells, &HostOrder::new(&after), &firsts, builder, BUDGET));
    let Ok((graph, _)) = scanned else { return vec![None; launches.len()] };

    let mut all: Vec<FlagWaits> = Vec::new();
    // Groups below this one are complete.
    let mut floor = 0;
    for ids in firsts.windows(2) {
        let waits_of = |group: u32| {
            let launch = firsts.partition_point(|first| *first <= group) - 1;
            all[launch].as_ref().map_or(&[][..], |rows| &rows[(group - firsts[launch]) as usize])
        };
        let row = |group| {
            let producers = graph.producers(GroupId(group));
            let mut left =
                Vec::from_iter(producers.iter().map(|it| it.0).filter(|it| *it >= floor));
            let mut row = Vec::new();
            while left.len() <= MOST_BEFORE_REDUCTION && row.len() <= most {
                let Some(latest) = left.pop() else { return Some(row) };
                let implied = waits_of(latest);
                left.retain(|it| !implied.contains(it));
                row.push(latest);
            }
            None
        };
        let waits = if all.is_empty() { None } else { (ids[0]..ids[1]).map(row).collect() };
        if waits.is_none() {
            floor = ids[0];
        }
        all.push(waits);
    }
    all
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use dovetail_model::{AccessKind, BufferId, Region};
    use proptest::prelude::*;

    use super::*;
    use crate::footprints::arbitrary::{commands, config};

    #[test]
    fn a_stencil_waits_for_its_neighbours_alone() {
        let step = |from: u32| {
            Arc::new(Footprints::collect(4, |group, all| {
                let part = |buffer, start, len| Region { buffer: BufferId(buffer), start, len };
                all.push(part(from, 10 * group, 12).access(AccessKind::Read));
                all.push(part(1 - from, 10 * group + 1, 10).access(AccessKind::Write));
            }))
        };
        let steps = [step(0), step(1), step(0)];
        let last = vec![vec![5, 4], vec![6, 5, 4], vec![7, 6, 5], vec![7, 6]];
        assert_eq!(of_footprints(&steps, 3)[2], Some(last));
        assert_eq!(of_footprints(&steps, 2), [None, None, None]);
    }

    proptest! {
        #![proptest_config(config(150))]

        #[test]
        fn groups_that_share_a_written_byte_are_ordered(launches in commands(), most in 1..9usize) {
            let bytes = |launch: &Footprints, group, writes: bool| -> BTreeSet<(BufferId, u32)> {
                let accesses = launch.of(group).iter().filter(|it| !writes || it.kind.writes());
                accesses.flat_map(|it| it.span.rows().flatten().map(|at| (it.buffer, at))).collect()
            };
            // Of each group so far: what it touches, what it writes, and all that it follows.
            let mut groups: Vec<(BTreeSet<_>, BTreeSet<_>, BTreeSet<u32>)> = Vec::new();
            let mut complete = 0;
            for (launch, waits) in launches.iter().zip(of_footprints(&launches, most)) {
                let earlier = groups.len() as u32;
                complete = if waits.is_none() { earlier } else { complete };
                for group in 0..launch.groups() {
                    let row = waits.as_ref().map_or(&[][..], |rows| &rows[group as usize]);
                    prop_assert!(row.len() <= most && row.iter().all(|it| *it < earlier));
                    let mut follows = BTreeSet::from_iter((0..complete).chain(row.to_vec()));
                    row.iter().for_each(|it| follows.extend(&groups[*it as usize].2));
                    let [touched, written] = [false, true].map(|it| bytes(launch, group, it));
                    for (id, other) in (0..earlier).zip(&groups) {
                        let apart = touched.is_disjoint(&other.1) && written.is_disjoint(&other.0);
                        prop_assert!(apart || follows.contains(&id));
                    }
                    groups.push((touched, written, follows));
                }
            }
        }
    }
}
