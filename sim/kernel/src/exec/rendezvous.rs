//! The splits that have stepped aside, and when those at one of CUDA's waits may go on.

use dovetail_ir::Rendezvous;

use super::split::Split;
use crate::bytecode::{Code, Instr};
use crate::warp::bits;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// Since the group's count of writes was this.
    Spinning(u64),
    AtBarrier,
    AtSync(Rendezvous),
}

/// For each warp of `split`, the lanes that the masks of its active lanes name.
pub fn named(split: &Split, code: &Code) -> Vec<u32> {
    let Instr::Sync(Rendezvous::Warp { .. }, register) = code.instrs[split.pc as usize] else {
        return vec![u32::MAX; split.active.mask.len()];
    };
    let uniform = split.registers.uniform(register);
    let of_warp = |(warp, lanes): (usize, &u32)| match uniform {
        Some(mask) if *lanes != 0 => mask as u32,
        _ => bits(*lanes)
            .fold(0, |all, lane| all | split.registers.get(register, warp * 32 + lane) as u32),
    };
    split.active.mask.iter().enumerate().map(of_warp).collect()
}

/// What [`release`] has found.
pub enum Released {
    /// Nothing, or some warps.
    Warps,
    Group,
    /// These wait for each other at different exchanges: an index into the splits.
    Unmatched(usize),
}

/// Makes ready all that can wait for nothing more. None of `splits` has lanes at later blocks. Warps
/// that leave a split whose others stay are added to `parted`.
pub fn release(
    splits: &mut [(&mut Split, &mut State)],
    code: &Code,
    parted: &mut Vec<(Split, State)>,
) -> Released {
    let at_warp = |state: State| matches!(state, State::AtSync(Rendezvous::Warp { .. }));
    let lanes_in = |wanted: &dyn Fn(State) -> bool| {
        let mut lanes = vec![0; splits[0].0.active.mask.len()];
        for (split, _) in splits.iter().filter(|(_, state)| wanted(**state)) {
            lanes.iter_mut().zip(&split.active.mask).for_each(|(lanes, more)| *lanes |= more);
        }
        lanes
    };
    let moving = lanes_in(&|state| !matches!(state, State::AtSync(_)));
    let (waiting, alive) = (lanes_in(&at_warp), lanes_in(&|_| true));
    // Warps whose missing lanes have ended go first, since they may yet reach the others' waits.
    for is_strict in [true, false] {
        let mut any = false;
        for (split, state) in splits.iter_mut() {
            let State::AtSync(Rendezvous::Warp { exchanges }) = **state else { continue };
            let named = named(split, code);
            let free = (0..named.len()).map(|warp| {
                let own = split.active.mask[warp];
                let awaited = match (is_strict, exchanges) {
                    (true, _) => alive[warp],
                    (false, true) => moving[warp] | waiting[warp],
                    (false, false) => moving[warp],
                };
                if named[warp] & awaited & !own == 0 { own } else { 0 }
            });
            let free: Vec<u32> = free.collect();
            if free == split.active.mask {
                (split.pc, **state, any) = (split.pc + 1, State::Ready, true);
            } else if free.iter().any(|lanes| *lanes != 0) {
                let mut leaving = split.take_lanes(free);
                (leaving.pc, any) = (leaving.pc + 1, true);
                parted.push((leaving, State::Ready));
            }
        }
        if any {
            return Released::Warps;
        }
    }
    if moving.iter().any(|lanes| *lanes != 0) {
        return Released::Warps;
    }
    if let Some(stuck) = splits.iter().position(|(_, state)| at_warp(**state)) {
        return Released::Unmatched(stuck);
    }
    for (split, state) in splits {
        (split.pc, **state) = (split.pc + 1, State::Ready);
    }
    Released::Group
}
