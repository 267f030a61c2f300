//! End-to-end tests of the `sim` binary.

mod bundled;
mod engine;
mod hardware;
mod harness;
mod scripts;
mod support;
