//! An address means the same in every launch, and an access stays inside the argument that it is for.

use dovetail_kernel::{Argument, Program};
use dovetail_model::{AccessKind, Buffer, Fault, NdRange, Region};

use crate::comparison::Launch;
use crate::support::{Machine, launch, program};

const SOURCE: &str = "
typedef struct { global int* data; int count; } Slice;
kernel void publish(global int* data, global Slice* slice) { slice->data = data + 1, slice->count = 2; }
kernel void follow(global const Slice* slice, global int* other, global int* data) {
  if (get_global_id(0) < slice->count) slice->data[get_global_id(0)] += 10;
}
kernel void by_value(ulong2 s, global int* data) { *(global int*)s.x = 7; }
kernel void distance(global int* whole, global int* part) { whole[0] = part - whole; }
kernel void overrun(global int* first, global int* second) { second[0] = 1, first[2] = 2; }
kernel void either(global int* first, global int* second, global const int* given) {
  (given[0] ? first : second)[given[1]] = 5;
}";

fn run(
    program: &Program,
    name: &str,
    machine: &mut Machine,
    buffers: &[Region],
) -> Result<(), Fault> {
    let arguments: Vec<_> = buffers.iter().copied().map(Argument::Buffer).collect();
    let kernel = program.kernel(name).unwrap();
    Launch::new(&kernel, NdRange::linear(1, 4), &arguments).run_everywhere(machine)
}

/// The program, and a machine with four numbers and a `Slice` of the middle two.
fn published() -> (Program, Machine, [Region; 2]) {
    let (program, mut machine) = (program(SOURCE, "-cl-std=CL2.0"), Machine::default());
    let buffers = [machine.ints(&[1, 2, 3, 4]), machine.ints(&[0; 4])];
    run(&program, "publish", &mut machine, &buffers).unwrap();
    (program, machine, buffers)
}

#[test]
fn a_later_kernel_follows_a_stored_pointer_and_its_footprints_say_so() {
    let (program, mut machine, [data, slice]) = published();
    let buffers = [slice, machine.ints(&[0; 4]), data];
    run(&program, "follow", &mut machine, &buffers).unwrap();
    assert_eq!([machine.read(data), machine.read(buffers[1])], [[1, 12, 13, 4], [0; 4]]);
    assert!(machine.touched(data, AccessKind::Write).into_iter().eq(4..12));

    let work = launch(&program, "follow", (1, 4), &buffers);
    assert!(work.shape().buffers[2].read && work.shape().buffers[2].written);
    machine.footprint.clear();
    work.static_footprint(0, &mut machine.footprint);
    assert!(machine.touched(data, AccessKind::Write).is_superset(&(4..12).collect()));
}

#[test]
fn a_pointer_that_is_passed_inside_a_value_holds() {
    let (program, mut machine, [data, slice]) = published();
    let arguments = [Argument::Value(machine.memory.read(slice).into()), Argument::Buffer(data)];
    let kernel = program.kernel("by_value").unwrap();
    Launch::new(&kernel, NdRange::linear(1, 1), &arguments).run_everywhere(&mut machine).unwrap();
    assert_eq!(machine.read(data), [1, 7, 3, 4]);
}

#[test]
fn a_stored_pointer_to_what_the_launch_was_not_given_is_a_fault() {
    let (program, mut machine, [data, slice]) = published();
    let other = machine.ints(&[0; 4]);
    for (given, cause) in [
        (other, "a read of 4 bytes through a pointer into the buffer `b0` is out of bounds"),
        (Region { len: 8, ..data }, "at byte 8 of its part of the buffer `b0`, which has 8 bytes"),
    ] {
        let fault = run(&program, "follow", &mut machine, &[slice, other, given]).unwrap_err();
        assert!(fault.message.contains(cause), "{fault}");
    }
}

#[test]
fn a_sub_buffer_has_the_addresses_of_its_buffer_and_bounds_of_its_own() {
    let (program, mut machine) = (program(SOURCE, "-cl-std=CL2.0"), Machine::default());
    let whole = machine.ints(&[0; 6]);
    let [first, second] = [0, 8].map(|start| Region { start, len: 8, ..whole });
    run(&program, "distance", &mut machine, &[whole, second]).unwrap();
    assert_eq!(machine.read(whole)[0], 2);

    let outside = "at byte 8 of its part of the buffer `b0`, which has 8 bytes";
    for other in [second, whole] {
        let fault = run(&program, "overrun", &mut machine, &[first, other]).unwrap_err();
        assert!(fault.message.contains(outside), "{fault}");
    }
    let mut either = |given: [i32; 2]| {
        let buffers = [first, second, machine.ints(&given)];
        run(&program, "either", &mut machine, &buffers)
    };
    assert_eq!([either([1, 1]), either([0, 1])], [Ok(()), Ok(())]);
    assert!(either([1, 2]).unwrap_err().message.contains(outside));
}

#[test]
fn a_pointer_to_a_variable_of_one_program_is_not_one_to_another_programs() {
    let source = "global int mine = 3;
    kernel void give(global ulong* at) { *at = (ulong)&mine; }
    kernel void take(global ulong* at) { at[1] = *(global int*)at[0]; }";
    let (program, mut machine) = (program(source, "-cl-std=CL2.0"), Machine::default());
    let [own, foreign] = [(); 2].map(|()| machine.bytes(program.variables().unwrap()));
    let at = machine.ints(&[0; 4]);
    let mut run = |name, variables| {
        let (kernel, arguments) = (program.kernel(name).unwrap(), [Argument::Buffer(at)]);
        let launch = Launch::new(&kernel, NdRange::linear(1, 1), &arguments);
        Launch { variables: Some(variables), ..launch }
            .run_everywhere(&mut machine)
            .map(|()| machine.read(at)[2])
    };
    assert_eq!([run("give", own), run("take", own)], [Ok(0), Ok(3)]);
    assert!(run("take", foreign).unwrap_err().message.contains("a pointer into the buffer `b0`"));
}

#[test]
fn a_buffer_past_the_last_address_is_refused() {
    let kernel = program(SOURCE, "-cl-std=CL2.0").kernel("distance").unwrap();
    let first = Machine::default().memory.add(Buffer::default());
    let late = Region { buffer: dovetail_model::BufferId(1 << 21), ..first };
    let refusal = kernel.bind(NdRange::linear(1, 1), &[first, late].map(Argument::Buffer), None);
    assert!(refusal.err().unwrap().to_string().contains("only the first 2097151 buffers"));
}
