//! From the logs of all threads and processes to one sequence, with indices in place of handles.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use dovetail_model::{Error, Result};

use super::log::{
    Argument, Entry, FAILURE_FILE, Handle, Operation, Payload, Pixels, Record, Unit, Wire,
};

#[derive(Default)]
pub(super) struct Trace {
    pub devices: Vec<String>,
    pub queues: Vec<Queue>,
    pub memories: Vec<Memory>,
    pub programs: Vec<Program>,
    /// Commands and user events, which steps name by index.
    pub commands: Vec<Option<Command>>,
    pub steps: Vec<Step>,
    pub gaps: BTreeSet<String>,
    data_files: Vec<PathBuf>,
}

pub(super) struct Queue {
    pub device: usize,
    pub out_of_order: bool,
}

pub(super) struct Memory {
    /// The buffer that holds it, which may be itself.
    pub root: usize,
    pub offset: usize,
    pub size: usize,
    pub pixels: Option<Pixels>,
    pub contents: Option<Stored>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Program {
    Source(Unit),
    Spirv(Vec<u8>),
}

/// A payload of one process.
#[derive(Clone)]
pub(super) struct Stored(usize, Payload);

pub(super) struct Command {
    pub queue: usize,
    /// Its areas and its program hold indices.
    pub operation: Operation,
    /// For each argument of a launch, the object whose handle has its bytes.
    pub objects: Vec<Option<Object>>,
    pub after: Vec<usize>,
    pub blocking: bool,
    pub bytes: Option<Stored>,
}

#[derive(Clone, Copy)]
pub(super) enum Object {
    Memory(usize),
    Sampler { normalized: bool, addressing: u32, filter: u32 },
}

pub(super) enum Step {
    Idle {
        ns: u64,
    },
    /// A command, or else the making of a user event.
    Issue(usize),
    Wait {
        events: Vec<usize>,
        failed: bool,
    },
    Finish {
        queue: usize,
    },
    Set {
        event: usize,
        status: i32,
    },
    Release {
        memory: usize,
    },
}

impl Trace {
    pub fn read(folder: &Path) -> Result<Trace> {
        if folder.join(FAILURE_FILE).exists() {
            return Err(Error::writing(folder, "the disk may be full; --launches keeps less"));
        }
        let unreadable =
            |cause| Error::System(format!("cannot read {}: {cause}", folder.display()));
        let paths = fs::read_dir(folder).map_err(unreadable)?.flatten().map(|entry| entry.path());
        let logs: BTreeSet<PathBuf> =
            paths.filter(|path| path.extension() == Some("log".as_ref())).collect();
        let mut reader = Reader::default();
        let mut busy_processes = 0;
        for log in logs {
            let before = reader.trace.commands.len();
            reader.trace.data_files.push(log.with_extension("data"));
            reader.read_process(&fs::read(&log).map_err(unreadable)?);
            busy_processes += usize::from(reader.trace.commands.len() > before);
        }
        if busy_processes > 1 {
            reader.gap(&format!(
                "any overlap of its {busy_processes} processes: they follow one another"
            ));
        }
        reader.trace.keep_seen(reader.leftovers)?;
        Ok(reader.trace)
    }

    /// Makes a buffer's leftovers its contents, if the host read some of them back.
    fn keep_seen(&mut self, mut leftovers: HashMap<usize, Stored>) -> Result<()> {
        const RUN: usize = 4;
        for command in self.commands.iter().flatten() {
            let (Operation::Read { from }, Some(read)) = (&command.operation, &command.bytes)
            else {
                continue;
            };
            let Memory { root, offset, .. } = self.memories[from.memory];
            let Some(Stored(process, all)) = leftovers.get(&root) else { continue };
            let first_row = Payload {
                start: all.start + (offset + from.offset) as u64,
                len: from.width as u64,
            };
            let (before, read) = (self.bytes(&Stored(*process, first_row))?, self.bytes(read)?);
            if before
                .chunks(RUN)
                .zip(read.chunks(RUN))
                .any(|(old, new)| old == new && old != [0; RUN])
            {
                self.memories[root].contents = leftovers.remove(&root);
            }
        }
        Ok(())
    }

    pub fn processes(&self) -> usize {
        self.data_files.len()
    }

    pub fn has_commands(&self) -> bool {
        self.commands.iter().any(Option::is_some)
    }

    pub fn bytes(&self, Stored(process, payload): &Stored) -> Result<Vec<u8>> {
        let (path, mut bytes) = (&self.data_files[*process], vec![0; payload.len as usize]);
        let mut read = || {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(payload.start))?;
            file.read_exact(&mut bytes)
        };
        read()
            .map_err(|cause| Error::System(format!("cannot read {}: {cause}", path.display())))?;
        Ok(bytes)
    }
}

