//! Moves the scalars of an access between registers and bytes.

use dovetail_ir::Ty;

use super::active::Active;
use super::packed;
use super::pattern::{Pattern, Rows, for_each_row};
use super::registers::Registers;
use crate::bytecode::Site;
use crate::bytes::{read_bits, write_bits};
use crate::warp::{WARP, Warp, bits, consecutive, vectorised};

/// `offsets` has those of a scattered access.
#[inline(always)]
pub fn load(
    site: &Site,
    pattern: &Pattern,
    bytes: &[u8],
    registers: &mut Registers,
    active: &Active,
    offsets: &[Warp],
) {
    match (pattern, &site.data[..], plane_of_words(site, pattern)) {
        (Pattern::Uniform(offset), &[register], _) => {
            registers.set_uniform(register, read_bits(bytes, *offset as usize, site.op.bytes));
        }
        (_, &[register], Some(rows)) => {
            let at = registers.output(register);
            gather_rows::<4>(registers.lanes_mut(at), bytes, &rows, active.size);
        }
        _ => load_any(site, bytes, registers, (*pattern, active, offsets)),
    }
}

/// Of several work-items that store to one place, the last prevails.
#[inline(always)]
pub fn store(
    site: &Site,
    pattern: &Pattern,
    bytes: &mut [u8],
    registers: &mut Registers,
    active: &Active,
    offsets: &[Warp],
) {
    match (&site.data[..], plane_of_words(site, pattern)) {
        (&[register], Some(rows)) => {
            let at = registers.whole(register);
            spread_rows::<4>(registers.lanes_mut(at), bytes, &rows, active.size);
        }
        _ => store_any(site, bytes, registers, (*pattern, active, offsets)),
    }
}

/// Copies `bytes` bytes for each work-item, from its offset among `sources` to that among `targets`.
pub fn forward(
    bytes: u32,
    from: &[u8],
    to: &mut [u8],
    active: &Active,
    (sources, targets): (&[Warp], &[Warp]),
) {
    // The rows of a tile lie too far apart for a prefetcher. A loop that only loads keeps many in flight.
    let mut seen = 0;
    for (warp, mask) in active.masks() {
        bits(mask & 0x1111_1111).for_each(|lane| seen |= from[sources[warp][lane] as usize]);
    }
    std::hint::black_box(seen);
    for (warp, mask) in active.masks() {
        let (sources, targets) = (&sources[warp], &targets[warp]);
        let mut copy = |lane: usize, bytes: usize| {
            let (source, target) = (sources[lane] as usize, targets[lane] as usize);
            to[target..target + bytes].copy_from_slice(&from[source..source + bytes]);
        };
        match bytes {
            16 if mask == u32::MAX => (0..WARP).for_each(|lane| copy(lane, 16)),
            16 => bits(mask).for_each(|lane| copy(lane, 16)),
            8 => bits(mask).for_each(|lane| copy(lane, 8)),
            4 => bits(mask).for_each(|lane| copy(lane, 4)),
            _ => bits(mask).for_each(|lane| copy(lane, bytes as usize)),
        }
    }
}

/// The rows of an access to words by one plane of work-items. Most accesses are such, and have so few
/// bytes that a call or one more loop around the copy would show.
#[inline(always)]
fn plane_of_words(site: &Site, pattern: &Pattern) -> Option<Rows> {
    match pattern {
        Pattern::Strided(rows) if site.op.ty == Ty::I32 && rows.extent.size[2] == 1 => Some(*rows),
        _ => None,
    }
}

