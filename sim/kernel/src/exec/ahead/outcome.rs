//! What groups that ran ahead have left.

use std::ops::Range;

use dovetail_model::{Access, AccessKind, Context, Counters, Memory, Stop};

use crate::exec::atomics::Update;
use crate::exec::copy::copy_row;
use crate::launch::Launch;

/// Of the groups of one chunk, up to the first that could not run ahead. Its vectors are reused.
#[derive(Default)]
pub struct Outcomes {
    pub helper: usize,
    /// Where each group's part of the next four ends.
    groups: Vec<(Counters, [usize; 4])>,
    pub accesses: Vec<Access>,
    /// The new bytes of each write, in order.
    bytes: Vec<u8>,
    pub updates: Vec<Update>,
    pub printed: String,
}

/// Of one group.
pub struct Outcome<'a> {
    pub helper: usize,
    pub footprint: &'a [Access],
    counters: &'a Counters,
    bytes: &'a [u8],
    updates: &'a [Update],
    printed: &'a str,
}

fn rows(access: &Access) -> impl Iterator<Item = Range<usize>> + use<> {
    access.span.rows().map(|row| row.start as usize..row.end as usize)
}

fn stores(access: &&Access) -> bool {
    matches!(access.kind, AccessKind::Write | AccessKind::Exchange)
}

impl Outcomes {
    pub fn clear(&mut self) {
        self.groups.clear();
        self.accesses.clear();
        self.bytes.clear();
        self.updates.clear();
        self.printed.clear();
    }

    /// Ends the group whose footprint starts at `first_access`, and keeps what it wrote to `memory`.
    pub fn finish_group(&mut self, counters: Counters, first_access: usize, memory: &Memory) {
        for access in self.accesses[first_access..].iter().filter(stores) {
            let source = memory[access.buffer].bytes();
            rows(access).for_each(|row| self.bytes.extend_from_slice(&source[row]));
        }
        let ends = [self.accesses.len(), self.bytes.len(), self.updates.len(), self.printed.len()];
        self.groups.push((counters, ends));
    }

    pub fn size(&self) -> usize {
        size_of_val(&self.accesses[..])
            + self.bytes.len()
            + self.printed.len()
            + size_of_val(&self.updates[..])
    }

    pub fn get(&self, index: usize) -> Option<Outcome<'_>> {
        let (counters, ends) = self.groups.get(index)?;
        let starts = index.checked_sub(1).map_or([0; 4], |before| self.groups[before].1);
        Some(Outcome {
            helper: self.helper,
            counters,
            footprint: &self.accesses[starts[0]..ends[0]],
            bytes: &self.bytes[starts[1]..ends[1]],
            updates: &self.updates[starts[2]..ends[2]],
            printed: &self.printed[starts[3]..ends[3]],
        })
    }
}

impl Outcome<'_> {
    pub fn commit(&self, launch: &Launch, context: &mut Context<'_>) -> Stop {
        let mut rest = self.bytes;
        for access in self.footprint.iter().filter(stores) {
            let target = context.memory[access.buffer].bytes_mut();
            for row in rows(access) {
                let new;
                (new, rest) = rest.split_at(row.len());
                copy_row(&mut target[row], new);
            }
        }
        Update::make_all(self.updates, &launch.kernel.unit().code, context.memory);
        context.footprint.extend_from_slice(self.footprint);
        context.printed.push_str(self.printed);
        *context.counters = *self.counters;
        Stop::Done
    }
}
