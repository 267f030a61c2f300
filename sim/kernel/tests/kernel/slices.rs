//! Why and where a slice stops, in both interpreters.

use dovetail_model::{Region, Stop};

use crate::support::{BOTH, Machine, launch, launch_on, program};

const SOURCE: &str = "
kernel void plain(global int* flag) { while (flag[1] == 0) {} flag[0] = 7; }
kernel void with_volatile(volatile global int* flag) { while (flag[1] == 0) {} flag[0] = 7; }
kernel void with_add(global int* flag) { while (atomic_add(flag + 1, 0) == 0) {} flag[0] = 7; }
kernel void with_exchange(global int* flag) { while (atomic_cmpxchg(flag + 1, 1, 1) != 1) {} flag[0] = 7; }
kernel void one_for_all(volatile global int* flag) {
  if (get_local_id(0) == 35) while (flag[1] == 0) {}
  barrier(CLK_GLOBAL_MEM_FENCE);
  flag[0] = 7;
}
kernel void with_barriers(volatile global int* flag) {
  local int seen;
  do {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) seen = flag[1];
    barrier(CLK_LOCAL_MEM_FENCE);
  } while (!seen);
  flag[0] = 7;
}
kernel void endless(global int* out) { for (int x = out[0]; x != 1; x *= 2) {} }
kernel void two_flags(volatile global int* flags) { while (flags[0] + flags[2] == 0) {} }
kernel void publish(global int* flag, global int* out) { out[0] = 1; flag[0] = 2; flag[1] = flag[2]; }
kernel void long_sum(global int* out) {
  int sum = 0;
  for (int i = 0; i < 50 * get_local_id(0); i++) sum += i * i;
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[get_local_id(0)] = sum;
}";

#[test]
fn every_kind_of_spin_parks_without_writing_and_goes_on_once_its_flag_is_set() {
    for executor in BOTH {
        let program = program(SOURCE, "");
        for kernel in
            ["plain", "with_volatile", "with_add", "with_exchange", "one_for_all", "with_barriers"]
        {
            let mut machine = Machine::default();
            let flag = machine.ints(&[0, 0]);
            let (work, version) = (
                launch_on(executor, &program, kernel, (1, 64), &[flag]),
                machine.memory[flag.buffer].version(),
            );
            assert!(work.shape().buffers[0].polled, "{kernel}");
            let Stop::Parked(paused, spin) = machine.start(&*work, 0) else {
                panic!("{kernel} does not park")
            };
            assert_eq!(
                (spin.polled, spin.plain),
                (vec![Region { start: 4, len: 4, ..flag }], kernel == "plain")
            );
            let Stop::Parked(paused, _) = machine.resume(paused) else {
                panic!("{kernel} does not park again")
            };
            assert_eq!(machine.memory[flag.buffer].version(), version, "{kernel}");
            machine.write(flag, 1, 1);
            assert!(matches!(machine.resume(paused), Stop::Done), "{kernel}");
            assert_eq!(machine.read(flag), [7, 1]);
        }
    }
}

#[test]
fn a_loop_that_polls_nothing_is_endless() {
    for executor in BOTH {
        let mut machine = Machine::default();
        let work =
            launch_on(executor, &program(SOURCE, ""), "endless", (1, 4), &[machine.ints(&[6])]);
        let Stop::Parked(paused, spin) = machine.start(&*work, 0) else {
            panic!("it does not park")
        };
        assert_eq!(
            (spin.polled, paused.position()),
            (vec![], "work-item 0 at test.cl:20".to_owned())
        );
    }
}

#[test]
fn a_slice_stops_before_each_access_to_a_watched_buffer() {
    for executor in BOTH {
        let mut machine = Machine::default();
        let (flag, out) = (machine.ints(&[0, 0, 5]), machine.ints(&[0]));
        machine.memory[flag.buffer].watched = true;
        let mut stop = machine
            .start(&*launch_on(executor, &program(SOURCE, ""), "publish", (1, 1), &[flag, out]), 0);
        for expected in [[0, 0, 5], [2, 0, 5], [2, 0, 5]] {
            let Stop::Shared(paused) = stop else { panic!("it does not stop") };
            assert_eq!((machine.read(flag), machine.read(out)), (expected.to_vec(), vec![1]));
            stop = machine.resume(paused);
        }
        assert!(matches!(stop, Stop::Done) && machine.read(flag) == [2, 5, 5]);
    }
}

#[test]
fn a_write_between_two_polls_of_one_turn_is_never_missed() {
    for executor in BOTH {
        for stops_before_the_write in 0..4 {
            let mut machine = Machine::default();
            let flags = machine.ints(&[0; 3]);
            machine.memory[flags.buffer].watched = true;
            let mut stop = machine.start(
                &*launch_on(executor, &program(SOURCE, ""), "two_flags", (1, 1), &[flags]),
                0,
            );
            for stops in 0.. {
                machine.write(flags, 0, (stops >= stops_before_the_write).into());
                let Stop::Shared(paused) = stop else { break };
                stop = machine.resume(paused);
                assert!(!matches!(stop, Stop::Parked(..)), "parked with its flag set");
            }
        }
    }
}

#[test]
fn results_and_counters_do_not_depend_on_the_length_of_slices() {
    for executor in BOTH {
        let run = |slice_instructions| {
            let mut machine = Machine { slice_instructions, ..Machine::default() };
            let out = machine.ints(&[0; 40]);
            let work = launch_on(executor, &program(SOURCE, ""), "long_sum", (1, 40), &[out]);
            assert_eq!(
                matches!(machine.start(&*work, 0), Stop::Spent(_)),
                slice_instructions.is_some()
            );
            machine.counters = Default::default();
            machine.run(&*work).unwrap();
            (machine.read(out), machine.counters)
        };
        let whole = run(None);
        assert_eq!(whole.0[1], 49 * 50 * 99 / 6);
        [1, 7, 1000].into_iter().for_each(|length| assert_eq!(run(Some(length)), whole));
    }
}

#[test]
fn a_group_that_runs_from_a_tape_gives_what_it_gives_alone() {
    let source = "kernel void reduce(global const int* in, global int* out) {
      local int sums[64];
      int id = get_local_id(0);
      sums[id] = get_group_id(0) % 7 == 6 && id > 40 ? 0 : in[get_global_id(0)];
      for (int half_size = get_local_size(0) / 2; half_size > 0; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < half_size) sums[id] += sums[id + half_size] + sums[id * id % 64 | 32];
      }
      if (id == 0) out[get_group_id(0)] = sums[0];
    }";
    let run = |alone: bool| {
        let (mut machine, shared) = (Machine::default(), program(source, ""));
        let buffers = [machine.ints(&(0..64 * 30).collect::<Vec<_>>()), machine.ints(&[0; 30])];
        let mut work = launch(&shared, "reduce", (30, 64), &buffers);
        for group in 0..30 {
            if alone {
                work = launch(&program(source, ""), "reduce", (30, 64), &buffers);
            }
            assert!(matches!(machine.start(&*work, group), Stop::Done));
        }
        let work = launch(&shared, "reduce", (31, 64), &buffers);
        let fault = machine.run(&*work).unwrap_err().message;
        assert!(fault.contains("work-item 1920 at test.cl:4"), "{fault}");
        (
            machine.read(buffers[1]),
            machine.footprint,
            machine.counters.local_passes,
            machine.counters.path_barriers,
        )
    };
    assert_eq!(run(false), run(true));
}
