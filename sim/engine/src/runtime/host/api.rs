//! The calls that a host program can make.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use dovetail_model::trace::{Handling, Program, Trace};
use dovetail_model::{
    Access, AccessKind, Argument, Buffer, BufferId, CommandId, DeviceId, Error, Limits,
    OutOfBounds, QueueId, Region, Result, Time,
};

use super::calls::Calls;
use super::summary::{Summary, Value};
use crate::command::Operation;
use crate::device::{Device, SubDevice};
use crate::error::{CallError, RunError};
use crate::examination::HostUse;
use crate::runtime::address_space::AddressSpace;
use crate::runtime::remarks::MOST_PRINTED;
use crate::runtime::scheduler::Stage;
use crate::runtime::simulation::Simulation;

const MOST_REPORTS: usize = 1000;
const READS_CLOCK: &str = "its host program reads the clock";

/// A program that enqueues commands, as an OpenCL application does.
pub trait HostProgram: Send + Sync {
    /// Runs the program, once for each pass. All queues are finished afterwards.
    fn run(&self, host: &Host) -> Result<()>;
}

/// A handle on the pass in progress. The program's own computing takes no simulated time. A call that
/// does suspends the program, and the engine resumes it at the right time.
///
/// An error other than [`Error::Input`] ends the pass: every later call gives it again.
#[derive(Clone)]
pub struct Host(Rc<RefCell<Option<Calls>>>);

impl Host {
    pub(super) fn new(calls: Calls) -> Host {
        Host(Rc::new(RefCell::new(Some(calls))))
    }

    /// Ends the pass for this handle and its clones. The program may have ended with an `error`.
    pub(super) fn end(self, error: Option<Error>) -> (Box<Simulation>, Summary) {
        self.0.take().expect("only a host's actor ends it, once").end(error)
    }

    pub(super) fn call<T>(
        &self,
        call: impl FnOnce(&mut Calls) -> Result<T, RunError>,
    ) -> Result<T> {
        let mut calls = self.0.borrow_mut();
        let calls = calls.as_mut().ok_or(RunError::Call(CallError::PassEnded))?;
        let outcome = calls.summary.failure.clone().map_or_else(|| call(calls), Err);
        calls.summary.failure = outcome.as_ref().err().filter(|error| !error.is_input()).cloned();
        Ok(outcome?)
    }

    /// For what cannot fail. Once the pass has ended, it does nothing.
    pub(super) fn with<T: Default>(&self, call: impl FnOnce(&mut Calls) -> T) -> T {
        self.0.borrow_mut().as_mut().map(call).unwrap_or_default()
    }

    /// The run's seed.
    pub fn seed(&self) -> u64 {
        self.with(|calls| calls.turn.options.seed)
    }

    /// The run's limits.
    pub fn limits(&self) -> Limits {
        self.with(|calls| calls.turn.options.limits)
    }

    /// Raises the limit `instructions` to `count`, unless the run has set one of its own.
    pub fn allow_instructions(&self, count: u64) {
        self.with(|calls| {
            let usual = Limits::default().instructions;
            if calls.turn.options.limits.instructions == usual {
                calls.turn.spaces[calls.seat.application()].execution.budget = count.max(usual);
            }
        });
    }

    /// The most that has counted against the limit `instructions` before a group ended.
    pub fn most_instructions(&self) -> u64 {
        self.with(|calls| calls.space().execution.most_spent)
    }

    /// What the run makes of an access out of bounds, if it says.
    pub fn out_of_bounds(&self) -> Option<OutOfBounds> {
        self.with(|calls| calls.turn.options.out_of_bounds)
    }

    /// Says where the next calls come from, such as `mine.rhai:12`, for reports.
    pub fn at_line(&self, place: &str) {
        self.with(|calls| {
            if *calls.place != *place {
                calls.place = place.into();
            }
        });
    }

    /// Refuses a buffer of `bytes` that would be past the limits, before it is allocated.
    pub fn reserve(&self, bytes: u64) -> Result<()> {
        self.call(|calls| calls.buffers.reserve(bytes, &calls.turn.options.limits))
    }

    /// The same for a buffer that is added as its [parts](dovetail_model::parts_of).
    pub fn reserve_parts(&self, bytes: u64) -> Result<()> {
        self.call(|calls| calls.buffers.reserve_parts(bytes, &calls.turn.options.limits))
    }

    /// The id that the next buffer will get.
    pub fn next_buffer(&self) -> BufferId {
        BufferId(self.with(|calls| calls.buffers.records().len() as u32))
    }

    /// Adds a buffer. It starts on every device, at no cost.
    pub fn add_buffer(&self, buffer: Buffer) -> Result<Region> {
        self.call(|calls| calls.add_buffer(buffer))
    }

    /// Frees a buffer once the commands so far are complete.
    pub fn release(&self, buffer: BufferId) -> Result<()> {
        self.call(|calls| calls.release(buffer))
    }

    /// A new queue on the whole of device 0. Unlike [`Host::devices`], this leaves the recording fit for any machine.
    pub fn default_queue(&self, out_of_order: bool) -> Result<QueueId> {
        self.call(|calls| calls.add_queue(calls.whole(0), out_of_order))
    }

