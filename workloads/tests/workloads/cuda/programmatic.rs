//! Programmatic launches, whose triggers and waits take effect where they stand.

use dovetail_engine::Comparison;
use dovetail_testing::{Finished, Scratch, holds};

use super::{EXECUTORS, with_kernels};

const KERNELS: &str = "
__device__ unsigned busy(unsigned x, int turns) {
  for (int i = 0; i < turns; i++) x = x * x + 1;
  return x;
}
__global__ void step(const unsigned* in, unsigned* out, int before, int after, int trigger) {
  if (trigger == 1) cudaTriggerProgrammaticLaunchCompletion();
  unsigned x = busy(threadIdx.x, before);
  asm volatile(\"\" :: \"r\"(x));
  cudaGridDependencySynchronize();
  if (trigger == 2) cudaTriggerProgrammaticLaunchCompletion();
  unsigned own = blockIdx.x * 32 + threadIdx.x;
  out[own] = 2 * in[(own + 32) % (32 * gridDim.x)] + (busy(x, after) == 3);
}
__global__ void polls(volatile unsigned* flags, unsigned* values, unsigned step) {
  cudaTriggerProgrammaticLaunchCompletion();
  while (flags[blockIdx.x] < step) {}
  values[blockIdx.x] = values[blockIdx.x] * 10 + step + (busy(step, 400 * (1 + (step + blockIdx.x) % 2)) == 3);
  flags[blockIdx.x] = step + 1;
  if (blockIdx.x == 0) cudaGridDependencySynchronize();
}";

const CHAIN: &str = r#"let k = p.kernel("step").with_executor(executor); let blocks = param("blocks", 1);
    let x = [zeros("even", "u32", 32 * blocks), zeros("odd", "u32", 32 * blocks)];
    q.fill(x[0], 1);
    let rest = [param("before", 0), 2000, param("trigger", 1)];
    let options = #{ programmatic: param("programmatic", true) };
    for at in 0..4 { q.launch_grid(k, [blocks], [32], [x[at % 2], x[1 - at % 2]] + rest, options); }"#;

/// A launch takes 1,000 ns, of which 600 follow the end of the launch before. Nothing else costs anything.
const DEVICE: &str =
    "h100:units=2,enqueue_ns=0,group_ns=0,dispatch_ns=0,launch_ns=1000,prelaunch_ns=600";

fn chain(scratch: &Scratch, keys: &str) -> Finished {
    scratch.run(&format!("k.rhai:{keys}")).policy("barrier").device(DEVICE).passes()
}

/// The start and the end of each launch.
fn times(run: &Finished) -> Vec<[f64; 2]> {
    run.schedule.launches().iter().map(|launch| [launch.start.ns(), launch.end.ns()]).collect()
}

/// Within what the few instructions around a trigger or a wait take.
#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 100.0, "{found} is not {expected}");
}

#[test]
fn a_launch_starts_at_the_trigger_before_it_and_goes_on_when_that_launch_is_complete() {
    let scratch = with_kernels(KERNELS, CHAIN);
    let [ordinary, none, first, waited] =
        ["programmatic=false", "trigger=0", "trigger=1", "trigger=2"]
            .map(|keys| times(&chain(&scratch, keys)));
    let work = ordinary[2][1] - ordinary[2][0];
    assert_near(ordinary[2][0], ordinary[1][1] + 1000.0);
    assert_near(none[2][0], none[1][1] + 400.0);
    assert_near(none[2][1], none[1][1] + 1000.0 + work);
    assert_near(first[2][0], first[1][0] + 400.0);
    assert_near(first[2][1], first[1][1] + 600.0 + work);
    assert_near(waited[2][0], waited[0][1] + 600.0 + 400.0);
    assert_near(waited[2][1], waited[1][1] + 600.0 + work);
}

#[test]
fn work_before_the_wait_overlaps_the_launch_before() {
    let scratch = with_kernels(KERNELS, CHAIN);
    let added = |keys: &str| {
        chain(&scratch, &format!("before=1000,{keys}")).ns() - chain(&scratch, keys).ns()
    };
    // Only the first launch has nothing to hide that work behind.
    let each = added("programmatic=false") / 4.0;
    assert!(each > 2000.0, "{each}");
    assert_near(added("programmatic=true"), each);
    let [first, second, ..] = chain(&scratch, "before=1000").groups()[..] else { unreachable!() };
    assert_near((second.wait[0] - second.start).ns(), each);
    assert_near(second.wait[1].ns(), first.end.ns() + 600.0);
}

#[test]
fn every_executor_policy_and_replay_gives_the_same() {
    let scratch = with_kernels(KERNELS, CHAIN);
    for executor in 0..EXECUTORS.len() {
        let keys = format!("executor={executor},blocks=5,before=20");
        let live = chain(&scratch, &keys);
        assert_eq!(live.buffer::<u32>("even"), [16; 160]);
        let replayed = scratch
            .run(&format!("k.rhai:{keys}"))
            .policy("barrier")
            .device(DEVICE)
            .replay(true)
            .passes();
        assert!(replayed.memory.is_none());
        assert_eq!(replayed.groups(), live.groups());
    }
    // More blocks than fit, so that those which wait compete with their producers for slots.
    let crowded =
        scratch.run("k.rhai:blocks=24").device("h100:units=2,groups_per_unit=8,enqueue_ns=0");
    for run in crowded.passes_under_every_policy() {
        assert_eq!(run.comparison, Comparison::Identical(2));
    }
}

#[test]
fn blocks_that_poll_earlier_launches_need_not_wait_for_their_ends() {
    let script = r#"let flags = zeros("flags", "u32", 2); let values = zeros("values", "u32", 2);
        for step in 0..5 { q.launch_grid(p.kernel("polls"), [2], [1], [flags, values, step], #{ programmatic: true }); }"#;
    let run = chain(&with_kernels(KERNELS, script), "executor=1");
    assert_eq!(run.buffer::<u32>("values"), [1234; 2]);
    let times = times(&run);
    assert!(
        times.windows(2).all(|pair| pair[1][0] < pair[0][1] && pair[0][1] < pair[1][1]),
        "{times:?}"
    );
}

#[test]
fn a_deadlock_names_the_blocks_that_stand_at_a_wait() {
    let script = r#"let flags = zeros("flags", "u32", 32); let values = zeros("values", "u32", 32);
        q.launch_grid(p.kernel("polls"), [1], [1], [flags, values, 1]);
        q.launch_grid(p.kernel("step"), [1], [32], [values, flags, 0, 0, 0], #{ programmatic: true });"#;
    let report = with_kernels(KERNELS, script).run("k.rhai").policy("barrier").fault("deadlock");
    holds(&report, &["1 group of launch 1 (`step` at k.rhai:4) cannot pass the wait"]);
}
