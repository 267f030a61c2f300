//! Atomics. They take effect in the order of the lanes.

use dovetail_ir::{Atomic, Combine, Ty, evaluate};
use dovetail_model::{BufferId, Memory};

use super::active::Active;
use super::registers::Registers;
use crate::bytecode::Site;
use crate::bytes::{read_bits, write_bits};
use crate::warp::{WARP, Warp, bits};

/// What the atomic of `lane` leaves in place of `old`.
#[inline(always)]
pub fn updated(site: &Site, registers: &Registers, lane: usize, old: u64) -> u64 {
    let (value, ty) = (registers.get(site.data[1], lane), site.op.ty);
    match site.op.atomic {
        Some(Atomic::Apply(combine)) => evaluate(combine.operation(), ty, ty, [old, value, 0]),
        Some(Atomic::CompareExchange) if registers.get(site.data[2], lane) != old => old,
        _ => value,
    }
}

/// Gives each lane its result, if no lane would change `bytes`. A failed attempt on a lock must not
/// count as a write.
pub fn try_without_writing(
    site: &Site,
    bytes: &[u8],
    registers: &mut Registers,
    active: &Active,
    offsets: &[Warp],
) -> bool {
    let old =
        |lane: usize| read_bits(bytes, offsets[lane / WARP][lane % WARP] as usize, site.op.bytes);
    let is_idle = active.lanes().all(|lane| updated(site, registers, lane, old(lane)) == old(lane));
    if is_idle {
        active.lanes().for_each(|lane| registers.put(site.data[0], lane, old(lane)));
    }
    is_idle
}

pub fn apply(
    site: &Site,
    bytes: &mut [u8],
    registers: &mut Registers,
    active: &Active,
    offsets: &[Warp],
) {
    let size = site.op.bytes;
    let adds_words = site.op.ty == Ty::I32 && site.op.atomic == Some(Atomic::Apply(Combine::Add));
    let (values, results) = (registers.operand(site.data[1]), registers.output(site.data[0]));
    for (warp, mask) in active.masks() {
        let lanes = bits(mask).map(|lane| (lane, offsets[warp][lane] as usize));
        if adds_words {
            let file = registers.file_mut();
            let (values, olds) = (file[values.at + warp * values.step], &mut file[results + warp]);
            for (lane, offset) in lanes {
                olds[lane] = read_bits(bytes, offset, 4) as u32;
                write_bits(bytes, offset, 4, olds[lane].wrapping_add(values[lane]).into());
            }
            continue;
        }
        for (lane, offset) in lanes.map(|(lane, offset)| (warp * WARP + lane, offset)) {
            let old = read_bits(bytes, offset, size);
            write_bits(bytes, offset, size, updated(site, registers, lane, old));
            registers.put(site.data[0], lane, old);
        }
    }
}

/// One work-item's atomic on global memory whose result is not used, to be made later.
pub struct Update {
    combine: Combine,
    ty: Ty,
    buffer: BufferId,
    offset: u32,
    value: u64,
}

impl Update {
    /// Adds those of the active work-items to `log`.
    pub fn defer(
        site: &Site,
        buffer: BufferId,
        registers: &Registers,
        active: &Active,
        offsets: &[Warp],
        log: &mut Vec<Update>,
    ) {
        let Some(Atomic::Apply(combine)) = site.op.atomic else { return };
        log.extend(active.lanes().map(|lane| {
            let (offset, value) =
                (offsets[lane / WARP][lane % WARP], registers.get(site.data[1], lane));
            Update { combine, ty: site.op.ty, buffer, offset, value }
        }));
    }

    pub fn make_all(updates: &[Update], memory: &mut Memory) {
        for run in updates.chunk_by(|a, b| a.buffer == b.buffer) {
            let bytes = memory[run[0].buffer].bytes_mut();
            for &Update { combine, ty, offset, value, .. } in run {
                let old = read_bits(bytes, offset as usize, ty.bytes());
                let new = evaluate(combine.operation(), ty, ty, [old, value, 0]);
                write_bits(bytes, offset as usize, ty.bytes(), new);
            }
        }
    }
}
