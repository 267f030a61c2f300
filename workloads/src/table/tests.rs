use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use dovetail_engine::{Dependences, Device, Options, Pass, Workload};
use dovetail_model::{GroupId, Spec, Time};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const HEADER: &str = "kernel,group,cost_ns,after\n";

fn run(text: &str, policy: &str) -> Pass {
    let table = Workload::Table(Arc::new(read("t", text, Limits::default()).unwrap()));
    let entry = dovetail_policies::bundled().into_iter().find(|it| it.name == policy).unwrap();
    let policy = entry.build(&Spec::named(policy)).unwrap();
    let pass = Pass::run(&table, None, &[Device::default()], policy, &Options::default()).unwrap();
    assert_eq!(pass.error, None);
    pass
}

fn refusal(text: &str) -> String {
    read("t", text, Limits::default()).err().unwrap().to_string()
}

fn makespans(text: &str) -> [f64; 2] {
    ["dag", "barrier"].map(|policy| run(text, policy).schedule.makespan().ns())
}

/// Each launch's groups, as `after` names them.
fn launches(text: &str) -> Vec<Vec<String>> {
    let pass = run(text, "barrier");
    let names = pass.schedule.launches().iter().map(|launch| {
        let name = |group| format!("{}:{}", launch.kernel.name, launch.group_name(group));
        (0..launch.range.groups() as u32).map(name).collect()
    });
    names.collect()
}

/// What each group waits for.
fn dependences(text: &str) -> BTreeMap<String, BTreeSet<String>> {
    let (names, graph) =
        (launches(text).concat(), run(text, "dag").recording.graph(Dependences::Traced));
    let producers =
        |id| graph.producers(GroupId(id)).iter().map(|it| names[it.index()].clone()).collect();
    (0..).zip(&names).map(|(id, name)| (name.clone(), producers(id))).collect()
}

#[test]
fn a_kernel_is_launched_before_those_that_wait_for_it() {
    let text = format!(
        "{HEADER}zip,0,2,peak:0 peak:1\nextract,0,10,\npeak,0,5,extract:0\npeak,1,7,extract:0"
    );
    assert_eq!(makespans(&text), [10.0 + 7.0 + 2.0; 2]);
    assert_eq!(launches(&text), [&["extract:0"][..], &["peak:0", "peak:1"], &["zip:0"]]);
}

#[test]
fn a_kernel_that_recurs_is_launched_once_in_each_round() {
    let text = format!("{HEADER}factor,0,3,\nsolve,0,5,factor:0\nfactor,1,3,solve:0");
    assert_eq!(makespans(&text), [3.0 + 5.0 + 3.0; 2]);
    assert_eq!(launches(&text), [["factor:0"], ["solve:0"], ["factor:1"]]);

    let text = format!("{HEADER}end,0,1,sum:*\nsum,0,2,sum:2\nsum,1,9,\nsum,2,4,\nend,1,1,");
    assert_eq!(makespans(&text), [9.0 + 1.0, 9.0 + 2.0 + 1.0]);
    assert_eq!(launches(&text), [&["sum:1", "sum:2"][..], &["sum:0"], &["end:0", "end:1"]]);
    assert_eq!(dependences(&text)["end:0"].len(), 3);
}

#[test]
fn each_launch_of_a_kernel_that_recurs_has_its_own_size() {
    let sizes = |rows: &str| {
        let pass = run(&format!("kernel,group,cost_ns,after,items\n{rows}"), "barrier");
        Vec::from_iter(pass.schedule.launches().iter().map(|it| it.range.items_per_group()))
    };
    assert_eq!(sizes("a,0,1,,\na,1,1,a:0,64"), [64, 64]);
    assert_eq!(sizes("a,0,1,,32\na,1,1,a:0,64\na,2,1,a:0,128"), [32, 64, 128]);
}

#[test]
fn ids_may_count_on_through_numbered_launches() {
    let text =
        "kernel,group,cost_ns,after,launch\nb,0,5,a:0,1\na,1,3,1:0,2\na,0,3,,0\nc,0,1,a:* 2:1,7";
    assert_eq!(launches(text), [["a:0"], ["b:0"], ["a:1"], ["c:0"]]);
    assert_eq!(dependences(text)["c:0"].len(), 2);
    assert!(refusal(&text.replace("a,1,", "a,2,")).starts_with("t:3: 2:0 has no row"));
}

#[test]
fn numbered_launches_keep_their_order() {
    let text = |launch| format!("kernel,group,cost_ns,after,launch\na,0,1,,1\na,1,1,a:0,{launch}");
    assert!(refusal(&text(0)).starts_with("t:3: 0:1 waits for 1:0, in a later launch"));
    assert!(refusal(&text(1)).starts_with("t:3: 1:1 waits for 1:0, in its own launch"));
}

