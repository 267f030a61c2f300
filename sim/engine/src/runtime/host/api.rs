//! The calls that a host program can make.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use dovetail_model::trace::{Program, Trace};
use dovetail_model::{
    Argument, Buffer, BufferId, CommandId, DeviceId, Error, Limits, QueueId, Region, Result, Time,
};

use super::Runtime;
use crate::command::Operation;
use crate::device::{Device, SubDevice};
use crate::runtime::slices::MOST_PRINTED;

const MOST_REPORTS: usize = 1000;

/// A program that enqueues commands, as an OpenCL application does.
pub trait HostProgram: Send + Sync {
    /// Runs the program, once for each pass. All queues are finished afterwards.
    fn run(&self, host: &Host) -> Result<()>;
}

/// A value that a host program reports, as a column of the result.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Value {
    Integer(i64),
    Number(f64),
    Text(String),
    Bool(bool),
}

/// A handle on the pass in progress. The program's own computing takes no simulated time.
///
/// An error other than [`Error::Input`] ends the pass: every later call gives it again.
#[derive(Clone)]
pub struct Host(pub(in crate::runtime) Rc<RefCell<Runtime>>);

impl Host {
    pub(in crate::runtime) fn call<T>(
        &self,
        call: impl FnOnce(&mut Runtime) -> Result<T>,
    ) -> Result<T> {
        let mut runtime = self.0.borrow_mut();
        if let Some(error) = &runtime.error {
            return Err(error.clone());
        }
        let outcome = call(&mut runtime);
        runtime.error =
            outcome.as_ref().err().filter(|error| !matches!(error, Error::Input(_))).cloned();
        outcome
    }

    /// The run's seed.
    pub fn seed(&self) -> u64 {
        self.0.borrow().state.options.seed
    }

    /// The run's limits.
    pub fn limits(&self) -> Limits {
        self.0.borrow().state.options.limits
    }

    /// Says where the next calls come from, such as `mine.rhai:12`, for reports.
    pub fn at_line(&self, place: &str) {
        let mut runtime = self.0.borrow_mut();
        if *runtime.place != *place {
            runtime.place = place.into();
        }
    }

    /// Refuses a buffer of `bytes` that would be past the limits, before it is allocated.
    pub fn reserve(&self, bytes: u64) -> Result<()> {
        self.0.borrow().reserve(bytes)
    }

    /// Adds a buffer. It starts on every device, at no cost.
    pub fn add_buffer(&self, buffer: Buffer) -> Result<Region> {
        self.call(|runtime| runtime.add_buffer(buffer))
    }

    /// Frees a buffer once the commands so far are complete.
    pub fn release(&self, buffer: BufferId) -> Result<()> {
        self.call(|runtime| runtime.release(buffer))
    }

    /// A new queue on the whole of device 0. Unlike [`Host::devices`], this leaves the recording fit for any machine.
    pub fn default_queue(&self, out_of_order: bool) -> Result<QueueId> {
        self.call(|runtime| runtime.add_queue(runtime.state.whole(0), out_of_order))
    }

    /// Each device, whole.
    pub fn devices(&self) -> Vec<SubDevice> {
        let mut runtime = self.0.borrow_mut();
        runtime.asked_about_devices = true;
        (0..runtime.state.specs.len()).map(|device| runtime.state.whole(device)).collect()
    }

    /// The description of one of [`Host::devices`]. Any other id panics.
    pub fn device(&self, device: DeviceId) -> Device {
        let mut runtime = self.0.borrow_mut();
        runtime.asked_about_devices = true;
        runtime.state.specs[device.index()].clone()
    }

    /// A new queue.
    pub fn queue(&self, device: SubDevice, out_of_order: bool) -> Result<QueueId> {
        self.call(|runtime| runtime.add_queue(device, out_of_order))
    }

    /// Enqueues `operation` with the wait list `after`, and gives its event.
    pub fn enqueue(
        &self,
        queue: QueueId,
        operation: Operation,
        after: &[CommandId],
    ) -> Result<CommandId> {
        self.call(|runtime| runtime.enqueue(queue, operation, after))
    }

    /// An event that the host sets.
    pub fn user_event(&self) -> Result<CommandId> {
        self.call(Runtime::user_event)
    }

    /// Completes a user event with 0, or fails it with a negative code. What the host ordered after
    /// it fails with that code too, until the host has waited and seen the failure.
    pub fn set_user_event(&self, event: CommandId, status: i32) -> Result<()> {
        self.call(|runtime| runtime.set_user_event(event, status))
    }

    /// Blocks until `events` are complete. Gives 0, or the negative status of one that failed.
    pub fn wait(&self, events: &[CommandId]) -> Result<i32> {
        self.call(|runtime| runtime.wait(events))
    }

    /// Blocks until all commands of `queue` are complete, failed or not.
    pub fn finish(&self, queue: QueueId) -> Result<()> {
        self.call(|runtime| runtime.finish(queue))
    }

