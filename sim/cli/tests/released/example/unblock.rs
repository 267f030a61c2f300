//! Runs first the groups whose consumers are nearly ready.

use dovetail_sim::policies::{Dispatcher, Waits};
use dovetail_sim::{Decision, Device, GroupId, Plan, Policy, Recording, Result, Settings, View};

struct Unblock(Waits, Dispatcher);

pub fn build(settings: &mut Settings) -> Result<Box<dyn Policy>> {
    Ok(Box::new(Unblock(Waits::new(settings)?, Dispatcher::new(settings)?)))
}

impl Policy for Unblock {
    fn plan(&mut self, recording: &Recording, _: &[Device]) -> Result<Plan> {
        Ok(self.1.complete(self.0.plan(recording)))
    }

    fn ready(&mut self, view: &View<'_>, group: GroupId) {
        let fewest = view.consumers(group).into_iter().map(|consumer| view.unmet(consumer)).min();
        self.1.push_ranked(view, group, fewest.unwrap_or(u32::MAX).into());
    }

    fn finished(&mut self, view: &View<'_>, group: GroupId) {
        // Its consumers are a step nearer, so their last producers move up.
        for consumer in view.consumers(group).into_iter().filter(|&id| view.unmet(id) == 1) {
            for last in view.producers(consumer).into_iter().filter(|&id| view.is_ready(id)) {
                self.1.push_ranked(view, last, 1);
            }
        }
    }

    fn next(&mut self, view: &View<'_>) -> Option<Decision> {
        self.1.next(view)
    }
}
