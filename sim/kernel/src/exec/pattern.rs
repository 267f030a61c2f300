//! Where the lanes of an access go, if they all stay inside one object.

use dovetail_ir::pointer;

use super::active::{Active, Extent};
use super::affine::Affine;
use super::registers::{Registers, form};
use crate::accelerators::{Accelerator, Switches};
use crate::address_map::{AddressMap, Object, Store};
use crate::bytecode::{Address, Extend, Site};
use crate::executable::MemoryOp;
use crate::warp::{BITS, WARP, Warp, bits, vectorised};

/// A warp with no more active lanes than this takes them one by one.
pub const SPARSE: u32 = 6;

/// Two distances below this add up in 32 bits.
const NEAR: u32 = 1 << 30;

/// The object of an access, where 32 bits hold every offset in it.
#[derive(Clone, Copy)]
pub struct Window {
    pub store: Store,
    /// The offset in the store of its first byte, and the address of that.
    pub start: u32,
    pub pointer: u64,
    /// The last offset from there at which the access fits.
    pub last: u32,
}

/// Offsets are from the start of the store, and all active lanes are in bounds.
#[derive(Clone, Copy)]
pub enum Pattern {
    Uniform(u32),
    Strided(Rows),
    /// The offsets are listed apart, by warp.
    Scattered,
}

/// An access by a box of work-items, at offsets that are affine in their ids.
#[derive(Clone, Copy)]
pub struct Rows {
    /// The offset of the first work-item, and the steps from there.
    pub first: u32,
    pub steps: [i32; 3],
    pub extent: Extent,
}

/// The window that each site last used in a launch.
pub struct Windows {
    launch: u64,
    /// With the allocation for all of which it holds, if it does.
    known: Vec<(u64, Window)>,
}

const NO_ALLOCATION: u64 = u64::MAX;

impl Windows {
    pub fn new(traces: u32) -> Windows {
        let nothing = Window { store: Store::Private, start: 0, pointer: 0, last: 0 };
        Windows { launch: 0, known: vec![(NO_ALLOCATION, nothing); traces as usize] }
    }

    /// Comes before each group.
    #[inline]
    pub fn begin(&mut self, launch: u64) {
        if std::mem::replace(&mut self.launch, launch) != launch {
            self.known.iter_mut().for_each(|known| known.0 = NO_ALLOCATION);
        }
    }

    /// That of the first active work-item.
    #[inline(always)]
    pub fn of(
        &mut self,
        site: &Site,
        map: &AddressMap,
        registers: &Registers,
        active: &Active,
    ) -> Option<Window> {
        let base = match registers.uniform(site.address.base) {
            Some(base) => base,
            None => registers.get(site.address.base, active.first()),
        };
        let known = &mut self.known[site.trace as usize];
        if known.0 != pointer::allocation(base) {
            let first =
                || site.address.pointer(base, registers.get(site.address.index, active.first()));
            *known = Windows::look_up(&site.op, map.base_for(base, first), map)?;
        }
        Some(known.1)
    }

    #[inline(never)]
    fn look_up(op: &MemoryOp, base: u64, map: &AddressMap) -> Option<(u64, Window)> {
        let Object { store, start, len, pointer } = map.object(base, op.reach, op.kind.writes())?;
        let last = len.checked_sub(op.bytes.into())? as u32;
        let holds = map.is_unambiguous(base, op.reach, op.kind.writes());
        let allocation = if holds { pointer::allocation(base) } else { NO_ALLOCATION };
        (start + len <= u32::MAX.into())
            .then_some((allocation, Window { store, start: start as u32, pointer, last }))
    }
}

impl Window {
    /// The offset in the store of an access at `pointer`, if that fits.
    #[inline(always)]
    pub fn offset(&self, pointer: u64) -> Option<u32> {
        let offset = pointer.wrapping_sub(self.pointer);
        (offset <= self.last.into()).then(|| self.start + offset as u32)
    }
}

