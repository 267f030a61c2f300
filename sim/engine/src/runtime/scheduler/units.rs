//! The free capacity of a device's units, and where a group fits.

use std::cell::RefCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::ledger::WHOLE_UNIT;
use crate::device::Device;
use crate::device::occupancy::Holding;

/// The place of local memory in a [`Holding`].
const LOCAL: usize = 3;

/// Groups that hold the same of a unit. An index into [`Units`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Class(u32);

pub(crate) struct Units {
    capacity: Holding,
    free: Vec<Holding>,
    /// The local memory that each unit does without, for the carve-out of the first group that it holds.
    withheld: Vec<u32>,
    /// The units of the latest changes, as a ring, and the number of changes so far.
    changed: Vec<u32>,
    changes: usize,
    /// A bit for each idle unit, where there are few and each has a single slot. It takes the place of
    /// all the above.
    idle: Option<[u64; 2]>,
    classes: Vec<ClassRooms>,
    class_ids: FxHashMap<(Holding, Option<u32>), Class>,
}

struct ClassRooms {
    need: Holding,
    /// The local memory outside its carve-out, if it has one. It joins no unit that withholds more.
    spare: Option<u32>,
    per_unit: u32,
    share: u64,
    ranking: RefCell<Ranking>,
}

/// A tournament tree over units, brought up to date only when it is asked. A key is the room for
/// one class above the complement of the unit, so the largest is the first of the roomiest.
#[derive(Default)]
struct Ranking {
    keys: Vec<u64>,
    changes_seen: usize,
}

impl Units {
    pub fn new(device: &Device) -> Units {
        let (capacity, units) = (Holding::of_unit(device), device.units as usize);
        Units {
            capacity,
            free: vec![capacity; units],
            withheld: vec![0; units],
            changed: vec![0; units.next_power_of_two()],
            changes: 0,
            idle: (device.groups_per_unit == 1 && units <= 128).then(|| {
                let all = u128::MAX.unbounded_shr(128 - device.units);
                [all as u64, (all >> 64) as u64]
            }),
            classes: Vec::new(),
            class_ids: FxHashMap::default(),
        }
    }

    /// A unit keeps the `carve_out` of its first group until it is empty again.
    pub fn class(&mut self, need: Holding, carve_out: Option<u32>) -> Class {
        let spare = carve_out.map(|bytes| self.capacity.0[LOCAL] - bytes);
        if self.classes.last().is_some_and(|last| (last.need, last.spare) == (need, spare)) {
            return Class(self.classes.len() as u32 - 1);
        }
        *self.class_ids.entry((need, spare)).or_insert_with(|| {
            let per_unit = self.capacity.room_for(need);
            self.classes.push(ClassRooms {
                need,
                spare,
                per_unit,
                share: WHOLE_UNIT / u64::from(per_unit.max(1)),
                ranking: RefCell::default(),
            });
            Class(self.classes.len() as u32 - 1)
        })
    }

    /// How many groups of `class` fit on an empty unit.
    #[inline]
    pub fn per_unit(&self, class: Class) -> u32 {
        self.classes[class.0 as usize].per_unit
    }

    /// What one group of `class` holds of a unit.
    #[inline]
    pub fn share(&self, class: Class) -> u64 {
        self.classes[class.0 as usize].share
    }

    #[inline]
    pub fn need(&self, class: Class) -> Holding {
        self.classes[class.0 as usize].need
    }

