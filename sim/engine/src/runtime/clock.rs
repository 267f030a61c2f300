//! Simulated time, and what is to happen when.

use dovetail_model::{DeviceId, GroupId, Time};

use super::event_queue::EventQueue;
use super::ids::{ResidentId, ResourceId, TaskId};

/// Something that happens at a given time.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Event {
    /// A launch arrives on its device.
    Launched(TaskId),
    /// The groups of a launch that has arrived may go on.
    Opened(TaskId),
    /// The wait of a programmatic launch returns.
    Released(TaskId),
    /// A copy or a fill begins to draw on memory, which it would keep busy for so long.
    Copying(TaskId, Time),
    /// A transfer has taken its time alone.
    Transferred(TaskId),
    /// A link begins or ceases to take a part of a device's memory bandwidth.
    Reserve(DeviceId, i32),
    Resident(ResidentId, Step),
    /// A resource may have served a client.
    Served(ResourceId),
    /// A node's end reaches its consumers.
    Signal(GroupId),
    /// The oldest store that is on its way from this application's host reaches the kernels.
    Visible(u32),
    /// A timer of the policy rings.
    Timer,
}

/// What a resident does.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    /// It runs its next slice.
    Slice,
    /// That slice begins to draw on its resources.
    Draw,
    /// It has taken its time alone.
    Elapsed,
    /// The same for the whole of a group that draws on no resource, which therefore ends.
    End,
    /// The resident leaves its slot.
    Leave,
}

#[derive(Default)]
pub(crate) struct Clock {
    now: Time,
    events: EventQueue<Event>,
    /// Of those events.
    timers: usize,
}

impl Clock {
    #[inline(always)]
    pub fn now(&self) -> Time {
        self.now
    }

    #[inline(always)]
    pub fn at(&mut self, time: Time, event: Event) {
        self.events.add(time.max(self.now), event);
    }

    #[inline(always)]
    pub fn after(&mut self, delay: Time, event: Event) {
        self.events.add(self.now + delay, event);
    }

    pub fn set_timer(&mut self, time: Time) {
        self.timers += 1;
        self.events.add(time, Event::Timer);
    }

    #[inline]
    pub fn next_time(&self) -> Option<Time> {
        (self.events.len() > 0).then(|| self.events.next_time())
    }

    /// Whether nothing is to happen, unless a policy does something when its timer rings.
    #[inline]
    pub fn has_only_timers(&self) -> bool {
        self.events.len() == self.timers
    }

    /// The next event, if it is due.
    #[inline(always)]
    pub fn take_due(&mut self) -> Option<Event> {
        let event = self.events.take_due(self.now)?;
        self.timers -= usize::from(matches!(event, Event::Timer));
        Some(event)
    }

    /// `time` must not be past the next event.
    #[inline]
    pub fn move_to(&mut self, time: Time) {
        self.now = time;
    }
}
