//! The host in simulated time: its buffers, queues and waits, and its place in the recording.

mod api;
mod buffers;
mod enqueuing;
mod queue;
mod replay;
mod tracer;
mod waits;

use std::collections::VecDeque;
use std::sync::Arc;

use dovetail_model::{BufferId, CommandId, Error, Result, Time};

use self::queue::Queue;
use self::tracer::Tracer;
use crate::policy::Policy;
use crate::recording::BufferRecord;
use crate::runtime::State;
use crate::runtime::graphs::Graphs;
use crate::runtime::kernel_cache::KernelCacheUse;

pub use api::{Host, HostProgram, Value};

/// A pass in progress, as the host program drives it.
pub(super) struct Runtime {
    pub state: State,
    policy: Box<dyn Policy>,
    /// The task of each command.
    pub commands: Vec<u32>,
    pub queues: Vec<Queue>,
    pub tracer: Option<Tracer>,
    pub buffers: Vec<BufferRecord>,
    pub reports: Vec<(String, Value)>,
    pub kernel_cache: KernelCacheUse,
    pub graphs: Graphs,
    pub place: Arc<str>,
    /// The first error of the simulation, which every later call gives again.
    pub error: Option<Error>,
    pub departed: bool,
    pub asked_about_devices: bool,
    pub needless_waits: u64,
    launches: u32,
    enqueued: u64,
    last_wait: Option<CommandId>,
    /// Whether the host has looked at data since its last wait, and at all.
    pub looked: bool,
    has_observed: bool,
    unset_user_events: u32,
    any_failure: bool,
    /// Failures of commands below this id are known to the host, and spare their queue's successors.
    forgiven: u32,
    idle_polls: u32,
    last_poll: Option<Time>,
    live_bytes: u64,
    /// The cache that all buffers so far would take.
    cached_bytes: u64,
    pub released: Vec<bool>,
    /// Released buffers, each with the number of commands that must complete before it goes.
    dying: VecDeque<(BufferId, usize)>,
    complete_commands: usize,
}

impl Runtime {
    pub fn new(state: State, policy: Box<dyn Policy>) -> Runtime {
        Runtime {
            tracer: state.recording.then(Tracer::default),
            state,
            policy,
            commands: Vec::new(),
            queues: Vec::new(),
            buffers: Vec::new(),
            reports: Vec::new(),
            kernel_cache: KernelCacheUse::default(),
            graphs: Graphs::default(),
            place: Arc::default(),
            error: None,
            departed: false,
            asked_about_devices: false,
            needless_waits: 0,
            launches: 0,
            enqueued: 0,
            last_wait: None,
            looked: true,
            has_observed: false,
            unset_user_events: 0,
            any_failure: false,
            forgiven: 0,
            idle_polls: 0,
            last_poll: None,
            live_bytes: 0,
            cached_bytes: 0,
            released: Vec::new(),
            dying: VecDeque::new(),
            complete_commands: 0,
        }
    }

    pub fn log(&mut self, write: impl FnOnce(&mut Tracer)) {
        self.tracer.as_mut().map(write);
    }

    pub fn task(&self, event: CommandId) -> Result<u32> {
        self.commands
            .get(event.index())
            .copied()
            .ok_or_else(|| Error::input("there is no such event"))
    }
}
