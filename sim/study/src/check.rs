//! What `sim check` reports.

use dovetail_engine::{Findings, Hazard, Pass, Placement, RaceKind};
use serde_json::{Value, json};

/// How scripts that were captured begin a remark on what they lack.
const GAP: &str = "not captured: ";

const UNSEEN_READS: &str = "A capture does not show when the program reads its own memory. A read that comes \
    before an asynchronous copy or a kernel has written there is found only in a CUDA program that never \
    waits for that result.";

/// The hazards of a workload, with what the search could not see.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Check {
    /// The workload's SPEC.
    pub workload: String,
    /// What was found.
    pub findings: Findings,
    /// Remarks on what was not checked.
    pub notes: Vec<String>,
}

impl Check {
    /// Without a `reference`, the workload is a table.
    pub(crate) fn new(workload: String, findings: Findings, reference: Option<&Pass>) -> Check {
        let table = || {
            vec!["A table or a generator has no memory, so there is nothing to check.".to_owned()]
        };
        Check { workload, findings, notes: reference.map_or_else(table, notes) }
    }

    /// All of it, as `--format json` prints it.
    pub fn to_json(&self) -> Value {
        let Findings { launches, hazards, placements, error, .. } = &self.findings;
        let status = if hazards.is_empty() { "ok" } else { "hazards" };
        json!({
            "version": env!("CARGO_PKG_VERSION"),
            "workload": self.workload,
            "status": error.as_ref().map_or(status, |error| error.status()),
            "error": error.as_ref().map(ToString::to_string),
            "launches": launches,
            "hazards": Vec::from_iter(hazards.iter().map(hazard_to_json)),
            "kernels": Vec::from_iter(placements.iter().map(placement_to_json)),
            "notes": self.notes,
        })
    }
}

fn notes(reference: &Pass) -> Vec<String> {
    let launches = reference.recording.launches();
    let mut notes =
        Vec::from_iter(reference.notes.iter().filter(|it| it.starts_with(GAP)).cloned());
    if reference.reports.iter().any(|(name, _)| name == "driver_reads") {
        notes.push(UNSEEN_READS.to_owned());
    }
    // The blocks of a kernel that polls order each other, and the list of races does not know how.
    let polls = launches.iter().flat_map(|launch| &launch.work.shape().buffers).any(|it| it.polled);
    let races = reference.recording.races();
    if let Some(race) =
        races.iter().find(|it| it.within_launch && it.kind != RaceKind::SameValue && !polls)
    {
        notes.push(format!(
            "Blocks of one launch race too, which no wait or event can mend. `sim deps` lists all such races, and the \
             first is a {race}."
        ));
    }
    notes
}

fn hazard_to_json(hazard: &Hazard) -> Value {
    let Hazard { party, other, bytes, .. } = hazard;
    json!({
        "kind": hazard.kind.name(),
        "cause": hazard.cause.name(),
        "launch": party.launch,
        "other_launch": other.launch,
        "kernel": party.name,
        "other_kernel": other.name,
        "group": party.group,
        "other_group": other.group,
        "line": party.line,
        "other_line": other.line,
        "issued": party.issued,
        "other_issued": other.issued,
        "buffer": hazard.buffer,
        "bytes": [bytes.start, bytes.end],
        "count": hazard.count,
        "message": hazard.to_string(),
        "fix": hazard.fix,
    })
}

fn placement_to_json(placement: &Placement) -> Value {
    let after = placement.trigger_after.as_ref();
    json!({
        "kernel": placement.kernel,
        "programmatic_launches": placement.programmatic_launches,
        "wait": placement.wait,
        "wait_before": placement.wait_before,
        "trigger": placement.trigger,
        "trigger_after": after.map(|it| json!({ "wait": it.wait, "line": it.line, "fence": it.fence })),
    })
}
