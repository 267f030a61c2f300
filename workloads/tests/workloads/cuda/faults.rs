//! The faults of a kernel, and the accesses out of bounds that only warn.

use dovetail_model::OutOfBounds;
use dovetail_testing::{Scratch, holds};

use super::{EXECUTORS, with_kernels};

const KERNELS: &str = "#include <cassert>
__global__ void shift(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x + 1] + 100; }
__global__ void insist(int* a) { assert(a[threadIdx.x] < 3); }
__global__ void spill(int* a) { __shared__ int own[4]; own[a[threadIdx.x] * 100] = 1; __syncthreads(); a[0] = own[0]; }
";

fn launching(launch: &str) -> Scratch {
    let buffers = r#"let a = buffer("a", "i32", [0, 1, 2, 3]); let b = zeros("b", "i32", 5);"#;
    with_kernels(
        KERNELS,
        &format!("{buffers} let shift = p.kernel(\"shift\").with_executor(executor); {launch}"),
    )
}

#[test]
fn a_fault_names_the_block_the_thread_and_the_line() {
    for (launch, status, parts) in [
        (
            "q.launch_grid(shift, 1, 4, [a, b]);",
            "out-of-bounds",
            ["block 0, thread 3 at k.cu:2", "--out-of-bounds warn"],
        ),
        (
            "q.launch_grid(shift, 1, 1, [0x7f00_0000_0000, b]);",
            "out-of-bounds",
            ["k.cu:2", "the host's address 0x7f0000000004"],
        ),
        (
            "let at = a.address; a.release(); q.launch_grid(shift, 1, 1, [at, b]);",
            "out-of-bounds",
            ["k.cu:2", "freed"],
        ),
        (
            r#"q.launch_grid(p.kernel("spill"), 1, 4, [a]);"#,
            "out-of-bounds",
            ["k.cu:4", "shared memory"],
        ),
        (
            r#"q.launch_grid(p.kernel("insist"), 1, 4, [a]);"#,
            "assertion-failed",
            ["thread 3", "`a[threadIdx.x] < 3`"],
        ),
    ] {
        holds(&launching(launch).run("k.rhai").fault(status), &parts);
    }
}

#[test]
fn with_warn_a_read_gives_zero_and_a_write_is_dropped() {
    let scratch = launching(r#"out_of_bounds("warn"); q.launch_grid(shift, 1, 7, [a, b]);"#);
    for executor in 0..EXECUTORS.len() {
        let run = scratch.run(&format!("k.rhai:executor={executor}")).passes();
        assert_eq!(run.buffer::<i32>("b"), [101, 102, 103, 100, 100]);
        let notes = run.notes.join("\n");
        holds(
            &notes,
            &["4 reads out of bounds gave 0", "thread 3", "2 writes out of bounds were dropped"],
        );
    }
    let replayed = scratch.run("k.rhai").replay(true).passes();
    holds(&replayed.reference.notes.concat(), &["4 reads"]);
}

#[test]
fn the_run_overrules_the_script_and_a_null_pointer_faults_in_any_case() {
    let fault = |launch, given| {
        let scratch = launching(launch);
        let mut run = scratch.run("k.rhai");
        run.options.out_of_bounds = Some(given);
        run.fault("out-of-bounds")
    };
    holds(
        &fault(r#"out_of_bounds("warn"); q.launch_grid(shift, 1, 4, [a, b]);"#, OutOfBounds::Fault),
        &["byte 16"],
    );
    holds(&fault("q.launch_grid(shift, 1, 4, [(), b]);", OutOfBounds::Warn), &["null pointer"]);
}

#[test]
fn an_opencl_vector_keeps_the_components_that_are_inside() {
    let kernel = "kernel void k(global int* a, global int* b) { vstore4(vload4(get_group_id(0), a) + 1, get_group_id(0), b); }";
    let script = r#"q.launch(program.kernel("k"), [2], [1], [buffer("a", "i32", [1, 2, 3, 4, 5, 6]), zeros("b", "i32", 7)]);"#;
    let scratch = Scratch::with_kernel("", kernel, script);
    let mut run = scratch.run("k.rhai").policy("dag:deps=static");
    run.options.out_of_bounds = Some(OutOfBounds::Warn);
    assert_eq!(run.passes().buffer::<i32>("b"), [2, 3, 4, 5, 6, 7, 1]);
}
