//! Arrays, and the descriptors that CUDA's structs describe.

use dovetail_kernel::{Addressing, Channels, Texture};

use super::arguments::Fields;
use super::error::{
    INVALID_CHANNELS, INVALID_FILTER, INVALID_NORM, INVALID_VALUE, Outcome, require,
};
use super::modules::Name;
use crate::process::Rows;

pub const LAYERED: u32 = 1;
pub const CUBE: u32 = 4;

/// A `cudaChannelFormatDesc`: the bits of four channels, and their kind.
#[derive(Clone, Copy, Debug)]
pub struct Format(pub [u32; 5]);

impl Format {
    /// A texture of one such texel.
    pub fn texel(self) -> Outcome<Texture> {
        let [bits @ .., kind] = self.0;
        let channels = bits.iter().take_while(|it| **it == bits[0]).count();
        let is_even = channels != 3 && bits[channels..].iter().all(|it| *it == 0);
        require(is_even && [8, 16, 32].contains(&bits[0]), INVALID_CHANNELS)?;
        // Kinds from 5 on are those whose integers are always read as fractions.
        let (own_kind, normalized_values) = match kind {
            0 | 11..=16 => (Channels::Signed, kind != 0),
            1 | 5..=10 => (Channels::Unsigned, kind != 1),
            2 if bits[0] > 8 => (Channels::Float, false),
            _ => return Err(INVALID_CHANNELS),
        };
        let (channels, channel_bytes) = (channels as u8, (bits[0] / 8) as u8);
        let one = Texture { size: [1; 3], layers: 1, ..Texture::default() };
        Ok(Texture { channels, channel_bytes, kind: own_kind, normalized_values, ..one })
    }

    pub fn bytes(self) -> u64 {
        self.0[..4].iter().map(|bits| u64::from(bits / 8)).sum()
    }

    /// A texture over `len` bytes of linear memory. A fetch outside gives 0.
    pub fn linear(self, address: u64, len: u64) -> Outcome<Texture> {
        let texel = self.texel()?;
        let (size, pitch) = ([(len / self.bytes()) as u32, 1, 1], len as u32);
        Ok(Texture { address, size, pitch, addressing: [Addressing::Border; 3], ..texel })
    }

    pub fn pitched(self, address: u64, [width, height, pitch]: [u64; 3]) -> Outcome<Texture> {
        let fits = |it: u64| (1..1 << 32).contains(&it);
        require(fits(width) && fits(height) && fits(pitch), INVALID_VALUE)?;
        let (size, texel) = ([width as u32, height as u32, 1], self.texel()?);
        require(width * self.bytes() <= pitch, INVALID_VALUE)?;
        Ok(Texture { address, size, pitch: pitch as u32, ..texel })
    }
}

/// An array's rows follow each other without gaps. Its handle is its address.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    pub format: Format,
    /// As the program gave it, with 0 for an axis that it lacks.
    pub extent: [u64; 3],
    pub flags: u32,
}

impl Array {
    pub fn new(format: Format, extent: [u64; 3], flags: u32) -> Outcome<Array> {
        format.texel()?;
        let most = match (extent, flags & (LAYERED | CUBE)) {
            ([_, _, 0], 0) => [131_072, 65536, 0],
            ([_, (1..), _], 0) => [16384; 3],
            ([_, _, (1..)], LAYERED) => [32768, 32768, 2048],
            ([width, height, faces @ (6..)], CUBE..) if width == height && faces % 6 == 0 => {
                [32768, 32768, 6 * 2046]
            }
            _ => [0; 3],
        };
        require(extent[0] > 0 && (0..3).all(|axis| extent[axis] <= most[axis]), INVALID_VALUE)?;
        Ok(Array { format, extent, flags })
    }

    pub fn rows(&self, address: u64) -> Rows {
        let [width, height, depth] = self.extent.map(|it| it.max(1));
        let pitch = width * self.format.bytes();
        Rows { depth, ..Rows::plane(address, pitch, height, pitch) }
    }

    pub fn texture(&self, address: u64) -> Outcome<Texture> {
        let [width, height, depth] = self.extent.map(|it| it.max(1) as u32);
        let (depth, layers) =
            if self.flags & (LAYERED | CUBE) == 0 { (depth, 1) } else { (1, depth) };
        let (pitch, cube) = (self.rows(address).pitch as u32, self.flags & CUBE != 0);
        Ok(Texture {
            address,
            size: [width, height, depth],
            layers,
            pitch,
            cube,
            ..self.format.texel()?
        })
    }
}

/// How a texture is read.
pub struct Modes {
    addressing: [u32; 3],
    linear_filter: bool,
    normalized_values: bool,
    normalized_coordinates: bool,
    border: [u32; 4],
    pub is_srgb: bool,
}

impl Modes {
    pub const BYTES: u64 = 44;

    /// From a `cudaTextureDesc`.
    pub fn of_object(fields: &Fields) -> Modes {
        let [linear_filter, normalized_values, is_srgb] = fields.unsigneds(12).map(|it| it != 0);
        let (addressing, border) = (fields.unsigneds(0), fields.unsigneds(24));
        let normalized_coordinates = fields.unsigned(40) != 0;
        Modes {
            addressing,
            linear_filter,
            normalized_values,
            normalized_coordinates,
            border,
            is_srgb,
        }
    }

    /// From a `textureReference`.
    pub fn of_reference(fields: &Fields, normalized_values: bool) -> Modes {
        let [normalized_coordinates, linear_filter] = fields.unsigneds(0).map(|it| it != 0);
        let (addressing, is_srgb) = (fields.unsigneds(8), fields.unsigned(40) != 0);
        Modes {
            addressing,
            linear_filter,
            normalized_values,
            normalized_coordinates,
            border: [0; 4],
            is_srgb,
        }
    }

    pub fn apply(&self, mut texture: Texture) -> Outcome<Texture> {
        use Addressing::*;
        let is_integer = texture.kind != Channels::Float;
        require(
            !(self.normalized_values && is_integer && texture.channel_bytes == 4),
            INVALID_NORM,
        )?;
        texture.normalized_values |= self.normalized_values && is_integer;
        // Only linear memory comes with a mode, and it has no other.
        if texture.addressing[0] == Border {
            return Ok(texture);
        }
        require(!self.linear_filter || !is_integer || texture.normalized_values, INVALID_FILTER)?;
        let addressing = self.addressing.map(|mode| match mode {
            0 if self.normalized_coordinates => Wrap,
            2 if self.normalized_coordinates => Mirror,
            3 => Border,
            _ => Clamp,
        });
        let Modes { linear_filter, normalized_coordinates, border, .. } = *self;
        Ok(Texture { addressing, linear_filter, normalized_coordinates, border, ..texture })
    }
}

/// A texture or surface reference, as CUDA had them until 12. A variable holds its descriptor.
pub struct Reference {
    pub name: Name,
    /// For a texture, whether it reads integers as fractions.
    pub normalized_values: Option<bool>,
    pub bound: Option<Texture>,
    /// What the variable holds.
    pub written: Option<Texture>,
}
