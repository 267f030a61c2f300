//! Drives a pass from its start, and gathers what it leaves.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use dovetail_model::{Error, GroupId, Result, Time};

use super::host::{Host, Runtime};
use super::task::Task;
use super::{DeviceState, HeapUse, State};
use crate::command::Command;
use crate::device::Device;
use crate::device::occupancy::Holding;
use crate::footprints::Footprints;
use crate::pass::{Options, Pass, Workload};
use crate::policy::Policy;
use crate::recording::{Recorded, Recording};
use crate::schedule::{LaunchRun, Schedule};

/// A command, the ids of its descendants' groups, and what those touched.
pub(crate) type Descendants = (usize, Vec<u32>, Arc<Footprints>);

/// What the audit needs beside the schedule and the recording.
#[derive(Default)]
pub(crate) struct Evidence {
    /// The groups in the order in which they took their slots.
    pub dispatch_order: Vec<u32>,
    pub task_of: Vec<u32>,
    /// What a group of each task holds on each device, task by task.
    pub holdings: Vec<Holding>,
    /// The first id of each of the host's commands in this pass, unless it failed before it ran.
    pub firsts: Vec<Option<u32>>,
    pub descendants: Vec<Descendants>,
    /// For each child: its number, and the ids of the groups that its flag makes it wait for.
    pub flags: Vec<(u32, std::ops::Range<u32>)>,
}

pub(crate) fn run(
    workload: &Workload,
    reference: Option<Arc<Recording>>,
    devices: Arc<[Device]>,
    mut policy: Box<dyn Policy>,
    options: Options,
) -> Result<Pass> {
    let nothing = Recording::default();
    let known = reference.as_deref().unwrap_or(&nothing);
    let plan = policy.plan(known, &devices)?;
    if plan.window == 0
        || plan.graph.as_ref().is_some_and(|graph| graph.groups() != known.id_count())
    {
        return Err(Error::Schedule(
            "the policy's plan has an empty window, or the graph of another run".to_owned(),
        ));
    }
    let replays = options.replay;
    let host = Host(Rc::new(RefCell::new(Runtime::new(
        State::new(devices, reference, plan, options),
        policy,
    ))));
    let outcome = match workload {
        Workload::Program(program) if !replays => program.run(&host),
        _ => host.call(Runtime::replay),
    };
    let outcome = outcome.and_then(|()| host.call(Runtime::drain));
    let mut runtime = host.0.borrow_mut();
    // The simulation's own account, without whatever the host program has wrapped around it.
    match runtime.error.take().or(outcome.err()) {
        Some(error @ (Error::Input(_) | Error::System(_))) => Err(error),
        error => Ok(runtime.close(error)),
    }
}

impl Runtime {
    fn close(&mut self, error: Option<Error>) -> Pass {
        let recording = if self.state.options.replay {
            self.state.reference.clone()
        } else {
            Arc::new(self.record(error.is_some()))
        };
        self.graphs.close();
        let state = &mut self.state;
        for slot in state.occupied_slots() {
            state.book(slot);
        }
        let mut schedule = std::mem::take(&mut state.schedule);
        if error.is_some() {
            schedule.makespan = state.now;
        }
        schedule.discarded.sort_by_key(|(group, _)| *group);
        let mut evidence = Evidence::default();
        if state.options.keep_schedule || error.is_some() {
            evidence = state.number_launches(&self.commands, &mut schedule);
        } else {
            schedule = Schedule { makespan: schedule.makespan, ..Schedule::default() };
            state.dispatch_order.clear();
        }
        (evidence.dispatch_order, evidence.task_of) =
            (std::mem::take(&mut state.dispatch_order), std::mem::take(&mut state.task_of));
        let mut heap = HeapUse::default();
        for usage in state.devices.iter().map(|device| device.nursery.heap.usage) {
            heap.peak_bytes = heap.peak_bytes.max(usage.peak_bytes);
            heap.final_bytes += usage.final_bytes;
            heap.fragmentation = heap.fragmentation.max(usage.fragmentation);
            heap.failed_enqueues += usage.failed_enqueues;
        }
        let devices = state
            .devices
            .drain(..)
            .map(|device| device.ledger.close(state.now == schedule.makespan))
            .collect();
        Pass {
            schedule: Arc::new(schedule),
            recording,
            memory: (!state.options.replay).then(|| std::mem::take(&mut state.memory)),
            error,
            plan: state.plan.clone(),
            devices,
            heap,
            kernel_cache: self.kernel_cache,
            graphs: self.graphs.usage,
            reports: std::mem::take(&mut self.reports),
            notes: std::mem::take(&mut state.notes),
            printed: std::mem::take(&mut state.printed),
            departed: self.departed && !state.recording,
            needless_waits: self.needless_waits,
            specs: state.specs.clone(),
            evidence,
        }
    }

