//! Small inputs whose results are known.

/// On two ideal units, `barrier` takes 30 + 30 ns. `dag` runs the long `b:0` beside the long `a:1`,
/// and takes 40.
pub const TABLE: &str = "kernel,group,cost_ns,after\na,0,10,\na,1,30,\nb,0,30,a:0\nb,1,10,a:1\n";

/// A script whose check fails where `n` is 2.
pub const CHECKED: &str =
    r#"let n = param("n", 1); report("twice", 2 * n); check(n != 2, "n is not 2");"#;

/// A sample of version 1 of the experiment file. It names the two above.
pub const EXPERIMENT: &str = r#"
version = 1
workloads = ["stencil:width=40,steps=6,imbalance=0.5", "table.csv", "checked.rhai"]
policies = ["dag", "tiles:depth=2"]
devices = ["ideal", ["h100", "cpu"]]
seeds = 2

[vary]
"policy.size" = [1, 4]
"device.units" = "2..4*2"
"workload.n" = "1..2"
"#;
