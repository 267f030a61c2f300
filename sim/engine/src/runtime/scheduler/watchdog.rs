//! The launches that a device's watchdog may end.

use std::collections::VecDeque;

use dovetail_model::Time;

use super::commands::Commands;
use super::task::{Stage, Task};
use crate::device::Device;
use crate::runtime::ids::TaskId;

/// By device: how long a launch may run, and the launches that have started, oldest first.
pub(crate) struct Watchdogs {
    devices: Vec<(Time, VecDeque<TaskId>)>,
    is_watching: bool,
}

impl Watchdogs {
    pub(super) fn new(devices: &[Device]) -> Watchdogs {
        Watchdogs {
            devices: devices.iter().map(|device| (device.watchdog, VecDeque::new())).collect(),
            is_watching: devices.iter().any(|device| device.watchdog != Time::NEVER),
        }
    }

    pub(super) fn watch(&mut self, id: TaskId, task: &Task) {
        let (limit, started) = &mut self.devices[task.home.device.index()];
        started.extend((*limit != Time::NEVER).then_some(id));
    }

    /// When the watchdog ends a task that has started.
    #[inline]
    pub fn deadline(&self, task: &Task) -> Time {
        task.history.start + self.devices[task.home.device.index()].0
    }

    /// The launch that a watchdog ends first, if that is before `time`, and when.
    #[inline]
    pub fn overdue(&mut self, time: Time, commands: &Commands) -> Option<(TaskId, Time)> {
        if self.is_watching { self.first_overdue(time, commands) } else { None }
    }

    fn first_overdue(&mut self, time: Time, commands: &Commands) -> Option<(TaskId, Time)> {
        let mut first: Option<(TaskId, Time)> = None;
        for (limit, started) in &mut self.devices {
            while started.pop_front_if(|task| commands[*task].stage >= Stage::Done).is_some() {}
            if let Some(&task) = started.front() {
                let deadline = commands[task].history.start + *limit;
                if deadline < first.map_or(time, |first| first.1) {
                    first = Some((task, deadline));
                }
            }
        }
        first
    }
}
