//! Heterogeneous earliest finish time (Topcuoglu, Hariri and Wu, 2002). Groups are taken by their
//! distance from the end, and each is planned on the device that would finish it first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use dovetail_engine::{
    Decision, Device, DeviceId, Forecast, Graph, GroupId, Plan, Policy, Recording, Result,
    Settings, Time, View,
};

use crate::parts::{Dispatcher, Order, Pile, Waits};

/// The idle stretches of a device that are kept for inserting groups.
const MOST_GAPS: usize = 32;

pub fn build(settings: &mut Settings) -> Result<Box<dyn Policy>> {
    let (waits, unplanned) =
        (Waits::knowing(settings, "exact")?, Dispatcher::with_order(settings, Order::Fifo)?);
    Ok(Box::new(Heft {
        waits,
        unplanned,
        bookings: Vec::new(),
        agendas: Vec::new(),
        piles: Vec::new(),
        running: 0,
        strict: true,
    }))
}

struct Heft {
    waits: Waits,
    /// Children, and launches that the recording did not predict.
    unplanned: Dispatcher,
    bookings: Vec<Booking>,
    /// For each device: its groups by planned start, and those of them that are ready.
    agendas: Vec<VecDeque<GroupId>>,
    piles: Vec<Pile>,
    running: u64,
    /// Whether a ready group waits for one planned before it. Not so where groups may spin.
    strict: bool,
}

#[derive(Clone, Copy, Default)]
struct Booking {
    device: usize,
    start: Time,
    end: Time,
}

impl Policy for Heft {
    fn plan(&mut self, recording: &Recording, devices: &[Device]) -> Result<Plan> {
        let mut plan = self.unplanned.complete(self.waits.plan(recording));
        plan.spread = true;
        if let Some(graph) = &plan.graph {
            let forecasts = (0..devices.len())
                .map(|device| recording.forecast(devices, device, plan.costs))
                .collect();
            self.bookings = Planner { recording, graph, devices, forecasts }.plan();
        }
        let mut groups: Vec<GroupId> = recording
            .launches()
            .iter()
            .flat_map(|launch| launch.ids.clone())
            .map(GroupId)
            .collect();
        groups.sort_by_key(|group| self.bookings[group.index()].start);
        self.agendas = vec![VecDeque::new(); devices.len()];
        groups
            .into_iter()
            .for_each(|group| self.agendas[self.bookings[group.index()].device].push_back(group));
        self.piles.resize_with(devices.len(), Pile::default);
        self.strict = !recording.launches().iter().any(|launch| launch.order_dependent);
        Ok(plan)
    }

    fn ready(&mut self, view: &View<'_>, group: GroupId) {
        let is_whole =
            |group| view.home(group).units == view.devices()[view.home(group).device.index()].units;
        match self.bookings.get(group.index()) {
            Some(booking)
                if is_whole(group) && view.slots(group, DeviceId(booking.device as u32)) > 0 =>
            {
                self.piles[booking.device].push(group, Some(booking.start.0));
            }
            _ => self.unplanned.push(view, group),
        }
    }

    fn finished(&mut self, _: &View<'_>, _: GroupId) {
        self.running -= 1;
    }

    fn next(&mut self, view: &View<'_>) -> Option<Decision> {
        // With nothing running, the group that is due may be behind a wait of the host.
        let keeps_order: &[bool] =
            if self.running == 0 { &[self.strict, false] } else { &[self.strict] };
        let mut tries = keeps_order
            .iter()
            .flat_map(|&strict| (0..self.piles.len()).map(move |device| (strict, device)));
        let planned = tries.find_map(|(strict, device)| {
            let (group, agenda) = (self.piles[device].peek()?, &mut self.agendas[device]);
            while agenda.pop_front_if(|due| view.ran_on(*due).is_some()).is_some() {}
            let unit = view.free_unit_on(group, DeviceId(device as u32))?;
            let start = |group: &GroupId| self.bookings[group.index()].start;
            (!strict || agenda.front().is_none_or(|due| start(due) >= start(&group)))
                .then_some((device, group, unit))
        });
        let decision = match planned {
            Some((device, group, unit)) => {
                self.piles[device].pop();
                Decision::run(group, unit)
            }
            None => self.unplanned.next(view)?,
        };
        self.running += 1;
        Some(decision)
    }
}

struct Planner<'a> {
    recording: &'a Recording,
    graph: &'a Graph,
    devices: &'a [Device],
    forecasts: Vec<Forecast>,
}

