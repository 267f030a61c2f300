//! The host's transfers, and data that moves between devices as footprints demand.

use std::collections::VecDeque;

use dovetail_model::{Access, AccessKind, DeviceId, Time};
use rustc_hash::FxHashMap;

use super::events::Event;
use super::residency::HOST;
use super::resource::{Ticket, WHOLE};
use super::{Phase, State};
use crate::command::Operation;
use crate::device::{Device, transfer_time};
use crate::footprints::rows;
use crate::policy::Toll;
use crate::recording::Recording;
use crate::schedule::TransferRun;

const MIGRATION: &str = "migration";
/// Among a resource's waiters, the slots come first and then the transfers' tasks.
pub(super) const FIRST_TRANSFER: u32 = 1 << 31;

/// A device's copy engines and its link to the host.
#[derive(Default)]
pub(super) struct Link {
    /// Ready transfers without an engine.
    pub waiting: VecDeque<u32>,
    pub active: u32,
    /// Whether a transfer has the device to itself, for want of a copy engine.
    pub exclusive: bool,
    /// When each direction is free: to the host, and to the device.
    free: [Time; 2],
    /// The schedule's latest migration in each direction, which a next one may extend.
    migrations: [Option<usize>; 2],
    /// By task: the copies and fills under way.
    copies: FxHashMap<u32, Copying>,
}

/// A copy or a fill, which shares memory's bandwidth with the groups and with others like it.
struct Copying {
    /// Its place among the schedule's transfers.
    run: usize,
    demand: Time,
    ticket: Ticket,
}

/// Whether it can take time to get bytes from one of `devices` to another.
pub(super) fn moves_data(devices: &[Device], recording: &Recording) -> bool {
    let has_slow_link = |device: &Device| {
        !device.host_memory
            && (device.link > Time::ZERO
                || device.to_device_gbps.min(device.to_host_gbps).is_finite())
    };
    devices.len() > 1 && !recording.is_table() && devices.iter().any(has_slow_link)
}

impl State {
    pub(super) fn queue_transfer(&mut self, task: u32) {
        let device = self.tasks[task as usize].home.device.index();
        self.devices[device].link.waiting.push_back(task);
        self.unsettled = true;
        self.use_copy_engines(device);
    }

    fn use_copy_engines(&mut self, device: usize) {
        while self.devices[device].link.active < self.specs[device].copy_engines
            && let Some(task) = self.devices[device].link.waiting.pop_front()
        {
            self.start_transfer(task);
        }
    }

    /// Lets a device without copy engines copy, if it has nothing to compute.
    pub(super) fn start_exclusive_transfers(&mut self) {
        for index in 0..self.devices.len() {
            let device = &mut self.devices[index];
            if device.link.active == 0
                && device.executing == 0
                && let Some(task) = device.link.waiting.pop_front()
            {
                device.link.exclusive = true;
                self.start_transfer(task);
            }
        }
    }

    fn start_transfer(&mut self, index: u32) {
        let task = &self.tasks[index as usize];
        let (operation, node, device) =
            (task.command.operation.clone(), task.ids.start, task.home.device.index());
        let (from, to) = operation.areas();
        let Some(area) = to.or(from) else { return };
        let (bytes, reach) = (area.bytes(), operation.reach());
        let (start, end) = match operation {
            Operation::Write { .. } => {
                self.mark_written(&reach, 1 << HOST | 1 << self.memory_of(device));
                self.use_link(device, true, bytes, self.now)
            }
            Operation::Read { .. } => {
                // What another device wrote comes from there, and not through this one.
                let (missing, _) = self.lacking(self.memory_of(device), &reach);
                let own =
                    self.use_link(device, false, bytes - missing.iter().sum::<u64>(), self.now);
                (own.0, own.1.max(self.send_to_host(&missing)))
            }
            _ => {
                let start = self.move_data(device, &reach).max(self.now);
                let (spec, moved) = (&self.specs[device], bytes * (1 + u64::from(from.is_some())));
                let demand = transfer_time(moved, spec.memory_gbps);
                if demand > Time::ZERO {
                    let run = self.schedule.transfers.len();
                    let own = &mut self.devices[device];
                    own.link
                        .copies
                        .insert(index, Copying { run, demand, ticket: Ticket::default() });
                    own.ledger.usage.busy.memory += demand.ns();
                    self.events.add(start + spec.link, Event::Copying(index));
                }
                (start, start + spec.link + demand)
            }
        };
        let label = format!("{} {}", operation.name(), self.memory[area.buffer].name);
        self.schedule.transfers.push(TransferRun {
            label,
            device: DeviceId(device as u32),
            bytes,
            start,
            end,
        });
        let (stay, task) =
            (&mut self.schedule.stays[node as usize], &mut self.tasks[index as usize]);
        (stay.dispatch, stay.start, task.start) = (self.now, start, start);
        self.phases[node as usize] = Phase::Dispatched;
        self.devices[device].link.active += 1;
        self.events.add(end, Event::Transferred(index));
    }

