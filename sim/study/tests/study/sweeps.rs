//! A sweep's rows, and that nothing but the inputs decides them.

use dovetail_model::Limits;
use dovetail_study::Options;
use dovetail_study::sweep::{Axis, Experiment, Plan, Sweep};
use dovetail_study::tune::{Search, tune};
use dovetail_testing::samples::{CHECKED, EXPERIMENT, TABLE};
use dovetail_testing::{Row, Run, Scratch, column};

use crate::support::report;

/// The rows of the experiment in `file`, and how many of them an earlier sweep had left.
fn sweep(scratch: &Scratch, file: &str) -> (Vec<Row>, usize) {
    let experiment = Experiment::read(&scratch.path(file), Limits::default()).unwrap();
    let plan = Plan::new(experiment, &dovetail_policies::bundled(), Options::default()).unwrap();
    let out = format!("{file}.csv");
    let mut sweep = Sweep::open(plan, &scratch.path(&out)).unwrap();
    let reused = sweep.plan().points() - sweep.missing(None).len();
    sweep.run(None).unwrap();
    sweep.write().unwrap();
    (scratch.rows(&out), reused)
}

/// The rows of the sample, whose files are in `folder`.
fn sweep_sample(scratch: &Scratch, folder: &str) -> Vec<Row> {
    for (name, text) in [("e.toml", EXPERIMENT), ("table.csv", TABLE), ("checked.rhai", CHECKED)] {
        scratch.write(&format!("{folder}/{name}"), text);
    }
    sweep(scratch, &format!("{folder}/e.toml")).0
}

#[test]
fn a_row_is_what_a_single_run_gives() {
    let rows = sweep_sample(&Scratch::new(), ".");
    // Workloads with their axis, seeds, machines with theirs, and policies with theirs.
    assert_eq!(rows.len(), 4 * 2 * 4 * 3);
    let run =
        Run::of("stencil:width=40,steps=6,imbalance=0.5").seed(1).policy("tiles:depth=2,size=4");
    let single = report(&run.device("h100:units=4").device("cpu:units=4"));
    assert_eq!(rows[23]["makespan_ns"], single["makespan_ns"].to_string());
    assert_eq!(rows[23]["speedup"], single["speedup"].to_string());
}

#[test]
fn paths_are_relative_to_the_experiment_and_change_no_byte() {
    let scratch = Scratch::new();
    let here = sweep_sample(&scratch, ".");
    scratch.write("table.csv", "not this one");
    let elsewhere = sweep_sample(&scratch, "elsewhere");
    for name in ["makespan_ns", "inputs", "workload"] {
        assert_eq!(column(&elsewhere, name), column(&here, name));
    }
}

#[test]
fn changed_files_are_never_answered_from_old_rows() {
    let kernel = "#include \"value.h\"\nkernel void k(global int *a) { a[0] = VALUE; }";
    let script = r#"let a = zeros("a", "i32", 1);
        q.launch(program.kernel("k"), [1], [1], [a]); report("value", q.read(a)[0]);"#;
    let scratch = Scratch::with_kernel("", kernel, script);
    scratch.write("e.toml", "workloads = 'k.rhai'\ndevices = 'd.toml'");
    let run = |value: u32, launch_ns: u32| {
        scratch.write("value.h", format!("#define VALUE {value}\n"));
        scratch.write("d.toml", format!("launch_ns = {launch_ns}\n"));
        let (rows, reused) = sweep(&scratch, "e.toml");
        let [value, time] =
            ["value", "barrier_makespan_ns"].map(|name| rows[0][name].parse::<f64>().unwrap());
        (reused, value, time)
    };
    let (_, _, time) = run(1, 0);
    assert_eq!(run(1, 0), (1, 1.0, time));
    assert_eq!(run(2, 0), (0, 2.0, time));
    let (reused, _, later) = run(2, 1000);
    assert!(reused == 0 && later >= time + 999.0);
}

#[test]
fn the_winner_of_tuning_is_the_best_point_of_a_sweep() {
    let (workload, device) =
        ("stencil:width=300,steps=8,cost_ns=300,imbalance=0.5", "h100:units=2");
    let axes = [("policy.size", "1..16*2"), ("policy.depth", "1,2,4")];
    let vary: String = axes.map(|(name, values)| format!("vary.{name} = '{values}'\n")).concat();
    let scratch = Scratch::new();
    scratch.write(
        "e.toml",
        format!("workloads = '{workload}'\ndevices = '{device}'\npolicies = 'tiles'\n{vary}"),
    );
    let times =
        sweep(&scratch, "e.toml").0.into_iter().map(|row| row["makespan_ns"].parse().unwrap());
    let axis = |(name, values): (&str, &str)| {
        Axis::new(name, &[values.to_owned()], Limits::default()).unwrap()
    };
    let search = Search {
        workload: workload.parse().unwrap(),
        devices: vec![device.parse().unwrap()],
        policies: vec!["tiles".parse().unwrap()],
        axes: axes.map(axis).into(),
        seeds: 1,
    };
    let [ranking, on_one_thread] = [2, 1].map(|jobs| {
        let mut options = Options::default();
        options.jobs = jobs;
        let trials = tune(&search, &dovetail_policies::bundled(), &options).unwrap();
        Vec::from_iter(
            trials.iter().map(|trial| (trial.makespan_ns.unwrap(), trial.report.to_json())),
        )
    });
    assert!(ranking[0].0 <= times.fold(f64::INFINITY, f64::min));
    assert!(ranking.len() > 4 && ranking.is_sorted_by_key(|trial| trial.0));
    assert_eq!(on_one_thread, ranking);
}
