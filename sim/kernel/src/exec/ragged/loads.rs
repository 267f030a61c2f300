//! The loads of a ragged loop, with their traffic and footprint as if it had run turn by turn.

use dovetail_model::{BufferId, Memory, Span};

use super::Ranking;
use super::sheet::{Band, Sheet};
use crate::bytecode::{Column, Ragged, Site};
use crate::exec::Run;
use crate::exec::address::Store;
use crate::exec::copy::read;
use crate::exec::footprint::Tracer;
use crate::exec::registers::{Registers, WARP, Warp, form};
use crate::exec::traffic::{Tally, Traffic};

/// The element `index` is at `shift + scale * (index + bias)` from `start`, without a sign.
pub struct Load {
    site: u32,
    buffer: BufferId,
    start: u32,
    last: u64,
    shift: i64,
    scale: i64,
    bias: u32,
    bytes: u32,
    index: Option<Column>,
    /// The counter that leads each work-item along one row of bytes, if one does.
    along: Option<usize>,
    /// Whether it meets lines and banks just as the load before it does.
    repeats: bool,
}

impl Load {
    #[inline(always)]
    fn place(&self, biased: u32) -> Option<u32> {
        let offset = (self.shift + i64::from(biased) * self.scale) as u64;
        (offset <= self.last).then(|| self.start + offset as u32)
    }

    /// None if it is out of bounds.
    #[inline(always)]
    pub fn offset(&self, index: u32) -> Option<u32> {
        self.place(index.wrapping_add(self.bias))
    }

    #[inline(always)]
    pub fn word(&self, memory: &Memory, offset: u32) -> u32 {
        read::<4>(memory[self.buffer].bytes(), offset as usize)
    }

    /// Notes that its index is the column `index`, and that it comes after `previous`.
    pub fn follow(
        &mut self,
        ragged: &Ragged,
        index: Column,
        registers: &Registers,
        previous: Option<&Load>,
    ) {
        self.index = Some(index);
        self.along = ragged.counters.iter().position(|counter| {
            let step = registers.tag(counter.step);
            counter.column == index
                && step.form == form::UNIFORM
                && i64::from(step.value.base as i32) * self.scale == self.bytes.into()
        });
        let pattern = |it: &Load| {
            (it.index, it.bias, it.scale, it.bytes, (it.shift + i64::from(it.start)) & 127)
        };
        self.repeats = previous.is_some_and(|previous| pattern(previous) == pattern(self));
    }
}

