//! Runs groups against memory, and keeps what they did. Nothing here knows when or where they run.

mod overwrites;
mod results;
mod slices;

pub(crate) use results::Results;
pub(crate) use slices::{Execution, Halt, Next, Progress, Rest, Slice, Watch};
