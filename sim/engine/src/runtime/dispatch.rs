//! Checks a policy's decisions, and follows a group from taking its slot to leaving it.

use dovetail_model::{Error, GroupId, Result, Shape, Time, scramble};
use rustc_hash::FxHashSet;

use super::events::Event;

use super::resource::Ticket;
use super::slices::{Earlier, Next};
use super::units::Class;
use super::{Notice, Phase, State};

use crate::device::Device;
use crate::policy::{Decision, Mechanism, Toll, Unit};
use crate::schedule::Stay;

/// A group in a slot.
pub(super) struct Resident {
    pub node: u32,
    pub task: u32,
    pub unit: Unit,
    pub class: Class,
    pub toll: Toll,
    /// For a discarded run, its place among the schedule's.
    pub copy: Option<u32>,
    /// Its present slice's places at its unit's pipelines, the shared cache and memory.
    pub tickets: [Ticket; 3],
    /// What that slice will ask of them.
    pub demand: [Time; 3],
    pub next: Next,
    pub earlier: Option<Box<Earlier>>,
    /// Time in its slot, before it starts, that goes to producers and to data.
    pub waiting: Time,
    pub fetching: Time,
}

/// What synchronisation costs one group.
#[derive(Clone, Copy)]
pub(super) struct Prices {
    /// In its slot: before it looks at its producers, from then until it starts, and after it ends.
    pub set_up: Time,
    pub enter: Time,
    pub leave: Time,
    /// How long it keeps the device's other groups from leaving.
    pub gap: Time,
    /// From leaving until its consumers know.
    pub hop: Time,
    /// The same from the end of a transfer.
    pub transfer_hop: Time,
}

impl Prices {
    /// What `mechanism` costs on `spec`, by [`Toll`].
    pub fn list(spec: &Device, mechanism: Mechanism) -> [Prices; 4] {
        let none = Time::ZERO;
        let plain = Prices {
            set_up: spec.group,
            enter: none,
            leave: none,
            gap: spec.dispatch,
            hop: none,
            transfer_hop: none,
        };
        let queued = |set_up| Prices {
            set_up,
            leave: spec.queue_release,
            gap: spec.signal_gap,
            hop: spec.queue_hop,
            ..plain
        };
        let usual = match mechanism {
            Mechanism::Launch => Prices { hop: spec.launch, transfer_hop: spec.launch, ..plain },
            Mechanism::GraphLaunch => Prices { hop: spec.graph_launch, ..plain },
            Mechanism::Prelaunch => Prices { hop: spec.prelaunch, ..plain },
            Mechanism::Flags => Prices {
                enter: spec.flag_poll,
                leave: spec.flag_set,
                gap: spec.signal_gap,
                hop: spec.flag_hop,
                ..plain
            },
            Mechanism::Queue => queued(spec.queue_take),
            Mechanism::OwnQueue => queued(spec.own_take),
        };
        let waived = Prices { set_up: usual.set_up.min(spec.group), hop: usual.hop, ..plain };
        [usual, waived, Prices { set_up: spec.steal, ..usual }, plain]
    }
}

/// Whether a launch's groups can run on several devices, whose memory may be `shared`.
pub(crate) fn divisible(shape: &Shape, shared: bool) -> bool {
    let polls = shape.buffers.iter().any(|buffer| buffer.polled);
    !shape.kernel.enqueues && !polls && (shared || !shape.kernel.global_atomics)
}

impl State {
    #[inline(always)]
    pub(super) fn prices(&self, device: usize, toll: Toll) -> &Prices {
        &self.devices[device].prices[toll as usize]
    }

    /// The hop of `node`. Through memory it varies, which costs most where a group waits for
    /// several producers that end together. The variation is fixed by the id.
    #[inline(always)]
    fn hop_of(&self, node: u32, device: usize, toll: Toll) -> Time {
        let mean = self.prices(device, toll).hop;
        if mean == Time::ZERO {
            return mean;
        }
        let spread = self.specs[device].hop_spread.min(1.0);
        let through_memory = matches!(
            self.plan.mechanism,
            Mechanism::Flags | Mechanism::Queue | Mechanism::OwnQueue
        );
        if spread == 0.0 || !through_memory {
            return mean;
        }
        let draw = (scramble(u64::from(node) + 1) >> 40) as f64 / f64::from(1 << 23) - 1.0;
        mean.scaled(1.0 + spread * draw)
    }

    /// The units of `device` on which the groups of `task` may run.
    #[inline(always)]
    pub(super) fn allowed_units(&self, task: u32, device: usize) -> std::ops::Range<u32> {
        let task = &self.tasks[task as usize];
        let home = task.home.device.index();
        if task.classes.is_empty() {
            return 0..0;
        }
        if device == home {
            return task.home.unit_ids();
        }
        let (own, Some(other)) = (&self.specs[home], self.specs.get(device)) else { return 0..0 };
        let may_leave = self.plan.spread
            && task.kin.parent.is_none()
            && task.home.units == own.units
            && task
                .shape()
                .is_some_and(|shape| divisible(shape, own.host_memory && other.host_memory));
        if may_leave { 0..other.units } else { 0..0 }
    }

