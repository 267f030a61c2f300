//! Memory that the host and the device share. Each has its own copy here, and a third holds what
//! both last agreed on, which shows who has changed a byte since.

use std::collections::BTreeMap;
use std::ops::Range;

use dovetail_model::{EventId, QueueId, Region};

use crate::process::{BadAddress, Process};

const PAGE: usize = 4096;
/// What is read of the host's copy at once.
const CHUNK: usize = 64 * PAGE;
/// More changes than this are moved as one, with what lies between them.
const MOST_RUNS: usize = 16;

pub struct Mirror {
    pub address: u64,
    pub region: Region,
    pub agreed: Vec<u8>,
    /// The version of the device's buffer at the last download.
    pub version: u64,
    /// The last command of each queue that uses it, and the last upload.
    pub users: BTreeMap<QueueId, EventId>,
    pub upload: Option<EventId>,
    /// Whether a kernel may wait for the host to change it.
    pub is_polled: bool,
    /// From the first byte that the device has changed to the last.
    pub written: Option<Range<usize>>,
    /// Whether the last download has changed the host's copy.
    pub has_given: bool,
}

/// Adds `next` to rising `ranges`.
fn extend(ranges: &mut Vec<Range<usize>>, next: Range<usize>) {
    match ranges.last_mut() {
        Some(last) if last.end == next.start => last.end = next.end,
        _ => ranges.push(next),
    }
}

/// The runs of pieces of `size` bytes, within `range`, in which `a` and `b` differ.
fn differences(a: &[u8], b: &[u8], range: Range<usize>, size: usize) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    for start in range.clone().step_by(size) {
        let piece = start..range.end.min(start + size);
        if a[piece.clone()] != b[piece.clone()] {
            extend(&mut runs, piece);
        }
    }
    runs
}

/// The runs of bytes within `range` that differ.
fn exact_differences(a: &[u8], b: &[u8], range: Range<usize>) -> Vec<Range<usize>> {
    let lines = differences(a, b, range, 64).into_iter();
    lines.flat_map(|line| differences(a, b, line, 1)).collect()
}

/// Some runs of bytes that differ: those of the first and the last line that do in each page.
pub fn some_differences(a: &[u8], b: &[u8]) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    for start in differences(a, b, 0..a.len(), PAGE).into_iter().flat_map(|it| it.step_by(PAGE)) {
        let line = |at: usize| at..a.len().min(at + 64);
        let lines = (start..a.len().min(start + PAGE)).step_by(64).map(line);
        let mut lines = lines.filter(|line| a[line.clone()] != b[line.clone()]);
        for line in lines.next().into_iter().chain(lines.next_back()) {
            runs.extend(differences(a, b, line, 1));
        }
    }
    runs
}

/// `run` of whole pages, without the equal words at its ends.
fn trimmed(a: &[u8], b: &[u8], run: Range<usize>) -> Range<usize> {
    let last_page = run.start + (run.len() - 1) / PAGE * PAGE;
    let first = differences(a, b, run.start..run.end.min(run.start + PAGE), 8);
    let last = differences(a, b, last_page..run.end, 8);
    first.first().map_or(run.start, |it| it.start)..last.last().map_or(run.end, |it| it.end)
}

