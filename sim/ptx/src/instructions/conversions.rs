//! `cvt`.

use dovetail_ir::Pure::{self, *};
use dovetail_ir::{Conversion, Narrow, Number, Rounding, Short, Ty};

use super::floats::{
    ROUNDINGS, bits_of, flushed, is_nan, nan_where, rectified, resized, rounded, saturated, widened,
};
use super::step::{Step, each};
use crate::build::Val;
use crate::error::Result;
use crate::syntax::{Kind, Type};

const HALVES: Type = Type { kind: Kind::Float, ty: Ty::I32, is_pair: true };

fn number(of: Type) -> Number {
    if of.is_signed() { Number::Signed } else { Number::Unsigned }
}

pub fn convert(s: &Step) -> Result {
    if s.has("pack") {
        return pack(s);
    } else if s.has("tf32") {
        return to_tensor(s);
    } else if let Some(name) = s.one_of(&["e4m3x2", "e5m2x2"]) {
        let format = if name == "e4m3x2" { Narrow::E4m3 } else { Narrow::E5m2 };
        s.require(s.has("rn"))?;
        return if s.has("satfinite") { to_bytes(s, format) } else { from_bytes(s, format) };
    }
    let is_number = |it: Type| it.is_float() || (it.is_integer() && !it.is_pair);
    let (to, from) = (s.ty(is_number)?, s.ty(|it| is_number(it) && !it.is_pair)?);
    let (ftz, sat) = (s.has("ftz"), s.has("sat"));
    // The device does not flush what it converts to a half.
    let flushes = ftz && from == Type::F32 && to.short() != Some(Short::Half);
    let source = |at| Result::Ok(widened(from, flushed(from, flushes, s.read(at, from)?)));
    let a = source(1)?;
    let whole =
        s.rounding(["rni", "rzi", "rpi", "rmi"]).map(|it| [Rint, FTrunc, Ceil, Floor][it as usize]);
    s.require(from.is_float() || whole.is_none())?;
    if !to.is_float() {
        let result = match whole {
            Some(whole) => to_integer(to, from, if whole == FTrunc { a } else { a.unary(whole) }),
            None if from.is_float() => return Err(s.refusal()),
            None if sat => a.to(Convert(Conversion::plain(number(from), number(to))), to.ty),
            None => a.resize(to.ty, from.is_signed()),
        };
        return s.write(s.operand(0)?, result, to.is_signed());
    }
    let rounding = s.rounding(ROUNDINGS).unwrap_or(Rounding::Nearest);
    let mut result = match from.is_float() {
        true => rounded(to, whole.map_or(a, |whole| a.unary(whole)), rounding),
        false => from_integer(to, from, a, rounding),
    };
    if to.is_pair {
        s.require(from == Type::F32)?;
        result = Val::join(&[rounded(to, source(2)?, rounding), result], Ty::I32);
    }
    result = flushed(to, ftz && to == Type::F32, result);
    if sat {
        result = saturated(to, result);
    }
    if s.has("satfinite") {
        result = each(to, [result], |[it]| finite(to, it, 1));
    }
    s.set(if s.has("relu") { rectified(to, result) } else { result })
}

/// An infinity becomes the largest number, which is `unit` below it.
fn finite(of: Type, value: Val, unit: u64) -> Val {
    value.unless(value.unary(FAbs).is(bits_of(of, f64::INFINITY)), value - unit)
}

fn to_integer(to: Type, from: Type, value: Val) -> Val {
    let result = value.to(Convert(Conversion::plain(Number::Float, number(to))), to.ty);
    match to.ty == Ty::I64 || from.ty == Ty::I64 {
        true => value.with(FEq, value).select(result, result.sign_bit()),
        false => result,
    }
}

fn from_integer(to: Type, from: Type, value: Val, rounding: Rounding) -> Val {
    let value = value.resize(value.ty.max(Ty::I32), from.is_signed());
    let convert = |ty, rounding| {
        value.to(Convert(Conversion { from: number(from), to: Number::Float, rounding }), ty)
    };
    match to.short() {
        None => convert(to.ty, rounding),
        // What single precision cannot hold exactly is too large for a half in any case.
        Some(Short::Half) => rounded(to, convert(Ty::I32, Rounding::Nearest), rounding),
        Some(Short::Brain) if value.ty == Ty::I32 => {
            rounded(to, convert(Ty::I64, Rounding::Nearest), rounding)
        }
        Some(Short::Brain) => {
            let is_inexact =
                convert(Ty::I64, Rounding::Up).differs(convert(Ty::I64, Rounding::Down));
            rounded(to, convert(Ty::I64, Rounding::Zero) | is_inexact, rounding)
        }
    }
}

fn to_tensor(s: &Step) -> Result {
    let of = s.ty(|it| it == Type::F32)?;
    let a = s.read(1, of)?;
    let mut result = match s.rounding(ROUNDINGS) {
        Some(rounding) => a.unary(Pure::Narrow(Narrow::Tensor, rounding)) << 13,
        None if s.has("rna") => (a + 0x1000).unless(is_nan(of, a), a) & !0x1fff,
        None => return Err(s.refusal()),
    };
    if s.has("satfinite") {
        result = finite(of, result, 0x2000);
    }
    s.set(if s.has("relu") { rectified(of, result) & !0x1fff } else { result })
}

fn to_bytes(s: &Step, format: Narrow) -> Result {
    let of = s.ty(|it| it == Type::F32 || it == HALVES)?;
    let a = s.read(1, of)?;
    let numbers = if of.is_pair {
        [0, 1].map(|half| widened(of, a.part(Ty::I16, half)))
    } else {
        [s.read(2, of)?, a]
    };
    let relu = s.has("relu");
    let bytes = numbers.map(|it| {
        let byte = it.to(Pure::Narrow(format, Rounding::Nearest), Ty::I8);
        if relu { byte.below(0x80).select(byte, 0) } else { byte }
    });
    s.set(Val::join(&bytes, Ty::I16))
}

fn from_bytes(s: &Step, format: Narrow) -> Result {
    let to = s.ty(|it| it == HALVES)?;
    let a = s.read(1, Type::new(Kind::Bits, Ty::I16))?;
    let halves = [0, 1].map(|at| {
        let byte = a.part(Ty::I8, at).zext(Ty::I16);
        if format == Narrow::E5m2 {
            return byte << 8;
        }
        // In the fields of a half, its exponent is 8 too small.
        let small = widened(to, ((byte & 0x80) << 8) | ((byte & 0x7f) << 7));
        let scaled =
            resized(small.with(FMul, bits_of(Type::F32, 256.0)), Ty::I16, Rounding::Nearest);
        nan_where(scaled, (byte & 0x7f).is(0x7f))
    });
    let result = Val::join(&halves, Ty::I32);
    s.set(if s.has("relu") { rectified(to, result) } else { result })
}

fn pack(s: &Step) -> Result {
    let name = s.choice(&["u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2"])?;
    let bits: u64 = name[1..].parse().map_err(|_| s.refusal())?;
    s.require(s.has("sat") && s.has("s32"))?;
    let fields = s
        .sources(Type::B32)?
        .map(|it| it.saturated(bits, name.starts_with('s')) & ((1u64 << bits) - 1));
    let [high, low] = fields;
    let both = (high << bits) | low;
    s.set(if bits < 16 && s.has("b32") { (s.word(3)? << (2 * bits)) | both } else { both })
}
