"""Prints φ(μ) and z(μ) of frictional packings, averaged over seeds, beside LAMMPS's values for a like system.

Usage: python benches/friction_ensemble.py GRAINPACK [SEEDS]
"""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

SYSTEM = "-n 512 --stiffness 1 --kt-ratio 1 --virial-pressure 1e-4 --threads 1 --backend cpu --json"
GRAINS = {"2D mixture": "--dim 2", "3D equal spheres": "--dim 3 --size-ratio 1"}
# φ and z of one gran/hooke/history run each, compressed from a gas along a path of its own.
LAMMPS = {
    ("2D mixture", 0.1): (0.822, 3.70),
    ("2D mixture", 0.5): (0.799, 3.20),
    ("2D mixture", 10): (0.794, 3.10),
    ("3D equal spheres", 0.1): (0.603, 5.34),
    ("3D equal spheres", 0.5): (0.572, 4.39),
    ("3D equal spheres", 10): (0.573, 3.89),
}


def pack(binary: str, flags: str, seed: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [binary, "pack", *f"{SYSTEM} {flags} --seed {seed}".split(), "--out", folder]
        report = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    return report["packing_fraction"], report["z_backbone"]


def mean_and_error(values: tuple[float, ...], digits: int) -> str:
    return f"{statistics.mean(values):.{digits}f} ± {statistics.stdev(values) / math.sqrt(len(values)):.{digits}f}"


def main(binary: str, seeds: str = "4") -> None:
    print("| Grains | μ | φ | z | LAMMPS φ | LAMMPS z |\n|---|---|---|---|---|---|")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for (grains, mu), (fraction, coordination) in LAMMPS.items():
            runs = pool.map(partial(pack, binary, f"{GRAINS[grains]} --friction {mu}"), range(1, int(seeds) + 1))
            fractions, coordinations = zip(*runs, strict=True)
            ours = f"{mean_and_error(fractions, 3)} | {mean_and_error(coordinations, 2)}"
            print(f"| {grains} | {mu} | {ours} | {fraction:.3f} | {coordination:.2f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
