//! The intermediate representation: what one work-item of one kernel does, in SSA form.
//!
//! A [`Function`] is a whole kernel. Calls are inlined, and vectors and structs are taken apart,
//! so every [`Value`] is one scalar. A [`Ty`] is only a width: the operation decides whether the
//! bits are signed, unsigned or floating point. Values are held zero-extended in a `u64`.
//!
//! *Leaves* (constants, arguments, work-item queries and addresses of variables) belong to no
//! block and can be used anywhere. Every other value is a parameter or an instruction of one
//! block. Parameters take the place of phi nodes: each [`Edge`] passes one value to each parameter
//! of its target, all at once. A block runs its instructions in order, and then its [`Exit`].
//!
//! [`Pure`] operations are total, wrap around, and mean what [`evaluate`] computes, so a pass may
//! run them early or not at all. All other instructions keep their order.
//!
//! A pointer is an `I64` that holds an object and a byte offset (see [`pointer`]). Pointer
//! arithmetic is [`Pure::Offset`], whose result stays in the object of its first operand. An access
//! outside that object faults and touches nothing. A vector access is a run of scalar accesses with
//! one address and rising [`Place::offset`]s.
//!
//! After the passes, blocks are in the order that [`Flow`] describes, which also gives the loops.

mod convert;
mod evaluate;
mod flow;
mod maths;
mod operations;
pub mod pointer;
mod print;
pub mod quick_maths;
mod verify;

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use convert::{Conversion, Number, Rounding};
pub use evaluate::{evaluate, from_float, to_float};
pub use flow::{Flow, Loop, Tangle, predecessors, sort_blocks};
pub use maths::Math;
pub use operations::{
    Atomic, Collective, Combine, ImageQuery, Object, Op, Place, Pure, Query, QueueCall, Space,
};
pub use verify::verify;

/// The width of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ty {
    Bool,
    I8,
    I16,
    I32,
    I64,
}

impl Ty {
    #[inline]
    pub fn bits(self) -> u32 {
        [1, 8, 16, 32, 64][self as usize]
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        [1, 1, 2, 4, 8][self as usize]
    }

    pub fn of_bytes(bytes: u32) -> Option<Ty> {
        [Ty::I8, Ty::I16, Ty::I32, Ty::I64].into_iter().find(|ty| ty.bytes() == bytes)
    }

    /// The value with every bit set.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// `bits` read as a signed number of this width.
    #[inline]
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }
}

/// An index into [`Function::values`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An index into [`Function::blocks`]. Block 0 is the entry, and no edge leads to it.
pub type BlockId = usize;

pub type Values = SmallVec<[Value; 4]>;

/// How a value comes about. An instruction without a result has the type `Bool`.
#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Ty,
    pub args: Values,
    /// The source position, as `KernelInfo::place` reads it.
    pub line: u32,
    /// Whether a device may use its fast approximation. This changes costs and never results.
    pub relaxed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub exit: Exit,
    /// The source position of the exit.
    pub line: u32,
    /// For whoever needs to find a block again after blocks were renumbered.
    pub former: Option<BlockId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: BlockId,
    pub args: Vec<Value>,
}

impl Edge {
    pub fn to(target: BlockId) -> Edge {
        Edge { target, args: Vec::new() }
    }
}

#[derive(Clone, Debug, Default)]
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
    pub fn edges(&self) -> &[Edge] {
        match self {
            Exit::Jump(edge) => std::slice::from_ref(edge),
            Exit::Branch(_, edges) => edges,
            Exit::Return | Exit::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Exit::Jump(edge) => std::slice::from_mut(edge),
            Exit::Branch(_, edges) => edges,
            Exit::Return | Exit::Unreachable => &mut [],
        }
    }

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
    pub bytes: u32,
}

/// A kernel. `values` also holds instructions that passes have removed: walk the blocks.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub values: Vec<Inst>,
    pub blocks: Vec<Block>,
    pub privates: Vec<Variable>,
    pub locals: Vec<Variable>,
    /// The indices of the arguments that are `restrict`.
    pub restricted: Vec<u32>,
    leaves: FxHashMap<(Op, Ty), Value>,
}

impl Function {
    /// A new value, which the caller puts into a block.
    pub fn add(&mut self, op: Op, ty: Ty, args: &[Value], line: u32) -> Value {
        self.values.push(Inst { op, ty, args: Values::from_slice(args), line, relaxed: false });
        Value(self.values.len() as u32 - 1)
    }

    /// A new instruction at the end of `block`.
    pub fn append(&mut self, block: BlockId, op: Op, ty: Ty, args: &[Value], line: u32) -> Value {
        let value = self.add(op, ty, args, line);
        self.blocks[block].insts.push(value);
        value
    }

    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        self.blocks.len() - 1
    }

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

    /// The one value of this leaf.
    pub fn leaf(&mut self, op: Op, ty: Ty) -> Value {
        if let Some(value) = self.leaves.get(&(op, ty)) {
            return *value;
        }
        let value = self.add(op, ty, &[], 0);
        self.leaves.insert((op, ty), value);
        value
    }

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
