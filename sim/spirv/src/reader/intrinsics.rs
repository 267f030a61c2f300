//! LLVM's intrinsics, which programs reach through `clang`'s `__builtin_` functions.

use dovetail_ir::{Conversion, Exit, Number, Op, Pure, Rounding, Ty, Value, Values, from_float};
use spirv::OpenclStd100Op as Cl;

use super::arithmetic::Component;
use super::module::Id;
use super::translator::{Translator, one};
use super::words::{Instruction, Result};

impl Translator<'_> {
    /// The result of the call `inst`. `name` follows `llvm.`, and ends in the operands' types.
    pub fn intrinsic(&mut self, inst: Instruction, name: &str) -> Result<Values> {
        let ids = inst.from(3);
        let words: Vec<&str> = name.split('.').collect();
        let refusal = self.unsupported(format!("the compiler's built-in `llvm.{name}`"));
        if !ids.is_empty() && self.is_wide(ids[0])? {
            return self.wide_intrinsic(inst, &words)?.ok_or(refusal);
        }
        if let Some((function, operands)) = library_function(&words) {
            let operands = &ids[..operands.min(ids.len())];
            return self.named_function(inst, function, operands)?.ok_or(refusal);
        }
        let make: Component = match words[..] {
            ["assume" | "prefetch" | "sideeffect" | "donothing", ..]
            | ["var", "annotation", ..] => return Ok(Values::new()),
            ["expect" | "canonicalize" | "annotation", ..]
            | ["arithmetic", "fence", ..]
            | ["ptr", "annotation", ..] => return self.parts(inst.word(3)?),
            ["trap" | "debugtrap" | "ubsantrap"] => {
                self.finish(Exit::Unreachable);
                self.block = self.f.add_block();
                return Ok(Values::new());
            }
            ["memcpy" | "memmove" | "memset", ..] => return self.bytewise(inst, words[0]),
            [operation, "with", "overflow", ..] => {
                let (a, b) = (self.scalar(inst.word(3)?)?, self.scalar(inst.word(4)?)?);
                return self.with_overflow(operation, a, b).ok_or(refusal);
            }
            ["vector", "reduce", operation, ..] => {
                let (op, parts) = (reduction(operation).ok_or(refusal)?, self.concatenate(ids)?);
                return Ok(parts
                    .into_iter()
                    .reduce(|a, b| self.op(op, &[a, b]))
                    .into_iter()
                    .collect());
            }
            ["frexp", ..] => {
                let parts = self.parts(inst.word(3)?)?;
                let results = ["frexp", "frexp_exponent"].into_iter();
                let pairs = results.flat_map(|name| parts.iter().map(move |part| (name, *part)));
                return Ok(pairs.map(|(name, part)| self.math(name, &[part])).collect());
            }
            ["is", "fpclass", ..] => {
                let classes = self.module.integer(inst.word(4)?)?;
                return self.each(inst, ids, &|t, _, [x, ..]| t.is_in_class(x, classes));
            }
            ["is", "constant", ..] => return Ok(one(self.f.constant(Ty::Bool, 0))),
            // An unknown size is 0 if a lower bound is asked for, and else the largest.
            ["objectsize", ..] => &|t, ty, [_, lower, _]| {
                let choice = [lower, t.f.constant(ty, 0), t.f.constant(ty, u64::MAX)];
                t.op(Pure::Select, &choice)
            },
            ["ptrmask", ..] => &|t, _, [pointer, mask, _]| t.op(Pure::And, &[pointer, mask]),
            ["bswap", ..] => &|t, _, [x, ..]| t.reverse(x, 8),
            ["bitreverse", ..] => &|t, _, [x, ..]| t.reverse(x, 1),
            ["fshl", ..] => &|t, _, operands| t.funnel_shift(operands, Pure::Shl),
            ["fshr", ..] => &|t, _, operands| t.funnel_shift(operands, Pure::LShr),
            ["minimum", ..] => &|t, _, [a, b, _]| t.extreme(Pure::FMin, Pure::Or, a, b),
            ["maximum", ..] => &|t, _, [a, b, _]| t.extreme(Pure::FMax, Pure::And, a, b),
            ["lrint" | "lround", ..] => &|t, ty, [x, ..]| {
                let x = if words[0] == "lround" { t.math("round", &[x]) } else { x };
                let (from, to, rounding) = (Number::Float, Number::Signed, Rounding::Nearest);
                t.emit(Op::Pure(Pure::Convert(Conversion { from, to, rounding })), ty, &[x])
            },
            _ => return Err(refusal),
        };
        self.each(inst, ids, make)
    }

    /// The result of the call `inst`, taken as the function `name` of `OpenCL.std` on `operands`.
    pub fn named_function(
        &mut self,
        inst: Instruction,
        name: &str,
        operands: &[Id],
    ) -> Result<Option<Values>> {
        let function = (0..256).filter_map(Cl::from_u32).find(|it| format!("{it:?}") == name);
        let operands = &[&[inst.word(0)?, inst.word(1)?, 0, 0], operands].concat();
        function.map(|it| self.function(Instruction { operands, ..inst }, it, name)).transpose()
    }

    /// The wrapped result, and whether the exact one differs.
    fn with_overflow(&mut self, operation: &str, a: Value, b: Value) -> Option<Values> {
        let op = match operation.get(1..)? {
            "add" => Pure::Add,
            "sub" => Pure::Sub,
            "mul" => Pure::Mul,
            _ => return None,
        };
        let result = self.op(op, &[a, b]);
        let overflows = match (op, operation.starts_with('s')) {
            (Pure::Add, false) => self.op(Pure::ULt, &[result, a]),
            (Pure::Sub, false) => self.op(Pure::ULt, &[a, b]),
            (_, false) => {
                let high = self.op(Pure::UMulHi, &[a, b]);
                self.with_constant(Pure::Ne, high, 0)
            }
            (Pure::Mul, true) => {
                let sign = self.with_constant(Pure::AShr, result, (self.f[a].ty.bits() - 1).into());
                let high = self.op(Pure::SMulHi, &[a, b]);
                self.op(Pure::Ne, &[high, sign])
            }
            // Adding a negative number, or taking a positive one away, must make it smaller.
            (_, true) => {
                let zero = self.f.constant(self.f[b].ty, 0);
                let should =
                    self.op(Pure::SLt, &if op == Pure::Add { [b, zero] } else { [zero, b] });
                let did = self.op(Pure::SLt, &[result, a]);
                self.op(Pure::Xor, &[should, did])
            }
        };
        Some(Values::from_slice(&[result, overflows]))
    }

    /// `value` with its runs of `unit` bits in the opposite order.
    fn reverse(&mut self, mut value: Value, unit: u32) -> Value {
        let bits = self.f[value].ty.bits();
        for step in (unit.ilog2()..bits.ilog2()).map(|power| 1u64 << power) {
            // The lower of each two runs of `step` bits.
            let lower = u64::MAX / ((1 << step) + 1);
            let lower = self.f.constant(self.f[value].ty, lower);
            let [up, down] = [Pure::Shl, Pure::LShr].map(|op| self.with_constant(op, value, step));
            value = self.select_bits([up, down, lower]);
        }
        value
    }

    /// IEEE 754's `minimum` or `maximum`, which keep a NaN and order the zeros by `of_signs`.
    fn extreme(&mut self, op: Pure, of_signs: Pure, a: Value, b: Value) -> Value {
        let choice = [Pure::FEq, of_signs, op].map(|op| self.op(op, &[a, b]));
        let number = self.op(Pure::Select, &choice);
        [a, b].into_iter().fold(number, |otherwise, operand| {
            let is_nan = self.is_nan(operand);
            self.op(Pure::Select, &[is_nan, operand, otherwise])
        })
    }

    /// `classes` has a bit for signalling and for quiet NaNs, and then for each class of numbers
    /// from minus to plus infinity.
    fn is_in_class(&mut self, x: Value, classes: u64) -> Value {
        let ty = self.f[x].ty;
        let (sign, infinity) = (1 << (ty.bits() - 1), from_float(ty, f64::INFINITY));
        let normal = infinity & infinity.wrapping_neg();
        let quiet = infinity | normal >> 1;
        let size = self.with_constant(Pure::And, x, !sign);
        let mut ranges = vec![(size, infinity + 1..quiet), (size, quiet..sign)];
        let numbers = [0..1, 1..normal, normal..infinity, infinity..infinity + 1];
        ranges.extend(numbers.iter().rev().map(|it| (x, sign | it.start..sign | it.end)));
        ranges.extend(numbers.map(|range| (x, range)));
        let chosen = (0..).zip(ranges).filter(|(bit, _)| classes >> bit & 1 == 1);
        chosen.fold(self.f.constant(Ty::Bool, 0), |any, (_, (bits, range))| {
            let above = self.with_constant(Pure::Sub, bits, range.start);
            let inside = self.with_constant(Pure::ULt, above, range.end.wrapping_sub(range.start));
            self.op(Pure::Or, &[any, inside])
        })
    }

    /// `memcpy`, `memmove` or `memset`, as a loop over bytes.
    fn bytewise(&mut self, inst: Instruction, name: &str) -> Result<Values> {
        const ALIGNED: u32 = 2;
        let access = [ALIGNED | self.module.integer(inst.word(6)?)? as u32 & 1, 1];
        let (to, place) = self.target(inst.word(3)?, &access)?;
        let (source, size) = (self.scalar(inst.word(4)?)?, self.scalar(inst.word(5)?)?);
        let size = self.resize(size, Ty::I64, Pure::ZExt);
        let [zero, step] = [0, 1].map(|number| self.f.constant(Ty::I64, number));
        if name == "memset" {
            self.repeat([zero, size, step], &|t, offset| {
                let address = t.op(Pure::Offset, &[to, offset]);
                t.store(address, place, source);
            });
            return Ok(Values::new());
        }
        let from = self.target(inst.word(4)?, &access)?.1;
        // From the end, if the target lies behind the source and might overwrite it.
        let (backwards, last) =
            (self.op(Pure::ULt, &[source, to]), self.op(Pure::Sub, &[size, step]));
        self.repeat([zero, size, step], &|t, count| {
            let from_end = t.op(Pure::Sub, &[last, count]);
            let offset = t.op(Pure::Select, &[backwards, from_end, count]);
            let [to, source] = [to, source].map(|start| t.op(Pure::Offset, &[start, offset]));
            let byte = t.load(source, from, Ty::I8);
            t.store(to, place, byte);
        });
        Ok(Values::new())
    }
}

