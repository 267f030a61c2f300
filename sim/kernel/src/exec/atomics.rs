//! Atomics. They take effect in the order of the lanes.

use dovetail_model::{AccessKind, BufferId, Memory};

use super::address::{Pattern, Store};
use super::registers::{Registers, WARP, bits};
use super::single::{read_bits, write_bits};
use super::{Halt, Run, Step};
use crate::bytecode::{Code, Site};
use crate::ir::{Atomic, Combine, Ty, evaluate};

/// A group with more gives up running ahead.
const MOST_DEFERRED: usize = 1 << 20;

/// One work-item's atomic whose result is not used, to be made later.
pub struct Update {
    site: u32,
    buffer: BufferId,
    offset: u32,
    value: u64,
}

impl Update {
    pub fn make_all(updates: &[Update], code: &Code, memory: &mut Memory) {
        for run in updates.chunk_by(|a, b| (a.site, a.buffer) == (b.site, b.buffer)) {
            let Site { ty, atomic, .. } = code.sites[run[0].site as usize];
            let Some(Atomic::Apply(combine)) = atomic else { continue };
            let (bytes, operation) = (memory[run[0].buffer].bytes_mut(), combine.operation());
            for Update { offset, value, .. } in run {
                let old = read_bits(bytes, *offset, ty.bytes());
                write_bits(
                    bytes,
                    *offset,
                    ty.bytes(),
                    evaluate(operation, ty, ty, [old, *value, 0]),
                );
            }
        }
    }
}

/// What the atomic of `lane` leaves in place of `old`.
#[inline(always)]
pub fn updated(site: &Site, registers: &Registers, lane: usize, old: u64) -> u64 {
    let value = registers.get(site.data[1], lane);
    match site.atomic {
        Some(Atomic::Apply(combine)) => {
            evaluate(combine.operation(), site.ty, site.ty, [old, value, 0])
        }
        Some(Atomic::CompareExchange) if registers.get(site.data[2], lane) != old => old,
        _ => value,
    }
}

impl Run<'_> {
    pub fn atomic(&mut self, index: u32) -> Step {
        let site = &self.code.sites[index as usize];
        let Some((target, pattern)) = self.prepare(index, site)? else { return Ok(()) };
        let (frame, size) = (&mut *self.frame, site.ty.bytes());
        let (registers, active, offsets) =
            (&mut frame.strand.registers, &frame.strand.active, &mut self.scratch.offsets);
        pattern.expand(&frame.geometry, active, offsets);
        if let (Some(deferred), Store::Global(buffer), AccessKind::Update) =
            (&mut self.deferred, target.store, site.kind)
        {
            deferred.extend(active.lanes().map(|lane| Update {
                site: index,
                buffer,
                offset: offsets[lane / WARP][lane % WARP],
                value: registers.get(site.data[1], lane),
            }));
            if deferred.len() > MOST_DEFERRED {
                return Err(Halt::Shared);
            }
            self.observe_atomic(index, site, target.store, &pattern);
            return Ok(());
        }
        let present = match target.store {
            Store::Global(buffer) => self.memory[buffer].bytes(),
            Store::Local => &frame.local,
            _ => return self.access_singly(index, site),
        };
        let changes = |lane: usize| {
            let old = read_bits(present, offsets[lane / WARP][lane % WARP], size);
            updated(site, registers, lane, old) != old
        };
        // A failed attempt on a lock must not count as a write.
        if !active.lanes().any(changes) {
            for lane in active.lanes() {
                registers.put(
                    site.data[0],
                    lane,
                    read_bits(present, offsets[lane / WARP][lane % WARP], size),
                );
            }
        } else {
            frame.writes += 1;
            let bytes = match target.store {
                Store::Global(buffer) => self.memory[buffer].bytes_mut(),
                _ => &mut frame.local,
            };
            let adds_words = site.ty == Ty::I32 && site.atomic == Some(Atomic::Apply(Combine::Add));
            let (values, results) =
                (registers.operand(site.data[1]), registers.output(site.data[0]));
            for (warp, mask) in active.masks() {
                if adds_words {
                    let (file, offsets) = (registers.file_mut(), &offsets[warp]);
                    let (values, olds) =
                        (file[values.at + warp * values.step], &mut file[results + warp]);
                    for lane in bits(mask) {
                        olds[lane] = read_bits(bytes, offsets[lane], 4) as u32;
                        write_bits(
                            bytes,
                            offsets[lane],
                            4,
                            olds[lane].wrapping_add(values[lane]).into(),
                        );
                    }
                    continue;
                }
                for (offset, lane) in
                    bits(mask).map(|lane| (offsets[warp][lane], warp * WARP + lane))
                {
                    let old = read_bits(bytes, offset, size);
                    write_bits(bytes, offset, size, updated(site, registers, lane, old));
                    registers.put(site.data[0], lane, old);
                }
            }
        }
        self.observe_atomic(index, site, target.store, &pattern);
        Ok(())
    }

    fn observe_atomic(&mut self, index: u32, site: &Site, store: Store, pattern: &Pattern) {
        self.count_atomics(site, store);
        if let Store::Global(buffer) = store {
            self.trace(index, site, buffer, pattern);
        }
    }

    /// Counts an atomic whose offsets are in the scratch.
    pub fn count_atomics(&mut self, site: &Site, store: Store) {
        let (strand, counters, scratch) =
            (&self.frame.strand, &mut self.counters, &mut *self.scratch);
        for (warp, mask) in strand.active.masks() {
            let (offsets, mask_after) = (
                &scratch.offsets[warp],
                if site.per_warp { 1 << mask.trailing_zeros() } else { mask },
            );
            match store {
                Store::Global(_) => {
                    counters.global_atomics += u64::from(mask.count_ones());
                    counters.sectors_updated +=
                        u64::from(scratch.traffic.of_warp(offsets, mask_after, site.bytes).sectors);
                    counters.global_atomic_passes +=
                        u64::from(scratch.traffic.most_on_one_address(offsets, mask_after));
                }
                Store::Local if site.counts => {
                    counters.local_atomic_passes +=
                        u64::from(scratch.traffic.of_warp(offsets, mask_after, site.bytes).passes);
                }
                Store::Local => {
                    let mut banks = [0u8; WARP];
                    bits(mask_after).for_each(|lane| banks[offsets[lane] as usize / 4 % WARP] += 1);
                    counters.local_atomic_passes += u64::from(banks.into_iter().fold(0, u8::max));
                }
                Store::Private | Store::Constant(_) => {}
            }
        }
    }
}
