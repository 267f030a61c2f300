//! Loops that wait.
//!
//! After a turn that changed no register, the next one is *probed*: its stores are compared with
//! what they overwrite, and its loads are noted. If it changes nothing either, no later turn will
//! until someone else writes. Such work-items step aside as a strand of their own, with a copy of
//! the registers, so that the rest of their group can run. When all strands wait, the group parks.

use std::collections::BTreeMap;

use dovetail_model::{Region, Spin};

use super::control::Strand;
use super::single::read_bits;
use super::{Halt, Run, Step};
use crate::bytecode::Edge;

/// Turns after which a waiting loop gives way even though it changes something, such as a count.
const PATIENCE: u32 = 256;
/// A turn that reads more than this is working, not waiting.
const MAX_POLLED: usize = 1 << 14;
const MAX_BACKOFF: u32 = 256;

#[derive(Clone, Default)]
pub struct Watch {
    pub probe: Option<Probe>,
    /// Turns to let pass before the next probe, and how many after the next one that fails.
    rest: u32,
    backoff: u32,
    /// The number of work-items in the waiting loop, and its turns since that changed.
    steady: (u32, u32),
}

#[derive(Clone, Default)]
pub struct Probe {
    blocks: std::ops::Range<u32>,
    items: u32,
    /// What each read of global memory gave.
    polled: BTreeMap<Region, u64>,
    plain: bool,
    pub line: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// Since the group's count of writes was this.
    Spinning(u64),
    AtBarrier,
}

impl Strand {
    #[inline(always)]
    pub fn is_probing(&self) -> bool {
        self.watch.probe.as_ref().is_some_and(|probe| probe.blocks.contains(&self.block))
    }

    /// Forgets a probe of a loop that was left.
    #[inline(always)]
    pub fn enter_loop(&mut self) {
        if self.watch.probe.is_some() && !self.is_probing() {
            self.watch = Watch::default();
        }
    }

    /// Ends the probe: the loop is at work.
    pub fn note_progress(&mut self) {
        let watch = &mut self.watch;
        if watch.probe.take().is_some() {
            watch.backoff = (watch.backoff * 2 + 1).min(MAX_BACKOFF);
            watch.rest = watch.backoff;
        }
    }

    pub fn note_poll(&mut self, region: Region, bits: u64, plain: bool, line: u32) {
        let Some(probe) = &mut self.watch.probe else { return };
        probe.plain |= plain;
        probe.line = if probe.polled.is_empty() { line } else { probe.line };
        if *probe.polled.entry(region).or_insert(bits) != bits || probe.polled.len() > MAX_POLLED {
            self.note_progress();
        }
    }
}

