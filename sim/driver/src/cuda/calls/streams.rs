//! Streams, events and host functions.

use dovetail_model::EventId;

use super::device::GREATEST_PRIORITY;
use crate::cuda::arguments::{Arguments, Fields};
use crate::cuda::error::*;
use crate::cuda::graph::Step;
use crate::cuda::runtime::{Calls, PRIORITIES, Runtime};
use crate::cuda::streams::{Event, NON_BLOCKING, Recorded, Stream, StreamId};
use crate::session::Callback;

const DISABLE_TIMING: u32 = 2;
/// Makes a record or a wait a node of its own while a graph is captured.
const EXTERNAL: u32 = 1;
const ATTRIBUTE_BYTES: usize = 64;

pub const CALLS: Calls = &[
    ("cudaStreamCreate", |rt, a| create(rt, a[0], 0, 0)),
    ("cudaStreamCreateWithFlags", |rt, a| create(rt, a[0], a.unsigned(1), 0)),
    ("cudaStreamCreateWithPriority", |rt, a| create(rt, a[0], a.unsigned(1), a.int(2))),
    ("cudaStreamDestroy", |rt, a| rt.objects.streams.destroy(StreamId::Created(a[0]), &mut rt.gpu)),
    ("cudaStreamGetFlags", |rt, a| {
        stream(rt, a).map(|it| it.flags).and_then(|it| rt.put_int(a[1], it))
    }),
    ("cudaStreamGetPriority", |rt, a| {
        stream(rt, a).map(|it| it.priority).and_then(|it| rt.put_int(a[1], it as u32))
    }),
    ("cudaStreamGetDevice", |rt, a| stream(rt, a).map(drop).and_then(|()| rt.put_int(a[1], 0))),
    ("cudaStreamGetId", |rt, a| {
        stream(rt, a)?;
        let id = match StreamId::of(a[0], &a) {
            StreamId::Legacy => 1,
            StreamId::Thread(thread) => 2 * thread + 1,
            StreamId::Created(handle) => handle,
        };
        rt.put_word(a[1], id)
    }),
    ("cudaStreamSetAttribute", |rt, a| {
        let value = rt.fields(a[2], ATTRIBUTE_BYTES as u64)?;
        stream(rt, a).map(|it| _ = it.attributes.insert(a.unsigned(1), value.0))
    }),
    ("cudaStreamGetAttribute", |rt, a| {
        let value = stream(rt, a)?.attributes.get(&a.unsigned(1)).cloned().unwrap_or_default();
        rt.put(a[2], &Fields(value).sized(ATTRIBUTE_BYTES))
    }),
    ("cudaStreamCopyAttributes", |rt, a| {
        let attributes = stream(rt, a.skip(1))?.attributes.clone();
        stream(rt, a).map(|it| it.attributes = attributes)
    }),
    ("cudaStreamSynchronize", |rt, a| unfinished(rt, a).and_then(|events| rt.gpu.wait(&events))),
    ("cudaStreamQuery", |rt, a| {
        let events = unfinished(rt, a)?;
        require(rt.gpu.poll(&events)?, NOT_READY)
    }),
    ("cudaStreamWaitEvent", wait_for_event),
    ("cudaLaunchHostFunc", |rt, a| {
        host(rt, a, Callback { words: [a[2]; 6], ..Callback::default() })
    }),
    ("cudaStreamAddCallback", |rt, a| {
        host(
            rt,
            a,
            Callback { words: [a[0], 0, a[2], 0, 0, 0], status_at: Some(1), ..Callback::default() },
        )
    }),
    ("cudaEventCreate", |rt, a| create_event(rt, a[0], 0)),
    ("cudaEventCreateWithFlags", |rt, a| create_event(rt, a[0], a.unsigned(1))),
    ("cudaEventDestroy", |rt, a| rt.objects.events.remove(&a[0]).map(drop).ok_or(INVALID_HANDLE)),
    ("cudaEventRecord", |rt, a| rt.record(a[0], StreamId::of(a[1], &a))),
    ("cudaEventRecordWithFlags", |rt, a| match a.unsigned(2) {
        0 => rt.record(a[0], StreamId::of(a[1], &a)),
        EXTERNAL => rt.submit(StreamId::of(a[1], &a), Step::Record(a[0])).map(drop),
        _ => Err(INVALID_VALUE),
    }),
    ("cudaEventSynchronize", |rt, a| recorded(rt, a[0]).and_then(|at| rt.gpu.wait(at.as_slice()))),
    ("cudaEventQuery", |rt, a| {
        let at = recorded(rt, a[0])?;
        require(rt.gpu.poll(at.as_slice())?, NOT_READY)
    }),
    ("cudaEventElapsedTime", elapsed),
];

