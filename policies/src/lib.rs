//! Dovetail's bundled work-group scheduling policies, and the parts that they share.
//!
//! Each is written against the engine's public interface alone, as an outside policy is.

mod barrier;
mod chunks;
mod dag;
mod heft;
mod kernels;
mod parts;
pub mod planned;
mod prelaunch;
mod sharing;
mod spin;
mod split;
mod steal;
mod tiles;

use dovetail_engine::PolicyEntry;
pub use parts::{Dispatcher, Waits};

/// The registry: every bundled policy.
pub fn bundled() -> Vec<PolicyEntry> {
    let entry = PolicyEntry::new;
    let shared =
        |name, description, build| entry(name, description, build).for_several_applications();
    vec![
        entry("barrier", "A barrier between kernels, as GPU runtimes have", barrier::build),
        entry(
            "graph",
            "The same barriers in a prebuilt graph, which the host replays with one call",
            barrier::build_graph,
        ),
        entry(
            "kernels",
            "Whole launches run out of order where they share nothing written",
            kernels::build,
        ),
        entry(
            "prelaunch",
            "The next launch takes free slots early, and waits there until the last one has ended",
            prelaunch::build,
        ),
        entry(
            "spin",
            "Groups enter in launch order, and poll their producers' flags in their slot",
            spin::build,
        ),
        entry("dag", "A group runs as soon as its own producers have ended", dag::build),
        entry(
            "tiles",
            "Like dag, but for tiles of groups, which synchronise once each",
            tiles::build,
        ),
        entry("steal", "As dag, with a ready queue for each unit and work stealing", steal::build),
        entry("split", "Shares each launch among the devices", split::build).for_several_devices(),
        entry(
            "heft",
            "Plans every group's device beforehand, by earliest finish time",
            heft::build,
        )
        .for_several_devices(),
        entry(
            "plan",
            "A choice for each boundary between launches, from sim advise",
            planned::build,
        )
        .only_on_request(),
        shared(
            "streams",
            "Applications share as streams do on a GPU, with their priorities",
            sharing::streams::build,
        ),
        shared(
            "timeslice",
            "Applications take turns at the whole device",
            sharing::timeslice::build,
        ),
        shared(
            "partition",
            "Each application has a fixed part of the units",
            sharing::partition::build,
        ),
        shared(
            "preempt",
            "No other group starts while an urgent request is under way",
            sharing::preempt::build,
        ),
        shared(
            "restart",
            "Like preempt, and running groups are killed where they can safely start again",
            sharing::restart::build,
        ),
        shared(
            "complement",
            "Only small kernels that need other resources run beside an urgent request",
            sharing::complement::build,
        ),
    ]
}
