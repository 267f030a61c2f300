//! CUDA's texture and surface objects.

use dovetail_kernel::{Addressing, Channels, Texture};
use dovetail_model::{Buffer, Element, Error, Result};
use rhai::Dynamic;

use super::buffers::BufferHandle;
use crate::script::call::{Call, Function};

pub(super) const FUNCTIONS: &[Function] =
    &[Function { usage: "buffer.texture(size, options?)", run: texture }];

const ADDRESSING: &[(&str, Addressing)] = &[
    ("clamp", Addressing::Clamp),
    ("wrap", Addressing::Wrap),
    ("mirror", Addressing::Mirror),
    ("border", Addressing::Border),
];

/// Gives a buffer that holds the descriptor, whose address is the handle.
fn texture(call: &Call) -> Result<Dynamic> {
    let (texels, given): (BufferHandle, _) = (call.receiver(), call.argument(0));
    let keys = ["channels", "addressing", "filter", "normalized", "normalized_values"];
    let (options, extents) = (call.options(1, &keys)?, given.extents(1)?);
    let channels: u8 = match options.get("channels") {
        Some(given) if ![1, 2, 4].contains(&given.integer()?) => {
            return Err(given.refuse("1, 2 or 4"));
        }
        Some(given) => given.count(1)?,
        None => 1,
    };
    let kind = match texels.element() {
        Element::F32 => Channels::Float,
        Element::U8 | Element::U16 | Element::U32 => Channels::Unsigned,
        Element::I8 | Element::I16 | Element::I32 => Channels::Signed,
        wide => return Err(Error::input(format!("a texture cannot hold {wide}; use buffer.view"))),
    };
    texels.part(0, extents.iter().copied().fold(channels.into(), u64::saturating_mul))?;
    let size = [0, 1, 2].map(|axis| extents.get(axis).map_or(1, |extent| *extent as u32));
    let channel_bytes = texels.element().size() as u8;
    let addressing =
        options.get("addressing").map_or(Ok(Addressing::Clamp), |it| it.choice(ADDRESSING))?;
    let filters = [("nearest", false), ("linear", true)];
    let descriptor = Texture {
        address: texels.address(call)?,
        size,
        layers: 1,
        pitch: size[0] * u32::from(channels * channel_bytes),
        channels,
        channel_bytes,
        kind,
        normalized_values: options.flag("normalized_values", false)?,
        normalized_coordinates: options.flag("normalized", false)?,
        linear_filter: options.get("filter").map_or(Ok(false), |it| it.choice(&filters))?,
        addressing: [addressing; 3],
        ..Texture::default()
    };
    let name = format!("{} texture", texels.name()).into();
    let mut fill = |buffer: &mut Buffer| buffer.bytes_mut().copy_from_slice(&descriptor.to_bytes());
    BufferHandle::named(call, name, Element::U8, Texture::BYTES as u64, &mut fill)
        .map(Dynamic::from)
}
