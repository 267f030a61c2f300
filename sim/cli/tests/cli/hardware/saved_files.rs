//! Plans and kept measurements, as spreadsheets save them and with damage.

use std::fs;

use dovetail_hardware::calibrate::Readings;
use dovetail_model::scramble;
use dovetail_plan::Plan;

use crate::support::{Scratch, repository};

const TIMES: &str = "workload,kernel,measured_ns,empty_kernel_ns\n\
    scan:n=4096,scan_blocks,4000,900\nscan:n=4096,add_carries,2000.5,900\n";

/// `text` with a few bytes dropped, doubled, or replaced by something awkward.
fn damaged(text: &str, seed: u64) -> String {
    let awkward = ["", "\"", "\n", ",", "-1", "1e999", "0", "18446744073709551616", "[[", "é", "#"];
    let mut pieces = Vec::from_iter(text.split_inclusive(|c: char| !c.is_alphanumeric()));
    for edit in 0..=seed % 3 {
        let [at, other] = [0, 1].map(|it| scramble(seed << 8 | edit << 1 | it) as usize);
        let new = if other % 4 == 0 { pieces[other % pieces.len()] } else { awkward[other % 11] };
        let at = at % pieces.len();
        pieces[at] = new;
    }
    pieces.concat()
}

/// `csv` as a German spreadsheet saves it, below a title.
fn with_semicolons(csv: &str) -> String {
    let (header, rows) = csv.split_once('\n').unwrap();
    let rows = rows.replace(',', " ; ").replace('.', ",");
    format!("\u{feff}Measured\r\n\r\n{}\r\n{rows};;\r\n", header.to_uppercase().replace(',', ";"))
}

#[test]
fn a_damaged_plan_is_refused_or_reads_back_as_it_is_written() {
    let sample = fs::read_to_string(repository("sim/plan/src/version-1.toml")).unwrap();
    let read =
        Vec::from_iter((0..2000).filter_map(|seed| Plan::from_toml(&damaged(&sample, seed)).ok()));
    assert!((100..1900).contains(&read.len()), "{}", read.len());
    for plan in read {
        assert_eq!(Plan::from_toml(&plan.to_string()).unwrap().boundaries, plan.boundaries);
    }
}

#[test]
fn readings_from_a_spreadsheet_are_the_same_and_damaged_ones_never_crash() {
    let scratch = Scratch::new();
    let read = |text: &str| Readings::read(&scratch.write("a.csv", text).path("a.csv"));
    let clean = "reading,size,value\nversion,0,1\nunits,0,132\nchase_ns,4096,20.25\n";
    assert_eq!(read(&with_semicolons(clean)).unwrap(), read(clean).unwrap());
    for (row, cause) in
        [("units,0,66", "line 5: `units` was 132"), ("clock_mhz,0,0", "cannot be 0")]
    {
        assert!(read(&format!("{clean}{row}\n")).unwrap_err().to_string().contains(cause));
    }
    let sample = fs::read_to_string(repository("results/hardware/h200-readings.csv")).unwrap();
    for seed in 0..60 {
        let ran = scratch.write("a.csv", damaged(&sample, seed)).sim("calibrate --from a.csv");
        assert!(matches!(ran.code, Some(0 | 2)), "{seed}: {}", ran.stderr);
    }
}

#[test]
fn kept_times_from_a_spreadsheet_are_the_same_and_damaged_ones_never_crash() {
    let scratch = Scratch::new();
    let validate = |text: &str| {
        scratch
            .write("a.csv", text)
            .sim("validate --workload scan:n=4096 --from a.csv --format csv")
    };
    let clean = validate(TIMES).exits(0).prints("add_carries").stdout;
    assert_eq!(validate(&with_semicolons(&TIMES.replace("add_", "Add_"))).exits(0).stdout, clean);
    validate(&TIMES.replace("add_carries", "add")).exits(0).says("no time for `add_carries`");
    for seed in 0..30 {
        let ran = validate(&damaged(TIMES, seed));
        assert!(matches!(ran.code, Some(0 | 2)), "{seed}: {}", ran.stderr);
    }
}

#[test]
fn a_report_names_the_kernels_that_have_no_measured_time() {
    let scratch = Scratch::new();
    scratch.write("a.csv", TIMES.replace("add_carries", "add"));
    let report = scratch.report("--workload scan:n=4096 --device h100:kernel_times=a.csv");
    assert!(report["notes"].to_string().contains("add_carries"), "{}", report["notes"]);
}
