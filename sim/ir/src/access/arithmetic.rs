//! Integer operations on linear forms.

use super::affine::MAX_FACTOR;
use super::case::{Case, Step, numbers};
use super::expression::Id;
use super::form::{Form, gcd};
use super::polytope::Interval;
use super::summary::Cause;
use crate::ir::{Pure, Ty, evaluate};

/// A factor, divisor or shift with no more values than this gets a case for each.
const MAX_ENUMERATED: i128 = 32;

impl Case<'_, '_> {
    pub(super) fn sum(&mut self, a: Id, b: Id, sign: i128) -> Step<Form> {
        Ok(self.value(a)?.plus(&self.value(b)?, sign))
    }

    /// The value of `form`, which is part of `id`, if it has one or can be given a case for each.
    pub(super) fn settle(&mut self, form: &Form, id: Id) -> Step<Option<i128>> {
        let comparator = self.group.comparator;
        let range = self.space.range(form);
        if comparator.at_most(range.high, range.low) {
            return Ok(Some(comparator.pin(range.low)));
        }
        let step = form.terms.divisor();
        let few = self.expression(id).data.is_none()
            && comparator.less(range.extent(), MAX_ENUMERATED * step);
        if !few || !self.may_choose() {
            return Ok(None);
        }
        let (mut value, last) = (comparator.pin(range.low), comparator.pin(range.high));
        while value < last && self.choose() == Some(false) {
            value += step;
        }
        self.space.confine(form, Interval::new(value, value))?;
        Ok(Some(value))
    }

    pub(super) fn product(&mut self, id: Id, a: Id, b: Id) -> Step<Form> {
        let (left, right) = (self.value(a)?, self.value(b)?);
        self.multiply(id, left, right)
    }

    pub(super) fn multiply(&mut self, id: Id, mut left: Form, mut right: Form) -> Step<Form> {
        let (comparator, ty) = (self.group.comparator, self.expression(id).ty);
        let is_fixed = |form: &Form| form.terms.len() == 0 && form.constant.fixed().is_some();
        let extent = |form: &Form| self.space.range(form).extent();
        if !is_fixed(&right) && (is_fixed(&left) || comparator.less(extent(&left), extent(&right)))
        {
            (left, right) = (right, left);
        }
        if let Some(factor) = self.settle(&right, id)? {
            return Ok(left.times(ty.signed(factor as u64).into()));
        }
        self.note_cause(Cause::NotLinear, id);
        let [(a, b), (c, d)] = [left, right].map(|form| self.ends(&form));
        let corners = [(a, c), (a, d), (b, c), (b, d)]
            .map(|(x, y)| x.saturating_mul(y).clamp(-(1 << 100), 1 << 100));
        let (least, most) =
            corners.iter().fold((corners[0], corners[0]), |(l, m), &c| (l.min(c), m.max(c)));
        Ok(self.within(Interval::new(least, most), id))
    }

    pub(super) fn shift(&mut self, id: Id, op: Pure, a: Id, b: Id) -> Step<Form> {
        let bits = i128::from(self.expression(id).ty.bits());
        let amount = self.value(b)?;
        let amount = self.divide(&amount, bits)?.1;
        let form = if op == Pure::Shl { self.value(a)? } else { self.number(a, op == Pure::AShr)? };
        match self.settle(&amount, b)? {
            Some(amount) if op == Pure::Shl => Ok(form.times(1 << amount.clamp(0, bits - 1))),
            Some(amount) => Ok(self.divide(&form, 1 << amount.clamp(0, bits - 1))?.0),
            None if op == Pure::Shl => {
                let (least, most) = self.ends(&amount);
                let factor = self.any(1 << least.clamp(0, bits), 1 << most.clamp(0, bits));
                self.multiply(id, form, factor)
            }
            None => Ok(self.towards_zero(&form, id)),
        }
    }

    /// A new value between `form` and zero.
    fn towards_zero(&mut self, form: &Form, id: Id) -> Form {
        self.note_cause(Cause::NotLinear, id);
        let (comparator, range) = (self.group.comparator, self.space.range(form));
        self.any(comparator.min(range.low, 0.into()), comparator.max(range.high, 0.into()))
    }

