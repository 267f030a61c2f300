//! From the IR to bytecode. Until they are allocated, registers are the numbers of values.

use std::sync::atomic::{AtomicU64, Ordering};

use dovetail_model::AccessKind;
use smallvec::SmallVec;

use super::allocate::allocate;
use super::ragged::ragged;
use super::{
    Address, Block, Call, Code, Edge, Extend, Input, Instr, Loop, Move, Operation, Site, Storage,
};
use crate::exec::lane_kernel;
use crate::ir::{
    self, Atomic, Exit, Flow, Function, Object, Op, Pure, Ty, Unsupported, Value, Variable, pointer,
};
use crate::{analysis, passes, price};

/// Scalars in one access.
const MAX_RUN: usize = 32;
const MAX_VARIABLE_BYTES: u64 = 256 << 20;

/// `offsets` tells where each argument starts, and `local_arguments` how many are local memory.
pub fn lower(
    f: &Function,
    flow: &Flow,
    offsets: &[u32],
    local_arguments: u32,
) -> Result<Code, Unsupported> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    let (prices, hoisted) = (price::blocks(f, flow), price::hoisted_loads(f, flow));
    let uniform = price::uniform_values(f, flow);
    let (original, mut f, mut flow) = (f, f.clone(), flow.clone());
    f.blocks.iter_mut().enumerate().for_each(|(id, block)| block.former = Some(id));
    let waiting = analysis::waiting_loads(&f, &flow);
    let waits: Vec<_> =
        flow.loops.iter().zip(waiting).map(|(l, w)| (l.header, !w.is_empty())).collect();
    passes::close_loops(&mut f, &mut flow)?;

    let zero = f.constant(Ty::I32, 0);
    let mut code = Code { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), ..Code::default() };
    for around in &flow.loops {
        let counts =
            around.counters(&f).any(|(_, step)| f.as_constant(step).is_some_and(|c| c != 0));
        let former = f.blocks[around.header].former;
        let waits = waits.iter().any(|(header, waits)| *waits && Some(*header) == former);
        code.loops.push(Loop {
            blocks: around.header as u32..around.latch as u32 + 1,
            counts,
            waits,
            ragged: None,
        });
    }
    let types = f.values.iter().map(|inst| inst.ty).collect();
    let is_per_warp = |inst: &ir::Inst| {
        matches!(inst.op, Op::Atomic(Atomic::Apply(_), _)) && uniform[inst.args[0].index()]
    };
    let (per_warp, uses) = (original.values.iter().map(is_per_warp).collect(), f.use_counts());
    let mut lowering =
        Lowering { needed: Vec::new(), uses, f: &f, zero, hoisted, per_warp, code, types };
    lowering.find_needed();
    for (id, block) in f.blocks.iter().enumerate() {
        let price = block.former.map(|former| prices[former]).unwrap_or_default();
        let path =
            [price.issued.iter().sum(), price.depth, price.global_rounds, price.local_rounds];
        let start = lowering.code.instrs.len() as u32;
        lowering.code.blocks.push(Block { start, price, path: path.map(u64::from) });
        block.insts.iter().for_each(|value| lowering.instruction(*value, start));
        lowering.exit(id, &flow);
    }
    lowering.leaves(offsets, local_arguments)?;
    let Lowering { mut code, types, .. } = lowering;
    allocate(&mut code, &types, &flow, &f.homes());
    for index in 0..code.loops.len() {
        code.loops[index].ragged = ragged(&code, &code.loops[index]);
    }
    Ok(code)
}

struct Lowering<'f> {
    f: &'f Function,
    zero: Value,
    uses: Vec<u32>,
    hoisted: Vec<bool>,
    per_warp: Vec<bool>,
    /// What is still used once accesses do their own address arithmetic.
    needed: Vec<bool>,
    /// Of each value, and then of each temporary.
    types: Vec<Ty>,
    code: Code,
}

