"""Runs LAMMPS, the independent code that the tests compare with."""

import subprocess


def lammps(script):
    done = subprocess.run(["lmp", "-log", "none"], input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout
