//! The machine instructions that one operation becomes on a GPU.
//!
//! The counts for divisions and maths built-ins are issue slots and latencies of loops over each of
//! them on an H100 (`results/hardware/builtins.csv`).

use dovetail_model::Class;
use smallvec::{SmallVec, smallvec};

use super::facts::Facts;
use crate::ir::{Exact, Number, Op, Pure, Ty, Value};

/// Latencies, in dependent single-precision instructions.
const DOUBLE_DEPTH: f64 = 2.0;
const SPECIAL_DEPTH: f64 = 5.0;

/// Adds, moves and shifts to the left go to whichever pipeline is free, so that like a branch they
/// take only an issue slot.
pub(super) const PLAIN: Class = Class::Branch;

#[derive(Clone, Debug, Default)]
pub(super) struct Expansion {
    pub counts: SmallVec<[(Class, f64); 3]>,
    /// The longest chain among them.
    pub depth: f64,
    /// Whether it has a branch to a slow path, across which nothing is scheduled.
    pub branches: bool,
}

impl Expansion {
    pub fn of(class: Class, count: f64) -> Expansion {
        let depth = match class {
            Class::Double => DOUBLE_DEPTH,
            Class::Special | Class::Convert => SPECIAL_DEPTH,
            _ => 1.0,
        };
        Expansion { counts: smallvec![(class, count)], depth: depth * count, branches: false }
    }

    pub fn and(mut self, class: Class, count: f64) -> Expansion {
        self.counts.push((class, count));
        self.depth += Expansion::of(class, count).depth;
        self
    }

    pub fn instructions(&self) -> f64 {
        self.counts.iter().map(|(_, count)| count).sum()
    }

    /// The same instructions, around a branch. A lone warp takes so many `cycles` for them.
    fn branching(self, cycles: f64) -> Expansion {
        Expansion { depth: cycles / 4.0, branches: true, ..self }
    }

    /// The same instructions, of which some run side by side.
    fn with_depth(self, depth: f64) -> Expansion {
        Expansion { depth, ..self }
    }
}

/// For each built-in: special-function steps and all instructions in single precision, and issue
/// slots in double precision.
const BUILT_INS: &[(&[&str], f64, f64, f64)] = &[
    (&["rsqrt"], 1.0, 4.0, 20.0),
    (&["exp2"], 1.0, 4.0, 41.0),
    (&["exp", "exp10"], 1.0, 9.0, 41.0),
    (&["expm1"], 2.0, 29.0, 72.0),
    (&["log", "log2", "log10"], 0.0, 29.0, 103.0),
    (&["log1p", "atanh"], 0.0, 26.0, 70.0),
    (&["sin", "cos"], 1.0, 26.0, 65.0),
    (&["sinpi", "cospi"], 2.0, 30.0, 56.0),
    (&["tan", "tanpi"], 2.0, 26.0, 85.0),
    (&["asin", "asinpi", "acos", "acospi"], 1.0, 21.0, 62.0),
    (&["atan", "atanpi"], 2.0, 33.0, 61.0),
    (&["atan2", "atan2pi"], 2.0, 47.0, 134.0),
    (&["sinh", "cosh"], 2.0, 20.0, 60.0),
    (&["tanh"], 2.0, 16.0, 47.0),
    (&["asinh", "acosh"], 2.0, 50.0, 147.0),
    (&["erf"], 1.0, 26.0, 118.0),
    (&["erfc"], 3.0, 53.0, 143.0),
    (&["cbrt"], 3.0, 15.0, 58.0),
    (&["pow", "powr", "rootn"], 3.0, 92.0, 300.0),
    (&["pown"], 0.0, 14.0, 320.0),
    (&["hypot"], 1.0, 20.0, 90.0),
    (&["fmod", "remainder"], 2.0, 20.0, 40.0),
    (&["tgamma"], 2.0, 37.0, 102.0),
    (&["lgamma"], 2.0, 52.0, 169.0),
    // These are estimates.
    (&["fdim", "sign"], 0.0, 3.0, 6.0),
    (&["frexp", "frexp_exponent", "lgamma_sign", "maxmag", "minmag"], 0.0, 5.0, 10.0),
    (&["ilogb", "ldexp", "remquo_quotient"], 0.0, 8.0, 16.0),
    (&["logb"], 1.0, 9.0, 16.0),
    (&["modf"], 0.0, 4.0, 8.0),
    (&["round"], 1.0, 4.0, 6.0),
];

