//! The geometric built-ins (OpenCL C 1.2, 6.12.5, and 7.5.1 for infinities and zeros).

use dovetail_ir::{Pure, Ty, Value, Values};

use super::translator::Translator;
use super::words::{Instruction, Result, malformed};

impl Translator<'_> {
    pub fn cross(&mut self, inst: Instruction) -> Result<Values> {
        let (a, b) = (self.parts(inst.word(4)?)?, self.parts(inst.word(5)?)?);
        if a.len().min(b.len()) < 3 {
            return Err(malformed("a cross product has short operands"));
        }
        let component = |index: usize| {
            let (next, last) = ((index + 1) % 3, (index + 2) % 3);
            let products = [[a[next], b[last]], [a[last], b[next]]];
            let products = products.map(|factors| self.op(Pure::FMul, &factors));
            let zero = self.f.constant(self.f[a[0]].ty, 0);
            if index < 3 { self.op(Pure::FSub, &products) } else { zero }
        };
        Ok((0..a.len()).map(component).collect())
    }

    /// `length` of one operand, or `distance` of two.
    pub fn length(&mut self, inst: Instruction) -> Result<Values> {
        let mut parts = self.widened(inst.word(4)?)?;
        if let Ok(other) = inst.word(5) {
            let pairs = parts.into_iter().zip(self.widened(other)?);
            parts = pairs.map(|(a, b)| self.op(Pure::FSub, &[a, b])).collect();
        }
        let (parts, unscale) = self.rescale(parts);
        let square = self.dot(&parts, &parts);
        let length = self.op(Pure::Sqrt, &[square]);
        let length = unscale.map_or(length, |factor| self.op(Pure::FMul, &[length, factor]));
        Ok(Values::from_slice(&[self.resize_float(length, self.shape(inst)?.0)]))
    }

    pub fn normalize(&mut self, inst: Instruction) -> Result<Values> {
        let parts = self.widened(inst.word(4)?)?;
        let parts = if self.relaxed { parts } else { self.without_infinities(&parts) };
        let parts = self.rescale(parts).0;
        let square = self.dot(&parts, &parts);
        let is_zero = self.with_constant(Pure::FEq, square, 0);
        let factors = [is_zero, self.float(self.f[square].ty, 1.0), self.math("rsqrt", &[square])];
        let (factor, ty) = (self.op(Pure::Select, &factors), self.shape(inst)?.0);
        let scale = |part| {
            let scaled = self.op(Pure::FMul, &[part, factor]);
            self.resize_float(scaled, ty)
        };
        Ok(parts.into_iter().map(scale).collect())
    }

    /// The components of `id`. Halves become floats, since no one scale suits all their squares.
    fn widened(&mut self, id: u32) -> Result<Values> {
        let parts = self.parts(id)?.into_iter();
        Ok(parts.map(|part| self.resize_float(part, self.f[part].ty.max(Ty::I32))).collect())
    }

    /// If any part is infinite, those that are become 1 and the others 0, with their signs.
    fn without_infinities(&mut self, parts: &[Value]) -> Values {
        let ty = self.f[parts[0]].ty;
        let is_infinite = |part: &Value| self.compare_magnitude(Pure::FEq, *part, f64::INFINITY);
        let infinite: Values = parts.iter().map(is_infinite).collect();
        let any =
            infinite[1..].iter().fold(infinite[0], |any, one| self.op(Pure::Or, &[any, *one]));
        let [zero, one] = [0.0, 1.0].map(|number| self.float(ty, number));
        let factor = self.op(Pure::Select, &[any, zero, one]);
        let sign = self.f.constant(ty, 1 << (ty.bits() - 1));
        let replace = |(part, infinite): (&Value, Value)| {
            let unit = self.select_bits([one, *part, sign]);
            let finite = self.op(Pure::FMul, &[*part, factor]);
            self.op(Pure::Select, &[infinite, unit, finite])
        };
        parts.iter().zip(infinite).map(replace).collect()
    }

    /// `parts` times a power of two that keeps their squares in range, and its inverse.
    fn rescale(&mut self, parts: Values) -> (Values, Option<Value>) {
        if self.relaxed {
            return (parts, None);
        }
        let ty = self.f[parts[0]].ty;
        let (up, down) = if ty == Ty::I64 { (600, -520) } else { (90, -66) };
        let square = self.dot(&parts, &parts);
        let tiny = self.compare_magnitude(Pure::FLt, square, 2f64.powi(-up));
        let huge = self.compare_magnitude(Pure::FEq, square, f64::INFINITY);
        let [scale, unscale] = [1, -1].map(|sign| {
            let [up, down, one] =
                [up, down, 0].map(|power| self.float(ty, 2f64.powi(sign * power)));
            let unless_huge = self.op(Pure::Select, &[tiny, up, one]);
            self.op(Pure::Select, &[huge, down, unless_huge])
        });
        (parts.into_iter().map(|part| self.op(Pure::FMul, &[part, scale])).collect(), Some(unscale))
    }
}
