"""Checks the speed and memory targets that need no other program.

Usage: python benches/targets.py GRAINPACK [steps] [scaling] [memory] [sweep] [picture]

It needs Linux and two cores, and exits 1 if a target is missed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

PAIRS = 3
Rows = Iterator[tuple[str, float, str, float]]


def run(binary: str, arguments: str, cores: int = 2) -> Any:
    """The command's JSON, with its `wall` seconds and its `peak` bytes."""
    cpus = sorted(os.sched_getaffinity(0))[:cores]
    started = time.perf_counter()
    command = [binary, *arguments.split(), "--json", "--quiet"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=partial(os.sched_setaffinity, 0, cpus))
    assert process.stdout
    report = json.load(process.stdout)
    usage = os.wait4(process.pid, 0)[2]
    if "error" in report and "step cap" not in report["error"]:
        sys.exit(report["error"])
    return report | {"wall": time.perf_counter() - started, "peak": 1024 * usage.ru_maxrss}


def ratio(first: Callable[[], float], second: Callable[[], float]) -> float:
    pairs = [(first(), second()) for _ in range(PAIRS)]
    print("  pairs:", ", ".join(f"{a:.3g} / {b:.3g}" for a, b in pairs), file=sys.stderr)
    return statistics.median(a / b for a, b in pairs)


def steps(binary: str) -> Rows:
    reports = [run(binary, f"pack -n 100000 --pressure 1e-3 --seed {seed} --backend cpu") for seed in (1, 2, 3)]
    print("  runs:", ", ".join(f"{own['steps']} in {own['wall']:.1f} s" for own in reports), file=sys.stderr)
    # The reading after every hundredth step is a force evaluation too.
    yield "force evaluations, N = 1e5", 1.01 * statistics.median(own["steps"] for own in reports), "<=", 70_000


def scaling(binary: str) -> Rows:
    def step(grains: int, dim: int, cores: int) -> float:
        bench = f"bench -n {grains} --dim {dim} --frictional false --backend cpu --steps 100 --patience 0"
        return float(run(binary, bench, cores)["results"][0]["verlet"]["nanoseconds"])

    for dim in 2, 3:
        for cores in 1, 2:
            found = ratio(partial(step, 10**6, dim, cores), partial(step, 10**5, dim, cores))
            yield f"step at 1e6 over 1e5, {dim}D, {cores} cores", found, "<=", 1.5


def memory(binary: str) -> Rows:
    for dim, limit in (2, 500), (3, 1000):
        # The lists are longest in the first steps.
        peak = run(binary, f"pack -n 1e6 --dim {dim} --pressure 1e-2 --backend cpu --max-steps 510")["peak"]
        yield f"bytes a grain, {dim}D", peak / 1e6, "<=", limit


def sweep(binary: str) -> Rows:
    Path("small.toml").write_text("n = 400\npressure = 1e-3\nseed = { from = 1, to = 200 }\nforce = true\n")
    seconds = [partial(lambda cores: float(run(binary, "sweep small.toml", cores)["wall"]), cores) for cores in (1, 2)]
    yield "sweep of 200, speed on two cores over one", ratio(*seconds), ">=", 1.7


def picture(binary: str) -> Rows:
    run(binary, f"tile {run(binary, 'pack -n 1000 --pressure 1e-2')['file']} 40x25 -o large.mat")
    seconds = [
        partial(lambda job: float(run(binary, job)["wall"]), job)
        for job in ("plot large.mat -o large.png", "verify large.mat")
    ]
    yield "picture of 1e6 over reading and verifying them", ratio(*seconds), "<=", 3


def main(binary: str, *chosen: str) -> int:
    binary, missed = str(Path(binary).resolve()), False
    checks = {check.__name__: check for check in (steps, scaling, memory, sweep, picture)}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, found, relation, target in (row for key in chosen or checks for row in checks[key](binary)):
            met = found <= target if relation == "<=" else found >= target
            print(f"{name}: {found:.6g}, target {relation} {target}{'' if met else ', MISSED'}", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