/// The cycles of a lone warp for the single-precision built-ins that branch.
const BRANCHING: &[(&[&str], f64)] = &[
    (&["sin", "cos", "tan", "tanpi", "pown"], 80.0),
    (&["atan2", "atan2pi", "tgamma"], 180.0),
    (&["sinh", "tanh"], 64.0),
    (&["asinh", "acosh", "lgamma"], 250.0),
    (&["pow", "powr", "rootn"], 345.0),
];
/// A routine in double precision takes a lone warp so many cycles for each of its issue slots.
const DOUBLE_CYCLES: f64 = 3.3;

/// A library routine in double precision that fills `slots` issue slots. Each of its
/// double-precision instructions takes two, and the rest run in their shadow.
fn double_routine(slots: f64) -> Expansion {
    let routine = Expansion::of(Class::Double, slots / 2.0).and(Class::Integer, slots / 3.0);
    routine.branching(slots * DOUBLE_CYCLES)
}

/// Steps that a GPU gives to its special-function unit, and that are single instructions on a CPU
/// too. The rate of `Convert` is the mean of one such step and one ordinary instruction.
fn quick_special(count: f64) -> Expansion {
    Expansion::of(Class::Convert, 2.0 * count).with_depth(SPECIAL_DEPTH)
}

fn built_in(function: crate::ir::Math, is_double: bool, relaxed: bool) -> Expansion {
    let name = function.name();
    let row = BUILT_INS.iter().find(|row| row.0.contains(&name));
    let &(_, special, all, double) = row.expect("every built-in has a price");
    if is_double {
        return double_routine(double);
    }
    if name == "rsqrt" {
        return quick_special(1.0).and(Class::Float, 2.0).with_depth(SPECIAL_DEPTH + 3.0);
    }
    let (special, all) = match name {
        "exp" | "exp2" | "exp10" | "log" | "log2" | "log10" if relaxed => (1.0, 4.0),
        "sin" | "cos" if relaxed => (1.0, 2.0),
        "tan" if relaxed => (3.0, 8.0),
        "pow" | "powr" if relaxed => (2.0, 9.0),
        _ => (special, all),
    };
    let steps = Expansion::of(Class::Special, special).and(Class::Float, all - special);
    match BRANCHING.iter().find(|row| row.0.contains(&name) && !relaxed) {
        Some(&(_, cycles)) => steps.branching(cycles),
        None => steps.with_depth(special.min(2.0) * SPECIAL_DEPTH + (all - special) * 0.75),
    }
}

