//! The cost model of one device: from a group's activity, through the caches, to its demand.

use dovetail_model::{Access, BufferId, Shape, Span, Time, UnitId};

use super::bursts::grown;
use super::cpu::{Cpu, CpuTimes};
use super::demand::{Activity, Demand, Traffic};
use super::extent::{Extent, SECTOR};
use super::first_reads::{FirstReads, Found};
use super::memo::Memo;
use super::misses::{Crowding, Misses, Passage, misses};
use super::profile::Profile;
use super::shared_cache::SharedCache;
use super::timing::{Times, Timing};
use super::unit_cache::UnitCache;
use crate::device::Device;

/// Local memory leaves a unit at least this part of its cache.
const LEAST_CACHE_SHARE: f32 = 0.125;

/// The cost model of one device during one pass.
pub(crate) struct CostModel {
    timing: Timing,
    shared_cache: SharedCache,
    first_reads: FirstReads,
    /// Grown on demand, since a device may have a million units.
    unit_caches: Vec<UnitCache>,
    unit_cache_bytes: f32,
    cache_bytes: f32,
    /// For each buffer: the last launch with atomics on it, and their lowest and highest address.
    atomic_ranges: Vec<(u32, u32, u32)>,
    /// The last launch that was priced, its groups, and those for each unit.
    last_launch: (Option<u32>, f32, f32),
    /// By launch: the slices that have been priced.
    started: Vec<u32>,
    transfers: u32,
    /// Of the latest slice.
    passages: Vec<Passage>,
    memo: Memo,
    units: f32,
    /// Without `lockstep`. It takes the place of `timing` and `unit_caches`.
    cpu: Option<Box<Cpu>>,
    queueing: f32,
    group_ns: f32,
    cold_start_ns: f32,
    kernel_scales: Vec<(String, f64)>,
}

impl CostModel {
    pub fn new(device: &Device) -> CostModel {
        let rates = &device.rates;
        CostModel {
            timing: Timing::new(device),
            shared_cache: SharedCache::new(device),
            first_reads: FirstReads::new(rates),
            unit_caches: Vec::new(),
            unit_cache_bytes: rates.unit_cache_bytes as f32,
            cache_bytes: rates.cache_bytes as f32,
            atomic_ranges: Vec::new(),
            last_launch: (None, 0.0, 0.0),
            started: Vec::new(),
            transfers: 0,
            passages: Vec::new(),
            memo: Memo::default(),
            units: device.units as f32,
            cpu: (!rates.lockstep).then(|| Box::new(Cpu::new(device))),
            queueing: rates.queueing as f32,
            group_ns: device.group.ns() as f32,
            cold_start_ns: rates.cold_start.ns() as f32,
            kernel_scales: rates.kernel_scales.clone(),
        }
    }

    /// The demand of a slice of `launch` that starts now on `unit`, which holds `per_unit` of its
    /// groups at most.
    pub fn demand(
        &mut self,
        shape: &Shape,
        launch: u32,
        per_unit: u32,
        activity: Activity<'_>,
        unit: UnitId,
    ) -> Demand {
        if let Some(cpu) = &mut self.cpu {
            let Activity { profile, extents, footprint } = activity;
            let cache = &mut self.shared_cache;
            let times = cpu.times((shape, launch), (profile, extents, footprint), cache);
            return self.on_cpu(shape, profile, &times);
        }
        if self.last_launch.0 != Some(launch) {
            let groups = shape.range.groups() as f32;
            self.last_launch = (Some(launch), groups, (groups / self.units).ceil());
        }
        let (groups, on_unit) = (self.last_launch.1, self.last_launch.2.min(per_unit as f32));
        let on_device = groups.min(on_unit * self.units);
        let started = grown(&mut self.started, launch as usize);
        let is_cold = (*started as f32) < on_device && !activity.extents.is_empty();
        *started += u32::from(is_cold);
        let capacity = (self.unit_cache_bytes - on_unit * shape.local_bytes() as f32)
            .max(self.unit_cache_bytes * LEAST_CACHE_SHARE);
        let crowding = Crowding { on_unit, on_device, capacity, is_cold };
        self.pass_caches(launch, crowding, activity, unit);
        self.memo.find(shape, crowding, activity, &self.passages).unwrap_or_else(|| {
            let demand = self.demand_after(shape, crowding, activity, &self.passages);
            self.memo.keep(demand);
            demand
        })
    }

