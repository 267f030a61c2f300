//! The static footprints of one launch's groups.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use dovetail_model::{Access, Explanation};

use super::launch::Launch;
use super::periods::{Periods, Place};
use super::summary::Cause;
use super::template::Template;

/// Templates kept for a launch. Groups come row by row, and a row needs few.
const MAX_TEMPLATES: usize = 256;
const MIN_PER_PHASE: usize = 4;
/// Groups that stand for a launch, at most.
const MAX_SAMPLED: u64 = 4096;
/// The effort for all templates of a launch, past which the sites whose effort is more than modest
/// are not split into cases. It takes about a second.
const MAX_LAUNCH_EFFORT: u64 = 20_000_000;
const MODEST_EFFORT: u64 = 2_000;

/// Linear ids spread evenly over a launch, with the first and the last.
fn sample(groups: u64) -> impl Iterator<Item = u32> {
    let taken = groups.min(MAX_SAMPLED);
    (0..taken).map(move |step| (step * (groups - 1) / (taken - 1).max(1)) as u32)
}

/// The templates that the groups of a launch have needed so far.
#[derive(Debug, Default)]
pub struct Footprints(Mutex<Option<Box<Templates>>>);

#[derive(Debug, Default)]
struct Templates {
    periods: Periods,
    /// The sites that are not split into cases, since those are too many.
    rough: Vec<usize>,
    /// One for each phase of the periods, once a footprint has been asked for.
    by_phase: Vec<PhaseTemplates>,
}

#[derive(Debug, Default)]
struct PhaseTemplates {
    kept: Vec<Template>,
    /// The last to be used. The next group most likely needs it again, or else the one after it.
    latest: usize,
}

impl Footprints {
    /// Adds to `footprint` accesses that contain all that `group` can touch.
    pub fn of_group(&self, launch: &dyn Launch, group: u32, footprint: &mut Vec<Access>) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get_or_insert_default()
            .apply(launch, group, footprint);
    }

    /// The summary in words, and what widens it in this launch.
    pub fn explain(&self, launch: &dyn Launch) -> Explanation {
        let summary = launch.summary();
        let always =
            summary.sites.iter().filter_map(|site| Some((site.line, summary.cause(site)?)));
        let mut causes: BTreeSet<(u32, Cause)> = always.collect();
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let templates = kept.get_or_insert_default();
        for group in sample(launch.range().groups()) {
            let template = templates.apply(launch, group, &mut Vec::new());
            let sites = template.causes.iter().map(|&(site, cause)| (&summary.sites[site], cause));
            let own = sites.filter(|(site, _)| summary.cause(site).is_none());
            causes.extend(own.map(|(site, cause)| (site.line, cause)));
        }
        let widenings = causes.into_iter().map(|(line, cause)| (line, summary.describe(cause)));
        Explanation { summary: summary.to_string(), widenings: widenings.collect() }
    }
}

impl Templates {
    /// Chooses the periods and the rough sites from fixed groups, so that no footprint depends on
    /// the order of asking.
    fn begin(&mut self, launch: &dyn Launch) {
        let first = self.make(launch, [0; 3]);
        let hopeless = |cause: &&(usize, Cause)| {
            matches!(cause.1, Cause::TooManyCases | Cause::UnboundedLoop(_))
        };
        self.rough = first.causes.iter().filter(hopeless).map(|cause| cause.0).collect();
        self.periods = first.wanted;
        if is_costly(&first, launch.range().groups()) {
            self.spare_costly_sites(launch);
        }
        self.by_phase.resize_with(self.periods.phases(), PhaseTemplates::default);
        if self.rough.is_empty() && self.by_phase.len() == 1 {
            self.by_phase[0].kept.push(first);
        }
    }

    /// Makes costly sites rough, if few groups share the template of a typical one.
    fn spare_costly_sites(&mut self, launch: &dyn Launch) {
        let (range, groups) = (launch.range(), launch.range().groups());
        let middle = self.make(launch, range.grid().map(|along| (along / 2) as u32));
        let is_served = |&group: &u32| {
            middle.apply(self.periods.place(range.coordinates(group)), &mut Vec::new())
        };
        let served = sample(groups).filter(is_served).count() as u64 * groups.div_ceil(MAX_SAMPLED);
        if is_costly(&middle, groups / served.max(1)) {
            let sites = 0..middle.efforts.len();
            self.rough.extend(sites.filter(|&site| middle.efforts[site] > MODEST_EFFORT));
        }
    }

    fn make(&self, launch: &dyn Launch, coordinates: [u32; 3]) -> Template {
        Template::new(launch, coordinates, self.periods, &self.rough)
    }

    fn apply(&mut self, launch: &dyn Launch, group: u32, footprint: &mut Vec<Access>) -> &Template {
        if self.by_phase.is_empty() {
            self.begin(launch);
        }
        let coordinates = launch.range().coordinates(group);
        let place = self.periods.place(coordinates);
        if !self.by_phase[place.phase].apply(place, footprint) {
            let template = self.make(launch, coordinates);
            let applies = template.apply(place, footprint);
            assert!(applies, "a template holds for the group that it was made for");
            let room = (MAX_TEMPLATES / self.by_phase.len()).max(MIN_PER_PHASE);
            self.by_phase[place.phase].keep(template, room);
        }
        let templates = &self.by_phase[place.phase];
        &templates.kept[templates.latest]
    }
}

fn is_costly(template: &Template, times: u64) -> bool {
    template.efforts.iter().any(|&effort| effort > MODEST_EFFORT)
        && template.efforts.iter().sum::<u64>().saturating_mul(times) > MAX_LAUNCH_EFFORT
}

impl PhaseTemplates {
    fn apply(&mut self, place: Place, footprint: &mut Vec<Access>) -> bool {
        let mut order = (self.latest..self.kept.len()).chain(0..self.latest);
        let found = order.find(|&at| self.kept[at].apply(place, footprint));
        self.latest = found.unwrap_or(self.latest);
        found.is_some()
    }

    /// Puts `template` after the latest, in place of the one there if all `room` is taken.
    fn keep(&mut self, template: Template, room: usize) {
        if self.kept.len() < room {
            self.latest = (self.latest + 1).min(self.kept.len());
            self.kept.insert(self.latest, template);
        } else {
            self.latest = (self.latest + 1) % room;
            self.kept[self.latest] = template;
        }
    }
}
