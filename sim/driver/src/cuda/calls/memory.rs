//! Allocating and freeing memory of all kinds, and asking about it.

use super::device::exists;
use crate::cuda::arguments::{Arguments, Fields};
use crate::cuda::error::*;
use crate::cuda::gpu::Kind;
use crate::cuda::graph::Step;
use crate::cuda::runtime::{Calls, Runtime};
use crate::cuda::streams::StreamId;

const PITCH_BYTES: u64 = 512;
const MAPPED: u32 = 2;
const DEFAULT_POOL: u64 = 0x100;
/// As `cudaMemPrefetchAsync` names the first device, by its number and as a `cudaMemLocation`.
const DEVICE: u64 = 0;
const DEVICE_LOCATION: u64 = 1;

pub const CALLS: Calls = &[
    ("cudaMalloc", |rt, a| allocate(rt, a, Kind::Device, a[1])),
    ("cudaMallocManaged", |rt, a| {
        require([1, 2].contains(&a.unsigned(2)), INVALID_VALUE)?;
        allocate(rt, a, Kind::Managed, a[1])
    }),
    ("cudaMallocHost", |rt, a| allocate(rt, a, Kind::Pinned(0), a[1])),
    ("cudaHostAlloc", |rt, a| {
        require(a.unsigned(2) < 8, INVALID_VALUE)?;
        allocate(rt, a, Kind::Pinned(a.unsigned(2)), a[1])
    }),
    ("cudaMallocPitch", |rt, a| {
        let pitch = pitch(a[2])?;
        rt.put_word(a[1], pitch)?;
        allocate(rt, a, Kind::Device, pitch.saturating_mul(a[3]))
    }),
    ("cudaMalloc3D", |rt, a| {
        let [width, height, depth] = rt.fields(a[1], 24)?.words(0);
        let pitch = pitch(width)?;
        rt.put(a[0], &Fields::default().and_words(&[0, pitch, width, height]))?;
        allocate(rt, a, Kind::Device, pitch.saturating_mul(height).saturating_mul(depth))
    }),
    ("cudaMallocAsync", |rt, a| allocate_in_stream(rt, a, a[2])),
    ("cudaMallocFromPoolAsync", |rt, a| allocate_in_stream(rt, a, a[3])),
    ("cudaFree", |rt, a| {
        free(rt, a, INVALID_VALUE, |it| matches!(it, Kind::Device | Kind::Managed | Kind::Graph))
    }),
    ("cudaFreeHost", |rt, a| free(rt, a, INVALID_VALUE, |it| matches!(it, Kind::Pinned(_)))),
    ("cudaHostUnregister", |rt, a| {
        free(rt, a, NOT_REGISTERED, |it| matches!(it, Kind::Registered(_)))
    }),
    ("cudaFreeAsync", free_in_stream),
    ("cudaHostRegister", |rt, a| rt.gpu.register(a[0], a[1], a.unsigned(2))),
    ("cudaHostGetDevicePointer", |rt, a| {
        rt.gpu
            .find(a[1])
            .filter(|it| it.kind.is_host() || it.kind.is_managed())
            .ok_or(INVALID_VALUE)?;
        rt.gpu.expose(a[1]).and_then(|()| rt.put_word(a[0], a[1]))
    }),
    ("cudaHostGetFlags", |rt, a| match rt.gpu.find(a[1]).map(|found| found.kind) {
        Some(Kind::Pinned(flags) | Kind::Registered(flags)) => rt.put_int(a[0], flags | MAPPED),
        _ => Err(INVALID_VALUE),
    }),
    ("cudaMemGetInfo", |rt, a| {
        let (free, total) = rt.gpu.capacity();
        let mut wanted = [(a[0], free), (a[1], total)].into_iter().filter(|it| it.0 != 0);
        wanted.try_for_each(|(address, bytes)| rt.put_word(address, bytes))
    }),
    ("cudaPointerGetAttributes", describe_pointer),
    ("cudaGetSymbolAddress", |rt, a| {
        rt.modules.variable(a[1], &mut rt.gpu).and_then(|it| rt.put_word(a[0], it.address))
    }),
    ("cudaGetSymbolSize", |rt, a| {
        rt.modules.variable(a[1], &mut rt.gpu).and_then(|it| rt.put_word(a[0], it.width))
    }),
    ("cudaMemPrefetchAsync", prefetch),
    ("cudaMemAdvise", |rt, a| managed(rt, a[0])),
    ("cudaStreamAttachMemAsync", |rt, a| managed(rt, a[1])),
    // All pools are the device's memory, and keep none of it back.
    ("cudaDeviceGetDefaultMemPool cudaDeviceGetMemPool", |rt, a| {
        exists(a.int(1)).and_then(|()| rt.put_word(a[0], DEFAULT_POOL))
    }),
    ("cudaMemGetDefaultMemPool cudaMemGetMemPool", |rt, a| rt.put_word(a[0], DEFAULT_POOL)),
    ("cudaMemPoolCreate", |rt, a| {
        let (properties, pool) = (rt.fields(a[1], 16)?, rt.handle());
        match properties.unsigneds(0) {
            [1, _, 1, device] => exists(device as i32).and_then(|()| rt.put_word(a[0], pool)),
            _ => Err(rt.unsupported("a pool of other memory than the device's")),
        }
    }),
    ("cudaMemPoolDestroy cudaMemPoolTrimTo cudaMemPoolSetAccess cudaDeviceSetMemPool", |_, _| {
        Ok(())
    }),
    ("cudaMemPoolSetAttribute", |rt, a| {
        let value = rt.fields(a[2], pool_attribute_bytes(a.unsigned(1))?)?.sized(8).word(0);
        rt.objects.settings.insert((a[0], a.unsigned(1)), value);
        Ok(())
    }),
    ("cudaMemPoolGetAttribute", |rt, a| {
        let ((free, total), number) = (rt.gpu.capacity(), a.unsigned(1));
        let set = rt.objects.settings.get(&(a[0], number)).copied();
        let value = if number > 4 { total - free } else { set.unwrap_or((number < 4).into()) };
        rt.put(
            a[2],
            &Fields::default().and_words(&[value]).sized(pool_attribute_bytes(number)? as usize),
        )
    }),
];

