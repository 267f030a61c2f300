//! The files that a script reads, as editors write them.

use dovetail_model::Limits;
use dovetail_testing::Scratch;
use dovetail_workloads::Source;

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "my work/kernels/k.cl",
        "#include <n.h>\nkernel void k(global int* a) { a[0] = N; }",
    );
    scratch
        .write("my work/headers/n.h", "#include \"m.h\"")
        .write("my work/headers/m.h", "#define N 7");
    let script = r#"// Windows wrote this.
        let a = zeros("a", "i32", 1); let q = queue();
        q.launch(build("kernels\\k.cl", "-I headers").kernel("k"), 1, 1, [a]);
        report("n", q.read(a)[0]);"#;
    scratch.write("my work/S.RHAI", format!("\u{feff}{}", script.replace('\n', "\r\n")));
    scratch
}

#[test]
fn paths_are_relative_to_the_script() {
    assert_eq!(project().run("my work/S.RHAI").passes().number("n"), 7.0);
}

#[test]
fn the_fingerprint_follows_headers_and_data_but_not_results() {
    let scratch = project();
    let fingerprint = |script: &str| {
        let spec = scratch.path(script).to_str().unwrap().parse().unwrap();
        Source::open(&spec, Limits::default()).unwrap().fingerprint().unwrap()
    };
    let before = fingerprint("my work/S.RHAI");
    scratch.write("my work/results.csv", "1");
    assert_eq!(fingerprint("my work/S.RHAI"), before);
    scratch.write("my work/headers/m.h", "#define N 8");
    assert_ne!(fingerprint("my work/S.RHAI"), before);

    scratch.write("t.rhai", r#"load("a", `data/part${1}.npy`);"#).write("data/part1.npy", "1");
    let before = fingerprint("t.rhai");
    scratch.write("data/part1.npy", "2");
    assert_ne!(fingerprint("t.rhai"), before);
}