    pub(super) fn start_copying(&mut self, index: u32) {
        let device = &mut self.devices[self.tasks[index as usize].home.device.index()];
        let memory = device.resources[2];
        if let Some(copying) = device.link.copies.get_mut(&index) {
            copying.ticket = self.resources[memory as usize].join(self.now, copying.demand);
            self.rearm(memory);
        }
    }

    /// The transfer has taken its own time, and ends unless memory is behind.
    pub(super) fn transfer_served(&mut self, index: u32) {
        let device = &self.devices[self.tasks[index as usize].home.device.index()];
        let memory = device.resources[2];
        if let Some(&Copying { ticket, .. }) = device.link.copies.get(&index) {
            let waits =
                self.resources[memory as usize].wait(self.now, ticket, FIRST_TRANSFER + index);
            self.rearm(memory);
            if waits {
                return;
            }
        }
        self.transferred(index);
    }

    /// A transfer takes effect when it ends.
    pub(super) fn transferred(&mut self, index: u32) {
        let task = &mut self.tasks[index as usize];
        let (operation, node, device) =
            (task.command.operation.clone(), task.ids.start, task.home.device.index());
        if let Some(copying) = self.devices[device].link.copies.remove(&index) {
            self.schedule.transfers[copying.run].end = self.now;
        }
        (task.end, task.remaining) = (self.now, 0);
        if !self.options.replay {
            match &operation {
                Operation::Write { to, bytes } => to.scatter(&mut self.memory, bytes),
                Operation::Read { from } => {
                    task.live.get_or_insert_default().bytes = Some(from.gather(&self.memory))
                }
                Operation::Copy { from, to } => {
                    let bytes = from.gather(&self.memory);
                    to.scatter(&mut self.memory, &bytes);
                }
                Operation::Fill { to, pattern } => {
                    to.scatter(
                        &mut self.memory,
                        &pattern.repeat((to.bytes() as usize).div_ceil(pattern.len())),
                    );
                }
                _ => {}
            }
        }
        if let Some(to) = operation.areas().1 {
            to.spans
                .iter()
                .for_each(|&span| self.devices[device].model.transferred(to.buffer, span));
            self.transfer_wrote(to.buffer);
        }
        self.schedule.stays[node as usize].end = self.now;
        self.schedule.makespan = self.now;
        self.phases[node as usize] = Phase::Done;
        let link = &mut self.devices[device].link;
        (link.active, link.exclusive) = (link.active - 1, false);
        self.unsettled = true;
        self.agenda.push_back(index);
        self.use_copy_engines(device);
        self.feed_consumers(node);
        self.signal(node, self.prices(device, Toll::Usual).transfer_hop);
    }

