//! The program's side of transfers, and those whose bytes can be taken only once they complete.

use std::collections::BTreeMap;
use std::ops::{Range, RangeBounds};
use std::sync::{Arc, Mutex};

use super::driver;
use super::log::{Area, Handle, Payload, Record};
use super::recorder::{Call, lock, store};

pub const EXECUTION_STATUS: u32 = 0x11D3;

/// Rows and slices of the program's memory: an area whose offset is an address.
#[derive(Clone)]
pub struct HostArea(pub Area);

impl HostArea {
    /// The shape of `area` at `address`. A pitch of 0 means packed.
    pub fn like(area: &Area, address: usize, row_pitch: usize, slice_pitch: usize) -> HostArea {
        let row_pitch = if row_pitch == 0 { area.width } else { row_pitch };
        let slice_pitch = if slice_pitch == 0 { row_pitch * area.height } else { slice_pitch };
        HostArea(Area { offset: address, row_pitch, slice_pitch, ..area.clone() })
    }

    fn end(&self) -> usize {
        let Area { offset, width, height, depth, row_pitch, slice_pitch, .. } = self.0;
        offset
            + depth.saturating_sub(1) * slice_pitch
            + height.saturating_sub(1) * row_pitch
            + width
    }

    fn overlaps(&self, other: &HostArea) -> bool {
        self.0.offset < other.end() && other.0.offset < self.end()
    }

    /// Stores its rows, packed.
    pub unsafe fn store(&self) -> Option<Payload> {
        let Area { offset, width, height, depth, row_pitch, slice_pitch, .. } = self.0;
        if self.end() - offset == width * height * depth {
            return store(driver::slice(offset as *const u8, self.end() - offset));
        }
        let mut packed = Vec::with_capacity(width * height * depth);
        for row in 0..height * depth {
            let address = offset + row / height * slice_pitch + row % height * row_pitch;
            packed.extend_from_slice(driver::slice(address as *const u8, width));
        }
        store(&packed)
    }

    /// Logs its bytes as those of the call numbered `command`.
    pub unsafe fn log(&self, call: &Call, command: u64) {
        if let Some(payload) = self.store() {
            call.log(Record::Transferred { command, payload });
        }
    }
}

struct Pending {
    command: u64,
    event: Handle,
    host: HostArea,
    /// Locked while the bytes are taken, so that no other thread tells the program to go on.
    settled: Mutex<bool>,
}

impl Drop for Pending {
    fn drop(&mut self) {
        unsafe { driver::release_event(self.event) };
    }
}

/// A program may leave very many reads pending, so they are kept by address, and then by command.
struct Awaited {
    by_address: BTreeMap<(usize, u64), Arc<Pending>>,
    longest: usize,
}

impl Awaited {
    /// The keys of all that may overlap `host`.
    fn near(&self, host: &HostArea) -> Range<(usize, u64)> {
        (host.0.offset.saturating_sub(self.longest), 0)..(host.end(), 0)
    }
}

static PENDING: Mutex<Awaited> = Mutex::new(Awaited { by_address: BTreeMap::new(), longest: 0 });

/// Takes the bytes of `host` once `event` is complete.
pub unsafe fn defer(command: u64, event: Handle, host: HostArea) {
    driver::retain_event(event);
    let (mut awaited, key) = (lock(&PENDING), (host.0.offset, command));
    awaited.longest = awaited.longest.max(host.end() - host.0.offset);
    awaited
        .by_address
        .insert(key, Arc::new(Pending { command, event, host, settled: Mutex::new(false) }));
}

pub fn is_awaited(host: &HostArea) -> bool {
    let awaited = lock(&PENDING);
    awaited.by_address.range(awaited.near(host)).any(|(_, pending)| pending.host.overlaps(host))
}

/// Gives up on the transfers whose bytes in `host` are about to be overwritten or unmapped.
pub fn abandon(host: &HostArea) {
    let near = lock(&PENDING).near(host);
    remove(near, |pending| pending.host.overlaps(host));
}

/// Must run before the program can learn that any command has ended, and reuse its memory.
pub unsafe fn settle(call: &Call) {
    let mut all: Vec<_> = lock(&PENDING).by_address.values().cloned().collect();
    all.sort_by_key(|pending| pending.command);
    for pending in &all {
        let status: i32 =
            driver::value(driver::event_info, pending.event, EXECUTION_STATUS).unwrap_or(-1);
        let mut settled = lock(&pending.settled);
        if status <= 0 && !std::mem::replace(&mut *settled, true) && status == 0 {
            pending.host.log(call, pending.command);
        }
    }
    remove(.., |pending| *lock(&pending.settled));
}

fn remove(among: impl RangeBounds<(usize, u64)>, unwanted: impl Fn(&Pending) -> bool) {
    let removed: Vec<_> =
        lock(&PENDING).by_address.extract_if(among, |_, pending| unwanted(pending)).collect();
    // Dropping calls the driver, so it comes after the lock is given back.
    drop(removed);
}
