//! Says who waits for what when nothing can go on, and what would cure it.

use std::collections::BTreeMap;

use dovetail_model::{Error, Fault, FaultKind, Region};

use super::slices::Next;
use super::spinning::Watch;
use super::task::Task;
use super::{Phase, State};
use crate::command::Origin;

/// Lines of one kind in a report.
const MOST_LINES: usize = 4;

#[derive(Default)]
struct Account {
    facts: Vec<String>,
    cures: Vec<String>,
}

impl Account {
    fn cure(&mut self, cure: &str) {
        if !self.cures.iter().any(|known| known == cure) {
            self.cures.push(cure.to_owned());
        }
    }

    fn some_of(&mut self, lines: impl Iterator<Item = String>, what: &str) {
        let mut lines = lines.fuse();
        self.facts.extend(lines.by_ref().take(MOST_LINES));
        match lines.count() {
            0 => {}
            more => self.facts.push(format!("... and {more} more {what}")),
        }
    }

    fn under(self, headline: String) -> String {
        let facts = self.facts.iter().map(|fact| format!("\n  - {fact}"));
        let cures = self.cures.iter().map(|cure| format!("\n  Cure: {cure}"));
        facts.chain(cures).fold(headline, |all, line| all + &line)
    }
}

impl State {
    /// The error for an empty event queue with work unfinished, while the host is in `wait`.
    pub(super) fn deadlock_report(&self, wait: Option<u32>) -> Error {
        let holds_slots = self.residents.len() > self.vacant.len();
        let offered: u64 = self.devices.iter().map(|device| device.offered).sum();
        if offered > 0 && !holds_slots {
            let message = format!(
                "at {} the policy leaves {offered} ready groups undispatched on idle devices",
                self.now
            );
            return Error::Schedule(message);
        }
        let account = self.account();
        let is_stuck = |task: &Task| task.open && task.remaining > 0 && !task.void;
        if account.facts.is_empty() && self.tasks.iter().any(is_stuck) {
            return Error::Schedule(format!(
                "at {} nothing is ready: the policy's graph has a cycle, or waits for a command that the host has not enqueued",
                self.now
            ));
        }
        let host = wait.map_or("the host waits for its queues to finish".to_owned(), |wait| {
            format!("{} cannot return", self.tasks[wait as usize].describe())
        });
        let spins = if self.spinners.parked.is_empty() {
            ""
        } else {
            "; a real driver would hang, or be reset by its watchdog"
        };
        let headline =
            format!("deadlock at {}: no progress is possible, and {host}{spins}", self.now);
        Fault::new(FaultKind::Deadlock, account.under(headline)).into()
    }

    pub(super) fn watchdog_report(&self, index: u32) -> Error {
        let task = &self.tasks[index as usize];
        let spec = &self.specs[task.home.device.index()];
        let mut account = self.account();
        let running =
            self.residents.iter().filter(|resident| resident.task == index).find_map(|resident| {
                match &resident.next {
                    Next::Resume(paused) => {
                        Some((resident.node - task.ids.start, paused.position()))
                    }
                    _ => None,
                }
            });
        account.facts.extend(
            running.map(|(group, position)| format!("group {group} is still running: {position}")),
        );
        account.cure("cut the work into shorter launches, or raise the device's watchdog_ns");
        let headline = format!(
            "watchdog at {}: {} has run for {}, so the driver resets {}",
            self.now,
            task.describe(),
            spec.watchdog,
            spec.name
        );
        Fault::new(FaultKind::Watchdog, account.under(headline)).into()
    }

    fn account(&self) -> Account {
        let mut account = Account::default();
        self.account_for_spinners(&mut account);
        self.account_for_user_events(&mut account);
        for (device, spec) in
            self.devices.iter().zip(&*self.specs).filter(|(_, spec)| spec.copy_engines == 0)
        {
            if let Some(&transfer) = device.link.waiting.front() {
                let transfer = self.tasks[transfer as usize].describe();
                account.facts.push(format!(
                    "{transfer} is ready, but {} cannot copy while it computes (copy_engines=0)",
                    spec.name
                ));
                account.cure("make the kernel wait on a user event, or on the transfer's event, instead of spinning");
            }
        }
        if !self.spinners.parked.is_empty()
            && let Some(task) = self.tasks.iter().find(|task| task.in_line)
        {
            account.facts.push(format!(
                "{} waits for room: the device's concurrent_kernels or the policy's window is full",
                task.describe()
            ));
        }
        account
    }

