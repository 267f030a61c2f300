//! Shuffles, votes and reductions within a warp.

use dovetail_ir::{Op, Pure, Rendezvous, Ty, WarpOp};

use super::step::Step;
use super::{atomics, special};
use crate::build::Val;
use crate::error::Result;
use crate::syntax::Type;

/// Waits for the lanes of `mask` to reach this very instruction.
pub fn meet(mask: Val) -> Val {
    mask.builder.emit(Op::Sync(Rendezvous::Warp { exchanges: true }), Ty::Bool, &[mask]);
    mask
}

pub fn over<'a>(op: WarpOp, value: Val<'a>, mask: Val<'a>) -> Val<'a> {
    mask.builder.emit(Op::Warp(op), Ty::I32, &[value, mask])
}

/// The lanes of `mask` that exist.
pub fn present(mask: Val) -> Val {
    over(WarpOp::Ballot, mask.like(1), mask)
}

/// The mask, which is the last operand. Old forms have none, and take the lanes that are active.
fn members<'a>(s: &Step<'a>) -> Result<Val<'a>> {
    Ok(if s.has("sync") { meet(s.word(s.count().max(2) - 1)?) } else { s.b.word(!0) })
}

pub fn shuffle(s: &Step) -> Result {
    let (mode, [value, given, bounds]) =
        (s.choice(&["up", "down", "bfly", "idx"])?, s.sources(s.word_type()?)?);
    members(s)?;
    let (lane, given, segment) = (special::lane(s.b), given & 31, (bounds >> 8) & 31);
    let within = |bits| (lane & segment) | (!segment & bits);
    let limit = within(bounds & 31);
    let source = match mode {
        "up" => lane - given,
        "down" => lane + given,
        "bfly" => lane ^ given,
        _ => within(given),
    };
    let is_inside =
        if mode == "up" { limit.with(Pure::SLe, source) } else { source.with(Pure::SLe, limit) };
    s.set_both(over(WarpOp::Shuffle, value, is_inside.select(source, lane)), || is_inside)
}

pub fn combine(s: &Step) -> Result {
    match s.opcode() {
        "activemask" => {
            s.word_type().and_then(|_| s.set(s.b.emit(Op::Warp(WarpOp::Active), Ty::I32, &[])))
        }
        "vote" => {
            let (mode, truth) =
                (s.choice(&["all", "any", "uni", "ballot"])?, s.read(1, Type::PREDICATE)?);
            s.choice(&["pred", "b32"])?;
            let mask = members(s)?;
            let [yes, no] = [truth, !truth].map(|it| over(WarpOp::Ballot, it.zext(Ty::I32), mask));
            s.set(match mode {
                "all" => no.is(0),
                "any" => yes.differs(0),
                "uni" => yes.is(0) | no.is(0),
                _ => yes,
            })
        }
        "match" => {
            let (value, mask) = (s.read(1, s.integer_type()?)?, members(s)?);
            let same = over(WarpOp::Match, value, mask);
            if s.choice(&["any", "all"])? == "any" {
                return s.set(same);
            }
            let all = same.is(present(mask));
            s.set_both(all.select(same, 0), || all)
        }
        "redux" => {
            let (name, of) =
                (s.choice(&["add", "min", "max", "and", "or", "xor"])?, s.word_type()?);
            let op = WarpOp::Reduce(atomics::combine(name, of).ok_or_else(|| s.refusal())?);
            s.set(over(op, s.read(1, of)?, members(s)?))
        }
        _ => {
            let leader = present(members(s)?).unary(Pure::Ctz);
            s.set_both(leader, || leader.is(special::lane(s.b)))
        }
    }
}
