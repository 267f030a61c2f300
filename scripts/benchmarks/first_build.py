"""The first `cargo run` in a fresh clone of the last commit."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from measure import ROOT, measure, table, verdict

COMMAND = ["cargo", "run", "--quiet", "--bin", "sim", "--", "--policy", "dag"]
MOST_SECONDS = 250


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        subprocess.run(["git", "clone", "--quiet", ROOT, "."], check=True)
        subprocess.run(["cargo", "fetch", "--quiet", "--locked"], check=True)
        # A build folder that the user shares between projects would have some of it already.
        target = str(Path(folder) / "target")
        run = measure(COMMAND, env={"CARGO_TARGET_DIR": target, "CARGO_BUILD_BUILD_DIR": target})
    version = subprocess.run(["rustc", "--version"], check=True, capture_output=True, text=True)
    print("# The first build\n")
    print(
        "`cargo run --bin sim -- --policy dag` in a fresh clone, with its dependencies downloaded,"
        f" under Rust {version.stdout.split()[1]}.\n"
    )
    table(
        ["CPU (s)", "wall (s)", "largest process (MB)", f"at most {MOST_SECONDS} s of CPU"],
        [
            [
                f"{run.cpu_s:.0f}",
                f"{run.wall_s:.0f}",
                f"{run.peak_mb:.0f}",
                verdict(run.cpu_s <= MOST_SECONDS),
            ]
        ],
    )


if __name__ == "__main__":
    main()
