//! Shuffles, votes and reductions among the active lanes of each warp.

use dovetail_ir::{Ty, WarpOp, evaluate};

use super::active::Active;
use super::registers::Registers;
use crate::bytecode::Call;
use crate::warp::{WARP, bits};

pub fn call(call: &Call, op: WarpOp, registers: &mut Registers, active: &Active) {
    let result = call.results[0];
    if op == WarpOp::Shuffle {
        let (values, sources) = (registers.operand(call.args[0]), registers.operand(call.args[1]));
        let (at, file) = (registers.output(result), registers.file_mut());
        for (warp, present) in active.masks() {
            let (values, sources) =
                (file[values.at + warp * values.step], file[sources.at + warp * sources.step]);
            let take =
                |source: u32| values[source as usize % WARP] * (present >> (source % 32) & 1);
            file[at + warp] = sources.map(take);
        }
        return;
    }
    for (warp, present) in active.masks() {
        let mut operands = [[0; WARP]; 2];
        for (lanes, register) in operands.iter_mut().zip(&call.args) {
            registers.get_warp(*register, warp, lanes);
        }
        let [values, masks] = operands;
        let lanes_where = |holds: &dyn Fn(u64) -> bool| {
            u64::from(
                bits(present).fold(0u32, |all, lane| all | u32::from(holds(values[lane])) << lane),
            )
        };
        let mut results = [0; WARP];
        match op {
            WarpOp::Ballot => {
                let votes = lanes_where(&|value| value != 0);
                results = masks.map(|mask| mask & votes);
            }
            WarpOp::Match => bits(present).for_each(|lane| {
                results[lane] = masks[lane] & lanes_where(&|value| value == values[lane]);
            }),
            WarpOp::Reduce(with) => {
                let combine = |all, lane: usize| {
                    evaluate(with.operation(), Ty::I32, Ty::I32, [all, values[lane], 0])
                };
                let mut left = present;
                while let Some(first) = bits(left).next() {
                    let total =
                        bits(present & masks[first] as u32).fold(with.identity(Ty::I32), combine);
                    for lane in bits(left).filter(|lane| masks[*lane] == masks[first]) {
                        (results[lane], left) = (total, left & !(1 << lane));
                    }
                }
            }
            WarpOp::Active | WarpOp::Shuffle => results = [present.into(); WARP],
        }
        registers.put_warp(result, warp, &results);
    }
}
