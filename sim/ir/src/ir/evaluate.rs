//! The meaning of each pure operation on one work-item.

use super::float::{from_float, to_float};
use super::lanewise::{Short, flush, flushed_add};
use super::operations::Pure;
use super::ty::Ty;

/// The result, of type `ty`, of `op` on operands of which the first has the type `from`.
#[inline(always)]
pub fn evaluate(op: Pure, ty: Ty, from: Ty, [a, b, c]: [u64; 3]) -> u64 {
    let signed = |bits| from.signed(bits);
    let amount = || b as u32 & (ty.bits() - 1);
    let result = match op {
        Pure::Add | Pure::Offset => a.wrapping_add(b),
        Pure::Sub => a.wrapping_sub(b),
        Pure::Mul => a.wrapping_mul(b),
        Pure::UDiv => a.checked_div(b).unwrap_or(0),
        Pure::URem => a.checked_rem(b).unwrap_or(a),
        Pure::SDiv if b == 0 => 0,
        Pure::SDiv => signed(a).wrapping_div(signed(b)) as u64,
        Pure::SRem if b == 0 => a,
        Pure::SRem => signed(a).wrapping_rem(signed(b)) as u64,
        Pure::And => a & b,
        Pure::Or => a | b,
        Pure::Xor => a ^ b,
        Pure::Shl => a << amount(),
        Pure::LShr => a >> amount(),
        Pure::AShr => (signed(a) >> amount()) as u64,
        Pure::UMin => a.min(b),
        Pure::UMax => a.max(b),
        Pure::SMin => signed(a).min(signed(b)) as u64,
        Pure::SMax => signed(a).max(signed(b)) as u64,
        Pure::Eq => u64::from(a == b),
        Pure::Ne => u64::from(a != b),
        Pure::ULt => u64::from(a < b),
        Pure::ULe => u64::from(a <= b),
        Pure::SLt => u64::from(signed(a) < signed(b)),
        Pure::SLe => u64::from(signed(a) <= signed(b)),
        Pure::Select if a != 0 => b,
        Pure::Select => c,
        Pure::Trunc | Pure::ZExt => a,
        Pure::SExt => signed(a) as u64,
        _ => evaluate_rarer(op, ty, from, a, b, c),
    };
    result & ty.mask()
}

#[inline(never)]
fn evaluate_rarer(op: Pure, ty: Ty, from: Ty, a: u64, b: u64, c: u64) -> u64 {
    let signed = |bits| i128::from(from.signed(bits));
    let float = |bits| to_float(from, bits);
    // An `f64` has more than twice the digits of an `f32`, so rounding twice does no harm.
    let rounded = |number| from_float(ty, number);
    let sign = 1 << (ty.bits() - 1);
    let saturated = |number: i128| number.clamp(-i128::from(sign), i128::from(sign - 1)) as u64;
    match op {
        Pure::UMulHi => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        Pure::SMulHi => ((signed(a) * signed(b)) >> ty.bits()) as u64,
        Pure::UAddSat => a.saturating_add(b).min(ty.mask()),
        Pure::USubSat => a.saturating_sub(b),
        Pure::UMadSat => a.saturating_mul(b).saturating_add(c).min(ty.mask()),
        Pure::SAddSat => saturated(signed(a) + signed(b)),
        Pure::SSubSat => saturated(signed(a) - signed(b)),
        Pure::SMadSat => saturated(signed(a) * signed(b) + signed(c)),
        Pure::Rotate => {
            let amount = b as u32 & (ty.bits() - 1);
            a << amount | a >> ((ty.bits() - amount) & (ty.bits() - 1))
        }
        Pure::Clz => u64::from(a.leading_zeros() - (64 - ty.bits())),
        Pure::Ctz => u64::from(a.trailing_zeros().min(ty.bits())),
        Pure::Popcount => u64::from(a.count_ones()),
        Pure::FAdd => rounded(float(a) + float(b)),
        Pure::FSub => rounded(float(a) - float(b)),
        Pure::FMul => rounded(float(a) * float(b)),
        Pure::FDiv => rounded(float(a) / float(b)),
        Pure::Fma if ty == Ty::I32 => {
            let [a, b, c] = [a, b, c].map(|bits| f32::from_bits(bits as u32));
            u64::from(a.mul_add(b, c).to_bits())
        }
        Pure::Fma => rounded(float(a).mul_add(float(b), float(c))),
        Pure::FNeg => a ^ sign,
        Pure::FAbs => a & !sign,
        Pure::FMin if float(b) < float(a) || float(a).is_nan() => b,
        Pure::FMax if float(b) > float(a) || float(a).is_nan() => b,
        Pure::FMin | Pure::FMax => a,
        Pure::Sqrt => rounded(float(a).sqrt()),
        Pure::Floor => rounded(float(a).floor()),
        Pure::Ceil => rounded(float(a).ceil()),
        Pure::FTrunc => rounded(float(a).trunc()),
        Pure::Rint => rounded(float(a).round_ties_even()),
        Pure::NextAfter => match float(a).partial_cmp(&float(b)) {
            None => rounded(f64::NAN),
            Some(order) if order.is_eq() => b,
            Some(_) if float(a) == 0.0 => b & sign | 1,
            Some(order) if order.is_lt() == (a & sign == 0) => a + 1,
            Some(_) => a - 1,
        },
        Pure::FEq => u64::from(float(a) == float(b)),
        Pure::FLt => u64::from(float(a) < float(b)),
        Pure::FLe => u64::from(float(a) <= float(b)),
        Pure::Convert(conversion) => conversion.apply(ty, from, a),
        Pure::Math(function) => function.apply(from, a, b),
        Pure::FLeast | Pure::FMost if float(a).is_nan() => b,
        Pure::FLeast if float(b) <= float(a) => b | a & sign,
        Pure::FMost if float(b) >= float(a) => b & (a | !sign),
        Pure::FLeast | Pure::FMost => a,
        Pure::Flush => flush(a as u32).into(),
        Pure::Directed(op, rounding) => op.apply(rounding, ty, [a, b, c]),
        Pure::Narrow(format, rounding) => format.apply(rounding, float(a)),
        Pure::ShortFma(format) => format.fma(a as u32, b as u32, c as u32).into(),
        Pure::Flushed(op, rounding) => op.apply_flushed(rounding, [a, b, c]),
        Pure::FlushedAdd => flushed_add(a as u32, b as u32).into(),
        Pure::BrainAdd => Short::Brain.fma(a as u32, 0x3f80, b as u32).into(),
        Pure::CountUp if a >= b => 0,
        Pure::CountUp => a + 1,
        Pure::CountDown => a.wrapping_sub(1).min(b),
        _ => unreachable!("`evaluate` has the other operations"),
    }
}
