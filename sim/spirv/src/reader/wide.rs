//! Integers of 128 bits, which `clang` makes of `long long`. Each is a low and a high `I64`.

use dovetail_ir::{Conversion, Edge, Exit, Number, Op, Pure, Ty, Value, Values};
use spirv::Op as Spv;

use super::module::{Id, Kind};
use super::translator::{Translator, one};
use super::words::{Instruction, Result, malformed};

type Wide = [Value; 2];

impl Translator<'_> {
    pub fn is_wide(&self, id: Id) -> Result<bool> {
        let ty = match self.call.items.get(&id) {
            Some(item) => item.ty,
            None => self.module.constant(id)?.ty,
        };
        Ok(matches!(self.module.ty(ty)?.kind, Kind::Wide))
    }

    fn halves(&mut self, id: Id) -> Result<Wide> {
        self.parts(id)?[..].try_into().map_err(|_| malformed("an operand is not of 128 bits"))
    }

    /// The result of `inst`, if it computes with such integers. Moving them about is nothing special.
    pub fn wide(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let between = |first, last| (first as u32..=last as u32).contains(&(inst.op as u32));
        let computes = between(Spv::ConvertFToU, Spv::ConvertUToPtr)
            || between(Spv::SNegate, Spv::SMulExtended)
            || between(Spv::IEqual, Spv::BitCount);
        if !computes {
            return Ok(None);
        }
        let gives_wide = matches!(self.module.ty(inst.word(0)?)?.kind, Kind::Wide);
        if !self.is_wide(inst.word(2)?)? {
            return if gives_wide {
                self.widen(inst).map(|it| Some(it[..].into()))
            } else {
                Ok(None)
            };
        }
        let a = self.halves(inst.word(2)?)?;
        if let Ok(other) = inst.word(3) {
            let b = self.halves(other)?;
            return self.wide_binary(inst.op, a, b).map(Some);
        }
        let ty = self.shape(inst)?.0;
        Ok(Some(one(match inst.op {
            Spv::UConvert | Spv::SConvert | Spv::ConvertUToPtr => self.resize(a[0], ty, Pure::ZExt),
            Spv::ConvertUToF => self.wide_to_float(a, ty),
            Spv::ConvertSToF => {
                let (size, negative) = self.magnitude(a);
                let size = self.wide_to_float(size, ty);
                let choice = [negative, self.op(Pure::FNeg, &[size]), size];
                self.op(Pure::Select, &choice)
            }
            op => return Err(self.unsupported(format!("Op{op:?} on 128 bits"))),
        })))
    }

    /// The result of the call `inst` of the intrinsic whose name has these `words`.
    pub fn wide_intrinsic(&mut self, inst: Instruction, words: &[&str]) -> Result<Option<Values>> {
        let (a, zero) = (self.halves(inst.word(3)?)?, self.f.constant(Ty::I64, 0));
        let result = match *words {
            ["abs", _] => self.magnitude(a).0,
            ["ctlz", _] => [self.count_zeros(Pure::Clz, a[1], a[0]), zero],
            ["cttz", _] => [self.count_zeros(Pure::Ctz, a[0], a[1]), zero],
            ["ctpop", _] => {
                let counts = a.map(|half| self.op(Pure::Popcount, &[half]));
                [self.op(Pure::Add, &counts), zero]
            }
            [operation, "with", "overflow", _] => {
                let b = self.halves(inst.word(4)?)?;
                let checked = self.wide_checked(operation, a, b);
                return Ok(checked.map(|([low, high], over)| [low, high, over][..].into()));
            }
            _ => return Ok(None),
        };
        Ok(Some(result[..].into()))
    }

    fn widen(&mut self, inst: Instruction) -> Result<Wide> {
        let (value, zero) = (self.scalar(inst.word(2)?)?, self.f.constant(Ty::I64, 0));
        Ok(match inst.op {
            Spv::UConvert | Spv::ConvertPtrToU => [self.resize(value, Ty::I64, Pure::ZExt), zero],
            Spv::SConvert => {
                let low = self.resize(value, Ty::I64, Pure::SExt);
                [low, self.with_constant(Pure::AShr, low, 63)]
            }
            Spv::ConvertFToU | Spv::ConvertFToS => {
                let number = self.resize_float(value, Ty::I64);
                let (size, base) =
                    (self.op(Pure::FAbs, &[number]), self.float(Ty::I64, 2f64.powi(64)));
                let whole = Pure::Convert(Conversion::plain(Number::Float, Number::Unsigned));
                let halves = [self.math("fmod", &[size, base]), self.op(Pure::FDiv, &[size, base])];
                let size = halves.map(|half| self.op(whole, &[half]));
                let negative = self.with_constant(Pure::SLt, number, 0);
                self.negated_if(negative, size)
            }
            op => return Err(self.unsupported(format!("Op{op:?} on 128 bits"))),
        })
    }

    fn wide_binary(&mut self, op: Spv, a: Wide, b: Wide) -> Result<Values> {
        let result = match op {
            Spv::IAdd => self.wide_add(a, b),
            Spv::ISub => self.wide_sub(a, b),
            Spv::IMul => self.wide_mul(a, b).0,
            Spv::BitwiseAnd => self.each_half(Pure::And, a, b),
            Spv::BitwiseOr => self.each_half(Pure::Or, a, b),
            Spv::BitwiseXor => self.each_half(Pure::Xor, a, b),
            Spv::ShiftLeftLogical => self.wide_shift(Pure::Shl, a, b[0]),
            Spv::ShiftRightLogical => self.wide_shift(Pure::LShr, a, b[0]),
            Spv::ShiftRightArithmetic => self.wide_shift(Pure::AShr, a, b[0]),
            Spv::UDiv | Spv::UMod => self.wide_divide(a, b)[usize::from(op == Spv::UMod)],
            Spv::SDiv | Spv::SRem => {
                let [(a, a_negative), (b, b_negative)] = [a, b].map(|it| self.magnitude(it));
                let signs = [self.op(Pure::Xor, &[a_negative, b_negative]), a_negative];
                let (results, at) = (self.wide_divide(a, b), usize::from(op == Spv::SRem));
                self.negated_if(signs[at], results[at])
            }
            _ => return self.wide_comparison(op, a, b).map(one),
        };
        Ok(result[..].into())
    }

    fn wide_comparison(&mut self, op: Spv, a: Wide, b: Wide) -> Result<Value> {
        let (truth, negated) = match op {
            Spv::IEqual | Spv::INotEqual => {
                let equal = self.each_half(Pure::Eq, a, b);
                (self.op(Pure::And, &equal), op == Spv::INotEqual)
            }
            Spv::ULessThan => (self.below(Pure::ULt, a, b), false),
            Spv::SLessThan => (self.below(Pure::SLt, a, b), false),
            Spv::UGreaterThan => (self.below(Pure::ULt, b, a), false),
            Spv::SGreaterThan => (self.below(Pure::SLt, b, a), false),
            Spv::ULessThanEqual => (self.below(Pure::ULt, b, a), true),
            Spv::SLessThanEqual => (self.below(Pure::SLt, b, a), true),
            Spv::UGreaterThanEqual => (self.below(Pure::ULt, a, b), true),
            Spv::SGreaterThanEqual => (self.below(Pure::SLt, a, b), true),
            _ => return Err(self.unsupported(format!("Op{op:?} on 128 bits"))),
        };
        Ok(if negated { self.not(truth) } else { truth })
    }

    fn each_half(&mut self, op: Pure, a: Wide, b: Wide) -> Wide {
        [0, 1].map(|half| self.op(op, &[a[half], b[half]]))
    }

    fn choose(&mut self, condition: Value, yes: Wide, no: Wide) -> Wide {
        [0, 1].map(|half| self.op(Pure::Select, &[condition, yes[half], no[half]]))
    }

    /// Whether `a` is less than `b`, where `less` compares their high halves.
    fn below(&mut self, less: Pure, a: Wide, b: Wide) -> Value {
        let tests = [(Pure::Eq, 1), (Pure::ULt, 0), (less, 1)];
        let choice = tests.map(|(op, half)| self.op(op, &[a[half], b[half]]));
        self.op(Pure::Select, &choice)
    }

    fn wide_add(&mut self, a: Wide, b: Wide) -> Wide {
        let [low, high] = self.each_half(Pure::Add, a, b);
        let carries = self.op(Pure::ULt, &[low, a[0]]);
        let carry = self.number_of(carries, Ty::I64);
        [low, self.op(Pure::Add, &[high, carry])]
    }

    fn wide_sub(&mut self, a: Wide, b: Wide) -> Wide {
        let [low, high] = self.each_half(Pure::Sub, a, b);
        let borrows = self.op(Pure::ULt, &[a[0], b[0]]);
        let borrow = self.number_of(borrows, Ty::I64);
        [low, self.op(Pure::Sub, &[high, borrow])]
    }

    /// The product, and whether it has lost bits.
    fn wide_mul(&mut self, a: Wide, b: Wide) -> (Wide, Value) {
        let product = |t: &mut Self, x, y| [Pure::Mul, Pure::UMulHi].map(|op| t.op(op, &[x, y]));
        let [low, mut high] = product(self, a[0], b[0]);
        let smaller = self.op(Pure::UMin, &[a[1], b[1]]);
        let mut lost = self.with_constant(Pure::Ne, smaller, 0);
        for [part, beyond] in [product(self, a[0], b[1]), product(self, a[1], b[0])] {
            high = self.op(Pure::Add, &[high, part]);
            let more = [self.op(Pure::ULt, &[high, part]), self.with_constant(Pure::Ne, beyond, 0)];
            lost = more.into_iter().fold(lost, |any, one| self.op(Pure::Or, &[any, one]));
        }
        ([low, high], lost)
    }

    fn negated_if(&mut self, condition: Value, a: Wide) -> Wide {
        let zero = self.f.constant(Ty::I64, 0);
        let negated = self.wide_sub([zero; 2], a);
        self.choose(condition, negated, a)
    }

    /// The size of a signed number, and whether it is negative.
    fn magnitude(&mut self, a: Wide) -> (Wide, Value) {
        let negative = self.with_constant(Pure::SLt, a[1], 0);
        (self.negated_if(negative, a), negative)
    }

    fn wide_shift(&mut self, op: Pure, [low, high]: Wide, amount: Value) -> Wide {
        let far = self.with_constant(Pure::And, amount, 64);
        let (far, zero) = (self.with_constant(Pure::Ne, far, 0), self.f.constant(Ty::I64, 0));
        if op == Pure::Shl {
            let near = [self.op(op, &[low, amount]), self.funnel_shift([high, low, amount], op)];
            return self.choose(far, [zero, near[0]], near);
        }
        let near =
            [self.funnel_shift([high, low, amount], Pure::LShr), self.op(op, &[high, amount])];
        let fill = if op == Pure::AShr { self.with_constant(op, high, 63) } else { zero };
        self.choose(far, [near[1], fill], near)
    }

    /// The zeros that `count` finds in `first`, and in `second` if that is all zeros.
    fn count_zeros(&mut self, count: Pure, first: Value, second: Value) -> Value {
        let counts = [first, second].map(|half| self.op(count, &[half]));
        let choice =
            [self.with_constant(Pure::Eq, first, 0), self.op(Pure::Add, &counts), counts[0]];
        self.op(Pure::Select, &choice)
    }

    /// The quotient and the remainder, by long division. The quotient's bits enter from below as the
    /// dividend's leave at the top.
    fn wide_divide(&mut self, dividend: Wide, divisor: Wide) -> [Wide; 2] {
        let [zero, one, bits] = [0, 1, 128].map(|number| self.f.constant(Ty::I64, number));
        let (step, after) = (self.f.add_block(), self.f.add_block());
        let [left, low, high, rest_low, rest_high] =
            [(); 5].map(|()| self.f.add_param(step, Ty::I64));
        let args = vec![bits, dividend[0], dividend[1], zero, zero];
        self.finish(Exit::Jump(Edge { target: step, args }));
        self.block = step;
        // The rest is never more than the bits taken so far, so doubling it loses none.
        let pairs = [[low, zero], [high, low], [rest_low, high], [rest_high, rest_low]];
        let [low, high, rest @ ..] =
            pairs.map(|[own, below]| self.funnel_shift([own, below, one], Pure::Shl));
        let (too_small, less) =
            (self.below(Pure::ULt, rest, divisor), self.wide_sub(rest, divisor));
        let (rest, bit) =
            (self.choose(too_small, rest, less), self.op(Pure::Select, &[too_small, zero, one]));
        let (low, left) = (self.op(Pure::Or, &[low, bit]), self.op(Pure::Sub, &[left, one]));
        let again = Edge { target: step, args: vec![left, low, high, rest[0], rest[1]] };
        let more = self.with_constant(Pure::Ne, left, 0);
        self.finish(Exit::Branch(more, [again, Edge::to(after)]));
        self.block = after;
        let by_zero = self.op(Pure::Or, &divisor);
        let by_zero = self.with_constant(Pure::Eq, by_zero, 0);
        [self.choose(by_zero, [zero; 2], [low, high]), rest]
    }

    /// The top 64 bits round as the whole would, once their last says whether any below are set.
    fn wide_to_float(&mut self, a: Wide, ty: Ty) -> Value {
        let (zeros, bits) = (self.count_zeros(Pure::Clz, a[1], a[0]), self.f.constant(Ty::I64, 64));
        let [below, top] = self.wide_shift(Pure::Shl, a, zeros);
        let any = self.with_constant(Pure::UMin, below, 1);
        let (top, power) = (self.op(Pure::Or, &[top, any]), self.op(Pure::Sub, &[bits, zeros]));
        let convert = Op::Pure(Pure::Convert(Conversion::plain(Number::Unsigned, Number::Float)));
        let operands =
            [self.emit(convert, ty.max(Ty::I32), &[top]), self.resize(power, Ty::I32, Pure::SExt)];
        let number = self.math("ldexp", &operands);
        self.resize_float(number, ty)
    }

    /// The wrapped result of `uadd`, `smul` or their kin, and whether the exact one differs.
    fn wide_checked(&mut self, operation: &str, a: Wide, b: Wide) -> Option<(Wide, Value)> {
        let zero = [self.f.constant(Ty::I64, 0); 2];
        let (result, should, less) = match operation {
            "uadd" => (self.wide_add(a, b), self.f.constant(Ty::Bool, 0), Pure::ULt),
            "usub" => (self.wide_sub(a, b), self.below(Pure::ULt, zero, b), Pure::ULt),
            "sadd" => (self.wide_add(a, b), self.below(Pure::SLt, b, zero), Pure::SLt),
            "ssub" => (self.wide_sub(a, b), self.below(Pure::SLt, zero, b), Pure::SLt),
            "umul" => return Some(self.wide_mul(a, b)),
            "smul" => {
                let [(a, a_negative), (b, b_negative)] = [a, b].map(|it| self.magnitude(it));
                let ((size, lost), negative) =
                    (self.wide_mul(a, b), self.op(Pure::Xor, &[a_negative, b_negative]));
                let [most, least] = [[u64::MAX, u64::MAX >> 1], [0, 1 << 63]]
                    .map(|halves| halves.map(|bits| self.f.constant(Ty::I64, bits)));
                let limit = self.choose(negative, least, most);
                let beyond = self.below(Pure::ULt, limit, size);
                return Some((self.negated_if(negative, size), self.op(Pure::Or, &[lost, beyond])));
            }
            _ => return None,
        };
        // `should` says whether the exact result is less than `a`.
        let did = self.below(less, result, a);
        Some((result, self.op(Pure::Xor, &[should, did])))
    }
}
