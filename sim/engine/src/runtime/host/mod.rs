//! A host in simulated time: its buffers, queues, calls and waits, and its place in the recording.
//! It is an actor, which the event loop resumes. Nothing here knows the policy.

mod actor;
mod api;
mod backlog;
mod buffers;
mod calls;
mod checks;
mod driver;
mod graphs;
mod kernel_cache;
mod live;
mod measured;
mod order;
mod queue;
mod replay;
mod seat;
mod summary;
mod tracer;
mod turn;

pub(crate) use actor::HostActor;
pub use api::{Host, HostProgram};
pub(crate) use driver::Driver;
pub use graphs::GraphUse;
pub use kernel_cache::KernelCacheUse;
pub use live::{Advance, Ended};
pub(crate) use seat::Seat;
pub(crate) use summary::Summary;
pub use summary::Value;
pub(crate) use turn::STACK_BYTES;
