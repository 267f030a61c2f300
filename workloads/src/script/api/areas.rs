//! The part of a buffer that a transfer's options pick: a stretch or a rectangle.

use dovetail_engine::Area;
use dovetail_model::{Error, Result};

use super::buffers::BufferHandle;
use crate::script::call::Options;

/// The options that place one side of a transfer.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub offset: &'static str,
    pub pitch: &'static str,
}

pub(super) const ONLY: Side = Side { offset: "offset", pitch: "pitch" };
pub(super) const FROM: Side = Side { offset: "from_offset", pitch: "from_pitch" };
pub(super) const TO: Side = Side { offset: "to_offset", pitch: "to_pitch" };

/// Without the options `size` and `count`, the area has `count` elements, or else all to the end.
pub(super) fn area(
    buffer: &BufferHandle,
    options: &Options,
    side: Side,
    count: Option<u64>,
) -> Result<Area> {
    let list = |key, least| options.get(key).map(|given| given.extents(least)).transpose();
    let (origin, pitch) =
        (list(side.offset, 0)?.unwrap_or_default(), list(side.pitch, 1)?.unwrap_or_default());
    let start = origin.first().copied().unwrap_or(0);
    let size = match (list("size", 1)?, options.get("count")) {
        (Some(_), Some(_)) => return Err(Error::input("give `count` or `size`, not both")),
        (Some(size), None) => size,
        (None, _) if origin.len() > 1 || !pitch.is_empty() => {
            return Err(Error::input("a rectangle needs the option `size`, as [width, height]"));
        }
        (None, Some(count)) => vec![count.count(1)?],
        (None, None) => vec![count.unwrap_or(buffer.len().saturating_sub(start).max(1))],
    };
    let [width, height, depth] = std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1));
    let row = pitch.first().copied().unwrap_or(width);
    let slice = pitch.get(1).copied().unwrap_or(row.saturating_mul(height));
    if row < width || slice < row.saturating_mul(height) {
        let key = side.pitch;
        return Err(Error::input(format!("`{key}` {pitch:?} is too small for the size {size:?}")));
    }
    let linear = |point: &[u64]| {
        point
            .iter()
            .zip([1, row, slice])
            .map(|(n, step)| n.saturating_mul(step))
            .fold(0, u64::saturating_add)
    };
    let bounds = buffer.part(linear(&origin), linear(&[width, height - 1, depth - 1]))?;
    let bytes = |elements: u64| elements.wrapping_mul(buffer.element().size() as u64) as u32;
    let (size, pitch) = ([bytes(width), height as u32, depth as u32], [bytes(row), bytes(slice)]);
    Ok(Area::rectangle(bounds.buffer, bounds.start, size, pitch))
}
