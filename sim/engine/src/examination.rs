//! What a pass keeps for the search for hazards: where each access stands among its group's
//! synchronisation, and who used which flag in what order.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dovetail_model::{
    Access, BufferId, CommandId, Controls, Examiner, FlagUse, Manner, Region, Standing,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::command::Operation;
use crate::footprints::{Footprints, Interner};

/// All that is known of an access beside its bytes and its kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Label {
    pub line: u32,
    pub standing: Standing,
    /// Whether any work-item of its group waits at all.
    pub group_waits: bool,
}

/// What the groups of a launch did.
#[derive(Clone, Default)]
pub(crate) struct Examined {
    /// Without polls. In place of a source position, each access has the index of its label.
    pub accesses: Arc<Footprints>,
    /// The source positions of a trigger and of a wait, if any group runs one.
    pub trigger: Option<u32>,
    pub wait: Option<u32>,
    /// Whether some group waits before it lets the next launch start.
    pub shields: bool,
    /// The groups that use a flag before they do that, each with the number of the last such use.
    pub flags_before_trigger: Vec<(u32, u32)>,
}

/// What the host does with memory outside a command.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum HostUse {
    Load(Region),
    Store(Region),
    /// It may read any of these bytes.
    Look(Region),
    /// It reads what this command has brought it.
    Result(CommandId),
    /// It makes these accesses, all of one kind: to its own end of a transfer, or else to shared memory.
    Touch(Option<CommandId>, Vec<Access>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HostAccess {
    pub what: HostUse,
    pub place: Arc<str>,
    /// The host's last wait before it, and its next command.
    pub after: Option<CommandId>,
    pub before: CommandId,
}

/// Something by which one party may tell another that it has got so far.
pub(crate) enum Event {
    Flag {
        command: CommandId,
        group: u32,
        number: u32,
        polls: bool,
        after_wait: bool,
        accesses: Vec<Access>,
    },
    /// The transfer with this id in the pass has written a watched buffer.
    Transferred(u32),
    Host(HostAccess),
}

#[derive(Default)]
struct Gathering {
    groups: Vec<Vec<Access>>,
    ended: usize,
    launch: Examined,
}

#[derive(Default)]
pub(crate) struct Log {
    pub labels: Vec<Label>,
    pub launches: FxHashMap<CommandId, Examined>,
    /// In the order in which they happened.
    pub events: Vec<Event>,
    numbers: FxHashMap<Label, u32>,
    gathering: FxHashMap<CommandId, Gathering>,
    interner: Interner,
}

impl Log {
    /// The index of `label`.
    fn number(&mut self, label: Label) -> u32 {
        *self.numbers.entry(label).or_insert_with(|| {
            self.labels.push(label);
            self.labels.len() as u32 - 1
        })
    }

    fn close(&mut self, command: CommandId, Gathering { groups, launch, .. }: Gathering) {
        let fill = |group: u32, all: &mut Vec<Access>| all.extend(&groups[group as usize]);
        let accesses = self.interner.intern(Footprints::collect(groups.len() as u32, fill));
        self.launches.insert(command, Examined { accesses, ..launch });
    }
}

pub(crate) struct Examination {
    /// The buffers that any launch will poll, so that writes to them are noted from the start.
    pub polled: FxHashSet<BufferId>,
    log: Mutex<Log>,
}

impl Examination {
    pub fn new(polled: FxHashSet<BufferId>) -> Arc<Examination> {
        Arc::new(Examination { polled, log: Mutex::default() })
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The same operation, which tells what it does if it is a launch.
    pub fn examine(self: &Arc<Self>, command: CommandId, operation: Operation) -> Operation {
        let Operation::Launch(work) = &operation else { return operation };
        let groups = work.shape().range.groups() as usize;
        let examiner = Arc::new(LaunchExaminer { examination: self.clone(), command, groups });
        work.examined(examiner).map_or(operation, Operation::Launch)
    }

    pub fn note(&self, event: Event) {
        self.log().events.push(event);
    }

    /// All that was heard. A launch that a fault cut short has the groups that ended.
    pub fn take(&self) -> Log {
        let mut log = std::mem::take(&mut *self.log());
        let mut open = Vec::from_iter(std::mem::take(&mut log.gathering));
        open.sort_by_key(|(command, _)| *command);
        open.into_iter().for_each(|(command, gathering)| log.close(command, gathering));
        log
    }
}

struct LaunchExaminer {
    examination: Arc<Examination>,
    command: CommandId,
    groups: usize,
}

impl Examiner for LaunchExaminer {
    fn flag(&self, group: u32, FlagUse { number, polls, after_wait, accesses }: FlagUse<'_>) {
        let (command, mut log) = (self.command, self.examination.log());
        // A loop that counts its turns polls for as long as nothing else happens.
        if let Some(Event::Flag { command: c, group: g, number: n, accesses: same, .. }) =
            log.events.last()
            && (*c, *g, *n, &same[..]) == (command, group, number, accesses)
        {
            return;
        }
        let accesses = accesses.to_vec();
        log.events.push(Event::Flag { command, group, number, polls, after_wait, accesses });
    }

    fn group(&self, group: u32, controls: Controls, accesses: &[(Access, Standing)]) {
        let (mut log, group_waits) = (self.examination.log(), controls.wait.is_some());
        let labelled = |&(access, standing): &(Access, Standing)| Access {
            line: log.number(Label { line: access.line, standing, group_waits }),
            ..access
        };
        let kept = accesses.iter().filter(|it| it.1.manner != Manner::Poll).map(labelled).collect();
        let Gathering { groups, ended, launch } = log.gathering.entry(self.command).or_default();
        groups.resize(self.groups, Vec::new());
        (groups[group as usize], *ended) = (kept, *ended + 1);
        (launch.trigger, launch.wait) =
            (launch.trigger.or(controls.trigger), launch.wait.or(controls.wait));
        launch.shields |= group_waits && !controls.triggers_first;
        launch
            .flags_before_trigger
            .extend(controls.after_flags.checked_sub(1).map(|last| (group, last)));
        if *ended == self.groups
            && let Some(whole) = log.gathering.remove(&self.command)
        {
            log.close(self.command, whole);
        }
    }
}
