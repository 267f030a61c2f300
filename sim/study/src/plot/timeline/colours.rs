//! Which launch has which colour.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

use dovetail_engine::{LaunchRun, Schedule};
use dovetail_model::Time;

use super::Track;
use super::clock::Clock;
use crate::plot::frame::Swatch;
use crate::plot::palette::{Colour, GREY, INK, MUTED, PAPER};

/// A group that holds a slot and does not run yet.
pub(super) const WAITING: Colour = GREY;
pub(super) const DISCARDED: Colour = INK;

const HUES: usize = 6;
/// Kernels that get a hue of their own. Beyond `HUES` their launches have one shade, so that none looks like another kernel's.
const MOST_KERNELS: usize = 17;
const OTHERS: Colour = MUTED;
const MOST_BANDS: usize = 300;
/// The pixel columns that all bands together may span, which bounds the size of an SVG.
const MOST_SPANNED: f64 = 16_000.0;
const FEW_BANDS: usize = 24;

/// Kernels differ in hue and their launches in shade. A lone kernel's launches differ in hue.
/// Where applications share the devices, those differ in hue and their requests in shade.
pub(super) struct Colours {
    /// The names, and whether the launches are children.
    kernels: Vec<(String, bool)>,
    numbers: HashMap<(String, bool), usize>,
    /// Launches that share a band, since there are too many to tell apart.
    together: usize,
    /// Their names, if there are several.
    applications: Vec<String>,
}

fn kernel_of(launch: &LaunchRun) -> (String, bool) {
    (launch.kernel.name.clone(), launch.parent.is_some())
}

/// The kernels that get a hue, which are those that run longest, in order of their first launch.
pub(crate) fn kernels_by_time<'a, K: Clone + Eq + Hash>(
    schedules: impl Iterator<Item = &'a Schedule>,
    kernel_of: impl Fn(&'a LaunchRun) -> K,
) -> Vec<K> {
    let mut times: HashMap<K, (Time, usize)> = HashMap::new();
    for (first, launch) in schedules.flat_map(Schedule::launches).enumerate() {
        let (time, _) = times.entry(kernel_of(launch)).or_insert((Time::ZERO, first));
        *time = Time(time.0.saturating_add(launch.end.0.saturating_sub(launch.start.0)));
    }
    let mut kernels = Vec::from_iter(times);
    kernels.sort_by_key(|&(_, (time, first))| (Reverse(time), first));
    kernels.truncate(MOST_KERNELS);
    kernels.sort_by_key(|&(_, (_, first))| first);
    kernels.into_iter().map(|(kernel, _)| kernel).collect()
}

/// The colour of the kernel with that place among those, or of the others, for a web page.
pub(crate) fn kernel_colour(place: Option<usize>) -> String {
    place.map_or(OTHERS, Colour::series).css()
}

impl Colours {
    pub fn new(tracks: &[Track], clock: Clock) -> Colours {
        let applications = tracks.iter().map(|track| track.schedule.applications());
        let applications = applications.filter(|all| all.len() > 1).max_by_key(|all| all.len());
        let applications = applications.unwrap_or_default().to_vec();
        let kernels = kernels_by_time(tracks.iter().map(|track| track.schedule), kernel_of);
        let numbers = kernels.iter().cloned().zip(0..).collect();
        let mut colours = Colours { kernels, numbers, together: 1, applications };
        for launches in tracks.iter().map(|track| track.schedule.launches()) {
            let spanned: f64 = launches.iter().map(|it| clock.length(it.start, it.end)).sum();
            let shown = launches.iter().filter(|it| clock.shows(it.start, it.end)).count();
            if shown > MOST_BANDS || spanned > MOST_SPANNED {
                colours.together = colours.together.max(shown.div_ceil(FEW_BANDS));
            }
        }
        colours
    }

    fn by_kernel(&self) -> bool {
        self.kernels.len() > 1
    }

    fn has_shades(&self) -> bool {
        self.together == 1 && self.kernels.len() <= HUES
    }

