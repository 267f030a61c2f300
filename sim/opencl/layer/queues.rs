//! Command queues.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::driver::{self, value};
use super::locks::lock;
use super::log::{Handle, Record};
use super::recorder::Call;

const QUEUE_DEVICE: u32 = 0x1091;
const QUEUE_PROPERTIES: u32 = 0x1093;
const OUT_OF_ORDER: u64 = 1;
const ON_DEVICE: u64 = 4;
const DEVICE_NAME: u32 = 0x102B;
const PARENT_DEVICE: u32 = 0x1042;

struct Queue {
    /// The program's.
    references: u32,
    out_of_order: bool,
}

static QUEUES: Mutex<BTreeMap<Handle, Queue>> = Mutex::new(BTreeMap::new());

pub fn all() -> Vec<Handle> {
    lock(&QUEUES).keys().copied().collect()
}

pub fn is_in_order(queue: Handle) -> bool {
    lock(&QUEUES).get(&queue).is_some_and(|known| !known.out_of_order)
}

/// Logs `queue` if the layer has not seen it made, as when that went through an extension's address.
/// Tells whether it is a queue.
pub unsafe fn adopt(call: &Call, queue: Handle) -> bool {
    let is_known = || lock(&QUEUES).contains_key(&queue);
    is_known() || made(call, queue) != 0 && is_known()
}

unsafe fn made(call: &Call, queue: Handle) -> Handle {
    if queue != 0
        && let Some(properties) = value::<u64>(driver::queue_info, queue, QUEUE_PROPERTIES)
        && properties & ON_DEVICE == 0
    {
        let mut device = value(driver::queue_info, queue, QUEUE_DEVICE).unwrap_or(0);
        while let Some(parent @ 1..) = value(driver::device_info, device, PARENT_DEVICE) {
            call.gap("sub-devices: their queues run on the whole device");
            device = parent;
        }
        let device_name = driver::text(driver::device_info, device, DEVICE_NAME);
        let out_of_order = properties & OUT_OF_ORDER != 0;
        // Logged first, so that no other thread's command can come before it.
        call.log(Record::Queue { queue, device, device_name, out_of_order });
        lock(&QUEUES).insert(queue, Queue { references: 1, out_of_order });
    }
    queue
}

hooks! {
    9 fn create(context: Handle, device: Handle, properties: u64, status: usize) -> Handle {
        made(&Call::begin(), forward!())
    }
    123 fn create_with_properties(context: Handle, device: Handle, properties: usize, status: usize) -> Handle {
        made(&Call::begin(), forward!())
    }
    10 fn retain(queue: Handle) -> i32 {
        adopt(&Call::begin(), queue);
        lock(&QUEUES).entry(queue).and_modify(|known| known.references += 1);
        forward!()
    }
    11 fn release(queue: Handle) -> i32 {
        let mut queues = lock(&QUEUES);
        queues.entry(queue).and_modify(|known| known.references -= 1);
        queues.retain(|_, known| known.references > 0);
        drop(queues);
        forward!()
    }
}
