//! What the time model must obey on any program, device and policy.

use std::collections::BTreeSet;
use std::sync::Arc;

use dovetail_engine::{Area, Device, Operation, Pass, Time, Workload};
use dovetail_model::{
    Access, AccessKind, BufferId, Class, Context, NdRange, Region, Shape, Span, Stop, Work,
};
use proptest::prelude::*;

use crate::support::*;

const KIB: u32 = 1024;
/// A unit issues a warp instruction in a nanosecond, and memory moves 8 bytes in one.
const TOY: &str = "ideal:units=3,groups_per_unit=4,memory_gbps=8,cache_load_gbps=16,\
    to_device_gbps=2,to_host_gbps=3,link_ns=20,cache_fade_bytes=0";

/// A launch whose groups only count: each has so many instructions, and one access.
struct Counting(Shape, Vec<(u64, Access)>);

impl Work for Counting {
    fn shape(&self) -> &Shape {
        &self.0
    }

    fn start(&self, group: u32, context: &mut Context<'_>) -> Stop {
        let (instructions, access) = self.1[group as usize];
        *context.counters = counters(instructions);
        if access.kind == AccessKind::Read {
            let sectors = u64::from(access.span.len.div_ceil(32) * access.span.count);
            (context.counters.sectors_loaded, context.counters.lines) = (sectors, sectors);
            context.counters.issued[Class::GlobalLoad as usize] = 1;
        }
        context.footprint.push(access);
        Stop::Done
    }

    fn compiled_for(&self, _: &[u32]) -> Arc<dyn Work> {
        Arc::new(Counting(self.0.clone(), self.1.clone()))
    }
}

fn counting(number: usize, groups: Vec<(u64, Access)>) -> Operation {
    let all: Vec<Access> = groups.iter().map(|group| group.1).collect();
    let shape = shape(&format!("k{number}"), groups.len(), &all, false);
    Operation::Launch(Arc::new(Counting(shape, groups)))
}

fn read(buffer: u32, start: u32, len: u32) -> Access {
    Region { buffer: BufferId(buffer), start, len }.access(AccessKind::Read)
}

/// Runs each of `commands` on the queue whose number it has, over buffers of `sizes`.
fn enqueuing(sizes: Vec<u32>, commands: Vec<(usize, Operation)>) -> Workload {
    program(move |host| {
        for (number, &size) in sizes.iter().enumerate() {
            buffer(host, &format!("b{number}"), size as usize);
        }
        let queues = [host.default_queue(false)?, host.default_queue(false)?];
        for (queue, operation) in &commands {
            host.enqueue(queues[*queue], operation.clone(), &[])?;
        }
        Ok(())
    })
}

/// In no stretch of time do the `uses` that lie within it take more nanoseconds than it has.
#[track_caller]
fn within_peak(uses: &[(Time, Time, f64)], what: &str) {
    for &(from, ..) in uses {
        for &(_, to, _) in uses.iter().filter(|it| it.1 >= from) {
            let inside = uses.iter().filter(|it| it.0 >= from && it.1 <= to);
            let used: f64 = inside.map(|it| it.2).sum();
            assert!(used <= (to - from).ns() + 0.1, "{what}: {used} ns between {from} and {to}");
        }
    }
}

fn any_prices() -> impl Strategy<Value = String> {
    let keys = ["launch", "enqueue", "group", "queue_take", "own_take", "steal", "flag_poll"];
    prop::array::uniform7(prop_oneof![Just(0), 0..3000u32]).prop_map(move |prices| {
        keys.iter().zip(prices).map(|(key, ns)| format!(",{key}_ns={ns}")).collect()
    })
}

fn any_access() -> impl Strategy<Value = Access> {
    let kinds = [AccessKind::Read, AccessKind::Write, AccessKind::Update];
    let stride = prop_oneof![Just(0), Just(4 * KIB), 0..5000u32];
    (0..2u32, 0..100 * KIB, 1..3000u32, stride, 1..24u32, 0..3usize).prop_map(
        move |(buffer, start, len, stride, count, kind)| Access {
            span: Span { start, len, stride, count },
            kind: kinds[kind],
            ..read(buffer, 0, 0)
        },
    )
}

fn any_launches() -> impl Strategy<Value = Vec<Vec<Access>>> {
    prop::collection::vec(prop::collection::vec(any_access(), 1..6), 1..6)
}

