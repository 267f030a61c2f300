//! Types and their C layout, which SPIR-V for OpenCL leaves implicit.

use dovetail_ir::{ReadError, Space, Ty};
use spirv::{Op, StorageClass};

use super::module::{Id, Kind, Module, Type};
use super::words::{Instruction, Result, malformed};

const MAX_DEPTH: u32 = 64;
const MAX_BYTES: u64 = 1 << 31;
/// Scalars in a value that is held in registers.
const MAX_SCALARS: u64 = 4096;

impl Module {
    /// Takes in `inst` if it declares a type.
    pub(super) fn declare_type(&mut self, inst: Instruction) -> Result<bool> {
        let scalar = |kind, size| Type { kind, size, align: size, scalars: 1, depth: 0 };
        let width = || {
            let bits = inst.word(1)?;
            let ty = Ty::of_bytes(bits / 8).filter(|ty| ty.bits() == bits);
            ty.ok_or(ReadError::Width(bits))
        };
        let declared = match inst.op {
            Op::TypeVoid => Type { scalars: 0, ..scalar(Kind::Void, 1) },
            Op::TypeBool => scalar(Kind::Integer(Ty::Bool), 1),
            // LLVM aligns it as it does a `long`, and `clang` adds the padding that C asks for.
            Op::TypeInt if inst.word(1)? == 128 => {
                Type { size: 16, scalars: 2, ..scalar(Kind::Wide, 8) }
            }
            Op::TypeInt => scalar(Kind::Integer(width()?), width()?.bytes()),
            Op::TypeFloat => scalar(Kind::Float(width()?), width()?.bytes()),
            Op::TypeVector => {
                let (element, count) = (inst.word(1)?, inst.word(2)?);
                let of_numbers =
                    matches!(self.ty(element)?.kind, Kind::Integer(_) | Kind::Float(_));
                if !of_numbers || !(2..=16).contains(&count) {
                    return Err(malformed("a vector type has a wrong element or length"));
                }
                let size = self.ty(element)?.size * count.next_power_of_two();
                Type { scalars: count.into(), ..scalar(Kind::Vector(element, count), size) }
            }
            Op::TypeArray => {
                let (element, count) = (self.ty(inst.word(1)?)?, self.integer(inst.word(2)?)?);
                let count = if Some(count) == self.empty_length { 0 } else { limited(count)? };
                Type {
                    kind: Kind::Array(inst.word(1)?, count),
                    size: limited(u64::from(element.size) * u64::from(count))?,
                    align: element.align,
                    scalars: element.scalars.max(1).saturating_mul(count.into()),
                    depth: element.depth + 1,
                }
            }
            Op::TypeStruct => self.lay_out(inst.from(1), self.notes(inst.word(0)?).packed)?,
            Op::TypePointer => scalar(Kind::Pointer(space(inst.word(1)?), inst.word(2)?), 8),
            Op::TypeForwardPointer => scalar(Kind::Pointer(space(inst.word(1)?), 0), 8),
            Op::TypeImage => scalar(Kind::Image(inst.word(2)? == 1 && inst.word(4)? == 0), 8),
            Op::TypeSampler => scalar(Kind::Sampler, 8),
            Op::TypeSampledImage => Type { scalars: 2, ..scalar(Kind::SampledImage, 16) },
            Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeQueue => scalar(Kind::Handle, 8),
            Op::TypeOpaque | Op::TypePipe | Op::TypeReserveId => scalar(Kind::Handle, 8),
            _ => return Ok(false),
        };
        if declared.depth > MAX_DEPTH {
            return Err(ReadError::limit("types are nested past the limit of 64"));
        }
        let is_pointer = matches!(declared.kind, Kind::Pointer(..));
        match self.types.insert(inst.word(0)?, declared) {
            None => Ok(true),
            Some(Type { kind: Kind::Pointer(_, 0), .. }) if is_pointer => Ok(true),
            Some(_) => Err(malformed("a type is declared twice")),
        }
    }

