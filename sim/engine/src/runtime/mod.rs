//! The event loop. It owns readiness, capacity, waking and time; the policy only decides.
//!
//! [`State`] is one struct, and each file here holds the methods for one of its jobs.

mod children;
mod commands;
mod deadlock;
mod dispatch;
mod events;
mod graphs;
mod heap;
mod host;
mod kernel_cache;
mod ledger;
mod outcome;
mod overwrites;
mod residency;
mod resource;
mod results;
mod slices;
mod spinning;
mod task;
mod transfers;
mod units;
mod upcoming;
mod view;

use std::collections::VecDeque;
use std::sync::Arc;

use dovetail_model::{Access, Error, GroupId, Memory, Result, Threads, Time};
use rustc_hash::FxHashMap;

pub(crate) use dispatch::divisible;
pub use graphs::GraphUse;
pub use heap::HeapUse;
pub use host::{Host, HostProgram, Value};
pub use kernel_cache::KernelCacheUse;
pub use ledger::{DeviceUse, SlotTime};
pub(crate) use outcome::{Evidence, run};
pub use view::{LaunchView, View};

use self::children::Nursery;
use self::commands::Admission;
use self::dispatch::{Prices, Resident};
use self::events::{Event, EventQueue};
use self::ledger::{Idleness, Ledger};
use self::residency::Residency;
use self::resource::Resource;
use self::spinning::Spinners;
use self::task::Task;
use self::transfers::Link;
use self::units::Units;
use crate::cost::CostModel;
use crate::device::Device;
use crate::graph::Graph;
use crate::pass::Options;
use crate::policy::{Mechanism, Plan, Policy};
use crate::recording::Recording;
use crate::schedule::{Schedule, Stay};

/// How far a group has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Waiting,
    Offered,
    Dispatched,
    Done,
}

/// What the policy has yet to hear.
#[derive(Clone, Copy)]
enum Notice {
    Ready(GroupId),
    Finished(GroupId),
}

/// One device during a pass.
struct DeviceState {
    units: Units,
    model: CostModel,
    link: Link,
    ledger: Ledger,
    launches: Admission,
    nursery: Nursery,
    kernel_cache: kernel_cache::KernelCache,
    /// When the next group can give its slot back.
    exit_free: Time,
    /// 1 over its speed.
    slowness: f64,
    prices: [Prices; 4],
    /// Indices into the resources: unit 0's pipelines, the shared cache, and memory.
    resources: [u32; 3],
    /// Groups that hold a slot and are not waiting in it for their producers.
    executing: u32,
    /// Of its queues' launches: groups offered and not dispatched, groups not dispatched at all,
    /// and groups whose launch latency is passing.
    offered: u64,
    backlog: u64,
    launching: u64,
    /// Its launches that have started, oldest first, while there is a watchdog.
    watched: VecDeque<u32>,
}

/// Everything that changes during a pass, except the policy and the host program.
struct State {
    now: Time,
    options: Options,
    specs: Arc<[Device]>,
    reference: Arc<Recording>,
    /// Whether this pass is the one that makes the reference.
    recording: bool,
    plan: Plan,
    /// The plan's graph, or one without nodes.
    graph: Arc<Graph>,
    /// Ids below this are the recording's, and still predict this pass.
    predicted: u32,
    /// A table's graph, if its edges cost time between devices.
    costly_edges: Option<Arc<Graph>>,
    estimates: view::Estimates,

    events: EventQueue,
    /// The recording's commands, and then whatever it did not predict.
    tasks: Vec<Task>,
    /// Tasks that may be able to take a step.
    agenda: VecDeque<u32>,
    queues: Vec<Admission>,
    devices: Vec<DeviceState>,
    resources: Vec<Resource>,
    residents: Vec<Resident>,
    vacant: Vec<u32>,
    /// The residents that hold a slot before their group is ready.
    early: FxHashMap<u32, u32>,
    /// The children that wait for each resident to end.
    heirs: FxHashMap<u32, Vec<u32>>,
    spinners: Spinners,
    notices: Vec<Notice>,
    /// Whether anything has happened that the policy could answer.
    unsettled: bool,
    signals_in_flight: u32,

    /// By node.
    unmet: Vec<u32>,
    task_of: Vec<u32>,
    phases: Vec<Phase>,
    /// Nodes whose consumers have not been told yet that they are done.
    passing: Vec<u32>,
    feeding: upcoming::Feeding,
    schedule: Schedule,
    dispatch_order: Vec<u32>,

