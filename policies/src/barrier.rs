//! What runtimes do: a command starts when all that the host ordered before it is complete.

use dovetail_engine::{Error, Mechanism, Plan, Policy, Result, Settings};

use crate::chunks::{ChunkSize, Chunks};
use crate::parts::{Dispatcher, greedy};

pub fn build(settings: &mut Settings) -> Result<Box<dyn Policy>> {
    let launches = [("stream", Mechanism::Launch), ("graph", Mechanism::GraphLaunch)];
    let mut plan = Plan::host_order();
    plan.mechanism = settings.choice(
        "launch",
        "stream",
        &launches,
        "One launch at a time, or a prebuilt graph",
    )?;
    settings.tune("launch", &["stream", "graph"]);
    let help = "Groups that a unit takes at once: none, a number, or pocl for PoCL's rule";
    let chunk = settings.parsed("chunk", "none", help, ChunkSize::parse)?;
    let dispatcher = Dispatcher::new(settings)?;
    match chunk {
        Some(_) if dispatcher.chooses() => Err(Error::input(
            "with `chunk`, units take groups in their own order; leave out `order`, `place`, `children` and `child_place`",
        )),
        Some(size) => Ok(Box::new(Chunks::new(dispatcher.complete(plan), size))),
        None => greedy(dispatcher, move |_| plan.clone()),
    }
}
