//! The routines that finish a correctly rounded division or root of an unusual number.
//!
//! A GPU's inline code covers normal numbers. If any work-item of a warp has a zero, a subnormal number,
//! an infinity or a NaN, the warp also calls a routine. The counts are from an H100
//! (`results/hardware/contention.csv`).

use crate::ir::{Inst, Op, Pure, Ty};

/// The kind of operation that has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum SlowPath {
    Division,
    Root,
    DoubleDivision,
    DoubleRoot,
}

/// The numbers that need no slow path, by their upper 32 bits.
#[derive(Clone, Copy)]
pub struct Usual {
    /// The bits that count, and the least and the number of their usual values.
    bits: u32,
    least: u32,
    count: u32,
}

impl Usual {
    /// Whether the number with these `upper` bits is one.
    #[inline(always)]
    pub fn has(self, upper: u32) -> bool {
        (upper & self.bits).wrapping_sub(self.least) < self.count
    }
}

impl SlowPath {
    /// That of an instruction whose machine code branches.
    pub(super) fn of(inst: &Inst) -> Option<SlowPath> {
        match (inst.op, inst.ty) {
            (Op::Pure(Pure::FDiv), Ty::I32) => Some(SlowPath::Division),
            (Op::Pure(Pure::Sqrt), Ty::I32) => Some(SlowPath::Root),
            (Op::Pure(Pure::FDiv), Ty::I64) => Some(SlowPath::DoubleDivision),
            (Op::Pure(Pure::Sqrt), Ty::I64) => Some(SlowPath::DoubleRoot),
            _ => None,
        }
    }

    /// Whether its operands have 64 bits.
    #[inline]
    pub fn is_double(self) -> bool {
        matches!(self, SlowPath::DoubleDivision | SlowPath::DoubleRoot)
    }

    /// What it adds for each warp that takes it.
    #[inline]
    pub fn instructions(self) -> u64 {
        match self {
            SlowPath::Division => 45,
            SlowPath::Root => 10,
            SlowPath::DoubleDivision => 74,
            SlowPath::DoubleRoot => 18,
        }
    }

    /// The normal numbers, which for a root must be positive.
    #[inline]
    pub fn usual(self) -> Usual {
        let (least, infinity) = match self.is_double() {
            true => (0x0010_0000, 0x7ff0_0000),
            false => (0x0080_0000, 0x7f80_0000),
        };
        let is_root = matches!(self, SlowPath::Root | SlowPath::DoubleRoot);
        Usual { bits: u32::MAX >> u32::from(!is_root), least, count: infinity - least }
    }

    /// Whether a work-item takes it. A root has its operand twice.
    pub fn is_taken(self, operands: [u64; 2]) -> bool {
        let upper = |bits: u64| (bits >> if self.is_double() { 32 } else { 0 }) as u32;
        !operands.into_iter().all(|bits| self.usual().has(upper(bits)))
    }
}
