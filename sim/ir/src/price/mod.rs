//! What each block of a kernel costs once a GPU's compiler has had it.
//!
//! The IR is what the executor runs, and is far from machine code: a real compiler unrolls loops,
//! folds offsets into accesses, fuses instructions and issues independent loads together. This
//! module predicts the result without building it, so a price can be a fraction of an instruction.

mod addresses;
mod expansion;
mod facts;
mod instructions;
mod loops;
mod predication;
mod regions;
mod registers;
mod reuse;
mod share;
mod slow_path;
mod tallies;
mod tensor;
mod timeline;
mod waits;
mod warp;

use dovetail_model::{Class, Tensor};

use crate::ir::{BlockId, Flow, Function, Op, Query, Value};
use addresses::Addresses;
use expansion::PLAIN;
use facts::Facts;
use instructions::expand_all;
use predication::{Counts, predicate};
use share::share;
use warp::Code;

pub use registers::registers;
pub use reuse::Reuse;
pub use slow_path::{SlowPath, Usual};
pub use tallies::{Marks, tallies};

/// The price of one instruction.
pub const ONE: u32 = 64;

/// Instructions that pick among the copies of a partly unrolled loop, and run its odd iterations.
const LOOP_ENTRY: f64 = 14.0;
/// The wait for a work-item's ids, in dependent instructions.
const PROLOGUE_DEPTH: f64 = 12.0;

/// What one run of a block costs a warp, its exit included, in units of which [`ONE`] make one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockPrice {
    /// Instructions of each class.
    pub issued: [u32; Class::COUNT],
    /// The time of a lone warp without its waits for memory, in dependent single-precision instructions.
    pub depth: u32,
    /// Waits for global memory, one after another.
    pub global_rounds: u32,
    /// The part of them for sectors that the work-item has not touched.
    pub fresh_rounds: u32,
    /// Waits for local memory.
    pub local_rounds: u32,
    /// Whether it stays inside a loop that has no barrier.
    pub looped: bool,
    /// By [`Tensor`].
    pub tensor: [u64; Tensor::COUNT],
}

impl BlockPrice {
    /// What it adds to a warp's path: instructions, depth, and global, fresh and local rounds.
    pub fn path(&self) -> [u64; 5] {
        let instructions = self.issued.iter().sum();
        [instructions, self.depth, self.global_rounds, self.fresh_rounds, self.local_rounds]
            .map(u64::from)
    }
}

/// What a GPU's compiler makes of a kernel.
pub struct Prices {
    /// Of each block.
    pub blocks: Vec<BlockPrice>,
    /// For each value that is a load or a store. The executor still makes those that a compiler
    /// removes, since a loop may be waiting for one to change.
    pub reuse: Vec<Reuse>,
    /// For each value, whether a compiler can tell that all work-items agree on it.
    pub uniform: Vec<bool>,
    /// For each value, whether it can tell that several warps of a group do.
    pub shared: Vec<bool>,
    /// For each value, whether it is an access that goes to the constant cache.
    pub from_constant_bank: Vec<bool>,
    /// For each value, what it adds for unusual operands.
    pub slow_paths: Vec<Option<SlowPath>>,
    /// The length of its machine code.
    pub instructions: u32,
    /// The bytes of a work-item's arrays that stay in memory.
    pub private_bytes: u32,
}

/// Those of `f`.
pub fn prices(f: &Function, flow: &Flow) -> Prices {
    let facts = Facts::new(f, flow);
    let mut addresses = Addresses::new(&facts);
    let reuse = reuse::of_accesses(&facts, &mut addresses);
    let expansions = expand_all(&facts, &reuse);
    let code =
        Code { facts: &facts, addresses: &addresses, reuse: &reuse, expansions: &expansions };
    let blocks = blocks(&code);
    let length = |(id, price): (BlockId, &BlockPrice)| {
        let copies: f64 = facts.around(id).map(|(_, around)| around.factor).product();
        copies * price.path()[0] as f64 / f64::from(ONE)
    };
    let values = || (0..f.values.len() as u32).map(Value);
    Prices {
        instructions: blocks.iter().enumerate().map(length).sum::<f64>() as u32,
        uniform: values().map(|value| !facts[value].divergent).collect(),
        shared: facts.shared_by_warps(),
        private_bytes: facts.array_bytes(true),
        from_constant_bank: values().map(|value| facts.is_in_constant_bank(value)).collect(),
        slow_paths: values()
            .map(|it| SlowPath::of(&f[it]).filter(|_| expansions[it.index()].branches))
            .collect(),
        blocks,
        reuse,
    }
}

fn blocks(code: &Code) -> Vec<BlockPrice> {
    let Code { facts, expansions, .. } = *code;
    let (f, flow) = (facts.f, facts.flow);
    let mut counts: Vec<Counts> = vec![[0.0; Class::COUNT]; f.blocks.len()];
    for (id, block) in f.blocks.iter().enumerate() {
        for value in &block.insts {
            let share = share(facts, *value, id);
            for (class, count) in &expansions[value.index()].counts {
                counts[id][*class as usize] += count * share;
            }
        }
        if let Some(condition) = block.exit.condition() {
            counts[id][Class::Branch as usize] += share(facts, condition, id);
        }
    }
    counts[0][PLAIN as usize] += prologue(facts);
    for (this, unrolling) in flow.loops.iter().zip(&facts.unrollings) {
        if unrolling.has_remainder() {
            counts[this.preheader][PLAIN as usize] += LOOP_ENTRY;
        }
    }
    let predicated = predicate(facts, &mut counts);
    let fixed = |count: f64| (count * f64::from(ONE)).round() as u32;
    let waits = waits::of_blocks(code, &predicated, registers::live(facts));
    let pipelined = Vec::from_iter(flow.loops.iter().map(|it| tensor::is_pipelined(f, it)));
    let mut chains = vec![0; f.values.len()];
    let price = |id: BlockId| {
        let mut tensor = tensor::of_block(facts, id, &mut chains);
        if flow.innermost[id].is_some_and(|index| pipelined[index]) {
            tensor.counts[Tensor::BesideProducts as usize] = counts[id].iter().sum();
        }
        let waits = waits[id];
        BlockPrice {
            issued: counts[id].map(fixed),
            depth: fixed(waits.depth + if id == 0 { PROLOGUE_DEPTH } else { 0.0 }),
            global_rounds: fixed(waits.global_rounds + tensor.global_rounds),
            fresh_rounds: fixed(waits.fresh_rounds + tensor.global_rounds),
            local_rounds: fixed(waits.local_rounds),
            looped: facts.around(id).any(|(_, around)| !around.whole && !around.has_barrier),
            tensor: tensor.counts.map(|count| (count * f64::from(ONE)).round() as u64),
        }
    };
    (0..f.blocks.len()).map(price).collect()
}

/// Instructions that fetch ids and arguments, and end the kernel. They take only an issue slot.
fn prologue(facts: &Facts) -> f64 {
    let used = facts.f.values.iter().zip(&facts.uses).filter(|(_, uses)| **uses > 0);
    let fetches = used.map(|(leaf, _)| match leaf.op {
        Op::Query(Query::GlobalId, _) => 6.0,
        Op::Query(..) | Op::Argument { .. } => 1.0,
        _ => 0.0,
    });
    3.0 + fetches.sum::<f64>()
}
