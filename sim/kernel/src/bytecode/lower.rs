//! From the IR to bytecode. Until they are allocated, registers are the numbers of values.

use std::sync::atomic::{AtomicU64, Ordering};

use dovetail_ir::{self as ir, Exit, Function, MatrixOp, Op, Pending, Pure, Space, Ty, Value};
use dovetail_model::Manner;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::allocate::allocate;
use super::code::{
    Address, Block, Call, Code, Edge, Extend, Input, Instr, Move, Operation, Reg, Site,
};
use super::products::Gathering;
use super::vector::vector_loop;
use crate::executable::Executable;

/// `offsets` tells where each argument starts, and `spaces` what it points into.
pub fn lower(executable: &Executable, offsets: &[u32], spaces: &[Option<Space>]) -> Code {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    let (f, id) = (&executable.function, NEXT_ID.fetch_add(1, Ordering::Relaxed));
    let zero = f.values.len() as Reg;
    let code =
        Code { id, loops: executable.loops.clone(), constants: vec![(zero, 0)], ..Code::default() };
    let types = f.values.iter().map(|inst| inst.ty).chain([Ty::I32]).collect();
    let part = |value: Value| match f[value].op {
        Op::Part(part) => Some(((f[value].args[0], part.into()), value.0)),
        _ => None,
    };
    let (uses, parts) = (f.use_counts(), f.instructions().filter_map(part).collect());
    let mut lowering = Lowering {
        executable,
        f,
        zero,
        needed: Vec::new(),
        uses,
        parts,
        gathering: None,
        types,
        code,
    };
    lowering.find_needed();
    for (id, (block, &price)) in f.blocks.iter().zip(&executable.prices).enumerate() {
        let start = lowering.code.instrs.len() as u32;
        let marks = executable.marks[id].clone();
        lowering.code.blocks.push(Block { start, price, path: price.path(), marks });
        lowering.code.has_tensor_counts |= price.tensor.iter().any(|count| *count > 0);
        block.insts.iter().for_each(|value| lowering.instruction(*value));
        lowering.close_batch();
        lowering.exit(id);
    }
    lowering.leaves(offsets, spaces);
    let Lowering { mut code, types, .. } = lowering;
    allocate(&mut code, &types, &executable.flow, &f.homes());
    code
}

struct Lowering<'a> {
    executable: &'a Executable,
    f: &'a Function,
    /// The index of an access that has none.
    zero: Reg,
    /// What is still used once accesses do their own address arithmetic.
    needed: Vec<bool>,
    uses: Vec<u32>,
    /// The value of each part of an instruction that is used.
    parts: FxHashMap<(Value, usize), Reg>,
    /// Products wait here until something needs them, so that later ones can join them.
    gathering: Option<Gathering>,
    /// Of each value, and then of each temporary.
    types: Vec<Ty>,
    code: Code,
}

