//! Hands each event and each decision to the parts that it concerns.

use dovetail_model::GroupId;

use super::{RUNS_IN_SLICES, Simulation};
use crate::command::Operation;
use crate::decision::Dispatch;
use crate::error::{LimitError, RunError};
use crate::examination;
use crate::recording::Recording;
use crate::runtime::address_space::AddressSpace;
use crate::runtime::clock::{Event, Step};
use crate::runtime::execution::{Next, Progress};
use crate::runtime::hardware::Need;
use crate::runtime::ids::{ResidentId, ResourceId, TaskId};
use crate::runtime::resource::Waiter;
use crate::runtime::scheduler::{
    Resident, Scheduler, check_dispatch, check_preemption, check_restart,
};

impl Simulation {
    /// Does all that is due now, short of asking the policy. True if any task may have taken a step.
    #[inline(always)]
    pub fn catch_up(&mut self) -> Result<bool, RunError> {
        let mut tasks_have_moved = false;
        loop {
            while let Some(advance) = self.scheduler.advance() {
                tasks_have_moved = true;
                let task = &self.scheduler.commands[advance.task];
                if advance.launch_finished {
                    self.results.keep_launch(advance.task, task.ids.len() as u32);
                }
                if advance.child_completed {
                    self.device_queues.free_record(advance.task, task);
                }
            }
            match self.scheduler.clock.take_due() {
                Some(event) => self.handle(event)?,
                None => return Ok(tasks_have_moved),
            }
        }
    }

    #[inline(always)]
    fn handle(&mut self, event: Event) -> Result<(), RunError> {
        let Scheduler { clock, commands, residents, .. } = &mut self.scheduler;
        match event {
            Event::Resident(id, _) if !residents.is_current(id) => {}
            Event::Resident(id, Step::Slice) => return self.run_slice(id),
            Event::Resident(id, Step::Draw) => self.hardware.draw(id, residents[id].unit, clock),
            Event::Resident(id, Step::Elapsed) => return self.slice_elapsed(id),
            Event::Resident(id, step @ (Step::End | Step::Leave)) => {
                if matches!(step, Step::Leave) || self.scheduler.end(id) {
                    self.leave(id);
                }
            }
            Event::Served(resource) => return self.serve_waiters(resource),
            Event::Signal(node) => self.scheduler.signal_arrives(node),
            Event::Launched(task) => self.arrive(task),
            Event::Opened(task) => self.scheduler.open(task),
            Event::Released(task) => self.scheduler.release(task),
            Event::Copying(task, demand) => {
                self.hardware.start_copy(task, commands.device_of(task), demand, clock)
            }
            Event::Reserve(device, part) => self.hardware.reserve_memory(device, part, clock),
            Event::Transferred(task) => {
                if self.hardware.has_copied(task, commands.device_of(task), clock) {
                    self.end_transfer(task);
                }
            }
            Event::Visible(application) => {
                let space = &mut self.spaces[application as usize];
                space.stores.arrive(&mut space.memory);
                space.spinners.wake(&space.memory, clock);
            }
            Event::Timer => self.scheduler.timer_rings(),
        }
        Ok(())
    }

    #[inline]
    pub fn dispatch(&mut self, dispatch: Dispatch) -> Result<(), RunError> {
        check_dispatch(&self.scheduler, dispatch)?;
        self.dispatch_legal(dispatch)
    }

    #[inline(always)]
    pub fn dispatch_legal(&mut self, dispatch: Dispatch) -> Result<(), RunError> {
        match self.scheduler.dispatch_plainly(dispatch) {
            Some(started) => self.run_first_slice(started),
            None => self.scheduler.dispatch(dispatch).map_or(Ok(()), |id| self.run_slice(id)),
        }
    }

    /// Takes `group` off its unit. True if it has got further since it took its slot.
    pub fn preempt(&mut self, group: GroupId) -> Result<bool, RunError> {
        let (id, start) = check_preemption(&mut self.scheduler, group)?;
        let (progress, need) = self.withdraw(id)?;
        let got_further = start < self.now() && !matches!(progress.next, Next::Park(..));
        self.saved.insert(group, (progress, need));
        self.scheduler.preempt(id, false);
        Ok(got_further)
    }

    /// Takes `group` off its unit, to run again from its start, if `reference` allows that.
    pub fn kill(&mut self, group: GroupId, reference: &Recording) -> Result<(), RunError> {
        let (id, _) = check_preemption(&mut self.scheduler, group)?;
        if let Some(assumption) = check_restart(&self.scheduler, reference, group)? {
            self.remarks.note(format!(
                "The policy kills groups whose accesses are not known. `{assumption}` says that they are safe to restart, and nothing has checked that."
            ));
        }
        self.withdraw(id)?;
        if !self.spaces[self.owner(self.scheduler.residents[id].task)].replays {
            self.killed.insert(group);
        }
        self.scheduler.preempt(id, true);
        Ok(())
    }

