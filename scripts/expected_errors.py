#!/usr/bin/env python3
"""Writes the errors that reports quote, from the predicted and measured times in `results/`.

With `--check` it changes nothing, and fails if the file is out of date.
"""

import csv
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from statistics import mean

ROOT = Path(__file__).resolve().parents[1]
TARGET = ROOT / "sim" / "study" / "src" / "accuracy" / "measured.csv"
LONG_NS = 10_000

Row = Mapping[str, str]


def ratios(
    path: str,
    predicted: str = "predicted_ns",
    measured: str = "measured_ns",
    where: Callable[[Row], bool] = lambda _: True,
) -> list[float]:
    """Predicted over measured. Of a file with rows that are or were held out, only those count."""
    with (ROOT / "results" / path).open(newline="") as file:
        rows = list(csv.DictReader(file))
    held_out = [row for row in rows if row.get("set", "").startswith(("held", "looked"))]
    timed = [row for row in held_out or rows if row[predicted] and float(row[measured] or 0) > 0]
    return [float(row[predicted]) / float(row[measured]) for row in timed if where(row)]


def kinds() -> Iterator[tuple[str, list[float]]]:
    def is_long(row: Row) -> bool:
        return float(row["measured_ns"]) > LONG_NS

    def prices(*mechanisms: str, workload: str = "") -> list[float]:
        def is_wanted(row: Row) -> bool:
            return row["mechanism"] in mechanisms and row["workload"].startswith(workload)

        return ratios("hardware/prices/predicted.csv", "predicted_us", "measured_us", is_wanted)

    kernels, traces = "hardware/corpus/h100.csv", "traces/h100/held-out/predicted-"
    yield "long_kernels", ratios(kernels, where=is_long)
    yield "short_kernels", ratios(kernels, where=lambda row: not is_long(row))
    yield "tensor_cores", ratios("triton/times/h100.csv", where=lambda row: row["cores"] != "plain")
    yield "operators", ratios("hardware/prices/operators.csv")
    yield "cpu", ratios("hardware/cpu-others.csv")
    yield (
        "whole_programs",
        ratios("hardware/whole-programs/h100-times.csv", "predicted_ms", "measured_ms"),
    )
    yield "given_times", prices("barrier", "graph", workload="chain")
    yield "traces", ratios(traces + "steps.csv", "predicted_us", "graph_us")
    pairs = (ratios(traces + "pairs.csv", f"{it}_predicted_us", f"{it}_done_us") for it in "ab")
    yield "shared_traces", [ratio for each in pairs for ratio in each]
    yield "flags", prices("spin")
    yield "ready_queue", prices("dag")
    yield "tiles", prices("tiles", "tiles:run=serial")
    yield "stealing", prices("steal")
    yield "split", prices("split:mode=static", "split:mode=stop")


def main() -> None:
    text = "kind,cases,mean_error,worst_factor\n"
    for kind, each in kinds():
        error, worst = mean(abs(it - 1) for it in each), max(max(it, 1 / it) for it in each if it)
        text += f"{kind},{len(each)},{error:.3f},{worst:.2f}\n"
    if sys.argv[1:] != ["--check"]:
        TARGET.write_text(text)
        print(text, end="")
    elif TARGET.read_text() != text:
        sys.exit(f"{TARGET.relative_to(ROOT)} is out of date; run scripts/expected_errors.py")


if __name__ == "__main__":
    main()
