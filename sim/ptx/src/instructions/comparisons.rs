//! Comparisons, and choices between values.

use dovetail_ir::Pure::*;
use dovetail_ir::Ty;

use super::floats::{bits_of, flushed, widened};
use super::step::Step;
use crate::build::Val;
use crate::error::Result;
use crate::syntax::{Kind, Type};

const ORDERS: [&str; 18] = [
    "eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs", "equ", "neu", "ltu", "leu", "gtu",
    "geu", "num", "nan",
];

pub fn of_integers<'a>(order: &str, signed: bool, a: Val<'a>, b: Val<'a>) -> Option<Val<'a>> {
    let signed = signed && !["lo", "ls", "hi", "hs"].contains(&order);
    Some(match order {
        "eq" => a.is(b),
        "ne" => a.differs(b),
        "lt" | "lo" => a.either(signed, [SLt, ULt], b),
        "le" | "ls" => a.either(signed, [SLe, ULe], b),
        "gt" | "hi" => b.either(signed, [SLt, ULt], a),
        "ge" | "hs" => b.either(signed, [SLe, ULe], a),
        _ => return None,
    })
}

fn of_floats<'a>(order: &str, a: Val<'a>, b: Val<'a>) -> Option<Val<'a>> {
    let opposite = match order {
        "eq" => return Some(a.with(FEq, b)),
        "ne" => return Some(a.with(FLt, b) | b.with(FLt, a)),
        "lt" => return Some(a.with(FLt, b)),
        "le" => return Some(a.with(FLe, b)),
        "gt" => return Some(b.with(FLt, a)),
        "ge" => return Some(b.with(FLe, a)),
        "num" => return Some(a.with(FEq, a) & b.with(FEq, b)),
        "equ" => "ne",
        "neu" => "eq",
        "ltu" => "ge",
        "leu" => "gt",
        "gtu" => "le",
        "geu" => "lt",
        "nan" => "num",
        _ => return None,
    };
    Some(!of_floats(opposite, a, b)?)
}

pub fn set(s: &Step) -> Result {
    let is_number = |it: Type| it.is_float() || it.is_integer();
    let to = if s.opcode() == "set" { Some(s.ty(is_number)?) } else { None };
    let (of, order, ftz) = (s.ty(is_number)?, s.choice(&ORDERS)?, s.has("ftz"));
    let sources = s.sources::<2>(of)?.map(|it| flushed(of, ftz && of.is_float(), it));
    let compare = |half: u64| {
        let [a, b] = sources.map(|it| widened(of, it.part(of.element().ty, half)));
        let truth = if of.is_float() {
            of_floats(order, a, b)
        } else {
            of_integers(order, of.is_signed(), a, b)
        };
        truth.ok_or_else(|| s.refusal())
    };
    let logic = match s.one_of(&["and", "or", "xor"]) {
        Some(name) => Some((name, s.read(3, Type::PREDICATE)?)),
        None => None,
    };
    let combined = |truth| match logic {
        Some(("and", third)) => third & truth,
        Some(("or", third)) => third | truth,
        Some((_, third)) => third ^ truth,
        None => truth,
    };
    let (first, second) = (compare(0)?, if of.is_pair { Some(compare(1)?) } else { None });
    let Some(to) = to else {
        return s.set_both(combined(first), || combined(second.unwrap_or_else(|| !first)));
    };
    let ty = if of.is_pair { Ty::I16 } else { to.ty };
    let number = |truth| {
        combined(truth)
            .select(s.b.constant(ty, if to.is_float() { bits_of(to, 1.0) } else { !0 }), 0)
    };
    s.set(second.map_or_else(
        || number(first),
        |second| Val::join(&[number(first), number(second)], Ty::I32),
    ))
}

pub fn select(s: &Step) -> Result {
    let [a, b] = s.sources(s.ty(|it| it != Type::B128)?)?;
    if s.opcode() == "selp" {
        return s.set(s.read(3, Type::PREDICATE)?.select(a, b));
    }
    let of = s.ty(|it| it == Type::F32 || it == Type::new(Kind::Signed, Ty::I32))?;
    let chooser = flushed(of, of.is_float() && s.has("ftz"), s.read(3, of)?);
    s.set(chooser.like(0).with(if of.is_float() { FLe } else { SLe }, chooser).select(a, b))
}

pub fn classify(s: &Step) -> Result {
    let of = s.ty(|it| it.is_float() && it.short().is_none())?;
    let (size, infinity) = (s.read(1, of)?.unary(FAbs), bits_of(of, f64::INFINITY));
    let is_subnormal = || (size & infinity).is(0) & size.differs(0);
    s.set(
        match s.choice(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"])? {
            "finite" => size.below(infinity),
            "infinite" => size.is(infinity),
            "number" => size.with(ULe, infinity),
            "notanumber" => !size.with(ULe, infinity),
            // PTX counts zeros as normal.
            "normal" => size.below(infinity) & !is_subnormal(),
            _ => is_subnormal(),
        },
    )
}
