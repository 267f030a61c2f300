//! The operations that combine the values of several work-items.

use dovetail_ir::{Collective, Combine, Function, Op, Ty, Value, WarpOp, evaluate};

use super::counters::WARP;

/// The result of `value` for `item`, which is one of the `active`. `get` gives a value of a work-item.
pub fn result(
    f: &Function,
    value: Value,
    active: &[usize],
    item: usize,
    get: &dyn Fn(Value, usize) -> u64,
) -> u64 {
    let operands = &f[value].args;
    let is_in_warp = !matches!(f[value].op, Op::Collective { sub_group: false, .. });
    let first = if is_in_warp { item / WARP * WARP } else { 0 };
    let together = || active.iter().copied().filter(|it| !is_in_warp || it / WARP == item / WARP);
    let own = |other: usize| get(operands[0], other);
    let from = |lane: u64| together().find(|it| (it - first) as u64 == lane).map_or(0, own);
    let named = |other: &usize| get(operands[1], item) >> (other % WARP) & 1 != 0;
    let lanes = |others: &mut dyn Iterator<Item = usize>| others.map(|it| 1 << (it % WARP)).sum();
    let total = |with: Combine, others: &mut dyn Iterator<Item = usize>| {
        let ty: Ty = f[operands[0]].ty;
        let combine = |total, term| evaluate(with.operation(), ty, ty, [total, term, 0]);
        others.map(own).reduce(combine).unwrap_or(with.identity(ty))
    };
    match f[value].op {
        Op::Collective { kind, .. } => match kind {
            Collective::Reduce(with) => total(with, &mut together()),
            Collective::InclusiveScan(with) => {
                total(with, &mut together().filter(|it| *it <= item))
            }
            Collective::ExclusiveScan(with) => total(with, &mut together().filter(|it| *it < item)),
            Collective::Broadcast => from(get(operands[1], item)),
        },
        Op::Warp(WarpOp::Shuffle) => from(get(operands[1], item) % WARP as u64),
        Op::Warp(WarpOp::Ballot) => lanes(&mut together().filter(named).filter(|it| own(*it) != 0)),
        Op::Warp(WarpOp::Match) => {
            lanes(&mut together().filter(named).filter(|it| own(*it) == own(item)))
        }
        Op::Warp(WarpOp::Reduce(with)) => total(with, &mut together().filter(named)),
        _ => lanes(&mut together()),
    }
}
