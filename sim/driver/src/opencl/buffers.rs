//! Buffers and sub-buffers, and what they have in common with images.

use dovetail_model::{Buffer, Element, Region};
use opencl_sys::*;

use super::arguments::{Info, Properties, Words, answer, list};
use super::capacity::{ALIGNMENT, Capacity};
use super::failure::{Failure, Result, require};
use super::mirror::Mirror;
use super::objects::{Context, Handle, Memory};
use super::state::Platform;
use crate::process::Rows;

pub const DEVICE_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: u64 = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: u64 = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// Refuses flags that are unknown or exclude each other.
pub fn check_flags(flags: u64) -> Result {
    let at_most_one = |group: u64| (flags & group).count_ones() <= 1;
    let uses_alone = flags & CL_MEM_USE_HOST_PTR == 0 || at_most_one(HOST_POINTER);
    let known = flags & !(DEVICE_ACCESS | HOST_ACCESS | HOST_POINTER) == 0;
    require(
        known && uses_alone && at_most_one(DEVICE_ACCESS) && at_most_one(HOST_ACCESS),
        CL_INVALID_VALUE,
    )
}

/// Refuses a read or a write by the host that the flags of `memory` rule out.
pub fn check_host_access(memory: &Memory, reads: bool, writes: bool) -> Result {
    let allows = |other: u64| memory.flags & (other | CL_MEM_HOST_NO_ACCESS) == 0;
    let allowed =
        (!reads || allows(CL_MEM_HOST_WRITE_ONLY)) && (!writes || allows(CL_MEM_HOST_READ_ONLY));
    require(allowed, CL_INVALID_OPERATION)
}

/// New memory with the shape of `host`, whose address is null unless the `flags` use it.
pub fn allocate(
    platform: &mut Platform,
    kind: &str,
    flags: u64,
    host: Rows,
    properties: u64,
) -> Result<Memory> {
    let properties =
        Properties::read(&platform.session.process, properties, &[], CL_INVALID_PROPERTY)?;
    let (len, most) = (host.bytes(), Capacity::of(&platform.session).buffer_bytes);
    if len > most {
        let cause = format!(
            "{len} bytes are more than the {most} of the largest buffer, which is half of --limit buffer_bytes and below 4 GiB"
        );
        return Err(Failure::told(
            if kind == "image" { CL_INVALID_IMAGE_SIZE } else { CL_INVALID_BUFFER_SIZE },
            cause,
        ));
    }
    let has_contents = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
    require(has_contents == (host.address != 0), CL_INVALID_HOST_PTR)?;
    let contents = has_contents.then(|| platform.session.process.gather(&host)).transpose();
    let contents = contents.map_err(|_| Failure::bad_address(CL_INVALID_HOST_PTR))?;
    let name = format!("{kind} {}", platform.buffers_made);
    let buffer = match &contents {
        Some(bytes) => Buffer::from_bytes(name, Element::U8, bytes),
        None => Buffer::zeroed(name, Element::U8, len as usize),
    };
    let region = platform.session.add_buffer(buffer);
    let region = region.map_err(|cause| Failure::told(CL_MEM_OBJECT_ALLOCATION_FAILURE, cause))?;
    platform.buffers_made += 1;
    let mirror =
        contents.filter(|_| flags & CL_MEM_USE_HOST_PTR != 0).map(|bytes| Mirror::new(host, bytes));
    Ok(Memory { mirror, properties, ..plain(region, flags) })
}

fn plain(region: Region, flags: u64) -> Memory {
    let (properties, mappings) = (Properties::default(), Vec::new());
    let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
    Memory {
        region,
        flags,
        properties,
        parent: 0,
        image: None,
        mirror: None,
        staging: None,
        mappings,
    }
}

pub fn create(platform: &mut Platform, mut words: Words) -> Result<Handle> {
    words.copy_within(1..4, 2);
    words[1] = 0;
    create_with_properties(platform, words)
}

pub fn create_with_properties(
    platform: &mut Platform,
    [context, properties, flags, size, host, ..]: Words,
) -> Result<Handle> {
    platform.handles.get::<Context>(context)?;
    check_flags(flags)?;
    require(size > 0, CL_INVALID_BUFFER_SIZE)?;
    let memory = allocate(platform, "buffer", flags, Rows::flat(host, size), properties)?;
    platform.add(context, memory)
}

pub fn create_part(
    platform: &mut Platform,
    [parent, mut flags, kind, bounds, ..]: Words,
) -> Result<Handle> {
    let whole = platform.handles.get::<Memory>(parent)?;
    require(whole.parent == 0 && whole.image.is_none(), CL_INVALID_MEM_OBJECT)?;
    check_flags(flags)?;
    require(
        flags & HOST_POINTER == 0 && kind as u32 == CL_BUFFER_CREATE_TYPE_REGION,
        CL_INVALID_VALUE,
    )?;
    for (group, widest, narrowest) in
        [(DEVICE_ACCESS, CL_MEM_READ_WRITE, 0), (HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)]
    {
        let (own, inherited) = (flags & group, whole.flags & group);
        require(
            [0, narrowest, inherited].contains(&own) || [0, widest].contains(&inherited),
            CL_INVALID_VALUE,
        )?;
        flags |= if own == 0 { inherited } else { 0 };
    }
    let bounds = list(&platform.session.process, 2, bounds, CL_INVALID_VALUE)?;
    let (start, len) = (bounds[0], bounds[1]);
    require(len > 0, CL_INVALID_BUFFER_SIZE)?;
    require(start.saturating_add(len) <= whole.region.len.into(), CL_INVALID_VALUE)?;
    if !start.is_multiple_of(ALIGNMENT) {
        let cause = format!("its origin, {start}, is no multiple of {ALIGNMENT}");
        return Err(Failure::told(CL_MISALIGNED_SUB_BUFFER_OFFSET, cause));
    }
    let region = Region { start: start as u32, len: len as u32, ..whole.region };
    let part = Memory { parent, ..plain(region, flags | whole.flags & HOST_POINTER) };
    platform.add(parent, part)
}

pub fn info(platform: &mut Platform, [handle, name, room, to, size_to, ..]: Words) -> Result {
    let handles = &platform.handles;
    let (entry, memory) = (handles.entry::<Memory>(handle)?, handles.get::<Memory>(handle)?);
    let info: Info = match name as u32 {
        CL_MEM_TYPE if memory.image.is_some() => CL_MEM_OBJECT_IMAGE2D.into(),
        CL_MEM_TYPE => CL_MEM_OBJECT_BUFFER.into(),
        CL_MEM_FLAGS => memory.flags.into(),
        CL_MEM_SIZE => u64::from(memory.region.len).into(),
        CL_MEM_OFFSET => u64::from(memory.region.start).into(),
        CL_MEM_HOST_PTR => {
            let whole = handles.get::<Memory>(platform.use_of(handle)?.buffer)?;
            whole.mirror.as_ref().map_or(0, |mirror| mirror.rows_of(memory.region).address).into()
        }
        CL_MEM_MAP_COUNT => (memory.mappings.len() as u32).into(),
        CL_MEM_REFERENCE_COUNT => entry.references.into(),
        CL_MEM_CONTEXT => entry.context.into(),
        CL_MEM_ASSOCIATED_MEMOBJECT => memory.parent.into(),
        CL_MEM_USES_SVM_POINTER => false.into(),
        CL_MEM_PROPERTIES => memory.properties.info(),
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(&platform.session.process, [room, to, size_to], info)
}
