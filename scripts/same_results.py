#!/usr/bin/env python3
"""Shows that two builds of `sim` give the same bytes: reports, messages, exit codes, schedules,
launch statistics, traces and buffers, for every bundled workload under every policy.

    scripts/same_results.py --quick --keep target/results main target/debug/sim
"""

import argparse
import difflib
import hashlib
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Larger outputs are compared by their hash, and so cannot be shown.
MOST_TEXT_BYTES = 1 << 18
MOST_SHOWN_CASES = 5
MOST_SHOWN_LINES = 12

# Small sizes, and the modes that take another path. A generator that is not here takes GENERATED.
SIZES = {
    "bfs": ["nodes=3000"],
    "fdtd": ["width=96,height=64,steps=3"],
    "fft_batch": ["n=4096,signals=2"],
    "gaussian": ["n=24"],
    "gemm": ["rows=128,n=64,layers=2"],
    "gram_schmidt": ["length=96,n=12"],
    "histogram": ["pixels=8192,frames=2,groups=6"],
    "hotspot": ["n=64,steps=4"],
    "image": ["width=96,height=48,frames=2"],
    "jacobi": ["n=96,steps=4"],
    "lu": ["n=128"],
    "nw": ["n=160"],
    "pathfinder": ["columns=2000,rows=21,fused=5"],
    "scan": ["n=40000"],
    "spmv": ["side=40,iterations=2"],
    "transformer": ["tokens=64,heads=1"],
    "mandelbrot": ["n=128,iterations=16", "n=128,iterations=16,mode=flat"],
    "nested_bfs": ["n=1024,threshold=16", "n=1024,mode=flat"],
    "photons": ["items=512,quota=2,cpu_items=16"],
    "semaphore": [
        f"n=1024,delay_ns=5000,variant={variant}"
        for variant in ["same-queue", "second-queue", "host-visible,volatile=true", "user-event"]
    ],
    "tickets": ["tickets=128,groups=12"],
    "wave": ["n=16384,steps=5,widest=8"],
}
GENERATED = "width=40,steps=6,imbalance=0.5"

# Each policy runs with its defaults, and with each of these.
KEYS = {
    "barrier": ["launch=graph", "chunk=pocl", "order=reverse,place=round-robin,merge=warp"],
    "kernels": ["window=2,order=critical-path"],
    "prelaunch": ["window=2,children=last"],
    "spin": ["deps=static,window=3", "size=4"],
    "dag": [
        "deps=static",
        "order=consumer,place=producer,child_place=parent",
        "order=critical-path,costs=exact,merge=group",
        "order=locality,window=2",
    ],
    "tiles": ["size=2x2,depth=3,order=consumer", "size=3,deps=static"],
    "steal": ["order=locality,window=3"],
    "split": ["mode=static", "mode=dynamic,chunk=2", "mode=guided", "endgame=off,latency_ns=50"],
    "heft": ["costs=kernel-mean,window=2"],
}
# With few units, small workloads fill the device too.
MACHINES = [["h100"], ["ideal:units=5"], ["h100:units=2", "cpu:units=3"], ["h100:units=1"]]
FILES = "--schedule schedule.csv --launch-stats launches.csv --trace trace.json"
OTHER_CASES = [
    "compare --workload lu:n=128",
    "compare --workload scan:n=40000 --device apu --format csv",
    "deps --workload lu:n=128 --edges edges.csv --table table.csv --dot graph.dot",
    "--workload bfs:nodes=3000 --host-waits needed --baseline prelaunch --seed 7",
    "--workload wave:n=16384,steps=5,widest=8 --device h100:kernel_cache=pow2,compile_ns=900",
    "--workload wave:n=16384,steps=5,widest=8 --device h100:kernel_cache=size-blind",
    "--workload jacobi:n=96,steps=4 --device h100:copy_engines=0,concurrent_kernels=1",
    "--workload lu:n=128 --device h100:watchdog_ns=500",
    "--workload lu:n=128 --device h100:local_bytes=64",
    "--workload lu:n=128 --limit instructions=100",
    "--workload lu:n=128 --limit groups=10",
    "--workload lu:n=100",
    "--workload lu:n=128 --policy tiles:sise=2",
    "--workload nested_bfs:n=1024,threshold=16 --limit children=3",
    "--workload mandelbrot:n=256,iterations=16 --device h100:heap_bytes=256",
    f"compare --workload {shlex.quote(str(ROOT / 'examples/tutorial/groups.csv'))} --format json",
]

# What a run left, by name.
Outputs = dict[str, str]


def runs(workload: str, policy: str) -> list[str]:
    """Every way to run one workload under one policy."""
    lines = []
    for form, mode, machine in itertools.product(
        ["json", "table"], ["--dump buffers", "--replay"], MACHINES
    ):
        devices = " ".join(f"--device {device}" for device in machine)
        is_alone = len(machine) == 1 and policy.startswith(("split", "heft"))
        devices += f" {devices},speed=0.5" if is_alone and ":" in devices else ""
        devices += " --device cpu" if is_alone and ":" not in devices else ""
        lines.append(
            f"--workload {workload} --policy {policy} {devices} {mode} --format {form} {FILES}"
        )
    return lines


