//! Arithmetic, comparisons and conversions, component by component.

use dovetail_ir::{Conversion, Math, Number, Op, Pure, Ty, Value, Values, from_float};
use spirv::Op as Spv;

use super::translator::{Translator, one};
use super::words::{Instruction, Result, malformed};

/// One component of a result of the given type, from that of up to three operands.
pub type Component<'a, 'm> = &'a dyn Fn(&mut Translator<'m>, Ty, [Value; 3]) -> Value;

impl<'m> Translator<'m> {
    pub fn float(&mut self, ty: Ty, number: f64) -> Value {
        self.f.constant(ty, from_float(ty, number))
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.with_constant(Pure::Xor, value, u64::MAX)
    }

    /// `value` cut or extended, by `extension`, to `ty`.
    pub fn resize(&mut self, value: Value, ty: Ty, extension: Pure) -> Value {
        match self.f[value].ty.cmp(&ty) {
            std::cmp::Ordering::Less => self.emit(Op::Pure(extension), ty, &[value]),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.emit(Op::Pure(Pure::Trunc), ty, &[value]),
        }
    }

    /// The nearest number of the width `ty`.
    pub fn resize_float(&mut self, value: Value, ty: Ty) -> Value {
        let conversion = Pure::Convert(Conversion::plain(Number::Float, Number::Float));
        if self.f[value].ty == ty { value } else { self.emit(Op::Pure(conversion), ty, &[value]) }
    }

    pub fn number_of(&mut self, truth: Value, ty: Ty) -> Value {
        let (yes, no) = (self.f.constant(ty, 1), self.f.constant(ty, 0));
        self.op(Pure::Select, &[truth, yes, no])
    }

    /// The result of `inst`, whose operands are `ids`. A scalar operand serves every component.
    pub fn each(
        &mut self,
        inst: Instruction,
        ids: &[u32],
        make: Component<'_, 'm>,
    ) -> Result<Values> {
        let (ty, count) = self.shape(inst)?;
        let operands = ids.iter().map(|id| self.parts(*id)).collect::<Result<Vec<_>>>()?;
        let last = operands.last().ok_or_else(|| malformed("an operation has no operand"))?;
        let component = |index: usize| {
            let parts = [0, 1, 2].map(|operand| operands.get(operand).unwrap_or(last));
            make(self, ty, parts.map(|parts| parts[index.min(parts.len() - 1)]))
        };
        Ok((0..count).map(component).collect())
    }

    pub fn dot(&mut self, left: &[Value], right: &[Value]) -> Value {
        let first = self.op(Pure::FMul, &[left[0], right[0]]);
        left.iter().zip(right).skip(1).fold(first, |sum, (a, b)| self.op(Pure::Fma, &[*a, *b, sum]))
    }

