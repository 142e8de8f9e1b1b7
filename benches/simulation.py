"""Times `Simulation.step` from Python against the engine's own time, in alternating pairs.

Usage: python benches/simulation.py GRAINPACK

It needs the package, built as a release, and the command. It exits 1 if a target is missed.
"""

import statistics
import sys
import time

import grainpack
import numpy as np
from timing import Rows, judge, run

PAIRS = 9
# Those of `grainpack bench`, at K = 1.
JITTER, DRAG = 1e-4, 0.05


def seconds_per_step(simulation: grainpack.Simulation, calls: int, steps: int, temperature: float = 0.0) -> float:
    started = time.perf_counter()
    for _ in range(calls):
        simulation.step(steps, drag=DRAG, temperature=temperature)
    return (time.perf_counter() - started) / (calls * steps)


def humming(packing: grainpack.Packing) -> grainpack.Simulation:
    """Shaken as the packing of `grainpack bench` is."""
    shake = np.random.default_rng(1).uniform(-JITTER, JITTER, packing.positions.shape)
    return grainpack.Simulation(packing.replace(positions=packing.positions + shake), backend="cpu")


def rows(binary: str) -> Rows:
    cell = grainpack.pack(1000, pressure=1e-2, stiffness=1, progress=False)
    small, large = humming(cell), humming(cell.tile([10, 10]))
    pairs = [(seconds_per_step(small, 10_000, 1), seconds_per_step(small, 1, 10_000)) for _ in range(PAIRS)]
    print("  µs:", ", ".join(f"{1e6 * one:.2f} / {1e6 * many:.2f}" for one, many in pairs))
    yield "step(1) over a step of a long call, 1,000 grains", statistics.median(a / b for a, b in pairs), "<=", 3
    bench = "bench -n 100000 --dim 2 --frictional false --backend cpu --steps 1000 --patience 0"
    pairs = [
        (1e4 * seconds_per_step(large, 1, 1000), run(binary, bench)["results"][0]["verlet"]["nanoseconds"])
        for _ in range(PAIRS)
    ]
    print("  ns a grain:", ", ".join(f"{ours:.2f} / {own:.2f}" for ours, own in pairs))
    yield "step(1000) over the engine's time, 100,000 grains", statistics.median(a / b for a, b in pairs), "<=", 1.1
    # So cold that the lists last as they do without it.
    heated = humming(cell.tile([10, 10]))
    pairs = [(seconds_per_step(heated, 1, 1000, 1e-9), seconds_per_step(large, 1, 1000)) for _ in range(PAIRS)]
    yield "A Langevin step over a plain one, 100,000 grains", statistics.median(a / b for a, b in pairs), "<=", 1.5


if __name__ == "__main__":
    sys.exit(judge(rows(sys.argv[1])))
