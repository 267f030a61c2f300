//! Finds what the host does with memory that commands use for which it has not waited, and records
//! that for `sim check`. Its stores show when that memory is compared, and under a watch its reads
//! show too.
//!
//! A host can also learn of the device's progress from a flag or a host function, which no script
//! shows. Wherever it may have, the commands so far are *excused*: no access is held against them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use dovetail_capture::Touched;
use dovetail_model::{Area, BufferId, EventId, QueueId, Region};

use super::mirror::some_differences;
use super::pending::{Accesses, Found, Transfer};
use super::state::{Gpu, Kind};
use super::watch::Touch;
use crate::cuda::recorder::Target;
use crate::process::Rows;

/// Older transfers are forgotten, since each call goes through them all.
const MOST_TRANSFERS: usize = 1024;
/// Larger shared memory is compared at a wait only under a watch, since that would slow every capture.
const COMPARED_BYTES: usize = 256 << 10;
/// So many runs of bytes stand for all of one access.
const MOST_RUNS: usize = 64;

const EXCUSED: &str =
    "what the host does with its memory after it may have polled a flag, and around host functions";

impl Gpu {
    /// Whether the host's touches at `address` can be seen. Registered memory is the program's own.
    pub(super) fn is_watched(&self, address: u64) -> bool {
        self.accesses.watch.is_some()
            && self.find(address).is_some_and(|it| !matches!(it.kind, Kind::Registered(_)))
    }

    /// The command `event` of `queue` writes `source` from the host's `rows` to `area`, or reads to them.
    pub(super) fn note_transfer(
        &mut self,
        (event, queue): (EventId, QueueId),
        (rows, area): (Rows, Area),
        source: Option<Arc<[u8]>>,
    ) {
        let Some(found) = self.find(rows.address) else { return };
        let is_read = source.is_none();
        if let Some(Region { buffer, .. }) = found.region.filter(|_| is_read) {
            // To a comparison, the bytes that it brings are the host's stores.
            self.accesses.shared.remove(&buffer);
            self.accesses.excused.entry(buffer).or_default().insert(queue, event);
        }
        // What the device has yet to write there would be taken for the host's stores.
        let source = source.filter(|_| {
            found.region.is_none_or(|it| !self.in_use.contains(&it.buffer))
                && self.session.pending_reads(rows.bounds()).is_empty()
        });
        if source.is_some() || self.accesses.watch.is_some() {
            let transfers = &mut self.accesses.transfers;
            transfers.retain(|it| (it.queue, it.rows, it.is_read) != (queue, rows, is_read));
            transfers.push_back(Transfer { event, queue, rows, area, is_read, source });
            transfers.drain(..transfers.len().saturating_sub(MOST_TRANSFERS));
        }
    }

    /// The call that has made the command `event` waits for it.
    pub fn note_blocking(&mut self, event: EventId) {
        self.accesses.transfers.pop_back_if(|it| it.event == event);
    }

    /// The command `event` of `queue` uses the shared `buffer`.
    pub(super) fn note_sharing(
        &mut self,
        buffer: BufferId,
        (event, queue): (EventId, QueueId),
        signals: bool,
    ) {
        self.accesses.known_stores.remove(&buffer);
        self.accesses.signals.extend(signals.then_some(((buffer, queue), event)));
        if !self.accesses.excused.contains_key(&buffer) {
            self.accesses.shared.insert(buffer);
        }
    }

    /// Compares the sources of the writes that are `chosen`, for the last time.
    fn compare_sources(&mut self, chosen: impl Fn(&Transfer) -> bool) {
        let Accesses { transfers, stores, .. } = &mut self.accesses;
        for transfer in transfers.iter_mut().filter(|it| chosen(it)) {
            if let Some(source) = transfer.source.take()
                && let Ok(now) = self.session.process.gather(&transfer.rows)
            {
                let runs = thinned(some_differences(&now, &source)).into_iter();
                let runs = runs.filter_map(|run| transfer.on_device(run));
                stores.entry((Target::Transfer(transfer.event), true)).or_default().extend(runs);
            }
        }
    }

    /// Compares the sources among `addresses`, which a new command is about to use.
    pub(super) fn compare_sources_in(&mut self, addresses: Range<u64>) {
        let meets = |own: Range<u64>| own.start < addresses.end && addresses.start < own.end;
        self.compare_sources(|it| it.source.is_some() && meets(it.rows.bounds()));
    }