    /// How many more groups of `task` could start on `unit` now.
    #[inline(always)]
    pub(super) fn room(&self, task: u32, unit: Unit) -> u32 {
        let device = unit.device.index();
        if !self.allowed_units(task, device).contains(&unit.id.0)
            || self.devices[device].link.exclusive
        {
            return 0;
        }
        self.devices[device].units.room(self.tasks[task as usize].classes[device], unit.id.0)
    }

    #[inline]
    pub(super) fn dispatch(&mut self, decision: Decision) -> Result<()> {
        let Decision { group: GroupId(node), unit, toll, duplicate } = decision;
        let legal = match self.phases.get(node as usize) {
            Some(Phase::Offered) => !duplicate,
            Some(Phase::Dispatched | Phase::Done) => duplicate && self.may_copy(node, unit),
            _ => false,
        };
        if !legal || self.room(self.task_of[node as usize], unit) == 0 {
            return Err(self.illegal(decision));
        }
        let index = self.task_of[node as usize];
        let task = &self.tasks[index as usize];
        let (class, home) = (task.classes[unit.device.index()], task.home.device.index());
        let toll = if task.kin.parent.is_some() { Toll::Child } else { toll };
        let is_ready = task.open && self.unmet.get(node as usize).is_none_or(|&unmet| unmet == 0);
        let device = &mut self.devices[unit.device.index()];
        device.units.take(class, unit.id.0);
        device.ledger.held += device.units.share(class);

        let mut stay = Stay {
            dispatch: self.now,
            start: Time::NEVER,
            end: Time::NEVER,
            ..self.schedule.stays[node as usize]
        };
        stay.place_on(unit);
        let copy = duplicate.then_some(self.schedule.discarded.len() as u32);
        if duplicate {
            self.schedule.discarded.push((GroupId(node), stay));
        } else {
            self.schedule.stays[node as usize] = stay;
            self.phases[node as usize] = Phase::Dispatched;
            self.dispatch_order.push(node);
            self.devices[home].offered -= 1;
            self.devices[home].backlog -= 1;
        }
        let resident = Resident {
            node,
            task: index,
            unit,
            class,
            toll,
            copy,
            tickets: Default::default(),
            demand: Default::default(),
            next: Next::End,
            earlier: None,
            waiting: Time::ZERO,
            fetching: Time::ZERO,
        };
        let slot = match self.vacant.pop() {
            Some(slot) => {
                self.residents[slot as usize] = resident;
                slot
            }
            None => {
                self.residents.push(resident);
                self.residents.len() as u32 - 1
            }
        };
        if !is_ready {
            self.early.insert(node, slot);
        } else if let Some(start) = self.begin(slot, self.now) {
            return self.start_group(slot, start);
        }
        Ok(())
    }

    /// A group that took its slot early is ready now.
    pub(super) fn wake_in_slot(&mut self, node: u32) {
        if let Some(slot) = self.early.remove(&node) {
            let (resident, dispatch) =
                (&mut self.residents[slot as usize], self.schedule.stays[node as usize].dispatch);
            let prices = &self.devices[resident.unit.device.index()].prices[resident.toll as usize];
            resident.waiting = self.now - dispatch - prices.set_up;
            if self.begin(slot, dispatch).is_some() {
                self.events.add(self.now, Event::Start(slot));
            }
        }
    }

    /// Sets the start of a ready resident. Gives it if the first slice can run at once; otherwise
    /// an event will run that.
    #[inline(always)]
    fn begin(&mut self, slot: u32, dispatch: Time) -> Option<Time> {
        let resident = &mut self.residents[slot as usize];
        let prices = &self.devices[resident.unit.device.index()].prices[resident.toll as usize];
        let mut start = self.now.max(dispatch + prices.set_up) + prices.enter;
        if let Some(graph) = &self.costly_edges {
            let costs = graph.edge_costs(GroupId(resident.node)).iter();
            let arrival = |&(producer, cost): &(GroupId, Time)| {
                let stay = &self.schedule.stays[producer.index()];
                stay.unit()
                    .filter(|unit| unit.device != resident.unit.device)
                    .map(|_| stay.end + cost)
            };
            resident.fetching = costs.filter_map(arrival).max().unwrap_or_default() - start;
            start += resident.fetching;
        }
        self.devices[resident.unit.device.index()].executing += 1;
        let timed = self.tasks[resident.task as usize].timed;
        self.set_start(slot, start);
        if timed && start > self.now {
            self.events.add(start, Event::Start(slot));
            return None;
        }
        Some(start)
    }

    #[inline(always)]
    pub(super) fn stay_of(&mut self, slot: u32) -> &mut Stay {
        let resident = &self.residents[slot as usize];
        match resident.copy {
            Some(copy) => &mut self.schedule.discarded[copy as usize].1,
            None => &mut self.schedule.stays[resident.node as usize],
        }
    }

