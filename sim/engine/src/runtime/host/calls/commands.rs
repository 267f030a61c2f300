//! The calls that add a command or set an event.

use dovetail_model::trace::Handling;
use dovetail_model::{CommandId, QueueId};

use super::{Calls, Result};
use crate::command::{Command, Operation, Origin};
use crate::device::SubDevice;
use crate::error::{CallError, LimitError};
use crate::runtime::address_space::AddressSpace;
use crate::runtime::host::checks::{check_launch, check_reach, check_sizes};
use crate::runtime::host::driver::Submitted;
use crate::runtime::host::order::Predecessors;
use crate::runtime::scheduler::{Issue, RuleId, Stage};
use crate::runtime::simulation::Simulation;

impl Calls {
    pub fn enqueue(
        &mut self,
        queue: QueueId,
        (operation, handling): (Operation, Handling),
        wait_list: &[CommandId],
    ) -> Result<CommandId> {
        let home = self.order.queue(queue)?.device;
        self.check(home, &operation, wait_list)?;
        let id = self.order.next_id();
        if let Some(tracer) = &mut self.tracer {
            tracer.issue(id, Some(queue), (&operation, handling), wait_list, &self.place);
        }
        let was_needless = std::mem::take(&mut self.attention.has_waited);
        self.summary.needless_waits += u64::from(was_needless && !self.drops_waits());
        let after = self.order.append(queue, &operation, wait_list);
        let (number, is_launch) = (self.launches, operation.shape().is_some());
        let rule =
            if is_launch { self.turn.scheduler.rules.of_launch(number) } else { RuleId::OTHERS };
        let (target, own) = ((queue, home.device), operation.clone());
        let device = &self.turn.scheduler.devices[home.device.index()];
        let waits_first =
            handling == Handling::PageableBlocking && device.pageable_gbps.is_finite();
        let is_unbounded =
            self.order.reference().prequeued || self.turn.scheduler.rules[rule].in_graph;
        let room = if is_unbounded { u32::MAX } else { device.pending_commands };
        self.attention.staged_write = (waits_first && self.wait_before(&after)?).then_some(id);
        self.wait_for_room(queue, room)?;
        // The busy time counts from the call of the first launch after a wait.
        if is_launch && !std::mem::replace(&mut self.attention.has_launched, true) {
            self.turn.close_span();
        }
        let Submitted { operation: built, local_bytes, earliest_arrival, route } =
            match self.order.reference().measured_costs(id) {
                _ if self.order.reference().prequeued => Submitted::beforehand(own),
                Some(costs) => {
                    self.driver.submit_measured(target, (own, costs), rule, &mut self.turn)?
                }
                None => self.driver.submit(target, (own, handling), rule, &mut self.turn)?,
            };
        let built = match &self.turn.options.examination {
            Some(examination) => examination.examine(id, built),
            None => built,
        };
        let command =
            Command { origin: Origin::Queue(queue), operation, after, place: self.place.clone() };
        let Simulation { scheduler, spaces, .. } = &mut *self.turn;
        let AddressSpace { stores, memory, numbering, .. } = &mut spaces[self.seat.application()];
        let issue = Issue {
            home,
            application: numbering.application,
            number,
            rule,
            earliest_arrival,
            route,
        };
        let task = self.order.add(command, Some(built), wait_list, issue, scheduler);
        scheduler.commands.note_previous(task, self.order.tasks());
        scheduler.commands.release(task, 0);
        scheduler.prepare_launch(task, local_bytes);
        stores.watch_arguments((task, &scheduler.commands[task]), memory);
        self.backlog.add(queue, task, room);
        self.launches += u32::from(is_launch);
        self.attention.idle_polls = 0;
        Ok(id)
    }

    /// Refuses what the device must refuse, and what is past the limits.
    fn check(&mut self, home: SubDevice, operation: &Operation, wait_list: &[CommandId]) -> Result {
        let Simulation { scheduler, results, options, .. } = &mut *self.turn;
        wait_list.iter().try_for_each(|&event| self.order.task(event).map(drop))?;
        // A profiler's commands take less memory, and were counted when they were read.
        if self.order.reference().measured_costs(self.order.next_id()).is_none() {
            LimitError::check(
                "the number of commands",
                self.commands + 1,
                "launches",
                options.limits.launches,
            )?;
        }
        let groups = scheduler.commands.groups_enqueued().saturating_add(operation.nodes());
        LimitError::check_groups(groups, &options.limits)?;
        check_launch(operation, &scheduler.devices[home.device.index()])?;
        // A replay has no values, and records nothing.
        if !self.seat.replays {
            check_reach(operation, &self.buffers)?;
            check_sizes(operation)?;
            results.expect_groups(operation.nodes())?;
        }
        self.commands += 1;
        Ok(())
    }

    pub fn user_event(&mut self) -> Result<CommandId> {
        self.check(self.whole(0), &Operation::Marker, &[])?;
        let event = self.order.next_id();
        if let Some(tracer) = &mut self.tracer {
            tracer.issue(event, None, (&Operation::Marker, Handling::Plain), &[], &self.place);
        }
        self.attention.unset_user_events += 1;
        self.add_marker(Origin::UserEvent, Predecessors::new(), self.whole(0));
        Ok(event)
    }

    pub fn set_user_event(&mut self, event: CommandId, status: i32) -> Result {
        let id = self.order.task(event)?;
        let task = &self.turn.scheduler.commands[id];
        if task.command.origin != Origin::UserEvent || task.stage != Stage::Unissued || status > 0 {
            return Err(CallError::CannotSetEvent.into());
        }
        self.observe()?;
        self.log(|tracer| tracer.set_event(event, status));
        self.attention.unset_user_events -= 1;
        self.attention.any_failure |= status < 0;
        self.attention.idle_polls = 0;
        // All that the host has waited for comes before whatever waits for this event.
        let commands = &mut self.turn.scheduler.commands;
        commands.update(
            id,
            Origin::UserEvent,
            Operation::Marker,
            self.order.last_wait().into_iter().collect(),
        );
        commands.release(id, status);
        Ok(())
    }
}
