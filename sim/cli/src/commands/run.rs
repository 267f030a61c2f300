//! `sim run`.

use dovetail_engine::PolicyEntry;
use dovetail_model::{Result, Spec};

use crate::options::Scenario;
use crate::outputs::{Format, Outputs, print_csv, print_json};
use crate::{console, report};

/// Run a workload under one policy, check it, and explain the result (the default)
#[derive(clap::Args)]
pub struct Args {
    /// How work-groups are scheduled [default: dag; barrier for a trace; streams with --with]
    #[arg(long, value_name = "SPEC")]
    policy: Option<Spec>,
    #[command(flatten)]
    scenario: Scenario,
    #[command(flatten)]
    outputs: Outputs,
}

pub fn run(Args { policy, scenario, outputs }: Args, policies: &[PolicyEntry]) -> Result<()> {
    outputs.check(&scenario)?;
    outputs.protect_plans(policy.as_slice())?;
    let subject = outputs.subject(&scenario, policies, false)?;
    let policy = policy.unwrap_or_else(|| subject.default_policy());
    let outcome = subject.run(&policy, &scenario.devices)?;
    // The result is worth printing even if a file cannot be written.
    let written = outputs
        .write(&subject, &outcome, None)
        .and_then(|()| outputs.plot(&subject, std::slice::from_ref(&outcome)));
    match outputs.format {
        Format::Table => console::print(report::Account(&outcome)),
        Format::Json => print_json(&outcome.report.to_json()),
        Format::Csv => print_csv(&[outcome.report.columns()]),
    }?;
    written?;
    outcome.error.map_or(Ok(()), Err)
}
