//! The commands against which the host's accesses are held, and what has been seen of those.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use dovetail_model::{Area, BufferId, EventId, QueueId};

use super::watch::Watch;
use crate::cuda::recorder::Target;
use crate::process::Rows;

/// A copy between the device and pinned memory.
pub struct Transfer {
    pub event: EventId,
    pub queue: QueueId,
    pub rows: Rows,
    pub area: Area,
    pub is_read: bool,
    /// What a write took from the host, until that has been compared.
    pub source: Option<Arc<[u8]>>,
}

impl Transfer {
    /// Where the `bytes` that it moves, counted from its first, are in its buffer. It ends with the row.
    pub fn on_device(&self, bytes: Range<usize>) -> Option<Range<usize>> {
        let mut skipped = bytes.start;
        let row = self
            .area
            .rows()
            .find(|row| skipped.checked_sub(row.len()).map(|left| skipped = left).is_none())?;
        Some(row.start + skipped..row.end.min(row.start + skipped + bytes.len()))
    }
}

/// By what they concern and whether they write, the bytes of some accesses.
pub type Found = BTreeMap<(Target, bool), Vec<Range<usize>>>;

#[derive(Default)]
pub struct Accesses {
    pub watch: Option<Watch>,
    /// The transfers and the shared buffers that are neither awaited nor excused.
    pub transfers: VecDeque<Transfer>,
    pub shared: BTreeSet<BufferId>,
    /// The other shared buffers that are in use, with the last excused command of each queue.
    pub excused: BTreeMap<BufferId, BTreeMap<QueueId, EventId>>,
    /// The last launch of each queue that may set or poll flags in a shared buffer.
    pub signals: BTreeMap<(BufferId, QueueId), EventId>,
    /// The stores that comparing has found, and those of each shared buffer when it was last compared.
    pub stores: Found,
    pub known_stores: BTreeMap<BufferId, Vec<Range<usize>>>,
    /// The commands whose results have reached the host's memory during the present call.
    pub delivered: Vec<EventId>,
    /// Since the last record: whether the host could see results for which it had not waited,
    /// whether it has paused or asked in vain, and whether there has been a host function.
    pub has_results: bool,
    pub has_lingered: bool,
    pub has_callbacks: bool,
}
