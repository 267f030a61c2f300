//! Reading and writing images, with samplers (OpenCL 1.2, 8.2).

use dovetail_model::{AccessKind, FaultKind};

use super::pixels::{Format, Texel};
use super::registers::WARP;
use super::{Halt, Run, Step};
use crate::Image;
use crate::bytecode::Call;
use crate::ir::{Op, pointer};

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

impl Run<'_> {
    pub fn use_image(&mut self, call: &Call, lanes: &[usize]) -> Step {
        let writes = call.op == Op::ImageWrite;
        let first = self.image(call, lanes[0])?.0;
        if self.memory[first.region.buffer].watched {
            self.await_turn()?;
        }
        for lanes in lanes.chunk_by(|a, b| a / WARP == b / WARP) {
            let (mut offsets, mut mask) = ([0; WARP], 0);
            for lane in lanes {
                if let Some(offset) = self.use_image_once(call, *lane)? {
                    (offsets[lane % WARP], mask) = (offset, mask | 1 << (lane % WARP));
                }
            }
            if mask != 0 {
                let traffic = self.scratch.traffic.of_warp(&offsets, mask, 4);
                self.add_global_traffic(writes, traffic, 1);
            }
        }
        Ok(())
    }

    fn image(&self, call: &Call, lane: usize) -> Result<(Image, Format), Halt> {
        let object = self.launch.objects.get(pointer::parts(self.operand(call, 0, lane)).index);
        let object = object.filter(|object| object.writable || call.op != Op::ImageWrite);
        let image = object.and_then(|object| Some((object.image?, Format::of(&object.image?)?)));
        image.ok_or_else(|| {
            self.fault(FaultKind::Undefined, lane, "it uses an image that is not valid")
        })
    }

    /// Gives the offset of a pixel that was accessed, if any was.
    fn use_image_once(&mut self, call: &Call, lane: usize) -> Result<Option<u32>, Halt> {
        let (image, format) = self.image(call, lane)?;
        let operand = |index| self.operand(call, index, lane) as u32;
        match call.op {
            Op::ImageQuery(query) => {
                let answer = image.property(query);
                self.frame.strand.registers.put(call.results[0], lane, answer.into());
                Ok(None)
            }
            Op::ImageRead { float_coordinates } => {
                let unfiltered = format.is_integer() || !float_coordinates;
                let sampler = if unfiltered { operand(1) & !LINEAR } else { operand(1) };
                let [x, y] = [(2, image.width), (3, image.height)].map(|(index, size)| {
                    match float_coordinates {
                        true => neighbours(f32::from_bits(operand(index)), size, sampler),
                        false => {
                            neighbours(operand(index) as i32 as f32, size, sampler & !NORMALIZED)
                        }
                    }
                });
                let mut accessed = None;
                let mut fetch = |column: usize, row: usize| {
                    let Some((x, y)) = x.0[column].zip(y.0[row]) else { return format.border() };
                    let offset = *accessed.insert(self.touch_pixel(call, &image, format, [x, y]));
                    format.read(&self.memory[image.region.buffer].bytes()[offset as usize..])
                };
                let texel = if sampler & LINEAR == 0 {
                    fetch(0, 0)
                } else {
                    interpolate(&mut fetch, x.1, y.1)
                };
                for (register, bits) in call.results.iter().zip(texel) {
                    self.frame.strand.registers.put(*register, lane, bits.into());
                }
                Ok(accessed)
            }
            _ => {
                let ([x, y], texel) = ([1, 2].map(operand), [3, 4, 5, 6].map(operand));
                if x >= image.width || y >= image.height {
                    let (x, y, Image { width, height, .. }) = (x as i32, y as i32, image);
                    let cause = format!(
                        "a write to pixel ({x}, {y}) of an image of {width} x {height} is out of bounds"
                    );
                    return Err(self.fault(FaultKind::OutOfBounds, lane, cause));
                }
                let offset = self.touch_pixel(call, &image, format, [x, y]);
                format.write(
                    &mut self.memory[image.region.buffer].bytes_mut()[offset as usize..],
                    texel,
                );
                self.frame.strand.note_progress();
                Ok(Some(offset))
            }
        }
    }

    /// Adds a pixel to the footprint, and gives its offset in the buffer.
    fn touch_pixel(&mut self, call: &Call, image: &Image, format: Format, [x, y]: [u32; 2]) -> u32 {
        let offset = image.region.start + (y * image.width + x) * format.bytes();
        let kind = if call.op == Op::ImageWrite { AccessKind::Write } else { AccessKind::Read };
        let key =
            (image.region.buffer, kind, self.code.sites[call.site as usize].line, format.bytes());
        self.frame.footprint.site(call.site, key, &mut self.scratch.bitmap).add_one(offset);
        offset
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
