//! Transfers whose bytes can be taken only once they complete.

use std::collections::BTreeMap;
use std::ops::{Range, RangeBounds};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::driver::{self, COMPLETE, Event, value};
use super::host_area::HostArea;
use super::locks::lock;
use super::log::{Area, Handle};
use super::recorder::Call;
use super::system::is_mapped;

const QUEUE_CONTEXT: u32 = 0x1090;
/// The most bytes that the layer holds in copies of what the program is going to write.
const MOST_COPIED: usize = 2 << 30;

pub struct Pending {
    pub command: u64,
    /// The buffer that it reads, or 0.
    pub source: Handle,
    pub host: HostArea,
    event: Event,
    /// Locked while the bytes are taken, so that no other thread tells the program to go on.
    state: Mutex<State>,
    /// The memory of `host`, if that is the layer's, and the event of the first half of its filling.
    /// PoCL crashes if a command fails and nothing holds its event.
    copy: Option<(Vec<u8>, Event)>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    /// Its bytes will be overwritten or unmapped before they can be taken.
    Spoiled,
    Settled,
}

/// A program may leave very many reads pending, so they are kept by address, and then by command.
#[derive(Default)]
struct Awaited {
    by_address: BTreeMap<(usize, u64), Arc<Pending>>,
    longest: usize,
}

impl Awaited {
    /// The keys of all that may overlap `host`.
    fn near(&self, host: &HostArea) -> Range<(usize, u64)> {
        (host.start().saturating_sub(self.longest), 0)..(host.end(), 0)
    }
}

static PENDING: Mutex<Awaited> = Mutex::new(Awaited { by_address: BTreeMap::new(), longest: 0 });
static COPIED: AtomicUsize = AtomicUsize::new(0);

impl Drop for Pending {
    fn drop(&mut self) {
        COPIED.fetch_sub(self.copy.as_ref().map_or(0, |(bytes, _)| bytes.len()), Relaxed);
    }
}

fn add(command: u64, source: Handle, host: HostArea, event: Event, copy: Option<(Vec<u8>, Event)>) {
    COPIED.fetch_add(copy.as_ref().map_or(0, |(bytes, _)| bytes.len()), Relaxed);
    let (mut awaited, key) = (lock(&PENDING), (host.start(), command));
    awaited.longest = awaited.longest.max(host.end() - host.start());
    let state = Mutex::new(State::Waiting);
    awaited.by_address.insert(key, Arc::new(Pending { command, source, host, event, state, copy }));
}

/// Takes the bytes that a read of `source` puts in `host`, once `event` is complete.
pub unsafe fn defer(command: u64, source: Handle, host: HostArea, event: Handle) {
    add(command, source, host, Event::retain(event), None);
}

/// Has the driver copy `host` at the moment when a command of `queue` that waits for `after` would
/// start. Those bytes become the ones of `command`, which must wait for the returned event.
///
/// The program may never see them itself: an earlier command may fill the memory, and a later one
/// overwrite it, with no wait in between.
pub unsafe fn copy_later(
    command: u64,
    queue: Handle,
    after: &[Handle],
    host: &HostArea,
) -> Option<Event> {
    let len = host.end() - host.start();
    if len == 0
        || COPIED.load(Relaxed).saturating_add(len) > MOST_COPIED
        || !is_mapped(host.start(), host.end())
    {
        return None;
    }
    let context = value(driver::queue_info, queue, QUEUE_CONTEXT)?;
    let staging =
        Some(driver::create_buffer(context, 0, len, 0, null_mut())).filter(|it| *it != 0)?;
    let (mut copy, mut written, mut read) = (vec![0; len], 0, 0);
    let list = if after.is_empty() { null() } else { after.as_ptr() };
    if driver::write(
        queue,
        staging,
        0,
        0,
        len,
        host.start(),
        after.len() as u32,
        list,
        &mut written,
    ) == 0
    {
        driver::read(queue, staging, 0, 0, len, copy.as_mut_ptr(), 1, &written, &mut read);
    }
    driver::release_memory(staging);
    let [written, read] = [written, read].map(|event| (event != 0).then(|| Event(event)));
    let read = read?;
    let within = HostArea(Area { offset: copy.as_ptr() as usize, ..host.0.clone() });
    add(command, 0, within, Event::retain(read.0), written.map(|written| (copy, written)));
    Some(read)
}

/// The reads that may yet fill a part of `host`.
pub fn filling(host: &HostArea) -> Vec<Arc<Pending>> {
    let awaited = lock(&PENDING);
    let near = awaited.by_address.range(awaited.near(host)).map(|(_, pending)| pending);
    near.filter(|pending| pending.host.overlaps(host)).cloned().collect()
}

/// Gives up on comparing the reads whose bytes in `host` are about to be overwritten or unmapped.
pub fn spoil(host: &HostArea) {
    for pending in filling(host) {
        let mut state = lock(&pending.state);
        if *state == State::Waiting {
            *state = State::Spoiled;
        }
    }
}

/// As [`spoil`], for another read, which from now on stands for those that it covers.
pub fn replace(host: &HostArea) {
    spoil(host);
    let is_covered = |it: &Pending| host.start() <= it.host.start() && it.host.end() <= host.end();
    let near = lock(&PENDING).near(host);
    remove(near, is_covered);
}

/// Must run before the program can learn that any command has ended, and reuse its memory.
pub unsafe fn settle(call: &Call) {
    let mut all: Vec<_> = lock(&PENDING).by_address.values().cloned().collect();
    all.sort_by_key(|pending| pending.command);
    for pending in &all {
        let status = pending.event.status();
        let mut state = lock(&pending.state);
        if status <= COMPLETE
            && std::mem::replace(&mut *state, State::Settled) == State::Waiting
            && status == COMPLETE
        {
            pending.host.log(call, pending.command);
        }
    }
    remove(.., |pending| *lock(&pending.state) == State::Settled);
}

fn remove(among: impl RangeBounds<(usize, u64)>, unwanted: impl Fn(&Pending) -> bool) {
    let removed: Vec<_> =
        lock(&PENDING).by_address.extract_if(among, |_, pending| unwanted(pending)).collect();
    // Dropping calls the driver, so it comes after the lock is given back.
    drop(removed);
}

/// The parent's transfers are not the child's, nor are their events its to release.
pub fn forked() {
    std::mem::forget(std::mem::take(&mut *lock(&PENDING)));
}
