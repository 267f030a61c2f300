//! Makes the calls of the reference's trace again. Its launches take their groups from the recording.

use dovetail_model::trace::{self, Call, Command, CostSource, Data};
use dovetail_model::{Buffer, CommandId, Element, Error, EventId, Result};

use super::Runtime;
use crate::command::Operation;
use crate::device::SubDevice;
use crate::recording::{GroupCosts, Recording};

impl Runtime {
    pub fn replay(&mut self) -> Result<()> {
        let recording = self.state.reference.clone();
        let trace = &recording.trace;
        for queue in &trace.queues {
            let own = SubDevice::of(queue).filter(|_| recording.asked_about_devices);
            self.add_queue(own.unwrap_or(self.state.whole(0)), queue.out_of_order)?;
        }
        let mut commands = vec![CommandId::default(); trace.commands.len()];
        for call in &trace.calls {
            let ids =
                |events: &[EventId]| Vec::from_iter(events.iter().map(|it| commands[it.index()]));
            match call {
                Call::Create(buffer) => {
                    let name = &trace.buffers[buffer.index()].name;
                    self.add_buffer(Buffer::zeroed(name, Element::U8, 0))?;
                }
                Call::Issue(event) => {
                    let command = &trace.commands[event.index()];
                    commands[event.index()] =
                        self.issue(&recording, command, &ids(&command.after))?;
                }
                Call::SetEvent { event, status } => {
                    self.set_user_event(commands[event.index()], *status)?
                }
                Call::Wait { events, .. } => drop(self.wait(&ids(events))?),
                Call::Finish(queue) => self.finish(*queue)?,
                Call::Observe => self.observe()?,
                Call::Sleep(duration) => self.sleep(*duration)?,
                // A replay has no values.
                Call::Release(_) | Call::Store { .. } => {}
            }
        }
        Ok(())
    }

    fn issue(
        &mut self,
        recording: &Recording,
        command: &Command,
        after: &[CommandId],
    ) -> Result<CommandId> {
        let Some(queue) = command.queue else { return self.user_event() };
        let operation = self.operation(recording, &command.operation)?;
        let id = self.enqueue(queue, operation, after).map_err(|error| match error {
            Error::Input(_) if !command.place.is_empty() => error.at(&command.place),
            error => error,
        })?;
        if command.blocking {
            self.wait(&[id])?;
        }
        Ok(id)
    }

    /// What the next command does.
    fn operation(&self, recording: &Recording, traced: &trace::Operation) -> Result<Operation> {
        if let trace::Operation::Launch(launch) = traced {
            let (recorded, devices) =
                (&recording.commands[self.commands.len()], self.state.specs.len());
            return match (launch.costs, &recorded.costs) {
                (CostSource::Given, GroupCosts::Given(costs))
                    if (2..devices).contains(&costs.columns) =>
                {
                    Err(Error::input(format!(
                        "the table has costs for {} devices, and the run has {devices}",
                        costs.columns
                    )))
                }
                _ => Ok(recorded.command.operation.clone()),
            };
        }
        Ok(match traced.clone() {
            trace::Operation::Write { to, bytes } => {
                let bytes = bytes.as_ref().map(Data::load).transpose()?.unwrap_or_default();
                Operation::Write { to, bytes }
            }
            trace::Operation::Read { from, .. } => Operation::Read { from },
            trace::Operation::Copy { from, to } => Operation::Copy { from, to },
            trace::Operation::Fill { to, pattern } => Operation::Fill { to, pattern },
            trace::Operation::Barrier => Operation::Barrier,
            trace::Operation::Marker | trace::Operation::Launch(_) => Operation::Marker,
        })
    }
}
