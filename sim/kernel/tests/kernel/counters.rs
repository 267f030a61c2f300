//! Footprints, counters and the flags of arguments, against arithmetic by hand.

use dovetail_kernel::{Argument, Program};
use dovetail_model::{AccessKind, Class, Counters, NdRange, Region};

use crate::comparison::Launch;
use crate::support::{Machine, launch, program};

const SOURCE: &str = "#define ID get_local_id(0)
kernel void strided(global const int* in, global int* out) { out[ID] = in[ID * in[0]]; }
kernel void shifted(global const int* in, global int* out) { out[ID] = in[ID + 1]; }
kernel void wide(global const int4* in, global int4* out) { out[ID] = in[ID]; }
kernel void one_field(global const int4* in, global int* out) { if (ID < 2) out[ID] = in[ID].z; }
kernel void gather(global const int* in, global int* out) { out[ID] = in[ID * ID % 7 * 40]; }
kernel void banks(global const int* in, global int* out) {
  local int tile[2048];
  tile[ID * in[0]] = 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[ID] = tile[5];
}
kernel void local_first(global const int* in, global int* out) {
  local int tile[65];
  tile[ID + 1] = ID;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[ID] = tile[5];
}
kernel void atomics(global int* in, global int* out) {
  atomic_add(in + ID % 2, 1);
  out[ID] = atomic_add(in + 8, 1);
  atomic_xchg(in + 16, 1);
}
kernel void few_private_stores(global const int* in, global int* out) {
  int own[64];
  if (ID < 9) { own[in[0]] = ID; out[ID] = own[in[1]]; }
}
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
kernel void wide_sum(global const int* in, global long* out) {
  local long sum;
  if (ID == 0) sum = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atom_add(&sum, (long)(ID < in[0]) * 5);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[ID] = sum;
}
kernel void divide(global const int* in, global double* out) {
  out[ID] = (ID == in[0] || ID == in[0] + 1 ? 0.0 : 3.0) / (ID + 1.0);
}
kernel void one_busy_warp(global const int* in, global float* out) {
  float x = ID;
  if (ID == 40) for (int i = 0; i < in[0]; i++) x = x * x + 1;
  out[ID] = x;
}
kernel void flags(global int* read, global int* written, global int* unused, global int* bound,
                  volatile global int* watched, global int* awaited, volatile global int* retried) {
  for (int i = 0; i < *bound; i++) written[i] = read[i] + *watched;
  while (!*awaited) {}
  int old;
  do old = *retried; while (atomic_cmpxchg(retried, old, old * 3) != old);
}
kernel void through_memory(global int* first, global int* second, global int* index) {
  global int* both[2] = {first, second};
  *both[*index] = 1;
}
";

fn kernels() -> Program {
    program(SOURCE, "")
}

/// Runs one group of two warps, with `first` at the start of the input.
fn run(kernel: &str, first: i32) -> (Machine, Region, Region) {
    let mut machine = Machine::default();
    let (input, out) = (machine.ints(&[first; 4096]), machine.ints(&[0; 256]));
    let (kernel, arguments) =
        (kernels().kernel(kernel).unwrap(), [input, out].map(Argument::Buffer));
    Launch::new(&kernel, NdRange::linear(1, 64), &arguments).run_everywhere(&mut machine).unwrap();
    (machine, input, out)
}

fn counters(kernel: &str, first: i32) -> Counters {
    run(kernel, first).0.counters
}

#[test]
fn a_local_access_of_the_same_shape_does_not_change_a_global_ones_sectors() {
    assert_eq!(counters("local_first", 0).sectors_stored, 2 * 4);
}

#[test]
fn sectors_lines_and_passes_follow_the_stride() {
    // Each warp also reads `in[0]`, and stores one line of four sectors.
    for (stride, sectors, lines, passes) in
        [(0, 1, 1, 1), (1, 4, 1, 1), (2, 8, 2, 2), (8, 32, 8, 8), (33, 32, 32, 1)]
    {
        let got = counters("strided", stride);
        let expected = [2 * (sectors + 1), 8, 2 * (lines + 2), 2, 2 * (passes + 2)];
        assert_eq!(
            [
                got.sectors_loaded,
                got.sectors_stored,
                got.lines,
                got.lines_stored,
                got.global_passes
            ],
            expected
        );
    }
    let shifted = counters("shifted", 0);
    assert_eq!([shifted.sectors_loaded, shifted.lines], [2 * 5, 2 * (2 + 1)]);
}

