//! Makes commands: checks them, pays for them, and matches them with the recording's.

use std::sync::Arc;

use dovetail_model::{CommandId, Error, Limits, QueueId, Result};
use smallvec::SmallVec;

use super::Runtime;
use super::queue::Queue;
use crate::command::{Command, Operation, Origin};
use crate::device::SubDevice;
use crate::device::occupancy::{Holding, refusal};
use crate::pass::HostWaits;
use crate::policy::Mechanism;
use crate::runtime::State;
use crate::runtime::commands::Admission;
use crate::runtime::task::Bond;

impl Runtime {
    pub fn add_queue(&mut self, device: SubDevice, out_of_order: bool) -> Result<QueueId> {
        let fits = |spec: &crate::Device| {
            device.units > 0 && device.first_unit.saturating_add(device.units) <= spec.units
        };
        if !self.state.specs.get(device.device.index()).is_some_and(fits) {
            return Err(Error::input(format!(
                "the run has no device {}; add a --device",
                device.device
            )));
        }
        let is_whole = device.units == self.state.specs[device.device.index()].units;
        self.asked_about_devices |= !is_whole || device.device.0 > 0;
        self.log(|tracer| tracer.queue(device, out_of_order));
        self.queues.push(Queue::new(device, out_of_order));
        self.state.queues.push(Admission::new(self.state.plan.window));
        Ok(QueueId(self.queues.len() as u32 - 1))
    }

    pub fn enqueue(
        &mut self,
        id: QueueId,
        mut operation: Operation,
        wait_list: &[CommandId],
    ) -> Result<CommandId> {
        let device = self
            .queues
            .get(id.index())
            .ok_or_else(|| Error::input("there is no such queue"))?
            .device;
        self.check(device, &operation, wait_list)?;
        let command = CommandId(self.commands.len() as u32);
        if let Some(tracer) = &mut self.tracer {
            tracer.issue(command, Some(id), &operation, wait_list, &self.place);
        }
        let was_needless = !std::mem::replace(&mut self.looked, true);
        self.needless_waits +=
            u64::from(was_needless && self.state.options.host_waits == HostWaits::Keep);
        let after = self.queues[id.index()].append(command, &operation, wait_list, self.last_wait);
        let original = operation.clone();
        let local_bytes = self.pay_for(id, device, &mut operation)?;
        let index = self.add_command(Origin::Queue(id), original, after, wait_list);
        let state = &mut self.state;
        let task = &mut state.tasks[index as usize];
        Arc::make_mut(&mut task.command).operation = operation;
        (task.home, task.enqueued) = (device, true);
        if task.is_launch() {
            task.number = self.launches;
            self.launches += 1;
            state.prepare_launch(index, local_bytes);
        }
        if self.departed && state.plan.graph.is_some() {
            state.gate_by_arguments(index, &self.commands);
        }
        self.idle_polls = 0;
        Ok(command)
    }

    /// Refuses what the device must refuse, and what is past the limits.
    fn check(
        &mut self,
        device: SubDevice,
        operation: &Operation,
        wait_list: &[CommandId],
    ) -> Result<()> {
        let (state, limits) = (&self.state, self.state.options.limits);
        wait_list.iter().try_for_each(|&event| self.task(event).map(drop))?;
        if self.enqueued >= limits.launches {
            return Err(Error::Input(Limits::refusal(
                "the number of commands",
                "launches",
                limits.launches,
            )));
        }
        if state.groups_enqueued.saturating_add(operation.nodes()) > crate::most_groups(&limits) {
            return Err(crate::too_many_groups(&limits));
        }
        if let Some(cause) =
            operation.shape().and_then(|shape| refusal(&state.specs[device.device.index()], shape))
        {
            return Err(Error::input(format!("cannot launch `{}`: {cause}", operation.name())));
        }
        for access in operation.reach().iter().filter(|_| !state.options.replay) {
            self.check_alive(access.buffer)?;
            let buffer = &self.buffers[access.buffer.index()];
            if access.span.end() > buffer.len {
                return Err(Error::input(format!(
                    "the {} reaches past the end of `{}`",
                    operation.name(),
                    buffer.name
                )));
            }
        }
        let sizes_agree = match operation {
            Operation::Write { to, bytes } => to.bytes() == bytes.len() as u64,
            Operation::Copy { from, to } => from.bytes() == to.bytes(),
            Operation::Fill { pattern, .. } => !pattern.is_empty(),
            _ => true,
        };
        self.enqueued += 1;
        self.state.expect_groups(operation.nodes())?;
        if sizes_agree {
            Ok(())
        } else {
            Err(Error::input(format!("the two sides of the {} differ in size", operation.name())))
        }
    }