    /// The band of each launch, and the colour of each band.
    pub fn bands(&self, schedule: &Schedule) -> (Vec<usize>, Vec<Colour>) {
        let launches = schedule.launches();
        if !self.applications.is_empty() {
            let band =
                |it: &LaunchRun| 2 * it.application + schedule.request_of(it).unwrap_or(0) % 2;
            let colours = (0..self.applications.len()).flat_map(shades);
            return (launches.iter().map(band).collect(), colours.collect());
        }
        if !self.by_kernel() {
            let bands = 0..launches.len().div_ceil(self.together);
            let of_launch = (0..launches.len()).map(|launch| launch / self.together);
            return (of_launch.collect(), bands.map(|band| Colour::series(band % HUES)).collect());
        }
        let kernels = launches.iter().map(|launch| {
            self.numbers.get(&kernel_of(launch)).copied().unwrap_or(self.kernels.len())
        });
        if !self.has_shades() {
            let colours = (0..self.kernels.len()).map(Colour::series).chain([OTHERS]);
            return (kernels.collect(), colours.collect());
        }
        let mut seen = vec![0; self.kernels.len()];
        let shade = |kernel: usize| {
            seen[kernel] += 1;
            shades(kernel)[(seen[kernel] + 1) % 2]
        };
        ((0..launches.len()).collect(), kernels.map(shade).collect())
    }

    pub fn of_launches(&self, schedule: &Schedule) -> Vec<Colour> {
        let (bands, colours) = self.bands(schedule);
        bands.into_iter().map(|band| colours[band]).collect()
    }

    pub fn legend(&self, tracks: &[Track]) -> Vec<(String, Swatch)> {
        let launches = |kernel: Option<&(String, bool)>| {
            let counted = |launch: &&LaunchRun| kernel.is_none_or(|it| it.0 == launch.kernel.name);
            let counts = tracks
                .iter()
                .map(|t| t.schedule.launches().iter().filter(counted).take(HUES).count());
            counts.max().unwrap_or(0)
        };
        let mut legend = Vec::new();
        if !self.applications.is_empty() {
            let entry = |(number, name)| {
                (format!("{number}: {name}"), Swatch::Blocks(shades(number).to_vec()))
            };
            legend.extend(self.applications.iter().enumerate().map(entry));
        } else if self.by_kernel() {
            for (number, kernel) in self.kernels.iter().enumerate() {
                let shown = if self.has_shades() { launches(Some(kernel)).min(2) } else { 1 };
                let name =
                    if kernel.1 { format!("{} (children)", kernel.0) } else { kernel.0.clone() };
                legend.push((name, Swatch::Blocks(shades(number)[..shown].to_vec())));
            }
            let mut all = tracks.iter().flat_map(|track| track.schedule.launches());
            if all.any(|launch| !self.numbers.contains_key(&kernel_of(launch))) {
                legend.push(("other kernels".to_owned(), Swatch::Blocks(vec![OTHERS])));
            }
        } else if let Some((name, _)) = self.kernels.first() {
            let name = match (launches(None), self.together) {
                (1, _) => name.to_owned(),
                (_, 1) => format!("{name}, a colour per launch"),
                (_, together) => format!("{name}, a colour per {together} launches"),
            };
            legend.push((name, Swatch::Blocks((0..launches(None)).map(Colour::series).collect())));
        }
        let (mut waits, mut starts_late, mut is_discarded) = (false, false, false);
        for track in tracks {
            for group in track.schedule.groups() {
                waits |= group.wait[0].0 < group.wait[1].0;
                starts_late |= group.dispatch.0 < group.start.0;
                is_discarded |= group.discarded;
            }
        }
        if waits {
            legend.push(("in a slot, waiting".to_owned(), Swatch::Blocks(vec![WAITING])));
        } else if starts_late {
            legend.push(("in a slot, not yet running".to_owned(), Swatch::Blocks(vec![WAITING])));
        }
        if is_discarded {
            legend.push(("discarded".to_owned(), Swatch::Blocks(vec![DISCARDED])));
        }
        legend
    }
}

pub(super) fn shades(kernel: usize) -> [Colour; 2] {
    [Colour::series(kernel), Colour::series(kernel).towards(PAPER, 0.25)]
}