    fn account_for_spinners(&self, account: &mut Account) {
        let mut by_launch: BTreeMap<u32, Vec<(&Watch, u32)>> = BTreeMap::new();
        for (watch, slots) in &self.spinners.parked {
            for &slot in slots {
                by_launch
                    .entry(self.residents[slot as usize].task)
                    .or_default()
                    .push((watch, slot));
            }
        }
        account.some_of(
            by_launch.iter().map(|(&task, spinners)| self.describe_spinners(task, spinners)),
            "launches that spin",
        );
        let watches = || self.spinners.parked.keys();
        if watches().any(|watch| watch.polled.is_empty()) {
            account.cure("give the loop an exit that it can reach");
        }
        let polled: Vec<Region> =
            watches().flat_map(|watch| watch.polled.iter().copied()).take(256).collect();
        if polled.is_empty() {
            return;
        }
        let starved =
            self.tasks.iter().filter(|task| task.enqueued && task.launched).filter_map(|task| {
                let waiting = task
                    .ids
                    .clone()
                    .filter(|&node| self.phases[node as usize] == Phase::Offered)
                    .count();
                (waiting > 0).then(|| {
                    format!(
                        "{} of {} never started, for want of a free slot",
                        groups(waiting),
                        task.describe()
                    )
                })
            });
        let facts_before = account.facts.len();
        account.some_of(starved, "launches without a slot");
        if account.facts.len() > facts_before {
            account.cure(
                "OpenCL does not promise that groups run together or in order. Launch no more groups than fit at once, \
                 take ids from an atomic counter, or end the kernel where it waits",
            );
        }
        let could_write = |task: &&Task| {
            let writes = |access: &dovetail_model::Access| {
                access.kind.writes() && polled.iter().any(|it| it.overlaps(access.bounds()))
            };
            task.enqueued
                && task.incomplete > 0
                && task.start == dovetail_model::Time::NEVER
                && task.command.operation.reach().iter().any(writes)
        };
        let blocked: Vec<&Task> = self.tasks.iter().filter(could_write).collect();
        let is_transfer = |task: &&&Task| task.shape().is_none();
        if let Some(writer) = blocked.iter().find(is_transfer).or(blocked.first()) {
            account.facts.push(format!(
                "{} could change that memory, but the host ordered it behind the spinning launch",
                writer.describe()
            ));
            account.cure("make the kernel wait on a user event instead of spinning, or enqueue the write before it");
        } else if account.cures.is_empty()
            && self.devices.iter().all(|device| device.link.waiting.is_empty())
        {
            account.cure("nothing that is enqueued will write that memory; write it before the host waits, or wait on a user event instead of spinning");
        }
    }

    fn describe_spinners(&self, index: u32, spinners: &[(&Watch, u32)]) -> String {
        let (task, (watch, slot)) = (&self.tasks[index as usize], spinners[0]);
        let resident = &self.residents[slot as usize];
        let position = if let Next::Park(paused, _) = &resident.next {
            paused.position()
        } else {
            String::new()
        };
        let group = resident.node - task.ids.start;
        let Some(&region) = watch.polled.first() else {
            return format!(
                "group {group} of {} is in an endless loop, which changes nothing: {position}",
                task.describe()
            );
        };
        let device = resident.unit.device.index();
        let slots = u64::from(self.devices[device].units.per_unit(resident.class))
            * self.allowed_units(index, device).len() as u64;
        let value = <[u8; 4]>::try_from(&watch.seen[..region.len as usize])
            .map(|bytes| format!(", which hold {}", i32::from_le_bytes(bytes)));
        let elsewhere = watch.polled.len() > 1
            || spinners.iter().any(|(other, _)| other.polled != watch.polled);
        format!(
            "{} of {} {} on bytes {:?} of `{}`{}{}, holding {} of {slots} slots of {}: {position}",
            groups(spinners.len()),
            task.describe(),
            if spinners.len() == 1 { "spins" } else { "spin" },
            region.bytes(),
            self.memory[region.buffer].name,
            value.unwrap_or_default(),
            if elsewhere { ", and on others" } else { "" },
            spinners.len(),
            self.specs[device].name,
        )
    }

    fn account_for_user_events(&self, account: &mut Account) {
        let unset = self.tasks.iter().filter(|task| {
            task.command.origin == Origin::UserEvent && !task.enqueued && !task.void
        });
        let lines = unset.filter_map(|event| {
            let Some(first) =
                event.followers.first().map(|follower| &self.tasks[follower.0 as usize])
            else {
                return self
                    .spinners
                    .parked
                    .is_empty()
                    .then(|| format!("{} has not been set", event.describe()));
            };
            let behind = self.count_behind(first);
            let rest = if behind > 0 {
                format!("; {behind} more commands wait behind it")
            } else {
                String::new()
            };
            Some(format!(
                "{} waits for {}, which has not been set{rest}",
                first.describe(),
                event.describe()
            ))
        });
        let facts_before = account.facts.len();
        account.some_of(lines, "user events");
        if account.facts.len() > facts_before {
            account.cure("complete or fail the user event before waiting, or put independent work on an out-of-order queue");
        }
    }

    /// The commands in the line that follows `task`.
    fn count_behind(&self, task: &Task) -> usize {
        let next =
            |task: &&Task| task.followers.first().map(|follower| &self.tasks[follower.0 as usize]);
        std::iter::successors(next(&task), next)
            .filter(|task| task.command.origin != Origin::HostWait)
            .take(1000)
            .count()
    }
}

fn groups(count: usize) -> String {
    format!("{count} group{}", if count == 1 { "" } else { "s" })
}
