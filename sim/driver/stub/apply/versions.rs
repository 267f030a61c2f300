//! Makes the program's own calls. `sim cc` follows CUDA 12, and so needs some changed for CUDA 13.

use std::sync::atomic::{AtomicBool, Ordering};

use super::link;
use super::runtime::{self, Words, address, address_mut, call, read, write};

/// Whether the program was built by `sim cc`.
pub static FOLLOWS_12: AtomicBool = AtomicBool::new(false);

/// The name, the identifier and the size of the memory start a `cudaDeviceProp` in both.
const COMMON_PROPERTIES: usize = 296;
const PROPERTIES_BYTES: usize = 1032;

#[derive(Clone, Copy)]
#[repr(C)]
struct Struct<const WORDS: usize>([u64; WORDS]);

pub fn forward(name: &'static str, a: Words) -> u64 {
    if name.starts_with("cudaMalloc3D") || name.starts_with("cudaMemset3D") {
        return by_value(name, a);
    }
    if !FOLLOWS_12.load(Ordering::Relaxed) || runtime::version() < 13_000 {
        return call(name, &a);
    }
    let with_null = |name, at: usize| call(name, &[&a[..at], &[0], &a[at..9]].concat());
    // A `cudaMemLocation`: the host, or a device with its number.
    let location = |device: u64| if (device as i32) < 0 { 2 } else { device << 32 | 1 };
    match name {
        "cudaThreadSynchronize" => call("cudaDeviceSynchronize", &a),
        "cudaThreadExit" => call("cudaDeviceReset", &a),
        "cudaThreadGetLimit" => call("cudaDeviceGetLimit", &a),
        "cudaThreadSetLimit" => call("cudaDeviceSetLimit", &a),
        "cudaThreadGetCacheConfig" => call("cudaDeviceGetCacheConfig", &a),
        "cudaThreadSetCacheConfig" => call("cudaDeviceSetCacheConfig", &a),
        "cudaGetDeviceProperties_v2" => properties(a[0], a[1]),
        "cudaMemAdvise" => call(name, &[a[0], a[1], a[2], location(a[3])]),
        "cudaMemAdvise_v2" => call("cudaMemAdvise", &a),
        "cudaMemPrefetchAsync" | "cudaMemPrefetchAsync_ptsz" => {
            call(name, &[a[0], a[1], location(a[2]), 0, a[3]])
        }
        "cudaMemPrefetchAsync_v2" => call("cudaMemPrefetchAsync", &a),
        "cudaMemPrefetchAsync_v2_ptsz" => call("cudaMemPrefetchAsync_ptsz", &a),
        "cudaGraphAddDependencies_v2" => call("cudaGraphAddDependencies", &a),
        // These now take the data of their edges.
        "cudaGraphAddDependencies" | "cudaGraphRemoveDependencies" | "cudaGraphGetEdges" => {
            with_null(name, 3)
        }
        "cudaGraphNodeGetDependencies"
        | "cudaGraphNodeGetDependentNodes"
        | "cudaStreamUpdateCaptureDependencies"
        | "cudaStreamUpdateCaptureDependencies_ptsz" => with_null(name, 2),
        "cudaStreamGetCaptureInfo_v2" => with_null("cudaStreamGetCaptureInfo", 5),
        "cudaStreamGetCaptureInfo_v2_ptsz" => with_null("cudaStreamGetCaptureInfo_ptsz", 5),
        // The structs of these have grown.
        "cudaPointerGetAttributes" => shortened::<3>(name, a),
        "cudaGetTextureObjectResourceDesc" | "cudaGetSurfaceObjectResourceDesc" => {
            shortened::<8>(name, a)
        }
        "cudaCreateTextureObject" | "cudaCreateSurfaceObject" => {
            let longer = [read::<[u64; 8]>(a[1]), [0; 8], [0; 8]];
            call(name, &[a[0], address(&longer), a[2], a[3]])
        }
        _ => call(name, &a),
    }
}

/// Gives the program the first `WORDS` of a result.
fn shortened<const WORDS: usize>(name: &'static str, a: Words) -> u64 {
    let mut longer = [0u64; 32];
    let code = call(name, &[address_mut(&mut longer), a[1]]);
    write(a[0], read::<[u64; WORDS]>(address(&longer)));
    code
}

fn properties(result: u64, device: u64) -> u64 {
    let mut words = [0u64; PROPERTIES_BYTES / 8];
    let code = call("cudaGetDeviceProperties", &[address_mut(&mut words), device]);
    words[COMMON_PROPERTIES / 8..].fill(0);
    for &[offset, bytes, attribute] in &link::settings().properties {
        let value = runtime::get::<u32>("cudaDeviceGetAttribute", &[attribute.into(), device]);
        let place = address_mut(&mut words) + u64::from(offset);
        match bytes {
            8 => write(place, u64::from(value.unwrap_or(0))),
            _ => write(place, value.unwrap_or(0)),
        }
    }
    if code as u32 == 0 {
        write(result, words);
    }
    code
}

/// Passes by value again the structs whose addresses `a` has.
fn by_value(name: &'static str, a: Words) -> u64 {
    use std::mem::transmute;
    type Allocate = extern "C" fn(u64, Struct<3>) -> u64;
    type AllocateArray = extern "C" fn(u64, u64, Struct<3>, u64) -> u64;
    type Fill = extern "C" fn(Struct<4>, u64, Struct<3>, u64) -> u64;
    let function = runtime::required(name);
    // SAFETY: these are the types of the functions with those names.
    unsafe {
        match name {
            "cudaMalloc3D" => transmute::<usize, Allocate>(function)(a[0], read(a[1])),
            "cudaMalloc3DArray" => {
                transmute::<usize, AllocateArray>(function)(a[0], a[1], read(a[2]), a[3])
            }
            _ => transmute::<usize, Fill>(function)(read(a[0]), a[1], read(a[2]), a[3]),
        }
    }
}
