//! How captures end: with the program's crash, a signal, a limit, or a refusal.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::programs::{Captured, program};
use crate::support::{Ran, Scratch};

fn capture(flags: &str, part: &str) -> Captured {
    Captured::of(flags, &program("endings"), part)
}

#[test]
fn a_program_keeps_its_exit_code_and_its_capture() {
    for (part, code) in [("crash", 128 + 6), ("sudden", 7)] {
        let captured = capture("", part);
        assert_eq!((captured.ran.code, captured.matches()), (Some(code), 6));
    }
}

#[test]
fn a_signal_reaches_the_program_and_the_capture_is_written() {
    let scratch = Scratch::new();
    let mut command =
        scratch.command(&format!("capture --out out -- {} sleepy", program("endings")));
    let mut sim = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert_eq!(
        BufReader::new(sim.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap(),
        "asleep"
    );
    let ran = Ran::of(Command::new("sh").args(["-c", &format!("kill -TERM {}", sim.id())]));
    assert_eq!(sim.wait().unwrap().code(), Some(128 + 15));
    assert_eq!(Captured { ran, scratch }.matches(), 6);
}

#[test]
fn all_processes_are_captured() {
    assert_eq!(capture("", "forks").passes("forks").matches(), 4 * 6);
    let twice = format!("'\"$0\" steps && \"$0\" steps' {}", program("endings"));
    assert_eq!(Captured::of("", "sh -c", &twice).passes("steps").matches(), 2 * 6);
}

#[test]
fn chosen_launches_start_from_the_right_contents() {
    assert_eq!(capture("--launches 2..4", "steps").passes("steps").matches(), 3);
    let late = capture("--launches 9..", "steps").passes("steps");
    late.ran.says("nothing was captured: the program ended before launch 9");
}

#[test]
fn a_program_runs_to_its_end_when_its_capture_is_cut_short() {
    let captured = capture("--limit launches=7", "steps").passes("steps");
    assert_eq!(captured.matches(), 3);
    captured.ran.says("not captured: launch 3 and all after it").says("--limit launches=N");
    capture("--limit launches=2", "long_run").passes("long_run");
}

#[test]
fn a_kernel_that_waits_for_ever_is_reported() {
    capture("", "deadlock").passes("deadlock").ran.says("deadlock at").says("`await`");
}

#[test]
fn a_long_block_ends_in_the_program_and_in_its_script_unless_a_limit_stops_it() {
    let captured = capture("", "long_block");
    assert!(captured.script().contains("allow_instructions("));
    assert_eq!((captured.matches(), captured.ran.code), (1, Some(0)));
    let stopped = capture("--limit instructions=1e6", "long_block");
    stopped.ran.exits(2).says("a kernel was stopped").says("--limit instructions");
}

#[test]
fn a_reset_clears_a_fault() {
    capture("", "recovery").passes("recovery").ran.says("because the device has faulted");
}

#[test]
fn an_access_out_of_bounds_warns_unless_told_to_fault() {
    let warned = capture("", "overrun");
    assert!(warned.script().contains("out_of_bounds(\"warn\")"));
    warned.ran.exits(0).prints("cudaSuccess").says("1 write out of bounds was dropped");
    capture("--out-of-bounds fault", "overrun").ran.prints("cudaErrorIllegalAddress");
}

#[test]
fn what_dovetail_lacks_is_named() {
    capture("", "missing").passes("missing").ran.says("`cudaIpcGetMemHandle` is not supported");
    capture("", "library")
        .ran
        .exits(2)
        .says("`cublasCreate` of cuBLAS")
        .says("replace those calls");
    capture("", "driver").ran.exits(2).says("`cuInit`").says("-cudart shared");
    capture("--driver real", "steps").ran.exits(2).says("`--driver real` is for OpenCL alone");
    capture("--driver fast", "steps").ran.exits(2).says("auto, real or simulated");
}

#[test]
fn a_program_that_is_run_alone_says_how_to_run_it() {
    let scratch = Scratch::new();
    let mut alone = scratch.program("sh");
    Ran::of(alone.args(["-c", &format!("{} steps", program("endings"))]))
        .exits(1)
        .says("sim capture --out DIR --");
}

/// Programs that are linked as nvcc links them, without anything of NVIDIA's.
#[test]
fn a_program_is_served_whichever_runtime_it_was_linked_with() {
    let scratch = Scratch::new();
    scratch.write("real.c", "int cudaGetDeviceProperties(void *to, int device) { return 35; }");
    scratch.write("versions", "libcudart.so.13 { global: *; };");
    // CUDA 13 has the number of units at byte 384, and the compute capability at 360.
    let main = "#include <stdio.h>\nint cudaGetDeviceProperties(void *, int);
        int main() { int p[300], r = cudaGetDeviceProperties(p, 0); printf(\"%d %d %d\", r, p[96], p[90]); }";
    scratch.write("main.c", main);
    scratch.write(
        "static.c",
        "__attribute__((section(\".nvFatBinSegment\"))) int kernels = 1; int main() {}",
    );
    let build = "cc -shared -fPIC real.c -Wl,--version-script,versions,-soname,libcudart.so.13 -o libcudart.so.13 \
        && cc main.c libcudart.so.13 -Wl,--disable-new-dtags,-rpath,$PWD -o shared && cc static.c -o static";
    Ran::of(scratch.program("sh").args(["-c", build])).exits(0);
    for _is_installed in [true, false] {
        let ran = scratch.sim("capture --out out -- ./shared").exits(0).prints("0 132 9");
        assert!(!ran.stderr.contains("version"), "{}", ran.stderr);
        let _ = std::fs::remove_file(scratch.path("libcudart.so.13"));
    }
    scratch
        .sim("capture --out out -- ./static")
        .exits(2)
        .says("static CUDA runtime")
        .says("-cudart shared");
}
