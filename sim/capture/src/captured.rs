//! A trace, with what else its recorder knows.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use dovetail_model::EventId;
use dovetail_model::trace::{Data, Trace};

/// What was recorded of a program.
#[derive(Clone, Debug, Default)]
pub struct Captured {
    /// Its calls.
    pub trace: Trace,
    /// Whether the script is to survive accesses out of bounds, as the program did.
    pub warns_out_of_bounds: bool,
    /// The most that counted against the limit `instructions`, where Dovetail ran the kernels.
    pub most_instructions: u64,
    /// The bytes of each OpenCL argument that was taken for an object, by command and position.
    /// Where the kernel turns out to take a value, they are that value.
    pub handles: HashMap<(EventId, usize), usize>,
    /// What the global variables of OpenCL programs hold when the trace begins, by program.
    pub variables: BTreeMap<u32, Data>,
    /// The programs that had kernels launched before the trace begins.
    pub launched_before: BTreeSet<u32>,
}

impl Captured {
    /// Whether the program enqueued nothing.
    pub fn is_empty(&self) -> bool {
        self.trace.commands.iter().all(|command| command.queue.is_none())
    }

    /// Adds the trace of another process, which follows all that is here.
    pub fn append(&mut self, later: Trace) {
        if !self.is_empty() && later.commands.iter().any(|command| command.queue.is_some()) {
            let gap = "any overlap of its processes: they follow one another";
            self.trace.gaps.insert(gap.to_owned());
        }
        self.trace.append(later);
    }
}
