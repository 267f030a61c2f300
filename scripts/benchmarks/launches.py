"""Predicts chains of separate launches on an H100, under each thing that `sim apply` does.

An argument is a device SPEC to try in place of `h100`.
"""

import json
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from statistics import mean

from chains import read_rows, write_table
from measure import SIM, measure, table

# Each column of the measurements, as a plan's choice and whether that stands in a graph.
MECHANISMS = {
    "barrier": ("barrier", False),
    "graph": ("graph", True),
    "prelaunch": ("prelaunch", False),
    "graph_prelaunch": ("prelaunch", True),
    "flags": ("flags", False),
    "graph_flags": ("flags", True),
}
# The wide chains after these gave `prelaunch_dispatch_ns`.
NARROW_ROWS = 59


def predict_us(chain: Mapping[str, str], device: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_table(chain, folder / "chain.csv")
        policies = []
        for column, (choice, graph) in MECHANISMS.items():
            plan = folder / f"{column}.toml"
            keys = f'choice = "{choice}"\ngraph = {str(graph).lower()}'
            plan.write_text(f"version = 1\n[others]\n{keys}\n")
            policies.append(f"--policy=plan:file={plan}")
        scenario = [f"--workload={folder / 'chain.csv'}", f"--device={device}"]
        run = measure([SIM, "compare", *scenario, "--format=json", *policies])
    times = [report["makespan_ns"] / 1000 for report in json.loads(run.output)]
    return dict(zip(MECHANISMS, times, strict=True))


def main() -> None:
    device = sys.argv[1] if len(sys.argv) > 1 else "h100"
    constants = {row["quantity"]: float(row["value"]) for row in read_rows("constants.csv")}
    held_out = read_rows("launches.csv")[1:NARROW_ROWS:2]
    errors: dict[str, list[float]] = {column: [] for column in MECHANISMS}
    losses = []
    for chain in held_out:
        predicted = predict_us(chain, device)
        measured = {m: float(chain[f"{m}_us"]) - constants["timer_overhead"] for m in MECHANISMS}
        for column in MECHANISMS:
            errors[column].append(abs(predicted[column] / measured[column] - 1))
        winner = min(MECHANISMS, key=lambda column: predicted[column])
        losses.append(measured[winner] / min(measured.values()) - 1)

    print("# Chains of separate launches on an H100\n")
    print("The chains of `results/hardware/launches.csv` as group tables under plans, against the")
    print("measurements less the timer's overhead. `graph_prelaunch_ns` and the keys for flags")
    print(f"across launches were fitted to the odd ones of its first {NARROW_ROWS} rows.")
    print(f"These are the {len(held_out)} even ones.\n")
    table(
        ["mechanism", "mean error", "worst error"],
        [[m.replace("_", " + "), f"{mean(e):.2%}", f"{max(e):.2%}"] for m, e in errors.items()],
    )
    right = sum(loss <= 0.01 for loss in losses)
    print(f"The mechanism predicted fastest is within 1% of the fastest in {right} rows, and")
    print(f"{max(losses):.1%} behind it at worst.")


if __name__ == "__main__":
    main()
