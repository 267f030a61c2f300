//! Two-dimensional images, and samplers.

use dovetail_model::{Argument, Image};
use opencl_sys::*;

use super::arguments::{Info, Properties, Words, answer, enumerate, list};
use super::buffers::{allocate, check_flags};
use super::capacity::IMAGE_SIDE;
use super::failure::{Failure, Result, lacks, require};
use super::objects::{Context, Handle, Memory, Sampler};
use super::state::Platform;
use crate::process::Rows;

const OTHER_IMAGES: &str =
    "images but two-dimensional ones that are no arrays and lie in no buffer";

/// Each `cl_image_format` that OpenCL allows and a capture can hold, with the bytes of its pixel.
fn formats() -> impl Iterator<Item = (u64, u64)> {
    let with_order = |(_, (order, channels)): (&str, (u32, &'static [usize]))| {
        Image::TYPES.into_iter().filter_map(move |(_, (channel_type, element))| {
            let allowed = match order {
                CL_BGRA | CL_ARGB => element.size() == 1,
                CL_INTENSITY | CL_LUMINANCE => {
                    !(CL_SIGNED_INT8..=CL_UNSIGNED_INT32).contains(&channel_type)
                }
                _ => true,
            };
            allowed
                .then_some((format(order, channel_type), (channels.len() * element.size()) as u64))
        })
    };
    Image::ORDERS.into_iter().flat_map(with_order)
}

fn format(order: u32, channel_type: u32) -> u64 {
    u64::from(order) | u64::from(channel_type) << 32
}

pub fn supported_formats(
    platform: &mut Platform,
    [context, flags, kind, room, to, count_to, ..]: Words,
) -> Result {
    platform.handles.get::<Context>(context)?;
    check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    require(
        (CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER).contains(&(kind as u32)),
        CL_INVALID_VALUE,
    )?;
    let all: Vec<_> =
        formats().filter(|_| kind as u32 == CL_MEM_OBJECT_IMAGE2D).map(|it| it.0).collect();
    enumerate(&platform.session.process, [room, to, count_to], &all)
}

pub fn create_2d(
    platform: &mut Platform,
    [context, flags, format, width, height, pitch, host, ..]: Words,
) -> Result<Handle> {
    add(platform, [context, 0, flags, format, host], [width, height, pitch])
}

pub fn create_3d(_: &mut Platform, _: Words) -> Result<Handle> {
    Err(Failure::lacking(OTHER_IMAGES))
}

pub fn create(platform: &mut Platform, mut words: Words) -> Result<Handle> {
    words.copy_within(1..5, 2);
    words[1] = 0;
    create_with_properties(platform, words)
}

pub fn create_with_properties(
    platform: &mut Platform,
    [context, properties, flags, format, description, host, ..]: Words,
) -> Result<Handle> {
    platform.handles.get::<Context>(context)?;
    // A `cl_image_desc`, in which the levels and the samples share a word.
    let fields = list(&platform.session.process, 9, description, CL_INVALID_IMAGE_DESCRIPTOR)?;
    let (kind, [width, height, pitch], levels, buffer) =
        (fields[0] as u32, [1, 2, 5].map(|at| fields[at]), fields[7], fields[8]);
    let is_image = (CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER).contains(&kind);
    require(is_image && levels == 0, CL_INVALID_IMAGE_DESCRIPTOR)?;
    if kind != CL_MEM_OBJECT_IMAGE2D || buffer != 0 {
        return Err(Failure::lacking(OTHER_IMAGES));
    }
    add(platform, [context, properties, flags, format, host], [width, height, pitch])
}

fn add(
    platform: &mut Platform,
    [context, properties, flags, format, host]: [u64; 5],
    [width, height, pitch]: [u64; 3],
) -> Result<Handle> {
    platform.handles.get::<Context>(context)?;
    check_flags(flags)?;
    let format = list(&platform.session.process, 1, format, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?[0];
    let (channel_order, channel_type) = (format as u32, (format >> 32) as u32);
    let is_known = (CL_R..=CL_ABGR).contains(&channel_order)
        && (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&channel_type);
    require(is_known, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    let Some((_, pixel)) = formats().find(|it| it.0 == format) else {
        let what = format!(
            "images of the channel order {channel_order:#X} and the type {channel_type:#X}"
        );
        return Err(Failure::told(CL_IMAGE_FORMAT_NOT_SUPPORTED, lacks(&what)));
    };
    require(
        [width, height].iter().all(|side| (1..=IMAGE_SIDE).contains(side)),
        CL_INVALID_IMAGE_SIZE,
    )?;
    let row = width * pixel;
    let pitch_fits =
        host != 0 && (row..=u32::MAX.into()).contains(&pitch) && pitch.is_multiple_of(pixel);
    require(pitch == 0 || pitch_fits, CL_INVALID_IMAGE_SIZE)?;
    let rows = Rows::plane(host, row, height, pitch.max(row));
    let memory = allocate(platform, "image", flags, rows, properties)?;
    let image = Image {
        region: memory.region,
        width: width as u32,
        height: height as u32,
        channel_order,
        channel_type,
    };
    platform.add(context, Memory { image: Some(image), ..memory })
}

/// The bytes between rows, as the program sees them.
pub fn row_pitch(memory: &Memory, image: &Image) -> u64 {
    let packed = u64::from(image.width * image.pixel_len());
    memory.mirror.as_ref().map_or(packed, |mirror| mirror.rows.pitch)
}

pub fn info(platform: &mut Platform, [handle, name, room, to, size_to, ..]: Words) -> Result {
    let memory = platform.handles.get::<Memory>(handle)?;
    let image = memory.image.ok_or(CL_INVALID_MEM_OBJECT)?;
    let info: Info = match name as u32 {
        CL_IMAGE_FORMAT => format(image.channel_order, image.channel_type).into(),
        CL_IMAGE_ELEMENT_SIZE => u64::from(image.pixel_len()).into(),
        CL_IMAGE_ROW_PITCH => row_pitch(memory, &image).into(),
        CL_IMAGE_WIDTH => u64::from(image.width).into(),
        CL_IMAGE_HEIGHT => u64::from(image.height).into(),
        CL_IMAGE_SLICE_PITCH | CL_IMAGE_DEPTH | CL_IMAGE_ARRAY_SIZE | CL_IMAGE_BUFFER => {
            0u64.into()
        }
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0u32.into(),
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(&platform.session.process, [room, to, size_to], info)
}

pub fn create_sampler(
    platform: &mut Platform,
    [context, normalized, addressing, filter, ..]: Words,
) -> Result<Handle> {
    add_sampler(
        platform,
        context,
        [normalized, addressing, filter].map(|it| it as u32),
        Properties::default(),
    )
}

pub fn create_sampler_with_properties(
    platform: &mut Platform,
    [context, properties, ..]: Words,
) -> Result<Handle> {
    let known = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
    let properties =
        Properties::read(&platform.session.process, properties, &known, CL_INVALID_VALUE)?;
    let defaults = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST];
    let settings =
        [0, 1, 2].map(|at| properties.get(known[at]).map_or(defaults[at], |it| it as u32));
    add_sampler(platform, context, settings, properties)
}

fn add_sampler(
    platform: &mut Platform,
    context: Handle,
    [normalized, addressing, filter]: [u32; 3],
    properties: Properties,
) -> Result<Handle> {
    platform.handles.get::<Context>(context)?;
    require(
        (CL_ADDRESS_NONE..=CL_ADDRESS_MIRRORED_REPEAT).contains(&addressing),
        CL_INVALID_VALUE,
    )?;
    require([CL_FILTER_NEAREST, CL_FILTER_LINEAR].contains(&filter), CL_INVALID_VALUE)?;
    platform.add(context, Sampler { normalized: normalized != 0, addressing, filter, properties })
}

pub fn sampler_info(
    platform: &mut Platform,
    [handle, name, room, to, size_to, ..]: Words,
) -> Result {
    let (entry, sampler) =
        (platform.handles.entry::<Sampler>(handle)?, platform.handles.get::<Sampler>(handle)?);
    let info: Info = match name as u32 {
        CL_SAMPLER_REFERENCE_COUNT => entry.references.into(),
        CL_SAMPLER_CONTEXT => entry.context.into(),
        CL_SAMPLER_NORMALIZED_COORDS => sampler.normalized.into(),
        CL_SAMPLER_ADDRESSING_MODE => sampler.addressing.into(),
        CL_SAMPLER_FILTER_MODE => sampler.filter.into(),
        CL_SAMPLER_PROPERTIES => sampler.properties.info(),
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(&platform.session.process, [room, to, size_to], info)
}

/// `sampler` in the bits of OpenCL C.
pub fn sampler_argument(sampler: &Sampler) -> Argument {
    let filter = if sampler.filter == CL_FILTER_LINEAR { 0x20 } else { 0x10 };
    Argument::Sampler(
        u32::from(sampler.normalized) | (sampler.addressing - CL_ADDRESS_NONE) << 1 | filter,
    )
}
