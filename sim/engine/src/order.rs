//! Which commands the host ordered, directly or not.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use dovetail_model::CommandId;

/// For each chain, the position of its last command that is known to come before. Sorted.
type Clock = Arc<[(u32, u32)]>;

/// The host's partial order, as vector clocks over chains of commands.
#[derive(Default)]
pub(crate) struct HostOrder {
    /// The commands in an order that agrees with the host's. It differs from the order of ids only
    /// where a user event was set after later commands had completed.
    pub sequence: Vec<CommandId>,
    stamps: Vec<Stamp>,
}

#[derive(Clone, Default)]
struct Stamp {
    position: u32,
    chain: u32,
    /// Every command at a lower position comes before this one.
    floor: u32,
    clock: Clock,
    fork: Option<Fork>,
}

/// A command's one direct predecessor, or that it has none. The same commands precede all of a fork.
pub(crate) type Fork = Option<CommandId>;

impl HostOrder {
    /// `after[c]` lists the direct predecessors of command `c`.
    pub fn new(after: &[&[CommandId]]) -> HostOrder {
        let sequence = sorted(after);
        let mut stamps = vec![Stamp::default(); after.len()];
        // The position of each chain's last command.
        let mut tails: Vec<u32> = Vec::new();
        // A predecessor's clock with the predecessor itself in it, shared by all that fan out.
        let mut closed: Vec<Option<Clock>> = vec![None; after.len()];
        let mut has_successor = vec![false; after.len()];
        let mut loose_ends = 0;
        for (position, &command) in (0..).zip(&sequence) {
            let before = after[command.index()];
            for earlier in before {
                loose_ends -=
                    u32::from(!std::mem::replace(&mut has_successor[earlier.index()], true));
            }
            let is_tail = |stamp: &&Stamp| tails[stamp.chain as usize] == stamp.position;
            let extended = before.iter().map(|earlier| &stamps[earlier.index()]).find(is_tail);
            let chain = extended.map_or(tails.len() as u32, |stamp| stamp.chain);
            // With no loose end left, every earlier command leads to this one.
            let covers_all = loose_ends == 0;
            let inherited = before.iter().map(|earlier| stamps[earlier.index()].floor).max();
            let floor = if covers_all { position } else { inherited.unwrap_or(0) };
            let clock = match (before, extended) {
                _ if covers_all => Clock::default(),
                ([_], Some(stamp)) => stamp.clock.clone(),
                ([only], None) => closed[only.index()]
                    .get_or_insert_with(|| merged(before, &stamps, floor))
                    .clone(),
                _ => merged(before, &stamps, floor),
            };
            tails.resize(tails.len().max(chain as usize + 1), 0);
            tails[chain as usize] = position;
            loose_ends += 1;
            stamps[command.index()] = Stamp {
                position,
                chain,
                floor,
                clock,
                fork: (before.len() <= 1).then(|| before.first().copied()),
            };
        }
        HostOrder { sequence, stamps }
    }

    /// None for a command with several direct predecessors.
    pub fn fork(&self, command: CommandId) -> Option<Fork> {
        self.stamps[command.index()].fork
    }

    /// Whether the host ordered `first` before `second`.
    #[inline]
    pub fn precedes(&self, first: CommandId, second: CommandId) -> bool {
        let (first, second) = (&self.stamps[first.index()], &self.stamps[second.index()]);
        first.position < second.position
            && (first.position < second.floor
                || first.chain == second.chain
                || second
                    .clock
                    .binary_search_by_key(&first.chain, |&(chain, _)| chain)
                    .is_ok_and(|at| second.clock[at].1 >= first.position))
    }
}

fn merged(before: &[CommandId], stamps: &[Stamp], floor: u32) -> Clock {
    let mut entries = Vec::new();
    let mut last_seen: Option<&Clock> = None;
    for stamp in before.iter().map(|earlier| &stamps[earlier.index()]) {
        entries.push((stamp.chain, stamp.position));
        if !last_seen.is_some_and(|clock| Arc::ptr_eq(clock, &stamp.clock)) {
            entries.extend_from_slice(&stamp.clock);
        }
        last_seen = Some(&stamp.clock);
    }
    entries.retain(|&(_, position)| position >= floor);
    entries.sort_unstable_by_key(|&(chain, position)| (chain, Reverse(position)));
    entries.dedup_by_key(|(chain, _)| *chain);
    entries.into()
}

/// The commands with each after its predecessors, and otherwise by id.
fn sorted(after: &[&[CommandId]]) -> Vec<CommandId> {
    let ids = || (0..after.len() as u32).map(CommandId);
    let mut successors = vec![Vec::new(); after.len()];
    for command in ids() {
        after[command.index()].iter().for_each(|earlier| successors[earlier.index()].push(command));
    }
    let mut unmet: Vec<usize> = after.iter().map(|before| before.len()).collect();
    let mut free: BinaryHeap<_> = ids().filter(|id| unmet[id.index()] == 0).map(Reverse).collect();
    let mut sequence = Vec::with_capacity(after.len());
    while let Some(Reverse(command)) = free.pop() {
        sequence.push(command);
        for &later in &successors[command.index()] {
            unmet[later.index()] -= 1;
            if unmet[later.index()] == 0 {
                free.push(Reverse(later));
            }
        }
    }
    sequence
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn agrees_with_the_transitive_closure(picks in prop::collection::vec(prop::collection::vec(1..6usize, 0..4), 1..24)) {
            let mut after: Vec<Vec<CommandId>> = Vec::new();
            let mut closure: Vec<u32> = Vec::new();
            for (command, back) in picks.iter().enumerate() {
                let mut before: Vec<usize> = back.iter().filter_map(|&back| command.checked_sub(back)).collect();
                before.sort_unstable();
                before.dedup();
                closure.push(before.iter().fold(0, |all, &earlier| all | closure[earlier] | 1 << earlier));
                after.push(before.into_iter().map(|earlier| CommandId(earlier as u32)).collect());
            }
            let order = HostOrder::new(&after.iter().map(Vec::as_slice).collect::<Vec<_>>());
            for second in 0..picks.len() as u32 {
                for first in 0..picks.len() as u32 {
                    let expected = closure[second as usize] >> first & 1 == 1;
                    prop_assert_eq!(order.precedes(CommandId(first), CommandId(second)), expected);
                }
            }
        }
    }
}
