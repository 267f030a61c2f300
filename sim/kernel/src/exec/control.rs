//! Turns of loops, barriers and returns: where one split of a group may give way to another.
//!
//! Work-items that spin step aside as a split of their own, with a copy of the registers, so that the
//! rest of their group can run. So do those that reach one of CUDA's waits before the others.
//! Splits join again at a barrier. When all wait, the group parks.

use dovetail_ir::Rendezvous;

use super::rendezvous::{self, Released, State};
use super::spaces::Spaces;
use super::spin::{Verdict, awaited};
use super::split::{Observers, Split};
use crate::bytecode::{Code, Edge, Move};
use crate::executable::Loop;
use crate::fault::Cause;
use crate::halt::{Halt, Passed, Step};

pub struct Control {
    pub running: Split,
    pub observers: Observers,
    pub passed: Passed,
    others: Vec<(Split, State)>,
}

impl Control {
    pub fn new(running: Split, observers: Observers) -> Control {
        Control { running, observers, passed: Passed::default(), others: Vec::new() }
    }

    /// The active work-items go back to the header of a loop. A group that `runs_ahead` may lack the
    /// old bytes that a probe compares stores with, so it stops instead.
    #[inline(always)]
    pub fn turn(
        &mut self,
        edge: &Edge,
        around: &Loop,
        code: &Code,
        spaces: &Spaces,
        runs_ahead: bool,
    ) -> Step {
        let Split { registers, spin, .. } = &self.running;
        let differs = |step: &Move| {
            registers
                .uniform(step.to)
                .zip(registers.uniform(step.from))
                .is_some_and(|(old, new)| old != new)
        };
        if around.waits
            || !(around.counts || (!spin.has_probe() && code.moves(edge).iter().any(differs)))
        {
            return self.doubtful_turn(edge, around, code, spaces, runs_ahead);
        }
        self.running.follow(edge, code, &mut self.observers);
        Ok(())
    }

    #[inline(never)]
    fn doubtful_turn(
        &mut self,
        edge: &Edge,
        around: &Loop,
        code: &Code,
        spaces: &Spaces,
        runs_ahead: bool,
    ) -> Step {
        let split = &mut self.running;
        let (line, items) = (code.lines[split.pc as usize], split.active.items);
        let keeps = |step: &Move| split.registers.agree(step.to, step.from, split.active.lanes());
        let unchanged = !around.counts && code.moves(edge).iter().all(keeps);
        split.follow(edge, code, &mut self.observers);
        let keeps_others_waiting = around.waits && (split.has_waiting() || !self.others.is_empty());
        match split.spin.end_turn(&around.blocks, items, unchanged, line) {
            Verdict::Idle => self.step_aside(State::Spinning(spaces.writes()), code, spaces),
            Verdict::Suspect if runs_ahead => Err(Halt::Shared),
            _ if keeps_others_waiting && split.spin.is_out_of_patience(items) => {
                self.step_aside(State::Ready, code, spaces)
            }
            _ => Ok(()),
        }
    }

    /// The active work-items have reached a barrier. True if the whole group has passed it.
    #[inline(always)]
    pub fn barrier(&mut self, code: &Code, spaces: &Spaces) -> Result<bool, Halt> {
        if !self.running.active.is_whole_group() && !self.gather_at_barrier(code, spaces)? {
            return Ok(false);
        }
        self.observers.meter.pass_barrier(&self.running.active);
        self.running.pc += 1;
        Ok(true)
    }

    /// True once the splits that wait at this barrier make the whole group.
    #[inline(never)]
    fn gather_at_barrier(&mut self, code: &Code, spaces: &Spaces) -> Result<bool, Halt> {
        if self.others.is_empty() {
            return Err(divergent_barrier(&self.running, code));
        }
        self.join(State::AtBarrier);
        if self.running.active.is_whole_group() {
            return Ok(true);
        }
        self.step_aside(State::AtBarrier, code, spaces).map(|()| false)
    }

    /// Takes in the splits that wait at this instruction.
    fn join(&mut self, waiting: State) {
        self.observers.meter.settle(&self.running.active);
        let pc = self.running.pc;
        let is_here = |(other, state): &mut (Split, State)| *state == waiting && other.pc == pc;
        self.others.extract_if(.., is_here).for_each(|(other, _)| self.running.join(&other));
    }

    /// The active work-items have reached one of CUDA's waits. True if the whole group has passed it.
    #[inline(always)]
    pub fn sync(&mut self, who: Rendezvous, code: &Code, spaces: &Spaces) -> Result<bool, Halt> {
        if !self.running.active.is_whole_group() && !self.gather_at_sync(who, code, spaces)? {
            return Ok(false);
        }
        if who == Rendezvous::Group {
            self.observers.meter.pass_barrier(&self.running.active);
        }
        self.running.pc += 1;
        Ok(who == Rendezvous::Group)
    }

