//! The functions whose arguments are not plain words.

use std::cell::Cell;

use super::forward;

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
