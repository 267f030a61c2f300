//! How often a footprint repeats its shape.
//!
//! Where a kernel divides its id by a row's width, neighbouring groups lie differently in their
//! rows, and each would need a template. Groups a whole period apart lie alike, and share one.

use std::array::from_fn;

use super::affine::Affine;
use super::form::gcd;

/// The product of a launch's periods, at most.
const MAX_PHASES: i128 = 1024;

/// A period of the group id along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Periods(pub [u32; 3]);

impl Default for Periods {
    fn default() -> Periods {
        Periods([1; 3])
    }
}

/// A group, as whole periods from group 0 and the rest.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub cycles: [u32; 3],
    /// The rests along all axes as one number, below [`Periods::phases`].
    pub phase: usize,
}

impl Periods {
    pub fn phases(self) -> usize {
        self.0.iter().product::<u32>() as usize
    }

    #[inline]
    pub fn place(self, coordinates: [u32; 3]) -> Place {
        if self == Periods::default() {
            return Place { cycles: coordinates, phase: 0 };
        }
        let phase =
            (0..3).fold(0, |phase, axis| phase * self.0[axis] + coordinates[axis] % self.0[axis]);
        Place { cycles: from_fn(|axis| coordinates[axis] / self.0[axis]), phase: phase as usize }
    }

    /// Periods after which the remainder of `number` by `divisor` repeats too, along each axis
    /// where that makes fewer phases than the quotient has values in `grid`.
    pub fn with(mut self, number: Affine, divisor: i128, grid: [u64; 3]) -> Periods {
        for axis in (0..3).filter(|&axis| number.slope[axis] != 0) {
            let (slope, old) = (number.slope[axis].abs(), i128::from(self.0[axis]));
            let own = divisor / gcd(slope, divisor);
            let both = own / gcd(own, old) * old;
            let quotients = slope.min(divisor) * i128::from(grid[axis]) / divisor;
            if both < quotients && self.phases() as i128 / old * both <= MAX_PHASES {
                self.0[axis] = both as u32;
            }
        }
        self
    }
}
