//! The model on a small device whose times can be worked out by hand.

use std::sync::Arc;

use dovetail_model::{
    Access, AccessKind, BufferArgument, BufferId, Class, Counters, KernelInfo, NdRange, Region,
    Shape, Span, Time, UnitId,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::extent::Extent;
use super::*;
use crate::device::Device;
use crate::footprints::Lists;

const KIB: u32 = 1024;
const TOY: &str = "ideal:units=2,issue_per_cycle=128,double_per_cycle=16,access_per_cycle=32,\
    lone_issue_cycles=0,unit_cache_latency_ns=10,cache_latency_ns=100,memory_latency_ns=400,\
    unit_cache_bytes=16384,cache_bytes=1048576,cache_table_bytes=1048576,cache_load_gbps=128,\
    memory_gbps=32,atomics_per_ns=10,atomic_serial_ns=2,warm_start=false";

fn model(spec: &str) -> CostModel {
    CostModel::new(&Device::open(&spec.parse().unwrap()).unwrap())
}

/// A launch of groups of one warp over buffer 0.
fn shape(groups: u64, buffer_bytes: u32) -> Shape {
    let region = Region { buffer: BufferId(0), start: 0, len: buffer_bytes };
    Shape {
        kernel: Arc::new(KernelInfo::default()),
        range: NdRange::linear(groups, 32),
        declared_local_bytes: 0,
        buffers: vec![BufferArgument { region, read: true, written: true, polled: false }],
        sized: Vec::new(),
        arguments_hash: 0,
        arguments: Vec::new(),
    }
}

fn access(kind: AccessKind, span: Span) -> Access {
    Access { buffer: BufferId(0), span, kind, line: 0 }
}

fn issuing(class: Class, count: u64) -> Counters {
    let mut counters = Counters::default();
    counters.issued[class as usize] = count;
    counters
}

#[derive(Debug)]
struct Group(Profile, Vec<Extent>, Lists);

impl Group {
    fn new(counters: &Counters, footprint: &[Access]) -> Group {
        let lists = Lists::of(footprint);
        Group(Profile::new(counters), extents(lists.all()).into_vec(), lists)
    }

    fn parts(&self) -> Activity<'_> {
        Activity { profile: &self.0, extents: &self.1, footprint: self.2.all() }
    }
}

/// A group that loads `len` bytes from `start`, whole lines at a time, in one round.
fn reader(start: u32, len: u32) -> Group {
    let lines = u64::from(len / 128);
    let counters = Counters {
        sectors_loaded: 4 * lines,
        lines,
        global_passes: lines,
        path_global_rounds: 1,
        ..issuing(Class::GlobalLoad, lines)
    };
    Group::new(&counters, &[access(AccessKind::Read, Span::contiguous(start, len))])
}

/// The bytes from memory when launch `launch` reads the first `kib` KiB, a KiB to a group.
fn sweep(model: &mut CostModel, launch: u32, kib: u32) -> u64 {
    let shape = shape(kib.into(), kib * KIB);
    let group = |at| model.demand(&shape, launch, 1, reader(at * KIB, KIB).parts(), UnitId(at % 2));
    (0..kib).map(group).map(|demand| demand.traffic.memory).sum()
}

#[test]
fn a_unit_is_busy_for_its_slowest_pipeline() {
    let unit = |counters| model(TOY).best_case(&shape(1, 0), &Profile::new(&counters)).unit.ns();
    assert_eq!(unit(issuing(Class::Float, 400)), 100.0);
    assert_eq!(unit(issuing(Class::Double, 400)), 800.0);
    let conflicts = Counters { local_accesses: 10, local_passes: 320, ..issuing(Class::Local, 10) };
    assert_eq!(unit(conflicts), 320.0);
}

#[test]
fn a_load_comes_from_the_nearest_cache_that_had_it() {
    let (mut model, shape) = (model(TOY), shape(1, 128));
    let mut load = |launch, unit| {
        let demand = model.demand(&shape, launch, 1, reader(0, 128).parts(), UnitId(unit));
        let Traffic { unit_cache, shared_cache, memory, .. } = demand.traffic;
        (
            demand.alone.ns(),
            demand.cache.ns(),
            demand.memory.ns(),
            [unit_cache, shared_cache, memory],
        )
    };
    assert_eq!(load(0, 0), (400.0, 1.0, 4.0, [0, 0, 128]));
    assert_eq!(load(1, 1), (100.0, 1.0, 0.0, [0, 128, 0]));
    assert_eq!(load(1, 1), (10.0, 0.0, 0.0, [128, 0, 0]));
    // A launch finds nothing of another in the unit.
    assert_eq!(load(2, 1), (100.0, 1.0, 0.0, [0, 128, 0]));
}

