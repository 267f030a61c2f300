//! Constants and program-scope variables.

use dovetail_ir::{ConstantData, Object, ReadError, Relocation, Space, Ty, Variable, pointer};
use spirv::Op;

use super::module::{Constant, Content, Id, Kind, Module};
use super::types::space;
use super::words::{Instruction, Result, malformed};

const MAX_VARIABLE_BYTES: u64 = 256 << 20;

impl Module {
    pub(super) fn declare_constant(&mut self, inst: Instruction) -> Result<()> {
        let content = match inst.op {
            Op::Undef | Op::ConstantNull | Op::ConstantFalse | Op::SpecConstantFalse => {
                Content::Zero
            }
            Op::ConstantTrue | Op::SpecConstantTrue => Content::Bits(1),
            Op::Constant if let &[a, b, c, d] = inst.from(2) => Content::Wide(
                [[a, b], [c, d]].map(|[low, high]| u64::from(high) << 32 | u64::from(low)),
            ),
            Op::Constant | Op::SpecConstant => {
                Content::Bits(u64::from(inst.word(3).unwrap_or(0)) << 32 | u64::from(inst.word(2)?))
            }
            Op::ConstantSampler => {
                let (addressing, normalized) = (inst.word(2)? % 8, inst.word(3)? % 2);
                Content::Bits((normalized | addressing << 1 | 0x10 << (inst.word(4)? % 2)).into())
            }
            Op::ConstantComposite | Op::SpecConstantComposite => self.composite(inst)?,
            Op::SpecConstantOp => self.constant_expression(inst)?,
            Op::Variable => self.variable(inst)?,
            _ => return Ok(()),
        };
        match self.constants.insert(inst.word(1)?, Constant { ty: inst.word(0)?, content }) {
            None => Ok(()),
            Some(_) => Err(malformed("a constant is declared twice")),
        }
    }

    /// Members must have their declared types, which bounds nesting and size by the type's.
    fn composite(&self, inst: Instruction) -> Result<Content> {
        let (ty, members) = (inst.word(0)?, inst.from(2));
        let count = match &self.ty(ty)?.kind {
            Kind::Vector(_, count) | Kind::Array(_, count) => *count as usize,
            Kind::Struct(fields) => fields.len(),
            _ => 0,
        };
        let mut fits = members.len() == count;
        for (index, member) in members.iter().enumerate() {
            let (declared, given) = (self.member(ty, index as u64)?.1, self.constant(*member)?.ty);
            fits &= declared == given || self.pointee(declared).and(self.pointee(given)).is_ok();
        }
        if !fits {
            return Err(malformed("a composite constant does not fit its type"));
        }
        Ok(if self.ty(ty)?.size == 0 {
            Content::Zero
        } else {
            Content::Composite(members.to_vec())
        })
    }

