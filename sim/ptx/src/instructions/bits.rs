//! Logic, shifts and bit fields.

use dovetail_ir::Pure::*;
use dovetail_ir::Ty;

use super::step::Step;
use crate::build::Val;
use crate::error::Result;
use crate::syntax::Type;

pub fn logic(s: &Step) -> Result {
    let of = s.ty(|it| !it.is_pair && !it.is_float())?;
    let a = s.read(1, of)?;
    s.set(match s.opcode() {
        "and" => a & s.read(2, of)?,
        "or" => a | s.read(2, of)?,
        "xor" => a ^ s.read(2, of)?,
        "not" => !a,
        "cnot" => a.is(0).zext(of.ty),
        _ => {
            let table = s.word(4)?.known().ok_or_else(|| s.wrong("needs a constant table"))?;
            look_up(table, &[a, s.read(2, of)?, s.read(3, of)?]).unwrap_or(a.like(0))
        }
    })
}

/// The function of `inputs` with this truth table, as `rest ^ (first & change)`. None for 0.
fn look_up<'a>(table: u64, inputs: &[Val<'a>]) -> Option<Val<'a>> {
    let (first, others, half) = (inputs[0], &inputs[1..], 1 << (inputs.len() - 1));
    let part = |table: u64| match others {
        [] => (table & 1 == 1).then(|| first.like(!0)),
        _ => look_up(table, others),
    };
    let changed = part(table ^ table >> half).map(|change| first & change);
    [part(table), changed].into_iter().flatten().reduce(|a, b| a ^ b)
}

/// Unlike the IR's shifts, these shift everything out when the amount is too large.
pub fn shifted_left<'a>(value: Val<'a>, amount: Val<'a>) -> Val<'a> {
    amount.below(value.bits()).select(value << amount, 0)
}

pub fn shifted_right<'a>(value: Val<'a>, amount: Val<'a>, signed: bool) -> Val<'a> {
    match signed {
        true => value.shift_right(amount.least(value.bits() - 1, false), true),
        false => amount.below(value.bits()).select(value >> amount, 0),
    }
}

/// The low `count` bits of the type of `like`.
fn ones<'a>(like: Val<'a>, count: Val<'a>) -> Val<'a> {
    !shifted_left(like.like(!0), count)
}

/// What `.clamp` or `.wrap` makes of a count of bits.
pub fn limited<'a, const N: usize>(s: &Step, counts: [Val<'a>; N]) -> Result<[Val<'a>; N]> {
    let wraps = s.choice(&["clamp", "wrap"])? == "wrap";
    Ok(counts.map(|count| if wraps { count & 31 } else { count.least(32, false) }))
}

pub fn shift(s: &Step) -> Result {
    let of = s.integer_type()?;
    let a = s.read(1, of)?;
    s.set(match s.opcode() {
        "shl" => shifted_left(a, s.word(2)?),
        "shr" => shifted_right(a, s.word(2)?, of.is_signed()),
        _ => {
            s.require(of.ty == Ty::I32)?;
            let (high, [amount], left) =
                (s.word(2)?, limited(s, [s.word(3)?])?, s.choice(&["l", "r"])? == "l");
            let amount = if left { amount } else { amount.like(32) - amount };
            match a.value == high.value {
                true => a.with(Rotate, amount),
                false => {
                    shifted_left(high, amount) | shifted_right(a, amount.like(32) - amount, false)
                }
            }
        }
    })
}

fn reversed(value: Val) -> Val {
    (0..value.bits().ilog2()).fold(value, |value, level| {
        let (width, mask) = (1u64 << level, u64::MAX / ((1 << (1 << level)) + 1));
        ((value & mask) << width) | ((value >> width) & mask)
    })
}

