//! Contexts and command queues.

use opencl_sys::*;

use super::arguments::{Info, Properties, Words, answer, list};
use super::capacity::Capacity;
use super::device;
use super::failure::{Result, require};
use super::objects::{Context, Handle, Queue};
use super::state::Platform;

const HOST_FLAGS: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub fn create(
    platform: &mut Platform,
    [properties, count, devices, notify, data, ..]: Words,
) -> Result<Handle> {
    let context = context_with(platform, properties, notify, data)?;
    let devices = list(&platform.session.process, count, devices, CL_INVALID_VALUE)?;
    require(!devices.is_empty(), CL_INVALID_VALUE)?;
    devices.into_iter().try_for_each(|device| platform.handles.check_device(device))?;
    platform.found_no_device = false;
    platform.add(0, context)
}

pub fn create_from_type(
    platform: &mut Platform,
    [properties, types, notify, data, ..]: Words,
) -> Result<Handle> {
    let context = context_with(platform, properties, notify, data)?;
    device::find(platform, types)?;
    platform.add(0, context)
}

/// Errors go to the user, so `notify` is never called.
fn context_with(platform: &Platform, properties: u64, notify: u64, data: u64) -> Result<Context> {
    let known = [CL_CONTEXT_PLATFORM as u32, CL_CONTEXT_INTEROP_USER_SYNC as u32];
    let properties =
        Properties::read(&platform.session.process, properties, &known, CL_INVALID_PROPERTY)?;
    let named = properties.get(known[0]);
    require(named.is_none_or(|named| named == platform.handles.platform), CL_INVALID_PLATFORM)?;
    require(notify != 0 || data == 0, CL_INVALID_VALUE)?;
    Ok(Context { properties, device_queue: 0 })
}

pub fn info(platform: &mut Platform, [context, name, room, to, size_to, ..]: Words) -> Result {
    let (handles, entry) = (&platform.handles, platform.handles.entry::<Context>(context)?);
    let info = match name as u32 {
        CL_CONTEXT_REFERENCE_COUNT => entry.references.into(),
        CL_CONTEXT_NUM_DEVICES => 1u32.into(),
        CL_CONTEXT_DEVICES => handles.device.into(),
        CL_CONTEXT_PROPERTIES => handles.get::<Context>(context)?.properties.info(),
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(&platform.session.process, [room, to, size_to], info)
}

pub fn create_queue(
    platform: &mut Platform,
    [context, device, flags, ..]: Words,
) -> Result<Handle> {
    add_queue(platform, [context, device], (flags, HOST_FLAGS), Properties::default())
}

pub fn create_queue_with_properties(
    platform: &mut Platform,
    [context, device, properties, ..]: Words,
) -> Result<Handle> {
    let known = [CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE];
    let properties =
        Properties::read(&platform.session.process, properties, &known, CL_INVALID_VALUE)?;
    let flags = properties.get(CL_QUEUE_PROPERTIES).unwrap_or(0);
    let allowed = match flags & CL_QUEUE_ON_DEVICE {
        0 => HOST_FLAGS,
        _ => HOST_FLAGS | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT,
    };
    add_queue(platform, [context, device], (flags, allowed), properties)
}

fn add_queue(
    platform: &mut Platform,
    [context, device]: [Handle; 2],
    (flags, allowed): (u64, u64),
    properties: Properties,
) -> Result<Handle> {
    let default = platform.handles.get::<Context>(context)?.device_queue;
    platform.handles.check_device(device)?;
    let [out_of_order, on_device, is_default] =
        [CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_ON_DEVICE, CL_QUEUE_ON_DEVICE_DEFAULT]
            .map(|flag| flags & flag != 0);
    require(flags & !allowed == 0 && (out_of_order || !on_device), CL_INVALID_VALUE)?;
    let most = Capacity::of(&platform.session).queue_bytes;
    require(
        properties.get(CL_QUEUE_SIZE).is_none_or(|size| on_device && size <= most.into()),
        CL_INVALID_VALUE,
    )?;
    if is_default && default != 0 {
        platform.handles.retain(default);
        return Ok(default);
    }
    let id = if on_device { None } else { Some(platform.session.queue(out_of_order)?) };
    let queue =
        platform.add(context, Queue { id, flags, properties, fence: None, tails: Vec::new() })?;
    if is_default {
        platform.handles.get_mut::<Context>(context)?.device_queue = queue;
    }
    Ok(queue)
}

pub fn set_default_queue(platform: &mut Platform, [context, device, queue, ..]: Words) -> Result {
    platform.handles.get::<Context>(context)?;
    platform.handles.check_device(device)?;
    let is_own = platform.handles.entry::<Queue>(queue)?.context == context;
    require(
        is_own && platform.handles.get::<Queue>(queue)?.id.is_none(),
        CL_INVALID_COMMAND_QUEUE,
    )?;
    platform.handles.get_mut::<Context>(context)?.device_queue = queue;
    Ok(())
}

pub fn queue_info(platform: &mut Platform, [handle, name, room, to, size_to, ..]: Words) -> Result {
    let handles = &platform.handles;
    let (entry, queue) = (handles.entry::<Queue>(handle)?, handles.get::<Queue>(handle)?);
    let info: Info = match name as u32 {
        CL_QUEUE_CONTEXT => entry.context.into(),
        CL_QUEUE_DEVICE => handles.device.into(),
        CL_QUEUE_REFERENCE_COUNT => entry.references.into(),
        CL_QUEUE_PROPERTIES => queue.flags.into(),
        CL_QUEUE_PROPERTIES_ARRAY => queue.properties.info(),
        CL_QUEUE_DEVICE_DEFAULT => handles.get::<Context>(entry.context)?.device_queue.into(),
        CL_QUEUE_SIZE if queue.id.is_some() => return Err(CL_INVALID_COMMAND_QUEUE.into()),
        CL_QUEUE_SIZE => {
            let given = queue.properties.get(CL_QUEUE_SIZE).map(|size| size as u32);
            given.unwrap_or(Capacity::of(&platform.session).queue_bytes).into()
        }
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(&platform.session.process, [room, to, size_to], info)
}

fn check_on_host(platform: &Platform, queue: Handle) -> Result {
    require(platform.handles.get::<Queue>(queue)?.id.is_some(), CL_INVALID_COMMAND_QUEUE)
}

/// Commands go to the engine as soon as they can. But a program may flush until a callback has come.
pub fn flush(platform: &mut Platform, [queue, ..]: Words) -> Result {
    check_on_host(platform, queue)?;
    if platform.session.has_callbacks() {
        platform.catch_up();
    }
    Ok(())
}

pub fn finish(platform: &mut Platform, [queue, ..]: Words) -> Result {
    check_on_host(platform, queue)?;
    let tails = &mut platform.handles.get_mut::<Queue>(queue)?.tails;
    tails.retain(|tail| {
        tail.borrow().issued().is_none_or(|event| !platform.session.is_complete(event))
    });
    let tails = tails.clone();
    platform.block(tails, false);
    Ok(())
}
