//! Instructions, and the tables that they index.

use std::ops::Range;

use dovetail_ir::analysis::Origins;
use dovetail_ir::price::{BlockPrice, Marks, SlowPath};
use dovetail_ir::{Op, Pending, Product, Pure, Query, Rendezvous, Ty, pointer};
use dovetail_model::GridControl;
use smallvec::SmallVec;

use super::vector::VectorLoop;
use crate::executable::{Loop, MemoryOp};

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
    pub batches: Vec<Batch>,
    pub moves: Vec<Move>,
    /// What each register holds: a `Bool`, an `I64`, or as `I32` anything narrower.
    pub registers: Vec<Ty>,
    pub constants: Vec<(Reg, u64)>,
    /// What is set when a group starts.
    pub inputs: Vec<(Reg, Input)>,
    /// Whether it has a trigger or a wait.
    pub has_controls: bool,
    /// Whether any block's price has a count of [`Tensor`](dovetail_model::Tensor).
    pub has_tensor_counts: bool,
}

#[derive(Clone, Copy)]
pub enum Input {
    /// At this offset among the bytes of all arguments.
    Argument(u32, Ty),
    /// The same, for an argument that is the address of a buffer or an image.
    Buffer(u32),
    /// The address of the program's variables.
    Globals,
    Query(Query, usize),
    Variable(pointer::Kind, u32),
}

pub struct Block {
    pub start: u32,
    pub price: BlockPrice,
    /// [`BlockPrice::path`] of `price`.
    pub path: [u64; 5],
    pub marks: Marks,
}

#[repr(u8)]
pub enum Instr {
    Pure(Operation),
    /// These three hold an index into [`Code::sites`].
    Load(u32),
    Store(u32),
    Atomic(u32),
    /// The load of this site, and the store to local memory of the next, which alone uses what it loads.
    Forward(u32),
    /// An index into [`Code::batches`].
    Products(u32),
    Barrier,
    Control(GridControl),
    /// These two matter only to an examination.
    DeviceFence,
    Pending(Pending),
    /// With the register of a warp's mask.
    Sync(Rendezvous, Reg),
    /// An index into [`Code::calls`].
    Call(u32),
    Copy(Move),
    Jump(Edge),
    /// The jump into a loop.
    Enter(Edge),
    /// The jump back to the header of the loop with this index.
    Turn(Edge, u32),
    Branch(Reg, [Edge; 2]),
    Return,
    Unreachable,
}

/// Operands that `op` lacks repeat the first. The result's register is none of theirs.
#[derive(Clone, Copy)]
pub struct Operation {
    pub op: Pure,
    pub ty: Ty,
    pub from: Ty,
    pub result: Reg,
    pub args: [Reg; 3],
    pub slow_path: Option<SlowPath>,
    pub vector: Option<VectorLoop>,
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

/// An instruction that accesses memory.
pub struct Site {
    pub op: MemoryOp,
    pub address: Address,
    /// What a load sets or a store takes. For an atomic, its result and then its operands.
    pub data: Vec<Reg>,
    /// Its number among the sites and calls, each of which has a part of the footprint.
    pub trace: u32,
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

impl Address {
    #[inline(always)]
    pub fn extended(&self, index: u64) -> u64 {
        let biased = (index as u32).wrapping_add(self.bias);
        match self.extend {
            Extend::Signed => biased as i32 as u64,
            Extend::Unsigned => biased.into(),
            Extend::None => index,
        }
    }

    /// Adding 2^31 to a signed index lets both kinds be extended with zeros. Gives the bias that
    /// does so, and the bytes by which that moves the address.
    #[inline(always)]
    pub fn without_sign(&self) -> (u32, i64) {
        let lift = if self.extend == Extend::Signed { 1 << 31 } else { 0 };
        (self.bias.wrapping_add(lift), i64::from(lift) * i64::from(self.scale))
    }

    #[inline(always)]
    pub fn pointer(&self, base: u64, index: u64) -> u64 {
        let bytes = self.extended(index).wrapping_mul(self.scale as u64);
        base.wrapping_add(bytes).wrapping_add(self.offset as u64)
    }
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
    pub args: Vec<Reg>,
    pub types: Vec<Ty>,
    pub results: SmallVec<[Reg; 4]>,
    pub reach: Origins,
    pub line: u32,
    /// As [`Site::trace`].
    pub trace: u32,
}

/// Matrix products of one form. None has a result of the batch for a factor.
pub struct Batch {
    pub product: Product,
    /// The distinct left ones, and the right ones.
    pub factors: [Vec<Operand>; 2],
    pub chains: Vec<Chain>,
}

/// A factor, with the source position of its first use.
pub struct Operand {
    pub registers: Vec<Reg>,
    pub line: u32,
}

/// Products of which each adds to the sum of the one before.
pub struct Chain {
    pub first: Vec<Reg>,
    /// Indices of a left and of a right factor.
    pub terms: Vec<[usize; 2]>,
    pub results: Vec<Reg>,
}

impl Code {
    /// The number of sites and calls.
    pub fn traces(&self) -> u32 {
        (self.sites.len() + self.calls.len()) as u32
    }

    #[inline(always)]
    pub fn moves(&self, edge: &Edge) -> &[Move] {
        &self.moves[edge.moves.start as usize..edge.moves.end as usize]
    }
}
