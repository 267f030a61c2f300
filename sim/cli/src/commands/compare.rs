//! `sim compare`.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use dovetail_engine::PolicyEntry;
use dovetail_model::{Error, Result, Spec};
use dovetail_study::{Executed, Outcome, Report, applicable_policies_for, check_policy};
use serde_json::Value;

use crate::options::Scenario;
use crate::outputs::{Format, Outputs, print_csv, print_json};
use crate::{console, report};

/// Run a workload under several policies, side by side
///
/// The workload is recorded once, and each policy replays that and is audited. The fastest is then
/// executed, and its buffers are compared.
///
/// With several policies, each one's name goes into the names of its files, as in
/// schedule.dag.csv and DIR/dag/. The plot shows them all.
#[derive(clap::Args)]
pub struct Args {
    /// A policy; repeat it for each [default: every policy that applies]
    #[arg(long = "policy", value_name = "SPEC")]
    policies: Vec<Spec>,
    /// Execute the kernels and compare the buffers under every policy, and not only the fastest
    #[arg(long, conflicts_with = "replay")]
    live: bool,
    #[command(flatten)]
    scenario: Scenario,
    #[command(flatten)]
    outputs: Outputs,
}

pub fn run(
    Args { policies: asked, live, scenario, outputs }: Args,
    entries: &[PolicyEntry],
) -> Result<ExitCode> {
    outputs.check(&scenario)?;
    outputs.protect_plans(&asked)?;
    asked.iter().try_for_each(|policy| check_policy(entries, policy).map(drop))?;
    let policies = if asked.is_empty() {
        applicable_policies_for(entries, &scenario.devices, 1 + scenario.with.len())?
    } else {
        asked.clone()
    };
    let subject = outputs.subject(&scenario, entries, false)?;
    let executed = Executed::of(live || outputs.wants_dump(), scenario.options()?.replay);
    // By policy. The results are worth printing even if a file cannot be written.
    let kept = Mutex::new(BTreeMap::new());
    let keep = |index: usize, mut outcome: Outcome| {
        let tag =
            policies[index].to_string().replace(|letter: char| !letter.is_alphanumeric(), "-");
        let written = outputs.write(&subject, &outcome, (policies.len() > 1).then_some(&tag));
        (outcome.memory, outcome.graph) = (None, None);
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        kept.insert(index, (written, outputs.wants_plot().then_some(outcome)));
    };
    let (mut reports, mut faults) = (Vec::new(), Vec::new());
    let results = subject.compare(&policies, &scenario.devices, executed, &keep)?;
    for (policy, result) in policies.iter().zip(results) {
        match result {
            // Once one policy has run, the input is sound, and a refusal is this policy's own.
            Err(cause) if asked.is_empty() && !reports.is_empty() => {
                console::say(format_args!("left out {policy}: {cause}"))
            }
            result => {
                let (report, error) = result?;
                reports.push(report);
                faults.extend(error.map(|error| (policy, error)));
            }
        }
    }
    let kept = kept.into_inner().unwrap_or_else(PoisonError::into_inner);
    let (written, plotted): (Vec<_>, Vec<_>) = kept.into_values().unzip();
    let written: Result<()> = written.into_iter().collect();
    let plotted: Vec<Outcome> = plotted.into_iter().flatten().collect();
    let drawn = outputs.plot(&subject, &plotted);
    match outputs.format {
        Format::Table => console::print(report::Comparison(&reports)),
        Format::Json => {
            let mut all: Vec<Value> = reports.iter().map(Report::to_json).collect();
            if let Some((fastest, why)) = Report::fastest(&reports) {
                all[fastest]["why_fastest"] = why.into();
            }
            print_json(&all.into())
        }
        Format::Csv => print_csv(&Vec::from_iter(reports.iter().map(Report::columns))),
    }?;
    written.and(drawn)?;
    let headline = |error: &Error| error.to_string().lines().next().map(str::to_owned);
    for alike in faults.chunk_by(|a, b| headline(&a.1) == headline(&b.1)) {
        let names: Vec<String> = alike.iter().map(|(policy, _)| policy.to_string()).collect();
        console::say(format_args!("error under {}: {}", names.join(", "), alike[0].1));
    }
    Ok(faults.iter().map(|(_, error)| error.exit_code()).max().unwrap_or(0).into())
}
