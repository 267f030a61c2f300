//! Events, user events and waits.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use dovetail_model::{CommandId, Element, Error, Result, Time};
use rhai::Dynamic;

use super::buffers::array;
use crate::script::call::{Call, Function, Given};
use crate::script::session::Session;

pub(super) const FUNCTIONS: &[Function] = &[
    Function { usage: "wait(events)", run: wait },
    Function { usage: "user_event()", run: user_event },
    Function { usage: "event.wait()", run: wait_for_one },
    Function { usage: "event.complete()", run: |call| set(call, 0) },
    Function { usage: "event.fail(status?)", run: fail },
    Function {
        usage: "event.status",
        run: |call| Ok(i64::from(status(call)?.unwrap_or(1)).into()),
    },
    Function { usage: "event.done()", run: |call| Ok(status(call)?.is_some().into()) },
    Function {
        usage: "event.failed()",
        run: |call| Ok(status(call)?.is_some_and(|s| s < 0).into()),
    },
    Function { usage: "event.values()", run: |call| call.receiver::<Event>().values(call) },
    Function { usage: "event.start_ns", run: |call| Ok(times(call)?.0.ns().into()) },
    Function { usage: "event.end_ns", run: |call| Ok(times(call)?.1.ns().into()) },
];

#[derive(Clone)]
pub(in crate::script) struct Event {
    pub id: CommandId,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Command,
    /// Whether it has been set.
    User(Rc<Cell<bool>>),
    Read(Rc<Read>),
}

struct Read {
    /// `None` gives a blob.
    element: Option<Element>,
    bytes: OnceCell<Rc<Vec<u8>>>,
}

impl Event {
    pub(super) fn command(id: CommandId) -> Event {
        Event { id, kind: Kind::Command }
    }

    pub(super) fn read(id: CommandId, element: Option<Element>) -> Event {
        Event { id, kind: Kind::Read(Rc::new(Read { element, bytes: OnceCell::new() })) }
    }

    /// What a read gave, once it is complete.
    pub fn bytes(&self, session: &Session) -> Result<Option<Rc<Vec<u8>>>> {
        let Kind::Read(read) = &self.kind else { return Ok(None) };
        if read.bytes.get().is_none()
            && let Some(bytes) = session.take_bytes(self.id)?
        {
            read.bytes.get_or_init(|| Rc::new(bytes));
        }
        Ok(read.bytes.get().cloned())
    }

    /// Waits for a read, and gives what it read.
    pub(super) fn values(&self, call: &Call) -> Result<Dynamic> {
        let Kind::Read(read) = &self.kind else {
            return Err(Error::input("only the event of a read has values"));
        };
        if read.bytes.get().is_none() {
            call.announce()?;
            call.session.wait(&[self.id])?;
        }
        let bytes = self.bytes(call.session)?.unwrap_or_default();
        match read.element {
            Some(element) => array(call, &bytes, element),
            None => Ok(Dynamic::from_blob(bytes.to_vec())),
        }
    }
}

/// An event or an array of them. `()` stands for none, which suits a loop's first turn.
pub(super) fn event_ids(given: Given) -> Result<Vec<CommandId>> {
    let ids = given.each(|event| match event.value.read_lock::<Event>() {
        Some(event) => Ok(Some(event.id)),
        None if event.value.is_unit() => Ok(None),
        None => Err(event.refuse("events")),
    })?;
    Ok(ids.into_iter().flatten().collect())
}

fn wait(call: &Call) -> Result<Dynamic> {
    let events = event_ids(call.argument(0))?;
    call.announce()?;
    call.session.wait(&events)?;
    Ok(Dynamic::UNIT)
}

fn wait_for_one(call: &Call) -> Result<Dynamic> {
    let event: Event = call.receiver();
    call.announce()?;
    call.session.wait(&[event.id])?;
    Ok(Dynamic::from(event))
}

fn user_event(call: &Call) -> Result<Dynamic> {
    call.announce()?;
    Ok(Dynamic::from(Event {
        id: call.session.host.user_event()?,
        kind: Kind::User(Rc::default()),
    }))
}

fn set(call: &Call, status: i32) -> Result<Dynamic> {
    let event: Event = call.receiver();
    match event.kind {
        Kind::User(is_set) if !is_set.replace(true) => {
            call.announce()?;
            call.session.host.set_user_event(event.id, status)?;
            Ok(Dynamic::UNIT)
        }
        Kind::User(_) => {
            Err(Error::input("a user event is set only once; make another with user_event()"))
        }
        _ => Err(Error::input("only a user event can be set, and this is a command's")),
    }
}

fn fail(call: &Call) -> Result<Dynamic> {
    let Some(given) = call.optional(0) else { return set(call, -1) };
    let status = i32::try_from(given.integer()?).ok().filter(|status| *status < 0);
    set(call, status.ok_or_else(|| given.refuse("a negative 32-bit number"))?)
}

fn status(call: &Call) -> Result<Option<i32>> {
    call.announce()?;
    call.session.host.status(call.receiver::<Event>().id)
}

fn times(call: &Call) -> Result<(Time, Time)> {
    let (event, host): (Event, _) = (call.receiver(), &call.session.host);
    if matches!(event.kind, Kind::User(_)) {
        return Err(Error::input("a user event has no times; use now_ns() when setting it"));
    }
    if let Some(times) = host.times(event.id)? {
        return Ok(times);
    }
    call.announce()?;
    call.session.wait(&[event.id])?;
    host.times(event.id)?
        .ok_or_else(|| Error::input("the command has not ended, so it has no times"))
}
