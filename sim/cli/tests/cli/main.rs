//! End-to-end tests of the `sim` binary.

mod hardware;
mod harness;
mod scripts;
mod support;