fn in_order(sizes: Vec<u32>, launches: &[Vec<Access>]) -> Workload {
    let launch = |(number, accesses): (usize, &Vec<Access>)| {
        (0, counting(number, accesses.iter().map(|&access| (1, access)).collect()))
    };
    enqueuing(sizes, launches.iter().enumerate().map(launch).collect())
}

/// How many blocks fit on an SM of compute capability 9.0, by NVIDIA's rule.
fn blocks_per_sm(threads: u32, registers: u32, shared_bytes: u32) -> u32 {
    let warps = threads.div_ceil(32);
    let warps_by_registers = 4 * (16384 / (registers * 32).next_multiple_of(256));
    let by_shared = 228 * KIB / (shared_bytes + KIB).next_multiple_of(128);
    32.min(64 / warps).min(warps_by_registers / warps).min(by_shared)
}

fn occupancy(h100: &[Device], threads: u32, registers: u32, shared_bytes: u32) -> u32 {
    let mut shape = shape("k", 1, &[], false);
    (shape.range, shape.declared_local_bytes) = (NdRange::linear(1, threads), shared_bytes);
    Arc::make_mut(&mut shape.kernel).registers = registers;
    let launch = Operation::Launch(Arc::new(Counting(shape, vec![(1, read(0, 0, 4))])));
    reference(&enqueuing(vec![4], vec![(0, launch)]), h100).schedule.launches()[0].groups_per_unit
}

fn from_memory(pass: &Pass) -> Vec<u64> {
    pass.schedule.launches().iter().map(|launch| launch.traffic.memory / 1024).collect()
}

proptest! {
    #![proptest_config(cases(24))]

    /// Stretches begin where groups start, so a group that drew on a resource sooner would show.
    #[test]
    fn no_resource_delivers_more_than_its_peak_or_before_a_group_starts(
        commands in prop::collection::vec((0..2usize, 0..8u32, prop::collection::vec((1..900u64, 1..40u32), 1..9)), 1..6),
        prices in any_prices(),
    ) {
        // Every group and transfer has bytes of its own, so all come from memory.
        let mut end = 0;
        let mut take = |lines: u32| {
            end += lines * 128;
            read(0, end - lines * 128, lines * 128)
        };
        let (mut launches, mut operations) = (Vec::new(), Vec::new());
        for (queue, kind, groups) in commands {
            let mut area = || Area::from(take(groups[0].1).bounds());
            operations.push((queue, match kind {
                0 => Operation::Copy { from: area(), to: area() },
                1 => Operation::Fill { to: area(), pattern: vec![1] },
                2 => Operation::Write { to: area(), bytes: vec![0; groups[0].1 as usize * 128].into() },
                3 => Operation::Read { from: area() },
                _ => {
                    launches.push(Vec::from_iter(groups.iter().map(|&(count, lines)| (count, take(lines)))));
                    counting(launches.len(), launches[launches.len() - 1].clone())
                }
            }));
        }
        let device = format!("{TOY},cache_bytes=65536,warm_start=false{prices}");
        under_every_policy(&enqueuing(vec![end], operations), &device, |spec, pass| {
            let runs: Vec<_> = pass.schedule.groups().filter(|run| run.device.0 == 0 && !run.discarded).collect();
            let uses = |unit: Option<u32>, ns: &dyn Fn(u64, f64) -> f64| {
                let on_unit = runs.iter().filter(|run| unit.is_none_or(|unit| unit == run.unit.0));
                Vec::from_iter(on_unit.map(|run| {
                    let (instructions, access) = launches[run.launch as usize][run.group as usize];
                    (run.start, run.end, ns(instructions, access.span.len.into()))
                }))
            };
            let mut memory = uses(None, &|_, bytes| bytes / 8.0);
            for run in pass.schedule.transfers().iter().filter(|run| run.device.0 == 0) {
                let passes = if run.label.starts_with("copy") { 2.0 } else { 1.0 };
                memory.push((run.start, run.end, run.bytes as f64 * passes / 8.0));
            }
            within_peak(&memory, &format!("memory under {spec}"));
            within_peak(&uses(None, &|_, bytes| bytes / 16.0), &format!("the cache under {spec}"));
            for unit in 0..3 {
                within_peak(&uses(Some(unit), &|count, _| count as f64), &format!("a unit under {spec}"));
            }
        });
    }

    /// `under_every_policy` checks that no makespan is below the bound.
    #[test]
    fn the_lower_bound_counts_the_bytes_that_must_come_from_memory(launches in any_launches(), warm: bool) {
        let bursts = |it: &Access| {
            let (buffer, rows) = (it.buffer, it.span.rows());
            rows.flat_map(move |row| (row.start / 64..row.end.div_ceil(64)).map(move |burst| (buffer, burst)))
        };
        let touched = launches.iter().flatten().flat_map(bursts).collect::<BTreeSet<_>>().len() as f64 * 64.0;
        let expected = (touched - if warm { 16384.0 } else { 0.0 }) / 8.0;
        let device = format!("{TOY},cache_bytes=16384,unit_cache_bytes=8192,warm_start={warm}");
        under_every_policy(&in_order(vec![256 * KIB; 2], &launches), &device, |spec, pass| {
            let bound = pass.recording.bound(&machine(&[&device]), false).makespan().ns();
            assert!(bound >= expected - 0.1, "{spec}: {bound} for {expected}");
        });
    }

    /// A buffer that is too large for the cache, and never touched, turns the short way off.
    #[test]
    fn a_cache_that_holds_every_buffer_is_the_same_as_one_that_was_loaded(launches in any_launches()) {
        let device = machine(&[&format!("{TOY},cache_bytes=524288,cache_table_bytes=524288")]);
        let [short, plain] = [0, 1024 * KIB].map(|idle| {
            run(&in_order(vec![256 * KIB, 256 * KIB, idle], &launches), "dag", &device)
        });
        prop_assert!(short.recording.fits_caches(&device) && !plain.recording.fits_caches(&device));
        prop_assert!(short.schedule.groups().eq(plain.schedule.groups()));
    }

    #[test]
    fn occupancy_is_nvidias_rule(launches in prop::collection::vec((1..=1024u32, 1..=255u32, 0..=227 * KIB, 0..8u32), 20)) {
        let h100 = machine(&["h100"]);
        for (threads, registers, shared_bytes, smaller) in launches {
            // Where no block fits, a compiler uses fewer registers.
            let expected = blocks_per_sm(threads, registers, shared_bytes >> smaller).max(1);
            prop_assert_eq!(occupancy(&h100, threads, registers, shared_bytes >> smaller), expected);
        }
    }
}

