//! The operations that run work-item by work-item, and the collectives among them.

use super::registers::WARP;
use super::{Run, Step};
use crate::bytecode::Call;
use crate::ir::{Collective, Combine, Op, Ty, evaluate, from_float};

impl Run<'_> {
    pub fn call(&mut self, call: &Call) -> Step {
        let lanes: smallvec::SmallVec<[usize; WARP]> = self.frame.strand.active.lanes().collect();
        match call.op {
            Op::Collective { kind, sub_group } => {
                let together = |a: &usize, b: &usize| !sub_group || a / WARP == b / WARP;
                lanes
                    .chunk_by(together)
                    .for_each(|lanes| self.collective(call, kind, sub_group, lanes));
                Ok(())
            }
            Op::Printf => lanes.iter().try_for_each(|lane| self.printf(call, *lane)),
            Op::Queue(which) => {
                self.await_turn()?;
                self.frame.strand.note_progress();
                self.call_queue(call, which, &lanes)
            }
            _ => self.use_image(call, &lanes),
        }
    }

    /// The operand `index` of `call`. One that damaged SPIR-V left out is 0.
    #[inline]
    pub fn operand(&self, call: &Call, index: usize, lane: usize) -> u64 {
        call.args
            .get(index)
            .map_or(0, |(register, _)| self.frame.strand.registers.get(*register, lane))
    }

    fn collective(&mut self, call: &Call, kind: Collective, sub_group: bool, lanes: &[usize]) {
        let (registers, (value, ty), result) =
            (&mut self.frame.strand.registers, call.args[0], call.results[0]);
        let combine = match kind {
            Collective::Reduce(with)
            | Collective::InclusiveScan(with)
            | Collective::ExclusiveScan(with) => with,
            Collective::Broadcast => {
                let first = if sub_group { lanes[0] / WARP * WARP } else { 0 };
                for lane in lanes {
                    let source = first.wrapping_add(registers.get(call.args[1].0, *lane) as usize);
                    let bits =
                        lanes.binary_search(&source).map_or(0, |_| registers.get(value, source));
                    registers.put(result, *lane, bits);
                }
                return;
            }
        };
        let mut total = None;
        for lane in lanes {
            let (before, own) = (total, registers.get(value, *lane));
            let after = before
                .map_or(own, |before| evaluate(combine.operation(), ty, ty, [before, own, 0]));
            let exclusive = matches!(kind, Collective::ExclusiveScan(_));
            registers.put(
                result,
                *lane,
                if exclusive { before.unwrap_or(identity(combine, ty)) } else { after },
            );
            total = Some(after);
        }
        if let (Collective::Reduce(_), Some(total)) = (kind, total) {
            match sub_group {
                true => lanes.iter().for_each(|lane| registers.put(result, *lane, total)),
                false => registers.set_uniform(result, total),
            }
        }
    }
}

fn identity(combine: Combine, ty: Ty) -> u64 {
    match combine {
        Combine::Add | Combine::Or | Combine::Xor | Combine::UMax | Combine::FAdd => 0,
        Combine::And | Combine::UMin => ty.mask(),
        Combine::SMin => ty.mask() / 2,
        Combine::SMax => ty.mask() / 2 + 1,
        Combine::FMin => from_float(ty, f64::INFINITY),
        Combine::FMax => from_float(ty, f64::NEG_INFINITY),
    }
}
