//! Groups enter in launch order, and hold their slot while they poll their producers' flags.

use std::sync::Arc;

use dovetail_engine::{Mechanism, Policy, Result, Settings};
use dovetail_plan::TileSize;

use crate::parts::{Dispatcher, Order, Waits, greedy, tiled};

pub fn build(settings: &mut Settings) -> Result<Box<dyn Policy>> {
    let waits = Waits::new(settings)?;
    let size = settings.parsed(
        "size",
        1,
        "Groups that share a flag, such as 8 or 4x4",
        str::parse::<TileSize>,
    )?;
    // In any other order, groups that wait in their slots could keep their producers out.
    greedy(Dispatcher::with_order(settings, Order::Fifo)?, move |recording| {
        let mut plan = waits.plan(recording);
        plan.mechanism = Mechanism::Flags;
        if size != TileSize::Linear(1) {
            plan.graph = plan.graph.map(|exact| Arc::new(tiled(recording, &exact, size, 1)));
        }
        plan
    })
}