#[inline(never)]
fn load_any(site: &Site, bytes: &[u8], registers: &mut Registers, route: Route) {
    if let Some(rows) = packed::rows(site, &route.0) {
        return packed::load(site, &rows, bytes, registers, route.1);
    }
    let size = site.op.ty.bytes();
    for (part, register) in site.data.iter().enumerate() {
        let bytes = &bytes[part * size as usize..];
        if let Pattern::Uniform(offset) = route.0 {
            registers.set_uniform(*register, read_bits(bytes, offset as usize, size));
            continue;
        }
        let at = registers.output(*register);
        match site.op.ty {
            Ty::I8 => gather::<1>(registers, at, bytes, &route),
            Ty::I16 => gather::<2>(registers, at, bytes, &route),
            _ => gather::<4>(registers, at, bytes, &route),
        }
        if site.op.ty == Ty::I64 {
            gather::<4>(registers, at + registers.warps, &bytes[4..], &route);
        }
    }
}

#[inline(never)]
fn store_any(site: &Site, bytes: &mut [u8], registers: &mut Registers, route: Route) {
    if let Some(rows) = packed::rows(site, &route.0) {
        return packed::store(site, &rows, bytes, registers, route.1);
    }
    let size = site.op.ty.bytes();
    for (part, register) in site.data.iter().enumerate() {
        let bytes = &mut bytes[part * size as usize..];
        if let (Pattern::Uniform(offset), active, _) = route {
            write_bits(bytes, offset as usize, size, registers.get(*register, active.last()));
            continue;
        }
        let at = registers.whole(*register);
        match site.op.ty {
            Ty::I8 => spread::<1>(registers, at, bytes, &route),
            Ty::I16 => spread::<2>(registers, at, bytes, &route),
            _ => spread::<4>(registers, at, bytes, &route),
        }
        if site.op.ty == Ty::I64 {
            spread::<4>(registers, at + registers.warps, &mut bytes[4..], &route);
        }
    }
}

type Route<'a> = (Pattern, &'a Active, &'a [Warp]);

#[inline(always)]
fn read<const N: usize>(bytes: &[u8], offset: usize) -> u32 {
    let mut word = [0; 4];
    word[..N].copy_from_slice(&bytes[offset..offset + N]);
    u32::from_le_bytes(word)
}

#[inline(always)]
fn write<const N: usize>(bytes: &mut [u8], offset: usize, word: u32) {
    bytes[offset..offset + N].copy_from_slice(&word.to_le_bytes()[..N]);
}

