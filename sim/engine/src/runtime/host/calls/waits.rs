//! The calls that hold a host up: waits, polls and sleeps.

use dovetail_model::{CommandId, QueueId, Time};

use super::{Attention, Calls, Result};
use crate::command::Origin;
use crate::device::Device;
use crate::runtime::deadlock::deadlock_report;
use crate::runtime::event_loop::Wait;
use crate::runtime::host::order::Predecessors;
use crate::runtime::ids::TaskId;
use crate::runtime::scheduler::Stage;

/// Polls in a row at one instant after which the host counts as waiting for the next event.
const PATIENCE: u32 = 64;
/// Polls in a row, with nothing under way, after which it counts as waiting for ever.
const MOST_IDLE_POLLS: u32 = 100_000;

impl Calls {
    /// Holds a call up until the commands `after` are complete, which orders nothing. False if they
    /// cannot be, since they need something more of the host.
    pub(super) fn wait_before(&mut self, after: &[CommandId]) -> Result<bool> {
        self.driver.graphs.close();
        self.attention.has_launched = false;
        let (began, mut wake) = (self.turn.now(), Time::ZERO);
        for &earlier in after {
            let task = self.order.task(earlier)?;
            if !self.turn.wait_for(task, Time::ZERO)? {
                if self.attention.unset_user_events > 0 || !self.turn.wait_for(task, Time::NEVER)? {
                    return Ok(false);
                }
                wake = self.device_of(task).wait;
            }
        }
        let now = self.turn.now();
        self.turn.add_span("wait", began, now);
        self.turn.spend("wait", wake).map(|()| true)
    }

    /// Holds a call up while its queue is full, unless only the host can let that go on.
    pub(super) fn wait_for_room(&mut self, queue: QueueId, room: u32) -> Result {
        if let Some(oldest) = self.backlog.oldest_if_full(queue, room)
            && self.turn.scheduler.commands[oldest].stage != Stage::Complete
            && self.attention.unset_user_events == 0
        {
            let began = self.turn.now();
            self.turn.wait_for(oldest, Time::NEVER)?;
            let now = self.turn.now();
            self.turn.add_span("enqueue", began, now);
        }
        Ok(())
    }

    fn device_of(&self, task: TaskId) -> &Device {
        let scheduler = &self.turn.scheduler;
        &scheduler.devices[scheduler.commands.device_of(task).index()]
    }

    /// Blocks until `events` are complete, and gives the status of one that failed, or 0.
    pub fn wait(&mut self, events: &[CommandId]) -> Result<i32> {
        let tasks =
            events.iter().map(|&event| self.order.task(event)).collect::<Result<Vec<_>, _>>()?;
        self.log(|tracer| tracer.wait(events));
        let mut after: Predecessors =
            events.iter().copied().filter(|&event| self.order.see(event)).collect();
        if let Some(&first) = after.first() {
            // All that the host does from now on is ordered after these events.
            let home = self.turn.scheduler.commands[self.order.task(first)?].home;
            after.extend(self.order.begin_wait());
            let task = self.add_marker(Origin::HostWait, after, home);
            self.turn.scheduler.commands.release(task, 0);
            self.attention.has_waited = true;
            let is_staged = self.attention.staged_write.take().is_some_and(|it| events == [it]);
            let may_drop = (self.drops_waits() || is_staged)
                && self.attention.unset_user_events == 0
                && !self.attention.any_failure;
            if !may_drop {
                self.block(true)?;
            }
        }
        let status =
            tasks.iter().map(|&task| self.turn.scheduler.commands[task].status).min().unwrap_or(0);
        if status < 0 {
            self.order.forgive();
        }
        Ok(status)
    }

    /// Blocks until all commands of `queue` are complete, failed or not.
    pub fn finish(&mut self, queue: QueueId) -> Result {
        let events = self.order.queue(queue)?.unfinished();
        self.wait(&events).map(drop)
    }

