//! The CUDA runtime as a program sees it. Nearly every function hands its arguments to the server.
//!
//! `build.rs` compiles it on its own, with only the standard library. Here are the functions that
//! need no server, and those whose arguments are not plain words.

#![allow(unsafe_code, non_snake_case)]

mod forwarded;
#[path = "../link.rs"]
mod link;
mod registration;

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};

use registration::forward;

pub(crate) const API: &str = "cuda";

type Dim3 = [u32; 3];

/// C passes a struct by value in a way of its own.
#[derive(Clone, Copy)]
#[repr(C)]
struct ByValue<T>(T);

#[derive(Clone, Copy)]
struct Configuration(Dim3, Dim3, u64, u64);

/// The arguments of one launch may make another, so there are several at a time.
const MOST_NESTED: usize = 16;
const MISSING_CONFIGURATION: u32 = 52;

thread_local! {
    static CONFIGURATIONS: [Cell<Option<Configuration>>; MOST_NESTED] =
        const { [const { Cell::new(None) }; MOST_NESTED] };
}

#[unsafe(no_mangle)]
extern "C" fn __cudaPushCallConfiguration(
    grid: ByValue<Dim3>,
    block: ByValue<Dim3>,
    shared_bytes: u64,
    stream: u64,
) -> u32 {
    let mut next = Some(Configuration(grid.0, block.0, shared_bytes, stream));
    // The oldest falls out: it can only be of a launch whose arguments threw an exception.
    CONFIGURATIONS.with(|all| all.iter().for_each(|place| next = place.replace(next)));
    0
}

#[unsafe(no_mangle)]
extern "C" fn __cudaPopCallConfiguration(
    grid: &mut Dim3,
    block: &mut Dim3,
    shared_bytes: &mut u64,
    stream: &mut u64,
) -> u32 {
    let mut last = None;
    CONFIGURATIONS.with(|all| all.iter().rev().for_each(|place| last = place.replace(last)));
    let Some(last) = last else { return MISSING_CONFIGURATION };
    Configuration(*grid, *block, *shared_bytes, *stream) = last;
    0
}

#[unsafe(no_mangle)]
extern "C" fn cudaCreateChannelDesc(
    x: i32,
    y: i32,
    z: i32,
    w: i32,
    kind: i32,
) -> ByValue<[i32; 5]> {
    ByValue([x, y, z, w, kind])
}

/// A `cudaExtent` and a `cudaPitchedPtr`. The server gets the address of each.
type Extent = ByValue<[u64; 3]>;
type Pitched = ByValue<[u64; 4]>;

fn address<T>(value: &T) -> u64 {
    (&raw const *value) as u64
}

#[unsafe(no_mangle)]
extern "C" fn cudaMalloc3D(result: u64, extent: Extent) -> u64 {
    forward("cudaMalloc3D", &[result, address(&extent)])
}

#[unsafe(no_mangle)]
extern "C" fn cudaMalloc3DArray(result: u64, format: u64, extent: Extent, flags: u32) -> u64 {
    forward("cudaMalloc3DArray", &[result, format, address(&extent), flags.into()])
}

macro_rules! fills {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(to: Pitched, value: u32, extent: Extent, stream: u64) -> u64 {
            forward(stringify!($name), &[address(&to), value.into(), address(&extent), stream])
        }
    )*};
}

fills! { cudaMemset3D cudaMemset3D_ptds cudaMemset3DAsync cudaMemset3DAsync_ptsz }

/// For the stand-in for `libcuda.so.1`.
#[unsafe(no_mangle)]
extern "C" fn dovetailDriverCall(name: u64, len: u64) -> u64 {
    forward("driver call", &[name, len])
}

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
}

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

extern "C" fn at_exit() {
    const ONLY_IF_LOADED: c_int = 5;
    if link::is_connected() {
        link::call("exit", &[]);
    // SAFETY: the name ends with a zero, and nothing is loaded.
    } else if link::is_captured()
        && !unsafe { dlopen(c"libcuda.so.1".as_ptr(), ONLY_IF_LOADED) }.is_null()
    {
        // The program may have gone to a real GPU, past this library.
        link::call("driver loaded", &[]);
    }
}
