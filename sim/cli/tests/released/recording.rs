//! What a policy can learn from a recording and its graphs.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use dovetail_sim::{
    Costs, Dependences, Device, Forecast, Graph, GroupId, RecordedLaunch, Recording, SubDevice,
    Time,
};

use crate::traits::{Data, Key, Plain, Shared};

/// Takes a workload without races, whose first launch has consumers.
pub fn check(recording: &Recording, devices: &[Device]) {
    has!(Recording::default() => Shared);
    // A table cannot be made from here.
    has!(Recording::of_table => Copy);
    assert!(recording.can_replay_on(devices) && recording.suits_any_machine());
    assert_eq!(recording.obstacle_to_replay(), None::<&'static str>);
    assert_eq!(recording.timing_sources(), Vec::<&str>::new());
    assert_eq!(recording.locate(GroupId(0)), Some((0u32, 0u32)));

    let traced: Arc<Graph> = recording.graph(Dependences::Traced);
    for dependences in [Dependences::Traced, Dependences::Static, Dependences::Arguments] {
        assert!(recording.build_graph(dependences).edges() >= traced.edges());
        has!(dependences => Plain);
    }
    graph(&traced);
    conflicts(recording, traced.groups());
    times(recording, devices, traced.groups() as usize);
    launch(&recording.launches()[0], &devices[0]);
    footprint(recording);
}

fn graph(graph: &Graph) {
    has!(Graph::default() => Shared + Debug);
    let (first, consumers): (_, Vec<GroupId>) = (GroupId(0), graph.consumers(GroupId(0)));
    assert!(graph.producers(consumers[0]).contains(&first) && !graph.is_transfer(first));
    assert!(graph.share_producers(first, first));
    assert_eq!(graph.edge_costs(first), &[] as &[(GroupId, Time)]);
    let bare: Graph = graph.edited(|_: GroupId, producers: &mut Vec<GroupId>| producers.clear());
    let tiled: Graph = graph.tiled(|group: GroupId| (group.0, 0u32));
    assert_eq!((bare.edges(), tiled.groups()), (0u64, graph.groups()));
    let step = |_: GroupId, before: Option<u32>| before.map_or(0, |depth| depth + 1);
    let depths: [Vec<u32>; 2] =
        [graph.propagate(u32::max, step), graph.propagate_back(u32::max, step)];
    assert_eq!(depths[0].iter().max(), depths[1].iter().max());
}

fn conflicts(recording: &Recording, groups: u32) {
    let edge = recording.edges(Dependences::Traced, 0..groups).next().unwrap();
    has!(edge => Plain);
    let (from, to, _, _): (GroupId, GroupId, &'static str, u64) =
        (edge.from, edge.to, edge.kind, edge.bytes);
    let name: Option<&str> = edge.buffer.map(|buffer| recording.buffer_name(buffer));
    assert!(from < to && name.is_none() == recording.is_table());
    for race in recording.races() {
        has!(race => Data + Eq + Display);
        has!(race.kind => Plain + Hash);
        let _: (&'static str, String, Range<usize>) = (race.kind.name(), race.buffer, race.bytes);
        let _: ([String; 2], [String; 2], bool) = (race.parties, race.lines, race.within_launch);
    }
}

fn times(recording: &Recording, devices: &[Device], groups: usize) {
    for costs in [Costs::KernelMean, Costs::Exact, Costs::None] {
        let forecast: Forecast = recording.forecast(devices, 0usize, costs);
        has!(forecast => Data);
        has!(costs => Plain);
        let Forecast { slots, times, .. } = forecast;
        assert!(slots > 0u32 && times.len() == groups && times[0] > Time::ZERO);
    }
    let best: Vec<Time> = recording.best_case_times(&devices[0]);
    let bound = recording.bound(devices, false);
    has!(bound => Data + Default + PartialEq);
    assert!(bound.makespan() >= bound.critical_path.max(bound.work).max(best[0]));
    let _: (Vec<(String, Time)>, &'static str) = (bound.path_by_kernel, bound.resource);
}

fn launch(launch: &RecordedLaunch, device: &Device) {
    has!(*launch => Shared + Clone);
    let RecordedLaunch { work, ids, follows_directly, order_dependent, device: home, .. } = launch;
    let _: (&Range<u32>, &SubDevice) = (ids, home);
    assert!(!follows_directly && !order_dependent && launch.may_spread(device, device));

    let shape = work.shape();
    has!(*shape => Data);
    let _: (u32, u64, u64) =
        (shape.declared_local_bytes, shape.arguments_hash, shape.local_bytes());
    let kernel = Arc::as_ref(&shape.kernel);
    has!(*kernel => Data + Default);
    let _: (&String, u64, u32) = (&kernel.name, kernel.identity, kernel.registers);
    let _: ([bool; 2], &Vec<String>) = ([kernel.global_atomics, kernel.enqueues], &kernel.files);
    assert_eq!(kernel.place(0u32), "an unknown line");

    let range = shape.range;
    has!(range => Plain + Hash);
    let _: (u32, [[u64; 3]; 3]) = (range.dimensions, [range.offset, range.global, range.grid()]);
    assert_eq!((range.groups(), range.coordinates(0u32)), (ids.len() as u64, [0u32; 3]));
    assert_eq!(range.local_size([0; 3]), range.local);
    assert_eq!(range.items_per_group(), range.local.iter().product::<u32>());

    for argument in &shape.buffers {
        has!(*argument => Data + Copy);
        let _: [bool; 3] = [argument.read, argument.written, argument.polled];
        assert!(shape.whole_arguments().any(|access| access.bounds() == argument.region));
    }
    let mut sizes: Vec<u32> = Vec::new();
    for argument in &shape.sized {
        has!(*argument => Data + Copy);
        let _: bool = argument.local;
        sizes.push(argument.bytes);
    }
    assert_eq!(work.compiled_for(&sizes).shape().range, range);
    let mut accesses = Vec::new();
    work.static_footprint(0u32, &mut accesses);
    assert_eq!(accesses.is_empty(), shape.buffers.is_empty());
    if let Some(explanation) = work.explain() {
        has!(explanation => Data + Default);
        let _: (String, Vec<(u32, String)>) = (explanation.summary, explanation.widenings);
    }
}

fn footprint(recording: &Recording) {
    let accesses = recording.footprint(GroupId(0));
    assert_eq!(accesses.is_empty(), recording.is_table());
    for &access in accesses {
        let (buffer, span, kind, region) =
            (access.buffer, access.span, access.kind, access.bounds());
        has!(access => Key);
        has!(buffer => Key + Default + Display);
        has!(span => Key);
        has!(kind => Key);
        has!(region => Key);
        let _: [u32; 6] = [access.line, buffer.0, span.start, span.len, span.stride, span.count];
        assert!(kind.reads() || kind.writes());
        assert_eq!(region.buffer.index(), buffer.0 as usize);
        let rows: Vec<Range<u32>> = span.simplified().rows().collect();
        assert_eq!((rows[0].start, span.end()), (region.start, region.start + region.len));
        assert!(span.union(span).is_none_or(|both| both.end() == span.end()));
        assert!(region.overlaps(region.access(kind).bounds()));
        assert_eq!(region.bytes().len(), region.len as usize);
    }
}
