//! The maths that a real GPU gets, run here and compared with `libm`.

use std::f64::consts::{FRAC_PI_2, PI};

use dovetail_cc::for_hardware;
use dovetail_kernel::Program;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::machine::{HEAD, Machine, words};

const THREADS: usize = 256;
const SAMPLES: usize = 16 * THREADS;

type Reference = fn(f64, f64) -> f64;

macro_rules! unary {
    ($name:ident, $bounds:expr) => {
        (stringify!($name), 1, $bounds, |x, _| libm::$name(x))
    };
}

/// Each function, its number of operands, and CUDA's bounds in ulps for single and double precision.
const ROUNDED: &[(&str, usize, [u64; 2], Reference)] = &[
    unary!(acos, [2, 2]),
    ("acosh", 1, [4, 3], |x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    unary!(asin, [2, 2]),
    unary!(asinh, [3, 3]),
    unary!(atan, [2, 2]),
    ("atan2", 2, [3, 2], libm::atan2),
    unary!(atanh, [3, 2]),
    unary!(cbrt, [1, 1]),
    unary!(cos, [2, 2]),
    unary!(cosh, [2, 1]),
    ("cospi", 1, [1, 2], |x, _| libm::sin(PI * (0.5 - libm::remainder(x, 2.0).abs()))),
    unary!(erf, [2, 2]),
    unary!(erfc, [4, 5]),
    unary!(exp, [2, 1]),
    ("exp10", 1, [2, 1], |x, _| libm::pow(10.0, x)),
    unary!(exp2, [2, 1]),
    unary!(expm1, [1, 1]),
    ("hypot", 2, [3, 2], libm::hypot),
    unary!(lgamma, [6, 4]),
    unary!(log, [1, 1]),
    unary!(log10, [2, 1]),
    unary!(log1p, [1, 1]),
    unary!(log2, [1, 1]),
    ("pow", 2, [4, 2], libm::pow),
    ("rsqrt", 1, [2, 1], |x, _| 1.0 / x.sqrt()),
    unary!(sin, [2, 2]),
    unary!(sinh, [3, 2]),
    ("sinpi", 1, [1, 2], |x, _| sinpi(x)),
    unary!(tan, [4, 2]),
    unary!(tanh, [2, 1]),
    unary!(tgamma, [5, 10]),
];

fn sinpi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0);
    let folded = turn.abs().min(1.0 - turn.abs());
    if folded == 0.0 { 0f64.copysign(x) } else { libm::sin(PI * folded).copysign(turn) }
}

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Single,
    Double,
    Int,
}

use Type::*;

impl Type {
    fn name(self) -> &'static str {
        ["f32", "f64", "s32"][self as usize]
    }

    fn bits(self, value: f64) -> u64 {
        match self {
            Single => (value as f32).to_bits().into(),
            Double => value.to_bits(),
            Int => (value as i32 as u32).into(),
        }
    }

    fn value(self, bits: u64) -> f64 {
        match self {
            Single => f32::from_bits(bits as u32).into(),
            Double => f64::from_bits(bits),
            Int => (bits as i32).into(),
        }
    }

    /// In ulps. Zeros of different signs are far apart, and all NaNs are alike.
    fn distance(self, a: f64, b: f64) -> u64 {
        if a.is_nan() && b.is_nan() { 0 } else { self.bits(a).abs_diff(self.bits(b)) }
    }
}