    /// Each device, whole.
    pub fn devices(&self) -> Vec<SubDevice> {
        self.with(|calls| {
            calls.summary.asked_about_devices = true;
            (0..calls.turn.scheduler.devices.len()).map(|device| calls.whole(device)).collect()
        })
    }

    /// The description of one of [`Host::devices`]. Any other id panics.
    pub fn device(&self, device: DeviceId) -> Device {
        self.with(|calls| {
            calls.summary.asked_about_devices = true;
            calls.turn.scheduler.devices[device.index()].clone()
        })
    }

    /// A new queue.
    pub fn queue(&self, device: SubDevice, out_of_order: bool) -> Result<QueueId> {
        self.call(|calls| calls.add_queue(device, out_of_order))
    }

    /// Enqueues `operation` with the wait list `after`, and gives its event.
    pub fn enqueue(
        &self,
        queue: QueueId,
        operation: Operation,
        after: &[CommandId],
    ) -> Result<CommandId> {
        self.enqueue_as(queue, operation, after, Handling::Plain)
    }

    /// The same for a transfer of pageable memory, or a marker that takes the time.
    pub fn enqueue_as(
        &self,
        queue: QueueId,
        operation: Operation,
        after: &[CommandId],
        handling: Handling,
    ) -> Result<CommandId> {
        self.call(|calls| calls.enqueue(queue, (operation, handling), after))
    }

    /// An event that the host sets.
    pub fn user_event(&self) -> Result<CommandId> {
        self.call(Calls::user_event)
    }

    /// Completes a user event with 0, or fails it with a negative code. What the host ordered after
    /// it fails with that code too, until the host has waited and seen the failure.
    pub fn set_user_event(&self, event: CommandId, status: i32) -> Result<()> {
        self.call(|calls| calls.set_user_event(event, status))
    }

    /// Blocks until `events` are complete. Gives 0, or the negative status of one that failed.
    pub fn wait(&self, events: &[CommandId]) -> Result<i32> {
        self.call(|calls| calls.wait(events))
    }

    /// Blocks until all commands of `queue` are complete, failed or not.
    pub fn finish(&self, queue: QueueId) -> Result<()> {
        self.call(|calls| calls.finish(queue))
    }

    /// The host looks at data, so it needs the waits before this call.
    pub fn observe(&self) -> Result<()> {
        self.call(Calls::observe)
    }

    /// The same where it reads the bytes that `read` brings it, without waiting for them.
    pub fn look_at_read(&self, read: CommandId) -> Result<()> {
        self.call(|calls| {
            let task = &calls.turn.scheduler.commands[calls.order.task(read)?];
            if !matches!(task.command.operation, Operation::Read { .. }) {
                return Err(CallError::NotARead.into());
            }
            calls.observe().map(|()| calls.use_memory(HostUse::Result(read)))
        })
    }

    /// The same where it reads `region` of memory that it shares with the devices.
    pub fn look_at(&self, region: Region) -> Result<()> {
        self.call(|calls| {
            calls.buffers.alive(region.buffer)?;
            calls.observe().map(|()| calls.use_memory(HostUse::Look(region)))
        })
    }

    /// The host reads or `writes` these `bytes` of `region`, which it shares with the devices. Only the
    /// search for hazards takes note.
    pub fn touch(&self, region: Region, bytes: &[Range<u32>], writes: bool) -> Result<()> {
        self.call(|calls| {
            calls.buffers.alive(region.buffer)?;
            calls.use_memory(HostUse::Touch(None, accesses(region, bytes, writes)?));
            Ok(())
        })
    }

    /// The same for its own end of a read or a write. The `bytes` count from the start of the buffer.
    pub fn touch_transfer(
        &self,
        event: CommandId,
        bytes: &[Range<u32>],
        writes: bool,
    ) -> Result<()> {
        self.call(|calls| {
            let task = &calls.turn.scheduler.commands[calls.order.task(event)?];
            let (Operation::Read { from: area } | Operation::Write { to: area, .. }) =
                &task.command.operation
            else {
                return Err(CallError::NotATransfer.into());
            };
            let len = area.spans.iter().map(|span| span.end()).max().unwrap_or(0);
            let region = Region { buffer: area.buffer, start: 0, len };
            calls.use_memory(HostUse::Touch(Some(event), accesses(region, bytes, writes)?));
            Ok(())
        })
    }

    /// The status of `event`, once it is complete. What the host does after seeing that is ordered
    /// after the event.
    pub fn status(&self, event: CommandId) -> Result<Option<i32>> {
        self.call(|calls| {
            let task = calls.order.task(event)?;
            if !calls.order.has_seen(event) {
                calls.poll()?;
                if calls.turn.scheduler.commands[task].stage != Stage::Complete {
                    return Ok(None);
                }
            }
            let status = calls.wait(&[event])?;
            calls.observe()?;
            Ok(Some(status))
        })
    }

