//! Runs a resident's next slice, by executing or replaying it, and hands its demand to the hardware.

use dovetail_model::{Access, Counters, Fault, FaultKind, Limits, Stop, Time};

use super::{RUNS_IN_SLICES, Simulation};
use crate::cost::{Activity, Demand, Part, Profile, extents};
use crate::device::CacheStrategy;
use crate::error::RunError;
use crate::footprints::Lists;
use crate::recording::GroupCosts;
use crate::runtime::address_space::AddressSpace;
use crate::runtime::children::GroupQueue;
use crate::runtime::execution::{Halt, Next, Progress, Rest, Slice, Watch};
use crate::runtime::hardware::Hardware;
use crate::runtime::ids::{ResidentId, TaskId};
use crate::runtime::scheduler::{Resident, Scheduler, Started};

impl Simulation {
    /// [`Simulation::run_slice`], more quickly where the whole of the group is known.
    #[inline(always)]
    pub(super) fn run_first_slice(&mut self, started: Started) -> Result<(), RunError> {
        let Started { id, task, linear_id, unit, start } = started;
        match self.results.costs(task) {
            GroupCosts::Given(costs) if self.hardware.keeps_given_times(unit.device) => {
                let time = costs.of(linear_id, unit.device.index());
                self.hardware.serve_whole(id, start, time, &mut self.scheduler.clock);
                Ok(())
            }
            GroupCosts::Profiles(all) if self.options.replay && !all.has_parts() => {
                self.replay_whole(started);
                Ok(())
            }
            _ => self.run_slice(id),
        }
    }

    #[inline(never)]
    fn replay_whole(&mut self, Started { id, task, linear_id, unit, start }: Started) {
        let (mut demand, mut arrival) = (Demand::default(), Time::ZERO);
        if let Some(activity) = self.results.activity(task, linear_id) {
            let Scheduler { transfers, clock, residents, .. } = &mut self.scheduler;
            let resident = residents[id];
            arrival = transfers.move_data(unit.device, activity.footprint, clock);
            demand = price(&mut self.hardware, &mut self.scheduler, &resident, activity, true);
        }
        match arrival > start {
            true => self.wait_for_data(id, arrival, demand, Progress::default()),
            false => self.serve(id, start, &demand),
        }
    }

    #[cold]
    fn wait_for_data(
        &mut self,
        id: ResidentId,
        arrival: Time,
        demand: Demand,
        mut progress: Progress,
    ) {
        progress.next = Next::Serve(Box::new(demand));
        self.scheduler.wait_for_data(id, arrival);
        let application = self.owner(self.scheduler.residents[id].task);
        self.spaces[application].execution.keep(id, progress);
    }

    /// Finds what the resident's next slice needs, by its launch's source of costs, and serves that.
    #[inline(never)]
    pub(super) fn run_slice(&mut self, id: ResidentId) -> Result<(), RunError> {
        let resident = &self.scheduler.residents[id];
        let Resident { task, group, unit, .. } = *resident;
        if !self.saved.is_empty()
            && !resident.is_discarded()
            && let Some((progress, need)) = self.saved.remove(&group)
        {
            self.spaces[self.scheduler.commands[task].application()].execution.keep(id, progress);
            self.hardware.serve(
                id,
                unit,
                self.scheduler.start_of(id),
                need,
                &mut self.scheduler.clock,
            );
            return Ok(());
        }
        let linear_id = self.scheduler.commands[task].linear_id(group);
        match self.results.given_time(task, linear_id, unit.device.index()) {
            Some(given) => {
                let shape = || self.scheduler.commands[task].shape();
                let alone = self.hardware.scale_given(unit.device, given, shape);
                self.serve(id, self.scheduler.start_of(id), &Demand { alone, ..Demand::default() })
            }
            None => match &self.scheduler.commands[task].measured {
                Some(costs) => self.serve(id, self.scheduler.start_of(id), &costs.demand()),
                None => self.run_counted_slice(id)?,
            },
        }
        Ok(())
    }

    /// The same where the cost follows from what the group does, now or in the recording.
    pub(super) fn run_counted_slice(&mut self, id: ResidentId) -> Result<(), RunError> {
        let resident = self.scheduler.residents[id];
        let application = self.owner(resident.task);
        let mut progress = self.spaces[application].execution.take(id);
        let is_first = matches!(progress.next, Next::End);
        let (demand, arrival) = match std::mem::take(&mut progress.next) {
            Next::Serve(demand) => (*demand, Time::ZERO),
            Next::Control(_, Rest::Replayed(part)) => self.replay(&resident, part, &mut progress),
            _ if resident.is_discarded() || self.spaces[application].replays => {
                self.replay(&resident, 0, &mut progress)
            }
            next => {
                let mut footprint = std::mem::take(&mut self.footprint);
                progress.next = next;
                let executed = self.execute(&resident, &mut progress, &mut footprint)?;
                self.footprint = footprint;
                executed
            }
        };
        let start = self.scheduler.start_of(id);
        if is_first && arrival > start {
            self.wait_for_data(id, arrival, demand, progress);
        } else {
            self.serve(id, start.max(arrival), &demand);
            self.spaces[application].execution.keep(id, progress);
        }
        Ok(())
    }

