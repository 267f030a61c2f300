"""The last commit beside the first release: the first build, and whole runs of real workloads.

Both sides always run at the same time, so that a busy machine slows them alike.
"""

import statistics
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import ROOT, Usage, measure, table, verdict

RELEASE = "1d7be33"
# Whatever is added, a first build is to take no longer than the release's.
MOST_BUILD_RATIO = 1
ROUNDS = 5


def both(clones: list[Path], run: Callable[[Path], Usage]) -> list[float]:
    """The processor seconds of `run` for each clone."""
    with ThreadPoolExecutor() as pool:
        return [usage.cpu_s for usage in pool.map(run, clones)]


def clone(revision: str, folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", revision], cwd=folder, check=True)
    subprocess.run(["cargo", "fetch", "--quiet", "--locked"], cwd=folder, check=True)
    return folder


def first_run(folder: Path) -> Usage:
    # A build folder that the user shares between projects would have some of it already.
    target = str(folder / "target")
    cargo = ["cargo", "run", "--quiet", f"--manifest-path={folder}/Cargo.toml", "--bin", "sim"]
    return measure(
        [*cargo, "--", "--policy", "dag"],
        env={"CARGO_TARGET_DIR": target, "CARGO_BUILD_BUILD_DIR": target},
    )


def workload_seconds(clones: list[Path], workload: str) -> list[float]:
    """Of the round with the median ratio."""

    def run(folder: Path) -> Usage:
        sim = folder / "target/debug/sim"
        return measure([sim, "--workload", workload, "--policy", "dag", "--jobs", "1"])

    rounds = sorted((both(clones, run) for _ in range(ROUNDS)), key=lambda pair: pair[1] / pair[0])
    return rounds[ROUNDS // 2]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        clones = [clone(revision, Path(folder) / revision) for revision in (RELEASE, "HEAD")]
        old_build, new_build = both(clones, first_run)
        scripts = sorted((clones[0] / "workloads/bundled/real").glob("*.rhai"))
        runs = {script.stem: workload_seconds(clones, script.stem) for script in scripts}

    version = subprocess.run(["rustc", "--version"], check=True, capture_output=True, text=True)
    print(f"# Beside the first release\n\nThe release is commit {RELEASE}.", end=" ")
    print("Both ran at the same time, and all times are processor seconds.\n\n## The first build\n")
    print(
        "`cargo run --bin sim -- --policy dag` in a fresh clone, with its dependencies downloaded,"
        f" under Rust {version.stdout.split()[1]}.\n"
    )
    ratio = new_build / old_build
    table(
        ["release", "now", "ratio", f"at most {MOST_BUILD_RATIO}"],
        [[round(old_build), round(new_build), f"{ratio:.2f}", verdict(ratio <= MOST_BUILD_RATIO)]],
    )
    mean = statistics.geometric_mean(new / old for old, new in runs.values())
    print("## Real workloads\n")
    print(
        f"Whole runs under `dag` on one thread, in the median of {ROUNDS} rounds. The geometric"
        f" mean of the ratios is {mean:.2f}, so the aim of at most 1 is {verdict(mean <= 1)}.\n"
    )
    table(
        ["workload", "release", "now", "ratio"],
        [
            [name, f"{old:.2f}", f"{new:.2f}", f"{new / old:.2f}"]
            for name, (old, new) in runs.items()
        ],
    )


if __name__ == "__main__":
    main()
