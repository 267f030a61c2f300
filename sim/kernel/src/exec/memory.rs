//! Loads and stores whose lanes all lie inside one object.

use dovetail_model::{BufferId, Span};

use super::active::{Active, Extent};
use super::address::{Pattern, Store, Target};

use super::registers::{Registers, WARP, Warp, bits, blend, vectorised};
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

/// What the data of an access moves by.
struct Route<'a> {
    pattern: &'a Pattern,
    active: &'a Active,
    offsets: &'a [Warp],
    size: [u32; 3],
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
        let route = Route {
            pattern: &pattern,
            active: &frame.strand.active,
            offsets: &self.scratch.offsets,
            size: self.size,
        };
        for (part, register) in site.data.iter().enumerate() {
            let bytes = &bytes[part * size as usize..];
            if let Pattern::Uniform(offset) = pattern {
                registers.set_uniform(*register, read_bits(bytes, offset, size));
                continue;
            }
            let at = registers.output(*register);
            by_width!(site.ty, gather(registers, at, bytes, &route));
            if site.ty == Ty::I64 {
                gather::<4>(registers, at + registers.warps, &bytes[4..], &route);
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
        let route = Route {
            pattern: &pattern,
            active: &frame.strand.active,
            offsets: &self.scratch.offsets,
            size: self.size,
        };
        for (part, register) in site.data.iter().enumerate() {
            let bytes = &mut bytes[part * size as usize..];
            if let Pattern::Uniform(offset) = pattern {
                write_bits(bytes, offset, size, registers.get(*register, route.active.last()));
                continue;
            }
            let at = registers.whole(*register);
            by_width!(site.ty, spread(registers, at, bytes, &route));
            if site.ty == Ty::I64 {
                spread::<4>(registers, at + registers.warps, &mut bytes[4..], &route);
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
        let mut trace = frame.footprint.site(
            index,
            (buffer, site.kind, site.line, site.bytes),
            &mut scratch.bitmap,
        );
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

/// Calls `row` with the first lane and the first offset of each row of `extent`.
#[inline(always)]
fn rows(
    first: u32,
    steps: [i32; 3],
    extent: &Extent,
    size: [u32; 3],
    mut row: impl FnMut(usize, usize),
) {
    let ([x, y, z], [_, height, depth]) = (extent.first, extent.size);
    for layer in 0..depth {
        let mut lane = (((z + layer) * size[1] + y) * size[0] + x) as usize;
        let mut offset = first.wrapping_add(layer.wrapping_mul(steps[2] as u32));
        for _ in 0..height {
            row(lane, offset as usize);
            (lane, offset) = (lane + size[0] as usize, offset.wrapping_add(steps[1] as u32));
        }
    }
}

#[inline(always)]
pub fn read<const N: usize>(bytes: &[u8], offset: usize) -> u32 {
    let mut word = [0; 4];
    word[..N].copy_from_slice(&bytes[offset..offset + N]);
    u32::from_le_bytes(word)
}

#[inline(always)]
fn write<const N: usize>(bytes: &mut [u8], offset: usize, word: u32) {
    bytes[offset..offset + N].copy_from_slice(&word.to_le_bytes()[..N]);
}

/// Rows are short, and a call of `memcpy` would cost more than the copy.
#[inline(always)]
pub fn copy_row(to: &mut [u8], from: &[u8]) {
    match to.len() {
        32 => to[..32].copy_from_slice(&from[..32]),
        64 => to[..64].copy_from_slice(&from[..64]),
        128 => to[..128].copy_from_slice(&from[..128]),
        _ => to.copy_from_slice(from),
    }
}

fn gather<const N: usize>(registers: &mut Registers, at: usize, bytes: &[u8], route: &Route) {
    let simd = registers.simd;
    let file = &mut registers.file_mut()[at..];
    vectorised(
        simd,
        #[inline(always)]
        || {
            let Pattern::Strided(first, steps, extent) = route.pattern else {
                for (warp, mask) in route.active.masks() {
                    let (lanes, offsets) = (&mut file[warp], &route.offsets[warp]);
                    if mask != u32::MAX {
                        bits(mask).for_each(|lane| {
                            lanes[lane] = read::<N>(bytes, offsets[lane] as usize)
                        });
                    } else if N == 4 && consecutive(offsets, 4) {
                        copy_row(
                            bytemuck::cast_slice_mut(lanes),
                            &bytes[offsets[0] as usize..][..4 * WARP],
                        );
                    } else {
                        lanes
                            .iter_mut()
                            .zip(offsets)
                            .for_each(|(lane, at)| *lane = read::<N>(bytes, *at as usize));
                    }
                }
                return;
            };
            gather_rows::<N>(file.as_flattened_mut(), bytes, (*first, *steps, extent), route.size);
        },
    );
}

#[inline(always)]
pub fn gather_rows<const N: usize>(
    lanes: &mut [u32],
    bytes: &[u8],
    strided: (u32, [i32; 3], &Extent),
    size: [u32; 3],
) {
    // Tiles of 16 are so common that their rows deserve a length that the compiler knows.
    match strided.2.size[0] {
        16 => gather_rows_of::<N>(16, lanes, bytes, strided, size),
        length => gather_rows_of::<N>(length as usize, lanes, bytes, strided, size),
    }
}

#[inline(always)]
fn gather_rows_of<const N: usize>(
    length: usize,
    lanes: &mut [u32],
    bytes: &[u8],
    (first, steps, extent): (u32, [i32; 3], &Extent),
    size: [u32; 3],
) {
    let step = steps[0] as isize;
    if step == 0 {
        return rows(
            first,
            steps,
            extent,
            size,
            #[inline(always)]
            |lane, offset| {
                lanes[lane..][..length].fill(read::<N>(bytes, offset));
            },
        );
    }
    if step == 4 && N == 4 {
        return rows(
            first,
            steps,
            extent,
            size,
            #[inline(always)]
            |lane, offset| {
                copy_row(
                    bytemuck::cast_slice_mut(&mut lanes[lane..][..length]),
                    &bytes[offset..][..4 * length],
                );
            },
        );
    }
    let mut previous = (0, usize::MAX);
    rows(
        first,
        steps,
        extent,
        size,
        #[inline(always)]
        |lane, offset| {
            if previous.1 == offset {
                let (done, rest) = lanes.split_at_mut(lane);
                return rest[..length].copy_from_slice(&done[previous.0..][..length]);
            }
            previous = (lane, offset);
            for (index, lane) in lanes[lane..][..length].iter_mut().enumerate() {
                *lane = read::<N>(bytes, offset.wrapping_add_signed(index as isize * step));
            }
        },
    );
}

fn spread<const N: usize>(registers: &Registers, at: usize, bytes: &mut [u8], route: &Route) {
    let file = &registers.file()[at..];
    let Pattern::Strided(first, steps, extent) = route.pattern else {
        for (warp, mask) in route.active.masks() {
            let (lanes, offsets) = (&file[warp], &route.offsets[warp]);
            if mask != u32::MAX {
                bits(mask).for_each(|lane| write::<N>(bytes, offsets[lane] as usize, lanes[lane]));
            } else if N == 4 && consecutive(offsets, 4) {
                copy_row(
                    &mut bytes[offsets[0] as usize..][..4 * WARP],
                    bytemuck::cast_slice(lanes),
                );
            } else {
                lanes
                    .iter()
                    .zip(offsets)
                    .for_each(|(lane, at)| write::<N>(bytes, *at as usize, *lane));
            }
        }
        return;
    };
    spread_rows::<N>(file.as_flattened(), bytes, (*first, *steps, extent), route.size);
}

#[inline(always)]
pub fn spread_rows<const N: usize>(
    lanes: &[u32],
    bytes: &mut [u8],
    (first, steps, extent): (u32, [i32; 3], &Extent),
    size: [u32; 3],
) {
    let (step, length) = (steps[0] as isize, extent.size[0] as usize);
    rows(
        first,
        steps,
        extent,
        size,
        #[inline(always)]
        |lane, offset| {
            let lanes = &lanes[lane..lane + length];
            if step == 4 && N == 4 {
                return copy_row(
                    &mut bytes[offset..offset + 4 * length],
                    bytemuck::cast_slice(lanes),
                );
            }
            for (index, lane) in lanes.iter().enumerate() {
                write::<N>(bytes, offset.wrapping_add_signed(index as isize * step), *lane);
            }
        },
    );
}

impl Pattern {
    /// Writes out the offsets of the active warps, as those of a scattered access are.
    pub fn expand(
        self,
        geometry: &super::registers::Geometry,
        active: &Active,
        offsets: &mut Vec<Warp>,
    ) {
        let (first, steps, origin) = match &self {
            Pattern::Uniform(offset) => (*offset, [0; 3], [0; 3]),
            Pattern::Strided(first, steps, extent) => {
                (*first, steps.map(|step| step as u32), extent.first)
            }
            Pattern::Scattered => return,
        };
        offsets.resize(offsets.len().max(geometry.ids.len()), [0; WARP]);
        for (warp, _) in active.masks() {
            offsets[warp] = [first; WARP];
            for axis in (0..3).filter(|axis| steps[*axis] != 0) {
                for (offset, id) in offsets[warp].iter_mut().zip(&geometry.ids[warp][axis]) {
                    *offset = offset
                        .wrapping_add(id.wrapping_sub(origin[axis]).wrapping_mul(steps[axis]));
                }
            }
        }
    }
}
