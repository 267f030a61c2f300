//! A host trace as a list of steps, which is how release 0.1.0 gave it.

use std::path::PathBuf;
use std::sync::Arc;

use dovetail_engine::Operation;
use dovetail_kernel::{Argument, Program};
use dovetail_model::trace::{self, Call, Command, Data, Launch, Trace};
use dovetail_model::{BufferId, NdRange, QueueId, Result};

/// A program that a script has built.
#[derive(Clone)]
pub struct BuiltProgram {
    /// The file that was built. For a bundled workload it is only a name.
    pub path: PathBuf,
    /// The OpenCL C. For a `.spv` file it is the `.cl` file beside it, or else empty.
    pub source: String,
    /// The build options, with absolute include folders.
    pub options: String,
    /// The program.
    pub program: Program,
}

/// One thing that a script did.
#[derive(Clone)]
pub enum Step {
    /// It made a buffer.
    Buffer {
        /// The buffer.
        id: BufferId,
        /// Its initial contents.
        bytes: Vec<u8>,
    },
    /// It launched a kernel.
    Launch {
        /// The kernel's program.
        program: Arc<BuiltProgram>,
        /// The kernel's name.
        kernel: String,
        /// The work-items, with the local size that was used.
        range: NdRange,
        /// The converted arguments.
        arguments: Vec<Argument>,
    },
    /// It enqueued another command, or stored to a host-visible buffer, which shows as a write.
    Other(Operation),
}

impl Step {
    /// The steps of a script's `trace`, which has all its inputs.
    pub(crate) fn all_of(trace: &Trace) -> Result<Vec<Step>> {
        let load = |data: &Option<Data>| data.as_ref().map_or(Ok(Arc::default()), Data::load);
        let build = |code: &Arc<trace::Program>| {
            let trace::Program { path, options, source, .. } = (**code).clone();
            let program = match &code.ptx {
                Some(ptx) => Program::from_ptx(ptx)?,
                None => Program::from_spirv_with_options(&load(&code.spirv)?, &options)?,
            };
            Ok(Arc::new(BuiltProgram {
                path,
                source: source.unwrap_or_default(),
                options,
                program,
            }))
        };
        let programs = trace.programs.iter().map(build).collect::<Result<Vec<_>>>()?;
        let step = |call: &Call| match call {
            &Call::Create(id) => Ok(Some(Step::Buffer {
                id,
                bytes: load(&trace.buffers[id.index()].contents)?.to_vec(),
            })),
            Call::Store { to, bytes } => {
                Ok(Some(Step::Other(Operation::Write { to: (*to).into(), bytes: bytes.load()? })))
            }
            Call::Issue(event) => match &trace.commands[event.index()] {
                Command { queue: None, .. } => Ok(None),
                Command { operation: trace::Operation::Launch(launch), .. } => {
                    let Launch { kernel, range, arguments, program, .. } = (**launch).clone();
                    let program = program.map(|index| programs[index as usize].clone());
                    Ok(program.map(|program| Step::Launch { program, kernel, range, arguments }))
                }
                Command { operation, .. } => Ok(Operation::from_trace(operation)?.map(Step::Other)),
            },
            _ => Ok(None),
        };
        trace.calls.iter().map(step).filter_map(Result::transpose).collect()
    }

    /// The trace in which one queue makes `steps`. Its programs have their source alone.
    pub fn trace(steps: &[Step]) -> Trace {
        let mut trace = Trace { queues: vec![trace::Queue::default()], ..Trace::default() };
        let mut programs: Vec<&Arc<BuiltProgram>> = Vec::new();
        for step in steps {
            let operation = match step {
                Step::Buffer { id, bytes } => {
                    let (len, contents) = (bytes.len() as u64, Some(bytes[..].into()));
                    trace
                        .buffers
                        .resize(trace.buffers.len().max(id.index() + 1), Default::default());
                    trace.buffers[id.index()] =
                        trace::Buffer { len, contents, ..Default::default() };
                    trace.calls.push(Call::Create(*id));
                    continue;
                }
                Step::Launch { program, kernel, range, arguments } => {
                    let known = programs.iter().position(|known| Arc::ptr_eq(known, program));
                    let index = known.unwrap_or(programs.len()) as u32;
                    programs.extend(known.is_none().then_some(program));
                    let (program, arguments) = (Some(index), arguments.clone());
                    trace::Operation::Launch(Box::new(Launch {
                        program,
                        arguments,
                        ..Launch::new(kernel, *range)
                    }))
                }
                Step::Other(operation) => operation.traced(),
            };
            trace.issue(Command { queue: Some(QueueId(0)), operation, ..Command::default() });
        }
        let code = |built: &Arc<BuiltProgram>| {
            let (path, options) = (built.path.clone(), built.options.clone());
            let source = Some(built.source.clone()).filter(|source| !source.is_empty());
            Arc::new(trace::Program { path, options, source, ..Default::default() })
        };
        Trace { programs: programs.into_iter().map(code).collect(), ..trace }
    }
}
