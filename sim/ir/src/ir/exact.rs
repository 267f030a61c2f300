//! Floating-point arithmetic in whole numbers, for the roundings and formats that a CPU lacks.

use super::convert::Rounding;
use super::float::{from_float, to_float};
use super::lanewise::{self, flush};
use super::ty::Ty;

/// An operation that can round in any direction. Sums and products are special cases of `Fma`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Exact {
    Fma,
    Div,
    Sqrt,
}

/// A format that is only converted to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Narrow {
    /// bfloat16, in an `I16`.
    Brain,
    /// The top 19 bits of a single-precision number, in the low bits of an `I32`.
    Tensor,
    /// Eight bits, with no infinity. What is too large becomes the largest number.
    E4m3,
    /// The same, with one more bit of exponent.
    E5m2,
}

#[derive(Clone, Copy)]
struct Format {
    exponent: u32,
    fraction: u32,
    /// The bits of the largest finite number, and of what is too large.
    largest: u64,
    overflow: u64,
}

impl Format {
    fn new(exponent: u32, fraction: u32) -> Format {
        let overflow = ((1 << exponent) - 1) << fraction;
        Format { exponent, fraction, largest: overflow - 1, overflow }
    }

    fn of(ty: Ty) -> Format {
        if ty == Ty::I64 { Format::new(11, 52) } else { Format::new(8, 23) }
    }

    fn sign(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }
}

/// `digits * 2^exponent`. The lowest digit is also set where further ones were dropped.
#[derive(Clone, Copy)]
struct Real {
    negative: bool,
    digits: u128,
    exponent: i32,
}

impl Real {
    fn of(number: f64) -> Real {
        let (biased, fraction) = (number.to_bits() >> 52 & 0x7ff, number.to_bits() % (1 << 52));
        Real {
            negative: number.is_sign_negative(),
            digits: (fraction | u64::from(biased > 0) << 52).into(),
            exponent: biased.max(1) as i32 - 1075,
        }
    }

    /// The same number, with its highest digit at `bit`.
    fn raised(self, bit: u32) -> Real {
        let shift = bit + self.digits.leading_zeros() - 127;
        Real { digits: self.digits << shift, exponent: self.exponent - shift as i32, ..self }
    }

    fn plus(self, other: Real, rounding: Rounding) -> Real {
        let (a, b) = (self.raised(125), other.raised(125));
        let size = |it: Real| (it.digits != 0, it.exponent, it.digits);
        let (large, small) = if size(a) < size(b) { (b, a) } else { (a, b) };
        let shift = large.exponent.abs_diff(small.exponent);
        let kept = small.digits.unbounded_shr(shift);
        let kept = kept | u128::from(kept.unbounded_shl(shift) != small.digits);
        match large.negative == small.negative {
            true => Real { digits: large.digits + kept, ..large },
            false if large.digits == kept => {
                Real { negative: rounding == Rounding::Down, digits: 0, exponent: 0 }
            }
            false => Real { digits: large.digits - kept, ..large },
        }
    }

    fn round(self, format: Format, rounding: Rounding) -> u64 {
        let sign = if self.negative { format.sign() } else { 0 };
        let Some(top) = self.digits.checked_ilog2() else { return sign };
        let lowest = 2 - (1 << (format.exponent - 1)) - format.fraction as i32;
        let unit = (self.exponent + top as i32 - format.fraction as i32).max(lowest);
        let dropped = (unit - self.exponent).clamp(0, 128) as u32;
        let kept = self.digits.unbounded_shr(dropped) << (self.exponent - unit).max(0);
        let rest = self.digits.unbounded_shl(128 - dropped);
        let outwards = rounding == if self.negative { Rounding::Down } else { Rounding::Up };
        let grows = match rounding {
            Rounding::Nearest => rest | kept & 1 > 1 << 127,
            _ => outwards && rest != 0,
        };
        let bits = (((unit - lowest) as u64) << format.fraction) + kept as u64 + u64::from(grows);
        let overflows = bits > format.largest && (outwards || rounding == Rounding::Nearest);
        sign | if overflows { format.overflow } else { bits.min(format.largest) }
    }
}

