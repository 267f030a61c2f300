//! Copies and fills in one, two and three dimensions, of memory, symbols and arrays.

use super::device::exists;
use crate::cuda::arguments::{Arguments, Fields};
use crate::cuda::error::*;
use crate::cuda::graph::Step;
use crate::cuda::runtime::{Calls, Runtime};
use crate::cuda::streams::StreamId;
use crate::process::Rows;

/// The values of `cudaMemcpyKind`.
const TO_DEVICE: u32 = 1;
const TO_HOST: u32 = 2;
const WITHIN_DEVICE: u32 = 3;
const ANY_DIRECTION: u32 = 4;

/// Each makes a step of the arguments. The asynchronous form has a stream after those.
pub const CALLS: Calls = &[
    ("cudaMemcpy cudaMemcpyAsync", |rt, a| enqueue(rt, a, 4, flat)),
    ("cudaMemcpyToSymbol cudaMemcpyToSymbolAsync", |rt, a| enqueue(rt, a, 5, to_symbol)),
    ("cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync", |rt, a| enqueue(rt, a, 5, from_symbol)),
    ("cudaMemcpy3D cudaMemcpy3DAsync", |rt, a| enqueue(rt, a, 1, boxed)),
    ("cudaMemcpyPeer cudaMemcpyPeerAsync", |rt, a| {
        exists(a.int(1)).and(exists(a.int(3)))?;
        enqueue(rt, a, 5, |rt, a| {
            copy(rt, Rows::flat(a[2], a[4]), Rows::flat(a[0], a[4]), WITHIN_DEVICE)
        })
    }),
    ("cudaMemcpy3DPeer cudaMemcpy3DPeerAsync", |rt, a| {
        enqueue(rt, a, 1, |rt, a| {
            let fields = rt.fields(a[0], 168)?;
            exists(fields.unsigned(64) as i32).and(exists(fields.unsigned(136) as i32))?;
            between_boxes(rt, [fields.words(0), fields.words(72)], fields.words(144), WITHIN_DEVICE)
        })
    }),
    ("cudaMemcpy2D cudaMemcpy2DAsync", |rt, a| {
        enqueue(rt, a, 7, |rt, a| {
            copy(rt, plane(a[2], a[3], a.skip(4))?, plane(a[0], a[1], a.skip(4))?, a.unsigned(6))
        })
    }),
    ("cudaMemcpy2DToArray cudaMemcpy2DToArrayAsync", |rt, a| {
        enqueue(rt, a, 8, |rt, a| {
            copy(rt, plane(a[3], a[4], a.skip(5))?, window(rt, a, a.skip(5))?, a.unsigned(7))
        })
    }),
    ("cudaMemcpy2DFromArray cudaMemcpy2DFromArrayAsync", |rt, a| {
        enqueue(rt, a, 8, |rt, a| {
            copy(
                rt,
                window(rt, a.skip(2), a.skip(5))?,
                plane(a[0], a[1], a.skip(5))?,
                a.unsigned(7),
            )
        })
    }),
    ("cudaMemcpy2DArrayToArray", |rt, a| {
        enqueue(rt, a, 9, |rt, a| {
            copy(rt, window(rt, a.skip(3), a.skip(6))?, window(rt, a, a.skip(6))?, a.unsigned(8))
        })
    }),
    ("cudaMemcpyToArray cudaMemcpyToArrayAsync", |rt, a| {
        enqueue(rt, a, 6, |rt, a| {
            copy(rt, Rows::flat(a[3], a[4]), run_of_array(rt, a, a[4])?, a.unsigned(5))
        })
    }),
    ("cudaMemcpyFromArray cudaMemcpyFromArrayAsync", |rt, a| {
        enqueue(rt, a, 6, |rt, a| {
            copy(rt, run_of_array(rt, a.skip(1), a[4])?, Rows::flat(a[0], a[4]), a.unsigned(5))
        })
    }),
    ("cudaMemcpyArrayToArray", |rt, a| {
        enqueue(rt, a, 8, |rt, a| {
            copy(rt, run_of_array(rt, a.skip(3), a[6])?, run_of_array(rt, a, a[6])?, a.unsigned(7))
        })
    }),
    ("cudaMemset cudaMemsetAsync", |rt, a| {
        enqueue(rt, a, 3, |rt, a| fill(rt, Rows::flat(a[0], a[2]), vec![a[1] as u8]))
    }),
    ("cudaMemset2D cudaMemset2DAsync", |rt, a| {
        enqueue(rt, a, 5, |rt, a| {
            fill(rt, plane(a[0], a[1], a.skip(3)).or(Err(INVALID_VALUE))?, vec![a[2] as u8])
        })
    }),
    ("cudaMemset3D cudaMemset3DAsync", |rt, a| {
        enqueue(rt, a, 3, |rt, a| {
            let to = pitched(rt.fields(a[0], 32)?.words(0), [0; 3], rt.fields(a[2], 24)?.words(0));
            fill(rt, to.or(Err(INVALID_VALUE))?, vec![a[1] as u8])
        })
    }),
];

