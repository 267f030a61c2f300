//! The limit on the memory that finding dependences takes.

/// The bytes that are left. A footprint is small however many rows it has, but rows that cross cut
/// memory into very many cells.
#[derive(Clone, Copy)]
pub(crate) struct Budget(pub u64);

/// The dependences cannot be found within a [`Budget`].
#[derive(Debug)]
pub(crate) struct OverBudget;

impl Budget {
    pub const ANY: Budget = Budget(u64::MAX);

    #[inline]
    pub(super) fn less(self, bytes: usize) -> Result<Budget, OverBudget> {
        self.0.checked_sub(bytes as u64).map(Budget).ok_or(OverBudget)
    }
}
