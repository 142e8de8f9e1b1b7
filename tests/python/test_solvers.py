"""The solvers without a factor, on both engines: against closed forms, the direct solvers and other codes."""

import json
import re
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from conftest import DATA, ROOT, each_engine, needs_data, run, start, write_table
from pytest import approx
from test_vibration import SPACING, lattice_spectrum


def iterative(command, backend, *arguments):
    report = run(command, *arguments, "--method iterative --backend", backend)
    assert (report.get("solver", "iterative"), report["backend"]) == ("iterative", backend)
    return report


def assert_agree(backend, *source, lowest=6):
    direct, found = run("moduli", *source, "--method direct"), iterative("moduli", backend, *source)
    scale = max(value for value in direct["c_affine"].values())
    assert direct["solver"] == "sparse" and found["stable"] == direct["stable"]
    assert found["c"] == approx(direct["c"], abs=1e-8 * scale)
    # Zero modes alone would give no scale.
    lowest += run("modes", *source, f"--lowest {lowest} --method direct")["n_zero"]
    direct = run("modes", *source, f"--lowest {lowest} --method direct")
    if direct["solver"] == "sparse":
        found = iterative("modes", backend, *source, f"--lowest {lowest}")
        assert (found["n_zero"], found["n_negative"]) == (direct["n_zero"], direct["n_negative"])
        scale = max(np.abs(direct["omega_squared"]))
        assert found["omega_squared"] == approx(direct["omega_squared"], abs=1e-6 * scale + 1e-12)
        assert max(found["residuals"]) <= 1e-9


@each_engine
@pytest.mark.parametrize(("dim", "cells"), [(2, 12), (3, 5)])
def test_lattices_with_their_repeated_modes(backend, dim, cells):
    t = (1 - SPACING) / SPACING
    expected = lattice_spectrum(dim, cells, t)
    modes = iterative("modes", backend, "lattice.txt --lowest 40")
    assert modes["omega_squared"] == approx(expected[:40], abs=1e-10) and modes["n_zero"] == dim
    stiffest = 3**0.5 / 4 * (3 - t) if dim == 2 else 2**0.5 * (1 - t) / SPACING
    assert iterative("moduli", backend, "lattice.txt")["c"]["xxxx"] == approx(stiffest, abs=1e-10)


@each_engine
@pytest.mark.parametrize(
    "flags",
    [
        "-n 400 --pressure 1e-4",
        "-n 200 --dim 3 --pressure 1e-2 --walls x",
        "-n 150 --pressure 1e-2 --friction 0.3",
        "-n 80 --dim 3 --friction 0.3 --youngs-modulus 70e9 --poisson-ratio 0.2 --density 2500 --diameter 1e-3 "
        "--virial-pressure 1e7",
    ],
)
def test_packings(backend, flags):
    assert_agree(backend, Path(run("pack", flags)["file"]))


@each_engine
def test_negative_modes_and_saddles(backend):
    write_table("gas.txt", np.random.default_rng(4).random((400, 2)) * 17, 0.5, [17, 17])
    found = iterative("modes", backend, "gas.txt --lowest 12")
    assert found["omega_squared"] == approx(run("modes gas.txt")["omega_squared"][:12], abs=1e-8)
    # A squeezed square lattice buckles, though no strain pushes it to.
    write_table("square.txt", np.indices((12, 12)).reshape(2, -1).T * 0.95, 0.5, [11.4, 11.4])
    saddle = iterative("moduli", backend, "square.txt")
    assert not saddle["stable"] and saddle["bulk"] == approx(0.5)


@each_engine
def test_a_tiling_has_the_tensor_of_its_cell(backend):
    cell = run("pack -n 128 --dim 3 --pressure 1e-2 --shear-stabilized")["file"]
    run("tile", cell, "3x2x2 -o tiled.mat")
    expected = run("moduli", cell, "--method direct")["c"]
    assert iterative("moduli", backend, "tiled.mat")["c"] == approx(expected, abs=1e-7 * expected["xxxx"])


