//! A host program, or the replay of its trace, as the event loop sees it.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use super::api::{Host, HostProgram};
use super::calls::Calls;
use super::driver::Driver;
use super::replay::replay;
use super::seat::Seat;
use super::summary::Summary;
use super::turn::{Coroutine, coroutine};
use crate::error::RunError;
use crate::recording::Recording;
use crate::runtime::event_loop::{Actor, Wait};
use crate::runtime::simulation::Simulation;

pub(crate) struct HostActor {
    coroutine: Coroutine,
    summary: Receiver<Summary>,
}

impl HostActor {
    /// Runs `program`, or without one replays `reference`. Without that, it makes a reference.
    /// A `driver` is that of the application's earlier requests.
    pub fn new(
        program: Option<Arc<dyn HostProgram>>,
        reference: Option<Arc<Recording>>,
        seat: Seat,
        driver: Option<Driver>,
    ) -> HostActor {
        let (sender, summary) = channel();
        let coroutine = coroutine(move |turn| {
            let host = Host::new(Calls::new(turn, reference.clone(), seat, driver));
            let outcome = match program {
                Some(program) => program.run(&host),
                None => replay(&host, &reference.unwrap_or_default()),
            };
            let outcome = outcome.and_then(|()| host.call(Calls::drain));
            let (simulation, summary) = host.end(outcome.err());
            drop(sender.send(summary));
            simulation
        });
        HostActor { coroutine, summary }
    }

    /// What the host did, once it has ended.
    pub fn summary(self) -> Summary {
        self.summary.try_recv().unwrap_or_default()
    }
}

impl Actor for HostActor {
    fn resume(
        &mut self,
        simulation: Box<Simulation>,
        outcome: Result<bool, RunError>,
    ) -> (Box<Simulation>, Option<Wait>) {
        self.coroutine.send((simulation, outcome))
    }
}
