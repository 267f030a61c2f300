//! Captures what goes into streams as a graph.

use crate::cuda::arguments::{Arguments, Fields};
use crate::cuda::error::*;
use crate::cuda::graph::Graph;
use crate::cuda::runtime::{Calls, Capture, RELAXED, Runtime};
use crate::cuda::streams::{Capturing, StreamId};

const SET_DEPENDENCIES: u32 = 1;

pub const CALLS: Calls = &[
    ("cudaStreamBeginCapture", |rt, a| {
        let graph = rt.handle();
        begin(rt, a, Capturing { graph, after: Vec::new() }, a.unsigned(1))?;
        rt.objects.graphs.insert(graph, Graph::default());
        Ok(())
    }),
    ("cudaStreamBeginCaptureToGraph", |rt, a| {
        require(
            rt.objects.graphs.contains_key(&a[1]) && !rt.objects.captures.contains_key(&a[1]),
            INVALID_VALUE,
        )?;
        let after = rt.gpu.session.process.words(a[2], a[4])?;
        begin(rt, a, Capturing { graph: a[1], after }, a.unsigned(5))
    }),
    ("cudaStreamEndCapture", end),
    ("cudaStreamIsCapturing", |rt, a| {
        status(rt, a).and_then(|(status, _)| rt.put_int(a[1], status))
    }),
    ("cudaStreamGetCaptureInfo", describe),
    ("cudaStreamUpdateCaptureDependencies", |rt, a| {
        let rest = a.skip(if a.revision > 1 { 3 } else { 2 });
        let nodes = rt.gpu.session.process.words(a[1], rest[0])?;
        let place = rt
            .objects
            .streams
            .get(StreamId::of(a[0], &a))?
            .capturing
            .as_mut()
            .ok_or(ILLEGAL_STATE)?;
        place.after.retain(|_| rest.unsigned(1) != SET_DEPENDENCIES);
        place.follow(&nodes);
        Ok(())
    }),
    ("cudaThreadExchangeStreamCaptureMode", |rt, a| {
        let mode = rt.fields(a[0], 4)?.unsigned(0);
        require(mode <= RELAXED, INVALID_VALUE)?;
        let earlier = std::mem::replace(&mut rt.thread(a).capture_mode, mode);
        rt.put_int(a[0], earlier)
    }),
];

fn begin(rt: &mut Runtime, a: Arguments<'_>, place: Capturing, mode: u32) -> Outcome {
    let origin = StreamId::of(a[0], &a);
    require(origin != StreamId::Legacy, CAPTURE_UNSUPPORTED)?;
    require(mode <= RELAXED, INVALID_VALUE)?;
    let stream = rt.objects.streams.get(origin)?;
    require(stream.capturing.is_none(), ILLEGAL_STATE)?;
    rt.objects
        .captures
        .insert(place.graph, Capture { origin, thread: a.thread, mode, is_valid: true });
    stream.capturing = Some(place);
    Ok(())
}

fn end(rt: &mut Runtime, a: Arguments<'_>) -> Outcome {
    let id = StreamId::of(a[0], &a);
    let Capturing { graph, after } =
        rt.objects.streams.get(id)?.capturing.clone().ok_or(ILLEGAL_STATE)?;
    let Capture { origin, thread, mode, is_valid } = rt.objects.captures[&graph];
    if origin != id {
        return rt.invalidate(CAPTURE_UNMATCHED, |own, _| own == graph);
    }
    require(mode == RELAXED || thread == a.thread, CAPTURE_WRONG_THREAD)?;
    rt.objects.captures.remove(&graph);
    let joined = rt.objects.graphs.get(&graph).map(|it| it.ancestors(&after)).unwrap_or_default();
    let streams = rt.objects.streams.all.values_mut();
    let places =
        Vec::from_iter(streams.filter_map(|it| it.capturing.take_if(|place| place.graph == graph)));
    let is_joined = places.iter().flat_map(|place| &place.after).all(|node| joined.contains(node));
    let outcome = require(is_valid, CAPTURE_INVALIDATED).and(require(is_joined, CAPTURE_UNJOINED));
    if a[1] != 0 {
        rt.put_word(a[1], if outcome.is_ok() { graph } else { 0 })?;
    }
    outcome
}

/// The stream's `cudaStreamCaptureStatus`, and its place while that is active.
fn status(rt: &mut Runtime, a: Arguments<'_>) -> Outcome<(u32, Option<Capturing>)> {
    Ok(match rt.objects.streams.get(StreamId::of(a[0], &a))?.capturing.clone() {
        None => (0, None),
        Some(place) if rt.objects.captures[&place.graph].is_valid => (1, Some(place)),
        Some(_) => (2, None),
    })
}

/// Each revision has more results: the status and an id, then the graph and the nodes that the next
/// one follows, and then the data of those edges.
fn describe(rt: &mut Runtime, a: Arguments<'_>) -> Outcome {
    let (status, place) = status(rt, a)?;
    rt.put_int(a[1], status)?;
    let Some(Capturing { graph, after }) = place else { return Ok(()) };
    let (nodes, count) = (rt.lend(&Fields::default().and_words(&after).0)?, after.len() as u64);
    let results = match a.revision {
        1 => vec![graph],
        2 => vec![graph, graph, nodes, count],
        _ => vec![graph, graph, nodes, rt.lend(&vec![0; 8 * after.len()])?, count],
    };
    let mut wanted = results.into_iter().zip(2..).filter(|(_, at)| a[*at] != 0);
    wanted.try_for_each(|(value, at)| rt.put_word(a[at], value))
}
