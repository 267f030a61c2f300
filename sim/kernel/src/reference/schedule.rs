//! Which work-items of a group are active.
//!
//! Those at the earliest position run, all together. Work-items that spin give way until no others
//! can run, and a group in which all spin is parked.

use std::collections::BTreeMap;

use dovetail_ir::{BlockId, Rendezvous};
use dovetail_model::{Memory, Region, Spin};

use super::counters::WARP;
use super::memory::little_endian;
use crate::fault::Cause;
use crate::halt::Halt;

/// Turns after which a waiting loop gives way even though it changes something, such as a count.
const PATIENCE: u32 = 256;

/// A block, and the index of an instruction in it. The exit follows the last.
pub type Position = (BlockId, usize);

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ready(Position),
    /// At the header of a loop. If it is idle: since the group had changed memory this often.
    GivingWay(BlockId, Option<u64>),
    /// With the barrier's source line.
    AtBarrier(Position, u32),
    /// At one of CUDA's waits.
    AtSync {
        position: Position,
        who: Rendezvous,
        mask: u32,
        line: u32,
    },
    Ended,
}

/// What a loop has read from global memory.
#[derive(Default)]
struct Polls {
    seen: BTreeMap<Region, u64>,
    /// Whether it read any of that without `volatile` or an atomic.
    plain: bool,
}

/// A turn of a loop that began with the same values as the one before.
struct Trial {
    header: BlockId,
    items: Vec<usize>,
    changes: u64,
    polls: Polls,
}

pub struct Schedule {
    states: Vec<State>,
    /// In rising order, and all at `position`.
    pub active: Vec<usize>,
    pub position: Position,
    /// Whether any have given way since the last barrier, so that they may reach the next one apart.
    have_parted: bool,
    trial: Option<Trial>,
    /// Of all that are idle.
    polls: Polls,
    /// The number of work-items in a waiting loop, and its turns since that changed.
    steady: (usize, u32),
}

impl Schedule {
    pub fn new(items: usize) -> Schedule {
        Schedule {
            states: vec![State::Ready((0, 0)); items],
            active: (0..items).collect(),
            position: (0, 0),
            have_parted: false,
            trial: None,
            polls: Polls::default(),
            steady: (0, 0),
        }
    }

    /// `item` goes to the start of `block`, or with none it ends.
    pub fn send(&mut self, item: usize, block: Option<BlockId>) {
        self.states[item] = block.map_or(State::Ended, |block| State::Ready((block, 0)));
    }

    /// Makes the earliest work-items active. If all that have not ended are idle, it also says what
    /// they wait for. `changes` counts the group's changes to memory.
    pub fn select(&mut self, memory: &Memory, changes: u64) -> Result<Option<Spin>, Halt> {
        let ready = |state: &State| if let State::Ready(at) = state { Some(*at) } else { None };
        let spin = match self.states.iter().find_map(ready) {
            Some(_) => None,
            None => self.wake(memory, changes),
        };
        let Some(earliest) = self.states.iter().filter_map(ready).min() else {
            let stuck = self.states.iter().find(|state| **state != State::Ended);
            return Err(stuck.map_or(Halt::Done, |state| self.divergent_barrier(*state)));
        };
        (self.position, self.active) = (earliest, self.all_in(State::Ready(earliest)));
        if spin.is_some() {
            self.begin_trial(earliest.0, changes);
        }
        Ok(spin)
    }

    fn all_in(&self, state: State) -> Vec<usize> {
        (0..self.states.len()).filter(|item| self.states[*item] == state).collect()
    }

    /// Makes ready all that gave way. Gives what they wait for, if nothing can have changed for them.
    fn wake(&mut self, memory: &Memory, changes: u64) -> Option<Spin> {
        let Polls { seen, plain } = std::mem::take(&mut self.polls);
        let mut idle =
            seen.iter().all(|(region, bits)| little_endian(memory.read(*region)) == *bits);
        for state in &mut self.states {
            if let State::GivingWay(header, since) = *state {
                idle &= since == Some(changes);
                *state = State::Ready((header, 0));
            }
        }
        idle.then(|| Spin { polled: seen.into_keys().collect(), plain })
    }

    /// The active work-items are at a barrier. True if all are, and they are then all active.
    pub fn arrive(&mut self, line: u32) -> Result<bool, Halt> {
        let here = State::AtBarrier(self.position, line);
        self.active.iter().for_each(|item| self.states[*item] = here);
        if self.states.iter().all(|state| *state == here) {
            (self.active, self.have_parted) = (self.all_in(here), false);
            return Ok(true);
        }
        if self.have_parted { Ok(false) } else { Err(self.divergent_barrier(here)) }
    }

    /// The active work-items are at one of CUDA's waits, each with one of `masks`. True if some can go
    /// on, and those are then the active ones. Work-items at a block that `only_returns` count as ended.
    pub fn meet(
        &mut self,
        who: Rendezvous,
        masks: &[u32],
        line: u32,
        only_returns: &dyn Fn(Position) -> bool,
    ) -> bool {
        let position = self.position;
        for (item, &mask) in self.active.iter().zip(masks) {
            self.states[*item] = State::AtSync { position, who, mask, line };
        }
        self.active = self.free_at(position, &|state| match state {
            State::Ready(at) => !only_returns(at),
            _ => true,
        });
        self.active.iter().for_each(|item| self.states[*item] = State::Ready(position));
        !self.active.is_empty()
    }

