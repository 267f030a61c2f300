//! Seeded random programs, against a naive oracle and under every policy.

use std::sync::Arc;

use dovetail_engine::{
    Area, Comparison, Dependences, GroupId, HostWaits, Operation, Options, Pass, Workload,
};
use dovetail_model::{Access, AccessKind, BufferId, CommandId, Span};
use proptest::prelude::*;

use crate::support::*;

const BUFFERS: u32 = 2;
const BYTES: u32 = 1400;

#[derive(Clone, Debug)]
pub struct Step {
    queue: usize,
    /// How many commands back each event of its wait list is.
    after: Vec<usize>,
    /// With one group it may be a transfer.
    groups: Vec<(u64, Vec<Access>)>,
    is_write: bool,
    host_waits: bool,
}

fn access() -> impl Strategy<Value = Access> {
    let small = (0..24u32, 1..6u32, 0..9u32, 1..4u32);
    // Large spans, from few choices, are the ones that groups share.
    let large = (0..2u32, 600..602u32).prop_map(|(start, len)| (start * 20, len, 700, 1 + start));
    let kind = prop_oneof![2 => Just(AccessKind::Read), 1 => Just(AccessKind::Write)];
    (0..BUFFERS, prop_oneof![8 => small, 1 => large], kind).prop_map(
        |(buffer, (start, len, stride, count), kind)| Access {
            buffer: BufferId(buffer),
            span: Span { start, len, stride, count },
            kind,
            line: 0,
        },
    )
}

/// Queue 2 is out of order.
pub fn steps(queues: usize) -> impl Strategy<Value = Vec<Step>> {
    let group = || (1..40u64, prop::collection::vec(access(), 0..3));
    let groups = prop_oneof![3 => prop::collection::vec(group(), 1..4), 1 => prop::collection::vec(group(), 10..14)];
    let step = (
        0..queues,
        prop::collection::vec(1..5usize, 0..3),
        groups,
        prop::bool::weighted(0.15),
        prop::bool::weighted(0.1),
    );
    let step = step.prop_map(|(queue, after, mut groups, is_write, host_waits)| {
        if is_write {
            let span = Span::contiguous(groups[0].0 as u32 / 2, 7);
            groups = vec![(
                0,
                vec![Access { buffer: BufferId(0), span, kind: AccessKind::Write, line: 0 }],
            )];
        }
        Step { queue, after, groups, is_write, host_waits }
    });
    prop::collection::vec(step, 1..9)
}

/// Many launches on a few bytes, which the host seldom orders across its queues.
fn long_histories() -> impl Strategy<Value = Vec<Step>> {
    let after = prop_oneof![20 => Just(vec![]), 1 => prop::collection::vec(1..60usize, 1..3)];
    let step = (0..3usize, after, 0..2u32, prop::bool::weighted(0.7)).prop_map(
        |(queue, after, start, writes)| {
            let kind = if writes { AccessKind::Write } else { AccessKind::Read };
            let access =
                Access { buffer: BufferId(0), span: Span::contiguous(start, 2), kind, line: 0 };
            Step {
                queue,
                after,
                groups: vec![(1, vec![access])],
                is_write: false,
                host_waits: false,
            }
        },
    );
    prop::collection::vec(step, 100..128)
}

pub fn workload(steps: &[Step]) -> Workload {
    let steps = steps.to_vec();
    program(move |host| {
        for index in 0..BUFFERS {
            buffer(host, &format!("b{index}"), BYTES as usize);
        }
        let queues =
            [host.default_queue(false)?, host.default_queue(false)?, host.default_queue(true)?];
        let mut events: Vec<CommandId> = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let operation = if step.is_write {
                let to = Area { buffer: BufferId(0), spans: vec![step.groups[0].1[0].span] };
                Operation::Write { to, bytes: Arc::from([index as u8; 7]) }
            } else {
                launch(&format!("k{index}"), step.groups.clone())
            };
            let after: Vec<_> = step
                .after
                .iter()
                .filter_map(|&back| Some(events[index.checked_sub(back)?]))
                .collect();
            events.push(host.enqueue(queues[step.queue], operation, &after)?);
            if step.host_waits {
                host.wait(&events[index..])?;
            }
        }
        Ok(())
    })
}

fn closure(mut before: Vec<u128>) -> Vec<u128> {
    for later in 0..before.len() {
        before[later] = (0..later)
            .filter(|earlier| before[later] >> earlier & 1 == 1)
            .fold(before[later], |all, e| all | before[e]);
    }
    before
}

/// For each command, a bit for every one that the host ordered before it.
fn host_order(steps: &[Step]) -> Vec<u128> {
    let direct = |(later, step): (usize, &Step)| {
        let orders = |&earlier: &usize| {
            step.after.contains(&(later - earlier))
                || steps[earlier].host_waits
                || (steps[earlier].queue == step.queue && step.queue < 2)
        };
        (0..later).filter(orders).fold(0, |all, earlier| all | 1 << earlier)
    };
    closure(steps.iter().enumerate().map(direct).collect())
}