impl Mirror {
    /// Both copies start as `agreed`, or else the host has changed its own.
    pub fn new(address: u64, region: Region, agreed: Vec<u8>) -> Mirror {
        let (users, upload, written, is_polled, has_given) = Default::default();
        Mirror { address, region, agreed, version: 0, users, upload, is_polled, written, has_given }
    }

    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.agreed.len() as u64
    }

    pub fn part(&self, bytes: &Range<usize>) -> Region {
        Region { start: bytes.start as u32, len: bytes.len() as u32, ..self.region }
    }

    pub fn users(&self) -> Vec<EventId> {
        self.users.values().copied().collect()
    }

    /// Calls `each` with the offset and both copies of every chunk that the host has changed.
    fn compare(
        &mut self,
        process: &Process,
        mut each: impl FnMut(usize, &[u8], &mut [u8]),
    ) -> Result<(), BadAddress> {
        let mut host = vec![0; self.agreed.len().min(CHUNK)];
        for (index, agreed) in self.agreed.chunks_mut(CHUNK).enumerate() {
            let host = &mut host[..agreed.len()];
            process.read_into(self.address + (index * CHUNK) as u64, host)?;
            if host != agreed {
                each(index * CHUNK, host, agreed);
            }
        }
        Ok(())
    }

    pub fn host_has_changed(&mut self, process: &Process) -> Result<bool, BadAddress> {
        let mut has_changed = false;
        self.compare(process, |_, _, _| has_changed = true).map(|()| has_changed)
    }

    /// [Some](some_differences) of the bytes that the host has changed, if it has changed any.
    pub fn host_changes(&mut self, process: &Process) -> Result<Vec<Range<usize>>, BadAddress> {
        let mut changes = Vec::new();
        self.compare(process, |offset, host, agreed| {
            let runs = some_differences(host, agreed).into_iter();
            changes.extend(runs.map(|run| offset + run.start..offset + run.end));
        })?;
        Ok(changes)
    }

    /// Takes the host's changes into the agreed copy, and gives where they are. Unless they are to
    /// be `exact`, those are a few ranges that hold them all.
    pub fn take_from_host(
        &mut self,
        process: &Process,
        exact: bool,
    ) -> Result<Vec<Range<usize>>, BadAddress> {
        let mut changes = Vec::new();
        self.compare(process, |offset, host, agreed| {
            for pages in differences(host, agreed, 0..host.len(), PAGE) {
                let runs = match exact {
                    true => exact_differences(host, agreed, pages),
                    false => vec![trimmed(host, agreed, pages)],
                };
                runs.iter()
                    .for_each(|run| extend(&mut changes, offset + run.start..offset + run.end));
            }
            agreed.copy_from_slice(host);
        })?;
        if !exact && changes.len() > MOST_RUNS {
            changes[0].end = changes[changes.len() - 1].end;
            changes.truncate(1);
        }
        Ok(changes)
    }

    /// Gives the host what has changed in the `device`'s copy. Where
    /// the host may be `storing` meanwhile, few bytes but those are written. True if it
    /// has changed one of them too, which is then lost.
    pub fn give_to_host(
        &mut self,
        process: &Process,
        device: &[u8],
        storing: bool,
    ) -> Result<bool, BadAddress> {
        let mut has_clashed = false;
        for (index, (new, agreed)) in
            device.chunks(CHUNK).zip(self.agreed.chunks_mut(CHUNK)).enumerate()
        {
            if new == agreed {
                continue;
            }
            let offset = index * CHUNK;
            let at = |byte: usize| self.address + (offset + byte) as u64;
            for pages in differences(new, agreed, 0..new.len(), PAGE) {
                let host = process.read(at(pages.start), pages.len() as u64)?;
                if !storing && host == agreed[pages.clone()] {
                    process.write(at(pages.start), &new[pages.clone()])?;
                } else {
                    for start in pages.clone().step_by(PAGE) {
                        let page = start..pages.end.min(start + PAGE);
                        has_clashed |=
                            merge(process, at(start), &new[page.clone()], &agreed[page])?;
                    }
                }
                let (first, last) = (offset + pages.start, offset + pages.end);
                let known = self.written.take().unwrap_or(first..last);
                self.written = Some(known.start.min(first)..known.end.max(last));
            }
            agreed.copy_from_slice(new);
            self.has_given = true;
        }
        Ok(has_clashed)
    }
}

/// Writes the bytes in which `new` differs from `old` to the host's page at `address`. True if the
/// host had changed any of those.
fn merge(process: &Process, address: u64, new: &[u8], old: &[u8]) -> Result<bool, BadAddress> {
    let runs = exact_differences(new, old, 0..new.len());
    let mut host = process.read(address, new.len() as u64)?;
    let has_clashed = runs.iter().any(|run| host[run.clone()] != old[run.clone()]);
    if runs.len() <= 4 * MOST_RUNS {
        runs.into_iter()
            .try_for_each(|run| process.write(address + run.start as u64, &new[run]))?;
    } else {
        runs.into_iter().for_each(|run| host[run.clone()].copy_from_slice(&new[run]));
        process.write(address, &host)?;
    }
    Ok(has_clashed)
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use dovetail_model::{BufferId, scramble};

    use super::*;

    /// Each byte has one writer, as in a program without races. The host is this process.
    #[test]
    fn both_sides_end_with_the_stores_of_both() {
        let process = Process::open(std::process::id(), UnixStream::pair().unwrap().0).unwrap();
        for seed in 0..24u64 {
            let len = [1, 100, PAGE + 1, CHUNK + 3 * PAGE][seed as usize % 4];
            let (memory, grain) = (vec![1u8; len], [1, 3, 5000][seed as usize % 3]);
            let address = memory.as_ptr() as u64;
            let writer = |byte: usize| scramble(seed << 32 | (byte / grain) as u64) % 3;
            let changed = |by: &[u64]| {
                Vec::from_iter(
                    (0..len)
                        .map(|at| 1 + (by.contains(&writer(at)) as u8) * (1 + writer(at) as u8)),
                )
            };
            let region = Region { buffer: BufferId(0), start: 0, len: len as u32 };
            let (mut mirror, mut device) =
                (Mirror::new(address, region, vec![1; len]), changed(&[0]));
            process.write(address, &changed(&[1])).unwrap();

            let exact = seed >= 12;
            assert_eq!(mirror.give_to_host(&process, &device, exact), Ok(false));
            for change in mirror.take_from_host(&process, exact).unwrap() {
                assert!(!exact || change.clone().all(|at| writer(at) == 1));
                device[change.clone()].copy_from_slice(&mirror.agreed[change]);
            }
            let both = changed(&[0, 1]);
            assert!(
                device == both && process.read(address, len as u64).unwrap() == both,
                "seed {seed}"
            );
            assert_eq!(mirror.host_has_changed(&process), Ok(false));
        }
    }
}
