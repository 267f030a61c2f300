"""`sim advise` beside the best single policy, and its time beside the first release's `compare`.

Two arguments name a `sim` of that release and one of today, in place of building the release.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import ROOT, SIM, measure, table, verdict
from release import RELEASE, clone

MOST_TIME_RATIO = 5
LEAD = 1.03
MULTIGRID = ROOT / "scripts/benchmarks/multigrid.rhai"
TUNED = "tiles:size=128x4,order=consumer"
# Besides the real workloads: one that cannot be replayed, and tables, whose replays save nothing.
OTHERS = ["nested_bfs", "stencil", "stencil:width=2000,steps=200"]


def build_release(folder: Path) -> Path:
    target = folder / "target"
    cargo = ["cargo", "build", "--quiet", "--bin", "sim", f"--target-dir={target}"]
    subprocess.run(cargo, cwd=clone(RELEASE, folder), check=True)
    return target / "debug/sim"


def report(old: Path, new: Path) -> None:
    real = sorted(script.stem for script in (ROOT / "workloads/bundled/real").glob("*.rhai"))
    rows, leads, ratios, makespans = [], [], [], {}
    for workload in [*real, *OTHERS, str(MULTIGRID)]:
        options = ["--workload", workload, "--jobs", "1", "--format", "json"]
        commands = [[str(old), "compare", *options], [str(new), "advise", *options]]
        with ThreadPoolExecutor() as pool:
            compared, advised = pool.map(measure, commands)
        advice = json.loads(advised.output)
        makespans[workload] = advice["makespan_ns"]
        leads.append(advice["best_single_makespan_ns"] / advice["makespan_ns"])
        ratios.append(advised.cpu_s / compared.cpu_s)
        gains = [advice["best_single_policy"], f"{leads[-1]:.3f}", f"{advice['speedup']:.2f}"]
        times = [f"{compared.cpu_s:.2f}", f"{advised.cpu_s:.2f}", f"{ratios[-1]:.1f}"]
        rows.append([f"`{Path(workload).name}`", *gains, advice["trials"], *times])
    tuned = measure([new, "--workload", MULTIGRID, "--policy", TUNED, "--replay", "--format=json"])
    over_tuned = json.loads(tuned.output)["makespan_ns"] / makespans[str(MULTIGRID)]

    print("# Plans from `sim advise`\n")
    print("Simulated speedups of the plan on `h100`, and the processor seconds of `sim advise` on")
    print(f"one thread beside those of `sim compare` at commit {RELEASE}.\n")
    gains = ["best single policy", "plan over that", "plan over `barrier`"]
    table(["workload", *gains, "trials", "`compare` (s)", "`advise` (s)", "ratio"], rows)
    ahead = sum(lead >= LEAD for lead in leads[: len(real)])
    targets = [
        ("never behind the best single policy", f"{min(leads):.3f} at least", min(leads) >= 1),
        ("3% ahead on three real workloads", f"on {ahead} of {len(real)}", ahead >= 3),
        (f"as fast as `{TUNED}` on multigrid", f"{over_tuned:.3f} over it", over_tuned >= 1),
        (
            f"at most {MOST_TIME_RATIO} times the time of `compare`",
            f"{max(ratios):.1f} at most, {statistics.geometric_mean(ratios):.1f} as a mean",
            max(ratios) <= MOST_TIME_RATIO,
        ),
    ]
    table(["target", "found", ""], [[name, found, verdict(met)] for name, found, met in targets])


def main() -> None:
    if len(sys.argv) == 3:
        report(Path(sys.argv[1]), Path(sys.argv[2]))
        return
    with tempfile.TemporaryDirectory() as folder:
        report(build_release(Path(folder) / RELEASE), SIM)


if __name__ == "__main__":
    main()
