//! The maths built-ins (OpenCL C 1.2, 6.12.2). Each is computed in double precision by `libm`,
//! which gives the same bits on every machine, and rounded once. In single precision the commonest
//! go through [`quick_maths`] first.

use std::f64::consts::PI;
use std::fmt;
use std::sync::LazyLock;

use super::float::{from_float, to_float};
use super::quick_maths;
use super::ty::Ty;

/// A maths function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Math(u8);

#[derive(Clone, Copy)]
enum Form {
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    WithInteger(fn(f64, i32) -> f64),
    ToInteger(fn(f64) -> i32),
    BinaryToInteger(fn(f64, f64) -> i32),
}

use Form::*;

type Quick = fn(f32, f32) -> f32;

const FUNCTIONS: &[(&str, Form)] = &[
    ("acos", Unary(libm::acos)),
    ("acosh", Unary(acosh)),
    ("acospi", Unary(|x| libm::acos(x) / PI)),
    ("asin", Unary(libm::asin)),
    ("asinh", Unary(libm::asinh)),
    ("asinpi", Unary(|x| libm::asin(x) / PI)),
    ("atan", Unary(libm::atan)),
    ("atan2", Binary(libm::atan2)),
    ("atan2pi", Binary(|y, x| libm::atan2(y, x) / PI)),
    ("atanh", Unary(libm::atanh)),
    ("atanpi", Unary(|x| libm::atan(x) / PI)),
    ("cbrt", Unary(libm::cbrt)),
    ("cos", Unary(libm::cos)),
    ("cosh", Unary(libm::cosh)),
    ("cospi", Unary(cospi)),
    ("erf", Unary(libm::erf)),
    ("erfc", Unary(libm::erfc)),
    ("exp", Unary(libm::exp)),
    ("exp10", Unary(libm::exp10)),
    ("exp2", Unary(libm::exp2)),
    ("expm1", Unary(libm::expm1)),
    ("fdim", Binary(libm::fdim)),
    ("fmod", Binary(libm::fmod)),
    ("frexp", Unary(|x| libm::frexp(x).0)),
    ("frexp_exponent", ToInteger(|x| libm::frexp(x).1)),
    ("hypot", Binary(libm::hypot)),
    ("ilogb", ToInteger(ilogb)),
    ("ldexp", WithInteger(libm::ldexp)),
    ("lgamma", Unary(libm::lgamma)),
    ("lgamma_sign", ToInteger(|x| libm::lgamma_r(x).1)),
    ("log", Unary(libm::log)),
    ("log10", Unary(libm::log10)),
    ("log1p", Unary(libm::log1p)),
    ("log2", Unary(libm::log2)),
    ("logb", Unary(logb)),
    ("maxmag", Binary(|x, y| by_magnitude(x, y, x.abs() - y.abs(), libm::fmax(x, y)))),
    ("minmag", Binary(|x, y| by_magnitude(x, y, y.abs() - x.abs(), libm::fmin(x, y)))),
    ("modf", Unary(|x| libm::modf(x).0)),
    ("pow", Binary(libm::pow)),
    ("pown", WithInteger(|x, n| libm::pow(x, f64::from(n)))),
    ("powr", Binary(powr)),
    ("remainder", Binary(libm::remainder)),
    ("remquo_quotient", BinaryToInteger(remquo_quotient)),
    ("rootn", WithInteger(rootn)),
    ("round", Unary(libm::round)),
    ("rsqrt", Unary(|x| 1.0 / x.sqrt())),
    (
        "sign",
        Unary(|x| {
            if x.is_nan() {
                0.0
            } else if x == 0.0 {
                x
            } else {
                x.signum()
            }
        }),
    ),
    ("sin", Unary(libm::sin)),
    ("sinh", Unary(libm::sinh)),
    ("sinpi", Unary(sinpi)),
    ("tan", Unary(libm::tan)),
    ("tanh", Unary(libm::tanh)),
    ("tanpi", Unary(|x| sinpi(x) / cospi(x))),
    ("tgamma", Unary(libm::tgamma)),
];

impl Math {
    /// The function of this name in OpenCL C. One with two results has another for the second.
    pub fn named(name: &str) -> Option<Math> {
        FUNCTIONS.iter().position(|entry| entry.0 == name).map(|index| Math(index as u8))
    }

    #[cfg(test)]
    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        FUNCTIONS.iter().map(|entry| entry.0)
    }

    /// As in OpenCL C.
    pub fn name(self) -> &'static str {
        FUNCTIONS[usize::from(self.0)].0
    }

    fn form(self) -> Form {
        FUNCTIONS[usize::from(self.0)].1
    }

    /// The number of its operands.
    pub fn arity(self) -> usize {
        if matches!(self.form(), Unary(_) | ToInteger(_)) { 1 } else { 2 }
    }

    /// The types of the second operand and of the result, given that of the first operand.
    pub fn types(self, first: Ty) -> (Ty, Ty) {
        match self.form() {
            Unary(_) | Binary(_) => (first, first),
            WithInteger(_) => (Ty::I32, first),
            ToInteger(_) | BinaryToInteger(_) => (first, Ty::I32),
        }
    }

    fn quick(self) -> Option<Quick> {
        macro_rules! by_name {
            ($($name:ident),*) => { [$((stringify!($name), quick_maths::$name as Quick)),*] };
        }
        static BY_INDEX: LazyLock<Vec<Option<Quick>>> = LazyLock::new(|| {
            let all = quick_maths::with_quick_maths!(by_name);
            FUNCTIONS.iter().map(|(name, _)| Some(all.iter().find(|it| it.0 == *name)?.1)).collect()
        });
        BY_INDEX[usize::from(self.0)]
    }

    pub(super) fn apply(self, ty: Ty, a: u64, b: u64) -> u64 {
        if let Some(quick) = self.quick().filter(|_| ty == Ty::I32) {
            let result = quick(f32::from_bits(a as u32), f32::from_bits(b as u32));
            if !result.is_nan() {
                return result.to_bits().into();
            }
        }
        let x = to_float(ty, a);
        match self.form() {
            Unary(function) => from_float(ty, function(x)),
            Binary(function) => from_float(ty, function(x, to_float(ty, b))),
            WithInteger(function) => from_float(ty, function(x, b as i32)),
            ToInteger(function) => function(x) as u64,
            BinaryToInteger(function) => function(x, to_float(ty, b)) as u64,
        }
    }
}

