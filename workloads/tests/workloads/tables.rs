//! Group tables.

use dovetail_testing::{Scratch, holds};

/// On four units: load:0 and blur:0 take 5500, and the barrier 2400.5 + 3500.
const CLEAN: &str = "kernel,group,cost_ns,items,after
load,0,2000,256,
load,1,2400.5,256,
blur,0,3500,256,load:0
blur,1,100,256,load:0 load:1
";

/// The makespans under `dag` and `barrier`, and the edges.
fn outcome(table: impl AsRef<[u8]>) -> [f64; 3] {
    let run = Scratch::new().write("t.csv", table).run("t.csv").device("ideal:units=4").passes();
    [run.ns(), run.reference.schedule.makespan().ns(), run.edges() as f64]
}

#[test]
fn tables_as_people_save_them_give_the_clean_result() {
    let expected = [5500.0, 5900.5, 3.0];
    for table in [
        CLEAN.to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        format!("Kernel times, by group\n,,,\n{}\n,,,,\n# the end", CLEAN.replace("\nblur", "\n\nblur")),
        CLEAN.replace("kernel,group,cost_ns", "Kernel,GROUP,Cost (ns)").replace("load:1", "Load:1"),
        CLEAN.replace("load:0 load:1", "\"load:0, load:1\"").replace("256", "256.0"),
        ",after,cost_ns,group,kernel,why\n0,,2400.5,1,load,x\n1,load:0 load:1,100,1,blur\n2,,2e3,0,load\n3,load:0,3500,0,blur"
            .to_owned(),
        include_str!("table-v1.csv").to_owned(),
    ] {
        assert_eq!(outcome(&table), expected, "{table}");
    }
    let utf16 =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    assert_eq!(outcome(utf16), expected);
}

#[test]
fn a_point_is_ambiguous_among_decimal_commas() {
    let table = "kernel\tgroup\tcost_ns\na\t0\t2.400\na\t1\t1.200,5\n";
    holds(&Scratch::new().write("t.csv", table).run("t.csv").refusal(), &["`2.400` could mean"]);
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (from, to, message) in [
        (
            "load,0,2000,256,",
            "load,0,2000,256,blur:0",
            "t.csv:2: a cycle: load:0 waits for blur:0 waits for load:0",
        ),
        ("load:1", "load:2", "t.csv:5: after: load:2 has no row"),
        ("load:1", "laod:1", "did you mean `load`"),
        ("load:0 load:1", "load:0,load:1", "t.csv:5: `load:1` stands past the header"),
        ("blur,1", "\r\n\r\nblur,0", "t.csv:7: blur:0 already stands on line 4"),
        ("load,0", "Load,0", "`Load` counts as another kernel"),
        ("2000,256,", "2000,256,\"", "t.csv:2: a quote is not closed"),
        ("blur,1", "blur,2", "blur:1 has no row"),
        ("3500", "\"3,500\"", "t.csv:4: cost_ns: `3,500` could mean"),
        ("3500", "-1", "at least 0"),
        ("3500", "35 00", "`35 00` is not a number"),
        ("blur,1", "#NAME?,1", "t.csv:5: `#NAME?`"),
        ("blur,0", "kernel,group,items,cost_ns,after\nblur,0", "t.csv:4: this header differs"),
        ("load:0 load:1", "03:00:00", "a time of day"),
        ("100,256", "100,64", "one size"),
        ("cost_ns", "cost_us", "`cost_ns` is missing"),
        ("after", "afer", "did you mean `after`"),
        ("after", "needs", "call it `after`"),
        ("items", "version", "newer"),
    ] {
        let table = CLEAN.replace(from, to);
        holds(&Scratch::new().write("t.csv", table).run("t.csv").refusal(), &[message]);
    }
}

#[test]
fn a_table_past_the_limits_is_refused() {
    let scratch = Scratch::new();
    scratch.write("t.csv", CLEAN.replace("load:1", "load:1 load:1 load:1"));
    for (limit, value, message) in [
        ("groups", 3, "number of rows"),
        ("groups", 4, "entries in `after`"),
        ("launches", 1, "t.csv:4"),
    ] {
        holds(&scratch.run("t.csv").limit(limit, value).refusal(), &[message]);
    }
}
