//! The plainest reads of a texture, a warp at a time: one texel each, with its bits as they are.

use dovetail_ir::analysis::Origins;
use dovetail_ir::{Op, TextureAction, TextureCall};
use dovetail_model::AccessKind;

use super::memory::MemoryUnit;
use super::registers::Registers;
use crate::accelerators::Accelerator;
use crate::address_map::Store;
use crate::bytecode::Call;
use crate::bytes::read_bits;
use crate::texture::{Addressing, Channels, Texture};
use crate::warp::{WARP, Warp, bits};

/// Reads for the lanes of `mask`, and gives each one's offset in its buffer. With none, nothing is done.
pub fn read_warp(
    site: &Call,
    texture: &Texture,
    (warp, mask): (usize, u32),
    registers: &mut Registers,
    memory: &mut MemoryUnit,
) -> Option<Warp> {
    let Op::Texture(which) = site.op else { return None };
    let (_, layer) = (registers.uniform(site.args[0])?, registers.uniform(site.args[4])?);
    let (bytes, each) = (texture.texel_bytes(), u32::from(texture.channel_bytes));
    let is_raw = !texture.normalized_values && (each == 4 || texture.kind == Channels::Unsigned);
    if !is_raw || !memory.switches.allow(Accelerator::WholeAccesses) {
        return None;
    }
    let [xs, ys, zs] = coordinates(site, which, texture, (warp, mask), registers)?;
    let object = memory.launch.map.object(texture.address, Origins::ANY, false)?;
    let Store::Global(buffer) = object.store else { return None };
    let (first, last) =
        (texture.address.wrapping_sub(object.pointer), object.len.checked_sub(bytes.into())?);
    let (layer, mut offsets) = ((layer as u32).min(texture.layers - 1), [0; WARP]);
    for lane in bits(mask) {
        let row = first.wrapping_add(texture.row(ys[lane], zs[lane], layer));
        let offset = row.wrapping_add(u64::from(xs[lane]) * u64::from(bytes));
        offsets[lane] = (offset <= last).then(|| (object.start + offset) as u32)?;
    }

    memory.switches.note_used(Accelerator::WholeAccesses);
    let texels = memory.spaces.global[buffer].bytes();
    for (channel, result) in (0..4).zip(&site.results) {
        let mut values = [0; WARP];
        for lane in bits(if channel < texture.channels.into() { mask } else { 0 }) {
            values[lane] = read_bits(texels, (offsets[lane] + channel * each) as usize, each);
        }
        registers.put_warp(*result, warp, &values);
    }
    let mut trace =
        memory.footprint.tracer(site.trace, (buffer, AccessKind::Read, site.line, bytes));
    bits(mask).for_each(|lane| trace.add_one(offsets[lane]));
    Some(offsets)
}

/// The texel of each lane along each axis, unless one needs a filter or a border, or wraps round.
fn coordinates(
    site: &Call,
    which: TextureCall,
    texture: &Texture,
    (warp, mask): (usize, u32),
    registers: &mut Registers,
) -> Option<[Warp; 3]> {
    let has_border = texture.addressing.contains(&Addressing::Border);
    let clamps =
        !(texture.linear_filter || texture.normalized_coordinates || texture.cube || has_border);
    let (mut given, mut texels) = ([0; WARP], [[0; WARP]; 3]);
    for (axis, texels) in texels.iter_mut().enumerate().take(which.dimensions.into()) {
        registers.get_warp(site.args[1 + axis], warp, &mut given);
        let last = texture.size[axis] - 1;
        *texels = match which.action {
            TextureAction::Fetch if bits(mask).all(|lane| given[lane] <= last.into()) => {
                given.map(|at| at as u32)
            }
            TextureAction::Sample if clamps => {
                given.map(|at| (f32::from_bits(at as u32) as u32).min(last))
            }
            _ => return None,
        };
    }
    Some(texels)
}
