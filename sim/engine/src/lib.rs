//! Dovetail's discrete-event device model, dependence graph and audit.
//!
//! A [`Pass`] runs a [`Workload`] on [`Device`]s under a [`Policy`]. The first pass follows the
//! host's order and leaves a [`Recording`], whose footprints give the [`Graph`] that later passes
//! may follow instead. [`Pass::audit`] and [`Pass::compare`] then check what a policy did.

mod audit;
mod bound;
mod command;
mod conflicts;
mod cost;
mod cuts;
mod device;
mod footprints;
mod forecast;
mod graph;
mod grid;
mod order;
mod pass;
mod policy;
mod recording;
mod runtime;
mod schedule;
mod table;
mod working_set;

pub use audit::Comparison;
pub use bound::Bound;
pub use command::Operation;
pub use cost::{Busy, Rates, Traffic};
pub use device::{CacheStrategy, Device, SubDevice};
use dovetail_model::Limits;
pub use dovetail_model::{
    Area, DeviceId, Error, GroupId, Parameter, Result, Settings, Spec, Time, UnitId,
};
pub use forecast::Forecast;
pub use graph::Graph;
pub use pass::{HostWaits, Options, Pass, Workload};
pub use policy::{
    BuildPolicy, Costs, Decision, Dependences, Mechanism, Merge, Plan, Policy, PolicyEntry, Unit,
};
pub use recording::{Edge, Race, RaceKind, RecordedLaunch, Recording};
pub use runtime::{
    DeviceUse, GraphUse, HeapUse, Host, HostProgram, KernelCacheUse, LaunchView, SlotTime, Value,
    View,
};
pub use schedule::{GroupRun, HostSpan, LaunchRun, Schedule, TransferRun};
pub use table::{Need, Table, TableBuilder};

/// The limit on groups, within what ids can count.
fn most_groups(limits: &Limits) -> u64 {
    limits.groups.min(1 << 30)
}

fn too_many_groups(limits: &Limits) -> Error {
    Error::Input(Limits::refusal("the number of work-groups", "groups", most_groups(limits)))
}
