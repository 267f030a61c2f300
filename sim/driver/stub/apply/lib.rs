//! The library that `sim apply` puts between a program and its CUDA runtime.
//!
//! `build.rs` compiles it on its own, with only the standard library. A launch takes a few
//! microseconds, so all that happens at each is decided here. A module may use those before it in this
//! order: `messages`, `link`, `runtime`, `versions`, `memory`, `modules`, `launch`, `graph`, `flags`,
//! `timings`, `repeated`, `replay`, `reads`, `busy`, `pauses`, `scheduler`, `state`, `handles`, `calls`, `registration`.

#![allow(unsafe_code, non_snake_case)]

mod busy;
#[path = "../cuda/by_value.rs"]
mod by_value;
mod calls;
mod flags;
#[path = "../cuda/forwarded.rs"]
mod forwarded;
mod graph;
mod handles;
mod launch;
mod link;
mod memory;
mod messages;
mod modules;
mod pauses;
mod reads;
mod registration;
mod repeated;
mod replay;
mod runtime;
mod scheduler;
mod state;
mod timings;
mod versions;

use calls::forward;
