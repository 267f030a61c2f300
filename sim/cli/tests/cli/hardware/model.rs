//! What the cost model must show on real kernels, and device files.

use std::fs;

use crate::support::{Row, Scratch, repository, rows};

const KERNELS: &str = "
kernel void copy(global const float* in, global float* out, int stride) {
    out[get_global_id(0)] = in[get_global_id(0) * stride];
}
kernel void banks(global float* out, int stride) {
    local float words[2048];
    int l = get_local_id(0);
    float sum = 0;
    for (int k = 0; k < 256; k++) sum += words[(l * stride + k) & 2047];
    out[get_global_id(0)] = sum;
}
kernel void count(global int* bins, int mask) { atomic_inc(&bins[get_global_id(0) * 7919 & mask]); }";

/// A device that is limited by its memory, with a cache of 1 MiB that starts empty.
const SMALL: &str =
    "h100:units=8,memory_gbps=50,cache_bytes=1048576,cache_fade_bytes=0,warm_start=false";

/// The launches' rows and the makespan of a script that has `p`, `q` and `floats(name, n)`.
fn run(script: &str, options: &str) -> (Vec<Row>, f64) {
    let scratch = Scratch::new();
    let start =
        r#"let p = build("k.cl"); let q = queue(); fn floats(name, n) { zeros(name, "f32", n) }"#;
    scratch.write("k.cl", KERNELS).write("k.rhai", format!("{start}\n{script}"));
    let report = scratch.report(&format!("--workload k.rhai {options} --launch-stats stats.csv"));
    (scratch.rows("stats.csv"), report["makespan_ns"].as_f64().unwrap())
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

fn durations(script: &str, device: &str) -> Vec<f64> {
    let (launches, _) = run(script, &format!("--policy barrier --device {device}"));
    launches.iter().map(|row| number(row, "end_ns") - number(row, "start_ns")).collect()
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
    let time = |order| run(script, &format!("--policy dag:order={order} --device {slow}")).1;
    // Three of the four passes over memory are left.
    let ratio = time("consumer") / time("producer");
    assert!((0.72..0.85).contains(&ratio), "{ratio}");
}

#[test]
fn overlapping_two_memory_bound_kernels_gains_little() {
    let script = r#"let n = 1 << 20;
        for k in 0..2 { q.launch(p.kernel("copy"), n, 256, [floats(`in${k}`, n), floats(`out${k}`, n), 1]); }"#;
    let time = |policy| run(script, &format!("--policy {policy} --device {SMALL}")).1;
    let gain = time("barrier") / time("dag");
    assert!((0.97..1.05).contains(&gain), "{gain}");
}

#[test]
fn measured_times_scale_their_kernels_and_no_others() {
    let script = r#"let n = 1 << 16;
        q.launch(p.kernel("copy"), n, 256, [floats("in", n), floats("out", n), 1]);
        q.launch(p.kernel("banks"), 1024, 256, [floats("sums", 1024), 1]);"#;
    let files = Scratch::new();
    files.write("times.csv", "kernel,measured_ns\ncopy,50000\n");
    files.write("timed.toml", "base = \"h100\"\nkernel_times = \"times.csv\"\n");
    let scaled = durations(script, &files.path("timed.toml").display().to_string());
    assert!((scaled[0] / 50e3 - 1.0).abs() < 0.01, "{scaled:?}");
    assert!((scaled[1] - durations(script, "h100")[1]).abs() < 0.01, "{scaled:?}");
}

#[test]
fn the_kept_predictions_are_still_those_of_the_model() {
    let folder = repository("results/hardware");
    let kept = folder.join("h100-held-out.csv");
    let cases = ["leaky_relu", "eliminate", "automaton", "bank_stride"];
    let script = folder.join("kernels/held-out.rhai");
    let workloads =
        cases.map(|case| format!("--workload {}:case={case}", script.display())).join(" ");
    let line = format!("validate {workloads} --from {} --format csv", kept.display());
    let fresh = rows(&Scratch::new().sim(&line).exits(0).stdout);
    let kept = rows(&fs::read_to_string(kept).unwrap());
    assert_eq!(fresh.len(), cases.len());
    for row in fresh {
        let was = kept.iter().find(|kept| kept["kernel"] == row["kernel"]).unwrap();
        let drift = number(&row, "predicted_ns") / number(was, "predicted_ns");
        assert!(
            (drift - 1.0).abs() < 0.05,
            "{row:?} was {was:?}; run results/hardware/validate.sh"
        );
    }
}

#[test]
fn a_device_file_of_version_1_still_opens() {
    let scratch = Scratch::new();
    scratch.write("old.toml", include_str!("device-v1.toml"));
    assert_eq!(scratch.report("--workload stencil:steps=2 --device old.toml")["status"], "ok");
}

#[test]
fn mistakes_in_a_device_file_are_named() {
    for (file, cause) in [
        ("version = 2", "reads device files of version 1"),
        ("[cache]\nbytes = 4", "without sections"),
        ("units = 4\nUnits = 8", "set twice"),
        ("cache_load_gbps = 0", "cache_load_gbps must be more than 0"),
        ("queueing = \"unlimited\"", "queueing cannot be unlimited"),
        ("base = \"h200\"", "did you mean `h100`"),
    ] {
        let scratch = Scratch::new();
        scratch
            .write("d.toml", file)
            .sim("--workload stencil --device d.toml")
            .exits(2)
            .says(cause);
    }
}

#[test]
fn the_manual_has_every_key() {
    let manual = fs::read_to_string(repository("docs/devices.md")).unwrap();
    for key in dovetail_engine::Device::default().parameters() {
        assert!(manual.contains(&format!("`{}`", key.name)), "{}", key.name);
    }
}