/// The first three are switches, then comes a threshold, and then four counts of bytes.
fn pool_attribute_bytes(number: u32) -> Outcome<u64> {
    require((1..=8).contains(&number), INVALID_VALUE).map(|()| if number < 4 { 4 } else { 8 })
}

fn pitch(width: u64) -> Outcome<u64> {
    width.checked_next_multiple_of(PITCH_BYTES).ok_or(NO_MEMORY)
}

fn allocate(rt: &mut Runtime, a: Arguments<'_>, kind: Kind, len: u64) -> Outcome {
    rt.outside_capture(a)?;
    give(rt, a[0], kind, len).map(drop)
}

/// Allocates, and writes the address to `result`. That of no bytes is null.
fn give(rt: &mut Runtime, result: u64, kind: Kind, len: u64) -> Outcome<u64> {
    rt.put_word(result, 0)?;
    let address = if len == 0 { 0 } else { rt.gpu.allocate(kind, len)? };
    if matches!(kind, Kind::Pinned(flags) if flags & MAPPED != 0) {
        rt.gpu.expose(address)?;
    }
    rt.put_word(result, address).map(|()| address)
}

fn allocate_in_stream(rt: &mut Runtime, a: Arguments<'_>, stream: u64) -> Outcome {
    let (stream, len) = (StreamId::of(stream, &a), a[1]);
    if rt.objects.streams.get(stream)?.capturing.is_none() {
        return give(rt, a[0], Kind::Device, len).map(drop);
    }
    let address = give(rt, a[0], Kind::Graph, len)?;
    rt.submit(stream, Step::Allocate { address, len }).map(drop)
}

/// Waits for the device, as CUDA does, and frees memory of a kind that the call `takes`.
fn free(rt: &mut Runtime, a: Arguments<'_>, otherwise: Stop, takes: fn(Kind) -> bool) -> Outcome {
    if a[0] == 0 && otherwise == INVALID_VALUE {
        return Ok(());
    }
    let kind = rt.gpu.kind_at(a[0]).filter(|kind| takes(*kind)).ok_or(otherwise)?;
    rt.outside_capture(a)?;
    rt.gpu.wait_to_free()?;
    if kind == Kind::Graph { free_graphs(rt, a[0]) } else { rt.gpu.free(a[0]) }
}

fn free_graphs(rt: &mut Runtime, address: u64) -> Outcome {
    rt.objects.freed.insert(address);
    rt.sweep()
}

fn free_in_stream(rt: &mut Runtime, a: Arguments<'_>) -> Outcome {
    let stream = StreamId::of(a[1], &a);
    match (rt.gpu.kind_at(a[0]), rt.objects.streams.get(stream)?.capturing.is_some()) {
        (Some(Kind::Graph), true) => rt.submit(stream, Step::Free(a[0])).map(drop),
        (Some(Kind::Graph), false) => free_graphs(rt, a[0]),
        (Some(Kind::Device), false) => rt.gpu.free(a[0]),
        _ => require(a[0] == 0, INVALID_VALUE),
    }
}

fn managed(rt: &Runtime, address: u64) -> Outcome {
    require(rt.gpu.find(address).is_some_and(|found| found.kind.is_managed()), INVALID_VALUE)
}

fn prefetch(rt: &mut Runtime, a: Arguments<'_>) -> Outcome {
    let (is_to_device, stream) = match a.revision {
        1 => (u64::from(a.unsigned(2)) == DEVICE, a[3]),
        _ => (a[2] == DEVICE_LOCATION, a[4]),
    };
    let stream = StreamId::of(stream, &a);
    managed(rt, a[0])?;
    if !is_to_device || rt.objects.streams.get(stream)?.capturing.is_some() {
        return Ok(());
    }
    let order = rt.objects.streams.order(stream, &mut rt.gpu)?;
    rt.gpu.prefetch(a[0], order)
}

fn describe_pointer(rt: &mut Runtime, a: Arguments<'_>) -> Outcome {
    const NO_DEVICE: u32 = -2i32 as u32;
    let (memory_type, device, pointers) = match rt.gpu.find(a[1]).map(|found| found.kind) {
        None => (0, NO_DEVICE, [0, a[1]]),
        Some(kind) if kind.is_host() => (1, 0, [a[1]; 2]),
        Some(kind) if kind.is_managed() => (3, 0, [a[1]; 2]),
        Some(_) => (2, 0, [a[1], 0]),
    };
    rt.put(a[0], &Fields::default().and_unsigneds(&[memory_type, device]).and_words(&pointers))
}
