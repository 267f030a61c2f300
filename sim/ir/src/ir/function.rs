//! A kernel as blocks of instructions.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use dovetail_model::outline::Outline;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::operations::{Op, Pure};
use super::ty::Ty;

/// An index into [`Function::values`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    /// For tables that have an entry for each value.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An index into [`Function::blocks`]. Block 0 is the entry, and no edge leads to it.
pub type BlockId = usize;

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// How a value comes about. An instruction without a result has the type `Bool`.
#[derive(Clone, Debug)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// That of its result.
    pub ty: Ty,
    /// Its operands.
    pub args: Values,
    /// The source position, as `KernelInfo::place` reads it.
    pub line: u32,
    /// Whether a device may use its fast approximation. This changes costs and never results.
    pub relaxed: bool,
    /// Whether a device does it within a neighbour's instruction, so that it costs nothing.
    pub free: bool,
}

/// Instructions that run one after another.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// What the edges to it set.
    pub params: Vec<Value>,
    /// In order.
    pub insts: Vec<Value>,
    /// What follows them.
    pub exit: Exit,
    /// The source position of the exit.
    pub line: u32,
    /// For whoever needs to find a block again after blocks were renumbered.
    pub former: Option<BlockId>,
    /// The blocks of [`Function::outline`] that one run of it stands for.
    pub sources: Vec<u32>,
    /// Whether the source forbids a compiler to unroll the loop around it.
    pub stays_rolled: bool,
}

/// A way from one block to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Where it leads.
    pub target: BlockId,
    /// One for each parameter of the target.
    pub args: Vec<Value>,
}

impl Edge {
    /// An edge to a block without parameters.
    pub fn to(target: BlockId) -> Edge {
        Edge { target, args: Vec::new() }
    }
}

/// How a block ends.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub enum Exit {
    Jump(Edge),
    /// The first edge is taken if the `Bool` is true.
    Branch(Value, [Edge; 2]),
    Return,
    /// A work-item that gets here faults.
    #[default]
    Unreachable,
}

impl Exit {
    /// Where it may go.
    pub fn edges(&self) -> &[Edge] {
        match self {
            Exit::Jump(edge) => std::slice::from_ref(edge),
            Exit::Branch(_, edges) => edges,
            Exit::Return | Exit::Unreachable => &[],
        }
    }

    /// The same, to be changed.
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Exit::Jump(edge) => std::slice::from_mut(edge),
            Exit::Branch(_, edges) => edges,
            Exit::Return | Exit::Unreachable => &mut [],
        }
    }

    /// What a branch depends on.
    pub fn condition(&self) -> Option<Value> {
        match self {
            Exit::Branch(condition, _) => Some(*condition),
            _ => None,
        }
    }

    /// The condition and the arguments of the edges.
    pub fn operands(&self) -> impl Iterator<Item = Value> + '_ {
        self.condition().into_iter().chain(self.edges().iter().flat_map(|e| e.args.iter().copied()))
    }

    /// Replaces each of [`Exit::operands`].
    pub fn map_operands(&mut self, change: &mut dyn FnMut(Value) -> Value) {
        if let Exit::Branch(condition, _) = self {
            *condition = change(*condition);
        }
        for argument in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *argument = change(*argument);
        }
    }
}

/// A private or local variable that lives in memory.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Empty where the compiler kept no name.
    pub name: String,
    /// Its size.
    pub bytes: u32,
}

/// A kernel. `values` also holds instructions that passes have removed: walk the blocks.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// What [`Value`] indexes.
    pub values: Vec<Inst>,
    /// What [`BlockId`] indexes.
    pub blocks: Vec<Block>,
    /// The variables of which each work-item has its own.
    pub privates: Vec<Variable>,
    /// Those of them that copy a parameter which the kernel indexes. A GPU reads the parameter itself.
    pub parameter_copies: Vec<u32>,
    /// The variables that a group shares.
    pub locals: Vec<Variable>,
    /// The indices of the arguments that are `restrict`.
    pub restricted: Vec<u32>,
    /// The work-items of a group, if the compiler is told.
    pub group_size: Option<u32>,
    /// Whether it is priced as CUDA's compiler would leave it, and not OpenCL's.
    pub is_cuda: bool,
    /// The function as it was before any loop was unrolled.
    pub outline: Option<Arc<Outline>>,
    leaves: FxHashMap<(Op, Ty), Value>,
}

impl Function {
    /// A new value, which the caller puts into a block.
    pub fn add(&mut self, op: Op, ty: Ty, args: &[Value], line: u32) -> Value {
        let args = Values::from_slice(args);
        self.values.push(Inst { op, ty, args, line, relaxed: false, free: false });
        Value(self.values.len() as u32 - 1)
    }

