//! The common operations as loops over whole warps, which the compiler turns into vector code.
//! Each must give what [`evaluate`](dovetail_ir::evaluate) gives.

use dovetail_ir::{
    Conversion, Exact, Math, Narrow, Number, Pure, Rounding, Short, Ty, lanewise, quick_maths,
};

use crate::warp::{BITS, WARP, Warp, vectorised};

pub type VectorLoop = fn(&mut Job<'_>);

/// Where the warps of an operand are: at `at + warp * step`.
#[derive(Clone, Copy)]
pub struct Plane {
    pub at: usize,
    pub step: usize,
}

/// One operation on the active warps.
pub struct Job<'a> {
    pub file: &'a mut [Warp],
    pub active: std::ops::Range<usize>,
    pub operands: [Plane; 3],
    pub result: usize,
    /// Warps from the low plane of a 64-bit register to the high one.
    pub high: usize,
    pub simd: pulp::Arch,
}

trait Lane: Copy + Default {
    fn read(file: &[Warp], plane: Plane, warp: usize, high: usize) -> [Self; WARP];
    fn write(lanes: [Self; WARP], file: &mut [Warp], at: usize, warp: usize, high: usize);
}

macro_rules! lanes {
    (narrow: $($narrow:ty),*; wide: $($wide:ty),*) => {
        $(impl Lane for $narrow {
            #[inline(always)]
            fn read(file: &[Warp], plane: Plane, warp: usize, _: usize) -> [Self; WARP] {
                bytemuck::cast(file[plane.at + warp * plane.step])
            }

            #[inline(always)]
            fn write(lanes: [Self; WARP], file: &mut [Warp], at: usize, warp: usize, _: usize) {
                file[at + warp] = bytemuck::cast(lanes);
            }
        })*
        $(impl Lane for $wide {
            #[inline(always)]
            fn read(file: &[Warp], plane: Plane, warp: usize, high: usize) -> [Self; WARP] {
                let at = plane.at + warp * plane.step;
                let (low, high, mut lanes) = (&file[at], &file[at + high], [[0u32; 2]; WARP]);
                for lane in 0..WARP {
                    lanes[lane] = [low[lane], high[lane]];
                }
                bytemuck::cast(lanes)
            }

            #[inline(always)]
            fn write(lanes: [Self; WARP], file: &mut [Warp], at: usize, warp: usize, high: usize) {
                let lanes: [[u32; 2]; WARP] = bytemuck::cast(lanes);
                let (mut lows, mut highs) = ([0; WARP], [0; WARP]);
                for lane in 0..WARP {
                    [lows[lane], highs[lane]] = lanes[lane];
                }
                (file[at + warp], file[at + warp + high]) = (lows, highs);
            }
        })*
    };
}

lanes!(narrow: u32, i32, f32; wide: u64, i64, f64);

/// A `Bool` as all ones or all zeros.
#[derive(Clone, Copy, Default)]
struct Truth(u32);

#[inline(always)]
fn truth(holds: bool) -> Truth {
    Truth(if holds { u32::MAX } else { 0 })
}

impl Lane for Truth {
    #[inline(always)]
    fn read(file: &[Warp], plane: Plane, warp: usize, _: usize) -> [Self; WARP] {
        let (mask, mut lanes) = (file[plane.at + warp / WARP][warp % WARP], [Truth(0); WARP]);
        for (index, lane) in lanes.iter_mut().enumerate() {
            *lane = truth(mask & 1 << index != 0);
        }
        lanes
    }

    #[inline(always)]
    fn write(lanes: [Self; WARP], file: &mut [Warp], at: usize, warp: usize, _: usize) {
        // Where the compiler sees the bits, it treats some lanes apart and spoils the vector code.
        let (mut mask, bits) = (0, std::hint::black_box(&BITS));
        for lane in 0..WARP {
            mask |= lanes[lane].0 & bits[lane];
        }
        file[at + warp / WARP][warp % WARP] = mask;
    }
}

/// An operand that the operation lacks.
impl Lane for () {
    #[inline(always)]
    fn read(_: &[Warp], _: Plane, _: usize, _: usize) -> [Self; WARP] {
        [(); WARP]
    }

    fn write(_: [Self; WARP], _: &mut [Warp], _: usize, _: usize, _: usize) {}
}

