use std::collections::{BTreeMap, BTreeSet};

use dovetail_engine::{Dependences, Device, Options, Pass, Workload};
use dovetail_model::{GroupId, Time};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Each has the tasks 1 to 4 of [`JOIN`]. The suffix has the keys that make its unit a nanosecond.
const SAMPLES: [(&str, &str); 8] = [
    ("g.dot", include_str!("samples/join.dot")),
    ("g.stg", include_str!("samples/costs.stg")),
    ("g.dax:unit_ns=1", include_str!("samples/v2.dax")),
    ("g.dax:unit_ns=1", include_str!("samples/v3.dax")),
    ("g.json:unit_ns=1", include_str!("samples/v1.0.json")),
    ("g.json:unit_ns=1", include_str!("samples/v1.4.json")),
    ("g.json:unit_ns=1", include_str!("samples/v1.5.json")),
    ("g.stg", include_str!("samples/plain.stg")),
];
const JOIN: &str = "1=2 2=3<1@40 3=5.5<1@50 4=1<2@60<3@70";

fn open_within(spec: &str, text: &str, limits: Limits) -> Result<Tasks, String> {
    let spec: Spec = spec.parse().unwrap();
    let is_json = spec.name.ends_with("json");
    let format = if is_json { Format::WfFormat } else { Format::of(&spec.name).unwrap().unwrap() };
    Tasks::read(&spec, format, text.to_owned(), limits).map_err(|error| error.to_string())
}

fn open(spec: &str, text: &str) -> Tasks {
    open_within(spec, text, Limits::default()).unwrap()
}

fn refusal(spec: &str, text: &str) -> String {
    open_within(spec, text, Limits::default()).err().unwrap_or_else(|| panic!("read {text}"))
}

fn run(tasks: &Tasks, policy: &str, devices: &[&str]) -> Pass {
    let entry = dovetail_policies::bundled().into_iter().find(|it| it.name == policy).unwrap();
    let (policy, table) = (entry.build(&Spec::named(policy)).unwrap(), tasks.table.clone());
    let devices =
        Device::open_machine(&Vec::from_iter(devices.iter().map(|it| it.parse().unwrap())));
    Pass::run(&Workload::Table(table), None, &devices.unwrap(), policy, &Options::default())
        .unwrap()
}

/// Each task as it ran, by name: `NAME=NS`, and `<PRODUCER@NS` for each edge.
fn shown(tasks: &Tasks) -> String {
    let pass = run(tasks, "dag", &["ideal:units=8"]);
    let graph = pass.recording.graph(Dependences::Traced);
    let runs = BTreeMap::from_iter(pass.schedule.groups().map(|run| {
        let launch = &pass.schedule.launches()[run.launch as usize];
        let name = tasks.names.of(launch.group_name(run.group));
        (GroupId(launch.first.0 + run.group), (name, run.end - run.start))
    }));
    let all = BTreeSet::from_iter(runs.iter().map(|(&id, (name, time))| {
        let edge = |from: GroupId| match graph.edge_costs(id).iter().find(|it| it.0 == from) {
            None => format!("<{}", runs[&from].0),
            Some((_, cost)) => format!("<{}@{}", runs[&from].0, cost.ns_text()),
        };
        let edges = BTreeSet::from_iter(graph.producers(id).into_iter().map(edge));
        format!("{name}={}{}", time.ns_text(), String::from_iter(edges))
    }));
    Vec::from_iter(all).join(" ")
}

fn kernels(tasks: &Tasks) -> String {
    let pass = run(tasks, "barrier", &["ideal"]);
    let launches = pass.schedule.launches().iter();
    Vec::from_iter(launches.map(|it| format!("{}*{}", it.kernel.name, it.range.groups()))).join(" ")
}

fn dot(keys: &str, body: &str) -> Tasks {
    open(&format!("g.dot:{keys}"), &format!("digraph {{\n{body}\n}}"))
}

