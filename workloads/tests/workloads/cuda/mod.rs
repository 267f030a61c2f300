//! CUDA kernels in scripts. They need clang.

mod arguments;
mod faults;
mod memories;
mod programmatic;
mod random;
mod twins;
mod waits;

use dovetail_testing::Scratch;

const EXECUTORS: [&str; 3] = ["reference", "fast", "fast without tapes, affine-registers"];

/// A folder with `k.cu`, and `k.rhai` in which `p` is built from it and `q` is a queue. The test's own
/// text starts on line 2.
fn with_kernels(kernels: &str, script: &str) -> Scratch {
    let scratch = Scratch::new();
    let head = r#"let p = build("k.cu"); let q = queue(); let executor = param("executor", 1);"#;
    let head = format!("{head} let executor = {EXECUTORS:?}[executor];");
    scratch.write("k.cu", kernels).write("k.rhai", format!("{head}\n{script}"));
    scratch
}
