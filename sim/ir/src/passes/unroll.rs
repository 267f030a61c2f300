//! Unrolls short loops whose iterations are known. As in a GPU's compiler, this is what lets a
//! private array that a loop indexes become registers.

use rustc_hash::FxHashMap;

use super::close_loops::close_loops;
use crate::ir::{Exit, Flow, Function, Loop, Op, Space, Unsupported, Value, evaluate};

/// The most iterations, and the most instructions that they may come to.
const PLAIN: (usize, usize) = (32, 400);
const INDEXING_PRIVATE: (usize, usize) = (128, 6000);
const MAX_KERNEL_INSTRUCTIONS: usize = 50_000;

pub fn run(f: &mut Function, flow: &mut Flow) -> Result<bool, Unsupported> {
    if !flow.loops.iter().any(|around| iterations(f, flow, around).is_some()) {
        return Ok(false);
    }
    close_loops(f, flow)?;
    let mut room = MAX_KERNEL_INSTRUCTIONS.saturating_sub(f.instructions().count());
    let mut unrolled_from = usize::MAX;
    for around in flow.loops.iter().rev() {
        // A loop around one that was just unrolled waits for the next round.
        if around.latch < unrolled_from
            && let Some((iterations, size)) = iterations(f, flow, around)
            && size <= room
        {
            room -= size;
            unrolled_from = around.header;
            // The last copy only finds that the loop is over, and then the loop itself is dead.
            (0..=iterations).fold(around.preheader, |before, _| peel(f, around, before));
        }
    }
    Ok(unrolled_from != usize::MAX)
}

/// The iterations of a loop that is worth unrolling, and its size afterwards.
fn iterations(f: &Function, flow: &Flow, around: &Loop) -> Option<(usize, usize)> {
    let insts = || f.blocks[around.blocks()].iter().flat_map(|block| &block.insts);
    let indexes_private = insts().any(|value| {
        let private = f[*value].op.place().is_some_and(|place| place.space == Space::Private);
        private && !f[f[*value].args[0]].op.is_leaf()
    });
    let (most_iterations, most_size) = if indexes_private { INDEXING_PRIVATE } else { PLAIN };
    let size = insts().count() + around.blocks().count();
    let mut carried: Vec<_> = around.carried(f).map(|[_, first, _]| f.as_constant(first)).collect();
    let always = |block: &usize| flow.dominates(*block, around.latch);
    for iteration in 0..=most_iterations.min(most_size / size) {
        let params = f.blocks[around.header].params.iter().zip(&carried);
        let mut known: FxHashMap<Value, u64> =
            params.filter_map(|(p, v)| Some((*p, (*v)?))).collect();
        let get = |known: &FxHashMap<Value, u64>, v| f.as_constant(v).or(known.get(&v).copied());
        for block in around.blocks().filter(always).map(|block| &f.blocks[block]) {
            for (value, inst) in block.insts.iter().map(|value| (*value, &f[*value])) {
                let operands =
                    [0, 1, 2].map(|i| inst.args.get(i).map_or(Some(0), |v| get(&known, *v)));
                if let (Op::Pure(op), [Some(a), Some(b), Some(c)]) = (inst.op, operands) {
                    known.insert(value, evaluate(op, inst.ty, f[inst.args[0]].ty, [a, b, c]));
                }
            }
            if let Exit::Branch(condition, edges) = &block.exit
                && let Some(truth) = get(&known, *condition)
                && !around.contains(edges[usize::from(truth == 0)].target)
            {
                return Some((iteration, iteration * size));
            }
        }
        carried = around.carried(f).map(|[_, _, next]| get(&known, next)).collect();
    }
    None
}

/// Puts a copy of one iteration between `before` and the header, and gives the copy's latch.
fn peel(f: &mut Function, around: &Loop, before: usize) -> usize {
    let shift = f.blocks.len() - around.header;
    let mut copies = FxHashMap::default();
    for id in around.blocks() {
        let mut block = f.blocks[id].clone();
        for value in block.params.iter_mut().chain(&mut block.insts) {
            let mut inst = f[*value].clone();
            inst.args.iter_mut().for_each(|arg| *arg = *copies.get(arg).unwrap_or(arg));
            let copy = Value(f.values.len() as u32);
            f.values.push(inst);
            copies.insert(std::mem::replace(value, copy), copy);
        }
        block.exit.map_operands(&mut |value| *copies.get(&value).unwrap_or(&value));
        for edge in block.exit.edges_mut() {
            if around.contains(edge.target) && edge.target != around.header {
                edge.target += shift;
            }
        }
        f.blocks.push(block);
    }
    f.blocks[before].exit.edges_mut()[0].target = around.header + shift;
    around.latch + shift
}
