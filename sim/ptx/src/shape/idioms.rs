//! The ways in which compilers spell ids, extensions and shared addresses.

use dovetail_ir::Pure::{self, *};
use dovetail_ir::{Function, Object, Op, Query, Ty, Value};

use super::rewrite::{Change, Editor, becomes, rewrite};

/// No shared address is this large, so adding less to part of one cannot wrap around.
const SMALL: u64 = 1 << 24;
const MAX_TERMS: u32 = 4;

pub fn run(f: &mut Function) -> bool {
    rewrite(f, rule)
}

fn rule(edit: &mut Editor, value: Value, op: Pure) -> Change {
    let (f, ty) = (&*edit.f, edit.f[value].ty);
    let (a, b) = (f[value].args[0], *f[value].args.last()?);
    let is_window = |value: Value| f[value].op == Op::Address(Object::Local(0));
    match (op, f.as_constant(b)) {
        (Add, None) => {
            let axis = global_axis(f, a, b).or_else(|| global_axis(f, b, a))?;
            let id = edit.f.leaf(Op::Query(Query::GlobalId, axis), Ty::I64);
            if ty == Ty::I64 { edit.same_as(id) } else { becomes(Trunc, &[id]) }
        }
        (Xor, Some(mask)) if mask == ty.mask() && ty >= Ty::I32 => becomes(Sub, &[b, a]),
        (And, Some(0xffff_ffff)) if ty == Ty::I64 => {
            becomes(ZExt, &[edit.add(Trunc, Ty::I32, &[a])])
        }
        (AShr, Some(by @ 1..=32)) if ty == Ty::I64 => {
            let (whole, 32) = f.with_constant(a, Shl)? else { return None };
            let low = edit.add(Trunc, Ty::I32, &[whole]);
            becomes(Shl, &[edit.add(SExt, ty, &[low]), edit.constant(32 - by)])
        }
        (Sub, None) if is_window(b) => match *f.operands_of(a, Offset)? {
            [start, bytes] if start == b => edit.same_as(bytes),
            _ => None,
        },
        (Offset, None) if is_window(a) => shared_address(edit, a, b),
        _ => None,
    }
}

fn query(f: &Function, value: Value) -> Op {
    f[f.operands_of(value, Trunc).map_or(value, |whole| whole[0])].op
}

/// The axis of `ctaid * ntid` and `tid`.
fn global_axis(f: &Function, start: Value, own: Value) -> Option<u8> {
    let (Op::Query(Query::LocalId, axis), &[a, b]) = (query(f, own), f.operands_of(start, Mul)?)
    else {
        return None;
    };
    let has = |wanted| [a, b].into_iter().any(|it| query(f, it) == Op::Query(wanted, axis));
    (has(Query::GroupId) && has(Query::EnqueuedLocalSize)).then_some(axis)
}

/// Constant parts move outwards, where they become the offsets of accesses.
fn shared_address(edit: &mut Editor, window: Value, bytes: Value) -> Change {
    match (edit.f[bytes].op, &edit.f[bytes].args[..]) {
        (Op::Pure(Sub), &[pointer, start]) if start == window => edit.same_as(pointer),
        (Op::Pure(Add), &[row, column]) if edit.f.as_constant(column).is_none() => {
            becomes(Offset, &[edit.add(Offset, Ty::I64, &[window, row]), column])
        }
        (Op::Pure(SExt), &[narrow]) if edit.f[narrow].ty == Ty::I32 => {
            let (rest, constant) = without_constant(edit, narrow, MAX_TERMS)?;
            let wide = edit.add(SExt, Ty::I64, &[rest]);
            becomes(
                Offset,
                &[edit.add(Offset, Ty::I64, &[window, wide]), edit.constant(constant as u64)],
            )
        }
        _ => None,
    }
}

fn without_constant(edit: &mut Editor, sum: Value, depth: u32) -> Option<(Value, i64)> {
    let (&[a, b], depth) = (edit.f.operands_of(sum, Add)?, depth.checked_sub(1)?) else {
        return None;
    };
    if let Some(constant) = edit.f.as_constant(b).map(|bits| Ty::I32.signed(bits)) {
        return (constant.unsigned_abs() < SMALL).then_some((a, constant));
    }
    let (other, (rest, constant)) = match without_constant(edit, a, depth) {
        Some(found) => (b, found),
        None => (a, without_constant(edit, b, depth)?),
    };
    let added = edit.add(Add, Ty::I32, &[rest, other]);
    edit.f[added].free = edit.f[sum].free;
    Some((added, constant))
}
