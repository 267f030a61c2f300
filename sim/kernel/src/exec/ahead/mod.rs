//! Groups on several threads.
//!
//! Helpers run groups that are about to start, each in a memory of its own, and keep what they
//! wrote. When such a group is started, its writes are made unless something has changed what it
//! read, and then it runs again. So timing decides what runs ahead, and never what comes out.

mod copies;
mod helper;
mod marks;
mod outcome;
mod pace;
mod rows;
mod shift;

use std::sync::Arc;
use std::time::{Duration, Instant};

use dovetail_model::{Context, Stop};
use rustc_hash::FxHashMap;

use self::copies::Copies;
use self::helper::Helper;
use self::pace::{Pace, Roster};
use self::shift::{Foreman, Shift};
use super::start_directly;
use crate::launch::Launch;

/// The helpers of one pass, and what is known about its kernels and buffers.
#[derive(Default)]
struct Crew {
    helpers: Vec<Helper>,
    copies: Copies,
    /// There is one shift at a time.
    foreman: Foreman,
    /// By code.
    paces: FxHashMap<u64, Pace>,
    /// By launch, until all its groups have started.
    rosters: FxHashMap<u64, Roster>,
    /// Until when the other cores are taken to be busy with something else.
    crowded_until: Option<Instant>,
}

pub fn start(launch: &Launch, group: u32, context: &mut Context<'_>) -> Stop {
    let watched = launch.shape.buffers.iter().any(|it| context.memory[it.region.buffer].watched);
    if watched || launch.kernel.unit().effects.calls_queue {
        return start_directly(launch, &launch.words, group, context);
    }
    let mut crew: Box<Crew> = context.threads.take_kept().unwrap_or_default();
    let stop = crew.start(launch, group, context);
    context.threads.keep(crew);
    stop
}

impl Crew {
    fn start(&mut self, launch: &Launch, group: u32, context: &mut Context<'_>) -> Stop {
        self.copies.catch_up(launch, context.memory);
        self.foreman.note_start(launch, group);
        if !self.foreman.has(launch, group) {
            if self.copies.has_lent_what_is_written(launch) {
                self.recall();
            }
            if !self.foreman.is_wanted() {
                self.end_shift();
                self.begin_shift(launch, group, context);
            }
        }
        let roster = self.rosters.entry(launch.id).or_insert_with(|| Roster::new(launch));
        if roster.start(group) {
            self.rosters.remove(&launch.id);
        }
        let is_listed = self.foreman.has(launch, group);
        let committed = if is_listed { self.commit(launch, group, context) } else { None };
        let stop = committed.unwrap_or_else(|| self.run(launch, group, context));
        if is_listed && (self.foreman.pass(group) || self.pace(launch).is_resting()) {
            self.end_shift();
        }
        stop
    }

    fn pace(&mut self, launch: &Launch) -> &mut Pace {
        self.paces.entry(launch.kernel.unit().code.id).or_default()
    }

    /// Runs `group` on this thread.
    fn run(&mut self, launch: &Launch, group: u32, context: &mut Context<'_>) -> Stop {
        let before = context.footprint.len();
        let stop = self.pace(launch).time(|| start_directly(launch, &launch.words, group, context));
        if let Stop::Done = stop {
            self.copies.note_writes(launch, &context.footprint[before..], None, context.memory);
        }
        stop
    }

    /// Makes the writes of `group`, if a helper has run it on what memory holds now.
    fn commit(&mut self, launch: &Launch, group: u32, context: &mut Context<'_>) -> Option<Stop> {
        let (outcome, delay) = self.foreman.outcome(group)?;
        if let Some(delay) = delay {
            self.crowded_until = Some(Instant::now() + 4 * delay);
        }
        let pace = self.paces.entry(launch.kernel.unit().code.id).or_default();
        let Some(outcome) = outcome.filter(|it| self.copies.is_current(it.footprint)) else {
            pace.note_wasted(1);

            self.copies.spoil();
            return None;
        };
        pace.note_useful();

        let stop = outcome.commit(launch, context);
        self.copies.note_writes(launch, outcome.footprint, Some(outcome.helper), context.memory);
        Some(stop)
    }

    fn begin_shift(&mut self, launch: &Launch, first: u32, context: &mut Context<'_>) {
        let (threads, memory) = (context.threads.count(), &mut *context.memory);
        let Some(each) = self.pace(launch).worth_sharing(context.upcoming.len()) else { return };
        if self.crowded_until.is_some_and(|until| Instant::now() < until) {
            return;
        }
        self.crowded_until = None;
        let wanted = pace::helpers(each, context.upcoming.len()).min(threads - 1);
        let missing = wanted.saturating_sub(self.helpers.len());
        self.helpers.extend(std::iter::from_fn(Helper::spawn).take(missing));
        let gain = each.mul_f32(context.upcoming.len() as f32 / 2.0);
        let helpers = self.copies.afford(launch, wanted.min(self.helpers.len()), gain, memory);
        if helpers == 0 {
            return self.pace(launch).rest_for(context.upcoming.len());
        }
        let roster = self.rosters.get(&launch.id);
        let is_new = |group: &u32| *group != first && roster.is_none_or(|it| !it.has(*group));
        let upcoming = context.upcoming.iter().copied().filter(is_new);
        let groups = [first].into_iter().chain(upcoming);
        let shift = Shift::new(launch, groups, each, helpers, context.slice_instructions);
        let shift: Arc<Shift> = self.foreman.begin(shift);
        self.copies.begin(launch, helpers);

        for (index, helper) in self.helpers[..helpers].iter().enumerate() {
            helper.assign(&shift, index, |own| self.copies.equip(index, own, memory));
        }
    }

    /// Stops the helpers, and takes back their buffers. What they have finished stays of use.
    fn recall(&mut self) {
        self.foreman.close();
        for index in 0..self.copies.equipped() {
            self.helpers[index].dismiss(|own| self.copies.collect(index, own));
        }
        self.copies.note_collected();
    }

    fn end_shift(&mut self) {
        if !self.foreman.has_shift() {
            return;
        }
        self.recall();
        let (code, unused) = self.foreman.end();
        if unused > 0 {
            self.paces.entry(code).or_default().note_wasted(unused);
            self.copies.spoil();
        }
        self.copies.end();
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.foreman.close();
    }
}

/// Spins until `attempt` gives something, or for `patience`. A sleeping thread would take longer to
/// wake than most groups take to run.
fn spin<T>(patience: Duration, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    const BEFORE_YIELDING: Duration = Duration::from_micros(20);
    if let Some(result) = attempt() {
        return Some(result);
    }
    let started = Instant::now();
    loop {
        let (result, waited) = (attempt(), started.elapsed());
        if result.is_some() || waited > patience {
            return result;
        }
        if waited < BEFORE_YIELDING { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
}
