//! Pure operations, each in the cheapest way that the forms of its operands allow.

use dovetail_ir::{Pure, Ty, evaluate};

use super::active::Active;
use super::affine::{self, Affine, Compared};
use super::registers::{Registers, form};
use crate::accelerators::{Accelerator, Switches};
use crate::bytecode::{Job, Move, Operation, Reg};
use crate::warp::{MASKS, WARP, bits};

#[inline(always)]
pub fn compute(
    operation: &Operation,
    registers: &mut Registers,
    active: &Active,
    switches: &Switches,
) {
    let Operation { op, ty, from, result, args, .. } = *operation;
    let (a, b, c) = (registers.tag(args[0]), registers.tag(args[1]), registers.tag(args[2]));
    let forms = a.form | b.form | c.form;
    let is_uniform = forms == form::UNIFORM && switches.take(Accelerator::AffineRegisters);
    if is_uniform || (active.items == 1 && switches.take(Accelerator::SingleItem)) {
        let operands = if is_uniform {
            [a.value.base, b.value.base, c.value.base]
        } else {
            let lane = active.first();
            [
                registers.get(args[0], lane),
                registers.get(args[1], lane),
                registers.get(args[2], lane),
            ]
        };
        return registers.set_uniform(result, evaluate(op, ty, from, operands));
    }
    if forms == form::AFFINE && switches.take(Accelerator::AffineRegisters) {
        let (a, b, size) = (&a.value, &b.value, active.size);
        if ty == Ty::Bool {
            match affine::compare(op, from, a, b, size) {
                Compared::Everywhere(truth) => return registers.set_uniform(result, truth.into()),
                Compared::WhereNegative(difference)
                    if threshold(registers, result, difference, size) =>
                {
                    return;
                }
                _ => {}
            }
        } else if let Some(value) = affine::apply(op, ty, a, b, size) {
            return registers.set(result, value);
        } else if let Some(value) = affine::apply_rarer(op, ty, a, b, size) {
            return registers.set(result, value);
        }
    }
    lane_by_lane(operation, registers, active, switches);
}

/// Sets `result` where `difference` is negative, if it rises or falls by one from lane to lane.
#[inline(always)]
fn threshold(registers: &mut Registers, result: Reg, difference: Affine, size: [u32; 3]) -> bool {
    let (first, [step, ..]) = (difference.base as i64, difference.steps);
    if size[1] * size[2] > 1 || step.unsigned_abs() != 1 {
        return false;
    }
    let (leading, flip) = if step == 1 { (-first, 0) } else { (first + 1, u32::MAX) };
    let at = registers.output(result);
    let mut left = leading.clamp(0, size[0].into()) as i32;
    for masks in registers.masks_mut(at).as_chunks_mut::<MASKS>().0 {
        for (warp, mask) in masks.iter_mut().enumerate() {
            let count = (left - (warp * WARP) as i32).max(0);
            *mask = !u32::MAX.unbounded_shl(count as u32) ^ flip;
        }
        left -= (MASKS * WARP) as i32;
    }
    true
}

#[inline(always)]
fn lane_by_lane(
    operation: &Operation,
    registers: &mut Registers,
    active: &Active,
    switches: &Switches,
) {
    let Operation { op, result, args, vector, .. } = *operation;
    if op == Pure::Select
        && registers.tag(args[0]).form == form::UNIFORM
        && switches.take(Accelerator::AffineRegisters)
    {
        let from = args[1 + usize::from(registers.tag(args[0]).value.base == 0)];
        return registers.copy(Move { to: result, from, consumes: false }, &active.mask);
    }
    let Some(vector) = vector.filter(|_| switches.take(Accelerator::VectorLoops)) else {
        return evaluate_each(operation, registers, active);
    };
    let operands =
        [registers.operand(args[0]), registers.operand(args[1]), registers.operand(args[2])];
    let (at, high, simd) = (registers.output(result), registers.warps, registers.simd);
    vector(&mut Job {
        file: registers.file_mut(),
        active: active.stretch.clone(),
        operands,
        result: at,
        high,
        simd,
    });
    if let Pure::Math(_) = op {
        redo_where_nan(operation, registers, active, at);
    }
}

#[inline(never)]
fn evaluate_each(operation: &Operation, registers: &mut Registers, active: &Active) {
    let Operation { op, ty, from, result, args, .. } = *operation;
    for (warp, mask) in active.masks() {
        let (mut operands, mut results) = ([[0; WARP]; 3], [0; WARP]);
        for (lanes, register) in operands.iter_mut().zip(args).take(op.arity()) {
            registers.get_warp(register, warp, lanes);
        }
        for lane in bits(mask) {
            results[lane] = evaluate(op, ty, from, [0, 1, 2].map(|at| operands[at][lane]));
        }
        registers.put_warp(result, warp, &results);
    }
}

/// The vector loops of maths functions give NaN for what they do not cover.
#[inline(never)]
fn redo_where_nan(operation: &Operation, registers: &mut Registers, active: &Active, at: usize) {
    let is_nan = |bits: &u32| f32::from_bits(*bits).is_nan();
    for (warp, mask) in active.masks() {
        let lanes = registers.file()[at + warp];
        if lanes.iter().fold(false, |any, bits| any | is_nan(bits)) {
            for lane in bits(mask).filter(|lane| is_nan(&lanes[*lane])) {
                evaluate_lane(operation, registers, warp * WARP + lane);
            }
        }
    }
}

#[inline(always)]
fn evaluate_lane(operation: &Operation, registers: &mut Registers, lane: usize) {
    let Operation { op, ty, from, result, args: [a, b, c], .. } = *operation;
    let operands = [registers.get(a, lane), registers.get(b, lane), registers.get(c, lane)];
    registers.put(result, lane, evaluate(op, ty, from, operands));
}