#[inline(always)]
fn map<A: Lane, B: Lane, C: Lane, R: Lane>(job: &mut Job<'_>, op: impl Fn(A, B, C) -> R) {
    vectorised(
        job.simd,
        #[inline(always)]
        move || {
            let Job { operands: [a, b, c], result, high, .. } = *job;
            let file = &mut *job.file;
            for warp in job.active.clone() {
                let (a, b) = (A::read(file, a, warp, high), B::read(file, b, warp, high));
                let (c, mut lanes) = (C::read(file, c, warp, high), [R::default(); WARP]);
                for lane in 0..WARP {
                    lanes[lane] = op(a[lane], b[lane], c[lane]);
                }
                R::write(lanes, file, result, warp, high);
            }
        },
    );
}

macro_rules! over_lanes {
    ($t:ty, |$a:ident| $body:expr) => {
        |job| {
            map(
                job,
                #[inline(always)]
                |$a: $t, (): (), (): ()| $body,
            )
        }
    };
    ($t:ty, |$a:ident, $b:ident| $body:expr) => {
        |job| {
            map(
                job,
                #[inline(always)]
                |$a: $t, $b: $t, (): ()| $body,
            )
        }
    };
    ($t:ty, |$a:ident, $b:ident, $c:ident| $body:expr) => {
        |job| {
            map(
                job,
                #[inline(always)]
                |$a: $t, $b: $t, $c: $t| $body,
            )
        }
    };
}

macro_rules! integer_loops {
    ($op:expr, $unsigned:ty, $signed:ty) => {
        match $op {
            Pure::Add | Pure::Offset => over_lanes!($unsigned, |a, b| a.wrapping_add(b)),
            Pure::Sub => over_lanes!($unsigned, |a, b| a.wrapping_sub(b)),
            Pure::Mul => over_lanes!($unsigned, |a, b| a.wrapping_mul(b)),
            Pure::And => over_lanes!($unsigned, |a, b| a & b),
            Pure::Or => over_lanes!($unsigned, |a, b| a | b),
            Pure::Xor => over_lanes!($unsigned, |a, b| a ^ b),
            Pure::Shl => over_lanes!($unsigned, |a, b| a.wrapping_shl(b as u32)),
            Pure::LShr => over_lanes!($unsigned, |a, b| a.wrapping_shr(b as u32)),
            Pure::AShr => over_lanes!($signed, |a, b| a.wrapping_shr(b as u32)),
            Pure::Eq => over_lanes!($unsigned, |a, b| truth(a == b)),
            Pure::Ne => over_lanes!($unsigned, |a, b| truth(a != b)),
            Pure::ULt => over_lanes!($unsigned, |a, b| truth(a < b)),
            Pure::ULe => over_lanes!($unsigned, |a, b| truth(a <= b)),
            Pure::SLt => over_lanes!($signed, |a, b| truth(a < b)),
            Pure::SLe => over_lanes!($signed, |a, b| truth(a <= b)),
            _ => return None,
        }
    };
}

/// On lanes that hold a narrower integer in their low bits, and zeros above.
macro_rules! narrow_loops {
    ($op:expr, $unsigned:ty, $signed:ty) => {{
        const ONES: u32 = <$unsigned>::MAX as u32;
        match $op {
            Pure::Add => over_lanes!(u32, |a, b| a.wrapping_add(b) & ONES),
            Pure::Sub => over_lanes!(u32, |a, b| a.wrapping_sub(b) & ONES),
            Pure::Mul => over_lanes!(u32, |a, b| a.wrapping_mul(b) & ONES),
            Pure::Shl => over_lanes!(u32, |a, b| a << (b % <$unsigned>::BITS) & ONES),
            Pure::LShr => over_lanes!(u32, |a, b| a >> (b % <$unsigned>::BITS)),
            Pure::SLt => over_lanes!(u32, |a, b| truth((a as $signed) < b as $signed)),
            Pure::SLe => over_lanes!(u32, |a, b| truth(a as $signed <= b as $signed)),
            _ => return None,
        }
    }};
}