impl Run<'_> {
    pub fn watched_turn(&mut self, edge: &Edge, index: u32) -> Step {
        let (around, strand) = (&self.code.loops[index as usize], &mut self.frame.strand);
        let line = self.code.lines[strand.pc as usize];
        let mut moves = self.code.moves(edge).iter();
        let unchanged = !around.counts
            && moves.all(|m| strand.registers.agree(m.to, m.from, strand.active.lanes()));
        self.follow(edge);

        let Strand { watch, active, pending, .. } = &mut self.frame.strand;
        let own = watch.probe.as_ref().filter(|probe| probe.blocks == around.blocks);
        if unchanged && own.is_some_and(|probe| probe.items == active.items) {
            (watch.rest, watch.backoff) = (0, 0);
            return self.step_aside(State::Spinning(self.frame.writes));
        }
        if own.is_some() {
            watch.probe = None;
        }
        if unchanged && watch.rest > 0 {
            watch.rest -= 1;
        } else if unchanged && self.deferred.is_some() {
            // A probe compares stores with the old bytes, which a group that runs ahead may lack.
            return Err(Halt::Shared);
        } else if unchanged {
            watch.probe = Some(Probe {
                blocks: around.blocks.clone(),
                items: active.items,
                line,
                ..Probe::default()
            });
        }
        if around.waits && !(pending.is_empty() && self.frame.aside.is_empty()) {
            watch.steady =
                (active.items, if watch.steady.0 == active.items { watch.steady.1 + 1 } else { 0 });
            if watch.steady.1 == PATIENCE {
                watch.steady.1 = 0;
                return self.step_aside(State::Ready);
            }
        }
        Ok(())
    }

    /// Lets other work-items of the group run in place of the active ones.
    fn step_aside(&mut self, state: State) -> Step {
        let strand = &mut self.frame.strand;
        if strand.pending.is_empty() {
            return self.switch(Some(state));
        }
        let parted = Strand { pending: Vec::new(), waiting: Vec::new(), ..strand.clone() };
        strand.watch = Watch::default();
        self.frame.aside.push((parted, state));
        self.run_earliest();
        Ok(())
    }

    fn can_run(&self, strand: &Strand, state: State) -> bool {
        let outdated = |(region, bits): (&Region, &u64)| {
            read_bits(self.memory[region.buffer].bytes(), region.start, region.len) != *bits
        };
        match state {
            State::Ready => true,
            State::Spinning(writes) => {
                writes != self.frame.writes
                    || strand.watch.probe.iter().any(|p| p.polled.iter().any(outdated))
            }
            State::AtBarrier => false,
        }
    }

    /// Goes on with the first strand that can run. `state` is that of the present one, or none if it
    /// has ended. If none can run, the group ends, parks or faults.
    pub fn switch(&mut self, state: Option<State>) -> Step {
        self.frame.meter.settle(&self.frame.strand.active);
        let aside = &self.frame.aside;
        let runnable = aside.iter().position(|(strand, state)| self.can_run(strand, *state));
        let can_stay = state.is_some_and(|state| self.can_run(&self.frame.strand, state));
        let spins = |state: &State| matches!(state, State::Spinning(_));
        let next = match runnable {
            None if can_stay || state.as_ref().is_some_and(spins) => None,
            None if state.is_none() && aside.is_empty() => return Err(Halt::Done),
            None => Some(aside.iter().position(|(_, state)| spins(state))),
            index => Some(index),
        };
        if let Some(index) = next {
            let Some(index) = index else {
                if state.is_none() {
                    self.frame.strand = self.frame.aside.remove(0).0;
                }
                return Err(self.divergent_barrier());
            };
            let next = self.frame.aside.remove(index).0;
            let previous = std::mem::replace(&mut self.frame.strand, next);
            self.frame.aside.extend(state.map(|state| (previous, state)));
        }
        let parked = (runnable.is_none() && !can_stay).then(|| self.spin());
        if let Some(probe) = &mut self.frame.strand.watch.probe {
            probe.polled.clear();
            // A probe that others interrupted proves nothing.
            probe.items =
                if self.frame.strand.pc == self.code.blocks[probe.blocks.start as usize].start {
                    probe.items
                } else {
                    0
                };
        }
        parked.map_or(Ok(()), |spin| Err(Halt::Parked(Box::new(spin))))
    }

    fn spin(&self) -> Spin {
        let spinning = self.frame.aside.iter().filter(|(_, state)| *state != State::AtBarrier);
        let strands = spinning.map(|(strand, _)| strand).chain([&self.frame.strand]);
        let mut spin = Spin::default();
        for probe in strands.filter_map(|strand| strand.watch.probe.as_ref()) {
            spin.plain |= probe.plain;
            spin.polled.extend(probe.polled.keys());
        }
        spin.polled.sort_unstable();
        spin.polled.dedup_by(|next, run| {
            let joins = next.buffer == run.buffer && next.start <= run.start + run.len;
            run.len = if joins { run.len.max(next.start + next.len - run.start) } else { run.len };
            joins
        });
        spin
    }

    /// Some work-items have reached a barrier. True once those that were set aside make them all.
    pub fn gather_at_barrier(&mut self) -> Result<bool, Halt> {
        let frame = &mut *self.frame;
        if frame.aside.is_empty() {
            return Err(self.divergent_barrier());
        }
        frame.meter.settle(&frame.strand.active);
        let pc = frame.strand.pc;
        for (other, _) in frame
            .aside
            .extract_if(.., |(other, state)| *state == State::AtBarrier && other.pc == pc)
        {
            frame
                .strand
                .registers
                .adopt(&other.registers, &other.active.lanes().collect::<Vec<_>>());
            frame
                .strand
                .active
                .mask
                .iter_mut()
                .zip(&other.active.mask)
                .for_each(|(mask, more)| *mask |= more);
            frame.strand.active.update();
        }
        if frame.strand.active.items == frame.geometry.items {
            return Ok(true);
        }
        self.step_aside(State::AtBarrier).map(|()| false)
    }
}