    /// Lets the warps that lack lanes step aside. True if some active ones can go on.
    #[inline(never)]
    fn gather_at_sync(
        &mut self,
        who: Rendezvous,
        code: &Code,
        spaces: &Spaces,
    ) -> Result<bool, Halt> {
        self.join(State::AtSync(who));
        let (split, mut blocked) = (&self.running, rendezvous::named(&self.running, code));
        for (warp, named) in blocked.iter_mut().enumerate() {
            let aside = self.others.iter().fold(0, |all, other| all | other.0.active.mask[warp]);
            let lacks = *named & (aside | split.later_lanes(warp, code)) != 0;
            *named = if lacks { u32::MAX } else { 0 };
        }
        if blocked.iter().all(|lanes| *lanes == 0) {
            return Ok(true);
        }
        self.observers.recorder = None;
        blocked.iter_mut().zip(&split.active.mask).for_each(|(lanes, active)| *lanes &= active);
        if who == Rendezvous::Group || blocked == split.active.mask {
            return self.step_aside(State::AtSync(who), code, spaces).map(|()| false);
        }
        self.others.push((self.running.take_lanes(blocked), State::AtSync(who)));
        Ok(true)
    }

    /// Makes ready those at CUDA's waits that can wait for nothing more.
    fn release(&mut self, state: &mut Option<State>, code: &Code) -> Step {
        let others = self.others.iter_mut().map(|(split, state)| (split, state));
        let mut all: Vec<_> =
            others.chain(state.as_mut().map(|it| (&mut self.running, it))).collect();
        if !all.iter().any(|(_, state)| matches!(state, State::AtSync(_))) {
            return Ok(());
        }
        let mut parted = Vec::new();
        match rendezvous::release(&mut all, code, &mut parted) {
            Released::Warps => self.others.extend(parted),
            Released::Group => self.observers.meter.pass_barrier(&all[0].0.active),
            Released::Unmatched(at) => {
                let Split { active, pc, .. } = &*all[at].0;
                return Err(Cause::UnmatchedExchange
                    .at(active.first(), code.lines[*pc as usize])
                    .into());
            }
        }
        Ok(())
    }

    /// The active work-items have ended.
    #[inline(always)]
    pub fn end(&mut self, code: &Code, spaces: &Spaces) -> Step {
        if self.running.run_earliest(code, &mut self.observers) {
            Ok(())
        } else if self.others.is_empty() {
            Err(Halt::Done)
        } else {
            self.switch(None, code, spaces)
        }
    }

    /// Lets other work-items of the group run in place of the active ones.
    fn step_aside(&mut self, state: State, code: &Code, spaces: &Spaces) -> Step {
        if !self.running.has_waiting() {
            return self.switch(Some(state), code, spaces);
        }
        self.others.push((self.running.part(code, &mut self.observers), state));
        Ok(())
    }

    /// Goes on with the first split that can run. `state` is that of the present one, or none if it
    /// has ended. If none can run, the group parks or faults.
    #[inline(never)]
    fn switch(&mut self, mut state: Option<State>, code: &Code, spaces: &Spaces) -> Step {
        self.observers.meter.settle(&self.running.active);
        self.release(&mut state, code)?;
        let can_run = |split: &Split, state: State| match state {
            State::Ready => true,
            State::Spinning(writes) => {
                writes != spaces.writes() || split.spin.is_outdated(spaces.global)
            }
            State::AtBarrier | State::AtSync(_) => false,
        };
        let spins = |state: State| matches!(state, State::Spinning(_));
        let runnable = self.others.iter().position(|(split, state)| can_run(split, *state));
        let can_stay = state.is_some_and(|state| can_run(&self.running, state));
        if runnable.is_some() || !(can_stay || state.is_some_and(spins)) {
            let Some(index) = runnable.or_else(|| self.others.iter().position(|it| spins(it.1)))
            else {
                let stuck = if state.is_some() { &self.running } else { &self.others[0].0 };
                return Err(divergent_barrier(stuck, code));
            };
            let previous = std::mem::replace(&mut self.running, self.others.remove(index).0);
            self.others.extend(state.map(|state| (previous, state)));
        }
        let spinning = self.others.iter().filter(|it| spins(it.1)).map(|it| &it.0.spin);
        let parked = (runnable.is_none() && !can_stay)
            .then(|| awaited(spinning.chain([&self.running.spin])));
        let Split { spin, pc, block, .. } = &mut self.running;
        spin.resume((*pc == code.blocks[*block as usize].start).then_some(*block as usize));
        parked.map_or(Ok(()), |spin| Err(Halt::Parked(Box::new(spin))))
    }
}

fn divergent_barrier(Split { active, pc, .. }: &Split, code: &Code) -> Halt {
    let absent = (0..active.geometry.items as usize).find(|lane| !active.has(*lane)).unwrap_or(0);
    let cause = Cause::DivergentBarrier { arrived: active.items as usize, absent };
    cause.at(active.first(), code.lines[*pc as usize]).into()
}
