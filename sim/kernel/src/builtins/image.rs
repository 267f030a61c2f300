//! Reading and writing images, with samplers (OpenCL 1.2, 8.2).

use dovetail_ir::{Image, Op};
use dovetail_model::AccessKind;

use super::call::{Answer, Call, ItemMemory};
use super::pixels::{Format, Texel};
use crate::address_map::{Location, Store};
use crate::fault::Cause;

const NORMALIZED: u32 = 1;
const ADDRESSING: u32 = 0xe;
const CLAMP: u32 = 4;
const REPEAT: u32 = 6;
const MIRRORED_REPEAT: u32 = 8;
const LINEAR: u32 = 0x20;

/// The two pixels along one axis that a sample lies between, and the weight of the second. A pixel
/// is none where the border colour stands for it.
fn neighbours(coordinate: f32, size: u32, sampler: u32) -> ([Option<u32>; 2], f32) {
    let (addressing, extent) = (sampler & ADDRESSING, size as f32);
    let position = match addressing {
        _ if sampler & NORMALIZED == 0 => coordinate,
        REPEAT => (coordinate - coordinate.floor()) * extent,
        MIRRORED_REPEAT => (coordinate - 2.0 * (coordinate / 2.0).round_ties_even()).abs() * extent,
        _ => coordinate * extent,
    };
    let position = if sampler & LINEAR != 0 { position - 0.5 } else { position };
    let first = i64::from(position.floor() as i32);
    let pixels = [first, first + 1].map(|pixel| match addressing {
        CLAMP => u32::try_from(pixel).ok().filter(|pixel| *pixel < size),
        REPEAT => Some(pixel.rem_euclid(size.into()) as u32),
        _ => Some(pixel.clamp(0, i64::from(size) - 1) as u32),
    });
    (pixels, position - position.floor())
}

/// The image that `call` uses.
pub fn of(call: &Call) -> Result<(Image, Format), Cause> {
    let image = call.launch.map.image(call.operand(0), call.reach, call.op == Op::ImageWrite);
    image.and_then(|image| Some((image, Format::of(&image)?))).ok_or(Cause::InvalidImage)
}

pub fn call(call: &Call, memory: &mut dyn ItemMemory) -> Result<Answer, Cause> {
    let (image, format) = of(call)?;
    let operand = |index| call.operand(index) as u32;
    let locate = |x: u32, y: u32| {
        let index = u64::from(y) * u64::from(image.width) + u64::from(x);
        let offset = u64::from(image.region.start) + index * u64::from(format.bytes());
        Location { store: Store::Global(image.region.buffer), offset }
    };
    match call.op {
        Op::ImageQuery(query) => Ok(Answer::scalar(image.property(query).into())),
        Op::ImageRead { float_coordinates } => {
            let unfiltered = format.is_integer() || !float_coordinates;
            let sampler = if unfiltered { operand(1) & !LINEAR } else { operand(1) };
            let [x, y] =
                [(2, image.width), (3, image.height)].map(
                    |(index, size)| match float_coordinates {
                        true => neighbours(f32::from_bits(operand(index)), size, sampler),
                        false => {
                            neighbours(operand(index) as i32 as f32, size, sampler & !NORMALIZED)
                        }
                    },
                );
            let mut pixel = None;
            let mut fetch = |column: usize, row: usize| {
                let Some((x, y)) = x.0[column].zip(y.0[row]) else { return format.border() };
                let at = locate(x, y);
                pixel = Some(at.offset);
                memory.touch(at, format.bytes(), AccessKind::Read);
                format.read(|offset, bytes| memory.read(at.plus(offset), bytes))
            };
            let texel =
                if sampler & LINEAR == 0 { fetch(0, 0) } else { interpolate(&mut fetch, x.1, y.1) };
            Ok(Answer { values: texel.map(u64::from), pixel })
        }
        _ => {
            let ([x, y], texel) = ([1, 2].map(operand), [3, 4, 5, 6].map(operand));
            if x >= image.width || y >= image.height {
                return Err(Cause::PixelOutside {
                    pixel: [x as i32, y as i32],
                    size: [image.width, image.height],
                });
            }
            let at = locate(x, y);
            memory.touch(at, format.bytes(), AccessKind::Write);
            format.write(texel, |offset, bytes, bits| memory.write(at.plus(offset), bytes, bits));
            Ok(Answer { pixel: Some(at.offset), ..Answer::default() })
        }
    }
}

fn interpolate(fetch: &mut dyn FnMut(usize, usize) -> Texel, across: f32, down: f32) -> Texel {
    let mut sum = [0f32; 4];
    for (column, row) in [(0, 0), (1, 0), (0, 1), (1, 1)] {
        let weight = [1.0 - across, across][column] * [1.0 - down, down][row];
        sum.iter_mut()
            .zip(fetch(column, row))
            .for_each(|(sum, bits)| *sum += weight * f32::from_bits(bits));
    }
    sum.map(f32::to_bits)
}
