//! Loads, stores and atomics: each is checked, made, counted and added to the footprint.
//!
//! An access whose lanes all lie inside one object is made whole, by its [`Pattern`]. Any other is
//! made the plain way, work-item by work-item: one that faults, reaches several objects, or is part
//! of a turn that may be idle.

use dovetail_model::{AccessKind, Counters, Region};

use super::active::Active;
use super::atomics::{self, Update};
use super::copy;
use super::footprint::Footprint;
use super::pattern::{Pattern, SPARSE, Window, Windows, scatter};
use super::spaces::Spaces;
use super::split::Split;
use super::traffic::{Analyser, Counted, Traffic};
use crate::accelerators::{Accelerator, Switches};
use crate::address_map::{Location, Request, Store};
use crate::bytecode::{Extend, Site};
use crate::bytes::read_bits;
use crate::halt::{Admission, Halt, Step};
use crate::launch::Launch;
use crate::target::Strays;
use crate::warp::{WARP, Warp, bits, vectorised};

/// A group with more gives up running ahead.
const MOST_DEFERRED: usize = 1 << 20;

/// Memory, and all that notes what a slice does with it.
pub struct MemoryUnit<'a> {
    pub launch: &'a Launch,
    pub strays: &'a mut Strays,
    pub windows: &'a mut Windows,
    pub spaces: Spaces<'a>,
    pub footprint: &'a mut Footprint,
    pub counters: &'a mut Counters,
    pub traffic: &'a mut Analyser,
    /// Where each lane of a scattered access goes. It has room for two accesses.
    pub offsets: &'a mut [Warp],
    pub admission: Admission,
    /// Where a group that runs ahead leaves its updates of global memory.
    pub deferred: Option<&'a mut Vec<Update>>,
    pub switches: &'a Switches,
}

