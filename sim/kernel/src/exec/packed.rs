//! Moves rows of doubles or of vectors, whose words go to two or four planes of lanes, in one pass.

use dovetail_ir::Ty;

use super::active::Active;
use super::pattern::{Pattern, Rows, for_each_row};
use super::registers::Registers;
use crate::bytecode::Site;
use crate::warp::{WARP, vectorised};

/// Those of an access in which the 8 or 16 bytes of each work-item follow those of the one before.
#[inline(always)]
pub fn rows(site: &Site, pattern: &Pattern) -> Option<Rows> {
    let Pattern::Strided(rows) = pattern else { return None };
    let is_packed = matches!(site.op.bytes, 8 | 16) && rows.steps[0] == site.op.bytes as i32;
    (is_packed && site.op.ty >= Ty::I32).then_some(*rows)
}

/// The first lane of each word's plane, in registers that `place` gives the first warp of.
#[inline(always)]
fn planes(site: &Site, warps: usize, mut place: impl FnMut(u32) -> usize) -> [usize; 4] {
    let (mut all, each) = ([0; 4], site.op.ty.bytes() as usize / 4);
    for (own, register) in all.chunks_mut(each).zip(&site.data) {
        let at = place(*register);
        (0..).zip(own).for_each(|(plane, first)| *first = (at + plane * warps) * WARP);
    }
    all
}

/// Lanes that are moved at a time, through a buffer that the compiler can keep in vectors.
const PIECE: usize = 8;

pub fn load(site: &Site, rows: &Rows, bytes: &[u8], registers: &mut Registers, active: &Active) {
    let planes = planes(site, registers.warps, |register| registers.output(register));
    let (simd, lanes) = (registers.simd, registers.lanes_mut(0));
    vectorised(
        simd,
        #[inline(always)]
        || match site.op.bytes {
            8 => load_rows::<2>(planes, rows, bytes, lanes, active),
            _ => load_rows::<4>(planes, rows, bytes, lanes, active),
        },
    );
}

pub fn store(
    site: &Site,
    rows: &Rows,
    bytes: &mut [u8],
    registers: &mut Registers,
    active: &Active,
) {
    let planes = planes(site, registers.warps, |register| registers.whole(register));
    let (simd, lanes) = (registers.simd, &*registers.lanes_mut(0));
    vectorised(
        simd,
        #[inline(always)]
        || match site.op.bytes {
            8 => store_rows::<2>(planes, rows, bytes, lanes, active),
            _ => store_rows::<4>(planes, rows, bytes, lanes, active),
        },
    );
}

#[inline(always)]
fn load_rows<const N: usize>(
    planes: [usize; 4],
    rows: &Rows,
    bytes: &[u8],
    lanes: &mut [u32],
    active: &Active,
) {
    let length = rows.extent.size[0] as usize;
    for_each_row(
        rows,
        active.size,
        #[inline(always)]
        |mut lane, offset| {
            let items = bytes[offset..][..4 * N * length].as_chunks::<4>().0.as_chunks::<N>().0;
            let (pieces, rest) = items.as_chunks::<PIECE>();
            for piece in pieces {
                let piece = *piece;
                for word in 0..N {
                    let own: [u32; PIECE] =
                        std::array::from_fn(|at| u32::from_le_bytes(piece[at][word]));
                    lanes[planes[word] + lane..][..PIECE].copy_from_slice(&own);
                }
                lane += PIECE;
            }
            for (lane, item) in (lane..).zip(rest) {
                (0..N).for_each(|word| lanes[planes[word] + lane] = u32::from_le_bytes(item[word]));
            }
        },
    );
}

#[inline(always)]
fn store_rows<const N: usize>(
    planes: [usize; 4],
    rows: &Rows,
    bytes: &mut [u8],
    lanes: &[u32],
    active: &Active,
) {
    let length = rows.extent.size[0] as usize;
    for_each_row(
        rows,
        active.size,
        #[inline(always)]
        |lane, offset| {
            let row = bytes[offset..][..4 * N * length].as_chunks_mut::<4>().0;
            let words: [&[u32]; N] =
                std::array::from_fn(|word| &lanes[planes[word] + lane..][..length]);
            for (at, item) in row.as_chunks_mut::<N>().0[..length].iter_mut().enumerate() {
                *item = std::array::from_fn(|word| words[word][at].to_le_bytes());
            }
        },
    );
}
