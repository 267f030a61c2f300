//! Bitwise operations on linear forms. A run of bits is a remainder of a quotient.

use super::case::{Case, Step};
use super::expression::Id;
use super::form::Form;
use super::summary::Cause;
use crate::ir::{Pure, Ty};

/// A mask with more runs of ones, and of zeros, gives only a range.
const MAX_RUNS: u32 = 3;

fn runs(mask: u64) -> u32 {
    (mask & !(mask << 1)).count_ones()
}

impl Case<'_, '_> {
    pub(super) fn bitwise(&mut self, id: Id, op: Pure, a: Id, b: Id) -> Step<Form> {
        let (left, right) = (self.value(a)?, self.value(b)?);
        let mut common = self.common_bits(id, &left, &right)?;
        if common.is_none() && self.settle(&right, id)?.is_some() {
            common = self.common_bits(id, &left, &right)?;
        }
        let Some(common) = common else {
            return self.rough_bitwise(id, op, a, b);
        };
        Ok(match op {
            Pure::And => common,
            Pure::Or => (left + &right) - &common,
            _ => (left + &right).plus(&common, -2),
        })
    }

    /// `left & right`, where it is exactly a form.
    fn common_bits(&mut self, id: Id, left: &Form, right: &Form) -> Step<Option<Form>> {
        let (comparator, ty) = (self.group.comparator, self.expression(id).ty);
        let sides = [(left, right), (right, left)];
        let lies_below = |(high, low): &(&Form, &Form)| {
            let numbers =
                high.constant.slope.into_iter().chain([high.constant.here, high.terms.divisor()]);
            let zeros = numbers.fold(0, |all, number| all | number).trailing_zeros().min(64);
            let range = self.space.range(low);
            comparator.at_most(0, range.low) && comparator.less(range.high, 1 << zeros)
        };
        if sides.iter().any(lies_below) {
            return Ok(Some(Form::constant(0)));
        }
        let singles = sides.map(|(form, mask)| self.space.single(mask).map(|mask| (form, mask)));
        let steadiest =
            singles.into_iter().flatten().min_by_key(|(_, mask)| mask.fixed().is_none());
        let Some((form, mask)) = steadiest else { return Ok(None) };
        let mask = comparator.pin(mask) as u64 & ty.mask();
        if let (true, Some(single)) = (runs(mask) > 1, self.space.single(form)) {
            return Ok(Some(Form::constant(i128::from(comparator.pin(single) as u64 & mask))));
        }
        let opposite = !mask & ty.mask();
        Ok(match runs(mask).min(runs(opposite)) {
            fewest if fewest > MAX_RUNS => None,
            fewest if fewest == runs(mask) => Some(self.masked(form, mask, ty)?),
            _ => Some(form.clone() - &self.masked(form, opposite, ty)?),
        })
    }

    fn masked(&mut self, form: &Form, mut mask: u64, ty: Ty) -> Step<Form> {
        let mut sum = Form::constant(0);
        while mask != 0 {
            let start = mask.trailing_zeros();
            let len = (mask >> start).trailing_ones();
            let mut field = self.divide(form, 1 << start)?.0;
            if start + len < ty.bits() {
                field = self.divide(&field, 1 << len)?.1;
            }
            sum = sum.plus(&field, 1 << start);
            mask &= (u128::MAX << (start + len)) as u64;
        }
        Ok(sum)
    }

    /// Only the bits that the smaller operand has are in doubt.
    fn rough_bitwise(&mut self, id: Id, op: Pure, a: Id, b: Id) -> Step<Form> {
        self.note_cause(Cause::NotLinear, id);
        let comparator = self.group.comparator;
        let (left, right) = (self.number(a, false)?, self.number(b, false)?);
        let highs = [&left, &right].map(|form| self.space.range(form).high);
        let (larger, most) =
            if comparator.less(highs[0], highs[1]) { (right, highs[0]) } else { (left, highs[1]) };
        let most = comparator
            .max(comparator.min(most, i128::from(self.expression(id).ty.mask()).into()), 0.into());
        if op == Pure::And {
            return Ok(self.any(0, most));
        }
        let doubt = (comparator.pin(most) as u128 + 1).next_power_of_two() as i128;
        let sure = self.divide(&larger, doubt)?.0;
        Ok(self.any(0, doubt - 1).plus(&sure, doubt))
    }
}
