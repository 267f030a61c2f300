//! Ctrl-C and `kill`.

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::console;

/// Calls `handle` on a thread of its own for each of `signals` that arrives.
#[cfg(unix)]
fn on(signals: &[i32], handle: impl FnMut(i32) + Send + 'static) {
    // Where this fails, signals end the process as they would anyway.
    let Ok(mut arrivals) = signal_hook::iterator::Signals::new(signals) else { return };
    drop(std::thread::Builder::new().spawn(move || arrivals.forever().for_each(handle)));
}

#[cfg(not(unix))]
fn on(_: &[i32], _: impl FnMut(i32) + Send + 'static) {}

/// As a shell reports a process that `signal` ended.
fn exit(signal: i32) -> ! {
    std::process::exit(128 + signal)
}

/// From now on an interruption leaves no draft and no job on a cluster.
pub fn end_cleanly() {
    on(&[SIGINT, SIGTERM], |signal| {
        dovetail_study::abandon_files();
        dovetail_study::sweep::cancel_slurm_job();
        console::say("interrupted");
        exit(signal)
    });
}

/// From now on only a repeated Ctrl-C ends the process, and only once it `may_end`.
pub fn outlive_ctrl_c(may_end: impl Fn() -> bool + Send + 'static) {
    let mut is_repeated = false;
    on(&[SIGINT], move |signal| {
        if std::mem::replace(&mut is_repeated, true) && may_end() {
            exit(signal)
        }
    });
}
