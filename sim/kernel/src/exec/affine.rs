//! Arithmetic on values that are affine in the local id, in constant time.

use dovetail_ir::{Pure, Ty};

/// `base + steps . local id`, wrapping at the value's width, which is 32 or 64 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Affine {
    pub base: u64,
    pub steps: [i32; 3],
}

impl Affine {
    #[inline(always)]
    pub fn uniform(base: u64) -> Affine {
        Affine { base, steps: [0; 3] }
    }

    #[inline(always)]
    pub fn at(&self, id: [u32; 3]) -> u64 {
        let term = |axis: usize| i64::from(self.steps[axis]) * i64::from(id[axis]);
        self.base.wrapping_add_signed(term(0) + term(1) + term(2))
    }

    #[inline(always)]
    fn is_uniform(&self) -> bool {
        self.steps[0] | self.steps[1] | self.steps[2] == 0
    }

    /// The least and the most that the steps add in a group of `size`.
    #[inline(always)]
    fn reach(&self, size: [u32; 3]) -> (i64, i64) {
        let term = |axis: usize| i64::from(self.steps[axis]) * i64::from(size[axis] - 1);
        let (x, y, z) = (term(0), term(1), term(2));
        (x.min(0) + y.min(0) + z.min(0), x.max(0) + y.max(0) + z.max(0))
    }

    /// The first lane's number, and the least and the largest, unless some lane wraps around.
    #[inline(always)]
    fn range(&self, ty: Ty, signed: bool, size: [u32; 3]) -> Option<[i64; 3]> {
        let (first, least, most) = match (ty, signed) {
            // These hold every pointer, and no difference overflows.
            (Ty::I64, true) => (self.base as i64, -1 << 61, 1 << 62),
            (Ty::I64, false) => (self.base as i64, 0, 1 << 62),
            (_, true) => (i64::from(self.base as i32), i32::MIN.into(), i32::MAX.into()),
            (_, false) => (self.base as i64, 0, u32::MAX.into()),
        };
        let (below, above) = self.reach(size);
        (first >= least - below && first <= most - above)
            .then(|| [first, first + below, first + above])
    }

    /// Steps wrap with 32-bit values, and must fit for 64-bit ones.
    #[inline(always)]
    fn new(ty: Ty, base: u64, steps: [i64; 3]) -> Option<Affine> {
        let narrow = [steps[0] as i32, steps[1] as i32, steps[2] as i32];
        let fits = |axis: usize| i64::from(narrow[axis]) == steps[axis];
        (ty != Ty::I64 || (fits(0) && fits(1) && fits(2)))
            .then_some(Affine { base: base & ty.mask(), steps: narrow })
    }

    /// `self + other * factor`
    #[inline(always)]
    fn plus(&self, ty: Ty, other: &Affine, factor: u64) -> Option<Affine> {
        let times = i64::from(factor as i32);
        if ty == Ty::I64 && times != factor as i64 {
            return None;
        }
        let step = |axis: usize| i64::from(self.steps[axis]) + i64::from(other.steps[axis]) * times;
        Affine::new(
            ty,
            self.base.wrapping_add(other.base.wrapping_mul(factor)),
            [step(0), step(1), step(2)],
        )
    }
}

/// What a comparison comes to.
pub enum Compared {
    Everywhere(bool),
    /// It holds where this difference, read as signed, is below zero.
    WhereNegative(Affine),
    Unknown,
}

