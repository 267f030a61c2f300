//! A workload's boundaries: the classes of launches for which one choice is made.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

use dovetail_engine::{Dependences, Device, Recording, Schedule};
use dovetail_plan::Kernel;
use dovetail_policies::planned::{Junction, junctions, kernels};

use super::running::running_times;

/// Launches of a kernel may take different choices on either side of so many waves.
const WAVES: [u64; 2] = [1, 8];

/// The launches of one kernel, of about one size, that follow another kernel's.
pub(super) struct Site {
    pub from: Kernel,
    pub to: Kernel,
    pub groups: RangeInclusive<u64>,
    pub counts: Counts,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counts {
    pub launches: u64,
    pub needless_waits: u64,
    /// Those that need nothing from the launch before, and that nothing else keeps from it.
    pub independent: u64,
    pub programmatic: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.launches += other.launches;
        self.needless_waits += other.needless_waits;
        self.independent += other.independent;
        self.programmatic += other.programmatic;
    }
}

/// The launches of one kernel that follow another's.
struct Pair {
    kernels: (usize, usize),
    /// The most groups of its smaller sizes, and the launches of each size.
    limits: [u64; 2],
    members: [Vec<usize>; 3],
}

pub(super) struct Sites {
    /// Those of one pair of kernels stand together, by rising size.
    pub all: Vec<Site>,
    pub pairs: Vec<Range<usize>>,
    /// These are all by launch. The first launch of a queue has the site `all.len()`.
    pub site_of: Vec<usize>,
    pub junctions: Vec<Junction>,
    pub is_independent: Vec<bool>,
    /// Its time under barriers, in nanoseconds.
    pub running: Vec<f64>,
}

impl Sites {
    /// `barrier` is a schedule of the recording.
    pub fn new(recording: &Recording, barrier: &Schedule, devices: &[Device]) -> Sites {
        let (launches, junctions) = (recording.launches(), junctions(recording));
        let (kernels, kernel_of) = kernels(launches);
        let is_independent = independent(recording, &junctions);
        let mut found: Vec<Pair> = Vec::new();
        let mut known = HashMap::new();
        for (number, launch) in launches.iter().enumerate() {
            let Some(previous) = junctions[number].previous else { continue };
            let pair = (kernel_of[previous], kernel_of[number]);
            let at = *known.entry(pair).or_insert_with(|| {
                let per_unit = barrier.launches().get(number).map_or(1, |it| it.groups_per_unit);
                let slots =
                    u64::from(per_unit) * u64::from(devices[launch.device.device.index()].units);
                let limits = WAVES.map(|waves| waves * slots);
                found.push(Pair { kernels: pair, limits, members: Default::default() });
                found.len() - 1
            });
            let Pair { limits, members, .. } = &mut found[at];
            members[limits.partition_point(|&most| most < launch.ids.len() as u64)].push(number);
        }
        let (mut all, mut pairs) = (Vec::<Site>::new(), Vec::new());
        let mut site_of = vec![usize::MAX; launches.len()];
        for Pair { kernels: (from, to), limits, members } in found {
            let (first, mut least) = (all.len(), 0);
            let largest = members.iter().rposition(|it| !it.is_empty());
            for (size, members) in members.iter().enumerate().filter(|(_, it)| !it.is_empty()) {
                let most = if Some(size) == largest { u64::MAX } else { limits[size] };
                let mut counts = Counts::default();
                for &number in members {
                    site_of[number] = all.len();
                    counts += Counts {
                        launches: 1,
                        needless_waits: junctions[number].has_needless_wait.into(),
                        independent: is_independent[number].into(),
                        programmatic: launches[number].work.is_programmatic().into(),
                    };
                }
                let (from, to) = (kernels[from].clone(), kernels[to].clone());
                all.push(Site { from, to, groups: least..=most, counts });
                least = most.saturating_add(1);
            }
            pairs.push(first..all.len());
        }
        site_of.iter_mut().for_each(|site| *site = all.len().min(*site));
        let mut running = running_times(barrier, &barrier.group_times());
        running.resize(launches.len(), 0.0);
        Sites { all, pairs, site_of, junctions, is_independent, running }
    }

    pub fn has_needless_waits(&self) -> bool {
        self.junctions.iter().any(|junction| junction.has_needless_wait)
    }
}

/// For each launch, whether it could run beside the launch before it.
fn independent(recording: &Recording, junctions: &[Junction]) -> Vec<bool> {
    let (launches, graph) = (recording.launches(), recording.graph(Dependences::Traced));
    let is_independent = |(number, junction): (usize, &Junction)| {
        let is_free = !junction.has_commands && (!junction.has_wait || junction.has_needless_wait);
        let before = junction.previous.filter(|_| is_free).map(|at| launches[at].ids.clone());
        before.is_some_and(|before| !graph.needs(launches[number].ids.clone(), before))
    };
    junctions.iter().enumerate().map(is_independent).collect()
}
