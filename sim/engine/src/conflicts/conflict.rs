//! Accesses that meet without an order.

use dovetail_model::{AccessKind, CommandId, Region};

/// One side of a [`Conflict`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side {
    pub command: CommandId,
    /// The linear id.
    pub group: u32,
    pub kind: AccessKind,
}

/// Two accesses to the same bytes that nothing orders. The first writes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conflict {
    pub sides: [Side; 2],
    pub bytes: Region,
}
