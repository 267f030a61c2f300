//! What an optimising compiler would know about each value.

use super::loops::{Unrolling, unrollings};
use crate::ir::{BlockId, Flow, Function, Object, Op, Place, Pure, Query, Space, Value};

const ALL_AXES: u8 = 7;

/// How a value changes from one copy of an unrolled body to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Stride {
    #[default]
    None,
    Constant(i64),
    /// By an amount that is fixed, but known only at run time.
    Fixed,
    Irregular,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fact {
    /// A bit for the depth of each loop whose iterations change the value.
    pub varies: u64,
    /// Whether it is a constant once loops are unrolled.
    pub folded: bool,
    /// Whether it is one of a few constants, which branches choose among.
    pub chosen: bool,
    /// Whether work-items may differ in it.
    pub divergent: bool,
    /// A bit for each axis of the group along which they may.
    pub axes: u8,
    /// Whether it depends on what the last iteration of its innermost loop computed, counters aside.
    pub carried: bool,
    /// Within its innermost loop.
    pub stride: Stride,
    /// Low bits that are zero in the first copy of an unrolled body.
    pub zero_bits: u32,
    /// Whether it may depend on a load.
    pub loaded: bool,
    /// Whether it serves only to form addresses.
    pub addresses_only: bool,
}

pub(super) struct Facts<'a> {
    pub f: &'a Function,
    pub flow: &'a Flow,
    pub homes: Vec<Option<BlockId>>,
    pub uses: Vec<u32>,
    pub unrollings: Vec<Unrolling>,
    values: Vec<Fact>,
    /// For each private variable, whether it stays in memory.
    indexed: Vec<bool>,
    /// The arguments that global stores go to. `None` stands for any.
    stored_to: Vec<Option<u32>>,
}

impl std::ops::Index<Value> for Facts<'_> {
    type Output = Fact;
    fn index(&self, value: Value) -> &Fact {
        &self.values[value.index()]
    }
}

