//! Groups on several threads.
//!
//! Helpers run groups that are about to start, each in a memory of its own, and keep what they
//! wrote. When such a group is started, its writes are made unless something has changed what it
//! read, and then it runs again. So timing decides what runs ahead, and never what comes out.
//!
//! Helpers work on one *open* batch. Where launches take turns, it is *suspended* in favour of another,
//! and keeps what they have finished.

mod batch;
mod changes;
mod copies;
mod helper;
mod marks;
mod outcome;
mod progress;
mod rows;
mod timing;
mod wait;

use std::sync::Arc;
use std::time::{Duration, Instant};

use dovetail_model::{Access, AccessKind, Context, Memory, Stop};
use rustc_hash::FxHashMap;

use self::batch::Batch;
use self::copies::Copies;
use self::helper::Helper;
use self::progress::{Progress, Reusable};
use self::timing::{Started, Timing};
use super::slice;
use crate::accelerators::{Accelerator, Accelerators};
use crate::launch::Launch;

/// Every write is noted for each of them.
const MOST_BATCHES: usize = 6;

/// The helpers of one pass, and what is known about its kernels and buffers.
#[derive(Default)]
struct Helpers {
    threads: Vec<Helper>,
    copies: Copies,
    /// Oldest first. Only the last can be open.
    batches: Vec<Progress>,
    reusable: Vec<Reusable>,
    /// By code.
    timings: FxHashMap<u64, Timing>,
    /// By launch, until all its groups have started.
    started: FxHashMap<u64, Started>,
    /// No batch begins before this, so that what went badly takes a small share of the time.
    off_until: Option<Instant>,
}

/// Runs the first slice of `group`, or commits what a helper has made of it.
pub fn start_with_helpers(launch: &Arc<Launch>, group: u32, context: &mut Context<'_>) -> Stop {
    if context.threads.count() == 1
        || !launch.kernel.execution.enabled().contains(Accelerator::Threads)
        || launch.shape.buffers.iter().any(|it| context.memory[it.region.buffer].watched)
        || launch.kernel.compiled().effects.calls_queue
        || launch.kernel.compiled().code.has_controls
    {
        return slice::start(launch, &launch.words, group, context);
    }
    let mut helpers: Box<Helpers> = context.threads.take_kept().unwrap_or_default();
    let stop = helpers.start(launch, group, context);
    context.threads.keep(helpers);
    stop
}

impl Helpers {
    fn start(&mut self, launch: &Arc<Launch>, group: u32, context: &mut Context<'_>) -> Stop {
        let lose = |buffer| self.batches.iter_mut().for_each(|batch| batch.changes.lose(buffer));
        self.copies.catch_up(launch, context.memory, lose);
        let listed = self.batch_for(launch, group, context);
        let started = self.started.entry(launch.id).or_insert_with(|| Started::new(launch));
        if started.start(group) {
            self.started.remove(&launch.id);
        }
        let before = context.footprint.len();
        let committed = listed.and_then(|at| self.commit(at, launch, group, context));
        let stop = match committed {
            Some(_) => Stop::Done,
            None => {
                self.timing(launch).time(|| slice::start(launch, &launch.words, group, context))
            }
        };
        if let Stop::Done = stop {
            let writer = committed.filter(|_| listed == self.open());
            self.note_writes(&context.footprint[before..], writer, context.memory);
        }
        for (at, batch) in self.batches.iter_mut().enumerate() {
            if listed == Some(at) { batch.pass(group) } else { batch.note_other_group() }
        }
        while let Some(at) = self.batches.iter().position(|batch| !batch.is_wanted()) {
            self.end_batch(at, context.memory);
        }
        stop
    }

    fn timing(&mut self, launch: &Launch) -> &mut Timing {
        self.timings.entry(launch.kernel.compiled().code.id).or_default()
    }

    fn open(&self) -> Option<usize> {
        (self.copies.supplied() > 0).then(|| self.batches.len() - 1)
    }

    /// The batch that has `group`, which may be a new one. Helpers then hold nothing that it writes.
    fn batch_for(
        &mut self,
        launch: &Arc<Launch>,
        group: u32,
        context: &mut Context<'_>,
    ) -> Option<usize> {
        let listed = self.batches.iter().rposition(|batch| batch.has(launch, group));
        if let Some(open) = self.open().filter(|open| listed != Some(*open)) {
            if self.copies.has_lent_what_is_written(launch) {
                let started = Instant::now();
                self.suspend(context.memory);
                self.back_off(2 * started.elapsed());
            } else if listed.is_none() && self.batches[open].batch.helpers_have_stopped() {
                self.suspend(context.memory);
            }
        }
        if listed.is_none() && self.open().is_none() {
            self.begin_batch(launch, group, context);
            return self.open();
        }
        listed
    }

