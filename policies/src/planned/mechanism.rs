//! A plan's choices as the engine's mechanisms.

use dovetail_engine::{Device, Mechanism, Synchronisation, Time, WaitsFor};
use dovetail_plan::{Change, Choice, Order, Plan};

use super::junction::Junction;

/// Whether `device` has what `choice` takes.
pub fn is_available(choice: Choice, device: &Device) -> bool {
    let has_prices = |prices: &[Time]| !prices.contains(&Time::NEVER);
    match choice {
        Choice::Barrier => true,
        Choice::Graph => has_prices(&[device.graph_launch]),
        _ if device.concurrent_kernels < 2 => false,
        Choice::Prelaunch => device.programmatic_launch && has_prices(&[device.prelaunch]),
        Choice::Flags => has_prices(&[device.flag_poll, device.flag_set, device.flag_hop]),
        Choice::Tiles => has_prices(&[device.queue_take, device.queue_release, device.queue_hop]),
        Choice::Overlap => true,
    }
}

/// How a launch of `plan` synchronises under `change`, with all the host's waits.
pub(super) fn synchronisation(plan: &Plan, change: Change) -> Synchronisation {
    let mut own = Synchronisation::new(match change.choice {
        Choice::Barrier | Choice::Graph | Choice::Overlap if change.graph => Mechanism::GraphLaunch,
        Choice::Barrier | Choice::Graph | Choice::Overlap => Mechanism::Launch,
        Choice::Prelaunch => Mechanism::Prelaunch,
        Choice::Flags if plan.fused_flags => Mechanism::Flags,
        Choice::Flags => Mechanism::LaunchFlags,
        Choice::Tiles if plan.tiles.order == Order::Steal => Mechanism::OwnQueue,
        Choice::Tiles => Mechanism::Queue,
    });
    if change.choice == Choice::Overlap {
        own.waits_for = WaitsFor::Producers;
    }
    own.in_graph = change.graph;
    own.one_ahead = change.choice == Choice::Prelaunch && !plan.trigger_first;
    own
}

/// Has the launch before each that is made programmatic trigger it. The kernels that wait first
/// trigger in any case.
pub(super) fn add_triggers(launches: &mut [Synchronisation], junctions: &[Junction]) {
    for (number, junction) in junctions.iter().enumerate() {
        let own = &mut launches[number];
        own.triggers = own.one_ahead || own.mechanism == Mechanism::LaunchFlags;
        if let Some(previous) = junction.previous.filter(|_| own.triggers) {
            launches[previous].triggers = true;
        }
    }
}