#[test]
fn a_vector_access_is_one_instruction() {
    let got = counters("wide", 0);
    assert_eq!([got.of(Class::GlobalLoad), got.of(Class::GlobalStore)], [2, 2]);
    assert_eq!([got.sectors_loaded, got.sectors_stored, got.global_passes], [32, 32, 16]);
}

#[test]
fn footprints_are_exact_to_the_byte_and_name_their_lines() {
    let (machine, input, out) = run("one_field", 0);
    assert!(machine.touched(input, AccessKind::Read).into_iter().eq((8..12).chain(24..28)));
    assert!(machine.touched(out, AccessKind::Write).into_iter().eq(0..8));
    assert!(machine.footprint.iter().all(|access| access.line == 5));

    // The squares modulo 7 are 0, 1, 2 and 4.
    let (machine, input, _) = run("gather", 0);
    let expected = [0, 160, 320, 640].into_iter().flat_map(|start| start..start + 4);
    assert!(machine.touched(input, AccessKind::Read).into_iter().eq(expected));
    assert_eq!(machine.counters.sectors_loaded, 2 * 4);
}

#[test]
fn a_sub_buffer_bounds_accesses_and_shifts_the_footprint() {
    let mut machine = Machine::default();
    let (whole, out) = (machine.ints(&[0; 100]), machine.ints(&[0; 8]));
    let part = Region { start: 128, len: 20, ..whole };
    machine.run(&*launch(&kernels(), "shifted", (1, 4), &[part, out])).unwrap();
    assert!(machine.touched(whole, AccessKind::Read).into_iter().eq(132..148));
    let fault = machine.run(&*launch(&kernels(), "shifted", (1, 5), &[part, out])).unwrap_err();
    assert!(fault.message.contains("byte 20 of its part of the buffer `b0`"), "{fault}");
}

#[test]
fn bank_conflicts_multiply_passes_and_a_broadcast_does_not() {
    for (stride, passes) in [(1, 1), (2, 2), (3, 1), (32, 32)] {
        let got = counters("banks", stride);
        assert_eq!(
            [got.local_passes, got.local_accesses, got.path_barriers],
            [2 * (passes + 1), 4, 1]
        );
    }
}

#[test]
fn an_atomic_is_an_update_only_if_nothing_sees_its_order() {
    let (machine, input, _) = run("atomics", 0);
    let touched = |kind| machine.touched(input, kind).into_iter();
    assert!(touched(AccessKind::Update).eq(0..8));
    assert!(touched(AccessKind::Exchange).eq(32..36));
    assert!(touched(AccessKind::Write).eq(64..68));
    let got = machine.counters;
    assert_eq!(
        [got.global_atomics, got.sectors_updated, got.global_atomic_passes],
        [3 * 64, 3 * 2, 2 * (16 + 1 + 32)]
    );
}

#[test]
fn a_private_store_writes_a_sector_for_each_eight_lanes_that_take_part() {
    assert_eq!(counters("few_private_stores", 3).private_sectors_stored, 2);
}

#[test]
fn a_wide_local_sum_retries_for_each_lane_and_each_warp_that_adds_something() {
    let tries = [32, 64].map(|adding| counters("wide_sum", adding).local_atomic_tries);
    assert_eq!(tries, [2 * 32, 2 * 32 * 2]);
}

#[test]
fn a_warp_takes_the_slow_path_of_a_division_once_if_any_lane_has_a_zero() {
    let [none, one, both] = [99, 4, 31].map(|at| counters("divide", at).slow_path_instructions);
    assert!(one > 0);
    assert_eq!([none, both], [0, 2 * one]);
}

#[test]
fn only_active_warps_issue_and_the_busiest_makes_the_path() {
    let (short, long) = (counters("one_busy_warp", 100), counters("one_busy_warp", 1100));
    assert_eq!(long.of(Class::Float) - short.of(Class::Float), 1000);
    let more = long.instructions() - short.instructions();
    for grown in [
        long.path_instructions - short.path_instructions,
        long.item_instructions - short.item_instructions,
    ] {
        assert!(grown.abs_diff(more) <= 2, "{grown} against {more}");
    }
}

