//! The types of registers, variables and instructions.

use dovetail_ir::{Short, Ty};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float,
    Brain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    /// That of the register. A `.b128` takes two of 64 bits.
    pub ty: Ty,
    /// Whether it is two numbers of 16 bits, or a `.b128`.
    pub is_pair: bool,
}

impl Type {
    pub const PREDICATE: Type = Type::new(Kind::Predicate, Ty::Bool);
    pub const B32: Type = Type::new(Kind::Bits, Ty::I32);
    pub const B64: Type = Type::new(Kind::Bits, Ty::I64);
    pub const F32: Type = Type::new(Kind::Float, Ty::I32);
    pub const B128: Type = Type { is_pair: true, ..Type::B64 };

    pub const fn new(kind: Kind, ty: Ty) -> Type {
        Type { kind, ty, is_pair: false }
    }

    pub fn named(name: &str) -> Option<Type> {
        let (kind, size) = match name.as_bytes() {
            b"pred" => return Some(Type::PREDICATE),
            [b'b', b'f', size @ ..] if size.starts_with(b"16") => (Kind::Brain, size),
            [b'b', size @ ..] => (Kind::Bits, size),
            [b'u', size @ ..] => (Kind::Unsigned, size),
            [b's', size @ ..] => (Kind::Signed, size),
            [b'f', size @ ..] => (Kind::Float, size),
            _ => return None,
        };
        Some(match size {
            b"8" if kind != Kind::Float => Type::new(kind, Ty::I8),
            b"16" => Type::new(kind, Ty::I16),
            b"32" => Type::new(kind, Ty::I32),
            b"64" => Type::new(kind, Ty::I64),
            b"16x2" if kind != Kind::Bits => Type { kind, ty: Ty::I32, is_pair: true },
            b"128" if kind == Kind::Bits => Type::B128,
            _ => return None,
        })
    }

    pub fn bytes(self) -> u32 {
        if self == Type::B128 { 16 } else { self.ty.bytes() }
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::Brain)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Bits | Kind::Unsigned | Kind::Signed) && self != Type::B128
    }

    /// That of one number of a pair.
    pub fn element(self) -> Type {
        Type::new(self.kind, if self.is_pair && self.ty == Ty::I32 { Ty::I16 } else { self.ty })
    }

    pub fn short(self) -> Option<Short> {
        match self.kind {
            Kind::Brain => Some(Short::Brain),
            Kind::Float if self.element().ty == Ty::I16 => Some(Short::Half),
            _ => None,
        }
    }
}
