//! CUDA's textures and surfaces (CUDA C++ Programming Guide, "Texture Fetching"). What that leaves
//! open is as measured on an H100.

use dovetail_ir::{Outside, TextureAction, TextureCall, Ty};
use dovetail_model::AccessKind;
use half::f16;

use super::call::{Answer, Call, ItemMemory};
use super::pixels::Texel;
use crate::fault::Cause;
use crate::texture::{Addressing, Channels, Texture};

const WEIGHT_STEPS: f32 = crate::texture::WEIGHT_STEPS as f32;

/// The last handle of one instruction's work-items, and its descriptor.
pub type LastTexture = Option<(u64, Texture)>;

pub fn call(
    call: &Call,
    which: TextureCall,
    memory: &mut dyn ItemMemory,
    last: &mut LastTexture,
) -> Result<Answer, Cause> {
    let handle = call.operand(0);
    let texture = match *last {
        Some((known, texture)) if known == handle => texture,
        _ => last.insert((handle, describe(call, handle, memory)?)).1,
    };
    let used = |axis: usize| axis < which.dimensions.into();
    let bits = [0, 1, 2].map(|axis| if used(axis) { call.operand(1 + axis) as u32 } else { 0 });
    let mut reader = Reader { call, memory, texture, layer: call.operand(4) as u32, pixel: None };
    let texel = match which.action {
        TextureAction::Size => [texture.size[0], texture.size[1], texture.size[2], texture.layers],
        TextureAction::Fetch => {
            let inside = |axis: usize| Some(bits[axis]).filter(|at| *at < texture.size[axis]);
            reader.texture.border = [0; 4];
            reader.texel([0, 1, 2].map(inside))?
        }
        TextureAction::Sample | TextureAction::Gather(_) => {
            reader.sample(which, bits.map(f32::from_bits))?
        }
        TextureAction::Load { bytes, outside } => {
            reader.surface(bits, bytes, outside, AccessKind::Read)?
        }
        TextureAction::Store { bytes, outside } => {
            reader.surface(bits, bytes, outside, AccessKind::Write)?
        }
    };
    Ok(Answer { values: texel.map(u64::from), pixel: reader.pixel })
}

fn describe(call: &Call, handle: u64, memory: &mut dyn ItemMemory) -> Result<Texture, Cause> {
    let at = call.touch(memory, (handle, 0), Texture::BYTES as u32, AccessKind::Read);
    let at = at.map_err(|_| Cause::InvalidTexture)?;
    let row = |row: u32| [0, 4, 8, 12].map(|word| memory.read(at.plus(row + word), 4) as u32);
    Texture::from_words([0, 16, 32, 48].map(row)).ok_or(Cause::InvalidTexture)
}

/// The two texels along `axis` that a sample lies between, and the weight of the second. A texel is
/// none where the border colour stands for it. Without `filters`, the first holds the coordinate.
fn neighbours(texture: &Texture, axis: usize, at: f32, filters: bool) -> ([Option<u32>; 2], f32) {
    let size = texture.size[axis];
    let addressing = match texture.addressing[axis] {
        _ if texture.cube => Addressing::Clamp,
        Addressing::Wrap | Addressing::Mirror if !texture.normalized_coordinates => {
            Addressing::Clamp
        }
        other => other,
    };
    let scale = if texture.normalized_coordinates || texture.cube { size } else { 1 };
    let position =
        if at.is_nan() || at.is_subnormal() { 0.0 } else { f64::from(at) * f64::from(scale) };
    let steps = f64::from(WEIGHT_STEPS);
    let position =
        if filters { ((position - 0.5) * steps + 0.5).floor() / steps } else { position };
    let position = match addressing {
        Addressing::Clamp if filters => position.clamp(-1.0, f64::from(size) - 1.0),
        _ => position,
    };
    let (first, size) = (position.floor().clamp(-4e18, 4e18) as i64, i64::from(size));
    let texels = [first, first + 1].map(|texel| match addressing {
        Addressing::Border => (0..size).contains(&texel).then_some(texel as u32),
        Addressing::Clamp => Some(texel.clamp(0, size - 1) as u32),
        Addressing::Wrap => Some(texel.rem_euclid(size) as u32),
        Addressing::Mirror => {
            let there_and_back = texel.rem_euclid(2 * size);
            Some(there_and_back.min(2 * size - 1 - there_and_back) as u32)
        }
    });
    let is_before = addressing == Addressing::Clamp && first < 0;
    let weight = if is_before { 0.0 } else { (position - position.floor()) as f32 };
    (texels, if filters && weight.is_finite() { weight } else { 0.0 })
}

/// The weights of the eight texels round a sample. Each is a whole number of steps, and an H100 shares
/// them out in this way.
fn weights([x, y, z]: [f32; 3]) -> [f32; 8] {
    let round = |weight: f32| (weight * WEIGHT_STEPS + 0.5).floor() / WEIGHT_STEPS;
    bytemuck::cast([1.0 - z, z].map(|slice| {
        let right = round(slice * x);
        let (first, last) = (round((slice - right) * (1.0 - y)), round(right * y));
        [first, right - last, slice - right - first, last]
    }))
}