#[test]
fn a_cycle_is_named_and_what_only_leads_to_it_is_not() {
    for (rows, message) in [
        ("a,0,1,a:0", "t:2: a cycle: a:0 waits for a:0"),
        ("a,0,1,\na,1,1,a:*", "t:3: a cycle: a:1 waits for a:1"),
        (
            "c,0,1,a:1\na,0,1,\nb,0,1,a:*\na,1,1,b:0",
            "t:4: a cycle: b:0 waits for a:1 waits for b:0",
        ),
    ] {
        assert_eq!(refusal(&format!("{HEADER}{rows}")), message);
    }
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let rows: String = (0..50_000).map(|id| format!("a,{id},1,a:{}\n", id + 1)).collect();
    assert!(read("t", &format!("{HEADER}{rows}a,50000,1,"), Limits::default()).is_ok());
    let message = refusal(&format!("{HEADER}{rows}a,50000,1,a:0"));
    assert!(message.ends_with("a:11 waits for 49989 more waits for a:0"), "{message}");
}

/// A graph in dependence order. Each task has a kernel, a cost, and picks among the earlier tasks,
/// of which some stand for their whole kernel.
type Tasks = Vec<(u8, u32, Vec<(prop::sample::Index, bool)>)>;

/// The rows of `tasks`, what each waits for, and the longest path.
fn rows_of(tasks: &Tasks) -> (Vec<String>, BTreeMap<String, BTreeSet<String>>, u32) {
    let of_kernel = |task: usize| (0..tasks.len()).filter(move |&it| tasks[it].0 == tasks[task].0);
    let id = |task: usize| of_kernel(task).filter(|&it| it < task).count();
    let name = |task: usize| format!("k{}:{}", tasks[task].0, id(task));
    let (mut rows, mut waits, mut ends) = (Vec::new(), BTreeMap::new(), Vec::new());
    for (task, (kernel, cost, picks)) in tasks.iter().enumerate() {
        let (mut after, mut producers) = (Vec::new(), Vec::new());
        for (pick, whole) in picks.iter().filter(|_| task > 0) {
            let pick = pick.index(task);
            if *whole && of_kernel(pick).all(|it| it < task) {
                after.push(format!("k{}:*", tasks[pick].0));
                producers.extend(of_kernel(pick));
            } else {
                after.push(name(pick));
                producers.push(pick);
            }
        }
        rows.push(format!("k{kernel},{},{cost},{}\n", id(task), after.join(" ")));
        ends.push(cost + producers.iter().map(|&it| ends[it]).max().unwrap_or(0));
        waits.insert(name(task), producers.into_iter().map(name).collect());
    }
    (rows, waits, ends.into_iter().max().unwrap_or(0))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_order_of_rows_changes_no_dependence_and_no_launch(
        tasks in prop::collection::vec((0..7u8, 1..20u32, prop::collection::vec(any::<(prop::sample::Index, bool)>(), 0..3)), 1..20),
        shuffled in Just(Vec::from_iter(0..20usize)).prop_shuffle(),
    ) {
        let (rows, waits, longest) = rows_of(&tasks);
        let sorted = format!("{HEADER}{}", rows.concat());
        let text = format!("{HEADER}{}", String::from_iter(shuffled.iter().filter_map(|&at| rows.get(at).cloned())));
        prop_assert_eq!(&dependences(&text), &waits);
        prop_assert_eq!(makespans(&text), [f64::from(longest), makespans(&sorted)[1]]);

        let (own, others) = (launches(&text), launches(&sorted));
        prop_assert_eq!(BTreeSet::from_iter(&own), BTreeSet::from_iter(&others));
        let follows = |pair: &[Vec<String>]| pair[1].iter().any(|it| pair[0].iter().any(|before| waits[it].contains(before)));
        prop_assert!(own == others || !others.windows(2).all(follows), "only an open order may change");
    }
}

const SAMPLE: &str = "kernel,group,cost_ns,cost_ns_1,items,after,launch\n\
        a,0,20,,8,,0\na,1,2.5,3,8,,0\nb,0,35,,,0:0@4 a:1,1\nb,1,1,,,0:*,1\nb,0,7,,,1:1,2\n";

#[test]
fn what_is_written_reads_back_with_its_names_as_text() {
    let mut text = Vec::new();
    let mut writer = TableWriter::new(&mut text);
    for (launch, name) in ["=1+1", "#a, \"b\""].into_iter().enumerate() {
        writer.launch(name, 64).unwrap();
        writer.group(Time(1500), (launch > 0).then_some((0, 0))).unwrap();
    }
    writer.finish().unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(text.contains("\n'=1+1,"));
    let sheet = rows::read(&text, Limits::default()).unwrap();
    assert_eq!(sheet.names, ["=1+1", "#a, \"b\"", "0"]);
    assert_eq!(sheet.costs, [Time(1500); 2]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_table_is_read_or_refused_with_its_line(
        edits in prop::collection::vec((0..SAMPLE.len(), 0..3usize, "[0-9ab,;:@*\"\r\n#. é-]{0,3}|4294967295"), 1..4)
    ) {
        let mut text = SAMPLE.as_bytes().to_vec();
        for (at, len, new) in edits {
            text.splice(at.min(text.len())..(at + len).min(text.len()), new.bytes());
        }
        if let Err(error) = read("t", &String::from_utf8_lossy(&text), Limits::default()) {
            let message = error.to_string();
            prop_assert!(message.split(':').nth(1).unwrap().parse::<u32>().is_ok(), "{}", message);
        }
    }
}