/// Reads a step from the arguments of a call.
pub type Describe = fn(&mut Runtime, Arguments<'_>) -> Outcome<Step>;

fn enqueue(rt: &mut Runtime, a: Arguments<'_>, stream_at: usize, describe: Describe) -> Outcome {
    let (step, stream) =
        (describe(rt, a)?, StreamId::of(if a.is_async() { a[stream_at] } else { 0 }, &a));
    let kind = |rows: &Rows| rt.gpu.find(rows.address).map(|found| found.kind);
    let is_devices = |rows: &Rows| kind(rows).is_some_and(|it| !it.is_host() && !it.is_managed());
    // CUDA returns early from what the host cannot see, and waits for what goes to pageable memory.
    let blocks = match &step {
        Step::Copy { to, .. } | Step::Fill { to, .. } if to.bytes() == 0 => return Ok(()),
        Step::Copy { to, .. } if a.is_async() => kind(to).is_none(),
        Step::Copy { from, to } => !(is_devices(from) && is_devices(to)),
        Step::Fill { to, .. } => !a.is_async() && !is_devices(to),
        _ => false,
    };
    match rt.submit(stream, step)? {
        Some(event) if blocks => Err(Stop::Await(event)),
        _ => Ok(()),
    }
}

/// Addresses decide which way the bytes go. The `direction` only says which must be known to CUDA.
fn copy(rt: &Runtime, from: Rows, to: Rows, direction: u32) -> Outcome<Step> {
    require(direction <= ANY_DIRECTION, INVALID_DIRECTION)?;
    for (rows, needed) in [(&from, TO_HOST), (&to, TO_DEVICE)] {
        if rows.bytes() > 0 {
            let must_be_known = direction == needed || direction == WITHIN_DEVICE;
            require(!must_be_known || rt.gpu.find(rows.address).is_some(), INVALID_VALUE)?;
            rt.gpu.check(rows)?;
        }
    }
    Ok(Step::Copy { from, to })
}

fn fill(rt: &Runtime, to: Rows, pattern: Vec<u8>) -> Outcome<Step> {
    if to.bytes() > 0 {
        rt.gpu.check_allocated(&to)?;
    }
    Ok(Step::Fill { to, pattern })
}

/// From a destination, a source, a count and a direction.
pub fn flat(rt: &mut Runtime, a: Arguments<'_>) -> Outcome<Step> {
    copy(rt, Rows::flat(a[1], a[2]), Rows::flat(a[0], a[2]), a.unsigned(3))
}

/// The part of `symbol` that a count, an offset and a direction name, from the third argument on.
fn symbol(rt: &mut Runtime, symbol: u64, a: Arguments<'_>, direction: u32) -> Outcome<Rows> {
    let whole = rt.modules.variable(symbol, &mut rt.gpu)?;
    require(a[3].saturating_add(a[2]) <= whole.width, INVALID_VALUE)?;
    require([direction, WITHIN_DEVICE, ANY_DIRECTION].contains(&a.unsigned(4)), INVALID_DIRECTION)?;
    Ok(Rows::flat(whole.address + a[3], a[2]))
}

pub fn to_symbol(rt: &mut Runtime, a: Arguments<'_>) -> Outcome<Step> {
    let to = symbol(rt, a[0], a, TO_DEVICE)?;
    copy(rt, Rows::flat(a[1], a[2]), to, a.unsigned(4))
}

pub fn from_symbol(rt: &mut Runtime, a: Arguments<'_>) -> Outcome<Step> {
    let from = symbol(rt, a[1], a, TO_HOST)?;
    copy(rt, from, Rows::flat(a[0], a[2]), a.unsigned(4))
}

/// `size` begins with a width in bytes and a height.
fn plane(address: u64, pitch: u64, size: Arguments<'_>) -> Outcome<Rows> {
    require(
        size[0] <= pitch || size[1] == 0,
        if size[1] > 1 { INVALID_PITCH } else { INVALID_VALUE },
    )?;
    Ok(Rows::plane(address, size[0], size[1], pitch))
}

/// The box of `size` at `origin` in an array. Widths are in bytes.
fn within_array(rt: &Runtime, array: u64, origin: [u64; 3], size: [u64; 3]) -> Outcome<Rows> {
    let whole = rt.objects.arrays.get(&array).ok_or(INVALID_HANDLE)?.rows(array);
    let extent = [whole.width, whole.height, whole.depth];
    require(
        (0..3).all(|axis| origin[axis].saturating_add(size[axis]) <= extent[axis]),
        INVALID_VALUE,
    )?;
    pitched([array, whole.pitch, whole.width, whole.height], origin, size)
}

/// `corner` begins with an array, a byte of a row and a row.
fn window(rt: &Runtime, corner: Arguments<'_>, size: Arguments<'_>) -> Outcome<Rows> {
    within_array(rt, corner[0], [corner[1], corner[2], 0], [size[0], size[1], 1])
}

/// So many bytes from that `corner` on, whatever the rows.
fn run_of_array(rt: &Runtime, corner: Arguments<'_>, len: u64) -> Outcome<Rows> {
    Ok(Rows::flat(within_array(rt, corner[0], [corner[1], corner[2], 0], [0; 3])?.address, len))
}

/// The box of `size` at `origin` behind a `cudaPitchedPtr`.
fn pitched(
    [start, pitch, _, rows]: [u64; 4],
    [x, y, z]: [u64; 3],
    [width, height, depth]: [u64; 3],
) -> Outcome<Rows> {
    require(height.max(depth) <= 1 || width <= pitch, INVALID_PITCH)?;
    require(depth <= 1 || height <= rows, INVALID_PITCH)?;
    let slice_pitch = pitch.saturating_mul(rows);
    let offsets = [x, y.saturating_mul(pitch), z.saturating_mul(slice_pitch)];
    Ok(Rows {
        address: offsets.into_iter().fold(start, u64::saturating_add),
        width,
        height,
        depth,
        pitch,
        slice_pitch,
    })
}

/// Each of the `sides` is an array, a position and a `cudaPitchedPtr`. With an array on either,
/// the `extent` counts its elements, and so does its own position.
fn between_boxes(
    rt: &Runtime,
    sides: [[u64; 8]; 2],
    mut extent: [u64; 3],
    direction: u32,
) -> Outcome<Step> {
    let element =
        |side: &[u64; 8]| rt.objects.arrays.get(&side[0]).map(|array| array.format.bytes());
    extent[0] = extent[0].saturating_mul(sides.iter().find_map(element).unwrap_or(1));
    let [from, to] = sides.map(|side| match side {
        [0, x, y, z, pointer @ ..] => pitched(pointer, [x, y, z], extent),
        [array, x, y, z, 0, ..] => {
            within_array(rt, array, [x.saturating_mul(element(&side).unwrap_or(1)), y, z], extent)
        }
        _ => Err(INVALID_VALUE),
    });
    copy(rt, from?, to?, direction)
}

/// From the address of a `cudaMemcpy3DParms`.
pub fn boxed(rt: &mut Runtime, a: Arguments<'_>) -> Outcome<Step> {
    let fields = rt.fields(a[0], 156)?;
    between_boxes(rt, [fields.words(0), fields.words(64)], fields.words(128), fields.unsigned(152))
}

/// The `cudaMemcpy3DParms` of a copy.
pub fn describe_boxed(from: &Rows, to: &Rows) -> Fields {
    let side =
        |it: &Rows| [0, 0, 0, 0, it.address, it.pitch, it.width, it.slice_pitch / it.pitch.max(1)];
    let fields = Fields::default().and_words(&side(from)).and_words(&side(to));
    fields.and_words(&[to.width, to.height, to.depth]).and_unsigneds(&[ANY_DIRECTION])
}

/// From the address of a `cudaMemsetParams`.
pub fn elements(rt: &mut Runtime, a: Arguments<'_>) -> Outcome<Step> {
    let fields = rt.fields(a[0], 40)?;
    let ([address, pitch, _, width, height], [value, size]) =
        (fields.words(0), fields.unsigneds(16));
    let width = width.saturating_mul(size.into());
    require([1, 2, 4].contains(&size) && (height <= 1 || width <= pitch), INVALID_VALUE)?;
    fill(
        rt,
        Rows::plane(address, width, height, pitch),
        value.to_le_bytes()[..size as usize].into(),
    )
}