/// The function of `OpenCL.std` that does the same, and how many of the operands it takes.
fn library_function<'a>(words: &[&'a str]) -> Option<(&'a str, usize)> {
    const ALIKE: &str = "acos asin atan atan2 ceil copysign cos cosh exp exp10 exp2 fabs floor fma \
        ldexp log log10 log2 pow rint round sin sinh sqrt tan tanh trunc";
    Some(match *words {
        [name, ..] if ALIKE.split_whitespace().any(|known| known == name) => (name, 3),
        ["nearbyint" | "roundeven", ..] => ("rint", 1),
        ["minnum", ..] => ("fmin", 2),
        ["maxnum", ..] => ("fmax", 2),
        ["powi", ..] => ("pown", 2),
        ["abs", ..] => ("s_abs", 1),
        ["ctlz", ..] => ("clz", 1),
        ["cttz", ..] => ("ctz", 1),
        ["ctpop", ..] => ("popcount", 1),
        ["smin", ..] => ("s_min", 2),
        ["smax", ..] => ("s_max", 2),
        ["umin", ..] => ("u_min", 2),
        ["umax", ..] => ("u_max", 2),
        ["sadd", "sat", ..] => ("s_add_sat", 2),
        ["ssub", "sat", ..] => ("s_sub_sat", 2),
        ["uadd", "sat", ..] => ("u_add_sat", 2),
        ["usub", "sat", ..] => ("u_sub_sat", 2),
        _ => return None,
    })
}

fn reduction(name: &str) -> Option<Pure> {
    use Pure::*;
    let all = [Add, Mul, And, Or, Xor, SMin, SMax, UMin, UMax, FAdd, FMul, FMin, FMax];
    all.into_iter().find(|op| format!("{op:?}").eq_ignore_ascii_case(name))
}