#[test]
fn the_shared_cache_keeps_what_fits_and_loses_a_longer_sweep() {
    for (kib, again) in [(512, 0), (2048, 2048 * 1024)] {
        let mut model = model(TOY);
        assert_eq!(sweep(&mut model, 0, kib), u64::from(kib * KIB));
        assert_eq!(sweep(&mut model, 1, kib), again);
    }
}

#[test]
fn a_preloaded_cache_holds_what_was_touched_last() {
    let preloaded = |accesses: &[(u32, u32)]| {
        let read =
            |&(start, kib)| access(AccessKind::Read, Span::contiguous(start * KIB, kib * KIB));
        let mut model = model(TOY);
        model.preload_cache(accesses.iter().rev().map(read));
        model
    };
    assert_eq!(sweep(&mut preloaded(&[(0, 512)]), 0, 512), 0);
    assert_eq!(sweep(&mut preloaded(&[(0, 2048)]), 0, 2048), 2048 * 1024);
    assert_eq!(sweep(&mut preloaded(&[(0, 256), (4096, 2048)]), 0, 256), 256 * 1024);
    assert_eq!(sweep(&mut preloaded(&[(4096, 2048), (0, 256)]), 0, 256), 0);
}

#[test]
fn launches_that_read_different_bytes_of_one_cell_all_miss() {
    let (mut model, shape) = (model(TOY), shape(1, 4 * KIB));
    for launch in 0..32 {
        let demand = model.demand(&shape, launch, 1, reader(launch * 128, 128).parts(), UnitId(0));
        assert_eq!(demand.traffic.memory, 128);
    }
}

#[test]
fn a_transfer_leaves_its_bytes_in_the_shared_cache() {
    let mut model = model(TOY);
    model.transferred(BufferId(0), Span::contiguous(0, 256 * KIB), true);
    assert_eq!(sweep(&mut model, 0, 512), 256 * 1024);
}

#[test]
fn only_the_end_of_a_large_upload_stays_in_the_shared_cache() {
    let from_memory = |uploads: &[(u32, u32)], is_upload| {
        let mut model = model(&format!("{TOY},upload_cache_bytes=65536"));
        for &(buffer, kib) in uploads {
            model.transferred(BufferId(buffer), Span::contiguous(0, kib * KIB), is_upload);
        }
        [0, 1].map(|launch| sweep(&mut model, launch, uploads[0].1) / 1024)
    };
    assert_eq!(from_memory(&[(0, 256)], true), [192, 0]);
    assert_eq!(from_memory(&[(0, 48), (1, 48)], true), [32, 0]);
    assert_eq!(from_memory(&[(0, 256)], false), [0, 0]);
}

#[test]
fn only_the_first_launch_to_read_an_upload_waits_for_the_far_part_of_the_cache() {
    let mut model = model(&format!("{TOY},remote_latency_ns=80").replace("gbps=128", "gbps=1e9"));
    model.transferred(BufferId(0), Span::contiguous(0, 128), true);
    let counters = Counters {
        sectors_loaded: 4,
        fresh_eighths: 32,
        lines: 1,
        path_global_rounds: 1,
        path_fresh_rounds: 1,
        ..issuing(Class::GlobalLoad, 1)
    };
    let mut time = |launch, kind| {
        let group = Group::new(&counters, &[access(kind, Span::contiguous(0, 128))]);
        model.demand(&shape(1, KIB), launch, 1, group.parts(), UnitId(0)).alone.ns().round()
    };
    assert_eq!([time(0, AccessKind::Read), time(1, AccessKind::Read)], [100.0 + 80.0 / 2.0, 100.0]);
    time(2, AccessKind::Write);
    assert_eq!([time(3, AccessKind::Read), time(4, AccessKind::Read)], [100.0 + 80.0 / 4.0, 100.0]);
}

#[test]
fn private_arrays_that_no_cache_holds_are_written_to_memory() {
    let memory_ns = |groups: u32| {
        let kernel = Arc::new(KernelInfo { private_bytes: 1024, ..KernelInfo::default() });
        let shape = Shape { kernel, ..shape(groups.into(), KIB) };
        let counters = Counters { private_sectors_stored: 1024, ..issuing(Class::Private, 256) };
        let group = Group::new(&counters, &[]);
        model(TOY).demand(&shape, 0, groups / 2, group.parts(), UnitId(0)).memory.ns()
    };
    // A group has 32 KiB, and memory takes 1,024 ns for that. The cache holds half of 64 groups'.
    assert_eq!([memory_ns(32), memory_ns(64)], [0.0, 512.0]);
}

