//! Dovetail's discrete-event device model, dependence graph and audit.
//!
//! A [`Pass`] runs a [`Workload`] on [`Device`]s under a [`Policy`]. The first pass follows the
//! host's order and leaves a [`Recording`], whose footprints give the [`Graph`] that later passes
//! may follow instead. [`Pass::audit`] and [`Pass::compare`] then check what a policy did.

mod audit;
mod bound;
mod busy;
mod command;
mod conflicts;
mod cost;
mod cuts;
mod decision;
mod device;
mod error;
mod evidence;
mod examination;
mod flag_waits;
mod footprints;
mod forecast;
mod graph;
mod grid;
mod hazards;
mod kernel_times;
mod measured;
mod numbering;
mod options;
mod order;
mod pass;
mod plan;
mod recording;
mod rectangles;
mod runtime;
mod schedule;
mod sharing;
mod stored;
mod synchronisation;
mod table;
mod tallies;
mod working_set;

pub use audit::Comparison;
pub use bound::Bound;
pub use busy::BusyTime;
pub use command::Operation;
pub use cost::{Busy, Traffic};
pub use decision::{Decision, Unit};
pub use device::{CacheStrategy, CpuRates, Device, Origin, Rates, SubDevice};
pub use dovetail_model::trace::{CostSource, DependenceSource, Handling};
pub use dovetail_model::{
    Area, DeviceId, Error, GroupId, Parameter, QueueId, Result, Settings, Spec, Time, UnitId,
};
pub use error::{CallError, DispatchError, LimitError, PolicyError, Refusal, RunError};
pub use flag_waits::{FlagWaits, flag_waits};
pub use forecast::Forecast;
pub use graph::{Dependences, Graph};
pub use hazards::{Cause, Findings, Hazard, HazardKind, Party, Placement, TriggerAfter};
pub use measured::{MeasuredCommand, MeasuredKernel, MeasuredOperation, TransferKind};
pub use options::{HostWaits, Options, StopSignal};
pub use pass::{Pass, Workload};
pub use plan::{Costs, Merge, Plan};
pub use recording::{Edge, Race, RaceKind, RecordedLaunch, Recording, Restart};
pub use runtime::{
    Advance, ApplicationView, Arrivals, Bottleneck, BuildPolicy, DeviceUse, Ended, GraphUse,
    HeapUse, Host, HostProgram, KernelCacheUse, LaunchView, LoadPolicy, Policy, PolicyBuilder,
    PolicyEntry, ReadyOrder, SlotTime, Value, View,
};
pub use schedule::{GroupRun, HostSpan, LaunchRun, RequestRun, Schedule, TransferRun};
pub use sharing::{Application, ApplicationPass, Applications, SharedPass};
pub use stored::StoredRun;
pub use synchronisation::{Mechanism, Prices, Synchronisation, WaitsFor, WaitsIn};
pub use table::{Need, Table, TableBuilder};
