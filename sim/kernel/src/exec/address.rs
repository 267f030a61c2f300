//! Where the lanes of an access go, and whether they stay inside their object.

use dovetail_model::BufferId;

use super::Run;
use super::active::{Active, Extent};
use super::registers::{Affine, Geometry, WARP, Warp, bits, form, vectorised};
use crate::bytecode::{Address, Extend, Site};
use crate::ir::Ty;
use crate::ir::pointer::{self, Kind};

/// A warp with no more active lanes than this takes them one by one.
pub const SPARSE: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Store {
    Global(BufferId),
    Local,
    Private,
    Constant(u32),
}

/// An object: `len` bytes from `start` of its store.
#[derive(Clone, Copy)]
pub struct Target {
    pub store: Store,
    pub start: u32,
    pub len: u32,
    /// The pointer to its first byte.
    pub pointer: u64,
}

/// Offsets are from the start of the store, and all active lanes are in bounds.
#[derive(Clone, Copy)]
pub enum Pattern {
    Uniform(u32),
    /// The offset of the first work-item of the extent, and the steps from there.
    Strided(u32, [i32; 3], Extent),
    /// In the scratch offsets.
    Scattered,
}

impl Pattern {
    /// Writes out the offsets of the active warps, as those of a scattered access are.
    pub fn expand(self, geometry: &Geometry, active: &Active, offsets: &mut Vec<Warp>) {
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

impl Address {
    #[inline(always)]
    pub fn extended(&self, index: u64) -> u64 {
        let biased = (index as u32).wrapping_add(self.bias);
        match self.extend {
            Extend::Signed => biased as i32 as u64,
            Extend::Unsigned => biased.into(),
            Extend::None => index,
        }
    }

    /// Adding 2^31 to a signed index lets both kinds be extended with zeros. Gives the bias that
    /// does so, and the bytes by which that moves the address.
    #[inline(always)]
    pub fn without_sign(&self) -> (u32, i64) {
        let lift = if self.extend == Extend::Signed { 1 << 31 } else { 0 };
        (self.bias.wrapping_add(lift), i64::from(lift) * i64::from(self.scale))
    }

    #[inline(always)]
    pub fn pointer(&self, base: u64, index: u64) -> u64 {
        let bytes = self.extended(index).wrapping_mul(self.scale as u64);
        base.wrapping_add(bytes).wrapping_add(self.offset as u64)
    }
}

impl Run<'_> {
    /// The object of `pointer`, if the kernel may use it in that way.
    #[inline(always)]
    pub fn target(&self, pointer: u64, writes: bool) -> Option<Target> {
        let pointer::Parts { kind, index, generation, start: pointer } = pointer::parts(pointer);
        let is_own = generation == pointer::generation(self.launch.depth);
        let (store, start, len) = match kind {
            Kind::Global if generation == 0 => {
                let object = self.launch.objects.get(index)?;
                let region = (if writes { object.writable } else { object.readable })
                    .then_some(object.region)?;
                (Store::Global(region.buffer), region.start, region.len)
            }
            Kind::Local if is_own => self
                .frame
                .local_objects
                .get(index)
                .map(|(start, len)| (Store::Local, *start, *len))?,
            Kind::Private if is_own => {
                self.code.privates.get(index).map(|v| (Store::Private, v.start, v.bytes))?
            }
            Kind::Constant if generation == 0 && !writes => {
                let data = self.launch.kernel.program.module().constant_data.get(index)?;
                (Store::Constant(index as u32), 0, data.bytes.len() as u32)
            }
            _ => return None,
        };
        Some(Target { store, start, len, pointer })
    }

    /// The pointer that one lane's address starts from, and the one that it ends at.
    #[inline]
    pub fn pointers(&self, address: &Address, lane: usize) -> (u64, u64) {
        let registers = &self.frame.strand.registers;
        let base = registers.get(address.base, lane);
        (base, address.pointer(base, registers.get(address.index, lane)))
    }

    /// None if the active lanes do not all lie inside one object.
    #[inline(always)]
    pub fn resolve(&mut self, site: &Site) -> Option<(Target, Pattern)> {
        let (address, strand) = (&site.address, &self.frame.strand);
        let (base, index) =
            (strand.registers.tag(address.base), strand.registers.tag(address.index));
        let first = match base.form {
            form::UNIFORM => base.value.base,
            _ => strand.registers.get(address.base, strand.active.first()),
        };
        let target = self.target(first, site.kind.writes())?;
        let last = u64::from(target.len.checked_sub(site.bytes)?);
        let forms = base.form | index.form;
        if forms == form::UNIFORM {
            let offset = address.pointer(first, index.value.base).wrapping_sub(target.pointer);
            return (offset <= last)
                .then(|| (target, Pattern::Uniform(target.start + offset as u32)));
        }
        if forms == form::AFFINE
            && let Some(offsets) = self.affine_offsets(address, base.value, index.value, target)
            && let Some(&extent) = self.frame.strand.active.extent(&self.frame.geometry)
        {
            let (first, (below, above)) = (offsets.at(extent.first), offsets.reach(extent.size));
            let inside =
                first <= last && first as i64 + below >= 0 && first as i64 + above <= last as i64;
            return inside.then(|| {
                (target, Pattern::Strided(target.start + first as u32, offsets.steps, extent))
            });
        }
        self.scatter(address, target, last).then_some((target, Pattern::Scattered))
    }

    #[inline(always)]
    fn affine_offsets(
        &self,
        address: &Address,
        base: Affine,
        mut index: Affine,
        target: Target,
    ) -> Option<Affine> {
        if address.extend != Extend::None {
            index.base = (index.base as u32).wrapping_add(address.bias).into();
            index.base =
                index.range(Ty::I32, address.extend == Extend::Signed, self.size)?[0] as u64;
        }
        let start = base.base.wrapping_sub(target.pointer).wrapping_add(address.offset as u64);
        Affine { base: start, ..base }.plus(Ty::I64, &index, address.scale as u64)
    }

    /// Fills the scratch offsets, and says whether those of active lanes are all at most `last`.
    pub fn scatter(&mut self, address: &Address, target: Target, last: u64) -> bool {
        let (registers, active) = (&mut self.frame.strand.registers, &self.frame.strand.active);
        let offsets = &mut self.scratch.offsets;
        if offsets.len() < registers.warps {
            offsets.resize(registers.warps, [0; WARP]);
        }
        let (base, index) =
            (registers.tag(address.base).value.base, registers.operand(address.index));
        let is_simple =
            registers.tag(address.base).form == form::UNIFORM && address.extend != Extend::None;
        let bases = if is_simple { index } else { registers.operand(address.base) };
        let (file, high) = (registers.file(), registers.warps);
        let ((bias, lifted), scale) = (address.without_sign(), u64::from(address.scale as u32));
        let shift =
            (i64::from(address.offset) - lifted).cast_unsigned().wrapping_sub(target.pointer);
        let scaled = |index: u32| u64::from(index.wrapping_add(bias)) * scale;
        vectorised(
            registers.simd,
            #[inline(always)]
            || {
                let mut outside = 0;
                for (warp, mask) in active.masks() {
                    let (indices, offsets) =
                        (&file[index.at + warp * index.step], &mut offsets[warp]);
                    if is_simple {
                        let start = base.wrapping_add(shift);
                        let offset = |lane: usize| start.wrapping_add(scaled(indices[lane]));
                        outside |= place(offsets, mask, target.start, last, offset);
                        continue;
                    }
                    let at = bases.at + warp * bases.step;
                    let (lows, highs) = (&file[at], &file[at + high]);
                    let is_wide = address.extend == Extend::None;
                    let uppers = if is_wide {
                        &file[index.at + warp * index.step + high]
                    } else {
                        &[0; WARP]
                    };
                    outside |= place(offsets, mask, target.start, last, |lane| {
                        let upper =
                            highs[lane].wrapping_add(uppers[lane].wrapping_mul(scale as u32));
                        let base = u64::from(upper) << 32 | u64::from(lows[lane]);
                        base.wrapping_add(shift).wrapping_add(scaled(indices[lane]))
                    });
                }
                outside == 0
            },
        )
    }
}

/// Sets the offsets of one warp from those within their object. Gives 0 if all active are inside.
#[inline(always)]
fn place(
    offsets: &mut Warp,
    mask: u32,
    start: u32,
    last: u64,
    offset: impl Fn(usize) -> u64,
) -> u32 {
    let mut outside = 0;
    if mask.count_ones() <= SPARSE {
        for lane in bits(mask) {
            offsets[lane] = start.wrapping_add(offset(lane) as u32);
            outside |= u32::from(offset(lane) > last);
        }
        return outside;
    }
    for (lane, placed) in offsets.iter_mut().enumerate() {
        let (low, high) = (offset(lane) as u32, (offset(lane) >> 32) as u32);
        *placed = start.wrapping_add(low);
        outside |= if (high != 0) | (low > last as u32) { 1 << lane } else { 0 };
    }
    outside & mask
}
