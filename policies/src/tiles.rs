//! The graph coarsened: a tile of groups waits for whole tiles, and pays for synchronisation once.

use std::sync::Arc;

use dovetail_engine::{Decision, Device, GroupId, Plan, Policy, Recording, Result, Settings, View};
use dovetail_plan::TileSize;

use crate::parts::{Dispatcher, Waits, tiled};

pub fn build(settings: &mut Settings) -> Result<Box<dyn Policy>> {
    let size =
        settings.parsed("size", 8, "Groups of a launch in a tile, such as 8 or 4x4", str::parse)?;
    let depth = settings.count("depth", 1, "Launches in a tile")?;
    let (waits, dispatcher) = (Waits::new(settings)?, Dispatcher::new(settings)?);
    settings.tune("size", &["2", "4", "8", "32", "128", "2x2", "4x4", "8x8"]);
    settings.tune("depth", &["1", "2", "4"]);
    settings.tune("order", &["fifo", "consumer", "critical-path"]);
    Ok(Box::new(Tiles { size, depth, waits, dispatcher }))
}

struct Tiles {
    size: TileSize,
    depth: u32,
    waits: Waits,
    dispatcher: Dispatcher,
}

impl Policy for Tiles {
    fn plan(&mut self, recording: &Recording, devices: &[Device]) -> Result<Plan> {
        let mut plan = self.dispatcher.complete(self.waits.plan(recording));
        // A tile cannot end unless all its launches can be under way together.
        let depth = devices
            .iter()
            .map(|device| device.concurrent_kernels)
            .fold(self.depth.min(plan.window), u32::min);
        plan.graph = plan.graph.map(|exact| Arc::new(tiled(recording, &exact, self.size, depth)));
        Ok(plan)
    }

    fn ready(&mut self, view: &View<'_>, group: GroupId) {
        self.dispatcher.push(view, group);
    }

    fn next(&mut self, view: &View<'_>) -> Option<Decision> {
        self.dispatcher.next(view)
    }
}
