//! The devices' pipelines, caches and memories: what a slice asks of them, and when they have served it.

use dovetail_model::{BufferId, Counters, DeviceId, Shape, Span, Time};
use rustc_hash::FxHashMap;

use super::clock::{Clock, Event, Step};
use super::ids::{ResidentId, ResourceId, TaskId};
use super::resource::{Resource, Ticket, Waiter};
use crate::cost::{Activity, Busy, CostModel, Demand, Profile};
use crate::decision::Unit;
use crate::device::Device;

/// Devices that work in the host's memory share it.
const HOST_MEMORY: ResourceId = ResourceId(0);

struct DeviceHardware {
    model: CostModel,
    /// 1 over its speed.
    slowness: f64,
    /// Whether it neither has another speed nor scales any kernel's times.
    keeps_given_times: bool,
    /// Unit 0's pipelines, which the other units' follow; the shared cache; and memory.
    resources: [ResourceId; 3],
    busy: Busy,
}

/// What a slice still needs, at its device's speed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Need {
    alone: Time,
    /// Of its unit's pipelines, the shared cache and memory.
    shared: [Time; 3],
}

/// A resident's present slice.
#[derive(Clone, Copy, Default)]
struct Service {
    start: Time,
    /// Its shared part is what the slice has yet to ask for.
    need: Need,
    tickets: [Ticket; 3],
}

pub(crate) struct Hardware {
    devices: Vec<DeviceHardware>,
    resources: Vec<Resource>,
    /// By slot.
    services: Vec<Service>,
    /// The copies and fills that draw on memory.
    copies: FxHashMap<TaskId, Ticket>,
}

impl Hardware {
    pub fn new(devices: &[Device], mut model: impl FnMut(usize) -> CostModel) -> Hardware {
        let mut count = 1;
        let hardware = |(index, device): (usize, &Device)| {
            let first = count;
            count += device.units + 2;
            let memory = if device.host_memory { HOST_MEMORY } else { ResourceId(count - 1) };
            let model = model(index);
            DeviceHardware {
                keeps_given_times: device.speed == 1.0 && !model.has_kernel_scales(),
                model,
                slowness: 1.0 / device.speed,
                resources: [ResourceId(first), ResourceId(count - 2), memory],
                busy: Busy::default(),
            }
        };
        Hardware {
            devices: devices.iter().enumerate().map(hardware).collect(),
            resources: vec![Resource::default(); count as usize],
            services: Vec::new(),
            copies: FxHashMap::default(),
        }
    }

    /// How long groups have used the resources of `device`.
    pub fn busy(&self, device: usize) -> Busy {
        self.devices[device].busy
    }

    /// The demand of a slice of `task` on `unit`, which holds `per_unit` of its groups at most. If the
    /// `activity` is the group's whole, it counts as use of the device.
    #[inline]
    pub fn price(
        &mut self,
        (task, shape): (TaskId, &Shape),
        (unit, per_unit): (Unit, u32),
        activity: Activity<'_>,
        is_whole: bool,
    ) -> Demand {
        let device = &mut self.devices[unit.device.index()];
        let demand = device.model.demand(shape, task.0, per_unit, activity, unit.id);
        if is_whole {
            device.busy.add(demand.busy, device.slowness);
        }
        demand
    }

    #[inline(always)]
    pub fn keeps_given_times(&self, device: DeviceId) -> bool {
        self.devices[device.index()].keeps_given_times
    }

