//! The function that is being made, and the values of the ids that were read so far.

use std::fmt::Display;

use dovetail_ir::{BlockId, Edge, Exit, Function, Op, Pure, ReadError, Ty, Value, Values};
use rustc_hash::FxHashMap;

use super::module::{Content, Id, Module};
use super::words::{Instruction, Result, malformed};

/// Instructions read and scalars made, with all calls inlined.
const MAX_WORK: usize = 4_000_000;

/// A SPIR-V value, taken apart.
#[derive(Clone)]
pub struct Item {
    pub ty: Id,
    pub parts: Values,
}

pub struct Translator<'m> {
    pub module: &'m Module,
    pub f: Function,
    pub block: BlockId,
    pub line: u32,
    pub relaxed: bool,
    pub call: Call,
    pub callers: Vec<Id>,
    pub work: usize,
}

/// The state of one inlined call.
#[derive(Default)]
pub struct Call {
    pub items: FxHashMap<Id, Item>,
    pub blocks: FxHashMap<Id, BlockId>,
    /// Blocks are read once an edge leads to them, so their dominators have been read.
    pub unread: Vec<Id>,
    pub label: Id,
    pub after: BlockId,
}

impl Translator<'_> {
    pub fn define(&mut self, id: Id, ty: Id, parts: Values) -> Result<()> {
        if !parts.iter().map(|part| self.f[*part].ty).eq(self.types(ty)?) {
            return Err(malformed(format!("%{id} does not have its declared type")));
        }
        self.spend(parts.len())?;
        self.call.items.insert(id, Item { ty, parts });
        Ok(())
    }

    pub fn spend(&mut self, work: usize) -> Result<()> {
        self.work += work;
        if self.work.max(self.f.values.len()) > MAX_WORK {
            return Err(self.unsupported("a kernel this large once its calls are inlined"));
        }
        Ok(())
    }

    pub fn item(&mut self, id: Id) -> Result<Item> {
        if let Some(item) = self.call.items.get(&id) {
            return Ok(item.clone());
        }
        let constant = self.module.constant(id)?;
        let types = self.types(constant.ty)?;
        let mut parts = Values::new();
        match &constant.content {
            Content::Zero => parts.extend(types.iter().map(|ty| self.f.constant(*ty, 0))),
            Content::Bits(bits) => parts.extend(types.iter().map(|ty| self.f.constant(*ty, *bits))),
            Content::Wide(halves) => {
                parts.extend(halves.map(|bits| self.f.constant(Ty::I64, bits)))
            }
            Content::Composite(members) => {
                for member in members {
                    parts.extend(self.parts(*member)?);
                }
            }
            Content::Address(object, offset) => {
                let start = self.f.leaf(Op::Address(*object), Ty::I64);
                parts.push(self.with_constant(Pure::Offset, start, *offset));
            }
            Content::BuiltIn(name) => {
                return Err(self.unsupported(format!("a pointer to {name:?}")));
            }
            Content::Unsupported(what) => return Err(self.unsupported(what)),
        }
        self.spend(parts.len())?;
        Ok(Item { ty: constant.ty, parts })
    }

    /// The scalars of `id`, of which there is at least one.
    pub fn parts(&mut self, id: Id) -> Result<Values> {
        let parts = self.item(id)?.parts;
        if parts.is_empty() { Err(malformed(format!("%{id} has no value"))) } else { Ok(parts) }
    }

    pub fn scalar(&mut self, id: Id) -> Result<Value> {
        only(&self.parts(id)?)
    }

    /// The width of each scalar of the type `id`.
    pub fn types(&self, id: Id) -> Result<Vec<Ty>> {
        Ok(self.module.scalars(id)?.into_iter().map(|(_, ty)| ty).collect())
    }

    /// The width of the first scalar of the result of `inst`, and the number of scalars.
    pub fn shape(&self, inst: Instruction) -> Result<(Ty, usize)> {
        let types = self.types(inst.word(0)?)?;
        Ok((*types.first().ok_or_else(|| malformed("a result is void"))?, types.len()))
    }

    pub fn emit(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let value = self.f.append(self.block, op, ty, args, self.line);
        self.f[value].relaxed = self.relaxed;
        value
    }

    /// `op`, with the result type that its operands imply.
    pub fn op(&mut self, op: Pure, args: &[Value]) -> Value {
        let ty = match op {
            _ if op.compares() => Ty::Bool,
            Pure::Select => self.f[args[1]].ty,
            Pure::Math(function) => function.types(self.f[args[0]].ty).1,
            _ => self.f[args[0]].ty,
        };
        self.emit(Op::Pure(op), ty, args)
    }

    pub fn with_constant(&mut self, op: Pure, value: Value, bits: u64) -> Value {
        let constant = self.f.constant(self.f[value].ty, bits);
        self.op(op, &[value, constant])
    }

    pub fn finish(&mut self, exit: Exit) {
        self.f.blocks[self.block].exit = exit;
        self.f.blocks[self.block].line = self.line;
    }

    /// Runs `body` on each of `first`, `first + step` and so on that is below `end`.
    pub fn repeat(&mut self, [first, end, step]: [Value; 3], body: &dyn Fn(&mut Self, Value)) {
        let [header, inside, after] = [(); 3].map(|()| self.f.add_block());
        let index = self.f.add_param(header, Ty::I64);
        self.finish(Exit::Jump(Edge { target: header, args: vec![first] }));
        self.block = header;
        let more = self.op(Pure::ULt, &[index, end]);
        self.finish(Exit::Branch(more, [Edge::to(inside), Edge::to(after)]));
        self.block = inside;
        body(self, index);
        let next = self.op(Pure::Add, &[index, step]);
        self.finish(Exit::Jump(Edge { target: header, args: vec![next] }));
        self.block = after;
    }

    pub fn unsupported(&self, what: impl Display) -> ReadError {
        self.module.unsupported(what, self.line)
    }
}

pub fn only(parts: &[Value]) -> Result<Value> {
    match parts {
        [value] => Ok(*value),
        _ => Err(malformed("an operand is not a scalar")),
    }
}

pub fn one(value: Value) -> Values {
    Values::from_slice(&[value])
}