    pub(super) fn division(&mut self, id: Id, op: Pure, a: Id, b: Id) -> Step<Form> {
        let signed = matches!(op, Pure::SDiv | Pure::SRem);
        let wants_quotient = matches!(op, Pure::UDiv | Pure::SDiv);
        let (dividend, divisor) = (self.number(a, signed)?, self.number(b, signed)?);
        let known = match self.settle(&divisor, b)? {
            Some(0) => return Ok(if wants_quotient { Form::constant(0) } else { dividend }),
            Some(known) => self.sign(&dividend, a)?.map(|sign| (known, sign)),
            None => None,
        };
        let Some((divisor, sign)) = known else {
            return Ok(self.rough_division(id, &dividend, &divisor, wants_quotient));
        };
        let (quotient, remainder) = self.divide(&dividend.times(sign), divisor.abs())?;
        Ok(if wants_quotient {
            quotient.times(sign * divisor.signum())
        } else {
            remainder.times(sign)
        })
    }

    /// 1 if `form` is never negative in this case, and -1 if it is never positive.
    fn sign(&mut self, form: &Form, id: Id) -> Step<Option<i128>> {
        let (comparator, range) = (self.group.comparator, self.space.range(form));
        if comparator.at_most(0, range.low) {
            return Ok(Some(1));
        }
        if comparator.at_most(range.high, 0) {
            return Ok(Some(-1));
        }
        let choice = self.expression(id).data.is_none().then(|| self.choose());
        let Some(natural) = choice.flatten() else { return Ok(None) };
        self.space.require(&if natural { form.clone() } else { (-form).shifted(-1) })?;
        Ok(Some(if natural { 1 } else { -1 }))
    }

    fn rough_division(
        &mut self,
        id: Id,
        dividend: &Form,
        divisor: &Form,
        wants_quotient: bool,
    ) -> Form {
        self.note_cause(Cause::NotLinear, id);
        let ((low, high), (smallest, largest)) = (self.ends(dividend), self.ends(divisor));
        let size = high.max(-low);
        let (least, most) = match (wants_quotient, smallest > 0) {
            (true, true) => {
                ((low / smallest).min(low / largest), (high / smallest).max(high / largest))
            }
            (true, false) if smallest == 0 => (low.min(0), high.max(0)),
            (true, false) => (-size, size),
            (false, true) => (low.clamp(1 - largest, 0), high.clamp(0, largest - 1)),
            (false, false) => (low.min(0), high.max(0)),
        };
        self.any(least, most)
    }

    /// The quotient, rounded down, and the remainder by a positive `divisor`.
    pub(super) fn divide(&mut self, form: &Form, divisor: i128) -> Step<(Form, Form)> {
        let comparator = self.group.comparator;
        let whole = form.terms.map(|_, c| if c % divisor == 0 { c / divisor } else { 0 });
        let whole = Form { constant: 0.into(), terms: whole };
        let rest = form.clone().plus(&whole, -divisor);
        if rest.constant.fixed().is_none() {
            let grid = self.group.launch.range().grid();
            self.group.wanted.update(|periods| periods.with(rest.constant, divisor, grid));
        }
        let range = self.space.range(&rest);
        let (first, last) =
            (comparator.floor(range.low, divisor), comparator.floor(range.high, divisor));
        if comparator.at_most(last, first) {
            return Ok((whole.shifted(first), rest.shifted(-first * divisor)));
        }
        if divisor > MAX_FACTOR || comparator.less(1 << 66, comparator.max(last, -first)) {
            let (least, most) = numbers(Ty::I64, true);
            let fits = comparator.at_most(least, first) && comparator.at_most(last, most);
            let quotient = if fits { self.any(first, last) } else { self.any(least, most) };
            return Ok((whole + &quotient, self.any(0, divisor - 1)));
        }
        // The remainder moves in steps of what divides both the divisor and every term.
        let step = gcd(rest.terms.divisor(), divisor);
        let steps = Form {
            constant: comparator.floor(rest.constant, step),
            terms: rest.terms.map(|_, c| c / step),
        };
        let (spare, period) = (rest.constant - steps.constant * step, divisor / step);
        let known = self.divisions.iter().find(|known| known.0 == steps && known.1 == period);
        let (quotient, remainder) = match known {
            Some(known) => (known.2, known.3),
            None => {
                let quotient = self.space.add(Interval::new(first, last));
                let remainder = self.space.add(Interval::new(0, period - 1));
                let error = steps.clone().plus(&Form::variable(quotient), -period)
                    - &Form::variable(remainder);
                self.space.confine(&error, Interval::new(0, 0))?;
                self.divisions.push((steps, period, quotient, remainder));
                (quotient, remainder)
            }
        };
        Ok((
            whole + &Form::variable(quotient),
            Form::variable(remainder).times(step).shifted(spare),
        ))
    }

