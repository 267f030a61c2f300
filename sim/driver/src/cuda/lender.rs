//! Memory in the program for what a call hands it by pointer, such as a name or a list of nodes.

use std::collections::BTreeMap;
use std::ops::Range;

use super::error::{NO_MEMORY, Outcome};
use crate::process::Process;

const CHUNK_BYTES: u64 = 1 << 16;

/// A handle, and the number of one of its parts.
pub type Owner = (u64, usize);

#[derive(Default)]
pub struct Lender {
    by_contents: BTreeMap<Vec<u8>, u64>,
    by_owner_and_len: BTreeMap<(Owner, usize), u64>,
    /// The addresses that are left of the last chunk.
    room: Range<u64>,
}

impl Lender {
    /// The address of a lasting copy of `bytes`, with a zero after them.
    pub fn lend(&mut self, process: &Process, bytes: &[u8]) -> Outcome<u64> {
        if let Some(&address) = self.by_contents.get(bytes) {
            return Ok(address);
        }
        let address = self.add(process, bytes)?;
        self.by_contents.insert(bytes.to_vec(), address);
        Ok(address)
    }

    /// The same for bytes that the program may change. They replace those of the same `owner`.
    pub fn lend_for(&mut self, process: &Process, owner: Owner, bytes: &[u8]) -> Outcome<u64> {
        let address = match self.by_owner_and_len.get(&(owner, bytes.len())) {
            Some(&address) => process.write(address, bytes).map(|()| address)?,
            None => self.add(process, bytes)?,
        };
        self.by_owner_and_len.insert((owner, bytes.len()), address);
        Ok(address)
    }

    fn add(&mut self, process: &Process, bytes: &[u8]) -> Outcome<u64> {
        let len = (bytes.len() as u64 + 1).next_multiple_of(16);
        if self.room.end - self.room.start < len {
            let start = process.allocate(len.max(CHUNK_BYTES)).ok_or(NO_MEMORY)?;
            self.room = start..start + len.max(CHUNK_BYTES);
        }
        process.write(self.room.start, bytes)?;
        self.room.start += len;
        Ok(self.room.start - len)
    }
}