    fn record(&mut self, faulted: bool) -> Recording {
        let state = &mut self.state;
        let record = |&index: &u32| {
            let finished =
                state.tasks[index as usize].done && !state.tasks[index as usize].skipped();
            let is_launch = state.tasks[index as usize].is_launch();
            if is_launch && !finished {
                state.tasks[index as usize].live.get_or_insert_default();
                state.keep_results(index);
            }
            let task = &mut state.tasks[index as usize];
            let footprints = task.footprints.take().unwrap_or_else(|| {
                let reach = if is_launch { Vec::new() } else { task.command.operation.reach() };
                state
                    .results
                    .footprints
                    .intern(Footprints::collect(task.ids.len() as u32, |_, all| all.extend(&reach)))
            });
            Recorded {
                command: Command::clone(&task.command),
                footprints,
                costs: task.costs.clone(),
                finished,
                overwrote: task.overwrote,
            }
        };
        let mut recording = Recording::new(self.commands.iter().map(record).collect());
        recording.trace = self.tracer.take().unwrap_or_default().trace;
        recording.buffers = std::mem::take(&mut self.buffers);
        recording.queues = self.queues.iter().map(|queue| queue.device).collect();
        recording.asked_about_devices = self.asked_about_devices;
        recording.unrepeatable =
            state.unrepeatable.or(faulted.then_some("its reference pass did not finish"));
        recording
    }
}

impl State {
    /// Lists the launches in `schedule`: the host's, then children by parent, group, work-item and call.
    fn number_launches(&mut self, commands: &[u32], schedule: &mut Schedule) -> Evidence {
        let is_launch = |&index: &u32| self.tasks[index as usize].is_launch();
        let mut order: Vec<(u32, Option<u32>)> =
            commands.iter().copied().filter(is_launch).map(|task| (task, None)).collect();
        let children = (0..self.tasks.len() as u32).filter(is_launch).filter_map(|index| {
            self.tasks[index as usize]
                .kin
                .parent
                .map(|parent| (parent.task, parent.group, parent.item, index))
        });
        let mut children: Vec<_> = children.collect();
        // Children come in long runs that are in order already.
        children.sort();
        let mut evidence = Evidence::default();
        schedule.launches.reserve_exact(order.len() + children.len());
        while let Some(&(index, parent)) = order.get(schedule.launches.len()) {
            let (task, number) = (&self.tasks[index as usize], schedule.launches.len() as u32);
            if task.enqueues {
                let own = children[children.partition_point(|child| child.0 < index)..].iter();
                order.extend(
                    own.take_while(|child| child.0 == index).map(|child| (child.3, Some(number))),
                );
            }
            evidence.flags.extend(self.awaited_groups(task).map(|ids| (number, ids)));
            schedule.launches.extend(self.launch_run(task, parent, schedule.makespan));
        }
        evidence.holdings.reserve_exact(self.tasks.len() * self.devices.len());
        for task in &self.tasks {
            let holding = |(at, device): (usize, &DeviceState)| {
                task.classes.get(at).map_or(Holding([0; 4]), |&class| device.units.need(class))
            };
            evidence.holdings.extend(self.devices.iter().enumerate().map(holding));
        }
        for (command, &index) in commands.iter().enumerate() {
            let task = &mut self.tasks[index as usize];
            evidence.firsts.push((!task.skipped()).then_some(task.ids.start));
            let descendants = task.kin.take_descendants();
            evidence
                .descendants
                .extend(descendants.map(|(ids, footprints)| (command, ids, Arc::new(footprints))));
        }
        evidence
    }

    fn awaited_groups(&self, child: &Task) -> Option<std::ops::Range<u32>> {
        let parent = child.kin.parent.filter(|_| child.runs_groups())?;
        let ids = self.tasks[parent.task as usize].ids.clone();
        match parent.wait {
            dovetail_model::WaitFlag::NoWait => None,
            dovetail_model::WaitFlag::Kernel => Some(ids),
            dovetail_model::WaitFlag::Group => {
                Some(ids.start + parent.group..ids.start + parent.group + 1)
            }
        }
    }

    fn launch_run(&self, task: &Task, parent: Option<u32>, makespan: Time) -> Option<LaunchRun> {
        let (shape, device) = (task.shape()?, task.home.device.index());
        let never_ran = task.start == Time::NEVER;
        let start = if never_ran { task.enqueue_time } else { task.start.min(makespan) };
        Some(LaunchRun {
            kernel: shape.kernel.clone(),
            range: shape.range,
            first: GroupId(task.ids.start),
            queue: task.queue(),
            parent,
            enqueued: task.enqueue_time,
            begun: task.begun.min(start),
            start,
            end: if task.remaining > 0 && !never_ran { makespan } else { task.end.max(start) },
            groups_per_unit: self.devices[device].units.per_unit(task.classes[device]),
            instructions: task.instructions,
            traffic: task.traffic,
            group_names: task.command.operation.group_names().cloned(),
        })
    }
}
