//! Some turns of one warp's work-items, side by side: all that take one turn, then the next turn.

use std::ops::Range;

use crate::bytecode::{Column, Operation, Ragged};
use crate::exec::lanes::Job;
use crate::exec::registers::{Plane, Registers, WARP, Warp, form};
use crate::exec::traffic::Traffic;
use crate::ir::{Pure, Ty, evaluate};

/// The lanes of a column. A few columns stay in the processor's first cache.
pub const LANES: usize = 16 * WARP;
/// The warps of a plane. The one more lets whole warps be written at any lane.
const PLANE: usize = LANES / WARP + 1;

/// Turns that the same `width` work-items take.
#[derive(Clone)]
pub struct Band {
    pub width: usize,
    pub turns: Range<u32>,
}

/// A plane whose lanes are `first + turn * step` for their work-item.
struct Ramp {
    plane: usize,
    first: Warp,
    step: Warp,
}

#[derive(Default)]
pub struct Sheet {
    /// Two planes for each column.
    file: Vec<Warp>,
    pub bands: Vec<Band>,
    pub lanes: usize,
    ramps: Vec<Ramp>,
    sums: Vec<[u64; WARP]>,
    /// Where the lanes of the last load went, and what that asked for.
    pub offsets: Vec<u32>,
    pub traffic: Traffic,
}

#[inline(always)]
fn at(column: Column) -> usize {
    2 * PLANE * column as usize
}

impl Sheet {
    pub fn prepare(&mut self, ragged: &Ragged) {
        self.file.resize(self.file.len().max(at(ragged.columns.len() as Column)), [0; WARP]);
    }

    #[inline(always)]
    pub fn begin_warp(&mut self, ragged: &Ragged, registers: &Registers, lanes: &[usize]) {
        let wide = |register| {
            let mut ranked = [0; WARP];
            ranked
                .iter_mut()
                .zip(lanes)
                .for_each(|(it, lane)| *it = registers.get(register, *lane));
            ranked
        };
        let half =
            |register, plane: usize| wide(register).map(|bits| (bits >> (32 * plane)) as u32);
        self.ramps.clear();
        for counter in &ragged.counters {
            let (first, step) = (half(counter.register, 0), half(counter.step, 0));
            self.ramps.push(Ramp { plane: at(counter.column), first, step });
        }
        for &(register, column) in &ragged.invariants {
            let tag = registers.tag(register);
            for plane in 0..1 + usize::from(tag.class == Ty::I64) {
                let start = at(column) + plane * PLANE;
                if tag.form == form::UNIFORM {
                    self.file[start..][..PLANE]
                        .fill([(tag.value.base >> (32 * plane)) as u32; WARP]);
                } else {
                    self.ramps.push(Ramp {
                        plane: start,
                        first: half(register, plane),
                        step: [0; WARP],
                    });
                }
            }
        }
        self.sums.clear();
        self.sums.extend(ragged.sums.iter().map(|sum| wide(sum.register)));
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.bands.clear();
        self.lanes = 0;
    }

    /// Takes the first turns of `band`. True if all of them fit.
    #[inline(always)]
    pub fn take(&mut self, band: &mut Band) -> bool {
        let (width, start) = (band.width, band.turns.start);
        let fitting = band.turns.len().min((LANES - self.lanes) / width);
        let turns = start..start + fitting as u32;
        for Ramp { plane, first, step } in &self.ramps {
            let lanes = &mut self.file[*plane..][..PLANE].as_flattened_mut()[self.lanes..];
            if width == 1 {
                for (lane, turn) in lanes.iter_mut().zip(turns.clone()) {
                    *lane = first[0].wrapping_add(step[0].wrapping_mul(turn));
                }
                continue;
            }
            let mut values: Warp =
                std::array::from_fn(|it| first[it].wrapping_add(step[it].wrapping_mul(start)));
            for turn in 0..fitting {
                lanes[turn * width..][..WARP].copy_from_slice(&values);
                values
                    .iter_mut()
                    .zip(step)
                    .for_each(|(value, step)| *value = value.wrapping_add(*step));
            }
        }
        (self.lanes, band.turns.start) = (self.lanes + fitting * width, turns.end);
        self.bands.push(Band { width, turns });
        band.turns.is_empty()
    }

    #[inline(always)]
    pub fn compute(&mut self, operation: &Operation, simd: pulp::Arch) {
        let operands = operation.args.map(|column| Plane { at: at(column), step: 1 });
        let (active, result) = (0..self.lanes.div_ceil(WARP), at(operation.result));
        if let Some(kernel) = operation.kernel {
            kernel(&mut Job { file: &mut self.file, active, operands, result, high: PLANE, simd });
        }
    }

    #[inline(always)]
    pub fn plane(&self, column: Column, plane: usize) -> &[u32] {
        &self.file[at(column) + plane * PLANE..].as_flattened()[..self.lanes]
    }

    /// A plane, beside the offsets.
    #[inline(always)]
    pub fn plane_mut(&mut self, column: Column, plane: usize) -> (&mut [u32], &[u32]) {
        (
            &mut self.file[at(column) + plane * PLANE..].as_flattened_mut()[..self.lanes],
            &self.offsets,
        )
    }

    /// By the ranks of their work-items.
    pub fn sums(&self) -> &[[u64; WARP]] {
        &self.sums
    }

    #[inline(always)]
    pub fn add_up(&mut self, ragged: &Ragged) {
        let mut all = std::mem::take(&mut self.sums);
        for (sums, sum) in all.iter_mut().zip(&ragged.sums) {
            let Operation { op, ty, from, args, result: own, .. } = sum.operation;
            let [a, b, c] = args.map(|column| self.plane(column, 0));
            let (float, bits) = (f32::from_bits, |number: f32| u64::from(number.to_bits()));
            match (op, ty) {
                (Pure::FAdd, Ty::I32) if args[0] == own && args[1] != own => {
                    self.fold(sums, |sum, lane| bits(float(sum as u32) + float(b[lane])));
                }
                (Pure::Fma, Ty::I32) if args[2] == own && !args[..2].contains(&own) => {
                    self.fold(sums, |sum, lane| {
                        bits(float(a[lane]).mul_add(float(b[lane]), float(sum as u32)))
                    });
                }
                _ => self.fold(sums, |sum, lane| {
                    let operand = |index: usize| match ragged.columns[args[index] as usize] {
                        _ if args[index] == own => sum,
                        Ty::Bool => {
                            u64::from(self.file[at(args[index])][lane / WARP] >> (lane % WARP) & 1)
                        }
                        Ty::I64 => {
                            u64::from(self.plane(args[index], 1)[lane]) << 32
                                | u64::from([a, b, c][index][lane])
                        }
                        _ => u64::from([a, b, c][index][lane]),
                    };
                    evaluate(op, ty, from, [operand(0), operand(1), operand(2)])
                }),
            }
        }
        self.sums = all;
    }

    #[inline(always)]
    fn fold(&self, sums: &mut [u64; WARP], next: impl Fn(u64, usize) -> u64) {
        let mut start = 0;
        for Band { width, turns } in &self.bands {
            let end = start + width * turns.len();
            for (rank, sum) in sums[..*width].iter_mut().enumerate() {
                let mut lane = start + rank;
                while lane < end {
                    (*sum, lane) = (next(*sum, lane), lane + width);
                }
            }
            start = end;
        }
    }
}
