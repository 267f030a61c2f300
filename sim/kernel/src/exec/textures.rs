//! The common reads of a texture, a warp at a time: single texels, and filtered samples away from
//! the edges.

use dovetail_ir::analysis::Origins;
use dovetail_ir::{Op, TextureAction, TextureCall};
use dovetail_model::AccessKind;
use smallvec::{SmallVec, smallvec};

use super::memory::MemoryUnit;
use super::registers::Registers;
use crate::accelerators::Accelerator;
use crate::address_map::Store;
use crate::bytecode::Call;
use crate::bytes::read_bits;
use crate::texture::{Addressing, Texture, WEIGHT_STEPS};
use crate::warp::{BITS, WARP, Warp, bits, vectorised};

/// One texel for each lane of `mask`, and its weight in a filtered sample.
struct Tap {
    mask: u32,
    offsets: Warp,
    weights: Warp,
}

/// Reads for the lanes of `mask`, and gives the offset of each one's last texel in its buffer. With
/// none, nothing is done.
pub fn read_warp(
    site: &Call,
    texture: &Texture,
    lanes: (usize, u32),
    registers: &mut Registers,
    memory: &mut MemoryUnit,
) -> Option<Warp> {
    vectorised(
        pulp::Arch::new(),
        #[inline(always)]
        || read_lanes(site, texture, lanes, registers, memory),
    )
}

#[inline(always)]
fn read_lanes(
    site: &Call,
    texture: &Texture,
    (warp, mask): (usize, u32),
    registers: &mut Registers,
    memory: &mut MemoryUnit,
) -> Option<Warp> {
    let Op::Texture(which) = site.op else { return None };
    let (_, layer) = (registers.uniform(site.args[0])?, registers.uniform(site.args[4])?);
    let (bytes, each) = (texture.texel_bytes(), u32::from(texture.channel_bytes));
    if !memory.switches.allow(Accelerator::WholeAccesses) {
        return None;
    }
    let filters = which.action == TextureAction::Sample && texture.filters();
    let at = coordinates(site, which, texture, (warp, mask), registers)?;
    let object = memory.launch.map.object(texture.address, Origins::ANY, false)?;
    let Store::Global(buffer) = object.store else { return None };
    let (first, last) =
        (texture.address.wrapping_sub(object.pointer), object.len.checked_sub(bytes.into())?);
    let layer = (layer as u32).min(texture.layers - 1);
    let locate = |[xs, ys, zs]: &[Warp; 3], mask: u32| {
        let mut offsets = [0; WARP];
        for lane in bits(mask) {
            let row = first.wrapping_add(texture.row(ys[lane], zs[lane], layer));
            let offset = row.wrapping_add(u64::from(xs[lane]) * u64::from(bytes));
            offsets[lane] = (offset <= last).then(|| (object.start + offset) as u32)?;
        }
        Some(offsets)
    };
    let taps = match filters {
        true => corners(&at, mask, locate)?,
        false => smallvec![Tap { mask, offsets: locate(&at, mask)?, weights: [0; WARP] }],
    };

    memory.switches.note_used(Accelerator::WholeAccesses);
    let texels = memory.spaces.global[buffer].bytes();
    for (channel, result) in (0..4).zip(&site.results) {
        let read = |at: u32| texture.value(read_bits(texels, (at + channel * each) as usize, each));
        let mut values = [0; WARP];
        if channel < texture.channels.into() {
            match filters {
                true => values = weighted_sum(&taps, read),
                false => {
                    bits(mask).for_each(|lane| values[lane] = read(taps[0].offsets[lane]).into())
                }
            }
        }
        registers.put_warp(*result, warp, &values);
    }
    let mut trace =
        memory.footprint.tracer(site.trace, (buffer, AccessKind::Read, site.line, bytes));
    let mut latest = [0; WARP];
    for tap in &taps {
        for lane in bits(tap.mask) {
            latest[lane] = tap.offsets[lane];
            trace.add_one(latest[lane]);
        }
    }
    Some(latest)
}

