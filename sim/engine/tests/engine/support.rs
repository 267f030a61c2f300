use dovetail_testing::Scratch;

/// A script that launches 64 groups of 64 on the integers `a`. The kernel has `body` from line 3 on.
pub fn one_launch(body: &str) -> Scratch {
    let kernel = format!("kernel void k(global int *a) {{\n int i = get_global_id(0);\n{body}\n}}");
    Scratch::with_kernel(
        "",
        &kernel,
        r#"q.launch(program.kernel("k"), 4096, 64, [zeros("a", "i32", 4096)]);"#,
    )
}
