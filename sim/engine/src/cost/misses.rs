//! What a slice's accesses found in the caches.

use dovetail_model::Shape;

use super::demand::{Activity, Traffic};
use super::extent::{Extent, SECTOR};

/// An extent has no gaps if its bursts hold at most so many times its bytes.
const DENSE: f32 = 1.3;
/// The sectors of a line, and of a burst of memory.
const LINE_SECTORS: f32 = 4.0;
const BURST_SECTORS: f32 = 2.0;

/// How an extent has fared in the caches.
#[derive(Clone, Copy)]
pub(super) struct Passage {
    /// The part of it that other groups of the unit have asked for, and the part that has arrived.
    pub held: f32,
    pub arrived: f32,
    /// The bytes that came from memory.
    pub missed: f32,
    /// Those that had to be read from there since an upload left them there.
    pub evicted: f32,
    /// The part of it that lies in the far part of the shared cache alone.
    pub far: f32,
    /// The bytes across which the atomics of its launch have spread so far.
    pub atomic_range: f32,
    /// Whether it updates parts of sectors whose other parts other groups update.
    pub is_contended: bool,
}

/// The company that a group has.
#[derive(Clone, Copy)]
pub(super) struct Crowding {
    pub on_unit: f32,
    pub on_device: f32,
    /// The bytes that local memory leaves of the unit's cache.
    pub capacity: f32,
    /// Whether the group is among the first of its launch.
    pub is_cold: bool,
}

/// What passed the caches. The default is the best case: every load hits in the unit.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Misses {
    /// Bytes that loads fetched from beyond the unit.
    pub fetched: f32,
    /// The part of them that lay scattered.
    pub fetched_scattered: f32,
    /// The part of them that no fresh load accounts for: gathers, and what was loaded and lost again.
    pub unforeseen: f32,
    /// Bytes that another group on the unit was still fetching. They cost latency and no bandwidth.
    pub awaited: f32,
    /// The part of `fetched` that other groups keep storing to.
    pub contended: f32,
    /// The part of the private arrays and spilled registers that the unit's cache cannot hold.
    pub private_lost: f32,
    /// The part of the stores that might have been joined with others, but went to other sectors.
    pub unjoined: f32,
    /// The part of `fetched` that came from the far part of the shared cache.
    pub from_far: f32,
    /// The part of `fetched` that came from memory, and the scattered part of that.
    pub from_memory: f32,
    pub from_memory_scattered: f32,
    /// The part of `from_memory` that no earlier load has brought into the shared cache with its burst.
    pub first_of_bursts: f32,
    /// Bytes that memory read and wrote in streams.
    pub memory_read: f32,
    pub memory_written: f32,
    /// Bursts that it read and wrote at random.
    pub memory_loads: f32,
    pub memory_stores: f32,
    /// Bytes between the lowest and the highest address of the launch's atomics. 0 if unknown.
    pub atomic_range: f32,
}

fn is_updated(extent: &Extent) -> bool {
    extent.loaded && extent.stored && !extent.atomic
}

/// The most that stores of so many `bytes` can have changed of the extents that are also loaded.
fn changed_share(bytes: f32, extents: &[Extent]) -> f32 {
    let only_stored: f32 =
        extents.iter().filter(|it| it.stored && !it.loaded).map(|it| it.bytes).sum();
    let updated: f32 = extents.iter().filter(|it| is_updated(it)).map(|it| it.bytes).sum();
    ((bytes - only_stored) / updated.max(1.0)).clamp(0.0, 1.0)
}

