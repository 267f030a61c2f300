//! What the cost model must show on real kernels.

use std::fs;

use dovetail_testing::{Finished, Scratch, repository};

const KERNELS: &str = "
kernel void copy(global const float* in, global float* out, int stride) {
    out[get_global_id(0)] = in[get_global_id(0) * stride];
}
kernel void fold(global float* a, int parts) {
    global float* own = a + get_group_id(0) * 256 * parts + get_local_id(0);
    float sum = 0;
    for (int k = 0; k < parts; k++) sum += own[k * 256];
    *own = sum + 1;
}
kernel void banks(global float* out, int stride) {
    local float words[2048];
    int l = get_local_id(0);
    float sum = 0;
    for (int k = 0; k < 256; k++) sum += words[(l * stride + k) & 2047];
    out[get_global_id(0)] = sum;
}
kernel void sum_into(global float* a, global float* out, int n, int step, int apart) {
    int i = get_global_id(0);
    if (apart) for (int k = 0; k < n; k++) out[i] += a[k * step + i];
    else for (int k = 0; k < n; k++) out[i] += a[k];
}
kernel void count(global int* bins, int mask) { atomic_inc(&bins[get_global_id(0) * 7919 & mask]); }";

/// A device that is limited by its memory, with a cache of 1 MiB that starts empty.
const SMALL: &str =
    "h100:units=8,memory_gbps=50,cache_bytes=1048576,cache_fade_bytes=0,warm_start=false";

/// Runs a script that has `p`, `q` and `floats(name, n)`.
fn run(script: &str, policy: &str, device: &str) -> Finished {
    let scratch = Scratch::new();
    let start =
        r#"let p = build("k.cl"); let q = queue(); fn floats(name, n) { zeros(name, "f32", n) }"#;
    scratch.write("k.cl", KERNELS).write("k.rhai", format!("{start}\n{script}"));
    scratch.run("k.rhai").policy(policy).device(device).passes()
}

fn durations(script: &str, device: &str) -> Vec<f64> {
    let run = run(script, "barrier", device);
    run.schedule.launches().iter().map(|launch| (launch.end - launch.start).ns()).collect()
}

#[test]
fn a_stream_takes_its_bytes_over_the_bandwidth_and_a_stride_wastes_bursts() {
    let times = durations(
        r#"let n = 1 << 18;
           for stride in [1, 16] {
               q.launch(p.kernel("copy"), n, 256, [floats(`in${stride}`, n * stride), floats(`out${stride}`, n), stride]);
           }"#,
        SMALL,
    );
    for (time, bytes_each) in times.iter().zip([4.0 + 4.0, 64.0 + 4.0]) {
        let floor = f64::from(1 << 18) * bytes_each / 50.0;
        assert!((floor * 0.97..floor * 1.1).contains(time), "{time} for {floor}");
    }
}

#[test]
fn a_kernel_that_works_in_place_writes_only_what_it_stores() {
    let script = r#"q.launch(p.kernel("fold"), 1 << 18, 256, [floats("a", 8 << 18), 8]);"#;
    let (time, floor) = (durations(script, SMALL)[0], f64::from(1 << 18) * (32.0 + 4.0) / 50.0);
    assert!((floor * 0.97..floor * 1.1).contains(&time), "{time} for {floor}");
}

#[test]
fn bank_conflicts_and_hot_atomics_cost_their_turns() {
    let times = durations(
        r#"let out = floats("out", 1 << 14); let bins = zeros("bins", "i32", 1 << 16);
           for stride in [1, 8] { q.launch(p.kernel("banks"), 1 << 14, 256, [out, stride]); }
           for mask in [0xffff, 1] { q.launch(p.kernel("count"), 1 << 16, 256, [bins, mask]); }"#,
        "h100:units=8",
    );
    assert!((5.0..=8.0).contains(&(times[1] / times[0])), "{times:?}");
    // Each of 2048 warps takes 16 turns on each of two words, side by side, at 0.73 ns a turn.
    let turns_ns = 2048.0 * 16.0 * 0.73;
    assert!((times[3] / turns_ns - 1.0).abs() < 0.05 && times[2] < turns_ns / 2.0, "{times:?}");
}

#[test]
fn a_sum_in_memory_waits_for_the_shared_cache_in_each_iteration_down_a_column() {
    let script = r#"let a = floats("a", 1 << 20); let out = floats("out", 256);
        for n in [512, 1024] { q.launch(p.kernel("sum_into"), 256, 256, [a, out, n, 1024, 1]); }
        for n in [512, 1024] { q.launch(p.kernel("sum_into"), 32, 32, [a, out, n, 1, 0]); }"#;
    let times = durations(
        script,
        "h100:cache_latency_ns=1020,unit_cache_latency_ns=20,remote_latency_ns=0,latency_spread=0,queueing=0",
    );
    let each = |at: usize| (times[at + 1] - times[at]) / 512.0;
    assert!((1020.0..1050.0).contains(&each(0)), "{times:?}");
    // Along a row, one load in eight misses.
    assert!((145.0..160.0).contains(&each(2)), "{times:?}");
}

#[test]
fn a_launch_of_one_wave_lasts_until_the_dispatcher_has_all_its_groups_back() {
    let script = r#"q.launch(p.kernel("copy"), 4096 * 32, 32, [floats("in", 1), floats("out", 1 << 17), 0]);"#;
    let time = durations(script, "h100:dispatch_ns=10")[0];
    assert!((40950.0..42000.0).contains(&time), "{time}");
}