/// The stream that the first argument names.
fn stream<'r>(rt: &'r mut Runtime, a: Arguments<'_>) -> Outcome<&'r mut Stream> {
    rt.objects.streams.get(StreamId::of(a[0], &a))
}

fn create(rt: &mut Runtime, result: u64, flags: u32, priority: i32) -> Outcome {
    require(flags <= NON_BLOCKING, INVALID_VALUE)?;
    let (handle, priority) = (rt.handle(), priority.clamp(GREATEST_PRIORITY, 0));
    if priority != 0 {
        rt.gpu.recorder.gap(PRIORITIES);
    }
    rt.objects.streams.create(handle, flags, priority);
    rt.put_word(result, handle)
}

fn unfinished(rt: &mut Runtime, a: Arguments<'_>) -> Outcome<Vec<EventId>> {
    let (id, captured) =
        (StreamId::of(a[0], &a), stream(rt, a)?.capturing.as_ref().map(|it| it.graph));
    rt.invalidate(CAPTURE_UNSUPPORTED, |graph, _| Some(graph) == captured)?;
    rt.check_legacy(id)?;
    rt.objects.streams.unfinished(id, &mut rt.gpu)
}

fn host(rt: &mut Runtime, a: Arguments<'_>, callback: Callback) -> Outcome {
    require(a[1] != 0, INVALID_VALUE)?;
    rt.submit(StreamId::of(a[0], &a), Step::Host(Callback { function: a[1], ..callback })).map(drop)
}

fn create_event(rt: &mut Runtime, result: u64, flags: u32) -> Outcome {
    require(flags < 8, INVALID_VALUE)?;
    let handle = rt.handle();
    rt.objects
        .events
        .insert(handle, Event { has_timing: flags & DISABLE_TIMING == 0, ..Event::default() });
    rt.put_word(result, handle)
}

/// The command that an event stands for, if any.
fn recorded(rt: &mut Runtime, event: u64) -> Outcome<Option<EventId>> {
    match rt.objects.events.get(&event).ok_or(INVALID_HANDLE)?.recorded.clone() {
        Recorded::Never => Ok(None),
        Recorded::At(at) => Ok(Some(at)),
        Recorded::InCapture(place) => {
            rt.invalidate(CAPTURED_EVENT, |graph, _| graph == place.graph).and(Err(INVALID_VALUE))
        }
    }
}

fn wait_for_event(rt: &mut Runtime, a: Arguments<'_>) -> Outcome {
    let (id, recorded) = (
        StreamId::of(a[0], &a),
        rt.objects.events.get(&a[1]).ok_or(INVALID_HANDLE)?.recorded.clone(),
    );
    let stream = rt.objects.streams.get(id)?;
    match (recorded, &mut stream.capturing) {
        (_, Some(_)) if a.unsigned(2) == EXTERNAL => {
            return rt.submit(id, Step::Wait(a[1])).map(drop);
        }
        (Recorded::Never, _) => {}
        (Recorded::At(at), None) => stream.waits.push(at),
        (Recorded::At(_), Some(own)) => {
            let own = own.graph;
            return rt.invalidate(CAPTURE_ISOLATION, |graph, _| graph == own);
        }
        (Recorded::InCapture(place), _) if !rt.objects.captures.contains_key(&place.graph) => {
            return Err(INVALID_VALUE);
        }
        (Recorded::InCapture(place), None) if id == StreamId::Legacy => {
            return rt.invalidate(CAPTURE_IMPLICIT, |graph, _| graph == place.graph);
        }
        (Recorded::InCapture(place), None) => stream.capturing = Some(place),
        (Recorded::InCapture(place), Some(own)) if own.graph == place.graph => {
            own.follow(&place.after)
        }
        (Recorded::InCapture(place), Some(own)) => {
            let both = [place.graph, own.graph];
            return rt.invalidate(CAPTURE_MERGE, |graph, _| both.contains(&graph));
        }
    }
    Ok(())
}

/// In simulated time.
fn elapsed(rt: &mut Runtime, a: Arguments<'_>) -> Outcome {
    let mut timed = |event: u64| {
        let at = recorded(rt, event)?.filter(|_| rt.objects.events[&event].has_timing);
        at.ok_or(INVALID_HANDLE)
    };
    let events = [timed(a[1])?, timed(a[2])?];
    require(rt.gpu.poll(&events)?, NOT_READY)?;
    let [first, last] =
        events.map(|event| rt.gpu.session.times(event).map_or(0.0, |(_, end)| end.ns()));
    rt.put_int(a[0], (((last - first) / 1e6) as f32).to_bits())
}
