//! What groups that ran ahead have left.

use dovetail_model::{Access, AccessKind, Context, Counters, Memory};

use super::rows::{Packed, unpack};
use crate::exec::atomics::Update;

/// Of the groups of one chunk, up to the first that could not run ahead. Its vectors are reused.
#[derive(Default)]
pub struct Outcomes {
    pub helper: usize,
    /// Most groups count the same as the one before.
    counters: Vec<Counters>,
    /// Each group's counters, and where its part of the next four ends.
    groups: Vec<(usize, [usize; 4])>,
    pub accesses: Vec<Access>,
    /// The new bytes of each write, in order.
    written: Packed,
    pub updates: Vec<Update>,
    pub printed: String,
}

/// Of one group.
pub struct Outcome<'a> {
    pub footprint: &'a [Access],
    counters: &'a Counters,
    bytes: &'a [u8],
    updates: &'a [Update],
    printed: &'a str,
}

fn stores(access: &&Access) -> bool {
    matches!(access.kind, AccessKind::Write | AccessKind::Exchange)
}

impl Outcomes {
    pub fn clear(&mut self) {
        self.counters.clear();
        self.groups.clear();
        self.accesses.clear();
        self.written.clear();
        self.updates.clear();
        self.printed.clear();
    }

    /// Ends the group whose footprint starts at `first_access`, and keeps what it wrote to `memory`.
    pub fn finish_group(&mut self, counters: &Counters, first_access: usize, memory: &Memory) {
        for access in self.accesses[first_access..].iter().filter(stores) {
            self.written.pack(access.span, memory[access.buffer].bytes());
        }
        if self.counters.last() != Some(counters) {
            self.counters.push(*counters);
        }
        let written = self.written.bytes().len();
        let ends = [self.accesses.len(), written, self.updates.len(), self.printed.len()];
        self.groups.push((self.counters.len() - 1, ends));
    }

    pub fn size(&self) -> usize {
        size_of_val(&self.accesses[..])
            + self.written.bytes().len()
            + self.printed.len()
            + size_of_val(&self.updates[..])
    }

    pub fn get(&self, index: usize) -> Option<Outcome<'_>> {
        let (counters, ends) = self.groups.get(index)?;
        let starts = index.checked_sub(1).map_or([0; 4], |before| self.groups[before].1);
        Some(Outcome {
            counters: &self.counters[*counters],
            footprint: &self.accesses[starts[0]..ends[0]],
            bytes: &self.written.bytes()[starts[1]..ends[1]],
            updates: &self.updates[starts[2]..ends[2]],
            printed: &self.printed[starts[3]..ends[3]],
        })
    }
}

impl Outcome<'_> {
    pub fn commit(&self, context: &mut Context<'_>) {
        let mut rest = self.bytes;
        for access in self.footprint.iter().filter(stores) {
            unpack(&mut rest, access.span, context.memory[access.buffer].bytes_mut());
        }
        Update::make_all(self.updates, context.memory);
        context.footprint.extend_from_slice(self.footprint);
        context.printed.push_str(self.printed);
        *context.counters = *self.counters;
    }
}
