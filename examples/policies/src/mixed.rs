//! A barrier before some launches, and flags between the groups of the others.

use dovetail_sim::policies::Dispatcher;
use dovetail_sim::{
    Decision, Dependences, Device, GroupId, Mechanism, Plan, Policy, Recording, Result, Settings,
    Synchronisation, View,
};

struct Mixed {
    every: u32,
    dispatcher: Dispatcher,
}

pub fn build(settings: &mut Settings) -> Result<Box<dyn Policy>> {
    let every = settings.count("every", 4, "Launches from one barrier to the next")?;
    Ok(Box::new(Mixed { every, dispatcher: Dispatcher::new(settings)? }))
}

impl Policy for Mixed {
    fn plan(&mut self, recording: &Recording, _: &[Device]) -> Result<Plan> {
        let choose = |launch: u32| match launch % self.every {
            0 => Synchronisation::new(Mechanism::Launch),
            _ => Synchronisation::new(Mechanism::Flags),
        };
        let launches = (0..recording.launches().len() as u32).map(choose);
        let plan = Plan::per_launch(recording.graph(Dependences::Traced), launches);
        Ok(self.dispatcher.complete(plan))
    }

    fn ready(&mut self, view: &View<'_>, group: GroupId) {
        self.dispatcher.push(view, group);
    }

    fn next(&mut self, view: &View<'_>) -> Option<Decision> {
        self.dispatcher.next(view)
    }
}
