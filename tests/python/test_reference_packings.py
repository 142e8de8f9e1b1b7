"""Packings that MATLAB wrote for the GranMA project, against values computed from their coordinates elsewhere."""

import numpy as np
import pytest
from conftest import DATA, needs_data, run
from pytest import approx
from scipy.io import loadmat

pytestmark = needs_data

# N, P, residual, contacts, fabric_xx, fabric_xy; survivors if periodic, with walls, and with walls and a gap of 1e-3.
EXPECTED = {
    "bi2d_n100_p1e-3": (100, 9.1189418e-4, 1.5e-8, 192, 0.497695, 0.015357, 94, 92, 95),
    "bi2d_n400_p1e-2": (400, 9.1457827e-3, 4.9e-9, 853, 0.500435, -0.003849, 390, 388, 388),
    "bi2d_n1600_p1e-2_tiled2x2": (1600, 9.1457827e-3, 4.9e-9, 3412, 0.500435, -0.003849, 1560, 1556, 1556),
    "bi2d_n400_p5e-2_square": (400, 0.11289042, 1.6e-10, 1067, 0.501094, -0.002688, 400, 400, 400),
    "poly2d_n400_p1e-3": (400, 7.0935583e-4, 4.0e-8, 775, 0.504653, -0.003571, 377, 364, 365),
    "lattice2d_n900": (900, 0.34641016, 5e-14, 2700, 0.5, 0, 900, 900, 900),
    "walls2d_n5000_p1e-3": (5000, 8.1798765e-4, 2.6e-8, 9799, 0.490304, 0.001338, 4761, 4805, 4809),
    "tiny2d_n14_unbalanced": (14, 0.16464181, 1.5, 37, 0.502364, -0.011751, 14, 14, 14),
    "unitbox2d_n30_outside": (30, 4.7491998e-5, 1.4e-8, 53, 0.551819, -0.005888, 27, 27, 27),
    "bi3d_n1000_p1e-3": (1000, 1.1409551e-3, 1.2e-8, 3050, 0.332119, -0.002362, 975, 954, 955),
    "bi3d_n306_p1e-1": (306, 0.13837417, 4.0e-10, 1459, 0.334786, -0.000636, 306, 306, 306),
    "walls3d_n1000_narrow": (1000, 0.13854069, 6.5e-11, 4715, 0.331972, -0.000575, 1000, 1000, 1000),
}


def granma(name):
    return DATA / "granma" / f"{name}.mat"


@pytest.mark.parametrize("name", EXPECTED)
def test_values(name):
    n, pressure, residual, contacts, xx, xy, *survivors = EXPECTED[name]
    path, walled = granma(name), name.startswith("walls")
    report = run("analyze", path, "--walls x" * walled)
    assert (report["n"], report["contacts"]) == (n, contacts)
    assert "above 1" in report["stderr"] if report["packing_fraction"] > 1 else report["stderr"] == ""
    assert report["pressure"] == approx(pressure, rel=1e-7)
    assert report["force_residual"] == approx(residual, rel=0.04, abs=2e-14)
    assert (report["fabric_xx"], report["fabric_xy"]) == approx((xx, xy), abs=1e-6)
    cleaned = [run("clean", path, flags) for flags in ("", "--walls x", "--walls x --gap 1e-3")]
    assert [report["n_backbone"] for report in cleaned] == survivors
    assert ("`--walls x`" in cleaned[0]["stderr"]) == walled
    run("verify", path, "--walls x" * walled, code=0 if residual < 1e-8 else 3)


def test_refusals():
    error = run("analyze", granma("bad_3d_missing_lz"), code=2)["error"]
    assert "Lz" in error and "--box" in error
    assert run("analyze", granma("bad_3d_missing_lz"), "--box 10.08,12.3012,10")["n"] == 1008
    error = run("analyze", granma("bad_2d_matrix_positions"), code=2)["error"]
    assert "x is 10x10" in error and "Dn is 1x100" in error
    error = run("analyze", granma("extra_v73_outdata"), code=2)["error"]
    assert "no packing" in error


def test_our_tiling_is_matlabs():
    run("tile", granma("bi2d_n400_p1e-2"), "2x2 -o tiled.npz")
    ours, theirs = np.load("tiled.npz"), loadmat(granma("bi2d_n1600_p1e-2_tiled2x2"), simplify_cells=True)
    assert ours["box"] == approx([theirs["Lx"], theirs["Ly"]], rel=1e-15)
    apart = ours["positions"] - np.stack([theirs["x"], theirs["y"]], axis=1)
    assert abs(apart - ours["box"] * np.rint(apart / ours["box"])).max() < 1e-13
    assert (2 * ours["radii"] == theirs["Dn"]).all()


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_relax_finishes_a_walled_packing(backend):
    run("relax", granma("walls3d_n1000_narrow"), f"--walls x --tol 1e-11 -o finer.mat --backend {backend}")
    report = run("verify finer.mat")
    assert report["force_residual"] <= 1e-11 and report["pressure"] == approx(0.13854069, rel=1e-7)
