//! Compares final buffers with the reference's.

use dovetail_model::{Buffer, BufferId, Error, Result};

use crate::pass::Pass;

/// How final buffers compare with the reference's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// There were none to compare: a table, a replay, or a reference that did not finish.
    NotCompared,
    /// This many buffers are the same, bit for bit.
    Identical(usize),
    /// These differ, and depend on timing. The others are the same.
    OrderDependent(Vec<String>),
}

impl Pass {
    /// Compares the final buffers with those of `reference`.
    pub fn compare(&self, reference: &Pass) -> Result<Comparison> {
        let (Some(mine), Some(theirs), None) = (&self.memory, &reference.memory, &reference.error)
        else {
            return Ok(Comparison::NotCompared);
        };
        let released = |pass: &Pass, id: BufferId| pass.recording.buffers[id.index()].released_hash;
        let differ = |(id, (mine, theirs)): (BufferId, (&Buffer, &Buffer))| {
            let same =
                mine.bytes() == theirs.bytes() && released(self, id) == released(reference, id);
            (!same).then_some(id)
        };
        let pairs = (0..).map(BufferId).zip(mine.buffers().iter().zip(theirs.buffers()));
        let differing: Vec<BufferId> = pairs.filter_map(differ).collect();
        if differing.is_empty() {
            return Ok(Comparison::Identical(mine.buffers().len()));
        }
        let names = differing.iter().map(|id| mine[*id].name.clone()).collect();
        if self.departed {
            return Ok(Comparison::OrderDependent(names));
        }
        let recording = &reference.recording;
        let atomics = recording.timing_of_mixed_atomics();
        for id in differing {
            let may_change =
                |byte| recording.timing().may_change(id, byte) || atomics.may_change(id, byte);
            let bytes = mine[id].bytes().iter().zip(theirs[id].bytes());
            let mut differences = bytes.enumerate().filter(|(_, (a, b))| a != b);
            let unexplained = match released(self, id) {
                Some(_) => (!may_change(None)).then(|| "when it was released".to_owned()),
                None => differences
                    .find(|(byte, _)| !may_change(Some(*byte)))
                    .map(|(byte, _)| format!("from byte {byte} on")),
            };
            if let Some(place) = unexplained {
                return Err(Error::Schedule(format!(
                    "the buffer `{}` differs from the reference's {place}",
                    mine[id].name
                )));
            }
        }
        Ok(Comparison::OrderDependent(names))
    }
}