#[derive(Default)]
struct Reader {
    trace: Trace,
    program_indices: HashMap<Program, usize>,
    programs_by_binary: HashMap<u64, usize>,
    leftovers: HashMap<usize, Stored>,
    process: Process,
}

/// What each handle of one process stands for at present.
#[derive(Default)]
struct Process {
    devices: Vec<Handle>,
    queues: HashMap<Handle, usize>,
    objects: HashMap<Handle, Object>,
    programs: HashMap<Handle, usize>,
    events: HashMap<Handle, usize>,
    commands_by_call: HashMap<u64, usize>,
    /// Each with the call that it belongs to, and whether it comes at that call's end.
    steps: Vec<((u64, bool), Step)>,
}

impl Reader {
    /// A command stands where its call began, and a wait where it ended. So whatever another thread
    /// did to end the wait comes before it.
    fn read_process(&mut self, mut log: &[u8]) {
        while let Some(entry) = Entry::take(&mut log) {
            self.add(entry);
        }
        let mut steps = std::mem::take(&mut self.process).steps;
        steps.sort_by_key(|(moment, _)| *moment);
        self.trace.steps.extend(steps.into_iter().map(|(_, step)| step));
    }

    fn gap(&mut self, what: &str) {
        self.trace.gaps.insert(what.to_owned());
    }

    fn add(&mut self, Entry { began, ended, idle_ns, record }: Entry) {
        let (start, end, alone) = ((began, false), (ended, true), began == ended);
        self.process.steps.push((start, Step::Idle { ns: idle_ns }));
        match record {
            Record::Command { queue, operation, after, event, blocking } => {
                let Some(index) = self.command(queue, operation, &after, blocking && alone) else {
                    return;
                };
                self.process.events.insert(event, index);
                self.process.commands_by_call.insert(began, index);
                self.process.steps.push((start, Step::Issue(index)));
                if blocking && !alone {
                    self.process
                        .steps
                        .push((end, Step::Wait { events: vec![index], failed: false }));
                }
            }
            Record::Finish { queue } if alone => {
                let step =
                    self.process.queues.get(&queue).map(|&queue| (end, Step::Finish { queue }));
                self.process.steps.extend(step);
            }
            Record::Finish { queue } => {
                let Some(marker) = self.command(queue, Operation::Marker {}, &[], false) else {
                    return;
                };
                self.process.steps.push((start, Step::Issue(marker)));
                self.process.steps.push((end, Step::Wait { events: vec![marker], failed: true }));
            }
            Record::Wait { events, failed } => {
                self.process.steps.push((end, Step::Wait { events: self.events(&events), failed }));
            }
            Record::UserEvent { event } => {
                self.process.events.insert(event, self.trace.commands.len());
                self.process.steps.push((start, Step::Issue(self.trace.commands.len())));
                self.trace.commands.push(None);
            }
            Record::SetEvent { event, status } => {
                let step = self
                    .process
                    .events
                    .get(&event)
                    .map(|&event| (start, Step::Set { event, status }));
                self.process.steps.extend(step);
            }
            Record::Release { memory } => {
                if let Some(Object::Memory(memory)) = self.process.objects.remove(&memory) {
                    self.process.steps.push((start, Step::Release { memory }));
                }
            }
            other => self.describe(other),
        }
    }

    /// Takes in a record that is no step.
    fn describe(&mut self, record: Record) {
        let stored = |payload| Some(Stored(self.trace.data_files.len() - 1, payload));
        match record {
            Record::Queue { queue, device, device_name, out_of_order } => {
                if !self.process.devices.contains(&device) {
                    self.process.devices.push(device);
                }
                let device =
                    self.process.devices.iter().take_while(|&&known| known != device).count();
                if device == self.trace.devices.len() {
                    self.trace.devices.push(device_name);
                }
                self.process.queues.insert(queue, self.trace.queues.len());
                self.trace.queues.push(Queue { device, out_of_order });
            }
            Record::Buffer { memory, size, pixels } => {
                let root = self.trace.memories.len();
                self.add_memory(memory, Memory { root, offset: 0, size, pixels, contents: None });
            }
            Record::Part { memory, parent, offset, size, pixels } => {
                if let Some(parent) = self.memory(parent).map(|index| &self.trace.memories[index]) {
                    let (root, offset) = (parent.root, parent.offset + offset);
                    self.add_memory(memory, Memory { root, offset, size, pixels, contents: None });
                }
            }
            Record::Contents { memory, payload } => {
                if let Some(index) = self.memory(memory) {
                    self.trace.memories[index].contents = stored(payload);
                }
            }
            Record::Leftovers { memory, payload } => {
                self.leftovers.extend(self.memory(memory).zip(stored(payload)));
            }
            Record::Transferred { command, payload } => {
                let (bytes, index) = (stored(payload), self.process.commands_by_call.get(&command));
                if let Some(Some(command)) = index.map(|&index| &mut self.trace.commands[index]) {
                    command.bytes = bytes;
                }
            }
            Record::Sampler { sampler, normalized, addressing, filter } => {
                self.process
                    .objects
                    .insert(sampler, Object::Sampler { normalized, addressing, filter });
            }
            Record::Source { program, unit } => self.define(program, Some(Program::Source(unit))),
            Record::Spirv { program, module } => self.define(program, Some(Program::Spirv(module))),
            Record::Linked { program, inputs } => {
                let linked = self.link(&inputs);
                self.define(program, linked)
            }
            Record::Exported { program, hashes } => {
                if let Some(&index) = self.process.programs.get(&program) {
                    self.programs_by_binary.extend(hashes.into_iter().map(|hash| (hash, index)));
                }
            }
            Record::Imported { program, hashes } => {
                let known = hashes.iter().find_map(|hash| self.programs_by_binary.get(hash));
                self.define(program, known.map(|&index| self.trace.programs[index].clone()));
            }
            Record::Gap { what } => self.gap(&what),
            _ => unreachable!("`add` takes the steps"),
        }
    }

