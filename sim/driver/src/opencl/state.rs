//! All that the platform knows of one process, and how its objects end.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::time::Instant;

use dovetail_engine::Operation;
use dovetail_model::{Area, EventId, QueueId, Region};

use super::arguments::Words;
use super::failure::{Cause, Failure, Result};
use super::handles::{Handles, Kind, Object};
use super::objects::{Context, Handle, Memory, Product, Progress};
use crate::process::Rows;
use crate::session::{Halt, Session};

/// A program that tunes itself provokes errors by the thousand.
const MOST_WARNINGS: usize = 20;

/// The OpenCL platform of one process.
pub struct Platform {
    pub(super) session: Session,
    pub(super) handles: Handles,
    /// Commands that the engine does not have yet, oldest first.
    pub(super) held: Vec<Command>,
    /// The commands that may yet change a buffer which mirrors the program's memory.
    pub(super) in_flight: Vec<(EventId, Use)>,
    /// The wait that the call in progress must make before it returns.
    pub(super) wait: Option<Wait>,
    /// Waits that have been put off, by thread, with what their calls give.
    pub(super) waiting: HashMap<u64, (Wait, u64)>,
    /// Callbacks for the calling thread to make: each a function and its two arguments.
    pub(super) due: VecDeque<[u64; 3]>,
    /// Whether the program has looked for a device in vain, and has found none since.
    pub(super) found_no_device: bool,
    pub(super) buffers_made: u32,
    warnings: HashSet<String>,
}

pub struct Command {
    pub queue: QueueId,
    pub action: Action,
    pub after: Vec<Progress>,
    pub uses: Vec<Use>,
    /// What it keeps alive until it is issued.
    pub keeps: Vec<Handle>,
    pub progress: Progress,
}

pub enum Action {
    OnDevice(Operation),
    Read(Area, Rows),
    /// Its bytes are taken as late as can be, since the program may fill them before it sets a user event.
    Write(Area, Rows),
}

/// The part of a buffer, which is no sub-buffer, that a command may touch.
#[derive(Clone, Copy, PartialEq)]
pub struct Use {
    pub buffer: Handle,
    pub region: Region,
}

pub struct Wait {
    pub events: Vec<Progress>,
    /// `clFinish` has no code for a command that failed.
    pub reports_failure: bool,
    pub since: Instant,
}

impl Platform {
    pub fn new(session: Session) -> Platform {
        Platform {
            session,
            handles: Handles::new(),
            held: Vec::new(),
            in_flight: Vec::new(),
            wait: None,
            waiting: HashMap::new(),
            due: VecDeque::new(),
            found_no_device: false,
            buffers_made: 0,
            warnings: HashSet::new(),
        }
    }

    pub(super) fn add(&mut self, owner: Handle, object: impl Kind) -> Result<Handle> {
        self.handles.add(&self.session.process, owner, object)
    }

    /// Keeps the call in progress from returning until `events` are complete.
    pub(super) fn block(&mut self, events: Vec<Progress>, reports_failure: bool) {
        self.wait = Some(Wait { events, reports_failure, since: Instant::now() });
    }

    /// Tells the user why `what` failed, if the code does not say enough.
    pub(super) fn tell(&mut self, what: &str, Failure { code, cause, .. }: &Failure) {
        let sentence =
            |cause| format!("{what} gave {}: {cause}", opencl3::error_codes::error_text(*code));
        match cause {
            Cause::Plain => {}
            Cause::Refused(cause) => self.session.refuse(sentence(cause)),
            Cause::Told(_) if self.warnings.len() >= MOST_WARNINGS => {
                self.session.warn("more OpenCL calls failed, which are not listed");
            }
            Cause::Told(cause) => {
                self.warnings.insert(sentence(cause));
                self.session.warn(sentence(cause));
            }
        }
    }

    /// What a command uses that takes the buffer, sub-buffer or image `handle`.
    pub(super) fn use_of(&self, handle: Handle) -> Result<Use> {
        let &Memory { parent, region, .. } = self.handles.get(handle)?;
        Ok(Use { buffer: if parent == 0 { handle } else { parent }, region })
    }

    /// Takes a reference from `handle`, and from what it kept alive if that was its last.
    pub(super) fn let_go(&mut self, mut handle: Handle) {
        while let Some(entry) = self.handles.release(handle) {
            let destructors = entry.destructors.iter().rev();
            self.due.extend(destructors.map(|&[function, data]| [function, handle, data]));
            match entry.object {
                Object::Memory(memory) if memory.parent == 0 => self.free(&memory),
                Object::Program(program) => self.discard(&program.product),
                Object::Queue(mut queue) => {
                    // Programs end without a wait, and count on what their last kernel prints.
                    let is_running = |event| !self.session.is_complete(event);
                    queue.tails.retain(|tail| tail.borrow().issued().is_some_and(is_running));
                    if !queue.tails.is_empty() {
                        self.block(queue.tails, false);
                    }
                    let context = self.handles.get_mut::<Context>(entry.context).ok();
                    context
                        .filter(|it| it.device_queue == handle)
                        .into_iter()
                        .for_each(|it| it.device_queue = 0);
                }
                _ => {}
            }
            handle = entry.owner;
        }
    }

    /// Runs the device until no read is left that writes to these `addresses`. False if it is stuck.
    pub(super) fn receive(&mut self, addresses: Range<u64>) -> bool {
        let reads = self.session.pending_reads(addresses);
        let mut outcome = if reads.is_empty() { Ok(true) } else { Err(Halt::Later) };
        while let Err(Halt::Later) = outcome {
            outcome = self.session.advance(&reads);
        }
        outcome.unwrap_or(true)
    }

    // After a fault these fail, and there is nothing left to free.
    fn free(&mut self, memory: &Memory) {
        if let Some(address) = memory.staging {
            let len = u64::from(memory.region.len);
            if self.receive(address..address + len) {
                self.session.process.free(address, len);
            }
        }
        _ = self.session.release(memory.region.buffer);
    }

    fn discard(&mut self, product: &Product) {
        if let Product::Executable(executable) = product
            && let Some(variables) = executable.variables
        {
            _ = self.session.release(variables.buffer);
        }
    }
}

impl Drop for Platform {
    fn drop(&mut self) {
        if self.found_no_device {
            self.session.warn(
                "the program asked for an OpenCL device that is no GPU, and the simulated platform \
                 has only a GPU; make it ask for one, or pass --device cpu",
            );
        }
    }
}

/// `clRetain...`.
pub fn retain<K: Kind>(platform: &mut Platform, [handle, ..]: Words) -> Result {
    platform.handles.get::<K>(handle)?;
    platform.handles.retain(handle);
    Ok(())
}

/// `clRelease...`.
pub fn release<K: Kind>(platform: &mut Platform, [handle, ..]: Words) -> Result {
    platform.handles.get::<K>(handle)?;
    platform.let_go(handle);
    Ok(())
}

/// `clSet...DestructorCallback`.
pub fn set_destructor<K: Kind>(
    platform: &mut Platform,
    [handle, function, data, ..]: Words,
) -> Result {
    platform.handles.add_destructor::<K>(handle, function, data)
}