impl Planner<'_> {
    fn plan(&self) -> Vec<Booking> {
        let (ranks, graph) = (self.ranks(), self.graph);
        // Ties go by depth, so that a group without a cost still follows its producers.
        let depths = graph.propagate(u32::max, |_, depth| depth.map_or(0, |depth| depth + 1));
        let mut order: Vec<GroupId> = (0..graph.groups()).map(GroupId).collect();
        order.sort_by_key(|group| (Reverse(ranks[group.index()]), depths[group.index()]));

        let mut timelines: Vec<Timeline> =
            self.forecasts.iter().map(|forecast| Timeline::new(forecast.slots)).collect();
        let mut bookings = vec![Booking::default(); order.len()];
        // When the inputs of the last group reach each device. In all-to-all, the next has the same.
        let (mut last, mut arrivals) = (None, Vec::new());
        for group in order {
            let plain = Some(group).filter(|_| graph.edge_costs(group).is_empty());
            if !std::mem::replace(&mut last, plain)
                .zip(plain)
                .is_some_and(|(a, b)| graph.share_producers(a, b))
            {
                arrivals = self.arrivals(group, &bookings);
            }
            let offer = |device: usize| {
                let time = self.time(group, device);
                let start = timelines[device].earliest(arrivals[device], time);
                Booking { device, start, end: start + time }
            };
            let allowed = (0..self.devices.len()).filter(|&device| self.may_run(group, device));
            let booking = allowed.map(offer).min_by_key(|booking| booking.end).unwrap_or_default();
            timelines[booking.device].book(booking.start, booking.end);
            bookings[group.index()] = booking;
        }
        bookings
    }

    /// When all that `group` needs can be on each device.
    fn arrivals(&self, group: GroupId, bookings: &[Booking]) -> Vec<Time> {
        let mut arrivals = vec![Time::ZERO; self.devices.len()];
        for producer in self.graph.producers(group) {
            let Booking { device: from, end, .. } = bookings[producer.index()];
            let sent = if arrivals.len() > 1 { end + self.transfer(producer, group) } else { end };
            for (device, arrival) in arrivals.iter_mut().enumerate() {
                *arrival = (*arrival).max(if device == from { end } else { sent });
            }
        }
        arrivals
    }

    /// Each group's distance from the end, summed over the devices to keep the mean exact.
    fn ranks(&self) -> Vec<Time> {
        let devices = self.devices.len();
        let own = |group| (0..devices).map(|device| self.time(group, device)).sum::<Time>();
        // What a group's costly edges add to it is known once their consumers have their ranks.
        let mut through_edges = vec![Time::ZERO; self.graph.groups() as usize];
        self.graph.propagate_back(Time::max, |group, later| {
            let sent = later
                .map_or(Time::ZERO, |later| later + self.output_time(group).scaled(devices as f64));
            let rank = own(group) + sent.max(through_edges[group.index()]);
            for &(producer, cost) in self.graph.edge_costs(group) {
                through_edges[producer.index()] =
                    through_edges[producer.index()].max(rank + cost.scaled(devices as f64));
            }
            rank
        })
    }

    fn time(&self, group: GroupId, device: usize) -> Time {
        self.forecasts[device].times[group.index()]
    }

    fn may_run(&self, group: GroupId, device: usize) -> bool {
        self.recording.locate(group).map_or(device == 0, |(number, _)| {
            let launch = &self.recording.launches()[number as usize];
            let home = launch.device.device.index();
            device == home || launch.may_spread(&self.devices[home], &self.devices[device])
        })
    }

    fn transfer(&self, producer: GroupId, consumer: GroupId) -> Time {
        let declared = self.graph.edge_costs(consumer).iter().find(|(from, _)| *from == producer);
        declared.map_or_else(|| self.output_time(producer), |(_, cost)| *cost)
    }

    /// How long what `group` writes takes over the slowest link.
    fn output_time(&self, group: GroupId) -> Time {
        let written = self.recording.footprint(group).iter().filter(|access| access.kind.writes());
        let bytes: f64 =
            written.map(|access| f64::from(access.span.len) * f64::from(access.span.count)).sum();
        let linked = self.devices.iter().filter(|device| !device.host_memory && bytes > 0.0);
        linked
            .map(|device| device.link + Time::from_ns(bytes / device.to_host_gbps))
            .max()
            .unwrap_or_default()
    }
}

/// When a device's slots are free, in the plan so far.
struct Timeline {
    /// How many slots fall free at each time.
    free: BTreeMap<Time, u32>,
    gaps: VecDeque<(Time, Time)>,
}

impl Timeline {
    fn new(slots: u32) -> Timeline {
        Timeline { free: BTreeMap::from([(Time::ZERO, slots)]), gaps: VecDeque::new() }
    }

    fn earliest(&self, ready: Time, time: Time) -> Time {
        let inserted = self
            .gaps
            .iter()
            .map(|&(from, to)| (from.max(ready), to))
            .filter(|&(start, to)| start + time <= to);
        let appended = self.free.keys().next().map_or(ready, |&free| free.max(ready));
        inserted.map(|(start, _)| start).fold(appended, Time::min)
    }

    fn book(&mut self, start: Time, end: Time) {
        let gap = self
            .gaps
            .iter()
            .position(|&(from, to)| from <= start && end <= to)
            .and_then(|at| self.gaps.remove(at));
        if let Some((from, to)) = gap {
            self.add_gap(from, start);
            self.add_gap(end, to);
        } else if let Some((&from, slots)) = self.free.range_mut(..=start).next_back() {
            *slots -= 1;
            if *slots == 0 {
                self.free.remove(&from);
            }
            *self.free.entry(end).or_default() += 1;
            self.add_gap(from, start);
        }
    }

    fn add_gap(&mut self, from: Time, to: Time) {
        if from < to {
            self.gaps.push_back((from, to));
            self.gaps.drain(..self.gaps.len().saturating_sub(MOST_GAPS));
        }
    }
}
