//! When a ready group that has its slot starts.

use dovetail_model::{GroupId, Time};

use super::parts::Scheduler;
use super::residents::Resident;
use crate::runtime::clock::{Event, Step};
use crate::runtime::ids::ResidentId;

impl Scheduler {
    /// A group that took its slot early is ready now.
    #[inline(never)]
    pub(super) fn wake_in_slot(&mut self, group: GroupId) {
        let dispatch = self.timeline.of(group).dispatch;
        if let Some(id) = self.residents.wake(group).and_then(|id| self.begin(id, dispatch)) {
            self.clock.after(Time::ZERO, Event::Resident(id, Step::Slice));
        }
    }

    /// Sets the start of a ready resident that took its slot at `dispatch`.
    #[inline(always)]
    pub(super) fn begin(&mut self, id: ResidentId, dispatch: Time) -> Option<ResidentId> {
        let (resident, now) = (&self.residents[id], self.clock.now());
        let prices = &self.rules[resident.prices];
        let start = now.max(dispatch + prices.set_up) + prices.enter;
        let (device, trigger, mut fetching) = (resident.unit.device, prices.trigger, Time::ZERO);
        if let Some(graph) = &self.costly_edges {
            let arrival = |&(producer, cost): &(GroupId, Time)| {
                let stay = self.timeline.of(producer);
                stay.unit()
                    .filter(|unit| unit.device != resident.unit.device)
                    .map(|_| stay.end + cost)
            };
            let arrivals = graph.edge_costs(resident.group).iter().filter_map(arrival);
            fetching = arrivals.max().unwrap_or_default() - start;
        }
        let waiting = now - dispatch - prices.set_up;
        if trigger > Time::ZERO {
            self.residents.trigger(device, trigger, now);
        }
        self.set_start(id, start + fetching, waiting, fetching)
    }

    /// Gives the resident if its next slice can run at once.
    #[inline(always)]
    pub(super) fn set_start(
        &mut self,
        id: ResidentId,
        start: Time,
        waiting: Time,
        fetching: Time,
    ) -> Option<ResidentId> {
        let (Resident { task, stay, .. }, now) = (self.residents[id], self.clock.now());
        self.residents.begin(id, waiting, fetching);
        self.timeline.set_start(stay, start);
        if !self.commands[task].has_started() {
            self.watchdogs.watch(task, &self.commands[task]);
        }
        self.commands.note_group_start(task, now, start);
        if self.commands[task].timed && start > now {
            self.clock.at(start, Event::Resident(id, Step::Slice));
            return None;
        }
        Some(id)
    }
}
