//! Runs a program in Dovetail, and compares its bytes, footprints and graphs with the oracle's.

use std::path::Path;
use std::sync::Arc;

use dovetail_engine::{
    Area, Dependences, Device, GroupId, Host, HostProgram, Operation, Options, Pass, Recording,
    Workload,
};
use dovetail_kernel::{Executor, Kernel};
use dovetail_model::{Access, Buffer, Element, Limits, Result, Spec};
use dovetail_workloads::Source;

use super::choices::{Choices, Purpose};
use super::oracle::{Nodes, Oracle, Touches, closure};
use super::program::{Action, Argument, Program, Rows};

const DEVICES: [&str; 3] = ["ideal:units=3", "h100:units=2,groups_per_unit=2", "h100"];

/// The executors to run `program` with. All must give the oracle's bytes and footprints.
fn executors(is_thorough: bool) -> impl Iterator<Item = Executor> {
    [Executor::default()].into_iter().chain(is_thorough.then_some(Executor::Reference))
}

/// Panics unless `program`, with the kernels that were `built` from its source, agrees with `oracle`.
/// The access analysis and the reference interpreter take most of the time, and are checked only if `analyse` says so.
pub fn check(
    program: &Arc<Program>,
    built: &dovetail_kernel::Program,
    oracle: &Arc<Oracle>,
    analyse: bool,
) {
    let choices = Choices::new(program.seed, Purpose::Runs);
    for executor in executors(analyse) {
        let name = format!("the executor `{executor}`");
        let kernels = program.source.kernels.iter().map(|it| built.kernel(&it.name).unwrap());
        let kernels = kernels.map(|kernel| kernel.with_executor(executor)).collect();
        let host = Commands { program: program.clone(), kernels, oracle: oracle.clone() };
        let workload = Workload::Program(Arc::new(host));
        let run = |policy: &str, reference: Option<&Arc<Recording>>| {
            let (device, mut options) = (choices.pick(&DEVICES), Options::default());
            options.slice_instructions =
                choices.pick(&[options.slice_instructions, options.slice_instructions, 50]);
            let pass = pass(&workload, reference, policy, device, &options);
            let context = format!("{name}, under {policy} on {device}");
            assert_eq!(pass.error, None, "{context}");
            let buffers = pass.memory.as_ref().unwrap().buffers();
            let memory = buffers.iter().flat_map(Buffer::bytes);
            if let Some(byte) =
                memory.zip(&oracle.memory).position(|(got, expected)| got != expected)
            {
                panic!("{context}: {} differs from PoCL's", oracle.touches.describe(byte));
            }
            assert_eq!((pass.audit(), pass.printed.as_str()), (Ok(()), ""), "{context}");
            check_traced_footprints(program, &pass.recording, oracle, &context);
            pass.recording
        };
        let recording = run("barrier", None);
        assert_eq!(
            (recording.races(), recording.timing_sources()),
            (Vec::new(), Vec::new()),
            "{name}"
        );
        assert_eq!(order(&recording, Dependences::Traced), oracle.order, "{name}");
        check_contains(&recording, Dependences::Arguments, oracle);
        run("dag:order=reverse", Some(&recording));
        run(choices.pick(&dovetail_policies::bundled()).name, Some(&recording));
        if analyse && executor == Executor::default() {
            check_static_footprints(program, &recording, oracle);
            check_contains(&recording, Dependences::Static, oracle);
            run("dag:order=consumer,deps=static", Some(&recording));
        }
    }
}

/// Panics unless the script passes its own checks with the module `kernels` beside it.
pub fn check_script(script: &Path, kernels: &str) {
    let spec = format!("{}:kernels={kernels}", script.display()).parse().unwrap();
    let workload = Source::open(&spec, Limits::default()).unwrap().workload(0).unwrap();
    assert_eq!(
        pass(&workload, None, "barrier", "ideal", &Options::default()).error,
        None,
        "the script"
    );
}

fn pass(
    workload: &Workload,
    reference: Option<&Arc<Recording>>,
    policy: &str,
    device: &str,
    options: &Options,
) -> Pass {
    let spec: Spec = policy.parse().unwrap();
    let entry = dovetail_policies::bundled().into_iter().find(|it| it.name == spec.name).unwrap();
    let devices = vec![device.parse().unwrap(); 1 + usize::from(entry.several_devices)];
    let devices = Device::open_machine(&devices).unwrap();
    Pass::run(workload, reference, &devices, entry.build(&spec).unwrap(), options).unwrap()
}

