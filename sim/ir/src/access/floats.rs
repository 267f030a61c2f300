//! Bounds on floating-point expressions, for the indices that are rounded from them.
//!
//! Rounding keeps order, so an operation that is monotone in each operand has its extremes at the
//! ends of their ranges.

use super::case::{Case, Step};
use super::expression::{Id, Node};
use super::form::Form;
use super::summary::Cause;
use crate::ir::{Conversion, Number, Pure, evaluate, to_float};

/// The bits of the least and the greatest value. No value is NaN.
type Ends = [u64; 2];

impl Case<'_, '_> {
    /// The integers that `id`, a conversion from floating point, can give.
    pub(super) fn rounded(&mut self, id: Id, conversion: Conversion) -> Step<Form> {
        let expression = self.expression(id);
        let (operand, signed) = (expression.operands()[0], conversion.to == Number::Signed);
        let Some(ends) = self.float_ends(operand)? else { return Ok(self.unknown(id, signed)) };
        let [least, most] = ends.map(|end| {
            let bits = evaluate(
                Pure::Convert(conversion),
                expression.ty,
                self.expression(operand).ty,
                [end, 0, 0],
            );
            if signed { i128::from(expression.ty.signed(bits)) } else { i128::from(bits) }
        });
        self.note_cause(Cause::NotLinear, id);
        Ok(self.any(least, most))
    }

    pub(super) fn float_ends(&mut self, id: Id) -> Step<Option<Ends>> {
        let ty = self.expression(id).ty;
        let candidates = self.nested(|case| case.extremes(id))?;
        if candidates.iter().any(|&bits| !to_float(ty, bits).is_finite()) {
            return Ok(None);
        }
        let order = |a: &u64, b: &u64| to_float(ty, *a).total_cmp(&to_float(ty, *b));
        let all = candidates.iter().copied();
        Ok(all.clone().min_by(order).zip(all.max_by(order)).map(Ends::from))
    }

    /// Values among which are the least and the greatest of `id`. None if they are not known.
    fn extremes(&mut self, id: Id) -> Step<Vec<u64>> {
        use Pure::*;
        let expression = self.expression(id);
        let Node::Pure(op, [a, b, c]) = expression.node else { return self.exact_bits(id) };
        let from = self.expression(a).ty;
        let mut operands = [[0; 2]; 3];
        match op {
            Convert(Conversion {
                from: read @ (Number::Signed | Number::Unsigned),
                to: Number::Float,
                ..
            }) => {
                let number = self.number(a, read == Number::Signed)?;
                let (least, most) = self.ends(&number);
                let (lowest, highest) = super::case::numbers(from, read == Number::Signed);
                operands[0] =
                    [least, most].map(|end| end.clamp(lowest, highest) as u64 & from.mask());
            }
            Select => {
                let sides = self.float_ends(b)?.zip(self.float_ends(c)?);
                return Ok(sides.map_or(Vec::new(), |(yes, no)| [yes, no].concat()));
            }
            Convert(Conversion { to: Number::Float, .. })
            | FAdd
            | FSub
            | FMul
            | FDiv
            | Fma
            | FlushedAdd
            | Flushed(crate::ir::Exact::Fma, _)
            | FNeg
            | FAbs
            | FMin
            | FMax
            | FLeast
            | FMost
            | Flush
            | Sqrt
            | Floor
            | Ceil
            | FTrunc
            | Rint => {
                for (ends, &operand) in operands.iter_mut().zip(expression.operands()) {
                    let Some(known) = self.float_ends(operand)? else { return Ok(Vec::new()) };
                    *ends = known;
                }
            }
            _ => return self.exact_bits(id),
        }
        let spans_zero =
            |[low, high]: Ends| to_float(from, low) <= 0.0 && to_float(from, high) >= 0.0;
        if op == FDiv && spans_zero(operands[1]) {
            return Ok(Vec::new());
        }
        let corner = |corner: usize| std::array::from_fn(|at| operands[at][corner >> at & 1]);
        let corners =
            (0..1 << op.arity()).map(|index| evaluate(op, expression.ty, from, corner(index)));
        Ok(corners.chain((op == FAbs && spans_zero(operands[0])).then_some(0)).collect())
    }

    fn exact_bits(&mut self, id: Id) -> Step<Vec<u64>> {
        let form = self.value(id)?;
        let bits =
            |single| self.group.comparator.pin(single) as u64 & self.expression(id).ty.mask();
        Ok(self.space.single(&form).map(bits).into_iter().collect())
    }
}
