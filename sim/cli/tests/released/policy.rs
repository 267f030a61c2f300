//! A policy that asks everything of its view, and the registry that it stands in.

use std::fmt::Debug;
use std::ops::Range;
use std::process::ExitCode;
use std::sync::Arc;

use dovetail_sim::policies::{self, Dispatcher, Waits};
use dovetail_sim::{
    BuildPolicy, Costs, Decision, Device, DeviceId, Graph, GroupId, LaunchView, Mechanism, Merge,
    Plan, Policy, PolicyEntry, Recording, Result, Settings, Spec, SubDevice, Time, Unit, View,
};

use crate::traits::{Data, Plain, Shared};

const PROBE: PolicyEntry = PolicyEntry::new("probe", "Uses every export", build as BuildPolicy);
const SHARING: PolicyEntry = PolicyEntry::new("sharing", "The same", build).for_several_devices();

pub fn main() -> ExitCode {
    has!(PROBE => Data + Copy);
    let PolicyEntry { name, description, several_devices, .. } = SHARING;
    assert_eq!((name, description, several_devices), ("sharing", "The same", true));
    assert!(PROBE.applies(1usize) && !SHARING.applies(1));
    assert!(PROBE.parameters().iter().any(|key| key.name == "mechanism"));
    let bundled: Vec<PolicyEntry> = policies::bundled();
    for name in
        ["barrier", "kernels", "prelaunch", "spin", "dag", "tiles", "steal", "split", "heft"]
    {
        let entry = bundled.iter().find(|entry| entry.name == name).unwrap();
        let _: Box<dyn Policy> = entry.build(&Spec::named(name)).unwrap();
    }
    dovetail_sim::main_with(&[PROBE, SHARING])
}

struct Probe {
    waits: Waits,
    dispatcher: Dispatcher,
    mechanism: Mechanism,
    decide: fn(Decision) -> Decision,
}

fn build(settings: &mut Settings) -> Result<Box<dyn Policy>> {
    let mechanisms = [
        ("launch", Mechanism::Launch),
        ("graph", Mechanism::GraphLaunch),
        ("prelaunch", Mechanism::Prelaunch),
        ("flags", Mechanism::Flags),
        ("queue", Mechanism::Queue),
        ("own-queue", Mechanism::OwnQueue),
    ];
    let decisions = [
        ("plain", std::convert::identity as fn(Decision) -> Decision),
        ("prepaid", Decision::prepaid),
        ("stolen", Decision::stolen),
        ("discarded", Decision::discarded),
    ];
    Ok(Box::new(Probe {
        waits: Waits::new(settings)?,
        dispatcher: Dispatcher::new(settings)?,
        mechanism: settings.choice("mechanism", "queue", &mechanisms, "How groups wait")?,
        decide: settings.choice("decision", "plain", &decisions, "How groups start")?,
    }))
}

impl Policy for Probe {
    fn plan(&mut self, recording: &Recording, devices: &[Device]) -> Result<Plan> {
        crate::recording::check(recording, devices);
        has!(self.waits => Data + Copy);
        has!(self.dispatcher => Shared);
        let Plan { graph, mechanism, window, costs, spread, merge, .. } = Plan::host_order();
        assert!(graph.is_none() && matches!(mechanism, Mechanism::Launch));
        assert_eq!(
            (window, costs, spread, merge),
            (u32::MAX, Costs::KernelMean, false, Merge::None)
        );
        has!(mechanism => Plain);
        has!([Merge::Warp, Merge::Group] => Plain);

        let graph: Arc<Graph> = self.waits.plan(recording).graph.unwrap();
        let mut plan: Plan = self.dispatcher.complete(Plan::groups(graph));
        assert_eq!(plan.mechanism, Mechanism::Queue);
        (plan.mechanism, plan.window, plan.costs) = (self.mechanism, 4, Costs::Exact);
        has!(plan => Shared + Clone + Debug);
        Ok(plan)
    }

    fn ready(&mut self, view: &View<'_>, group: GroupId) {
        has!(*view => Copy);
        assert!(view.is_ready(group) && !view.is_finished(group));
        assert_eq!((view.ran_on(group), view.parent_unit(group)), (None::<Unit>, None::<Unit>));
        let launch: LaunchView<'_> = view.launch(group);
        has!(launch => Send + Sync + Clone + Debug);
        let LaunchView { kernel, range, ids, number, .. } = launch;
        let _: (&str, &Range<u32>, u32) = (kernel, &ids, number);
        assert_eq!(view.coordinates(group), range.coordinates(group.0 - ids.start));

        let producers: Vec<GroupId> = view.producers(group);
        assert!(producers.iter().all(|&producer| view.consumers(producer).contains(&group)));
        assert!(view.last_producer(group).is_none_or(|last| producers.contains(&last)));
        assert!(view.unmet(group) <= producers.len() as u32);
        assert!(view.rank(group) >= view.estimate(group, DeviceId(0)));
        match self.mechanism {
            Mechanism::Queue => self.dispatcher.push(view, group),
            _ => self.dispatcher.push_ranked(view, group, u64::from(group.0)),
        }
    }

    fn finished(&mut self, view: &View<'_>, group: GroupId) {
        let took: Time = view.took(group).unwrap();
        assert!(view.is_finished(group) && view.ran_on(group).is_some() && took <= view.now());
    }

    fn next(&mut self, view: &View<'_>) -> Option<Decision> {
        if view.now().0.is_multiple_of(2) && self.mechanism == Mechanism::OwnQueue {
            return self.dispatcher.next(view);
        }
        let (group, unit): (GroupId, Unit) = self.dispatcher.take(view)?;
        let (home, devices): (SubDevice, &[Device]) = (view.home(group), view.devices());
        assert_eq!(home.units, devices[unit.device.index()].units);
        assert!(view.fits(group, unit) && view.next_free_unit(group, unit) == Some(unit));
        assert!(u64::from(view.room(group, unit)) <= view.slots(group, unit.device));
        assert_eq!(view.free_unit(group), view.free_unit_on(group, unit.device));
        let decision = (self.decide)(Decision::run(group, unit));
        has!(decision => Plain);
        Some(decision)
    }
}
