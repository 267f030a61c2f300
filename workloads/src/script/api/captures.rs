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