    /// The work-items that wait at `position`, and whose warps name none elsewhere that `holds_back`.
    fn free_at(&self, position: Position, holds_back: &dyn Fn(State) -> bool) -> Vec<usize> {
        let here = |item: usize| match self.states[item] {
            State::AtSync { position: at, who, mask, .. } if at == position => Some((who, mask)),
            _ => None,
        };
        let all = || 0..self.states.len();
        let is_absent = |item: usize| {
            here(item).is_none()
                && self.states[item] != State::Ended
                && holds_back(self.states[item])
        };
        let lacks_any = all().any(is_absent);
        let is_free = |item: &usize| {
            let warp = || (item / WARP * WARP..self.states.len()).take(WARP);
            let named = warp().filter_map(here).fold(0, |all, (_, mask)| all | mask);
            match here(*item) {
                None => false,
                Some((Rendezvous::Group, _)) => !lacks_any,
                Some(_) => {
                    !warp().any(|other| named >> (other % WARP) & 1 != 0 && is_absent(other))
                }
            }
        };
        all().filter(is_free).collect()
    }

    /// Once none is ready, makes ready those at CUDA's waits that can wait for nothing more. True if
    /// that was the whole group.
    pub fn release(&mut self) -> Result<bool, Halt> {
        let mut waits: Vec<_> = (self.states.iter().enumerate())
            .filter_map(|(item, state)| match *state {
                State::AtSync { position, who, line, .. } => Some((position, who, line, item)),
                _ => None,
            })
            .collect();
        if waits.is_empty() || self.states.iter().any(|state| matches!(state, State::Ready(_))) {
            return Ok(false);
        }
        waits.sort_by_key(|wait| wait.0);
        waits.dedup_by_key(|wait| wait.0);
        waits.retain(|wait| wait.1 != Rendezvous::Group);
        // Warps whose missing lanes have ended go first, since they may yet reach the others' waits.
        for is_strict in [true, false] {
            let free = waits.iter().flat_map(|&(position, own, ..)| {
                self.free_at(position, &|state| match state {
                    State::AtSync { who: Rendezvous::Group, .. } => is_strict,
                    State::AtSync { .. } => {
                        is_strict || own == Rendezvous::Warp { exchanges: true }
                    }
                    _ => true,
                })
            });
            let free: Vec<usize> = free.collect();
            if !free.is_empty() {
                free.into_iter().for_each(|item| self.go_on(item));
                return Ok(false);
            }
        }
        if self.states.iter().any(|state| matches!(state, State::GivingWay(..))) {
            return Ok(false);
        }
        if let Some(&(.., line, item)) = waits.first() {
            return Err(Cause::UnmatchedExchange.at(item, line).into());
        }
        (0..self.states.len()).for_each(|item| self.go_on(item));
        Ok(true)
    }

    fn go_on(&mut self, item: usize) {
        if let State::AtSync { position: (block, index), .. } = self.states[item] {
            self.states[item] = State::Ready((block, index + 1));
        }
    }

    fn divergent_barrier(&self, barrier: State) -> Halt {
        let arrived = self.all_in(barrier);
        let absent = self.states.iter().position(|state| *state != barrier).unwrap_or(0);
        let line = if let State::AtBarrier(_, line) = barrier { line } else { 0 };
        Cause::DivergentBarrier { arrived: arrived.len(), absent }.at(arrived[0], line).into()
    }

    /// A work-item has read `bits` from `region`.
    pub fn note_read(&mut self, region: Region, bits: u64, plain: bool) {
        let Some(Trial { polls, .. }) = &mut self.trial else { return };
        polls.plain |= plain;
        if *polls.seen.entry(region).or_insert(bits) != bits {
            self.note_progress();
        }
    }

    /// The present turn has done something, so it is not idle.
    pub fn note_progress(&mut self) {
        self.trial = None;
    }

    /// The active work-items enter the loop at `header` from outside.
    pub fn enter_loop(&mut self, header: BlockId) {
        self.trial.take_if(|trial| trial.header == header);
    }

    /// The active work-items have gone back to `header`, and `repeat` the values of the last turn or
    /// not. If a whole turn that began like that changed nothing, no later one will by itself.
    pub fn turn(&mut self, header: BlockId, waits: bool, repeat: bool, changes: u64) {
        let trial = self.trial.take_if(|trial| trial.header == header);
        let is_idle =
            |trial: &Trial| repeat && trial.items == self.active && trial.changes == changes;
        if let Some(Trial { polls, .. }) = trial.filter(is_idle) {
            // An older value stays, so that a change since then is noticed.
            polls
                .seen
                .into_iter()
                .for_each(|(at, bits)| _ = self.polls.seen.entry(at).or_insert(bits));
            self.polls.plain |= polls.plain;
            return self.give_way(header, Some(changes));
        }
        if repeat {
            self.begin_trial(header, changes);
        }
        if waits {
            let (items, turns) = self.steady;
            self.steady =
                (self.active.len(), if items == self.active.len() { turns + 1 } else { 0 });
            if self.steady.1 == PATIENCE {
                self.steady.1 = 0;
                self.give_way(header, None);
            }
        }
    }

    fn begin_trial(&mut self, header: BlockId, changes: u64) {
        self.trial =
            Some(Trial { header, items: self.active.clone(), changes, polls: Polls::default() });
    }

    fn give_way(&mut self, header: BlockId, idle_since: Option<u64>) {
        self.active
            .iter()
            .for_each(|item| self.states[*item] = State::GivingWay(header, idle_since));
        (self.have_parted, self.trial) = (true, None);
    }
}
