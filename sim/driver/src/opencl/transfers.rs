//! Reads, writes, copies and fills of buffers and images.

use dovetail_capture::PixelFormat;
use dovetail_engine::Operation;
use dovetail_model::Area;
use opencl_sys::*;

use super::arguments::{Words, list, triple};
use super::buffers::check_host_access;
use super::commands::Request;
use super::events::mark;
use super::failure::{Result, require};
use super::objects::{Handle, Memory, Queue};
use super::places::{rectangle, stretch, within};
use super::state::{Action, Platform};
use crate::process::Rows;

/// Enqueues a read of `area` into `host`, or a write the other way.
fn transfer(
    platform: &mut Platform,
    request: Request,
    memory: Handle,
    area: Area,
    host: Rows,
) -> Result {
    let reads = [CL_COMMAND_READ_BUFFER, CL_COMMAND_READ_BUFFER_RECT, CL_COMMAND_READ_IMAGE]
        .contains(&request.command_type);
    check_host_access(platform.handles.get(memory)?, reads, !reads)?;
    if area.bytes() == 0 {
        return mark(platform, request);
    }
    let action = if reads { Action::Read(area, host) } else { Action::Write(area, host) };
    platform.enqueue(request, action, &[memory])
}

/// `clEnqueueReadBuffer` and `clEnqueueWriteBuffer`.
pub fn buffer<const TYPE: u32>(platform: &mut Platform, words: Words) -> Result {
    let [queue, buffer, blocking, offset, size, host, count, events, event, ..] = words;
    let area = stretch(platform.buffer(queue, buffer)?.region, offset, size)?;
    require(host != 0 && host.checked_add(size).is_some(), CL_INVALID_VALUE)?;
    let request = Request::new(queue, TYPE, [count, events, event]).blocking(blocking);
    transfer(platform, request, buffer, area, Rows::flat(host, size))
}

/// `clEnqueueReadBufferRect` and `clEnqueueWriteBufferRect`.
pub fn buffer_rectangle<const TYPE: u32>(platform: &mut Platform, words: Words) -> Result {
    let [
        queue,
        buffer,
        blocking,
        origin,
        host_origin,
        size,
        row,
        slice,
        host_row,
        host_slice,
        host,
        count,
        events,
        event,
        ..,
    ] = words;
    let (region, process) = (platform.buffer(queue, buffer)?.region, &platform.session.process);
    let size = triple(process, size)?;
    let area = within(region, &rectangle(0, triple(process, origin)?, size, [row, slice])?)?;
    require(host != 0, CL_INVALID_VALUE)?;
    let host = rectangle(host, triple(process, host_origin)?, size, [host_row, host_slice])?;
    transfer(
        platform,
        Request::new(queue, TYPE, [count, events, event]).blocking(blocking),
        buffer,
        area,
        host,
    )
}

/// `clEnqueueReadImage` and `clEnqueueWriteImage`.
pub fn image<const TYPE: u32>(platform: &mut Platform, words: Words) -> Result {
    let [queue, handle, blocking, origin, size, row, _, host, count, events, event, ..] = words;
    let (image, rows) = platform.pixels(queue, handle, origin, size)?;
    require(host != 0, CL_INVALID_VALUE)?;
    let host = rectangle(host, [0; 3], [rows.width, rows.height, 1], [row, 0])?;
    let request = Request::new(queue, TYPE, [count, events, event]).blocking(blocking);
    transfer(platform, request, handle, within(image.region, &rows)?, host)
}

fn copy(
    platform: &mut Platform,
    request: Request,
    memories: [Handle; 2],
    [from, to]: [Area; 2],
) -> Result {
    if from.bytes() == 0 {
        return mark(platform, request);
    }
    require(!from.overlaps(&to), CL_MEM_COPY_OVERLAP)?;
    platform.enqueue(request, Action::OnDevice(Operation::Copy { from, to }), &memories)
}

pub fn copy_buffer(platform: &mut Platform, words: Words) -> Result {
    let [queue, from, to, from_offset, to_offset, size, count, events, event, ..] = words;
    let regions = (platform.buffer(queue, from)?.region, platform.buffer(queue, to)?.region);
    let areas = [stretch(regions.0, from_offset, size)?, stretch(regions.1, to_offset, size)?];
    copy(
        platform,
        Request::new(queue, CL_COMMAND_COPY_BUFFER, [count, events, event]),
        [from, to],
        areas,
    )
}

