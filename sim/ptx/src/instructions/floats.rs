//! Floating-point arithmetic, in all widths.

use dovetail_ir::Pure::{self, *};
use dovetail_ir::{Conversion, Exact, Math, Narrow, Number, Rounding, Short, Ty, from_float};

use super::step::{Step, each};
use crate::build::Val;
use crate::error::Result;
use crate::syntax::{Kind, Type};

pub const ROUNDINGS: [&str; 4] = ["rn", "rz", "rp", "rm"];

/// The bits of a number that the type holds exactly.
pub fn bits_of(of: Type, number: f64) -> u64 {
    match of.kind {
        Kind::Brain => from_float(Ty::I32, number) >> 16,
        _ => from_float(of.element().ty, number),
    }
}

pub fn resized(value: Val, ty: Ty, rounding: Rounding) -> Val {
    let conversion = Conversion { from: Number::Float, to: Number::Float, rounding };
    if value.ty == ty { value } else { value.to(Convert(conversion), ty) }
}

/// A number of 16 bits in single precision, and any other as it is.
pub fn widened(of: Type, value: Val) -> Val {
    match of.short() {
        Some(Short::Brain) => value.zext(Ty::I32) << 16,
        Some(Short::Half) => resized(value, Ty::I32, Rounding::Nearest),
        None => value,
    }
}

/// From single or double precision.
pub fn rounded(to: Type, value: Val, rounding: Rounding) -> Val {
    match to.kind {
        Kind::Brain => value.to(Pure::Narrow(Narrow::Brain, rounding), Ty::I16),
        _ => resized(value, to.element().ty, rounding),
    }
}

pub fn is_nan(of: Type, value: Val) -> Val {
    value.like(bits_of(of, f64::INFINITY)).below(value.unary(FAbs))
}

/// The one NaN that a device makes, where `condition` holds.
pub fn nan_where<'a>(value: Val<'a>, condition: Val<'a>) -> Val<'a> {
    value.unless(condition, value.sign_bit() - 1)
}

/// Subnormal numbers become zeros if `ftz`.
pub fn flushed(of: Type, ftz: bool, value: Val) -> Val {
    if !ftz || of.ty == Ty::I64 {
        return value;
    } else if of.short().is_none() {
        return value.unary(Flush);
    }
    each(of, [value], |[it]| it.unless((it & bits_of(of, f64::INFINITY)).is(0), it & 0x8000))
}

/// Within 0 and 1, with 0 for a NaN.
pub fn saturated(of: Type, value: Val) -> Val {
    match of.short() {
        None => value.with(FMost, 0).with(FLeast, bits_of(of, 1.0)),
        Some(_) => each(of, [value], |[it]| {
            it.with(ULe, bits_of(of, f64::INFINITY)).select(it.least(bits_of(of, 1.0), false), 0)
        }),
    }
}

/// No less than 0.
pub fn rectified(of: Type, value: Val) -> Val {
    each(of, [value], |[it]| nan_where(it.most(0, true), is_nan(of, it)))
}

fn sources<'a, const N: usize>(s: &Step<'a>, of: Type, ftz: bool) -> Result<[Val<'a>; N]> {
    Ok(s.sources(of)?.map(|it| flushed(of, ftz, it)))
}

pub fn arithmetic(s: &Step) -> Result {
    let (of, ftz) = (s.ty(Type::is_float)?, s.has("ftz"));
    let rounding = s.rounding(ROUNDINGS).unwrap_or(Rounding::Nearest);
    let result = match s.opcode() {
        "div" | "rcp" | "sqrt" => quotient_or_root(s, of, ftz, rounding)?,
        _ => sum_or_product(s, of, ftz && of.ty != Ty::I64, rounding)?,
    };
    s.set(match s.one_of(&["sat", "relu"]) {
        Some("sat") => saturated(of, result),
        Some(_) => rectified(of, result),
        None => result,
    })
}

fn sum_or_product<'a>(s: &Step<'a>, of: Type, ftz: bool, rounding: Rounding) -> Result<Val<'a>> {
    let ([a, b], is_plain) =
        (s.sources(of)?, of.short().is_none() && rounding == Rounding::Nearest);
    s.require(of.short().is_none() || rounding == Rounding::Nearest)?;
    let number = |it: f64| a.like(bits_of(of, it) * if of.is_pair { 0x1_0001 } else { 1 });
    let [a, b, c] = match (s.opcode(), ftz) {
        ("add", false) if is_plain => return Ok(a.with(FAdd, b)),
        ("sub", false) if is_plain => return Ok(a.with(FSub, b)),
        ("mul", false) if is_plain => return Ok(a.with(FMul, b)),
        ("add", true) if is_plain => return Ok(a.with(FlushedAdd, b)),
        ("sub", true) if is_plain => return Ok(a.with(FlushedAdd, b.unary(FNeg))),
        ("add", _) => [b, number(1.0), a],
        ("sub", _) => [b, number(-1.0), a],
        // This is the zero that leaves the sign of every product.
        ("mul", _) => [a, b, number(if rounding == Rounding::Down { 0.0 } else { -0.0 })],
        _ => [a, b, s.read(3, of)?],
    };
    Ok(match of.short() {
        None if ftz => a.ternary(Flushed(Exact::Fma, rounding), b, c),
        None => a.ternary(if is_plain { Fma } else { Directed(Exact::Fma, rounding) }, b, c),
        Some(format) if ftz => {
            let ([a, b, c], fma) = ([a, b, c].map(|it| flushed(of, true, it)), ShortFma(format));
            // As in single precision, a result is flushed if it is subnormal before it loses digits.
            let twice = |it: Val<'a>| it.ternary(fma, number(1.0), it);
            each(
                of,
                [a.ternary(fma, b, c), twice(a).ternary(fma, b, twice(c))],
                |[result, doubled]| {
                    let least_normal = 1u64 << bits_of(of, f64::INFINITY).trailing_zeros();
                    let is_tiny = (doubled & 0x7fff).below(2 * least_normal)
                        | (result & 0x7fff).below(least_normal);
                    result.unless(is_tiny, result & 0x8000)
                },
            )
        }
        Some(format) => a.ternary(ShortFma(format), b, c),
    })
}

