//! Runs a program's commands in order under every executor, and compares each group with the reference's.

use std::collections::BTreeSet;

use dovetail_kernel::{Accelerator, Executor};
use dovetail_model::{
    AccessKind, Buffer, BufferId, Context, Counters, Element, Memory, NoDeviceQueue, Stop, Threads,
    Work,
};

use super::oracle::Oracle;
use super::program::{Action, Argument, Program, Rows};

/// A group's counters, and each byte that it touched with the kind and the line of the access.
type Observed = (Counters, BTreeSet<(BufferId, u32, AccessKind, u32)>);

/// Panics unless every executor gives the oracle's bytes, and the reference's counters and footprints.
pub fn check(program: &Program, built: &dovetail_kernel::Program, oracle: &Oracle) {
    let mut expected = None;
    for executor in Executor::all() {
        let (memory, groups) = run(program, built, executor);
        assert!(memory.buffers().iter().flat_map(Buffer::bytes).eq(&oracle.memory), "{executor}");
        let expected = expected.get_or_insert_with(|| groups.clone());
        for (index, (group, expected)) in groups.iter().zip(expected).enumerate() {
            assert_eq!(group.0, expected.0, "{executor}, group {index} of the program");
            let stray = group.1.symmetric_difference(&expected.1).next();
            assert_eq!(stray, None, "{executor}, group {index} of the program");
        }
    }
}

fn run(
    program: &Program,
    built: &dovetail_kernel::Program,
    executor: Executor,
) -> (Memory, Vec<Observed>) {
    let (mut memory, mut groups) = (Memory::default(), Vec::new());
    for bytes in &program.buffers {
        memory.add(Buffer::from_bytes("", Element::U8, bytes));
    }
    let offsets = |rows: &Rows| rows.span.rows().flatten().map(|at| at as usize);
    let write = |memory: &mut Memory, to: &Rows, bytes: &[u8]| {
        offsets(to).zip(bytes).for_each(|(at, byte)| memory[to.buffer].bytes_mut()[at] = *byte);
    };
    for command in &program.commands {
        match &command.action {
            Action::Launch { kernel, range, arguments } => {
                let kernel = built
                    .kernel(&program.source.kernels[*kernel].name)
                    .unwrap()
                    .with_executor(executor);
                let arguments: Vec<_> = arguments.iter().map(Argument::bound).collect();
                let work = kernel.bind(*range, &arguments, None).unwrap();
                groups.extend(
                    (0..range.groups() as u32).map(|group| observe(&*work, group, &mut memory)),
                );
                let used = kernel.accelerators_used();
                assert!(
                    executor != Executor::default() || used.contains(Accelerator::AffineRegisters)
                );
            }
            Action::Write { to, bytes } => write(&mut memory, to, bytes),
            Action::Fill { to, byte } => memory[to.buffer].bytes_mut()[to.bytes()].fill(*byte),
            Action::Copy { from, to } => {
                let bytes: Vec<_> =
                    offsets(from).map(|at| memory[from.buffer].bytes()[at]).collect();
                write(&mut memory, to, &bytes);
            }
            Action::Read { .. } => {}
        }
    }
    (memory, groups)
}

fn observe(work: &dyn Work, group: u32, memory: &mut Memory) -> Observed {
    let (mut counters, mut footprint) = (Counters::default(), Vec::new());
    let mut context = Context {
        memory,
        counters: &mut counters,
        queue: &mut NoDeviceQueue,
        footprint: &mut footprint,
        printed: &mut String::new(),
        slice_instructions: u64::MAX,
        threads: &mut Threads::default(),
        upcoming: &[],
    };
    assert!(matches!(work.start(group, &mut context), Stop::Done));
    let bytes = footprint
        .iter()
        .flat_map(|it| it.span.rows().flatten().map(|at| (it.buffer, at, it.kind, it.line)));
    (counters, bytes.collect())
}
