"""Times whole jobs on the GPU engine, and prints them as a table. `scripts/card` runs it.

A job that outlasts its share of the time is stopped, so that the whole takes under seven minutes. It exits 1 if a job
fails or a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from versus_release import GLASS, draw_sand

BEADS = "--dim 3 --youngs-modulus 70e9 --poisson-ratio 0.22 --density 2500 --diameter 5e-4 --virial-pressure 1e5"


@dataclass(frozen=True)
class Job:
    name: str
    grains: int
    flags: str
    patience: int
    most_seconds: float | None = None
    # The flags of `deform`, if that is what is timed.
    path: str = ""
    # Under `--shrink`. A box of wide sizes needs more.
    fewest_grains: int = 64


JOBS = [
    Job("Glass sand, μ = 0.3, 100 kPa", 5000, GLASS, 20, fewest_grains=500),
    Job("Discs, μ = 0.5, p = 1e-4 K", 1000, "--friction 0.5 --virial-pressure 1e-2", 10),
    Job("Discs, μ = 0.5, P = 1e-3", 100_000, "--friction 0.5 --pressure 1e-3", 20),
    Job("Equal spheres, P = 1e-9", 1024, "--dim 3 --size-ratio 1 --pressure 1e-9", 20),
    Job("Discs, P = 1e-7", 4096, "--pressure 1e-7", 20),
    Job("Discs, P = 1e-4", 100_000, "", 20),
    Job("Spheres, P = 1e-3", 100_000, "--dim 3 --pressure 1e-3", 20),
    Job("Discs, P = 1e-2", 1_000_000, "--pressure 1e-2", 20, most_seconds=3),
    Job("Discs, P = 1e-2", 10_000_000, "--pressure 1e-2", 90),
    Job(
        "Glass beads, drained to 20%",
        1_000_000,
        BEADS,
        85,
        path="--friction 0.5 --axial 0.2 --hold lateral --step 0.02",
    ),
]


def timed(command: str, patience: int) -> tuple[dict[str, Any], float]:
    started = time.perf_counter()
    try:
        done = subprocess.run([*command.split(), "--json", "--quiet"], capture_output=True, text=True, timeout=patience)
    except subprocess.TimeoutExpired:
        return {"error": f"unfinished after {patience} s"}, patience
    return json.loads(done.stdout), time.perf_counter() - started


def run(job: Job, grains: int, engine: str) -> tuple[dict[str, Any], float]:
    if job.flags == GLASS:
        draw_sand(Path("sand.csv"), grains)
    count = "" if job.flags == GLASS else f"-n {grains}"
    report, seconds = timed(f"./grainpack pack {count} {job.flags} {engine} --format npz --force", job.patience)
    if job.path and "error" not in report:
        return timed(f"./grainpack deform {report['file']} -o end.npz {job.path} {engine}", job.patience)
    return report, seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grainpack", type=Path)
    parser.add_argument("--adapter", default="0", help="as in `grainpack devices`")
    parser.add_argument("--shrink", type=int, default=1, help="divides every number of grains, and drops the targets")
    options = parser.parse_args()
    binary = options.grainpack.resolve()
    has_failed = False
    adapter = "no adapter"
    print("| Job | Grains | Steps | Time |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("grainpack").symlink_to(binary)
        for job in JOBS:
            grains = max(job.grains // options.shrink, job.fewest_grains)
            report, seconds = run(job, grains, f"--backend gpu --adapter {options.adapter}")
            is_late = options.shrink == 1 and seconds > (job.most_seconds or job.patience)
            outcome = report.get("error") or f"{seconds:.1f} s{f', MISSED {job.most_seconds} s' * is_late}"
            print(f"| {job.name} | {grains:,} | {report.get('steps', 0):,} | {outcome} |", flush=True)
            adapter = report.get("adapter") or adapter
            has_failed |= is_late or "error" in report
    print(f"\n{subprocess.check_output([binary, '--version'], text=True).strip()} on {adapter}")
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
