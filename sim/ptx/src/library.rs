//! The functions that a program may call without defining them.

use dovetail_ir::{Math, Op, Pure, Space, Ty};

use crate::build::Val;
use crate::error::Result;
use crate::instructions::{Kernel, place};
use crate::names::source_name;

/// `formals` has the addresses of the results and then of the arguments.
pub fn call(kernel: &Kernel, name: &str, formals: &[Val], results: usize) -> Result {
    let (op, ty, types, is_relaxed) = match name {
        "vprintf" => (Op::PrintList, Ty::I32, vec![Ty::I64; 2], false),
        "__assertfail" => (Op::Trap, Ty::Bool, vec![Ty::I64, Ty::I64, Ty::I32], false),
        _ => maths(name).ok_or_else(|| kernel.unsupported(refusal(name)))?,
    };
    if formals.len() < results + types.len() {
        return Err(kernel.unsupported(format!("calling `{name}` with too few arguments")));
    }
    let at = |ty: Ty| place(Space::Private, 0, ty.bytes());
    let arguments: Vec<_> =
        formals[results..].iter().zip(types).map(|(from, ty)| from.load(at(ty), ty)).collect();
    let result = kernel.b.emit(op, ty, &arguments);
    if results > 0 && ty != Ty::Bool {
        formals[0].store(at(ty), if is_relaxed { result.relaxed() } else { result });
    }
    Ok(())
}

fn refusal(name: &str) -> String {
    let name = source_name(name);
    if name.contains("LaunchDevice") || name.contains("GetParameterBuffer") {
        format!("launching a kernel from the device (`{name}`)")
    } else if name.starts_with("cuda") || name.starts_with("__cuda") {
        format!("calling the CUDA runtime from the device (`{name}`)")
    } else {
        format!("calling `{name}`, which is never defined,")
    }
}

/// The operation, the types of its result and its operands, and whether it is priced as approximate.
fn maths(name: &str) -> Option<(Op, Ty, Vec<Ty>, bool)> {
    let (name, ty) = match name.strip_prefix("__dovetail_")?.rsplit_once('_')? {
        (name, "f32") => (name, Ty::I32),
        (name, "f64") => (name, Ty::I64),
        _ => return None,
    };
    let (name, is_relaxed) =
        name.strip_prefix("native_").map_or((name, false), |rest| (rest, true));
    let op = match name {
        "fma" => Pure::Fma,
        "fabs" => Pure::FAbs,
        "fmin" => Pure::FLeast,
        "fmax" => Pure::FMost,
        "sqrt" => Pure::Sqrt,
        "floor" => Pure::Floor,
        "ceil" => Pure::Ceil,
        "trunc" => Pure::FTrunc,
        "rint" => Pure::Rint,
        "nextafter" => Pure::NextAfter,
        _ => Pure::Math(Math::named(name)?),
    };
    let (second, result) =
        if let Pure::Math(function) = op { function.types(ty) } else { (ty, ty) };
    Some((Op::Pure(op), result, [ty, second, ty][..op.arity()].to_vec(), is_relaxed))
}
