//! Executes or replays a resident's slices, and gives each the time that it takes.

use dovetail_model::{Context, Counters, Fault, FaultKind, Limits, Paused, Result, Stop, Time};

use super::State;
use super::children::GroupQueue;
use super::dispatch::Resident;
use super::events::Event;
use super::resource::Ticket;
use super::spinning::Watch;
use super::transfers::FIRST_TRANSFER;
use crate::command::Operation;
use crate::cost::{Activity, Demand, Profile, extents};
use crate::policy::Unit;
use crate::recording::GroupCosts;

/// What stopping for others costs of the instruction budget: about its time on the host.
const STOP_INSTRUCTIONS: u64 = 64;
/// The output of `printf` and `print` that a pass keeps.
pub(super) const MOST_PRINTED: usize = 1 << 24;

/// What a slice takes of the instruction budget. Scattered accesses take the host longer.
fn effort(counters: &Counters) -> u64 {
    let accesses = counters.lines
        + counters.local_passes
        + counters.local_atomic_passes
        + counters.global_atomics;
    counters.instructions() + accesses + STOP_INSTRUCTIONS
}

/// What a resident does when its present slice has been served.
#[derive(Default)]
pub(super) enum Next {
    /// Its data has arrived, and its only slice begins.
    Serve(Box<Demand>),
    Resume(Box<dyn Paused>),
    Park(Box<dyn Paused>, Box<Watch>),
    #[default]
    End,
}

/// A group's slices so far.
#[derive(Default)]
pub(super) struct Earlier {
    counters: Counters,
    charged: Demand,
}

impl Earlier {
    /// What of `total` has not been charged yet.
    fn charge(&mut self, total: &Demand) -> Demand {
        let more = |charged: &mut Time, total: Time| {
            total - std::mem::replace(charged, total.max(*charged))
        };
        Demand {
            alone: more(&mut self.charged.alone, total.least()),
            unit: more(&mut self.charged.unit, total.unit),
            cache: more(&mut self.charged.cache, total.cache),
            memory: more(&mut self.charged.memory, total.memory),
            ..*total
        }
    }
}

impl State {
    /// Runs the first slice of a resident that starts at `start`.
    #[inline(always)]
    pub(super) fn start_group(&mut self, slot: u32, start: Time) -> Result<()> {
        let resident = &self.residents[slot as usize];
        let task = &self.tasks[resident.task as usize];
        let GroupCosts::Given(costs) = &task.costs else {
            return self.run_slice(slot);
        };
        let alone = costs.of(resident.node - task.ids.start, resident.unit.device.index());
        self.serve(slot, start, &Demand { alone, ..Demand::default() });
        Ok(())
    }

    pub(super) fn run_slice(&mut self, slot: u32) -> Result<()> {
        let resident = &mut self.residents[slot as usize];
        let (device, is_copy) = (resident.unit.device.index(), resident.copy.is_some());
        let task = &self.tasks[resident.task as usize];
        let group = resident.node - task.ids.start;
        let paused = match std::mem::take(&mut resident.next) {
            Next::Serve(demand) => {
                self.serve(slot, self.now, &demand);
                return Ok(());
            }
            Next::Resume(paused) | Next::Park(paused, _) => Some(paused),
            Next::End => None,
        };
        let is_first = paused.is_none();
        let (demand, arrival) = if is_copy || self.options.replay {
            let footprints =
                task.footprints.as_ref().filter(|_| !is_copy && self.residency.is_some());
            let arrival = footprints.cloned().map(|all| self.move_data(device, all.of(group)));
            (self.price(slot, None, !is_copy), arrival.unwrap_or_default())
        } else {
            self.execute(slot, paused)?
        };
        let start = self.stay_of(slot).start.max(self.now);
        if arrival <= start {
            self.serve(slot, start, &demand);
        } else if is_first {
            let resident = &mut self.residents[slot as usize];
            (resident.fetching, resident.next) = (arrival - start, Next::Serve(Box::new(demand)));
            self.stay_of(slot).start = arrival;
            self.events.add(arrival, Event::Slice(slot));
        } else {
            self.serve(slot, arrival, &demand);
        }
        Ok(())
    }

    /// The demand of `activity`, or else of the group's whole activity as it is known. If it `counts`,
    /// it goes into the statistics.
    #[inline]
    fn price(&mut self, slot: u32, activity: Option<Activity<'_>>, counts: bool) -> Demand {
        let resident = &self.residents[slot as usize];
        let task = &mut self.tasks[resident.task as usize];
        let group = resident.node - task.ids.start;
        let live = || {
            let live = task.live.as_ref()?;
            let (profile, extents) = live.profiles.get(group)?;
            Some(Activity { profile, extents, footprint: live.of(group) })
        };
        let recorded = || {
            let GroupCosts::Profiles(all) = &task.costs else { return None };
            let (profile, extents) = all.get(group)?;
            Some(Activity { profile, extents, footprint: task.footprints.as_ref()?.of(group) })
        };
        let (Some(activity), Some(shape)) =
            (activity.or_else(live).or_else(recorded), task.shape())
        else {
            return Demand::default();
        };
        let device = &mut self.devices[resident.unit.device.index()];
        let per_unit = device.units.per_unit(resident.class);
        let demand =
            device.model.demand(shape, resident.task, per_unit, activity, resident.unit.id);
        if counts || resident.copy.is_some() {
            device.ledger.usage.busy.add(demand.busy, device.slowness);
        }
        if counts {
            task.instructions += activity.profile.instructions();
            task.traffic += demand.traffic;
        }
        demand
    }