/// Every pair of edge values, and then random values from the ranges where the functions change course.
fn operands(ty: Type) -> Vec<[f64; 2]> {
    let (least, most) = if ty == Single { (1e-45, f32::MAX.into()) } else { (5e-324, f64::MAX) };
    // No double is nearer to a multiple of a right angle.
    let hardest = libm::ldexp(6_381_956_970_095_103.0, 797);
    let sizes = [0.0, least, 1e-40, 0.5, 1.0, 2.0, 3.0, 6.0, 1e10, hardest, most, f64::INFINITY];
    let edges = Vec::from_iter(sizes.into_iter().flat_map(|it| [it, -it]).chain([f64::NAN]));
    let mut random = SmallRng::seed_from_u64(1);
    let mut draw = || {
        let unit: f64 = random.random_range(-1.0..1.0);
        match random.random_range(0..8) {
            0 => ty.value(random.random()),
            1 => libm::ldexp(unit, random.random_range(-60..40)),
            2 => (unit * 30.0).round() / 2.0 + libm::ldexp(unit, -random.random_range(0..55)),
            3 => libm::ldexp(unit, random.random_range(1..35)).round() * FRAC_PI_2,
            kind => unit * [1.0, 4.0, 40.0, 760.0][kind - 4],
        }
    };
    let pairs = edges.iter().flat_map(|x| edges.iter().map(|y| [*x, *y]));
    let all = pairs.chain(std::iter::repeat_with(|| [draw(), draw()])).take(SAMPLES);
    all.map(|pair| pair.map(|it| ty.value(ty.bits(it)))).collect()
}

/// The numbers around the first above 2 for which `function` has no finite result.
fn around_overflow(ty: Type, function: Reference) -> Vec<[f64; 2]> {
    let (mut finite, mut past) = (ty.bits(2.0), ty.bits(f64::INFINITY));
    while past - finite > 1 {
        let middle = finite.midpoint(past);
        let result = ty.value(ty.bits(function(ty.value(middle), 3.0)));
        *(if result.is_finite() { &mut finite } else { &mut past }) = middle;
    }
    (past - THREADS as u64 / 2..).take(THREADS).map(|bits| [ty.value(bits), 3.0]).collect()
}

/// A module that calls the function as clang does. `types` has its result and then its operands.
fn calling(name: &str, types: &[Type]) -> String {
    let each = |text: &dyn Fn(usize, &str) -> String, between: &str| {
        Vec::from_iter((1..types.len()).map(|at| text(at, types[at].name()))).join(between)
    };
    let (name, result) = (format!("__dovetail_{name}_{}", types[1].name()), types[0].name());
    let formals = each(&|at, ty| format!(".param .{ty} p{at}"), ", ");
    let loads =
        each(&|at, ty| format!(".reg .{ty} x{at}; ld.global.{ty} x{at}, [at+{}];", 8 * at - 8), "");
    let stores = each(&|at, ty| format!(".param .{ty} a{at}; st.param.{ty} [a{at}+0], x{at};"), "");
    let actuals = each(&|at, _| format!("a{at}"), ", ");
    format!(
        "// Dovetail module\n{HEAD}.extern .func (.param .{result} r) {name}({formals});
        .visible .entry k(.param .u64 rows) {{
            .reg .b32 t, b; .reg .b64 at; .reg .{result} y;
            mov.u32 t, %tid.x; mov.u32 b, %ctaid.x; mad.lo.u32 t, b, {THREADS}, t;
            ld.param.u64 at, [rows]; mad.wide.u32 at, t, 16, at; {loads}
            {{ {stores} .param .{result} r;
            call.uni (r), {name}, ({actuals}); ld.param.{result} y, [r+0]; }}
            st.global.{result} [at], y;
        }}"
    )
}

fn results(ptx: &str, types: &[Type], operands: &[[f64; 2]]) -> Vec<f64> {
    let (program, mut machine) = (Program::from_ptx(ptx).unwrap(), Machine::default());
    let kernel = machine.load(&program).kernel("k").unwrap();
    let last = types[types.len() - 1];
    let rows = Vec::from_iter(operands.iter().map(|[x, y]| [types[1].bits(*x), last.bits(*y)]));
    let rows = machine.allocate(bytemuck::cast_slice(&rows));
    let grid = [operands.len() / THREADS, THREADS].map(|it| it as u32);
    machine.launch(&kernel, grid, &words(&[rows])).unwrap();
    machine.read::<[u64; 2]>(rows).into_iter().map(|row| types[0].value(row[0])).collect()
}

