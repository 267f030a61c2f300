//! What real programs do, and scripts that are written by hand seldom need.

use dovetail_model::Result;
use rhai::Dynamic;

use super::buffers::BufferHandle;
use super::events::Event;
use super::programs::ProgramHandle;
use crate::script::call::{Call, Function, Given};

pub(super) const FUNCTIONS: &[Function] = &[
    Function { usage: "link(units, options?, settings?)", run: link },
    Function { usage: "observe(what?)", run: observe },
    Function { usage: "host_reads(what, bytes)", run: |call| touch(call, false) },
    Function { usage: "host_writes(what, bytes)", run: |call| touch(call, true) },
];

fn link(call: &Call) -> Result<Dynamic> {
    let unit = |given: Given| match &given.each(|text| text.text())?[..] {
        [path] => Ok((path.to_string(), String::new())),
        [path, options] => Ok((path.to_string(), options.to_string())),
        _ => Err(given.refuse("a path or [path, options] for each unit")),
    };
    let units = call.argument(0).each(unit)?;
    let options = call.optional(1).map(|options| options.text()).transpose()?.unwrap_or_default();
    ProgramHandle::new(call, call.session.script.library.link(&units, &options)?).map(Dynamic::from)
}

fn observe(call: &Call) -> Result<Dynamic> {
    call.announce()?;
    let host = &call.session.host;
    match call.optional(0) {
        None => host.observe()?,
        Some(given) if given.value.is::<BufferHandle>() => {
            host.look_at(BufferHandle::of(given)?.region()?)?
        }
        Some(given) => match given.value.read_lock::<Event>() {
            Some(read) => host.look_at_read(read.id)?,
            None => return Err(given.refuse("a buffer, or the event of a read")),
        },
    }
    Ok(Dynamic::UNIT)
}

fn touch(call: &Call, writes: bool) -> Result<Dynamic> {
    call.announce()?;
    let run = |given: Given| match given.each(|end| end.count::<u32>(0))?[..] {
        [start, end] => Ok(start..end),
        _ => Err(given.refuse("[start, end] for each run of bytes")),
    };
    let (host, what, bytes) = (&call.session.host, call.argument(0), call.argument(1).each(run)?);
    match what.value.read_lock::<Event>() {
        Some(transfer) => host.touch_transfer(transfer.id, &bytes, writes)?,
        None if what.value.is::<BufferHandle>() => {
            host.touch(BufferHandle::of(what)?.region()?, &bytes, writes)?
        }
        None => return Err(what.refuse("a buffer, or the event of a read or a write")),
    }
    Ok(Dynamic::UNIT)
}
