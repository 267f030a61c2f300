//! OpenCL programs on the simulated platform. PoCL or arithmetic by hand gives the expected values.

#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
#[path = "../cli/support.rs"]
mod support;

use support::{Ran, Scratch, repository};

/// A folder with the program `name`.c, built as `host`.
fn with_program(name: &str) -> Scratch {
    let (scratch, source) =
        (Scratch::new(), repository(&format!("sim/cli/tests/platform/{name}.c")));
    Ran::of(scratch.program("cc").arg(source).args(["-o", "host", "-lOpenCL", "-ldl", "-pthread"]))
        .exits(0);
    scratch
}

fn simulated(scratch: &Scratch, options: &str, mode: &str) -> Ran {
    scratch.sim(&format!("capture --driver simulated --out out {options} -- ./host {mode}"))
}

fn on_pocl(scratch: &Scratch, mode: &str) -> String {
    Ran::of(scratch.program(scratch.path("host")).arg(mode)).exits(0).stdout
}

/// Runs the capture, which must give what the program read.
#[track_caller]
fn replays(scratch: &Scratch, options: &str, launches: u32) {
    let report = scratch.report(&format!("--workload out/workload.rhai {options}"));
    assert_eq!(report["driver_match"], true, "{report}\n{}", scratch.read("out/workload.rhai"));
    assert_eq!(report["launches"], launches);
}

#[test]
fn transfers_maps_and_images_give_what_pocl_gives() {
    let scratch = with_program("memory");
    assert_eq!(simulated(&scratch, "", "").exits(0).stdout, on_pocl(&scratch, ""));
    replays(&scratch, "", 5);
}

#[test]
fn events_order_the_commands_of_all_threads_and_processes() {
    let scratch = with_program("events");
    simulated(&scratch, "--device h100:link_ns=500,to_device_gbps=2", "").exits(0);
    replays(&scratch, "", 15);
}

#[test]
fn programs_are_linked_and_their_binaries_serve_a_later_run() {
    let scratch = with_program("programs");
    for (mode, launches) in [("forms", 2), ("cached", 1)] {
        simulated(&scratch, "", mode).exits(0);
        replays(&scratch, "", launches);
    }
}

#[test]
fn kernels_print_keep_variables_and_enqueue() {
    let scratch = with_program("programs");
    assert_eq!(
        simulated(&scratch, "", "language").exits(0).stdout,
        "call 41\nbetween\ncall 42\ncall 43\n"
    );
    replays(&scratch, "", 6);
}

#[test]
fn parameters_are_described_as_pocl_describes_them() {
    let scratch = with_program("programs");
    let ran = simulated(&scratch, "", "declarations").exits(0).says("reqd_work_group_size(2,3,1)");
    assert_eq!(ran.stdout, on_pocl(&scratch, "declarations"));
}

#[test]
fn a_program_that_takes_the_devices_limits_runs_on_that_device() {
    let (scratch, device) =
        (with_program("device"), "--device h100:units=3,items_per_group=96,local_bytes=4096");
    let ran =
        simulated(&scratch, device, "limits").exits(0).prints("3 units, 96 items, 4096 bytes");
    ran.says("a group needs 4097 bytes of local memory").says("must have 1 to 96 work-items");
    replays(&scratch, device, 1);
    assert_eq!(simulated(&scratch, "", "sizes").exits(0).stdout, on_pocl(&scratch, "sizes"));
}

#[test]
fn any_loader_finds_it_and_no_driver_is_needed() {
    let scratch = with_program("device");
    let system = Ran::of(scratch.program("cc").arg("-print-file-name=libOpenCL.so.1")).stdout;
    std::fs::copy(system.trim(), scratch.path("libOpenCL-own.so")).unwrap();
    for loader in ["libOpenCL.so", "./libOpenCL-own.so"] {
        assert_eq!(simulated(&scratch, "", loader).exits(0).stdout, "Dovetail\n");
    }
    scratch.write("no-vendors/none", "");
    let mut automatic = scratch.command("capture --out out -- ./host limits");
    Ran::of(automatic.env("OCL_ICD_VENDORS", scratch.path("no-vendors")))
        .exits(0)
        .prints("132 units");
    replays(&scratch, "", 1);
}

#[test]
fn errors_have_their_codes_and_what_is_lacking_is_named() {
    let scratch = with_program("errors");
    let ran = simulated(&scratch, "", "codes").exits(0).says("does not divide the global size [8]");
    ran.says("no shared virtual memory")
        .says("no pipes")
        .says("clCreateImage3D gave CL_INVALID_OPERATION");
    simulated(&scratch, "", "unsupported")
        .exits(2)
        .says("program.cl:1")
        .says("the recursive call of `f`");
}

#[test]
fn an_access_out_of_bounds_warns_or_faults() {
    let scratch = with_program("errors");
    simulated(&scratch, "", "stray").exits(0).prints("finish gave 0").says("step_on");
    replays(&scratch, "", 1);
    simulated(&scratch, "--out-of-bounds fault", "stray").prints("finish gave -5").says("step_on");
}

#[test]
fn random_calls_get_an_answer_and_a_faithful_capture() {
    let scratch = with_program("random");
    let ran = simulated(&scratch, "", "1").exits(0);
    assert_eq!(scratch.report("--workload out/workload.rhai")["driver_match"], true);
    assert!(
        ran.stdout.lines().filter(|line| !line.ends_with(" 0")).count() >= 19,
        "{}",
        ran.stdout
    );
}
