"""The executor's speed beside Oclgrind and PoCL."""

import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from measure import ROOT, SIM, measure, table, verdict

EXAMPLES = SIM.parent / "examples"
ONE_THREAD = {"POCL_DEVICES": "basic"}
T = TypeVar("T")
ROUNDS = 5
LAUNCH_REPEATS = 4
BUNDLED_TARGET = 10
TWO_CORES_TARGET = 1.6


@dataclass(frozen=True)
class Case:
    """A kernel of four_kernels.cl. Oclgrind gets a size that it finishes in about a second."""

    name: str
    size: int
    oclgrind_size: int
    times_oclgrind: int
    most_times_pocl: float


CASES = [
    Case("jacobi", 1024, 256, 1000, 12),
    Case("gemm", 256, 64, 1000, 1.5),
    Case("reduce", 4_194_304, 65_536, 1000, 1),
    Case("spmv", 65_536, 16_384, 40, 30),
]


Command = list[str | Path | int]


def timed(command: Command) -> tuple[float, str]:
    """The best launch's nanoseconds per work-item, and the checksum of the output."""
    printed = measure([str(word) for word in command], env=ONE_THREAD).output
    fields = dict(word.split("=", 1) for word in printed.split() if "=" in word)
    return float(fields["ns_per_item"]), fields["checksum"]


def in_turns(*commands: Command) -> list[float]:
    """Their times, one after another to meet the same load. All must give the same bytes."""
    results = [timed(command) for command in commands]
    if len({checksum for _, checksum in results}) > 1:
        raise SystemExit(f"the outputs of {commands} differ")
    return [time for time, _ in results]


def best_times(subjects: list[T], times: Callable[[T], list[float]]) -> list[list[float]]:
    """The least of each of the `times` of each subject. A neighbour's load on the machine lasts for
    seconds, so a subject's rounds lie far apart."""
    rounds = [[times(subject) for subject in subjects] for _ in range(ROUNDS)]
    return [list(map(min, zip(*own, strict=True))) for own in zip(*rounds, strict=True)]


def two_threads(speedups: list[float]) -> list[str]:
    speedup = statistics.geometric_mean(speedups)
    return [
        f"{speedup:.2f}",
        f"at least {TWO_CORES_TARGET}: {verdict(speedup >= TWO_CORES_TARGET)}",
    ]


def four_kernels(driver: Path) -> None:
    def times(case: Case) -> list[float]:
        ours: Command = [EXAMPLES / "four_kernels", case.name]
        whole, small = [case.size, 15], case.oclgrind_size
        oclgrind: Command = ["oclgrind", "--num-threads", 1, driver, case.name, small, 1, 0]
        return [
            *in_turns([*ours, *whole], [*ours, *whole, 2], [driver, case.name, *whole]),
            *in_turns([*ours, small, 100], oclgrind),
        ]

    rows, speedups = [], []
    for case, best in zip(CASES, best_times(CASES, times), strict=True):
        own, two, pocl, own_small, oclgrind = best
        faster, slower = oclgrind / own_small, own / pocl
        speedups.append(own / two)
        rows.append(
            [
                case.name,
                f"{own:.1f}",
                f"{pocl:.2f}",
                f"{slower:.2f}",
                f"{case.most_times_pocl}: {verdict(slower <= case.most_times_pocl)}",
                f"{faster:,.0f}",
                f"{case.times_oclgrind:,}: {verdict(faster >= case.times_oclgrind)}",
                f"{own / two:.2f}",
            ]
        )
    for name, cell in zip(["geometric mean", "target"], two_threads(speedups), strict=True):
        rows.append([name, *[""] * 6, cell])
    print(f"One thread each, and the best launch of {ROUNDS} runs; all three give the same bytes.")
    print("Against Oclgrind, both run a smaller size.\n")
    header = ["kernel", "ns per work-item", "PoCL", "times PoCL's time", "target, at most"]
    table([*header, "times Oclgrind's speed", "target, at least", "speedup on two threads"], rows)


def bundled_seconds(workload: str) -> list[float]:
    """The launches on one thread, on two and on PoCL, then the whole run on one and on two."""
    timing = measure([EXAMPLES / "executor_time", workload, str(LAUNCH_REPEATS), "1", "2"])
    validate = ["validate", "--workload", workload, "--repeats", "1", "--format", "json"]
    kernels = json.loads(measure([SIM, *validate], env=ONE_THREAD).output)
    pocl = sum(kernel["measured_ns"] * kernel["launches"] for kernel in kernels) / 1e9
    wholes = [measure([SIM, "--workload", workload, "--jobs", jobs]).wall_s for jobs in "12"]
    return [*map(float, timing.output.split()), pocl, *wholes]


def bundled() -> None:
    names = sorted(path.stem for path in (ROOT / "workloads" / "bundled" / "real").glob("*.rhai"))
    rows, ratios, speedups, wholes = [], [], [], []
    for name, best in zip(names, best_times(names, bundled_seconds), strict=True):
        one, two, pocl, whole_one, whole_two = best
        ratios.append(one / pocl)
        speedups.append(one / two)
        wholes.append(whole_one / whole_two)
        cells = [f"{one * 1e3:.1f}", f"{pocl * 1e3:.1f}", f"{one / pocl:.1f}", f"{one / two:.2f}"]
        rows.append([name, *cells, f"{wholes[-1]:.2f}"])
    ratio, whole = statistics.geometric_mean(ratios), statistics.geometric_mean(wholes)
    speedup, judged = two_threads(speedups)
    rows.append(["geometric mean", "", "", f"{ratio:.1f}", speedup, f"{whole:.2f}"])
    target = f"at most {BUNDLED_TARGET}: {verdict(ratio <= BUNDLED_TARGET)}"
    rows.append(["target", "", "", target, judged, ""])
    print(
        f"The launches of each bundled workload without the engine, in the best of {ROUNDS} rounds."
    )
    print(
        f"In a round, Dovetail takes each launch's best of {LAUNCH_REPEATS} and PoCL runs it once."
    )
    print("The last column is for the whole of `sim`, most of which is not the executor.\n")
    header = ["workload", "ms", "PoCL", "times PoCL's time", "speedup on two threads", "whole run"]
    table(header, rows)


def main() -> None:
    examples = ["--example", "four_kernels", "--example", "executor_time"]
    subprocess.run(["cargo", "build", "--quiet", *examples], cwd=ROOT, check=True)
    os.chdir(Path(__file__).parent)
    print("# The executor\n\nFootprints and counters are on throughout.\n")
    with tempfile.TemporaryDirectory() as folder:
        driver = Path(folder) / "four_kernels"
        subprocess.run(["gcc", "-O2", "four_kernels.c", "-o", driver, "-lOpenCL"], check=True)
        four_kernels(driver)
    bundled()


if __name__ == "__main__":
    main()