    fn add_memory(&mut self, handle: Handle, memory: Memory) {
        self.process.objects.insert(handle, Object::Memory(self.trace.memories.len()));
        self.trace.memories.push(memory);
    }

    fn memory(&self, handle: Handle) -> Option<usize> {
        match self.process.objects.get(&handle)? {
            Object::Memory(index) => Some(*index),
            Object::Sampler { .. } => None,
        }
    }

    /// An event from before the recorded launches is complete, and is left out.
    fn events(&self, handles: &[Handle]) -> Vec<usize> {
        handles.iter().filter_map(|handle| self.process.events.get(handle).copied()).collect()
    }

    fn define(&mut self, handle: Handle, program: Option<Program>) {
        self.process.programs.remove(&handle);
        if let Some(program) = program {
            let index = *self.program_indices.entry(program).or_insert_with_key(|program| {
                self.trace.programs.push(program.clone());
                self.trace.programs.len() - 1
            });
            self.process.programs.insert(handle, index);
        }
    }

    /// Linked units become one source.
    fn link(&mut self, inputs: &[Handle]) -> Option<Program> {
        let mut linked = Unit { text: String::new(), headers: Vec::new(), options: Vec::new() };
        for input in inputs {
            let Program::Source(unit) = &self.trace.programs[*self.process.programs.get(input)?]
            else {
                return None;
            };
            linked.text = format!("{}{}\n", linked.text, unit.text);
            linked.headers.extend(unit.headers.iter().cloned());
            linked.options.extend(unit.options.iter().cloned());
        }
        let all = &linked.headers;
        if let Some(header) =
            all.iter().find(|a| all.iter().any(|b| a.name == b.name && a.text != b.text))
        {
            self.gap(&format!("linked units with different headers called {}", header.name));
        }
        Some(Program::Source(linked))
    }

    fn command(
        &mut self,
        queue: Handle,
        mut operation: Operation,
        after: &[Handle],
        blocking: bool,
    ) -> Option<usize> {
        let queue = *self.process.queues.get(&queue)?;
        let objects = self.resolve(&mut operation).unwrap_or_else(|what| {
            self.gap(&what);
            operation = Operation::Marker {};
            Vec::new()
        });
        let after = self.events(after);
        self.trace.commands.push(Some(Command {
            queue,
            operation,
            objects,
            after,
            blocking,
            bytes: None,
        }));
        Some(self.trace.commands.len() - 1)
    }

    /// Puts indices into `operation`, or says what it is that has none.
    fn resolve(&self, operation: &mut Operation) -> Result<Vec<Option<Object>>, String> {
        let Operation::Launch { launch } = operation else {
            for area in operation.areas() {
                area.memory =
                    self.memory(area.memory).ok_or("transfers of memory that is not captured")?;
            }
            return Ok(Vec::new());
        };
        launch.program = *self.process.programs.get(&launch.program).ok_or_else(|| {
            format!(
                "launches of `{}`, which came as a binary without source; turn off the program's cache of kernels",
                launch.kernel
            )
        })?;
        let object = |argument: &Argument| match argument {
            Argument::SharedPointer {} => Err(format!(
                "launches of `{}`, which takes a pointer that is no buffer",
                launch.kernel
            )),
            _ => {
                Ok(argument.handle().and_then(|handle| self.process.objects.get(&handle).copied()))
            }
        };
        launch.arguments.iter().map(object).collect()
    }
}