    /// Stops a running resident, and gives where it stands.
    fn withdraw(&mut self, id: ResidentId) -> Result<(Progress, Need), LimitError> {
        // Each takes as much room in the schedule as a group.
        let (count, most) = (self.scheduler.timeline.parts() as u64, self.options.limits.groups);
        LimitError::check("the number of parts of preempted groups", count, "groups", most)?;
        let Resident { task, unit, .. } = self.scheduler.residents[id];
        let need = self.hardware.withdraw(id, unit, &mut self.scheduler.clock);
        let space = &mut self.spaces[self.scheduler.commands[task].application()];
        let progress = space.execution.take(id);
        if let Next::Park(_, watch) = &progress.next {
            space.spinners.remove(id, watch);
        }
        Ok((progress, need))
    }

    #[inline(never)]
    fn arrive(&mut self, id: TaskId) {
        let commands = &self.scheduler.commands;
        // A child reaches no more than the host's launch above it.
        let root = commands[id].parent.map_or(id, |parent| parent.root);
        let mut buffers = commands[root].shape().into_iter().flat_map(|shape| &shape.buffers);
        let space = &self.spaces[self.owner(id)];
        let watched = !space.replays && buffers.any(|it| space.memory[it.region.buffer].watched);
        self.scheduler.arrive(id, watched);
        if self.scheduler.commands[id].timed {
            self.remarks.cannot_repeat(RUNS_IN_SLICES);
        }
    }

    /// A transfer takes effect when it ends.
    #[inline(never)]
    fn end_transfer(&mut self, id: TaskId) {
        let Scheduler { clock, commands, .. } = &mut self.scheduler;
        let (command, application) = (commands[id].command.clone(), commands[id].application());
        let AddressSpace { memory, spinners, numbering, replays, .. } =
            &mut self.spaces[application];
        match &command.operation {
            _ if *replays => {}
            Operation::Write { to, bytes } => to.scatter(memory, bytes),
            Operation::Read { from } => self.results.keep_read(id, from.gather(memory)),
            Operation::Copy { from, to } => {
                let bytes = from.gather(memory);
                to.scatter(memory, &bytes);
            }
            Operation::Fill { to, pattern } => {
                to.fill(memory, pattern);
            }
            Operation::Launch(_) | Operation::Marker | Operation::Barrier => {}
        }
        if let Some(to) = command.operation.areas().1 {
            if let Some(own) =
                self.options.examination.as_ref().filter(|_| memory[to.buffer].watched)
            {
                own.note(examination::Event::Transferred(commands[id].ids.start));
            }
            self.hardware.transferred(
                commands.device_of(id),
                numbering.buffer(to.buffer),
                &to.spans,
                matches!(command.operation, Operation::Write { .. }),
            );
            spinners.note_transfer((application, to.buffer), commands, memory, &mut self.remarks);
            spinners.wake(memory, clock);
        }
        self.scheduler.end_transfer(id);
    }

    fn serve_waiters(&mut self, resource: ResourceId) -> Result<(), RunError> {
        if self.hardware.ring(resource, self.now()) {
            while let Some(waiter) = self.hardware.take_served_waiter(resource) {
                match waiter {
                    Waiter::Resident(id) => self.slice_elapsed(id)?,
                    Waiter::Transfer(task) => self.end_transfer(task),
                }
            }
            self.hardware.rearm(resource, &mut self.scheduler.clock);
        }
        Ok(())
    }

    /// The resident's slice has taken its own time, and it goes on unless a resource is behind.
    #[inline(always)]
    fn slice_elapsed(&mut self, id: ResidentId) -> Result<(), RunError> {
        if !self.hardware.has_served(
            id,
            self.scheduler.residents[id].unit,
            &mut self.scheduler.clock,
        ) {
            return Ok(());
        }
        let application = self.owner(self.scheduler.residents[id].task);
        let AddressSpace { memory, execution, spinners, .. } = &mut self.spaces[application];
        match execution.next(id) {
            Next::End if self.scheduler.end(id) => self.leave_at_once(id),
            Next::End => {}
            Next::Park(_, watch) if !watch.changed(memory) => spinners.park(id, watch, memory),
            Next::Control(control, _) if !self.scheduler.pass_control(id, *control) => {}
            _ => return self.run_counted_slice(id),
        }
        Ok(())
    }

    /// [`Simulation::leave`] for a caller that is not worth a copy of it.
    #[inline(never)]
    fn leave_at_once(&mut self, id: ResidentId) {
        self.leave(id);
    }

    #[inline(always)]
    fn leave(&mut self, id: ResidentId) {
        let Some(exit) = self.scheduler.leave(id) else { return };
        if exit.is_last {
            self.device_queues.free_record(exit.task, &self.scheduler.commands[exit.task]);
        }
        self.groups_ended += 1;
        if self.groups_ended.is_multiple_of(256) {
            self.report_progress();
        }
    }
}
