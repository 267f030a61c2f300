//! A pass in progress. The engine owns readiness, capacity, waking and time; the policy only decides.
//!
//! It is built in layers, each of which knows only those before it: the `scheduler`, the `simulation`
//! around it, the `event_loop`, the `host` actors, and the `outcome` that runs one of them, or
//! several `together`.

mod address_space;
mod children;
mod clock;
mod deadlock;
mod estimates;
mod event_loop;
mod event_queue;
mod execution;
mod hardware;
mod heap;
mod host;
mod ids;
mod outcome;
mod policy;
mod ready_line;
mod remarks;
mod requests;
mod resource;
mod scheduler;
mod simulation;
mod spinners;
mod stores;
mod together;
mod view;

pub use estimates::Bottleneck;
pub use heap::HeapUse;
pub(crate) use host::Summary;
pub use host::{Advance, Ended, GraphUse, Host, HostProgram, KernelCacheUse, Value};
pub(crate) use outcome::{Outcome, run};
pub use policy::{BuildPolicy, LoadPolicy, Policy, PolicyBuilder, PolicyEntry, ReadyOrder};
pub use requests::Arrivals;
pub(crate) use requests::Job;
pub use scheduler::{ApplicationView, DeviceUse, SlotTime};
pub(crate) use together::run_together;
pub use view::{LaunchView, View};
