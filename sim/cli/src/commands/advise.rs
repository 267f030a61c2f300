//! `sim advise`.

use std::path::{Path, PathBuf};

use dovetail_engine::PolicyEntry;
use dovetail_model::{Error, Result};
use dovetail_study::advise::{Choice, Plan, Request};
use dovetail_study::export::write_advice_page;
use dovetail_study::{check_result_path, write_file};
use serde_json::{Map, Value};

use crate::advice::Advised;
use crate::options::Scenario;
use crate::outputs::{Format, Outputs, print_csv, print_json};
use crate::{console, report};

/// Choose what to do at each boundary between launches, and say what it gains
///
/// Trials are replays where the workload allows it. The plan is then executed and checked, unless
/// --replay is given. `--policy plan:file=PLAN.toml` runs it again.
#[derive(clap::Args)]
#[command(mut_arg("with", |with| with.hide(true)))]
pub struct Args {
    /// What the plan may use besides barriers
    #[arg(
        long,
        value_name = "CHOICES",
        value_delimiter = ',',
        default_value = "graph,prelaunch,flags,tiles,overlap"
    )]
    using: Vec<Choice>,
    /// For `sim apply`: the launches of the real run, if the workload is a shorter one
    #[arg(long, value_name = "N", default_value_t = Request::default().launches)]
    launches: u32,
    /// Write the plan
    #[arg(long, value_name = "PLAN.toml")]
    out: Option<PathBuf>,
    /// Write the advice as one web page, with a timeline and each boundary's dependences
    #[arg(long, value_name = "FILE.html")]
    html: Option<PathBuf>,
    #[command(flatten)]
    scenario: Scenario,
    #[command(flatten)]
    outputs: Outputs,
}

/// Refuses, before the search, a path to which its plan could not be written.
pub fn check_plan_path(path: &Path, scenario: &Scenario) -> Result<()> {
    let inputs = scenario.devices.iter().chain([&scenario.workload]);
    check_result_path(path, inputs.map(|spec| &spec.name))
}

pub fn write_plan(path: &Path, plan: &Plan) -> Result<()> {
    write_file(path, |out| write!(out, "{plan}"))
}

pub fn run(args: Args, policies: &[PolicyEntry]) -> Result<()> {
    let Args { using, launches, out, html, scenario, outputs } = args;
    outputs.check(&scenario)?;
    for (path, what) in [(&out, "plan"), (&html, "page")] {
        let Some(path) = path else { continue };
        check_plan_path(path, &scenario)?;
        if outputs.files().chain(&out).chain(&html).filter(|other| *other == path).count() > 1 {
            let path = path.display();
            return Err(Error::input(format!(
                "{path} is named for the {what} and for another result"
            )));
        }
    }
    let subject = outputs.subject(&scenario, policies, html.is_some())?;
    let mut request = Request::default();
    (request.using, request.launches) = (using, launches);
    let mut outcome = subject.advise(&request, &scenario.devices)?;
    let Some(advice) = outcome.advice.take() else {
        let error = outcome.error.unwrap_or_else(|| Error::input("it does not always finish"));
        return Err(error.at("there is no plan for a workload that fails as it is"));
    };
    outcome.report.notes.splice(..0, advice.notes.iter().cloned());
    let save = |path: &PathBuf| {
        check_result_path(path, subject.source().loaded_files())?;
        write_plan(path, &advice.plan)
    };
    // The advice is worth printing even if a file cannot be written.
    let saved = out.as_ref().map_or(Ok(()), save);
    let written = outputs
        .write(&subject, &outcome, None)
        .and_then(|()| outputs.plot(&subject, std::slice::from_ref(&outcome)));
    let (report, path) = (&outcome.report, out.as_deref().filter(|_| saved.is_ok()));
    let advised = Advised { report, advice: &advice, path };
    let shown = html.as_ref().map_or(Ok(()), |page| {
        check_result_path(page, subject.loaded_files())?;
        let recording = subject.recording(&scenario.devices)?;
        write_advice_page(page, (&outcome, &advice), &advised.to_string(), &recording)
    });
    match outputs.format {
        Format::Table => console::print(advised),
        Format::Json => {
            let mut all = report.to_json();
            advice.columns().into_iter().for_each(|(name, value)| all[name] = value);
            print_json(&all)
        }
        Format::Csv => print_csv(&boundary_rows(&advice.columns())),
    }?;
    if outputs.format != Format::Table {
        report::warn_of_departure(report);
    }
    saved.and(written).and(shown)
}

/// A row for each boundary, in which `apply` has only its choice.
fn boundary_rows(columns: &Map<String, Value>) -> Vec<Map<String, Value>> {
    let boundaries = columns["boundaries"].as_array().into_iter().flatten();
    let row = |boundary: &Value| {
        let mut row = boundary.as_object()?.clone();
        row["apply"] = boundary["apply"]["choice"].clone();
        Some(row)
    };
    boundaries.filter_map(row).collect()
}
