//! `sim cc`.

mod builds;
mod hardware;
mod programs;
mod refusals;

use std::process::Command;

use crate::support::{Ran, Scratch};

/// The oldest clang that is supported and a recent one, where they are installed.
fn clangs() -> Vec<&'static str> {
    let is_there = |n: &&str| Command::new(format!("clang-{n}")).arg("--version").output().is_ok();
    let found: Vec<_> = ["15", "19"].into_iter().filter(is_there).collect();
    // The empty text leaves the choice to `sim`.
    if found.is_empty() { vec![""] } else { found }
}

fn cc(scratch: &Scratch, clang: &str, flags: &str) -> Ran {
    Ran::of(scratch.command(&format!("cc {flags}")).env("DOVETAIL_LLVM", clang))
}

fn capture(scratch: &Scratch, command: &str) -> Ran {
    std::fs::remove_dir_all(scratch.path("capture")).ok();
    scratch.sim(&format!("capture --out capture -- {command}"))
}
