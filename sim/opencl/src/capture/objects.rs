//! A logged operation in the terms of a trace.

use std::array::from_fn;
use std::collections::HashMap;

use dovetail_capture::PixelFormat;
use dovetail_model::trace::{Launch, Operation};
use dovetail_model::{Area, Argument, BufferId, Image, NdRange, Region, Span};

use super::log::{self, Handle, Pixels};

/// What the handles in an operation stand for.
#[derive(Default)]
pub(super) struct Objects {
    /// Each buffer, image and sampler, as a kernel would get it.
    pub arguments: HashMap<Handle, Argument>,
    pub programs: HashMap<Handle, u32>,
}

pub(super) fn memory_argument(buffer: BufferId, size: usize, pixels: Option<Pixels>) -> Argument {
    // A larger buffer is refused when the script makes it.
    let region = Region { buffer, start: 0, len: size.try_into().unwrap_or(u32::MAX) };
    pixels.map_or(
        Argument::Buffer(region),
        |Pixels { width, height, channel_order, channel_type, .. }| {
            let (width, height) = (width as u32, height as u32);
            Argument::Image(Image { region, width, height, channel_order, channel_type })
        },
    )
}

/// From the constants of the host's API to the bits of OpenCL C.
pub(super) fn sampler_argument(normalized: bool, addressing: u32, filter: u32) -> Argument {
    const CL_ADDRESS_NONE: u32 = 0x1130;
    const CL_FILTER_LINEAR: u32 = 0x1141;
    let mode = addressing.checked_sub(CL_ADDRESS_NONE).filter(|&mode| mode < 5).unwrap_or(2);
    let filter = if filter == CL_FILTER_LINEAR { 0x20 } else { 0x10 };
    Argument::Sampler(u32::from(normalized) | mode << 1 | filter)
}

impl Objects {
    pub fn buffer(&self, handle: Handle) -> Option<BufferId> {
        Some(self.arguments.get(&handle)?.region()?.buffer)
    }

    /// The operation without its bytes, or else what about it cannot be captured.
    pub fn resolve(&self, operation: &log::Operation) -> Result<Operation, String> {
        Ok(match operation {
            log::Operation::Launch { launch } if launch.global.contains(&0) => Operation::Marker,
            log::Operation::Launch { launch } => Operation::Launch(Box::new(self.launch(launch)?)),
            log::Operation::Read { from } => {
                Operation::Read { from: self.area(from)?, bytes: None }
            }
            log::Operation::Write { to } => Operation::Write { to: self.area(to)?, bytes: None },
            log::Operation::Copy { from, to } => {
                Operation::Copy { from: self.area(from)?, to: self.area(to)? }
            }
            log::Operation::Fill { to, pattern } => {
                Operation::Fill { to: self.area(to)?, pattern: pattern.clone() }
            }
            log::Operation::FillImage { to, colour } => {
                let (area, format) = match self.arguments.get(&to.memory) {
                    Some(Argument::Image(image)) => {
                        (self.area(to)?, PixelFormat::of([image.channel_order, image.channel_type]))
                    }
                    _ => (self.area(to)?, None),
                };
                let format = format.ok_or("fills of an image in a packed format")?;
                Operation::Fill { to: area, pattern: format.pixel(colour) }
            }
            log::Operation::Marker {} => Operation::Marker,
            log::Operation::Barrier {} => Operation::Barrier,
        })
    }

    /// A span for each slice.
    fn area(&self, area: &log::Area) -> Result<Area, &'static str> {
        let log::Area { memory, offset, width, height, depth, row_pitch, slice_pitch } = *area;
        let buffer = self.buffer(memory).ok_or("transfers of memory that is not captured")?;
        let span = |slice: usize| {
            let start = offset + slice * slice_pitch;
            let end = start + height.saturating_sub(1) * row_pitch + width;
            let [start, len, stride, count] = [start, width, row_pitch, height].map(|it| it as u32);
            u32::try_from(end).map(|_| Span { start, len, stride, count })
        };
        let spans = (0..depth).map(span).collect::<Result<_, _>>();
        Ok(Area { buffer, spans: spans.map_err(|_| "transfers past 4 GiB of a buffer")? })
    }

    fn launch(&self, launch: &log::Launch) -> Result<Launch, String> {
        let log::Launch { program, kernel, global, local, offset, arguments } = launch;
        let program = *self.programs.get(program).ok_or_else(|| {
            format!(
                "launches of `{kernel}`, which came as a binary without source; turn off the program's cache of kernels"
            )
        })?;
        let argument = |argument: &log::Argument| match argument {
            log::Argument::SharedPointer {} => {
                Err(format!("launches of `{kernel}`, which takes a pointer that is no buffer"))
            }
            log::Argument::Null { size } => Ok(Argument::Local(*size as u32)),
            log::Argument::Bytes { bytes } => {
                let object = argument.handle().and_then(|handle| self.arguments.get(&handle));
                Ok(object.cloned().unwrap_or_else(|| Argument::Value(bytes.clone())))
            }
        };
        let any_group_size = local.is_empty() || local.contains(&0);
        let along =
            |sizes: &[usize], axis: usize, rest| sizes.get(axis).map_or(rest, |&it| it as u64);
        let range = NdRange {
            dimensions: global.len() as u32,
            offset: from_fn(|axis| along(offset, axis, 0)),
            global: from_fn(|axis| along(global, axis, (!global.is_empty()).into())),
            local: from_fn(|axis| if any_group_size { 1 } else { along(local, axis, 1) as u32 }),
        };
        let arguments = arguments.iter().map(argument).collect::<Result<_, _>>()?;
        Ok(Launch {
            any_group_size,
            program: Some(program),
            arguments,
            ..Launch::new(kernel, range)
        })
    }
}