#[inline(always)]
pub fn compare(op: Pure, ty: Ty, a: &Affine, b: &Affine, size: [u32; 3]) -> Compared {
    let signed = !matches!(op, Pure::ULt | Pure::ULe);
    let (Some([left, ..]), Some([right, ..])) =
        (a.range(ty, signed, size), b.range(ty, signed, size))
    else {
        return Compared::Unknown;
    };
    let first = left - right - i64::from(matches!(op, Pure::ULe | Pure::SLe));
    let step = |axis: usize| i64::from(a.steps[axis]) - i64::from(b.steps[axis]);
    let Some(difference) = Affine::new(Ty::I64, first as u64, [step(0), step(1), step(2)]) else {
        return Compared::Unknown;
    };
    let (below, above) = difference.reach(size);
    let (least, most) = (first + below, first + above);
    match op {
        Pure::Eq | Pure::Ne if least > 0 || most < 0 => Compared::Everywhere(op == Pure::Ne),
        Pure::ULt | Pure::ULe | Pure::SLt | Pure::SLe if most < 0 || least >= 0 => {
            Compared::Everywhere(most < 0)
        }
        Pure::ULt | Pure::ULe | Pure::SLt | Pure::SLe => Compared::WhereNegative(difference),
        _ => Compared::Unknown,
    }
}

/// The result of `op`, if it is affine again.
#[inline(always)]
pub fn apply(op: Pure, ty: Ty, a: &Affine, b: &Affine, size: [u32; 3]) -> Option<Affine> {
    let zero = Affine::default();
    let amount = b.base as u32 & (ty.bits() - 1);
    match op {
        _ if ty < Ty::I32 => None,
        Pure::Add | Pure::Offset => a.plus(ty, b, 1),
        Pure::Sub => a.plus(ty, b, u64::MAX),
        Pure::Mul if b.is_uniform() => zero.plus(ty, a, b.base),
        Pure::Mul if a.is_uniform() => zero.plus(ty, b, a.base),
        Pure::Shl if b.is_uniform() => zero.plus(ty, a, 1 << amount),
        Pure::Trunc => Some(Affine { base: a.base & ty.mask(), ..*a }),
        Pure::SExt | Pure::ZExt => {
            let [first, ..] = a.range(Ty::I32, op == Pure::SExt, size)?;
            Some(Affine { base: first as u64, ..*a })
        }
        _ => None,
    }
}

/// The same for the operations that keep a value affine only in some groups.
#[inline(never)]
pub fn apply_rarer(op: Pure, ty: Ty, a: &Affine, b: &Affine, size: [u32; 3]) -> Option<Affine> {
    let divisor = match op {
        _ if ty < Ty::I32 => return None,
        Pure::UMin | Pure::UMax | Pure::SMin | Pure::SMax => {
            let order = if matches!(op, Pure::UMin | Pure::UMax) { Pure::ULe } else { Pure::SLe };
            let Compared::Everywhere(rising) = compare(order, ty, a, b, size) else { return None };
            return Some(if rising == matches!(op, Pure::UMin | Pure::SMin) { *a } else { *b });
        }
        _ if !b.is_uniform() => return None,
        Pure::UDiv | Pure::URem | Pure::SDiv | Pure::SRem => ty.signed(b.base),
        Pure::LShr | Pure::AShr => 1 << (b.base as u32 & (ty.bits() - 1)),
        Pure::And if b.base.wrapping_add(1).is_power_of_two() => (b.base as i64).wrapping_add(1),
        _ => return None,
    };
    let [first, least, _] = a.range(ty, true, size)?;
    if divisor <= 0 || least < 0 {
        return None;
    }
    // Steps that the divisor divides go to the quotient. The others must stay within one multiple.
    let whole = |step: i32| i64::from(step) % divisor == 0;
    let rest = Affine {
        base: (first % divisor) as u64,
        steps: a.steps.map(|s| if whole(s) { 0 } else { s }),
    };
    let (below, above) = rest.reach(size);
    if first % divisor + below < 0 || first % divisor + above >= divisor {
        return None;
    }
    if matches!(op, Pure::URem | Pure::SRem | Pure::And) {
        return Some(rest);
    }
    let steps =
        a.steps.map(|step| if whole(step) { (i64::from(step) / divisor) as i32 } else { 0 });
    Some(Affine { base: (first / divisor) as u64, steps })
}
