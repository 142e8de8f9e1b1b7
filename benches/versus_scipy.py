"""Times `grainpack modes` against SciPy on the same matrices, in alternating pairs.

Usage: python benches/versus_scipy.py GRAINPACK DENSE_PACKING SPARSE_PACKING...

Our time is the whole command, reading and assembly included; SciPy's is the solver call alone.
"""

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

PAIRS = 3
LOWEST = 50
DENSE_TARGET = 1.2
SPARSE_TARGET = 1.0


def modes(binary: str, *arguments: str) -> Any:
    done = subprocess.run([binary, "modes", *arguments, "--json"], capture_output=True, text=True, check=True)
    return json.loads(done.stdout)


def dynamical_matrix(binary: str, packing: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "matrices.mat")
        modes(binary, packing, "--matrices", path)
        file = scipy.io.loadmat(path)
    weights = file["matM"].power(-0.5)
    return (weights @ file["matH"] @ weights).tocsc()


def compare(name: str, ours: Callable[[], Any], theirs: Callable[[], Any], target: float) -> bool:
    pairs = []
    for _ in range(PAIRS):
        start = time.perf_counter()
        found = ours()["omega_squared"]
        middle = time.perf_counter()
        expected = np.sort(theirs()[0])
        pairs.append((middle - start, time.perf_counter() - middle))
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8 * expected.max())
    ratio = statistics.median(own / other for own, other in pairs)
    times = ", ".join(f"{own:.1f} s / {other:.1f} s" for own, other in pairs)
    print(f"{name}: ratio {ratio:.2f}, target {target} ({times})", flush=True)
    return ratio <= target


def main(binary: str, dense_packing: str, *sparse_packings: str) -> int:
    dense = dynamical_matrix(binary, dense_packing).toarray()
    ours, theirs = partial(modes, binary, dense_packing), partial(scipy.linalg.eigh, dense)
    met = [compare(f"all {len(dense)} modes", ours, theirs, DENSE_TARGET)]
    for packing in sparse_packings:
        matrix = dynamical_matrix(binary, packing)
        shift = -1e-8 * matrix.diagonal().max()
        ours = partial(modes, binary, packing, "--lowest", str(LOWEST))
        theirs = partial(scipy.sparse.linalg.eigsh, matrix, LOWEST, sigma=shift, tol=1e-9)
        met.append(compare(f"lowest {LOWEST} of {matrix.shape[0]}", ours, theirs, SPARSE_TARGET))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
