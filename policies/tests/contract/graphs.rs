//! Prebuilt graphs of launches, by hand.

use dovetail_engine::{Host, HostWaits, Operation, Options, Pass, Result, Time};
use dovetail_model::QueueId;

use crate::support::*;

const DEVICE: &str = "ideal:enqueue_ns=1000,graph_replay_cost=0.5,graph_node_ns=2,launch_ns=100,\
    graph_launch_ns=10,wait_ns=300,graph_build_ns=7000,graph_build_node_ns=50";
/// The host's call with its first node, the way to the device, and five kernels of 20 ns.
const FIVE_KERNELS: u64 = 502 + 100 + 5 * 20 + 4 * 10;

/// Three times five kernels, with `between` after the first and the second five.
fn rounds(host_waits: HostWaits, between: fn(&Host, QueueId) -> Result<()>) -> Pass {
    let workload = program(move |host| {
        let (queue, byte) = (host.default_queue(false)?, buffer(host, "a", 1));
        for round in 0..3 {
            if round > 0 {
                between(host, queue)?;
            }
            for _ in 0..5 {
                host.enqueue(
                    queue,
                    increment(if round < 2 { "k" } else { "other" }, byte, 20),
                    &[],
                )?;
            }
        }
        Ok(())
    });
    let devices = machine(&[DEVICE]);
    let recording = reference(&workload, &devices).recording;
    let [live, replayed] = [false, true].map(|replay| {
        let mut options = Options::default();
        (options.host_waits, options.replay) = (host_waits, replay);
        Pass::run(&workload, Some(&recording), &devices, policy("graph"), &options).unwrap()
    });
    assert_eq!(
        (live.schedule.makespan(), live.graphs),
        (replayed.schedule.makespan(), replayed.graphs)
    );
    live
}

fn figures(pass: &Pass) -> (Time, u64, u64, Time) {
    (pass.schedule.makespan(), pass.graphs.replays, pass.graphs.builds, pass.graphs.build_time)
}

#[test]
fn the_host_pays_once_for_a_replay_and_building_is_apart() {
    let pass = rounds(HostWaits::Keep, |_, _| Ok(()));
    assert_eq!(figures(&pass), (ns(FIVE_KERNELS + 10 * 30), 1, 1, ns(7000 + 15 * 50)));
}

#[test]
fn a_graph_ends_at_each_wait_and_equal_ones_are_built_once() {
    let pass = rounds(HostWaits::Keep, |host, queue| host.finish(queue));
    assert_eq!(figures(&pass), (ns(3 * FIVE_KERNELS + 2 * 300), 3, 2, ns(2 * (7000 + 5 * 50))));
}

#[test]
fn a_dropped_wait_ends_no_graph_but_a_read_and_a_sleep_do() {
    let replays = |between| rounds(HostWaits::Needed, between).graphs.replays;
    assert_eq!(replays(|host, queue| host.finish(queue)), 1);
    assert_eq!(replays(|host, _| host.sleep(ns(5))), 3);
    let reads = |host: &Host, queue| {
        let read = Operation::Read { from: buffer(host, "b", 4).into() };
        let read = host.enqueue(queue, read, &[])?;
        host.wait(&[read])?;
        host.take_bytes(read).map(drop)
    };
    assert_eq!(replays(reads), 3);
}

#[test]
fn chains_of_empty_kernels_take_what_they_do_on_an_h100() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../results/hardware/graphs.csv");
    let rows = std::fs::read_to_string(path).unwrap();
    let chains: Vec<Vec<&str>> = rows.lines().map(|row| row.split(',').collect()).collect();
    let chains: Vec<_> = chains.iter().filter(|row| row[1] == "none").collect();
    assert_eq!(chains.len(), 12);
    for row in chains {
        let kernels: u32 = row[0].parse().unwrap();
        let workload = program(move |host| {
            let queue = host.default_queue(false)?;
            for _ in 0..kernels {
                host.enqueue(queue, launch("nothing", vec![(0, Vec::new())]), &[])?;
            }
            host.finish(queue)
        });
        let predicted = run(&workload, "graph", &machine(&["h100"])).schedule.makespan().ns();
        let ratio = predicted / 1e3 / row[4].parse::<f64>().unwrap();
        assert!((ratio - 1.0).abs() < 0.07, "{row:?}: {ratio}");
    }
}

#[test]
fn a_graph_shortens_no_gap_on_a_device_that_has_none() {
    let workload = table((0..3).map(|at| (format!("k{at}"), 32, vec![(vec![1000], Vec::new())])));
    let [graph, barrier] =
        ["graph", "barrier"].map(|spec| run(&workload, spec, &machine(&["cpu"])));
    assert_eq!(graph.schedule.makespan(), barrier.schedule.makespan());
}