    fn constant_expression(&self, inst: Instruction) -> Result<Content> {
        let op = Op::from_u32(inst.word(2)?).unwrap_or(Op::Nop);
        if let Some(folded) = self.fold(op, inst.word(0)?, inst.from(3)) {
            return Ok(folded);
        }
        let base = self.constant(inst.word(3)?)?;
        let displacement = match op {
            Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr => 0,
            Op::ConvertPtrToU | Op::ConvertUToPtr => 0,
            Op::AccessChain | Op::InBoundsAccessChain => {
                self.displacement(base.ty, inst.from(4))?
            }
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                // llvm-spirv 19 steps over bytes without casting the base, and only the result says so.
                let stepped = if inst.from(5).is_empty() { inst.word(0)? } else { base.ty };
                let size = self.ty(self.pointee(stepped)?.1)?.size;
                let whole = self.signed(inst.word(4)?)?.wrapping_mul(size.into());
                whole.wrapping_add(self.displacement(base.ty, inst.from(5))?)
            }
            _ => return Ok(Content::Unsupported(format!("the constant expression Op{op:?}"))),
        };
        Ok(match base.content {
            Content::Address(object, at) => Content::Address(object, at.wrapping_add(displacement)),
            Content::Bits(bits) => Content::Bits(bits.wrapping_add(displacement)),
            Content::Zero => Content::Bits(displacement),
            _ => Content::Unsupported(format!("the constant expression Op{op:?}")),
        })
    }

    fn signed(&self, id: Id) -> Result<u64> {
        let ty = Ty::of_bytes(self.ty(self.constant(id)?.ty)?.size).unwrap_or(Ty::I64);
        Ok(ty.signed(self.integer(id)?) as u64)
    }

    fn displacement(&self, pointer: Id, indices: &[Id]) -> Result<u64> {
        let (mut total, mut ty) = (0u64, self.pointee(pointer)?.1);
        for index in indices {
            let (offset, member) = self.member(ty, self.signed(*index)?)?;
            (total, ty) = (total.wrapping_add(offset), member);
        }
        Ok(total)
    }

    fn variable(&mut self, inst: Instruction) -> Result<Content> {
        let notes = self.notes(inst.word(1)?).clone();
        if let Some(built_in) = notes.built_in {
            return Ok(Content::BuiltIn(built_in));
        }
        if notes.imported {
            return Ok(Content::Unsupported(format!("`{}`, which is never defined,", notes.name)));
        }
        let ty = self.ty(self.pointee(inst.word(0)?)?.1)?;
        let (size, align) = (ty.size, ty.align.max(notes.alignment.min(4096)));
        let name = notes.name.rsplit('.').next().unwrap_or_default().to_owned();
        let space = space(inst.word(2)?);
        if space == Space::Local {
            self.locals.push(Variable { name, bytes: size });
            return Ok(Content::Address(Object::Local(self.locals.len() as u32 - 1), 0));
        }
        self.variable_bytes += u64::from(size) + u64::from(align);
        if self.variable_bytes > MAX_VARIABLE_BYTES
            || self.constant_data.len() == pointer::MAX_OBJECTS
        {
            return Err(ReadError::limit(
                "the program's variables are past the limit of 4096 or 256 MiB",
            ));
        }
        let (mut bytes, mut addresses) = (vec![0; size as usize], Vec::new());
        if let Ok(initial) = inst.word(3) {
            self.write_constant(initial, &mut bytes, 0, &mut addresses)?;
        }
        let constant =
            (space == Space::Constant || notes.constant).then_some(self.constant_data.len() as u32);
        let start = constant.map_or(self.globals.len().next_multiple_of(align as usize), |_| 0);
        let relocate = |at| Relocation { constant, offset: (start + at) as u32 };
        self.relocations.extend(addresses.into_iter().map(relocate));
        if let Some(index) = constant {
            self.constant_data.push(ConstantData { name, bytes });
            return Ok(Content::Address(Object::Constant(index), 0));
        }
        self.globals.resize(start, 0);
        self.globals.extend(bytes);
        Ok(Content::Address(Object::Globals, start as u64))
    }

    /// Writes from `at` on, and adds to `addresses` where it wrote that of a global variable.
    fn write_constant(
        &self,
        id: Id,
        all: &mut [u8],
        at: usize,
        addresses: &mut Vec<usize>,
    ) -> Result<()> {
        let Constant { ty, content } = self.constant(id)?;
        let size = self.ty(*ty)?.size as usize;
        let bytes =
            all.get_mut(at..at + size).ok_or_else(|| malformed("an initialiser is too long"))?;
        let bits = match content {
            Content::Wide(halves) => {
                let values = halves.iter().flat_map(|half| half.to_le_bytes());
                bytes.iter_mut().zip(values).for_each(|(byte, value)| *byte = value);
                return Ok(());
            }
            Content::Zero => return Ok(()),
            Content::Bits(bits) => *bits,
            Content::Address(Object::Constant(index), offset) => {
                pointer::to(pointer::Kind::Constant, *index, 0).wrapping_add(*offset)
            }
            Content::Address(Object::Globals, offset) if size == 8 => {
                addresses.push(at);
                pointer::GLOBALS_START.wrapping_add(*offset)
            }
            Content::Composite(members) => {
                return members.iter().enumerate().try_for_each(|(index, member)| {
                    let offset = self.member(*ty, index as u64)?.0;
                    self.write_constant(*member, all, at + offset as usize, addresses)
                });
            }
            _ => return Err(ReadError::Initialiser),
        };
        bytes.iter_mut().zip(bits.to_le_bytes()).for_each(|(byte, value)| *byte = value);
        Ok(())
    }
}