pub fn copy_rectangle(platform: &mut Platform, words: Words) -> Result {
    let [
        queue,
        from,
        to,
        from_origin,
        to_origin,
        size,
        from_row,
        from_slice,
        to_row,
        to_slice,
        count,
        events,
        event,
        ..,
    ] = words;
    let area = |buffer, origin, pitches| {
        let (region, process) = (platform.buffer(queue, buffer)?.region, &platform.session.process);
        within(region, &rectangle(0, triple(process, origin)?, triple(process, size)?, pitches)?)
    };
    let areas = [
        area(from, from_origin, [from_row, from_slice])?,
        area(to, to_origin, [to_row, to_slice])?,
    ];
    copy(
        platform,
        Request::new(queue, CL_COMMAND_COPY_BUFFER_RECT, [count, events, event]),
        [from, to],
        areas,
    )
}

pub fn copy_image(platform: &mut Platform, words: Words) -> Result {
    let [queue, from, to, from_origin, to_origin, size, count, events, event, ..] = words;
    let (source, source_rows) = platform.pixels(queue, from, from_origin, size)?;
    let (target, target_rows) = platform.pixels(queue, to, to_origin, size)?;
    let alike =
        (source.channel_order, source.channel_type) == (target.channel_order, target.channel_type);
    require(alike, CL_IMAGE_FORMAT_MISMATCH)?;
    let areas = [within(source.region, &source_rows)?, within(target.region, &target_rows)?];
    copy(
        platform,
        Request::new(queue, CL_COMMAND_COPY_IMAGE, [count, events, event]),
        [from, to],
        areas,
    )
}

/// The pixels of `image`, and as many packed bytes of `buffer`.
fn pixels_and_bytes(
    platform: &Platform,
    [queue, image, origin, size, buffer, offset]: [u64; 6],
) -> Result<[Area; 2]> {
    let (image, rows) = platform.pixels(queue, image, origin, size)?;
    let packed = stretch(platform.buffer(queue, buffer)?.region, offset, rows.width * rows.height)?;
    Ok([within(image.region, &rows)?, packed])
}

pub fn copy_image_to_buffer(platform: &mut Platform, words: Words) -> Result {
    let [queue, image, buffer, origin, size, offset, count, events, event, ..] = words;
    let areas = pixels_and_bytes(platform, [queue, image, origin, size, buffer, offset])?;
    let request = Request::new(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, [count, events, event]);
    copy(platform, request, [image, buffer], areas)
}

pub fn copy_buffer_to_image(platform: &mut Platform, words: Words) -> Result {
    let [queue, buffer, image, offset, origin, size, count, events, event, ..] = words;
    let [pixels, bytes] = pixels_and_bytes(platform, [queue, image, origin, size, buffer, offset])?;
    let request = Request::new(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, [count, events, event]);
    copy(platform, request, [buffer, image], [bytes, pixels])
}

pub fn fill_buffer(platform: &mut Platform, words: Words) -> Result {
    let [queue, buffer, pattern, pattern_size, offset, size, count, events, event, ..] = words;
    let to = stretch(platform.buffer(queue, buffer)?.region, offset, size)?;
    require(
        pattern != 0 && pattern_size.is_power_of_two() && pattern_size <= 128,
        CL_INVALID_VALUE,
    )?;
    require(
        offset.is_multiple_of(pattern_size) && size.is_multiple_of(pattern_size),
        CL_INVALID_VALUE,
    )?;
    let pattern = platform.session.process.read(pattern, pattern_size)?;
    let operation = if size == 0 { Operation::Marker } else { Operation::Fill { to, pattern } };
    let request = Request::new(queue, CL_COMMAND_FILL_BUFFER, [count, events, event]);
    platform.enqueue(request, Action::OnDevice(operation), &[buffer])
}

pub fn fill_image(platform: &mut Platform, words: Words) -> Result {
    let [queue, handle, colour, origin, size, count, events, event, ..] = words;
    let (image, rows) = platform.pixels(queue, handle, origin, size)?;
    require(colour != 0, CL_INVALID_VALUE)?;
    let format = PixelFormat::of([image.channel_order, image.channel_type])
        .ok_or(CL_IMAGE_FORMAT_NOT_SUPPORTED)?;
    let pattern = format.pixel(&platform.session.process.read(colour, 16)?);
    let fill = Operation::Fill { to: within(image.region, &rows)?, pattern };
    let request = Request::new(queue, CL_COMMAND_FILL_IMAGE, [count, events, event]);
    platform.enqueue(request, Action::OnDevice(fill), &[handle])
}

/// With one device, nothing moves.
pub fn migrate(
    platform: &mut Platform,
    [queue, number, memories, flags, count, events, event, ..]: Words,
) -> Result {
    platform.handles.get::<Queue>(queue)?;
    let memories = list(&platform.session.process, number, memories, CL_INVALID_VALUE)?;
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    require(!memories.is_empty() && flags & !known == 0, CL_INVALID_VALUE)?;
    memories
        .into_iter()
        .try_for_each(|memory| platform.handles.beside::<Memory>(queue, memory).map(drop))?;
    mark(platform, Request::new(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, [count, events, event]))
}