fn flags(kernel: &str) -> Vec<[bool; 3]> {
    let (kernel, mut machine) = (kernels().kernel(kernel).unwrap(), Machine::default());
    let arguments: Vec<_> =
        kernel.parameters().iter().map(|_| Argument::Buffer(machine.ints(&[0]))).collect();
    let work = kernel.bind(NdRange::linear(1, 1), &arguments, None).unwrap();
    work.shape().buffers.iter().map(|it| [it.read, it.written, it.polled]).collect()
}

#[test]
fn arguments_are_flagged_as_read_written_and_polled() {
    let [read, written, unused] = [[true, false, false], [false, true, false], [false; 3]];
    let (polled, updated) = ([true, false, true], [true, true, false]);
    assert_eq!(flags("flags"), [read, written, unused, read, polled, polled, updated]);
    assert_eq!(flags("through_memory"), [written, written, read]);
}

#[test]
fn a_kernel_compiled_for_less_than_it_uses_overruns() {
    let source =
        "kernel void k(local int* tile, constant int* table) { tile[get_local_id(0)] = table[3]; }";
    let mut machine = Machine::default();
    let arguments = [Argument::Local(32), Argument::Buffer(machine.ints(&[0; 4]))];
    let work = program(source, "")
        .kernel("k")
        .unwrap()
        .bind(NdRange::linear(1, 8), &arguments, None)
        .unwrap();
    assert_eq!(work.compiled_for(&[64, 16]).shape().local_bytes(), 64);
    machine.run(&*work.compiled_for(&[64, 64])).unwrap();
    assert!(
        machine
            .run(&*work.compiled_for(&[28, 16]))
            .unwrap_err()
            .message
            .contains("the local argument `tile`")
    );
    assert!(machine.run(&*work.compiled_for(&[32, 12])).unwrap_err().message.contains("byte 12"));
}

#[test]
fn a_loop_that_work_items_leave_one_by_one_counts_each_turn() {
    let source =
        "kernel void rows(global const int* lengths, global const int* in, global long* out) {
      int id = get_local_id(0), end = id * 100 + lengths[id], last = -1;
      long sum = 0;
      for (int j = id * 100; j < end; j++) sum += (long)in[j] << 30, last = j + 1;
      out[id] = sum + last;
    }";
    let (program, lengths) =
        (program(source, ""), (0..70).map(|id| id * id % 13 * (id % 8)).collect::<Vec<i32>>());
    for slice_instructions in [None, Some(1), Some(50)] {
        let mut machine = Machine { slice_instructions, ..Machine::default() };
        let buffers = [
            machine.ints(&lengths),
            machine.ints(&(0..7000).collect::<Vec<_>>()),
            machine.ints(&[0; 140]),
        ];
        machine.run(&*launch(&program, "rows", (1, 70), &buffers)).unwrap();
        let rows =
            || (0i64..).zip(&lengths).map(|(id, length)| id * 100..id * 100 + i64::from(*length));
        let expected: Vec<i64> = rows()
            .map(|row| (row.clone().sum::<i64>() << 30) + row.last().map_or(-1, |last| last + 1))
            .collect();
        assert_eq!(machine.memory.read(buffers[2]), bytemuck::cast_slice::<_, u8>(&expected));
        let bytes = rows().flat_map(|row| row.start as u32 * 4..row.end as u32 * 4);
        assert!(machine.touched(buffers[1], AccessKind::Read).into_iter().eq(bytes));
        // No two work-items share a sector, and the 70 lengths take 4 + 4 + 1.
        assert_eq!(machine.counters.sectors_loaded, lengths.iter().sum::<i32>() as u64 + 9);

        let short = Region { len: 6910 * 4, ..buffers[1] };
        let fault =
            machine.run(&*launch(&program, "rows", (1, 70), &[buffers[0], short, buffers[2]]));
        assert!(
            fault
                .unwrap_err()
                .message
                .contains("work-item 69 at test.cl:4: a read of 4 bytes at byte 27640")
        );
    }
}