impl Exact {
    pub(super) fn arity(self) -> usize {
        3 - self as usize
    }

    pub(super) fn apply_flushed(self, rounding: Rounding, operands: [u64; 3]) -> u64 {
        let [a, b, c] = operands.map(|bits| bits as u32);
        let plain = |[a, b, c]: [f32; 3]| {
            f32::from_bits(
                self.apply(rounding, Ty::I32, [a, b, c].map(|it| it.to_bits().into())) as u32
            )
        };
        u64::from(match (self, rounding) {
            (Exact::Fma, Rounding::Nearest) => {
                lanewise::flushed(a, b, c, |[a, b, c]| a.mul_add(b, c))
            }
            (Exact::Sqrt, _) => plain([f32::from_bits(flush(a)); 3]).to_bits(),
            _ => lanewise::flushed(a, b, c, plain),
        })
    }

    /// For single or double precision.
    pub(super) fn apply(self, rounding: Rounding, ty: Ty, operands: [u64; 3]) -> u64 {
        let [x, y, z] = operands.map(|bits| to_float(ty, bits));
        let [a, b, c] = [x, y, z].map(|number| Real::of(number).raised(52));
        let negative = a.negative != b.negative;
        let is_plain = |number: f64| number.is_finite() && number != 0.0;
        let result = match self {
            Exact::Fma if x.is_finite() && y.is_finite() && z.is_finite() => {
                let exponent = a.exponent + b.exponent;
                Real { negative, digits: a.digits * b.digits, exponent }.plus(c, rounding)
            }
            Exact::Div if is_plain(x) && is_plain(y) => {
                let a = a.raised(120);
                let digits = (a.digits / b.digits) | u128::from(!a.digits.is_multiple_of(b.digits));
                Real { negative, digits, exponent: a.exponent - b.exponent }
            }
            Exact::Sqrt if is_plain(x) && x > 0.0 => {
                let a = a.raised(120 + a.exponent.rem_euclid(2) as u32);
                let root = a.digits.isqrt();
                let digits = root | u128::from(root * root != a.digits);
                Real { digits, exponent: a.exponent / 2, ..a }
            }
            Exact::Fma => return from_float(ty, x.mul_add(y, z)),
            Exact::Div => return from_float(ty, x / y),
            Exact::Sqrt => return from_float(ty, x.sqrt()),
        };
        result.round(Format::of(ty), rounding)
    }
}

impl Narrow {
    /// A NaN gives all bits but the sign.
    pub(super) fn apply(self, rounding: Rounding, number: f64) -> u64 {
        let format = match self {
            Narrow::Brain => Format::new(8, 7),
            Narrow::Tensor => Format::new(8, 10),
            Narrow::E4m3 => Format { largest: 0x7e, overflow: 0x7e, ..Format::new(4, 3) },
            Narrow::E5m2 => Format { overflow: 0x7b, ..Format::new(5, 2) },
        };
        match number {
            _ if number.is_nan() => format.sign() - 1,
            f64::INFINITY => format.overflow,
            f64::NEG_INFINITY => format.sign() | format.overflow,
            _ => Real::of(number).round(format, rounding),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn rounding_to_nearest_agrees_with_the_processor(x: f64, y: f64, z: f64, cancels: bool) {
            let z = if cancels { -(x * y) } else { z };
            let expected = [x.mul_add(y, z), x / y, x.sqrt()];
            for (op, expected) in [Exact::Fma, Exact::Div, Exact::Sqrt].into_iter().zip(expected) {
                let bits = op.apply(Rounding::Nearest, Ty::I64, [x, y, z].map(f64::to_bits));
                prop_assert!(bits == expected.to_bits() || expected.is_nan(), "{op:?}");
            }
        }
    }
}
