//! The video instructions, on which CUDA's SIMD intrinsics are built.

use dovetail_ir::Ty;

use super::bits::limited;
use super::comparisons::of_integers;
use super::step::Step;
use crate::build::Val;
use crate::error::Result;
use crate::syntax::{Operand, Type};

/// An operand without its minus and its selector, and the type and the indices that it selects.
struct Selection<'a> {
    operand: &'a Operand<'a>,
    is_negated: bool,
    /// From the lowest lane.
    parts: Option<(Ty, Vec<u64>)>,
}

fn selection<'a>(s: &Step<'a>, at: usize) -> Result<Selection<'a>> {
    let (operand, is_negated) = match s.operand(at)? {
        Operand::Negated(inner) if s.opcode() == "vmad" => (&**inner, true),
        plain => (plain, false),
    };
    let Operand::Selected(operand, suffix) = operand else {
        return Ok(Selection { operand, is_negated, parts: None });
    };
    let parts = match suffix.as_bytes() {
        [size @ (b'b' | b'h'), digits @ ..]
            if !digits.is_empty() && digits.iter().all(|it| (b'0'..b'8').contains(it)) =>
        {
            (
                if *size == b'b' { Ty::I8 } else { Ty::I16 },
                digits.iter().rev().map(|it| u64::from(it - b'0')).collect(),
            )
        }
        _ => return Err(s.wrong("has an unknown selector")),
    };
    Ok(Selection { operand, is_negated, parts: Some(parts) })
}

impl Selection<'_> {
    /// The part that a scalar instruction selects.
    fn part(&self, s: &Step) -> Result<(Ty, u64)> {
        match &self.parts {
            None => Ok((Ty::I32, 0)),
            Some((ty, parts)) if parts.len() == 1 && parts[0] < (4 / ty.bytes()).into() => {
                Ok((*ty, parts[0]))
            }
            _ => Err(s.wrong("has an unknown selector")),
        }
    }
}

/// What all share: the name without its lanes, and the signs of the result and of the two sources.
struct Video<'a> {
    name: &'a str,
    order: &'a str,
    signed: [bool; 3],
    saturates: bool,
}

pub fn video(s: &Step) -> Result {
    let name = s.opcode().trim_end_matches(['2', '4']);
    let order = if name == "vset" { s.choice(&["eq", "ne", "lt", "le", "gt", "ge"])? } else { "" };
    let sign = || s.word_type().map(Type::is_signed);
    let signed = [name != "vset" && sign()?, sign()?, sign()?];
    let video = Video { name, order, signed, saturates: s.has("sat") };
    match &s.opcode()[name.len()..] {
        "" => video.scalar(s),
        "2" => video.lanes(s, Ty::I16),
        "4" => video.lanes(s, Ty::I8),
        _ => Err(s.refusal()),
    }
}