#[track_caller]
fn holds(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

#[test]
fn every_format_gives_the_same_graph_with_any_line_ending() {
    let expected = |at| match at {
        1 => "0=0 1=2<0 2=3<1@40 3=5.5<1@50 4=1<2@60<3@70 5=0<4",
        7 => "0=0 1=2<0 2=3<1 3=5.5<1 4=1<2<3 5=0<4",
        _ => JOIN,
    };
    for (at, (spec, text)) in SAMPLES.into_iter().enumerate() {
        for ending in ["\n", "\r\n", "\r"] {
            assert_eq!(shown(&open(spec, &text.replace('\n', ending))), expected(at), "{text}");
        }
        if (2..7).contains(&at) {
            assert_eq!(kernels(&open(spec, text)), "split*1 work*2 merge*1");
            assert_eq!(
                kernels(&open(&format!("{spec},kernel=none"), text)),
                "task*1 task*2 task*1"
            );
        }
    }
}

#[test]
fn keys_say_what_the_numbers_mean() {
    for (at, spec, expected) in [
        (0, "g.dot:gflops=0.5,gbps=10", "1=4 2=6<1@4 3=11<1@5 4=2<2@6<3@7"),
        (0, "g.dot:cost=alpha,unit_ns=10,transfer=none", "1=1 2=1<1 3=1<1 4=1<2<3"),
        (
            1,
            "g.stg:unit_ns=2,transfer_scale=0.25",
            "0=0 1=4<0 2=6<1@20 3=11<1@25 4=2<2@30<3@35 5=0<4",
        ),
        (
            2,
            "g.dax:transfer_scale=0",
            "1=2000000000 2=3000000000<1 3=5500000000<1 4=1000000000<2<3",
        ),
        (3, "g.dax:unit_ns=1,edges=declared", "1=2 2=3<1@40 3=5.5 4=1"),
    ] {
        assert_eq!(shown(&open(spec, SAMPLES[at].1)), expected);
    }
    holds(&refusal("g.stg:gbps=2", SAMPLES[1].1), "has no parameter `gbps`");
    holds(&refusal("g.dot:gbps=0", SAMPLES[0].1), "above 0");
    holds(&refusal("g.dot:cost=wieght", SAMPLES[0].1), "cost=wieght: none of the tasks");
}

#[test]
fn dot_has_the_meaning_that_graphviz_gives_it() {
    for (body, expected) in [
        ("a -> b -> c [weight=2]", "a=1 b=1<a@2 c=1<b@2"),
        ("{a b} -> subgraph {c -> d}", "a=1 b=1 c=1<a<b d=1<a<b<c"),
        ("a, b -> c:port:ne", "a=1 b=1 c=1<a<b"),
        ("subgraph s {a {b}} subgraph s {c} -> d; {} -> a", "a=1 b=1 c=1 d=1<a<b<c"),
        ("a; NODE [cost=2] b; {node [cost=3] c a} d; b [cost=4]", "a=1 b=4 c=3 d=2"),
        ("subgraph s {node [cost=2]} a subgraph s {b}", "a=1 b=2"),
        ("node [cost=2] a [cost=\"\"] edge [cost=5] a -> b; a -> c [cost=0]", "a=1 b=2<a@5 c=2<a"),
        ("\"a\" /* -> */ + \"\\\"b\" // c\n# d\n-> <<i>e</i>>", "<i>e</i>=1<a\"b a\"b=1"),
        ("\"a\\\nb\" -> \"c\\\\\" \"node\" -> é", "ab=1 c\\\\=1<ab node=1 é=1<node"),
        ("size=\"8,9\" graph [cost=x] -1.5 -> .5 [x=1; y=2,][cost=1e+1]", "-1.5=1 .5=1<-1.5@10"),
        (
            "a [Weight=2, cost_us=3] b [exec_time=\"2 us\"] c [size=7] a -> c [size=-1]",
            "a=3000 b=2000 c=7<a",
        ),
        ("a -> b [cost=3] a -> b [cost=2]", "a=1 b=1<a@3"),
        (
            "task_1 -> tag_2 -> task_1 tag_3 -> task_4 -> tag_3 tag_2 -> tag_3",
            "task_1=1 task_4=1<task_1",
        ),
    ] {
        assert_eq!(shown(&dot("cost_ns=1", body)), expected, "{body}");
    }
    let strict = "strict DiGraph \"x\" { a -> b [cost=3] a -> b [cost=2] a -> b };";
    assert_eq!(shown(&open("g.gv:cost_ns=1", strict)), "a=1 b=1<a@2");
    let labels = r#"a [label="T1\n12"] b [label="T2 (2us)"] a -> b [label=7]"#;
    assert_eq!(shown(&dot("cost=label,transfer=label", labels)), "a=12 b=2000<a@7");
}

#[test]
fn dot_names_kernels_by_attributes_clusters_or_shared_labels() {
    for (keys, body, expected) in [
        ("", "a [kernel=x] b [kernel=y] c [kernel=x] a -> b", "x*2 y*1"),
        (
            "",
            "a -> b subgraph cluster_0 {label=\"0: x\" a} subgraph cluster_1 {b; label=y}",
            "x*1 y*1",
        ),
        ("", "node [label=gemm] a b c d [label=potrf] d -> a", "potrf*1 gemm*3"),
        ("", "a [label=x] b [label=y] c [label=z] a -> b", "task*2 task*1"),
        ("kernel=type", "a [type=x] b [type=y]", "x*1 y*1"),
    ] {
        assert_eq!(kernels(&dot(keys, body)), expected, "{body}");
    }
}

/// The example of Topcuoglu, Hariri and Wu (2002), whose schedule is 80 long.
#[test]
fn heft_gives_the_schedule_of_its_paper() {
    let costs =
        "14 16 9,13 19 18,11 13 19,13 8 17,12 13 10,13 16 9,7 15 11,5 11 14,18 12 20,21 7 16";
    let edges = "1 2 18,1 3 12,1 4 9,1 5 11,1 6 14,2 8 19,2 9 16,3 7 23,4 8 27,4 9 23,5 9 13,6 8 15,7 10 17,8 10 11,9 10 13";
    let triples = |all: &'static str| all.split(',').map(|it| Vec::from_iter(it.split(' ')));
    let node = |(id, c): (u32, Vec<&str>)| {
        format!("{id} [cost_ns={} cost_ns_1={} cost_ns_2={}]\n", c[0], c[1], c[2])
    };
    let edges = triples(edges).map(|e| format!("{} -> {} [Weight={}]\n", e[0], e[1], e[2]));
    let tasks = dot("", &String::from_iter((1..).zip(triples(costs)).map(node).chain(edges)));
    assert_eq!(run(&tasks, "heft", &["ideal:units=1"; 3]).schedule.makespan().ns(), 80.0);
}

#[test]
fn what_was_assumed_is_noted() {
    let edited = |at: usize, from, to| open(SAMPLES[at].0, &SAMPLES[at].1.replace(from, to));
    for (tasks, note) in [
        (edited(0, "", ""), "4 tasks and 4 edges; the costs of tasks are from `size`"),
        (edited(0, "", ""), "Not read: `alpha` of nodes"),
        (
            edited(0, "3 -> 4", "3 -> four"),
            "The task `four` on line 9 has no time. Such a task takes 0 ns",
        ),
        (dot("", "a -> b a -> b"), "each task takes 10000 ns (cost_ns). Left out 1 repeated edge."),
        (dot("", "a [label=\"load: 12\"]"), "give cost=label"),
        (open("g.stg", "2 4\n0 0 0\n1 5 1 0"), "meant for 4 processors"),
        (open("g.stg", "2\n0 0 0\n1 5 1 0"), "may be cut short"),
        (edited(2, "\"5.5\"", "\"-1\""), "`3` on line 12 has a negative time"),
        (edited(2, " size=\"60\"", ""), "missing or negative for 1 file"),
        (edited(2, "Count=\"4\"", "Count=\"5\""), "jobCount is 5"),
        (
            edited(2, "<child ref=\"2\">", "<dax id=\"5\"/><child ref=\"2\">"),
            "`5` on line 21 has a workflow inside",
        ),
        (edited(3, "", ""), "Added 3 edges"),
        (edited(6, "", ""), "`3` on line 6 has several cores"),
    ] {
        holds(&tasks.notes.join(" "), note);
    }
}

#[test]
fn a_file_with_several_writers_only_adds_data_to_declared_edges() {
    let job = |id, link| {
        format!("<job id='{id}' runtime='1'><uses file='f' link='{link}' size='8'/></job>")
    };
    let dax = |jobs: &[String]| {
        let text =
            format!("<adag>{}<child ref='c'><parent ref='a'/></child></adag>", jobs.concat());
        shown(&open("g.dax:unit_ns=1", &text))
    };
    assert_eq!(
        dax(&[job("a", "output"), job("b", "output"), job("c", "input")]),
        "a=1 b=1 c=1<a@8"
    );
    assert_eq!(dax(&[job("a", "input"), job("c", "inout")]), "a=1 c=1<a");
    assert_eq!(dax(&[job("a", "none"), job("c", "input")]), "a=1 c=1<a");
    holds(&refusal("g.dax", &format!("<adag>{}</adag>", job("a", "outptu"))), "link `outptu`");
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (at, from, to, message) in [
        (
            0,
            "4 [size=\"1\"",
            "4 -> 1 [size=\"1\"",
            "g.dot:10: a cycle: 1 waits for 4 waits for 2 waits for 1",
        ),
        (0, "2 -> 4", "2 -> 2", "g.dot:7: a cycle: 2 waits for 2"),
        (0, "digraph", "graph", "g.dot:2: a `graph` has no directions"),
        (0, "2 -> 4", "2 -- 4", "g.dot:7: expected `->` in a digraph"),
        (0, "5.5", "5,5", "g.dot:8: size: `5,5` is not a number; write decimals with a point"),
        (0, "5.5", "nan", "`nan` is not a number"),
        (0, "5.5", "-5", "at least 0"),
        (0, "5.5", "1e30", "more than 200 days"),
        (0, "}", "", "g.dot:10: expected a statement or `}`, but the file ends"),
        (0, "}", "} digraph {}", "holds one graph"),
        (0, "}", "/* }", "g.dot:11: this comment is never closed"),
        (0, "size=\"1\"", "cost_ns_1=1", "g.dot:7: `4` has neither `cost_ns_0` nor `cost_ns`"),
        (0, "3 -> 4", "3 -> caf\u{fffd}", "not UTF-8"),
        (7, "2          3\n", "2          9\n", "g.stg:6: the predecessor `9` is no task"),
        (7, "2          3\n", "2\n", "g.stg:6: task 4 does not list the 2 predecessors"),
        (7, "          5          0          1          4\n", "", "g.stg:1: this line announces 4"),
        (7, "3        5.5", "2        5.5", "g.stg:5: there already is a task `2` on line 4"),
        (1, "3         70", "3", "g.stg:11: this predecessor lacks the communication cost"),
        (2, "<parent ref=\"3\"", "<parent ref=\"7\"", "g.dax:23: the parent `7` is no task"),
        (2, "<parent ref=\"3\"", "<Parent ref=\"3\"", "g.dax:23: DAX has no <Parent> in <child>"),
        (2, "id=\"2\"", "", "g.dax:8: <job> has no `id`"),
        (2, "</adag>", "", "g.dax:2: <adag> is never closed"),
        (2, "</job>", "</jobs>", "g.dax:7: the XML is malformed"),
        (
            2,
            "<adag",
            "<!DOCTYPE a [<!ENTITY a \"x\"><!ENTITY b \"&a;&a;\">]><adag",
            "g.dax:2: the file declares entities",
        ),
        (2, "adag", "platform", "its root is <platform>"),
        (4, "[\"2\", \"3\"]", "[\"2\", \"9\"]", "g.json:9: the parent `9` is no task"),
        (4, "[], \"files\"", "[\"4\"], \"files\"", "g.json:9: a cycle: 1 waits for 4"),
        (4, "5.5", "[]", "g.json:6: the JSON is wrong at column"),
        (4, "]}}", "]", "is the file cut short?"),
        (4, "jobs", "steps", "has no `specification.tasks`, `tasks` or `jobs`"),
        (6, "\"1.5\"", "\"2.0\"", "needs a newer Dovetail"),
        (6, "{\"id\": \"4\"", "{\"id\": \"8\"", "g.json:11: the executed task `8` is no task"),
    ] {
        holds(&refusal(SAMPLES[at].0, &SAMPLES[at].1.replace(from, to)), message);
    }
    holds(&refusal("g.dot", "digraph {}"), "no tasks");
}

#[test]
fn size_and_nesting_are_bounded_and_depth_is_not() {
    let mut limits = Limits::default();
    limits.groups = 40;
    let small = |spec, text: &str| open_within(spec, text, limits).err().unwrap();
    holds(&small("g.dot", "digraph { {a b c d e} -> {f g h i j} }"), "number of edges");
    holds(&small("g.dot", "digraph { a b c d e f g h i j k }"), "number of tasks");
    holds(&small("g.stg", "4000000000\n"), "number of tasks");
    holds(&refusal("g.dot", &format!("digraph {}", "{".repeat(100_000))), "nest more than 64");
    holds(&refusal("g.dax", &format!("<adag>{}", "<job>".repeat(100_000))), "nest more than 64");
    holds(
        &refusal("g.json", &format!("{{\"workflow\":{}", "{\"execution\":".repeat(9999))),
        "g.json:1",
    );
    let chain = Vec::from_iter((0..20_000).rev().map(|task| task.to_string())).join("->");
    holds(&dot("", &chain).notes[0], "20000 tasks and 19999 edges");
    holds(&refusal("g.dot", &format!("digraph {{ {chain} -> 19999 }}")), "19988 more");
}

#[test]
fn a_program_adds_tasks_in_any_order() {
    let built = |back_edge: bool| {
        let mut graph = TaskGraph::new(Limits::default());
        let [b, a] = [("b", 2.0), ("a", 3.0)]
            .map(|(name, ns)| graph.task(name, "k", &[Time::from_ns(ns)]).unwrap());
        assert!(graph.task("a", "k", &[Time::ZERO]).is_err() && graph.find("a") == Some(a));
        graph.edge(a, b, Time::from_ns(7.0)).unwrap();
        back_edge.then(|| graph.edge(b, a, Time::ZERO).unwrap());
        Tasks::of_graph(graph).map(|tasks| shown(&tasks)).map_err(|error| error.to_string())
    };
    assert_eq!(built(false).unwrap(), "a=3 b=2<a@7");
    assert_eq!(built(true).unwrap_err(), "a cycle: b waits for a waits for b");
}

fn config(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |it| it.parse().unwrap());
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), ..Default::default() }
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn a_random_graph_takes_its_longest_path_in_every_format(
        tasks in prop::collection::vec((0..3u8, 1..20u32, prop::collection::vec(any::<prop::sample::Index>(), 0..4)), 1..16),
    ) {
        let (mut ends, mut texts) = (Vec::<u32>::new(), [const { String::new() }; 4]);
        for (id, (kernel, cost, picks)) in tasks.iter().enumerate() {
            let parents = BTreeSet::from_iter(picks.iter().filter(|_| id > 0).map(|it| it.index(id)));
            ends.push(cost + parents.iter().map(|&it| ends[it]).max().unwrap_or(0));
            let list = |between| Vec::from_iter(parents.iter().map(usize::to_string)).join(between);
            let refs = String::from_iter(parents.iter().map(|it| format!("<parent ref='{it}'/>")));
            let lines = [
                format!("{id} [cost={cost}, kernel=k{kernel}] {{{}}} -> {id}\n", list(" ")),
                format!("{id} {cost} {} {}\n", parents.len(), list(" ")),
                format!("<child ref='{id}'>{refs}</child><job id='{id}' name='k{kernel}' runtime='{cost}'/>"),
                format!(r#"{{"name":"{id}","category":"k{kernel}","runtime":{cost},"parents":[{}]}},"#, list(",")),
            ];
            // Consumers come first, so that every reference leads ahead.
            texts.iter_mut().zip(lines).for_each(|(text, line)| text.insert_str(0, &line));
        }
        let [dot, stg, dax, json] = texts;
        let all = [
            open("g.dot", &format!("digraph {{{dot}}}")),
            open("g.stg", &format!("{}\n{stg}", tasks.len())),
            open("g.dax:unit_ns=1", &format!("<adag>{dax}</adag>")),
            open("g.json:unit_ns=1", &format!(r#"{{"workflow":{{"tasks":[{}]}}}}"#, json.trim_end_matches(','))),
        ];
        for graph in &all {
            prop_assert_eq!(shown(graph), shown(&all[0]));
            let makespan = run(graph, "dag", &["ideal:units=16"]).schedule.makespan();
            prop_assert_eq!(makespan.ns(), f64::from(*ends.iter().max().unwrap()));
        }
    }
}

proptest! {
    #![proptest_config(config(4000))]

    #[test]
    fn a_damaged_file_is_read_or_refused_by_name(
        (spec, text) in prop::sample::select(&SAMPLES[..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..6usize,
            r#"[0-9ae,;:=+&<>{}\[\]"'/*\\\n#. é\u{feff}-]{0,3}|4294967295|->|subgraph|<!\[CDATA\[|<!DOCTYPE |</job>|null"#), 1..4),
    ) {
        let mut chars = Vec::from_iter(text.chars());
        for (at, removed, added) in edits {
            let at = at.index(chars.len());
            chars.splice(at..chars.len().min(at + removed), added.chars());
        }
        if let Err(message) = open_within(spec, &String::from_iter(chars), Limits::default()) {
            prop_assert!(message.starts_with("g.") && message.len() < 500, "{message}");
        }
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused_or_flagged() {
    for (spec, text) in SAMPLES {
        let content = text.split("# CP").next().unwrap().trim_end();
        for end in 0..content.len() {
            if let Ok(tasks) = open_within(spec, &content[..end], Limits::default()) {
                holds(&tasks.notes.join(" "), "may be cut short");
            }
        }
    }
}
