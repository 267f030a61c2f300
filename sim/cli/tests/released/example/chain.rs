//! Keeps a chain on its producer's unit, even if that leaves other slots idle.

use dovetail_sim::policies::Waits;
use dovetail_sim::{Decision, Device, GroupId, Plan, Policy, Recording, Result, Settings, View};

struct Chain {
    waits: Waits,
    lookahead: usize,
    ready: std::collections::VecDeque<GroupId>,
}

pub fn build(settings: &mut Settings) -> Result<Box<dyn Policy>> {
    let lookahead = settings.count("lookahead", 256, "Ready groups that are tried")? as usize;
    Ok(Box::new(Chain { waits: Waits::new(settings)?, lookahead, ready: Default::default() }))
}

impl Policy for Chain {
    fn plan(&mut self, recording: &Recording, _: &[Device]) -> Result<Plan> {
        Ok(self.waits.plan(recording))
    }

    fn ready(&mut self, _: &View<'_>, group: GroupId) {
        self.ready.push_back(group);
    }

    fn next(&mut self, view: &View<'_>) -> Option<Decision> {
        let place =
            |group| match view.last_producer(group).filter(|&p| view.home(p) == view.home(group)) {
                Some(producer) => view.ran_on(producer).filter(|&unit| view.fits(group, unit)),
                None => view.free_unit(group),
            };
        let mut tried = self.ready.iter().take(self.lookahead).enumerate();
        let (at, unit) = tried.find_map(|(at, &group)| Some((at, place(group)?)))?;
        Some(Decision::run(self.ready.remove(at)?, unit))
    }
}