/// The border colour, as a texel of the texture's format would hold it.
fn border(texture: &Texture) -> Texel {
    let ty = Ty::of_bytes(texture.channel_bytes.into()).unwrap_or(Ty::I32);
    let quantised = |colour: f32, least: f32, largest: u64| {
        let steps = colour.clamp(least, 1.0) * largest as f32;
        ((steps.abs() - 0.5).ceil().abs().copysign(steps) / largest as f32).to_bits()
    };
    std::array::from_fn(|channel| {
        let (bits, colour) = (texture.border[channel], f32::from_bits(texture.border[channel]));
        match (texture.kind, texture.normalized_values) {
            _ if channel >= texture.channels.into() => 0,
            (Channels::Float, _) if ty == Ty::I16 => f16::from_f32(colour).to_f32().to_bits(),
            (Channels::Float, _) | (Channels::Unsigned, false) => bits & ty.mask() as u32,
            (Channels::Signed, false) => ty.signed(bits.into()) as u32,
            (Channels::Unsigned, true) => quantised(colour, 0.0, ty.mask()),
            (Channels::Signed, true) => quantised(colour, -1.0, ty.mask() / 2),
        }
    })
}

/// The face of a cube map that a direction meets, and where.
fn face([x, y, z]: [f32; 3]) -> (u32, [f32; 3]) {
    let (face, major, s, t) = if x.abs() > y.abs() && x.abs() > z.abs() {
        (0, x, -z * x.signum(), -y)
    } else if y.abs() > z.abs() {
        (2, y, x, z * y.signum())
    } else {
        (4, z, x * z.signum(), -y)
    };
    let [s, t] = [s, t].map(|minor| (minor / major.abs() + 1.0) / 2.0);
    (face + u32::from(major < 0.0), [s, t, 0.0])
}

struct Reader<'a> {
    call: &'a Call<'a>,
    memory: &'a mut dyn ItemMemory,
    texture: Texture,
    layer: u32,
    pixel: Option<u64>,
}

impl Reader<'_> {
    fn sample(&mut self, which: TextureCall, mut at: [f32; 3]) -> Result<Texel, Cause> {
        let (texture, mut dimensions) = (self.texture, usize::from(which.dimensions));
        if texture.cube {
            let side;
            (side, at) = face(at);
            (self.layer, dimensions) =
                (self.layer.min((texture.layers / 6).saturating_sub(1)) * 6 + side, 2);
        }
        // A plain texture of one dimension is read as a row at y = 0, so a border may blend into it.
        if dimensions == 1 && texture.layers == 1 && texture.addressing[1] == Addressing::Border {
            dimensions = 2;
        }
        let filters = texture.filters() || which.action != TextureAction::Sample;
        let axes = [0, 1, 2].map(|axis| match axis < dimensions {
            true => neighbours(&texture, axis, at[axis], filters),
            false => ([Some(0); 2], 0.0),
        });
        let sides = |corner: usize| [0, 1, 2].map(|axis| corner >> axis & 1);
        let texels = |corner: usize| [0, 1, 2].map(|axis| axes[axis].0[sides(corner)[axis]]);
        if let TextureAction::Gather(component) = which.action {
            let mut gathered = [0; 4];
            for (bits, corner) in gathered.iter_mut().zip([2, 3, 1, 0]) {
                *bits = self.texel(texels(corner))?[usize::from(component % 4)];
            }
            return Ok(gathered);
        }
        if !filters {
            return self.texel(texels(0));
        }
        let mut sum = [0f64; 4];
        for (corner, weight) in
            weights(axes.map(|axis| axis.1)).map(f64::from).into_iter().enumerate()
        {
            if weight > 0.0 {
                let terms = self.texel(texels(corner))?.map(f32::from_bits);
                sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * f64::from(term));
            }
        }
        Ok(sum.map(|sum| (sum as f32).to_bits()))
    }

    fn texel(&mut self, at: [Option<u32>; 3]) -> Result<Texel, Cause> {
        let texture = &self.texture;
        let [Some(x), Some(y), Some(z)] = at else { return Ok(border(texture)) };
        let (bytes, each) = (texture.texel_bytes(), u32::from(texture.channel_bytes));
        let row = texture.row(y, z, self.layer.min(texture.layers - 1));
        let offset = row.wrapping_add(u64::from(x) * u64::from(bytes));
        let at =
            self.call.touch(self.memory, (texture.address, offset), bytes, AccessKind::Read)?;
        self.pixel = Some(at.offset);
        let mut texel = [0; 4];
        for (channel, value) in (0..texture.channels.into()).zip(&mut texel) {
            *value = texture.value(self.memory.read(at.plus(channel * each), each));
        }
        Ok(texel)
    }

    fn surface(
        &mut self,
        [x, y, z]: [u32; 3],
        bytes: u8,
        outside: Outside,
        kind: AccessKind,
    ) -> Result<Texel, Cause> {
        let (texture, bytes) = (&self.texture, u32::from(bytes).min(16));
        let row_bytes = texture.size[0].saturating_mul(texture.texel_bytes());
        let last = [
            row_bytes.saturating_sub(bytes),
            texture.size[1] - 1,
            texture.size[2] - 1,
            texture.layers - 1,
        ];
        let given = [x, y, z, self.layer];
        let inside @ [x, y, z, layer] = [0, 1, 2, 3].map(|at| {
            if at < 3 && given[at].cast_signed() < 0 { 0 } else { given[at].min(last[at]) }
        });
        match outside {
            Outside::Trap if inside != given => return Err(Cause::OutsideSurface),
            Outside::Zero if inside != given => return Ok([0; 4]),
            _ => {}
        }
        let offset = texture.row(y, z, layer).wrapping_add(x.into());
        let at = self.call.touch(self.memory, (texture.address, offset), bytes, kind)?;
        self.pixel = Some(at.offset);
        let mut words = [0; 4];
        for (index, start) in (0..bytes).step_by(4).enumerate() {
            match kind {
                AccessKind::Read => {
                    words[index] = self.memory.read(at.plus(start), bytes.min(4)) as u32
                }
                _ => self.memory.write(at.plus(start), bytes.min(4), self.call.operand(5 + index)),
            }
        }
        Ok(words)
    }
}
