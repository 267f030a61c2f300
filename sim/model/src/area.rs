use std::ops::Range;

use crate::{Access, AccessKind, BufferId, Memory, Region, Span};

/// Bytes of one buffer. Its rows, in order, are what a transfer moves.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Area {
    /// The buffer.
    pub buffer: BufferId,
    /// The rows.
    pub spans: Vec<Span>,
}

impl From<Region> for Area {
    fn from(region: Region) -> Area {
        Area { buffer: region.buffer, spans: vec![Span::contiguous(region.start, region.len)] }
    }
}

impl Area {
    /// The number of bytes.
    pub fn bytes(&self) -> u64 {
        self.spans.iter().map(|span| u64::from(span.len) * u64::from(span.count)).sum()
    }

    /// The rows, as indices into the buffer.
    pub fn rows(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        self.spans
            .iter()
            .flat_map(|span| span.rows())
            .map(|row| row.start as usize..row.end as usize)
    }

    /// Its footprint, if it is touched by `kind`.
    pub fn accesses(&self, kind: AccessKind) -> impl Iterator<Item = Access> + '_ {
        self.spans.iter().map(move |&span| Access { buffer: self.buffer, span, kind, line: 0 })
    }

    /// Its bytes, one row after another.
    pub fn gather(&self, memory: &Memory) -> Vec<u8> {
        let buffer = memory[self.buffer].bytes();
        self.rows().map(|row| &buffer[row]).collect::<Vec<_>>().concat()
    }

    /// Overwrites it with `bytes`, one row after another.
    pub fn scatter(&self, memory: &mut Memory, mut bytes: &[u8]) {
        let buffer = memory[self.buffer].bytes_mut();
        for row in self.rows() {
            let (head, rest) = bytes.split_at(row.len());
            buffer[row].copy_from_slice(head);
            bytes = rest;
        }
    }
}
