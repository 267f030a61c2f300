//! From what a slice did, and where its bytes came from, to times in nanoseconds.

use dovetail_model::{Class, Shape, Tensor};

use super::extent::SECTOR;
use super::misses::Misses;
use super::path::{Latencies, Work};
use super::profile::Profile;
use super::tensor::TensorCores;
use crate::device::{Device, Rates};

const WARP: f32 = crate::device::occupancy::WARP as f32;
/// An integer division is bound by its special functions, and issues for this part of their time.
const DIVISION_ISSUE: f32 = 0.6;
/// Lines at other distances than the calibration's take so many times as long to look up.
const TAG_CONFLICTS: f32 = 1.3;
/// A load of a sector that other units keep storing to takes the shared cache as long as so many more,
/// since each store voids the copy in that cache's other part.
const CONTENDED_LOADS: f32 = 1.6;

/// How long a slice keeps each resource busy, and how long it waits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Times {
    pub path: f32,
    pub arithmetic: f32,
    pub accesses: f32,
    /// The unit's connection to the shared cache.
    pub port: f32,
    pub cache: f32,
    pub memory: f32,
}

/// A connection that is limited both in bytes and in requests.
#[derive(Clone, Copy, Debug)]
struct Channel {
    byte: f32,
    request: f32,
}

impl Channel {
    fn new(gbps: f64, requests_per_ns: f64) -> Channel {
        Channel { byte: (1.0 / gbps) as f32, request: (1.0 / requests_per_ns) as f32 }
    }

    #[inline]
    fn time(self, bytes: f32, requests: f32) -> f32 {
        (bytes * self.byte).max(requests * self.request)
    }
}

/// A device's rates, turned into nanoseconds for one thing each.
pub(super) struct Timing {
    /// For one work-item's instruction, in its own pipeline.
    class: [f32; Class::COUNT],
    tensor_cores: TensorCores,
    copy_passes: f32,
    /// The part of the shared cache's time for a load that an asynchronous copy saves.
    copy_saving: f32,
    issue: f32,
    /// For one pass over the banks.
    pass: f32,
    line: f32,
    constant: f32,
    latencies: Latencies,
    unit_loads: Channel,
    unit_stores: Channel,
    unit_memory: Channel,
    cache_loads: Channel,
    cache_stores: Channel,
    memory_loads: Channel,
    memory_stores: Channel,
    atomic: f32,
    atomic_serial: f32,
    float_atomic_serial: f32,
    atomic_block: f32,
}

impl Timing {
    pub fn new(device: &Device) -> Timing {
        let rates: &Rates = &device.rates;
        let cycles = |cycles: f64| (cycles / rates.clock_ghz) as f32;
        let mut class = [0.0; Class::COUNT];
        for (which, per_cycle) in [
            (Class::Integer, rates.integer_per_cycle),
            (Class::Multiply, rates.multiply_per_cycle),
            (Class::Divide, rates.divide_per_cycle),
            (Class::Float, rates.float_per_cycle),
            (Class::Double, rates.double_per_cycle),
            (Class::Special, rates.special_per_cycle),
            (Class::Convert, rates.convert_per_cycle),
            (Class::Barrier, rates.barrier_per_cycle),
            (Class::LocalAtomic, rates.local_atomic_per_cycle),
        ] {
            class[which as usize] = cycles(1.0 / per_cycle);
        }
        // `memory_gbps` is for as many bytes read as written.
        let read_gbps = device.memory_gbps * (1.0 + rates.memory_store_cost) / 2.0;
        Timing {
            class,
            tensor_cores: TensorCores::new(rates),
            copy_passes: rates.copy_passes as f32,
            copy_saving: match rates.cache_copy_gbps.is_finite() {
                true => (1.0 - rates.cache_load_gbps / rates.cache_copy_gbps).max(0.0) as f32,
                false => 0.0,
            },
            issue: cycles(1.0 / rates.issue_per_cycle),
            pass: WARP * cycles(1.0 / rates.access_per_cycle),
            line: cycles(1.0 / rates.lines_per_cycle),
            constant: cycles(1.0 / rates.constant_per_cycle),
            latencies: Latencies::new(device),
            unit_loads: Channel::new(rates.unit_load_gbps, rates.unit_loads_per_ns),
            unit_stores: Channel::new(rates.unit_store_gbps, rates.unit_stores_per_ns),
            unit_memory: Channel::new(rates.unit_memory_gbps, rates.unit_memory_loads_per_ns),
            cache_loads: Channel::new(rates.cache_load_gbps, rates.cache_loads_per_ns),
            cache_stores: Channel::new(rates.cache_store_gbps, rates.cache_stores_per_ns),
            memory_loads: Channel::new(read_gbps, rates.memory_loads_per_ns),
            memory_stores: Channel::new(
                read_gbps / rates.memory_store_cost,
                rates.memory_stores_per_ns,
            ),
            atomic: (1.0 / rates.atomics_per_ns) as f32,
            atomic_serial: rates.atomic_serial_ns as f32,
            float_atomic_serial: rates.float_atomic_serial_ns as f32,
            atomic_block: rates.atomic_block_bytes as f32,
        }
    }

    /// The least time in which memory moves a byte, one way or the other.
    pub fn memory_byte(&self) -> f32 {
        self.memory_loads.byte.min(self.memory_stores.byte)
    }