    fn lay_out(&self, members: &[Id], packed: bool) -> Result<Type> {
        let (mut size, mut align, mut scalars, mut depth) = (0u32, 1, 0u64, 0);
        let mut fields = Vec::new();
        for id in members {
            let member = self.ty(*id)?;
            let member_align = if packed { 1 } else { member.align };
            let offset = size.next_multiple_of(member_align);
            fields.push((offset, *id));
            size = limited(u64::from(offset) + u64::from(member.size))?;
            align = align.max(member_align);
            scalars = scalars.saturating_add(member.scalars);
            depth = depth.max(member.depth + 1);
        }
        let size = size.next_multiple_of(align);
        Ok(Type { kind: Kind::Struct(fields), size, align, scalars, depth })
    }

    pub(super) fn ty(&self, id: Id) -> Result<&Type> {
        self.types.get(&id).ok_or_else(|| malformed(format!("%{id} is no type")))
    }

    /// The space that the pointer type `id` points into, and the type that it points to.
    pub(super) fn pointee(&self, id: Id) -> Result<(Space, Id)> {
        match self.ty(id)?.kind {
            Kind::Pointer(space, pointee) => Ok((space, pointee)),
            _ => Err(malformed(format!("%{id} is no pointer type"))),
        }
    }

    /// The offset and the type of a member of the composite type `id`.
    pub(super) fn member(&self, id: Id, index: u64) -> Result<(u64, Id)> {
        let member = match &self.ty(id)?.kind {
            Kind::Vector(element, _) | Kind::Array(element, _) => {
                Some((index.wrapping_mul(self.ty(*element)?.size.into()), *element))
            }
            Kind::Struct(fields) => fields.get(index as usize).map(|(at, id)| ((*at).into(), *id)),
            _ => None,
        };
        member.ok_or_else(|| malformed(format!("%{id} has no member {index}")))
    }

    /// The offset and the width of each scalar of the type `id`.
    pub(super) fn scalars(&self, id: Id) -> Result<Vec<(u32, Ty)>> {
        if self.ty(id)?.scalars > MAX_SCALARS {
            return Err(ReadError::limit("a value of more than 4096 scalars is not supported"));
        }
        let mut scalars = Vec::new();
        self.collect_scalars(id, 0, &mut scalars)?;
        Ok(scalars)
    }

    fn collect_scalars(&self, id: Id, at: u32, scalars: &mut Vec<(u32, Ty)>) -> Result<()> {
        let ty = self.ty(id)?;
        match &ty.kind {
            _ if ty.scalars == 0 => {}
            Kind::Integer(ty) | Kind::Float(ty) => scalars.push((at, *ty)),
            Kind::Vector(element, count) | Kind::Array(element, count) => {
                for index in 0..*count {
                    self.collect_scalars(*element, at + index * self.ty(*element)?.size, scalars)?;
                }
            }
            Kind::Struct(fields) => {
                for (offset, field) in fields {
                    self.collect_scalars(*field, at + offset, scalars)?;
                }
            }
            Kind::Wide => scalars.extend([(at, Ty::I64), (at + 8, Ty::I64)]),
            Kind::Sampler => scalars.push((at, Ty::I32)),
            Kind::SampledImage => scalars.extend([(at, Ty::I64), (at + 8, Ty::I32)]),
            Kind::Void | Kind::Pointer(..) | Kind::Image(_) | Kind::Handle => {
                scalars.push((at, Ty::I64));
            }
        }
        Ok(())
    }
}

fn limited(size: u64) -> Result<u32> {
    if size < MAX_BYTES {
        Ok(size as u32)
    } else {
        Err(ReadError::limit("a type takes 2 GiB or more"))
    }
}

pub fn space(class: u32) -> Space {
    match StorageClass::from_u32(class) {
        Some(StorageClass::UniformConstant) => Space::Constant,
        Some(StorageClass::Workgroup) => Space::Local,
        Some(StorageClass::CrossWorkgroup) => Space::Global,
        Some(StorageClass::Function) => Space::Private,
        _ => Space::Generic,
    }
}
