//! A trace, with what else its recorder knows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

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
    /// For each call of the trace that looks at a transfer or a buffer, in order, what the host has
    /// touched there if that is known. The transfer may then be a write.
    pub looks: Vec<Option<Touched>>,
    /// Whether the host's reads were watched.
    pub is_host_watched: bool,
}

/// What the host has done with memory that commands may still be using.
#[derive(Clone, Debug)]
pub struct Touched {
    /// The bytes, by their places in the device's buffer.
    pub bytes: Vec<Range<usize>>,
    /// Whether it has stored to them.
    pub writes: bool,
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
