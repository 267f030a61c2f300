//! What `sim run` and `sim compare` write: the result's format, and the files that were asked for.

use std::path::{Path, PathBuf};

use dovetail_engine::PolicyEntry;
use dovetail_model::{Error, Result, Spec};
use dovetail_policies::planned;
use dovetail_study::plot::{Picture, Track, Zoom, zoomed_timeline};
use dovetail_study::{Outcome, Sheet, Subject, check_result_path, export};
use serde_json::{Map, Value};

use crate::console;
use crate::options::Scenario;

/// The form of a result on standard output.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

pub fn print_json(value: &Value) -> Result<()> {
    console::print(format_args!("{value:#}\n"))
}

/// Writes the final buffers. Of several applications, each has a folder with its number.
fn dump(folder: &Path, subject: &Subject, outcome: &Outcome) -> Result<()> {
    let memories = || [&outcome.memory].into_iter().chain(&outcome.other_memories);
    if memories().all(Option::is_none) {
        console::say("nothing to dump: this workload has no buffers");
    }
    for (number, (own, memory)) in subject.applications().zip(memories()).enumerate() {
        let Some(memory) = memory else { continue };
        let inner =
            if outcome.other_memories.is_empty() { String::new() } else { number.to_string() };
        export::write_buffers(&folder.join(inner), memory, own.source())?;
    }
    Ok(())
}

pub fn print_csv(records: &[Map<String, Value>]) -> Result<()> {
    print_sheet(&Sheet::from_records(records))
}

pub fn print_sheet(sheet: &Sheet) -> Result<()> {
    let mut text = Vec::new();
    sheet.write(&mut text).map_err(|cause| Error::System(cause.to_string()))?;
    console::print(String::from_utf8_lossy(&text))
}

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Output")]
pub struct Outputs {
    /// The form of the result
    #[arg(long, value_enum, ignore_case = true, default_value = "table")]
    pub format: Format,
    /// Draw a timeline, with the baseline above
    #[arg(long, value_name = "FILE.svg|png|pdf")]
    plot: Option<PathBuf>,
    /// Draw only this part of the time, such as 20us..35us
    #[arg(long, value_name = "FROM..TO", requires = "plot")]
    zoom: Option<Zoom>,
    /// Write a trace for ui.perfetto.dev
    #[arg(long, value_name = "FILE.json")]
    trace: Option<PathBuf>,
    /// Write a row for each group that ran
    #[arg(long, value_name = "FILE.csv")]
    schedule: Option<PathBuf>,
    /// Write a row for each launch: times, instructions, bytes, cache hits
    #[arg(long, value_name = "FILE.csv")]
    launch_stats: Option<PathBuf>,
    /// Write the final buffers, as DIR/NAME.npy
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
}

impl Outputs {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.plot, &self.trace, &self.schedule, &self.launch_stats].into_iter().flatten()
    }

    /// Refuses, before any long work, what could not be written after it.
    pub fn check(&self, scenario: &Scenario) -> Result<()> {
        self.plot.as_deref().map_or(Ok(()), Picture::check_path)?;
        let inputs = scenario
            .devices
            .iter()
            .chain([&scenario.workload])
            .chain(&scenario.with)
            .map(|spec| &spec.name);
        let paths = self.files();
        let is_repeated = |path: &&PathBuf| {
            !path.starts_with("/dev") && self.files().filter(|it| it == path).count() > 1
        };
        if let Some(path) = self.files().find(is_repeated) {
            return Err(Error::input(format!(
                "{} is named for two results; give each its own file",
                path.display()
            )));
        }
        let is_made = |path: &&PathBuf| path.parent() == self.dump.as_deref() && !path.exists();
        paths
            .filter(|path| !is_made(path))
            .try_for_each(|path| check_result_path(path, inputs.clone()))
    }

    /// Refuses to write over the plan of one of `policies`.
    pub fn protect_plans(&self, policies: &[Spec]) -> Result<()> {
        let plans = || policies.iter().filter_map(planned::file);
        let mut existing = self.files().filter(|path| path.exists());
        existing.try_for_each(|path| check_result_path(path, plans()))
    }

    /// The workload of `scenario`, set to keep what these files need.
    /// It keeps the baseline's schedule if a plot needs that, or if `baseline` says so.
    pub fn subject(
        &self,
        scenario: &Scenario,
        policies: &[PolicyEntry],
        baseline: bool,
    ) -> Result<Subject> {
        let mut options = scenario.options()?;
        options.keep_baseline = baseline || self.wants_plot();
        if options.replay && self.dump.is_some() {
            console::say("running live, since a replay has no buffers for --dump");
            options.replay = false;
        }
        let subject = Subject::new(&scenario.workload, policies, options)?;
        if self.wants_dump() && subject.applications().all(|it| it.source().recording().is_some()) {
            let advice = "a recording has no buffers for --dump; use the workload itself";
            return Err(Error::input(advice).at(&scenario.workload.name));
        }
        Ok(subject)
    }

    pub fn wants_dump(&self) -> bool {
        self.dump.is_some()
    }

    pub fn wants_plot(&self) -> bool {
        self.plot.is_some()
    }

    /// Writes the files of one run. A `tag` tells them from those of other runs.
    pub fn write(&self, subject: &Subject, outcome: &Outcome, tag: Option<&str>) -> Result<()> {
        let tagged = |path: &Path| match (tag, path.extension()) {
            (Some(tag), Some(ending)) => path.with_extension(tag).with_added_extension(ending),
            (Some(tag), None) => path.with_extension(tag),
            (None, _) => path.to_owned(),
        };
        if let Some(folder) = &self.dump {
            dump(&folder.join(tag.unwrap_or("")), subject, outcome)?;
        }
        let loaded = subject.loaded_files();
        self.files().try_for_each(|path| check_result_path(path, &loaded))?;
        if let Some(path) = &self.schedule {
            let names = subject.task_names();
            export::write_schedule_of_tasks(&tagged(path), &outcome.schedule, names.as_deref())?;
        }
        if let Some(path) = &self.launch_stats {
            export::write_launch_stats(&tagged(path), &outcome.schedule)?;
        }
        if let Some(path) = &self.trace
            && export::write_trace(&tagged(path), outcome)?
        {
            console::say(
                "the trace has arrows for its first groups only, since there are too many",
            );
        }
        Ok(())
    }

    /// Draws the runs, below the first one's baseline unless that is among them.
    pub fn plot(&self, subject: &Subject, outcomes: &[Outcome]) -> Result<()> {
        let (Some(path), Some(first)) = (&self.plot, outcomes.first()) else { return Ok(()) };
        let baseline = &first.report.baseline;
        let mut tracks: Vec<Track> =
            outcomes.iter().map(|it| Track::of(&it.report.policy, it)).collect();
        tracks.sort_by_key(|track| track.name != baseline);
        if let Some(schedule) = first.baseline.as_deref().filter(|_| tracks[0].name != baseline) {
            let fault = first.report.baseline_makespan.is_none().then_some("faulted");
            tracks.insert(0, Track { name: baseline, schedule, devices: &first.devices, fault });
        }
        let names = subject.task_names();
        let title = crate::report::subject(&first.report);
        zoomed_timeline(&title, &tracks, names.as_deref(), self.zoom.unwrap_or_default())?
            .save(path)
    }
}