    #[inline(never)]
    fn demand_after(
        &self,
        shape: &Shape,
        crowding: Crowding,
        activity: Activity<'_>,
        passages: &[Passage],
    ) -> Demand {
        let (misses, traffic) = misses(shape, crowding, activity, passages, self.cache_bytes);
        let mut times = self.timing.times(shape, activity.profile, &misses);
        if crowding.is_cold {
            times.path += self.cold_start_ns;
        }
        // Warps that meet at barriers queue as one.
        let warps = shape.range.items_per_group().div_ceil(32) as f32;
        let apart = if activity.profile.barriers > 0.0 { 1.0 } else { warps };
        let stretch = self.stretch(&times, apart, crowding.on_unit, crowding.on_device);
        Demand { traffic, ..self.scaled(shape, &times, stretch) }
    }

    /// No more than [`CostModel::demand`] gives, in each part, whatever the caches hold.
    pub fn best_case(&self, shape: &Shape, profile: &Profile) -> Demand {
        match &self.cpu {
            Some(cpu) => self.on_cpu(shape, profile, &cpu.best_case(shape, profile)),
            None => self.scaled(shape, &self.timing.times(shape, profile, &Misses::default()), 1.0),
        }
    }

    /// Notes that a write, copy or fill went to `span` of `buffer`, through the shared cache.
    pub fn transferred(&mut self, buffer: BufferId, span: Span, is_upload: bool) {
        match is_upload {
            true => self.first_reads.note_upload(buffer, span),
            false => self.first_reads.note_write(buffer, span),
        }
        self.transfers += 1;
        self.shared_cache.write(buffer, span, u32::MAX - self.transfers);
    }

    /// Says whether the shared cache holds every buffer whole, so that it need not track them.
    pub fn set_cache_holds_everything(&mut self, holds: bool) {
        self.shared_cache.set_holds_everything(holds);
    }

    /// Fills the shared cache with what a run touched last. `accesses` go from its end to its start.
    pub fn preload_cache(&mut self, accesses: impl Iterator<Item = Access>) {
        self.shared_cache.preload(accesses);
    }

    /// No group's byte takes memory less than so many nanoseconds.
    pub fn least_byte_time(&self) -> f64 {
        let scale = self.kernel_scales.iter().map(|(_, scale)| *scale).fold(1.0, f64::min);
        f64::from(self.timing.memory_byte()) * scale
    }

    #[inline]
    pub fn has_kernel_scales(&self) -> bool {
        !self.kernel_scales.is_empty()
    }

    /// The factor that `kernel_times` puts on the times of the kernel of `shape`.
    #[inline]
    pub fn kernel_scale(&self, shape: &Shape) -> f64 {
        let scale = self.kernel_scales.iter().find(|(name, _)| *name == shape.kernel.name);
        scale.map_or(1.0, |(_, scale)| *scale)
    }

    fn on_cpu(&self, shape: &Shape, profile: &Profile, times: &CpuTimes) -> Demand {
        let scale = self.kernel_scale(shape);
        let time = |ns: f32| Time::from_ns(f64::from(ns) * scale);
        let [arithmetic, accesses, port, cache, memory] = times.busy;
        let sectors = profile.sectors_loaded + profile.sectors_stored + profile.sector_atomics;
        let requested = (sectors * SECTOR as f32) as u64;
        let left = (times.moved[0] as u64).min(requested);
        let far = (times.moved[1] as u64).min(left);
        Demand {
            alone: time(times.alone),
            unit: time(arithmetic.max(accesses).max(port)),
            cache: time(cache),
            memory: time(memory),
            traffic: Traffic {
                requested,
                unit_cache: requested - left,
                shared_cache: left - far,
                memory: far,
            },
            busy: times.busy.map(|ns| ns * scale as f32),
        }
    }

