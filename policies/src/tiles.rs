//! The graph coarsened: a tile of groups waits for whole tiles, and goes through the ready queue once.

use std::sync::Arc;

use dovetail_engine::{
    Decision, Device, Graph, GroupId, Plan, Policy, ReadyOrder, Recording, Result, Settings, View,
};
use dovetail_plan::TileSize;

use crate::parts::{Dispatcher, Series, Waits, tiled, tiled_in_series};

pub fn build(settings: &mut Settings) -> Result<Box<dyn Policy>> {
    let size =
        settings.parsed("size", 8, "Groups of a launch in a tile, such as 8 or 4x4", str::parse)?;
    let depth = settings.count("depth", 1, "Launches in a tile")?;
    let in_series = settings.choice(
        "run",
        "parallel",
        &[("parallel", false), ("serial", true)],
        "Whether a tile's groups take a slot each, or follow each other in one",
    )?;
    let (waits, dispatcher) = (Waits::new(settings)?, Dispatcher::new(settings)?);
    settings.tune("size", &["2", "4", "8", "32", "128", "2x2", "4x4", "8x8"]);
    settings.tune("depth", &["1", "2", "4"]);
    settings.tune("run", &["parallel", "serial"]);
    settings.tune("order", &["fifo", "consumer", "critical-path"]);
    Ok(Box::new(Tiles { size, depth, in_series, waits, dispatcher, series: Series::default() }))
}

struct Tiles {
    size: TileSize,
    depth: u32,
    in_series: bool,
    waits: Waits,
    dispatcher: Dispatcher,
    series: Series,
}

impl Policy for Tiles {
    fn plan(&mut self, recording: &Recording, devices: &[Device]) -> Result<Plan> {
        let mut plan = self.dispatcher.complete(self.waits.plan(recording));
        // A tile cannot end unless all its launches can be under way together.
        let depth = devices
            .iter()
            .map(|device| device.concurrent_kernels)
            .fold(self.depth.min(plan.window), u32::min);
        let tiled = if self.in_series { tiled_in_series } else { tiled };
        let name =
            format!("tiles {} {depth} {} {:?}", self.size, self.in_series, plan.dependences());
        let coarse = |exact: Arc<Graph>| {
            recording.derived_graph(&name, &|| tiled(recording, &exact, self.size, depth))
        };
        plan.graph = plan.graph.map(coarse);
        self.series = Series::new(plan.graph.clone().filter(|_| self.in_series));
        Ok(plan)
    }

    fn ready(&mut self, view: &View<'_>, group: GroupId) {
        if !self.series.takes(view, group) {
            self.dispatcher.push(view, group);
        }
    }

    fn next(&mut self, view: &View<'_>) -> Option<Decision> {
        let going_on = self.series.next(view, |group| self.dispatcher.push(view, group));
        going_on.or_else(|| self.dispatcher.next(view))
    }

    fn ready_order(&self) -> Option<ReadyOrder> {
        self.dispatcher.ready_order().filter(|_| !self.in_series)
    }
}
