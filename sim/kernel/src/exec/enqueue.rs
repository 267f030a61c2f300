//! Device-side enqueue and events (OpenCL C 2.0, 6.13.17).

use std::sync::Arc;

use dovetail_model::{AccessKind, Child, DeviceEvent, EnqueueError, FaultKind, NdRange, WaitFlag};
use smallvec::SmallVec;

use super::registers::form;

use super::{Halt, Run, Step};
use crate::block::Block;
use crate::bytecode::Call;
use crate::ir::QueueCall;

const NULL_EVENT: u64 = u64::MAX;
/// `CLK_ENQUEUE_FAILURE`.
const FAILURE: i32 = -101;
const MAX_WAIT_LIST: u64 = 1 << 16;
/// The most work-items along each axis of a group that the runtime picks, by dimensions.
const CHOSEN_SIZES: [[u64; 3]; 3] = [[256, 1, 1], [16, 16, 1], [8, 8, 4]];

impl Run<'_> {
    pub fn call_queue(&mut self, call: &Call, which: QueueCall, lanes: &[usize]) -> Step {
        // Most of an enqueue's many operands are the same in all lanes, and are fetched once.
        let tag = |at: usize| self.frame.strand.registers.tag(call.args[at].0);
        let all = 0..call.args.len();
        let varied: SmallVec<[usize; 8]> =
            all.clone().filter(|at| tag(*at).form != form::UNIFORM).collect();
        self.scratch.operands.clear();
        self.scratch.operands.extend(all.map(|at| tag(at).value.base));
        for &lane in lanes {
            varied.iter().for_each(|&at| self.scratch.operands[at] = self.operand(call, at, lane));
            self.call_queue_once(call, which, lane)?;
        }
        Ok(())
    }

    fn call_queue_once(&mut self, call: &Call, which: QueueCall, lane: usize) -> Step {
        let event = self.valid_event(self.operand(call, 0, lane));
        let result = match (which, event) {
            (QueueCall::Enqueue { .. } | QueueCall::Marker, _) => {
                let detailed = self.launch.kernel.program.module().flags.debug;
                let code = self
                    .enqueue(call, which, lane)?
                    .map_or_else(|e| if detailed { e as i32 } else { FAILURE }, |()| 0);
                u64::from(code as u32)
            }
            (QueueCall::UserEvent, _) => {
                self.queue.user_event().map_or(NULL_EVENT, |event| event.0.into())
            }
            (QueueCall::IsValid, _) => event.is_some().into(),
            (_, None) => {
                return Err(self.fault(
                    FaultKind::Undefined,
                    lane,
                    "it uses an event that is not valid",
                ));
            }
            (QueueCall::SetStatus, Some(event)) => {
                let status = self.operand(call, 1, lane) as i32;
                if status > 0 || !self.queue.set_status(event, status) {
                    let cause =
                        "only a user event can be set, once, to CL_COMPLETE or a negative status";
                    return Err(self.fault(FaultKind::Undefined, lane, cause));
                }
                0
            }
            (QueueCall::Retain, Some(event)) => {
                self.queue.retain(event);
                0
            }
            (QueueCall::Release, Some(event)) => {
                self.queue.release(event);
                0
            }
        };
        self.frame.strand.registers.put(call.results[0], lane, result);
        Ok(())
    }

    fn valid_event(&self, bits: u64) -> Option<DeviceEvent> {
        let event = DeviceEvent(u32::try_from(bits).ok().filter(|id| ![0, u32::MAX].contains(id))?);
        self.queue.is_valid(event).then_some(event)
    }

    fn enqueue(
        &mut self,
        call: &Call,
        which: QueueCall,
        lane: usize,
    ) -> Result<Result<(), EnqueueError>, Halt> {
        let [queue, count, list, out] = [0, 1, 2, 3].map(|index| self.operand(call, index, lane));
        if queue != QueueCall::DEFAULT_QUEUE {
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
            let spot = self.traced_spot(
                call,
                lane,
                (list, list.wrapping_add(index * 8)),
                8,
                AccessKind::Read,
            )?;
            match self.valid_event(self.read(spot, 8)) {
                Some(event) => after.push(event),
                None => return Ok(Err(EnqueueError::InvalidEventWaitList)),
            }
        }
        let out = (out != 0)
            .then(|| self.traced_spot(call, lane, (out, out), 8, AccessKind::Write))
            .transpose()?;
        let enqueued = match which {
            QueueCall::Enqueue { entry } => self
                .child(entry as usize, lane, after, out.is_some())
                .and_then(|child| self.queue.enqueue(child)),
            _ => self.queue.marker(&after).map(Some),
        };
        Ok(enqueued.map(|event| match (event, out) {
            (Some(event), Some(spot)) => self.write(spot, 8, event.0.into()),
            (Some(event), None) => self.queue.release(event),
            (None, _) => {}
        }))
    }

    fn child(
        &mut self,
        entry: usize,
        lane: usize,
        after: Vec<DeviceEvent>,
        wants_event: bool,
    ) -> Result<Child, EnqueueError> {
        let (given, arguments) = self.scratch.operands.split_at(QueueCall::CHILD_ARGUMENTS);
        let wait = match given[4] {
            0 => WaitFlag::NoWait,
            2 => WaitFlag::Group,
            _ => WaitFlag::Kernel,
        };
        let range = nd_range(given[5], &given[6..], self.launch.kernel.allows_short_groups());
        let range = range.ok_or(EnqueueError::InvalidNdRange)?;
        let work =
            Arc::new(Block::new(self.launch, entry, range, arguments, &mut self.scratch.sibling)?);
        let captured_bytes =
            self.launch.kernel.program.module().entries[entry].literal_bytes.unwrap_or(0);
        Ok(Child { work, item: lane as u32, wait, after, wants_event, captured_bytes })
    }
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
