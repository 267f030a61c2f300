//! Works out the constants that a module derives from its specialisation constants.

use dovetail_ir::Ty;
use spirv::Op;

use super::module::{Content, Id, Kind, Module};

#[derive(Clone, Copy)]
struct Number {
    bits: u64,
    ty: Ty,
}

impl Number {
    fn signed(self) -> i64 {
        self.ty.signed(self.bits)
    }

    /// A `double` holds the exact result of one operation on floats closely enough to round it again.
    fn float(self) -> Option<f64> {
        match self.ty {
            Ty::I32 => Some(f32::from_bits(self.bits as u32).into()),
            Ty::I64 => Some(f64::from_bits(self.bits)),
            _ => None,
        }
    }
}

fn bits_of(value: f64, ty: Ty) -> Option<u64> {
    match ty {
        Ty::I32 => Some((value as f32).to_bits().into()),
        Ty::I64 => Some(value.to_bits()),
        _ => None,
    }
}

fn truncated(bits: u64, ty: Ty) -> u64 {
    bits & u64::MAX >> (64 - ty.bits())
}

impl Module {
    /// The value of an `OpSpecConstantOp` of the type `result`, unless it works on addresses or vectors.
    pub(super) fn fold(&self, op: Op, result: Id, operands: &[u32]) -> Option<Content> {
        let content = |id: &Id| {
            self.constant(*id).ok().filter(|it| it.ty == result).map(|it| it.content.clone())
        };
        let bits = match (op, operands) {
            (Op::Select, [condition, yes, no]) => {
                return content(if self.number(*condition)?.bits != 0 { yes } else { no });
            }
            (Op::CompositeExtract, [whole, indices @ ..]) => {
                let member = |id: Id, index: &u32| match &self.constant(id).ok()?.content {
                    Content::Composite(members) => members.get(*index as usize).copied(),
                    _ => None,
                };
                return content(&indices.iter().try_fold(*whole, member)?);
            }
            (_, [a]) => unary(op, self.number(*a)?, self.width(result)?)?,
            (_, [a, b]) => binary(op, self.number(*a)?, self.number(*b)?)?,
            _ => return None,
        };
        Some(Content::Bits(truncated(bits, self.width(result)?)))
    }

    fn width(&self, ty: Id) -> Option<Ty> {
        match self.ty(ty).ok()?.kind {
            Kind::Integer(ty) | Kind::Float(ty) => Some(ty),
            _ => None,
        }
    }

    fn number(&self, id: Id) -> Option<Number> {
        let ty = self.width(self.constant(id).ok()?.ty)?;
        Some(Number { bits: truncated(self.integer(id).ok()?, ty), ty })
    }
}

fn unary(op: Op, a: Number, to: Ty) -> Option<u64> {
    Some(match op {
        Op::UConvert => a.bits,
        Op::SConvert => a.signed() as u64,
        Op::SNegate => a.bits.wrapping_neg(),
        Op::Not | Op::LogicalNot => !a.bits,
        Op::FConvert => bits_of(a.float()?, to)?,
        Op::FNegate => bits_of(-a.float()?, to)?,
        Op::ConvertFToS => a.float()? as i64 as u64,
        Op::ConvertFToU => a.float()? as u64,
        Op::ConvertSToF if to == Ty::I32 => (a.signed() as f32).to_bits().into(),
        Op::ConvertUToF if to == Ty::I32 => (a.bits as f32).to_bits().into(),
        Op::ConvertSToF => bits_of(a.signed() as f64, to)?,
        Op::ConvertUToF => bits_of(a.bits as f64, to)?,
        _ => return None,
    })
}

fn binary(op: Op, a: Number, b: Number) -> Option<u64> {
    let (x, y, shift) = (a.bits, b.bits, b.bits as u32 % a.ty.bits());
    let float = |apply: fn(f64, f64) -> f64| bits_of(apply(a.float()?, b.float()?), a.ty);
    Some(match op {
        Op::IAdd => x.wrapping_add(y),
        Op::ISub => x.wrapping_sub(y),
        Op::IMul => x.wrapping_mul(y),
        Op::UDiv => x.checked_div(y)?,
        Op::UMod => x.checked_rem(y)?,
        Op::SDiv => a.signed().checked_div(b.signed())? as u64,
        Op::SRem => a.signed().checked_rem(b.signed())? as u64,
        Op::SMod => match a.signed().checked_rem(b.signed())? {
            rest if rest != 0 && (rest < 0) != (b.signed() < 0) => (rest + b.signed()) as u64,
            rest => rest as u64,
        },
        Op::ShiftLeftLogical => x << shift,
        Op::ShiftRightLogical => x >> shift,
        Op::ShiftRightArithmetic => (a.signed() >> shift) as u64,
        Op::BitwiseAnd | Op::LogicalAnd => x & y,
        Op::BitwiseOr | Op::LogicalOr => x | y,
        Op::BitwiseXor => x ^ y,
        Op::IEqual | Op::LogicalEqual => (x == y).into(),
        Op::INotEqual | Op::LogicalNotEqual => (x != y).into(),
        Op::ULessThan => (x < y).into(),
        Op::ULessThanEqual => (x <= y).into(),
        Op::UGreaterThan => (x > y).into(),
        Op::UGreaterThanEqual => (x >= y).into(),
        Op::SLessThan => (a.signed() < b.signed()).into(),
        Op::SLessThanEqual => (a.signed() <= b.signed()).into(),
        Op::SGreaterThan => (a.signed() > b.signed()).into(),
        Op::SGreaterThanEqual => (a.signed() >= b.signed()).into(),
        Op::FAdd => float(|x, y| x + y)?,
        Op::FSub => float(|x, y| x - y)?,
        Op::FMul => float(|x, y| x * y)?,
        Op::FDiv => float(|x, y| x / y)?,
        Op::FRem => float(|x, y| x % y)?,
        _ => return None,
    })
}