impl Pattern {
    /// The pattern of `site`, if it can be told without a look at each lane, and is in bounds.
    #[inline(always)]
    pub fn regular(
        site: &Site,
        window: &Window,
        registers: &Registers,
        active: &mut Active,
        switches: &Switches,
    ) -> Option<Pattern> {
        let address = &site.address;
        let (base, index) = (registers.tag(address.base), registers.tag(address.index));
        let forms = base.form | index.form;
        let uniform =
            |index| window.offset(address.pointer(base.value.base, index)).map(Pattern::Uniform);
        if forms == form::UNIFORM && switches.take(Accelerator::AffineRegisters) {
            uniform(index.value.base)
        } else if active.items == 1
            && base.form == form::UNIFORM
            && !site.op.kind.writes()
            && switches.take(Accelerator::SingleItem)
        {
            uniform(registers.get(address.index, active.first()))
        } else if forms == form::AFFINE && switches.take(Accelerator::AffineRegisters) {
            let (base, index, extent) = (&base.value, &index.value, active.extent()?);
            let rows = match active.size {
                [_, 1, 1] => Rows::new::<1>(address, base, index, extent, window),
                [_, _, 1] => Rows::new::<2>(address, base, index, extent, window),
                _ => Rows::new::<3>(address, base, index, extent, window),
            };
            rows.map(Pattern::Strided)
        } else {
            None
        }
    }

    /// Lists the offsets of the active warps, as those of a scattered access are.
    pub fn expand(&self, active: &Active, offsets: &mut [Warp]) {
        let (first, steps, origin) = match self {
            Pattern::Uniform(offset) => (*offset, [0; 3], [0; 3]),
            Pattern::Strided(rows) => {
                (rows.first, rows.steps.map(|step| step as u32), rows.extent.first)
            }
            Pattern::Scattered => return,
        };
        for (warp, _) in active.masks() {
            offsets[warp] = [first; WARP];
            for axis in (0..3).filter(|axis| steps[*axis] != 0) {
                for (offset, id) in offsets[warp].iter_mut().zip(&active.geometry.ids[warp][axis]) {
                    *offset = offset
                        .wrapping_add(id.wrapping_sub(origin[axis]).wrapping_mul(steps[axis]));
                }
            }
        }
    }
}

impl Rows {
    /// For a group with `AXES` dimensions. None if an index wraps around within `extent`, or a work-item
    /// is out of bounds.
    #[inline(always)]
    fn new<const AXES: usize>(
        address: &Address,
        base: &Affine,
        index: &Affine,
        extent: Extent,
        window: &Window,
    ) -> Option<Rows> {
        let (mut first_base, mut first_index, mut steps) = (base.base, index.base, [0; 3]);
        // The least and the most that the steps add, to the index and to the address.
        let (mut indices, mut bytes) = ([0; 2], [0; 2]);
        let widen = |[below, above]: [i64; 2], by: i64| [below + by.min(0), above + by.max(0)];
        for (axis, step) in steps.iter_mut().enumerate().take(AXES) {
            let (first, more) = (i64::from(extent.first[axis]), i64::from(extent.size[axis] - 1));
            let (of_base, of_index) = (i64::from(base.steps[axis]), i64::from(index.steps[axis]));
            first_base = first_base.wrapping_add_signed(of_base * first);
            first_index = first_index.wrapping_add_signed(of_index * first);
            if more > 0 {
                *step = i32::try_from(of_index * i64::from(address.scale) + of_base).ok()?;
                (indices, bytes) =
                    (widen(indices, of_index * more), widen(bytes, i64::from(*step) * more));
            }
        }
        let unsigned = i64::from((first_index as u32).wrapping_add(address.without_sign().0));
        if address.extend != Extend::None
            && (unsigned + indices[0] < 0 || unsigned + indices[1] > u32::MAX.into())
        {
            return None;
        }
        let pointer = address.pointer(first_base, first_index);
        let lowest = window.offset(pointer.wrapping_add_signed(bytes[0]))?;
        window.offset(pointer.wrapping_add_signed(bytes[1]))?;
        Some(Rows { first: (i64::from(lowest) - bytes[0]) as u32, steps, extent })
    }
}

/// Calls `row` with the first lane and the first offset of each row of work-items.
#[inline(always)]
pub fn for_each_row(rows: &Rows, size: [u32; 3], mut row: impl FnMut(usize, usize)) {
    let ([x, y, z], [_, height, depth]) = (rows.extent.first, rows.extent.size);
    for layer in 0..depth {
        let mut lane = (((z + layer) * size[1] + y) * size[0] + x) as usize;
        let mut offset = rows.first.wrapping_add(layer.wrapping_mul(rows.steps[2] as u32));
        for _ in 0..height {
            row(lane, offset as usize);
            (lane, offset) = (lane + size[0] as usize, offset.wrapping_add(rows.steps[1] as u32));
        }
    }
}

