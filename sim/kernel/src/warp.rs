//! Thirty-two lanes of 32 bits, which the fast interpreter works on with vector instructions.

pub const WARP: usize = 32;
pub type Warp = [u32; WARP];
/// The masks of this many warps fill a vector, and lists of masks are padded to whole vectors.
pub const MASKS: usize = 8;

/// Runs `work`, which must be inlined, with the widest vector instructions that the machine has.
/// The bound makes a closure `FnOnce`: any other kind is called through a shim that is not inlined.
#[inline(always)]
pub fn vectorised<R>(simd: pulp::Arch, work: impl FnOnce() -> R) -> R {
    simd.dispatch(work)
}

/// The lanes that `mask` has.
#[inline(always)]
pub fn bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % WARP);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Gives `visit` the lanes that `mask` has, more quickly if that is all.
#[inline(always)]
pub fn each_lane(mask: u32, visit: impl FnMut(usize)) {
    if mask == u32::MAX { (0..WARP).for_each(visit) } else { bits(mask).for_each(visit) }
}

/// The bit of each lane in a mask.
pub const BITS: Warp = {
    let (mut bits, mut lane) = ([0; WARP], 0);
    while lane < WARP {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

/// Takes from `new` the lanes that `mask` has.
#[inline(always)]
pub fn blend(old: &mut Warp, new: &Warp, mask: u32) {
    for lane in 0..WARP {
        let taken = if mask & BITS[lane] != 0 { u32::MAX } else { 0 };
        old[lane] = new[lane] & taken | old[lane] & !taken;
    }
}

/// Whether each lane follows the one before it by `step`.
#[inline(always)]
pub fn consecutive(offsets: &Warp, step: u32) -> bool {
    if offsets[WARP - 1].wrapping_sub(offsets[0]) != step * (WARP as u32 - 1) {
        return false;
    }
    offsets.windows(2).fold(0, |differing, pair| differing | pair[1].wrapping_sub(pair[0]) ^ step)
        == 0
}
