//! What a device must refuse of a command.

use super::buffers::Buffers;
use crate::command::Operation;
use crate::device::Device;
use crate::device::occupancy::refusal;
use crate::error::CallError;

/// Refuses a launch that does not fit `device`.
pub(super) fn check_launch(operation: &Operation, device: &Device) -> Result<(), CallError> {
    match operation.shape().and_then(|shape| refusal(device, shape)) {
        Some(cause) => Err(CallError::Refused { kernel: operation.name().to_owned(), cause }),
        None => Ok(()),
    }
}

/// Refuses a command that reaches outside the living `buffers`.
pub(super) fn check_reach(operation: &Operation, buffers: &Buffers) -> Result<(), CallError> {
    for access in operation.reach() {
        let buffer = buffers.alive(access.buffer)?;
        if access.span.end() > buffer.len {
            return Err(CallError::PastTheEnd {
                command: operation.name().to_owned(),
                buffer: buffer.name.clone(),
            });
        }
    }
    Ok(())
}

/// Refuses a transfer whose two sides differ in size.
pub(super) fn check_sizes(operation: &Operation) -> Result<(), CallError> {
    let sizes_agree = match operation {
        Operation::Write { to, bytes } => to.bytes() == bytes.len() as u64,
        Operation::Copy { from, to } => from.bytes() == to.bytes(),
        Operation::Fill { pattern, .. } => !pattern.is_empty(),
        _ => true,
    };
    if sizes_agree {
        Ok(())
    } else {
        Err(CallError::SizesDiffer { command: operation.name().to_owned() })
    }
}
