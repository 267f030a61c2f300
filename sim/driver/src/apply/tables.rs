//! The tables from which blocks learn whose flags to poll, for one sequence with its arguments.

use std::collections::BTreeMap;
use std::sync::Arc;

use dovetail_engine::flag_waits;
use dovetail_kernel::{Allocations, Grid, Kernel, ParameterKind};
use dovetail_model::{BufferId, Region, Work};
use dovetail_plan::sequences::MOST_PRODUCERS;

use super::messages::{Allocation, Described, Sequence, Table, Tables};
use crate::context::Messages;

const MOST_BLOCKS: u64 = 1 << 21;
/// Where the analysis has the variables of modules. No GPU puts memory there.
const VARIABLES: u64 = 1 << 56;

/// `kernels` has the code of each launch that may have flags.
pub fn tables(sequence: &Sequence, kernels: &[Option<Kernel>], messages: &Messages) -> Tables {
    let launches = &sequence.launches;
    let takes_part =
        |at: usize| launches[at].polls || launches.get(at + 1).is_some_and(|it| it.polls);
    let parts = Vec::from_iter(
        (0..launches.len()).map(|at| kernels[at].as_ref().filter(|_| takes_part(at))),
    );
    let taking_part =
        || launches.iter().zip(&parts).filter_map(|(it, kernel)| Some((it, (*kernel)?)));
    let mut tables = Tables { launches: vec![None; launches.len()], ..Tables::default() };
    if taking_part().map(|(launch, _)| grid(launch).range().groups()).sum::<u64>() > MOST_BLOCKS {
        messages.warn(&format!(
            "a sequence of more than {MOST_BLOCKS} blocks has barriers in place of flags"
        ));
        return tables;
    }
    let mut memory = Memory::new(&sequence.allocations, taking_part());
    let mut bound: Vec<(&Described, Option<Arc<dyn Work>>)> = Vec::new();
    for (launch, kernel) in launches.iter().zip(parts) {
        let is_same = |other: &Described| {
            (other.kernel, grid(other), &other.words)
                == (launch.kernel, grid(launch), &launch.words)
        };
        let known = bound.iter().find(|(other, work)| work.is_some() && is_same(other));
        let work = kernel.and_then(|kernel| {
            known.map_or_else(|| memory.bind(kernel, launch), |it| it.1.clone())
        });
        bound.push((launch, work));
    }

    let (mut at, mut first_flag) = (0, 0);
    for run in bound.chunk_by(|before, next| next.0.polls && before.1.is_some() && next.1.is_some())
    {
        let works = Vec::from_iter(run.iter().filter_map(|(_, work)| work.clone()));
        let (waits, mut offsets) = (flag_waits(&works, MOST_PRODUCERS), BTreeMap::new());
        for (index, (work, own)) in works.iter().zip(&waits).enumerate() {
            if index > 0 && own.width == 0 {
                messages.warn(&format!(
                    "a launch of `{}` has a barrier in place of flags: a block would wait for more \
                     than {MOST_PRODUCERS} others",
                    work.shape().kernel.name
                ));
            }
            if own.width > 0 || waits.get(index + 1).is_some_and(|next| next.width > 0) {
                let offset = *offsets.entry(Arc::as_ptr(own)).or_insert_with(|| {
                    let offset = tables.rows.0.len() as u64;
                    tables.rows.0.extend_from_slice(bytemuck::cast_slice(&own.distances));
                    offset
                });
                tables.launches[at + index] =
                    Some(Table { first: first_flag, width: own.width as u32, offset });
            }
            first_flag += work.shape().range.groups() as u32;
        }
        at += run.len();
    }
    tables
}

fn grid(launch: &Described) -> Grid {
    Grid { blocks: launch.blocks, threads: launch.threads, shared_bytes: launch.shared_bytes }
}

/// The program's memory, as the analysis sees it.
struct Memory {
    allocations: Allocations,
    buffers: u32,
    /// The ranges that are too large to analyse, by their starts.
    unknown: BTreeMap<u64, u64>,
}