    /// Brings what `footprint` reads to the memory of `device`, makes that the only holder of what
    /// it writes, and gives the time at which the data is there.
    pub(super) fn move_data(&mut self, device: usize, footprint: &[Access]) -> Time {
        if self.residency.is_none() {
            return Time::ZERO;
        }
        let memory = self.memory_of(device);
        let (missing, mut arrival) = self.lacking(memory, footprint);
        let bytes: u64 = missing.iter().sum();
        if bytes > 0 {
            let mut fetched = self.send_to_host(&missing);
            if memory != HOST {
                fetched = self.migrate(device, true, bytes, fetched);
            }
            arrival = arrival.max(fetched);
            if let Some(residency) = &mut self.residency {
                for (buffer, row) in rows(footprint, AccessKind::reads) {
                    residency.copied(buffer, row, memory, fetched);
                }
            }
        }
        self.mark_written(footprint, 1 << memory);
        arrival
    }

    fn memory_of(&self, device: usize) -> usize {
        if self.specs[device].host_memory { HOST } else { device + 1 }
    }

    /// The bytes that `footprint` reads and `memory` lacks, by the memory that has them, and when
    /// the others are there. Bytes that it reads twice count once.
    fn lacking(&mut self, memory: usize, footprint: &[Access]) -> (Vec<u64>, Time) {
        let (mut missing, mut arrival) = (vec![0; self.specs.len() + 1], Time::ZERO);
        let Some(residency) = &mut self.residency else { return (missing, arrival) };
        for (buffer, row) in rows(footprint, AccessKind::reads) {
            arrival = arrival.max(residency.lacking(buffer, row, memory, &mut missing));
        }
        (missing, arrival)
    }

    fn mark_written(&mut self, footprint: &[Access], valid: u64) {
        let Some(residency) = &mut self.residency else { return };
        for access in footprint.iter().filter(|access| access.kind.writes()) {
            access
                .span
                .simplified()
                .rows()
                .for_each(|row| residency.written(access.buffer, row, valid));
        }
    }

    /// When `bytes`, by the memory that has them, have reached the host.
    fn send_to_host(&mut self, bytes: &[u64]) -> Time {
        let sources = bytes.iter().skip(1).enumerate().filter(|(_, bytes)| **bytes > 0);
        sources.fold(self.now, |last, (device, &bytes)| {
            last.max(self.migrate(device, false, bytes, self.now))
        })
    }

    fn migrate(&mut self, device: usize, to_device: bool, bytes: u64, earliest: Time) -> Time {
        let (start, end) = self.use_link(device, to_device, bytes, earliest);
        let (latest, runs) = (
            &mut self.devices[device].link.migrations[usize::from(to_device)],
            &mut self.schedule.transfers,
        );
        match latest.map(|index| &mut runs[index]).filter(|run| run.end >= start) {
            Some(run) => (run.bytes, run.end) = (run.bytes + bytes, end),
            None => {
                *latest = Some(runs.len());
                runs.push(TransferRun {
                    label: MIGRATION.to_owned(),
                    device: DeviceId(device as u32),
                    bytes,
                    start,
                    end,
                });
            }
        }
        end
    }

    /// Books the link. Latencies overlap, and bytes take their turns. While they move, they take
    /// their part of memory's bandwidth from the groups.
    fn use_link(
        &mut self,
        device: usize,
        to_device: bool,
        bytes: u64,
        earliest: Time,
    ) -> (Time, Time) {
        let (spec, own) = (&self.specs[device], &mut self.devices[device]);
        let gbps = if to_device { spec.to_device_gbps } else { spec.to_host_gbps };
        let free = &mut own.link.free[usize::from(to_device)];
        let start = earliest.max(*free);
        *free = start + transfer_time(bytes, gbps);
        if *free > start && spec.memory_gbps.is_finite() {
            let part = (gbps / spec.memory_gbps).min(1.0);
            own.ledger.usage.busy.memory += (*free - start).ns() * part;
            let part = (part * f64::from(WHOLE)).ceil() as i32;
            self.events.add(start, Event::Reserve(device as u8, part));
            self.events.add(*free, Event::Reserve(device as u8, -part));
        }
        (start, *free + spec.link)
    }
}