    /// Each time only grows with `misses`.
    #[inline]
    pub fn times(&self, shape: &Shape, profile: &Profile, misses: &Misses) -> Times {
        let kernel = &shape.kernel;
        // Each spilled word is stored once and loaded twice in a run through the code.
        let spills = profile.instructions() as f32 * 3.0 * kernel.spilled_bytes as f32
            / (4.0 * kernel.instructions.max(1) as f32);
        let (arithmetic, products) =
            (self.arithmetic(profile, spills), self.tensor_cores.busy(profile));
        let [own_accesses, accesses] = self.accesses(profile, misses, spills);
        let [inward, outward, cache] = self.transfers(shape, profile, misses, spills);
        let work = Work { arithmetic, products, own_accesses, accesses, inward, spills };
        Times {
            path: self.latencies.path(shape, (profile, misses), &work, &self.tensor_cores),
            arithmetic: arithmetic.max(products),
            accesses,
            port: inward.max(outward),
            cache,
            memory: misses.memory_read * self.memory_loads.byte
                + misses.memory_written * self.memory_stores.byte
                + self.memory_loads.time(misses.memory_loads * 64.0, misses.memory_loads)
                + self.memory_stores.time(misses.memory_stores * 64.0, misses.memory_stores),
        }
    }

    #[inline]
    fn pipeline(&self, profile: &Profile, class: Class) -> f32 {
        profile.of(class) * self.class[class as usize]
    }

    /// A warp pays for all its lanes.
    fn arithmetic(&self, profile: &Profile, spills: f32) -> f32 {
        use Class::*;
        let pipeline = |class| self.pipeline(profile, class);
        let issue = (profile.instructions() as f32 + spills + profile.slow_paths) * self.issue
            + DIVISION_ISSUE * pipeline(Divide);
        let pipelines = [Integer, Multiply, Float, Double, Barrier].map(pipeline);
        let special = pipeline(Special) + pipeline(Convert) + pipeline(Divide);
        let constants = profile.constant_passes * self.constant;
        constants.max(WARP * pipelines.into_iter().fold(issue.max(special), f32::max))
    }

    /// The time of the banks and tags: for the warps' own loads and stores, and with what tensor cores
    /// and copies take.
    fn accesses(&self, profile: &Profile, misses: &Misses, spills: f32) -> [f32; 2] {
        use Class::*;
        let lines = profile.lines_loaded + profile.lines_stored;
        // What a miss brings in takes a pass as well. A copy goes past the cache, to local memory.
        let fills = misses.fetched * (1.0 - profile.copied) / (4.0 * WARP);
        let copied = profile.copied * profile.sectors_loaded;
        let passes = (profile.global_passes - copied / 4.0)
            .max(profile.of(GlobalLoad) + profile.of(GlobalStore))
            + profile.of(GlobalAtomic)
            + fills;
        let own = (passes * self.pass)
            .max(TAG_CONFLICTS * lines * self.line * (1.0 - profile.copied))
            + (profile.local_passes + profile.of(Private) + spills) * self.pass
            + profile.private_lines * self.line
            + profile.local_atomic_passes * WARP * self.class[LocalAtomic as usize];
        // Sectors of which a copy takes only a part are written one by one.
        let whole = profile.tensor(Tensor::CopiedSectors).min(copied);
        let copy_passes = whole / 4.0 * self.copy_passes + (copied - whole);
        [own, own + (profile.tensor(Tensor::OperandPasses) + copy_passes) * self.pass]
    }

    /// The time of the unit's port, inward and outward, and of the shared cache.
    fn transfers(
        &self,
        shape: &Shape,
        profile: &Profile,
        misses: &Misses,
        spills: f32,
    ) -> [f32; 3] {
        // A miss asks for the sectors that its warp wants of one line.
        let line_bytes = SECTOR as f32 * profile.sectors_in_line();
        let requests = |bytes: f32, scattered: f32| {
            (bytes - scattered).max(0.0) / line_bytes.max(2.0 * SECTOR as f32)
                + scattered / SECTOR as f32
        };
        // Each spill moves a line.
        let private_loads = (profile.of(Class::Private) - profile.private_sectors / 4.0).max(0.0);
        let spilled = spills / 3.0;
        let reloaded = (2.0 * spilled + private_loads) * misses.private_lost;
        let sent = profile.sent + misses.unjoined;
        let fetched = misses.fetched + reloaded * 4.0 * WARP;
        let fetches = reloaded
            + requests(misses.fetched, misses.fetched_scattered).max(misses.fetched / line_bytes);
        let far_fetches = requests(misses.from_memory, misses.from_memory_scattered);
        // Private arrays lie in global memory. Where work-items' indices differ, each sector goes alone.
        let stored = (profile.sectors_stored * sent + profile.private_sectors + 4.0 * spilled)
            * SECTOR as f32;
        let stores = profile.lines_stored * sent
            + profile.private_sectors.min(2.0 * profile.private_lines)
            + spilled;
        let inward = self.unit_loads.time(fetched, fetches);
        let inward = inward.max(self.unit_memory.time(misses.from_memory, far_fetches));
        // The requests of loads leave by the same way.
        let outward = self.unit_stores.time(stored, stores + profile.sector_atomics)
            + fetches * self.unit_loads.request;
        let cache = self.cache_loads.time(fetched, fetches)
            * (1.0 - profile.copied * self.copy_saving)
            + misses.contended / line_bytes * CONTENDED_LOADS * self.cache_loads.request
            + self.cache_stores.time(stored, stores);
        [inward, outward, cache + profile.sector_atomics * self.atomic(shape, misses.atomic_range)]
    }

    /// The shared cache's time for an atomic on one sector, among others across `range` bytes.
    fn atomic(&self, shape: &Shape, range: f32) -> f32 {
        if range == 0.0 {
            return self.atomic;
        }
        let in_sector = if shape.kernel.float_atomics { self.float_atomic_serial } else { 0.0 };
        let among = |bytes: f32| (range / bytes).ceil();
        let serial = self.atomic_serial / among(self.atomic_block);
        self.atomic.max(serial).max(in_sector / among(SECTOR as f32))
    }
}