impl Lowering<'_> {
    fn address(&self, pointer: Value, offset: i32) -> Address {
        let f = self.f;
        let (base, index) = (pointer.0, self.zero);
        let plain = Address { base, index, extend: Extend::Signed, bias: 0, scale: 0, offset };
        let Some(&[base, bytes]) = f.operands_of(pointer, Pure::Offset) else { return plain };
        let shifted =
            f.with_constant(bytes, Pure::Shl).map(|(index, bits)| (index, 1 << (bits % 64)));
        let scaled = shifted.or(f.with_constant(bytes, Pure::Mul));
        let (index, scale) = scaled.filter(|(_, scale)| *scale < 1 << 24).unwrap_or((bytes, 1));
        let wide = Address {
            base: base.0,
            index: index.0,
            extend: Extend::None,
            scale: scale as i32,
            ..plain
        };
        let extend = match f[index].op {
            Op::Pure(Pure::SExt) if f[f[index].args[0]].ty == Ty::I32 => Extend::Signed,
            Op::Pure(Pure::ZExt) => Extend::Unsigned,
            _ => return wide,
        };
        let narrow = f[index].args[0];
        let biased = f.with_constant(narrow, Pure::Add).filter(|_| f[narrow].ty == Ty::I32);
        let (index, bias) = biased.unwrap_or((narrow, 0));
        Address { index: index.0, extend, bias: bias as u32, ..wide }
    }

    fn find_needed(&mut self) {
        let f = self.f;
        self.needed = vec![false; f.values.len()];
        let mut pending: Vec<Value> =
            f.instructions().filter(|v| !matches!(f[*v].op, Op::Pure(_))).collect();
        pending.extend(f.blocks.iter().flat_map(|block| block.exit.operands()));
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut self.needed[value.index()], true) {
                continue;
            }
            let mut args = &f[value].args[..];
            if f[value].op.place().is_some() {
                let address = self.address(args[0], 0);
                pending.push(Value(address.base));
                pending.extend((address.index != self.zero).then_some(Value(address.index)));
                args = &args[1..];
            }
            pending.extend(args);
        }
    }

    fn push(&mut self, instr: Instr, line: u32) {
        self.code.instrs.push(instr);
        self.code.lines.push(line);
    }

    fn instruction(&mut self, value: Value) {
        let (f, inst, trace) = (self.f, &self.f[value], self.code.traces());
        let can_overtake = match inst.op {
            Op::Matrix(MatrixOp::Product(_)) => return self.product(value),
            Op::Fence | Op::Part(_) | Op::Pending(Pending::AwaitProducts(_)) => return,
            Op::Pure(_) | Op::Load(_) | Op::Matrix(MatrixOp::Load(_)) => true,
            _ => false,
        };
        let needs = |it: &Gathering| !can_overtake || inst.args.iter().any(|arg| it.gives(*arg));
        if self.gathering.as_ref().is_some_and(needs) {
            self.close_batch();
        }
        let instr = match inst.op {
            _ if !self.needed[value.index()] => return,
            Op::Pending(pending) => Instr::Pending(pending),
            Op::DeviceFence => Instr::DeviceFence,
            Op::Control(control) => {
                self.code.has_controls = true;
                Instr::Control(control)
            }
            Op::Barrier => Instr::Barrier,
            Op::Sync(who) => Instr::Sync(who, inst.args.first().map_or(self.zero, |mask| mask.0)),
            Op::Pure(op) => {
                let args = [0, 1, 2].map(|at| inst.args.get(at).unwrap_or(&inst.args[0]).0);
                let (ty, from) = (inst.ty, f[inst.args[0]].ty);
                let second = inst.args.get(1).and_then(|second| f.as_constant(*second));
                let vector = vector_loop(op, ty, from, second);
                let slow_path = self.executable.slow_path(value);
                Instr::Pure(Operation { op, ty, from, result: value.0, args, slow_path, vector })
            }
            Op::Load(place) | Op::Store(place) | Op::Atomic(_, place) => {
                let Some((op, scalars)) = self.executable.access(value) else { return };
                let index = self.code.sites.len() as u32;
                let (instr, data) = match inst.op {
                    Op::Load(_) => (Instr::Load(index), scalars.iter().map(|it| it.0).collect()),
                    Op::Store(_) => {
                        (Instr::Store(index), scalars.iter().map(|it| f[*it].args[1].0).collect())
                    }
                    _ => (
                        Instr::Atomic(index),
                        [&value].into_iter().chain(&inst.args[1..]).map(|it| it.0).collect(),
                    ),
                };
                let address = self.address(inst.args[0], place.offset);
                self.code.sites.push(Site { op: *op, address, data, trace });
                if let Some(load) = self.forwarded() {
                    return *load = Instr::Forward(index - 1);
                }
                instr
            }
            op => {
                let results = match op {
                    Op::ImageRead { .. } | Op::Texture(_) => self.parts_of(value, (4, Ty::I32)),
                    Op::Matrix(op) => self.parts_of(value, op.results()),
                    _ => SmallVec::from_slice(&[value.0]),
                };
                let (args, types) = inst.args.iter().map(|arg| (arg.0, f[*arg].ty)).unzip();
                let (reach, line) = (self.executable.reach(value), inst.line);
                self.code.calls.push(Call { op, args, types, results, reach, line, trace });
                Instr::Call(self.code.calls.len() as u32 - 1)
            }
        };
        self.push(instr, inst.line);
    }

    /// The last instruction, if it loads what only the newest site uses, and that is an asynchronous store.
    fn forwarded(&mut self) -> Option<&mut Instr> {
        let [.., load, store] = &self.code.sites[..] else { return None };
        let is_copy = store.op.manner == Manner::Asynchronous
            && store.op.is_local
            && store.op.kind.writes()
            && load.data == store.data
            && load.data.iter().all(|word| self.uses[*word as usize] == 1);
        self.code.instrs.last_mut().filter(|last| is_copy && matches!(last, Instr::Load(_)))
    }

    fn parts_of(&mut self, whole: Value, (count, ty): (usize, Ty)) -> SmallVec<[Reg; 4]> {
        let part = |at| self.parts.get(&(whole, at)).copied().unwrap_or_else(|| self.temporary(ty));
        (0..count).map(part).collect()
    }

    fn product(&mut self, value: Value) {
        let inst = &self.f[value];
        let Op::Matrix(op @ MatrixOp::Product(product)) = inst.op else { return };
        let results = self.parts_of(value, op.results());
        // An empty batch takes any product.
        while !(self.gathering.get_or_insert_with(|| Gathering::new(product))).add(
            (product, inst.line),
            &inst.args,
            &results,
            &self.uses,
        ) {
            self.close_batch();
        }
    }

    fn close_batch(&mut self) {
        let Some(Gathering { batch, .. }) = self.gathering.take() else { return };
        self.push(Instr::Products(self.code.batches.len() as u32), batch.factors[0][0].line);
        self.code.batches.push(batch);
    }

    fn temporary(&mut self, ty: Ty) -> u32 {
        self.types.push(ty);
        self.types.len() as u32 - 1
    }

    fn edge(&mut self, edge: &ir::Edge, line: u32) -> Edge {
        let params = &self.f.blocks[edge.target].params;
        let start = self.code.moves.len() as u32;
        for (param, argument) in params.iter().zip(&edge.args).filter(|(param, arg)| param != arg) {
            let mut from = argument.0;
            // A loop may pass one of its parameters to another.
            if params.contains(argument) {
                from = self.temporary(self.f[*argument].ty);
                self.push(Instr::Copy(Move { to: from, from: argument.0, consumes: false }), line);
            }
            self.code.moves.push(Move { to: param.0, from, consumes: false });
        }
        Edge { target: edge.target as u32, moves: start..self.code.moves.len() as u32 }
    }

    fn exit(&mut self, block: usize) {
        let line = self.f.blocks[block].line;
        let instr = match &self.f.blocks[block].exit {
            Exit::Jump(edge) => match self.executable.loop_at(edge.target) {
                Some(index) if edge.target <= block => {
                    Instr::Turn(self.edge(edge, line), index as u32)
                }
                Some(_) => Instr::Enter(self.edge(edge, line)),
                None => Instr::Jump(self.edge(edge, line)),
            },
            Exit::Branch(condition, edges) => {
                Instr::Branch(condition.0, edges.each_ref().map(|edge| self.edge(edge, line)))
            }
            Exit::Return => Instr::Return,
            Exit::Unreachable => Instr::Unreachable,
        };
        self.push(instr, line);
    }

    fn leaves(&mut self, offsets: &[u32], spaces: &[Option<Space>]) {
        for (value, inst) in (0..).zip(&self.f.values).filter(|it| self.needed[it.0 as usize]) {
            let input = match inst.op {
                Op::Const(bits) => {
                    self.code.constants.push((value, bits));
                    continue;
                }
                Op::Argument { index, offset } => match spaces[index as usize] {
                    Some(Space::Global | Space::Constant) if (offset, inst.ty) == (0, Ty::I64) => {
                        Input::Buffer(offsets[index as usize])
                    }
                    _ => Input::Argument(offsets[index as usize] + offset, inst.ty),
                },
                Op::Query(query, axis) => Input::Query(query, axis.into()),
                Op::Address(variable) => match self.executable.allocation(variable) {
                    Some((kind, index)) => Input::Variable(kind, index),
                    None => Input::Globals,
                },
                _ => continue,
            };
            self.code.inputs.push((value, input));
        }
    }
}
