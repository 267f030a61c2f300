//! Device-side enqueue and events (OpenCL C 2.0, 6.13.17).

use std::sync::Arc;

use dovetail_ir::QueueCall;
use dovetail_model::{
    AccessKind, Child, DeviceEvent, DeviceQueue, EnqueueError, NdRange, WaitFlag,
};

use super::call::{Call, ItemMemory};
use crate::block::{Block, Sibling};
use crate::fault::Cause;

const NULL_EVENT: u64 = u64::MAX;
/// `CLK_ENQUEUE_FAILURE`.
const FAILURE: i32 = -101;
const MAX_WAIT_LIST: u64 = 1 << 16;
/// The most work-items along each axis of a group that the runtime picks, by dimensions.
const CHOSEN_SIZES: [[u64; 3]; 3] = [[256, 1, 1], [16, 16, 1], [8, 8, 4]];

pub fn call(
    call: &Call,
    which: QueueCall,
    memory: &mut dyn ItemMemory,
    queue: &mut dyn DeviceQueue,
    sibling: &mut Sibling,
) -> Result<u64, Cause> {
    let event =
        |queue: &dyn DeviceQueue| valid_event(queue, call.operand(0)).ok_or(Cause::InvalidEvent);
    match which {
        QueueCall::Enqueue { .. } | QueueCall::Marker => {
            let is_detailed = call.launch.kernel.program.module().flags.debug;
            let code = |error: EnqueueError| if is_detailed { error as i32 } else { FAILURE };
            let outcome = enqueue(call, which, memory, queue, sibling)?;
            return Ok(u64::from(outcome.map_or_else(code, |()| 0) as u32));
        }
        QueueCall::UserEvent => return Ok(queue.user_event().map_or(NULL_EVENT, |it| it.0.into())),
        QueueCall::IsValid => return Ok(event(queue).is_ok().into()),
        QueueCall::SetStatus => {
            let (event, status) = (event(queue)?, call.operand(1) as i32);
            if status > 0 || !queue.set_status(event, status) {
                return Err(Cause::InvalidStatus);
            }
        }
        QueueCall::Retain => queue.retain(event(queue)?),
        QueueCall::Release => queue.release(event(queue)?),
    }
    Ok(0)
}

fn valid_event(queue: &dyn DeviceQueue, bits: u64) -> Option<DeviceEvent> {
    let event = DeviceEvent(u32::try_from(bits).ok().filter(|id| ![0, u32::MAX].contains(id))?);
    queue.is_valid(event).then_some(event)
}

/// The inner error is the kernel's to handle.
fn enqueue(
    call: &Call,
    which: QueueCall,
    memory: &mut dyn ItemMemory,
    queue: &mut dyn DeviceQueue,
    sibling: &mut Sibling,
) -> Result<Result<(), EnqueueError>, Cause> {
    let [handle, count, list, out] = [0, 1, 2, 3].map(|index| call.operand(index));
    if handle != QueueCall::DEFAULT_QUEUE {
        return Ok(Err(EnqueueError::InvalidQueue));
    }
    if (count == 0) != (list == 0)
        || count > MAX_WAIT_LIST
        || (count == 0 && which == QueueCall::Marker)
    {
        return Ok(Err(EnqueueError::InvalidEventWaitList));
    }
    let mut after = Vec::new();
    for index in 0..count {
        let at = call.touch(memory, (list, index * 8), 8, AccessKind::Read)?;
        match valid_event(queue, memory.read(at, 8)) {
            Some(event) => after.push(event),
            None => return Ok(Err(EnqueueError::InvalidEventWaitList)),
        }
    }
    let out = (out != 0).then(|| call.touch(memory, (out, 0), 8, AccessKind::Write)).transpose()?;
    let enqueued = match which {
        QueueCall::Enqueue { entry } => child(call, entry as usize, after, out.is_some(), sibling)
            .and_then(|it| queue.enqueue(it)),
        _ => queue.marker(&after).map(Some),
    };
    Ok(enqueued.map(|event| match (event, out) {
        (Some(event), Some(at)) => memory.write(at, 8, event.0.into()),
        (Some(event), None) => queue.release(event),
        (None, _) => {}
    }))
}

fn child(
    call: &Call,
    entry: usize,
    after: Vec<DeviceEvent>,
    wants_event: bool,
    sibling: &mut Sibling,
) -> Result<Child, EnqueueError> {
    let (given, arguments) = call.operands.split_at(QueueCall::CHILD_ARGUMENTS);
    let wait = match given[4] {
        0 => WaitFlag::NoWait,
        2 => WaitFlag::Group,
        _ => WaitFlag::Kernel,
    };
    let kernel = &call.launch.kernel;
    let range = nd_range(given[5], &given[6..], kernel.allows_short_groups());
    let range = range.ok_or(EnqueueError::InvalidNdRange)?;
    let work = Arc::new(Block::new(call.launch, entry, range, arguments, sibling)?);
    let captured_bytes = kernel.program.module().entries[entry].literal_bytes.unwrap_or(0);
    Ok(Child { work, item: call.item as u32, wait, after, wants_event, captured_bytes })
}

/// `sizes` has three offsets, three global sizes and three local sizes, which are 0 if not given.
fn nd_range(dimensions: u64, sizes: &[u64], allows_short_groups: bool) -> Option<NdRange> {
    let chosen = CHOSEN_SIZES.get((dimensions as usize).checked_sub(1)?)?;
    let mut range =
        NdRange { dimensions: dimensions as u32, offset: [0; 3], global: [1; 3], local: [1; 3] };
    for axis in 0..dimensions as usize {
        let (global, largest) = (sizes[3 + axis], chosen[axis].min(sizes[3 + axis]).max(1));
        let local = match sizes[6 + axis] {
            0 if allows_short_groups => largest,
            0 => (1..=largest).rev().find(|size| global % size == 0)?,
            given => given,
        };
        (range.offset[axis], range.global[axis], range.local[axis]) =
            (sizes[axis], global, local.try_into().ok()?);
    }
    Some(range)
}
