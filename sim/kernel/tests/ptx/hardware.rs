//! PTX that is made ready for a real GPU still computes the same.

use dovetail_cc::for_hardware;
use dovetail_kernel::Program;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::machine::{HEAD, Machine, expect, module, words};

fn own(ptx: &str) -> String {
    format!("// Dovetail relocatable module\n{}\n", ptx.replace("sm_90", "sm_80"))
}

fn giving(linkage: &str, name: &str, code: &str) -> String {
    format!(
        "{linkage} .func (.param .b32 r) {name}() {{ .reg .b32 v; {code} st.param.b32 [r], v; }}\n"
    )
}

/// Adds `factor` times what the function gives to `d`.
fn adding(name: &str, factor: u32) -> String {
    format!(
        "{{ .param .b32 r; call (r), {name}, (); ld.param.b32 %r1, [r]; mad.lo.u32 d, %r1, {factor}, d; }}"
    )
}

/// Both modules have their own `secret` and `helper`, and the first has pointers into the second.
fn two_modules() -> String {
    let secret = "ld.global.u32 v, [secret];";
    let first = [
        ".file 1 \"a;{.cu\"\n.global .u32 secret = 1; .extern .global .u32 late;\n",
        ".visible .global .u64 pointer = generic(late); /* } */\n",
        ".extern .func (.param .b32 r) other(); .extern .func never();\n",
        ".visible .func unused() { call never, (); }\n",
        &giving("", "helper", secret),
        &giving(".weak", "chosen", "mov.u32 v, 9;"),
    ];
    let code = [
        "\n.loc 1 2 3\nld.global.u64 %rd1, [pointer]; ld.u32 d, [%rd1];",
        &adding("helper", 10),
        &adding("other", 100),
        &adding("chosen", 1000),
    ];
    let second = [
        HEAD,
        ".file 1 \"b.cu\"\n.global .u32 secret = 2; .visible .global .u32 late = 4;\n",
        &giving("", "helper", secret),
        &giving(
            ".visible",
            "other",
            "{ .param .b32 q; call (q), helper, (); ld.param.b32 v, [q]; }",
        ),
        &giving(".visible", "chosen", "mov.u32 v, 3;"),
        ".section .debug_loc { }\n",
    ];
    own(&module(&first.concat(), &code.concat())) + &own(&second.concat())
}

#[test]
fn modules_become_one_that_defines_each_name_before_its_use() {
    let ptx = for_hardware(&two_modules()).unwrap();
    expect(&ptx, 1, |_| 3214);
    assert!(
        ptx.starts_with(".version 8.4\n.target sm_90\n") && ptx.matches(".version").count() == 1
    );
    assert!(ptx.find("late = 4").unwrap() < ptx.find("generic(late)").unwrap());
    assert!(ptx.find("other()").unwrap() < ptx.find(".entry").unwrap());
    for gone in [".extern", ".loc", ".file", ".section", "unused", "dovetail"] {
        assert!(!ptx.contains(gone), "{gone} in {ptx}");
    }
    assert_eq!(for_hardware(&ptx).unwrap(), ptx);
}

#[test]
fn warp_instructions_from_before_volta_get_their_masks() {
    let code = "setp.lt.u32 p, t, 3; vote.ballot.b32 d, p; mov.u32 %r1, 0;
        setp.lt.u32 q, t, 16; again: @q shfl.bfly.b32 %r1, t, 1, 31; mad.lo.u32 d, %r1, 8, d;";
    let ptx = for_hardware(&own(&module("", code))).unwrap();
    assert!(ptx.contains("vote.sync.ballot") && ptx.contains("@q shfl.sync.bfly"), "{ptx}");
    expect(&ptx, 32, |t| 7 + if t < 16 { 8 * (t ^ 1) } else { 0 });
}

#[test]
fn a_grid_counts_its_blocks_in_a_variable_of_the_module() {
    let code = "mov.u32 %r1, %envreg1; mov.u32 %r2, %envreg2; mov.b64 %rd1, {%r2, %r1};
        atom.add.u32 d, [%rd1+4], 1;";
    let ptx = for_hardware(&own(&module("", code))).unwrap();
    assert!(!ptx.contains("%envreg"));
    let (program, mut machine) = (Program::from_ptx(&ptx).unwrap(), Machine::default());
    let (kernel, out) = (machine.load(&program).kernel("k").unwrap(), machine.allocate(&[0; 4]));
    machine.launch(&kernel, [5, 1], &words(&[out])).unwrap();
    assert_eq!(machine.read::<u32>(out), [4]);
    // nvcc's own use of these registers is right on a GPU.
    assert_eq!(for_hardware(&module("", code)).unwrap(), module("", code));
}

#[test]
fn what_a_gpu_cannot_run_is_refused_by_name() {
    let twice = own(&module("", "")).repeat(2);
    for (ptx, cause) in [
        (
            own(&module(".extern .func f();", "call f, ();")),
            "`k` uses `f`, which no module defines",
        ),
        (
            own(&module(".extern .func cudaLaunchDevice();", "call cudaLaunchDevice, ();")),
            "from the device",
        ),
        (twice.replace(".visible ", ""), "two modules of the program define `k`"),
        (twice, "two modules of the program define `k`"),
        (own(&module("", "{")), "cut short at `.visible .entry k"),
        (String::new(), "malformed"),
    ] {
        let message = for_hardware(&ptx).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn damaged_ptx_gives_an_error_or_one_module() {
    let (whole, mut random) = (two_modules(), SmallRng::seed_from_u64(1));
    for _ in 0..100 {
        let (mut ptx, at) = (whole.clone(), random.random_range(0..whole.len() - 20));
        let inserted = ["", "{", "}", ";", "\"", "/*", "é", "call"][random.random_range(0..8)];
        ptx.replace_range(at..at + random.random_range(0..20), inserted);
        match for_hardware(&ptx) {
            Ok(made) => assert!(made == ptx || made.starts_with(".version 8."), "{made}"),
            Err(error) => assert!(error.to_string().contains('`'), "{error}"),
        }
    }
}
