//! What has been written, since a batch began, to the buffers that its groups read.

use dovetail_model::{Access, AccessKind, BufferId, Span};

use super::marks::Marks;
use crate::launch::Launch;

#[derive(Default)]
pub struct Changes {
    buffers: Vec<BufferId>,
    /// For each of `buffers`, and then empty ones to use again.
    marks: Vec<Marks>,
    /// Those that something has written without a note.
    lost: Vec<BufferId>,
}

impl Changes {
    /// Forgets everything, and follows what `launch` may read.
    pub fn restart(&mut self, launch: &Launch) {
        self.marks.iter_mut().for_each(Marks::clear);
        self.lost.clear();
        self.buffers.clear();
        let read = launch.shape.buffers.iter().filter(|argument| argument.read);
        self.buffers.extend(read.map(|argument| argument.region.buffer));
        self.buffers.sort_unstable();
        self.buffers.dedup();
        self.marks.resize_with(self.marks.len().max(self.buffers.len()), Marks::default);
    }

    /// Says whether these are the first changes to the words of `span` that it knows of. It knows of
    /// none in a buffer that it does not follow.
    #[inline]
    pub fn note(&mut self, buffer: BufferId, span: Span) -> bool {
        self.buffers.iter().position(|it| *it == buffer).is_some_and(|at| !self.marks[at].add(span))
    }

    /// Any byte of `buffer` may have changed.
    pub fn lose(&mut self, buffer: BufferId) {
        if !self.lost.contains(&buffer) {
            self.lost.push(buffer);
        }
    }

    /// Whether a group with `footprint` would have seen any of them.
    pub fn affect(&self, footprint: &[Access]) -> bool {
        self.buffers.iter().zip(&self.marks).any(|(buffer, marks)| {
            let is_lost = self.lost.contains(buffer);
            let mut reads = footprint.iter().filter(|it| it.buffer == *buffer && observes(it));
            (is_lost || !marks.is_empty()) && reads.any(|it| is_lost || marks.meets(it.span))
        })
    }
}

/// Whether what a group does depends on the bytes of `access`. Updates are made anew on committing.
fn observes(access: &Access) -> bool {
    matches!(access.kind, AccessKind::Read | AccessKind::Exchange)
}
