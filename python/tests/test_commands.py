"""Runs the commands of the manual, page by page, in a copy of the tutorial's folder."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, SIM

BLOCK = re.compile(r"^```(sh|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)

BLOCKS_LEFT_OUT = {
    r"nvcc |NVCC_APPEND_FLAGS": "needs NVIDIA's compiler",
    r"layer\.py": "Triton brings NVIDIA's assembler, so scripts/test-triton runs it",
    r"floyd": "is a program by others",
    r"ptx_forms": "needs a GPU",
    r"scripts/test|cargo test|pip install": "builds or tests the checkout",
}
COMMANDS_LEFT_OUT = {
    r"^sim apply|^sim validate (?!--from)": "needs a GPU",
    r"^sudo apt-get|^conda": "scripts/install-test-tools installs the same",
    r"^cargo (run|doc) ": "scripts/test-example runs it",
}
# These would take minutes, or a cluster.
ADDED_FLAGS = {r"^sim calibrate (?!--list)": " --quick", r" --slurm ": " --dry-run"}

# What stands for the reader's own files, where a page speaks of them.
OWN_FILES = {
    "app.cu": "cp heat.cu app.cu && echo 'int twice(int x) { return 2 * x; }' > util.c",
    "./app": "sim cc heat.cu -o app",
    "./my-program": "cc count.c -o my-program -lOpenCL",
    "big.toml": "sim init big && cp big/* . && mv experiment.toml big.toml",
    "--from times.csv": (
        "printf 'workload,kernel,measured_ns,empty_kernel_ns\\n./app 1000,diffuse,2000,900'"
        " > times.csv && printf 'version = 1\\nbase = \"h100\"' > mine.toml"
    ),
}


def commands(page):
    for kind, block in BLOCK.findall(page.read_text().replace("\\\n", " ")):
        if not any(re.search(pattern, block) for pattern in BLOCKS_LEFT_OUT):
            for line in re.findall(r"^\$ (.*)" if kind == "console" else r"\S.*", block, re.M):
                if not any(re.search(pattern, line) for pattern in COMMANDS_LEFT_OUT):
                    yield line


PAGES = [
    page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]) if any(commands(page))
]


def run(line, folder):
    """Gives the folder that `line` ends in. A comment may state its exit code."""
    command, _, comment = line.partition(" # ")
    command += "".join(flag for pattern, flag in ADDED_FLAGS.items() if re.search(pattern, command))
    code = int(comment.removeprefix("exit ")) if comment.startswith("exit ") else 0
    ran = subprocess.run(
        ["bash", "-o", "pipefail", "-c", f"trap 'echo; pwd' EXIT; {command}"],
        cwd=folder,
        env={**os.environ, "PATH": f"{SIM.parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
    )
    assert ran.returncode == code, f"{command}\n{ran.stderr}"
    return Path(ran.stdout.splitlines()[-1])


def test_the_commands_are_found():
    assert sum(len(list(commands(page))) for page in PAGES) > 100


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_run(page, tmp_path):
    lines, folder = list(commands(page)), tmp_path
    if "from an empty folder" not in page.read_text():
        for examples in "tutorial", "policies/python":
            shutil.copytree(ROOT / "examples" / examples, folder, dirs_exist_ok=True)
    own = [make for name, make in OWN_FILES.items() if any(name in line for line in lines)]
    for line in own + lines:
        folder = run(line, folder)