    memory: Memory,
    threads: Threads,
    residency: Option<Residency>,
    footprint: Vec<Access>,
    /// Used by the reference pass alone.
    overwrites: overwrites::Overwrites,
    results: results::Results,
    printed: String,
    notes: Vec<String>,
    unrepeatable: Option<&'static str>,
    /// Warp instructions since a group last ended.
    spent: u64,
    groups_enqueued: u64,
    groups_ended: u64,
    children: u64,
    /// Set where an error cannot be returned: inside a kernel's call to enqueue.
    deferred_error: Option<Error>,
}

impl State {
    fn new(
        specs: Arc<[Device]>,
        reference: Option<Arc<Recording>>,
        plan: Plan,
        options: Options,
    ) -> State {
        let recording = reference.is_none();
        let reference = reference.unwrap_or_default();
        let graph = plan.graph.clone().unwrap_or_default();
        let mut resource_count = 1;
        let device_state = |(index, spec): (usize, &Device)| {
            let first = resource_count;
            resource_count += spec.units + 2;
            let memory = if spec.host_memory { 0 } else { first + spec.units + 1 };
            DeviceState {
                units: Units::new(spec),
                model: reference.starting_model(spec, (!plan.spread).then_some(index)),
                link: Link::default(),
                ledger: Ledger::new(spec.units),
                launches: Admission::new(spec.concurrent_kernels),
                nursery: Nursery::new(spec),
                kernel_cache: Default::default(),
                exit_free: Time::ZERO,
                slowness: 1.0 / spec.speed,
                prices: Prices::list(spec, plan.mechanism),
                resources: [first, first + spec.units, memory],
                executing: 0,
                offered: 0,
                backlog: 0,
                launching: 0,
                watched: VecDeque::new(),
            }
        };
        let devices = specs.iter().enumerate().map(device_state).collect();
        let nodes = graph.nodes().max(reference.id_count()) as usize;
        let mut task_of = Vec::with_capacity(nodes);
        for command in 0..reference.commands.len() {
            task_of.resize(reference.ids(command).end as usize, command as u32);
        }
        task_of.resize(nodes, 0);
        let unmet: Vec<u32> =
            (0..graph.nodes()).map(|node| graph.inputs(node).len() as u32).collect();
        State {
            now: Time::ZERO,
            recording,
            predicted: reference.id_count(),
            costly_edges: reference.declared.clone().filter(|graph| graph.has_edge_costs()),
            estimates: view::Estimates::new(specs.len()),
            events: EventQueue::default(),
            tasks: (0..reference.commands.len())
                .map(|command| Task::predicted(&reference, command))
                .collect(),
            agenda: VecDeque::new(),
            queues: Vec::new(),
            devices,
            resources: vec![Resource::default(); resource_count as usize],
            residents: Vec::new(),
            vacant: Vec::new(),
            early: FxHashMap::default(),
            heirs: FxHashMap::default(),
            spinners: Spinners::default(),
            notices: Vec::new(),
            unsettled: false,
            signals_in_flight: 0,

            feeding: upcoming::Feeding::new(&unmet, &options),
            unmet,
            task_of,
            phases: vec![Phase::Waiting; nodes],
            passing: Vec::new(),
            schedule: Schedule { stays: vec![Stay::NONE; nodes], ..Schedule::default() },
            dispatch_order: Vec::with_capacity(nodes),
            memory: Memory::default(),
            threads: Threads::new(options.jobs),
            residency: transfers::moves_data(&specs, &reference).then(Residency::default),
            footprint: Vec::new(),
            overwrites: Default::default(),
            results: Default::default(),
            printed: String::new(),
            notes: Vec::new(),
            unrepeatable: None,
            spent: 0,
            groups_enqueued: 0,
            groups_ended: 0,
            children: 0,
            deferred_error: None,
            options,
            specs,
            reference,
            plan,
            graph,
        }
    }

    /// Runs until `reached` holds or the time is `deadline`, and says whether `reached` holds. It
    /// stops before dispatching, so that what the host does at that instant is seen too. Without a
    /// deadline it also stops when nothing more can happen.
    fn run(
        &mut self,
        policy: &mut dyn Policy,
        deadline: Time,
        reached: &dyn Fn(&State) -> bool,
    ) -> Result<bool> {
        loop {
            self.work_off_agenda();
            while let Some(event) = self.events.take_due(self.now) {
                self.handle(event)?;
                self.work_off_agenda();
            }
            if reached(self) {
                return Ok(true);
            }
            if self.now >= deadline && deadline != Time::NEVER {
                return Ok(false);
            }
            if std::mem::take(&mut self.unsettled) {
                self.consult(policy)?;
                self.start_exclusive_transfers();
                continue;
            }
            match self.events.next_time().unwrap_or(Time::NEVER).min(deadline) {
                Time::NEVER if self.events.next_time().is_some() => {
                    return Err(Error::input("simulated time has run out, at about 213 days"));
                }
                Time::NEVER => return Ok(false),
                next => self.advance(next)?,
            }
        }
    }

