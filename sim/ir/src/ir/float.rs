//! Floating-point numbers of each width, as bits.

use half::f16;

use super::ty::Ty;

/// The floating-point number that `bits` of width `ty` hold.
#[inline]
pub fn to_float(ty: Ty, bits: u64) -> f64 {
    match ty {
        Ty::I64 => f64::from_bits(bits),
        Ty::I32 => f64::from(f32::from_bits(bits as u32)),
        _ => f16::from_bits(bits as u16).to_f64(),
    }
}

/// The bits of the nearest floating-point number of width `ty`.
#[inline]
pub fn from_float(ty: Ty, number: f64) -> u64 {
    match ty {
        Ty::I64 => number.to_bits(),
        Ty::I32 => u64::from((number as f32).to_bits()),
        _ => u64::from(f16::from_f32(round_to_odd(number)).to_bits()) & ty.mask(),
    }
}

/// An `f32` that rounds to a narrower type as `number` itself would.
fn round_to_odd(number: f64) -> f32 {
    let near = number as f32;
    if f64::from(near) == number || !near.is_finite() {
        return near;
    }
    let truncated = near.to_bits() - u32::from(f64::from(near).abs() > number.abs());
    f32::from_bits(truncated | 1)
}