pub fn scan(s: &Step) -> Result {
    let of = s.integer_type()?;
    let a = s.read(1, of)?;
    s.set(match s.opcode() {
        "popc" => a.unary(Popcount).zext(Ty::I32),
        "clz" => a.unary(Clz).zext(Ty::I32),
        "brev" => reversed(a),
        "bfind" => {
            let a = if of.is_signed() { a ^ a.shift_right(a.bits() - 1, true) } else { a };
            let zeros = a.unary(Clz).zext(Ty::I32);
            if s.has("shiftamt") {
                zeros.unless(a.is(0), !0)
            } else {
                s.b.word(a.bits() - 1) - zeros
            }
        }
        _ => nth_set_bit(s.word(1)?, s.word(2)?, s.word(3)?),
    })
}

/// A binary search upwards from `base`, in the reversed mask if `offset` is negative.
fn nth_set_bit<'a>(mask: Val<'a>, base: Val<'a>, offset: Val<'a>) -> Val<'a> {
    let mirror = offset.shift_right(31, true) & 31;
    let wanted = mask.like(!0).unless(offset.is(0), 1) << (base ^ mirror);
    let mask = mask.unless(offset.is_negative(), reversed(mask)) & wanted;
    let nth = offset.most(-offset, true).most(1, false);
    let (mut left, mut at) = (nth, mask.like(0));
    for width in [16u64, 8, 4, 2, 1] {
        let count = ((mask >> at) & ((1u64 << width) - 1)).unary(Popcount);
        let is_higher = count.below(left);
        (left, at) = (left.unless(is_higher, left - count), at.unless(is_higher, at + width));
    }
    (at ^ mirror).unless(mask.unary(Popcount).below(nth), !0)
}

pub fn field(s: &Step) -> Result {
    let of = s.ty(|it| it.is_integer() && !it.is_pair && it.ty >= Ty::I32)?;
    let a = s.read(1, of)?;
    s.set(match s.opcode() {
        "bfe" => low_bits(shifted_right(a, s.word(2)? & 255, of.is_signed()), s.word(3)? & 255, of),
        "szext" => low_bits(a, limited(s, [s.word(2)?])?[0], of),
        "bfi" => {
            let (into, start) = (s.read(2, of)?, s.word(3)? & 255);
            let mask = shifted_left(ones(a, s.word(4)? & 255), start);
            (into & !mask) | ((a << start) & mask)
        }
        _ => {
            let [start, length] = limited(s, [s.word(1)?, s.word(2)?])?;
            shifted_left(ones(start, length), start)
        }
    })
}

/// The number in the low `length` bits.
fn low_bits<'a>(value: Val<'a>, length: Val<'a>, of: Type) -> Val<'a> {
    if !of.is_signed() {
        return value & ones(value, length);
    }
    let unused = length.like(value.bits()) - length.least(value.bits(), false);
    shifted_left(value, unused).shift_right(unused, true)
}

/// The selectors that each mode of `prmt` has for the low two bits of its own.
const MODES: [(&str, u64); 6] = [
    ("f4e", 0x6543_5432_4321_3210),
    ("b4e", 0x0123_7012_6701_5670),
    ("rc8", 0x3333_2222_1111_0000),
    ("ecl", 0x3333_3222_3211_3210),
    ("ecr", 0x3210_2210_1110_0000),
    ("rc16", 0x3232_1010_3232_1010),
];

pub fn permute(s: &Step) -> Result {
    let [a, b, mut selector] = s.sources(s.word_type()?)?;
    if let Some(table) = s.modifier(|name| Some(MODES.iter().find(|mode| mode.0 == name)?.1)) {
        selector = (s.b.constant(Ty::I64, table) >> ((selector & 3) << 4)).zext(Ty::I32);
    }
    let byte = |at: u64| {
        let own = selector >> (4 * at);
        let moved = (own & 4).is(0).select(a, b) >> ((own & 3) << 3);
        let sign = || (moved << 24).shift_right(31, true);
        let filled = if (own & 8).known() == Some(0) {
            moved
        } else {
            (own & 8).is(0).select(moved, sign())
        };
        (filled & 255) << (8 * at)
    };
    s.set(byte(0) | byte(1) | byte(2) | byte(3))
}
