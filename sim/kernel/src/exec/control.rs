//! Turns of loops, barriers and returns: where one split of a group may give way to another.
//!
//! Work-items that spin step aside as a split of their own, with a copy of the registers, so that the
//! rest of their group can run. Splits join again at a barrier. When all wait, the group parks.

use super::spaces::Spaces;
use super::spin::{Verdict, awaited};
use super::split::{Observers, Split};
use crate::bytecode::{Code, Edge, Move};
use crate::executable::Loop;
use crate::fault::Cause;
use crate::halt::{Halt, Step};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    /// Since the group's count of writes was this.
    Spinning(u64),
    AtBarrier,
}

pub struct Control {
    pub running: Split,
    pub observers: Observers,
    others: Vec<(Split, State)>,
}

impl Control {
    pub fn new(running: Split, observers: Observers) -> Control {
        Control { running, observers, others: Vec::new() }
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
        self.observers.meter.settle(&self.running.active);
        let pc = self.running.pc;
        let is_here =
            |(other, state): &mut (Split, State)| *state == State::AtBarrier && other.pc == pc;
        self.others.extract_if(.., is_here).for_each(|(other, _)| self.running.join(&other));
        if self.running.active.is_whole_group() {
            return Ok(true);
        }
        self.step_aside(State::AtBarrier, code, spaces).map(|()| false)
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
    fn switch(&mut self, state: Option<State>, code: &Code, spaces: &Spaces) -> Step {
        self.observers.meter.settle(&self.running.active);
        let can_run = |split: &Split, state: State| match state {
            State::Ready => true,
            State::Spinning(writes) => {
                writes != spaces.writes() || split.spin.is_outdated(spaces.global)
            }
            State::AtBarrier => false,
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
        let spinning =
            self.others.iter().filter(|it| it.1 != State::AtBarrier).map(|it| &it.0.spin);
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
