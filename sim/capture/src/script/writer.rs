//! The state of a script that is being written.

use std::collections::{BTreeSet, HashMap};

use dovetail_model::trace::{Call, Trace};
use dovetail_model::{BufferId, EventId};

use super::data::DataFiles;
use crate::captured::Captured;
use crate::folder::Folder;
use crate::memories::Memories;
use crate::pointers::Placed;
use crate::programs::Programs;

pub(super) struct Writer<'a> {
    pub captured: &'a Captured,
    pub trace: &'a Trace,
    pub programs: &'a Programs,
    pub memories: Memories,
    pub data: DataFiles<'a>,
    pub placed: Placed,
    /// A place in the script's array of events for each one that something refers to.
    pub event_numbers: HashMap<EventId, usize>,
    /// Queues and buffers are made at their first use, and only if they have one.
    pub declared_queues: Vec<bool>,
    pub declared: Vec<bool>,
    /// Buffers with an address that the next launch may reach, though no call has named them.
    pub unnamed: BTreeSet<BufferId>,
    /// Whether anything has given a buffer contents. Before that, a driver's may be anything.
    pub defined: Vec<bool>,
    /// The lines that hold long arguments, and the place of each argument among them.
    pub values: Vec<String>,
    pub value_numbers: HashMap<Vec<u8>, usize>,
    pub lines: Vec<String>,
    pub needs_version_2: bool,
    pub launches: usize,
    pub compared_reads: usize,
    pub gaps: BTreeSet<String>,
    pub warnings: Vec<String>,
}

impl<'a> Writer<'a> {
    pub fn new(captured: &'a Captured, programs: &'a Programs, folder: &'a Folder) -> Writer<'a> {
        let trace = &captured.trace;
        let buffers = trace.buffers.iter();
        Writer {
            captured,
            trace,
            programs,
            memories: Memories::new(trace, programs),
            data: DataFiles::new(folder),
            placed: Placed::default(),
            event_numbers: event_numbers(trace),
            declared_queues: vec![false; trace.queues.len()],
            declared: vec![false; trace.buffers.len()],
            unnamed: BTreeSet::new(),
            defined: buffers.map(|it| it.contents.is_some() || it.address.is_some()).collect(),
            values: Vec::new(),
            value_numbers: HashMap::new(),
            lines: Vec::new(),
            needs_version_2: false,
            launches: 0,
            compared_reads: 0,
            gaps: &trace.gaps | &programs.gaps,
            warnings: Vec::new(),
        }
    }

    /// Keeps track of the buffers that are there.
    pub fn follow(&mut self, call: &Call) {
        self.placed.follow(self.trace, call);
        match call {
            Call::Create(id) => {
                let buffer = &self.trace.buffers[id.index()];
                self.unnamed.extend((buffer.address.is_some() && buffer.len > 0).then_some(*id));
            }
            Call::Release(id) => _ = self.unnamed.remove(id),
            _ => {}
        }
    }

    pub fn event(&self, event: EventId) -> String {
        format!("e[{}]", self.event_numbers[&event])
    }

    pub fn events(&self, events: &[EventId]) -> String {
        format!("[{}]", events.iter().map(|&it| self.event(it)).collect::<Vec<_>>().join(", "))
    }

    /// Names what is missing, in place of a call.
    pub fn gap(&mut self, what: String) -> Option<String> {
        self.gaps.insert(what);
        None
    }
}

fn event_numbers(trace: &Trace) -> HashMap<EventId, usize> {
    let mut used: BTreeSet<EventId> = trace.commands.iter().flat_map(|c| c.after.clone()).collect();
    for call in &trace.calls {
        match call {
            Call::Wait { events, .. } => used.extend(events),
            Call::SetEvent { event, .. } | Call::LookAtRead(event) => used.extend([event]),
            _ => {}
        }
    }
    used.into_iter().zip(0..).collect()
}