impl Memory {
    fn new<'a>(
        all: &[Allocation],
        launches: impl Iterator<Item = (&'a Described, &'a Kernel)>,
    ) -> Memory {
        let mut addresses = launches.flat_map(|(launch, kernel)| addresses(launch, kernel));
        // Such a pointer may derive from a neighbour, as `a - 1` does. So neighbours count as one.
        let is_inner = |word: u64| {
            all.iter().any(|it| word > it.address && word <= it.address + it.bytes)
                && all.iter().all(|it| it.address != word)
        };
        let joins = addresses.any(is_inner);
        let mut ranges: Vec<(u64, u64)> = Vec::new();
        for &Allocation { address, bytes } in all {
            match ranges.last_mut() {
                Some((_, end)) if joins && address - *end < 1 << 30 => *end = address + bytes,
                _ => ranges.push((address, address + bytes)),
            }
        }
        let mut memory =
            Memory { allocations: Allocations::default(), buffers: 0, unknown: BTreeMap::new() };
        for (start, end) in ranges {
            match u32::try_from(end - start) {
                Ok(len) if Allocations::admits(start) => memory.add(start, len),
                _ => _ = memory.unknown.insert(start, end),
            }
        }
        memory
    }

    fn add(&mut self, address: u64, len: u32) {
        self.allocations.insert(address, Region { buffer: BufferId(self.buffers), start: 0, len });
        self.buffers += 1;
    }

    fn bind(&mut self, kernel: &Kernel, launch: &Described) -> Option<Arc<dyn Work>> {
        let is_unknown =
            |word| self.unknown.range(..=word).next_back().is_some_and(|(_, end)| word <= *end);
        if addresses(launch, kernel).any(is_unknown) {
            return None;
        }
        if let Some((address, len)) =
            kernel.variables().filter(|(at, _)| self.allocations.find(*at).is_none())
        {
            self.add(address, len);
        }
        let bytes = Vec::from_iter(launch.words.iter().flat_map(|word| word.to_le_bytes()));
        let mut rest = &bytes[..];
        let arguments = kernel.parameters().iter().map(|parameter| {
            let ParameterKind::Value(ty) = &parameter.kind else { return None };
            let size = ty.size() as usize;
            Some(rest.split_off(..size.next_multiple_of(8))?[..size].to_vec())
        });
        kernel
            .bind_grid(grid(launch), &arguments.collect::<Option<Vec<_>>>()?, &self.allocations)
            .ok()
    }
}

/// Where the analysis has the variables of the module whose first kernel has this number.
pub fn variables_address(number: u32) -> u64 {
    VARIABLES + (u64::from(number) << 33)
}

fn addresses<'a>(launch: &'a Described, kernel: &Kernel) -> impl Iterator<Item = u64> + use<'a> {
    kernel.address_words().into_iter().flatten().filter_map(|at| launch.words.get(at).copied())
}

#[cfg(test)]
mod tests {
    use dovetail_kernel::Program;

    use super::*;

    /// Block b writes the word b + 1 of its first argument, from the same word of its second.
    const COPY: &str = ".version 7.8 .target sm_90 .address_size 64
        .entry copy(.param .u64 to, .param .u64 from) {
            .reg .b32 block, value; .reg .b64 a, b;
            mov.u32 block, %ctaid.x;
            ld.param.u64 a, [to]; ld.param.u64 b, [from];
            mad.wide.u32 a, block, 4, a; mad.wide.u32 b, block, 4, b;
            ld.global.u32 value, [b + 4]; st.global.u32 [a + 4], value;
            ret;
        }";
    const START: u64 = 0x7f00_0000_0000;

    /// The second launch's row for each of its two blocks, where allocations of 16 bytes touch.
    fn rows(arguments: [[u64; 2]; 2], last_bytes: u64) -> Option<Vec<u32>> {
        let kernel = Program::from_ptx(COPY).unwrap().kernel("copy").ok();
        let launch = |(offsets, polls): ([u64; 2], bool)| {
            let words = offsets.map(|offset| START + offset).into();
            Described { blocks: [2, 1, 1], threads: [1; 3], words, polls, ..Described::default() }
        };
        let sizes = [16, 16, 16, last_bytes].into_iter().zip(0..);
        let sequence = Sequence {
            allocations: sizes
                .map(|(bytes, at)| Allocation { address: START + 16 * at, bytes })
                .collect(),
            launches: arguments.into_iter().zip([false, true]).map(launch).collect(),
        };
        let mut found = tables(&sequence, &[kernel.clone(), kernel], &Messages::new(|_| ()));
        let rows = &found.rows.0[found.launches.pop()??.offset as usize..];
        Some(rows.as_chunks().0.iter().map(|it| u32::from_ne_bytes(*it)).collect())
    }

    #[test]
    fn a_pointer_may_lie_in_the_allocation_before_its_own() {
        assert_eq!(rows([[16, 0], [32, 16]], 16), Some(vec![2, 1]));
        // The first launch writes the words 0 and 1 of the second allocation, and the other reads 1 and 2.
        assert_eq!(rows([[12, 48], [32, 16]], 16), Some(vec![1, 0]));
    }

    #[test]
    fn an_allocation_too_large_to_analyse_gets_a_barrier() {
        assert_eq!(rows([[16, 48], [32, 16]], 5 << 30), None);
    }
}
