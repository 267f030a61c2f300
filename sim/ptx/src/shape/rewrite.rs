//! Changes instructions where they stand.

use dovetail_ir::{BlockId, Function, Op, Pure, Ty, Value, Values};

/// Adds instructions before the one that is being changed.
pub struct Editor<'f> {
    pub f: &'f mut Function,
    block: BlockId,
    value: Value,
}

/// What an instruction becomes. It keeps its type.
pub type Change = Option<(Pure, Values)>;

impl Editor<'_> {
    /// The new instruction costs nothing: it is part of the one that it serves.
    pub fn add(&mut self, op: Pure, ty: Ty, args: &[Value]) -> Value {
        let added = self.f.append(self.block, Op::Pure(op), ty, args, self.f[self.value].line);
        self.f[added].free = true;
        added
    }

    pub fn constant(&mut self, bits: u64) -> Value {
        self.f.constant(self.f[self.value].ty, bits)
    }

    /// The passes fold this away.
    pub fn same_as(&mut self, other: Value) -> Change {
        becomes(Pure::Or, &[other, self.constant(0)])
    }
}

pub fn becomes(op: Pure, args: &[Value]) -> Change {
    Some((op, Values::from_slice(args)))
}

/// Offers `rule` each pure instruction in order, and says whether it changed any.
pub fn rewrite(f: &mut Function, mut rule: impl FnMut(&mut Editor, Value, Pure) -> Change) -> bool {
    let mut changed = false;
    for block in 0..f.blocks.len() {
        for value in std::mem::take(&mut f.blocks[block].insts) {
            if let Op::Pure(op) = f[value].op
                && let Some((op, args)) = rule(&mut Editor { f, block, value }, value, op)
            {
                (f[value].op, f[value].args, changed) = (Op::Pure(op), args, true);
            }
            f.blocks[block].insts.push(value);
        }
    }
    changed
}

/// The least facts, one for each value, that `learn` leaves as they are. It is given a value, what
/// that is made from, and the facts so far, and may only let a fact grow.
pub fn solve<T: Copy + Default + PartialEq>(
    f: &Function,
    learn: impl Fn(Value, &[Value], &[T]) -> T,
) -> Vec<T> {
    let (sources, mut facts) = (f.sources(), vec![T::default(); f.values.len()]);
    let leaves = (0..f.values.len() as u32).map(Value).filter(|it| f[*it].op.is_leaf());
    let order: Vec<Value> = leaves
        .chain(f.blocks.iter().flat_map(|it| it.params.iter().chain(&it.insts)).copied())
        .collect();
    let (mut users, mut pending) = (vec![Values::new(); f.values.len()], Vec::new());
    for value in order {
        sources[value.index()].iter().for_each(|source| users[source.index()].push(value));
        pending.push(value);
        while let Some(value) = pending.pop() {
            let fact = learn(value, &sources[value.index()], &facts);
            if std::mem::replace(&mut facts[value.index()], fact) != fact {
                pending.extend(&users[value.index()]);
            }
        }
    }
    facts
}
