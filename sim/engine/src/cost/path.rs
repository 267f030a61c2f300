//! The time of a group that has its unit to itself: what its slowest warp waits for.

use dovetail_model::{Class, Shape, Tensor};

use super::extent::SECTOR;
use super::misses::Misses;
use super::profile::Profile;
use super::tensor::TensorCores;
use crate::device::Device;

const WARP: f32 = crate::device::occupancy::WARP as f32;
/// Each further word of a load from the constant cache delays its warp by so many passes.
const CONSTANT_PASS: f32 = 11.0;
/// The loads of a round whose chances to come from memory are independent, unless they are gathers.
const FAR_CHANCES: f32 = 2.0;
/// Each further line of a round adds this part of a chance to lie in the far part of the shared
/// cache, since neighbouring lines mostly lie in the same.
const FAR_LINES: f32 = 0.15;
/// In so many rounds, some warp at the edge of its group misses what the others find.
const EDGE_ROUNDS: f32 = 16.0;
/// Spills for each wait for those that are loads.
const SPILLS_IN_A_ROUND: f32 = 12.0;
/// In dependent instructions: a try of a loop of exchanges beside its two accesses, and an instruction
/// of a division's slow path.
const TRY_DEPTH: f32 = 10.0;
const SLOW_PATH_DEPTH: f32 = 1.1;
/// Within a group, `queueing` times this comes between its latency and its throughput.
const OWN_QUEUEING: f32 = 1.1;

/// How long a slice keeps the parts of its unit busy.
pub(super) struct Work {
    pub arithmetic: f32,
    pub products: f32,
    /// The banks and tags: for the warps' own loads and stores, and for all.
    pub own_accesses: f32,
    pub accesses: f32,
    /// The port, for what is loaded.
    pub inward: f32,
    /// Warp instructions that spill a register or load it again.
    pub spills: f32,
}

/// A device's latencies, in nanoseconds.
pub(super) struct Latencies {
    /// One warp has the arithmetic of one partition, and the passes over the banks of two.
    partitions: f32,
    lone_passes: f32,
    queueing: f32,
    lone_issue: f32,
    arithmetic: f32,
    barrier: f32,
    /// A pass over the banks.
    pass: f32,
    local: f32,
    unit_cache: f32,
    /// What a miss in the unit's cache adds, and what a miss in the shared one adds to that.
    cache_delay: f32,
    memory_delay: f32,
    /// What the far part of the shared cache adds.
    far_delay: f32,
    /// How much longer each of those is for the slowest of 32 loads.
    spread: f32,
    memory_spread: f32,
}

/// Nearly the chance that any of so many `tries` happens, if each has `chance`.
#[inline]
fn any_of(chance: f32, tries: f32) -> f32 {
    chance * tries / (1.0 + chance * (tries - 1.0))
}

/// `part` over `whole`, at most 1. Nothing of nothing is 0.
#[inline]
fn share(part: f32, whole: f32) -> f32 {
    (part / whole.max(f32::MIN_POSITIVE)).min(1.0)
}

impl Latencies {
    pub fn new(device: &Device) -> Latencies {
        let (rates, partitions) = (&device.rates, device.register_partitions as f32);
        let cycles = |cycles: f64| (cycles / rates.clock_ghz) as f32;
        let cache = rates.cache_latency.max(rates.unit_cache_latency);
        Latencies {
            partitions,
            lone_passes: (partitions / 2.0).max(1.0),
            queueing: OWN_QUEUEING * rates.queueing as f32,
            lone_issue: cycles(rates.lone_issue_cycles),
            arithmetic: cycles(rates.arithmetic_cycles),
            barrier: cycles(rates.barrier_cycles),
            pass: WARP * cycles(1.0 / rates.access_per_cycle),
            local: rates.local_latency.ns() as f32,
            unit_cache: rates.unit_cache_latency.ns() as f32,
            cache_delay: (cache - rates.unit_cache_latency).ns() as f32,
            memory_delay: (rates.memory_latency - cache).ns() as f32,
            far_delay: rates.remote_latency.ns() as f32,
            spread: rates.latency_spread as f32,
            memory_spread: rates.memory_latency_spread.max(rates.latency_spread) as f32,
        }
    }

