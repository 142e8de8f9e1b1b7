"""Checks the speed and memory targets that need no other program.

Usage: python benches/targets.py GRAINPACK [scaling] [memory] [threading] [sweep] [picture] [swap]

It needs Linux and two cores, and exits 1 if a target is missed.
"""

import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from timing import Rows, judge, run

PAIRS = 3


def ratio(first: Callable[[], float], second: Callable[[], float]) -> float:
    pairs = [(first(), second()) for _ in range(PAIRS)]
    print("  pairs:", ", ".join(f"{a:.3g} / {b:.3g}" for a, b in pairs), file=sys.stderr)
    return statistics.median(a / b for a, b in pairs)


def scaling(binary: str) -> Rows:
    def step(grains: int, dim: int, cores: int) -> float:
        bench = f"bench -n {grains} --dim {dim} --frictional false --backend cpu --steps 100 --patience 0"
        return float(run(binary, bench, cores)["results"][0]["verlet"]["nanoseconds"])

    for dim in 2, 3:
        for cores in 1, 2:
            found = ratio(partial(step, 10**6, dim, cores), partial(step, 10**5, dim, cores))
            yield f"step at 1e6 over 1e5, {dim}D, {cores} cores", found, "<=", 1.5


def memory(binary: str) -> Rows:
    for dim, limit in (2, 550), (3, 1000):
        # The lists are longest in the first steps.
        peak = run(binary, f"pack -n 1e6 --dim {dim} --pressure 1e-2 --backend cpu --max-steps 510")["peak"]
        yield f"bytes a grain, {dim}D", peak / 1e6, "<=", limit


def threading(binary: str) -> Rows:
    def gain(job: str) -> float:
        return ratio(*(partial(lambda count: float(run(binary, job, count)["wall"]), count) for count in (1, 2)))

    start = run(binary, "pack -n 1e4 --pressure 1e-2 --backend cpu")["file"]
    for name, path in ("relax", "--pressure 1e-3"), ("deform", "--shear 2e-3"):
        found = gain(f"{name} {start} -o end.mat {path} --backend cpu --force")
        yield f"{name} of 1e4 discs, speed on two cores over one", found, ">=", 1.75
    # Karp and Flatt's measure, which counts waiting and shared caches as serial too.
    found = 2 / gain("pack -n 1e5 --pressure 1e-2 --backend cpu --force") - 1
    yield "serial share of a packing of 1e5 discs", found, "<=", 0.03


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


def swap(binary: str) -> Rows:
    glass = "--distribution uniform --size-ratio 2 --stiffness 1 --virial-pressure 1e-4 --backend cpu"
    for grains, dim, seeds in (10_000, 2, [1, 2, 3]), (10_000, 3, [1]), (100_000, 2, [1]):
        command = f"pack -n {grains} --dim {dim} {glass} --force --seed"
        pairs = [[run(binary, f"{command} {seed} {flag}") for flag in ("--protocol swap", "")] for seed in seeds]
        for pair in pairs:
            figures = (f"φ = {it['packing_fraction']:.4f} in {it['steps']} steps, {it['wall']:.1f} s" for it in pair)
            print(f"  {grains} in {dim}D:", " / ".join(figures), file=sys.stderr)
        slowness = statistics.median(swapped["wall"] / usual["wall"] for swapped, usual in pairs)
        yield f"swap of {grains} grains in {dim}D, time over the default protocol's", slowness, "<=", 20
        if dim == 2:
            yield "its least φ", min(swapped["packing_fraction"] for swapped, _ in pairs), ">=", 0.895


def main(binary: str, *chosen: str) -> int:
    binary = str(Path(binary).resolve())
    checks = {check.__name__: check for check in (scaling, memory, threading, sweep, picture, swap)}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        return judge(row for key in chosen or checks for row in checks[key](binary))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
