//! The simulated device's limits, as OpenCL states them.

use crate::session::Session;

/// The work-items of a sub-group.
pub const WARP: u64 = 32;
/// The pixels along a side of an image.
pub const IMAGE_SIDE: u64 = 32_768;
/// What the start of a sub-buffer is a multiple of: the least that OpenCL allows.
pub const ALIGNMENT: u64 = 128;
/// What the executor takes on any device.
const MOST_GROUP_ITEMS: u32 = 8192;
/// The size of a queue on the device, unless the device has less.
const QUEUE_BYTES: u64 = 128 << 20;

pub struct Capacity {
    pub group_items: u64,
    pub local_bytes: u64,
    pub constant_bytes: u64,
    pub memory_bytes: u64,
    pub buffer_bytes: u64,
    pub queue_bytes: u32,
}

impl Capacity {
    /// Where the device has no limit the program still gets one, since it may size its groups by it.
    pub fn of(session: &Session) -> Capacity {
        let (device, memory_bytes) = (session.device(), session.limits().buffer_bytes);
        let limited =
            |limit: u32, otherwise: u64| if limit == u32::MAX { otherwise } else { limit.into() };
        let items = limited(device.items_per_group.min(device.items_per_unit), 1024);
        let buffer_bytes = (memory_bytes / 2).min(u64::from(u32::MAX)) / ALIGNMENT * ALIGNMENT;
        Capacity {
            group_items: items
                .min(u64::from(device.items_per_unit) / WARP * WARP)
                .min(MOST_GROUP_ITEMS.into()),
            local_bytes: limited(device.local_bytes.min(device.local_bytes_per_group), 1 << 20),
            constant_bytes: limited(device.constant_bytes, buffer_bytes),
            memory_bytes,
            buffer_bytes,
            queue_bytes: device.queue_bytes.min(QUEUE_BYTES) as u32,
        }
    }
}