impl MemoryUnit<'_> {
    #[inline(never)]
    pub fn load(&mut self, site: &Site, split: &mut Split) -> Step {
        vectorised(
            split.registers.simd,
            #[inline(always)]
            move || {
                let Some(window) = self.window(site, split) else {
                    return self.item_by_item(site, split);
                };
                // Each arm gets a copy of the code for its pattern alone.
                match Pattern::regular(
                    site,
                    &window,
                    &split.registers,
                    &mut split.active,
                    self.switches,
                ) {
                    Some(Pattern::Uniform(at)) => {
                        self.load_whole(site, window.store, &Pattern::Uniform(at), split)
                    }
                    Some(Pattern::Strided(rows)) => {
                        self.load_whole(site, window.store, &Pattern::Strided(rows), split)
                    }
                    _ if self.gather_sparse(site, &window, split) => Ok(()),
                    _ if self.scatter(site, &window, split) => {
                        self.load_whole(site, window.store, &Pattern::Scattered, split)
                    }
                    _ => self.item_by_item(site, split),
                }
            },
        )
    }

    #[inline(always)]
    fn load_whole(
        &mut self,
        site: &Site,
        store: Store,
        pattern: &Pattern,
        split: &mut Split,
    ) -> Step {
        self.admit(store)?;
        let Some(bytes) = self.spaces.bytes(store) else {
            return self.access_private(site, *pattern, split);
        };
        copy::load(site, pattern, bytes, &mut split.registers, &split.active, self.offsets);
        self.observe(site, store, pattern, &split.active);
        Ok(())
    }

    #[inline(never)]
    pub fn store(&mut self, site: &Site, split: &mut Split) -> Step {
        vectorised(
            split.registers.simd,
            #[inline(always)]
            move || match self.locate(site, split) {
                Some((Store::Private, pattern)) => self.access_private(site, pattern, split),
                Some((store, Pattern::Uniform(at))) => {
                    self.store_whole(site, store, &Pattern::Uniform(at), split)
                }
                Some((store, Pattern::Strided(rows))) => {
                    self.store_whole(site, store, &Pattern::Strided(rows), split)
                }
                Some((store, Pattern::Scattered)) => {
                    self.store_whole(site, store, &Pattern::Scattered, split)
                }
                None => self.item_by_item(site, split),
            },
        )
    }

    #[inline(always)]
    fn store_whole(
        &mut self,
        site: &Site,
        store: Store,
        pattern: &Pattern,
        split: &mut Split,
    ) -> Step {
        self.admit(store)?;
        if let Some(bytes) = self.spaces.bytes_mut(store) {
            copy::store(site, pattern, bytes, &mut split.registers, &split.active, self.offsets);
        }
        self.observe(site, store, pattern, &split.active);
        Ok(())
    }

    /// The load that is the first of `sites`, and the store that is the second. Their bytes go straight
    /// from a buffer to local memory if they can.
    #[inline(never)]
    pub fn forward(&mut self, sites: &[Site], split: &mut Split) -> Step {
        let (load, store, warps) = (&sites[0], &sites[1], split.registers.warps);
        if let Some((Store::Local, targets)) = self.locate(store, split) {
            targets.expand(&split.active, self.offsets);
            self.offsets.copy_within(..warps, warps);
            if let Some((Store::Global(buffer), sources)) = self.locate(load, split) {
                self.admit(Store::Global(buffer))?;
                sources.expand(&split.active, self.offsets);
                let (from, to) = self.spaces.buffer_and_local(buffer);
                copy::forward(load.op.bytes, from, to, &split.active, self.offsets.split_at(warps));
                self.observe(load, Store::Global(buffer), &sources, &split.active);
                return Ok(());
            }
        }
        self.load(load, split)?;
        self.store(store, split)
    }

    #[inline(never)]
    pub fn atomic(&mut self, site: &Site, split: &mut Split) -> Step {
        let Some((store, pattern)) = self.locate(site, split).filter(|it| it.0 != Store::Private)
        else {
            return self.item_by_item(site, split);
        };
        self.admit(store)?;
        let (registers, active) = (&mut split.registers, &split.active);
        pattern.expand(active, self.offsets);
        let idle = atomics::idle_warps(site, registers, active);
        if let (Some(log), Store::Global(buffer), AccessKind::Update) =
            (&mut self.deferred, store, site.op.kind)
        {
            Update::defer(site, buffer, registers, active, self.offsets, log);
            if log.len() > MOST_DEFERRED {
                return Err(Halt::Shared);
            }
        } else if let Some(bytes) = self.spaces.bytes(store)
            && !atomics::try_without_writing(site, bytes, registers, active, self.offsets)
            && let Some(bytes) = self.spaces.bytes_mut(store)
        {
            atomics::apply(site, bytes, registers, active, self.offsets);
        }
        let access =
            Counted { op: &site.op, store, pattern: &pattern, active, offsets: self.offsets };
        self.traffic.count_atomic(access, &idle, self.counters, self.switches);
        self.trace(site, store, &pattern, active);
        Ok(())
    }

    /// None if the access must be made the plain way.
    #[inline(always)]
    fn window(&mut self, site: &Site, split: &Split) -> Option<Window> {
        if split.is_probing() || !self.switches.take(Accelerator::WholeAccesses) {
            return None;
        }
        self.windows.of(site, &self.launch.map, &split.registers, &split.active)
    }

    #[inline(always)]
    fn scatter(&mut self, site: &Site, window: &Window, split: &mut Split) -> bool {
        scatter(&site.address, *window, &mut split.registers, &split.active, self.offsets)
    }

    #[inline(always)]
    fn locate(&mut self, site: &Site, split: &mut Split) -> Option<(Store, Pattern)> {
        let window = self.window(site, split)?;
        let regular =
            Pattern::regular(site, &window, &split.registers, &mut split.active, self.switches);
        Some((
            window.store,
            regular.or_else(|| self.scatter(site, &window, split).then_some(Pattern::Scattered))?,
        ))
    }

    #[inline(always)]
    fn admit(&mut self, store: Store) -> Step {
        if self.spaces.is_watched(store) { self.admission.require() } else { Ok(()) }
    }

    /// Adds a load or a store to the counters and to the footprint.
    #[inline(always)]
    fn observe(&mut self, site: &Site, store: Store, pattern: &Pattern, active: &Active) {
        let access = Counted { op: &site.op, store, pattern, active, offsets: self.offsets };
        self.traffic.count(access, self.counters, self.switches);
        self.trace(site, store, pattern, active);
    }

    #[inline(always)]
    fn trace(&mut self, site: &Site, store: Store, pattern: &Pattern, active: &Active) {
        if let Store::Global(buffer) = store {
            self.footprint.site(site, buffer).add_pattern(pattern, active, self.offsets);
        }
    }

    #[inline(never)]
    fn access_private(&mut self, site: &Site, pattern: Pattern, split: &mut Split) -> Step {
        if !self.spaces.own.move_private(
            site,
            &pattern,
            &mut split.registers,
            &split.active,
            self.offsets,
        ) {
            return self.item_by_item(site, split);
        }
        self.observe(site, Store::Private, &pattern, &split.active);
        Ok(())
    }

    /// A load of a word or less from a buffer by few work-items, whose offsets are listed without gaps.
    /// If it gives false, it has done no harm.
    #[inline(always)]
    fn gather_sparse(&mut self, site: &Site, window: &Window, split: &mut Split) -> bool {
        let (Site { op, address, data, .. }, registers, active) =
            (site, &mut split.registers, &split.active);
        let (Store::Global(buffer), Some(base)) = (window.store, registers.uniform(address.base))
        else {
            return false;
        };
        if active.items > 2 * SPARSE * active.warps
            || data.len() > 1
            || op.bytes > 4
            || op.from_constant_bank
            || address.extend == Extend::None
            || self.spaces.is_watched(window.store)
            || !self.switches.take(Accelerator::SparseGathers)
        {
            return false;
        }
        let (indices, results, warps) =
            (registers.whole(address.index), registers.output(data[0]), active.stretch.end);
        let Ok([indices, results]) = registers
            .file_mut()
            .get_disjoint_mut([indices..indices + warps, results..results + warps])
        else {
            return false;
        };
        let (bytes, listed) = (self.spaces.global[buffer].bytes(), self.offsets.as_flattened_mut());
        let ((bias, lifted), scale) = (address.without_sign(), u64::from(address.scale as u32));
        let start = base.wrapping_add_signed(i64::from(address.offset) - lifted);
        let (mut total, mut count) = (Traffic::default(), 0);
        for (warp, mask) in active.masks() {
            let (indices, results) = (&indices[warp], &mut results[warp]);
            let listed = &mut listed[count..][..mask.count_ones() as usize];
            for (listed, lane) in listed.iter_mut().zip(bits(mask)) {
                let pointer =
                    start.wrapping_add(u64::from(indices[lane].wrapping_add(bias)) * scale);
                let Some(offset) = window.offset(pointer) else { return false };
                let bits = match op.bytes {
                    4 => read_bits(bytes, offset as usize, 4),
                    2 => read_bits(bytes, offset as usize, 2),
                    _ => read_bits(bytes, offset as usize, 1),
                };
                (results[lane], *listed) = (bits as u32, offset);
            }
            total += self.traffic.of_few(listed).at_least(1);
            count += listed.len();
        }
        self.footprint.site(site, buffer).add_all(&listed[..count]);
        if !op.uncounted {
            total.count_as(op, self.counters);
        }
        true
    }

    /// The plain way.
    #[inline(never)]
    fn item_by_item(&mut self, site: &Site, split: &mut Split) -> Step {
        let (op, address, registers) = (&site.op, &site.address, &split.registers);
        let locate = |lane| {
            let base = registers.get(address.base, lane);
            let pointer = address.pointer(base, registers.get(address.index, lane));
            let request = Request {
                base,
                pointer,
                bytes: op.bytes,
                writes: op.kind.writes(),
                reach: op.reach,
            };
            self.strays.locate(self.launch, request, (lane, op)).map(|target| (lane, target))
        };
        let located: Vec<_> = split.active.lanes().map(locate).collect::<Result<_, _>>()?;
        if located.iter().any(|(_, target)| self.spaces.is_watched(target.location.store)) {
            self.admission.require()?;
        }
        // Only a whole access defers its updates, so a group that runs ahead gives up here.
        let strays = || located.iter().any(|(_, target)| target.is_stray());
        if self.deferred.is_some() && (op.kind == AccessKind::Update || strays()) {
            return Err(Halt::Shared);
        }
        let (size, idle) = (op.ty.bytes(), atomics::idle_warps(site, registers, &split.active));
        for part in 0..op.bytes / size {
            for &(lane, target) in &located {
                match target.scalar(&self.launch.map, part * size, size) {
                    Some(at) => {
                        self.access_scalar(site, part, lane, at, split);
                        if let Some((buffer, span)) =
                            at.in_buffer(size).filter(|_| target.is_stray())
                        {
                            self.footprint.site(site, buffer).add(span);
                        }
                    }
                    None if op.atomic.is_none() && op.kind.writes() => {}
                    None => split.registers.put(site.data[part as usize], lane, 0),
                }
            }
        }
        for &(lane, target) in &located {
            let at = target.location;
            self.offsets[lane / WARP][lane % WARP] = at.offset as u32;
            if let Some((buffer, span)) = at.in_buffer(op.bytes).filter(|_| !target.is_stray()) {
                self.footprint.site(site, buffer).add(span);
            }
        }
        let (store, pattern) = (located[0].1.location.store, &Pattern::Scattered);
        let access = Counted { op, store, pattern, active: &split.active, offsets: self.offsets };
        match op.atomic {
            Some(_) => self.traffic.count_atomic(access, &idle, self.counters, self.switches),
            None => self.traffic.count(access, self.counters, self.switches),
        }
        Ok(())
    }

    fn access_scalar(
        &mut self,
        site: &Site,
        part: u32,
        lane: usize,
        at: Location,
        split: &mut Split,
    ) {
        let (op, register, size) = (&site.op, site.data[part as usize], site.op.ty.bytes());
        let new = if op.atomic.is_none() && op.kind.writes() {
            split.registers.get(register, lane)
        } else {
            let old = self.spaces.read(at, lane, size);
            split.registers.put(register, lane, old);
            if let Some((buffer, span)) = at.in_buffer(size).filter(|_| split.is_probing()) {
                let (region, plain) = (
                    Region { buffer, start: span.start, len: size },
                    !op.volatile && op.atomic.is_none(),
                );
                split.spin.note_poll(region, old, plain, op.line);
            }
            if op.atomic.is_none() {
                return;
            }
            atomics::updated(site, &split.registers, lane, old)
        };
        if self.spaces.write(at, lane, size, new) {
            split.spin.note_progress();
        }
    }
}