def cases(sim: Path, quick: bool) -> Iterator[str]:
    """The command lines for what `sim` lists. A quick run takes the ways to run in turn."""
    listed = subprocess.run([sim, "list", "--format", "json"], capture_output=True, check=True)
    catalogue = json.loads(listed.stdout)
    names = [entry["name"] for entry in catalogue["policies"]]
    policies = names + [f"{name}:{keys}" for name in names for keys in KEYS.get(name, [])]
    workloads = []
    for entry in catalogue["workloads"]:
        is_generated = any(key["name"] == "imbalance" for key in entry["parameters"])
        sizes = SIZES.get(entry["name"], [GENERATED if is_generated else ""])
        workloads += [f"{entry['name']}:{size}" for size in sizes]
    yield from OTHER_CASES
    for (row, workload), (column, policy) in itertools.product(
        enumerate(workloads), enumerate(policies)
    ):
        ways = runs(workload, policy)
        yield from [ways[(5 * row + 7 * column) % len(ways)]] if quick else ways
    for entry, name in itertools.product([] if quick else catalogue["workloads"], names):
        yield f"--workload {entry['name']} --policy {name} --dump buffers --format json {FILES}"


def comparable(data: bytes, is_text: bool) -> str:
    if is_text and len(data) <= MOST_TEXT_BYTES:
        return data.decode(errors="backslashreplace")
    return f"{len(data)} bytes with the hash {hashlib.sha256(data).hexdigest()}"


def run(sim: Path, case: str) -> Outputs:
    with tempfile.TemporaryDirectory() as folder:
        command = ["sim", *shlex.split(case), "--jobs", "1"]
        ran = subprocess.run(command, executable=sim, cwd=folder, capture_output=True)
        outputs = {
            "exit code": str(ran.returncode),
            "standard output": comparable(ran.stdout, True),
            "standard error": comparable(ran.stderr, True),
        }
        for path in sorted(path for path in Path(folder).rglob("*") if path.is_file()):
            is_text = path.suffix in (".csv", ".dot")
            outputs[str(path.relative_to(folder))] = comparable(path.read_bytes(), is_text)
        return outputs


def run_or_recall(sim: Path, case: str, kept: Path | None) -> Outputs:
    if kept is None:
        return run(sim, case)
    path = kept / (hashlib.sha256(case.replace(str(ROOT), "").encode()).hexdigest()[:24] + ".json")
    if not path.exists():
        outputs = run(sim, case)
        # Another comparison may be reading the same folder.
        with tempfile.NamedTemporaryFile("w", dir=kept, delete=False) as file:
            json.dump(outputs, file)
        os.replace(file.name, path)
    recalled: Outputs = json.loads(path.read_text())
    return recalled


def binary(side: str) -> Path:
    """The file `side`, or else the `sim` of that git revision, built under target/."""
    if Path(side).is_file():
        return Path(side).resolve()
    found = subprocess.run(
        ["git", "rev-parse", "--verify", "--quiet", f"{side}^{{commit}}"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    if found.returncode != 0:
        sys.exit(f"{side} is neither a file nor a git revision")
    commit, folder = found.stdout.strip(), ROOT / "target" / "revisions"
    if not (folder / commit).exists():
        with tempfile.TemporaryDirectory() as source:
            files = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
            # With fresh times, Cargo cannot take another revision's build for this one's.
            subprocess.run(["tar", "-xm", "-C", source], input=files.stdout, check=True)
            build = ["cargo", "build", "--locked", "--bin", "sim", "--target-dir", str(folder)]
            subprocess.run(build, cwd=source, check=True)
        (folder / "debug" / "sim").rename(folder / commit)
    return folder / commit


def differences(before: Outputs, after: Outputs) -> Iterator[str]:
    for name in dict.fromkeys([*before, *after]):
        old, new = (side.get(name, "(missing)") for side in (before, after))
        if old != new:
            yield f"  {name}:"
            lines = difflib.unified_diff(old.split("\n"), new.split("\n"), n=0, lineterm="")
            yield from (f"    {line}" for line in itertools.islice(lines, 2, MOST_SHOWN_LINES))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("before", help="a `sim` binary, or a git revision to build")
    parser.add_argument("after", help="the same")
    parser.add_argument("--quick", action="store_true", help="small sizes, run in one way each")
    parser.add_argument("--only", default="", metavar="REGEX", help="picks command lines")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keeps BEFORE's outputs for reuse")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="runs at a time")
    options = parser.parse_args()

    before, after = binary(options.before), binary(options.after)
    kept = options.keep and options.keep / hashlib.sha256(before.read_bytes()).hexdigest()[:24]
    if kept:
        kept.mkdir(parents=True, exist_ok=True)
    chosen = [case for case in cases(before, options.quick) if re.search(options.only, case)]
    if not chosen:
        sys.exit(f"no command line matches {options.only}")

    def both(case: str) -> tuple[Outputs, Outputs]:
        return run_or_recall(before, case, kept), run(after, case)

    differing = failing = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for case, (old, new) in zip(chosen, pool.map(both, chosen), strict=True):
            failing += old["exit code"] != "0"
            if old != new:
                differing += 1
                details = differences(old, new) if differing <= MOST_SHOWN_CASES else iter(())
                print(f"differs: sim {case}", *details, sep="\n", flush=True)
    print(f"{differing} of {len(chosen)} runs differ; {failing} end in an error on the first side")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
