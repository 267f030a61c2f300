//! Finds which operand of a sum is the pointer. Where that is in doubt the sum stays as it is, and
//! may lead into the object of either.

use dovetail_ir::Pure::*;
use dovetail_ir::{Function, Object, Op, Parameter, Ty, Value, Values};
use rustc_hash::FxHashSet;

use super::rewrite::{becomes, rewrite, solve};
use crate::instructions::Hints;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    #[default]
    Number,
    Unknown,
    Pointer,
    /// Such as the distance between two pointers, which leads from one object to another.
    Mixed,
}

fn classes(f: &Function, hints: &Hints, parameters: &[Parameter]) -> Vec<Class> {
    use Class::*;
    let hinted: FxHashSet<Value> = hints.pointers.iter().copied().collect();
    solve(f, |value, sources, known: &[Class]| {
        let inst = &f[value];
        if inst.ty != Ty::I64 {
            return Number;
        }
        let [a, b, c] = [0, 1, 2].map(|at| sources.get(at).map_or(Number, |it| known[it.index()]));
        let class = match inst.op {
            Op::Const(bits) if (bits as i64).unsigned_abs() >> 40 == 0 => Number,
            Op::Query(..) | Op::Clock => Number,
            Op::Address(_) | Op::Pure(Offset) => a.max(Pointer),
            Op::Argument { index, .. }
                if parameters
                    .get(index as usize)
                    .is_some_and(|it| it.source_type.ends_with('*')) =>
            {
                Pointer
            }
            Op::Param => sources.iter().map(|it| known[it.index()]).max().unwrap_or(Number),
            Op::Pure(Select) => b.max(c),
            Op::Pure(Add) if a.min(b) >= Pointer => Mixed,
            Op::Pure(Sub) if b != Number => Mixed,
            Op::Pure(And) if f.as_constant(sources[1]).is_some_and(|mask| mask >> 32 == 0) => {
                Number
            }
            Op::Pure(Add | Sub | And | UMin | UMax | SMin | SMax) => a.max(b),
            // It may put the halves of a pointer together.
            Op::Pure(Or | Xor) => a.max(b).max(Unknown),
            // It may align one.
            Op::Pure(Shl | LShr | Mul | UDiv) if a == Pointer => Pointer,
            Op::Pure(_) => Number,
            _ if hinted.contains(&value) => Pointer,
            _ => Unknown,
        };
        class.max(known[value.index()])
    })
}

/// Makes sums offsets, and says whether it found any.
pub fn run(f: &mut Function, hints: &Hints, parameters: &[Parameter]) -> bool {
    let (classes, sources) = (classes(f, hints, parameters), f.sources());
    let class = |value: Value| classes[value.index()];
    let split = |f: &Function, sum: Value| match (f[sum].op, &f[sum].args[..]) {
        (Op::Pure(Add | Sub), &[a, b]) if class(sum) != Class::Mixed && class(a) != class(b) => {
            Some(if class(a) > class(b) { (a, b) } else { (b, a) })
        }
        _ => None,
    };
    let mut is_address = vec![false; f.values.len()];
    let mut pending: Vec<Value> =
        f.instructions().filter(|it| f[*it].op.place().is_some()).map(|it| f[it].args[0]).collect();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_address[value.index()], true) {
            match f[value].op {
                Op::Param => pending.extend(&sources[value.index()]),
                Op::Pure(Select) => pending.extend(&f[value].args[1..]),
                Op::Pure(Offset) => pending.push(f[value].args[0]),
                _ => pending.extend(split(f, value).map(|(pointer, _)| pointer)),
            }
        }
    }
    rewrite(f, |edit, value, op| {
        let (pointer, bytes) = split(edit.f, value)
            .filter(|_| is_address[value.index()] || class(value) == Class::Pointer)?;
        let zero = edit.constant(0);
        becomes(
            Offset,
            &[pointer, if op == Sub { edit.add(Sub, Ty::I64, &[zero, bytes]) } else { bytes }],
        )
    })
}

/// A kernel cannot write its parameters, so what it reads of a copy at a fixed offset is an argument.
pub fn read_parameters(f: &mut Function, hints: &Hints) {
    if hints.parameter_copies.is_empty() {
        return;
    }
    for value in f.instructions().collect::<Vec<_>>() {
        if let (Op::Load(place), ty) = (f[value].op, f[value].ty)
            && let Op::Address(Object::Private(private)) = f[f[value].args[0]].op
            && let Some(&(_, index)) = hints.parameter_copies.iter().find(|it| it.0 == private)
            && let Ok(offset) = u32::try_from(place.offset)
            && offset % 8 + ty.bytes() <= 8
            && offset + ty.bytes() <= f.privates[private as usize].bytes
        {
            let args = [f.leaf(Op::Argument { index, offset }, ty), f.constant(ty, 0)];
            (f[value].op, f[value].args) = (Op::Pure(Or), Values::from_slice(&args));
        }
    }
}
