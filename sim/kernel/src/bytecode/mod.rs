//! The form that the executor runs: the IR's blocks in order, with registers for values.

mod allocate;
mod lower;
mod ragged;

use std::ops::Range;

use dovetail_model::AccessKind;
use smallvec::SmallVec;

use crate::exec::LaneKernel;
use crate::ir::{Atomic, Op, Pure, Query, Ty, pointer};
use crate::price::BlockPrice;
pub use lower::lower;
pub use ragged::{Bound, Column, Ragged, Stage, Test};

/// An index into [`Code::registers`].
pub type Reg = u32;

#[derive(Default)]
pub struct Code {
    /// Differs between any two pieces of code in the process.
    pub id: u64,
    pub instrs: Vec<Instr>,
    /// The source position of each instruction.
    pub lines: Vec<u32>,
    pub blocks: Vec<Block>,
    pub loops: Vec<Loop>,
    pub sites: Vec<Site>,
    pub calls: Vec<Call>,
    pub moves: Vec<Move>,
    /// What each register holds: a `Bool`, an `I64`, or as `I32` anything narrower.
    pub registers: Vec<Ty>,
    pub constants: Vec<(Reg, u64)>,
    /// What is set when a group starts.
    pub inputs: Vec<(Reg, Input)>,
    pub privates: Vec<Storage>,
    pub locals: Vec<Storage>,
}

/// A variable in memory.
pub struct Storage {
    pub name: String,
    pub start: u32,
    pub bytes: u32,
}

impl Storage {
    /// Variables start on the widest access that a device has.
    pub const ALIGN: u32 = 16;

    /// The bytes that `variables` span.
    pub fn end(variables: &[Storage]) -> u32 {
        variables.last().map_or(0, |last| (last.start + last.bytes).next_multiple_of(Self::ALIGN))
    }
}

#[derive(Clone, Copy)]
pub enum Input {
    /// At this offset among the bytes of all arguments.
    Argument(u32, Ty),
    Query(Query, usize),
    Variable(pointer::Kind, u32),
}

pub struct Block {
    pub start: u32,
    pub price: BlockPrice,
    /// The instructions, depth, global rounds and local rounds of `price`.
    pub path: [u64; 4],
}

pub struct Loop {
    pub blocks: Range<u32>,
    /// Whether every turn changes a counter.
    pub counts: bool,
    /// Whether its end depends on reading one address again and again.
    pub waits: bool,
    pub ragged: Option<Ragged>,
}

#[repr(u8)]
pub enum Instr {
    Pure(Operation),
    /// These three hold an index into [`Code::sites`].
    Load(u32),
    Store(u32),
    Atomic(u32),
    Barrier,
    /// An index into [`Code::calls`].
    Call(u32),
    Copy(Move),
    Jump(Edge),
    /// The jump into the loop with this index.
    Enter(Edge, u32),
    /// The jump back to the header of the loop with this index.
    Turn(Edge, u32),
    Branch(Reg, [Edge; 2]),
    Return,
    Unreachable,
    /// Only in a tape that the executor has recorded: an index into its cues.
    Cue(u32),
}

/// Operands that `op` lacks repeat the first. The result's register is none of theirs.
#[derive(Clone, Copy)]
pub struct Operation {
    pub op: Pure,
    pub ty: Ty,
    pub from: Ty,
    pub result: Reg,
    pub args: [Reg; 3],
    pub kernel: Option<LaneKernel>,
}

#[derive(Clone)]
pub struct Edge {
    pub target: u32,
    /// Of [`Code::moves`]. None of them writes what another reads.
    pub moves: Range<u32>,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub to: Reg,
    pub from: Reg,
    /// Whether nothing needs `from` afterwards, so that the two can trade places.
    pub consumes: bool,
}

/// An access to one or more neighbouring scalars.
pub struct Site {
    pub address: Address,
    pub ty: Ty,
    /// What a load sets or a store takes. For an atomic, its result and then its operands.
    pub data: Vec<Reg>,
    pub bytes: u32,
    /// The bytes that one instruction of a device moves.
    pub width: u32,
    pub volatile: bool,
    /// Whether a GPU's compiler would load it once, before its loop.
    pub hoisted: bool,
    pub kind: AccessKind,
    pub atomic: Option<Atomic>,
    /// Whether a GPU's compiler would make one atomic of those of a warp.
    pub per_warp: bool,
    /// Whether it is an atomic by 1 or -1, which local memory serves as it does a load.
    pub counts: bool,
    pub line: u32,
}

/// `base + extend(index + bias) * scale + offset`
#[derive(Clone, Copy)]
pub struct Address {
    pub base: Reg,
    pub index: Reg,
    pub extend: Extend,
    pub bias: u32,
    pub scale: i32,
    pub offset: i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extend {
    Signed,
    Unsigned,
    /// The index has 64 bits already.
    None,
}

/// A rare operation, which runs work-item by work-item.
pub struct Call {
    pub op: Op,
    pub args: Vec<(Reg, Ty)>,
    pub results: SmallVec<[Reg; 4]>,
    /// For its part of the footprint: one of [`Code::sites`].
    pub site: u32,
}

impl Code {
    pub fn moves(&self, edge: &Edge) -> &[Move] {
        &self.moves[edge.moves.start as usize..edge.moves.end as usize]
    }
}
