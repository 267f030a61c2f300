//! What `sim apply` makes of a plan, with the host's time for its graphs.

use std::hash::BuildHasher;
use std::ops::Range;

use dovetail_engine::{
    self as engine, Dependences, Device, GroupId, RecordedLaunch, Recording, Time,
};
use dovetail_plan::{Change, Choice, Plan};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::junction::{Junction, kernels};
use super::mechanism::synchronisation;

const LEAST_LAUNCHES: usize = 2;
/// From so many launches on, a sequence ends where its first launch recurs, or that one's kernel.
const CUT_AT_LAUNCH: usize = 32;
const CUT_AT_KERNEL: usize = 64;
const MOST_LAUNCHES: usize = 256;
/// Occurrences of a sequence that are launched one by one, before it is known to repeat.
const PLAIN_OCCURRENCES: u32 = 2;
const MOST_PRODUCERS: usize = 32;

// The host's time for each node, from results/hardware/launches-host.csv.
const BUILD: Time = Time(8_000_000);
const NEW_ARGUMENTS: Time = Time(1_000_000);
const NEW_GRID: Time = Time(1_600_000);

/// `changes` has what is applied before each launch.
pub(super) fn engine_plan(
    (changes, junctions): (&[Change], &[Junction]),
    drops_waits: bool,
    recording: &Recording,
    device: &Device,
) -> engine::Plan {
    let (launches, style) = (recording.launches(), Plan::default());
    let mut applied = engine::Plan::host_order();
    let mut continues_run = Vec::with_capacity(changes.len());
    let mut choices = Vec::with_capacity(changes.len());
    for ((change, junction), launch) in changes.iter().zip(junctions).zip(launches) {
        let is_free = junction.previous.is_some() && !junction.has_commands;
        let drops_wait = is_free && drops_waits && change.drop_wait && junction.has_needless_wait;
        let is_joined =
            is_free && (drops_wait || !junction.has_wait) && !launch.work.is_programmatic();
        let polls = launch.work.shape().buffers.iter().any(|buffer| buffer.polled);
        let choice = if is_joined && !polls { change.choice } else { Choice::Barrier };
        let plain = if choice == Choice::Prelaunch { choice } else { Choice::Barrier };
        let mut own = synchronisation(&style, Change::new(plain, false, false));
        own.drops_wait = drops_wait;
        applied.launches.push(own);
        continues_run.push(is_joined && change.graph && !junction.is_interrupted);
        choices.push(choice);
    }
    let (_, kernel_of) = kernels(launches);
    let identify = |(launch, kernel): (&RecordedLaunch, &usize)| {
        let shape = launch.work.shape();
        FxBuildHasher.hash_one((kernel, shape.range, shape.arguments_hash))
    };
    let exact = Vec::from_iter(launches.iter().zip(&kernel_of).map(identify));
    let mut repeats: FxHashMap<&[u64], u32> = FxHashMap::default();
    let mut seen: FxHashMap<&[usize], (u32, usize)> = FxHashMap::default();
    let mut flagged: FxHashMap<_, bool> = FxHashMap::default();
    for sequence in sequences(&continues_run, &kernel_of, &exact) {
        let repeats = repeats.entry(&exact[sequence.clone()]).or_default();
        *repeats += 1;
        let (count, last) = seen.entry(&kernel_of[sequence.clone()]).or_default();
        let before = &launches[std::mem::replace(last, sequence.start)..];
        *count += 1;
        if *count <= PLAIN_OCCURRENCES {
            continue;
        }
        let own = &launches[sequence.clone()];
        let update: Time = own.iter().zip(before).map(update_time).sum();
        let first = &mut applied.launches[sequence.start];
        let mut start = synchronisation(&style, Change::default());
        (start.in_graph, start.drops_wait) = (true, first.drops_wait);
        start.host_time = match *count == PLAIN_OCCURRENCES + 1 {
            true => device.graph_build + BUILD.scaled(own.len() as f64),
            false => update,
        };
        *first = start;
        for (at, number) in sequence.clone().enumerate().skip(1) {
            let key = (exact[sequence.start], exact[number - 1], exact[number]);
            let has_flags = choices[number] == Choice::Flags
                && *repeats > PLAIN_OCCURRENCES
                && *flagged.entry(key).or_insert_with(|| has_few_producers(recording, &own[..=at]));
            let choice = match choices[number] {
                Choice::Flags if !has_flags => Choice::Graph,
                choice => choice,
            };
            let drops_wait = applied.launches[number].drops_wait;
            applied.launches[number] = synchronisation(&style, Change::new(choice, true, false));
            applied.launches[number].drops_wait = drops_wait;
            if has_flags {
                applied.graph.get_or_insert_with(|| recording.graph(Dependences::Static));
            }
        }
    }
    applied
}

fn update_time((now, before): (&RecordedLaunch, &RecordedLaunch)) -> Time {
    let (now, before) = (now.work.shape(), before.work.shape());
    if now.range != before.range {
        NEW_GRID
    } else if now.arguments_hash != before.arguments_hash {
        NEW_ARGUMENTS
    } else {
        Time::ZERO
    }
}

/// Whether each group of the last of `launches` could poll for its producers among the others.
fn has_few_producers(recording: &Recording, launches: &[RecordedLaunch]) -> bool {
    let (graph, first) = (recording.graph(Dependences::Static), launches[0].ids.start);
    launches[launches.len() - 1].ids.clone().all(|id| {
        let producers = graph.producers(GroupId(id));
        producers.iter().filter(|producer| producer.0 >= first).count() <= MOST_PRODUCERS
    })
}

/// The sequences of launches that could each be a graph. A long run is cut where it begins again.
fn sequences(continues_run: &[bool], kernel_of: &[usize], exact: &[u64]) -> Vec<Range<usize>> {
    let (mut sequences, mut start) = (Vec::new(), 0);
    for number in 1..=continues_run.len() {
        let len = number - start;
        let ends = continues_run.get(number) != Some(&true)
            || (len >= CUT_AT_LAUNCH && exact[number] == exact[start])
            || (len >= CUT_AT_KERNEL && kernel_of[number] == kernel_of[start])
            || len == MOST_LAUNCHES;
        if ends {
            sequences.extend((len >= LEAST_LAUNCHES).then_some(start..number));
            start = number;
        }
    }
    sequences
}