macro_rules! float_loops {
    ($op:expr, $float:ty) => {
        match $op {
            Pure::FAdd => over_lanes!($float, |a, b| a + b),
            Pure::FSub => over_lanes!($float, |a, b| a - b),
            Pure::FMul => over_lanes!($float, |a, b| a * b),
            Pure::FDiv => over_lanes!($float, |a, b| a / b),
            Pure::Fma => over_lanes!($float, |a, b, c| a.mul_add(b, c)),
            Pure::FNeg => over_lanes!($float, |a| -a),
            Pure::FAbs => over_lanes!($float, |a| a.abs()),
            Pure::FMin => over_lanes!($float, |a, b| if (b < a) | a.is_nan() { b } else { a }),
            Pure::FMax => over_lanes!($float, |a, b| if (b > a) | a.is_nan() { b } else { a }),
            Pure::FLeast => over_lanes!($float, |a, b| {
                let tie = <$float>::from_bits(a.to_bits() | b.to_bits());
                if (b < a) | a.is_nan() {
                    b
                } else if a == b {
                    tie
                } else {
                    a
                }
            }),
            Pure::FMost => over_lanes!($float, |a, b| {
                let tie = <$float>::from_bits(a.to_bits() & b.to_bits());
                if (b > a) | a.is_nan() {
                    b
                } else if a == b {
                    tie
                } else {
                    a
                }
            }),
            Pure::Sqrt => over_lanes!($float, |a| a.sqrt()),
            Pure::Floor => over_lanes!($float, |a| a.floor()),
            Pure::FEq => over_lanes!($float, |a, b| truth(a == b)),
            Pure::FLt => over_lanes!($float, |a, b| truth(a < b)),
            Pure::FLe => over_lanes!($float, |a, b| truth(a <= b)),
            _ => return None,
        }
    };
}

/// The loop for `op`, if it has one. `second` is the second operand, if that is a constant.
pub fn vector_loop(op: Pure, ty: Ty, from: Ty, second: Option<u64>) -> Option<VectorLoop> {
    match op {
        _ if from == Ty::Bool => logic(op, ty),
        Pure::Trunc | Pure::ZExt | Pure::SExt => resize(op, ty, from),
        Pure::Convert(conversion) => convert(conversion, ty, from),
        Pure::ShortFma(Short::Half) => Some(over_lanes!(u32, |a, b, c| Short::Half.fma(a, b, c))),
        Pure::ShortFma(Short::Brain) => Some(over_lanes!(u32, |a, b, c| Short::Brain.fma(a, b, c))),
        _ if from == Ty::I64 => {
            wide_integer(op).or_else(|| double(op)).or_else(|| only_64_bits(op))
        }
        _ if from == Ty::I32 => {
            integer(op).or_else(|| float(op)).or_else(|| only_32_bits(op, second))
        }
        Pure::FNeg if ty == Ty::I16 => Some(over_lanes!(u32, |a| a ^ 0x8000)),
        Pure::FAbs if ty == Ty::I16 => Some(over_lanes!(u32, |a| a & 0x7fff)),
        Pure::And | Pure::Or | Pure::Xor | Pure::Eq | Pure::Ne | Pure::ULt | Pure::ULe => {
            integer(op)
        }
        Pure::UMin | Pure::UMax => only_32_bits(op, None),
        _ if from == Ty::I8 => Some(narrow_loops!(op, u8, i8)),
        _ if from == Ty::I16 => Some(narrow_loops!(op, u16, i16)),
        _ => None,
    }
}

fn integer(op: Pure) -> Option<VectorLoop> {
    Some(integer_loops!(op, u32, i32))
}

#[allow(clippy::unnecessary_cast)]
fn wide_integer(op: Pure) -> Option<VectorLoop> {
    Some(integer_loops!(op, u64, i64))
}

fn float(op: Pure) -> Option<VectorLoop> {
    Some(float_loops!(op, f32))
}

fn double(op: Pure) -> Option<VectorLoop> {
    Some(float_loops!(op, f64))
}

/// The quotient of two whole numbers below 2^32 in size, which a double holds exactly.
#[inline(always)]
fn quotient(a: f64, b: f64) -> u32 {
    const TO_LOW_BITS: f64 = (3u64 << 51) as f64;
    if b == 0.0 { 0 } else { ((a / b).trunc() + TO_LOW_BITS).to_bits() as u32 }
}

#[inline(always)]
fn shifted_quotient(a: i32, power: i32) -> i32 {
    // The exponent of a power of two is its logarithm.
    a.wrapping_add(a >> 31 & power.wrapping_sub(1))
        .wrapping_shr(((power as f32).to_bits() >> 23).wrapping_sub(127))
}

