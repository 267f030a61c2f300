//! Which earlier commands share a buffer with a command, and may not be complete when it starts.

use std::rc::Rc;

use dovetail_model::{Access, BufferId, CommandId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::classes::Classes;
use crate::order::HostOrder;

/// How far back a command looks for its equals.
const LOOK_BACK: usize = 512;
/// How many of the latest stand for all commands that touch the same bytes in the same way. Flags
/// can order each of them differently.
const KEPT_EQUALS: [usize; 2] = [1, 3];

/// A command as its buffers know it.
#[derive(Clone)]
struct Entry {
    /// The same for equal commands.
    kind: *const Classes,
    buffers: Rc<[(BufferId, bool)]>,
}

/// Commands of which the host ordered each after the one before.
type Sequence = Vec<CommandId>;

/// Of one buffer: those that only read it, and those that write it.
type Users<T> = FxHashMap<BufferId, [T; 2]>;

pub(super) struct Histories<'a> {
    order: &'a HostOrder,
    /// By command.
    entries: Vec<Entry>,
    kept_equals: usize,
    all: Users<Vec<Sequence>>,
    /// By the last launch of each chain so far, the launches before it.
    chains: FxHashMap<CommandId, Users<Sequence>>,
}

/// Those of `users` that conflict with one that `writes` or not.
fn conflicting<T>(users: Option<&[T; 2]>, writes: bool) -> &[T] {
    users.map_or(&[], |both| &both[usize::from(!writes)..])
}

fn distinct(mut commands: Vec<CommandId>) -> Vec<CommandId> {
    commands.sort_unstable_by(|a, b| b.cmp(a));
    commands.dedup();
    commands
}

impl<'a> Histories<'a> {
    /// For commands with these `classes`.
    pub fn new(order: &'a HostOrder, classes: &[Rc<Classes>], has_flags: bool) -> Histories<'a> {
        let entry =
            |own: &Rc<Classes>| Entry { kind: Rc::as_ptr(own), buffers: own.buffers().collect() };
        let (entries, kept_equals) =
            (classes.iter().map(entry).collect(), KEPT_EQUALS[usize::from(has_flags)]);
        Histories {
            order,
            entries,
            kept_equals,
            all: Users::default(),
            chains: FxHashMap::default(),
        }
    }

    fn append(entries: &[Entry], kept_equals: usize, sequence: &mut Sequence, command: CommandId) {
        let is_equal =
            |at: &usize| entries[sequence[*at].index()].kind == entries[command.index()].kind;
        let oldest =
            (0..sequence.len()).rev().take(LOOK_BACK).filter(is_equal).nth(kept_equals - 1);
        oldest.map(|at| sequence.remove(at));
        sequence.push(command);
    }

    /// Adds the host's next command.
    pub fn add(&mut self, command: CommandId) {
        for &(buffer, writes) in &*self.entries[command.index()].buffers {
            let sequences = &mut self.all.entry(buffer).or_default()[usize::from(writes)];
            let follows =
                |it: &Sequence| it.last().is_some_and(|last| self.order.precedes(*last, command));
            let at = sequences.iter().rposition(follows).unwrap_or(sequences.len());
            sequences.resize(sequences.len().max(at + 1), Vec::new());
            Self::append(&self.entries, self.kept_equals, &mut sequences[at], command);
        }
    }

    /// The commands on `buffer` that conflict with one that `writes` or not, and do not precede `later`.
    fn not_before(
        &self,
        (buffer, writes): (BufferId, bool),
        later: Option<CommandId>,
    ) -> impl Iterator<Item = CommandId> {
        let is_open =
            move |it: &CommandId| later.is_none_or(|later| !self.order.precedes(*it, later));
        let sequences = conflicting(self.all.get(&buffer), writes).iter().flatten();
        sequences.flat_map(move |sequence| sequence.iter().rev().copied().take_while(is_open))
    }

    /// Those that the host has not ordered with its next `command`, the latest first.
    pub fn unordered(
        &self,
        command: CommandId,
        suspects: Option<&FxHashSet<BufferId>>,
    ) -> Vec<CommandId> {
        let buffers = self.entries[command.index()].buffers.iter();
        let suspected =
            buffers.filter(|(buffer, _)| suspects.is_none_or(|all| all.contains(buffer)));
        let earlier = suspected.flat_map(|&used| self.not_before(used, Some(command)));
        distinct(earlier.filter(|&it| !self.order.precedes(command, it)).collect())
    }

    /// Those that may meet an `access` which the host makes after its `wait`.
    pub fn unawaited(&self, access: &Access, wait: Option<CommandId>) -> Vec<CommandId> {
        distinct(self.not_before((access.buffer, access.kind.writes()), wait).collect())
    }

    /// Those of its chain, for the next `command` if it is a programmatic launch after `previous`.
    pub fn in_chain(&mut self, command: CommandId, previous: Option<CommandId>) -> Vec<CommandId> {
        let Some(previous) = previous else { return Vec::new() };
        let mut users = self.chains.remove(&previous).unwrap_or_default();
        for &(buffer, writes) in &*self.entries[previous.index()].buffers {
            let sequence = &mut users.entry(buffer).or_default()[usize::from(writes)];
            Self::append(&self.entries, self.kept_equals, sequence, previous);
        }
        let buffers = self.entries[command.index()].buffers.iter();
        let earlier =
            buffers.flat_map(|(buffer, writes)| conflicting(users.get(buffer), *writes)).flatten();
        let earlier = distinct(earlier.copied().collect());
        self.chains.insert(command, users);
        earlier
    }
}