    /// Really runs the resident up to its next stop. Gives the slice's demand, and when the data
    /// that the group read from other memories arrives.
    fn execute(&mut self, slot: u32, paused: Option<Box<dyn Paused>>) -> Result<(Demand, Time)> {
        let mut footprint = std::mem::take(&mut self.footprint);
        footprint.clear();
        let mut counters = Counters::default();
        let stop = self.run_to_stop(slot, paused, &mut footprint, &mut counters)?;
        self.wake_spinners();
        if let Stop::Parked(_, spin) = &stop {
            self.note_spin(slot, spin);
        }
        let next = match stop {
            Stop::Fault(fault) => return Err(self.explain_fault(slot, fault).into()),
            Stop::Done => Next::End,
            Stop::Shared(paused) | Stop::Spent(paused) => Next::Resume(paused),
            Stop::Parked(paused, spin) => {
                Next::Park(paused, Box::new(Watch::new(spin, &self.memory)))
            }
        };
        let ends = matches!(next, Next::End);
        let mut earlier = self.residents[slot as usize].earlier.take();
        if let Some(earlier) = &earlier {
            counters += &earlier.counters;
        }
        // A slice costs what it adds to the group so far, so that cutting a group changes no total.
        let (profile, extents) = (Profile::new(&counters), extents(&footprint));
        let activity = Activity { profile: &profile, extents: &extents, footprint: &footprint };
        let mut demand = self.price(slot, Some(activity), ends);
        if !ends || earlier.is_some() {
            let earlier = earlier.get_or_insert_default();
            earlier.counters = counters;
            demand = earlier.charge(&demand);
            self.unrepeatable.get_or_insert("its groups poll memory or enqueue children");
        }
        let resident = &mut self.residents[slot as usize];
        let mut arrival = Time::ZERO;
        if ends {
            self.spent = 0;
            let (device, node) = (resident.unit.device.index(), resident.node);
            if !self.tasks[resident.task as usize].enqueues {
                self.feed_consumers(node);
            }
            self.keep_group(slot, (&profile, &extents), &footprint)?;
            arrival = self.move_data(device, &footprint);
        } else {
            (resident.earlier, resident.next) = (earlier, next);
        }
        self.footprint = footprint;
        Ok((demand, arrival))
    }

    /// Runs slices until one stops for something other than its length. Nothing that others can
    /// see happens between those, so they need no events.
    fn run_to_stop(
        &mut self,
        slot: u32,
        mut paused: Option<Box<dyn Paused>>,
        footprint: &mut Vec<dovetail_model::Access>,
        counters: &mut Counters,
    ) -> Result<Stop> {
        let (index, node) =
            (self.residents[slot as usize].task, self.residents[slot as usize].node);
        let task = &mut self.tasks[index as usize];
        let work = match (&task.block, &task.command.operation) {
            (Some(work), _) | (None, Operation::Launch(work)) => work.clone(),
            _ => return Ok(Stop::Done),
        };
        let group = node - task.ids.start;
        let mut live = task.live.take();
        if let Some(live) = &mut live {
            live.upcoming.start(group);
        }
        let (mut memory, mut printed) =
            (std::mem::take(&mut self.memory), std::mem::take(&mut self.printed));
        let mut threads = std::mem::take(&mut self.threads);
        let mut later: Option<Counters> = None;
        let outcome = loop {
            let mut context = Context {
                counters: later.as_mut().unwrap_or(counters),
                memory: &mut memory,
                footprint,
                printed: &mut printed,
                slice_instructions: self
                    .options
                    .slice_instructions
                    .min(self.options.limits.instructions),
                threads: &mut threads,
                upcoming: live.as_ref().map_or(&[], |live| live.upcoming.groups()),
                queue: &mut GroupQueue::new(self, slot),
            };
            let stop = match paused.take() {
                Some(paused) => paused.resume(&mut context),
                None => work.start(group, &mut context),
            };
            if printed.len() > MOST_PRINTED {
                printed.truncate(printed.floor_char_boundary(MOST_PRINTED));
            }
            self.spent += effort(later.as_ref().unwrap_or(counters));
            later.iter().for_each(|later| *counters += later);
            if let Some(error) = self.deferred_error.take() {
                break Err(error);
            }
            match stop {
                Stop::Spent(ref at) | Stop::Shared(ref at) | Stop::Parked(ref at, _)
                    if self.spent > self.options.limits.instructions =>
                {
                    break Err(self.out_of_budget(index, group, &**at).into());
                }
                Stop::Spent(rest) if !self.outlasts_watchdog(slot, counters) => {
                    (paused, later) = (Some(rest), Some(Counters::default()))
                }
                stop => break Ok(stop),
            }
        };
        (self.memory, self.printed, self.tasks[index as usize].live) = (memory, printed, live);
        self.threads = threads;
        outcome
    }

