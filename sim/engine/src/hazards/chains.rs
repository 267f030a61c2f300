//! What triggers and waits promise along a chain of programmatic launches.
//!
//! A launch starts when each group of the one before has triggered or ended, and its wait returns
//! when that one is complete. Neither says more of the launches further back than that one knew.

use dovetail_model::CommandId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::examination::Examined;
use crate::order::HostOrder;
use crate::recording::Recorded;

/// How a launch stands to a later one of its chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    /// An event or a wait of the host puts it first, wherever triggers and waits stand.
    Complete,
    /// It is complete, since this launch in between waits before it triggers.
    ShieldedBy(CommandId),
    /// It may run until the later one's wait returns.
    UntilWait,
    /// It may run even then, since this launch in between never waits.
    LostBy(CommandId),
}

pub(super) struct Chains {
    /// By command: how it stands to the launches past the one that this names.
    settled: Vec<Option<Relation>>,
    /// Of the start and the end of each command, without what triggers and waits add.
    order: HostOrder,
}

fn start(command: CommandId) -> CommandId {
    CommandId(2 * command.0)
}

fn end(command: CommandId) -> CommandId {
    CommandId(2 * command.0 + 1)
}

impl Chains {
    pub fn new(commands: &[Recorded], launches: &FxHashMap<CommandId, Examined>) -> Chains {
        let mut settled = vec![None; commands.len()];
        for (id, recorded) in commands.iter().enumerate().rev() {
            let (Some(before), id) = (recorded.overlaps, CommandId(id as u32)) else { continue };
            settled[before.index()] = match launches.get(&id) {
                Some(launch) if launch.shields => Some(Relation::ShieldedBy(id)),
                Some(launch) if launch.wait.is_some() => settled[id.index()],
                _ => Some(Relation::LostBy(id)),
            };
        }
        let mut after: Vec<SmallVec<[CommandId; 2]>> = Vec::with_capacity(2 * commands.len());
        for (id, Recorded { command, overlaps, .. }) in (0..).map(CommandId).zip(commands) {
            let point = |&it: &CommandId| if Some(it) == *overlaps { start(it) } else { end(it) };
            after.push(command.after.iter().map(point).collect());
            after.push(overlaps.map(end).into_iter().chain([start(id)]).collect());
        }
        let order = HostOrder::new(&after.iter().map(SmallVec::as_slice).collect::<Vec<_>>());
        Chains { settled, order }
    }

    /// The two must be of one chain.
    pub fn relation(&self, earlier: CommandId, later: CommandId) -> Relation {
        match self.settled[earlier.index()] {
            _ if self.order.precedes(end(earlier), start(later)) => Relation::Complete,
            Some(known @ (Relation::ShieldedBy(by) | Relation::LostBy(by))) if by < later => known,
            _ => Relation::UntilWait,
        }
    }
}
