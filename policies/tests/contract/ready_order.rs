//! The line of ready groups that the engine keeps for a policy. That it gives the schedule of each
//! bundled policy's own line is among the random programs' properties.

use dovetail_engine::{
    Decision, Dependences, Device, GroupId, Options, Pass, Plan, Policy, ReadyOrder, Recording,
    Result, View,
};

use crate::support::*;

struct OnlyAnOrder(ReadyOrder);

impl Policy for OnlyAnOrder {
    fn plan(&mut self, recording: &Recording, _: &[Device]) -> Result<Plan> {
        Ok(Plan::groups(recording.graph(Dependences::Traced)))
    }

    fn ready(&mut self, _: &View<'_>, _: GroupId) {
        panic!("the engine keeps the line");
    }

    fn next(&mut self, _: &View<'_>) -> Option<Decision> {
        panic!("the engine keeps the line");
    }

    fn ready_order(&self) -> Option<ReadyOrder> {
        Some(self.0)
    }
}

#[test]
fn a_replay_takes_the_groups_by_rank_and_then_by_id_without_asking_the_policy() {
    let (workload, devices) = (flat(5, 10), machine(&["ideal:units=1"]));
    let recording = reference(&workload, &devices).recording;
    let odd_first = ReadyOrder::Ranked(|_, group| u64::from(group.0 % 2 == 0));
    for (order, starts) in
        [(ReadyOrder::Fifo, [0, 10, 20, 30, 40]), (odd_first, [20, 0, 30, 10, 40])]
    {
        let (mut options, policy) = (Options::default(), Box::new(OnlyAnOrder(order)));
        options.replay = true;
        let pass = Pass::run(&workload, Some(&recording), &devices, policy, &options).unwrap();
        verify(&pass, "an order", &devices);
        let mut groups = Vec::from_iter(pass.schedule.groups().map(|it| (it.group, it.start)));
        groups.sort();
        assert!(groups.iter().map(|it| it.1).eq(starts.map(ns)), "{groups:?}");
    }
}
