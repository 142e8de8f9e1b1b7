"""Times the cells, S(k) and voxels of large jammed packings against their targets.

Usage: python benches/structure.py GRAINPACK [cells] [ratio] [structure_factor] [voxels]

It needs Linux, and for `cells` the command of voro++. Times are those of whole commands, which read and write text.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import Rows, judge, run

PAIRS = 3


def tiled(binary: str, flags: str, copies: str) -> str:
    run(binary, f"tile {run(binary, f'pack --pressure 1e-2 {flags}')['file']} {copies} -o tiled.npz")
    return "tiled.npz"


def cells(binary: str) -> Rows:
    file = tiled(binary, "-n 8000 --dim 3", "5x5x5")
    run(binary, f"convert {file} spheres.csv")
    state = np.load(file)
    columns = [np.arange(len(state["radii"])), state["positions"], state["radii"]]
    np.savetxt("spheres", np.column_stack(columns), ["%d", *["%.17g"] * 4])
    limits = [limit for side in state["box"] for limit in ("0", repr(float(side)))]
    pairs, peak = [], 0
    for _ in range(PAIRS):
        started = time.perf_counter()
        subprocess.run(["voro++", "-p", "-r", "-c", "%i %v %s", *limits, "spheres"], check=True)
        theirs = time.perf_counter() - started
        ours = [run(binary, "analyze spheres.csv --voronoi cells.csv", cores) for cores in (1, 2)]
        pairs.append([report["wall"] / theirs for report in ours])
        peak = max(peak, *(report["peak"] for report in ours))
        print(f"voro++ {theirs:.1f} s; ours {ours[0]['wall']:.1f} s and {ours[1]['wall']:.1f} s", file=sys.stderr)
    one, two = map(statistics.median, zip(*pairs, strict=True))
    yield "Cells of 1e6 spheres on one core, over voro++'s time", one, "<=", 1
    yield "The same on two", two, "<=", 0.5
    yield "Their peak in MB", peak / 1e6, "<=", 1000


def ratio(binary: str) -> Rows:
    """Fines on a shaken lattice, around grains 100 times as large. The time for a cell must not grow with N."""
    for dim, spacing, copies in (2, 120, [20, 40]), (3, 104, [1, 2]):
        sites = np.indices([spacing] * dim).reshape(dim, -1).T - (spacing - 1) / 2
        fines = sites[np.linalg.norm(sites, axis=1) > 50.5]
        fines += np.random.default_rng(1).uniform(-0.1, 0.1, fines.shape)
        radii = np.append(np.full(len(fines), 0.5), 50)
        np.savez("cell.npz", positions=np.vstack([fines, np.zeros(dim)]), radii=radii, box=[spacing] * dim)
        costs = []
        for count in copies:
            run(binary, f"tile cell.npz {count}x{count // (10 if dim == 2 else 1)}{'x1' * (dim - 2)} -o graded.npz")
            report = run(binary, "analyze graded.npz --voronoi cells.csv")
            costs.append(report["wall"] / report["n"])
            print(f"{dim}D, {report['n']} grains: {report['wall']:.1f} s", file=sys.stderr)
        yield (
            f"A cell at size ratio 100 in {dim}D, among four times the grains, over before",
            costs[1] / costs[0],
            "<=",
            1.3,
        )


def structure_factor(binary: str) -> Rows:
    report = run(binary, f"analyze {tiled(binary, '-n 10000', '10x10')} --structure-factor s.csv")
    print(f"k ends at {report['structure_factor']['k'][-1]:.1f}; {report['peak'] / 1e6:.0f} MB", file=sys.stderr)
    yield "S(k) of 1e6 discs, in seconds", report["wall"], "<=", 20


def voxels(binary: str) -> Rows:
    file = tiled(binary, "-n 1563 --dim 3", "4x4x4")
    for ending in "npy", "tif", "vti":
        report = run(binary, f"voxelize {file} --size {np.load(file)['box'][0] / 1000} -o block.{ending}")
        Path(report["file"]).unlink()
        yield f"100,000 spheres as {report['counts']} voxels of .{ending}, in seconds", report["wall"], "<=", 60
        yield "Their peak in MB", report["peak"] / 1e6, "<=", 500


def main(binary: str, *chosen: str) -> int:
    binary = str(Path(binary).resolve())
    benchmarks = {benchmark.__name__: benchmark for benchmark in (cells, ratio, structure_factor, voxels)}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        return judge(row for name in chosen or benchmarks for row in benchmarks[name](binary))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
