"""Runs the built command as a user's script would."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("GRAINPACK", ROOT / "target/debug/grainpack"))


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, code=0, env=None):
    """The JSON of a command that must exit with `code`, with its stderr. A str is split; a Path stays whole."""
    words = [word for given in arguments for word in (given.split() if isinstance(given, str) else [str(given)])]
    done = subprocess.run([BINARY, *words, "--json"], capture_output=True, text=True, env=os.environ | (env or {}))
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout) | {"stderr": done.stderr}


def octave(code):
    done = subprocess.run(["octave-cli", "--norc", "--quiet", "--eval", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