    #[inline]
    pub fn path(
        &self,
        shape: &Shape,
        (profile, misses): (&Profile, &Misses),
        work: &Work,
        tensor_cores: &TensorCores,
    ) -> f32 {
        let warps = shape.range.items_per_group().div_ceil(32) as f32;
        let reloads = work.spills / (warps * SPILLS_IN_A_ROUND);
        let global = self.global_waits(warps, profile, misses)
            + reloads * (self.unit_cache + misses.private_lost * self.cache_delay);
        let beyond_one = |passes: f32, class| (passes - profile.of(class)).max(0.0) / warps;
        let conflicts = beyond_one(profile.local_passes, Class::Local)
            .min(profile.local_rounds * WARP)
            * self.lone_passes
            + beyond_one(profile.constant_passes, Class::Constant) * CONSTANT_PASS;
        let private = profile.of(Class::Private);
        let private_misses =
            misses.private_lost * share(private, private + profile.of(Class::Local));
        let local = profile.local_rounds * (self.local + private_misses * self.cache_delay)
            + conflicts * self.pass
            + profile.local_atomic_tries / warps * (2.0 * self.local + TRY_DEPTH * self.arithmetic);
        let barriers = profile.barriers * self.barrier;
        let own = (profile.path_instructions * self.lone_issue)
            .max(profile.path_depth * self.arithmetic)
            + profile.slow_paths
                * share(profile.path_instructions, profile.instructions() as f32)
                * SLOW_PATH_DEPTH
                * self.arithmetic;
        // Warps that meet at barriers go at the pace of all their work together.
        let has_barriers = profile.barriers > 0.0;
        let together =
            |lone: f32| if has_barriers { (lone / warps).max(1.0) } else { lone / warps };
        let arithmetic = work.arithmetic * together(self.partitions);
        let accesses = work.accesses * together(self.lone_passes);
        let inward = work.inward * (1.0 - profile.copied) * together(1.0);
        let path = if work.products > 0.0 {
            let other = tensor_cores.beside(own, arithmetic, work.own_accesses * together(1.0));
            let products = tensor_cores.path(profile, warps, work.products, [other, barriers]);
            global + local + inward + products.max(work.accesses * together(1.0))
        } else {
            // After a barrier all warps wait at the same time, so nothing of the group hides it.
            let met = share(profile.barriers, profile.global_rounds);
            let exposed = barriers
                + (global + inward) * met
                + local * share(profile.barriers, profile.local_rounds);
            let all = barriers + global + inward + local + own;
            // The banks serve those loads meanwhile.
            let accesses = accesses - met * inward.min(profile.global_passes * self.pass);
            exposed + self.overlapped(all - exposed, arithmetic.max(accesses))
        };
        // Asynchronous copies are under way while the group works.
        let asked = profile.sectors_loaded * SECTOR as f32;
        let copy = self.unit_cache
            + share(misses.fetched, asked) * self.cache_delay
            + share(misses.from_memory, asked) * self.memory_delay;
        path.max(profile.tensor(Tensor::CopyRounds) / warps * copy + work.inward * profile.copied)
    }

    /// The time of two things that hide each other, though not quite.
    #[inline]
    fn overlapped(&self, a: f32, b: f32) -> f32 {
        a.max(b) + self.queueing * a.min(b) * share(a.min(b), a.max(b))
    }

    /// The rounds of global loads, each of which lasts as long as its slowest load.
    #[inline]
    fn global_waits(&self, warps: f32, profile: &Profile, misses: &Misses) -> f32 {
        let (rounds, sector) = (profile.global_rounds, SECTOR as f32);
        if rounds == 0.0 {
            return 0.0;
        }
        let loads = profile.of(Class::GlobalLoad);
        // Warps that share their data go in step, so all of them wait for the miss that one makes.
        let atomics = profile.sector_atomics * sector;
        let sharing = 1.0 + (warps - 1.0) * profile.shared.max(share(EDGE_ROUNDS, rounds));
        let waiting = sharing.max(loads / (warps * rounds));
        let fresh = profile.fresh_rounds
            * share(
                waiting * (misses.fetched + misses.awaited + atomics),
                profile.fresh_sectors * sector + atomics,
            );

        let other_rounds = rounds - profile.fresh_rounds;
        let other_sectors = profile.sectors_loaded - profile.fresh_sectors;
        let scattered = share(misses.fetched_scattered, misses.fetched);
        let gathered = scattered * (other_sectors / (warps * other_rounds).max(1.0) - 1.0).max(0.0);
        let chance = share(misses.unforeseen, other_sectors * sector);
        let missing = fresh + other_rounds * any_of(chance, 1.0 + gathered);

        // A group waits for its slowest warp at each barrier, and at its end.
        let lines = misses.fetched * share(profile.lines_loaded, profile.sectors_loaded) / sector;
        let meeting = 1.0 + (warps - 1.0) * share(profile.barriers + 1.0, rounds);
        let side_by_side = (lines * meeting / (warps * missing).max(1.0)).clamp(1.0, WARP);
        let many = (side_by_side.sqrt() - 1.0) / (WARP.sqrt() - 1.0);
        let far = any_of(share(misses.first_of_bursts, misses.fetched), FAR_CHANCES + gathered);
        let remote = any_of(
            share(misses.from_far, misses.fetched),
            1.0 + FAR_LINES * (side_by_side - 1.0) + gathered,
        );
        let delay = self.cache_delay * (1.0 + many * self.spread)
            + (1.0 - far) * remote * self.far_delay
            + far * self.memory_delay * (1.0 + many * self.memory_spread);
        // A miss hides the conflicts of all but the first load of its round.
        let conflicts = (profile.global_passes - loads - profile.of(Class::GlobalStore)).max(0.0)
            / (warps * rounds);
        let conflicts = conflicts * (rounds - missing) + conflicts.min(WARP) * missing;
        rounds * self.unit_cache + conflicts * self.lone_passes * self.pass + missing * delay
    }
}
