//! A copy of memory that both the host and kernels can write, which tells the host's stores from theirs.
//!
//! While a command may write some bytes, any change there is taken for the command's, and is copied
//! when it ends. A change anywhere else is the host's.

use std::ops::Range;

/// Stores are widened to this, so that they hold whole elements.
const GRAIN: usize = 16;
/// Scattered stores become at most about this many.
const MOST_RUNS: usize = 64;

pub struct Mirror(Vec<u8>);

/// The parts of `range` that lie in none of `busy`.
pub fn free_parts(
    range: Range<usize>,
    busy: impl Iterator<Item = Range<usize>>,
) -> Vec<Range<usize>> {
    let mut busy: Vec<_> = busy.collect();
    busy.sort_by_key(|part| part.start);
    let (mut parts, mut at) = (Vec::new(), range.start);
    for taken in busy.into_iter().chain(std::iter::once(range.end..range.end)) {
        parts.extend(Some(at..taken.start.min(range.end)).filter(|part| !part.is_empty()));
        at = at.max(taken.end);
    }
    parts
}

impl Mirror {
    pub fn new(memory: &[u8]) -> Mirror {
        Mirror(memory.to_vec())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Copies `part` of `memory`, and tells whether that changed anything.
    pub fn refresh(&mut self, memory: &[u8], part: Range<usize>) -> bool {
        let differs = self.0[part.clone()] != memory[part.clone()];
        if differs {
            self.0[part.clone()].copy_from_slice(&memory[part]);
        }
        differs
    }

    /// Copies `part` of `memory`, and gives the stretches of it that have changed.
    pub fn changes(&mut self, memory: &[u8], part: Range<usize>) -> Vec<Range<usize>> {
        const PAGE: usize = 4096;
        let (mut runs, gap) = (Vec::<Range<usize>>::new(), part.len() / MOST_RUNS);
        let differs = |piece: &Range<usize>| self.0[piece.clone()] != memory[piece.clone()];
        for page in pieces(part, PAGE).filter(differs) {
            for grain in pieces(page, GRAIN).filter(differs) {
                match runs.last_mut() {
                    Some(last) if grain.start - last.end <= gap => last.end = grain.end,
                    _ => runs.push(grain),
                }
            }
        }
        runs.iter().for_each(|run| self.0[run.clone()].copy_from_slice(&memory[run.clone()]));
        runs
    }
}

/// `range`, cut at the multiples of `size`.
fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let starts = (range.start / size * size..range.end).step_by(size);
    starts.map(move |start| start.max(range.start)..range.end.min(start + size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn busy_bytes_are_left_out() {
        assert_eq!(free_parts(2..20, [12..30, 0..3, 5..8, 6..7].into_iter()), [3..5, 8..12]);
        assert_eq!(free_parts(2..20, std::iter::once(0..20)), []);
    }

    #[test]
    fn a_store_is_found_once_and_only_in_the_part() {
        let mut memory = vec![0; 10_000];
        let mut mirror = Mirror::new(&memory);
        [1, 9, 40, 5000, 9998].into_iter().for_each(|at| memory[at] = 1);
        assert_eq!(mirror.changes(&memory, 4..9999), [4..48, 4992..5008, 9984..9999]);
        assert_eq!(mirror.changes(&memory, 4..10_000), []);
        assert!(mirror.refresh(&memory, 0..4) && mirror.bytes() == memory);
    }
}
