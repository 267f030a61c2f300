//! Maps. As on a GPU, one is a read into memory of the program's, and unmapping writes that back.
//! The memory stays until its buffer goes, since programs use it as pinned memory after unmapping.

use dovetail_engine::Operation;
use dovetail_model::Area;
use opencl_sys::*;

use super::arguments::{Words, store};
use super::buffers::check_host_access;
use super::commands::Request;
use super::failure::{Result, require};
use super::images::row_pitch;
use super::objects::{Handle, Mapping, Memory};
use super::places::{stretch, within};
use super::state::{Action, Platform};
use crate::process::Rows;

pub fn map_buffer(platform: &mut Platform, words: Words) -> Result<u64> {
    let [queue, buffer, blocking, flags, offset, size, count, events, event, ..] = words;
    let region = platform.buffer(queue, buffer)?.region;
    let area = stretch(region, offset, size)?;
    require(size > 0, CL_INVALID_VALUE)?;
    let request =
        Request::new(queue, CL_COMMAND_MAP_BUFFER, [count, events, event]).blocking(blocking);
    map(
        platform,
        request,
        (buffer, flags),
        area,
        Rows::flat(u64::from(region.start) + offset, size),
    )
}

pub fn map_image(platform: &mut Platform, words: Words) -> Result<u64> {
    let [queue, handle, blocking, flags, origin, size, row_to, slice_to, count, events, event, ..] =
        words;
    let (image, packed) = platform.pixels(queue, handle, origin, size)?;
    require(row_to != 0, CL_INVALID_VALUE)?;
    let pitch = row_pitch(platform.handles.get(handle)?, &image);
    store(&platform.session.process, row_to, pitch)?;
    store(&platform.session.process, slice_to, 0u64)?;
    let address = packed.address / packed.pitch * pitch + packed.address % packed.pitch;
    let request =
        Request::new(queue, CL_COMMAND_MAP_IMAGE, [count, events, event]).blocking(blocking);
    map(
        platform,
        request,
        (handle, flags),
        within(image.region, &packed)?,
        Rows { address, pitch, ..packed },
    )
}

/// The address of `rows` counts from where the whole buffer is mapped.
fn map(
    platform: &mut Platform,
    request: Request,
    (handle, flags): (Handle, u64),
    area: Area,
    rows: Rows,
) -> Result<u64> {
    let discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    require(discards || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0, CL_INVALID_VALUE)?;
    check_host_access(
        platform.handles.get(handle)?,
        flags & CL_MAP_READ != 0,
        flags & !CL_MAP_READ != 0,
    )?;
    let whole = platform.handles.get_mut::<Memory>(platform.use_of(handle)?.buffer)?;
    let (base, is_staged) = match (&whole.mirror, whole.staging) {
        (Some(mirror), _) => (mirror.rows.address, false),
        (_, Some(staging)) => (staging, true),
        _ => {
            let staging = platform.session.process.allocate(whole.region.len.into());
            (*whole.staging.insert(staging.ok_or(CL_MAP_FAILURE)?), true)
        }
    };
    let rows = Rows { address: base + rows.address, ..rows };
    let written = (is_staged && flags != CL_MAP_READ).then(|| (area.clone(), rows));
    let action = if is_staged && !discards {
        Action::Read(area, rows)
    } else {
        Action::OnDevice(Operation::Marker)
    };
    platform.enqueue(request, action, &[handle])?;
    platform
        .handles
        .get_mut::<Memory>(handle)?
        .mappings
        .push(Mapping { address: rows.address, written });
    Ok(rows.address)
}

pub fn unmap(
    platform: &mut Platform,
    [queue, handle, address, count, events, event, ..]: Words,
) -> Result {
    let mappings = &platform.handles.beside::<Memory>(queue, handle)?.mappings;
    let index = mappings.iter().rposition(|it| it.address == address).ok_or(CL_INVALID_VALUE)?;
    let action = match mappings[index].written.clone() {
        Some((area, rows)) => Action::Write(area, rows),
        None => Action::OnDevice(Operation::Marker),
    };
    platform.enqueue(
        Request::new(queue, CL_COMMAND_UNMAP_MEM_OBJECT, [count, events, event]),
        action,
        &[handle],
    )?;
    platform.handles.get_mut::<Memory>(handle)?.mappings.remove(index);
    Ok(())
}
