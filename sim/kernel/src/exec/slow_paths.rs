//! Counts the warps in which a division or a root takes a GPU's slow path.

use dovetail_ir::price::SlowPath;
use dovetail_model::Counters;

use super::active::Active;
use super::registers::Registers;
use crate::bytecode::Operation;
use crate::warp::{BITS, WARP, vectorised};

/// Comes before `operation`.
#[inline(always)]
pub fn count_slow_path(
    operation: &Operation,
    registers: &mut Registers,
    active: &Active,
    counters: &mut Counters,
) {
    if let Some(path) = operation.slow_path {
        counters.slow_path_instructions += count(path, operation, registers, active);
    }
}

/// The instructions that `path` adds to `operation`.
#[inline(never)]
fn count(path: SlowPath, operation: &Operation, registers: &mut Registers, active: &Active) -> u64 {
    let mut planes = [0, 1].map(|at| registers.operand(operation.args[at]));
    planes.iter_mut().for_each(|it| it.at += registers.warps * usize::from(path.is_double()));
    let (file, usual) = (registers.file(), path.usual());
    vectorised(
        registers.simd,
        #[inline(always)]
        || {
            let mut warps = 0;
            for (warp, mask) in active.masks() {
                let (a, b) = (planes[0], planes[1]);
                let (a, b, mut slow) =
                    (&file[a.at + warp * a.step], &file[b.at + warp * b.step], 0);
                for lane in 0..WARP {
                    slow |= if usual.has(a[lane]) & usual.has(b[lane]) { 0 } else { BITS[lane] };
                }
                warps += u64::from(slow & mask != 0);
            }
            warps * path.instructions()
        },
    )
}

/// The same, lane by lane, for a caller that may not fill registers.
pub fn count_plainly(
    path: SlowPath,
    operation: &Operation,
    registers: &Registers,
    active: &Active,
) -> u64 {
    let is_slow =
        |lane: &usize| path.is_taken([0, 1].map(|at| registers.get(operation.args[at], *lane)));
    let mut warps = Vec::from_iter(active.lanes().filter(is_slow).map(|lane| lane / WARP));
    warps.dedup();
    warps.len() as u64 * path.instructions()
}
