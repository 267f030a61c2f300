//! The program's side of a transfer.

use std::borrow::Cow;

use super::driver::slice;
use super::log::{Area, Payload, Record};
use super::recorder::{Call, store};
use super::system::is_mapped;

/// Rows and slices of the program's memory: an area whose offset is an address.
#[derive(Clone)]
pub struct HostArea(pub Area);

impl HostArea {
    pub fn linear(address: usize, len: usize) -> HostArea {
        HostArea(Area::linear(0, address, len))
    }

    /// The shape of `area` at `address`. A pitch of 0 means packed.
    pub fn like(area: &Area, address: usize, row_pitch: usize, slice_pitch: usize) -> HostArea {
        let row_pitch = if row_pitch == 0 { area.width } else { row_pitch };
        let slice_pitch = if slice_pitch == 0 { row_pitch * area.height } else { slice_pitch };
        HostArea(Area { offset: address, row_pitch, slice_pitch, ..area.clone() })
    }

    pub fn start(&self) -> usize {
        self.0.offset
    }

    pub fn end(&self) -> usize {
        self.0.end()
    }

    pub fn overlaps(&self, other: &HostArea) -> bool {
        self.start() < other.end() && other.start() < self.end()
    }

    /// Its rows, packed, unless the program has given the memory back to the system.
    pub unsafe fn bytes<'a>(&self) -> Option<Cow<'a, [u8]>> {
        let Area { offset, width, height, depth, row_pitch, slice_pitch, .. } = self.0;
        if self.end() == offset {
            return Some(Cow::default());
        } else if !is_mapped(offset, self.end()) {
            return None;
        } else if self.0.is_packed() {
            return Some(slice(offset as *const u8, self.end() - offset).into());
        }
        let mut packed = Vec::with_capacity(width * height * depth);
        for row in 0..height * depth {
            let address = offset + row / height * slice_pitch + row % height * row_pitch;
            packed.extend_from_slice(slice(address as *const u8, width));
        }
        Some(packed.into())
    }

    pub unsafe fn store(&self) -> Option<Payload> {
        store(&self.bytes()?)
    }

    /// Logs its bytes as those of the call numbered `command`.
    pub unsafe fn log(&self, call: &Call, command: u64) {
        if let Some(payload) = self.store() {
            call.log(Record::Transferred { command, payload });
        }
    }
}
