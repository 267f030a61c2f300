//! Branches. Work-items that part wait at their blocks, and the earliest block always runs first.
//! Blocks are ordered so that this brings them together again as early as can be.

use super::active::Active;
use super::registers::{MASKS, Registers, form};
use super::spin::Watch;
use super::tape::Recorder;
use super::{Halt, Run, Step};
use crate::bytecode::{Edge, Move, Reg};

/// Work-items that run together. A group is one strand, unless some of its work-items spin.
#[derive(Clone)]
pub struct Strand {
    pub registers: Registers,
    pub active: Active,
    /// The next instruction, and its block.
    pub pc: u32,
    pub block: u32,
    /// The blocks at which work-items wait, the earliest last.
    pub pending: Vec<u32>,
    /// A mask for each of `pending`.
    pub waiting: Vec<[u32; MASKS]>,
    pub watch: Watch,
}

impl Strand {
    /// Sends the lanes of `mask` along `edge`, to wait there.
    #[inline(always)]
    pub fn send(
        &mut self,
        target: u32,
        moves: &[Move],
        mask: &[u32],
        recorder: &mut Option<Box<Recorder>>,
    ) {
        let (masks, mut index) = (mask.as_chunks::<MASKS>().0, self.pending.len());
        while index > 0 && self.pending[index - 1] < target {
            index -= 1;
        }
        if index > 0 && self.pending[index - 1] == target {
            for step in moves {
                pass(&mut self.registers, recorder, *step, mask, true);
            }
            for (waiting, more) in self.waiting[(index - 1) * masks.len()..].iter_mut().zip(masks) {
                *waiting = combine(waiting, more, |a, b| a | b);
            }
            return;
        }
        for step in moves {
            pass(&mut self.registers, recorder, *step, mask, false);
        }
        self.pending.push(target);
        for more in masks {
            self.waiting.push(*more);
        }
        if index + 1 < self.pending.len() {
            self.pending[index..].rotate_right(1);
            self.waiting[index * masks.len()..].rotate_right(masks.len());
        }
    }
}

/// A move for the lanes of `mask`. It `merges` if other lanes need what the target holds.
#[inline(always)]
fn pass(
    registers: &mut Registers,
    recorder: &mut Option<Box<Recorder>>,
    step: Move,
    mask: &[u32],
    merges: bool,
) {
    if let Some(recorder) = recorder {
        recorder.note_move(registers, step, mask, merges);
    }
    if merges { registers.merge(step, mask) } else { registers.copy(step, mask) }
}

#[inline(always)]
fn combine(a: &[u32; MASKS], b: &[u32; MASKS], op: impl Fn(u32, u32) -> u32) -> [u32; MASKS] {
    let mut result = [0; MASKS];
    for warp in 0..MASKS {
        result[warp] = op(a[warp], b[warp]);
    }
    result
}