    /// Makes the host's last wait, if it has not been made yet. Where all has ended, that takes time
    /// only if it `is_call`, and not a wait that was put off.
    fn block(&mut self, is_call: bool) -> Result {
        self.driver.graphs.close();
        let Some(wait) = self.order.last_wait().filter(|&wait| self.order.see(wait)) else {
            return Ok(());
        };
        let (task, began) = (self.order.task(wait)?, self.turn.now());
        self.attention.has_launched = false;
        let is_late = self.turn.wait_for(task, Time::ZERO)?;
        if !is_late && !self.turn.wait_for(task, Time::NEVER)? {
            return Err(deadlock_report(&self.turn, Some(task)));
        }
        let (now, device) = (self.turn.now(), self.device_of(task));
        // A measured host's time to wake up is part of its time before its next command.
        let delay = match self.order.reference().measured_costs(wait) {
            None if !is_late => device.wait,
            None if is_call => device.wait.scaled(device.late_wait_cost),
            _ => Time::ZERO,
        };
        if !is_late || delay > Time::ZERO {
            self.turn.add_span("wait", began, now);
            self.turn.spend("wait", delay)?;
        }
        self.free_buffers();
        Ok(())
    }

    /// The host looks at data, so a wait that was put off must be made.
    pub fn observe(&mut self) -> Result {
        self.log(|tracer| tracer.observe());
        (self.attention.has_waited, self.attention.has_looked) = (false, true);
        self.block(false)?;
        self.turn.spend("wait", Time::ZERO)
    }

    /// The host looks at something that changes by itself. A loop that does only that waits for the
    /// next event, since no time would pass otherwise.
    pub fn poll(&mut self) -> Result {
        self.observe()?;
        let (turn, Attention { idle_polls, last_poll, .. }) = (&mut self.turn, &mut self.attention);
        turn.remarks.cannot_repeat("its host program polls");
        let now = turn.now();
        if last_poll.replace(now) != Some(now) && turn.scheduler.clock.next_time().is_some() {
            *idle_polls = 0;
            return Ok(());
        }
        *idle_polls += 1;
        if *idle_polls <= PATIENCE {
            return Ok(());
        }
        turn.wait(Wait::Decisions)?;
        let mut tasks = turn.scheduler.commands.tasks().iter();
        // What another host does may let this one's groups run.
        let next_turn = (turn.next_turn != Time::NEVER).then(|| turn.next_turn.max(now + Time(1)));
        match turn.scheduler.clock.next_time().into_iter().chain(next_turn).min() {
            Some(next) => turn.spend("wait", next - now)?,
            None if *idle_polls > MOST_IDLE_POLLS
                && tasks.any(|it| !matches!(it.stage, Stage::Void | Stage::Complete)) =>
            {
                return Err(deadlock_report(turn, None));
            }
            None => return Ok(()),
        }
        (*idle_polls, *last_poll) = (PATIENCE, Some(turn.now()));
        Ok(())
    }

    /// The host does something else for `duration`, having handed over what it has enqueued.
    pub fn sleep(&mut self, duration: Time) -> Result {
        self.log(|tracer| tracer.sleep(duration));
        if duration > Time::ZERO {
            self.attention.has_launched = false;
            self.driver.graphs.close();
        }
        self.turn.spend("sleep", duration)
    }

    /// The host program has ended: runs all that is left.
    pub fn drain(&mut self) -> Result {
        let (commands, now) = (self.order.tasks().len(), self.turn.now());
        if commands < self.order.reference().commands.len() {
            self.order.depart(&mut self.turn.scheduler);
        }
        self.turn.scheduler.timeline.extend_to(now);
        self.summary.ended = now;
        if self.seat.is_alone {
            self.turn.wait(Wait::Until { deadline: Time::NEVER, task: None })?;
        }
        // The last command mostly follows all others, so one wait is enough.
        for &task in self.order.tasks().iter().rev() {
            let stage = self.turn.scheduler.commands[task].stage;
            if (Stage::Enqueued..Stage::Complete).contains(&stage)
                && (self.seat.is_alone || !self.turn.wait_for(task, Time::NEVER)?)
            {
                return Err(deadlock_report(&self.turn, None));
            }
        }
        self.buffers.free(commands, &mut self.turn);
        Ok(())
    }
}