/// What `passages`, one for each extent, come to.
pub(super) fn misses(
    shape: &Shape,
    Crowding { on_unit, on_device, capacity, .. }: Crowding,
    Activity { profile, extents, .. }: Activity<'_>,
    passages: &[Passage],
    shared_capacity: f32,
) -> (Misses, Traffic) {
    let mut misses = Misses::default();
    let line_sectors = profile.sectors_in_line();
    let changed = changed_share(profile.sectors_stored * SECTOR as f32, extents);
    let (mut distinct, mut memory, mut table, mut only_loaded) = (0.0, 0.0, 0.0, 0.0);
    for (extent, passage) in extents.iter().zip(passages) {
        let Passage { held, arrived, missed, evicted, atomic_range, .. } = *passage;
        let read = missed.max(evicted.min(extent.burst_bytes));
        let far = read / extent.burst_bytes * extent.bytes;
        let near = extent.bytes * (1.0 - held);
        memory += far;
        let scattered = f32::from(extent.scattered);
        if extent.loaded {
            distinct += extent.bytes;
            table += if extent.scattered { extent.bytes } else { 0.0 };
            misses.fetched += near;
            misses.contended += near * f32::from(passage.is_contended);
            misses.awaited += extent.bytes * (held - arrived);
            only_loaded += near * f32::from(!extent.stored);
            misses.fetched_scattered += near * scattered;
            // A far line comes whole, and so does a burst of memory. Of data without gaps, only
            // the first load that goes to either waits for that.
            let is_dense = extent.burst_bytes < DENSE * extent.bytes && !extent.scattered;
            let first =
                |sectors: f32| if is_dense { (line_sectors / sectors).min(1.0) } else { 1.0 };
            misses.from_far += (near - far).max(0.0) * passage.far * first(LINE_SECTORS);
            misses.first_of_bursts += far.min(near) * first(BURST_SECTORS);
            misses.from_memory += far.min(near);
            misses.from_memory_scattered += far.min(near) * scattered;
        }
        let written = match is_updated(extent) {
            true => changed,
            false => f32::from(extent.stored || extent.atomic),
        };
        if extent.scattered {
            misses.memory_stores += read / 64.0 * written;
            misses.memory_loads += read / 64.0 * (1.0 - written);
        } else {
            let is_read = extent.loaded || extent.atomic || extent.partial;
            misses.memory_read += read * f32::from(is_read);
            misses.memory_written += missed * written;
        }
        misses.atomic_range += atomic_range;
    }

    // A group that asks for a sector again finds it in the unit, unless the lines that the
    // unit's warps are working on do not fit there.
    let asked = profile.sectors_loaded * SECTOR as f32;
    let warps = shape.range.items_per_group().div_ceil(32) as f32 * on_unit;
    let lines_each = profile.lines_loaded / profile.of(dovetail_model::Class::GlobalLoad).max(1.0);
    let in_use = (warps * lines_each * 128.0).min(distinct * on_unit);
    // A table that is read at random is of use only as far as all of it fits.
    let in_use = in_use.max(table);
    let lost = if capacity > 0.0 { (1.0 - capacity / in_use).max(0.0) } else { 1.0 };
    let again = (asked - distinct).max(0.0) * lost;
    let beyond_fresh = only_loaded - profile.fresh_sectors * SECTOR as f32;
    misses.unforeseen = beyond_fresh.max(misses.fetched_scattered) + again;
    misses.fetched = (misses.fetched + again).min(asked);
    let stored: f32 = extents.iter().filter(|it| it.stored).map(|it| it.bytes).sum();
    let least_sent = stored / (profile.sectors_stored * SECTOR as f32).max(stored).max(1.0);
    misses.unjoined = (least_sent - profile.sent).max(0.0);

    // Of an array, only what has been stored is in use.
    let lanes = 32.0 * shape.range.items_per_group().div_ceil(32) as f32;
    let arrays =
        (lanes * shape.kernel.private_bytes as f32).min(profile.private_sectors * SECTOR as f32);
    let private = arrays + lanes * shape.kernel.spilled_bytes as f32;
    misses.private_lost = (1.0 - capacity / (in_use + private * on_unit).max(1.0)).max(0.0);
    let written_back = arrays * (1.0 - shared_capacity / (private * on_device).max(1.0)).max(0.0);
    misses.memory_written += written_back;
    let sent = (profile.sectors_stored + profile.sector_atomics) * SECTOR as f32;
    let requested = (asked + sent) as u64;
    let left = ((misses.fetched + sent) as u64).min(requested);
    let memory = (memory as u64).min(left);
    (
        misses,
        Traffic { requested, unit_cache: requested - left, shared_cache: left - memory, memory },
    )
}