    /// Spends the host's time on enqueuing, compiling and analysing. Gives the local memory that a
    /// launch's build takes, and makes `operation` that build.
    fn pay_for(
        &mut self,
        queue: QueueId,
        device: SubDevice,
        operation: &mut Operation,
    ) -> Result<u64> {
        if self.state.reference.is_table() {
            return Ok(0);
        }
        let specs = self.state.specs.clone();
        let spec = &specs[device.device.index()];
        let time = match self.state.plan.mechanism {
            Mechanism::GraphLaunch => self.graphs.add(spec, queue, operation),
            _ => spec.enqueue,
        };
        self.spend("enqueue", time)?;
        let Operation::Launch(work) = operation else { return Ok(0) };
        let shape = work.shape();
        let build = self.state.devices[device.device.index()].kernel_cache.build_for(spec, shape);
        if build.hit {
            self.kernel_cache.hits += 1;
        } else {
            self.kernel_cache.misses += 1;
            self.kernel_cache.compile_time += spec.compile;
            self.spend("compile", spec.compile)?;
        }
        if self.state.graph.analysed {
            self.spend(
                "analyse",
                spec.analysis_launch + spec.analysis_group.scaled(shape.range.groups() as f64),
            )?;
        }
        if shape.sized.iter().zip(&build.sizes).any(|(needed, &built)| built < needed.bytes) {
            let sizes: Vec<u32> =
                shape.sized.iter().zip(&build.sizes).map(|(a, &b)| a.bytes.min(b)).collect();
            *work = work.compiled_for(&sizes);
            self.state
                .unrepeatable
                .get_or_insert("a kernel runs with less memory than it asked for");
        }
        Ok(build.local_bytes)
    }

    /// Adds the host's next command, as the recording's if it is what that predicts.
    pub(super) fn add_command(
        &mut self,
        origin: Origin,
        operation: Operation,
        after: SmallVec<[CommandId; 2]>,
        wait_list: &[CommandId],
    ) -> u32 {
        let command = Command { origin, operation, after, place: self.place.clone() };
        let expected = self
            .state
            .reference
            .commands
            .get(self.commands.len())
            .map(|recorded| &recorded.command);
        let same = |expected: &Command| {
            expected.origin == origin
                && (origin == Origin::UserEvent || expected.after == command.after)
                && expected.operation.same_as(&command.operation)
        };
        if !self.state.options.replay && !expected.is_some_and(same) {
            self.depart();
        }
        let after = command.after.clone();
        let index = if self.departed {
            self.state.add_task(Arc::new(command))
        } else {
            let predicted = Arc::make_mut(&mut self.state.tasks[self.commands.len()].command);
            (predicted.after, predicted.operation) = (command.after, command.operation);
            self.commands.len() as u32
        };
        for earlier in after {
            let task = self.commands[earlier.index()];
            let spared = earlier.0 < self.forgiven
                && self.state.tasks[task as usize].status < 0
                && !wait_list.contains(&earlier);
            // Groups wait in their slots only for their own queue, or they would starve the others.
            let other = self.state.tasks[task as usize].command.origin;
            if self.state.plan.mechanism.offers_early()
                && matches!((origin, other), (Origin::Queue(a), Origin::Queue(b)) if a != b)
            {
                self.state.bind(task, index, Bond::Gate);
            }
            self.state.bind(
                task,
                index,
                if origin == Origin::HostWait || spared { Bond::Order } else { Bond::Fate },
            );
        }
        self.commands.push(index);
        self.state.tasks[index as usize].enqueue_time = self.state.now;
        self.state.agenda.push_back(index);
        index
    }

    pub fn depart(&mut self) {
        if !std::mem::replace(&mut self.departed, true) {
            self.state.depart(self.commands.len());
        }
    }

    pub fn user_event(&mut self) -> Result<CommandId> {
        self.check(self.state.whole(0), &Operation::Marker, &[])?;
        let event = CommandId(self.commands.len() as u32);
        if let Some(tracer) = &mut self.tracer {
            tracer.issue(event, None, &Operation::Marker, &[], &self.place);
        }
        self.unset_user_events += 1;
        self.add_command(Origin::UserEvent, Operation::Marker, SmallVec::new(), &[]);
        Ok(event)
    }

    pub fn set_user_event(&mut self, event: CommandId, status: i32) -> Result<()> {
        let index = self.task(event)? as usize;
        let task = &self.state.tasks[index];
        if task.command.origin != Origin::UserEvent || task.enqueued || status > 0 {
            return Err(Error::input(
                "only a user event can be set, only once, and only to complete or to a negative code",
            ));
        }
        self.observe()?;
        self.log(|tracer| tracer.set_event(event, status));
        self.unset_user_events -= 1;
        self.any_failure |= status < 0;
        let task = &mut self.state.tasks[index];
        // All that the host has waited for comes before whatever waits for this event.
        Arc::make_mut(&mut task.command).after.extend(self.last_wait);
        (task.enqueued, task.status) = (true, status);
        self.state.agenda.push_back(index as u32);
        self.idle_polls = 0;
        Ok(())
    }
}

impl State {
    pub(in crate::runtime) fn whole(&self, device: usize) -> SubDevice {
        SubDevice {
            device: dovetail_model::DeviceId(device as u32),
            first_unit: 0,
            units: self.specs[device].units,
        }
    }

    /// Readies an enqueued launch whose groups take `local_bytes` each.
    pub(in crate::runtime) fn prepare_launch(&mut self, index: u32, local_bytes: u64) {
        let task = &mut self.tasks[index as usize];
        let Some(shape) = task.command.operation.shape() else { return };
        task.enqueues = shape.kernel.enqueues;
        for (device, spec) in self.devices.iter_mut().zip(&*self.specs) {
            task.classes.push(device.units.class(Holding::of_group(spec, shape, local_bytes)));
        }
        self.devices[task.home.device.index()].backlog += task.ids.len() as u64;
        self.groups_enqueued += task.ids.len() as u64;
        for argument in shape.buffers.iter().filter(|_| task.kin.parent.is_none()) {
            let buffer = &mut self.memory[argument.region.buffer];
            buffer.watched |= argument.polled;
            if buffer.watched {
                let key = (argument.region.buffer, task.home.device.index());
                self.spinners.users.entry(key).or_default().push(index);
            }
        }
    }
}
