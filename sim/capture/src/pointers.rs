//! Which arguments of CUDA launches point into which buffers.

use std::collections::BTreeMap;

use dovetail_model::BufferId;
use dovetail_model::trace::{Call, Trace};

/// The buffers that have an address, at one point of a trace.
#[derive(Default)]
pub(crate) struct Placed(BTreeMap<u64, (BufferId, u64)>);

impl Placed {
    /// Moves past `call`.
    pub fn follow(&mut self, trace: &Trace, call: &Call) {
        let (Call::Create(id) | Call::Release(id)) = call else { return };
        let buffer = &trace.buffers[id.index()];
        match (call, buffer.address.filter(|_| buffer.len > 0)) {
            (Call::Create(_), Some(address)) => _ = self.0.insert(address, (*id, buffer.len)),
            (_, Some(address)) => _ = self.0.remove(&address),
            (_, None) => {}
        }
    }

    /// The buffer and the offset that `bytes` point to. A pointer to a buffer's end counts.
    pub fn target(&self, bytes: &[u8]) -> Option<(BufferId, u64)> {
        let address = u64::from_le_bytes(bytes.try_into().ok()?);
        let (start, (buffer, len)) = self.0.range(..=address).next_back()?;
        (address - start <= *len).then_some((*buffer, address - start))
    }
}