/// In 32 bits, the end of an access cannot overflow, which saves a check.
#[inline(always)]
fn stepped(offset: usize, index: usize, step: i32) -> usize {
    (offset as u32).wrapping_add((index as u32).wrapping_mul(step as u32)) as usize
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

/// Fills the plane of lanes that starts at the warp `at`, with `N` bytes for each.
#[inline(never)]
fn gather<const N: usize>(
    registers: &mut Registers,
    at: usize,
    bytes: &[u8],
    (pattern, active, offsets): &Route,
) {
    let (simd, file) = (registers.simd, &mut registers.file_mut()[at..]);
    vectorised(
        simd,
        #[inline(always)]
        || {
            if let Pattern::Strided(rows) = pattern {
                let length = rows.extent.size[0] as usize;
                return gather_rows_of::<N>(
                    length,
                    file.as_flattened_mut(),
                    bytes,
                    rows,
                    active.size,
                );
            }
            for (warp, mask) in active.masks() {
                let (lanes, offsets) = (&mut file[warp], &offsets[warp]);
                if mask != u32::MAX {
                    bits(mask)
                        .for_each(|lane| lanes[lane] = read::<N>(bytes, offsets[lane] as usize));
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
        },
    );
}

#[inline(always)]
fn gather_rows<const N: usize>(lanes: &mut [u32], bytes: &[u8], strided: &Rows, size: [u32; 3]) {
    // Tiles of 16 and 32 are so common that their rows deserve a length that the compiler knows.
    match strided.extent.size[0] {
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
    strided: &Rows,
    size: [u32; 3],
) {
    let step = strided.steps[0];
    if step == 0 {
        return for_each_row(
            strided,
            size,
            #[inline(always)]
            |lane, offset| {
                lanes[lane..][..length].fill(read::<N>(bytes, offset));
            },
        );
    }
    if step == 4 && N == 4 {
        return for_each_row(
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
    for_each_row(
        strided,
        size,
        #[inline(always)]
        |lane, offset| {
            if previous.1 == offset {
                let (done, rest) = lanes.split_at_mut(lane);
                return rest[..length].copy_from_slice(&done[previous.0..][..length]);
            }
            previous = (lane, offset);
            let lanes = &mut lanes[lane..][..length];
            match (step, bytes.get(offset..offset + step.unsigned_abs() as usize * length)) {
                (1, Some(row)) if N == 1 => take_firsts::<N, 1>(lanes, row),
                (2, Some(row)) if N <= 2 => take_firsts::<N, 2>(lanes, row),
                (4, Some(row)) => take_firsts::<N, 4>(lanes, row),
                (8, Some(row)) => take_firsts::<N, 8>(lanes, row),
                (16, Some(row)) => take_firsts::<N, 16>(lanes, row),
                _ => {
                    for (index, lane) in lanes.iter_mut().enumerate() {
                        *lane = read::<N>(bytes, stepped(offset, index, step));
                    }
                }
            }
        },
    );
}

/// Loads the first `N` of every `STEP` bytes. Bytes, doubles and the parts of vectors lie so, and with a
/// step that the compiler knows, the loop runs in vectors.
#[inline(always)]
fn take_firsts<const N: usize, const STEP: usize>(lanes: &mut [u32], row: &[u8]) {
    for (lane, item) in lanes.iter_mut().zip(row.as_chunks::<STEP>().0) {
        *lane = read::<N>(item, 0);
    }
}

/// The same for a store.
#[inline(always)]
fn put_firsts<const N: usize, const STEP: usize>(lanes: &[u32], row: &mut [u8]) {
    for (lane, item) in lanes.iter().zip(row.as_chunks_mut::<STEP>().0) {
        write::<N>(item, 0, *lane);
    }
}

#[inline(never)]
fn spread<const N: usize>(
    registers: &Registers,
    at: usize,
    bytes: &mut [u8],
    (pattern, active, offsets): &Route,
) {
    let file = &registers.file()[at..];
    if let Pattern::Strided(rows) = pattern {
        return spread_rows::<N>(file.as_flattened(), bytes, rows, active.size);
    }
    for (warp, mask) in active.masks() {
        let (lanes, offsets) = (&file[warp], &offsets[warp]);
        if mask != u32::MAX {
            bits(mask).for_each(|lane| write::<N>(bytes, offsets[lane] as usize, lanes[lane]));
        } else if N == 4 && consecutive(offsets, 4) {
            copy_row(&mut bytes[offsets[0] as usize..][..4 * WARP], bytemuck::cast_slice(lanes));
        } else {
            lanes.iter().zip(offsets).for_each(|(lane, at)| write::<N>(bytes, *at as usize, *lane));
        }
    }
}

#[inline(always)]
fn spread_rows<const N: usize>(lanes: &[u32], bytes: &mut [u8], strided: &Rows, size: [u32; 3]) {
    let (step, length) = (strided.steps[0], strided.extent.size[0] as usize);
    for_each_row(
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
            match (step, bytes.get_mut(offset..offset + step.unsigned_abs() as usize * length)) {
                (1, Some(row)) if N == 1 => put_firsts::<N, 1>(lanes, row),
                (2, Some(row)) if N <= 2 => put_firsts::<N, 2>(lanes, row),
                (4, Some(row)) => put_firsts::<N, 4>(lanes, row),
                (8, Some(row)) => put_firsts::<N, 8>(lanes, row),
                (16, Some(row)) => put_firsts::<N, 16>(lanes, row),
                _ => {
                    for (index, lane) in lanes.iter().enumerate() {
                        write::<N>(bytes, stepped(offset, index, step), *lane);
                    }
                }
            }
        },
    );
}
