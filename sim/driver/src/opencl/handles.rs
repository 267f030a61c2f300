//! The table of a process's objects, with their reference counts.

use std::collections::HashMap;
use std::iter::StepBy;
use std::ops::Range;

use opencl_sys::*;

use super::failure::{Result, require};
use super::objects::{Context, Event, Handle, Kernel, Memory, Program, Queue, Sampler};
use crate::process::Process;

/// The handles that are set up at a time. None is used twice, so a stale one is always an error.
const BATCH: u64 = 4096;

/// One kind of object.
pub trait Kind: Sized {
    /// The error for a handle that stands for none.
    const INVALID: i32;
    fn wrap(self) -> Object;
    fn of(object: &Object) -> Option<&Self>;
    fn of_mut(object: &mut Object) -> Option<&mut Self>;
}

macro_rules! kinds {
    ($($kind:ident $invalid:ident)*) => {
        pub enum Object {
            $($kind(Box<$kind>),)*
        }

        $(impl Kind for $kind {
            const INVALID: i32 = $invalid;

            fn wrap(self) -> Object {
                Object::$kind(Box::new(self))
            }

            fn of(object: &Object) -> Option<&Self> {
                if let Object::$kind(it) = object { Some(it) } else { None }
            }

            fn of_mut(object: &mut Object) -> Option<&mut Self> {
                if let Object::$kind(it) = object { Some(it) } else { None }
            }
        })*
    };
}

kinds! {
    Context CL_INVALID_CONTEXT
    Queue CL_INVALID_COMMAND_QUEUE
    Memory CL_INVALID_MEM_OBJECT
    Sampler CL_INVALID_SAMPLER
    Program CL_INVALID_PROGRAM
    Kernel CL_INVALID_KERNEL
    Event CL_INVALID_EVENT
}

pub struct Entry {
    /// The program's references, and those of other objects and of commands.
    pub references: u32,
    pub context: Handle,
    /// The object that it keeps alive, or 0.
    pub owner: Handle,
    /// Each a function and its data.
    pub destructors: Vec<[u64; 2]>,
    pub object: Object,
}

pub struct Handles {
    /// Those of the stub, which a forked process keeps.
    pub platform: Handle,
    pub device: Handle,
    entries: HashMap<Handle, Entry>,
    unused: StepBy<Range<Handle>>,
}

impl Handles {
    pub fn new() -> Handles {
        Handles { platform: 0, device: 0, entries: HashMap::new(), unused: (0..0).step_by(8) }
    }

    /// Adds `object`, with one reference. It keeps its `owner` alive, and is in that one's context.
    pub fn add(&mut self, process: &Process, owner: Handle, object: impl Kind) -> Result<Handle> {
        let handle = self.fresh(process)?;
        let context = self.entries.get(&owner).map_or(handle, |owner| owner.context);
        self.retain(owner);
        let (destructors, object) = (Vec::new(), object.wrap());
        self.entries.insert(handle, Entry { references: 1, context, owner, destructors, object });
        Ok(handle)
    }

    fn fresh(&mut self, process: &Process) -> Result<Handle> {
        if let Some(handle) = self.unused.next() {
            return Ok(handle);
        }
        let first = process.allocate(8 * BATCH).ok_or(CL_OUT_OF_HOST_MEMORY)?;
        process.write(first, &process.word(self.platform)?.to_ne_bytes().repeat(BATCH as usize))?;
        self.unused = (first + 8..first + 8 * BATCH).step_by(8);
        Ok(first)
    }

    pub fn entry<K: Kind>(&self, handle: Handle) -> Result<&Entry> {
        let entry = self.entries.get(&handle).filter(|entry| K::of(&entry.object).is_some());
        Ok(entry.ok_or(K::INVALID)?)
    }

    pub fn get<K: Kind>(&self, handle: Handle) -> Result<&K> {
        Ok(self.entries.get(&handle).and_then(|entry| K::of(&entry.object)).ok_or(K::INVALID)?)
    }

    pub fn get_mut<K: Kind>(&mut self, handle: Handle) -> Result<&mut K> {
        let entry = self.entries.get_mut(&handle);
        Ok(entry.and_then(|entry| K::of_mut(&mut entry.object)).ok_or(K::INVALID)?)
    }

    /// An object that a command of `queue` may use.
    pub fn beside<K: Kind>(&self, queue: Handle, handle: Handle) -> Result<&K> {
        let contexts = (self.entry::<Queue>(queue)?.context, self.entry::<K>(handle)?.context);
        require(contexts.0 == contexts.1, CL_INVALID_CONTEXT)?;
        self.get(handle)
    }

    pub fn check_device(&self, device: Handle) -> Result {
        require(device == self.device, CL_INVALID_DEVICE)
    }

    /// A null platform means the only one.
    pub fn check_platform(&self, platform: Handle) -> Result {
        require([0, self.platform].contains(&platform), CL_INVALID_PLATFORM)
    }

    pub fn add_destructor<K: Kind>(&mut self, handle: Handle, function: u64, data: u64) -> Result {
        self.get::<K>(handle)?;
        require(function != 0, CL_INVALID_VALUE)?;
        self.entries.entry(handle).and_modify(|entry| entry.destructors.push([function, data]));
        Ok(())
    }

    pub fn retain(&mut self, handle: Handle) {
        self.entries.entry(handle).and_modify(|entry| entry.references += 1);
    }

    /// Takes a reference away, and gives the entry if that was its last.
    pub fn release(&mut self, handle: Handle) -> Option<Entry> {
        let entry = self.entries.get_mut(&handle)?;
        entry.references -= 1;
        if entry.references == 0 { self.entries.remove(&handle) } else { None }
    }
}
