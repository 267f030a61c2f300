//! The host's time: blocking, polling and sleeping.

use dovetail_model::{CommandId, Error, QueueId, Result, Time};
use smallvec::SmallVec;

use super::Runtime;
use crate::command::{Operation, Origin};
use crate::pass::HostWaits;
use crate::schedule::HostSpan;

/// Polls in a row, with nothing under way, after which the host counts as waiting for ever.
const MOST_IDLE_POLLS: u32 = 100_000;

impl Runtime {
    /// Blocks until `events` are complete, and gives the status of one that failed, or 0.
    pub fn wait(&mut self, events: &[CommandId]) -> Result<i32> {
        let tasks = events.iter().map(|&event| self.task(event)).collect::<Result<Vec<_>>>()?;
        self.log(|tracer| tracer.wait(events));
        if self.learn_of(events) {
            self.looked = false;
            let may_drop = self.state.options.host_waits == HostWaits::Needed
                && self.unset_user_events == 0
                && !self.any_failure;
            if !may_drop {
                self.graphs.close();
                self.block()?;
            }
        }
        let status =
            tasks.iter().map(|&task| self.state.tasks[task as usize].status).min().unwrap_or(0);
        if status < 0 {
            self.forgiven = self.commands.len() as u32;
        }
        Ok(status)
    }

    /// Blocks until all commands of `queue` are complete, failed or not.
    pub fn finish(&mut self, queue: QueueId) -> Result<()> {
        let queue = self.queues.get_mut(queue.index());
        let events = queue.ok_or_else(|| Error::input("there is no such queue"))?.unfinished();
        self.wait(&events).map(drop)
    }

    /// Orders all that the host does from now on after `events`. False if it was already.
    pub fn learn_of(&mut self, events: &[CommandId]) -> bool {
        let is_news = |event: &CommandId| {
            !std::mem::replace(
                &mut self.state.tasks[self.commands[event.index()] as usize].seen,
                true,
            )
        };
        let mut after: SmallVec<[CommandId; 2]> = events.iter().copied().filter(is_news).collect();
        if after.is_empty() {
            return false;
        }
        let home = self.state.tasks[self.commands[after[0].index()] as usize].home;
        after.extend(self.last_wait.replace(CommandId(self.commands.len() as u32)));
        let index = self.add_command(Origin::HostWait, Operation::Marker, after, &[]);
        let task = &mut self.state.tasks[index as usize];
        (task.enqueued, task.home) = (true, home);
        true
    }

    /// Makes the host's last wait, if it has not been made yet.
    fn block(&mut self) -> Result<()> {
        let Some(index) = self.last_wait.map(|wait| self.commands[wait.index()]) else {
            return Ok(());
        };
        if std::mem::replace(&mut self.state.tasks[index as usize].seen, true) {
            return Ok(());
        }
        let began = self.state.now;
        let had_to_wait = !self.run(Time::ZERO, index)?;
        if had_to_wait {
            if !self.run(Time::NEVER, index)? {
                return Err(self.state.deadlock_report(Some(index)));
            }
            self.add_span("wait", began, self.state.now);
            let home = self.state.tasks[index as usize].home;
            self.spend("wait", self.state.specs[home.device.index()].wait)?;
        }
        self.free_dead_buffers();
        Ok(())
    }

    fn run(&mut self, deadline: Time, until_complete: u32) -> Result<bool> {
        self.state.run(&mut *self.policy, deadline, &|state| {
            state.tasks[until_complete as usize].complete
        })
    }

    /// The host looks at data, so a wait that was put off must be made.
    pub fn observe(&mut self) -> Result<()> {
        self.log(|tracer| tracer.observe());
        (self.looked, self.has_observed) = (true, true);
        self.graphs.close();
        self.block()?;
        self.spend("wait", Time::ZERO)
    }

    /// The host looks at something that changes by itself. A loop that does only that waits for the
    /// next event, since no time would pass otherwise.
    pub fn poll(&mut self) -> Result<()> {
        self.observe()?;
        self.state.unrepeatable.get_or_insert("its host program polls");
        let now = self.state.now;
        if self.last_poll.replace(now) != Some(now) && self.state.events.next_time().is_some() {
            self.idle_polls = 0;
            return Ok(());
        }
        self.idle_polls += 1;
        const PATIENCE: u32 = 64;
        if self.idle_polls > PATIENCE {
            self.state.consult(&mut *self.policy)?;
            match self.state.events.next_time() {
                Some(next) => self.spend("wait", next - now)?,
                None if self.idle_polls > MOST_IDLE_POLLS
                    && self.state.tasks.iter().any(|t| !t.complete && !t.void) =>
                {
                    return Err(self.state.deadlock_report(None));
                }
                None => return Ok(()),
            }
            (self.idle_polls, self.last_poll) = (PATIENCE, Some(self.state.now));
        }
        Ok(())
    }

    /// The host does something else for `duration`, having handed over what it has enqueued.
    pub fn sleep(&mut self, duration: Time) -> Result<()> {
        self.log(|tracer| tracer.sleep(duration));
        if duration > Time::ZERO {
            self.graphs.close();
        }
        self.spend("sleep", duration)
    }

    /// Lets `duration` of the host's time pass, and the devices work meanwhile.
    pub fn spend(&mut self, activity: &'static str, duration: Time) -> Result<()> {
        let (began, end) = (self.state.now, self.state.now + duration);
        if end == Time::NEVER {
            return Err(Error::input("simulated time has run out, at about 213 days"));
        }
        self.add_span(activity, began, end);
        self.state.run(&mut *self.policy, end, &|_| false).map(drop)
    }

    fn add_span(&mut self, activity: &'static str, start: Time, end: Time) {
        match self.state.schedule.host.last_mut() {
            _ if start == end => {}
            Some(last) if last.activity == activity && last.end == start => last.end = end,
            _ => self.state.schedule.host.push(HostSpan { activity, start, end }),
        }
    }

    /// The host program has ended: runs all that is left.
    pub fn drain(&mut self) -> Result<()> {
        if self.commands.len() < self.state.reference.commands.len() {
            self.depart();
        }
        self.state.schedule.makespan = self.state.now;
        self.state.run(&mut *self.policy, Time::NEVER, &|_| false)?;
        let stuck = |&&task: &&u32| {
            let task = &self.state.tasks[task as usize];
            task.enqueued && !task.complete
        };
        if self.commands.iter().any(|task| stuck(&task)) {
            return Err(self.state.deadlock_report(None));
        }
        self.complete_commands = self.commands.len();
        self.free_dead_buffers();
        Ok(())
    }
}
