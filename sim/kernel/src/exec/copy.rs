//! Moves the words of an access between registers and bytes.

use super::active::{Active, Extent};
use super::address::Pattern;
use super::registers::{Registers, WARP, Warp, bits, vectorised};
use super::traffic::consecutive;

/// What the data of an access moves by: with the offsets of a scattered one, and the group's size.
#[derive(Clone, Copy)]
pub struct Route<'a>(pub &'a Pattern, pub &'a Active, pub &'a [Warp], pub [u32; 3]);

/// The first offset of a strided access, its steps, and the work-items that make it.
type Strided<'a> = (u32, [i32; 3], &'a Extent);

/// Calls `row` with the first lane and the first offset of each row of work-items.
#[inline(always)]
fn rows((first, steps, extent): Strided, size: [u32; 3], mut row: impl FnMut(usize, usize)) {
    let ([x, y, z], [_, height, depth]) = (extent.first, extent.size);
    for layer in 0..depth {
        let mut lane = (((z + layer) * size[1] + y) * size[0] + x) as usize;
        let mut offset = first.wrapping_add(layer.wrapping_mul(steps[2] as u32));
        for _ in 0..height {
            row(lane, offset as usize);
            (lane, offset) = (lane + size[0] as usize, offset.wrapping_add(steps[1] as u32));
        }
    }
}

#[inline(always)]
pub fn read<const N: usize>(bytes: &[u8], offset: usize) -> u32 {
    let mut word = [0; 4];
    word[..N].copy_from_slice(&bytes[offset..offset + N]);
    u32::from_le_bytes(word)
}

#[inline(always)]
fn write<const N: usize>(bytes: &mut [u8], offset: usize, word: u32) {
    bytes[offset..offset + N].copy_from_slice(&word.to_le_bytes()[..N]);
}

/// Rows are short, and a call of `memcpy` would cost more than the copy.
#[inline(always)]
fn copy_row(to: &mut [u8], from: &[u8]) {
    match to.len() {
        32 => to[..32].copy_from_slice(&from[..32]),
        64 => to[..64].copy_from_slice(&from[..64]),
        128 => to[..128].copy_from_slice(&from[..128]),
        _ => to.copy_from_slice(from),
    }
}

pub fn gather<const N: usize>(registers: &mut Registers, at: usize, bytes: &[u8], route: Route) {
    let Route(pattern, active, offsets, size) = route;
    let simd = registers.simd;
    let file = &mut registers.file_mut()[at..];
    vectorised(
        simd,
        #[inline(always)]
        || {
            let Pattern::Strided(first, steps, extent) = pattern else {
                for (warp, mask) in active.masks() {
                    let (lanes, offsets) = (&mut file[warp], &offsets[warp]);
                    if mask != u32::MAX {
                        bits(mask).for_each(|lane| {
                            lanes[lane] = read::<N>(bytes, offsets[lane] as usize)
                        });
                    } else if N == 4 && consecutive(offsets, 4) {
                        copy_row(
                            bytemuck::cast_slice_mut(lanes),
                            &bytes[offsets[0] as usize..][..4 * WARP],
                        );
                    } else {
                        lanes
                            .iter_mut()
                            .zip(offsets)
                            .for_each(|(lane, at)| *lane = read::<N>(bytes, *at as usize));
                    }
                }
                return;
            };
            gather_rows::<N>(file.as_flattened_mut(), bytes, (*first, *steps, extent), size);
        },
    );
}

#[inline(always)]
pub fn gather_rows<const N: usize>(
    lanes: &mut [u32],
    bytes: &[u8],
    strided: Strided,
    size: [u32; 3],
) {
    // Tiles of 16 and 32 are so common that their rows deserve a length that the compiler knows.
    match strided.2.size[0] {
        16 => gather_rows_of::<N>(16, lanes, bytes, strided, size),
        32 => gather_rows_of::<N>(32, lanes, bytes, strided, size),
        length => gather_rows_of::<N>(length as usize, lanes, bytes, strided, size),
    }
}

#[inline(always)]
fn gather_rows_of<const N: usize>(
    length: usize,
    lanes: &mut [u32],
    bytes: &[u8],
    strided: Strided,
    size: [u32; 3],
) {
    let step = strided.1[0] as isize;
    if step == 0 {
        return rows(
            strided,
            size,
            #[inline(always)]
            |lane, offset| {
                lanes[lane..][..length].fill(read::<N>(bytes, offset));
            },
        );
    }
    if step == 4 && N == 4 {
        return rows(
            strided,
            size,
            #[inline(always)]
            |lane, offset| {
                copy_row(
                    bytemuck::cast_slice_mut(&mut lanes[lane..][..length]),
                    &bytes[offset..][..4 * length],
                );
            },
        );
    }
    let mut previous = (0, usize::MAX);
    rows(
        strided,
        size,
        #[inline(always)]
        |lane, offset| {
            if previous.1 == offset {
                let (done, rest) = lanes.split_at_mut(lane);
                return rest[..length].copy_from_slice(&done[previous.0..][..length]);
            }
            previous = (lane, offset);
            for (index, lane) in lanes[lane..][..length].iter_mut().enumerate() {
                *lane = read::<N>(bytes, offset.wrapping_add_signed(index as isize * step));
            }
        },
    );
}

pub fn spread<const N: usize>(registers: &Registers, at: usize, bytes: &mut [u8], route: Route) {
    let Route(pattern, active, offsets, size) = route;
    let file = &registers.file()[at..];
    let Pattern::Strided(first, steps, extent) = pattern else {
        for (warp, mask) in active.masks() {
            let (lanes, offsets) = (&file[warp], &offsets[warp]);
            if mask != u32::MAX {
                bits(mask).for_each(|lane| write::<N>(bytes, offsets[lane] as usize, lanes[lane]));
            } else if N == 4 && consecutive(offsets, 4) {
                copy_row(
                    &mut bytes[offsets[0] as usize..][..4 * WARP],
                    bytemuck::cast_slice(lanes),
                );
            } else {
                lanes
                    .iter()
                    .zip(offsets)
                    .for_each(|(lane, at)| write::<N>(bytes, *at as usize, *lane));
            }
        }
        return;
    };
    spread_rows::<N>(file.as_flattened(), bytes, (*first, *steps, extent), size);
}

#[inline(always)]
pub fn spread_rows<const N: usize>(
    lanes: &[u32],
    bytes: &mut [u8],
    strided: Strided,
    size: [u32; 3],
) {
    let (step, length) = (strided.1[0] as isize, strided.2.size[0] as usize);
    rows(
        strided,
        size,
        #[inline(always)]
        |lane, offset| {
            let lanes = &lanes[lane..lane + length];
            if step == 4 && N == 4 {
                return copy_row(
                    &mut bytes[offset..offset + 4 * length],
                    bytemuck::cast_slice(lanes),
                );
            }
            for (index, lane) in lanes.iter().enumerate() {
                write::<N>(bytes, offset.wrapping_add_signed(index as isize * step), *lane);
            }
        },
    );
}
