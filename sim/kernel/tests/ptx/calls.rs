//! Branches and calls.

use dovetail_kernel::Program;

use crate::machine::{Machine, expect, module, run, words};

/// A call of a function of one word, as compilers write it.
fn call(result: &str, function: &str, argument: &str) -> String {
    let prototype = if function.starts_with('%') { ", shape" } else { "" };
    format!(
        "{{ .param .b32 given; .param .b32 got; st.param.b32 [given], {argument};
        shape: .callprototype (.param .b32 _) _ (.param .b32 _);
        call.uni (got), {function}, (given){prototype}; ld.param.b32 {result}, [got]; }}"
    )
}

fn function(name: &str, code: &str) -> String {
    format!(
        ".func (.param .b32 result) {name}(.param .b32 argument) {{
            .reg .pred p; .reg .b32 n, r, x, y; .reg .b64 %rd<3>;
            ld.param.b32 n, [argument];
            {code}
            DONE: st.param.b32 [result], r; ret;
        }}"
    )
}

#[test]
fn a_recursive_call_keeps_its_registers_and_its_arrays() {
    let code = format!(
        ".local .align 4 .b8 depot[8]; and.b32 x, n, 1; mov.u64 %rd0, depot; mad.wide.u32 %rd0, x, 4, %rd0;
        mov.b32 r, n; setp.lt.u32 p, n, 2; @p bra DONE;
        sub.u32 x, n, 1; {} st.local.b32 [%rd0], x;
        sub.u32 y, n, 2; {} ld.local.b32 x, [%rd0]; add.u32 r, x, y;",
        call("x", "fib", "x"),
        call("y", "fib", "y")
    );
    let text =
        module(&function("fib", &code), &format!("rem.u32 d, t, 11; {}", call("d", "fib", "d")));
    expect(&text, 40, |t| [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55][t as usize % 11]);
}

#[test]
fn functions_may_call_each_other() {
    let step = |name: &str, other: &str, op: &str| {
        let code = "mov.b32 r, 1; setp.eq.u32 p, n, 0; @p bra DONE; sub.u32 x, n, 1;";
        function(name, &format!("{code} {} {op}.u32 r, r, n;", call("r", other, "x")))
    };
    fn even(n: u32, adds: bool) -> u32 {
        if n == 0 {
            1
        } else if adds {
            even(n - 1, false).wrapping_add(n)
        } else {
            even(n - 1, true).wrapping_mul(n)
        }
    }
    let text = module(&(step("a", "b", "add") + &step("b", "a", "mul.lo")), &call("d", "a", "t"));
    expect(&text, 33, |t| even(t, true));
}

#[test]
fn endless_recursion_faults() {
    let text = module(
        &function("down", &(call("r", "down", "n") + "add.u32 r, r, n;")),
        &call("d", "down", "t"),
    );
    assert!(run(&text, 2).unwrap_err().contains("stack overflows"));
}

#[test]
fn an_indirect_call_reaches_functions_in_tables_and_in_code() {
    let functions = [
        ("twice", "add.u32 r, n, n;"),
        ("square", "mul.lo.u32 r, n, n;"),
        ("next", "add.u32 r, n, 1;"),
    ];
    let declarations = functions.map(|(name, code)| function(name, code)).concat()
        + ".global .u64 table[3] = {twice, square};";
    let code = "rem.u32 %r0, t, 3; mov.u64 %rd0, table; mad.wide.u32 %rd0, %r0, 8, %rd0; ld.global.u64 %rd0, [%rd0];";
    let last = "setp.eq.u32 p, %r0, 2; @p mov.u64 %rd0, next;";
    let text = module(&declarations, &[code, last, &call("d", "%rd0", "t")].concat());
    expect(&text, 35, |t| [2 * t, t * t, t + 1][t as usize % 3]);
    let null = module(&declarations, &[code, &call("d", "%rd0", "t")].concat());
    assert!(run(&null, 3).unwrap_err().contains("leads to no function"));
}

#[test]
fn parameters_may_be_registers() {
    let declarations =
        ".func (.reg .b32 sum) plus(.reg .b32 a, .reg .b32 b) { add.u32 sum, a, b; }";
    expect(&module(declarations, "call (d), plus, (t, 5);"), 4, |t| t + 5);
}

