"""Groups a second that a replay handles on `h100`, with the whole cost model.

A sweep records a workload once and replays it for each point. The time of one replay is the
difference between a sweep of many points and a sweep of few, so that recording cancels out.
"""

import csv
import tempfile
from pathlib import Path

from measure import SIM, measure, table, verdict

TARGET = 1e6
REPLAYS = 24
REPEATS = 3
POLICIES = ["prelaunch", "dag"]
WORKLOADS = ["jacobi", "image", "spmv"]


def sweep(workload: str, policy: str, points: int) -> tuple[float, int]:
    """The CPU time of a sweep over so many points, and the groups in each."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out.csv"
        # These windows are longer than the workloads, so every point does the same work.
        axis = f"--vary=policy.window=10001..{10000 + points}+1"
        options = [f"--workload={workload}", f"--policy={policy}", "--device=h100", axis]
        usage = measure([SIM, "sweep", *options, "--jobs=1", f"--out={out}"])
        with out.open(newline="") as file:
            return usage.cpu_s, int(next(csv.DictReader(file))["groups"])


def groups_per_second(workload: str, policy: str) -> float:
    few_s, groups = min(sweep(workload, policy, 2) for _ in range(REPEATS))
    many_s, _ = min(sweep(workload, policy, 2 + REPLAYS) for _ in range(REPEATS))
    return REPLAYS * groups / max(many_s - few_s, 1e-3)


def main() -> None:
    print("# Replay with the whole cost model\n")
    print(
        "Millions of groups a second of CPU time, on one thread, with the audit and the report.\n"
    )
    rows = []
    for workload in WORKLOADS:
        rates = [groups_per_second(workload, policy) for policy in POLICIES]
        rows.append(
            [workload, *(f"{rate / 1e6:.2f}" for rate in rates), verdict(min(rates) >= TARGET)]
        )
    table(["workload", *(f"`{policy}`" for policy in POLICIES), "target: 1"], rows)


if __name__ == "__main__":
    main()
