//! A bad script is refused with its line, and with what to change.

use dovetail_testing::holds;

use super::with_script;

#[track_caller]
fn refusal(script: &str) -> String {
    with_script(script).run("s.rhai").refusal()
}

#[track_caller]
fn refused(cases: &[(&str, &str)]) {
    for (script, message) in cases {
        holds(&refusal(script), &["s.rhai:2", message]);
    }
}

#[test]
fn bad_launches() {
    refused(&[
        (r#"p.kernel("ad");"#, "did you mean `add`"),
        (r#"q.launch(p.kernel("add"), [8], [3], [a, 1]);"#, "round that up to [9]"),
        (
            r#"q.launch(p.kernel("add"), [8], [0], [a, 1]);"#,
            "`local` takes a whole number of at least 1",
        ),
        (r#"q.launch(p.kernel("add"), [2048], [2048], [a, 1]);"#, "1024"),
        (r#"q.launch(p.kernel("four"), [8], [2], [a]);"#, "requires groups of [4, 1, 1]"),
        (r#"q.launch(p.kernel("add"), [8], (), [a]);"#, "takes 2 arguments (int* a, int n), and 1"),
        (r#"q.launch(p.kernel("add"), [8], (), [1, a]);"#, "(int* a): give a buffer, not 1"),
        (r#"q.launch(p.kernel("add"), [8], (), [a, 1 << 31]);"#, "does not fit i32"),
        (r#"q.launch(p.kernel("add"), [8], (), [a, 0.5]);"#, "not a whole number"),
        (r#"q.launch(p.kernel("add"), [8], (), [a, 1], #{ afer: [] });"#, "did you mean `after`"),
        (r#"q.launch(p.kernel("add"), [8], [a, 1]);"#, "queue.launch(kernel, global, local,"),
        (r#"q.lanch();"#, "did you mean `launch`"),
    ]);
}

#[test]
fn bad_buffers_and_events() {
    refused(&[
        ("a.sub(4, 5);", "past the end of `a`, which has 8"),
        ("a.sub(0, 4).sub(0, 1);", "do not nest"),
        ("q.copy(a.sub(0, 4), a.sub(3, 4));", "overlap"),
        ("q.write(a, [1, 2], #{ offset: 7 });", "past the end"),
        ("q.read(a, #{ size: [3, 2], pitch: 2 });", "too small"),
        ("q.read(a, #{ size: [1, 1 << 62, 1 << 62] });", "past the end"),
        ("a.release(); q.read(a);", "was released at s.rhai:2"),
        ("a.store(0, 1);", "host_visible"),
        (r#"zeros("z", "float", 1);"#, "f32"),
        (r#"load("z", "absent.npy");"#, "cannot read absent.npy"),
        ("let gate = user_event(); gate.complete(); gate.complete();", "only once"),
        ("user_event().fail(5);", "negative"),
        ("device(1);", "no device 1"),
        ("require_version(99);", "newer"),
    ]);
}

#[test]
fn bad_rhai() {
    refused(&[
        ("let x = ;", "syntax error"),
        ("a[0];", "queue.read"),
        ("a.length;", "did you mean `len`"),
        ("sqrt(2);", "to_float"),
        ("let shared = 1;", "reserved"),
        ("fn f() { a.len } f();", "global::a"),
        (r#"throw "n is too small";"#, "n is too small"),
    ]);
}

#[test]
fn a_script_has_no_way_out() {
    refused(&[
        (r#"import "s" as other;"#, "one file"),
        (r#"eval("1");"#, "eval"),
        ("sleep(100);", "sleep_ns"),
        ("timestamp();", "now_ns"),
        (r#"load("z", "/dev/zero");"#, "not a regular file"),
    ]);
}

#[test]
fn limits_end_a_runaway_script() {
    for (script, message) in [
        ("loop {}", "script_operations"),
        ("fn f() { f() } f();", "calls nest deeper"),
        (r#"let s = "x"; loop { s += s; }"#, "script_bytes"),
        ("let x = []; loop { x.push(1); }", "script_bytes"),
        ("let x = [1]; loop { x = [x, x]; }", "script_bytes"),
        ("let x = []; loop { x = [x]; }", "nest deeper"),
        ("let x = []; x.pad(1 << 40, 0);", "script_bytes"),
        ("let f = || 1; loop { let g = f; f = || g; }", "nest deeper"),
        (r#"let f = Fn("x"); loop { f = f.curry(f); }"#, "script_bytes"),
        (r#"let s = ""; s.pad(60000, "a"); s.replace("a", s + "b");"#, "script_bytes"),
        (r#"q.launch(p.kernel("add"), [10000000], [1], [a, 1]);"#, "recorded_bytes"),
        ("loop { sleep_ns(1); }", "script_operations"),
        ("loop { queue(); }", "buffers and queues"),
        (
            r#"let z = zeros("z", "u8", 1 << 21); loop { q.read(z, #{ blocking: false }); }"#,
            "not yet taken",
        ),
        ("blob(1 << 40);", "script_bytes"),
        (r#"zeros("z", "f64", 1 << 62);"#, "buffer_bytes"),
        (r#"q.launch(p.kernel("add"), [1 << 30], [1], [a, 1]);"#, "groups"),
    ] {
        let scratch = with_script(script);
        let run =
            scratch.run("s.rhai").limit("script_operations", 3_000_000).limit("launches", 1000);
        let run = run.limit("script_bytes", 1_000_000).limit("buffer_bytes", 9_000_000);
        let run = run.limit("recorded_bytes", 100_000_000);
        holds(&run.refusal(), &[message]);
    }
}

#[test]
fn a_script_that_only_copies_runs_out_of_time() {
    let scratch = with_script("let x = []; x.pad(100000, 0); loop { let y = x; }");
    holds(&scratch.run("s.rhai").limit("script_seconds", 1).refusal(), &["script_seconds"]);
}

#[test]
fn equal_launches_are_recorded_once() {
    // 100 launches of 8 groups count 51,200 bytes. Each would add 700 more for what it touches.
    let launches = |offset| {
        format!(
            r#"let z = zeros("z", "i32", 200);
        for i in 0..100 {{ q.launch(p.kernel("add"), [8], [1], [z, 1], #{{ offset: [{offset}] }}); }}"#
        )
    };
    let [equal, moving] = ["0", "i"].map(|offset| with_script(&launches(offset)));
    let [equal, moving] = [&equal, &moving]
        .map(|scratch| scratch.run("s.rhai").policy("barrier").limit("recorded_bytes", 60_000));
    equal.passes();
    holds(&moving.refusal(), &["recorded_bytes"]);
}

#[test]
fn what_rhai_parses_slowly_is_refused() {
    holds(&refusal(&"let x = 1;".repeat(5001)), &["keep them in arrays"]);
    holds(&refusal(&format!("#{{ {} }}", "key: 1,".repeat(20_001))), &["add them in a loop"]);
}

#[test]
fn an_unknown_parameter_is_refused_before_the_script_runs() {
    let scratch = with_script(r#"loop {} let steps = param("steps", 1);"#);
    holds(&scratch.run("s.rhai:step=2").refusal(), &["did you mean `steps`"]);
}