fn touches(program: &Program, nodes: usize, footprint: impl Fn(GroupId) -> Vec<Access>) -> Touches {
    let mut touches = Touches::new(program);
    for node in 0..nodes {
        for Access { buffer, span, kind, .. } in footprint(GroupId(node as u32)) {
            for row in span.rows() {
                touches.add(node, touches.place(buffer, row), kind.reads(), kind.writes());
            }
        }
    }
    touches
}

/// The first access of the oracle's that is missing from `got`, or if that must be `exact`, the first
/// that it has too many.
fn compare(got: &Touches, expected: &Touches, exact: bool) -> Option<String> {
    (0..got.readers.len()).find_map(|byte| {
        let (readers, writers) = (got.readers[byte], got.writers[byte]);
        let (must_read, must_write) = (expected.readers[byte], expected.writers[byte]);
        let wrong = [
            ("misses its read", must_read & !readers),
            ("misses its write", must_write & !writers),
            ("has a false read", readers & !must_read & !must_write),
            ("has a false write", writers & !must_write),
        ];
        let (what, ids) = wrong[..if exact { 4 } else { 2 }].iter().find(|(_, ids)| *ids != 0)?;
        Some(format!("the id {} {what} of {}", ids.trailing_zeros(), expected.describe(byte)))
    })
}

fn check_traced_footprints(
    program: &Program,
    recording: &Recording,
    oracle: &Oracle,
    context: &str,
) {
    let traced = touches(program, oracle.order.len(), |id| recording.footprint(id).to_vec());
    assert_eq!(compare(&traced, &oracle.touches, true), None, "{context}");
}

fn check_static_footprints(program: &Program, recording: &Recording, oracle: &Oracle) {
    let footprint = |id| {
        let Some((launch, group)) = recording.locate(id) else {
            return recording.footprint(id).to_vec();
        };
        let mut footprint = Vec::new();
        recording.launches()[launch as usize].work.static_footprint(group, &mut footprint);
        footprint
    };
    let claimed = touches(program, oracle.order.len(), footprint);
    assert_eq!(compare(&claimed, &oracle.touches, false), None, "static footprints");
}

fn order(recording: &Recording, dependences: Dependences) -> Vec<Nodes> {
    let graph = recording.graph(dependences);
    let direct = |id| graph.producers(GroupId(id)).iter().fold(0, |all, it| all | 1 << it.0);
    closure((0..graph.groups()).map(direct).collect())
}

fn check_contains(recording: &Recording, dependences: Dependences, oracle: &Oracle) {
    for (id, (got, expected)) in order(recording, dependences).iter().zip(&oracle.order).enumerate()
    {
        assert_eq!(expected & !got, 0, "{dependences:?} lets the id {id} start too early");
    }
}

/// Makes a program's calls, and prints each read that gives other bytes than the oracle's.
struct Commands {
    program: Arc<Program>,
    kernels: Vec<Kernel>,
    oracle: Arc<Oracle>,
}

impl Commands {
    fn operation(&self, action: &Action) -> Result<Operation> {
        let area = |rows: &Rows| Area { buffer: rows.buffer, spans: vec![rows.span] };
        Ok(match action {
            Action::Launch { kernel, range, arguments } => {
                let arguments: Vec<_> = arguments.iter().map(Argument::bound).collect();
                Operation::Launch(self.kernels[*kernel].bind(*range, &arguments, None)?)
            }
            Action::Write { to, bytes } => {
                Operation::Write { to: area(to), bytes: bytes[..].into() }
            }
            Action::Fill { to, byte } => Operation::Fill { to: (*to).into(), pattern: vec![*byte] },
            Action::Copy { from, to } => Operation::Copy { from: area(from), to: area(to) },
            Action::Read { from } => Operation::Read { from: area(from) },
        })
    }
}

impl HostProgram for Commands {
    fn run(&self, host: &Host) -> Result<()> {
        for (number, bytes) in self.program.buffers.iter().enumerate() {
            host.add_buffer(Buffer::from_bytes(format!("b{number}"), Element::U8, bytes))?;
        }
        let [first, second] = self.program.out_of_order.map(|it| host.default_queue(it));
        let (queues, mut events, mut reads) = ([first?, second?], Vec::new(), Vec::new());
        for command in &self.program.commands {
            let after: Vec<_> = command.after.iter().map(|&event| events[event]).collect();
            let event =
                host.enqueue(queues[command.queue], self.operation(&command.action)?, &after)?;
            if command.host_waits {
                host.wait(&[event])?;
            }
            reads.extend(matches!(command.action, Action::Read { .. }).then_some(event));
            events.push(event);
        }
        host.wait(&events)?;
        for (read, expected) in reads.iter().zip(&self.oracle.reads) {
            if host.take_bytes(*read)?.as_ref() != Some(expected) {
                host.print(&format!("the read {read:?} differs"));
            }
        }
        Ok(())
    }
}