/// What the pure instruction `value` becomes, before any fusing with its neighbours. `divisions`
/// are the last few before it in its block.
pub(super) fn expand(facts: &Facts, value: Value, op: Pure, divisions: &[Value]) -> Expansion {
    use Class::{Divide, Double, Float, Integer, Multiply};
    use Pure::*;
    let (f, of) = (facts.f, Expansion::of);
    let inst = &f[value];
    let operand_ty = f[inst.args[inst.args.len() - 1]].ty;
    let wide = if op.compares() { operand_ty } else { inst.ty } == Ty::I64;
    let words = if wide { 2.0 } else { 1.0 };
    let constant = inst.args.get(1).and_then(|arg| f.as_constant(*arg));
    let by_constant = inst.args.get(1).is_some_and(|arg| facts[*arg].folded);
    // The reciprocal of a divisor that a loop does not change is worked out once.
    let by_invariant = || {
        facts[inst.args[1]].varies < facts[value].varies
            || divisions.iter().any(|earlier| f[*earlier].args[1] == inst.args[1])
    };
    let is_rounded = f.is_cuda && !inst.relaxed;
    // A quotient and its remainder come from one division.
    let repeats = || divisions.iter().any(|earlier| f[*earlier].args == inst.args);
    // The steps around the special-function unit are there for subnormal numbers.
    let flushes = |arg: &Value| matches!(f[*arg].op, Op::Pure(Flush | Flushed(..) | FlushedAdd));
    let is_bare = inst.relaxed && operand_ty == Ty::I32 && inst.args.iter().any(flushes);
    match op {
        Math(_) | Sqrt if is_bare => of(Class::Special, 1.0),
        FDiv if is_bare && f.as_constant(inst.args[0]) == Some(1f32.to_bits().into()) => {
            of(Class::Special, 1.0)
        }
        FDiv if is_bare && (by_constant || by_invariant()) => of(Float, 1.0),
        FDiv if is_bare => of(Class::Special, 1.0).and(Float, 1.0),
        Trunc | ZExt | SExt | FNeg | FAbs | Flush => Expansion::default(),
        Directed(Exact::Fma, _) | Flushed(Exact::Fma, _) | FlushedAdd | ShortFma(_) => {
            expand(facts, value, Fma, divisions)
        }
        Directed(Exact::Div, _) | Flushed(Exact::Div, _) => expand(facts, value, FDiv, divisions),
        Directed(Exact::Sqrt, _) | Flushed(Exact::Sqrt, _) => expand(facts, value, Sqrt, divisions),
        // Comparisons take in the logic that joins them.
        And | Or | Xor if inst.ty == Ty::Bool => Expansion::default(),
        Mul if wide => of(Multiply, 4.0).and(Integer, 1.0).with_depth(3.0),
        Mul => of(Multiply, 1.0),
        Add | Sub | Offset if wide => of(Integer, 1.0).and(PLAIN, 1.0),
        Add | Sub => of(PLAIN, 1.0),
        Shl if by_constant && !wide => of(PLAIN, 1.0),
        UMulHi | SMulHi => of(Multiply, if wide { 9.0 } else { 2.0 }),
        UDiv | URem if constant.is_some_and(u64::is_power_of_two) => of(Integer, words),
        SDiv | SRem if constant.is_some_and(u64::is_power_of_two) => of(Integer, 3.0 * words),
        UDiv | SDiv | URem | SRem if !wide && repeats() => of(Multiply, 1.0).and(PLAIN, 1.0),
        // The routine for 64 bits has a short way for operands that fit 32, as those of all but
        // modular arithmetic do.
        UDiv | SDiv | URem | SRem
            if wide && (matches!(op, UDiv | SDiv) || is_index(f, inst.args[0])) =>
        {
            of(Divide, 1.3).branching(180.0)
        }
        UDiv | SDiv | URem | SRem if wide && by_constant => {
            of(Multiply, 12.0).and(Integer, 8.0).with_depth(12.0)
        }
        UDiv | SDiv | URem | SRem if wide => of(Divide, 4.0).branching(360.0),
        UDiv | SDiv | URem | SRem if by_constant => of(Multiply, 2.0).and(Integer, 3.0),
        UDiv | URem if by_invariant() => of(Multiply, 3.0).and(Integer, 3.0).and(PLAIN, 3.0),
        SDiv | SRem if by_invariant() => {
            of(Multiply, 3.0).and(Integer, 8.0).and(PLAIN, 6.0).with_depth(13.0)
        }
        UDiv | URem => of(Divide, 1.0).with_depth(30.0),
        SDiv | SRem => of(Divide, 1.0).and(Integer, 6.0).with_depth(34.0),
        Clz | Ctz | Popcount => quick_special(words),
        UAddSat | SAddSat | USubSat | SSubSat | UMadSat | SMadSat | NextAfter => of(Integer, 4.0),
        FAdd | FSub | FMul | Fma | FEq | FLt | FLe if wide => of(Double, 1.0),
        FMin | FMax | FLeast | FMost if wide => of(Double, 1.0).and(Integer, 4.0),
        FAdd | FSub | FMul | Fma => of(Float, 1.0),
        FDiv if wide && constant.is_some_and(|bits| bits << 12 == 0) => of(Double, 1.0),
        FDiv | Sqrt if wide => double_routine(27.0),
        FDiv if constant.is_some_and(|bits| bits as u32 & 0x7f_ffff == 0) => of(Float, 1.0),
        // CUDA rounds these correctly, and OpenCL does not.
        FDiv if is_rounded => quick_special(2.0).and(Float, 5.0).and(PLAIN, 2.0).branching(70.0),
        Sqrt if is_rounded => quick_special(1.0).and(Float, 4.0).and(PLAIN, 4.0).branching(60.0),
        FDiv if by_constant => of(Float, 1.0),
        FDiv if by_invariant() => of(Float, 3.0),
        FDiv => {
            quick_special(1.0).and(Float, if inst.relaxed { 3.0 } else { 6.0 }).with_depth(11.0)
        }
        Sqrt => quick_special(1.0).and(Float, 2.0).with_depth(SPECIAL_DEPTH + 3.0),
        Floor | Ceil | FTrunc | Rint => quick_special(1.0),
        // From a 32-bit integer to single precision is an ordinary instruction.
        Pure::Convert(conversion) if conversion.from != Number::Float => {
            let slow = conversion.to == Number::Float && (wide || operand_ty == Ty::I64);
            if slow { quick_special(1.0) } else { of(Integer, 1.0) }
        }
        // Half precision widens in the multiplier, and narrows as an ordinary instruction.
        Pure::Convert(conversion) if conversion.to == Number::Float => {
            match (operand_ty, inst.ty) {
                (Ty::I16, Ty::I32) => of(Float, 1.0),
                (Ty::I32, Ty::I16) => of(Integer, 1.0),
                _ => quick_special(1.0),
            }
        }
        Pure::Convert(_) => quick_special(1.0),
        Math(function) => built_in(function, operand_ty == Ty::I64 || wide, inst.relaxed),
        _ => of(Integer, words),
    }
}