    /// The start and end of a command that has completed without failing.
    pub fn times(&self, event: CommandId) -> Result<Option<(Time, Time)>> {
        self.call(|calls| {
            let id = calls.order.task(event)?;
            calls.observe()?;
            calls.turn.remarks.cannot_repeat(READS_CLOCK);
            let task = &calls.turn.scheduler.commands[id];
            let has_succeeded = task.stage == Stage::Complete && task.status == 0;
            Ok(has_succeeded.then_some((task.history.start, task.history.end)))
        })
    }

    /// The bytes of a read that has completed. They are given once.
    pub fn take_bytes(&self, read: CommandId) -> Result<Option<Vec<u8>>> {
        self.call(|calls| {
            let id = calls.order.task(read)?;
            calls.observe()?;
            let is_complete = calls.turn.scheduler.commands[id].stage == Stage::Complete;
            Ok(if is_complete { calls.turn.results.take_read(id) } else { None })
        })
    }

    /// Stores to a host-visible buffer. Running kernels see it after their device's delay.
    pub fn store(&self, region: Region, bytes: &[u8]) -> Result<()> {
        self.call(|calls| {
            calls.buffers.check_visible(region, bytes.len())?;
            calls.observe()?;
            calls.log(|tracer| tracer.store(region, bytes));
            calls.use_memory(HostUse::Store(region));
            let Simulation { scheduler, spaces, remarks, .. } = &mut *calls.turn;
            let AddressSpace { stores, memory, numbering, .. } = &mut spaces[calls.seat.application()];
            remarks.cannot_repeat("its host program stores to memory that kernels can see");
            if stores.store((numbering.application, region), bytes, &scheduler.commands, &scheduler.devices, &mut scheduler.clock) {
                remarks.note(format!(
                    "The host stores to `{}` while a kernel may read it. OpenCL does not promise that the kernel sees that, except through fine-grained SVM with atomics.",
                    memory[region.buffer].name
                ));
            }
            Ok(())
        })
    }

    /// Loads from a host-visible buffer.
    pub fn load(&self, region: Region) -> Result<Vec<u8>> {
        self.call(|calls| {
            calls.buffers.check_visible(region, region.len as usize)?;
            calls.poll()?;
            calls.use_memory(HostUse::Load(region));
            Ok(calls.space().stores.load(region, &calls.space().memory))
        })
    }

    /// Lets the host's time pass.
    pub fn sleep(&self, duration: Time) -> Result<()> {
        self.call(|calls| calls.sleep(duration))
    }

    /// The host's time.
    pub fn now(&self) -> Time {
        self.with(|calls| {
            calls.turn.remarks.cannot_repeat(READS_CLOCK);
            calls.turn.now()
        })
    }

    /// From now on the trace also keeps what running it elsewhere needs: the contents of new
    /// buffers, stores, and what [`Host::describe_launch`] says.
    pub fn keep_inputs(&self) {
        self.with(|calls| calls.log(|tracer| tracer.keeps_inputs = true));
    }

    /// Says what the launch that was just enqueued was made from.
    pub fn describe_launch(&self, program: &Arc<Program>, arguments: Vec<Argument>) {
        self.with(|calls| calls.log(|tracer| tracer.describe_launch(program, arguments)));
    }

    /// The calls so far. Only a reference keeps them.
    pub fn trace(&self) -> Trace {
        self.with(|calls| {
            calls.tracer.as_ref().map(|tracer| tracer.trace.clone()).unwrap_or_default()
        })
    }

    /// Sets a column of the result. Names past the first thousand are dropped.
    pub fn report(&self, name: &str, value: Value) {
        self.with(|calls| {
            let reports = &mut calls.summary.reports;
            match reports.iter().position(|(known, _)| known == name) {
                Some(at) => reports[at].1 = value,
                None if reports.len() < MOST_REPORTS => reports.push((name.to_owned(), value)),
                None => {}
            }
        });
    }

    /// Prints a line. Only the chosen policy's pass is shown, up to 16 MiB.
    pub fn print(&self, text: &str) {
        self.with(|calls| {
            let printed = &mut calls.turn.remarks.printed;
            if printed.len() < MOST_PRINTED {
                printed.extend([text, "\n"]);
            }
        });
    }

    /// Adds the remarks that `notes` gives once all commands have ended.
    pub fn note_at_end(&self, notes: Box<dyn FnOnce() -> Vec<String> + Send>) {
        self.with(|calls| calls.turn.remarks.at_end.push(notes));
    }

    /// Adds a remark to the report.
    pub fn note(&self, text: &str) {
        self.with(|calls| calls.turn.remarks.note(text.to_owned()));
    }
}

/// One for each of these runs of `bytes` within `region`.
fn accesses(region: Region, bytes: &[Range<u32>], writes: bool) -> Result<Vec<Access>, CallError> {
    let kind = if writes { AccessKind::Write } else { AccessKind::Read };
    let access = |run: &Range<u32>| match run.start < run.end && run.end <= region.len {
        true => Ok(Region { start: region.start + run.start, len: run.len() as u32, ..region }
            .access(kind)),
        false => Err(CallError::BytesOutside(run.clone(), region.len)),
    };
    bytes.iter().map(access).collect()
}