    pub(super) fn extreme(&mut self, id: Id, op: Pure, a: Id, b: Id) -> Step<Form> {
        let signed = matches!(op, Pure::SMin | Pure::SMax);
        let (a, b) = (self.number(a, signed)?, self.number(b, signed)?);
        self.least_or_most(id, a, b, matches!(op, Pure::SMin | Pure::UMin))
    }

    pub(super) fn least_or_most(&mut self, id: Id, a: Form, b: Form, least: bool) -> Step<Form> {
        if let Some(sign) = self.sign(&(b.clone() - &a), id)? {
            return Ok(if (sign > 0) == least { a } else { b });
        }
        let (comparator, first, second) =
            (self.group.comparator, self.space.range(&a), self.space.range(&b));
        let pick = |x, y| if least { comparator.min(x, y) } else { comparator.max(x, y) };
        let result = self.any(pick(first.low, second.low), pick(first.high, second.high));
        for operand in [a, b] {
            self.space.require(&(operand - &result).times(if least { 1 } else { -1 }))?;
        }
        Ok(result)
    }

    /// An operation with no linear form: exact if each operand has one value.
    pub(super) fn other(&mut self, id: Id, op: Pure) -> Step<Form> {
        let expression = self.expression(id);
        if expression.data.is_none()
            && let Some(operands) = self.operand_bits(id)?
        {
            let from = self.expression(expression.operands()[0]).ty;
            return Ok(Form::constant(i128::from(evaluate(op, expression.ty, from, operands))));
        }
        match op {
            Pure::UMulHi | Pure::SMulHi if expression.ty < Ty::I64 => {
                self.high_half(id, op == Pure::SMulHi)
            }
            Pure::Clz | Pure::Ctz | Pure::Popcount => {
                self.note_cause(Cause::NotLinear, id);
                Ok(self.any(0, i128::from(expression.ty.bits())))
            }
            _ => self.saturating(id, op),
        }
    }

    /// Libraries divide by multiplying with a reciprocal.
    fn high_half(&mut self, id: Id, signed: bool) -> Step<Form> {
        let expression = self.expression(id);
        let a = self.number(expression.operands()[0], signed)?;
        let b = self.number(expression.operands()[1], signed)?;
        let Some((form, factor)) = [(&a, &b), (&b, &a)]
            .into_iter()
            .find_map(|(form, factor)| Some((form, self.space.single(factor)?)))
        else {
            return Ok(self.unknown(id, signed));
        };
        let mut product = form.times(self.group.comparator.pin(factor));
        if product.terms.largest() > MAX_FACTOR {
            return Ok(self.unknown(id, signed));
        }
        product.constant = self.group.comparator.tame(product.constant);
        Ok(self.divide(&product, 1 << expression.ty.bits())?.0)
    }

    fn operand_bits(&mut self, id: Id) -> Step<Option<[u64; 3]>> {
        let mut singles = Vec::new();
        for &operand in self.expression(id).operands() {
            let form = self.value(operand)?;
            let Some(single) = self.space.single(&form) else { return Ok(None) };
            singles.push((single, self.expression(operand).ty));
        }
        let bits = |&(single, ty): &(_, Ty)| self.group.comparator.pin(single) as u64 & ty.mask();
        Ok(Some(std::array::from_fn(|at| singles.get(at).map_or(0, bits))))
    }

    /// The operations that stop at the ends of their type.
    fn saturating(&mut self, id: Id, op: Pure) -> Step<Form> {
        use crate::ir::{Conversion, Number};
        let operands = self.expression(id).operands();
        let (signed, exact) = match op {
            Pure::UAddSat | Pure::SAddSat | Pure::USubSat | Pure::SSubSat => {
                let signed = matches!(op, Pure::SAddSat | Pure::SSubSat);
                let sign = if matches!(op, Pure::UAddSat | Pure::SAddSat) { 1 } else { -1 };
                (
                    signed,
                    self.number(operands[0], signed)?
                        .plus(&self.number(operands[1], signed)?, sign),
                )
            }
            Pure::Convert(Conversion { to: Number::Float, .. }) => {
                return Ok(self.unknown(id, true));
            }
            Pure::Convert(conversion @ Conversion { from: Number::Float, .. }) => {
                return self.rounded(id, conversion);
            }
            Pure::Convert(Conversion { from, to, .. }) => {
                (to == Number::Signed, self.number(operands[0], from == Number::Signed)?)
            }
            _ => return Ok(self.unknown(id, true)),
        };
        let (least, most) = numbers(self.expression(id).ty, signed);
        let raised = self.least_or_most(id, exact, Form::constant(least), false)?;
        self.least_or_most(id, raised, Form::constant(most), true)
    }
}
