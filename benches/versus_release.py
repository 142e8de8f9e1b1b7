"""Times whole packings against an earlier release, on the same two cores, in alternating pairs.

`scripts/versus-release` builds both commands. It needs Linux, and exits 1 if a target is missed.
"""

import argparse
import itertools
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, mean, median
from typing import Any

import numpy as np
from timing import Rows, judge, run

GLASS = (
    "--diameters-file sand.csv --dim 3 --law hertz --stiffness 3.7e10 --mass 1309 --mass-by-volume --friction 0.3 "
    "--mindlin --kt-ratio 0.88 --virial-pressure 1e5"
)
# A glass sand: openings in metres, and the share of the mass that passes each.
SIEVES = {1e-4: 0, 1.5e-4: 0.03, 2.5e-4: 0.15, 4.25e-4: 0.5, 6e-4: 0.78, 8.5e-4: 0.95, 1e-3: 1}
SAND_GRAINS = 5000
ENSEMBLE_SEEDS = range(101, 107)
SMALL_SEEDS = {100: 40, 1000: 16, 10_000: 6}


@dataclass(frozen=True)
class Case:
    flags: str
    most_steps: int | None = None
    least_speedup: float | None = None
    seeds: int = 3
    most_bytes: int | None = None


CASES = {
    "sand": Case(GLASS, most_steps=80_000, least_speedup=4),
    "frictional": Case("-n 1000 --friction 0.5 --virial-pressure 1e-2", most_steps=35_000, seeds=7),
    "frictional-large": Case("-n 1e5 --friction 0.5 --pressure 1e-3", least_speedup=2.5),
    "rigid-spheres": Case("-n 1024 --dim 3 --size-ratio 1 --pressure 1e-9", most_steps=150_000, seeds=20),
    "rigid-discs": Case("-n 4096 --pressure 1e-7", most_steps=200_000),
    "discs": Case("-n 1e5", least_speedup=2),
    "spheres": Case("-n 1e5 --pressure 1e-3 --dim 3", least_speedup=2),
    "million": Case("-n 1e6 --pressure 1e-2", least_speedup=1.5, most_bytes=420),
}


def draw_sand(path: Path, grains: int = SAND_GRAINS) -> None:
    openings, passing = zip(*SIEVES.items(), strict=True)
    diameters = np.geomspace(openings[0], openings[-1], 10_001)
    masses = np.diff(np.interp(np.log(diameters), np.log(openings), passing))
    counts = masses / diameters[1:] ** 3
    np.savetxt(path, np.random.default_rng(1).choice(diameters[1:], grains, p=counts / counts.sum()))


def pack(binary: str, flags: str, seed: int, folder: str) -> Any:
    return run(binary, f"pack {flags} --seed {seed} --backend cpu --out {folder} --force")


def large(binary: str, release: str, name: str, first_seed: int, seeds: int | None) -> Rows:
    case = CASES[name]

    def timed(side: str, command: str, seed: int) -> Any:
        report = pack(command, case.flags, seed, f"{name}/{side}")
        figures = "{steps} steps, {wall:.1f} s, φ = {packing_fraction:.4f}, z = {z_backbone:.3f}".format(**report)
        print(f"  {name}, seed {seed}, {side}: {figures}", file=sys.stderr, flush=True)
        return report

    ours: list[Any] = []
    theirs: list[Any] = []
    for seed in range(first_seed, first_seed + (seeds or case.seeds)):
        ours.append(timed("ours", binary, seed))
        if case.least_speedup:
            theirs.append(timed("release", release, seed))
    steps, seconds, peak = (median(report[key] for report in ours) for key in ("steps", "wall", "peak"))
    if case.most_steps:
        yield f"{name}, steps", steps, "<=", case.most_steps
    if case.least_speedup:
        speedup = median(report["wall"] for report in theirs) / seconds
        yield f"{name}, speed over the release", speedup, ">=", case.least_speedup
    if case.most_bytes:
        yield f"{name}, bytes a grain", peak / ours[0]["n"], "<=", case.most_bytes


def ensemble(binary: str, release: str) -> Rows:
    """How far the frictional path has moved the means of φ and z."""
    for dim, friction in itertools.product((2, 3), (0.1, 0.5, 10)):
        flags = f"-n 1000 --dim {dim} --friction {friction} --virial-pressure 1e-2"
        ours, theirs = ([pack(side, flags, seed, "ensemble") for seed in ENSEMBLE_SEEDS] for side in (binary, release))
        for key, band in ("packing_fraction", 0.006), ("z_backbone", 0.05):
            shift = mean(report[key] for report in ours) - mean(report[key] for report in theirs)
            yield f"{flags}, shift of {key}", abs(shift), "<=", band


def small(binary: str, release: str) -> Rows:
    """The geometric mean of the ratios of time must not exceed 1 by more than two of its errors."""
    for (grains, seeds), dim, friction in itertools.product(SMALL_SEEDS.items(), (2, 3), (0, 0.5)):
        flags = f"-n {grains} --dim {dim} --friction {friction} --pressure 1e-3"
        ratios = [
            pack(binary, flags, seed, "small")["wall"] / pack(release, flags, seed, "small")["wall"]
            for seed in range(1, seeds + 1)
        ]
        error = np.std(np.log(ratios), ddof=1) / np.sqrt(seeds)
        yield f"{flags}, time over the release's", geometric_mean(ratios), "<=", round(float(np.exp(2 * error)), 2)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grainpack", type=Path)
    parser.add_argument("release", type=Path, help="the earlier release's command")
    parser.add_argument("folder", type=Path, help="where the packings are kept")
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}, ensemble and small; all if none is named")
    parser.add_argument("--sand", type=Path, help="a list of diameters in metres, in place of the drawn one")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--seeds", type=int, help="in place of each case's own number")
    options = parser.parse_intermixed_args()
    binary, release = str(options.grainpack.resolve()), str(options.release.resolve())
    options.folder.mkdir(parents=True, exist_ok=True)
    if options.sand:
        shutil.copyfile(options.sand, options.folder / "sand.csv")
    else:
        draw_sand(options.folder / "sand.csv")
    os.chdir(options.folder)
    cases = {name: large(binary, release, name, options.first_seed, options.seeds) for name in CASES}
    cases |= {"ensemble": ensemble(binary, release), "small": small(binary, release)}
    return judge(row for name in options.cases or cases for row in cases[name])


if __name__ == "__main__":
    sys.exit(main())
