//! An estimate of the registers that a work-item needs.

use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::instructions::base;
use crate::ir::{Flow, Function, Object, Op, Pure, Ty, Value};

/// For addresses, the stack and values in flight.
const SPARE: u32 = 6;
/// With this many, a GPU's unit holds all the work-items that it can. A compiler that is within
/// `SQUEEZE` of that recomputes values sooner than keep them.
const FULL_OCCUPANCY: u32 = 32;
const SQUEEZE: u32 = 8;
const MOST: u32 = 255;

/// The 32-bit registers that a GPU's compiler would give a work-item of `f`.
pub fn registers(f: &Function, flow: &Flow) -> u32 {
    match live(&Facts::new(f, flow)) {
        needed if needed <= FULL_OCCUPANCY + SQUEEZE => needed.min(FULL_OCCUPANCY),
        needed => needed.min(MOST),
    }
}

/// Whether `value` points into a variable, which takes 32 bits.
fn is_short_address(facts: &Facts, value: Value) -> bool {
    facts.f[value].op == Op::Pure(Pure::Offset)
        && matches!(facts.root(value), Op::Address(Object::Local(_) | Object::Private(_)))
}

/// Those that it needs without loading anything early.
pub(super) fn live(facts: &Facts) -> u32 {
    let (f, flow) = (facts.f, facts.flow);
    // Each value lives from one position in the list of all instructions to another.
    let mut lives = vec![(0, 0); f.values.len()];
    let mut ends = Vec::with_capacity(f.blocks.len());
    for block in &f.blocks {
        ends.push(ends.last().unwrap_or(&0) + block.insts.len() + 1);
    }
    let mut position = 0;
    for (id, block) in f.blocks.iter().enumerate() {
        let use_at = |lives: &mut [(usize, usize)], value: Value, position: usize| {
            let home = facts.homes[value.index()].unwrap_or(0);
            let entered = flow.loops_around(id).filter(|around| !around.contains(home)).last();
            let life = &mut lives[value.index()];
            life.1 = life.1.max(entered.map_or(position, |around| ends[around.latch]));
        };
        block.params.iter().for_each(|param| lives[param.index()] = (position, position));
        for value in &block.insts {
            position += 1;
            f[*value].args.iter().for_each(|arg| use_at(&mut lives, *arg, position));
            lives[value.index()] = (position, position);
        }
        position += 1;
        block.exit.operands().for_each(|operand| use_at(&mut lives, operand, position));
    }

    // Addresses that are a constant apart share a register.
    let mut firsts = FxHashMap::default();
    for value in f.instructions().filter(|value| f[*value].op == Op::Pure(Pure::Offset)) {
        let first: Value = *firsts.entry(base(facts, value)).or_insert(value);
        if first != value && facts[value].addresses_only {
            let (_, end) = std::mem::take(&mut lives[value.index()]);
            lives[first.index()].1 = lives[first.index()].1.max(end);
        }
    }

    let mut changes = vec![0i64; position + 1];
    for (value, (start, end)) in (0..).map(Value).zip(lives).filter(|(_, life)| life.1 > life.0) {
        let fact = facts[value];
        let is_index = matches!(f[value].op, Op::Query(..)) || fact.addresses_only;
        let words = match f[value].ty {
            _ if !fact.divergent && !matches!(f[value].op, Op::Load(_)) => 0,
            Ty::Bool => 0,
            Ty::I64 if is_short_address(facts, value) => 1,
            Ty::I64 if !is_index || f[value].op == Op::Pure(Pure::Offset) => 2,
            _ => 1,
        };
        changes[start] += words;
        changes[end] -= words;
    }
    let live = changes.iter().scan(0, |live, change| {
        *live += change;
        Some(*live as u32)
    });
    live.max().unwrap_or(0) + facts.array_bytes(false) / 4 + SPARE
}
