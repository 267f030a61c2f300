//! When a ready transfer starts.

use dovetail_model::{DeviceId, GroupId};

use super::parts::Scheduler;
use super::readiness::Phase;
use super::route::Engine;
use crate::numbering::Numbering;
use crate::runtime::ids::TaskId;

impl Scheduler {
    pub(super) fn use_copy_engines(&mut self, device: DeviceId) {
        self.unsettled = true;
        while let Some(task) = self.transfers.next_for_engine(device) {
            self.start_transfer(task);
        }
    }

    /// Lets each device without copy engines copy, if it has nothing to compute.
    #[inline]
    pub fn use_idle_devices(&mut self) {
        for device in 0..self.devices.len() {
            if self.residents.computes_nothing(device)
                && let Some(task) = self.transfers.next_for_idle_device(device)
            {
                self.start_transfer(task);
            }
        }
    }

    fn start_transfer(&mut self, task: TaskId) {
        let own = &self.commands[task];
        let node = GroupId(own.ids.start);
        let (operation, device) = (&own.command.operation, own.home.device);
        let start = match &own.measured {
            Some(costs) => {
                let latency = match self.rules[own.rule].in_graph {
                    true => self.devices[device.index()].measured_graph_latency(None),
                    false => costs.latency,
                };
                let earliest = own.earliest_arrival.max(self.clock.now() + latency);
                self.transfers.start_measured(
                    task,
                    (operation, costs),
                    (device, earliest),
                    &mut self.clock,
                )
            }
            None => {
                let applications = self.commands.applications().len() as u32;
                let numbering = Numbering { application: own.application, applications };
                let (now, most) = (self.clock.now(), self.devices[device.index()].engine_switch);
                let noticed = own.previous.map(|it| &self.commands[it]).map_or(now, |previous| {
                    match own.route.engine {
                        Engine::Copy => {
                            own.noticed_end_since(previous, self.transfers.last_copy(device), most)
                        }
                        _ => own.noticed_end(previous, most),
                    }
                });
                self.transfers.start(
                    task,
                    (&numbering.transfer(operation), own.route),
                    (device, noticed.max(now)),
                    &mut self.clock,
                )
            }
        };
        self.timeline.dispatch_transfer(node, self.clock.now(), start);
        self.commands.note_transfer_start(task, start);
        self.readiness.set_transfer_phase(node, Phase::Dispatched);
    }
}
