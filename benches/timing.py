"""Runs the command on so many cores, and holds figures against their targets."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

Rows = Iterator[tuple[str, float, str, float]]


def run(binary: str, arguments: str, cores: int = 2) -> Any:
    """The command's JSON, with its `wall` seconds and its `peak` bytes."""
    cpus = sorted(os.sched_getaffinity(0))[:cores]
    started = time.perf_counter()
    command = [binary, *arguments.split(), "--json", "--quiet"]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, preexec_fn=partial(os.sched_setaffinity, 0, cpus)
    )
    assert process.stdout
    report = json.load(process.stdout)
    usage = os.wait4(process.pid, 0)[2]
    if "error" in report and "step cap" not in report["error"]:
        sys.exit(report["error"])
    return report | {"wall": time.perf_counter() - started, "peak": 1024 * usage.ru_maxrss}


def judge(rows: Rows) -> int:
    """Prints each figure beside its target, and returns the exit code."""
    missed = False
    for name, found, relation, target in rows:
        met = found <= target if relation == "<=" else found >= target
        print(f"{name}: {found:.6g}, target {relation} {target}{'' if met else ', MISSED'}", flush=True)
        missed |= not met
    return int(missed)
