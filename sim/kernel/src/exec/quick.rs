//! Short cuts for the accesses that take most of the time: 32-bit words of global or local memory,
//! by an index from one base. Each says false, with no harm done, where the general way is needed.

use super::Run;
use super::active::Extent;
use super::address::{Pattern, SPARSE, Store};
use super::copy::{gather_rows, read, spread_rows};
use super::registers::{WARP, bits, form};
use super::traffic::{Tally, Traffic};
use crate::bytecode::{Extend, Site};
use crate::ir::Ty;
use crate::ir::pointer::{self, Kind};

/// Where index 0 of an access lies.
pub struct Origin {
    /// Whether it is the same for all work-items. If not, this is that of the first.
    pub is_fixed: bool,
    pub store: Store,
    /// From the start of the object, which may be outside it.
    pub offset: i64,
    /// The object's start in its store, and the last offset within it at which the access fits.
    pub start: u32,
    pub last: i64,
}

impl Run<'_> {
    #[inline(always)]
    pub fn origin(&mut self, site: &Site, writes: bool) -> Option<Origin> {
        let base = self.frame.strand.registers.tag(site.address.base);
        if site.ty != Ty::I32
            || base.form == form::VARYING
            || self.frame.strand.watch.probe.is_some()
        {
            return None;
        }
        let (is_fixed, base) = (base.form == form::UNIFORM, base.value.base);
        let (local, global) = (
            pointer::index_from(self.first_local, base),
            pointer::index_from(pointer::to(Kind::Global, 0, 0), base),
        );
        let (store, start, len) = if let Some((start, len)) = self.frame.local_objects.get(local) {
            (Store::Local, *start, *len)
        } else {
            let object = self
                .objects
                .get(global)
                .filter(|it| if writes { it.writable } else { it.readable })?;
            let region = object.region;
            if self.memory[region.buffer].watched {
                return None;
            }
            (Store::Global(region.buffer), region.start, region.len)
        };
        let offset = pointer::offset(base) + i64::from(site.address.offset);
        Some(Origin {
            is_fixed,
            store,
            offset,
            start,
            last: i64::from(len) - i64::from(site.bytes),
        })
    }

    /// The first offset, the steps and the extent of an affine index over a rectangle of work-items.
    #[inline(always)]
    fn rectangle(&mut self, site: &Site, origin: &Origin) -> Option<(u32, [i32; 3], Extent)> {
        let (address, strand) = (&site.address, &mut self.frame.strand);
        let extent = strand.active.extent(&self.frame.geometry).filter(|_| self.size[2] == 1)?;
        let ([x, y, _], [width, height, _]) = (extent.first, extent.size);
        let index = &strand.registers.tag(address.index).value;
        let (across, down) = (i64::from(index.steps[0]), i64::from(index.steps[1]));
        let first = address
            .extended(index.base.wrapping_add_signed(across * i64::from(x) + down * i64::from(y)))
            as i64;
        let (wide, high) = (across * i64::from(width - 1), down * i64::from(height - 1));
        let (below, above) = (wide.min(0) + high.min(0), wide.max(0) + high.max(0));
        // Within these bounds no kind of index wraps around, and no product overflows.
        let least = if address.extend == Extend::Unsigned { 0 } else { i64::from(i32::MIN) };
        if first < least - below || first > i64::from(i32::MAX) - above {
            return None;
        }
        let (scale, drift) =
            (i64::from(address.scale), strand.registers.tag(address.base).value.steps);
        let (right, lower) = (i64::from(drift[0]), i64::from(drift[1]));
        let offset = origin.offset + first * scale + right * i64::from(x) + lower * i64::from(y);
        let (wide, high) = (
            wide * scale + right * i64::from(width - 1),
            high * scale + lower * i64::from(height - 1),
        );
        let (below, above) = (wide.min(0) + high.min(0), wide.max(0) + high.max(0));
        if offset + below < 0 || offset + above > origin.last || above - below > i32::MAX.into() {
            return None;
        }
        let steps = [
            if wide == 0 { 0 } else { across * scale + right } as i32,
            if high == 0 { 0 } else { down * scale + lower } as i32,
            0,
        ];
        Some((
            origin.start + offset as u32,
            steps,
            Extent { first: [x, y, 0], size: [width, height, 1] },
        ))
    }

    /// The rows that a plain access to local memory is about to copy, if that is all that it does.
    pub fn local_rows(&mut self, site: &Site) -> Option<(u32, [i32; 3], Extent)> {
        let strand = &self.frame.strand;
        let form = strand.registers.tag(site.address.index).form
            | strand.registers.tag(site.address.base).form;
        let by_rows = form == form::AFFINE && strand.active.items > 1 && site.atomic.is_none();
        let origin =
            self.origin(site, false).filter(|origin| by_rows && origin.store == Store::Local)?;
        self.rectangle(site, &origin)
    }

    #[inline(always)]
    pub fn load_quickly(&mut self, index: u32, site: &Site) -> bool {
        let Some(origin) = self.origin(site, false) else { return false };
        let form = self.frame.strand.registers.tag(site.address.index).form;
        if origin.is_fixed && (form == form::UNIFORM || self.frame.strand.active.items == 1) {
            return self.load_uniform(index, site, &origin);
        } else if form == form::VARYING {
            return origin.is_fixed && self.load_sparse(index, site, &origin);
        }
        let Some((first, steps, extent)) = self.rectangle(site, &origin) else { return false };
        let bytes = match origin.store {
            Store::Global(buffer) => self.memory[buffer].bytes(),
            _ => &self.frame.local,
        };
        let registers = &mut self.frame.strand.registers;
        for (part, register) in site.data.iter().enumerate() {
            let at = registers.output(*register);
            gather_rows::<4>(
                registers.lanes_mut(at),
                bytes,
                (first + 4 * part as u32, steps, &extent),
                self.size,
            );
        }
        self.observe(index, site, origin.store, &Pattern::Strided(first, steps, extent));
        true
    }

    #[inline(always)]
    pub fn store_quickly(&mut self, index: u32, site: &Site) -> bool {
        let Some(origin) = self.origin(site, true) else { return false };
        if self.frame.strand.registers.tag(site.address.index).form == form::VARYING {
            return false;
        }
        let Some((first, steps, extent)) = self.rectangle(site, &origin) else { return false };
        self.frame.writes += 1;
        let bytes = match origin.store {
            Store::Global(buffer) => self.memory[buffer].bytes_mut(),
            _ => &mut self.frame.local,
        };
        let registers = &mut self.frame.strand.registers;
        for (part, register) in site.data.iter().enumerate() {
            let at = registers.whole(*register);
            spread_rows::<4>(
                registers.lanes_mut(at),
                bytes,
                (first + 4 * part as u32, steps, &extent),
                self.size,
            );
        }
        self.observe(index, site, origin.store, &Pattern::Strided(first, steps, extent));
        true
    }

    #[inline(always)]
    fn load_uniform(&mut self, index: u32, site: &Site, origin: &Origin) -> bool {
        let (registers, lane) =
            (&mut self.frame.strand.registers, self.frame.strand.active.first());
        let element = site.address.extended(registers.get(site.address.index, lane)) as i64;
        let offset = origin.offset.wrapping_add(element.wrapping_mul(site.address.scale.into()));
        if !(0..=origin.last).contains(&offset) {
            return false;
        }
        let offset = origin.start + offset as u32;
        let bytes = match origin.store {
            Store::Global(buffer) => self.memory[buffer].bytes(),
            _ => &self.frame.local,
        };
        for (part, register) in site.data.iter().enumerate() {
            registers.set_uniform(*register, read::<4>(bytes, offset as usize + 4 * part).into());
        }
        self.count_traffic(site, origin.store, &Pattern::Uniform(offset));
        if let Store::Global(buffer) = origin.store {
            let key = site.key(buffer);
            self.frame.footprint.site(index, key, &mut self.scratch.bitmap).add_single(offset);
        }
        true
    }

    /// A gather by few work-items, in one pass over them.
    #[inline(always)]
    fn load_sparse(&mut self, index: u32, site: &Site, origin: &Origin) -> bool {
        let (frame, scratch, address) = (&mut *self.frame, &mut *self.scratch, &site.address);
        let (registers, active) = (&mut frame.strand.registers, &frame.strand.active);
        let Store::Global(buffer) = origin.store else { return false };
        if active.items > 2 * SPARSE * active.warps
            || site.bytes != 4
            || address.extend == Extend::None
            || origin.last < 0
        {
            return false;
        }
        let (bytes, indices, results) = (
            self.memory[buffer].bytes(),
            registers.whole(address.index),
            registers.output(site.data[0]),
        );
        let mut trace = frame.footprint.site(index, site.key(buffer), &mut scratch.bitmap);
        let Ok([indices, results]) = registers.file_mut().get_disjoint_mut([
            indices..indices + active.stretch.end,
            results..results + active.stretch.end,
        ]) else {
            return false;
        };
        let (bias, lifted) = address.without_sign();
        let (shift, scale) = (origin.offset - lifted, i64::from(address.scale));
        let mut total = Traffic::default();
        for (warp, mask) in active.masks() {
            let (indices, results) = (&indices[warp], &mut results[warp]);
            let mut tally = Tally::new(&mut scratch.traffic);
            for lane in bits(mask) {
                let offset = shift + i64::from(indices[lane % WARP].wrapping_add(bias)) * scale;
                if offset as u64 > origin.last as u64 {
                    return false;
                }
                let offset = origin.start + offset as u32;
                results[lane % WARP] = read::<4>(bytes, offset as usize);
                trace.add_one(offset);
                tally.add(offset);
            }
            total += tally.traffic;
        }
        if !site.hoisted {
            self.add_global_traffic(site.kind.writes(), total, 1);
        }
        true
    }
}