def test_both_engines_count_the_same_states():
    file = run("pack -n 300 --pressure 1e-2")["file"]
    on_cpu, on_gpu = (iterative("modes", backend, file, "--dos")["dos"]["density"] for backend in ("cpu", "gpu"))
    assert on_gpu == approx(on_cpu, abs=1e-4 * max(on_cpu))


def test_the_method_follows_the_size_whatever_the_threads():
    cell = run("pack -n 500 --dim 3 --pressure 1e-2")["file"]
    run("tile", cell, "2x2x2 -o tiled.mat")
    one, two = (run(f"moduli tiled.mat --threads {threads}") for threads in (1, 2))
    assert one["solver"] == "iterative" and one["c"] == approx(two["c"], abs=1e-10)
    assert run("moduli", run("pack -n 500 --pressure 1e-3")["file"])["solver"] == "sparse"
    assert "--method iterative" in run("moduli tiled.mat --method direct --backend gpu", code=2)["error"]


def test_a_long_solve_shows_its_progress_and_stops_at_ctrl_c():
    run("tile", run("pack -n 500 --dim 3 --pressure 1e-3")["file"], "4x4x4 -o tiled.mat")
    # A shell's background jobs inherit an ignored SIGINT.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with start("modes tiled.mat --lowest 50 --threads 1 -o modes.mat", preexec_fn=heed) as process:
        assert re.fullmatch(r"modes +\d+%\n", process.stderr.readline())
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT and not Path("modes.mat").exists()


@needs_data
@each_engine
def test_the_moduli_of_jax_md(backend):
    for name, expected in json.loads((DATA / "moduli/expected.json").read_text()).items():
        box = ",".join(map(repr, expected["box"]))
        report = iterative("moduli", backend, DATA / "moduli" / name, f"--box {box} --law harmonic --stiffness 1")
        assert report["c"] == approx(expected["c"], abs=1e-8), name


@needs_data
@each_engine
@pytest.mark.parametrize(
    "name",
    [
        "bi2d_n100_p1e-3",
        "bi2d_n1600_p1e-2_tiled2x2",
        "bi2d_n400_p1e-2",
        "bi2d_n400_p5e-2_square",
        "bi3d_n1000_p1e-3",
        "bi3d_n306_p1e-1",
        "lattice2d_n900",
        "poly2d_n400_p1e-3",
        "walls2d_n5000_p1e-3",
        "walls3d_n1000_narrow",
    ],
)
def test_granmas_packings(backend, name):
    assert_agree(backend, DATA / f"granma/{name}.mat", "--unstressed", "--walls x" if "walls" in name else "")


@pytest.mark.parametrize("seed", [1, 2])
def test_rolling_grains_of_a_sand_make_no_saddle(seed):
    glass = "--youngs-modulus 70e9 --poisson-ratio 0.22 --density 2500 --friction 0.2 --virial-pressure 1e6"
    file = run(f"pack -n 300 --dim 3 --seed {seed} --sieve", ROOT / "assets/glass.csv", glass)["file"]
    modes = run("modes", file)
    assert modes["n_zero"] > 3 and modes["n_negative"] == 0
    assert run("moduli", file)["stable"] and iterative("moduli", "cpu", file)["stable"]


def test_grains_that_float_in_a_sand_leave_its_moduli_alone():
    glass = "--youngs-modulus 70e9 --poisson-ratio 0.22 --density 2500 --friction 0.3 --virial-pressure 1e6"
    for seed in 1, 5, 11, 12:
        file = run(f"pack -n 300 --dim 3 --seed {seed} --sieve", ROOT / "assets/glass.csv", glass)["file"]
        whole, loaded = run("moduli", file), run("moduli", file, "--min-force 1e-7")
        assert whole["c"] == approx(loaded["c"], abs=3e-3 * loaded["bulk"])