impl fmt::Debug for Math {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

/// The remainder of `x` by 2, from -1 to 1. Both steps are exact.
fn within_a_turn(x: f64) -> f64 {
    const ROUNDER: f64 = (3u64 << 52) as f64;
    if x.abs() < 1e15 { x - ((x + ROUNDER) - ROUNDER) } else { libm::remainder(x, 2.0) }
}

fn sinpi(x: f64) -> f64 {
    let turn = within_a_turn(x);
    let folded = if turn.abs() > 0.5 { 1f64.copysign(turn) - turn } else { turn };
    if folded == 0.0 { 0f64.copysign(x) } else { libm::sin(PI * folded) }
}

fn cospi(x: f64) -> f64 {
    let turn = within_a_turn(x).abs();
    if turn < 0.25 { libm::cos(PI * turn) } else { libm::sin(PI * (0.5 - turn)) }
}

/// OpenCL's `FP_ILOGBNAN` is `INT_MAX`.
fn ilogb(x: f64) -> i32 {
    if x.is_nan() { i32::MAX } else { libm::ilogb(x) }
}

fn logb(x: f64) -> f64 {
    match x {
        0.0 => f64::NEG_INFINITY,
        _ if x.is_finite() => f64::from(libm::ilogb(x)),
        _ => x.abs(),
    }
}

fn by_magnitude(x: f64, y: f64, lead: f64, tie: f64) -> f64 {
    match lead.partial_cmp(&0.0) {
        Some(std::cmp::Ordering::Greater) => x,
        Some(std::cmp::Ordering::Less) => y,
        _ => tie,
    }
}

fn powr(x: f64, y: f64) -> f64 {
    let undefined = (y == 0.0 && (x == 0.0 || x.is_infinite())) || (x == 1.0 && y.is_infinite());
    if x < 0.0 || x.is_nan() || y.is_nan() || undefined { f64::NAN } else { libm::pow(x.abs(), y) }
}

/// The spec asks for the low seven bits of the quotient, with its sign.
fn remquo_quotient(x: f64, y: f64) -> i32 {
    libm::remquo(x, y).1 % 128
}

fn rootn(x: f64, n: i32) -> f64 {
    if n == 0 || (x < 0.0 && n % 2 == 0) {
        return f64::NAN;
    }
    let (size, degree) = (x.abs(), f64::from(n));
    let mut root = libm::pow(size, 1.0 / degree);
    // The rounding of 1/n is magnified by log(x); one Newton step removes it.
    let excess = libm::pow(root, degree) / size;
    if excess.is_normal() && size.is_normal() {
        root -= root * (excess - 1.0) / degree;
    }
    if n % 2 == 0 { root } else { root.copysign(x) }
}

#[cfg(test)]
mod quick_tests {
    use super::quick_maths::with_quick_maths;
    use super::{Math, Ty};

    #[test]
    fn a_turn_is_the_remainder_by_two() {
        let halves = (-40..40).map(|halves| f64::from(halves) / 2.0);
        for x in halves.chain((0..u64::MAX).step_by(999_999_999_999_989).map(f64::from_bits)) {
            let (own, exact) = (super::within_a_turn(x), libm::remainder(x, 2.0));
            assert!(own == exact || (own.is_nan() && exact.is_nan()), "{x}: {own}, not {exact}");
        }
    }

    #[test]
    fn each_is_within_one_ulp_of_the_double_precision_function() {
        macro_rules! names {
            ($($name:ident),*) => { [$(stringify!($name)),*] };
        }
        let special =
            [0.0, -0.0, 1.0, -1.0, 0.5, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, 1e-40];
        let near_zeros = (1..3000).map(|turns| turns as f32 * 21.0 * std::f32::consts::FRAC_PI_2);
        let spread = (0..u32::MAX).step_by(99_991).map(f32::from_bits);
        let inputs: Vec<f32> = special.into_iter().chain(near_zeros).chain(spread).collect();
        for function in with_quick_maths!(names).map(|name| Math::named(name).unwrap()) {
            for (x, y) in
                inputs.iter().zip([0.3, -2.0, 17.5, 0.0, f32::INFINITY].into_iter().cycle())
            {
                let quick =
                    f32::from_bits(
                        function.apply(Ty::I32, x.to_bits().into(), y.to_bits().into()) as u32
                    );
                let [wide_x, wide_y] = [*x, y].map(|number| f64::from(number).to_bits());
                let exact = f64::from_bits(function.apply(Ty::I64, wide_x, wide_y)) as f32;
                let close = quick.to_bits().abs_diff(exact.to_bits()) <= 1;
                assert!(
                    close || (quick.is_nan() && exact.is_nan()),
                    "{function:?}({x}, {y}) = {quick}, not {exact}"
                );
            }
        }
    }
}
