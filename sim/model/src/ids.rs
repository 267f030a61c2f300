//! Indices with a type each, so that one kind cannot be passed for another.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            /// The id as an index into a table.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids! {
    /// A buffer, in order of creation.
    BufferId,
    /// A launch, transfer, marker or user event, in the host's order. It is also its own event.
    CommandId,
    /// A device, in the order given.
    DeviceId,
    /// A command or a user event of a host trace.
    EventId,
    /// A work-group among all those of a run. Ids rise with the launch, then with the linear id.
    GroupId,
    /// A command queue, in order of creation.
    QueueId,
    /// A compute unit within its device.
    UnitId,
}
