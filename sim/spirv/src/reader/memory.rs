//! Variables, pointer arithmetic, loads, stores, copies and atomics.

use dovetail_ir::{
    Atomic, Combine, Object, Op, Place, Pure, Space, Ty, Value, Values, Variable, pointer,
};
use spirv::Op as Spv;

use super::module::{Content, Id, Kind};
use super::translator::{Translator, one, only};
use super::types::space;
use super::words::{Instruction, Result, malformed};

/// A longer copy becomes a loop.
const MAX_COPY_PIECES: u64 = 256;

impl Translator<'_> {
    pub fn place(space: Space, offset: u32, align: u32) -> Place {
        let align = 1 << (align | 16).trailing_zeros();
        Place { space, offset: offset as i32, volatile: false, manner: Default::default(), align }
    }

    /// Offsets and widths that cover `size` bytes, with none wider than `widest` bytes.
    pub fn pieces(size: u32, widest: u32) -> impl Iterator<Item = (u32, Ty)> {
        let mut at = 0;
        std::iter::from_fn(move || {
            let ty = Ty::of_bytes(1 << (size - at).min(widest).checked_ilog2()?)?;
            at += ty.bytes();
            Some((at - ty.bytes(), ty))
        })
    }

    pub fn private_variable(&mut self, name: &str, bytes: u32) -> Value {
        let object = Object::Private(self.f.privates.len() as u32);
        self.f.privates.push(Variable { name: name.to_owned(), bytes });
        self.f.leaf(Op::Address(object), Ty::I64)
    }

    /// A new variable that holds what `source`, of the type `pointer`, points to.
    pub fn private_copy(&mut self, pointer: Id, source: Value) -> Result<Value> {
        let (space, pointee) = self.module.pointee(pointer)?;
        let size = self.module.ty(pointee)?.size;
        let (copy, bytes) =
            (self.private_variable("", size), self.f.constant(Ty::I64, size.into()));
        self.copy(
            (copy, Self::place(Space::Private, 0, 4)),
            (source, Self::place(space, 0, 4)),
            bytes,
        );
        Ok(copy)
    }

    pub fn load(&mut self, address: Value, place: Place, ty: Ty) -> Value {
        let value = self.emit(Op::Load(place), ty.max(Ty::I8), &[address]);
        if ty == Ty::Bool { self.with_constant(Pure::Ne, value, 0) } else { value }
    }

    pub fn store(&mut self, address: Value, place: Place, value: Value) {
        let value =
            if self.f[value].ty == Ty::Bool { self.number_of(value, Ty::I8) } else { value };
        self.emit(Op::Store(place), Ty::Bool, &[address, value]);
    }

    /// The pointer `id`, and the place of an access through it with these memory operands.
    pub fn target(&mut self, id: Id, operands: &[u32]) -> Result<(Value, Place)> {
        const VOLATILE: u32 = 1;
        const ALIGNED: u32 = 2;
        let item = self.item(id)?;
        let flags = operands.first().copied().unwrap_or(0);
        let align = operands.get(1).filter(|_| flags & ALIGNED != 0).map_or(4, |align| *align);
        let place = Self::place(self.module.pointee(item.ty)?.0, 0, align);
        Ok((only(&item.parts)?, Place { volatile: flags & VOLATILE != 0, ..place }))
    }

    /// `address` moved on by `index` times `size` bytes.
    pub fn element(&mut self, address: Value, index: Value, size: u32) -> Value {
        let index = self.resize(index, Ty::I64, Pure::SExt);
        let bytes = self.with_constant(Pure::Mul, index, size.into());
        self.op(Pure::Offset, &[address, bytes])
    }

    /// Stores `parts` at their offsets in the type `ty`.
    pub fn store_value(
        &mut self,
        (address, place): (Value, Place),
        ty: Id,
        parts: &[Value],
    ) -> Result<()> {
        for ((offset, _), part) in self.module.scalars(ty)?.into_iter().zip(parts) {
            self.store(address, Place { offset: offset as i32, ..place }, *part);
        }
        self.spend(parts.len())
    }

    /// Copies `size` bytes, where that is small, or else as a loop.
    pub fn copy(&mut self, to: (Value, Place), from: (Value, Place), size: Value) {
        let widest = u32::from(to.1.align.min(from.1.align).min(4));
        let known = self.f.as_constant(size);
        if let Some(size) = known.filter(|size| *size <= MAX_COPY_PIECES * u64::from(widest)) {
            let at = |place: Place, offset: u32| Place { offset: offset as i32, ..place };
            let load = |(offset, ty)| (offset, self.load(from.0, at(from.1, offset), ty));
            let loaded: Vec<_> = Self::pieces(size as u32, widest).map(load).collect();
            return loaded
                .into_iter()
                .for_each(|(offset, piece)| self.store(to.0, at(to.1, offset), piece));
        }
        let whole_words = widest == 4 && known.is_some_and(|size| size % 4 == 0);
        let ty = if whole_words { Ty::I32 } else { Ty::I8 };
        let [zero, step] = [0, ty.bytes()].map(|bytes| self.f.constant(Ty::I64, bytes.into()));
        let end = self.resize(size, Ty::I64, Pure::ZExt);
        self.repeat([zero, end, step], &|t, offset| {
            let [target, source] = [to.0, from.0].map(|start| t.op(Pure::Offset, &[start, offset]));
            let piece = t.load(source, from.1, ty);
            t.store(target, to.1, piece);
        });
    }

    /// Takes in `inst` if it acts on memory and has no result.
    pub fn memory_effect(&mut self, inst: Instruction) -> Result<bool> {
        match inst.op {
            Spv::Store | Spv::AtomicStore => {
                let (value, operands) = match inst.op {
                    Spv::Store => (inst.word(1)?, inst.from(2)),
                    _ => (inst.word(3)?, &[1][..]),
                };
                let (target, item) = (self.target(inst.word(0)?, operands)?, self.item(value)?);
                self.store_value(target, item.ty, &item.parts)?;
            }
            Spv::AtomicFlagClear => {
                let (address, place) = self.target(inst.word(0)?, &[1])?;
                let zero = self.f.constant(Ty::I32, 0);
                self.store(address, place, zero);
            }
            Spv::CopyMemory | Spv::CopyMemorySized => {
                let (size, operands) = if inst.op == Spv::CopyMemory {
                    let pointee = self.module.pointee(self.item(inst.word(0)?)?.ty)?.1;
                    (self.f.constant(Ty::I64, self.module.ty(pointee)?.size.into()), inst.from(2))
                } else {
                    (self.scalar(inst.word(2)?)?, inst.from(3))
                };
                let to = self.target(inst.word(0)?, operands)?;
                let from = self.target(inst.word(1)?, operands)?;
                self.copy(to, from, size);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn memory(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let module = self.module;
        Ok(Some(match inst.op {
            Spv::Variable => {
                let pointee = module.pointee(inst.word(0)?)?.1;
                let name = &module.notes(inst.word(1)?).name;
                let address = self.private_variable(name, module.ty(pointee)?.size);
                if let Ok(initial) = inst.word(3) {
                    let parts = self.parts(initial)?;
                    self.store_value(
                        (address, Self::place(Space::Private, 0, 4)),
                        pointee,
                        &parts,
                    )?;
                }
                one(address)
            }
            Spv::Load | Spv::AtomicLoad => {
                let constant = module.constants.get(&inst.word(2)?).map(|known| &known.content);
                if let Some(Content::BuiltIn(name)) = constant {
                    return self.built_in(*name, self.shape(inst)?).map(Some);
                }
                let operands = if inst.op == Spv::Load { inst.from(3) } else { &[1] };
                let (address, place) = self.target(inst.word(2)?, operands)?;
                let load = |(at, ty)| self.load(address, Place { offset: at as i32, ..place }, ty);
                module.scalars(inst.word(0)?)?.into_iter().map(load).collect()
            }
            Spv::AccessChain | Spv::InBoundsAccessChain => one(self.access_chain(inst, false)?),
            Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => {
                one(self.access_chain(inst, true)?)
            }
            Spv::GenericCastToPtrExplicit => {
                let kind = match space(inst.word(3)?) {
                    Space::Private => pointer::Kind::Private,
                    Space::Local => pointer::Kind::Local,
                    _ => pointer::Kind::Global,
                };
                let (address, null) = (self.scalar(inst.word(2)?)?, self.f.constant(Ty::I64, 0));
                let fits = self.points_to(address, kind);
                one(self.op(Pure::Select, &[fits, address, null]))
            }
            Spv::GenericPtrMemSemantics => {
                let address = self.scalar(inst.word(2)?)?;
                let is_local = self.points_to(address, pointer::Kind::Local);
                let [local, global] = [0x100, 0x200].map(|bits| self.f.constant(Ty::I32, bits));
                one(self.op(Pure::Select, &[is_local, local, global]))
            }
            _ => return Ok(self.atomic(inst)?.map(one)),
        }))
    }

    fn points_to(&mut self, address: Value, kind: pointer::Kind) -> Value {
        let shifted = self.with_constant(Pure::LShr, address, pointer::KIND_FIELD.0.into());
        let field = self.with_constant(Pure::And, shifted, pointer::KIND_FIELD.1);
        self.with_constant(Pure::Eq, field, kind as u64)
    }

    fn access_chain(&mut self, inst: Instruction, steps_over_whole: bool) -> Result<Value> {
        let module = self.module;
        let base = self.item(inst.word(2)?)?;
        let (mut address, mut ty) = (only(&base.parts)?, module.pointee(base.ty)?.1);
        for (position, id) in inst.from(3).iter().enumerate() {
            let index = self.scalar(*id)?;
            if position > 0 || !steps_over_whole {
                if let Kind::Struct(_) = module.ty(ty)?.kind {
                    let field = self.f.as_constant(index);
                    let field = field.ok_or_else(|| malformed("a field's index is no constant"))?;
                    let (offset, member) = module.member(ty, field)?;
                    (address, ty) = (self.with_constant(Pure::Offset, address, offset), member);
                    continue;
                }
                ty = module.member(ty, 0)?.1;
            }
            if self.f.as_constant(index) != Some(0) {
                address = self.element(address, index, module.ty(ty)?.size);
            }
        }
        Ok(address)
    }

    fn atomic(&mut self, inst: Instruction) -> Result<Option<Value>> {
        let kind = match inst.op {
            Spv::AtomicExchange | Spv::AtomicFlagTestAndSet => Atomic::Exchange,
            Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak => Atomic::CompareExchange,
            Spv::AtomicIIncrement | Spv::AtomicIDecrement => Atomic::Apply(Combine::Add),
            Spv::AtomicIAdd | Spv::AtomicISub => Atomic::Apply(Combine::Add),
            Spv::AtomicSMin => Atomic::Apply(Combine::SMin),
            Spv::AtomicUMin => Atomic::Apply(Combine::UMin),
            Spv::AtomicSMax => Atomic::Apply(Combine::SMax),
            Spv::AtomicUMax => Atomic::Apply(Combine::UMax),
            Spv::AtomicAnd => Atomic::Apply(Combine::And),
            Spv::AtomicOr => Atomic::Apply(Combine::Or),
            Spv::AtomicXor => Atomic::Apply(Combine::Xor),
            Spv::AtomicFAddEXT => Atomic::Apply(Combine::FAdd),
            Spv::AtomicFMinEXT => Atomic::Apply(Combine::FMin),
            Spv::AtomicFMaxEXT => Atomic::Apply(Combine::FMax),
            _ => return Ok(None),
        };
        let is_flag = inst.op == Spv::AtomicFlagTestAndSet;
        let ty = if is_flag { Ty::I32 } else { self.shape(inst)?.0 };
        let (address, place) = self.target(inst.word(2)?, &[])?;
        let operands = match inst.op {
            Spv::AtomicIIncrement | Spv::AtomicFlagTestAndSet => vec![self.f.constant(ty, 1)],
            Spv::AtomicIDecrement => vec![self.f.constant(ty, u64::MAX)],
            Spv::AtomicISub => {
                let amount = self.scalar(inst.word(5)?)?;
                vec![self.negate(amount)]
            }
            _ if kind == Atomic::CompareExchange => {
                vec![self.scalar(inst.word(6)?)?, self.scalar(inst.word(7)?)?]
            }
            _ => vec![self.scalar(inst.word(5)?)?],
        };
        let old = self.emit(Op::Atomic(kind, place), ty, &[&[address][..], &operands].concat());
        Ok(Some(if is_flag { self.with_constant(Pure::Ne, old, 0) } else { old }))
    }
}
