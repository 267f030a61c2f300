//! A kernel's parameters, as the host sees them.

use dovetail_ir::{Entry, Parameter, ParameterKind, ReadError, Space, Ty, ValueType};
use dovetail_model::Element;

use super::module::{Id, Kind, Module};
use super::words::Result;

/// The bytes of a block literal before its captured values: a size, an alignment and a pointer.
pub const LITERAL_HEADER: u32 = 16;
const MAX_PARAMETERS: usize = 1024;
const MAX_VALUE_BYTES: u32 = 32 << 10;

impl Module {
    pub fn signature(&self, entry: usize) -> Result<Vec<Parameter>> {
        let Entry { name, literal_bytes, .. } = &self.entries[entry];
        let mut params = &self.body(self.entry_functions[entry])?.params[..];
        let mut parameters = Vec::new();
        let words =
            literal_bytes.map_or(0, |bytes| bytes.saturating_sub(LITERAL_HEADER).div_ceil(8));
        if words as usize + params.len() > MAX_PARAMETERS {
            let limit = "1024 parameters, or 8 KiB of captured values";
            return Err(ReadError::Limit(format!("kernel `{name}` is past the limit of {limit}")));
        }
        if literal_bytes.is_some() {
            params = params.get(1..).unwrap_or_default();
            parameters.extend((0..words).map(|_| Parameter {
                name: "a captured value".to_owned(),
                source_type: String::new(),
                kind: ParameterKind::Value(ValueType::Scalar(Element::U64)),
            }));
        }
        let mut spelled = self.source_types.get(name).map_or("", |types| types).split(',');
        for (index, (id, ty)) in params.iter().enumerate() {
            let source_type = spelled.next().unwrap_or_default().to_owned();
            let unsigned = ["uchar", "ushort", "uint", "ulong", "unsigned", "size_t"]
                .iter()
                .any(|prefix| source_type.starts_with(prefix));
            let notes = self.notes(*id);
            let kind = match self.ty(*ty)?.kind {
                Kind::Pointer(Space::Private, pointee) => self.value_kind(pointee, false)?,
                Kind::Pointer(Space::Local, _) => ParameterKind::Local,
                Kind::Pointer(Space::Constant, _) => ParameterKind::Constant,
                Kind::Pointer(..) => ParameterKind::Global,
                Kind::Image(_) => ParameterKind::Image,
                Kind::Sampler => ParameterKind::Sampler,
                _ => self.value_kind(*ty, unsigned)?,
            };
            let name =
                if notes.name.is_empty() { format!("arg{index}") } else { notes.name.clone() };
            parameters.push(Parameter { name, source_type, kind });
        }
        Ok(parameters)
    }

    /// What the pointer type `id` points to, whatever a `typedef` calls that.
    pub fn pointed_to(&self, id: Id) -> Option<ValueType> {
        let pointee = self.pointee(id).ok()?.1;
        match (&self.ty(pointee).ok()?.kind, self.value_kind(pointee, false).ok()?) {
            (Kind::Void | Kind::Handle, _) => None,
            (_, ParameterKind::Value(layout)) => Some(layout),
            _ => None,
        }
    }

    fn value_kind(&self, id: Id, unsigned: bool) -> Result<ParameterKind> {
        let ty = self.ty(id)?;
        if ty.size > MAX_VALUE_BYTES || ty.scalars > MAX_VALUE_BYTES.into() {
            return Err(ReadError::limit(
                "a parameter passed by value is past the limit of 32 KiB",
            ));
        }
        Ok(ParameterKind::Value(self.value_type(id, unsigned)?))
    }

    fn value_type(&self, id: Id, unsigned: bool) -> Result<ValueType> {
        use Element::*;
        let ty = self.ty(id)?;
        let inner = |id: &Id| self.value_type(*id, unsigned).map(Box::new);
        Ok(match &ty.kind {
            _ if ty.scalars == 0 => ValueType::Struct { size: ty.size, fields: Vec::new() },
            Kind::Integer(ty) if unsigned => {
                ValueType::Scalar([U8, U8, U16, U32, U64][*ty as usize])
            }
            Kind::Integer(ty) => ValueType::Scalar([U8, I8, I16, I32, I64][*ty as usize]),
            Kind::Wide => ValueType::Array(Box::new(ValueType::Scalar(U64)), 2),
            Kind::Float(Ty::I64) => ValueType::Scalar(F64),
            Kind::Float(Ty::I32) => ValueType::Scalar(F32),
            Kind::Float(_) => ValueType::Half,
            Kind::Vector(element, count) => ValueType::Vector(inner(element)?, *count),
            Kind::Array(element, count) => ValueType::Array(inner(element)?, *count),
            Kind::Struct(fields) => {
                let fields = fields.iter().map(|(offset, field)| Ok((*offset, *inner(field)?)));
                ValueType::Struct { size: ty.size, fields: fields.collect::<Result<_>>()? }
            }
            _ => ValueType::Scalar(U64),
        })
    }
}
