//! The types of values.

/// The width of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Ty {
    Bool,
    I8,
    I16,
    I32,
    I64,
}

impl Ty {
    /// The width in bits.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Ty::Bool => 1,
            _ => 4 << self as u32,
        }
    }

    /// The room that it takes in memory.
    #[inline]
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The type of numbers that takes this room.
    pub fn of_bytes(bytes: u32) -> Option<Ty> {
        [Ty::I8, Ty::I16, Ty::I32, Ty::I64].into_iter().find(|ty| ty.bytes() == bytes)
    }

    /// The value with every bit set.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// `bits` read as a signed number of this width.
    #[inline]
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }
}
