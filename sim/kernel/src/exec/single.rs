//! Accesses made lane by lane: those that reach several objects, fault, or are being probed.

use dovetail_model::{AccessKind, Region, Span};

use super::address::{Pattern, Store};
use super::registers::WARP;
use super::{Halt, Run, Step};
use crate::bytecode::{Call, Site};

#[inline(always)]
pub fn read_bits(bytes: &[u8], offset: u32, size: u32) -> u64 {
    let (bytes, mut word) = (&bytes[offset as usize..], [0; 8]);
    match size {
        1 => word[0] = bytes[0],
        2 => word[..2].copy_from_slice(&bytes[..2]),
        4 => word[..4].copy_from_slice(&bytes[..4]),
        _ => word.copy_from_slice(&bytes[..8]),
    }
    u64::from_le_bytes(word)
}

#[inline(always)]
pub fn write_bits(bytes: &mut [u8], offset: u32, size: u32, bits: u64) {
    let (bytes, word) = (&mut bytes[offset as usize..], bits.to_le_bytes());
    match size {
        1 => bytes[0] = word[0],
        2 => bytes[..2].copy_from_slice(&word[..2]),
        4 => bytes[..4].copy_from_slice(&word[..4]),
        _ => bytes[..8].copy_from_slice(&word),
    }
}

/// Where one work-item's access lies.
#[derive(Clone, Copy)]
pub struct Spot {
    pub store: Store,
    pub offset: u32,
    pub lane: usize,
}

impl Run<'_> {
    /// The place of `bytes` bytes at `pointer`, which must lie in the object of `base`.
    pub fn spot(
        &self,
        lane: usize,
        (base, pointer): (u64, u64),
        bytes: u32,
        writes: bool,
    ) -> Result<Spot, Halt> {
        let inside = self.target(base, writes).and_then(|target| {
            let offset = pointer.wrapping_sub(target.pointer);
            let fits = offset <= target.len.checked_sub(bytes)?.into();
            fits.then(|| Spot { store: target.store, offset: target.start + offset as u32, lane })
        });
        inside.ok_or_else(|| self.bad_access(lane, (base, pointer), bytes, writes))
    }

    /// The same for `call`, whose footprint it goes into.
    pub fn traced_spot(
        &mut self,
        call: &Call,
        lane: usize,
        pointers: (u64, u64),
        bytes: u32,
        kind: AccessKind,
    ) -> Result<Spot, Halt> {
        let spot = self.spot(lane, pointers, bytes, kind.writes())?;
        if let Store::Global(buffer) = spot.store {
            let key = (buffer, kind, self.code.sites[call.site as usize].line, bytes);
            let mut trace = self.frame.footprint.site(call.site, key, &mut self.scratch.bitmap);
            trace.add(Span::contiguous(spot.offset, bytes));
        }
        Ok(spot)
    }

    fn private_byte(&self, spot: Spot, index: u32) -> usize {
        let (word, byte) = ((spot.offset + index) as usize / 4, (spot.offset + index) as usize % 4);
        (word * self.frame.strand.registers.warps * WARP + spot.lane) * 4 + byte
    }

    pub fn read(&self, spot: Spot, size: u32) -> u64 {
        let bytes = match spot.store {
            Store::Global(buffer) => self.memory[buffer].bytes(),
            Store::Local => &self.frame.local,
            Store::Constant(index) => {
                &self.launch.kernel.program.module().constant_data[index as usize].bytes
            }
            Store::Private => {
                let bytes: &[u8] = bytemuck::cast_slice(&self.frame.private);
                return (0..size)
                    .rev()
                    .fold(0, |bits, at| bits << 8 | u64::from(bytes[self.private_byte(spot, at)]));
            }
        };
        read_bits(bytes, spot.offset, size)
    }

    /// A write that changes nothing is none: it wakes nobody, and is no progress.
    pub fn write(&mut self, spot: Spot, size: u32, bits: u64) {
        if self.read(spot, size) == bits {
            return;
        }
        self.frame.writes += 1;
        self.frame.strand.note_progress();
        match spot.store {
            Store::Global(buffer) => {
                write_bits(self.memory[buffer].bytes_mut(), spot.offset, size, bits)
            }
            Store::Local => write_bits(&mut self.frame.local, spot.offset, size, bits),
            Store::Private | Store::Constant(_) => {
                for (index, byte) in (0..size).zip(bits.to_le_bytes()) {
                    let at = self.private_byte(spot, index);
                    bytemuck::cast_slice_mut::<_, u8>(&mut self.frame.private)[at] = byte;
                }
            }
        }
    }

    pub fn access_singly(&mut self, index: u32, site: &Site) -> Step {
        let locate = |lane| {
            self.spot(lane, self.pointers(&site.address, lane), site.bytes, site.kind.writes())
        };
        let spots: Vec<Spot> =
            self.frame.strand.active.lanes().map(locate).collect::<Result<_, _>>()?;
        if spots
            .iter()
            .any(|spot| matches!(spot.store, Store::Global(id) if self.memory[id].watched))
        {
            self.await_turn()?;
        }
        // Only the usual way defers updates, so a group that runs ahead gives up here.
        if self.deferred.is_some() && site.kind == AccessKind::Update {
            return Err(Halt::Shared);
        }
        let warps = self.frame.strand.registers.warps;
        self.scratch.offsets.resize(self.scratch.offsets.len().max(warps), [0; WARP]);
        for spot in &spots {
            self.access_at(site, *spot);
            self.scratch.offsets[spot.lane / WARP][spot.lane % WARP] = spot.offset;
            if let Store::Global(buffer) = spot.store {
                let key = site.key(buffer);
                let mut trace = self.frame.footprint.site(index, key, &mut self.scratch.bitmap);
                trace.add(Span::contiguous(spot.offset, site.bytes));
            }
        }
        match site.atomic {
            Some(_) => self.count_atomics(site, spots[0].store),
            None => self.count_traffic(site, spots[0].store, &Pattern::Scattered),
        }
        Ok(())
    }

    fn access_at(&mut self, site: &Site, first: Spot) {
        let (size, lane) = (site.ty.bytes(), first.lane);
        let parts = if site.atomic.is_some() { &site.data[..1] } else { &site.data[..] };
        for (part, register) in (0..).zip(parts) {
            let spot = Spot { offset: first.offset + part * size, ..first };
            if site.atomic.is_none() && site.kind.writes() {
                self.write(spot, size, self.frame.strand.registers.get(*register, lane));
                continue;
            }
            let (old, strand) = (self.read(spot, size), &mut self.frame.strand);
            strand.registers.put(*register, lane, old);
            if let (Store::Global(buffer), true) = (spot.store, strand.is_probing()) {
                let plain = !site.volatile && site.atomic.is_none();
                strand.note_poll(
                    Region { buffer, start: spot.offset, len: size },
                    old,
                    plain,
                    site.line,
                );
            }
            if site.atomic.is_some() {
                let new = super::atomics::updated(site, &strand.registers, lane, old);
                self.write(spot, size, new);
            }
        }
    }
}
