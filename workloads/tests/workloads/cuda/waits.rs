//! Who waits for whom in a block, under CUDA's rules.

use dovetail_testing::holds;

use super::{EXECUTORS, with_kernels};

const KERNELS: &str = "
__global__ void some_have_ended(int* out) {
    __shared__ int all[96];
    int t = threadIdx.x;
    if (t >= 50) return;
    all[t] = t;
    __syncthreads();
    out[t] = all[49 - t];
}
__global__ void two_barriers(int* out) {
    __shared__ volatile int all[96];
    int t = threadIdx.x;
    if (t < 32) { out[t] = 1; __syncthreads(); out[t] += all[t + 32]; }
    else { all[t] = t; __syncthreads(); out[t] = -1; }
}
__global__ void halves_of_a_warp(int* out) {
    __shared__ volatile int all[96];
    int t = threadIdx.x;
    if (t % 2) { asm volatile(\"bar.warp.sync -1;\" ::: \"memory\"); out[t] = all[t - 1]; }
    else { all[t] = t; asm volatile(\"bar.warp.sync 0xffffffff;\" ::: \"memory\"); }
}
__global__ void lock(int* out) {
    __shared__ int taken;
    taken = 0;
    __syncthreads();
    while (atomicCAS(&taken, 0, 1)) {}
    out[0] = *(volatile int*)out + 1;
    atomicExch(&taken, 0);
    __syncthreads();
    out[threadIdx.x] = __shfl_sync(~0u, out[0], 0);
}
__global__ void timed(int* out) {
    long long start = clock64();
    while (clock64() - start < 5000) {}
    out[threadIdx.x] = 1;
}
__global__ void unmatched(int* out) {
    if (threadIdx.x % 2) out[1] = __shfl_sync(~0u, out[2], 0); else out[0] = __ballot_sync(~0u, out[3]);
}";

fn script(kernel: &str) -> String {
    format!(
        r#"q.launch_grid(p.kernel("{kernel}").with_executor(executor), 1, 96, [zeros("out", "i32", 96)]);"#
    )
}

#[track_caller]
fn gives(kernel: &str, expected: fn(i32) -> i32) {
    let scratch = with_kernels(KERNELS, &script(kernel));
    for (index, executor) in EXECUTORS.iter().enumerate() {
        let found = scratch.run(&format!("k.rhai:executor={index}")).passes().buffer::<i32>("out");
        assert_eq!(found, Vec::from_iter((0..96).map(expected)), "{executor}");
    }
}

#[test]
fn threads_that_have_ended_do_not_count() {
    gives("some_have_ended", |t| (49 - t).max(0));
}

#[test]
fn warps_may_meet_at_different_barriers() {
    gives("two_barriers", |t| if t < 32 { t + 33 } else { -1 });
}

#[test]
fn lanes_may_meet_at_different_calls_of_syncwarp() {
    gives("halves_of_a_warp", |t| (t - 1) * (t % 2));
}

#[test]
fn a_lock_within_a_warp_lets_each_thread_through() {
    gives("lock", |_| 96);
}

#[test]
fn a_wait_on_the_clock_ends_and_is_noted() {
    gives("timed", |_| 1);
    let run = with_kernels(KERNELS, &script("timed")).run("k.rhai").passes();
    holds(&run.notes.concat(), &["`timed` reads the device's clock"]);
}

#[test]
fn lanes_that_wait_at_different_exchanges_are_a_fault() {
    let scratch = with_kernels(KERNELS, &script("unmatched"));
    for executor in 0..EXECUTORS.len() {
        let message =
            scratch.run(&format!("k.rhai:executor={executor}")).fault("divergent-barrier");
        holds(&message, &["k.cu:38", "another shuffle or vote"]);
    }
}