    #[inline(always)]
    fn serve(&mut self, id: ResidentId, start: Time, demand: &Demand) {
        let unit = self.scheduler.residents[id].unit;
        let need = self.hardware.need(unit.device, demand);
        self.hardware.serve(id, unit, start, need, &mut self.scheduler.clock);
    }

    /// The demand of what the group is known to do, and when the data that it reads from other
    /// memories arrives. A group that triggers or waits does the `part` of that with this number.
    #[inline]
    fn replay(
        &mut self,
        resident: &Resident,
        part: usize,
        progress: &mut Progress,
    ) -> (Demand, Time) {
        let linear_id = self.scheduler.commands[resident.task].linear_id(resident.group);
        let Some(whole) = self.results.activity(resident.task, linear_id) else {
            return Default::default();
        };
        let (parts, mut activity) = (self.results.parts(resident.task, linear_id), whole);
        if let Some(own) = parts.get(part).filter(|_| !resident.is_discarded()) {
            let footprint = whole.footprint.part(own.lists.clone());
            activity = Activity { profile: &own.profile, extents: &own.extents, footprint };
            progress.next =
                own.until.map_or(Next::End, |it| Next::Control(it, Rest::Replayed(part + 1)));
        }
        let Scheduler { transfers, clock, .. } = &mut self.scheduler;
        let arrival = match resident.is_discarded() || progress.is_sliced() {
            true => Time::ZERO,
            false => transfers.move_data(resident.unit.device, whole.footprint, clock),
        };
        (price(&mut self.hardware, &mut self.scheduler, resident, activity, true), arrival)
    }

    /// Really runs the resident up to its next stop. Gives the same as [`Simulation::replay`].
    fn execute(
        &mut self,
        resident: &Resident,
        progress: &mut Progress,
        (footprint, lists): &mut (Vec<Access>, Lists),
    ) -> Result<(Demand, Time), RunError> {
        self.heed_stop()?;
        let mut counters = Counters::default();
        footprint.clear();
        let stop = self.run_to_stop(
            resident,
            std::mem::take(&mut progress.next),
            footprint,
            &mut counters,
        )?;
        let application = self.owner(resident.task);
        let AddressSpace { memory, spinners, numbering, .. } = &mut self.spaces[application];
        numbering.renumber(footprint);
        lists.clear();
        lists.add(footprint);
        let footprint = lists.all();
        spinners.wake(memory, &mut self.scheduler.clock);
        let task = (resident.task, &self.scheduler.commands[resident.task]);
        progress.next = match stop {
            Stop::Fault(fault) => return Err(self.explain_fault(resident.task, fault).into()),
            Stop::Done => Next::End,
            Stop::Shared(paused) | Stop::Spent(paused) => Next::Resume(paused),
            Stop::Control(paused, control) => Next::Control(control, Rest::Live(paused)),
            Stop::Parked(paused, spin) => {
                spinners.note_spin(task, &spin, memory, &mut self.remarks);
                Next::Park(paused, Box::new(Watch::new(spin.polled, memory)))
            }
        };
        let ends_part = progress.ends_part();
        progress.add_earlier(&mut counters);
        if ends_part {
            self.results.keep_counters(task, resident.group, &counters)?;
        }
        let mut profiles = std::mem::take(&mut self.profiles);
        let is_priced = self.options.is_priced;
        let own = if is_priced { extents(footprint) } else { Default::default() };
        let activity = Activity { profile: profiles.of(&counters), extents: &own, footprint };
        let mut demand = match is_priced {
            true => price(&mut self.hardware, &mut self.scheduler, resident, activity, ends_part),
            false => Demand { alone: UNPRICED, ..Demand::default() },
        };
        if progress.was_interrupted() {
            demand = progress.charge(counters, &demand);
            self.remarks.cannot_repeat(RUNS_IN_SLICES);
        }
        let parts = if ends_part { progress.end_part(activity, &counters) } else { None };
        let arrival = match parts {
            Some(parts) => {
                let (profile, footprint) = (&Profile::new(&parts.counters), parts.footprint.all());
                let whole = Activity { profile, extents: &extents(footprint), footprint };
                self.executed(resident, whole, Some(parts.all))?
            }
            None if progress.is_sliced() => Time::ZERO,
            None => self.executed(resident, activity, None)?,
        };
        self.profiles = profiles;
        Ok((demand, arrival))
    }