    fn scaled(&self, shape: &Shape, times: &Times, stretch: f32) -> Demand {
        let scale = self.kernel_scale(shape);
        let factor = f64::from(stretch) * scale;
        let time = |ns: f32| Time::from_ns(f64::from(ns) * factor);
        let unit = times.arithmetic.max(times.accesses).max(times.port);
        Demand {
            alone: time(times.path.max(unit).max(times.cache).max(times.memory)),
            unit: time(unit),
            cache: time(times.cache),
            memory: time(times.memory),
            traffic: Traffic::default(),
            busy: [times.arithmetic, times.accesses, times.port, times.cache, times.memory]
                .map(|ns| ns * scale as f32),
        }
    }

    /// The engine ends a group at the latest of its limits, as if they overlapped perfectly. Requests
    /// come in bursts, so each limit that is near the tightest one adds some queueing.
    fn stretch(&self, times: &Times, apart: f32, on_unit: f32, on_device: f32) -> f32 {
        // Nothing queues behind itself.
        let others = |time: f32, groups: f32, each: f32| time * (groups - 1.0 / each.max(1.0));
        let beyond = others(times.cache.max(times.memory), on_device, apart);
        let limits = [
            times.path + self.group_ns,
            others(times.arithmetic, on_unit, apart / 4.0),
            others(times.accesses, on_unit, apart),
            others(times.port, on_unit, apart).max(beyond),
        ];
        let tightest = limits.into_iter().fold(f32::MIN_POSITIVE, f32::max);
        let nearness: f32 = limits.iter().map(|limit| (limit / tightest).powi(4)).sum();
        1.0 + self.queueing * (nearness - 1.0).max(0.0).sqrt()
    }

    #[inline(always)]
    fn pass_caches(
        &mut self,
        launch: u32,
        Crowding { on_unit, capacity, .. }: Crowding,
        Activity { extents, footprint, .. }: Activity<'_>,
        unit: UnitId,
    ) {
        self.passages.clear();
        if capacity > 0.0 && self.unit_caches.len() <= unit.index() {
            self.unit_caches.resize(unit.index() + 1, UnitCache::default());
        }
        self.unit_caches.get_mut(unit.index()).into_iter().for_each(UnitCache::start_group);
        for extent in extents {
            let Found { far, evicted, is_contended } =
                self.first_reads.touch(extent, footprint, launch);
            // A GPU's stores and atomics always go on to the shared cache.
            let [held, arrived] = match capacity > 0.0 && !extent.atomic && !is_contended {
                true => self.unit_caches[unit.index()].touch(extent, launch, capacity, on_unit),
                false => [0.0; 2],
            };
            let wanted = if extent.stored { 1.0 } else { 1.0 - held };
            let missed = self.shared_cache.touch(extent, footprint, wanted, launch);
            let atomic_range = if extent.atomic { self.atomic_range(extent, launch) } else { 0.0 };
            self.passages.push(Passage {
                held,
                arrived,
                missed,
                evicted,
                far,
                atomic_range,
                is_contended,
            });
        }
    }

    /// The bytes across which the atomics of `launch` on the buffer of `extent` have spread so far.
    fn atomic_range(&mut self, extent: &Extent, launch: u32) -> f32 {
        if self.atomic_ranges.len() <= extent.buffer.index() {
            self.atomic_ranges.resize(extent.buffer.index() + 1, (launch, u32::MAX, 0));
        }
        let range = &mut self.atomic_ranges[extent.buffer.index()];
        let (start, end) = if range.0 == launch { (range.1, range.2) } else { (u32::MAX, 0) };
        *range = (launch, start.min(extent.start), end.max(extent.end));
        (range.2 - range.1) as f32
    }
}
