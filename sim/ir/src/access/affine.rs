//! Numbers that follow the group id, and the groups for which a calculation with them holds.
//!
//! A footprint is worked out for one group, but every number in it carries its rate of change with
//! the group id, and every comparison narrows the set of groups that would have compared the same
//! way. The result then serves all of that set.

use std::array::from_fn;
use std::cell::{Cell, RefCell};
use std::ops::{Add, Mul, Neg, Sub};

/// Slopes and coefficients stay below this, so that sums of their products fit in an `i128`.
pub(super) const MAX_FACTOR: i128 = 1 << 40;

/// A number at the group in hand, and how it changes per step of the group id along each axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Affine {
    pub here: i128,
    pub slope: [i128; 3],
}

impl Affine {
    pub const ZERO: Affine = Affine { here: 0, slope: [0; 3] };

    /// The value, if it is the same for all groups.
    pub fn fixed(self) -> Option<i128> {
        (self.slope[0] | self.slope[1] | self.slope[2] == 0).then_some(self.here)
    }
}

impl From<i128> for Affine {
    fn from(here: i128) -> Affine {
        Affine { here, slope: [0; 3] }
    }
}

impl Add for Affine {
    type Output = Affine;
    fn add(self, other: Affine) -> Affine {
        let (a, b) = (self.slope, other.slope);
        let slope = [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
        Affine { here: self.here.wrapping_add(other.here), slope }
    }
}

impl Add<i128> for Affine {
    type Output = Affine;
    fn add(self, other: i128) -> Affine {
        Affine { here: self.here + other, ..self }
    }
}

impl Sub for Affine {
    type Output = Affine;
    fn sub(self, other: Affine) -> Affine {
        self + -other
    }
}

impl Sub<i128> for Affine {
    type Output = Affine;
    fn sub(self, other: i128) -> Affine {
        self + -other
    }
}

impl Neg for Affine {
    type Output = Affine;
    fn neg(self) -> Affine {
        Affine { here: -self.here, slope: [-self.slope[0], -self.slope[1], -self.slope[2]] }
    }
}

/// Only a kernel's own multiplications can overflow, and those are modular.
impl Mul<i128> for Affine {
    type Output = Affine;
    fn mul(self, factor: i128) -> Affine {
        let [x, y, z] = self.slope;
        Affine { here: self.here.wrapping_mul(factor), slope: [x * factor, y * factor, z * factor] }
    }
}

/// A convex set of groups, in steps from the group in hand.
#[derive(Clone, Debug)]
pub(super) struct Domain {
    first: [i64; 3],
    last: [i64; 3],
    /// Numbers that are not negative inside.
    faces: Vec<Affine>,
}

impl Domain {
    /// Whether the group `steps` away is inside.
    #[inline]
    pub fn contains(&self, steps: [i64; 3]) -> bool {
        let value = |face: &Affine| {
            (0..3).fold(face.here, |sum, axis| sum + face.slope[axis] * i128::from(steps[axis]))
        };
        (0..3).all(|axis| (self.first[axis]..=self.last[axis]).contains(&steps[axis]))
            && self.faces.iter().all(|face| value(face) >= 0)
    }

    /// Keeps the groups where `face` is not negative, as it is not at the group in hand.
    #[inline(never)]
    fn keep(&mut self, face: Affine) {
        let fall = |axis: usize| {
            let end = if face.slope[axis] > 0 { self.first[axis] } else { self.last[axis] };
            face.slope[axis] * i128::from(end)
        };
        let falls: [i128; 3] = from_fn(fall);
        if face.here + falls.iter().sum::<i128>() >= 0 {
            return;
        }
        let mut moving =
            (0..3).filter(|&axis| face.slope[axis] != 0 && self.first[axis] < self.last[axis]);
        if let (Some(axis), None) = (moving.next(), moving.next()) {
            let reach = (face.here / face.slope[axis].abs()) as i64;
            if face.slope[axis] > 0 {
                self.first[axis] = -reach;
            } else {
                self.last[axis] = reach;
            }
        } else if let Some(parallel) = self.faces.iter_mut().find(|f| f.slope == face.slope) {
            parallel.here = parallel.here.min(face.here);
        } else {
            self.faces.push(face);
        }
    }
}

/// Compares and divides [`Affine`] numbers, and keeps the domain in which its answers hold.
#[derive(Debug)]
pub(super) struct Comparator {
    domain: RefCell<Domain>,
    comparisons: Cell<u64>,
}

impl Comparator {
    /// A comparator for the group at `coordinates` of `grid`.
    pub fn new(coordinates: [u32; 3], grid: [u64; 3]) -> Comparator {
        let first = coordinates.map(|id| -i64::from(id));
        let last = from_fn(|axis| first[axis] + grid[axis] as i64 - 1);
        let domain = RefCell::new(Domain { first, last, faces: Vec::new() });
        Comparator { domain, comparisons: Cell::new(0) }
    }

    /// The groups for which every answer so far holds.
    pub fn domain(self) -> Domain {
        self.domain.into_inner()
    }

    /// The comparisons so far: a measure of time that is the same on every machine.
    pub fn effort(&self) -> u64 {
        self.comparisons.get()
    }

    pub fn at_most(&self, a: impl Into<Affine>, b: impl Into<Affine>) -> bool {
        self.is_natural(b.into() - a.into())
    }

    pub fn less(&self, a: impl Into<Affine>, b: impl Into<Affine>) -> bool {
        !self.at_most(b, a)
    }

    #[inline]
    fn is_natural(&self, number: Affine) -> bool {
        self.comparisons.set(self.comparisons.get() + 1);
        let natural = number.here >= 0;
        if number.fixed().is_none() {
            self.domain.borrow_mut().keep(if natural { number } else { -number - 1 });
        }
        natural
    }

    pub fn min(&self, a: Affine, b: Affine) -> Affine {
        if self.at_most(a, b) { a } else { b }
    }

    pub fn max(&self, a: Affine, b: Affine) -> Affine {
        if self.at_most(b, a) { a } else { b }
    }

    /// The value here, giving up the groups where it differs.
    pub fn pin(&self, number: Affine) -> i128 {
        self.is_natural(number - number.here);
        self.is_natural(-number + number.here);
        number.here
    }

    /// The same number, pinned if its slopes are too steep to multiply again.
    pub fn tame(&self, number: Affine) -> Affine {
        let steep = number.slope.iter().any(|slope| slope.abs() > MAX_FACTOR);
        if steep { self.pin(number).into() } else { number }
    }

    /// The quotient, rounded down, by a positive `divisor`.
    pub fn floor(&self, number: Affine, divisor: i128) -> Affine {
        if divisor == 1 {
            return number;
        }
        let whole =
            |slope: i128| if slope == 0 || slope % divisor != 0 { 0 } else { slope / divisor };
        let quotient =
            Affine { here: number.here.div_euclid(divisor), slope: number.slope.map(whole) };
        let remainder = number - quotient * divisor;
        self.is_natural(remainder);
        self.is_natural(-remainder + (divisor - 1));
        quotient
    }

    /// The quotient, rounded up, by a positive `divisor`.
    pub fn ceiling(&self, number: Affine, divisor: i128) -> Affine {
        -self.floor(-number, divisor)
    }
}