    /// A time that the workload gives, scaled to the `kernel_times` of `device`, which few have.
    #[inline(always)]
    pub fn scale_given<'a>(
        &self,
        device: DeviceId,
        given: Time,
        shape: impl FnOnce() -> Option<&'a Shape>,
    ) -> Time {
        let model = &self.devices[device.index()].model;
        let shape = model.has_kernel_scales().then(shape).flatten();
        shape.map_or(given, |shape| given.scaled(model.kernel_scale(shape)))
    }

    /// The least time that the work in `counters` takes on `device`.
    pub fn least_time(&self, device: DeviceId, shape: &Shape, counters: &Counters) -> Time {
        let device = &self.devices[device.index()];
        device.model.best_case(shape, &Profile::new(counters)).least().scaled(device.slowness)
    }

    /// A transfer has written these `spans` of `buffer`, through the shared cache of `device`.
    pub fn transferred(
        &mut self,
        device: DeviceId,
        buffer: BufferId,
        spans: &[Span],
        is_upload: bool,
    ) {
        let model = &mut self.devices[device.index()].model;
        spans.iter().for_each(|&span| model.transferred(buffer, span, is_upload));
    }

    /// The buffers have outgrown the shared cache of `device`.
    pub fn track_cache(&mut self, device: usize) {
        self.devices[device].model.set_cache_holds_everything(false);
    }

    /// What `demand` needs of `device`.
    #[inline(always)]
    pub fn need(&self, device: DeviceId, demand: &Demand) -> Need {
        let slowness = self.devices[device.index()].slowness;
        let shared = [demand.unit, demand.cache, demand.memory].map(|time| time.scaled(slowness));
        Need { alone: demand.least().scaled(slowness), shared }
    }

    /// Serves a slice that begins at `start`. It draws on no resource before that.
    #[inline(always)]
    pub fn serve(
        &mut self,
        id: ResidentId,
        unit: Unit,
        start: Time,
        need: Need,
        clock: &mut Clock,
    ) {
        self.set_service(id, start, need);
        if need.shared != [Time::ZERO; 3] {
            if start > clock.now() {
                clock.at(start, Event::Resident(id, Step::Draw));
            } else {
                self.draw(id, unit, clock);
            }
        }
        clock.at(start + need.alone, Event::Resident(id, Step::Elapsed));
    }

    /// Serves all that a group does, which takes `time` and draws on no resource.
    #[inline(always)]
    pub fn serve_whole(&mut self, id: ResidentId, start: Time, time: Time, clock: &mut Clock) {
        self.set_service(id, start, Need { alone: time, ..Need::default() });
        clock.at(start + time, Event::Resident(id, Step::End));
    }

    #[inline(always)]
    fn set_service(&mut self, id: ResidentId, start: Time, need: Need) {
        if self.services.len() <= id.index() {
            self.services.resize(id.index() + 1, Service::default());
        }
        self.services[id.index()] = Service { start, need, tickets: Default::default() };
    }

    /// The resident's slice begins, and joins the clients of the resources that it needs.
    pub fn draw(&mut self, id: ResidentId, unit: Unit, clock: &mut Clock) {
        let shared = std::mem::take(&mut self.services[id.index()].need.shared);
        for (at, (resource, time)) in self.resources_of(unit).into_iter().zip(shared).enumerate() {
            if time > Time::ZERO {
                self.services[id.index()].tickets[at] =
                    self.resources[resource.index()].join(clock.now(), time);
                self.rearm(resource, clock);
            }
        }
    }

    /// Whether every resource has served the resident's slice. If not, it waits for one that has not.
    #[inline(always)]
    pub fn has_served(&mut self, id: ResidentId, unit: Unit, clock: &mut Clock) -> bool {
        let tickets = self.services[id.index()].tickets;
        tickets == [Ticket::default(); 3]
            || (self.resources_of(unit).into_iter().zip(tickets))
                .all(|(resource, ticket)| !self.wait(resource, ticket, Waiter::Resident(id), clock))
    }

    /// Stops serving the resident's slice, and gives what it still needs.
    pub fn withdraw(&mut self, id: ResidentId, unit: Unit, clock: &mut Clock) -> Need {
        let Service { start, mut need, tickets } = self.services[id.index()];
        need.alone = need.alone - (clock.now() - start);
        for ((resource, ticket), left) in
            self.resources_of(unit).into_iter().zip(tickets).zip(&mut need.shared)
        {
            *left += self.resources[resource.index()].withdraw(
                clock.now(),
                ticket,
                Waiter::Resident(id),
            );
            self.rearm(resource, clock);
        }
        need
    }

    /// A copy or a fill begins to draw on the memory of `device`.
    pub fn start_copy(&mut self, task: TaskId, device: DeviceId, demand: Time, clock: &mut Clock) {
        let memory = self.memory_of(device);
        self.copies.insert(task, self.resources[memory.index()].join(clock.now(), demand));
        self.rearm(memory, clock);
    }

    /// Whether memory has served the transfer. If not, it waits.
    pub fn has_copied(&mut self, task: TaskId, device: DeviceId, clock: &mut Clock) -> bool {
        let (memory, ticket) = (self.memory_of(device), self.copies.remove(&task));
        ticket.is_none_or(|ticket| !self.wait(memory, ticket, Waiter::Transfer(task), clock))
    }

    /// Takes `part` of the memory of `device` for a link, or gives it back if it is negative.
    pub fn reserve_memory(&mut self, device: DeviceId, part: i32, clock: &mut Clock) {
        let memory = self.memory_of(device);
        self.resources[memory.index()].reserve(clock.now(), part);
        self.rearm(memory, clock);
    }

    /// Takes the resource's alarm, and says whether it was set for now. Then it is to be
    /// [rearmed](Hardware::rearm) once its served waiters are taken.
    #[inline]
    pub fn ring(&mut self, resource: ResourceId, now: Time) -> bool {
        self.resources[resource.index()].ring(now)
    }

    #[inline]
    pub fn take_served_waiter(&mut self, resource: ResourceId) -> Option<Waiter> {
        self.resources[resource.index()].take_served_waiter()
    }

    #[inline(always)]
    pub fn rearm(&mut self, resource: ResourceId, clock: &mut Clock) {
        let own = &mut self.resources[resource.index()];
        if own.has_waiters() {
            set_alarm(own, resource, clock);
        }
    }

    #[inline(always)]
    fn wait(
        &mut self,
        resource: ResourceId,
        ticket: Ticket,
        waiter: Waiter,
        clock: &mut Clock,
    ) -> bool {
        let waits = self.resources[resource.index()].wait(clock.now(), ticket, waiter);
        self.rearm(resource, clock);
        waits
    }

    #[inline(always)]
    fn resources_of(&self, unit: Unit) -> [ResourceId; 3] {
        let [first, cache, memory] = self.devices[unit.device.index()].resources;
        [ResourceId(first.0 + unit.id.0), cache, memory]
    }

    fn memory_of(&self, device: DeviceId) -> ResourceId {
        self.devices[device.index()].resources[2]
    }
}

fn set_alarm(resource: &mut Resource, id: ResourceId, clock: &mut Clock) {
    if let Some(time) = resource.rearm() {
        clock.at(time, Event::Served(id));
    }
}
