//! Which earlier commands share a buffer with a command, and may not be complete when it starts.

use std::rc::Rc;

use dovetail_model::{BufferId, CommandId, Region};
use rustc_hash::{FxHashMap, FxHashSet};

use super::classes::{Classes, Use};
use crate::order::HostOrder;

/// How far back a command looks for its equals.
const LOOK_BACK: usize = 512;
/// How many of the latest stand for all commands that touch the same bytes in the same way. Flags
/// can order each of them differently.
const KEPT_EQUALS: [usize; 2] = [1, 3];

/// A command as one of its buffers knows it.
#[derive(Clone, Copy)]
struct User {
    command: CommandId,
    /// The same for equal commands.
    kind: *const Classes,
    bytes: Region,
}

/// Commands of which the host ordered each after the one before.
type Sequence = Vec<User>;

/// Of one buffer: those that read it, and those that write it.
type Users<T> = FxHashMap<BufferId, [T; 2]>;

pub(super) struct Histories<'a> {
    order: &'a HostOrder,
    /// By command.
    uses: Vec<(*const Classes, Rc<[Use]>)>,
    kept_equals: usize,
    all: Users<Vec<Sequence>>,
    /// By the last launch of each chain so far, the launches before it.
    chains: FxHashMap<CommandId, Users<Sequence>>,
}

/// Those of `users` that conflict with `used` if they share bytes with it.
fn conflicting<T>(users: &Users<T>, used: Use) -> &[T] {
    users.get(&used.bytes.buffer).map_or(&[], |both| &both[usize::from(!used.writes)..])
}

fn append(sequence: &mut Sequence, user: User, kept_equals: usize) {
    let recent = (0..sequence.len()).rev().take(LOOK_BACK);
    if let Some(oldest) = recent.filter(|&at| sequence[at].kind == user.kind).nth(kept_equals - 1) {
        sequence.remove(oldest);
    }
    sequence.push(user);
}

/// Each once, and the latest first.
fn distinct(commands: impl Iterator<Item = CommandId>) -> Vec<CommandId> {
    let mut commands = Vec::from_iter(commands);
    commands.sort_unstable_by(|a, b| b.cmp(a));
    commands.dedup();
    commands
}

impl<'a> Histories<'a> {
    /// For commands with these `classes`.
    pub fn new(order: &'a HostOrder, classes: &[Rc<Classes>], has_flags: bool) -> Histories<'a> {
        let mut known = FxHashMap::<_, Rc<[Use]>>::default();
        let uses = |own: &Rc<Classes>| {
            let kind = Rc::as_ptr(own);
            (kind, known.entry(kind).or_insert_with(|| own.uses().into()).clone())
        };
        let (uses, kept_equals) =
            (classes.iter().map(uses).collect(), KEPT_EQUALS[usize::from(has_flags)]);
        Histories { order, uses, kept_equals, all: Users::default(), chains: FxHashMap::default() }
    }

    /// Adds the host's next command.
    pub fn add(&mut self, command: CommandId) {
        let (kind, uses) = &self.uses[command.index()];
        for &Use { bytes, writes } in uses.iter() {
            let sequences = &mut self.all.entry(bytes.buffer).or_default()[usize::from(writes)];
            let follows = |it: &Sequence| {
                it.last().is_some_and(|last| self.order.precedes(last.command, command))
            };
            let at = sequences.iter().rposition(follows).unwrap_or(sequences.len());
            sequences.resize(sequences.len().max(at + 1), Vec::new());
            append(&mut sequences[at], User { command, kind: *kind, bytes }, self.kept_equals);
        }
    }

    /// The commands that may conflict with `used`, and do not precede `later`.
    fn not_before(&self, used: Use, later: Option<CommandId>) -> impl Iterator<Item = CommandId> {
        let is_over =
            move |it: &User| later.is_some_and(|later| self.order.precedes(it.command, later));
        let sequences = conflicting(&self.all, used).iter().flatten();
        let open =
            sequences.flat_map(move |sequence| &sequence[sequence.partition_point(is_over)..]);
        open.filter(move |user| user.bytes.overlaps(used.bytes)).map(|user| user.command)
    }

    /// Those that the host has not ordered with its next `command`.
    pub fn unordered(
        &self,
        command: CommandId,
        suspects: Option<&FxHashSet<BufferId>>,
    ) -> Vec<CommandId> {
        let uses = self.uses[command.index()].1.iter();
        let suspected =
            uses.filter(|used| suspects.is_none_or(|all| all.contains(&used.bytes.buffer)));
        let earlier = suspected.flat_map(|&used| self.not_before(used, Some(command)));
        distinct(earlier.filter(|&it| !self.order.precedes(command, it)))
    }

    /// Those that may meet what the host has `used` after its `wait`.
    pub fn unawaited(&self, used: Use, wait: Option<CommandId>) -> Vec<CommandId> {
        distinct(self.not_before(used, wait))
    }

    /// Those of its chain, for the next `command` if it is a programmatic launch after `previous`.
    pub fn in_chain(&mut self, command: CommandId, previous: Option<CommandId>) -> Vec<CommandId> {
        let Some(previous) = previous else { return Vec::new() };
        let mut users = self.chains.remove(&previous).unwrap_or_default();
        let (kind, uses) = &self.uses[previous.index()];
        for &Use { bytes, writes } in uses.iter() {
            let sequence = &mut users.entry(bytes.buffer).or_default()[usize::from(writes)];
            append(sequence, User { command: previous, kind: *kind, bytes }, self.kept_equals);
        }
        let meeting = |&used: &Use| {
            conflicting(&users, used)
                .iter()
                .flatten()
                .filter(move |user| user.bytes.overlaps(used.bytes))
        };
        let earlier = distinct(
            self.uses[command.index()].1.iter().flat_map(meeting).map(|user| user.command),
        );
        self.chains.insert(command, users);
        earlier
    }
}
