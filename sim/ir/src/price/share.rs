//! How often an instruction runs, once its loops are unrolled.

use super::facts::{Facts, Stride};
use crate::ir::{BlockId, Space, Value};

/// The part of its block's runs in which `value` is really computed.
pub fn share(facts: &Facts, value: Value, block: BlockId) -> f64 {
    let (f, fact) = (facts.f, facts[value]);
    if fact.folded {
        return 0.0;
    }
    let innermost = facts.flow.innermost[block];
    if let Some(index) = innermost {
        let unrolling = &facts.unrollings[index];
        // An unrolled loop counts, compares and branches once for all copies of its body.
        let is_step = || facts.flow.loops[index].carried(f).any(|[_, _, next]| next == value);
        if unrolling.condition == Some(value)
            || (matches!(fact.stride, Stride::Constant(_)) && is_step())
        {
            return 1.0 / unrolling.factor;
        }
    }
    if f[value].op.place().is_some_and(|place| place.space == Space::Global) {
        // The executor counts the sectors of every run.
        return 1.0;
    }
    // What the copies of an unrolled body have in common is computed once.
    let common = facts.around(block).filter(|(bit, _)| fact.varies & bit == 0);
    common.map(|(_, around)| 1.0 / around.factor).product()
}
