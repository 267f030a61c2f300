//! What `sim check` reports.

use dovetail_engine::{Findings, Hazard, Pass, Placement};
use serde_json::{Value, json};

/// How scripts that were captured begin a remark on what they lack.
const GAP: &str = "not captured: ";

const UNWATCHED: &str = "This capture does not show when the program reads its own memory, so a read that comes \
    before its wait is missed. Its early stores show only in part: not where it may have polled a flag, and not \
    always in large shared allocations. For a CUDA program, `sim capture --watch-host` shows more of both.";

const WATCHED: &str = "The host was watched, but some of its accesses are unseen: reads of registered memory, those \
    that meet a copy into managed memory, and later touches of a page once the C library has touched it or the \
    host has made 64 touches since its last command or wait.";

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
        let notes = reference.map_or_else(table, |reference| notes(reference, &findings));
        Check { workload, findings, notes }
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

fn notes(reference: &Pass, findings: &Findings) -> Vec<String> {
    let mut notes =
        Vec::from_iter(reference.notes.iter().filter(|it| it.starts_with(GAP)).cloned());
    let reports = |key: &str| reference.reports.iter().any(|(name, _)| name == key);
    if reports("host_watched") {
        notes.push(WATCHED.to_owned());
    } else if reports("driver_reads") {
        notes.push(UNWATCHED.to_owned());
    }
    if let Some(race) = &findings.race_within_launch {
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
