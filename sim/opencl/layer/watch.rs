//! One stretch of memory that the host shares with a buffer, and the commands that use it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::driver::Event;
use super::gates;
use super::host_area::HostArea;
use super::log::{Area, Handle, Record};
use super::mirror::{Mirror, free_parts};
use super::recorder::{Call, store};

/// A command that may not have ended.
pub struct Use {
    pub call: u64,
    pub queue: Handle,
    /// Within the watched memory.
    pub bytes: Range<usize>,
    pub writes: bool,
    /// Unknown until the driver has taken the command.
    pub event: Option<Arc<Event>>,
    pub has_ended: bool,
}

pub struct Watch {
    /// Where the memory starts in its buffer.
    pub offset: usize,
    pub host: HostArea,
    pub is_mapping: bool,
    /// Made when a command first uses the buffer.
    pub mirror: Option<Mirror>,
    pub uses: Vec<Use>,
    /// The call of the last command of each queue that has ended.
    pub ended: BTreeMap<Handle, u64>,
    /// For each stretch of addresses, the last call whose filling of it has been logged as a write.
    pub relayed: BTreeMap<(usize, usize), u64>,
    pub was_changed: bool,
    pub was_fetched: bool,
}

/// Bytes that the host has stored, for the log.
pub struct Store {
    pub to: Area,
    pub bytes: Vec<u8>,
    after: Vec<u64>,
    before: u64,
    queue: Handle,
}

impl Use {
    pub fn covers(&self, other: &Use) -> bool {
        let holds = self.bytes.start <= other.bytes.start && other.bytes.end <= self.bytes.end;
        holds && self.queue == other.queue && self.writes >= other.writes
    }
}

impl Watch {
    pub fn new(offset: usize, host: HostArea, is_mapping: bool) -> Watch {
        let (uses, ended, relayed) = Default::default();
        Watch {
            offset,
            host,
            is_mapping,
            mirror: None,
            uses,
            ended,
            relayed,
            was_changed: false,
            was_fetched: false,
        }
    }

    pub fn len(&self) -> usize {
        self.host.0.width * self.host.0.height
    }

    pub fn running(&self) -> impl Iterator<Item = &Use> {
        self.uses.iter().filter(|it| !it.has_ended)
    }

    pub fn free(&self, bytes: Range<usize>) -> Vec<Range<usize>> {
        free_parts(bytes, self.running().filter(|it| it.writes).map(|it| it.bytes.clone()))
    }

    /// The program's memory that holds `bytes`.
    pub fn behind(&self, bytes: &Range<usize>) -> HostArea {
        match self.host.0.is_packed() {
            true => HostArea::linear(self.host.start() + bytes.start, bytes.len()),
            false => self.host.clone(),
        }
    }

    /// The host's stores to `parts`, which the command of `before` will see.
    pub fn stores(
        &mut self,
        root: Handle,
        memory: &[u8],
        parts: Vec<Range<usize>>,
        before: (u64, Handle),
    ) -> Vec<Store> {
        let runs = match &mut self.mirror {
            Some(mirror) => {
                parts.into_iter().flat_map(|part| mirror.changes(memory, part)).collect()
            }
            // Copying every mapping would be slow, and few are used while they are open.
            None => free_parts(0..memory.len(), std::iter::empty()),
        };
        self.mirror.get_or_insert_with(|| Mirror::new(memory));
        // A store is found late and widened, so it would seem to race with a command that reads beside it.
        let may_wait = !gates::any_unset();
        let readers = self
            .running()
            .filter(|it| may_wait && !it.writes)
            .map(|it| it.call)
            .collect::<Vec<_>>();
        let store = |run: Range<usize>| Store {
            to: Area::linear(root, self.offset + run.start, run.len()),
            bytes: memory[run].to_vec(),
            after: self.ended.values().copied().chain(readers.clone()).collect(),
            before: before.0,
            queue: before.1,
        };
        runs.into_iter().map(store).collect()
    }

    pub unsafe fn end(&mut self, call: u64) {
        let mut written = Vec::new();
        for ended in self.uses.iter_mut().filter(|it| it.call == call && !it.has_ended) {
            ended.has_ended = true;
            self.ended
                .entry(ended.queue)
                .and_modify(|last| *last = call.max(*last))
                .or_insert(call);
            written.extend(ended.writes.then(|| ended.bytes.clone()));
        }
        let parts: Vec<_> = written.into_iter().flat_map(|bytes| self.free(bytes)).collect();
        if !parts.is_empty()
            && let (Some(mirror), Some(memory)) = (&mut self.mirror, self.host.bytes())
        {
            parts.into_iter().for_each(|part| self.was_changed |= mirror.refresh(&memory, part));
        }
    }
}

impl Store {
    pub fn log(self, call: &Call) {
        let Store { to, bytes, after, before, queue } = self;
        if let Some(payload) = store(&bytes) {
            call.log(Record::Stored { queue, to, payload, after, before });
        }
    }
}
