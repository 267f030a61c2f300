//! 2D images, which are buffers with a format, and samplers.

use dovetail_kernel::Image;
use dovetail_model::{Error, Result};
use rhai::Dynamic;

use super::buffers::BufferHandle;
use crate::script::call::{Call, Function};

pub(super) const FUNCTIONS: &[Function] = &[
    Function { usage: "buffer.image(width, height, channels, format)", run: image },
    Function {
        usage: "image.release()",
        run: |call| call.receiver::<ImageHandle>().buffer.release(call),
    },
    Function { usage: "sampler(options?)", run: sampler },
];

const ADDRESSING: &[(&str, u32)] =
    &[("none", 0), ("clamp_to_edge", 2), ("clamp", 4), ("repeat", 6), ("mirrored_repeat", 8)];
const FILTERS: &[(&str, u32)] = &[("nearest", 0x10), ("linear", 0x20)];

#[derive(Clone)]
pub(super) struct ImageHandle {
    pub buffer: BufferHandle,
    pub image: Image,
}

/// OpenCL C's `CLK_` bits.
#[derive(Clone, Copy)]
pub(super) struct Sampler(pub u32);

fn image(call: &Call) -> Result<Dynamic> {
    let buffer: BufferHandle = call.receiver();
    let (width, height): (u32, u32) = (call.argument(0).count(1)?, call.argument(1).count(1)?);
    let (channel_order, channels) = call.argument(2).choice(&Image::ORDERS)?;
    let (channel_type, element) = call.argument(3).choice(&Image::TYPES)?;
    let mut region = buffer.region()?;
    let needed = (u64::from(width) * u64::from(height))
        .saturating_mul((channels.len() * element.size()) as u64);
    if needed > region.len.into() {
        return Err(Error::input(format!(
            "{width} x {height} such pixels take {needed} bytes, and `{}` has {}",
            buffer.name(),
            region.len
        )));
    }
    region.len = needed as u32;
    let image = Image { region, width, height, channel_order, channel_type };
    Ok(Dynamic::from(ImageHandle { buffer, image }))
}

fn sampler(call: &Call) -> Result<Dynamic> {
    let options = call.options(0, &["normalized", "addressing", "filter"])?;
    let normalized = options.flag("normalized", false)?;
    let addressing = options.get("addressing").map_or(Ok(4), |given| given.choice(ADDRESSING))?;
    let filter = options.get("filter").map_or(Ok(0x10), |given| given.choice(FILTERS))?;
    if addressing >= 6 && !normalized {
        return Err(Error::input("repeating addresses need `normalized: true`"));
    }
    Ok(Dynamic::from(Sampler(u32::from(normalized) | addressing | filter)))
}
