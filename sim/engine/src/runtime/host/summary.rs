//! What a host leaves when it has ended.

use dovetail_model::trace::Trace;
use dovetail_model::{Error, Time};

use super::driver::Driver;
use super::graphs::GraphUse;
use super::kernel_cache::KernelCacheUse;
use crate::device::SubDevice;
use crate::error::RunError;
use crate::recording::BufferRecord;
use crate::runtime::ids::TaskId;
use crate::schedule::HostSpan;

/// A value that a host program reports, as a column of the result.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub enum Value {
    Integer(i64),
    Number(f64),
    Text(String),
    Bool(bool),
}

#[derive(Default)]
pub(crate) struct Summary {
    /// What the simulation said had gone wrong, and what the host program made of it or said itself.
    pub failure: Option<RunError>,
    pub error: Option<Error>,
    /// The task of each command.
    pub tasks: Vec<TaskId>,
    pub queues: Vec<SubDevice>,
    pub buffers: Vec<BufferRecord>,
    pub trace: Trace,
    pub spans: Vec<HostSpan>,
    pub reports: Vec<(String, Value)>,
    pub kernel_cache: KernelCacheUse,
    pub graphs: GraphUse,
    pub departed: bool,
    pub asked_about_devices: bool,
    /// Whether it has read or written memory outside a command.
    pub uses_memory: bool,
    pub needless_waits: u64,
    /// When the host program ended, which may be before its commands did.
    pub ended: Time,
    /// For the application's next request.
    pub driver: Option<Driver>,
}

impl Summary {
    pub fn has_failed(&self) -> bool {
        self.failure.is_some() || self.error.is_some()
    }
}
