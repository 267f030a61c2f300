//! Groups on several threads.
//!
//! Helpers run groups that are about to start, each in a memory of its own, and keep what they
//! wrote. When such a group is started, its writes are made unless something has changed what it
//! read, and then it runs again. So timing decides what runs ahead, and never what comes out.
//!
//! Helpers work on one *open* shift. Where launches take turns, it is *parked* in favour of another,
//! and keeps what they have finished.

mod changes;
mod copies;
mod foreman;
mod helper;
mod marks;
mod outcome;
mod pace;
mod rows;
mod shift;

use std::time::{Duration, Instant};

use dovetail_model::{Access, AccessKind, Context, Memory, Stop};
use rustc_hash::FxHashMap;

use self::copies::Copies;
use self::foreman::{Foreman, Leftovers};
use self::helper::Helper;
use self::pace::{Pace, Roster};
use self::shift::Shift;
use super::start_directly;
use crate::launch::Launch;

/// Every write is noted for each of them.
const MOST_SHIFTS: usize = 6;

/// The helpers of one pass, and what is known about its kernels and buffers.
#[derive(Default)]
struct Crew {
    helpers: Vec<Helper>,
    copies: Copies,
    /// Oldest first. Only the last can be open.
    shifts: Vec<Foreman>,
    leftovers: Vec<Leftovers>,
    /// By code.
    paces: FxHashMap<u64, Pace>,
    /// By launch, until all its groups have started.
    rosters: FxHashMap<u64, Roster>,
    /// No shift begins before this, so that what went badly takes a small share of the time.
    wary_until: Option<Instant>,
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
        let lose = |buffer| self.shifts.iter_mut().for_each(|shift| shift.changes.lose(buffer));
        self.copies.catch_up(launch, context.memory, lose);
        let listed = self.shift_for(launch, group, context);
        let roster = self.rosters.entry(launch.id).or_insert_with(|| Roster::new(launch));
        if roster.start(group) {
            self.rosters.remove(&launch.id);
        }
        let before = context.footprint.len();
        let committed = listed.and_then(|at| self.commit(at, launch, group, context));
        let stop = match committed {
            Some(_) => Stop::Done,
            None => {
                self.pace(launch).time(|| start_directly(launch, &launch.words, group, context))
            }
        };
        if let Stop::Done = stop {
            let author = committed.filter(|_| listed == self.open());
            self.note_writes(&context.footprint[before..], author, context.memory);
        }
        for (at, shift) in self.shifts.iter_mut().enumerate() {
            if listed == Some(at) { shift.pass(group) } else { shift.note_stranger() }
        }
        while let Some(at) = self.shifts.iter().position(|shift| !shift.is_wanted()) {
            self.end_shift(at, context.memory);
        }
        stop
    }

    fn pace(&mut self, launch: &Launch) -> &mut Pace {
        self.paces.entry(launch.kernel.unit().code.id).or_default()
    }

    fn open(&self) -> Option<usize> {
        (self.copies.equipped() > 0).then(|| self.shifts.len() - 1)
    }

    /// The shift that has `group`, which may be a new one. Helpers then hold nothing that it writes.
    fn shift_for(
        &mut self,
        launch: &Launch,
        group: u32,
        context: &mut Context<'_>,
    ) -> Option<usize> {
        let listed = self.shifts.iter().rposition(|shift| shift.has(launch, group));
        if let Some(open) = self.open().filter(|open| listed != Some(*open)) {
            if self.copies.has_lent_what_is_written(launch) {
                let started = Instant::now();
                self.park(context.memory);
                self.beware(2 * started.elapsed());
            } else if listed.is_none() && self.shifts[open].shift.is_deserted() {
                self.park(context.memory);
            }
        }
        if listed.is_none() && self.open().is_none() {
            self.begin_shift(launch, group, context);
            return self.open();
        }
        listed
    }

    fn beware(&mut self, time: Duration) {
        self.wary_until = self.wary_until.max(Some(Instant::now() + time));
    }

    /// Makes the writes of `group`, if a helper has run it on what memory holds now. Gives that helper.
    fn commit(
        &mut self,
        at: usize,
        launch: &Launch,
        group: u32,
        context: &mut Context<'_>,
    ) -> Option<usize> {
        let is_open = self.open() == Some(at);
        let found = self.shifts[at].find(group)?;
        let pace = self.paces.entry(launch.kernel.unit().code.id).or_default();
        match &found.outcome {
            Some(outcome) => {
                outcome.commit(launch, context);
                pace.note_useful();
            }
            None => {
                pace.note_wasted(1);
                if is_open {
                    self.copies.note_unmade(found.helper, found.footprint, context.memory);
                }
            }
        }
        let (helper, delay) = (found.outcome.map(|_| found.helper), found.delay);
        if helper.is_none() && is_open && pace.is_resting() {
            self.shifts[at].shift.close();
        }
        delay.into_iter().for_each(|delay| self.beware(4 * delay));
        helper
    }

    /// Notes the writes of a group, which the helper `author` of the open shift may have run.
    fn note_writes(&mut self, footprint: &[Access], author: Option<usize>, memory: &Memory) {
        for access in footprint.iter().filter(|access| access.kind.writes()) {
            let mut is_first = false;
            for shift in &mut self.shifts {
                is_first = shift.changes.note(access.buffer, access.span);
            }
            let author = author.filter(|_| is_first && access.kind != AccessKind::Update);
            self.copies.note_write(access, author, memory);
        }
    }

    fn begin_shift(&mut self, launch: &Launch, first: u32, context: &mut Context<'_>) {
        let (threads, memory) = (context.threads.count(), &mut *context.memory);
        let Some(each) = self.pace(launch).worth_sharing(context.upcoming.len()) else { return };
        if self.wary_until.is_some_and(|until| Instant::now() < until) {
            return;
        }
        self.wary_until = None;
        let wanted = pace::helpers(each, context.upcoming.len()).min(threads - 1);
        let missing = wanted.saturating_sub(self.helpers.len());
        self.helpers.extend(std::iter::from_fn(Helper::spawn).take(missing));
        let gain = each.mul_f32(context.upcoming.len() as f32 / 2.0);
        let helpers = self.copies.afford(launch, wanted.min(self.helpers.len()), gain, memory);
        if helpers == 0 {
            return self.pace(launch).rest_for(context.upcoming.len());
        }
        let roster = self.rosters.get(&launch.id);
        let is_new = |group: &u32| {
            *group != first
                && roster.is_none_or(|roster| !roster.has(*group))
                && !self.shifts.iter().any(|shift| shift.has(launch, *group))
        };
        let groups = [first].into_iter().chain(context.upcoming.iter().copied().filter(is_new));
        let started = Instant::now();
        let shift = Shift::new(launch, groups, each, helpers, context.slice_instructions);
        // Most of a long list may have started already.
        self.beware(4 * started.elapsed());
        if shift.groups.len() == 1 {
            return;
        }
        if self.shifts.len() == MOST_SHIFTS {
            self.end_shift(0, memory);
        }
        let foreman = Foreman::new(shift, self.leftovers.pop().unwrap_or_default());
        self.copies.begin(launch, helpers);
        for (index, helper) in self.helpers[..helpers].iter().enumerate() {
            helper.assign(&foreman.shift, index, |own| self.copies.equip(index, own, memory));
        }
        self.shifts.push(foreman);
    }

    /// Stops the helpers, and takes back their buffers.
    fn park(&mut self, memory: &Memory) {
        let Some(open) = self.open() else { return };
        self.shifts[open].shift.close();
        for index in 0..self.copies.equipped() {
            self.helpers[index].dismiss(|own| self.copies.collect(index, own));
        }
        self.shifts[open].park(|helper, unmade| self.copies.note_unmade(helper, unmade, memory));
        self.copies.end();
    }

    fn end_shift(&mut self, at: usize, memory: &Memory) {
        if self.open() == Some(at) {
            self.park(memory);
        }
        let foreman = self.shifts.remove(at);
        let pace = self.pace(&foreman.shift.launch);
        let (unused, leftovers) = foreman.end();
        pace.note_wasted(unused);
        self.leftovers.push(leftovers);
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.shifts.iter().for_each(|foreman| foreman.shift.close());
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
