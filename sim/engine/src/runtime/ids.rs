//! Indices into the runtime's tables, with a type each.

/// A command or a child, during a pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TaskId(pub u32);

/// One stay of a group in a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ResidentId {
    pub slot: u32,
    /// Rises with each preemption from the slot, which voids the events of the stay.
    pub generation: u32,
}

/// A unit's pipelines, a shared cache or a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ResourceId(pub u32);

impl TaskId {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl ResidentId {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.slot as usize
    }
}

impl ResourceId {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