#[test]
fn the_constant_cache_of_cuda_serves_one_word_at_a_time() {
    let ptx = ".version 8.0
        .target sm_90
        .address_size 64
        .const .align 4 .b8 table[128];
        .visible .entry look_up(.param .u64 out, .param .u32 mask) {
            .reg .b32 %r<4>; .reg .b64 %a<3>;
            mov.u32 %r0, %tid.x; ld.param.u32 %r1, [mask]; and.b32 %r2, %r0, %r1;
            mov.u64 %a0, table; mad.wide.u32 %a1, %r2, 4, %a0; ld.const.u32 %r3, [%a1];
            ld.param.u64 %a2, [out]; st.global.u32 [%a2], %r3; ret;
        }";
    let script = r#"let k = build("c.ptx").kernel("look_up"); let q = queue();
        for mask in [0, 31] { q.launch_grid(k, [1], [1024], [zeros(`out${mask}`, "u32", 1), mask]); }"#;
    let scratch = Scratch::new();
    scratch.write("c.ptx", ptx).write("c.rhai", script);
    let run =
        scratch.run("c.rhai").policy("barrier").device("ideal:constant_per_cycle=0.01").passes();
    let times = Vec::from_iter(run.schedule.launches().iter().map(|it| (it.end - it.start).ns()));
    // 32 warps ask for one word each, and then for 32.
    assert_eq!(times, [32.0 * 100.0, 32.0 * 32.0 * 100.0]);
}

#[test]
fn spills_cost_time() {
    let time = |bytes| {
        let kernel = format!(r#"p.kernel("banks").with_spills({bytes})"#);
        durations(
            &format!(r#"q.launch({kernel}, 1 << 14, 256, [floats("out", 1 << 14), 1]);"#),
            "h100:units=8",
        )[0]
    };
    assert!(time(0) * 1.5 < time(64) && time(64) * 1.5 < time(256));
}

#[test]
fn registers_limit_occupancy_and_so_expose_latency() {
    let script = |registers| {
        format!(
            r#"let n = 1 << 18; let copy = p.kernel("copy").with_registers({registers});
               q.launch(copy, n, 256, [floats("in", n), floats("out", n), 1]);"#
        )
    };
    let time = |registers| durations(&script(registers), "h100:units=8,warm_start=false")[0];
    assert!(time(255) > 4.0 * time(32));
}

#[test]
fn a_consumer_that_follows_its_producer_closely_is_faster() {
    let script = r#"let n = 1 << 20; let b = floats("b", n);
        q.launch(p.kernel("copy"), n, 256, [floats("a", n), b, 1]);
        q.launch(p.kernel("copy"), n, 256, [b, floats("c", n), 1]);"#;
    // So slow a memory that the time in the ready queue does not count.
    let slow = SMALL.replace("memory_gbps=50", "memory_gbps=10");
    let time = |order| run(script, &format!("dag:order={order}"), &slow).ns();
    // Three of the four passes over memory are left.
    let ratio = time("consumer") / time("producer");
    assert!((0.72..0.85).contains(&ratio), "{ratio}");
}

#[test]
fn overlapping_two_memory_bound_kernels_gains_little() {
    let script = r#"let n = 1 << 20;
        for k in 0..2 { q.launch(p.kernel("copy"), n, 256, [floats(`in${k}`, n), floats(`out${k}`, n), 1]); }"#;
    let time = |policy| run(script, policy, SMALL).ns();
    let gain = time("barrier") / time("dag");
    assert!((0.97..1.05).contains(&gain), "{gain}");
}

#[test]
fn contention_and_slow_paths_cost_what_they_did_on_an_h100() {
    let folder = repository("results/hardware");
    let measured = fs::read_to_string(folder.join("contention.csv")).unwrap();
    let check = |row: &str, predicted: f64| {
        let ns = measured.lines().find_map(|line| line.strip_prefix(row)).unwrap();
        let ratio = predicted / ns.parse::<f64>().unwrap();
        assert!((0.8..1.2).contains(&ratio), "{row} {ratio}");
    };
    let loops = [
        ("shared atomic,float,4 lanes,1,32,", "sums, [1], [32], [a, n, 4, true]"),
        ("shared atomic,float,32 lanes,1,32,", "sums, [1], [32], [a, n, 32, true]"),
        ("shared atomic,float,32 lanes of all warps,1,128,", "sums, [1], [128], [a, n, 32, false]"),
        ("division,double,of 3,1,32,", "divide, [1], [32], [a, n, 3.0, 7.0]"),
        ("division,double,of 0,1,32,", "divide, [1], [32], [a, n, 0.0, 7.0]"),
    ];
    let launches = loops.map(|(_, call)| format!("for n in [20, 40] {{ q.launch_grid({call}); }}"));
    let script = format!(
        r#"let p = build({:?}); let a = floats("a", 1 << 20); let b = floats("b", 1 << 20);
           let sums = p.kernel("shared_sums<float>"); let divide = p.kernel("quotients<double, false>");
           {}
           for to in [b, a] {{ q.launch_grid(p.kernel("columns"), [4, 1024], [256, 1], [to, a]); }}"#,
        folder.join("contention.cu"),
        launches.concat()
    );
    let times = durations(&script, "h100");
    for ((row, _), pair) in loops.iter().zip(times.chunks(2)) {
        check(row, (pair[1] - pair[0]) / 20.0);
    }
    check("columns,float,256 by 1,4096,256,", times[10]);
    check("columns,float,256 by 1 in place,4096,256,", times[11]);
}