    /// Whether the host has stored to the shared `buffer`, if such stores are of interest now.
    pub(super) fn compare_shared(&mut self, buffer: BufferId) -> Option<bool> {
        let Accesses { shared, stores, known_stores, .. } = &mut self.accesses;
        let mirror = self.mirrors.get_mut(&buffer).filter(|_| shared.contains(&buffer))?;
        let runs = thinned(mirror.host_changes(&self.session.process).ok()?);
        if known_stores.insert(buffer, runs.clone()).as_ref() != Some(&runs) {
            stores.entry((Target::Shared(buffer), true)).or_default().extend(runs.clone());
        }
        Some(!runs.is_empty())
    }

    /// Records all that the host has done before its wait for `events`, or before its end.
    pub(super) fn record_accesses_before(&mut self, events: &[EventId]) {
        let lasts =
            BTreeMap::from_iter(events.iter().filter_map(|&it| Some((self.queue_of(it)?, it))));
        self.compare_sources(|it| lasts.get(&it.queue).is_some_and(|last| it.event <= *last));
        for buffer in self.accesses.shared.clone() {
            let is_small = |len| len <= COMPARED_BYTES || self.accesses.watch.is_some();
            if self.mirrors.get(&buffer).is_some_and(|it| is_small(it.agreed.len())) {
                self.compare_shared(buffer);
            }
        }
        self.record_accesses();
    }

    /// Records what has been found, before a call that changes what the host is ordered with.
    pub(super) fn record_accesses(&mut self) {
        let watch = self.accesses.watch.as_mut();
        let mut touches =
            watch.and_then(|it| it.take(&self.session.process).ok()).unwrap_or_default();
        let mut found = std::mem::take(&mut self.accesses.stores);
        let poll = if self.may_know_unseen() { Some(0) } else { self.first_poll(&touches) };
        if let Some(poll) = poll {
            touches.truncate(poll);
            found.clear();
        }
        touches.into_iter().for_each(|touch| self.attribute(touch, &mut found));
        for ((target, writes), runs) in found.into_iter().filter(|it| !it.1.is_empty()) {
            self.recorder.touch(target, Touched { bytes: thinned(runs), writes });
        }
        if poll.is_some() {
            self.excuse();
        }
        let accesses = &mut self.accesses;
        (accesses.has_results, accesses.has_lingered) = (false, false);
        accesses.has_callbacks = self.session.has_callbacks();
    }

    /// Whether the host may have heard from the device in a way that no touch shows.
    fn may_know_unseen(&self) -> bool {
        let Accesses {
            watch, transfers, shared, excused, signals, has_results, has_callbacks, ..
        } = &self.accesses;
        let is_hidden = |buffer: &BufferId| {
            let mirror = self.mirrors.get(buffer);
            !shared.contains(buffer)
                || mirror.is_some_and(|it| it.is_polled || !self.is_watched(it.address))
        };
        let hides_results = || {
            watch.is_none()
                || !excused.is_empty()
                || shared.iter().any(is_hidden)
                || transfers.iter().any(|it| it.is_read && !self.is_watched(it.rows.address))
        };
        *has_callbacks
            || signals.keys().any(|(buffer, _)| is_hidden(buffer))
            || (*has_results && hides_results())
    }

    /// The first of `touches` that may be the use of a flag, or may hide one.
    fn first_poll(&self, touches: &[Touch]) -> Option<usize> {
        let Accesses { signals, has_results, has_lingered, .. } = &self.accesses;
        let mut counts = BTreeMap::new();
        for touch in touches.iter().filter(|it| !it.writes && !it.is_librarys) {
            *counts.entry((touch.address, touch.instruction)).or_insert(0) += 1;
        }
        touches.iter().position(|touch| {
            let buffer = self.find(touch.address).and_then(|it| Some(it.region?.buffer));
            let is_flag = signals.keys().any(|(own, _)| Some(*own) == buffer);
            let repeats = counts.get(&(touch.address, touch.instruction)).is_some_and(|it| *it > 1);
            is_flag
                || (repeats && (*has_results || *has_lingered))
                || (touch.opens && !touch.is_librarys && *has_results)
        })
    }

