//! The formats of images.

use dovetail_model::{Element, Image};

/// An image format that scripts have.
pub struct PixelFormat {
    pub(crate) order: &'static str,
    pub(crate) channel_type: &'static str,
    channels: &'static [usize],
    pub(crate) element: Element,
}

impl PixelFormat {
    /// The format with OpenCL's constants for a channel order and a channel type.
    pub fn of([order, channel_type]: [u32; 2]) -> Option<PixelFormat> {
        let (order, (_, channels)) = Image::ORDERS.into_iter().find(|it| it.1.0 == order)?;
        let (channel_type, (_, element)) =
            Image::TYPES.into_iter().find(|it| it.1.0 == channel_type)?;
        Some(PixelFormat { order, channel_type, channels, element })
    }

    /// The pixel that `clEnqueueFillImage` makes of `colour`.
    pub fn pixel(&self, colour: &[u8]) -> Vec<u8> {
        let (words, size) = (colour.as_chunks::<4>().0, self.element.size());
        let (unsigned, signed) = (u32::MAX >> (32 - 8 * size), i32::MAX >> (32 - 8 * size));
        let channel = |&place: &usize| {
            let word = u32::from_ne_bytes(words[place]);
            let float = f32::from_bits(word);
            let bits = match self.channel_type {
                "unorm8" | "unorm16" => {
                    (float.clamp(0.0, 1.0) * unsigned as f32).round_ties_even() as u32
                }
                "snorm8" | "snorm16" => {
                    (float.clamp(-1.0, 1.0) * signed as f32).round_ties_even() as i32 as u32
                }
                "i8" | "i16" => (word as i32).clamp(-signed - 1, signed) as u32,
                "u8" | "u16" => word.min(unsigned),
                "f16" => half::f16::from_f32(float).to_bits().into(),
                _ => word,
            };
            bits.to_le_bytes().into_iter().take(size)
        };
        self.channels.iter().flat_map(channel).collect()
    }
}