    /// Whether it is plain that no group fits anywhere.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        matches!(self.idle, Some([0, 0]))
    }

    /// How many more groups of `class` fit on `unit`.
    #[inline(always)]
    pub fn room(&self, class: Class, unit: u32) -> u32 {
        let ClassRooms { need, spare, per_unit, .. } = self.classes[class.0 as usize];
        let free = self.free.get(unit as usize);
        if let Some(idle) = &self.idle {
            return free.map_or(0, |_| per_unit & (idle[unit as usize / 64] >> (unit % 64)) as u32);
        }
        let fits = |_: &_| spare.is_none_or(|spare| self.withheld[unit as usize] <= spare);
        free.filter(fits).map_or(0, |free| free.room_for(need))
    }

    /// Gives the group's share of the unit.
    #[inline(always)]
    pub fn take(&mut self, class: Class, unit: u32) -> u64 {
        let ClassRooms { need, spare, share, .. } = self.classes[class.0 as usize];
        if !self.flip(unit) {
            if let Some(spare) = spare
                && self.is_empty(unit)
            {
                self.withheld[unit as usize] = spare;
                self.free[unit as usize].0[LOCAL] -= spare;
            }
            self.change(need, unit, u32::wrapping_sub);
        }
        share
    }

    /// Gives the same.
    #[inline(always)]
    pub fn give_back(&mut self, class: Class, unit: u32) -> u64 {
        let ClassRooms { need, share, .. } = self.classes[class.0 as usize];
        if !self.flip(unit) {
            self.change(need, unit, u32::wrapping_add);
            if self.is_empty(unit) {
                let withheld = std::mem::take(&mut self.withheld[unit as usize]);
                self.free[unit as usize].0[LOCAL] += withheld;
            }
        }
        share
    }

    /// Changes whether `unit` is idle, if units have a single slot.
    #[inline(always)]
    fn flip(&mut self, unit: u32) -> bool {
        self.idle.as_mut().map(|idle| idle[unit as usize / 64 % 2] ^= 1 << (unit % 64)).is_some()
    }

    #[inline(always)]
    fn is_empty(&self, unit: u32) -> bool {
        self.free[unit as usize].0[0] == self.capacity.0[0]
    }

    #[inline(always)]
    fn change(&mut self, need: Holding, unit: u32, apply: impl Fn(u32, u32) -> u32) {
        for (free, need) in self.free[unit as usize].0.iter_mut().zip(need.0) {
            *free = apply(*free, need);
        }
        let ring = self.changed.len() - 1;
        self.changed[self.changes & ring] = unit;
        self.changes += 1;
    }

    /// The first of the units `among` that have the most room for `class`, if any has room.
    #[inline(always)]
    pub fn roomiest(&self, class: Class, among: Range<u32>) -> Option<u32> {
        match self.idle {
            Some(idle) => self.first_idle(idle, class, among),
            None => self.roomiest_by_ranking(class, among),
        }
    }

    #[inline(always)]
    fn first_idle(&self, [low, high]: [u64; 2], class: Class, among: Range<u32>) -> Option<u32> {
        let first = match (among.start, low) {
            (0, 1..) => low.trailing_zeros(),
            (start, _) => {
                start
                    + (u128::from(high) << 64 | u128::from(low))
                        .checked_shr(start)?
                        .trailing_zeros()
            }
        };
        (first < among.end && self.per_unit(class) > 0).then_some(first)
    }

    fn roomiest_by_ranking(&self, class: Class, among: Range<u32>) -> Option<u32> {
        let key = self.with_ranking(class, |keys| {
            if among.len() == self.free.len() { keys[1] } else { largest(keys, among) }
        });
        (key >> 32 > 0).then_some(!(key as u32))
    }

    /// The first of the units `among` that has room for `class`.
    pub fn first_with_room(&self, class: Class, among: Range<u32>) -> Option<u32> {
        if let Some(idle) = self.idle {
            return self.first_idle(idle, class, among);
        }
        self.with_ranking(class, |keys| {
            let leaves = keys.len() / 2;
            let mut node = leaves + among.start as usize;
            // Climb to the first subtree on the right that has room, then descend into it.
            while keys.get(node)? >> 32 == 0 {
                node += 1;
                node >>= node.trailing_zeros();
                if node == 1 {
                    return None;
                }
            }
            while node < leaves {
                node = 2 * node + usize::from(keys[2 * node] >> 32 == 0);
            }
            Some((node - leaves) as u32).filter(|unit| among.contains(unit))
        })
    }

    #[inline]
    fn with_ranking<T>(&self, class: Class, ask: impl FnOnce(&[u64]) -> T) -> T {
        let ranking = &self.classes[class.0 as usize].ranking;
        let Ranking { keys, changes_seen } = &mut *ranking.borrow_mut();
        let key = |unit: usize| {
            u64::from(self.room(class, unit as u32)) << 32 | u64::from(!(unit as u32))
        };
        let leaves = self.changed.len();
        if keys.is_empty() || self.changes - *changes_seen > leaves.div_ceil(4) {
            keys.resize(2 * leaves, 0);
            (0..self.free.len()).for_each(|unit| keys[leaves + unit] = key(unit));
            (1..leaves).rev().for_each(|node| keys[node] = keys[2 * node].max(keys[2 * node + 1]));
        } else {
            for change in *changes_seen..self.changes {
                let unit = self.changed[change & (leaves - 1)] as usize;
                let (mut node, mut best) = (leaves + unit, key(unit));
                while node > 0 && keys[node] != best {
                    keys[node] = best;
                    best = best.max(keys[node ^ 1]);
                    node /= 2;
                }
            }
        }
        *changes_seen = self.changes;
        ask(keys)
    }
}

fn largest(keys: &[u64], among: Range<u32>) -> u64 {
    let leaves = keys.len() / 2;
    let (mut low, mut high) =
        (leaves + among.start as usize, leaves + (among.end as usize).min(leaves));
    let mut best = 0;
    while low < high {
        best = best.max(keys[low]).max(keys[high - 1]);
        (low, high) = (low.div_ceil(2), high / 2);
    }
    best
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_unit_keeps_its_carve_out_until_it_is_empty() {
        let device = Device::open(&"h100:units=1".parse().unwrap()).unwrap();
        let mut units = Units::new(&device);
        let [plain, small, large] = [1, 5, 201].map(|kib| {
            let need = Holding([1, 128, 4096, kib << 10]);
            units.class(need, need.carve_out(&device))
        });
        let rooms = |units: &Units| [plain, small, large].map(|class| units.room(class, 0));
        // They want 16, 100 and 228 KiB.
        for (first, expected) in [(plain, [15, 0, 0]), (small, [15, 15, 0]), (large, [15, 5, 0])] {
            units.take(first, 0);
            assert_eq!(rooms(&units), expected);
            units.give_back(first, 0);
            assert_eq!(rooms(&units), [16, 16, 1]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn searches_agree_with_a_scan(count in 1..20u32, groups_per_unit in 1..3u32, steps in prop::collection::vec((0..20u32, 0..20u32, 0..20u32), 0..60)) {
            let mut units = Units::new(&Device { units: count, groups_per_unit, ..Device::default() });
            let class = units.class(Holding([1, 0, 0, 0]), None);
            for (unit, a, b) in steps {
                if units.room(class, unit) > 0 {
                    units.take(class, unit);
                }
                let among = (a % count).min(b % count)..(a % count).max(b % count) + 1;
                let open = || among.clone().filter(|&unit| units.room(class, unit) > 0);
                prop_assert_eq!(units.first_with_room(class, among.clone()), open().next());
                prop_assert_eq!(units.roomiest(class, among.clone()), open().rev().max_by_key(|&unit| units.room(class, unit)));
            }
        }
    }
}
