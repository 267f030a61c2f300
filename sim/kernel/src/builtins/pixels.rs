//! The formats of pixels (OpenCL 1.2, 5.3.1.1 and 8.3).

use half::f16;

use dovetail_ir::{Image, Ty};

/// Red, green, blue and alpha: the bits of floats, or integers for an integer format.
pub type Texel = [u32; 4];

#[derive(Clone, Copy, PartialEq)]
enum Channel {
    SignedNormal(Ty),
    Normal(Ty),
    /// Red, green and blue with these numbers of bits, blue lowest.
    Packed(Ty, [u32; 3]),
    Signed(Ty),
    Unsigned(Ty),
    Half,
    Float,
}

#[derive(Clone, Copy)]
pub struct Format {
    /// The components that each stored channel gives, as bits.
    order: &'static [u8],
    channel: Channel,
}

/// The bytes of a pixel of `image`, if its format is known.
pub fn pixel_bytes(image: &Image) -> Option<u32> {
    Format::of(image).map(Format::bytes)
}

impl Format {
    pub fn of(image: &Image) -> Option<Format> {
        use Channel::*;
        use Ty::{I8, I16, I32};
        const ORDERS: [&[u8]; 14] = [
            &[1],
            &[8],
            &[1, 2],
            &[1, 8],
            &[1, 2, 4],
            &[1, 2, 4, 8],
            &[4, 2, 1, 8],
            &[8, 1, 2, 4],
            &[15],
            &[7],
            &[1, 0],
            &[1, 2, 0],
            &[1, 2, 4, 0],
            &[1],
        ];
        const CHANNELS: [Channel; 15] = [
            SignedNormal(I8),
            SignedNormal(I16),
            Normal(I8),
            Normal(I16),
            Packed(I16, [5, 6, 5]),
            Packed(I16, [5, 5, 5]),
            Packed(I32, [10, 10, 10]),
            Signed(I8),
            Signed(I16),
            Signed(I32),
            Unsigned(I8),
            Unsigned(I16),
            Unsigned(I32),
            Half,
            Float,
        ];
        const CL_R: u32 = 0x10B0;
        const CL_SNORM_INT8: u32 = 0x10D0;
        let order = ORDERS.get(image.channel_order.checked_sub(CL_R)? as usize)?;
        let channel = *CHANNELS.get(image.channel_type.checked_sub(CL_SNORM_INT8)? as usize)?;
        Some(Format { order, channel })
    }

    fn width(self) -> Ty {
        match self.channel {
            Channel::SignedNormal(ty) | Channel::Normal(ty) | Channel::Packed(ty, _) => ty,
            Channel::Signed(ty) | Channel::Unsigned(ty) => ty,
            Channel::Half => Ty::I16,
            Channel::Float => Ty::I32,
        }
    }

    pub fn bytes(self) -> u32 {
        let channels =
            if matches!(self.channel, Channel::Packed(..)) { 1 } else { self.order.len() };
        self.width().bytes() * channels as u32
    }

    pub fn is_integer(self) -> bool {
        matches!(self.channel, Channel::Signed(_) | Channel::Unsigned(_))
    }

    fn opaque_black(self) -> Texel {
        [0, 0, 0, if self.is_integer() { 1 } else { 1f32.to_bits() }]
    }

    /// What lies outside the image.
    pub fn border(self) -> Texel {
        let transparent =
            self.order.iter().any(|components| *components == 0 || components & 8 != 0);
        if transparent { [0; 4] } else { self.opaque_black() }
    }

    /// `read` gives the scalar of a size at an offset in the pixel.
    pub fn read(self, read: impl Fn(u32, u32) -> u64) -> Texel {
        let (mut texel, ty) = (self.opaque_black(), self.width());
        let normal = |bits: u64, largest: u64| (bits as f32 / largest as f32).to_bits();
        if let Channel::Packed(_, widths) = self.channel {
            let mut bits = read(0, ty.bytes());
            for component in (0..3).rev() {
                let largest = (1 << widths[component]) - 1;
                texel[component] = normal(bits & largest, largest);
                bits >>= widths[component];
            }
            return texel;
        }
        for (index, components) in (0..).zip(self.order) {
            let bits = read(index * ty.bytes(), ty.bytes());
            let value = match self.channel {
                Channel::SignedNormal(_) => {
                    (ty.signed(bits) as f32 / (ty.mask() / 2) as f32).max(-1.0).to_bits()
                }
                Channel::Normal(_) => normal(bits, ty.mask()),
                Channel::Signed(_) => ty.signed(bits) as u32,
                Channel::Half => f16::from_bits(bits as u16).to_f32().to_bits(),
                _ => bits as u32,
            };
            (0..4)
                .filter(|component| components >> component & 1 != 0)
                .for_each(|component| texel[component] = value);
        }
        texel
    }

    /// `write` takes an offset in the pixel, a size and the bits.
    pub fn write(self, texel: Texel, mut write: impl FnMut(u32, u32, u64)) {
        let ty = self.width();
        let scaled = |bits: u32, least: f32, largest: u64| {
            (f32::from_bits(bits).clamp(least, 1.0) * largest as f32).round_ties_even() as i64
                as u64
        };
        if let Channel::Packed(_, widths) = self.channel {
            let pack = |bits: u64, at: usize| {
                bits << widths[at] | scaled(texel[at], 0.0, (1 << widths[at]) - 1)
            };
            return write(0, ty.bytes(), (0..3).fold(0, pack));
        }
        for (index, components) in (0..).zip(self.order) {
            let (value, half) = (texel[components.trailing_zeros() as usize % 4], ty.mask() / 2);
            let bits = match self.channel {
                Channel::SignedNormal(_) => scaled(value, -1.0, half),
                Channel::Normal(_) => scaled(value, 0.0, ty.mask()),
                Channel::Signed(_) => {
                    i64::from(value as i32).clamp(-(half as i64) - 1, half as i64) as u64
                }
                Channel::Half => f16::from_f32(f32::from_bits(value)).to_bits().into(),
                _ => u64::from(value).min(ty.mask()),
            };
            write(index * ty.bytes(), ty.bytes(), bits & ty.mask());
        }
    }
}
