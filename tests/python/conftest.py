"""Runs the built command as a user's script would."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("GRAINPACK", ROOT / "target/debug/grainpack"))
DATA = Path(os.environ.get("GRAINPACK_REFERENCE_DATA", "")).resolve()
WITH_COMMAND = {"PATH": f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"}

each_engine = pytest.mark.parametrize("backend", ["cpu", "gpu"])
needs_data = pytest.mark.skipif(
    "GRAINPACK_REFERENCE_DATA" not in os.environ, reason="ignored: GRAINPACK_REFERENCE_DATA is not set"
)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, code=0, env=None, **options):
    """The JSON of a command that must exit with `code`, with its stderr. A str is split; a Path stays whole."""
    words = [word for given in arguments for word in (given.split() if isinstance(given, str) else [str(given)])]
    done = subprocess.run(
        [BINARY, *words, "--json"], capture_output=True, text=True, env=os.environ | (env or {}), **options
    )
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout) | {"stderr": done.stderr}


def start(flags, **options):
    command = [BINARY, *flags.split(), "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


def octave(code, env=WITH_COMMAND):
    command = [shutil.which("octave-cli"), "--norc", "--quiet", "--path", ROOT / "assets/matlab", "--eval", code]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write_table(path, positions, radii, box):
    sides = " ".join(f"L{axis}={float(side)!r}" for axis, side in zip("xyz", box, strict=False))
    header = f"{sides} stiffness=1\n{' '.join('xyz'[: len(box)])} radius"
    np.savetxt(path, np.column_stack([positions, np.broadcast_to(radii, len(positions))]), header=header)


def lattice(dim, cells, spacing):
    """The centres and the box of a triangular or face-centred cubic lattice."""
    basis = [[0, 0], [0.5, 0.5]] if dim == 2 else [[0, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]]
    cell = spacing * np.sqrt([1, 3] if dim == 2 else [2, 2, 2])
    corners = np.indices([cells] * dim).reshape(dim, -1).T
    return (corners[:, None] + np.array(basis)).reshape(-1, dim) * cell, cells * cell