impl Run<'_> {
    /// None unless all work-items load from one buffer that nobody watches.
    pub(super) fn ragged_load(&self, index: u32) -> Option<Load> {
        let (Site { address, bytes, .. }, strand) =
            (&self.code.sites[index as usize], &self.frame.strand);
        let base =
            Some(strand.registers.tag(address.base)).filter(|it| it.form == form::UNIFORM)?;
        let target = self.target(base.value.base, false)?;
        let Store::Global(buffer) = target.store else { return None };
        if self.memory[buffer].watched || strand.watch.probe.is_some() {
            return None;
        }
        let (bias, lifted) = address.without_sign();
        let origin =
            base.value.base.wrapping_sub(target.pointer) as i64 + i64::from(address.offset);
        Some(Load {
            site: index,
            buffer,
            start: target.start,
            last: target.len.checked_sub(*bytes)?.into(),
            shift: origin - lifted,
            scale: address.scale.into(),
            bias,
            bytes: *bytes,
            index: None,
            along: None,
            repeats: false,
        })
    }

    #[inline(always)]
    fn tracer(&mut self, load: &Load) -> Tracer<'_> {
        let site = &self.code.sites[load.site as usize];
        let key = site.key(load.buffer);
        self.frame.footprint.site(load.site, key, &mut self.scratch.bitmap)
    }

    #[inline(always)]
    fn add_ragged_traffic(&mut self, load: &Load, traffic: Traffic) {
        let site = &self.code.sites[load.site as usize];
        if !site.hoisted {
            self.add_global_traffic(site.kind.writes(), traffic, 1);
        }
    }

    /// None if a lane is out of bounds.
    #[inline(always)]
    pub(super) fn gather_ragged(
        &mut self,
        load: &Load,
        sheet: &mut Sheet,
        index: Column,
        result: Column,
    ) -> Option<()> {
        let mut offsets = std::mem::take(&mut sheet.offsets);
        let biased = sheet.plane(index, 0).iter().map(|index| index.wrapping_add(load.bias));
        let (least, most) =
            biased.clone().fold((u32::MAX, 0), |(least, most), it| (least.min(it), most.max(it)));
        let first = load.place(most).and(load.place(least))?;
        offsets.clear();
        offsets.extend(
            biased.map(|it| first.wrapping_add((it - least).wrapping_mul(load.scale as u32))),
        );
        sheet.offsets = offsets;
        for plane in 0..load.bytes as usize / 4 {
            let bytes = &self.memory[load.buffer].bytes()[4 * plane..];
            let (lanes, offsets) = sheet.plane_mut(result, plane);
            lanes
                .iter_mut()
                .zip(offsets)
                .for_each(|(lane, at)| *lane = read::<4>(bytes, *at as usize));
        }
        if load.along.is_none() {
            self.tracer(load).add_all(&sheet.offsets);
        }
        if !load.repeats {
            sheet.traffic = self.traffic_of_sheet(sheet, load.bytes / 4);
        }
        self.add_ragged_traffic(load, sheet.traffic);
        Some(())
    }

    #[inline(always)]
    fn traffic_of_sheet(&mut self, sheet: &Sheet, least_passes: u32) -> Traffic {
        let (mut total, mut rest) = (Traffic::default(), &sheet.offsets[..]);
        for Band { width, turns } in &sheet.bands {
            let offsets;
            (offsets, rest) = rest.split_at(width * turns.len());
            if *width == 1 {
                total +=
                    Traffic { sectors: 1, lines: 1, passes: least_passes } * turns.len() as u32;
                continue;
            }
            for turn in offsets.chunks_exact(*width) {
                let mut tally = Tally::new(&mut self.scratch.traffic);
                turn.iter().for_each(|offset| tally.add(*offset));
                total +=
                    Traffic { passes: tally.traffic.passes.max(least_passes), ..tally.traffic };
            }
        }
        total
    }

    /// The header loads the bound before each turn, and once more.
    pub(super) fn observe_bound(&mut self, load: &Load, ranking: &Ranking, offsets: &Warp) {
        let (mut total, mut tally) = (Traffic::default(), Tally::new(&mut self.scratch.traffic));
        for (rank, lane) in ranking.lanes.iter().enumerate() {
            tally.add(offsets[lane % WARP]);
            let with_more =
                if rank + 1 < ranking.lanes.len() { ranking.turns[rank + 1] + 1 } else { 0 };
            total += tally.traffic * (ranking.turns[rank] + 1 - with_more);
        }
        self.add_ragged_traffic(load, total);
        self.tracer(load).add_lanes(offsets, ranking.mask);
    }

    /// Adds each work-item's row to the footprint, if `load` goes along rows.
    pub(super) fn trace_rows(&mut self, load: &Load, ragged: &Ragged, turns: &[Warp]) {
        let Some(counter) = load.along.map(|at| ragged.counters[at].register) else { return };
        let (site, frame) = (&self.code.sites[load.site as usize], &mut *self.frame);
        let key = site.key(load.buffer);
        let mut trace = frame.footprint.site(load.site, key, &mut self.scratch.bitmap);
        for lane in frame.strand.active.lanes() {
            let turns = turns[lane / WARP][lane % WARP];
            let first = load.offset(frame.strand.registers.get(counter, lane) as u32);
            if let Some(first) = first.filter(|_| turns > 0) {
                trace.add(Span::contiguous(first, turns * load.bytes));
            }
        }
    }
}
