//! A process of the user's program: its memory, and what its stub can be asked to do.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use crate::wire;

const PAGE: u64 = 4096;
/// Larger than any string or list that a call takes, and small enough to allocate.
const MOST_TEXT_BYTES: usize = 1 << 30;
/// No transfer is larger, since no buffer is.
const MOST_BYTES: u64 = 1 << 32;

/// Memory that the process does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadAddress;

/// A box of bytes: `depth` slices of `height` rows of `width` bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rows {
    pub address: u64,
    pub width: u64,
    pub height: u64,
    pub depth: u64,
    pub pitch: u64,
    pub slice_pitch: u64,
}

impl Rows {
    pub fn flat(address: u64, len: u64) -> Rows {
        Rows::plane(address, len, 1, len)
    }

    pub fn plane(address: u64, width: u64, height: u64, pitch: u64) -> Rows {
        Rows { address, width, height, depth: 1, pitch, slice_pitch: pitch.saturating_mul(height) }
    }

    pub fn bytes(&self) -> u64 {
        self.width.saturating_mul(self.height).saturating_mul(self.depth)
    }

    /// From its first byte to its last, saturating.
    pub fn bounds(&self) -> Range<u64> {
        let last = |count: u64, pitch| count.saturating_sub(1).saturating_mul(pitch);
        let parts = [last(self.depth, self.slice_pitch), last(self.height, self.pitch), self.width];
        self.address..parts.into_iter().fold(self.address, u64::saturating_add)
    }

    /// The same bytes, with rows and slices that touch made one.
    pub fn joined(mut self) -> Rows {
        if self.height == 1 {
            (self.height, self.pitch, self.depth) = (self.depth, self.slice_pitch, 1);
        } else if self.slice_pitch == self.pitch.saturating_mul(self.height) {
            (self.height, self.depth) = (self.height.saturating_mul(self.depth), 1);
        }
        match self.depth == 1 && (self.height == 1 || self.pitch == self.width) {
            true => Rows::flat(self.address, self.bytes()),
            false => self,
        }
    }

    /// How many of its bytes come before the one at `address`, if that is one of them.
    pub fn index_of(&self, address: u64) -> Option<u64> {
        let offset = self.bounds().contains(&address).then(|| address - self.address)?;
        let z = offset.checked_div(self.slice_pitch).unwrap_or(0).min(self.depth - 1);
        let offset = offset - z * self.slice_pitch;
        let y = offset.checked_div(self.pitch).unwrap_or(0).min(self.height - 1);
        let x = offset - y * self.pitch;
        (x < self.width).then(|| (z * self.height + y) * self.width + x)
    }

    fn starts(self) -> impl Iterator<Item = u64> {
        let slices = (0..self.depth).map(move |z| self.address + z * self.slice_pitch);
        slices.flat_map(move |slice| (0..self.height).map(move |y| slice + y * self.pitch))
    }
}

pub struct Process {
    pub id: u32,
    memory: File,
    socket: UnixStream,
}

impl Process {
    pub fn open(id: u32, socket: UnixStream) -> io::Result<Process> {
        let memory = File::options().read(true).write(true).open(format!("/proc/{id}/mem"))?;
        Ok(Process { id, memory, socket })
    }

    pub fn read_into(&self, address: u64, bytes: &mut [u8]) -> Result<(), BadAddress> {
        self.memory.read_exact_at(bytes, address).map_err(|_| BadAddress)
    }

    pub fn read(&self, address: u64, len: u64) -> Result<Vec<u8>, BadAddress> {
        self.gather(&Rows::flat(address, len))
    }

    pub fn word(&self, address: u64) -> Result<u64, BadAddress> {
        Ok(wire::word(&self.read(address, 8)?, 0))
    }

    pub fn words(&self, address: u64, count: u64) -> Result<Vec<u64>, BadAddress> {
        let bytes = self.read(address, count.saturating_mul(8))?;
        Ok((0..count as usize).map(|index| wire::word(&bytes, index)).collect())
    }

    /// The C string at `address`.
    pub fn string(&self, mut address: u64) -> Result<String, BadAddress> {
        let mut text = Vec::new();
        while text.len() < MOST_TEXT_BYTES {
            let page = self.read(address, PAGE - address % PAGE)?;
            if let Ok(last) = std::ffi::CStr::from_bytes_until_nul(&page) {
                text.extend_from_slice(last.to_bytes());
                return Ok(String::from_utf8_lossy(&text).into_owned());
            }
            text.extend_from_slice(&page);
            address += page.len() as u64;
        }
        Err(BadAddress)
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), BadAddress> {
        self.memory.write_all_at(bytes, address).map_err(|_| BadAddress)
    }