    pub fn arithmetic(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let operands = inst.from(2);
        if let Some((op, swapped, negated)) = simple(inst.op) {
            let make: Component = &|t, _, mut args| {
                if swapped {
                    args.swap(0, 1);
                }
                let value = t.op(op, &args[..op.arity()]);
                if negated { t.not(value) } else { value }
            };
            return self.each(inst, operands, make).map(Some);
        }
        let shift = |op| {
            move |t: &mut Self, ty, [value, amount, _]: [Value; 3]| {
                let amount = t.resize(amount, ty, Pure::ZExt);
                t.op(op, &[value, amount])
            }
        };
        let make: Component = match inst.op {
            Spv::Dot => {
                let (left, right) = (self.parts(inst.word(2)?)?, self.parts(inst.word(3)?)?);
                return Ok(Some(one(self.dot(&left, &right))));
            }
            Spv::Any | Spv::All => {
                let op = if inst.op == Spv::Any { Pure::Or } else { Pure::And };
                let parts = self.parts(inst.word(2)?)?.into_iter();
                return Ok(parts.reduce(|a, b| self.op(op, &[a, b])).map(one));
            }
            Spv::ShiftLeftLogical => &shift(Pure::Shl),
            Spv::ShiftRightLogical => &shift(Pure::LShr),
            Spv::ShiftRightArithmetic => &shift(Pure::AShr),
            Spv::Not | Spv::LogicalNot => &|t, _, [a, ..]| t.not(a),
            Spv::SNegate => &|t, _, [a, ..]| t.negate(a),
            Spv::IsNan => &|t, _, [a, ..]| t.is_nan(a),
            Spv::IsInf => &|t, _, [a, ..]| t.compare_magnitude(Pure::FEq, a, f64::INFINITY),
            Spv::IsFinite => &|t, _, [a, ..]| t.compare_magnitude(Pure::FLt, a, f64::INFINITY),
            Spv::IsNormal => &|t, _, [a, ..]| {
                let exponent = [0, 0, -14, -126, -1022][t.f[a].ty as usize];
                let tiny = t.compare_magnitude(Pure::FLt, a, 2f64.powi(exponent));
                let finite = t.compare_magnitude(Pure::FLt, a, f64::INFINITY);
                t.op(Pure::Xor, &[finite, tiny])
            },
            Spv::SignBitSet => &|t, _, [a, ..]| t.with_constant(Pure::SLt, a, 0),
            Spv::Ordered | Spv::Unordered => &|t, _, [a, b, _]| {
                let either = [t.is_nan(a), t.is_nan(b)];
                let unordered = t.op(Pure::Or, &either);
                if inst.op == Spv::Ordered { t.not(unordered) } else { unordered }
            },
            Spv::FOrdNotEqual | Spv::LessOrGreater | Spv::FUnordEqual => &|t, _, [a, b, _]| {
                let either = [t.op(Pure::FLt, &[a, b]), t.op(Pure::FLt, &[b, a])];
                let differ = t.op(Pure::Or, &either);
                if inst.op == Spv::FUnordEqual { t.not(differ) } else { differ }
            },
            _ => return self.conversion(inst),
        };
        self.each(inst, operands, make).map(Some)
    }

    pub fn math(&mut self, name: &str, args: &[Value]) -> Value {
        let op = Pure::Math(Math::named(name).expect("the table has every name that is used here"));
        self.op(op, &args[..op.arity()])
    }

    pub fn select_bits(&mut self, [clear, set, mask]: [Value; 3]) -> Value {
        let differing = self.op(Pure::Xor, &[clear, set]);
        let flipped = self.op(Pure::And, &[differing, mask]);
        self.op(Pure::Xor, &[clear, flipped])
    }

    /// The half of `high` and `low`, joined and shifted, that `shift` moves bits into.
    pub fn funnel_shift(&mut self, [high, low, amount]: [Value; 3], shift: Pure) -> Value {
        let leftwards = shift == Pure::Shl;
        if high == low {
            let amount = if leftwards { amount } else { self.negate(amount) };
            return self.op(Pure::Rotate, &[high, amount]);
        }
        let (own, other, back) =
            if leftwards { (high, low, Pure::LShr) } else { (low, high, Pure::Shl) };
        // In two steps, since a shift by the whole width would be none.
        let steps = [self.with_constant(back, other, 1), self.not(amount)];
        let halves = [self.op(shift, &[own, amount]), self.op(back, &steps)];
        self.op(Pure::Or, &halves)
    }

    pub fn negate(&mut self, value: Value) -> Value {
        let zero = self.f.constant(self.f[value].ty, 0);
        self.op(Pure::Sub, &[zero, value])
    }

    pub fn is_nan(&mut self, value: Value) -> Value {
        let same = self.op(Pure::FEq, &[value, value]);
        self.not(same)
    }

    pub fn compare_magnitude(&mut self, op: Pure, value: Value, bound: f64) -> Value {
        let operands = [self.op(Pure::FAbs, &[value]), self.float(self.f[value].ty, bound)];
        self.op(op, &operands)
    }

