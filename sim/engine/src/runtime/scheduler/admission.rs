//! Room for launches: in each queue's window, and among each device's concurrent kernels.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use dovetail_model::{DeviceId, QueueId};

use crate::device::Device;
use crate::runtime::ids::TaskId;

/// Room for a number of unfinished launches, with the line of those that wait for it.
struct Window {
    room: u32,
    line: BinaryHeap<Reverse<TaskId>>,
}

impl Window {
    fn new(room: u32) -> Window {
        Window { room, line: BinaryHeap::new() }
    }

    fn next_in_line(&mut self) -> Option<TaskId> {
        if self.room == 0 { None } else { self.line.pop().map(|task| task.0) }
    }
}

pub(super) struct Admission {
    queues: Vec<Window>,
    devices: Vec<Window>,
}

impl Admission {
    pub fn new(devices: &[Device]) -> Admission {
        let devices = devices.iter().map(|device| Window::new(device.concurrent_kernels));
        Admission { queues: Vec::new(), devices: devices.collect() }
    }

    pub fn add_queue(&mut self, window: u32) {
        self.queues.push(Window::new(window));
    }

    /// Takes room for `task` in its queue and on its device. Where there is none, it joins the line.
    pub fn enter(&mut self, task: TaskId, queue: QueueId, device: DeviceId) -> bool {
        let mut windows = [&mut self.queues[queue.index()], &mut self.devices[device.index()]];
        if let Some(full) = windows.iter_mut().find(|window| window.room == 0) {
            full.line.push(Reverse(task));
            return false;
        }
        windows.into_iter().for_each(|window| window.room -= 1);
        true
    }

    pub fn leave(&mut self, queue: QueueId, device: DeviceId) {
        self.queues[queue.index()].room += 1;
        self.devices[device.index()].room += 1;
    }

    /// The first launch in line that may try again to enter.
    pub fn next_in_line(&mut self, queue: QueueId, device: DeviceId) -> Option<TaskId> {
        let first = self.devices[device.index()].next_in_line();
        first.or_else(|| self.queues[queue.index()].next_in_line())
    }
}
