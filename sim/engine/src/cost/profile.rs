//! What the cost model keeps of a slice.

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use dovetail_model::outline::TALLIES;
use dovetail_model::{Class, Counters, GridControl, Tensor};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::extent::Extent;

/// The lines that a unit keeps open for further stores.
const JOINED_LINES: f32 = 5.0;

/// The same for two profiles only if one is a copy of the other. It is no part of their value.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Serial(pub u64);

impl Serial {
    fn next() -> Serial {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Serial(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl PartialEq for Serial {
    fn eq(&self, _: &Serial) -> bool {
        true
    }
}

/// The profiles of the last few different counters. Most groups count what the one before did.
#[derive(Default)]
pub(crate) struct RecentProfiles(Vec<(Counters, Profile)>, usize);

impl RecentProfiles {
    #[inline]
    pub fn of(&mut self, counters: &Counters) -> &Profile {
        const KEPT: usize = 4;
        let is_same = |(known, _): &(Counters, Profile)| {
            (known.lines, known.item_instructions) == (counters.lines, counters.item_instructions)
                && known == counters
        };
        let at = self.0.iter().position(is_same).unwrap_or_else(|| {
            let (at, new) = (self.1, (*counters, Profile::new(counters)));
            self.1 = (at + 1) % KEPT;
            if at < self.0.len() {
                self.0[at] = new
            } else {
                self.0.push(new)
            }
            at
        });
        &self.0[at].1
    }
}

/// A digest of a slice that belongs to no device. Its footprint is told by [`Extent`]s.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Profile {
    pub(super) serial: Serial,
    instructions: u64,
    issued: [f32; Class::COUNT],
    tensor: [f32; Tensor::COUNT],
    /// Work-items that are active in the mean warp instruction.
    pub(super) active_items: f32,
    /// The part of the instructions that ran inside loops without a barrier.
    pub(super) looped: f32,
    pub(super) path_instructions: f32,
    pub(super) path_depth: f32,
    pub(super) global_rounds: f32,
    pub(super) fresh_rounds: f32,
    pub(super) local_rounds: f32,
    pub(super) barriers: f32,
    pub(super) sectors_loaded: f32,
    /// Those that the fresh rounds wait for.
    pub(super) fresh_sectors: f32,
    /// The part of those that several warps ask for alike.
    pub(super) shared: f32,
    /// The part of all that asynchronous copies asked for.
    pub(super) copied: f32,
    pub(super) sectors_stored: f32,
    /// The part of the stores that leaves the unit, if all that may be joined are.
    pub(super) sent: f32,
    pub(super) lines_loaded: f32,
    pub(super) lines_stored: f32,
    pub(super) global_passes: f32,
    pub(super) local_passes: f32,
    pub(super) local_atomic_passes: f32,
    pub(super) local_atomic_tries: f32,
    /// Warp instructions beyond `instructions`.
    pub(super) slow_paths: f32,
    pub(super) constant_passes: f32,
    /// Lines that private accesses met beyond one each, and the sectors that they stored.
    pub(super) private_lines: f32,
    pub(super) private_sectors: f32,
    /// Global atomics, where those of a warp on different words of one sector count once.
    pub(super) sector_atomics: f32,
    /// Warps and work-items.
    pub(super) tallies: [[f32; 2]; TALLIES],
}

/// No count reaches 2^63, and a signed number converts in one instruction.
#[inline(always)]
fn float(count: u64) -> f32 {
    count.cast_signed() as f32
}

impl Profile {
    pub fn new(counters: &Counters) -> Profile {
        let instructions = counters.instructions();
        let ratio = |part: u64, whole: u64| float(part) / float(whole.max(1));
        // The fullest word of the fullest sector is known. By chance alone, about the square root
        // of the sectors have one as full.
        let atomic_instructions = counters.of(Class::GlobalAtomic);
        let repeats = float(counters.global_atomic_passes.saturating_sub(atomic_instructions));
        let sector_atomics = float(counters.sectors_updated)
            + repeats * ratio(counters.sectors_updated, atomic_instructions).sqrt();
        // A compiler merges and drops local accesses that the executor makes.
        let local_share = ratio(counters.of(Class::Local), counters.local_accesses).min(1.0);
        let of_tensor = |count: Tensor| counters.tensor[count as usize];
        let copied = ratio(of_tensor(Tensor::CopiedSectors), counters.sectors_loaded)
            .max(ratio(of_tensor(Tensor::Copies), counters.of(Class::GlobalLoad)))
            .min(1.0);
        let staggering = ratio(counters.staggered_eighths, counters.fresh_eighths).max(1.0);
        // A unit joins a warp's stores to the same sectors, if they go to few lines.
        let lines_each = ratio(counters.lines_stored, counters.of(Class::GlobalStore)).max(1.0);
        let again = ratio(counters.sectors_stored_again, counters.sectors_stored).min(1.0);
        let sent = 1.0 - again * (2.0 - lines_each / JOINED_LINES).clamp(0.0, 1.0);
        Profile {
            serial: Serial::next(),
            instructions,
            issued: counters.issued.map(float),
            tensor: counters.tensor.map(float),
            active_items: ratio(counters.item_instructions, instructions).min(32.0),
            looped: ratio(counters.looped_item_instructions, counters.item_instructions).min(1.0),
            path_instructions: float(counters.path_instructions),
            path_depth: float(counters.path_depth),
            global_rounds: float(counters.path_global_rounds),
            fresh_rounds: (float(counters.path_fresh_rounds) * staggering)
                .min(float(counters.path_global_rounds)),
            local_rounds: float(counters.path_local_rounds),
            barriers: float(counters.path_barriers),
            sectors_loaded: float(counters.sectors_loaded),
            fresh_sectors: (float(counters.fresh_eighths) / 8.0)
                .min(float(counters.sectors_loaded)),
            shared: ratio(counters.shared_eighths, counters.fresh_eighths),
            copied,
            sectors_stored: float(counters.sectors_stored),
            sent,
            lines_loaded: float(counters.lines.saturating_sub(counters.lines_stored)),
            lines_stored: float(counters.lines_stored),
            global_passes: float(counters.global_passes),
            local_passes: float(counters.local_passes) * local_share,
            local_atomic_passes: float(counters.local_atomic_passes),
            local_atomic_tries: float(counters.local_atomic_tries),
            slow_paths: float(counters.slow_path_instructions),
            constant_passes: float(counters.constant_passes),
            // Accesses to an array that a compiler turns into registers are not issued.
            private_lines: float(counters.extra_passes.min(32 * counters.of(Class::Private))),
            private_sectors: float(
                counters.private_sectors_stored.min(32 * counters.of(Class::Private)),
            ),
            sector_atomics,
            tallies: counters.tallies.map(|runs| runs.map(float)),
        }
    }

    /// Warp instructions of all classes.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }

    /// Warp instructions of one class.
    #[inline]
    pub(super) fn of(&self, class: Class) -> f32 {
        self.issued[class as usize]
    }

    /// The sectors that a warp's load asks for in each line.
    #[inline]
    pub(super) fn sectors_in_line(&self) -> f32 {
        (self.sectors_loaded / self.lines_loaded.max(1.0)).max(1.0)
    }

    #[inline]
    pub(crate) fn tensor(&self, count: Tensor) -> f32 {
        self.tensor[count as usize]
    }
}

/// What a group did up to its trigger, its wait or its end, since the last of those.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Part {
    pub profile: Profile,
    pub extents: SmallVec<[Extent; 4]>,
    /// Its share of the group's footprint.
    pub lists: Range<usize>,
    /// None for the last.
    pub until: Option<GridControl>,
}

/// Those of a launch's groups, with their extents. Most groups of a launch have the same profile.
#[derive(Debug, Default)]
pub(crate) struct Profiles {
    /// By group: its place in `distinct`, counted from 1, and its part of `extents`.
    groups: Vec<Option<(NonZeroU32, Range<u32>)>>,
    distinct: Vec<Profile>,
    extents: Vec<Extent>,
    /// Of the groups that trigger or wait.
    parts: FxHashMap<u32, Box<[Part]>>,
    part_count: usize,
}

impl Profiles {
    /// Sets those of `group`, which is one of `groups`.
    pub fn set(&mut self, group: u32, groups: u32, profile: &Profile, extents: &[Extent]) {
        const COMPARED: usize = 4;
        let mut recent = self.distinct.iter().enumerate().rev().take(COMPARED);
        let copy = recent.clone().find(|it| it.1.serial.0 == profile.serial.0);
        let index = copy
            .or_else(|| recent.find(|it| it.1 == profile))
            .map_or(self.distinct.len(), |it| it.0);
        if self.groups.is_empty() {
            self.groups = vec![None; groups as usize];
            self.extents.reserve_exact(groups as usize * extents.len());
            self.distinct.reserve_exact(1);
        }
        if index == self.distinct.len() {
            self.distinct.push(profile.clone());
        }
        let start = self.extents.len() as u32;
        self.extents.extend_from_slice(extents);
        let number = NonZeroU32::MIN.saturating_add(index as u32);
        self.groups[group as usize] = Some((number, start..self.extents.len() as u32));
    }