/// Whether the 64-bit `value` looks like an index, and not like a product or a hash.
fn is_index(f: &crate::ir::Function, mut value: Value) -> bool {
    while let Op::Pure(Pure::Add | Pure::Sub | Pure::UDiv | Pure::SDiv) = f[value].op {
        value = f[value].args[0];
    }
    !matches!(f[value].op, Op::Pure(Pure::Mul | Pure::Xor | Pure::Shl | Pure::Or) | Op::Load(_))
}

/// Whether one instruction can do both `first` and its only user `second`.
pub(super) fn fuses(f: &crate::ir::Function, first: Value, second: Value) -> bool {
    use Pure::*;
    let (Op::Pure(inner), Op::Pure(outer)) = (f[first].op, f[second].op) else { return false };
    match (inner, outer) {
        (FMul, FAdd | FSub) | (Mul | Add | Sub, Add | Sub) => true,
        (And | Or | Xor, And | Or | Xor) => true,
        (Shl, Add) => f.as_constant(f[first].args[1]).is_some(),
        (Add | UMin | UMax | SMin | SMax, UMin | UMax | SMin | SMax) => f[first].ty != Ty::I64,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_built_in_has_one_price() {
        for name in crate::ir::Math::names() {
            assert_eq!(
                super::BUILT_INS.iter().filter(|row| row.0.contains(&name)).count(),
                1,
                "{name}"
            );
        }
    }
}