    fn conversion(&mut self, inst: Instruction) -> Result<Option<Values>> {
        use Number::{Float, Signed, Unsigned};
        let (from, to) = match inst.op {
            Spv::UConvert | Spv::ConvertPtrToU | Spv::ConvertUToPtr => (Unsigned, Unsigned),
            Spv::SConvert => (Signed, Signed),
            Spv::SatConvertSToU => (Signed, Unsigned),
            Spv::SatConvertUToS => (Unsigned, Signed),
            Spv::ConvertFToU => (Float, Unsigned),
            Spv::ConvertFToS => (Float, Signed),
            Spv::ConvertUToF => (Unsigned, Float),
            Spv::ConvertSToF => (Signed, Float),
            Spv::FConvert => (Float, Float),
            _ => return Ok(None),
        };
        let notes = self.module.notes(inst.word(1)?);
        let plain = Conversion::plain(from, to);
        let conversion = Conversion { rounding: notes.rounding.unwrap_or(plain.rounding), ..plain };
        let make: Component = &|t, ty, [value, ..]| match (from, to) {
            (Unsigned, Unsigned) if !notes.saturated => t.resize(value, ty, Pure::ZExt),
            (Signed, Signed) if !notes.saturated => t.resize(value, ty, Pure::SExt),
            _ => t.emit(Op::Pure(Pure::Convert(conversion)), ty, &[value]),
        };
        self.each(inst, inst.from(2), make).map(Some)
    }
}

/// The operation, whether its operands swap, and whether its result is negated.
fn simple(op: Spv) -> Option<(Pure, bool, bool)> {
    let plain = |op| (op, false, false);
    let swapped = |op| (op, true, false);
    Some(match op {
        Spv::IAdd => plain(Pure::Add),
        Spv::ISub => plain(Pure::Sub),
        Spv::IMul => plain(Pure::Mul),
        Spv::UDiv => plain(Pure::UDiv),
        Spv::SDiv => plain(Pure::SDiv),
        Spv::UMod => plain(Pure::URem),
        Spv::SRem => plain(Pure::SRem),
        Spv::BitwiseAnd | Spv::LogicalAnd => plain(Pure::And),
        Spv::BitwiseOr | Spv::LogicalOr => plain(Pure::Or),
        Spv::BitwiseXor | Spv::LogicalNotEqual => plain(Pure::Xor),
        Spv::LogicalEqual => (Pure::Xor, false, true),
        Spv::BitCount => plain(Pure::Popcount),
        Spv::Select => plain(Pure::Select),
        Spv::FAdd => plain(Pure::FAdd),
        Spv::FSub => plain(Pure::FSub),
        Spv::FMul | Spv::VectorTimesScalar => plain(Pure::FMul),
        Spv::FDiv => plain(Pure::FDiv),
        Spv::FNegate => plain(Pure::FNeg),
        Spv::FRem => plain(Pure::Math(Math::named("fmod")?)),
        Spv::IEqual | Spv::PtrEqual => plain(Pure::Eq),
        Spv::INotEqual | Spv::PtrNotEqual => plain(Pure::Ne),
        Spv::ULessThan => plain(Pure::ULt),
        Spv::ULessThanEqual => plain(Pure::ULe),
        Spv::SLessThan => plain(Pure::SLt),
        Spv::SLessThanEqual => plain(Pure::SLe),
        Spv::UGreaterThan => swapped(Pure::ULt),
        Spv::UGreaterThanEqual => swapped(Pure::ULe),
        Spv::SGreaterThan => swapped(Pure::SLt),
        Spv::SGreaterThanEqual => swapped(Pure::SLe),
        Spv::FOrdEqual => plain(Pure::FEq),
        Spv::FOrdLessThan => plain(Pure::FLt),
        Spv::FOrdLessThanEqual => plain(Pure::FLe),
        Spv::FOrdGreaterThan => swapped(Pure::FLt),
        Spv::FOrdGreaterThanEqual => swapped(Pure::FLe),
        Spv::FUnordNotEqual => (Pure::FEq, false, true),
        Spv::FUnordLessThan => (Pure::FLe, true, true),
        Spv::FUnordLessThanEqual => (Pure::FLt, true, true),
        Spv::FUnordGreaterThan => (Pure::FLe, false, true),
        Spv::FUnordGreaterThanEqual => (Pure::FLt, false, true),
        _ => return None,
    })
}
