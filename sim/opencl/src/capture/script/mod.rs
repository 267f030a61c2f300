//! Writes a trace as a script.

mod commands;

use std::collections::{BTreeSet, HashMap};

use dovetail_model::trace::{Call, Data, Trace};
use dovetail_model::{BufferId, Element, EventId, QueueId, Result};
use sha2::{Digest, Sha256};

use super::Summary;
use super::folder::{DATA, Folder, OPENING, SCRIPT};
use super::literals::{array, quoted, trailing};
use super::log::Handle;
use super::memories::Memories;
use super::programs::Programs;
use super::reader::Captured;

/// The version of the script functions that captures use.
const VERSION: u32 = 1;
/// Data of at most this many elements stands in the script.
const INLINE_ELEMENTS: usize = 16;

pub(super) fn write(
    Captured { trace, handles, .. }: &Captured,
    folder: &Folder,
) -> Result<Summary> {
    let programs = Programs::write(trace, folder)?;
    let mut writer = Writer {
        trace,
        handles,
        folder,
        memories: Memories::new(trace, &programs),
        programs: &programs,
        event_numbers: event_numbers(trace),
        declared_queues: vec![false; trace.queues.len()],
        declared: vec![false; trace.buffers.len()],
        defined: trace.buffers.iter().map(|buffer| buffer.contents.is_some()).collect(),
        data_files: HashMap::new(),
        gaps: trace.gaps.clone(),
        lines: Vec::new(),
        summary: Summary::default(),
    };
    writer.calls()?;
    let text =
        [writer.preamble(), programs.lines.join("\n"), writer.lines.join("\n")].join("\n\n") + "\n";
    folder.write(SCRIPT, &|out| out.write_all(text.as_bytes()))?;
    let gaps = writer.gaps.iter().map(|gap| format!("not captured: {gap}"));
    writer.summary.warnings.extend(gaps.chain(programs.warnings.clone()));
    Ok(writer.summary)
}

/// A place in the script's array of events for each one that something refers to.
fn event_numbers(trace: &Trace) -> HashMap<EventId, usize> {
    let mut used: BTreeSet<EventId> = trace.commands.iter().flat_map(|c| c.after.clone()).collect();
    for call in &trace.calls {
        match call {
            Call::Wait { events, .. } => used.extend(events),
            Call::SetEvent { event, .. } => used.extend([event]),
            _ => {}
        }
    }
    used.into_iter().zip(0..).collect()
}

struct Writer<'a> {
    trace: &'a Trace,
    handles: &'a HashMap<(EventId, usize), Handle>,
    folder: &'a Folder,
    programs: &'a Programs,
    memories: Memories,
    event_numbers: HashMap<EventId, usize>,
    /// Queues and buffers are made at their first use, and only if they have one.
    declared_queues: Vec<bool>,
    declared: Vec<bool>,
    /// Whether anything has given a buffer contents. Before that, a driver's may be anything.
    defined: Vec<bool>,
    data_files: HashMap<(Vec<u8>, Element), String>,
    gaps: BTreeSet<String>,
    lines: Vec<String>,
    summary: Summary,
}

