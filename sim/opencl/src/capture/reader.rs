//! From the logs of all threads and processes to one trace, with ids in place of handles.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dovetail_capture::Captured;
use dovetail_model::trace::{Buffer, Call, Command, Data, Operation, Queue, Trace};
use dovetail_model::{Argument, BufferId, DeviceId, Error, EventId, QueueId, Result, Time};

use super::code::Code;
use super::log::{self, Entry, FAILURE_FILE, Handle, Payload, Pixels, Record};
use super::objects::{Objects, memory_argument, sampler_argument};

pub(super) fn logs(folder: &Path) -> std::io::Result<BTreeSet<PathBuf>> {
    let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    Ok(paths.filter(|path| path.extension() == Some("log".as_ref())).collect())
}

pub(super) fn read(folder: &Path) -> Result<Captured> {
    if folder.join(FAILURE_FILE).exists() {
        return Err(Error::writing(folder, "the disk may be full; --launches keeps less"));
    }
    let unreadable = |cause| Error::System(format!("cannot read {}: {cause}", folder.display()));
    let logs = logs(folder).map_err(unreadable)?;
    let (mut reader, mut busy_processes) = (Reader::default(), 0);
    for log in &logs {
        let before = reader.trace.commands.len();
        reader.read_process(&fs::read(log).map_err(unreadable)?, log.with_extension("data").into());
        busy_processes += usize::from(reader.trace.commands.len() > before);
    }
    if busy_processes > 1 {
        reader.gap(&format!(
            "any overlap of its {busy_processes} processes: they follow one another"
        ));
    }
    let Reader { mut trace, handles, leftovers, programs, .. } = reader;
    keep_seen(&mut trace, leftovers)?;
    trace.programs = programs.into_iter().map(|code| Arc::new(code.into())).collect();
    debug_assert_eq!(trace.check(), Ok(()));
    Ok(Captured { trace, handles, ..Captured::default() })
}

/// Makes a buffer's leftovers its contents, if the host read some of them back.
fn keep_seen(trace: &mut Trace, mut leftovers: HashMap<BufferId, Data>) -> Result<()> {
    const RUN: usize = 4;
    for command in &trace.commands {
        let Operation::Read { from, bytes: Some(read) } = &command.operation else { continue };
        let (whole, offset) = trace.whole(from.buffer);
        let (Some(all), Some(row)) = (leftovers.get(&whole), from.rows().next()) else { continue };
        let before = all.load_part(offset + row.start as u64..offset + row.end as u64)?;
        let read = read.load_part(0..row.len() as u64)?;
        if before.chunks(RUN).zip(read.chunks(RUN)).any(|(old, new)| old == new && old != [0; RUN])
        {
            trace.buffers[whole.index()].contents = leftovers.remove(&whole);
        }
    }
    Ok(())
}

#[derive(Default)]
struct Reader {
    trace: Trace,
    handles: HashMap<(EventId, usize), Handle>,
    programs: Vec<Code>,
    program_indices: HashMap<Code, u32>,
    programs_by_binary: HashMap<u64, u32>,
    leftovers: HashMap<BufferId, Data>,
    process: Process,
}

/// What each handle of one process stands for at present.
#[derive(Default)]
struct Process {
    devices: Vec<Handle>,
    queues: HashMap<Handle, QueueId>,
    objects: Objects,
    events: HashMap<Handle, EventId>,
    commands_by_call: HashMap<u64, EventId>,
    calls: Vec<(Moment, Call)>,
}

/// The number of a call of the program, and whether its end is meant.
type Moment = (u64, bool);

impl Reader {
    /// A command stands where its call began, and a wait where it ended. So whatever another thread
    /// did to end the wait comes before it.
    fn read_process(&mut self, mut log: &[u8], payloads: Arc<Path>) {
        while let Some(entry) = log::Wire::take(&mut log) {
            self.add(entry, &payloads);
        }
        let mut calls = std::mem::take(&mut self.process).calls;
        calls.sort_by_key(|(moment, _)| *moment);
        self.trace.calls.extend(calls.into_iter().map(|(_, call)| call));
    }

    fn gap(&mut self, what: &str) {
        self.trace.gaps.insert(what.to_owned());
    }

    fn call(&mut self, moment: Moment, call: Call) {
        self.process.calls.push((moment, call));
    }

    fn add(&mut self, Entry { began, ended, idle_ns, record }: Entry, payloads: &Arc<Path>) {
        let (start, end, alone) = ((began, false), (ended, true), began == ended);
        if idle_ns > 0 {
            self.call(start, Call::Sleep(Time(idle_ns.saturating_mul(1000))));
        }
        match record {
            Record::Command { queue, operation, after, event, blocking } => {
                let Some(id) = self.command(queue, operation, &after, blocking && alone) else {
                    return;
                };
                self.process.events.insert(event, id);
                self.process.commands_by_call.insert(began, id);
                self.call(start, Call::Issue(id));
                if blocking && !alone {
                    self.call(end, Call::Wait { events: vec![id], may_fail: false });
                }
            }
            Record::Finish { queue } if alone => {
                if let Some(&queue) = self.process.queues.get(&queue) {
                    self.call(end, Call::Finish(queue));
                }
            }
            Record::Finish { queue } => {
                if let Some(marker) = self.command(queue, log::Operation::Marker {}, &[], false) {
                    self.call(start, Call::Issue(marker));
                    self.call(end, Call::Wait { events: vec![marker], may_fail: true });
                }
            }
            Record::Wait { events, failed } => {
                self.call(end, Call::Wait { events: self.events(&events), may_fail: failed });
            }
            Record::UserEvent { event } => {
                let id = self.trace.add_command(Command::default());
                self.process.events.insert(event, id);
                self.call(start, Call::Issue(id));
            }
            Record::SetEvent { event, status } => {
                if let Some(&event) = self.process.events.get(&event) {
                    self.call(start, Call::SetEvent { event, status });
                }
            }
            Record::Buffer { memory, size, pixels } => {
                self.create(start, memory, None, size, pixels)
            }
            Record::Part { memory, parent, offset, size, pixels } => {
                if let Some(parent) = self.process.objects.buffer(parent) {
                    let (whole, first) = self.trace.whole(parent);
                    self.create(start, memory, Some((whole, first + offset as u64)), size, pixels);
                }
            }
            Record::Release { memory } => {
                if let Some(region) =
                    self.process.objects.arguments.remove(&memory).and_then(|it| it.region())
                {
                    self.call(start, Call::Release(region.buffer));
                }
            }
            other => self.describe(other, payloads),
        }
    }

