//! What each call of a host does, in terms of its buffers, its order, its driver and its time.

mod commands;
mod waits;

use std::sync::Arc;

use dovetail_model::{Buffer, BufferId, CommandId, DeviceId, Error, QueueId, Region, Time};

use super::backlog::Backlog;
use super::buffers::Buffers;
use super::driver::Driver;
use super::order::{Order, Predecessors};
use super::seat::Seat;
use super::summary::Summary;
use super::tracer::Tracer;
use super::turn::Turn;
use crate::command::{Command, Operation, Origin};
use crate::device::SubDevice;
use crate::error::{CallError, RunError};
use crate::examination::{Event, HostAccess, HostUse};
use crate::options::HostWaits;
use crate::recording::Recording;
use crate::runtime::address_space::AddressSpace;
use crate::runtime::ids::TaskId;
use crate::runtime::scheduler::{Issue, Route, RuleId};
use crate::runtime::simulation::Simulation;

type Result<T = (), E = RunError> = std::result::Result<T, E>;

/// What decides whether a wait must be made, and whether the host polls.
#[derive(Default)]
struct Attention {
    /// Whether the host has waited since it last looked at data or enqueued, and whether it has ever looked.
    has_waited: bool,
    has_looked: bool,
    unset_user_events: u32,
    any_failure: bool,
    idle_polls: u32,
    last_poll: Option<Time>,
    /// Whether it has enqueued a launch since it last waited or slept.
    has_launched: bool,
    /// The last command, if it is a blocking write whose bytes have been staged.
    staged_write: Option<CommandId>,
}

pub(super) struct Calls {
    pub turn: Turn,
    pub seat: Seat,
    pub buffers: Buffers,
    pub order: Order,
    pub tracer: Option<Tracer>,
    /// The line of the host program that makes the next call.
    pub place: Arc<str>,
    /// Its `failure` is the first error of the simulation, which every later call gives again.
    pub summary: Summary,
    driver: Driver,
    backlog: Backlog,
    attention: Attention,
    /// The number of the next launch.
    launches: u32,
    commands: u64,
}

impl Calls {
    /// Without a `reference`, the calls are traced to make one.
    pub fn new(
        turn: Turn,
        reference: Option<Arc<Recording>>,
        seat: Seat,
        driver: Option<Driver>,
    ) -> Calls {
        Calls {
            buffers: Buffers::new(seat.application()),
            tracer: (reference.is_none() && turn.options.records).then(Tracer::default),
            order: Order::new(reference.unwrap_or_default(), seat),
            place: Arc::default(),
            summary: Summary::default(),
            driver: driver.unwrap_or_else(|| Driver::new(turn.scheduler.devices.len())),
            backlog: Backlog::default(),
            attention: Attention::default(),
            launches: seat.first_launch,
            commands: 0,
            turn,
            seat,
        }
    }

    pub fn end(mut self, error: Option<Error>) -> (Box<Simulation>, Summary) {
        self.driver.graphs.close();
        let (simulation, spans) = self.turn.end();
        let summary = Summary {
            error,
            tasks: self.order.tasks().to_vec(),
            queues: self.order.queue_devices(),
            buffers: self.buffers.into_records(),
            departed: self.order.has_departed() && self.tracer.is_none(),
            trace: self.tracer.unwrap_or_default().trace,
            spans,
            kernel_cache: self.driver.kernel_cache_use,
            graphs: self.driver.graphs.usage,
            driver: Some(self.driver),
            ..self.summary
        };
        (simulation, summary)
    }

    pub fn space(&self) -> &AddressSpace {
        &self.turn.spaces[self.seat.application()]
    }

    pub fn log(&mut self, write: impl FnOnce(&mut Tracer)) {
        self.tracer.as_mut().map(write);
    }

    /// All units of `device`.
    pub fn whole(&self, device: usize) -> SubDevice {
        let units = self.turn.scheduler.devices[device].units;
        SubDevice { device: DeviceId(device as u32), first_unit: 0, units }
    }

    pub fn add_buffer(&mut self, buffer: Buffer) -> Result<Region> {
        self.buffers.reserve(buffer.bytes().len() as u64, &self.turn.options.limits)?;
        self.log(|tracer| tracer.create(&buffer));
        let region = self.buffers.add(buffer, self.attention.has_looked, &mut self.turn);
        let own = &self.buffers.records()[region.buffer.index()];
        let expected = self.order.reference().buffers.get(region.buffer.index());
        let differs =
            expected.is_none_or(|it| (it.len, it.initial_hash) != (own.len, own.initial_hash));
        if differs && !self.seat.replays {
            self.order.depart(&mut self.turn.scheduler);
        }
        Ok(region)
    }

    pub fn release(&mut self, buffer: BufferId) -> Result {
        self.buffers.alive(buffer)?;
        self.log(|tracer| tracer.release(buffer));
        self.buffers.release(buffer, self.order.tasks().len());
        self.free_buffers();
        Ok(())
    }

    fn free_buffers(&mut self) {
        let complete = self.order.count_complete(&self.turn.scheduler.commands);
        self.buffers.free(complete, &mut self.turn);
    }

    pub fn add_queue(&mut self, device: SubDevice, out_of_order: bool) -> Result<QueueId> {
        let scheduler = &mut self.turn.scheduler;
        let units = scheduler.devices.get(device.device.index()).map_or(0, |spec| spec.units);
        if device.units == 0 || device.first_unit.saturating_add(device.units) > units {
            return Err(CallError::NoSuchDevice(device.device).into());
        }
        let queue = self.order.add_queue(device, out_of_order);
        let window = scheduler.rules.plan.window;
        scheduler.commands.add_queue(self.seat.application(), queue.index(), window);
        self.summary.asked_about_devices |= device.units != units || device.device.0 > 0;
        self.log(|tracer| tracer.queue(device, out_of_order));
        Ok(queue)
    }

    /// Whether a wait at this point is put off until the host looks at data.
    fn drops_waits(&self) -> bool {
        let rules = &self.turn.scheduler.rules;
        self.turn.options.host_waits == HostWaits::Needed
            || rules[rules.of_launch(self.launches)].drops_wait
    }

    /// Adds a command that stands in no queue.
    fn add_marker(&mut self, origin: Origin, after: Predecessors, home: SubDevice) -> TaskId {
        let command =
            Command { origin, operation: Operation::Marker, after, place: self.place.clone() };
        // A wait that is left out must hold the next launch back no more than that one's rule does.
        let rule = match origin == Origin::HostWait && self.drops_waits() {
            true => self.turn.scheduler.rules.of_launch(self.launches),
            false => RuleId::OTHERS,
        };
        let application = self.seat.numbering.application;
        let (number, route) = (self.launches, Route::default());
        let issue = Issue { home, application, number, rule, earliest_arrival: Time::ZERO, route };
        let task = self.order.add(command, None, &[], issue, &mut self.turn.scheduler);
        self.turn.scheduler.commands.note_previous(task, self.order.tasks());
        task
    }

    /// The host reads or writes memory outside a command.
    pub fn use_memory(&mut self, what: HostUse) {
        self.summary.uses_memory = true;
        if let Some(examination) = &self.turn.options.examination {
            let (after, before) = (self.order.last_wait(), self.order.next_id());
            examination.note(Event::Host(HostAccess {
                what,
                place: self.place.clone(),
                after,
                before,
            }));
        }
    }
}
