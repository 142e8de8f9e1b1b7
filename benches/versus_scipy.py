"""Times `grainpack modes` and `waves` against SciPy on the same matrices, in alternating pairs.

Our time is the whole command, reading and assembly included; SciPy's is the solver call alone.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.linalg
import scipy.sparse.linalg

LOWEST = 50
DENSE_TARGET = 1.2
SPARSE_TARGET = 1.0
# From so many freedoms on in 3D, where a factor is dear.
LARGE_ORDER, LARGE_TARGET = 50_000, 0.1
CHANNEL_TARGET = 1 / 3
OMEGA, DAMPING = 0.5, 1.0


def run(binary: str, *arguments: str) -> Any:
    done = subprocess.run([binary, *arguments, "--json"], capture_output=True, text=True, check=True)
    return json.loads(done.stdout)


def matrices(binary: str, packing: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "matrices.mat")
        run(binary, "modes", packing, "--matrices", path, "--damping", str(DAMPING))
        return scipy.io.loadmat(path)


def dynamical_matrix(file: Any) -> Any:
    weights = file["matM"].power(-0.5)
    return (weights @ file["matH"] @ weights).tocsc()


def compare(name: str, ours: Callable[[], Any], theirs: Callable[[], Any], target: float, count: int) -> bool:
    pairs = []
    for _ in range(count):
        start = time.perf_counter()
        found = ours()
        middle = time.perf_counter()
        expected = theirs()
        pairs.append((middle - start, time.perf_counter() - middle))
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8 * abs(expected).max())
    ratio = statistics.median(own / other for own, other in pairs)
    times = ", ".join(f"{own:.1f} s / {other:.1f} s" for own, other in pairs)
    print(f"{name}: ratio {ratio:.3f}, target {target:.2f} ({times})", flush=True)
    return ratio <= target


def eigenvalues(binary: str, *arguments: str) -> Any:
    return run(binary, "modes", *arguments)["omega_squared"]


def dense(binary: str, packing: str, pairs: int) -> bool:
    matrix = dynamical_matrix(matrices(binary, packing)).toarray()
    ours = partial(eigenvalues, binary, packing)
    return compare(f"all {len(matrix)} modes", ours, lambda: scipy.linalg.eigh(matrix)[0], DENSE_TARGET, pairs)


def sparse(binary: str, packing: str, pairs: int) -> bool:
    file = matrices(binary, packing)
    matrix = dynamical_matrix(file)
    theirs = partial(scipy.sparse.linalg.eigsh, matrix, LOWEST, sigma=-1e-8 * matrix.diagonal().max(), tol=1e-9)
    is_large = matrix.shape[0] >= LARGE_ORDER and file["scalFreedomsPerGrain"] == 3
    ours, target = (
        partial(eigenvalues, binary, packing, f"--lowest={LOWEST}"),
        LARGE_TARGET if is_large else SPARSE_TARGET,
    )
    return compare(f"lowest {LOWEST} of {matrix.shape[0]}", ours, lambda: np.sort(theirs()[0]), target, pairs)


def channel(binary: str, packing: str, pairs: int) -> bool:
    """For frictionless spheres. Those that touch across the x faces are all driven or held, or moved as we find."""
    file, grains = matrices(binary, packing), scipy.io.loadmat(packing)
    x, length = np.repeat(grains["vecPosX"], 3), grains["scalBoxWidthX"].item()
    inner = (x > 2) & (x < length - 2)
    inertia = file["matM"].diagonal() * OMEGA**2 * (2j * np.clip(4 * x / length - 3, 0, 1) ** 2 - 1)
    system = (file["matH"] + 1j * OMEGA * file["matGamma"] + scipy.sparse.diags(inertia)).tocsr()[inner]
    matrix, coupling = system[:, inner].tocsc(), system[:, ~inner]
    with tempfile.TemporaryDirectory() as folder:
        path, fields = str(Path(folder) / "waves.mat"), []

        def ours() -> Any:
            run(binary, "waves", packing, f"--omega={OMEGA}", f"--damping={DAMPING}", "-o", path)
            fields.append(scipy.io.loadmat(path)["matDisplacements"].ravel())
            return fields[-1][inner]

        def theirs() -> Any:
            return scipy.sparse.linalg.splu(matrix).solve(-coupling @ fields[-1][~inner])

        return compare(f"a channel of {len(x) // 3} spheres", ours, theirs, CHANNEL_TARGET, pairs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grainpack")
    parser.add_argument("--pairs", type=int, default=3)
    for bench in dense, sparse, channel:
        parser.add_argument(f"--{bench.__name__}", nargs="+", default=[], metavar="PACKING")
    options = parser.parse_args()
    jobs = [(bench, packing) for bench in (dense, sparse, channel) for packing in getattr(options, bench.__name__)]
    met = [bench(options.grainpack, packing, options.pairs) for bench, packing in jobs]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
