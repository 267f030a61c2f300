//! The most used maths functions in single precision, without branches, so that they vectorise.
//!
//! They work in double precision with an error below 1e-9 before the last rounding. Each gives NaN
//! for what it does not cover, and the general function then decides.

use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_10, LOG2_E, LOG10_2, PI, SQRT_2};

/// Adding this rounds to a whole number, and leaves it in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// Calls `$with!` on the names of them all.
#[macro_export]
macro_rules! with_quick_maths {
    ($with:ident) => {
        $with!(exp, exp2, exp10, log, log2, log10, pow, powr, sin, cos, tanh, rsqrt, round)
    };
}
pub use with_quick_maths;

#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for index in (0..N - 1).rev() {
        sum = sum * x + coefficients[index];
    }
    sum
}

/// `1 / n!` for `n = first, first + step, ...`
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut terms, mut term, mut n) = ([0.0; N], 1.0, 0);
    while n < first + N * step {
        if n >= first && (n - first).is_multiple_of(step) {
            terms[(n - first) / step] = term;
        }
        n += 1;
        term /= n as f64;
    }
    terms
}

#[inline(always)]
fn two_to(x: f64) -> f64 {
    let x = x.clamp(-200.0, 200.0);
    let rounded = x + ROUNDER;
    let power = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    polynomial((x - (rounded - ROUNDER)) * LN_2, const { inverse_factorials::<9>(0, 1) }) * power
}

#[inline(always)]
fn binary_log(x: f32) -> f64 {
    const ODD: [f64; 8] =
        [1.0, 1.0 / 3.0, 0.2, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0, 1.0 / 15.0];
    let bits = f64::from(x).to_bits();
    let biased = bits.wrapping_add(2f64.to_bits() - SQRT_2.to_bits()) >> 52;
    let significand = f64::from_bits(bits.wrapping_sub(biased << 52).wrapping_add(1f64.to_bits()));
    let exponent = f64::from_bits(ROUNDER.to_bits() | biased) - (ROUNDER + 1023.0);
    let s = (significand - 1.0) / (significand + 1.0);
    let log = exponent + 2.0 * LOG2_E * s * polynomial(s * s, ODD);
    if (x > 0.0) & (x < f32::INFINITY) { log } else { f64::NAN }
}

/// The sine of `x + shift * pi`.
#[inline(always)]
fn sine(x: f32, shift: f64) -> f32 {
    const PI_HIGH: f64 = f64::from_bits(PI.to_bits() >> 24 << 24);
    const PI_LOW: f64 = PI - PI_HIGH + 1.224_646_799_147_353_2e-16;
    let rounded = f64::from(x) * FRAC_1_PI + shift + ROUNDER;
    let turns = rounded - ROUNDER - shift;
    let rest = f64::from(x) - turns * PI_HIGH - turns * PI_LOW;
    let sine = rest * polynomial(-rest * rest, const { inverse_factorials::<7>(1, 2) });
    if x.abs() < 1e5 {
        f64::from_bits(sine.to_bits() ^ rounded.to_bits() << 63) as f32
    } else {
        f32::NAN
    }
}

macro_rules! functions {
    ($($name:ident($x:ident, $y:pat) = $value:expr;)*) => {$(
        /// The function of this name. One with a single operand ignores the second.
        #[inline(always)]
        pub fn $name($x: f32, $y: f32) -> f32 {
            ($value) as f32
        }
    )*};
}

functions! {
    exp(x, _) = two_to(f64::from(x) * LOG2_E);
    exp2(x, _) = two_to(x.into());
    exp10(x, _) = two_to(f64::from(x) * LOG2_10);
    log(x, _) = binary_log(x) * LN_2;
    log2(x, _) = binary_log(x);
    log10(x, _) = binary_log(x) * LOG10_2;
    pow(x, y) = two_to(binary_log(x) * f64::from(y));
    powr(x, y) = two_to(binary_log(x) * f64::from(y));
    sin(x, _) = f64::from(sine(x, 0.0));
    cos(x, _) = f64::from(sine(x, 0.5));
    rsqrt(x, _) = 1.0 / f64::from(x).sqrt();
    round(x, _) = (f64::from(x) + 0.5f64.copysign(x.into())).trunc();
    tanh(x, _) = {
        let grown = two_to(f64::from(x) * (2.0 * LOG2_E));
        if x.abs() < 1e-5 { x.into() } else { (grown - 1.0) / (grown + 1.0) }
    };
}