impl Writer<'_> {
    fn preamble(&self) -> String {
        let devices =
            self.trace.devices.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(" and ");
        let notes = self
            .gaps
            .iter()
            .map(|gap| format!("\nnote({});", quoted(&format!("not captured: {gap}"))));
        format!(
            "{OPENING} on {devices}.
require_version({VERSION});
let host_time = param(\"host_time\", 1.0); // A factor on the host's own time between calls; 0 drops it.
let tolerance = param(\"tolerance\", 1e-4); // The relative error that counts as matching the driver.{}

// Kernels, queues, buffers and events.
let k = #{{}};
let q = #{{}};
let b = #{{}};
let e = [];
e.pad({}, ());
let program;",
            notes.collect::<String>(),
            self.event_numbers.len()
        )
    }

    fn calls(&mut self) -> Result<()> {
        let Trace { calls, commands, .. } = self.trace;
        let is_command =
            |call: &Call| matches!(call, Call::Issue(id) if commands[id.index()].queue.is_some());
        let first = calls.iter().position(is_command).unwrap_or(0);
        let last = calls.iter().rposition(|call| matches!(call, Call::Issue(_))).unwrap_or(0);
        let has_failures =
            calls.iter().any(|call| matches!(call, Call::SetEvent { status: ..0, .. }));
        let mut awaited = vec![false; commands.len()];
        let mut idle_ns = 0;
        for (position, call) in calls.iter().enumerate() {
            let line = match call {
                Call::Sleep(time) => {
                    idle_ns += if position > first { time.0 / 1000 } else { 0 };
                    continue;
                }
                Call::Issue(event) => self.issue(*event)?,
                Call::Wait { events, may_fail } => {
                    let is_fresh =
                        |event: &EventId| !std::mem::replace(&mut awaited[event.index()], true);
                    match &events.iter().copied().filter(is_fresh).collect::<Vec<_>>()[..] {
                        [] => continue,
                        fresh if *may_fail && has_failures => {
                            format!("try {{ wait({}); }} catch {{}}", self.events(fresh))
                        }
                        fresh => format!("wait({});", self.events(fresh)),
                    }
                }
                Call::Finish(queue) if self.declared_queues[queue.index()] => {
                    format!("q.q{queue}.finish();")
                }
                Call::SetEvent { event, status: 0 } => {
                    format!("{}.complete();", self.event(*event))
                }
                Call::SetEvent { event, status } => {
                    format!("{}.fail({status});", self.event(*event))
                }
                // Buffers that last to the end are kept, for the check and for --dump.
                Call::Release(buffer) if self.declared[buffer.index()] && position < last => {
                    format!("b.{}.release();", self.memories.name(*buffer))
                }
                // The layer sees no store and no look at data.
                Call::Store { .. } | Call::Observe => continue,
                Call::Create(_) | Call::Finish(_) | Call::Release(_) => continue,
            };
            if idle_ns > 0 && !matches!(call, Call::Release(_)) {
                self.lines.push(format!("sleep_ns({} * host_time);", std::mem::take(&mut idle_ns)));
            }
            self.lines.push(line);
        }
        Ok(())
    }

    fn event(&self, event: EventId) -> String {
        format!("e[{}]", self.event_numbers[&event])
    }

    fn events(&self, events: &[EventId]) -> String {
        format!("[{}]", events.iter().map(|&it| self.event(it)).collect::<Vec<_>>().join(", "))
    }

    fn issue(&mut self, event: EventId) -> Result<String> {
        let call = match self.trace.commands[event.index()].queue {
            Some(queue) => format!("{}.{}", self.queue(queue), self.command(event)?),
            None => "user_event()".to_owned(),
        };
        if !self.event_numbers.contains_key(&event) {
            return Ok(format!("{call};"));
        }
        Ok(format!("{} = {call};", self.event(event)))
    }

    fn queue(&mut self, id: QueueId) -> String {
        if !std::mem::replace(&mut self.declared_queues[id.index()], true) {
            let queue = &self.trace.queues[id.index()];
            let device =
                (queue.device.0 > 0).then(|| format!("device: {} % devices().len()", queue.device));
            let order = queue.out_of_order.then(|| "out_of_order: true".to_owned());
            let options = trailing(&device.into_iter().chain(order).collect::<Vec<_>>());
            self.lines.push(format!("q.q{id} = queue({});", options.trim_start_matches(", ")));
        }
        format!("q.q{id}")
    }

    fn buffer(&mut self, id: BufferId) -> Result<String> {
        let (buffer, name) = (&self.trace.buffers[id.index()], self.memories.name(id));
        if !std::mem::replace(&mut self.declared[id.index()], true) {
            let element = self.memories.element(id);
            let count = buffer.len as usize / element.size();
            let contents = buffer.contents.as_ref().map(Data::load).transpose()?;
            let contents = contents.filter(|bytes| bytes.iter().any(|&byte| byte != 0));
            let made = match (buffer.part_of, contents) {
                (Some((whole, start)), _) => {
                    let offset = start as usize / element.size();
                    format!("{}.sub({offset}, {count})", self.buffer(whole)?)
                }
                (_, None) => format!("zeros(\"{name}\", \"{element}\", {count})"),
                (_, Some(bytes)) if count > INLINE_ELEMENTS => {
                    format!("load(\"{name}\", \"{}\")", self.data_file(&bytes, element)?)
                }
                (_, Some(bytes)) => {
                    format!("buffer(\"{name}\", \"{element}\", {})", array(&bytes, element))
                }
            };
            self.lines.push(format!("b.{name} = {made};"));
        }
        Ok(format!("b.{name}"))
    }

    /// As [`Writer::buffer`], for a command that may write to it.
    fn target(&mut self, id: BufferId) -> Result<String> {
        self.defined[self.trace.whole(id).0.index()] = true;
        self.buffer(id)
    }

    fn data_file(&mut self, bytes: &[u8], element: Element) -> Result<String> {
        let key = (Sha256::digest(bytes).to_vec(), element);
        if !self.data_files.contains_key(&key) {
            let name = format!("{DATA}/{}.npy", self.data_files.len());
            self.folder.write(&name, &|out| dovetail_workloads::npy::write(out, element, bytes))?;
            self.data_files.insert(key.clone(), name);
        }
        Ok(self.data_files[&key].clone())
    }
}
