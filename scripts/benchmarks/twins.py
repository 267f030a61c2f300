"""The bundled OpenCL workloads beside their twins in CUDA: the same edges, and the same speed.

A twin is the same text with CUDA's words for OpenCL's, so that neither side is tuned.
"""

import hashlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import ROOT, measure, table, verdict
from measure import SIM as BUILT

SIM = Path(os.environ.get("SIM", BUILT))
BUNDLED = ROOT / "workloads/bundled/real"
MOST_RATIO = 1.3
ROUNDS = 3

PRELUDE = """#include <climits>
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
#define VECTOR(T, N) typedef T vector_##T##N __attribute__((ext_vector_type(N)));
VECTOR(float, 2) VECTOR(float, 4) VECTOR(uchar, 4) VECTOR(uint, 4)
#define AXIS(of, axis) (axis == 0 ? of.x : axis == 1 ? of.y : of.z)
#define get_local_id(axis) AXIS(threadIdx, axis)
#define get_local_size(axis) AXIS(blockDim, axis)
#define get_group_id(axis) AXIS(blockIdx, axis)
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#define get_global_size(axis) (AXIS(gridDim, axis) * get_local_size(axis))
#define barrier(fence) __syncthreads()
#define atomic_inc(at) atomicAdd(at, 1)
#define atomic_add atomicAdd
#define clamp(x, low, high) min(max(x, low), high)
template <class T> using Four = T __attribute__((ext_vector_type(4)));
template <class T> __device__ Four<T> vload4(uint i, const T* p) {
    p += 4 * i;
    return Four<T>{p[0], p[1], p[2], p[3]};
}
template <class T> __device__ void vstore4(Four<T> v, uint i, T* p) {
    p += 4 * i;
    p[0] = v.x, p[1] = v.y, p[2] = v.z, p[3] = v.w;
}
__device__ Four<float> fmax(Four<float> v, float least) {
    return Four<float>{fmax(v.x, least), fmax(v.y, least), fmax(v.z, least), fmax(v.w, least)};
}
#line 1
"""
LAUNCH = """
fn as_grid(kernel, size, threads, arguments) {
    let blocks = [];
    for axis in 0..size.len() { blocks.push(size[axis] / threads[axis]); }
    this.launch_grid(kernel, blocks, threads, arguments)
}
"""


def as_cuda(source: str) -> str:
    replacements = [
        (r"\b(float2|float4|uchar4|uint4)\b", r"vector_\1"),
        (r"\((vector_\w+)\)\(((?:[^()]|\([^()]*\))*)\)", r"\1{\2}"),
        (r"(?m)^(?!kernel|typedef)(\w[\w *]* \w+\()", r"__device__ \1"),
        (r"(?m)^kernel ", "__global__ "),
        (r"(?m)^( +)local (\w+ \w+[\[;])", r"\1__shared__ \2"),
        (r"\b(global|local) ", ""),
    ]
    for pattern, replacement in replacements:
        source = re.sub(pattern, replacement, source)
    return PRELUDE + source


def twin(script: Path, folder: Path) -> Path:
    name = script.stem
    (folder / f"{name}.cu").write_text(as_cuda(script.with_suffix(".cl").read_text()))
    subprocess.run([SIM, "cc", "-ptx", f"{name}.cu", "-o", f"{name}.ptx"], cwd=folder, check=True)
    text = script.read_text().replace(".cl", ".ptx").replace(".launch(", ".as_grid(")
    (folder / script.name).write_text(text + LAUNCH)
    return folder / script.name


def edges(workload: str | Path, method: str, folder: Path) -> str:
    """A digest of the edges that `method` finds."""
    listed = folder / "edges.csv"
    measure([SIM, "deps", "--workload", workload, "--deps", method, "--edges", listed])
    with listed.open("rb") as rows:
        return hashlib.file_digest(rows, "sha256").hexdigest()


def seconds(workload: str | Path) -> float:
    return measure([SIM, "--workload", workload, "--policy", "dag", "--jobs", "1"]).cpu_s


def compared(script: Path, folder: Path) -> tuple[float, list[str]]:
    pair = (script.stem, twin(script, folder))
    methods = ("traced", "static")
    same = [len({edges(one, method, folder) for one in pair}) == 1 for method in methods]
    rounds = [[seconds(one) for one in pair] for _ in range(ROUNDS)]
    opencl, cuda = map(min, zip(*rounds, strict=True))
    words = ["the same" if it else "**others**" for it in same]
    figures = [f"{it:.2f}" for it in (opencl, cuda, cuda / opencl)]
    return cuda / opencl, [script.stem, *words, *figures, verdict(cuda <= MOST_RATIO * opencl)]


def main() -> None:
    scripts = [BUNDLED / f"{name}.rhai" for name in sys.argv[1:]] or sorted(BUNDLED.glob("*.rhai"))
    # CUDA has no offset of a launch.
    scripts = [script for script in scripts if "offset: [" not in script.read_text()]
    with tempfile.TemporaryDirectory() as folder:
        ratios, rows = zip(*(compared(script, Path(folder)) for script in scripts), strict=True)
    print(
        "# CUDA beside OpenCL\n\nEach bundled OpenCL workload is rewritten word for word in CUDA,"
        " but for `gaussian`, whose launches have offsets. Times are processor seconds of a whole"
        f" run under `dag` on one thread, the best of {ROUNDS} in turns. The geometric mean of the"
        f" ratios is {statistics.geometric_mean(ratios):.2f}.\n"
    )
    header = ["workload", "traced edges", "static edges", "OpenCL", "CUDA", "ratio"]
    table([*header, f"at most {MOST_RATIO}"], rows)


if __name__ == "__main__":
    main()