fn quotient_or_root<'a>(s: &Step<'a>, of: Type, ftz: bool, rounding: Rounding) -> Result<Val<'a>> {
    s.require(of.short().is_none())?;
    let ([a], approximation) = (sources(s, of, ftz)?, s.one_of(&["approx", "full"]));
    let op = |plain, exact| match rounding {
        _ if ftz && of == Type::F32 && exact == Exact::Div && approximation.is_none() => {
            Flushed(exact, rounding)
        }
        Rounding::Nearest => plain,
        _ => Directed(exact, rounding),
    };
    let inverse = |it: Val<'a>| it.like(bits_of(of, 1.0)).with(op(FDiv, Exact::Div), it);
    let result = match s.opcode() {
        "sqrt" => a.unary(op(Sqrt, Exact::Sqrt)),
        "rcp" if approximation.is_some() && of.ty == Ty::I64 => return Ok(coarse(a, inverse)),
        "rcp" => inverse(a),
        _ => {
            let b = flushed(of, ftz, s.read(2, of)?);
            // The device multiplies by the inverse, which is 0 for the largest divisors.
            let is_huge = || b.like(bits_of(of, 2f64.powi(126))).with(FLt, b.unary(FAbs));
            let b = match approximation {
                Some("approx") => {
                    b.unless(is_huge(), (b & b.sign_bit()) | bits_of(of, f64::INFINITY))
                }
                _ => b,
            };
            a.with(op(FDiv, Exact::Div), b)
        }
    };
    Ok(flushed(of, ftz, if approximation.is_some() { result.relaxed() } else { result }))
}

/// The first guesses in double precision use only the high word, and have no subnormal numbers.
fn coarse<'a>(value: Val<'a>, op: impl Fn(Val<'a>) -> Val<'a>) -> Val<'a> {
    let high =
        |it: Val<'a>| (it & (u64::MAX << 32)).unless((it & (0x7ff << 52)).is(0), it & (1 << 63));
    high(op(high(value)).relaxed())
}

pub fn function(s: &Step) -> Result {
    let (of, ftz) = (s.ty(Type::is_float)?, s.has("ftz"));
    s.require(s.has("approx"))?;
    let name = match s.opcode() {
        "ex2" => "exp2",
        "lg2" => "log2",
        same => same,
    };
    let op = Pure::Math(Math::named(name).ok_or_else(|| s.refusal())?);
    let result = each(of, sources(s, of, ftz)?, |[a]| match of.ty {
        Ty::I64 if ftz => coarse(a, |it| it.unary(op)),
        _ => rounded(of, widened(of, a).unary(op).relaxed(), Rounding::Nearest),
    });
    s.set(flushed(of, ftz, result))
}

pub fn extreme(s: &Step) -> Result {
    let (of, op) = (s.ty(Type::is_float)?, if s.opcode() == "min" { FLeast } else { FMost });
    let (spreads_nan, of_sizes) = (s.has("NaN"), s.has("xorsign") && s.has("abs"));
    s.set(each(of, sources(s, of, s.has("ftz"))?, |[a, b]| {
        let [x, y] = [a, b].map(|it| widened(of, if of_sizes { it.unary(FAbs) } else { it }));
        let mut result = rounded(of, x.with(op, y), Rounding::Nearest);
        if of_sizes {
            result = result | ((a ^ b) & a.sign_bit());
        }
        if spreads_nan { nan_where(result, is_nan(of, a) | is_nan(of, b)) } else { result }
    }))
}

pub fn sign(s: &Step) -> Result {
    let of = s.ty(Type::is_float)?;
    let [a] = sources(s, of, s.has("ftz"))?;
    s.set(match (s.opcode(), of.short()) {
        ("abs", None) => a.unary(FAbs),
        ("neg", None) => a.unary(FNeg),
        ("abs", _) => a & 0x7fff_7fff,
        ("neg", _) => a ^ 0x8000_8000,
        (_, None) => s.read(2, of)?.unary(FAbs) | (a & a.sign_bit()),
        _ => return Err(s.refusal()),
    })
}
