//! The machine instructions of a whole kernel: neighbours fuse, and addresses fold into accesses.

use dovetail_model::{Class, Manner};
use rustc_hash::{FxHashMap, FxHashSet};

use super::expansion::{Expansion, PLAIN, expand, fuses};
use super::facts::{Facts, Stride};
use super::reuse::Reuse;
use crate::ir::{
    BlockId, Function, MatrixOp, Op, Place, Pure, Rendezvous, Space, Ty, Value, WarpOp,
};

/// A division can share work with this many before it.
const SHARED_DIVISIONS: usize = 8;
/// The usual number of registers among which an index chooses.
const CANDIDATES: f64 = 8.0;

/// The machine instructions of each value, after fusing.
pub(super) fn expand_all(facts: &Facts, reuse: &[Reuse]) -> Vec<Expansion> {
    let f = facts.f;
    let mut all = vec![Expansion::default(); f.values.len()];
    let mut fused = vec![false; f.values.len()];
    for (id, block) in f.blocks.iter().enumerate() {
        let mut last_piece = None;
        let mut divisions = Vec::new();
        let mut bases = FxHashSet::default();
        let neighbours = local_pieces(f, &block.insts);
        for &value in &block.insts {
            let inst = &f[value];
            all[value.index()] = match inst.op {
                Op::Pure(_) if facts[value].folded || inst.free => Expansion::default(),
                // An address at a constant distance from an earlier one is an offset in the access.
                Op::Pure(Pure::Offset)
                    if facts[value].addresses_only && !bases.insert(base(facts, value)) =>
                {
                    Expansion::default()
                }
                Op::Pure(op) if facts[value].addresses_only && op.is_cheap() => {
                    address(facts, value, op, id)
                }
                Op::Pure(op) => {
                    let recent = &divisions[divisions.len().saturating_sub(SHARED_DIVISIONS)..];
                    let expansion = expand(facts, value, op, recent);
                    if matches!(op, Pure::UDiv | Pure::SDiv | Pure::URem | Pure::SRem | Pure::FDiv)
                    {
                        divisions.push(value);
                    }
                    expansion
                }
                _ if reuse[value.index()].removed => Expansion::default(),
                Op::Load(place) | Op::Store(place) | Op::Atomic(_, place) => {
                    // The scalars of a vector access follow each other.
                    let piece = place.offset.div_euclid(place.align.max(1).into());
                    let piece = Some((inst.args[0], piece, inst.args.len()));
                    match std::mem::replace(&mut last_piece, piece) == piece && place.align > 4 {
                        true => Expansion::default(),
                        false => {
                            let neighbours = neighbours.get(&(inst.args[0], place.offset >> 4));
                            access(facts, value, place, id, neighbours.is_some_and(|n| *n > 1))
                        }
                    }
                }
                Op::Barrier | Op::Sync(Rendezvous::Group) => Expansion::of(Class::Barrier, 1.0),
                Op::Sync(Rendezvous::Warp { .. }) => Expansion::default(),
                Op::Warp(WarpOp::Shuffle) => Expansion::of(Class::Local, 1.0),
                Op::ImageRead { .. } | Op::Texture(_) => Expansion::of(Class::GlobalLoad, 1.0),
                Op::ImageWrite => Expansion::of(Class::GlobalStore, 1.0),
                // A shuffle and an operation for each halving of a warp.
                Op::Collective { .. } => Expansion::of(Class::Local, 5.0).and(Class::Integer, 5.0),
                Op::Matrix(MatrixOp::Product(_)) | Op::Pending(_) => Expansion::of(PLAIN, 1.0),
                Op::Matrix(_) => Expansion { depth: 0.0, ..Expansion::of(Class::Local, 1.0) },
                Op::Part(_) => Expansion::default(),
                _ => Expansion::of(Class::Integer, 1.0),
            };
            let absorbs = |arg: &&Value| {
                let alone = facts.uses[arg.index()] == 1 && facts.homes[arg.index()] == Some(id);
                let real = !all[arg.index()].counts.is_empty() && !fused[arg.index()];
                alone
                    && real
                    && facts[**arg].varies == facts[value].varies
                    && fuses(f, **arg, value)
            };
            if !all[value.index()].counts.is_empty()
                && let Some(first) = inst.args.iter().find(absorbs)
            {
                let first = std::mem::take(&mut all[first.index()]);
                if first.counts[0].0 == Class::Multiply {
                    all[value.index()] = first;
                } else if all[value.index()].counts[..] == [(PLAIN, 1.0)] {
                    // Only the integer pipeline adds three ways.
                    all[value.index()] = Expansion::of(Class::Integer, 1.0);
                }
                fused[value.index()] = true;
            }
            for shift in rotation(facts, value).into_iter().flatten() {
                (all[shift.index()], fused[value.index()]) = (Expansion::default(), true);
            }
            if let Some(part) = composed_part(facts, value, id) {
                all[value.index()] = Expansion::of(Class::Multiply, part);
            }
        }
    }
    all
}

/// The two shifts that `value` joins, if one funnel shift does all three.
fn rotation(facts: &Facts, value: Value) -> Option<[Value; 2]> {
    let f = facts.f;
    let &[a, b] = f.operands_of(value, Pure::Or)? else { return None };
    [[a, b], [b, a]].into_iter().find(|&[left, right]| {
        let shifts = f.with_constant(left, Pure::Shl).zip(f.with_constant(right, Pure::LShr));
        f[value].ty == Ty::I32
            && [left, right].iter().all(|shift| facts.uses[shift.index()] == 1)
            && shifts.is_some_and(|((_, up), (_, down))| up + down == 32)
    })
}