/// Where each lane reads along each axis: in texels, or for a filter in steps from the middle of
/// the first texel. None if a lane needs a border, or wraps round.
#[inline(always)]
fn coordinates(
    site: &Call,
    which: TextureCall,
    texture: &Texture,
    (warp, mask): (usize, u32),
    registers: &mut Registers,
) -> Option<[Warp; 3]> {
    let samples = which.action == TextureAction::Sample && !texture.cube;
    // A border blends into a texture of one dimension from the axis that it lacks.
    let filters = samples
        && texture.filters()
        && (which.dimensions > 1 || texture.addressing[1] != Addressing::Border);
    let clamps = samples
        && !(texture.filters()
            || texture.normalized_coordinates
            || texture.addressing.contains(&Addressing::Border));
    let (mut given, mut places) = ([0; WARP], [[0; WARP]; 3]);
    for (axis, places) in places.iter_mut().enumerate().take(which.dimensions.into()) {
        registers.get_warp(site.args[1 + axis], warp, &mut given);
        let last = texture.size[axis] - 1;
        *places = match which.action {
            TextureAction::Fetch if bits(mask).all(|lane| given[lane] <= last.into()) => {
                given.map(|at| at as u32)
            }
            _ if clamps => given.map(|at| (f32::from_bits(at as u32) as u32).min(last)),
            _ if filters => {
                let scale = if texture.normalized_coordinates { texture.size[axis] } else { 1 };
                let steps = given.map(|at| {
                    let position = f64::from(f32::from_bits(at as u32)) * f64::from(scale);
                    (position - 0.5) * f64::from(WEIGHT_STEPS) + 0.5
                });
                let inside = 0.0..f64::from(last.checked_mul(WEIGHT_STEPS)? + 1);
                bits(mask)
                    .all(|lane| inside.contains(&steps[lane]))
                    .then(|| steps.map(|at| at as u32))?
            }
            _ => return None,
        };
    }
    Some(places)
}

/// The texels round each lane's sample that have a weight, shared out as an H100 does.
#[inline(always)]
fn corners(
    steps: &[Warp; 3],
    mask: u32,
    locate: impl Fn(&[Warp; 3], u32) -> Option<Warp>,
) -> Option<SmallVec<[Tap; 4]>> {
    let [xs, ys, zs] = steps.map(|axis| axis.map(|at| at % WEIGHT_STEPS));
    let part = |whole: u32, share: u32| (whole * share + WEIGHT_STEPS / 2) / WEIGHT_STEPS;
    let mut taps = SmallVec::new();
    for (far, slice) in [zs.map(|z| WEIGHT_STEPS - z), zs].into_iter().enumerate() {
        if slice == [0; WARP] {
            continue;
        }
        let mut weights = [[0; WARP]; 4];
        for lane in 0..WARP {
            let right = part(slice[lane], xs[lane]);
            let left = slice[lane] - right;
            let (first, last) = (part(left, WEIGHT_STEPS - ys[lane]), part(right, ys[lane]));
            [weights[0][lane], weights[1][lane], weights[2][lane], weights[3][lane]] =
                [first, right - last, left - first, last];
        }
        for (corner, weights) in weights.into_iter().enumerate() {
            let weighted = |lane: usize| if weights[lane] != 0 { BITS[lane] } else { 0 };
            let mask = mask & (0..WARP).fold(0, |all, lane| all | weighted(lane));
            if mask != 0 {
                let sides = [corner & 1, corner >> 1, far];
                let texels = [0, 1, 2]
                    .map(|axis| steps[axis].map(|at| at / WEIGHT_STEPS + sides[axis] as u32));
                taps.push(Tap { mask, offsets: locate(&texels, mask)?, weights });
            }
        }
    }
    Some(taps)
}

#[inline(always)]
fn weighted_sum(taps: &[Tap], read: impl Fn(u32) -> u32) -> [u64; WARP] {
    let mut sums = [0f64; WARP];
    for tap in taps {
        for lane in bits(tap.mask) {
            let weight = f64::from(tap.weights[lane]) / f64::from(WEIGHT_STEPS);
            sums[lane] += weight * f64::from(f32::from_bits(read(tap.offsets[lane])));
        }
    }
    sums.map(|sum| (sum as f32).to_bits().into())
}