/// For each group, a bit for every group that must come before it.
fn oracle(steps: &[Step]) -> Vec<u128> {
    let host_order = host_order(steps);
    let touched = |accesses: &[Access]| {
        let mut bytes = vec![0u8; (BUFFERS * BYTES) as usize];
        for access in accesses {
            let mark = if access.kind.writes() { 2 } else { 1 };
            access
                .span
                .rows()
                .flatten()
                .for_each(|at| bytes[(access.buffer.0 * BYTES + at) as usize] |= mark);
        }
        bytes
    };
    let groups: Vec<(usize, Vec<u8>)> = steps
        .iter()
        .enumerate()
        .flat_map(|(command, step)| {
            step.groups.iter().map(move |group| (command, touched(&group.1)))
        })
        .collect();
    let conflicts = |(command, mine): &(usize, Vec<u8>)| {
        let conflict = |theirs: &[u8]| {
            mine.iter().zip(theirs).any(|(a, b)| *a != 0 && *b != 0 && (a | b) >= 2)
        };
        let earlier = groups.iter().enumerate().filter(|(_, (other, theirs))| {
            host_order[*command] >> other & 1 == 1 && conflict(theirs)
        });
        earlier.fold(0, |all, (id, _)| all | 1 << id)
    };
    closure(groups.iter().map(conflicts).collect())
}

/// Takes out every access that races, so that the results must not depend on the schedule.
fn without_races(mut steps: Vec<Step>) -> Vec<Step> {
    for step in &mut steps {
        step.queue = 0;
        let mut kept: Vec<Access> = Vec::new();
        for (_, accesses) in &mut step.groups {
            let meets = |a: &Access, b: &Access| {
                a.span.rows().any(|x| b.span.rows().any(|y| x.start < y.end && y.start < x.end))
            };
            accesses.retain(|a| {
                !kept.iter().any(|b| {
                    a.buffer == b.buffer && (a.kind.writes() || b.kind.writes()) && meets(a, b)
                })
            });
            kept.extend_from_slice(accesses);
        }
    }
    steps
}

/// With one command to each queue's turn there are races only between commands.
fn without_inner_races(steps: Vec<Step>) -> Vec<Step> {
    let queues: Vec<usize> = steps.iter().map(|step| step.queue).collect();
    without_races(steps)
        .into_iter()
        .zip(queues)
        .map(|(step, queue)| Step { queue, ..step })
        .collect()
}

proptest! {
    #![proptest_config(cases(600))]

    #[test]
    fn the_graph_orders_exactly_what_the_oracle_orders(steps in prop_oneof![steps(1).prop_map(without_races), steps(3).prop_map(without_inner_races), steps(3)]) {
        let recording = reference(&workload(&steps), &machine(&["ideal"])).recording;
        let graph = recording.graph(Dependences::Traced);
        let direct = |id| graph.producers(GroupId(id)).iter().fold(0, |all, producer| all | 1 << producer.0);
        let (ordered, expected) = (closure((0..graph.groups()).map(direct).collect()), oracle(&steps));
        if recording.timing_sources().is_empty() {
            prop_assert_eq!(ordered, expected);
        } else {
            // A racy launch takes its whole arguments, which may order more.
            prop_assert!(ordered.iter().zip(expected).all(|(ordered, expected)| expected & !ordered == 0));
        }
    }
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn long_unordered_histories_lose_no_edge_and_gain_none_against_the_hosts_order(steps in long_histories()) {
        let graph = reference(&workload(&steps), &machine(&["ideal"])).recording.graph(Dependences::Traced);
        let direct = |id| graph.producers(GroupId(id)).iter().fold(0, |all, producer| all | 1 << producer.0);
        let ordered = closure((0..graph.groups()).map(direct).collect());
        for ((ordered, needed), allowed) in ordered.iter().zip(oracle(&steps)).zip(host_order(&steps)) {
            prop_assert_eq!((needed & !ordered, ordered & !allowed), (0, 0));
        }
    }

    #[test]
    fn every_policy_gives_the_same_bytes(steps in steps(1).prop_map(without_races), real in any::<bool>()) {
        let workload = workload(&steps);
        let expected = reference(&workload, &machine(&["ideal"]));
        under_every_policy(&workload, if real { "h100:units=2,groups_per_unit=2" } else { "ideal:units=3" }, |spec, pass| {
            assert_eq!(pass.compare(&expected), Ok(Comparison::Identical(BUFFERS as usize)), "{spec}");
        });
    }

    #[test]
    fn every_policy_passes_the_audit_with_races_and_several_queues(steps in steps(3), engines in 0..2) {
        let device = format!("h100:units=2,groups_per_unit=2,concurrent_kernels=3,copy_engines={engines}");
        let launched: usize = steps.iter().filter(|step| !step.is_write).map(|step| step.groups.len()).sum();
        under_every_policy(&workload(&steps), &device, |spec, pass| {
            assert_eq!(pass.schedule.groups().filter(|group| !group.discarded).count(), launched, "{spec}");
        });
    }

    #[test]
    fn replay_gives_the_live_schedule(steps in steps(1).prop_map(without_races), needed in any::<bool>()) {
        let workload = workload(&steps);
        let recording = reference(&workload, &machine(&["ideal"])).recording;
        for (spec, devices) in policies() {
            let [live, replayed] = [false, true].map(|replay| {
                let mut options = Options::default();
                (options.replay, options.host_waits) = (replay, if needed { HostWaits::Needed } else { HostWaits::Keep });
                Pass::run(&workload, Some(&recording), &machine(&vec!["h100:units=2"; devices]), policy(spec), &options).unwrap()
            });
            prop_assert!(live.memory.is_some() && replayed.memory.is_none());
            prop_assert_eq!((live.audit(), replayed.audit()), (Ok(()), Ok(())));
            prop_assert!(live.schedule.groups().eq(replayed.schedule.groups()), "{}", spec);
        }
    }
}
