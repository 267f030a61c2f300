//! The one device: what it is, its settings, and waiting for all of it.

use crate::cuda::arguments::{Arguments, Fields};
use crate::cuda::error::*;
use crate::cuda::properties::{attribute, properties};
use crate::cuda::runtime::{Calls, DEFAULT_HEAP_BYTES, Runtime};
use crate::cuda::streams::StreamId;

pub const GREATEST_PRIORITY: i32 = -5;
/// The keys of the device's own among the settings.
const FLAGS: (u64, u32) = (0, 0);
const CACHE: (u64, u32) = (0, 1);
const BANKS: (u64, u32) = (0, 2);
const MAP_HOST: u32 = 8;
const BUS_ID: &[u8] = b"0000:00:00.0";

pub const INQUIRIES: Calls = &[
    ("cudaGetDeviceCount", |rt, a| rt.put_int(a[0], 1)),
    ("cudaGetDevice cudaChooseDevice cudaDeviceGetByPCIBusId", |rt, a| rt.put_int(a[0], 0)),
    ("cudaSetDevice cudaInitDevice", |_, a| exists(a.int(0))),
    ("cudaSetValidDevices", |_, a| require(a.int(1) <= 1, INVALID_DEVICE)),
    ("cudaGetDeviceProperties", |rt, a| {
        // In CUDA 12 the plain name has the struct of CUDA 11.
        let version = if rt.version == 12 && a.revision == 1 { 11 } else { rt.version };
        require(a[0] != 0, INVALID_VALUE).and(exists(a.int(1)))?;
        rt.put(a[0], &properties(rt.gpu.session.device(), rt.gpu.capacity().1, version))
    }),
    ("cudaDeviceGetAttribute", |rt, a| {
        exists(a.int(2))?;
        rt.put_int(a[0], attribute(rt.gpu.session.device(), a.unsigned(1)).ok_or(INVALID_VALUE)?)
    }),
    ("cudaDriverGetVersion cudaRuntimeGetVersion", |rt, a| {
        // The last of its kind, since programs ask whether it is at least what they were built with.
        rt.put_int(a[0], rt.version * 1000 + [80, 90, 20][rt.version.clamp(11, 13) as usize - 11])
    }),
    ("cudaDeviceGetPCIBusId", |rt, a| {
        let len = (a.int(1).max(1) as usize - 1).min(BUS_ID.len());
        exists(a.int(2)).and_then(|()| rt.put(a[0], &Fields(BUS_ID[..len].into()).sized(len + 1)))
    }),
    ("cudaDeviceCanAccessPeer", |rt, a| {
        exists(a.int(1)).and(exists(a.int(2))).and_then(|()| rt.put_int(a[0], 0))
    }),
    ("cudaDeviceGetP2PAttribute", |_, _| Err(INVALID_DEVICE)),
    ("cudaDeviceEnablePeerAccess", |_, a| exists(a.int(0)).and(Err(PEER_UNSUPPORTED))),
    ("cudaDeviceDisablePeerAccess", |_, a| exists(a.int(0)).and(Err(PEER_NOT_ENABLED))),
    ("cudaDeviceReset cudaThreadExit", reset),
];

pub const CALLS: Calls = &[
    ("cudaDeviceSynchronize cudaThreadSynchronize", |rt, _| {
        rt.invalidate(CAPTURE_UNSUPPORTED, |_, _| true)?;
        rt.gpu.wait_for_all()
    }),
    ("cudaDeviceGetStreamPriorityRange", |rt, a| {
        let mut wanted = [(a[0], 0), (a[1], GREATEST_PRIORITY)].into_iter().filter(|it| it.0 != 0);
        wanted.try_for_each(|(address, priority)| rt.put_int(address, priority as u32))
    }),
    ("cudaSetDeviceFlags", |rt, a| set(rt, FLAGS, a.unsigned(0), 0xFF)),
    ("cudaGetDeviceFlags", |rt, a| rt.put_int(a[0], get(rt, FLAGS) | MAP_HOST)),
    ("cudaDeviceSetCacheConfig cudaThreadSetCacheConfig", |rt, a| set(rt, CACHE, a.unsigned(0), 3)),
    ("cudaDeviceGetCacheConfig cudaThreadGetCacheConfig", |rt, a| rt.put_int(a[0], get(rt, CACHE))),
    ("cudaDeviceSetSharedMemConfig", |rt, a| set(rt, BANKS, a.unsigned(0), 2)),
    ("cudaDeviceGetSharedMemConfig", |rt, a| rt.put_int(a[0], 1)),
    ("cudaDeviceGetLimit cudaThreadGetLimit", |rt, a| rt.put_word(a[0], limit(rt, a.unsigned(1))?)),
    ("cudaDeviceSetLimit cudaThreadSetLimit", |rt, a| {
        limit(rt, a.unsigned(0)).map(|_| _ = rt.objects.limits.insert(a.unsigned(0), a[1]))
    }),
    ("cudaDeviceGetTexture1DLinearMaxWidth", |rt, a| rt.put_word(a[0], 1 << 28)),
    ("cudaCtxResetPersistingL2Cache cudaDeviceGraphMemTrim", |_, _| Ok(())),
    ("cudaSetDoubleForDevice cudaSetDoubleForHost", |_, _| Ok(())),
    // `--launches` chooses what is kept.
    ("cudaProfilerStart cudaProfilerStop cudaProfilerInitialize", |_, _| Ok(())),
];

pub fn exists(device: i32) -> Outcome {
    require(device == 0, INVALID_DEVICE)
}

fn get(rt: &Runtime, key: (u64, u32)) -> u32 {
    rt.objects.settings.get(&key).map_or(0, |value| *value as u32)
}

fn set(rt: &mut Runtime, key: (u64, u32), value: u32, most: u32) -> Outcome {
    require(value <= most, INVALID_VALUE)
        .map(|()| _ = rt.objects.settings.insert(key, value.into()))
}

/// By its number in `cudaLimit`.
fn limit(rt: &Runtime, number: u32) -> Outcome<u64> {
    let default = match number {
        0 => 1024,
        1 => 8448 << 10,
        2 => DEFAULT_HEAP_BYTES,
        4 => 2048,
        5 => 64,
        6 => 0,
        _ => return Err(UNSUPPORTED_LIMIT),
    };
    Ok(rt.objects.limits.get(&number).copied().unwrap_or(default))
}

fn reset(rt: &mut Runtime, _: Arguments<'_>) -> Outcome {
    rt.gpu.reset()?;
    let mut streams = std::mem::take(&mut rt.objects).streams;
    let ids: Vec<StreamId> = streams.all.keys().copied().collect();
    ids.into_iter().try_for_each(|id| streams.destroy(id, &mut rt.gpu))?;
    for reference in rt.references.values_mut() {
        (reference.bound, reference.written) = (None, None);
    }
    rt.modules.reset(&rt.gpu)
}