    fn back_off(&mut self, time: Duration) {
        self.off_until = self.off_until.max(Some(Instant::now() + time));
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
        let found = self.batches[at].find(group)?;
        let timing = self.timings.entry(launch.kernel.compiled().code.id).or_default();
        match &found.outcome {
            Some(outcome) => {
                outcome.commit(context);
                launch.kernel.execution.note_used(Accelerators::NONE.with(Accelerator::Threads));
                timing.note_useful();
            }
            None => {
                timing.note_wasted(1);
                if is_open {
                    self.copies.note_unmade(found.helper, found.footprint, context.memory);
                }
            }
        }
        let (helper, delay) = (found.outcome.map(|_| found.helper), found.delay);
        if helper.is_none() && is_open && timing.is_resting() {
            self.batches[at].batch.close();
        }
        delay.into_iter().for_each(|delay| self.back_off(4 * delay));
        helper
    }

    /// Notes the writes of a group, which the helper `writer` of the open batch may have run.
    fn note_writes(&mut self, footprint: &[Access], writer: Option<usize>, memory: &Memory) {
        for access in footprint.iter().filter(|access| access.kind.writes()) {
            let mut is_first = false;
            for batch in &mut self.batches {
                is_first = batch.changes.note(access.buffer, access.span);
            }
            let writer = writer.filter(|_| is_first && access.kind != AccessKind::Update);
            self.copies.note_write(access, writer, memory);
        }
    }

    fn begin_batch(&mut self, launch: &Arc<Launch>, first: u32, context: &mut Context<'_>) {
        let (threads, memory) = (context.threads.count(), &mut *context.memory);
        let Some(each) = self.timing(launch).worth_sharing(context.upcoming.len()) else { return };
        if self.off_until.is_some_and(|until| Instant::now() < until) {
            return;
        }
        self.off_until = None;
        let wanted = timing::helpers(each, context.upcoming.len()).min(threads - 1);
        let missing = wanted.saturating_sub(self.threads.len());
        self.threads.extend(std::iter::from_fn(Helper::spawn).take(missing));
        let gain = each.mul_f32(context.upcoming.len() as f32 / 2.0);
        let helpers = self.copies.afford(launch, wanted.min(self.threads.len()), gain, memory);
        if helpers == 0 {
            return self.timing(launch).rest_for(context.upcoming.len());
        }
        let started = self.started.get(&launch.id);
        let is_new = |group: &u32| {
            *group != first
                && started.is_none_or(|started| !started.has(*group))
                && !self.batches.iter().any(|batch| batch.has(launch, *group))
        };
        let groups = [first].into_iter().chain(context.upcoming.iter().copied().filter(is_new));
        let started = Instant::now();
        let batch = Batch::new(launch, groups, each, helpers, context.slice_instructions);
        // Most of a long list may have started already.
        self.back_off(4 * started.elapsed());
        if batch.groups.len() == 1 {
            return;
        }
        if self.batches.len() == MOST_BATCHES {
            self.end_batch(0, memory);
        }
        let progress = Progress::new(batch, self.reusable.pop().unwrap_or_default());
        self.copies.begin(launch, helpers);
        for (index, helper) in self.threads[..helpers].iter().enumerate() {
            helper.assign(&progress.batch, index, |own| self.copies.supply(index, own, memory));
        }
        self.batches.push(progress);
    }

    /// Stops the helpers, and takes back their buffers.
    fn suspend(&mut self, memory: &Memory) {
        let Some(open) = self.open() else { return };
        self.batches[open].batch.close();
        for index in 0..self.copies.supplied() {
            self.threads[index].stop(|own| self.copies.collect(index, own));
        }
        self.batches[open]
            .suspend(|helper, unmade| self.copies.note_unmade(helper, unmade, memory));
        self.copies.end();
    }

    fn end_batch(&mut self, at: usize, memory: &Memory) {
        if self.open() == Some(at) {
            self.suspend(memory);
        }
        let progress = self.batches.remove(at);
        let timing = self.timing(&progress.batch.launch);
        let (unused, reusable) = progress.end();
        timing.note_wasted(unused);
        self.reusable.push(reusable);
    }
}

impl Drop for Helpers {
    fn drop(&mut self) {
        self.batches.iter().for_each(|progress| progress.batch.close());
    }
}