fn only_64_bits(op: Pure) -> Option<VectorLoop> {
    Some(match op {
        Pure::UMin => over_lanes!(u64, |a, b| a.min(b)),
        Pure::UMax => over_lanes!(u64, |a, b| a.max(b)),
        Pure::SMin => over_lanes!(i64, |a, b| a.min(b)),
        Pure::SMax => over_lanes!(i64, |a, b| a.max(b)),
        Pure::FTrunc => over_lanes!(f64, |a| a.trunc()),
        Pure::Rint => over_lanes!(f64, |a| a.round_ties_even()),
        _ => return None,
    })
}

fn only_32_bits(op: Pure, second: Option<u64>) -> Option<VectorLoop> {
    let by_power_of_two =
        second.is_some_and(|divisor| divisor.is_power_of_two() && divisor < 1 << 31);
    Some(match op {
        Pure::UMin => over_lanes!(u32, |a, b| a.min(b)),
        Pure::UMax => over_lanes!(u32, |a, b| a.max(b)),
        Pure::SMin => over_lanes!(i32, |a, b| a.min(b)),
        Pure::SMax => over_lanes!(i32, |a, b| a.max(b)),
        Pure::SDiv if by_power_of_two => over_lanes!(i32, |a, b| shifted_quotient(a, b)),
        Pure::SRem if by_power_of_two => {
            over_lanes!(i32, |a, b| a
                .wrapping_sub(a.wrapping_add(a >> 31 & b.wrapping_sub(1)) & b.wrapping_neg()))
        }
        Pure::UDiv => over_lanes!(u32, |a, b| quotient(a.into(), b.into())),
        Pure::SDiv => over_lanes!(i32, |a, b| quotient(a.into(), b.into())),
        Pure::URem => {
            over_lanes!(u32, |a, b| a.wrapping_sub(quotient(a.into(), b.into()).wrapping_mul(b)))
        }
        Pure::SRem => {
            over_lanes!(i32, |a, b| a
                .wrapping_sub((quotient(a.into(), b.into()) as i32).wrapping_mul(b)))
        }
        Pure::UMulHi => over_lanes!(u32, |a, b| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        Pure::SMulHi => over_lanes!(i32, |a, b| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        Pure::Flush => over_lanes!(u32, |a| lanewise::flush(a)),
        Pure::FlushedAdd => over_lanes!(u32, |a, b| lanewise::flushed_add(a, b)),
        Pure::Flushed(Exact::Fma, Rounding::Nearest) => over_lanes!(u32, |a, b, c| {
            lanewise::flushed(
                a,
                b,
                c,
                #[inline(always)]
                |[a, b, c]| a.mul_add(b, c),
            )
        }),
        // CUDA's `expf` has one.
        Pure::Directed(Exact::Fma, Rounding::Down) => {
            over_lanes!(f32, |a, b, c| lanewise::fma_down(a, b, c))
        }
        Pure::Narrow(Narrow::Brain, Rounding::Nearest) => {
            over_lanes!(f32, |a| Short::Brain.narrow(a))
        }
        Pure::Narrow(Narrow::E4m3, Rounding::Nearest) => {
            over_lanes!(f32, |a| lanewise::narrow_to_byte(a, 3, 0x7e))
        }
        Pure::Narrow(Narrow::E5m2, Rounding::Nearest) => {
            over_lanes!(f32, |a| lanewise::narrow_to_byte(a, 2, 0x7b))
        }
        Pure::Rotate => over_lanes!(u32, |a, b| a.rotate_left(b)),
        Pure::Popcount => over_lanes!(u32, |a| a.count_ones()),
        Pure::Clz => over_lanes!(u32, |a| a.leading_zeros()),
        Pure::Ctz => over_lanes!(u32, |a| a.trailing_zeros()),
        Pure::UAddSat => over_lanes!(u32, |a, b| a.saturating_add(b)),
        Pure::USubSat => over_lanes!(u32, |a, b| a.saturating_sub(b)),
        Pure::Ceil => over_lanes!(f32, |a| a.ceil()),
        Pure::FTrunc => over_lanes!(f32, |a| a.trunc()),
        Pure::Rint => over_lanes!(f32, |a| a.round_ties_even()),
        Pure::Math(function) => return quick(function),
        _ => return None,
    })
}

/// The caller computes anew the lanes that come out as NaN.
fn quick(function: Math) -> Option<VectorLoop> {
    macro_rules! by_name {
        ($($name:ident),*) => {
            match function.name() {
                $(stringify!($name) => Some(over_lanes!(f32, |a, b| quick_maths::$name(a, b))),)*
                _ => None,
            }
        };
    }
    quick_maths::with_quick_maths!(by_name)
}

fn logic(op: Pure, ty: Ty) -> Option<VectorLoop> {
    #[inline(always)]
    fn on_masks(job: &mut Job<'_>, op: impl Fn(u32, u32) -> u32) {
        let words = job.file.as_flattened_mut();
        let [a, b, result] =
            [job.operands[0].at, job.operands[1].at, job.result].map(|at| at * WARP);
        for warp in job.active.clone() {
            words[result + warp] = op(words[a + warp], words[b + warp]);
        }
    }
    fn select(job: &mut Job<'_>) {
        map(
            job,
            #[inline(always)]
            |chosen: Truth, a: u32, b: u32| a & chosen.0 | b & !chosen.0,
        );
    }
    Some(match (op, ty) {
        (Pure::And, _) => |job| on_masks(job, |a, b| a & b),
        (Pure::Or, _) => |job| on_masks(job, |a, b| a | b),
        (Pure::Xor, _) => |job| on_masks(job, |a, b| a ^ b),
        (_, Ty::Bool) => return None,
        (_, Ty::I64) => |job| {
            select(job);
            for at in
                [&mut job.result].into_iter().chain(job.operands[1..].iter_mut().map(|p| &mut p.at))
            {
                *at += job.high;
            }
            select(job);
        },
        _ => select,
    })
}

fn resize(op: Pure, ty: Ty, from: Ty) -> Option<VectorLoop> {
    Some(match (op, from, ty) {
        (Pure::Trunc, _, Ty::I8) => over_lanes!(u32, |a| a & 0xff),
        (Pure::Trunc, _, Ty::I16) => over_lanes!(u32, |a| a & 0xffff),
        (Pure::ZExt, _, Ty::I64) => over_lanes!(u32, |a| u64::from(a)),
        (Pure::Trunc | Pure::ZExt, ..) => over_lanes!(u32, |a| a),
        (_, Ty::I32, _) => over_lanes!(i32, |a| i64::from(a)),
        (_, Ty::I8, Ty::I32) => over_lanes!(u32, |a| i32::from(a as i8)),
        (_, Ty::I8, Ty::I16) => over_lanes!(u32, |a| u32::from(a as i8 as u16)),
        (_, Ty::I16, Ty::I32) => over_lanes!(u32, |a| i32::from(a as i16)),
        _ => return None,
    })
}

fn convert(conversion: Conversion, ty: Ty, from: Ty) -> Option<VectorLoop> {
    use Number::{Float, Signed, Unsigned};
    if conversion != Conversion::plain(conversion.from, conversion.to) {
        return None;
    }
    Some(match (conversion.from, from, conversion.to, ty) {
        (Signed, Ty::I32, Float, Ty::I32) => over_lanes!(i32, |a| a as f32),
        (Unsigned, Ty::I8 | Ty::I16 | Ty::I32, Float, Ty::I32) => over_lanes!(u32, |a| a as f32),
        (Signed, Ty::I32, Float, Ty::I64) => over_lanes!(i32, |a| f64::from(a)),
        (Unsigned, Ty::I8 | Ty::I16 | Ty::I32, Float, Ty::I64) => {
            over_lanes!(u32, |a| f64::from(a))
        }
        (Unsigned, Ty::I64, Float, Ty::I32) => over_lanes!(u64, |a| a as f32),
        (Float, Ty::I32, Signed, Ty::I32) => over_lanes!(f32, |a| a as i32),
        (Float, Ty::I32, Unsigned, Ty::I32) => over_lanes!(f32, |a| a as u32),
        (Float, Ty::I32, Unsigned, Ty::I8) => over_lanes!(f32, |a| u32::from(a as u8)),
        (Float, Ty::I64, Signed, Ty::I32) => over_lanes!(f64, |a| a as i32),
        (Float, Ty::I16, Float, Ty::I32) => over_lanes!(u32, |a| Short::Half.widen(a)),
        (Float, Ty::I32, Float, Ty::I16) => over_lanes!(f32, |a| Short::Half.narrow(a)),
        (Float, Ty::I32, Float, Ty::I64) => over_lanes!(f32, |a| f64::from(a)),
        (Float, Ty::I64, Float, Ty::I32) => over_lanes!(f64, |a| a as f32),
        _ => return None,
    })
}
