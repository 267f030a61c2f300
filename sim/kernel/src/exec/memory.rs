//! Loads and stores whose lanes all lie inside one object.

use dovetail_model::{BufferId, Span};

use super::address::{Pattern, Store, Target};

use super::copy::{Route, gather, spread};
use super::registers::{WARP, bits, blend};
use super::single::{read_bits, write_bits};
use super::traffic::consecutive;
use super::{Run, Step};
use crate::bytecode::Site;
use crate::ir::Ty;

/// Calls `$function::<N>` for the bytes of one plane of a value of the type `$ty`.
macro_rules! by_width {
    ($ty:expr, $function:ident($($argument:expr),*)) => {
        match $ty {
            Ty::I8 => $function::<1>($($argument),*),
            Ty::I16 => $function::<2>($($argument),*),
            _ => $function::<4>($($argument),*),
        }
    };
}

impl Run<'_> {
    /// The common start of all accesses. None if the access had to be made lane by lane.
    #[inline(always)]
    pub fn prepare(
        &mut self,
        index: u32,
        site: &Site,
    ) -> Result<Option<(Target, Pattern)>, super::Halt> {
        let resolved = if self.frame.strand.is_probing() { None } else { self.resolve(site) };
        match resolved {
            None => self.access_singly(index, site)?,
            Some((Target { store: Store::Global(buffer), .. }, _))
                if self.memory[buffer].watched =>
            {
                self.await_turn()?;
            }
            _ => {}
        }
        Ok(resolved)
    }

    #[inline(never)]
    pub fn load(&mut self, index: u32) -> Step {
        let site = &self.code.sites[index as usize];
        let Some((target, pattern)) = self.prepare(index, site)? else { return Ok(()) };
        let (frame, module) = (&mut *self.frame, self.launch.kernel.program.module());
        let bytes = match target.store {
            Store::Global(buffer) => self.memory[buffer].bytes(),
            Store::Local => &frame.local,
            Store::Constant(index) => &module.constant_data[index as usize].bytes,
            Store::Private => return self.access_private(index, site, &pattern),
        };
        let (registers, size) = (&mut frame.strand.registers, site.ty.bytes());
        let route = Route(&pattern, &frame.strand.active, &self.scratch.offsets, self.size);
        for (part, register) in site.data.iter().enumerate() {
            let bytes = &bytes[part * size as usize..];
            if let Pattern::Uniform(offset) = pattern {
                registers.set_uniform(*register, read_bits(bytes, offset, size));
                continue;
            }
            let at = registers.output(*register);
            by_width!(site.ty, gather(registers, at, bytes, route));
            if site.ty == Ty::I64 {
                gather::<4>(registers, at + registers.warps, &bytes[4..], route);
            }
        }
        self.observe(index, site, target.store, &pattern);
        Ok(())
    }

    #[inline(never)]
    pub fn store(&mut self, index: u32) -> Step {
        let site = &self.code.sites[index as usize];
        let Some((target, pattern)) = self.prepare(index, site)? else { return Ok(()) };
        let frame = &mut *self.frame;
        frame.writes += 1;
        let bytes = match target.store {
            Store::Global(buffer) => self.memory[buffer].bytes_mut(),
            Store::Local => &mut frame.local,
            Store::Private | Store::Constant(_) => {
                return self.access_private(index, site, &pattern);
            }
        };
        let (registers, size) = (&mut frame.strand.registers, site.ty.bytes());
        let route = Route(&pattern, &frame.strand.active, &self.scratch.offsets, self.size);
        for (part, register) in site.data.iter().enumerate() {
            let bytes = &mut bytes[part * size as usize..];
            if let Pattern::Uniform(offset) = pattern {
                write_bits(bytes, offset, size, registers.get(*register, route.1.last()));
                continue;
            }
            let at = registers.whole(*register);
            by_width!(site.ty, spread(registers, at, bytes, route));
            if site.ty == Ty::I64 {
                spread::<4>(registers, at + registers.warps, &mut bytes[4..], route);
            }
        }
        self.observe(index, site, target.store, &pattern);
        Ok(())
    }

    /// Whole words of private memory move a warp at a time, or lane by lane where offsets differ.
    fn access_private(&mut self, index: u32, site: &Site, pattern: &Pattern) -> Step {
        let (frame, offsets) = (&mut *self.frame, &mut self.scratch.offsets);
        let (registers, active) = (&mut frame.strand.registers, &frame.strand.active);
        let aligned = match pattern {
            Pattern::Uniform(offset) => offset % 4 == 0,
            _ => {
                pattern.expand(&frame.geometry, active, offsets);
                active.lanes().all(|lane| offsets[lane / WARP][lane % WARP] % 4 == 0)
            }
        };
        if !aligned || site.ty < Ty::I32 {
            return self.access_singly(index, site);
        }
        let (stores, warps, planes) =
            (site.kind.writes(), registers.warps, site.ty.bytes() as usize / 4);
        for (part, register) in site.data.iter().enumerate() {
            let at = if stores { registers.whole(*register) } else { registers.output(*register) };
            for plane in 0..planes {
                let private = &mut frame.private[(part * planes + plane) * warps..];
                let file = &mut registers.file_mut()[at + plane * warps..];
                for (warp, mask) in active.masks() {
                    let word = |offset: u32| offset as usize / 4 * warps + warp;
                    match (pattern, stores) {
                        (Pattern::Uniform(offset), false) => file[warp] = private[word(*offset)],
                        (Pattern::Uniform(offset), true) if mask == u32::MAX => {
                            private[word(*offset)] = file[warp]
                        }
                        (Pattern::Uniform(offset), true) => {
                            blend(&mut private[word(*offset)], &file[warp], mask)
                        }
                        (_, false) => bits(mask)
                            .for_each(|l| file[warp][l] = private[word(offsets[warp][l])][l]),
                        (_, true) => bits(mask)
                            .for_each(|l| private[word(offsets[warp][l])][l] = file[warp][l]),
                    }
                }
            }
        }
        self.count_indexing(site, *pattern);
        Ok(())
    }

    /// Adds an access to the counters and to the footprint.
    #[inline(always)]
    pub fn observe(&mut self, index: u32, site: &Site, store: Store, pattern: &Pattern) {
        self.count_traffic(site, store, pattern);
        if let Store::Global(buffer) = store {
            self.trace(index, site, buffer, pattern);
        }
    }

    #[inline(always)]
    pub fn trace(&mut self, index: u32, site: &Site, buffer: BufferId, pattern: &Pattern) {
        let (frame, scratch) = (&mut *self.frame, &mut *self.scratch);
        let mut trace = frame.footprint.site(index, site.key(buffer), &mut scratch.bitmap);
        match pattern {
            Pattern::Uniform(offset) => trace.add(Span::contiguous(*offset, site.bytes)),
            Pattern::Strided(first, steps, extent) => {
                trace.add_rectangle(*first, *steps, extent.size)
            }
            Pattern::Scattered => {
                for (warp, mask) in frame.strand.active.masks() {
                    let offsets = &scratch.offsets[warp];
                    match mask == u32::MAX && consecutive(offsets, site.bytes) {
                        true => trace.add(Span::contiguous(offsets[0], site.bytes * WARP as u32)),
                        false => trace.add_lanes(offsets, mask),
                    }
                }
            }
        }
    }
}
