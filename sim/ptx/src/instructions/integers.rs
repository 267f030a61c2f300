//! Integer arithmetic.

use dovetail_ir::Pure::*;
use dovetail_ir::Ty;

use super::step::{Step, each};
use crate::build::Val;
use crate::error::Result;
use crate::syntax::Type;

fn packed_or_not(s: &Step) -> Result<Type> {
    s.ty(|it| it.is_integer() && it.ty > Ty::I8)
}

pub fn sum(s: &Step) -> Result {
    let of = packed_or_not(s)?;
    let ([a, b], subtracts) = (s.sources(of)?, s.opcode().starts_with("sub"));
    if of.is_pair {
        s.require(s.opcode() == "add")?;
        return s.set(each(of, [a, b], |[a, b]| a + b));
    } else if s.has("sat") {
        s.require(of.is_signed())?;
        return s.set(a.with(if subtracts { SSubSat } else { SAddSat }, b));
    }
    s.set(with_carry(s, a, b, subtracts))
}

/// Takes the carry in if the opcode ends in `c`, and gives it out for `.cc`. As on the device, the
/// flag of a subtraction is that of adding the complement: it is set unless something is borrowed.
fn with_carry<'a>(s: &Step<'a>, a: Val<'a>, b: Val<'a>, subtracts: bool) -> Val<'a> {
    let (op, gives) = (if subtracts { Sub } else { Add }, s.has("cc"));
    let wraps = |before: Val<'a>, after: Val<'a>| {
        if subtracts { before.below(after) } else { after.below(before) }
    };
    let mut result = a.with(op, b);
    let mut wrapped = gives.then(|| wraps(a, result));
    if s.opcode().ends_with('c') {
        let before = result;
        result = before.with(op, (s.b.get(s.frame.carry) ^ u64::from(subtracts)).zext(a.ty));
        wrapped = wrapped.map(|first| first | wraps(before, result));
    }
    if let Some(wrapped) = wrapped {
        s.b.set(s.frame.carry, wrapped ^ u64::from(subtracts));
    }
    result
}

pub fn product(s: &Step) -> Result {
    let (of, half) = (s.integer_type()?, s.choice(&["lo", "hi", "wide"])?);
    let (mut sources, signed) = (s.sources::<2>(of)?, of.is_signed());
    let is_short = s.opcode().ends_with("24");
    if is_short {
        s.require(of.ty == Ty::I32 && half != "wide")?;
        sources =
            sources.map(|it| if signed { (it << 8).shift_right(8, true) } else { it & 0xff_ffff });
    }
    let [a, b] = sources;
    let in_full = || {
        let ty = Ty::of_bytes(2 * of.bytes()).ok_or_else(|| s.refusal())?;
        Result::Ok(a.resize(ty, signed) * b.resize(ty, signed))
    };
    let product = match half {
        "lo" => a * b,
        "hi" if is_short || of.ty == Ty::I16 => (in_full()? >> 16).zext(of.ty),
        "hi" => a.either(signed, [SMulHi, UMulHi], b),
        _ => in_full()?,
    };
    if s.opcode().starts_with("mul") {
        return s.set(product);
    }
    let added = s.read(3, Type::new(of.kind, product.ty))?;
    s.set(if signed && s.has("sat") {
        product.with(SAddSat, added)
    } else {
        with_carry(s, product, added, false)
    })
}

pub fn simple(s: &Step) -> Result {
    let of = packed_or_not(s)?;
    let (a, signed) = (s.read(1, of)?, of.is_signed());
    s.set(match s.opcode() {
        "min" | "max" => {
            let (ops, relu) =
                (if s.opcode() == "min" { [SMin, UMin] } else { [SMax, UMax] }, s.has("relu"));
            each(of, [a, s.read(2, of)?], |[a, b]| {
                let chosen = a.either(signed, ops, b);
                if relu { chosen.most(0, true) } else { chosen }
            })
        }
        _ if of.is_pair => return Err(s.refusal()),
        "neg" => -a,
        "abs" => a.most(-a, true),
        "div" => a.either(signed, [SDiv, UDiv], s.read(2, of)?),
        "rem" => a.either(signed, [SRem, URem], s.read(2, of)?),
        _ => {
            let b = s.read(2, of)?;
            a.most(b, signed) - a.least(b, signed) + s.read(3, of)?
        }
    })
}

pub fn dot_product(s: &Step) -> Result {
    let (first, second) = (s.word_type()?, s.word_type()?);
    let [a, b, c] = s.sources(Type::B32)?;
    let (ty, terms, skipped) = match s.opcode() {
        "dp4a" => (Ty::I8, 4, 0),
        _ => (Ty::I16, 2, if s.choice(&["lo", "hi"])? == "hi" { 2 } else { 0 }),
    };
    s.set((0..terms).fold(c, |sum, at| {
        let left = a.part(ty, at).resize(Ty::I32, first.is_signed());
        sum + left * b.part(Ty::I8, at + skipped).resize(Ty::I32, second.is_signed())
    }))
}
