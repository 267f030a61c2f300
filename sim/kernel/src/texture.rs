//! The descriptor of one of CUDA's textures or surfaces. It lies in global memory, and its address
//! is the handle.

use dovetail_ir::Ty;
use half::f16;

/// A filter's weights are whole numbers of this many steps between two texels.
pub(crate) const WEIGHT_STEPS: u32 = 256;

/// How the channels of a texel are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Channels {
    #[default]
    Signed,
    Unsigned,
    /// Of 2 or 4 bytes.
    Float,
}

/// What a coordinate outside the texture gives, in the order of `cudaTextureAddressMode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Addressing {
    #[default]
    Wrap,
    Clamp,
    Mirror,
    Border,
}

/// A texture or a surface. Rows, and then slices or layers, follow each other in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Texture {
    /// That of the first texel.
    pub address: u64,
    /// Texels along each axis, with 1 for an axis that it lacks.
    pub size: [u32; 3],
    /// Its layers, or 1. Each face of a cube map counts as one.
    pub layers: u32,
    /// Bytes from row to row.
    pub pitch: u32,
    /// The channels of a texel, from 1 to 4.
    pub channels: u8,
    /// The bytes of each: 1, 2 or 4.
    pub channel_bytes: u8,
    /// What they hold.
    pub kind: Channels,
    /// Whether integers are read as floats from 0 or -1 to 1.
    pub normalized_values: bool,
    /// Whether coordinates run from 0 to 1.
    pub normalized_coordinates: bool,
    /// Whether a sample is interpolated.
    pub linear_filter: bool,
    /// Whether coordinates are a direction.
    pub cube: bool,
    /// For each axis.
    pub addressing: [Addressing; 3],
    /// The bits of the colour that [`Addressing::Border`] gives.
    pub border: [u32; 4],
}

impl Texture {
    /// The size of a descriptor.
    pub const BYTES: usize = 64;

    /// The descriptor.
    pub fn to_bytes(&self) -> [u8; Texture::BYTES] {
        let ([x, y, z], [width, height, depth]) = (self.addressing.map(|it| it as u8), self.size);
        let flags =
            [self.normalized_values, self.normalized_coordinates, self.linear_filter, self.cube];
        let words = [
            [self.address as u32, (self.address >> 32) as u32, self.layers, self.pitch],
            [width, height, depth, 0],
            [
                [self.channels, self.channel_bytes, self.kind as u8, 0],
                flags.map(u8::from),
                [x, y, z, 0],
                [0; 4],
            ]
            .map(u32::from_le_bytes),
            self.border,
        ];
        bytemuck::cast(words.map(|row| row.map(u32::to_le_bytes)))
    }

    /// None unless `words` are a valid descriptor, which those of an unbound reference are not.
    pub(crate) fn from_words(words: [[u32; 4]; 4]) -> Option<Texture> {
        use Addressing::*;
        let [[low, high, layers, pitch], [width, height, depth, _], modes, border] = words;
        let [[channels, channel_bytes, kind, _], flags, [x, y, z, _], _] =
            modes.map(u32::to_le_bytes);
        let [normalized_values, normalized_coordinates, linear_filter, cube] =
            flags.map(|it| it != 0);
        let is_valid = (1..=4).contains(&channels)
            && [1, 2, 4].contains(&channel_bytes)
            && ![width, height, depth, layers].contains(&0);
        is_valid.then_some(Texture {
            address: u64::from(high) << 32 | u64::from(low),
            size: [width, height, depth],
            layers,
            pitch,
            channels,
            channel_bytes,
            kind: *[Channels::Signed, Channels::Unsigned, Channels::Float]
                .get(usize::from(kind))?,
            normalized_values,
            normalized_coordinates,
            linear_filter,
            cube,
            addressing: [x, y, z].map(|mode| [Wrap, Clamp, Mirror, Border][usize::from(mode % 4)]),
            border,
        })
    }

    pub(crate) fn texel_bytes(&self) -> u32 {
        u32::from(self.channels * self.channel_bytes)
    }

    /// Whether a sample is interpolated, which one of plain integers never is.
    pub(crate) fn filters(&self) -> bool {
        self.linear_filter && (self.kind == Channels::Float || self.normalized_values)
    }

    /// What a kernel reads of a channel that holds `bits`.
    #[inline(always)]
    pub(crate) fn value(&self, bits: u64) -> u32 {
        let ty = || Ty::of_bytes(self.channel_bytes.into()).unwrap_or(Ty::I32);
        match (self.kind, self.normalized_values) {
            (Channels::Float, _) if self.channel_bytes == 2 => {
                f16::from_bits(bits as u16).to_f32().to_bits()
            }
            (Channels::Float, _) | (Channels::Unsigned, false) => bits as u32,
            (Channels::Signed, false) => ty().signed(bits) as u32,
            (Channels::Unsigned, true) => (bits as f32 / ty().mask() as f32).to_bits(),
            (Channels::Signed, true) => {
                (ty().signed(bits) as f32 / (ty().mask() / 2) as f32).max(-1.0).to_bits()
            }
        }
    }

    /// The offset from the first texel of the row `y` of the slice `z` of `layer`.
    pub(crate) fn row(&self, y: u32, z: u32, layer: u32) -> u64 {
        let slice = u64::from(layer) * u64::from(self.size[2]) + u64::from(z);
        let row = slice.wrapping_mul(self.size[1].into()).wrapping_add(y.into());
        row.wrapping_mul(self.pitch.into())
    }
}