impl Run<'_> {
    #[inline(always)]
    pub fn enter(&mut self, block: u32) {
        let (strand, code) = (&mut self.frame.strand, &self.code.blocks[block as usize]);
        (strand.pc, strand.block) = (code.start, block);
        self.spent += self.frame.meter.run(block, &code.path, &strand.active);
    }

    /// All active work-items take `edge`, and nobody waits at its target or before it.
    #[inline(always)]
    pub fn follow(&mut self, edge: &Edge) {
        let strand = &mut self.frame.strand;
        for step in self.code.moves(edge) {
            pass(&mut strand.registers, &mut self.recorder, *step, &strand.active.mask, false);
        }
        self.enter(edge.target);
    }

    #[inline(always)]
    pub fn jump(&mut self, edge: &Edge) {
        if self.frame.strand.pending.last().is_none_or(|earliest| *earliest > edge.target) {
            return self.follow(edge);
        }
        self.wait_at(edge);
    }

    #[inline(always)]
    fn wait_at(&mut self, edge: &Edge) {
        let strand = &mut self.frame.strand;
        let mask = std::mem::take(&mut strand.active.mask);
        strand.send(edge.target, self.code.moves(edge), &mask, &mut self.recorder);
        strand.active.mask = mask;
        self.run_earliest();
    }

    /// Leaves the active work-items, and goes on with the earliest that wait. False if none do.
    #[inline(always)]
    pub fn run_earliest(&mut self) -> bool {
        let strand = &mut self.frame.strand;
        let Some(block) = strand.pending.pop() else { return false };
        self.frame.meter.settle(&strand.active);
        for masks in strand.active.mask.as_chunks_mut().0.iter_mut().rev() {
            *masks = strand.waiting.pop().unwrap_or_default();
        }
        strand.active.update();
        self.enter(block);
        true
    }

    /// The edge that the work-items which stay active are to take.
    #[inline(always)]
    pub fn branch<'e>(&mut self, condition: Reg, edges: &'e [Edge; 2]) -> &'e Edge {
        let strand = &mut self.frame.strand;
        let tag = strand.registers.tag(condition);
        let side = if tag.form == form::UNIFORM {
            usize::from(tag.value.base == 0)
        } else {
            let at = strand.registers.whole(condition);
            let truths = strand.registers.masks(at);
            let (mut taken, mut left) = (0, 0);
            for (warp, mask) in strand.active.masks() {
                (taken, left) = (taken | mask & truths[warp], left | mask & !truths[warp]);
            }
            if taken != 0 && left != 0 { self.diverge(at, edges) } else { usize::from(taken == 0) }
        };
        &edges[side]
    }

    #[inline(always)]
    fn diverge(&mut self, truths: usize, edges: &[Edge; 2]) -> usize {
        let (strand, later) =
            (&mut self.frame.strand, usize::from(edges[1].target > edges[0].target));
        self.frame.meter.settle(&strand.active);
        let (flip, leaving) = (0u32.wrapping_sub(later as u32), &mut self.scratch.mask);
        if leaving.len() != strand.active.mask.len() {
            leaving.resize(strand.active.mask.len(), 0);
        }
        let truths = strand.registers.masks(truths).as_chunks().0;
        let pairs = strand.active.mask.as_chunks_mut().0.iter_mut().zip(leaving.as_chunks_mut().0);
        for ((masks, leaving), truths) in pairs.zip(truths) {
            *leaving = combine(masks, truths, |mask, truth| mask & (truth ^ flip));
            *masks = combine(masks, leaving, |mask, leaves| mask ^ leaves);
        }
        strand.send(
            edges[later].target,
            self.code.moves(&edges[later]),
            leaving,
            &mut self.recorder,
        );
        strand.active.update();
        1 - later
    }

    #[inline(always)]
    pub fn enter_loop(&mut self, edge: &Edge, index: u32) {
        self.frame.strand.enter_loop();
        self.jump(edge);
        if self.frame.strand.block == edge.target {
            self.try_ragged(&self.code.loops[index as usize]);
        }
    }

    #[inline(always)]
    pub fn turn(&mut self, edge: &Edge, index: u32) -> Step {
        let around = &self.code.loops[index as usize];
        let strand = &self.frame.strand;
        let differs = |step: &Move| {
            let (old, new) = (strand.registers.tag(step.to), strand.registers.tag(step.from));
            old.form | new.form == form::UNIFORM && old.value.base != new.value.base
        };
        if !around.waits
            && (around.counts
                || (strand.watch.probe.is_none() && self.code.moves(edge).iter().any(differs)))
        {
            self.follow(edge);
        } else {
            self.watched_turn(edge, index)?;
        }
        self.check_budget()
    }

    #[inline(always)]
    pub fn check_budget(&self) -> Step {
        if self.spent >= self.budget { Err(Halt::Spent) } else { Ok(()) }
    }

    #[inline(always)]
    pub fn barrier(&mut self) -> Step {
        if self.frame.strand.active.items != self.frame.geometry.items
            && !self.gather_at_barrier()?
        {
            return Ok(());
        }
        self.frame.meter.settle(&self.frame.strand.active);
        self.frame.meter.synchronise();
        self.counters.path_barriers += 1;
        self.frame.strand.pc += 1;
        self.check_budget()
    }
}