#[test]
fn atomics_on_one_address_take_turns() {
    let cache_ns = |sectors, passes, span, float_atomics| {
        let counters = Counters {
            sectors_updated: sectors,
            global_atomic_passes: passes,
            global_atomics: 32,
            ..issuing(Class::GlobalAtomic, 1)
        };
        let profile = Group::new(&counters, &[access(AccessKind::Update, span)]);
        let kernel = Arc::new(KernelInfo { float_atomics, ..KernelInfo::default() });
        let (shape, spec) = (Shape { kernel, ..shape(1, 4 * KIB) }, "float_atomic_serial_ns=5");
        model(&format!("{TOY},{spec}")).demand(&shape, 0, 1, profile.parts(), UnitId(0)).cache.ns()
    };
    assert_eq!([false, true].map(|it| cache_ns(1, 32, Span::contiguous(0, 4), it)), [64.0, 160.0]);
    assert_eq!(cache_ns(32, 1, Span { start: 0, len: 4, stride: 128, count: 32 }, true), 3.2);
}

#[test]
fn a_cpu_vectorises_only_outside_loops() {
    let cpu = model("ideal:lockstep=false,issue_per_cycle=2,vector_speedup=8");
    let alone = |looped_item_instructions| {
        let counters = Counters {
            item_instructions: 3200,
            looped_item_instructions,
            ..issuing(Class::Float, 100)
        };
        cpu.best_case(&shape(1, 0), &Profile::new(&counters)).alone.ns()
    };
    assert_eq!((alone(3200), alone(0)), (1600.0, 200.0));
}

fn any_profile() -> impl Strategy<Value = Group> {
    let kinds = [AccessKind::Read, AccessKind::Write, AccessKind::Update];
    let span =
        (0..1u32 << 28, 0..300u32, prop_oneof![Just(0), 0..9000u32], 0..40u32, 0..3usize, 0..3u32);
    let access = span.prop_map(move |(start, len, stride, count, kind, buffer)| Access {
        buffer: BufferId(buffer),
        ..access(kinds[kind], Span { start: start >> (kind * 9), len, stride, count })
    });
    let count = || prop_oneof![Just(0), 0..5000u64];
    (
        prop::array::uniform16(count()),
        prop::array::uniform16(count()),
        prop::collection::vec(access, 0..40),
    )
        .prop_map(|(issued, n, footprint)| {
            let counters = Counters {
                issued,
                item_instructions: n[0] * 32,
                looped_item_instructions: n[1],
                path_instructions: n[2],
                path_depth: n[3],
                path_global_rounds: n[4],
                path_barriers: n[5],
                sectors_loaded: n[6],
                sectors_stored: n[7],
                sectors_updated: n[8],
                lines: n[9],
                lines_stored: n[10],
                local_passes: n[11],
                local_accesses: n[12],
                global_passes: n[13],
                global_atomics: n[14],
                global_atomic_passes: n[15],
                ..Counters::default()
            };
            Group::new(&counters, &footprint)
        })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    /// A profile that is made anew is never found in the memo.
    #[test]
    fn a_remembered_demand_is_the_one_that_is_worked_out(
        groups in prop::collection::vec(any_profile(), 1..4),
        turns in prop::collection::vec((0..4usize, 0..4usize, 0..3u32), 40),
    ) {
        let ([mut remembering, mut plain], shape) = (["h100"; 2].map(model), shape(300, 1 << 29));
        for (turn, (profile, accesses, unit)) in (0..).zip(turns) {
            let profile = &groups[profile % groups.len()].0;
            let activity = Activity { profile, ..groups[accesses % groups.len()].parts() };
            let mut fresh = profile.clone();
            fresh.serial.0 = u64::MAX - u64::from(turn);
            let known = remembering.demand(&shape, turn / 16, 2, activity, UnitId(unit));
            let new = plain.demand(&shape, turn / 16, 2, Activity { profile: &fresh, ..activity }, UnitId(unit));
            prop_assert_eq!(format!("{known:?}"), format!("{new:?}"));
        }
    }

    #[test]
    fn no_demand_is_below_the_best_case(profiles in prop::collection::vec(any_profile(), 1..6), groups in 1..9000u64) {
        for name in Device::bundled() {
            let (mut model, shape) = (model(name), shape(groups, 1 << 29));
            for (turn, profile) in (0..).zip(profiles.iter().chain(&profiles)) {
                let best = model.best_case(&shape, &profile.0);
                let real = model.demand(&shape, turn / 3, 8, profile.parts(), UnitId(turn % 2));
                prop_assert!(best.alone <= real.alone && best.unit <= real.unit, "{name}: {best:?} {real:?}");
                prop_assert!(best.cache <= real.cache && best.memory <= real.memory);
                prop_assert!(real.alone < Time::from_ns(1e10));
                let Traffic { requested, unit_cache, shared_cache, memory } = real.traffic;
                prop_assert_eq!(requested, unit_cache + shared_cache + memory);
            }
        }
    }
}
