//! Time slices: while groups wait for a slot, those that have run for a quantum give theirs up.

use dovetail_sim::policies::Dispatcher;
use dovetail_sim::{
    Decision, Device, GroupId, Plan, Policy, Recording, Result, Settings, Time, View,
};

struct Quantum {
    quantum: Time,
    dispatcher: Dispatcher,
    victims: Vec<GroupId>,
    has_timer: bool,
}

pub fn build(settings: &mut Settings) -> Result<Box<dyn Policy>> {
    let ns = settings.count("ns", 20_000, "How long a group may run while others wait")?;
    let (quantum, dispatcher) = (Time::from_ns(ns.into()), Dispatcher::new(settings)?);
    Ok(Box::new(Quantum { quantum, dispatcher, victims: Vec::new(), has_timer: false }))
}

impl Policy for Quantum {
    fn plan(&mut self, _: &Recording, _: &[Device]) -> Result<Plan> {
        Ok(self.dispatcher.complete(Plan::host_order()))
    }

    fn ready(&mut self, view: &View<'_>, group: GroupId) {
        self.dispatcher.push(view, group);
    }

    fn timer(&mut self, view: &View<'_>) {
        let overdue = view.running().into_iter().filter(|it| it.1 + self.quantum <= view.now());
        self.victims = overdue.map(|it| it.0).take(view.ready_groups() as usize).collect();
        self.has_timer = false;
    }

    fn next(&mut self, view: &View<'_>) -> Option<Decision> {
        if !std::mem::replace(&mut self.has_timer, true) {
            return Some(Decision::timer(view.now() + self.quantum));
        }
        self.victims.pop().map(Decision::preempt).or_else(|| self.dispatcher.next(view))
    }
}