impl Video<'_> {
    /// On signed values that are wide enough for the result, which then saturates to `ty`.
    fn apply<'a>(&self, s: &Step, [a, b]: [Val<'a>; 2], ty: Ty) -> Result<Val<'a>> {
        let result = match self.name {
            "vadd" => a + b,
            "vsub" => a - b,
            "vabsdiff" => (a - b).most(b - a, true),
            "vmin" => a.least(b, true),
            "vmax" => a.most(b, true),
            "vavrg" => (a + b + !(a + b).is_negative()).shift_right(1, true),
            "vshl" => a << limited(s, [b])?[0],
            "vshr" => a.shift_right(limited(s, [b])?[0], true),
            _ => of_integers(self.order, true, a, b).ok_or_else(|| s.refusal())?.zext(a.ty),
        };
        Ok(if self.saturates { result.saturated(ty.bits().into(), self.signed[0]) } else { result })
    }

    fn lanes(&self, s: &Step, ty: Ty) -> Result {
        let (lanes, [target, a, b]) =
            (u64::from(4 / ty.bytes()), [selection(s, 0)?, selection(s, 1)?, selection(s, 2)?]);
        let words = [s.value(a.operand, Type::B32)?, s.value(b.operand, Type::B32)?];
        let (mut result, sums) = (s.word(3)?, s.has("add"));
        for lane in 0..lanes {
            let source = |side: usize| {
                let at = match &[&a, &b][side].parts {
                    None => Some(side as u64 * lanes + lane),
                    Some((_, parts)) => {
                        parts.get(lane as usize).copied().filter(|at| *at < 2 * lanes)
                    }
                };
                let at = at.ok_or_else(|| s.wrong("has an unknown selector"))?;
                Result::Ok(
                    words[usize::from(at >= lanes)]
                        .part(ty, at % lanes)
                        .resize(Ty::I32, self.signed[side + 1]),
                )
            };
            if target.parts.as_ref().is_none_or(|(_, mask)| mask.contains(&lane)) {
                let own = self.apply(s, [source(0)?, source(1)?], ty)?;
                result = if sums { result + own } else { merged(result, own, ty, lane) };
            }
        }
        s.write(target.operand, result, false)
    }

    /// An H100 computes some scalar forms otherwise than PTX defines them. `ty` and `at` are the part
    /// of the result.
    fn is_as_defined(&self, s: &Step, ty: Ty, at: u64) -> bool {
        let has = |names: [&str; 2]| s.modifiers().iter().any(|it| names.contains(it));
        let (all_signed, all_unsigned) = (self.signed == [true; 3], self.signed == [false; 3]);
        match self.name {
            "vmad" => all_signed || !(self.saturates || has(["shr7", "shr15"])),
            _ if (ty, at) == (Ty::I16, 1) => false,
            name if has(["min", "max"]) => {
                !self.saturates && !["vadd", "vsub", "vset"].contains(&name)
            }
            _ if !self.saturates => true,
            "vadd" => ty == Ty::I32 && all_signed,
            "vsub" | "vabsdiff" | "vmin" | "vmax" => ty == Ty::I32 && (all_signed || all_unsigned),
            _ => false,
        }
    }

    fn scalar(&self, s: &Step) -> Result {
        let [target, a, b] = [selection(s, 0)?, selection(s, 1)?, selection(s, 2)?];
        let source = |selected: &Selection, signed: bool| {
            let (ty, at) = selected.part(s)?;
            Result::Ok(
                s.value(selected.operand, Type::B32)?
                    .part(ty, at)
                    .resize(Ty::I32, signed)
                    .resize(Ty::I64, signed),
            )
        };
        let (sources, (ty, at)) =
            ([source(&a, self.signed[1])?, source(&b, self.signed[2])?], target.part(s)?);
        s.require(self.is_as_defined(s, ty, at))?;
        if self.name == "vmad" {
            return s.set(self.multiply_add(s, sources, a.is_negated != b.is_negated)?);
        }
        let own = self.apply(s, sources, ty)?;
        let third = || s.word(3).map(|it| it.resize(Ty::I64, self.signed[0]));
        let result = match s.one_of(&["add", "min", "max"]) {
            Some("add") => own + third()?,
            Some("min") => own.least(third()?, self.signed[0]),
            Some(_) => own.most(third()?, self.signed[0]),
            None if ty < Ty::I32 => merged(s.word(3)?, own.zext(Ty::I32), ty, at),
            // Code in the wild gives a third source that nothing uses.
            None if s.count() == 4 => third().map(|_| own)?,
            None => own,
        };
        s.write(target.operand, result.zext(Ty::I32), false)
    }

    fn multiply_add<'a>(
        &self,
        s: &Step<'a>,
        [a, b]: [Val<'a>; 2],
        is_negated: bool,
    ) -> Result<Val<'a>> {
        let third = selection(s, 3)?;
        let (product, c) = (a * b, s.value(third.operand, Type::B32)?.resize(Ty::I64, true));
        let sum =
            (if is_negated { -product } else { product }) + (if third.is_negated { -c } else { c });
        let scale: u64 = if s.has("shr7") {
            7
        } else if s.has("shr15") {
            15
        } else {
            0
        };
        let scaled = (sum + u64::from(s.has("po"))).shift_right(scale, true);
        Ok(if self.saturates { scaled.saturated(32, true) } else { scaled }.zext(Ty::I32))
    }
}

fn merged<'a>(word: Val<'a>, part: Val<'a>, ty: Ty, at: u64) -> Val<'a> {
    let shift = at * u64::from(ty.bits());
    (word & !(ty.mask() << shift)) | ((part & ty.mask()) << shift)
}
