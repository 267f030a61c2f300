//! Conversions between numbers (OpenCL C 1.2, 6.2.3). Those to an integer always saturate.

use std::cmp::Ordering;

use super::float::{from_float, to_float};
use super::ty::Ty;

/// How bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Number {
    Signed,
    Unsigned,
    Float,
}

/// Where a number goes that the target cannot hold exactly. A tie goes to the even one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
}

/// The widths are those of the operand and of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Conversion {
    /// How the operand is read.
    pub from: Number,
    /// How the result is written.
    pub to: Number,
    /// Of no account between integers.
    pub rounding: Rounding,
}

impl Conversion {
    /// The conversion that a cast makes.
    pub const fn plain(from: Number, to: Number) -> Conversion {
        let rounding = if matches!(to, Number::Float) { Rounding::Nearest } else { Rounding::Zero };
        Conversion { from, to, rounding }
    }

    pub(super) fn apply(self, ty: Ty, from: Ty, bits: u64) -> u64 {
        let whole = match self.from {
            Number::Signed => i128::from(from.signed(bits)),
            Number::Unsigned => i128::from(bits),
            Number::Float => {
                let number = to_float(from, bits);
                match (self.to, self.rounding) {
                    (Number::Float, _) => {
                        let near = from_float(ty, number);
                        return self.direct(ty, near, to_float(ty, near).partial_cmp(&number));
                    }
                    (_, Rounding::Nearest) => number.round_ties_even() as i128,
                    (_, Rounding::Zero) => number as i128,
                    (_, Rounding::Up) => number.ceil() as i128,
                    (_, Rounding::Down) => number.floor() as i128,
                }
            }
        };
        let largest = i128::from(ty.mask());
        match self.to {
            Number::Signed => whole.clamp(-largest / 2 - 1, largest / 2) as u64,
            Number::Unsigned => whole.clamp(0, largest) as u64,
            Number::Float => {
                let number = if ty == Ty::I64 { whole as f64 } else { f64::from(whole as f32) };
                let near = from_float(ty, number);
                self.direct(ty, near, Some((to_float(ty, near) as i128).cmp(&whole)))
            }
        }
    }

    /// Moves the nearest number, which stands in `order` to the exact one, to the side asked for.
    fn direct(self, ty: Ty, near: u64, order: Option<Ordering>) -> u64 {
        let Some(order @ (Ordering::Less | Ordering::Greater)) = order else { return near };
        let negative = ty.signed(near) < 0;
        let too_large = order.is_gt() != negative;
        let wants_larger = match self.rounding {
            Rounding::Nearest => return near,
            Rounding::Zero => false,
            Rounding::Up => !negative,
            Rounding::Down => negative,
        };
        match (too_large, wants_larger) {
            (true, false) => near - 1,
            (false, true) => near + 1,
            _ => near,
        }
    }
}