    #[inline(always)]
    pub(super) fn set_start(&mut self, slot: u32, start: Time) {
        self.stay_of(slot).start = start;
        let index = self.residents[slot as usize].task;
        let task = &mut self.tasks[index as usize];
        let home = task.home.device.index();
        if task.start == Time::NEVER && task.timed {
            self.spinners.note_start(index, task);
        }
        if task.start == Time::NEVER && self.specs[home].watchdog != Time::NEVER {
            self.devices[home].watched.push_back(index);
        }
        (task.begun, task.start) = (task.begun.min(self.now), task.start.min(start));
    }

    /// The resident's execution is over.
    #[inline(always)]
    pub(super) fn end(&mut self, slot: u32) {
        self.stay_of(slot).end = self.now;
        self.schedule.makespan = self.now;
        let resident = &self.residents[slot as usize];
        if resident.copy.is_none() {
            self.tasks[resident.task as usize].end = self.now;
        }
        let device = &mut self.devices[resident.unit.device.index()];
        let (prices, turn) =
            (&device.prices[resident.toll as usize], self.now.max(device.exit_free));
        device.exit_free = turn + prices.gap;
        match turn + prices.leave {
            time if time == self.now => self.leave(slot),
            time => self.events.add(time, Event::Leave(slot)),
        }
    }

    pub(super) fn leave(&mut self, slot: u32) {
        let running = self.book(slot);
        let Resident { node, task: index, unit, class, toll, copy, .. } =
            self.residents[slot as usize];
        let device = &mut self.devices[unit.device.index()];
        device.units.give_back(class, unit.id.0);
        device.ledger.held -= device.units.share(class);
        device.executing -= 1;
        self.vacant.push(slot);
        self.unsettled = true;
        if copy.is_some() {
            device.ledger.usage.discarded_groups += 1;
            device.ledger.usage.discarded_time += running;
            return;
        }
        device.ledger.usage.groups += 1;
        self.phases[node as usize] = Phase::Done;
        self.notices.push(Notice::Finished(GroupId(node)));
        self.count_ended_group();
        let enqueues = self.tasks[index as usize].enqueues;
        if enqueues && let Some(heirs) = self.heirs.remove(&slot) {
            self.open_gates(heirs);
        }
        let task = &mut self.tasks[index as usize];
        task.remaining -= 1;
        if task.remaining == 0 {
            self.own_groups_ended(index);
            self.agenda.push_back(index);
        }
        // A conflicting successor waits for all descendants, so a parent signals when they are done.
        if !enqueues {
            self.signal(node, self.hop_of(node, unit.device.index(), toll));
        }
    }

    pub(super) fn occupied_slots(&self) -> Vec<u32> {
        let vacant: FxHashSet<&u32> = self.vacant.iter().collect();
        (0..self.residents.len() as u32).filter(|slot| !vacant.contains(slot)).collect()
    }

    /// Enters the resident's stay so far in its device's ledger, and gives how long it ran.
    #[inline(always)]
    pub(super) fn book(&mut self, slot: u32) -> Time {
        let Stay { start, end, .. } = *self.stay_of(slot);
        let Resident { unit, class, waiting, fetching, .. } = self.residents[slot as usize];
        let running = end.min(self.now) - start;
        let device = &mut self.devices[unit.device.index()];
        device.ledger.book(device.units.share(class), [running, waiting, fetching]);
        running
    }

    #[inline(always)]
    fn count_ended_group(&mut self) {
        self.groups_ended += 1;
        if self.groups_ended.is_multiple_of(256)
            && let Some(progress) = &self.options.progress
        {
            progress(self.groups_ended, self.groups_enqueued.max(self.predicted.into()));
        }
    }

    /// Whether `node` ran or runs on another device, and has no copy on that of `unit` yet.
    fn may_copy(&self, node: u32, unit: Unit) -> bool {
        let stay = &self.schedule.stays[node as usize];
        stay.unit().is_some_and(|first| first.device != unit.device)
            && { stay.start } != Time::NEVER
            && self.schedule.discarded.len() < self.phases.len() * self.devices.len()
    }

    #[cold]
    fn illegal(&self, Decision { group, unit, duplicate, .. }: Decision) -> Error {
        let Some(&index) = self.task_of.get(group.index()) else {
            return Error::Schedule(format!(
                "the policy dispatched the id {group}, which no group has"
            ));
        };
        let task = &self.tasks[index as usize];
        let cause = match self.phases[group.index()] {
            Phase::Waiting => "it is not ready",
            Phase::Offered if duplicate => {
                "it is marked as discarded, and no device has started it"
            }
            Phase::Dispatched | Phase::Done if !duplicate => "it has been dispatched before",
            Phase::Dispatched | Phase::Done if !self.may_copy(group.0, unit) => {
                "only another device can start it again"
            }
            _ if !self.allowed_units(index, unit.device.index()).contains(&unit.id.0) => {
                "its launch may not run there"
            }
            _ => "the unit has no room for it",
        };
        Error::Schedule(format!(
            "at {} the policy dispatched group {} of {} to unit {} of device {}, but {cause}",
            self.now,
            group.0.saturating_sub(task.ids.start),
            task.describe(),
            unit.id,
            unit.device
        ))
    }
}
