//! Finds the lanes of a warp that go to the same word, sector or line, in vector instructions.

use crate::warp::{WARP, Warp, blend};

/// `keys` after as many of a key that no lane has. A window of it has for each lane an earlier one.
#[inline(always)]
fn preceded(keys: &Warp) -> [u32; 2 * WARP] {
    let mut all = [u32::MAX; 2 * WARP];
    all[WARP..].copy_from_slice(keys);
    all
}

/// For each lane, the least `^` of its key with that of an earlier lane. It compares all at once.
#[inline(always)]
pub fn nearest_before(keys: &Warp) -> Warp {
    let (earlier, mut nearest) = (preceded(keys), [u32::MAX; WARP]);
    // Eight lanes fill a vector, and the first of them have fewer lanes before them.
    for first in [0, 8, 16, 24] {
        for distance in 1..first + 8 {
            for lane in first..first + 8 {
                nearest[lane] = nearest[lane].min(keys[lane] ^ earlier[WARP + lane - distance]);
            }
        }
    }
    nearest
}

/// The words at `offsets`. An idle lane repeats the first active one, which adds nothing.
#[inline(always)]
pub fn words_of(offsets: &Warp, mask: u32) -> Warp {
    let mut words = [offsets[mask.trailing_zeros() as usize % WARP]; WARP];
    blend(&mut words, offsets, mask);
    words.iter_mut().for_each(|offset| *offset /= 4);
    words
}

#[inline(always)]
pub fn most_on_one_address(offsets: &Warp, mask: u32) -> u32 {
    if mask & (mask - 1) == 0 {
        return 1;
    }
    let mut own = [u32::MAX; WARP];
    blend(&mut own, offsets, mask);
    let (earlier, mut repeats) = (preceded(&own), [0; WARP]);
    for others in earlier[1..2 * WARP - 1].windows(WARP) {
        for lane in 0..WARP {
            repeats[lane] += u32::from(own[lane] == others[lane]);
        }
    }
    let mut of_active = [0; WARP];
    blend(&mut of_active, &repeats, mask);
    1 + of_active.into_iter().fold(0, u32::max)
}
