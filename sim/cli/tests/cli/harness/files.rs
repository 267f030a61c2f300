//! Files that `sim` shares with other programs and processes.

use serde_json::Value;

use crate::support::{Ran, Scratch};

const WRITE_ARRAYS: &str = "import numpy as np
grid = np.arange(24).reshape(2, 3, 4)
np.save('plain', grid.astype('<f4'))
np.save('big', np.asfortranarray(grid.astype('>f4')))
np.save('flags', np.array([True, False]))
np.save('halves', np.array([1.0, -2.0], '>f2'))
np.save('complex', np.array(1 + 2j, '>c8'))
np.save('records', np.array([(1, 258)], np.dtype([('a', 'u1'), ('b', '>u2')], align=True)))
";

const CHECK_DUMP: &str = "import numpy as np
big = np.load('out/big.npy')
assert big.dtype == np.float32 and (big == np.arange(24)).all()
assert np.load('out/flags.npy').tolist() == [1, 0]
assert np.load('out/halves.npy').view('f2').tolist() == [1, -2]
assert np.load('out/complex.npy').tolist() == [1, 2]
assert np.load('out/records.npy')[[0, 2, 3]].tolist() == [1, 2, 1]
";

#[test]
fn numpy_reads_back_what_it_wrote() {
    let scratch = Scratch::new();
    scratch.write("s.rhai",
        r#"for name in ["big", "flags", "halves", "complex", "records"] { load(name, name + ".npy"); }
        check(data("plain.npy").values() == data("big.npy").values());"#,
    );
    Ran::of(scratch.program("python3").args(["-c", WRITE_ARRAYS])).exits(0);
    scratch.sim("--workload s.rhai --dump out").exits(0);
    Ran::of(scratch.program("python3").args(["-c", CHECK_DUMP])).exits(0);
}

#[test]
fn processes_that_share_a_cache_each_see_their_own_options() {
    let scratch = Scratch::new();
    let script = r#"let k = build("k.cl", `-DN=${param("n", 0)}`).kernel("k"); let out = zeros("out", "i32", 1);
        let q = queue(); q.launch(k, 1, 1, [out]); report("n", q.read(out)[0]);"#;
    scratch.write("k.cl", "kernel void k(global int* out) { *out = N; }").write("k.rhai", script);
    let running = [1, 2, 1, 2].map(|n| {
        let mut command = scratch.command(&format!("--workload k.rhai:n={n} --format json"));
        command.env("XDG_CACHE_HOME", scratch.path("cache")).stdout(std::process::Stdio::piped());
        (n, command.spawn().unwrap())
    });
    for (n, process) in running {
        let report: Value =
            serde_json::from_slice(&process.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(report["n"], n);
    }
}

#[test]
fn outputs_give_a_recurring_kernels_groups_the_ids_of_the_table() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "kernel,group,cost_ns,after\nlu,0,3,lu:1\nlu,1,5,\n");
    scratch.sim("--workload t.csv --device ideal --schedule s.csv").exits(0);
    let runs =
        scratch.rows("s.csv").into_iter().map(|row| format!("{}@{}", row["group"], row["end_ns"]));
    assert!(runs.eq(["1@5", "0@8"]));
    scratch.sim("deps --workload t.csv --edges e.csv").exits(0);
    assert!(scratch.read("e.csv").contains("\n0,1,1,0,"));
}