    /// Refuses `rows` whose first or last byte is not there.
    pub fn check(&self, rows: &Rows) -> Result<(), BadAddress> {
        let Range { start, end } = rows.bounds();
        self.read_into(start, &mut [0])?;
        self.read_into(end.saturating_sub(1), &mut [0])
    }

    /// The bytes of `rows`, one row after another.
    pub fn gather(&self, rows: &Rows) -> Result<Vec<u8>, BadAddress> {
        match rows.bytes() {
            0 => return Ok(Vec::new()),
            MOST_BYTES.. => return Err(BadAddress),
            PAGE.. => self.check(rows)?,
            _ if rows.bounds().end == u64::MAX => return Err(BadAddress),
            _ => {}
        }
        let (rows, mut bytes) = (rows.joined(), vec![0; rows.bytes() as usize]);
        for (start, row) in rows.starts().zip(bytes.chunks_mut(rows.width as usize)) {
            self.read_into(start, row)?;
        }
        Ok(bytes)
    }

    /// Overwrites `rows` with `bytes`, one row after another.
    pub fn scatter(&self, rows: &Rows, bytes: &[u8]) -> Result<(), BadAddress> {
        let rows = rows.joined();
        if rows.bounds().end == u64::MAX {
            return Err(BadAddress);
        }
        let mut all = rows.starts().zip(bytes.chunks(rows.width.max(1) as usize));
        all.try_for_each(|(start, row)| self.write(start, row))
    }

    /// Zeroed pages in the process. It must be in a call.
    pub fn allocate(&self, len: u64) -> Option<u64> {
        self.reply(wire::ALLOCATE, [len.max(1), 0]);
        self.address()
    }

    /// Has it watch `ranges` as [`wire::WATCH`] says, and gives its log. It must be in a call.
    pub fn watch(&self, ranges: &[Range<u64>]) -> Option<u64> {
        let words = Vec::from_iter(ranges.iter().flat_map(|range| [range.start, range.end]));
        self.reply(wire::WATCH, [ranges.len() as u64, 0]);
        (&self.socket).write_all(bytemuck::cast_slice(&words)).ok()?;
        self.address()
    }

    /// The stub's answer, unless that is null.
    fn address(&self) -> Option<u64> {
        let mut address = [0; 8];
        (&self.socket).read_exact(&mut address).ok()?;
        Some(u64::from_ne_bytes(address)).filter(|address| *address != 0)
    }

    /// Gives back what [`Process::allocate`] gave.
    pub fn free(&self, address: u64, len: u64) {
        self.reply(wire::FREE, [address, len.max(1)]);
    }

    /// Writes to its standard output. It must be in a call.
    pub fn print(&self, text: &str) {
        if !text.is_empty() {
            self.reply(wire::PRINT, [text.len() as u64, 0]);
            let _ = (&self.socket).write_all(text.as_bytes());
        }
    }

    /// Where this fails the process has gone, which the next read shows.
    pub fn reply(&self, kind: u64, [first, second]: [u64; 2]) {
        let mut reply = [0; wire::REPLY_BYTES];
        wire::put(&mut reply, 0, &[kind, first, second]);
        let _ = (&self.socket).write_all(&reply);
    }

    pub fn threads(&self) -> usize {
        fs::read_dir(format!("/proc/{}/task", self.id)).map_or(1, Iterator::count)
    }

    /// Its program and its libraries, each once, in the order of their addresses.
    pub fn files(&self) -> Vec<PathBuf> {
        let maps = fs::read(format!("/proc/{}/maps", self.id)).unwrap_or_default();
        let maps = String::from_utf8_lossy(&maps);
        let code = maps.lines().filter(|line| line.contains(" r-xp "));
        let mut files: Vec<PathBuf> =
            code.filter_map(|line| Some(line[line.find('/')?..].into())).collect();
        files.dedup();
        files
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joining_keeps_the_bytes_and_their_order() {
        let bytes = |rows: Rows| Vec::from_iter(rows.starts().flat_map(|at| at..at + rows.width));
        for shape in 0..3 * 3 * 3 * 2 * 2 {
            let [width, height, depth] = [1, 3, 9].map(|digit| shape / digit % 3 + 1);
            let pitch = width + shape / 27 % 2;
            let slice_pitch = pitch * height + shape / 54;
            let rows = Rows { address: 7, width, height, depth, pitch, slice_pitch };
            assert_eq!(bytes(rows.joined()), bytes(rows), "{rows:?}");
            assert_eq!(rows.bounds(), 7..bytes(rows).last().unwrap() + 1);
            for address in 0..rows.bounds().end + 2 {
                let index = bytes(rows).iter().position(|it| *it == address);
                assert_eq!(rows.index_of(address), index.map(|it| it as u64), "{rows:?}");
            }
        }
    }
}
