//! What the program's handles stand for.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use dovetail_model::{Area, EventId, Image, QueueId, Region, Time, trace};
use dovetail_spirv::Declaration;
use opencl_sys::{CL_BUILD_NONE, CL_INVALID_PROGRAM_EXECUTABLE};

use super::arguments::Properties;
use super::failure::Result;
use super::mirror::Mirror;
use crate::process::Rows;

/// The address of a word in the program that points to the dispatch table, as loaders require.
pub type Handle = u64;

pub struct Context {
    pub properties: Properties,
    /// The default queue on the device, or 0.
    pub device_queue: Handle,
}

pub struct Queue {
    /// None for a queue on the device.
    pub id: Option<QueueId>,
    pub flags: u64,
    pub properties: Properties,
    /// The last barrier, which every next command follows.
    pub fence: Option<Progress>,
    /// The commands that nothing in the queue follows yet.
    pub tails: Vec<Progress>,
}

/// A buffer, a sub-buffer or an image.
pub struct Memory {
    pub region: Region,
    pub flags: u64,
    pub properties: Properties,
    /// The buffer of a sub-buffer, or 0.
    pub parent: Handle,
    pub image: Option<Image>,
    /// What `CL_MEM_USE_HOST_PTR` gave. A sub-buffer uses its parent's, as it does its `staging`.
    pub mirror: Option<Mirror>,
    /// The address of the memory behind maps, once there has been one.
    pub staging: Option<u64>,
    pub mappings: Vec<Mapping>,
}

pub struct Mapping {
    pub address: u64,
    /// What unmapping writes back, and from where.
    pub written: Option<(Area, Rows)>,
}

pub struct Sampler {
    pub normalized: bool,
    pub addressing: u32,
    pub filter: u32,
    pub properties: Properties,
}

pub struct Program {
    pub origin: Origin,
    pub product: Product,
    pub status: i32,
    pub options: String,
    pub log: String,
}

/// What a program was made from.
pub enum Origin {
    Source(Vec<u8>),
    /// SPIR-V, and the values of its specialisation constants.
    Intermediate(Vec<u8>, Vec<(u32, Vec<u8>)>),
    Binary,
    Link,
}

/// What a program has become.
#[derive(Clone)]
pub enum Product {
    None,
    Object(trace::Program),
    Library(trace::Program),
    Executable(Rc<Executable>),
}

/// A built program, which its kernels share.
pub struct Executable {
    pub module: Vec<u8>,
    pub program: dovetail_kernel::Program,
    pub variables: Option<Region>,
    /// Read when they are first asked for.
    pub declarations: OnceCell<Vec<Declaration>>,
}

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub program: Handle,
    pub executable: Rc<Executable>,
    /// One that Dovetail cannot run fails only when it is launched.
    pub code: dovetail_model::Result<dovetail_kernel::Kernel>,
    pub parameters: Rc<[dovetail_kernel::Parameter]>,
    pub arguments: Vec<Option<Given>>,
}

/// An argument of a kernel.
#[derive(Clone)]
pub enum Given {
    /// It is looked up at each launch, since a kernel does not keep it alive.
    Memory(Handle),
    Plain(dovetail_model::Argument),
}

pub struct Event {
    /// 0 for a user event.
    pub queue: Handle,
    pub command_type: u32,
    /// When it was enqueued, if its queue profiles.
    pub queued: Option<Time>,
    pub progress: Progress,
}

/// How far a command or a user event has come. It may outlive the event's handle.
pub type Progress = Rc<RefCell<Stage>>;

#[derive(Clone)]
pub enum Stage {
    /// The engine does not have it yet. These callbacks wait for it.
    Held(Vec<Listener>),
    Issued(EventId),
    /// A user event that is set, or a command that failed before it was issued.
    Ended(i32),
}

/// What `clSetEventCallback` was given.
#[derive(Clone, Copy)]
pub struct Listener {
    pub event: Handle,
    pub status: i32,
    pub function: u64,
    pub data: u64,
}

impl Stage {
    pub fn issued(&self) -> Option<EventId> {
        if let Stage::Issued(event) = self { Some(*event) } else { None }
    }
}

impl Program {
    pub fn new(origin: Origin) -> Program {
        let (options, log) = (String::new(), String::new());
        Program { origin, product: Product::None, status: CL_BUILD_NONE, options, log }
    }

    pub fn executable(&self) -> Result<&Rc<Executable>> {
        match &self.product {
            Product::Executable(executable) => Ok(executable),
            _ => Err(CL_INVALID_PROGRAM_EXECUTABLE.into()),
        }
    }
}

impl Executable {
    pub fn declaration(&self, kernel: &str) -> Option<&Declaration> {
        let all = self
            .declarations
            .get_or_init(|| dovetail_spirv::declarations(&self.module).unwrap_or_default());
        all.iter().find(|declaration| declaration.name == kernel)
    }
}
