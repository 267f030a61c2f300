//! Timers, and groups that are taken off their units.

use std::collections::BTreeMap;

use dovetail_engine::{
    Decision, Dependences, Device, GroupId, Pass, Plan, Policy, PolicyError, Recording, Result,
    RunError, Settings, Spec, Time, View, Workload,
};
use dovetail_model::{AccessKind, Region};
use dovetail_policies::Dispatcher;
use proptest::prelude::*;

use crate::support::*;

/// Every `period`, makes the decisions that `ring` gives. Otherwise it is `dag`.
struct Periodic {
    period: Time,
    ring: fn(&View<'_>) -> Vec<Decision>,
    decisions: Option<Vec<Decision>>,
    dispatcher: Dispatcher,
}

impl Policy for Periodic {
    fn plan(&mut self, recording: &Recording, _: &[Device]) -> Result<Plan> {
        Ok(Plan::groups(recording.graph(Dependences::Traced)))
    }

    fn ready(&mut self, view: &View<'_>, group: GroupId) {
        self.dispatcher.push(view, group);
    }

    fn timer(&mut self, view: &View<'_>) {
        self.decisions =
            Some([vec![Decision::timer(view.now() + self.period)], (self.ring)(view)].concat());
    }

    fn next(&mut self, view: &View<'_>) -> Option<Decision> {
        let first = || vec![Decision::timer(view.now() + self.period)];
        self.decisions.get_or_insert_with(first).pop().or_else(|| self.dispatcher.next(view))
    }
}

fn periodic(period: Time, ring: fn(&View<'_>) -> Vec<Decision>) -> Box<dyn Policy> {
    let dispatcher = Dispatcher::new(&mut Settings::new(Spec::named("test"))).unwrap();
    Box::new(Periodic { period, ring, decisions: None, dispatcher })
}

fn preempt_all(view: &View<'_>) -> Vec<Decision> {
    view.running().into_iter().map(|(group, _)| Decision::preempt(group)).collect()
}

fn parts(pass: &Pass) -> Vec<(u32, f64, f64, bool)> {
    pass.schedule
        .groups()
        .map(|run| (run.group, run.start.ns(), run.end.ns(), run.preempted))
        .collect()
}

fn failure(workload: &Workload, policy: Box<dyn Policy>) -> PolicyError {
    match passes(workload, policy, &machine(&["ideal:units=1"])).0.cause {
        Some(RunError::Policy(error)) => error,
        other => panic!("{other:?}"),
    }
}

#[test]
fn two_groups_take_turns_on_one_slot() {
    let pass = checked(
        &flat(2, 150),
        periodic(ns(100), preempt_all),
        "turns",
        &machine(&["ideal:units=1"]),
    );
    let expected = [
        (0, 0.0, 100.0, true),
        (0, 200.0, 250.0, false),
        (1, 100.0, 200.0, true),
        (1, 250.0, 300.0, false),
    ];
    assert_eq!(
        (parts(&pass), pass.devices[0].preemptions, pass.devices[0].groups),
        (expected.to_vec(), 2, 2)
    );
}

#[test]
fn a_context_takes_time_to_save_and_to_restore() {
    // The group holds 640 bytes, which take 20 ns out and 10 ns in, and 5 ns more each way.
    let device = "ideal:units=1,local_bytes=9999,local_reserved_bytes=640,unit_store_gbps=32,unit_load_gbps=64,preempt_ns=5";
    let pass =
        checked(&flat(1, 150), periodic(ns(100), preempt_all), "context", &machine(&[device]));
    assert_eq!(parts(&pass), [(0, 0.0, 100.0, true), (0, 140.0, 190.0, false)]);
}

#[test]
fn timers_neither_lengthen_a_run_nor_hide_a_deadlock() {
    let devices = machine(&["ideal"]);
    let idle = checked(&flat(3, 150), periodic(ns(40), |_| Vec::new()), "timers", &devices);
    assert_eq!(idle.schedule.makespan(), ns(150));
    let stuck = program(|host| {
        let (queue, byte) = (host.default_queue(false)?, buffer(host, "a", 1));
        host.enqueue(queue, increment("first", byte, 5), &[])?;
        host.enqueue(queue, increment("second", byte, 5), &[host.user_event()?]).map(drop)
    });
    let error = passes(&stuck, periodic(ns(40), |_| Vec::new()), &devices).0.error.unwrap();
    assert!(
        error.status() == "deadlock" && error.to_string().contains("has not been set"),
        "{error}"
    );
}

#[test]
fn illegal_timers_and_preemptions_are_typed_errors() {
    let workload = flat(2, 150);
    assert_eq!(
        failure(&workload, periodic(Time::ZERO, |_| Vec::new())),
        PolicyError::Timer { time: Time::ZERO, timer: Time::ZERO }
    );
    let waiting = failure(&workload, periodic(ns(10), |_| vec![Decision::preempt(GroupId(1))]));
    assert_eq!(waiting, PolicyError::Preemption { time: ns(10), group: GroupId(1) });
    let endless = failure(&flat(1, 1_000_000), periodic(Time(1), |_| Vec::new()));
    assert!(matches!(endless, PolicyError::NoProgress { .. }), "{endless}");
}

proptest! {
    #![proptest_config(cases(64))]

    /// `checked` audits capacity, dependences, buffers and the lower bound.
    #[test]
    fn preemption_loses_no_work_and_does_none_twice(
        launches in prop::collection::vec(prop::collection::vec((1..900u64, 0..6u32), 1..7), 1..5),
        period in 30..500u64,
        shared: bool,
    ) {
        let all = launches.clone();
        let workload = program(move |host| {
            let (queue, buffers) = (host.default_queue(false)?, [buffer(host, "a", 384), buffer(host, "b", 384)]);
            for (at, groups) in all.iter().enumerate() {
                let part = |side: usize, start: u32| Region { start: 64 * start, len: 64, ..buffers[(at + side) % 2] };
                let group = |(own, &(count, read)): (u32, &(u64, u32))| {
                    (count, vec![part(0, read).access(AccessKind::Read), part(1, own).access(AccessKind::Write)])
                };
                host.enqueue(queue, launch(&format!("k{at}"), (0..).zip(groups).map(group).collect()), &[])?;
            }
            Ok(())
        });
        let device = if shared { "ideal:units=2,groups_per_unit=2,memory_gbps=0.5,queue_take_ns=7,preempt_ns=3" } else { "ideal:units=2" };
        let pass = checked(&workload, periodic(ns(period), preempt_all), "preempting", &machine(&[device]));
        let mut ran: BTreeMap<(u32, u32), Time> = BTreeMap::new();
        pass.schedule.groups().for_each(|run| *ran.entry((run.launch, run.group)).or_default() += run.end - run.start);
        for ((launch, group), time) in ran {
            let alone = ns(launches[launch as usize][group as usize].0);
            prop_assert!(if shared { time >= alone.max(ns(256)) } else { time == alone }, "{time} for {alone}");
        }
    }
}
