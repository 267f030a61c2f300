//! Keeps private variables in values, if all their accesses are at constant offsets.
//!
//! A variable is cut wherever an access starts or ends, so unions and copies need no special care.

use std::collections::BTreeMap;

use super::ssa::{Renames, Variables};
use crate::ir::{BlockId, Flow, Function, Object, Op, Pure, Ty, Value};

/// The pieces of each variable: by offset, a width and an index into the [`Variables`].
type Pieces = BTreeMap<Value, BTreeMap<u32, (Ty, usize)>>;

pub fn run(f: &mut Function, flow: &Flow) -> bool {
    let mut variables = Variables::default();
    let pieces = cut(f, &mut variables);
    let mut renames = Renames::default();
    // What a block reads before it sets it is known only when all blocks have been seen.
    let mut early_reads = Vec::new();
    for block in 0..f.blocks.len() {
        for value in std::mem::take(&mut f.blocks[block].insts) {
            let Some((bytes, pieces)) =
                access(f, value).and_then(|(address, bytes)| Some((bytes, pieces.get(&address)?)))
            else {
                f.blocks[block].insts.push(value);
                continue;
            };
            let inst = f[value].clone();
            let mut emit = Emitter { f, block, line: inst.line };
            let mut loaded = None;
            for (offset, (ty, variable)) in pieces.range(bytes.clone()) {
                let shift = (offset - bytes.start) * 8;
                if let Some(stored) = inst.args.get(1) {
                    let piece = emit.shifted(Pure::LShr, *stored, shift);
                    variables.set(*variable, block, emit.resized(Pure::Trunc, piece, *ty));
                    continue;
                }
                let piece = variables.set_in(*variable, block).unwrap_or_else(|| {
                    let placeholder = emit.f.add(Op::Param, *ty, &[], 0);
                    early_reads.push((placeholder, *variable, block));
                    placeholder
                });
                let piece = emit.resized(Pure::ZExt, piece, inst.ty);
                let piece = emit.shifted(Pure::Shl, piece, shift);
                loaded =
                    Some(loaded.map_or(piece, |low| emit.op(Pure::Or, inst.ty, &[low, piece])));
            }
            if let Some(loaded) = loaded {
                renames.insert(value, loaded);
            }
        }
    }
    for (placeholder, variable, block) in early_reads {
        renames.insert(placeholder, variables.at_start(f, flow, variable, block));
    }
    variables.connect(f, flow);
    renames.apply(f);
    !pieces.is_empty()
}

/// The address of a private variable and the bytes of it, if `value` plainly loads or stores them.
fn access(f: &Function, value: Value) -> Option<(Value, std::ops::Range<u32>)> {
    let inst = &f[value];
    let (place, ty) = match inst.op {
        Op::Load(place) => (place, inst.ty),
        Op::Store(place) => (place, f[inst.args[1]].ty),
        _ => return None,
    };
    let Op::Address(Object::Private(index)) = f[inst.args[0]].op else { return None };
    let start = u32::try_from(place.offset).ok()?;
    let inside = start + ty.bytes() <= f.privates[index as usize].bytes;
    inside.then(|| (inst.args[0], start..start + ty.bytes()))
}

fn cut(f: &Function, variables: &mut Variables) -> Pieces {
    let mut accesses: BTreeMap<Value, Vec<_>> = BTreeMap::new();
    for (address, bytes) in f.instructions().filter_map(|value| access(f, value)) {
        accesses.entry(address).or_default().push(bytes);
    }
    let uses = f.use_counts();
    accesses.retain(|address, accesses| uses[address.index()] as usize == accesses.len());
    let cut_one = |(address, accesses): (Value, Vec<std::ops::Range<u32>>)| {
        let mut cuts: Vec<u32> =
            accesses.iter().flat_map(|bytes| [bytes.start, bytes.end]).collect();
        cuts.sort_unstable();
        let mut pieces = BTreeMap::new();
        // No access is wider than 8 bytes, so none covers a longer gap.
        for pair in cuts.windows(2).filter(|pair| pair[1] - pair[0] <= 8) {
            let mut at = pair[0];
            while let Some(ty) =
                (pair[1] - at).checked_ilog2().and_then(|log| Ty::of_bytes(1 << log))
            {
                pieces.insert(at, (ty, variables.declare(ty)));
                at += ty.bytes();
            }
        }
        (address, pieces)
    };
    accesses.into_iter().map(cut_one).collect()
}

struct Emitter<'f> {
    f: &'f mut Function,
    block: BlockId,
    line: u32,
}

impl Emitter<'_> {
    fn op(&mut self, op: Pure, ty: Ty, args: &[Value]) -> Value {
        self.f.append(self.block, Op::Pure(op), ty, args, self.line)
    }

    fn shifted(&mut self, op: Pure, value: Value, bits: u32) -> Value {
        let ty = self.f[value].ty;
        let amount = self.f.constant(ty, bits.into());
        if bits == 0 { value } else { self.op(op, ty, &[value, amount]) }
    }

    fn resized(&mut self, op: Pure, value: Value, ty: Ty) -> Value {
        if self.f[value].ty == ty { value } else { self.op(op, ty, &[value]) }
    }
}
