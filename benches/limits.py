"""Checks every command under caps on its memory, and on skewed packings.

Usage: python benches/limits.py GRAINPACK [caps] [shapes]

It needs Linux and NumPy, and exits 1 if a target is missed. The cgroup is a mock in the command's own mount namespace:
it tells the limit but does not enforce it, so the peak is held against it afterwards.
"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from timing import Rows, judge, run

Floats = NDArray[np.float64]
MB = 10**6
MOCK_CGROUP = Path(__file__).resolve().parents[1] / "tests/python/mock-cgroup"
PAIRS = 3


@dataclass
class Ending:
    code: int
    seconds: float
    peak: int
    message: str


def end_of(binary: str, arguments: str, prefix: list[str] | None = None) -> Ending:
    started = time.perf_counter()
    command = [*(prefix or []), binary, *arguments.split(), "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        message = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    return Ending(os.waitstatus_to_exitcode(status), time.perf_counter() - started, 1024 * usage.ru_maxrss, message)


def capped_commands(binary: str) -> list[str]:
    for name, flags, large, small in [
        ("discs", "", "25x20", "5x5"),
        ("rough", "--dim 3 --friction 0.5 --law hertz", "10x5x5", "2x2x1"),
    ]:
        seed = run(binary, f"pack -n 2000 --pressure 1e-2 {flags}")["file"]
        run(binary, f"tile {seed} {large} -o {name}.mat")
        run(binary, f"tile {seed} {small} -o few_{name}.mat")
        run(binary, f"convert {seed} seed_{name}.mat")
    for extension in "csv", "data", "dump", "gsd", "npz", "xyz":
        run(binary, f"convert discs.mat discs.{extension}")
    Path("jobs.toml").write_text("n = 1000\npressure = 1e-2\nseed = [1, 2, 3, 4]\neig = true\nforce = true\n")
    pack = "pack --pressure 1e-2 --max-steps 210 --force --out capped"
    return [
        f"{pack} -n 5e5",
        f"{pack} -n 2e5 --dim 3",
        f"{pack} -n 3e5 --friction 0.5",
        f"{pack} -n 2e5 --dim 3 --friction 0.5 --law hertz",
        f"{pack} -n 5e4 --backend gpu",
        "pack -n 1500 --pressure 1e-2 --eig --force",
        "sweep jobs.toml",
        "relax discs.mat --pressure 1.1e-2 --max-steps 110 -o relaxed.mat --force",
        "tile seed_rough.mat 10x5x5 -o out.mat",
        "plot discs.mat --kind chains -o out.svg",
        "plot few_discs.mat --width 8000 -o out.png",
        "modes seed_discs.mat -o out.mat",
        "modes few_discs.mat --lowest 20",
        "modes few_rough.mat --dos",
        "moduli few_rough.mat",
        "moduli few_discs.mat",
        "bench -n 3e5 --backend cpu --steps 100 --patience 0 --frictional false",
        *(f"verify {name}.mat" for name in ("discs", "rough")),
        *(f"clean {name}.mat -o out.mat" for name in ("discs", "rough")),
        "analyze rough.mat --contacts out.csv --pair-correlation g.csv",
        *(f"convert discs.{extension} out.mat" for extension in ("csv", "data", "dump", "gsd", "npz", "xyz")),
    ]


def caps(binary: str) -> Rows:
    """Each cap rises from half the command's own peak until the command finishes."""
    slowest, crashes, worst_peak, worst_excess, runs = 0.0, 0, 0.0, 0.0, 0
    for command in capped_commands(binary):
        free = end_of(binary, command)
        for kind in "cgroup", "ulimit":
            # Below this, the libraries alone do not fit.
            cap = max(free.peak // 2, 40 * MB if kind == "cgroup" else 300 * MB)
            while True:
                prefix = [str(MOCK_CGROUP), str(cap)] if kind == "cgroup" else ["prlimit", f"--as={cap}"]
                ending = end_of(binary, command, prefix)
                runs += 1
                worst_peak = max(worst_peak, ending.peak / cap)
                is_refusal = ending.code == 2 and "of memory" in ending.message
                if not is_refusal:
                    break
                slowest = max(slowest, ending.seconds)
                if ending.seconds > 3 or "more than it holds" in ending.message or ending.peak > cap:
                    print(f"  {kind} {cap // MB} MB: {command}: {ending}", file=sys.stderr)
                cap = int(1.15 * cap)
            crashes += ending.code != free.code
            worst_excess = max(worst_excess, cap / free.peak if kind == "cgroup" else 0)
            print(
                f"  {command}: takes {free.peak // MB} MB; under {kind} ends with {ending.code} from {cap // MB} MB",
                file=sys.stderr,
            )
    yield f"ends other than a result or a refusal, of {runs}", crashes, "<=", 0
    yield "slowest refusal, seconds", slowest, "<=", 3
    yield "highest peak over its cap", worst_peak, "<=", 1
    print(f"smallest cgroup that is accepted, over the peak: at most {worst_excess:.2f}")


def lattice(widths: list[float]) -> tuple[Floats, Floats]:
    """A shaken triangular or face-centred cubic lattice of overlapping unit grains, in a box of about these sides."""
    steps = 0.98 * np.sqrt([1 / 4, 3 / 4] if len(widths) == 2 else [1 / 2] * 3)
    counts = 2 * np.round(widths / steps / 2).astype(int)
    sites = np.indices(tuple(counts)).reshape(len(widths), -1).T
    centres = (sites[sites.sum(axis=1) % 2 == 0] + 0.5) * steps
    return centres + np.random.default_rng(1).uniform(-0.003, 0.003, centres.shape), counts * steps


def save_shapes(dim: int, grains: int) -> dict[str, int]:
    """Returns the grains of each."""
    volume = grains * 0.98**dim * math.sqrt(3 / 4 if dim == 2 else 1 / 2)
    block, box = lattice([volume ** (1 / dim)] * dim)
    cluster, vast = lattice([10] * dim)[0], np.full(dim, 3e6)
    offsets = np.random.default_rng(2).uniform(0, 2.9e6, (grains // len(cluster), 1, dim))
    # The giant takes the place of the grains that it would swallow.
    giant = min(100, box[0] / 2) / 2
    outside = block[np.linalg.norm(block - box / 2, axis=1) > giant + 0.48]
    shapes = {
        "usual": (block, box),
        "corner": (block, vast),
        "clusters": ((offsets + cluster).reshape(-1, dim), vast),
        "giant": (np.vstack([outside, box / 2]), box),
        "thin": lattice([volume / 3 ** (dim - 1)] + [3] * (dim - 1)),
    }
    for name, (centres, sides) in shapes.items():
        radii = np.append(np.full(len(centres) - 1, 0.5), giant if name == "giant" else 0.5)
        np.savez(name, positions=centres, radii=radii, box=sides, periodic=True)
    return {name: len(centres) for name, (centres, _) in shapes.items()}


def shapes(binary: str) -> Rows:
    """Time and memory a grain, over those of the same lattice in its own box."""
    relax = "relax FILE -o out.npz --force --protocol verlet --max-steps"
    for command, grains in [
        ("verify FILE", 10**6),
        ("analyze FILE --contacts out.csv --pair-correlation g.csv --reach 1.4", 10**6),
        ("clean FILE -o out.mat", 10**6),
        ("convert FILE out.vtk", 10**6),
        ("plot FILE -o out.png", 10**6),
        ("tile FILE 2x1 -o out.npz", 10**6),
        ("modes FILE --matrices out.mat", 10**5),
        (f"{relax} 100 --backend cpu", 10**6),
        (f"{relax} 20 --backend gpu", 2 * 10**5),
    ]:
        for dim in 2, 3:
            # A child's peak counts from that of its parent, which must therefore stay small.
            with ProcessPoolExecutor(1) as helper:
                counts = helper.submit(save_shapes, dim, grains).result()
            ends: dict[str, list[Ending]] = {name: [] for name in counts}
            for name in list(counts) * PAIRS:
                ends[name].append(end_of(binary, command.replace("FILE", f"{name}.npz")))
                assert ends[name][-1].code in (0, 3), ends[name][-1]
            for figure in "seconds", "peak":
                cost = {name: [getattr(end, figure) / counts[name] for end in ends[name]] for name in counts}
                usual = cost.pop("usual")
                ratios = {name: statistics.median(np.divide(own, usual)) for name, own in cost.items()}
                listed = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
                yield f"{command}, {dim}D, {figure} ({listed})", max(ratios.values()), "<=", 2

    for grains in 2 * 10**4, 2 * 10**5:
        pile = np.vstack([np.random.default_rng(3).uniform(1, 1.1, (grains, 2)), [[9e3, 9e3]]])
        np.savez("pile", positions=pile, radii=0.5, box=[1e4, 1e4])
        ending = end_of(binary, "analyze pile.npz")
        yield f"refusal of a pile of {grains}, seconds", ending.seconds if ending.code == 2 else math.inf, "<=", 3


def main(binary: str, *chosen: str) -> int:
    binary = str(Path(binary).resolve())
    checks = {check.__name__: check for check in (caps, shapes)}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        return judge(row for key in chosen or checks for row in checks[key](binary))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
