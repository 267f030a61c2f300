//! The engine under the bundled policies, with kernels written in Rust.

mod graphs;
mod host_calls;
mod instances;
mod laws;
mod per_launch;
mod plans;
mod preemption;
mod queues;
mod random_programs;
mod ready_order;
mod refusals;
mod sharing;
mod split;
mod support;
mod trees;
mod workloads;