    /// A new instruction at the end of `block`.
    pub fn append(&mut self, block: BlockId, op: Op, ty: Ty, args: &[Value], line: u32) -> Value {
        let value = self.add(op, ty, args, line);
        self.blocks[block].insts.push(value);
        value
    }

    /// A new, empty block that nothing leads to yet.
    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        self.blocks.len() - 1
    }

    /// A new last parameter of `block`. The caller extends the edges.
    pub fn add_param(&mut self, block: BlockId, ty: Ty) -> Value {
        let value = self.add(Op::Param, ty, &[], 0);
        self.blocks[block].params.push(value);
        value
    }

    /// Puts a new block on an edge of `block`. The edge's arguments leave from the new block.
    pub fn split_edge(&mut self, block: BlockId, edge: usize) -> BlockId {
        let middle = self.add_block();
        let edge = &mut self.blocks[block].exit.edges_mut()[edge];
        self.blocks[middle].exit = Exit::Jump(std::mem::replace(edge, Edge::to(middle)));
        self.blocks[middle].line = self.blocks[block].line;
        middle
    }

    /// Replaces each operand in `block`, and those of its exit, by what `change` gives for it.
    pub(crate) fn map_uses(
        &mut self,
        block: BlockId,
        change: &mut dyn FnMut(&mut Function, Value) -> Value,
    ) {
        for value in self.blocks[block].insts.clone() {
            self[value].args =
                self[value].args.clone().into_iter().map(|arg| change(self, arg)).collect();
        }
        let mut exit = std::mem::take(&mut self.blocks[block].exit);
        exit.map_operands(&mut |value| change(self, value));
        self.blocks[block].exit = exit;
    }

    /// The one value of this leaf.
    pub fn leaf(&mut self, op: Op, ty: Ty) -> Value {
        if let Some(value) = self.leaves.get(&(op, ty)) {
            return *value;
        }
        let value = self.add(op, ty, &[], 0);
        self.leaves.insert((op, ty), value);
        value
    }

    /// The leaf for as many of `bits` as the type holds.
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.leaf(Op::Const(bits & ty.mask()), ty)
    }

    /// The pointer from which `pointer` is reached by offsets, and their sum if they are constants.
    pub fn start_of(&self, mut pointer: Value) -> (Value, Option<i64>) {
        let mut sum = Some(0i64);
        while let Some(&[base, bytes]) = self.operands_of(pointer, Pure::Offset) {
            sum =
                sum.zip(self.as_constant(bytes)).map(|(sum, bytes)| sum.wrapping_add(bytes as i64));
            pointer = base;
        }
        (pointer, sum)
    }

    /// The bits of `value`, if it is a constant.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The operands of `value`, if it is a result of `op`.
    pub fn operands_of(&self, value: Value, op: Pure) -> Option<&[Value]> {
        (self[value].op == Op::Pure(op)).then(|| &self[value].args[..])
    }

    /// `x` and `c`, if `value` is `op(x, c)` for a constant `c`.
    pub fn with_constant(&self, value: Value, op: Pure) -> Option<(Value, u64)> {
        let operands = self.operands_of(value, op)?;
        Some((operands[0], self.as_constant(operands[1])?))
    }

    /// The instructions of all blocks, in order.
    pub fn instructions(&self) -> impl Iterator<Item = Value> + '_ {
        self.blocks.iter().flat_map(|block| block.insts.iter().copied())
    }

    /// The block of each value: none for leaves and for what was removed.
    pub fn homes(&self) -> Vec<Option<BlockId>> {
        let mut homes = vec![None; self.values.len()];
        for (id, block) in self.blocks.iter().enumerate() {
            for value in block.params.iter().chain(&block.insts) {
                homes[value.index()] = Some(id);
            }
        }
        homes
    }

    /// How often each value is an operand.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.values.len()];
        for block in &self.blocks {
            let operands = block.insts.iter().flat_map(|value| self[*value].args.iter().copied());
            operands.chain(block.exit.operands()).for_each(|value| counts[value.index()] += 1);
        }
        counts
    }

    /// What each value is made from: an instruction's operands, or what the edges pass to a
    /// parameter.
    pub fn sources(&self) -> Vec<Values> {
        let mut sources = vec![Values::new(); self.values.len()];
        for value in self.instructions() {
            sources[value.index()] = self[value].args.clone();
        }
        for edge in self.blocks.iter().flat_map(|block| block.exit.edges()) {
            for (param, argument) in self.blocks[edge.target].params.iter().zip(&edge.args) {
                sources[param.index()].push(*argument);
            }
        }
        sources
    }
}

impl Index<Value> for Function {
    type Output = Inst;
    fn index(&self, value: Value) -> &Inst {
        &self.values[value.index()]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value.index()]
    }
}
