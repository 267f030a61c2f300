//! What the tests of Dovetail's crates share: scratch folders, and checked runs of a workload in
//! the test's own process. Everything here panics where a test should fail.

mod finished;
mod run;
pub mod samples;
mod scratch;

use std::path::{Path, PathBuf};

pub use finished::Finished;
pub use run::{Run, machine, policy};
pub use scratch::{Row, Scratch, column, rows};

/// A path under the repository's root.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Asserts that `text` has each of `parts`.
#[track_caller]
pub fn holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in: {text}");
    }
}