    fn handle(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Launched(task) => self.launched(task),
            Event::Opened(task) => self.open(task),
            Event::Copying(task) => self.start_copying(task),
            Event::Transferred(task) => self.transfer_served(task),
            Event::Reserve(device, part) => {
                let memory = self.devices[usize::from(device)].resources[2];
                self.resources[memory as usize].reserve(self.now, part);
                self.rearm(memory);
            }
            Event::Draw(resident) => self.draw(resident),
            Event::Start(resident) => {
                let start = self.stay_of(resident).start;
                return self.start_group(resident, start);
            }
            Event::Slice(resident) => return self.run_slice(resident),
            Event::Elapsed(resident) => return self.served(resident),
            Event::Leave(resident) => self.leave(resident),
            Event::Served(resource) => return self.serve_waiters(resource),
            Event::Signal(node) => {
                self.signals_in_flight -= 1;
                self.pass_on(node);
            }
            Event::Visible(store) => self.store_arrives(store),
        }
        Ok(())
    }

    fn consult(&mut self, policy: &mut dyn Policy) -> Result<()> {
        let view = View::new(self);
        for &notice in &self.notices {
            match notice {
                Notice::Ready(group) => policy.ready(&view, group),
                Notice::Finished(group) => policy.finished(&view, group),
            }
        }
        self.notices.clear();
        while let Some(decision) = policy.next(&View::new(self)) {
            self.dispatch(decision)?;
        }
        Ok(())
    }

    fn advance(&mut self, to: Time) -> Result<()> {
        let overdue = self.overdue(to);
        let to = overdue.map_or(to, |(_, deadline)| deadline);
        for device in 0..self.devices.len() {
            let why = self.idleness(device);
            self.devices[device].ledger.pass(
                to - self.now,
                why,
                self.now == self.schedule.makespan,
            );
        }
        self.now = to;
        overdue.map_or(Ok(()), |(task, _)| Err(self.watchdog_report(task)))
    }

    /// The launch that a watchdog ends first, if that is before `time`, and when.
    #[inline]
    fn overdue(&mut self, time: Time) -> Option<(u32, Time)> {
        let mut first: Option<(u32, Time)> = None;
        for (device, spec) in self.devices.iter_mut().zip(&*self.specs) {
            while device.watched.pop_front_if(|task| self.tasks[*task as usize].done).is_some() {}
            if let Some(&task) = device.watched.front() {
                let deadline = self.tasks[task as usize].start + spec.watchdog;
                if deadline < first.map_or(time, |first| first.1) {
                    first = Some((task, deadline.max(self.now)));
                }
            }
        }
        first
    }

    #[inline]
    fn idleness(&self, device: usize) -> Idleness {
        let own = &self.devices[device];
        let feeders = if self.plan.spread { &self.devices[..] } else { std::slice::from_ref(own) };
        let empty = own.ledger.held == 0;
        let waits_for_launch = |feeder: &DeviceState| {
            feeder.launching > 0
                && (empty || self.plan.graph.is_none() || feeder.launching == feeder.backlog)
        };
        if feeders.iter().any(|feeder| feeder.offered > 0) {
            Idleness::Overhead
        } else if feeders.iter().any(waits_for_launch) {
            Idleness::Launch
        } else if empty && self.devices.iter().any(|device| device.link.active > 0) {
            Idleness::Transfers
        } else if feeders.iter().any(|feeder| feeder.backlog > 0) {
            match self.plan.mechanism {
                _ if !empty || self.signals_in_flight == 0 => Idleness::Dependences,
                Mechanism::Launch | Mechanism::GraphLaunch => Idleness::Launch,
                _ => Idleness::Overhead,
            }
        } else if !self.early.is_empty() {
            Idleness::Dependences
        } else if self.residents.len() > self.vacant.len() {
            Idleness::Tail
        } else {
            Idleness::Host
        }
    }

    /// Adds a remark to the report, once.
    fn note(&mut self, note: String) {
        const MOST_NOTES: usize = 50;
        if self.notes.len() < MOST_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