/// Lists the offset of each lane, and says whether those of the active ones are all in bounds.
#[inline(never)]
pub fn scatter(
    address: &Address,
    window: Window,
    registers: &mut Registers,
    active: &Active,
    offsets: &mut [Warp],
) -> bool {
    if active.items > SPARSE * active.warps
        && scatter_near(address, window, registers, active, offsets)
    {
        return true;
    }
    let last = u64::from(window.last);
    let (base, index) = (registers.tag(address.base).value.base, registers.operand(address.index));
    let is_simple =
        registers.tag(address.base).form == form::UNIFORM && address.extend != Extend::None;
    let bases = if is_simple { index } else { registers.operand(address.base) };
    let (file, high) = (registers.file(), registers.warps);
    let ((bias, lifted), scale) = (address.without_sign(), u64::from(address.scale as u32));
    let shift = (i64::from(address.offset) - lifted).cast_unsigned().wrapping_sub(window.pointer);
    let scaled = |index: u32| u64::from(index.wrapping_add(bias)) * scale;
    vectorised(
        registers.simd,
        #[inline(always)]
        || {
            let mut outside = 0;
            for (warp, mask) in active.masks() {
                let (indices, offsets) = (&file[index.at + warp * index.step], &mut offsets[warp]);
                if is_simple {
                    let start = base.wrapping_add(shift);
                    let offset = |lane: usize| start.wrapping_add(scaled(indices[lane]));
                    outside |= place(offsets, mask, window.start, last, offset);
                    continue;
                }
                let at = bases.at + warp * bases.step;
                let (lows, highs) = (&file[at], &file[at + high]);
                let is_wide = address.extend == Extend::None;
                let uppers =
                    if is_wide { &file[index.at + warp * index.step + high] } else { &[0; WARP] };
                outside |= place(offsets, mask, window.start, last, |lane| {
                    let upper = highs[lane].wrapping_add(uppers[lane].wrapping_mul(scale as u32));
                    let base = u64::from(upper) << 32 | u64::from(lows[lane]);
                    base.wrapping_add(shift).wrapping_add(scaled(indices[lane]))
                });
            }
            outside == 0
        },
    )
}

/// The same in lanes of 32 bits. False also if a base or an index is worth
/// [`NEAR`] bytes or more.
#[inline(always)]
fn scatter_near(
    address: &Address,
    window: Window,
    registers: &mut Registers,
    active: &Active,
    offsets: &mut [Warp],
) -> bool {
    let (bases, indices) = (registers.operand(address.base), registers.operand(address.index));
    let (file, high, Address { extend, bias, scale, .. }) =
        (registers.file(), registers.warps, *address);
    // With these added, what is near lies from 0 to twice that.
    let lift =
        (i64::from(address.offset) + i64::from(NEAR)).cast_unsigned().wrapping_sub(window.pointer);
    let reach = NEAR >> (scale as u32).max(1).next_power_of_two().ilog2();
    let below = if extend == Extend::Unsigned { 0 } else { reach };
    let (last, is_wide) = (window.last.min(2 * NEAR - 1), extend == Extend::None);
    vectorised(
        registers.simd,
        #[inline(always)]
        move || {
            let mut outside = 0;
            for (warp, mask) in active.masks() {
                let (base, index) =
                    (bases.at + warp * bases.step, indices.at + warp * indices.step);
                let (lows, highs, indices) = (&file[base], &file[base + high], &file[index]);
                let (uppers, checked) =
                    if is_wide { (&file[index + high], !0) } else { (indices, 0) };
                let (mut placed, mut wrong) = ([0; WARP], 0);
                for lane in 0..WARP {
                    let low = lows[lane].wrapping_add(lift as u32);
                    let upper = highs[lane]
                        .wrapping_add((lift >> 32) as u32)
                        .wrapping_add(u32::from(low < lows[lane]));
                    let index = indices[lane].wrapping_add(bias);
                    let offset =
                        low.wrapping_sub(NEAR).wrapping_add(index.wrapping_mul(scale as u32));
                    let far =
                        upper | low >> 31 | (uppers[lane] ^ (index as i32 >> 31) as u32) & checked;
                    let is_wrong =
                        (far != 0) | (index.wrapping_add(below) >= reach + below) | (offset > last);
                    wrong |= if is_wrong { BITS[lane] } else { 0 };
                    placed[lane] = window.start.wrapping_add(offset);
                }
                (offsets[warp], outside) = (placed, outside | wrong & mask);
            }
            outside == 0
        },
    )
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
