"""Frictional packings are in static equilibrium, and GranE's sidecar describes them."""

from pathlib import Path

import numpy as np
import pytest
from audit import audit, recompute
from conftest import octave, run, write_table
from pytest import approx
from scipy.io import loadmat


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.parametrize(
    "flags",
    [
        "--friction 0.01",
        "--friction 10 --dim 3",
        "--friction 0.1 --law hertz --dim 3",
        "--friction --law hertz --mindlin --kt-ratio 0.8",
        "--friction 0.3 --law harmonic --gamma-normal 1 --gamma-tangential 1 --mass-by-volume",
    ],
)
def test_forces_and_torques_balance(backend, flags):
    report = run(f"pack -n 32 --pressure 0.01 --backend {backend} {flags}")
    assert report["file"].endswith("_Friction.mat")
    assert audit(report).tangential.any()


def test_no_friction_is_frictionless_in_every_respect():
    plain, zero = run("pack --out plain"), run("pack --friction 0 --out zero")
    assert Path(plain["file"]).read_bytes() == Path(zero["file"]).read_bytes()


@pytest.mark.parametrize("flag", ["--kt-ratio 1", "--gamma-normal 2", "--gamma-tangential 2", "--friction 0.4"])
def test_each_setting_reaches_the_run(flag):
    common = "pack -n 50 --pressure 0.01 --force" + ("" if "friction" in flag else " --friction")
    other = run(common, flag)
    audit(other)
    assert run("pack -n 50 --pressure 0.01 --force --friction")["packing_fraction"] != other["packing_fraction"]


# Mixtures in 2D and equal spheres in 3D, against LAMMPS's gran/hooke/history at N = 512, Kt = K and p = 1e-4.
@pytest.mark.parametrize(
    ("flags", "mu", "fraction", "coordination"),
    [("--dim 2", 0.1, 0.822, 3.70), ("--dim 2", 0.5, 0.799, 3.20), ("--dim 3 --size-ratio 1", 0.5, 0.572, 4.39)],
)
def test_friction_loosens_the_packing(flags, mu, fraction, coordination):
    grains = f"pack -n 512 --virial-pressure 1e-4 --stiffness 1 --kt-ratio 1 --friction {mu} {flags}"
    reports = [run(grains, f"--seed {seed}") for seed in range(1, 5)]
    # Each LAMMPS value is one packing, which scatters by 0.005, and a mean of four scatters by half as much.
    assert np.mean([report["packing_fraction"] for report in reports]) == approx(fraction, abs=0.015)
    assert np.mean([report["z_backbone"] for report in reports]) == approx(coordination, abs=0.1)


@pytest.mark.parametrize("dim", [2, 3])
def test_the_sidecar_holds_the_same_forces(dim):
    command = f"pack -n 60 --dim {dim} --pressure 0.02 --diameter 2 --mass 3 --friction 0.4 --gamma-normal 0.1"
    found = audit(run(command))
    report = run(command, "--save-friction-state")
    assert report["skipped"]
    path = report["file"].replace(".mat", "_FricState.mat")
    state = loadmat(path, simplify_cells=True)["fricState"]
    pairs = np.nonzero(np.triu(found.touching))
    assert (state["vecContactNN"] == pairs[0] + 1).all() and (state["vecContactMM"] == pairs[1] + 1).all()
    assert state["vecFn"] == approx(-found.force[pairs], abs=1e-10)
    assert state["vecOverlap"] == approx((found.reach - found.distance)[pairs], abs=1e-12)
    assert state["vecInertia"] == approx(3 * found.radius**2 * {2: 0.5, 3: 0.4}[dim])
    assert [state[name] for name in ("Kt", "mu", "gammaNormal", "N", "boxLx")] == approx(
        [100 / 3, 0.4, 0.1, 60, found.box[0]]
    )
    if dim == 2:
        tangent = np.stack([state["vecUnitTanX"], state["vecUnitTanY"]], axis=1)
        assert tangent == approx(found.normal[pairs][:, ::-1] * [1, -1])
        assert state["vecFt"][:, None] * tangent == approx(found.tangential[pairs], abs=1e-10)
        assert state["matDispTan"].toarray()[pairs] == approx(-state["vecFt"] / state["Kt"])
        assert octave(f"load('{path}'); disp(issparse(fricState.matDispTan))").strip() == "1"
    else:
        assert (state["matFt"] == found.tangential[pairs]).all() and state["boxLz"] == found.box[2]


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.parametrize(("dim", "side"), [(2, 4.0), (3, 2.3)])
def test_grains_that_have_sunk_into_each_other_settle(backend, dim, side):
    write_table("crowd.txt", np.random.default_rng(1).random((100, dim)) * side, 0.5, [side] * dim)
    run(f"relax crowd.txt --friction 0.5 --backend {backend} --max-steps 40000 -o settled.mat")
    assert recompute("settled.mat").residual < 1e-5


def test_the_inertial_number_sets_the_rate_and_is_recorded():
    def squeezed(flags):
        """The logarithmic strain of the gas in 1,000 steps."""
        run("pack -n 64 --friction --pressure 1e-4 --thermo 1000 --max-steps 2000 --force", flags, code=3)
        fractions = np.genfromtxt(next(Path().rglob("*_thermo.csv")), delimiter=",", names=True)["packing_fraction"]
        return np.log(fractions[2] / fractions[1])

    assert squeezed("") / squeezed("--inertial-number 0.0025") == approx(4, rel=0.02)
    command = "pack -n 32 --friction --pressure 0.01 --out made"
    assert "inertial_number: 0.01" in audit(run(command)).file["strConfig"]
    assert run(command, "--inertial-number 0.01")["skipped"]
    assert "inertial_number" in run(command, "--inertial-number 0.02", code=2)["error"].replace("-", "_")
    assert "--inertial-number" in run(command, "--inertial-number 0", code=2)["error"]
