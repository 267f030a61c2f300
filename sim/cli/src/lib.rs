//! Dovetail's command line, for the `sim` binary and for crates that bring policies of their own.
//!
//! Such a crate depends on this one alone, and its `main` calls [`main_with`].

mod advice;
#[cfg(unix)]
mod applied;
mod commands;
mod console;
mod options;
mod outputs;
mod report;
mod signals;
mod text_table;

use std::process::ExitCode;

use clap::Parser;
pub use dovetail_engine::{
    BuildPolicy, CostSource, Costs, Decision, DependenceSource, Dependences, Device, DeviceId,
    Error, Forecast, Graph, GroupId, LaunchView, Mechanism, Merge, Plan, Policy, PolicyEntry,
    Prices, RecordedLaunch, Recording, Result, Settings, Spec, SubDevice, Synchronisation, Time,
    Unit, UnitId, View, WaitsFor, WaitsIn,
};
pub use dovetail_policies as policies;

/// Runs the whole command line, with `extra` beside the bundled policies.
/// One that has a bundled policy's name takes its place.
pub fn main_with(extra: &[PolicyEntry]) -> ExitCode {
    let mut policies = dovetail_policies::bundled();
    policies.retain(|bundled| extra.iter().all(|entry| entry.name != bundled.name));
    policies.extend(extra);
    let code = commands::Cli::parse().run(&policies).unwrap_or_else(|error| {
        console::say(format_args!("error: {error}"));
        ExitCode::from(error.exit_code())
    });
    console::clear_progress();
    code
}