impl<'a> Facts<'a> {
    pub fn new(f: &'a Function, flow: &'a Flow) -> Facts<'a> {
        let homes = f.homes();
        let mut facts = Facts {
            unrollings: unrollings(f, flow, &homes),
            values: f.values.iter().map(|inst| of_leaf(inst.op)).collect(),
            indexed: vec![false; f.privates.len()],
            uses: f.use_counts(),
            stored_to: Vec::new(),
            homes,
            f,
            flow,
        };
        for value in f.instructions() {
            if let Op::Store(place) | Op::Atomic(_, place) = f[value].op
                && matches!(place.space, Space::Global | Space::Generic)
                && !facts.stored_to.contains(&facts.argument_of(value))
            {
                facts.stored_to.push(facts.argument_of(value));
            }
        }
        for (id, block) in f.blocks.iter().enumerate() {
            facts.learn_parameters(id);
            for value in &block.insts {
                facts.values[value.index()] = facts.of_instruction(*value, id);
            }
        }
        facts.find_addresses();
        facts
    }

    /// The loops around `block`, from the inside out, each with its bit of [`Fact::varies`].
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = (u64, &Unrolling)> {
        let loops = &self.flow.loops;
        std::iter::successors(self.flow.innermost[block], |index| loops[*index].parent)
            .map(|index| (1 << (loops[index].depth - 1), &self.unrollings[index]))
    }

    /// Whether `access` goes to a private array that unrolling turns into registers.
    pub fn is_in_registers(&self, access: Value) -> bool {
        self.private_of(access).is_some_and(|variable| !self.indexed[variable])
    }

    /// Whether `value` is a load from a buffer that its innermost loop does not change.
    pub fn is_hoisted(&self, value: Value) -> bool {
        let Op::Load(Place { space: Space::Global | Space::Constant, .. }) = self.f[value].op
        else {
            return false;
        };
        let innermost = self.homes[value.index()].and_then(|block| self.around(block).next());
        innermost.is_some_and(|(bit, _)| self[value].varies & bit == 0)
    }

    /// The bytes of all private arrays that stay `in_memory`, or of those that do not.
    pub fn array_bytes(&self, in_memory: bool) -> u32 {
        let variables = (0..).zip(&self.f.privates).zip(&self.indexed);
        variables
            .filter(|((at, _), indexed)| {
                **indexed == in_memory && !self.f.parameter_copies.contains(at)
            })
            .fold(0, |sum, ((_, variable), _)| sum.saturating_add(variable.bytes))
    }

    /// For each value, whether several warps of a group agree on it: all do, or the rows or planes
    /// that the kernel tells apart elsewhere.
    pub fn shared_by_warps(&self) -> Vec<bool> {
        let ids = self.f.values.iter().zip(&self.values).zip(&self.uses);
        let used = ids.filter(|((inst, _), uses)| matches!(inst.op, Op::Query(..)) && **uses > 0);
        let beyond_x = used.fold(0, |bits, ((_, fact), _)| bits | fact.axes) & !1;
        self.values.iter().map(|fact| fact.axes == 0 || beyond_x & !fact.axes != 0).collect()
    }

    /// Whether no store of the kernel can change what the global `load` reads, by `restrict`.
    pub fn is_read_only(&self, load: Value) -> bool {
        let restricted = |argument: u32| self.f.restricted.contains(&argument);
        let apart =
            |pair| matches!(pair, (Some(a), Some(b)) if a != b && (restricted(a) || restricted(b)));
        match self.f[load].op {
            Op::Load(place) if place.space == Space::Constant => true,
            Op::Load(place) if !place.volatile => {
                self.stored_to.iter().all(|stored| apart((*stored, self.argument_of(load))))
            }
            _ => false,
        }
    }

    /// Whether `value` goes to the constant cache. OpenCL's constants lie in global memory.
    pub fn is_in_constant_bank(&self, value: Value) -> bool {
        let is_constant =
            matches!(self.f[value].op, Op::Load(Place { space: Space::Constant, .. }));
        is_constant && self.f.is_cuda || self.is_in_parameter(value)
    }

    /// Whether `access` goes to the copy of a parameter.
    pub fn is_in_parameter(&self, access: Value) -> bool {
        let is_copy = |root| matches!(root, Op::Address(Object::Private(it)) if self.f.parameter_copies.contains(&it));
        !self.f.parameter_copies.is_empty() && self.root_of(access).is_some_and(is_copy)
    }

    /// What `pointer` is an offset from, also where loops move it on.
    pub fn root(&self, mut pointer: Value) -> Op {
        loop {
            pointer = self.f.start_of(pointer).0;
            let home = self.homes[pointer.index()];
            let around = home.and_then(|home| self.flow.loops_around(home).next());
            let mut carried = around.into_iter().flat_map(|around| around.carried(self.f));
            match carried
                .find(|[it, _, next]| *it == pointer && self.f.start_of(*next).0 == pointer)
            {
                Some([_, first, _]) => pointer = first,
                None => return self.f[pointer].op,
            }
        }
    }

    fn root_of(&self, access: Value) -> Option<Op> {
        self.f[access].op.place().map(|_| self.root(self.f[access].args[0]))
    }

    fn argument_of(&self, access: Value) -> Option<u32> {
        match self.root_of(access)? {
            Op::Argument { index, .. } => Some(index),
            _ => None,
        }
    }

    fn private_of(&self, access: Value) -> Option<usize> {
        match self.root_of(access)? {
            Op::Address(Object::Private(variable)) if !self.is_in_parameter(access) => {
                Some(variable as usize)
            }
            _ => None,
        }
    }

    fn all_loops(&self, block: BlockId) -> u64 {
        self.around(block).map(|(bit, _)| bit).sum()
    }

    fn learn_parameters(&mut self, block: BlockId) {
        let (f, varies) = (self.f, self.all_loops(block));
        let unknown = Fact {
            varies,
            divergent: true,
            axes: ALL_AXES,
            loaded: true,
            carried: varies != 0,
            stride: if varies == 0 { Stride::None } else { Stride::Irregular },
            ..Fact::default()
        };
        for (at, param) in f.blocks[block].params.iter().enumerate() {
            let edges =
                self.flow.predecessors[block].iter().flat_map(|from| f.blocks[*from].exit.edges());
            let mut passed =
                edges.filter(|edge| edge.target == block).map(|edge| self[edge.args[at]]);
            let chosen = passed.all(|fact| fact.folded || fact.chosen);
            self.values[param.index()] = Fact { chosen, ..unknown };
        }
        let Some(index) = self.flow.innermost[block].filter(|_| self.flow.is_header(block)) else {
            return;
        };
        let this = self.flow.loops[index];
        for [param, first, next] in this.carried(f) {
            let step =
                this.counters(f).find(|(counter, _)| *counter == param).map(|(_, step)| step);
            let step =
                step.filter(|step| self.homes[step.index()].is_none_or(|b| !this.contains(b)));
            let folded = self.unrollings[index].constants.contains(&param);
            if step.is_none() && !folded {
                continue;
            }
            let sign = if f[next].op == Op::Pure(Pure::Sub) { -1 } else { 1 };
            let constant = |step: Value| Some(f[step].ty.signed(f.as_constant(step)?));
            let stride = match step.map(constant) {
                Some(Some(step)) => Stride::Constant(step.wrapping_mul(sign)),
                Some(None) => Stride::Fixed,
                None => Stride::Irregular,
            };
            let first = self[first];
            let varies = (first.varies & varies) | 1 << (this.depth - 1);
            self.values[param.index()] = Fact { varies, folded, stride, carried: false, ..first };
        }
    }

    fn of_instruction(&mut self, value: Value, block: BlockId) -> Fact {
        let inst = &self.f[value];
        let innermost = self.around(block).next().map_or(0, |(bit, _)| bit);
        let inside = |arg: &Value| self.homes[arg.index()].map(|b| self.flow.innermost[b]);
        let here = Some(self.flow.innermost[block]);
        let operands = || inst.args.iter().map(|arg| self[*arg]);
        // What an inner loop left behind changes with every loop around it.
        let from_inner = |arg: &Value| {
            let home = self.homes[arg.index()].and_then(|block| self.flow.innermost[block]);
            home.is_some_and(|index| !self.flow.loops[index].contains(block))
        };
        let mut fact = Fact {
            varies: operands().fold(0, |bits, fact| bits | fact.varies) & self.all_loops(block),
            divergent: operands().any(|fact| fact.divergent),
            axes: operands().fold(0, |bits, fact| bits | fact.axes),
            loaded: inst.op.place().is_some() || operands().any(|fact| fact.loaded),
            carried: inst.args.iter().any(|arg| {
                (self[*arg].carried && inside(arg) == here) || (innermost != 0 && from_inner(arg))
            }),
            ..Fact::default()
        };
        match inst.op {
            Op::Pure(op) => {
                fact.folded = operands().all(|fact| fact.folded);
                let choices = usize::from(op == Pure::Select);
                fact.chosen = operands().skip(choices).all(|fact| fact.folded || fact.chosen);
                fact.zero_bits = self.zero_bits(op, &inst.args);
                if fact.varies & innermost != 0 {
                    fact.stride = self.stride(op, &inst.args, innermost);
                }
                return fact;
            }
            Op::Load(place) if !place.volatile => {
                let space = if self.is_in_parameter(value) { Space::Constant } else { place.space };
                for (bit, unrolling) in self.around(block) {
                    let overwritten = match space {
                        Space::Constant => false,
                        Space::Local => unrolling.stores_local || unrolling.has_barrier,
                        Space::Global if self.is_read_only(value) => false,
                        Space::Global => unrolling.stores_global || unrolling.has_barrier,
                        Space::Private | Space::Generic => true,
                    };
                    fact.varies |= if overwritten { bit } else { 0 };
                }
                if space == Space::Private {
                    (fact.divergent, fact.axes) = (true, ALL_AXES);
                }
                // A compiler reads the program's constants itself.
                fact.folded = self[inst.args[0]].folded
                    && matches!(self.root_of(value), Some(Op::Address(Object::Constant(_))));
            }
            _ => (fact.varies, fact.divergent, fact.axes) = (self.all_loops(block), true, ALL_AXES),
        }
        if fact.varies & innermost != 0 {
            fact.stride = Stride::Irregular;
        }
        if let Some(variable) = self.private_of(value) {
            let address = self[inst.args[0]];
            self.indexed[variable] |= !address.folded && !address.chosen;
        }
        fact
    }

    fn stride(&self, op: Pure, args: &[Value], innermost: u64) -> Stride {
        use Stride::*;
        let of = |at: usize| match self[args[at]] {
            fact if fact.varies & innermost == 0 => None,
            fact => fact.stride,
        };
        let constant = |at: usize| Some(self.f[args[at]].ty.signed(self.f.as_constant(args[at])?));
        let times = |stride, factor: Option<i64>| match (stride, factor) {
            (Constant(step), Some(factor)) => Constant(step.wrapping_mul(factor)),
            (Constant(_) | Fixed, _) => Fixed,
            (other, _) => other,
        };
        let plus = |a, b| match (a, b) {
            (None, only) | (only, None) => only,
            (Constant(a), Constant(b)) => Constant(a.wrapping_add(b)),
            (Irregular, _) | (_, Irregular) => Irregular,
            _ => Fixed,
        };
        match op {
            Pure::Add | Pure::Offset => plus(of(0), of(1)),
            Pure::Sub => plus(of(0), times(of(1), Some(-1))),
            Pure::Mul if of(1) == None => times(of(0), constant(1)),
            Pure::Mul if of(0) == None => times(of(1), constant(0)),
            Pure::Shl if of(1) == None => times(of(0), constant(1).map(|bits| 1 << (bits & 63))),
            Pure::Trunc | Pure::ZExt | Pure::SExt => of(0),
            _ => Irregular,
        }
    }

    fn zero_bits(&self, op: Pure, args: &[Value]) -> u32 {
        let of = |at: usize| self[args[at]].zero_bits;
        let bits = match op {
            Pure::Add | Pure::Sub | Pure::Offset | Pure::Or => of(0).min(of(1)),
            Pure::Mul => of(0) + of(1),
            Pure::Shl => of(0) + self.f.as_constant(args[1]).map_or(0, |bits| bits as u32 & 63),
            Pure::Trunc | Pure::ZExt | Pure::SExt => of(0),
            _ => 0,
        };
        bits.min(64)
    }

    /// Works backwards, so that all users of a value but those round a loop come before it.
    fn find_addresses(&mut self) {
        let f = self.f;
        let mut address_uses = vec![0; f.values.len()];
        for value in f.blocks.iter().rev().flat_map(|block| block.insts.iter().rev()) {
            let only = address_uses[value.index()] == self.uses[value.index()];
            self.values[value.index()].addresses_only = only;
            let inst = &f[*value];
            use Pure::*;
            let operands = match inst.op {
                Op::Load(_) | Op::Store(_) | Op::Atomic(..) => &inst.args[..1],
                Op::Pure(Add | Sub | Mul | Shl | Offset | Trunc | ZExt | SExt) if only => {
                    &inst.args
                }
                _ => &[],
            };
            operands.iter().for_each(|operand| address_uses[operand.index()] += 1);
        }
    }
}

fn of_leaf(op: Op) -> Fact {
    match op {
        Op::Const(bits) => {
            Fact { folded: true, zero_bits: bits.trailing_zeros(), ..Fact::default() }
        }
        // The compiler aligns its own variables as it likes.
        Op::Address(_) => Fact { folded: true, zero_bits: 64, ..Fact::default() },
        Op::Query(Query::GlobalId | Query::LocalId, axis) => {
            Fact { divergent: true, axes: 1 << axis.min(2), ..Fact::default() }
        }
        _ => Fact::default(),
    }
}
