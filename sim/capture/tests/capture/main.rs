//! Traces that are made by hand, written as captures and run.

mod cuda;
mod programs;