/// Steps of `x * a + b` with constant integers compose into one, where nothing else looks at `x`.
/// Gives the part of such a step that is left.
fn composed_part(facts: &Facts, value: Value, block: BlockId) -> Option<f64> {
    let f = facts.f;
    let input = |step: Value| {
        let (product, _) = f.with_constant(step, Pure::Add).filter(|_| f[step].ty == Ty::I32)?;
        Some(f.with_constant(product, Pure::Mul).filter(|_| facts.uses[product.index()] == 1)?.0)
    };
    let x = input(value)?;
    if facts.uses[x.index()] == 1 && input(x).is_some() {
        return Some(0.0);
    }
    let index =
        facts.flow.innermost[block].filter(|index| facts.unrollings[*index].factor >= 4.0)?;
    let this = &facts.flow.loops[index];
    let users = this.blocks().flat_map(|id| &f.blocks[id].insts);
    let alone =
        users.filter(|user| f[**user].args.iter().any(|arg| [x, value].contains(arg))).count() == 1;
    (alone && this.carried(f).any(|[param, _, next]| (param, next) == (x, value))).then_some(0.25)
}

/// Arithmetic that only forms addresses: 32 bits wide but for the last step, and with constant
/// parts and constant strides folded into the access.
fn address(facts: &Facts, value: Value, op: Pure, block: BlockId) -> Expansion {
    let by_constant = facts.f[value].args.iter().any(|arg| facts[*arg].folded);
    let unrolled = facts.around(block).next().filter(|(_, around)| around.factor > 1.0);
    let copies =
        unrolled.map(|(_, around)| if around.whole { f64::INFINITY } else { around.factor });
    let step = |count: f64| Expansion::of(PLAIN, count);
    match (op, facts[value].stride, copies) {
        (Pure::Offset, Stride::Constant(_), Some(copies)) => step(2.0 / copies),
        (Pure::Offset, Stride::Fixed, Some(_)) => Expansion::of(Class::Multiply, 1.0),
        (
            Pure::Add | Pure::Sub | Pure::Mul | Pure::Shl,
            Stride::Constant(_) | Stride::Fixed,
            Some(_),
        ) => Expansion::default(),
        (Pure::Offset, ..) if facts[facts.f[value].args[1]].folded => Expansion::default(),
        (Pure::Offset, ..) => step(if by_constant { 1.0 } else { 1.5 }),
        (Pure::Add | Pure::Sub | Pure::Shl | Pure::Mul, ..) if by_constant => Expansion::default(),
        (Pure::Add | Pure::Sub | Pure::Shl, ..) => step(1.0),
        (Pure::Mul, ..) => Expansion::of(Class::Multiply, 1.0),
        _ => expand(facts, value, op, &[]),
    }
}

/// The pointer and the index of the `Offset` `value`, without constant terms and factors.
pub(super) fn base(facts: &Facts, value: Value) -> (Value, Value) {
    let (f, pointer, mut index) = (facts.f, facts.f[value].args[0], facts.f[value].args[1]);
    let mut added = false;
    while let Op::Pure(op) = f[index].op {
        index = match (op, &f[index].args[..]) {
            (Pure::SExt | Pure::ZExt | Pure::Trunc, &[inner]) => inner,
            (Pure::Shl | Pure::Mul, &[inner, by]) if !added && facts[by].folded => inner,
            (Pure::Add | Pure::Sub, &[inner, by]) if facts[by].folded => {
                added = true;
                inner
            }
            _ => break,
        };
    }
    (pointer, index)
}

/// How many of `insts` load from each 16 bytes of local memory, by address and piece.
fn local_pieces(f: &Function, insts: &[Value]) -> FxHashMap<(Value, i32), u32> {
    let mut pieces = FxHashMap::default();
    for inst in insts.iter().map(|value| &f[*value]) {
        if let Op::Load(Place { space: Space::Local, offset, .. }) = inst.op {
            *pieces.entry((inst.args[0], offset >> 4)).or_default() += 1;
        }
    }
    pieces
}

fn access(
    facts: &Facts,
    value: Value,
    place: Place,
    block: BlockId,
    has_neighbour: bool,
) -> Expansion {
    let inst = &facts.f[value];
    let class = match (place.space, inst.op) {
        // A register that is chosen at run time takes a comparison and a move for each candidate.
        _ if facts.is_in_registers(value) && !facts[inst.args[0]].folded => {
            return Expansion::of(Class::Integer, CANDIDATES).and(PLAIN, CANDIDATES);
        }
        _ if facts.is_in_registers(value) => return Expansion::default(),
        // The load of an asynchronous copy stands for all of it.
        (_, Op::Store(_)) if place.manner == Manner::Asynchronous => return Expansion::default(),
        _ if facts.is_in_constant_bank(value) => Class::Constant,
        (Space::Private, _) => Class::Private,
        (Space::Local, Op::Atomic(..)) => Class::LocalAtomic,
        (Space::Local, _) => Class::Local,
        (_, Op::Atomic(..)) => Class::GlobalAtomic,
        (_, Op::Store(_)) => Class::GlobalStore,
        _ => Class::GlobalLoad,
    };
    // Aligned neighbours become one wide load, which takes half the passes.
    let address = facts[inst.args[0]];
    let gains_neighbours = address.stride == Stride::Constant(place.align.into())
        && facts.around(block).next().is_some_and(|(_, it)| it.factor >= 4.0 && !it.stores_local);
    let merges = class == Class::Local
        && matches!(inst.op, Op::Load(place) if !place.volatile && place.align <= 4)
        && address.zero_bits >= 3
        && (has_neighbour || gains_neighbours);
    Expansion { depth: 0.0, ..Expansion::of(class, if merges { 0.5 } else { 1.0 }) }
}