    /// Adds `touch` to what is `found`, for each transfer and each shared buffer that it concerns.
    fn attribute(&self, Touch { address, writes, .. }: Touch, found: &mut Found) {
        let mut add = |target, byte| found.entry((target, writes)).or_default().push(byte);
        for transfer in self.accesses.transfers.iter().filter(|it| it.is_read || writes) {
            let index = transfer.rows.index_of(address).map(|it| it as usize);
            if let Some(byte) = index.and_then(|index| transfer.on_device(index..index + 1)) {
                add(Target::Transfer(transfer.event), byte);
            }
        }
        if let Some(allocation) = self.find(address)
            && let Some(region) = allocation.region
            && self.accesses.shared.contains(&region.buffer)
        {
            let offset = (address - allocation.address) as usize;
            add(Target::Shared(region.buffer), offset..offset + 1);
        }
    }

    fn excuse(&mut self) {
        let Accesses { watch, transfers, shared, excused, .. } = &mut self.accesses;
        if watch.is_some() && !(transfers.is_empty() && shared.is_empty()) {
            self.recorder.gap(EXCUSED);
        }
        transfers.clear();
        excused.extend(std::mem::take(shared).into_iter().map(|buffer| (buffer, BTreeMap::new())));
        for (buffer, users) in excused {
            for (&queue, &event) in self.mirrors.get(buffer).into_iter().flat_map(|it| &it.users) {
                users.entry(queue).and_modify(|last| *last = event.max(*last)).or_insert(event);
            }
        }
    }

    /// Forgets the commands for which the host has now waited, and the memory that it has freed.
    pub(super) fn forget_awaited(&mut self) {
        let mut all = std::mem::take(&mut self.accesses);
        let is_open = |event: &EventId| self.queue_of(*event).is_some();
        let is_shared = |buffer: &BufferId| self.mirrors.contains_key(buffer);
        all.transfers.retain(|it| is_open(&it.event) && self.find(it.rows.address).is_some());
        all.signals.retain(|(buffer, _), event| is_open(event) && is_shared(buffer));
        let over = all.excused.extract_if(.., |_, users| !users.values().any(is_open));
        all.shared.extend(over.map(|(buffer, _)| buffer));
        all.shared.retain(|it| is_shared(it) && self.mirrors[it].users.values().any(is_open));
        all.known_stores.retain(|buffer, _| all.shared.contains(buffer));
        self.accesses = all;
    }

    /// The program is free to look at what has been delivered.
    pub fn note_results(&mut self) {
        let delivered = std::mem::take(&mut self.accesses.delivered);
        self.accesses.has_results |= delivered.iter().any(|it| self.queue_of(*it).is_some());
    }

    /// The program makes no calls, so it may be polling.
    pub fn note_pause(&mut self) {
        self.accesses.has_lingered = true;
        self.note_results();
    }

    /// Has the pages watched that commands may be using. The program must be in a call.
    pub fn protect(&mut self) {
        if self.accesses.watch.is_none() {
            return;
        }
        let Accesses { transfers, shared, .. } = &self.accesses;
        let copied = transfers.iter().filter_map(|transfer| {
            let (bounds, found) = (transfer.rows.bounds(), self.find(transfer.rows.address)?);
            Some(bounds.start..bounds.end.min(found.address + found.len))
        });
        let shared = shared.iter().filter_map(|it| Some(self.mirrors.get(it)?.addresses()));
        let ranges = copied.chain(shared).filter(|it| self.is_watched(it.start)).collect();
        if let Some(watch) = &mut self.accesses.watch
            && watch.protect(&self.session.process, ranges).is_err()
        {
            let _ = watch.protect(&self.session.process, Vec::new());
            self.accesses.watch = None;
            self.session.refuse(
                "cannot watch the host: the program has not loaded the library for that, or this kernel \
                 keeps /proc/PID/mem out of protected pages; leave out --watch-host",
            );
        }
    }
}

/// `runs` in order, with those that meet made one. If they are too many, an even choice of them.
fn thinned(mut runs: Vec<Range<usize>>) -> Vec<Range<usize>> {
    runs.sort_unstable_by_key(|run| run.start);
    runs.dedup_by(|next, last| {
        let meets = next.start <= last.end;
        last.end = if meets { last.end.max(next.end) } else { last.end };
        meets
    });
    let step = runs.len().div_ceil(MOST_RUNS).max(1);
    runs.into_iter().step_by(step).collect()
}
