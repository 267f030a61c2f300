//! The parts that policies share. Each reads its own keys.

mod dispatcher;
mod pile;
mod priorities;
mod series;
mod share;
mod tiling;
mod waits;

pub use dispatcher::Dispatcher;
use dovetail_engine::{
    Decision, Device, GroupId, Plan, Policy, ReadyOrder, Recording, Result, View,
};
pub(crate) use pile::{Order, Pile};
pub(crate) use priorities::{ignoring_priorities, needing_priorities};
pub(crate) use series::Series;
pub(crate) use share::parse_share;
pub(crate) use tiling::{tiled, tiled_by_launch, tiled_in_series};
pub use waits::Waits;
pub(crate) use waits::{read_costs, read_launch, read_window};

/// A policy that fills free slots in its dispatcher's order, under the plan that a closure makes.
pub(crate) fn greedy(
    dispatcher: Dispatcher,
    plan: impl FnMut(&Recording) -> Plan + 'static,
) -> Result<Box<dyn Policy>> {
    Ok(Box::new(Greedy { dispatcher, plan: Box::new(plan) }))
}

struct Greedy {
    dispatcher: Dispatcher,
    plan: Box<dyn FnMut(&Recording) -> Plan>,
}

impl Policy for Greedy {
    fn plan(&mut self, recording: &Recording, _: &[Device]) -> Result<Plan> {
        Ok(self.dispatcher.complete((self.plan)(recording)))
    }

    fn ready(&mut self, view: &View<'_>, group: GroupId) {
        self.dispatcher.push(view, group);
    }

    fn next(&mut self, view: &View<'_>) -> Option<Decision> {
        self.dispatcher.next(view)
    }

    fn ready_order(&self) -> Option<ReadyOrder> {
        self.dispatcher.ready_order()
    }
}