    /// Whether the work in `counters` alone would last until the watchdog ends the launch.
    fn outlasts_watchdog(&self, slot: u32, counters: &Counters) -> bool {
        let resident = &self.residents[slot as usize];
        let (task, device) = (&self.tasks[resident.task as usize], resident.unit.device.index());
        let deadline = task.start + self.specs[task.home.device.index()].watchdog;
        deadline != Time::NEVER
            && task.shape().is_some_and(|shape| {
                let best = self.devices[device].model.best_case(shape, &Profile::new(counters));
                self.now + best.least().scaled(self.devices[device].slowness) > deadline
            })
    }

    fn out_of_budget(&self, task: u32, group: u32, at: &dyn Paused) -> Fault {
        let limit = self.options.limits.instructions;
        let message = format!(
            "group {group} of {} has not ended, and may be in an endless loop: {}. {}",
            self.tasks[task as usize].describe(),
            at.position(),
            Limits::refusal(
                "The number of warp instructions since any group ended",
                "instructions",
                limit
            )
        );
        Fault::new(FaultKind::Budget, message)
    }

    fn explain_fault(&self, slot: u32, fault: Fault) -> Fault {
        let task = &self.tasks[self.residents[slot as usize].task as usize];
        let blind = self.specs[task.home.device.index()].kernel_cache
            == crate::CacheStrategy::SizeBlind
            && fault.kind == FaultKind::OutOfBounds
            && task.shape().is_some_and(|shape| !shape.sized.is_empty());
        let hint =
            "; with kernel_cache=size-blind it runs with the argument sizes of its first launch";
        Fault::new(
            fault.kind,
            format!("{}: {fault}{}", task.describe(), if blind { hint } else { "" }),
        )
    }

    /// Starts the clocks of a slice that begins at `start`.
    #[inline(always)]
    fn serve(&mut self, slot: u32, start: Time, demand: &Demand) {
        let resident = &mut self.residents[slot as usize];
        let slowness = self.devices[resident.unit.device.index()].slowness;
        resident.tickets = Default::default();
        let times = [demand.unit, demand.cache, demand.memory];
        if times != [Time::ZERO; 3] {
            resident.demand = times.map(|time| time.scaled(slowness));
            if start > self.now {
                self.events.add(start, Event::Draw(slot));
            } else {
                self.draw(slot);
            }
        }
        self.events.add(start + demand.least().scaled(slowness), Event::Elapsed(slot));
    }

    /// The resident's slice begins, and joins the clients of the resources that it needs.
    pub(super) fn draw(&mut self, slot: u32) {
        let Resident { unit, demand, .. } = self.residents[slot as usize];
        for (at, (index, time)) in self.resources_of(unit).into_iter().zip(demand).enumerate() {
            if time > Time::ZERO {
                self.residents[slot as usize].tickets[at] =
                    self.resources[index as usize].join(self.now, time);
                self.rearm(index);
            }
        }
    }

    /// The unit's pipelines, its device's shared cache, and its memory.
    #[inline(always)]
    fn resources_of(&self, unit: Unit) -> [u32; 3] {
        let [pipelines, cache, memory] = self.devices[unit.device.index()].resources;
        [pipelines + unit.id.0, cache, memory]
    }

    #[inline]
    pub(super) fn rearm(&mut self, resource: u32) {
        if let Some(time) = self.resources[resource as usize].rearm() {
            self.events.add(time, Event::Served(resource));
        }
    }

    pub(super) fn serve_waiters(&mut self, resource: u32) -> Result<()> {
        if self.resources[resource as usize].ring(self.now) {
            while let Some(waiter) = self.resources[resource as usize].take_served_waiter() {
                match waiter.checked_sub(FIRST_TRANSFER) {
                    Some(task) => self.transferred(task),
                    None => self.served(waiter)?,
                }
            }
            self.rearm(resource);
        }
        Ok(())
    }

    /// The resident's slice has taken its own time, and it goes on unless a resource is behind.
    #[inline(always)]
    pub(super) fn served(&mut self, slot: u32) -> Result<()> {
        let Resident { unit, tickets, .. } = self.residents[slot as usize];
        if tickets != [Ticket::default(); 3] {
            for (index, ticket) in self.resources_of(unit).into_iter().zip(tickets) {
                let waits = self.resources[index as usize].wait(self.now, ticket, slot);
                self.rearm(index);
                if waits {
                    return Ok(());
                }
            }
        }
        match &self.residents[slot as usize].next {
            Next::End => self.end(slot),
            Next::Park(_, watch) if !watch.changed(&self.memory) => self.park(slot),
            _ => return self.run_slice(slot),
        }
        Ok(())
    }
}
