//! The built-ins that one work-item calls by itself: images, `printf` and the device's queue. Both
//! interpreters use these, and each brings its own memory.

mod call;
mod enqueue;
mod image;
mod pixels;
mod printf;

use dovetail_ir::Op;
use dovetail_model::{DeviceQueue, Memory};

use crate::block::Sibling;
use crate::fault::Cause;
pub use call::{Answer, Call, ItemMemory};
pub use pixels::pixel_bytes;
pub use printf::Output;

/// What the built-ins act on, besides memory.
pub struct Services<'a> {
    pub queue: &'a mut dyn DeviceQueue,
    pub output: Output<'a>,
    pub sibling: &'a mut Sibling,
}

/// Whether other groups may see `call`, so that it must wait for its proper simulated time.
pub fn is_shared(call: &Call, global: &Memory) -> bool {
    match call.op {
        Op::Queue(_) => true,
        Op::Printf => false,
        _ => image::of(call).is_ok_and(|(image, _)| global[image.region.buffer].watched),
    }
}

pub fn call(
    call: &Call,
    memory: &mut dyn ItemMemory,
    services: &mut Services,
) -> Result<Answer, Cause> {
    match call.op {
        Op::Queue(which) => {
            enqueue::call(call, which, memory, services.queue, services.sibling).map(Answer::scalar)
        }
        Op::Printf => printf::call(call, memory, &mut services.output).map(Answer::scalar),
        _ => image::call(call, memory),
    }
}
