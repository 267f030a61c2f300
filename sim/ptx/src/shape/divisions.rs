//! Divisions by constants, which compilers turn into products and shifts.

use dovetail_ir::Pure::{self, *};
use dovetail_ir::{Function, Ty, Value};

use super::rewrite::{Change, Editor, becomes, rewrite};

pub fn run(f: &mut Function) -> bool {
    rewrite(f, rule)
}

fn rule(edit: &mut Editor, value: Value, op: Pure) -> Change {
    let (f, ty) = (&*edit.f, edit.f[value].ty);
    let (a, b) = (f[value].args[0], *f[value].args.last()?);
    let (op, (dividend, divisor)) = match op {
        _ if ty < Ty::I32 => return None,
        AShr => (SDiv, by_power(f, a, f.as_constant(b)?)?),
        LShr | Trunc | UMulHi => (UDiv, unsigned(f, value)?),
        Add => match signed(f, a, b).or_else(|| signed(f, b, a)) {
            Some(found) => (SDiv, found),
            None => remainder(f, a, b, true).or_else(|| remainder(f, b, a, true))?,
        },
        Sub => remainder(f, a, b, false)?,
        _ => return None,
    };
    edit.f[value].free = false;
    becomes(op, &[dividend, edit.constant(divisor)])
}

/// `x` and `2^power`, if `sum` is `x` plus what rounds a negative one towards zero.
fn by_power(f: &Function, sum: Value, power: u64) -> Option<(Value, u64)> {
    let (&[a, b], bits) = (f.operands_of(sum, Add)?, u64::from(f[sum].ty.bits())) else {
        return None;
    };
    let rounds = |x: Value, bias: Value| match f.with_constant(bias, LShr) {
        Some((sign, by)) if (1..bits - 1).contains(&power) && by == bits - power => {
            f.with_constant(sign, AShr) == Some((x, bits - 1)) || (sign == x && power == 1)
        }
        _ => false,
    };
    Some(([(a, b), (b, a)].into_iter().find(|(x, bias)| rounds(*x, *bias))?.0, 1 << power))
}

/// `x`, `m` and `s`, if `value` is `x * m >> s` without overflow.
fn scaled(f: &Function, value: Value, signed: bool) -> Option<(Value, u128, u64)> {
    let [shift, extend, high] = if signed { [AShr, SExt, SMulHi] } else { [LShr, ZExt, UMulHi] };
    let (ty, bits) = (f[value].ty, u64::from(f[value].ty.bits()));
    let (value, by) = f.with_constant(value, shift).unwrap_or((value, 0));
    if let Some((x, factor)) = f.with_constant(value, high) {
        return (!signed || ty.signed(factor) > 0).then_some((x, factor.into(), bits + by));
    }
    if signed && let Some(&[a, b]) = f.operands_of(value, Add) {
        let adds_itself = |(x, product)| {
            f.with_constant(product, high).filter(|it| it.0 == x && ty.signed(it.1) < 0)
        };
        let (x, factor) = [(a, b), (b, a)].into_iter().find_map(adds_itself)?;
        return Some((x, factor.into(), bits + by));
    }
    let wide = f.operands_of(value, Trunc)?[0];
    let (product, first) = f
        .with_constant(wide, shift)
        .or_else(|| f.with_constant(wide, LShr).filter(|it| it.1 == 32))?;
    let (extended, factor) = f.with_constant(product, Mul)?;
    let x = f.operands_of(extended, extend)?[0];
    (f[x].ty == ty && first >= 32 && factor >> 32 == 0).then_some((x, factor.into(), first + by))
}

/// The divisor by which `factor >> shift` divides all numbers below `2^bits` (Granlund and
/// Montgomery, "Division by invariant integers using multiplication", theorems 4.2 and 5.1).
fn divisor(factor: u128, shift: u64, bits: u32) -> Option<u64> {
    let power = 1u128.checked_shl(shift as u32).filter(|_| factor > 0 && shift < 127)?;
    let divisor = power.div_ceil(factor);
    let excess = divisor * factor - power;
    (excess > 0 && excess <= power >> bits && divisor >> bits == 0).then_some(divisor as u64)
}

fn unsigned(f: &Function, value: Value) -> Option<(Value, u64)> {
    let bits = f[value].ty.bits();
    if let Some((x, factor, shift)) = scaled(f, value, false) {
        // The factor of an even divisor may be that of its odd part.
        let (x, first) = f.with_constant(x, LShr).filter(|it| it.1 < 32).unwrap_or((x, 0));
        return Some((x, divisor(factor, shift, bits - first as u32)? << first));
    }
    // A factor with one bit too many: `((x - t >> 1) + t) >> by`.
    let (sum, by) = f.with_constant(value, LShr)?;
    let &[a, b] = f.operands_of(sum, Add)? else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(half, t)| {
        let ((difference, 1), (x, factor, shift)) =
            (f.with_constant(half, LShr)?, scaled(f, t, false)?)
        else {
            return None;
        };
        let fits = f.operands_of(difference, Sub)? == [x, t] && shift == bits.into();
        Some((x, divisor(factor + (1 << bits), shift + 1 + by, bits).filter(|_| fits)?))
    })
}

/// `floor` is the quotient rounded down, and `sign` the sign bit of its product or of the dividend.
fn signed(f: &Function, floor: Value, sign: Value) -> Option<(Value, u64)> {
    let ((x, factor, shift), bits) = (scaled(f, floor, true)?, f[floor].ty.bits());
    let sign = f.operands_of(sign, Trunc).map_or(sign, |wide| wide[0]);
    let (whole, by) = f.with_constant(sign, LShr)?;
    let is_product = || {
        f.with_constant(whole, Mul).is_some_and(|(wide, own)| {
            f.operands_of(wide, SExt) == Some(&[x]) && factor == own.into()
        })
    };
    let has_sign = whole == x
        || scaled(f, whole, true).is_some_and(|it| (it.0, it.1) == (x, factor))
        || is_product();
    Some((
        x,
        divisor(factor, shift, bits - 1)
            .filter(|_| has_sign && by + 1 == f[whole].ty.bits().into())?,
    ))
}

/// `x - x / d * d`, or with the product `negated` its sum with `x`.
fn remainder(
    f: &Function,
    x: Value,
    multiple: Value,
    negated: bool,
) -> Option<(Pure, (Value, u64))> {
    let mask = f[x].ty.mask();
    if let Some((sum, kept)) = f.with_constant(multiple, And).filter(|_| !negated) {
        let power = kept.trailing_zeros();
        let found = by_power(f, sum, power.into())
            .filter(|it| it.0 == x && kept == mask & mask << power)?;
        return Some((SRem, found));
    }
    let shifted =
        || f.with_constant(multiple, Shl).map(|(quotient, by)| (quotient, 1 << (by % 64)));
    let (quotient, factor) = f.with_constant(multiple, Mul).or_else(shifted)?;
    let found = (x, if negated { factor.wrapping_neg() & mask } else { factor });
    let ops = [(SDiv, SRem), (UDiv, URem)]
        .into_iter()
        .find(|ops| f.with_constant(quotient, ops.0) == Some(found))?;
    Some((ops.1, found))
}