#[test]
fn a_table_of_labels_may_lead_into_a_loop() {
    let code = "mov.b32 d, 0; mov.b32 %r1, t; and.b32 %r0, t, 1; list: .branchtargets A, B; brx.idx %r0, list;
        A: add.u32 d, d, 10; B: add.u32 d, d, 1; sub.u32 %r1, %r1, 1; setp.gt.s32 p, %r1, 0; @p bra A;";
    expect(&module("", code), 9, |t| 11 * t.max(1) - 10 * (t & 1));
}

#[test]
fn labels_and_registers_belong_to_their_braces() {
    let piece = "{ .reg .b32 t; mov.b32 t, 0; AGAIN: add.u32 d, d, 2; add.u32 t, t, 1; setp.lt.u32 p, t, 3; @p bra AGAIN; }";
    expect(&module("", &format!("mov.b32 d, t; {piece} {piece}")), 3, |t| t + 12);
}

#[test]
fn alloca_gives_each_thread_its_own_bytes() {
    let code = "mul.wide.u32 %rd0, t, 4; add.u64 %rd1, %rd0, 4; stacksave.u64 %rd4;
        alloca.u64 %rd2, %rd1, 16; alloca.u64 %rd3, 4; add.u64 %rd2, %rd2, %rd0;
        st.local.u32 [%rd2], t; st.local.u32 [%rd3], 100; ld.local.u32 d, [%rd2]; ld.local.u32 %r0, [%rd3];
        add.u32 d, d, %r0; stackrestore.u64 %rd4;";
    expect(&module("", code), 40, |t| t + 100);
}

const HEAP: &str = ".extern .func (.param .b64 block) malloc(.param .b64 bytes); .extern .func free(.param .b64 block);";

#[test]
fn the_heap_gives_distinct_blocks_and_takes_them_back() {
    // In all, this asks for three times the heap.
    let code = "mov.b32 d, 0; mov.b32 %r0, 0; mul.wide.u32 %rd1, t, 1000;
        AGAIN: call (%rd0), malloc, (%rd1); add.u64 %rd2, %rd0, %rd1; setp.ne.u32 p, t, 0;
        @p st.u32 [%rd0], t; @p st.u32 [%rd2+-4], t; bar.sync 0;
        @p ld.u32 %r1, [%rd0]; @p ld.u32 %r2, [%rd2+-4]; @p mad.lo.u32 d, %r1, %r2, d;
        call free, (%rd0); add.u32 %r0, %r0, 1; setp.lt.u32 p, %r0, 24; @p bra AGAIN;";
    expect(&module(HEAP, code), 64, |t| 24 * t * t);
}

#[test]
fn a_full_heap_gives_null_and_still_serves_less() {
    let code = "call (%rd0), malloc, (3000000); setp.ne.u64 p, %rd0, 0; bar.red.popc.u32 d, 0, p;
        call (%rd0), malloc, (-1); setp.ne.u64 p, %rd0, 0; @p trap;";
    expect(&module(HEAP, code), 8, |_| 4);
}

#[test]
fn printf_and_assert_read_their_strings() {
    let declarations = ".global .b8 $str[7] = {37, 100, 32, 37, 115, 10}; .global .b8 $str$1[3] = {110, 111};
        .extern .func (.param .b32 n) vprintf(.param .b64 a, .param .b64 b);
        .extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);";
    let code = ".local .align 8 .b8 list[16]; cvta.global.u64 %rd0, $str; cvta.global.u64 %rd1, $str$1;
        st.local.u32 [list], t; st.local.u64 [list+8], %rd1; cvta.local.u64 %rd2, list; call (d), vprintf, (%rd0, %rd2);
        setp.eq.u32 p, t, 1; @p call __assertfail, (%rd1, %rd1, 12, 0, 1);";
    let (program, mut machine) =
        (Program::from_ptx(&module(declarations, code)).unwrap(), Machine::default());
    assert_eq!(program.variables(), None);
    let out = machine.allocate(&[0; 8]);
    let fault = machine.launch(&program.kernel("k").unwrap(), [1, 2], &words(&[out])).unwrap_err();
    assert!(fault.contains("the assertion `no` at no:12 failed"), "{fault}");
    assert_eq!(machine.printed, "0 no\n1 no\n");
}

#[test]
fn the_maths_of_the_headers_is_built_in() {
    let declarations =
        ".extern .func (.param .b32 r) __dovetail_ldexp_f32(.param .b32 x, .param .b32 n);";
    expect(&module(declarations, "call (d), __dovetail_ldexp_f32, (0f40400000, t);"), 9, |t| {
        (3.0 * (1 << t) as f32).to_bits()
    });
}