    #[inline]
    pub fn get(&self, group: u32) -> Option<(&Profile, &[Extent])> {
        let (number, part) = self.groups.get(group as usize)?.as_ref()?;
        let extents = &self.extents[part.start as usize..part.end as usize];
        Some((&self.distinct[number.get() as usize - 1], extents))
    }

    pub fn set_parts(&mut self, group: u32, parts: Vec<Part>) {
        self.part_count += parts.len();
        self.parts.insert(group, parts.into());
    }

    /// Whether any group triggers or waits.
    #[inline]
    pub fn has_parts(&self) -> bool {
        self.part_count > 0
    }

    /// None, unless `group` triggers or waits.
    #[inline]
    pub fn parts(&self, group: u32) -> &[Part] {
        if self.parts.is_empty() { &[] } else { self.parts.get(&group).map_or(&[], |it| it) }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.distinct[..])
            + size_of_val(&self.extents[..])
            + self.part_count * size_of::<Part>()
    }
}

/// Whatever the order in which the groups were set.
impl PartialEq for Profiles {
    fn eq(&self, other: &Profiles) -> bool {
        let mut equal = None;
        let is_same = |group: u32| match (self.get(group), other.get(group)) {
            (Some(own), Some(theirs)) => {
                let pair = Some([own.0, theirs.0].map(std::ptr::from_ref));
                own.1 == theirs.1
                    && (std::mem::replace(&mut equal, pair) == pair || own.0 == theirs.0)
            }
            (own, theirs) => own.is_none() && theirs.is_none(),
        };
        self.groups.len() == other.groups.len()
            && self.parts == other.parts
            && (0..self.groups.len() as u32).all(is_same)
    }
}
