//! Sweeps on a real Slurm, which `scripts/with-slurm` starts.

use super::sweeps::swept;
use crate::support::{Ran, SIM, repository};

/// The first submission's second shard fails, since another process holds its file of rows.
const SESSION: &str = r#"
out='it'\''s $(touch x) %j.csv'
mkdir -p "$out.parts"
"$0" sweep e.toml --slurm --out "$out" --sbatch=--test-only 2>idle.log && exit 9
"$0" sweep e.toml --slurm --out "$out" --sbatch=-Q --sbatch=--partition=none 2>refused.log && exit 9
flock -o "$out.parts/2-of-2.jsonl" "$0" sweep e.toml --slurm --shards 2 --out "$out" --sbatch=-Q 2>first.log && exit 9
"$0" sweep e.toml --slurm --shards 2 --out "$out" --dry-run >job.sh
"$0" sweep e.toml --slurm --shards 2 --out "$out" --sbatch=--time=5 --sbatch=--quiet
mv "$out" slurm.csv
"#;

#[test]
fn failed_shards_are_named_and_the_rest_merges_to_the_same_bytes() {
    let (scratch, whole) = swept();
    let mut session = scratch.program(repository("scripts/with-slurm"));
    Ran::of(session.args(["sh", "-ec", SESSION, SIM]))
        .exits(0)
        .says("48 of 96 points are done already");
    assert!(scratch.read("idle.log").contains("sbatch ran no job"));
    assert!(scratch.read("refused.log").contains("sbatch refused the job"));
    let first = scratch.read("first.log");
    assert!(
        first.contains("1 of 2 shards failed") && first.contains("shard 2/2: error:"),
        "{first}"
    );
    assert!(scratch.read("job.sh").contains("--array=2-2\n"));
    assert_eq!(scratch.read("slurm.csv"), whole);
    assert!(!scratch.path("x").exists());
}

#[test]
fn a_machine_without_slurm_is_told_so() {
    let scratch = super::scratch();
    let mut sweep = scratch.command("sweep --workload table.csv --slurm --out s.csv");
    Ran::of(sweep.env("PATH", "")).exits(1).says("sbatch is not on PATH");
}
