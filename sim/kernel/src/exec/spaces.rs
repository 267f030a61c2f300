//! The bytes of the four stores that a group can reach.

use dovetail_ir::{ConstantData, Ty};
use dovetail_model::{BufferId, Memory};

use super::active::Active;
use super::pattern::Pattern;
use super::registers::Registers;
use crate::address_map::{AddressMap, Location, Store};
use crate::bytecode::Site;
use crate::bytes::{read_bits, write_bits};
use crate::warp::{WARP, Warp, bits, blend, each_lane};

/// The memory that belongs to a group.
#[derive(Default)]
pub struct GroupMemory {
    local: Vec<u8>,
    /// By word, then by warp, so that one word of all work-items lies together.
    private: Vec<Warp>,
    warps: usize,
    /// Rises with every write to memory that work-items share.
    writes: u64,
}

impl GroupMemory {
    /// Memory starts as zeros, so that no result depends on which group had it before.
    pub fn reset(&mut self, map: &AddressMap, warps: usize) {
        self.warps = warps;
        self.local.clear();
        self.private.clear();
        // Even a `memset` of nothing takes its time.
        if map.local_bytes() > 0 {
            self.local.resize(map.local_bytes(), 0);
        }
        if map.private_bytes() > 0 {
            self.private.resize(map.private_bytes() / 4 * warps, [0; WARP]);
        }
    }

    pub fn size(&self) -> usize {
        size_of_val(&self.private[..]) + self.local.capacity()
    }

    /// The index of a byte of a work-item's private memory.
    fn private_byte(&self, lane: usize, offset: usize) -> usize {
        (offset / 4 * self.warps * WARP + lane) * 4 + offset % 4
    }

    /// Loads or stores private memory. False, with nothing done, if a scalar is not aligned.
    #[inline(never)]
    pub fn move_private(
        &mut self,
        site: &Site,
        pattern: &Pattern,
        registers: &mut Registers,
        active: &Active,
        offsets: &mut [Warp],
    ) -> bool {
        let (is_narrow, low_bits) = (site.op.ty < Ty::I32, site.op.ty.bytes().min(4) - 1);
        let misaligned = match pattern {
            Pattern::Uniform(offset) if !is_narrow => *offset,
            _ => {
                pattern.expand(active, offsets);
                let of_warp = |(warp, mask): (usize, u32)| {
                    let mut own = [0; WARP];
                    blend(&mut own, &offsets[warp], mask);
                    own.into_iter().fold(0, |all, offset| all | offset)
                };
                active.masks().map(of_warp).fold(0, |all, more| all | more)
            }
        };
        if misaligned & low_bits != 0 {
            return false;
        } else if is_narrow {
            self.move_narrow(site, registers, active, offsets);
            return true;
        }
        let (stores, warps, planes) =
            (site.op.kind.writes(), self.warps, site.op.ty.bytes() as usize / 4);
        for (part, register) in site.data.iter().enumerate() {
            let at = if stores { registers.whole(*register) } else { registers.output(*register) };
            for plane in 0..planes {
                let private = &mut self.private[(part * planes + plane) * warps..];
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
                        (_, false) => {
                            let (lanes, offsets) = (&mut file[warp], &offsets[warp]);
                            each_lane(mask, |l| lanes[l] = private[word(offsets[l])][l])
                        }
                        (_, true) => {
                            let (lanes, offsets) = (&file[warp], &offsets[warp]);
                            each_lane(mask, |l| private[word(offsets[l])][l] = lanes[l])
                        }
                    }
                }
            }
        }
        true
    }

    /// The same for aligned scalars of one or two bytes.
    fn move_narrow(
        &mut self,
        site: &Site,
        registers: &mut Registers,
        active: &Active,
        offsets: &[Warp],
    ) {
        let (stores, size, ones) =
            (site.op.kind.writes(), site.op.ty.bytes(), site.op.ty.mask() as u32);
        for (part, register) in (0..).zip(&site.data) {
            let at = if stores { registers.whole(*register) } else { registers.output(*register) };
            for (warp, mask) in active.masks() {
                let values = &mut registers.file_mut()[at + warp];
                for lane in bits(mask) {
                    let offset = offsets[warp][lane] + part * size;
                    let word = &mut self.private[offset as usize / 4 * self.warps + warp][lane];
                    let shift = offset % 4 * 8;
                    match stores {
                        true => *word = *word & !(ones << shift) | (values[lane] & ones) << shift,
                        false => values[lane] = *word >> shift & ones,
                    }
                }
            }
        }
    }
}

pub struct Spaces<'a> {
    pub global: &'a mut Memory,
    pub own: &'a mut GroupMemory,
    pub constants: &'a [ConstantData],
}

impl Spaces<'_> {
    /// A number that is the same for as long as the group has written nothing that its work-items share.
    pub fn writes(&self) -> u64 {
        self.own.writes
    }

    #[inline(always)]
    pub fn is_watched(&self, store: Store) -> bool {
        matches!(store, Store::Global(buffer) if self.global[buffer].watched)
    }

    /// None for private memory, whose bytes do not lie in order.
    #[inline(always)]
    pub fn bytes(&self, store: Store) -> Option<&[u8]> {
        match store {
            Store::Global(buffer) => Some(self.global[buffer].bytes()),
            Store::Local => Some(&self.own.local),
            Store::Constant(index) => Some(&self.constants[index as usize].bytes),
            Store::Private => None,
        }
    }

    /// The same for writing, which the map of addresses never admits for a constant.
    #[inline(always)]
    pub fn bytes_mut(&mut self, store: Store) -> Option<&mut [u8]> {
        self.own.writes += 1;
        match store {
            Store::Global(buffer) => Some(self.global[buffer].bytes_mut()),
            Store::Local => Some(&mut self.own.local),
            Store::Constant(_) | Store::Private => None,
        }
    }

    /// A buffer to read, and local memory to write.
    #[inline(always)]
    pub fn buffer_and_local(&mut self, buffer: BufferId) -> (&[u8], &mut [u8]) {
        self.own.writes += 1;
        (self.global[buffer].bytes(), &mut self.own.local)
    }

    /// One scalar, as `lane` sees it.
    pub fn read(&self, at: Location, lane: usize, size: u32) -> u64 {
        let offset = at.offset as usize;
        if let Some(bytes) = self.bytes(at.store) {
            return read_bits(bytes, offset, size);
        }
        let bytes: &[u8] = bytemuck::cast_slice(&self.own.private);
        let byte = |index: usize| u64::from(bytes[self.own.private_byte(lane, offset + index)]);
        (0..size as usize).rev().fold(0, |bits, index| bits << 8 | byte(index))
    }

    /// Says whether it changed anything. If not, it is no write: it wakes nobody.
    pub fn write(&mut self, at: Location, lane: usize, size: u32, bits: u64) -> bool {
        if self.read(at, lane, size) == bits {
            return false;
        }
        let offset = at.offset as usize;
        if let Some(bytes) = self.bytes_mut(at.store) {
            write_bits(bytes, offset, size, bits);
            return true;
        }
        for (index, byte) in (0..size as usize).zip(bits.to_le_bytes()) {
            let at = self.own.private_byte(lane, offset + index);
            bytemuck::cast_slice_mut::<_, u8>(&mut self.own.private)[at] = byte;
        }
        true
    }
}
