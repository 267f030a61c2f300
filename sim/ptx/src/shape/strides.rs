//! Turns pointers that loops advance back into a fixed pointer and an index.
//!
//! A pointer that differs irregularly from thread to thread is costly to advance, as all its 64 bits
//! are added lane by lane. Its distance from where it started is the same for all threads.

use dovetail_ir::Pure::{self, *};
use dovetail_ir::{Flow, Function, Loop, Op, Query, Ty, Value, Values};

use super::rewrite::{becomes, rewrite, solve};

/// Offsets in one turn of a loop.
const MAX_STEPS: usize = 64;
/// By steps up to this, an index leaves every allocation long before it overflows.
const SMALL_STEP: u64 = 1 << 16;

/// How a value is likely to differ among the threads of a block.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    #[default]
    Uniform,
    Linear,
    Irregular,
}

fn spreads(f: &Function) -> Vec<Spread> {
    solve(f, |value, sources, known: &[Spread]| {
        let of = |at: usize| known[sources[at].index()];
        let most = sources.iter().map(|it| known[it.index()]).max().unwrap_or_default();
        match f[value].op {
            Op::Query(Query::LocalId | Query::GlobalId, _) => Spread::Linear,
            Op::Param | Op::Pure(Add | Sub | Offset | Trunc | ZExt | SExt) => most,
            Op::Pure(Mul) if of(0).min(of(1)) == Spread::Uniform => most,
            Op::Pure(Shl) if of(1) == Spread::Uniform => most,
            Op::Atomic(..) => Spread::Irregular,
            _ if most == Spread::Uniform => most,
            _ => Spread::Irregular,
        }
    })
}

pub fn run(f: &mut Function, flow: &Flow) {
    let spreads = spreads(f);
    for around in &flow.loops {
        for (at, [pointer, first, next]) in
            around.carried(f).collect::<Vec<_>>().into_iter().enumerate()
        {
            let Some(steps) = steps(f, pointer, next) else { continue };
            if spreads[first.index()] == Spread::Irregular
                && steps.iter().all(|it| spreads[it.index()] == Spread::Uniform)
            {
                let walk = Walk { f, around, at, pointer, first };
                match walk.indexed(&steps).filter(|it| spreads[it.array.index()] == Spread::Uniform)
                {
                    Some(indexed) => walk.by_index(indexed),
                    None => walk.by_distance(&steps),
                }
            }
        }
    }
    let spreads = self::spreads(f);
    let is_uniform =
        |value: Value| spreads.get(value.index()).is_none_or(|it| *it == Spread::Uniform);
    rewrite(f, |edit, value, _| {
        let &[moved, second] = edit.f.operands_of(value, Offset)? else { return None };
        let &[pointer, first] = edit.f.operands_of(moved, Offset)? else { return None };
        let pays = spreads[pointer.index()] == Spread::Irregular
            && is_uniform(first)
            && is_uniform(second);
        if pays {
            becomes(Offset, &[pointer, edit.add(Add, Ty::I64, &[first, second])])
        } else {
            None
        }
    });
}

/// The offsets that lead from `pointer` to `next`.
fn steps(f: &Function, pointer: Value, mut next: Value) -> Option<Vec<Value>> {
    let mut steps = Vec::new();
    while next != pointer && steps.len() < MAX_STEPS {
        let operands = f.operands_of(next, Offset)?;
        next = operands[0];
        steps.push(operands[1]);
    }
    (next == pointer && !steps.is_empty()).then_some(steps)
}

/// The parameter `at` of a loop's header, and its first value.
struct Walk<'f> {
    f: &'f mut Function,
    around: &'f Loop,
    at: usize,
    pointer: Value,
    first: Value,
}

/// `array + (index << shift) + offset`, for a signed index of 32 bits that each turn adds `step` to.
struct Indexed {
    array: Value,
    index: Value,
    shift: u64,
    offset: u64,
    step: u64,
}

impl Walk<'_> {
    fn indexed(&self, steps: &[Value]) -> Option<Indexed> {
        let f = &*self.f;
        let (start, offset) = f.with_constant(self.first, Offset).unwrap_or((self.first, 0));
        let (&[array, bytes], &[step]) = (f.operands_of(start, Offset)?, steps) else {
            return None;
        };
        let ((wide, shift @ 1..16), step) =
            (f.with_constant(bytes, Shl)?, f.as_constant(step)? as i64)
        else {
            return None;
        };
        let index = f.operands_of(wide, SExt)?[0];
        let fits =
            f[index].ty == Ty::I32 && step.unsigned_abs() <= SMALL_STEP && step % (1 << shift) == 0;
        fits.then_some(Indexed { array, index, shift, offset, step: (step >> shift) as u64 })
    }

    /// Makes a new parameter take the place of the pointer. Each turn adds `steps` to it.
    fn count(&mut self, first: Value, steps: &[Value]) -> Value {
        let (f, Loop { preheader, header, latch, .. }) = (&mut *self.f, *self.around);
        let (ty, line) = (f[first].ty, f.blocks[latch].line);
        let counter = f.add(Op::Param, ty, &[], 0);
        let next = steps
            .iter()
            .fold(counter, |sum, step| f.append(latch, Op::Pure(Add), ty, &[sum, *step], line));
        f.blocks[header].params[self.at] = counter;
        for (block, value) in [(preheader, first), (latch, next)] {
            f.blocks[block].exit.edges_mut()[0].args[self.at] = value;
        }
        counter
    }

    /// Computes the pointer first thing in each turn, after the values in `before`.
    fn define(self, before: &[Value], operands: [Value; 2]) {
        let pointer = &mut self.f[self.pointer];
        (pointer.op, pointer.args) = (Op::Pure(Offset), Values::from_slice(&operands));
        self.f.blocks[self.around.header]
            .insts
            .splice(..0, before.iter().copied().chain([self.pointer]));
    }

    fn by_distance(mut self, steps: &[Value]) {
        let (zero, first) = (self.f.constant(Ty::I64, 0), self.first);
        let distance = self.count(zero, steps);
        self.define(&[], [first, distance]);
    }

    fn by_index(mut self, Indexed { array, index, shift, offset, step }: Indexed) {
        let [shift, offset] = [shift, offset].map(|bits| self.f.constant(Ty::I64, bits));
        let step = self.f.constant(Ty::I32, step);
        let (index, line) = (self.count(index, &[step]), self.f[self.first].line);
        let mut add = |op: Pure, args: &[Value]| self.f.add(Op::Pure(op), Ty::I64, args, line);
        let wide = add(SExt, &[index]);
        let bytes = add(Shl, &[wide, shift]);
        let element = add(Offset, &[array, bytes]);
        self.define(&[wide, bytes, element], [element, offset]);
    }
}
