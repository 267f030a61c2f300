//! Branches. Work-items that part wait at their blocks, and the earliest block always runs first.
//! Blocks are ordered so that this brings them together again as early as can be.

use super::active::Active;
use super::meter::Meter;
use super::registers::Registers;
use super::spin::SpinDetector;
use super::tape::Recorder;
use crate::bytecode::{Code, Edge, Instr, Move, Reg};
use crate::warp::MASKS;

/// Work-items that run together. A group is one split, unless some of its work-items spin.
#[derive(Clone)]
pub struct Split {
    pub registers: Registers,
    pub active: Active,
    pub spin: SpinDetector,
    /// The next instruction, and its block.
    pub pc: u32,
    pub block: u32,
    /// The blocks at which work-items wait, the earliest last.
    pending: Vec<u32>,
    /// A mask for each of `pending`.
    waiting: Vec<[u32; MASKS]>,
    /// Room for the mask of those that leave at a branch.
    leaving: Vec<u32>,
}

/// What follows the course of all splits of a group.
pub struct Observers {
    pub meter: Meter,
    pub recorder: Option<Box<Recorder>>,
}

impl Split {
    pub fn new(registers: Registers, active: Active) -> Split {
        let (leaving, (spin, pending, waiting)) =
            (active.geometry.full.clone(), Default::default());
        Split { registers, active, spin, pc: 0, block: 0, pending, waiting, leaving }
    }

    /// All work-items stand at the start of the kernel.
    pub fn reset(&mut self) {
        self.active.reset();
        (self.pc, self.block, self.spin) = Default::default();
    }

    #[inline(always)]
    pub fn is_probing(&self) -> bool {
        self.spin.is_probing(self.block as usize)
    }

    /// Whether any work-items wait at later blocks.
    pub fn has_waiting(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Takes the active work-items out as a split of their own, and goes on with the earliest that wait.
    pub fn part(&mut self, code: &Code, observers: &mut Observers) -> Split {
        let parted = Split { pending: Vec::new(), waiting: Vec::new(), ..self.clone() };
        self.spin = SpinDetector::default();
        self.run_earliest(code, observers);
        parted
    }

    /// Takes out `lanes`, which are some of the active ones, as a split of their own.
    pub fn take_lanes(&mut self, lanes: Vec<u32>) -> Split {
        let mut taken = Split { pending: Vec::new(), waiting: Vec::new(), ..self.clone() };
        self.active.mask.iter_mut().zip(&lanes).for_each(|(mask, gone)| *mask &= !gone);
        taken.active.mask = lanes;
        taken.active.update();
        self.active.update();
        taken
    }

    /// The lanes of `warp` that wait at later blocks, other than one that only returns.
    #[inline]
    pub fn later_lanes(&self, warp: usize, code: &Code) -> u32 {
        let masks = self.waiting.as_flattened().chunks_exact(self.active.mask.len());
        let goes_on = |block: u32| {
            !matches!(code.instrs[code.blocks[block as usize].start as usize], Instr::Return)
        };
        self.pending
            .iter()
            .zip(masks)
            .filter(|(block, _)| goes_on(**block))
            .fold(0, |all, (_, masks)| all | masks[warp])
    }

    /// Takes in the active work-items of `other`, which stand at the same instruction.
    pub fn join(&mut self, other: &Split) {
        self.registers.adopt(&other.registers, &other.active.lanes().collect::<Vec<_>>());
        self.active.mask.iter_mut().zip(&other.active.mask).for_each(|(mask, more)| *mask |= more);
        self.active.update();
    }

    #[inline(always)]
    pub fn enter(&mut self, block: u32, code: &Code, observers: &mut Observers) {
        let entered = &code.blocks[block as usize];
        (self.pc, self.block) = (entered.start, block);
        observers.meter.run(block, &entered.path, &self.active);
    }

    /// All active work-items take `edge`, and nobody waits at its target or before it.
    #[inline(always)]
    pub fn follow(&mut self, edge: &Edge, code: &Code, observers: &mut Observers) {
        for step in code.moves(edge) {
            pass(&mut self.registers, observers, *step, &self.active.mask, false);
        }
        self.enter(edge.target, code, observers);
    }

    #[inline(always)]
    pub fn jump(&mut self, edge: &Edge, code: &Code, observers: &mut Observers) {
        if self.pending.last().is_none_or(|earliest| *earliest > edge.target) {
            return self.follow(edge, code, observers);
        }
        let mask = std::mem::take(&mut self.active.mask);
        self.send(edge, &mask, code, observers);
        self.active.mask = mask;
        self.run_earliest(code, observers);
    }

    /// Leaves the active work-items, and goes on with the earliest that wait. False if none do.
    #[inline(always)]
    pub fn run_earliest(&mut self, code: &Code, observers: &mut Observers) -> bool {
        let Some(block) = self.pending.pop() else { return false };
        observers.meter.settle(&self.active);
        for masks in self.active.mask.as_chunks_mut().0.iter_mut().rev() {
            *masks = self.waiting.pop().unwrap_or_default();
        }
        self.active.update();
        self.enter(block, code, observers);
        true
    }

    /// The edge that the work-items which stay active are to take.
    #[inline(always)]
    pub fn branch<'e>(
        &mut self,
        condition: Reg,
        edges: &'e [Edge; 2],
        code: &Code,
        observers: &mut Observers,
    ) -> &'e Edge {
        if let Some(truth) = self.registers.uniform(condition) {
            return &edges[usize::from(truth == 0)];
        }
        let at = self.registers.whole(condition);
        let (truths, mut taken, mut left) = (self.registers.masks(at), 0, 0);
        for (warp, mask) in self.active.masks() {
            (taken, left) = (taken | mask & truths[warp], left | mask & !truths[warp]);
        }
        if taken == 0 || left == 0 {
            return &edges[usize::from(taken == 0)];
        }
        observers.meter.settle(&self.active);
        let later = usize::from(edges[1].target > edges[0].target);
        let (flip, mut leaving) =
            (0u32.wrapping_sub(later as u32), std::mem::take(&mut self.leaving));
        let pairs = self.active.mask.as_chunks_mut().0.iter_mut().zip(leaving.as_chunks_mut().0);
        for ((masks, leaving), truths) in pairs.zip(truths.as_chunks().0) {
            *leaving = combine(masks, truths, |mask, truth| mask & (truth ^ flip));
            *masks = combine(masks, leaving, |mask, leaves| mask ^ leaves);
        }
        self.send(&edges[later], &leaving, code, observers);
        self.leaving = leaving;
        self.active.update();
        &edges[1 - later]
    }

    /// Sends the lanes of `mask` along `edge`, to wait there.
    #[inline(always)]
    fn send(&mut self, edge: &Edge, mask: &[u32], code: &Code, observers: &mut Observers) {
        let (masks, mut index) = (mask.as_chunks::<MASKS>().0, self.pending.len());
        while index > 0 && self.pending[index - 1] < edge.target {
            index -= 1;
        }
        let merges = index > 0 && self.pending[index - 1] == edge.target;
        for step in code.moves(edge) {
            pass(&mut self.registers, observers, *step, mask, merges);
        }
        if merges {
            for (waiting, more) in self.waiting[(index - 1) * masks.len()..].iter_mut().zip(masks) {
                *waiting = combine(waiting, more, |a, b| a | b);
            }
            return;
        }
        self.pending.push(edge.target);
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
    observers: &mut Observers,
    step: Move,
    mask: &[u32],
    merges: bool,
) {
    if let Some(recorder) = &mut observers.recorder {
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
