//! Groups that run ahead on other threads leave what one thread leaves.

use std::sync::Arc;

use dovetail_kernel::{Accelerator, Accelerators, Argument, Executor, Kernel};
use dovetail_model::{NdRange, Region, Threads, Work};

use crate::support::{Machine, Random, program};

const SOURCE: &str = "
int churn(int x) { for (int i = 0; i < 400; i++) x = x * 1103515245 + (x >> 7) + i; return x; }
kernel void apart(global const int* in, global int* out) { out[get_global_id(0)] = churn(in[get_global_id(0)]); }
kernel void in_place(global const int* in, global int* out) {
  int i = get_global_id(0);
  for (int turn = 0; turn < in[3]; turn++) out[i ^ turn] += churn(out[i ^ turn] + turn);
  if (i % 64 == 0) printf(\"%d \", out[i + 5]);
}
kernel void racing(global const int* in, global int* out) {
  int i = get_global_id(0);
  out[i] = churn(i % 1280 < 1216 ? i : out[i - 64]);
}
kernel void counting(global const int* in, global int* out) {
  int x = churn(in[get_global_id(0)]);
  atomic_add(out + (x & 15), x);
  atomic_max(out + (x & 31), x);
}
kernel void drawing(global const int* in, global int* out) {
  int i = get_global_id(0), x = churn(in[i]);
  out[i | 1] = i % 640 ? x : atomic_inc(out);
}
kernel void overlapping(global const int* in, global int* out) {
  int i = get_global_id(0);
  out[i % 6400] = churn(in[i] + out[6400 + i % 6400]);
}
kernel void overrunning(global const int* in, global int* out) { out[get_global_id(0) * 3] = churn(in[get_global_id(0)]); }";

const KERNELS: [&str; 7] =
    ["apart", "in_place", "racing", "counting", "drawing", "overlapping", "overrunning"];

fn bind(kernel: &Kernel, buffers: [Region; 2]) -> Arc<dyn Work> {
    kernel.bind(NdRange::linear(200, 64), &buffers.map(Argument::Buffer), None).unwrap()
}

/// Repeats `run` on several threads until a helper has served `kernel`, which is a matter of timing.
/// Each time it must give what it gives on one.
fn until_helped<T: PartialEq>(kernel: &Kernel, run: impl Fn(usize) -> T) {
    let alone = run(1);
    for round in 0..500 {
        assert!(run(2 + round % 2) == alone, "{kernel:?}");
        if kernel.accelerators_used().contains(Accelerator::Threads) {
            return;
        }
    }
    panic!("no helper's group of {kernel:?} was ever committed");
}

#[test]
fn the_number_of_jobs_changes_nothing() {
    let program = program(SOURCE, "");
    for kernel in KERNELS.map(|name| program.kernel(name).unwrap()) {
        until_helped(&kernel, |jobs| {
            let mut machine = Machine { threads: Threads::new(jobs), ..Machine::default() };
            let numbers: Vec<i32> = (0..64 * 200).collect();
            let buffers = [(); 2].map(|()| machine.ints(&numbers));
            let result = machine.run(&*bind(&kernel, buffers));
            (result, machine.read(buffers[1]), machine.counters, machine.footprint, machine.printed)
        });
    }
}

#[test]
fn helpers_give_what_the_reference_gives_and_can_be_switched_off() {
    let program = program(&SOURCE.replace("400", "40"), "");
    for kernel in KERNELS.map(|name| program.kernel(name).unwrap()) {
        let run = |kernel: &Kernel, jobs| {
            let mut machine = Machine { threads: Threads::new(jobs), ..Machine::default() };
            let numbers: Vec<i32> = (0..64 * 200).collect();
            let buffers = [(); 2].map(|()| machine.ints(&numbers));
            (
                machine.run(&*bind(kernel, buffers)).map(|()| machine.counters),
                machine.read(buffers[1]),
            )
        };
        let without = Executor::Fast(Accelerators::ALL.without(Accelerator::Threads));
        let [reference, unhelped] =
            [Executor::Reference, without].map(|it| kernel.with_executor(it));
        let expected = run(&reference, 1);
        until_helped(&kernel, |jobs| assert!(run(&kernel, jobs) == expected, "{kernel:?}"));
        assert!(run(&unhelped, 3) == expected, "{kernel:?}");
        assert!(!unhelped.accelerators_used().contains(Accelerator::Threads));
    }
}

#[test]
fn what_ran_ahead_shows_only_when_it_starts_and_sees_the_memory_of_that_time() {
    let kernel = program(SOURCE, "").kernel("apart").unwrap();
    until_helped(&kernel, |jobs| {
        let mut machine = Machine {
            threads: Threads::new(jobs),
            upcoming: (1..200).collect(),
            ..Machine::default()
        };
        let [input, out] = [(); 2].map(|()| machine.ints(&[0; 64 * 200]));
        let work = bind(&kernel, [input, out]);
        (0..10).for_each(|group| drop(machine.start(&*work, group)));
        // Lets the helper get to the end of the launch.
        std::thread::sleep(std::time::Duration::from_millis(20));
        (10..100).for_each(|group| drop(machine.start(&*work, group)));
        assert!(machine.read(out)[6400..].iter().all(|value| *value == 0));
        machine.write(input, 6401, 1);
        machine.start(&*work, 100);
        let result = machine.read(out);
        assert!(result[6400] == result[0] && result[6401] != result[0]);
    });
}

#[test]
fn a_launch_does_not_see_what_helpers_ran_ahead_for_another() {
    let kernel = program(SOURCE, "").kernel("in_place").unwrap();
    until_helped(&kernel, |jobs| {
        let mut machine = Machine { threads: Threads::new(jobs), ..Machine::default() };
        let numbers: Vec<i32> = (0..64 * 200).collect();
        let buffers = [(); 2].map(|()| machine.ints(&numbers));
        let launches = [(); 2].map(|()| bind(&kernel, buffers));
        for (which, groups) in [(0, 0..10), (1, 0..10), (1, 10..200), (0, 10..200)] {
            for group in groups {
                machine.upcoming = (group + 1..200).collect();
                machine.start(&*launches[which], group);
            }
            // Lets the helper get to the end of the launch.
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        (machine.read(buffers[1]), machine.printed)
    });
}

#[test]
fn launches_in_any_interleaving_and_the_hosts_writes_give_what_one_thread_gives() {
    const GROUPS: u32 = 200;
    let program = program(SOURCE, "");
    let kernels = KERNELS.map(|name| program.kernel(name).unwrap());
    let run = |seed, jobs| {
        let (mut random, threads) = (Random(seed), Threads::new(jobs));
        let mut machine = Machine { threads, ..Machine::default() };
        let numbers: Vec<i32> = (0..64 * GROUPS as i32).collect();
        let buffers = [(); 3].map(|()| machine.ints(&numbers));
        let mut launches = Vec::new();
        for _ in 0..8 {
            // `in_place` takes its number of turns from its input, so that buffer is never written.
            let (kernel, out) = (&kernels[random.below(6)], 1 + random.below(2));
            let input = if kernel.info().name == "in_place" { 0 } else { random.below(3) };
            let work = bind(kernel, [buffers[input], buffers[out]]);
            launches.push((work, (0..GROUPS).collect::<Vec<_>>()));
        }
        while !launches.is_empty() {
            let chosen = random.below(launches.len().min(2 + seed as usize % 7));
            let (work, left) = &mut launches[chosen];
            let window = [1, 1, 5, 200][random.below(4)];
            for _ in 0..random.below([150, 12][seed as usize / 2 % 2]).min(left.len()) {
                let group = left.remove(random.below(window.min(left.len())));
                machine.upcoming.clone_from(left);
                machine.start(&**work, group);
            }
            launches.retain(|(_, left)| !left.is_empty());
            if random.below([3, 30][seed as usize / 2 % 2]) == 0 {
                machine.write(buffers[1 + random.below(2)], random.below(numbers.len()), -1);
            }
        }
        (buffers.map(|it| machine.read(it)), machine.counters, machine.footprint, machine.printed)
    };
    for seed in 0..16 {
        assert!(run(seed, 1) == run(seed, 2 + seed as usize % 2), "seed {seed}");
    }
    assert!(kernels.iter().any(|it| it.accelerators_used().contains(Accelerator::Threads)));
}