    /// The status of `event`, once it is complete. What the host does after seeing that is ordered
    /// after the event.
    pub fn status(&self, event: CommandId) -> Result<Option<i32>> {
        self.call(|runtime| {
            let index = runtime.task(event)? as usize;
            if !runtime.state.tasks[index].seen {
                runtime.poll()?;
                if !runtime.state.tasks[index].complete {
                    return Ok(None);
                }
            }
            let status = runtime.wait(&[event])?;
            runtime.observe()?;
            Ok(Some(status))
        })
    }

    /// The start and end of a command that has completed without failing.
    pub fn times(&self, event: CommandId) -> Result<Option<(Time, Time)>> {
        self.call(|runtime| {
            let index = runtime.task(event)? as usize;
            runtime.observe()?;
            runtime.state.unrepeatable.get_or_insert("its host program reads the clock");
            let task = &runtime.state.tasks[index];
            Ok((task.complete && task.status == 0).then_some((task.start, task.end)))
        })
    }

    /// The bytes of a read that has completed. They are given once.
    pub fn take_bytes(&self, read: CommandId) -> Result<Option<Vec<u8>>> {
        self.call(|runtime| {
            let index = runtime.task(read)? as usize;
            runtime.observe()?;
            let task = &mut runtime.state.tasks[index];
            Ok(task.live.as_mut().filter(|_| task.complete).and_then(|live| live.bytes.take()))
        })
    }

    /// Stores to a host-visible buffer. Running kernels see it after their device's delay.
    pub fn store(&self, region: Region, bytes: &[u8]) -> Result<()> {
        self.call(|runtime| {
            check_visible(runtime, region, bytes.len())?;
            runtime.observe()?;
            runtime
                .state
                .unrepeatable
                .get_or_insert("its host program stores to memory that kernels can see");
            runtime.log(|tracer| tracer.store(region, bytes));
            runtime.state.host_store(region, bytes);
            Ok(())
        })
    }

    /// Loads from a host-visible buffer.
    pub fn load(&self, region: Region) -> Result<Vec<u8>> {
        self.call(|runtime| {
            check_visible(runtime, region, region.len as usize)?;
            runtime.poll()?;
            Ok(runtime.state.host_load(region))
        })
    }

    /// Lets the host's time pass.
    pub fn sleep(&self, duration: Time) -> Result<()> {
        self.call(|runtime| runtime.sleep(duration))
    }

    /// The host's time.
    pub fn now(&self) -> Time {
        let state = &mut self.0.borrow_mut().state;
        state.unrepeatable.get_or_insert("its host program reads the clock");
        state.now
    }

    /// From now on the trace also keeps what running it elsewhere needs: the contents of new
    /// buffers, stores, and what [`Host::describe_launch`] says.
    pub fn keep_inputs(&self) {
        self.0.borrow_mut().log(|tracer| tracer.keeps_inputs = true);
    }

    /// Says what the launch that was just enqueued was made from.
    pub fn describe_launch(&self, program: &Arc<Program>, arguments: Vec<Argument>) {
        self.0.borrow_mut().log(|tracer| tracer.describe_launch(program, arguments));
    }

    /// The calls so far. Only a reference keeps them.
    pub fn trace(&self) -> Trace {
        self.0.borrow().tracer.as_ref().map(|tracer| tracer.trace.clone()).unwrap_or_default()
    }

    /// Sets a column of the result. Names past the first thousand are dropped.
    pub fn report(&self, name: &str, value: Value) {
        let reports = &mut self.0.borrow_mut().reports;
        match reports.iter().position(|(known, _)| known == name) {
            Some(at) => reports[at].1 = value,
            None if reports.len() < MOST_REPORTS => reports.push((name.to_owned(), value)),
            None => {}
        }
    }

    /// Prints a line. Only the chosen policy's pass is shown, up to 16 MiB.
    pub fn print(&self, text: &str) {
        let printed = &mut self.0.borrow_mut().state.printed;
        if printed.len() < MOST_PRINTED {
            printed.extend([text, "\n"]);
        }
    }

    /// Adds a remark to the report.
    pub fn note(&self, text: &str) {
        self.0.borrow_mut().state.note(text.to_owned());
    }
}

fn check_visible(runtime: &Runtime, region: Region, bytes: usize) -> Result<()> {
    runtime.check_alive(region.buffer)?;
    let buffer = &runtime.buffers[region.buffer.index()];
    if !buffer.host_visible {
        return Err(Error::input(format!(
            "`{}` is not host-visible; use a queue to read or write it",
            buffer.name
        )));
    }
    if region.bytes().end > buffer.len as usize || bytes != region.len as usize {
        return Err(Error::input(format!(
            "bytes {:?} are not inside `{}`",
            region.bytes(),
            buffer.name
        )));
    }
    Ok(())
}
