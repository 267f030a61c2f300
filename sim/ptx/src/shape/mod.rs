//! Gives optimised code back the shapes of its source, which the executor's fast paths and the
//! access analysis look for.

mod bits;
mod divisions;
mod idioms;
mod pointers;
mod rewrite;
mod strides;

use dovetail_ir::{
    Atomic, Combine, Flow, Function, Object, Op, Parameter, ReadError, Unsupported, passes, verify,
};

use crate::error::{FORMAT, Result};
use crate::instructions::Hints;

/// Each round finds the pointers that the last one took out of private variables.
const MAX_ROUNDS: usize = 4;

pub fn run(f: &mut Function, hints: &Hints, parameters: &[Parameter], files: &[String]) -> Result {
    let refusal = |Unsupported { what, line }| ReadError::unsupported(files, what, line);
    let flow = passes::make_reducible(f).map_err(refusal)?;
    verify(f, &flow).map_err(|cause| ReadError::Damaged { format: FORMAT, cause })?;
    passes::clean(f).map_err(refusal)?;
    for round in 0..MAX_ROUNDS {
        let changed = divisions::run(f) | bits::run(f) | idioms::run(f);
        if !(pointers::run(f, hints, parameters) || changed || round == 0) {
            break;
        }
        passes::clean(f).map_err(refusal)?;
        pointers::read_parameters(f, hints);
        passes::promote(f).map_err(refusal)?;
    }
    let flow = Flow::arrange(f).map_err(refusal)?;
    strides::run(f, &flow);
    forget_unused_privates(f);
    keep_shared_subnormals(f);
    let homes = f.homes();
    for load in hints.read_only.iter().filter(|load| homes[load.index()].is_some()) {
        if let Op::Argument { index, offset: 0 } = f[f.start_of(f[*load].args[0]).0].op
            && !f.restricted.contains(&index)
        {
            f.restricted.push(index);
        }
    }
    Ok(())
}

/// The variables of calls would count as arrays in registers.
fn forget_unused_privates(f: &mut Function) {
    let mut sizes = vec![0; f.privates.len()];
    for (inst, uses) in f.values.iter().zip(f.use_counts()) {
        if let (Op::Address(Object::Private(index)), 1..) = (inst.op, uses) {
            sizes[index as usize] = f.privates[index as usize].bytes;
        }
    }
    f.privates.iter_mut().zip(sizes).for_each(|(private, bytes)| private.bytes = bytes);
}

/// An atomic sum is flushed only in global memory, which a generic address was taken to lead to.
fn keep_shared_subnormals(f: &mut Function) {
    for value in f.instructions().collect::<Vec<_>>() {
        if let Op::Atomic(Atomic::Apply(Combine::FlushedAdd), place) = f[value].op
            && f[f.start_of(f[value].args[0]).0].op == Op::Address(Object::Local(0))
        {
            f[value].op = Op::Atomic(Atomic::Apply(Combine::FAdd), place);
        }
    }
}