impl Lowering<'_> {
    fn address(&self, pointer: Value, offset: i32) -> Address {
        let f = self.f;
        let (base, index) = (pointer.0, self.zero.0);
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
        pending.push(self.zero);
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut self.needed[value.index()], true) {
                continue;
            }
            let mut args = &f[value].args[..];
            if f[value].op.place().is_some() {
                let address = self.address(args[0], 0);
                pending.extend([Value(address.base), Value(address.index)]);
                args = &args[1..];
            }
            pending.extend(args);
        }
    }

    fn push(&mut self, instr: Instr, line: u32) {
        self.code.instrs.push(instr);
        self.code.lines.push(line);
    }

    fn instruction(&mut self, value: Value, block_start: u32) {
        let (f, inst) = (self.f, &self.f[value]);
        let instr = match inst.op {
            _ if !self.needed[value.index()] => return,
            Op::Fence => return,
            Op::Barrier => Instr::Barrier,
            Op::Pure(op) => {
                let args = [0, 1, 2].map(|at| inst.args.get(at).unwrap_or(&inst.args[0]).0);
                let (ty, from) = (inst.ty, f[inst.args[0]].ty);
                let second = inst.args.get(1).and_then(|second| f.as_constant(*second));
                let kernel = lane_kernel(op, ty, from, second);
                Instr::Pure(Operation { op, ty, from, result: value.0, args, kernel })
            }
            Op::Part(part) => {
                let mut reads = self.code.calls.iter_mut().rev();
                let read = reads.find(|call| call.results.last() == Some(&inst.args[0].0));
                return read.into_iter().for_each(|read| read.results[usize::from(part)] = value.0);
            }
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => {
                let site = self.site(value);
                if self.code.instrs.len() as u32 > block_start && self.extend_last_site(&site) {
                    return;
                }
                self.code.sites.push(site);
                let index = self.code.sites.len() as u32 - 1;
                match inst.op {
                    Op::Load(_) => Instr::Load(index),
                    Op::Store(_) => Instr::Store(index),
                    _ => Instr::Atomic(index),
                }
            }
            op => {
                let mut results = SmallVec::new();
                if let Op::ImageRead { .. } = op {
                    results.extend([(); 4].map(|()| self.temporary(Ty::I32)));
                }
                results.push(value.0);
                let args = inst.args.iter().map(|arg| (arg.0, f[*arg].ty)).collect();
                let site = self.code.sites.len() as u32;
                self.code.sites.push(self.site_of_call(inst.line));
                self.code.calls.push(Call { op, args, results, site });
                Instr::Call(self.code.calls.len() as u32 - 1)
            }
        };
        self.push(instr, inst.line);
    }

    fn temporary(&mut self, ty: Ty) -> u32 {
        self.types.push(ty);
        self.types.len() as u32 - 1
    }

    fn site_of_call(&self, line: u32) -> Site {
        Site {
            address: self.address(self.zero, 0),
            ty: Ty::I64,
            data: Vec::new(),
            bytes: 8,
            width: 8,
            volatile: false,
            hoisted: false,
            kind: AccessKind::Read,
            atomic: None,
            per_warp: false,
            counts: false,
            line,
        }
    }

    fn site(&self, value: Value) -> Site {
        let inst = &self.f[value];
        let place = inst.op.place().expect("only an access has a site");
        let operands = inst.args[1..].iter().map(|operand| operand.0);
        let (ty, data, kind, atomic) = match inst.op {
            Op::Store(_) => (self.f[inst.args[1]].ty, operands.collect(), AccessKind::Write, None),
            Op::Atomic(atomic, _) => {
                let kind = atomic.access_kind(self.uses[value.index()] > 0);
                (inst.ty, [value.0].into_iter().chain(operands).collect(), kind, Some(atomic))
            }
            _ => (inst.ty, vec![value.0], AccessKind::Read, None),
        };
        let (address, width) =
            (self.address(inst.args[0], place.offset), ty.bytes().max(place.align.into()));
        Site {
            address,
            ty,
            data,
            bytes: ty.bytes(),
            width,
            volatile: place.volatile,
            hoisted: self.hoisted[value.index()],
            kind,
            atomic,
            per_warp: self.per_warp[value.index()],
            counts: matches!(atomic, Some(Atomic::Apply(_)))
                && self.f.as_constant(inst.args[1]).is_some_and(|by| by == 1 || by == ty.mask()),
            line: inst.line,
        }
    }

    /// Adds `next` to the access just before it, if it is of the next scalar.
    fn extend_last_site(&mut self, next: &Site) -> bool {
        let Some(Instr::Load(last) | Instr::Store(last)) = self.code.instrs.last() else {
            return false;
        };
        let last = &mut self.code.sites[*last as usize];
        let key = |site: &Site| {
            let Address { base, index, extend, bias, scale, .. } = site.address;
            (
                (base, index, extend, bias, scale),
                (site.ty, site.width, site.volatile, site.kind, site.line),
            )
        };
        let follows =
            last.address.offset.checked_add_unsigned(last.bytes) == Some(next.address.offset);
        let extends =
            follows && key(last) == key(next) && next.atomic.is_none() && last.data.len() < MAX_RUN;
        if extends {
            last.data.push(next.data[0]);
            last.bytes += next.bytes;
        }
        extends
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

    fn exit(&mut self, block: usize, flow: &Flow) {
        let line = self.f.blocks[block].line;
        let instr = match &self.f.blocks[block].exit {
            Exit::Jump(edge) => {
                match flow.innermost[edge.target].filter(|_| flow.is_header(edge.target)) {
                    Some(index) if edge.target <= block => {
                        Instr::Turn(self.edge(edge, line), index as u32)
                    }
                    Some(index) => Instr::Enter(self.edge(edge, line), index as u32),
                    None => Instr::Jump(self.edge(edge, line)),
                }
            }
            Exit::Branch(condition, edges) => {
                Instr::Branch(condition.0, edges.each_ref().map(|edge| self.edge(edge, line)))
            }
            Exit::Return => Instr::Return,
            Exit::Unreachable => Instr::Unreachable,
        };
        self.push(instr, line);
    }

    fn leaves(&mut self, offsets: &[u32], local_arguments: u32) -> Result<(), Unsupported> {
        use pointer::Kind;
        let (f, code) = (self.f, &mut self.code);
        for (value, inst) in (0..).zip(&f.values).filter(|(value, _)| self.needed[*value as usize])
        {
            let input = match inst.op {
                Op::Argument { index, offset } => {
                    Input::Argument(offsets[index as usize] + offset, inst.ty)
                }
                Op::Query(query, axis) => Input::Query(query, axis.into()),
                Op::Address(Object::Private(index)) => Input::Variable(
                    Kind::Private,
                    place(&mut code.privates, &f.privates[index as usize])?,
                ),
                Op::Address(Object::Local(index)) => {
                    let index = place(&mut code.locals, &f.locals[index as usize])?;
                    Input::Variable(Kind::Local, local_arguments + index)
                }
                _ => {
                    let bits = match inst.op {
                        Op::Const(bits) => bits,
                        Op::Address(Object::Constant(index)) => {
                            pointer::to(Kind::Constant, index, 0)
                        }
                        Op::Address(_) => pointer::to(Kind::Global, pointer::GLOBALS, 0),
                        _ => continue,
                    };
                    code.constants.push((value, bits));
                    continue;
                }
            };
            code.inputs.push((value, input));
        }
        Ok(())
    }
}

/// Finds room for `variable`, and gives its index.
fn place(placed: &mut Vec<Storage>, variable: &Variable) -> Result<u32, Unsupported> {
    let start = Storage::end(placed);
    if placed.len() >= pointer::MAX_OBJECTS / 2
        || u64::from(start) + u64::from(variable.bytes) > MAX_VARIABLE_BYTES
    {
        return Err(Unsupported {
            what: "a kernel with more than 2048 arrays, or 256 MiB of them,",
            line: 0,
        });
    }
    placed.push(Storage { name: variable.name.clone(), start, bytes: variable.bytes });
    Ok(placed.len() as u32 - 1)
}