#[test]
fn occupancy_is_what_the_driver_of_an_h100_gives() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../results/hardware/occupancy.csv");
    let (rows, h100) = (std::fs::read_to_string(path).unwrap(), machine(&["h100"]));
    assert_eq!(rows.lines().count(), 801);
    for row in rows.lines().skip(1) {
        let cells: Vec<u32> = row.split(',').map(|cell| cell.parse().unwrap()).collect();
        assert_eq!(occupancy(&h100, cells[0], cells[1], cells[2]), cells[3].max(1), "{row}");
    }
}

#[test]
fn a_group_pays_to_synchronise_and_only_then_draws_on_memory() {
    let groups = (0..12).map(|group| (1, read(0, group * 8 * KIB, 8 * KIB))).collect();
    let workload = enqueuing(vec![96 * KIB], vec![(0, counting(0, groups))]);
    let pass = run(&workload, "dag", &machine(&[&format!("{TOY},queue_take_ns=6000")]));
    assert_eq!(pass.schedule.makespan(), ns(6000 + 96 * 1024 / 8));
}

#[test]
fn two_copies_share_one_bandwidth() {
    let area = |buffer| Area::from(read(buffer, 0, 4 * KIB).bounds());
    let copy = |queue: u32| (queue as usize, Operation::Copy { from: area(2), to: area(queue) });
    let pass =
        run(&enqueuing(vec![4 * KIB; 3], vec![copy(0), copy(1)]), "barrier", &machine(&[TOY]));
    assert_eq!(pass.schedule.makespan(), ns(20 + 2 * 8192 / 8));
}

#[test]
fn a_warm_cache_holds_what_the_run_touches_last() {
    let device = machine(&[&format!("{TOY},cache_bytes=65536")]);
    let missed_kib = |buffers: &[u32]| {
        let launches: Vec<_> =
            buffers.iter().map(|&buffer| vec![read(buffer, 0, 48 * KIB)]).collect();
        from_memory(&run(&in_order(vec![48 * KIB; 3], &launches), "barrier", &device))
    };
    assert_eq!(missed_kib(&[0]), [0]);
    assert_eq!(missed_kib(&[0, 1, 2]), [48, 48, 48]);
    assert_eq!(missed_kib(&[0, 1, 2, 0]), [0, 48, 48, 48]);
}
