//! Dovetail's command line, for the `sim` binary and for crates that bring policies of their own.
//!
//! Such a crate depends on this one alone, and its `main` calls [`main_with`]. `sim init --policy rust`
//! writes one to start from.
//!
//! # Writing a policy
//!
//! A [`Policy`] answers two questions. Once before the run, its [`Plan`] says what each work-group
//! waits for. During the run, it hears which groups have become ready, and each of its [`Decision`]s
//! puts one on a compute unit. A [`View`] tells it about the groups and the devices meanwhile.
//!
//! The engine keeps the time, and refuses a decision that breaks a dependence or overfills a unit.
//! [`policies::Waits`] and [`policies::Dispatcher`] do the usual parts. This policy uses neither, and
//! runs the group that became ready last:
//!
//! ```no_run
//! use dovetail_sim::{Decision, Dependences, Device, GroupId, Plan, Policy, PolicyEntry};
//! use dovetail_sim::{Recording, Result, View};
//!
//! #[derive(Default)]
//! struct Stack(Vec<GroupId>);
//!
//! impl Policy for Stack {
//!     fn plan(&mut self, recording: &Recording, _: &[Device]) -> Result<Plan> {
//!         Ok(Plan::groups(recording.graph(Dependences::Traced)))
//!     }
//!
//!     fn ready(&mut self, _: &View<'_>, group: GroupId) {
//!         self.0.push(group);
//!     }
//!
//!     fn next(&mut self, view: &View<'_>) -> Option<Decision> {
//!         let unit = view.free_unit(*self.0.last()?)?;
//!         Some(Decision::run(self.0.pop()?, unit))
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     let stack = PolicyEntry::new("stack", "The newest group first", |_| Ok(Box::<Stack>::default()));
//!     dovetail_sim::main_with(&[stack])
//! }
//! ```

mod advice;
mod applications;
#[cfg(unix)]
mod applied;
mod commands;
mod console;
pub mod embedding;
mod options;
mod outputs;
mod process;
mod progress;
mod report;
mod signals;
mod text_table;

use std::process::ExitCode;

use clap::Parser;
#[doc(inline)]
pub use dovetail_engine::{
    ApplicationView, Bottleneck, BuildPolicy, CostSource, Costs, Decision, DependenceSource,
    Dependences, Device, DeviceId, Error, Forecast, Graph, GroupId, LaunchView, Mechanism, Merge,
    Plan, Policy, PolicyEntry, Prices, QueueId, ReadyOrder, RecordedLaunch, Recording, Restart,
    Result, Settings, Spec, SubDevice, Synchronisation, Time, Unit, UnitId, View, WaitsFor,
    WaitsIn,
};
#[doc(inline)]
pub use dovetail_policies as policies;

/// Runs the whole command line, with `extra` beside the bundled policies.
/// One that has a bundled policy's name takes its place.
pub fn main_with(extra: &[PolicyEntry]) -> ExitCode {
    commands::Cli::parse().run_with(extra)
}
