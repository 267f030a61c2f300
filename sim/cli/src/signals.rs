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

/// From now on each request to end is left in `latest`. Only a repeated one ends the process, and
/// only once it `may_end`.
#[cfg(unix)]
pub fn pass_on(
    latest: &'static std::sync::atomic::AtomicI32,
    may_end: impl Fn() -> bool + Send + 'static,
) {
    use std::sync::atomic::Ordering;
    use std::time::{Duration, Instant};

    use signal_hook::consts::{SIGHUP, SIGQUIT};

    // `timeout` signals its command and then their group, which is one request.
    const ECHO: Duration = Duration::from_millis(500);
    // What `nohup` has had ignored must stay so, here and in the program.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let mut signals = vec![SIGINT, SIGTERM, SIGHUP, SIGQUIT];
    signals.retain(|&signal| signal != SIGHUP || ignored.unwrap_or(0) >> (signal - 1) & 1 == 0);
    let mut first: Option<Instant> = None;
    on(&signals, move |signal| {
        latest.store(signal, Ordering::Relaxed);
        if first.get_or_insert_with(Instant::now).elapsed() > ECHO && may_end() {
            exit(signal)
        }
    });
}