    /// Keeps what the resident has done from its start to its end, and gives when its data arrives.
    #[inline(always)]
    fn executed(
        &mut self,
        resident: &Resident,
        activity: Activity<'_>,
        parts: Option<Vec<Part>>,
    ) -> Result<Time, RunError> {
        // Executing takes the time, and a whole wave is executed before any of it ends.
        self.groups_executed += 1;
        self.report_progress();
        let is_again = !self.killed.is_empty() && self.killed.remove(&resident.group);
        if !self.scheduler.commands[resident.task].enqueues && !is_again {
            self.scheduler.executed(resident.group);
        }
        let Scheduler { commands, transfers, clock, .. } = &mut self.scheduler;
        self.results.keep_group(
            (resident.task, &commands[resident.task]),
            resident.group,
            activity,
            parts,
            &self.spaces[commands[resident.task].application()].memory,
        )?;
        Ok(transfers.move_data(resident.unit.device, activity.footprint, clock))
    }

    fn run_to_stop(
        &mut self,
        resident: &Resident,
        next: Next,
        footprint: &mut Vec<Access>,
        counters: &mut Counters,
    ) -> Result<Stop, Fault> {
        let (id, now) = (resident.task, self.now());
        let task = &self.scheduler.commands[id];
        let deadline = self.scheduler.watchdogs.deadline(task);
        let Some(work) = task.work().cloned() else { return Ok(Stop::Done) };
        let group = task.linear_id(resident.group);
        let AddressSpace { memory, execution, .. } = &mut self.spaces[task.application()];
        let line = self.scheduler.upcoming.take(id, group);
        let slice = Slice {
            work: &*work,
            group,
            paused: match next {
                Next::Resume(paused)
                | Next::Park(paused, _)
                | Next::Control(_, Rest::Live(paused)) => Some(paused),
                _ => None,
            },
            upcoming: line.as_ref().map_or(&[], |line| line.groups()),
            memory,
            printed: &mut self.remarks.printed,
            footprint,
            counters,
        };
        let mut queue = GroupQueue::new(&mut self.device_queues, &mut self.scheduler, resident);
        // Where the work so far would last until the watchdog ends the launch, the rest need not run.
        let must_stop = |queue: &GroupQueue<'_>, counters: &Counters| {
            let time = || self.hardware.least_time(resident.unit.device, work.shape(), counters);
            let is_overdue = deadline != Time::NEVER && now + time() > deadline;
            queue.fault.is_some() || is_overdue || self.options.stop.is_set()
        };
        let stop = execution.run(slice, &mut queue, must_stop);
        queue.fault.map_or(Ok(()), Err)?;
        self.scheduler.upcoming.put_back(id, line);
        stop.map_err(|Halt(position)| {
            let what = "The number of warp instructions since any group ended";
            let refusal = Limits::refusal(what, "instructions", execution.budget);
            let launch = self.scheduler.commands[id].describe();
            let message = format!(
                "group {group} of {launch} has not ended, and may be in an endless loop: {position}. {refusal}"
            );
            Fault::new(FaultKind::Budget, message)
        })
    }

    fn explain_fault(&self, task: TaskId, fault: Fault) -> Fault {
        let task = &self.scheduler.commands[task];
        let blind = self.scheduler.devices[task.home.device.index()].kernel_cache
            == CacheStrategy::SizeBlind
            && fault.kind == FaultKind::OutOfBounds
            && task.shape().is_some_and(|shape| !shape.sized.is_empty());
        let hint =
            "; with kernel_cache=size-blind it runs with the argument sizes of its first launch";
        Fault::new(
            fault.kind,
            format!("{}: {fault}{}", task.describe(), if blind { hint } else { "" }),
        )
    }
}

/// The time of each group in a pass that has no use for times.
const UNPRICED: Time = Time(1_000_000);

/// The demand of `activity`. If that is the whole of the group or of a part, it goes into the statistics.
#[inline]
fn price(
    hardware: &mut Hardware,
    scheduler: &mut Scheduler,
    resident: &Resident,
    activity: Activity<'_>,
    is_whole: bool,
) -> Demand {
    let Resident { task, unit, class, .. } = *resident;
    let Some(shape) = scheduler.commands[task].shape() else { return Demand::default() };
    let per_unit = scheduler.residents.units(unit.device).per_unit(class);
    let demand = hardware.price((task, shape), (unit, per_unit), activity, is_whole);
    if is_whole && !resident.is_discarded() {
        scheduler.commands.count(task, activity.profile.instructions(), demand.traffic);
    }
    demand
}
