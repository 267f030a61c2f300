//! Kills, Ctrl-C, full disks and closed pipes.

use std::fs;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use super::sweeps::swept;
use super::{ON_TABLE, scratch};
use crate::support::{Ran, SIM, Scratch};

const SLOW_SWEEP: &str =
    "sweep --workload stencil:width=800,steps=20,imbalance=0.5 --seeds 100 --jobs 1";

fn wait_until(child: &mut Child, condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(child.try_wait().unwrap().is_none(), "it ended too early");
        assert!(started.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn names(scratch: &Scratch) -> Vec<String> {
    let entries = fs::read_dir(scratch.path("")).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

fn kept_rows(scratch: &Scratch, out: &str) -> usize {
    let journal =
        fs::read_to_string(scratch.path(&format!("{out}.parts/all.jsonl"))).unwrap_or_default();
    journal.matches('\n').count().saturating_sub(1)
}

#[test]
fn a_killed_sweep_goes_on_where_it_stopped() {
    let scratch = Scratch::new();
    scratch.sim(&format!("{SLOW_SWEEP} --out whole.csv")).exits(0);
    let line = format!("{SLOW_SWEEP} --out s.csv");
    let mut sweep = scratch.command(&line).spawn().unwrap();
    wait_until(&mut sweep, || kept_rows(&scratch, "s.csv") >= 3);
    sweep.kill().unwrap();
    sweep.wait().unwrap();
    assert!(!scratch.path("s.csv").exists());
    let kept = kept_rows(&scratch, "s.csv");
    scratch.sim(&line).exits(0).says(&format!("{kept} of 100 points are done already"));
    assert_eq!(scratch.read("s.csv"), scratch.read("whole.csv"));
}

#[test]
fn a_full_disk_loses_no_finished_row() {
    let (scratch, whole) = swept();
    // Past its size limit a file refuses writes, as one on a full disk does.
    let script = "trap '' XFSZ; ulimit -f 16; exec \"$0\" sweep e.toml --out s.csv";
    Ran::of(scratch.program("bash").args(["-c", script, SIM]))
        .exits(1)
        .says("finished rows are kept");
    let kept = kept_rows(&scratch, "s.csv");
    assert!(kept > 0 && !scratch.path("s.csv").exists());

    std::os::unix::fs::symlink("/dev/full", scratch.path("s.csv")).unwrap();
    scratch
        .sim("sweep e.toml --out s.csv")
        .exits(1)
        .says(&format!("{kept} of 96"))
        .says("No space left");
    fs::remove_file(scratch.path("s.csv")).unwrap();
    scratch.sim("sweep e.toml --out s.csv").exits(0).says("96 of 96");
    assert_eq!(scratch.read("s.csv"), whole);
}

#[test]
fn ctrl_c_and_kill_leave_no_half_written_file() {
    for (signal, code) in [("INT", 130), ("TERM", 143)] {
        let scratch = Scratch::new();
        let mut run = scratch
            .command("--workload stencil:width=1000,steps=300 --device ideal --trace t.json");
        let mut run = run.stderr(Stdio::null()).spawn().unwrap();
        wait_until(&mut run, || !names(&scratch).is_empty());
        Ran::of(scratch.program("sh").args(["-c", &format!("kill -{signal} {}", run.id())]))
            .exits(0);
        assert_eq!(run.wait().unwrap().code(), Some(code));
        assert_eq!(names(&scratch), [""; 0]);
    }
}

#[test]
fn a_closed_pipe_ends_quietly_and_a_full_one_does_not() {
    let scratch = scratch();
    for line in ["list", "completions zsh", ON_TABLE, &format!("{ON_TABLE} --schedule /dev/stdout")]
    {
        let (_, closed) = std::io::pipe().unwrap();
        assert_eq!(Ran::of(scratch.command(line).stdout(closed)).exits(0).stderr, "");
    }
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    Ran::of(scratch.command(ON_TABLE).stdout(full)).exits(1).says("cannot write standard output");
}
