//! Atomics. They take effect in the order of the lanes.

use dovetail_ir::{Atomic, Combine, Pure, Ty, evaluate};
use dovetail_model::{BufferId, Memory};

use super::active::Active;
use super::registers::Registers;
use crate::bytecode::{Plane, Site};
use crate::bytes::{read_bits, write_bits};
use crate::warp::{WARP, Warp, bits, each_lane};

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

/// The warps that only add zeros, in a sum that retries.
pub fn idle_warps(site: &Site, registers: &Registers, active: &Active) -> Vec<usize> {
    if !site.op.is_retried_sum() {
        return Vec::new();
    }
    let is_idle = |&(warp, mask): &(usize, u32)| {
        bits(mask).all(|lane| registers.get(site.data[1], warp * WARP + lane) == 0)
    };
    active.masks().filter(is_idle).map(|(warp, _)| warp).collect()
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
    let operands =
        [&site.data[1], site.data.get(2).unwrap_or(&site.data[1])].map(|it| registers.operand(*it));
    let results = registers.output(site.data[0]);
    let words = Words {
        bytes: &mut *bytes,
        file: registers.file_mut(),
        operands,
        results,
        active,
        offsets,
    };
    let operation = match site.op.atomic.filter(|_| site.op.ty == Ty::I32) {
        Some(Atomic::Apply(combine)) => Some(combine.operation()),
        Some(Atomic::CompareExchange) => {
            return words.update(|old, new, expected| if old == expected { new } else { old });
        }
        Some(_) => return words.update(|_, new, _| new),
        None => None,
    };
    macro_rules! each {
        ($($op:ident),*) => {
            match operation {
                $(Some(Pure::$op) => return words.update(|old, value, _| {
                    evaluate(Pure::$op, Ty::I32, Ty::I32, [old.into(), value.into(), 0]) as u32
                }),)*
                _ => {}
            }
        };
    }
    each!(Add, FAdd, FlushedAdd, And, Or, Xor, SMin, SMax, UMin, UMax);
    let size = site.op.bytes;
    for lane in active.lanes() {
        let offset = offsets[lane / WARP][lane % WARP] as usize;
        let old = read_bits(bytes, offset, size);
        write_bits(bytes, offset, size, updated(site, registers, lane, old));
        registers.put(site.data[0], lane, old);
    }
}

/// An atomic on 32 bits, as most are.
struct Words<'a> {
    bytes: &'a mut [u8],
    file: &'a mut [Warp],
    operands: [Plane; 2],
    results: usize,
    active: &'a Active,
    offsets: &'a [Warp],
}

impl Words<'_> {
    /// `new` gets the old word and the operands.
    #[inline(always)]
    fn update(self, new: impl Fn(u32, u32, u32) -> u32) {
        for (warp, mask) in self.active.masks() {
            let [first, second] = self.operands.map(|it| self.file[it.at + warp * it.step]);
            let olds = &mut self.file[self.results + warp];
            let offsets = &self.offsets[warp];
            each_lane(mask, |lane| {
                let offset = offsets[lane] as usize;
                olds[lane] = read_bits(self.bytes, offset, 4) as u32;
                write_bits(
                    self.bytes,
                    offset,
                    4,
                    new(olds[lane], first[lane], second[lane]).into(),
                );
            });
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
