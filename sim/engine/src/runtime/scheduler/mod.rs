//! Order and capacity: which commands may go on, which groups are ready, and who holds each slot.
//! Nothing here knows memory, kernels, the time that a group takes, the host or the policy.

mod admission;
mod applications;
mod commands;
mod controls;
mod flow;
mod group_flow;
mod group_start;
mod idleness;
mod ledger;
mod legality;
mod parts;
mod readiness;
mod residency;
mod residents;
mod route;
mod rules;
mod task;
mod timeline;
mod transfer_start;
mod transfers;
mod units;
mod upcoming;
mod watchdog;

pub use applications::ApplicationView;
pub(crate) use commands::{Commands, Issue};
pub(crate) use group_flow::Started;
pub(crate) use idleness::pass_time;
pub use ledger::{DeviceUse, SlotTime};
pub(crate) use legality::{check_dispatch, check_preemption, check_restart, restart};
pub(crate) use parts::Scheduler;
pub(crate) use readiness::{Notice, Phase};
pub(crate) use residents::Resident;
pub(crate) use route::{Engine, Route};
pub(crate) use rules::{RuleId, Rules};
pub(crate) use task::{Link, Parent, Stage, Task};
