"""Holds the sparse solvers and `waves` against their targets of time and memory.

Usage: python benches/solvers.py GRAINPACK FOLDER [large] [channel] [release=OTHER_GRAINPACK]

The packings are kept in the folder. It needs Linux and two cores, and exits 1 if a target is missed.
"""

import os
import statistics
import sys
from pathlib import Path
from typing import Any

from timing import Rows, judge, run

CHANNEL_CELL = "-n 1000 --dim 3 --pressure 1e-2"
DRIVE = "--omega 0.5 --damping 1"


def packed(binary: str, flags: str) -> str:
    return str(run(binary, f"pack {flags} --backend cpu --out packings")["file"])


def tiled(binary: str, cell: str, counts: str) -> str:
    file = f"{Path(cell).stem}_{counts}.mat"
    return file if Path(file).exists() else str(run(binary, f"tile {cell} {counts} -o {file}")["file"])


def solved(binary: str, command: str) -> Any:
    report = run(binary, command)
    print(f"  {command}: {report['wall']:.1f} s, {report['peak'] / 1e9:.2f} GB, {report.get('solver', '')}", flush=True)
    return report


def large(binary: str) -> Rows:
    for dim, cell_grains, counts, grains, most in (3, 4000, "3x3x3", 108_000, 2), (2, 10_000, "10x10", 1_000_000, 4):
        for pressure in 1e-2, 1e-3, 1e-4:
            flags = f"--dim {dim} --pressure {pressure}"
            # Only a cell that is stable to shear has a stable tiling.
            cell = packed(binary, f"-n {cell_grains} {flags} --shear-stabilized")
            files = {"tiled": tiled(binary, cell, counts)}
            if pressure >= (1e-3 if dim == 3 else 1e-2):
                files["untiled"] = packed(binary, f"-n {grains} {flags}")
            for kind, file in files.items():
                name, moduli = f"{dim}D, P = {pressure}, {kind}", solved(binary, f"moduli {file} --backend cpu")
                yield f"{name}, GB of moduli", moduli["peak"] / 1e9, "<=", most
                if kind == "tiled":
                    expected = run(binary, f"moduli {cell} --method direct")["c"]
                    miss = max(abs(moduli["c"][key] - value) for key, value in expected.items()) / expected["xxxx"]
                    yield f"{name}, miss of the cell's tensor", miss, "<=", 1e-7
                if dim == 3:
                    modes = solved(binary, f"modes {file} --lowest 50 --backend cpu")
                    yield f"{name}, GB of 50 modes", modes["peak"] / 1e9, "<=", 4


def channel(binary: str) -> Rows:
    cell = packed(binary, CHANNEL_CELL)
    short, long = (solved(binary, f"waves {tiled(binary, cell, f'{copies}x1x1')} {DRIVE}") for copies in (40, 320))
    yield "channel of 320,000 spheres, GB", long["peak"] / 1e9, "<=", 6
    yield "its time a grain, over that of 40,000", long["wall"] / short["wall"] / 8, "<=", 1.25


def against_release(binary: str, release: str) -> Rows:
    for dim, grains in (2, 1000), (2, 10_000), (2, 100_000), (3, 500), (3, 4000), (3, 20_000):
        for pressure in 1e-2, 1e-3, 1e-4:
            if grains == 100_000 and pressure != 1e-3:
                continue
            file = packed(binary, f"-n {grains} --dim {dim} --pressure {pressure}")
            for command in "moduli", "modes --lowest 50", "modes --dos":
                pairs: list[list[float]] = []
                while len(pairs) < 7 and sum(map(sum, pairs)) < 4:
                    pairs.append([run(program, f"{command} {file}")["wall"] for program in (binary, release)])
                ours, speedup = statistics.median(it[0] for it in pairs), statistics.median(b / a for a, b in pairs)
                least = 3 if "dos" in command and grains >= 20_000 else 1
                yield f"{command}, {grains} in {dim}D at {pressure}, {ours:.2f} s, speed-up", speedup, ">=", least


def main(binary: str, folder: str, *parts: str) -> int:
    binary = os.path.abspath(binary)
    releases = [os.path.abspath(part.removeprefix("release=")) for part in parts if part.startswith("release=")]
    Path(folder).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    benches = [bench(binary) for bench in (large, channel) if bench.__name__ in parts or not parts]
    benches += [against_release(binary, release) for release in releases]
    return judge(row for bench in benches for row in bench)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
