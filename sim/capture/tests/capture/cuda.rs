//! Captures of CUDA programs.

use std::sync::Arc;

use bytemuck::cast_slice;
use dovetail_capture::{Captured, Folder, Summary};
use dovetail_kernel::device_address;
use dovetail_model::trace::{
    Buffer, Call, Command, Data, GridOptions, Launch, Operation, Program, Queue, Trace,
};
use dovetail_model::{Area, Argument, BufferId, NdRange, QueueId, Region, Time};
use dovetail_testing::Scratch;

/// A program that calls `gather.ptx` with the scales 0 to 99 in turn, a value of 2 and a bias of 3.
fn program(launches: u32) -> Trace {
    let mut trace = Trace { queues: vec![Queue::default()], ..Trace::default() };
    // The addresses are not in the order of the buffers, and one is the host's.
    let [variables, hidden, table, sums] = [
        device_address(2).unwrap(),
        0x7f00_0000_1000,
        device_address(0).unwrap(),
        device_address(1).unwrap(),
    ];
    let floats = |values: &[f32]| Some(Data::from(cast_slice(values)));
    for (address, len, contents) in [
        (variables, 4, floats(&[3.0])),
        (hidden, 8, floats(&[0.0, 2.0])),
        (table, 8, Some((hidden + 4).to_le_bytes()[..].into())),
        (sums, 400, None),
    ] {
        trace.calls.push(Call::Create(BufferId(trace.buffers.len() as u32)));
        trace.buffers.push(Buffer { address: Some(address), len, contents, ..Buffer::default() });
    }
    let ptx = Some(include_str!("gather.ptx").to_owned());
    trace.programs.push(Arc::new(Program {
        ptx,
        variables: Some(BufferId(0)),
        ..Program::default()
    }));

    let all = || Area::from(Region { buffer: BufferId(3), start: 0, len: 400 });
    let mut operations = vec![Operation::Write { to: all(), bytes: floats(&[1.0; 100]) }; 2];
    operations.extend((0..launches).map(|n| {
        let values = [
            &table.to_le_bytes()[..],
            &(sums + 8).to_le_bytes(),
            &((n % 100) as f32).to_le_bytes(),
        ];
        Operation::Launch(Box::new(Launch {
            program: Some(0),
            arguments: values.map(|bytes| Argument::Value(bytes.to_vec())).into(),
            grid: Some(GridOptions { shared_bytes: 16, programmatic: false }),
            ..Launch::new("_Z6gatherPPfS_f", NdRange::linear(1, 1))
        }))
    }));
    let mut expected = [1.0; 100];
    expected[2] += (0..launches).map(|n| n % 100 * 2 + 3).sum::<u32>() as f32;
    operations.push(Operation::Read { from: all(), bytes: floats(&expected) });
    for (n, operation) in (0..).zip(operations) {
        trace.issue(Command { queue: Some(QueueId(0)), operation, ..Command::default() });
        trace.calls.push(Call::Sleep(Time(1000 * (1 + n * n % 97))));
    }
    trace
}

/// Writes the processes' traces, which must then run and match.
fn written(scratch: &Scratch, processes: Vec<Trace>) -> (Summary, String) {
    let (mut captured, reads) = (Captured::default(), processes.len() as f64);
    processes.into_iter().for_each(|trace| captured.append(trace));
    let summary =
        dovetail_capture::write(&captured, Folder::prepare(&scratch.path("out")).unwrap()).unwrap();
    let finished = scratch.run("out/workload.rhai:tolerance=0").passes();
    assert_eq!(
        [finished.number("driver_reads"), finished.number("driver_mismatches")],
        [reads, 0.0]
    );
    (summary, scratch.read("out/workload.rhai"))
}

#[test]
fn pointers_in_arguments_are_named_and_those_in_memory_still_hold() {
    let scratch = Scratch::new();
    let (summary, script) = written(&scratch, vec![program(3)]);
    assert_eq!((summary.launches, summary.warnings), (3, Vec::new()));
    let launch = "launch_grid(k.gather_0, [1], [1], [b.gather_arg0_2, b.gather_arg1_3.address + 8, 2.0], #{ shared_bytes: 16 });";
    assert!(
        script.contains(launch) && script.contains(r#"zeros("gather_arg1_3", "f32", 100)"#),
        "{script}"
    );
    // The two writes share a file, and the read has another.
    assert_eq!(scratch.path("out/data").read_dir().unwrap().count(), 2);
}

#[test]
fn a_long_run_becomes_a_loop_and_replaces_an_earlier_capture() {
    let scratch = Scratch::new();
    written(&scratch, vec![program(1)]);
    let (summary, script) = written(&scratch, vec![program(5001)]);
    assert_eq!(summary.launches, 5001);
    assert!(script.lines().count() < 60, "{script}");
}

#[test]
fn processes_may_use_the_same_addresses() {
    let (summary, _) = written(&Scratch::new(), vec![program(2), program(5)]);
    assert_eq!(summary.launches, 7);
    assert!(summary.warnings[0].contains("they follow one another"));
}