fn on_hardware(name: &str, types: &[Type], operands: &[[f64; 2]]) -> Vec<f64> {
    let ptx = for_hardware(&calling(name, types)).unwrap();
    assert!(!ptx.contains(&format!("__dovetail_{name}")), "{name} is still called");
    results(&ptx, types, operands)
}

#[test]
fn each_function_is_within_cudas_bound() {
    for ty in [Single, Double] {
        let common = operands(ty);
        for (name, arity, bounds, reference) in ROUNDED {
            let operands = [&common[..], &around_overflow(ty, *reference)].concat();
            // In double precision, the reference has an error of its own.
            let bound = bounds[ty as usize] + u64::from(ty == Double);
            // CUDA promises nothing around the negative zeros of lgamma.
            let exempt = if ty == Single { -10.001..-2.264 } else { -23.0001..-2.2637 };
            for (&[x, y], own) in
                operands.iter().zip(on_hardware(name, &[ty; 3][..=*arity], &operands))
            {
                let expected = reference(x, y);
                let is_close = match *name == "lgamma" && exempt.contains(&x) {
                    true => own == expected || (own - expected).abs() < [1e-5, 1e-13][ty as usize],
                    false => ty.distance(own, expected) <= bound,
                };
                assert!(
                    is_close,
                    "{name}({x:e}, {y:e}) in {} is {own:e}, not {expected:e}",
                    ty.name()
                );
            }
        }
    }
}

#[test]
fn exact_functions_give_what_the_executors_do() {
    for ty in [Single, Double] {
        let operands = operands(ty);
        let forms: [(&str, &[Type]); 5] = [
            ("frexp logb round", &[ty, ty]),
            ("fdim fmod nextafter remainder", &[ty, ty, ty]),
            ("frexp_exponent ilogb", &[Int, ty]),
            ("ldexp", &[ty, ty, Int]),
            ("remquo_quotient", &[Int, ty, ty]),
        ];
        for (names, types) in forms {
            for name in names.split(' ') {
                let expected = results(&calling(name, types), types, &operands);
                for (at, own) in on_hardware(name, types, &operands).into_iter().enumerate() {
                    let (operands, expected) = (operands[at], expected[at]);
                    let distance = types[0].distance(own, expected);
                    assert_eq!(distance, 0, "{name}{operands:?} is {own:e}, not {expected:e}");
                }
            }
        }
    }
}

#[test]
fn fast_forms_are_close_in_their_ranges() {
    let operands = Vec::from_iter((1..=THREADS).map(|n| [n as f64 / 256.0, n as f64 / 64.0 - 2.0]));
    for name in ["cos", "exp", "exp10", "log", "log10", "log2", "pow", "sin", "tan"] {
        let (_, arity, _, reference) = ROUNDED.iter().find(|it| it.0 == name).unwrap();
        let all = on_hardware(&format!("native_{name}"), &[Single; 3][..=*arity], &operands);
        for (&[x, y], own) in operands.iter().zip(all) {
            let expected = reference(x, y);
            assert!((own - expected).abs() < 2e-6 * expected.abs().max(1.0), "{name}({x}, {y})");
        }
    }
}

/// Programs cut such results to integers.
#[test]
fn whole_powers_are_exact() {
    let operands = Vec::from_iter((0..THREADS).map(|n| [(n / 8) as f64 - 16.0, (n % 8) as f64]));
    for ty in [Single, Double] {
        for ([x, y], own) in operands.iter().zip(on_hardware("pow", &[ty; 3], &operands)) {
            let expected = x.powi(*y as i32);
            assert!(own == expected || ty.value(ty.bits(expected)) != expected, "{x}^{y} is {own}");
        }
    }
}