    /// Takes in a record that is no call.
    fn describe(&mut self, record: Record, payloads: &Arc<Path>) {
        let stored =
            |Payload { start, len }| Some(Data::File(payloads.clone(), start..start + len));
        let objects = &mut self.process.objects;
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
                self.process.queues.insert(queue, QueueId(self.trace.queues.len() as u32));
                let device = DeviceId(device as u32);
                self.trace.queues.push(Queue { device, units: None, out_of_order });
            }
            Record::Contents { memory, payload } => {
                if let Some(buffer) = objects.buffer(memory) {
                    self.trace.buffers[buffer.index()].contents = stored(payload);
                }
            }
            Record::Uninitialised { memory, payload } => {
                self.leftovers.extend(objects.buffer(memory).zip(stored(payload)));
            }
            Record::Transferred { command, payload } => {
                if let Some(id) = self.process.commands_by_call.get(&command)
                    && let Operation::Read { bytes, .. } | Operation::Write { bytes, .. } =
                        &mut self.trace.commands[id.index()].operation
                {
                    *bytes = stored(payload);
                }
            }
            Record::Sampler { sampler, normalized, addressing, filter } => {
                objects.arguments.insert(sampler, sampler_argument(normalized, addressing, filter));
            }
            Record::Source { program, unit } => self.define(program, Some(Code::Source(unit))),
            Record::Spirv { program, module } => self.define(program, Some(Code::Spirv(module))),
            Record::Linked { program, inputs } => {
                let code = |input| Some(&self.programs[*objects.programs.get(input)? as usize]);
                let inputs: Option<Vec<&Code>> = inputs.iter().map(code).collect();
                let linked = inputs.and_then(|inputs| Code::link(&inputs, &mut self.trace.gaps));
                self.define(program, linked)
            }
            Record::Exported { program, hashes } => {
                if let Some(&index) = objects.programs.get(&program) {
                    self.programs_by_binary.extend(hashes.into_iter().map(|hash| (hash, index)));
                }
            }
            Record::Imported { program, hashes } => {
                let known = hashes.iter().find_map(|hash| self.programs_by_binary.get(hash));
                self.define(program, known.map(|&index| self.programs[index as usize].clone()));
            }
            Record::Gap { what } => self.gap(&what),
            _ => unreachable!("`add` takes the calls"),
        }
    }

    fn create(
        &mut self,
        moment: Moment,
        handle: Handle,
        part_of: Option<(BufferId, u64)>,
        size: usize,
        pixels: Option<Pixels>,
    ) {
        let id = BufferId(self.trace.buffers.len() as u32);
        let pixel_format = pixels.as_ref().map(|it| [it.channel_order, it.channel_type]);
        self.trace.buffers.push(Buffer {
            len: size as u64,
            part_of,
            pixel_format,
            ..Buffer::default()
        });
        self.process.objects.arguments.insert(handle, memory_argument(id, size, pixels));
        self.call(moment, Call::Create(id));
    }

    /// An event from before the recorded launches is complete, and is left out.
    fn events(&self, handles: &[Handle]) -> Vec<EventId> {
        handles.iter().filter_map(|handle| self.process.events.get(handle).copied()).collect()
    }

    fn define(&mut self, handle: Handle, code: Option<Code>) {
        self.process.objects.programs.remove(&handle);
        if let Some(code) = code {
            let index = *self.program_indices.entry(code).or_insert_with_key(|code| {
                self.programs.push(code.clone());
                self.programs.len() as u32 - 1
            });
            self.process.objects.programs.insert(handle, index);
        }
    }

    fn command(
        &mut self,
        queue: Handle,
        logged: log::Operation,
        after: &[Handle],
        blocking: bool,
    ) -> Option<EventId> {
        let queue = Some(*self.process.queues.get(&queue)?);
        let operation = self.process.objects.resolve(&logged).unwrap_or_else(|what| {
            self.gap(&what);
            Operation::Marker
        });
        let id = EventId(self.trace.commands.len() as u32);
        if let (log::Operation::Launch { launch }, Operation::Launch(resolved)) =
            (&logged, &operation)
        {
            let pairs = launch.arguments.iter().zip(&resolved.arguments).enumerate();
            let objects = pairs.filter(|(_, (_, taken))| !matches!(taken, Argument::Value(_)));
            self.handles.extend(objects.filter_map(|(at, (it, _))| Some(((id, at), it.handle()?))));
        }
        let after = self.events(after);
        Some(self.trace.add_command(Command {
            queue,
            operation,
            after,
            blocking,
            ..Command::default()
        }))
    }
}
