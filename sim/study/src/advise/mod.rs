//! Searches for the best plan: a choice for each boundary between launches.
//!
//! Every trial is a whole pass. Its time is shared out among the boundaries, so that a few trials,
//! each with one choice everywhere, tell what to combine.

mod advice;
mod applied;
mod candidate;
mod findings;
mod measure;
mod notes;
mod request;
mod running;
mod search;
mod sites;
mod tile_search;
mod trials;

pub use advice::{Advice, BoundaryAdvice, Cause};
pub use dovetail_plan::{Change, Choice, Plan};
pub(crate) use findings::Findings;
pub use request::Request;
pub(crate) use tile_search::row_tile;
pub(crate) use trials::Problem;
