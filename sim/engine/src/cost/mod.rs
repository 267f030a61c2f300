//! A group's time, from its counters, its footprint and the device's rates.
//!
//! The footprint goes through the caches, which say where the bytes come from. That and the counters
//! give the time of the group's longest path, and how long it keeps each resource busy. The engine
//! shares the resources among the groups that run together. `docs/cost-model.md` has the reasons.

mod bursts;
mod cpu;
mod demand;
mod extent;
mod first_reads;
mod memo;
mod misses;
mod model;
mod path;
mod profile;
mod shared_cache;
mod tensor;
#[cfg(test)]
mod tests;
mod timing;
mod unit_cache;

pub(crate) use demand::{Activity, Demand};
pub use demand::{Busy, Traffic};
pub(crate) use extent::{BURST, extents};
pub(crate) use model::CostModel;
pub(crate) use profile::{Part, Profile, Profiles, RecentProfiles};
pub(crate) use shared_cache::compulsory_bytes;
