"""What the command can do, Python can."""

import json
import pickle
import re
from inspect import signature
from pathlib import Path

import grainpack
import numpy as np
import pytest
from grainpack import InputError, Packing
from grainpack._settings import Settings
from pytest import approx
from scipy.io import loadmat

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.filterwarnings("ignore:frictional contacts")


@pytest.fixture(scope="module")
def packing():
    return grainpack.pack(60, pressure=0.01)


@pytest.fixture(scope="module")
def rough():
    return grainpack.pack(40, virial_pressure=0.3, law="hertz", friction=0.4, kt_ratio=0.7, mass=2, walls="x")


def test_a_packing_tells_its_model_and_is_made_again_from_it(rough):
    assert (rough.kt_ratio, rough.tangential_stiffness, rough.mindlin) == (approx(0.7), approx(70), False)
    assert (rough.mass, rough.mass_by_volume, rough.walls, rough.target) == (2, False, "x", {"virial_pressure": 0.3})
    again = Packing(**json.loads(json.dumps(rough.to_dict())))
    assert (again.springs.forces == rough.springs.forces).all() and grainpack.verify(again).converged
    assert not grainpack.verify(rough.replace(springs=None)).converged


def test_replace_changes_what_it_is_told(rough):
    heavier = rough.replace(masses=np.arange(1, 41))
    assert (heavier.mass, heavier.masses[-1], heavier.target) == (None, 40, rough.target)
    assert heavier.replace(mass=3).masses[-1] == rough.replace(density=5).replace(mass=3).masses[-1] == 3
    smooth, stiff = rough.replace(friction=0), rough.replace(youngs_modulus=150, poisson_ratio=0.5)
    assert (smooth.kt_ratio, len(smooth.springs.pairs), smooth.target) == (None, 0, None)
    assert (stiff.stiffness, stiff.mindlin, stiff.walls) == (approx(100), True, "x")
    for changes, cause in [
        ({"law": "hooke"}, "stiffness"),
        ({"radius": 1}, "radius cannot"),
        ({"positions": rough.positions[:9], "radii": 0.5}, "springs"),
        ({"springs": ([[0, 40]], [[0, 1]])}, "two of the 40"),
        ({"springs": ([[0, 1], [1, 0]], [[0, 1], [0, 1]])}, "once"),
        ({"springs": ([[0, 1]], [[0, 1, 2]])}, "forces of springs"),
        ({"springs": rough.springs, "friction": 0}, "no friction"),
    ]:
        with pytest.raises(InputError, match=cause):
            rough.replace(**changes)


def test_every_key_of_a_configuration_has_a_type_and_files_give_keywords():
    Path("a.ron").write_text('(n: 30, law: hertz, friction: true, pressure: 0.01, walls: "y", out: "made")')
    made = grainpack.pack(**grainpack.read_config("a.ron") | {"seed": 4})
    assert (made.friction, made.walls, made.run.file) == (0.5, "y", "made/2D_N30_P0.01_Width5_Seed4_Hertz_Friction.mat")
    keys = re.findall(r"^    (\w+):", loadmat(made.run.file)["strConfig"][0], re.MULTILINE)
    # These are stored only when they are set.
    keys += ["void_ratio", "sieve_columns", "sieve_kind", "sieve_unit", "smallest", "largest"]
    keys += ["rolling_friction", "twisting_friction", "rolling_ratio", "twisting_ratio", "wall_friction", "restitution"]
    keys += ["tube_diameter", "gravity", "materials", "pairs", "exponent", "size_exponent", "swap_rounds"]
    assert {*keys, "progress", "settings"} == {*Settings.__annotations__, *signature(grainpack.pack).parameters}


def test_distributions(packing):
    forces, found = grainpack.contacts(packing).normal_forces, grainpack.force_distribution(packing, 10)
    assert found.values == approx(
        np.histogram(forces / forces.mean(), 10, (0, forces.max() / forces.mean()), density=True)[0]
    )
    apart = packing.positions[:, None] - packing.positions
    distances = np.linalg.norm(apart - packing.box * np.rint(apart / packing.box), axis=2)[np.triu_indices(60, 1)]
    counts, edges = np.histogram(distances, 12, (0, 3))
    ideal = len(distances) * np.pi * np.diff(edges**2) / packing.box.prod()
    assert grainpack.pair_correlation(packing, 12, reach=3).values == approx(counts / ideal)
    assert grainpack.analyze(packing).n_outside_backbone == (~grainpack.clean_rats(packing).keep).sum()


def test_damped_modes_and_both_names_of_the_dashpots(rough):
    matrices = grainpack.matrices(rough, damping=0.3, damping_tangential=0.1, out="matrices.mat")
    found = grainpack.damped_modes(rough, 0.3, damping_tangential=0.1, vectors=True)
    rates, shapes = found.eigenvalues, found.vectors
    assert (
        abs(matrices.hessian @ shapes + matrices.damping @ shapes * rates + matrices.mass @ shapes * rates**2).max()
        < 1e-8
    )
    assert len(grainpack.modes(rough, min_contacts=0).backbone) == 40 and Path("matrices.mat").exists()


def test_the_choice_of_solver(packing, backend):
    tiled, shares = packing.tile([3, 3]), []
    found = grainpack.moduli(tiled, method="iterative", backend=backend, progress=lambda it: shares.append(it.share))
    assert (found.solver, found.backend, shares[0]) == ("iterative", backend, 0)
    slow = grainpack.complex_moduli(packing, 1e-6, [0.1, 1])
    assert slow.tensor.real[1] == approx(found.tensor, abs=1e-6) and slow.shear.imag[1] == approx(
        10 * slow.shear.imag[0]
    )
    assert grainpack.modes(tiled, 5, method="iterative", backend=backend, out="modes.csv").n_zero == 2


def test_an_exception_of_the_watcher_leaves_a_solver(packing):
    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        grainpack.modes(packing.tile([20, 20]), 50, method="iterative", progress=interrupt)


def test_a_sweep(packing):
    study = {"n": 60, "pressure": [0.01, 5], "seed": range(1, 3), "summaries": {"moduli": True}, "out": "study"}
    assert [job.problem is None for job in grainpack.sweep_jobs(study)].count(True) == 2
    assert grainpack.sweep(study, shard=(1, 4)).table is None
    with pytest.warns(grainpack.GrainpackWarning) as warned:
        swept = grainpack.sweep(study)
    assert "2 of 4 jobs failed" in str(warned[-1].message)
    assert (swept.converged, swept.skipped, swept.table["status"][-1]) == (2, 1, "refused")
    assert swept.table["bulk"][0] == approx(grainpack.moduli(packing).bulk)
    (curve,) = grainpack.plot_table(swept.table_file, "bulk.svg", x="seed", y="bulk", by=[], y_label="B").series
    assert (curve.y_label, curve.y[0]) == ("B", swept.table["bulk"][0]) and Path("bulk.svg").exists()


def test_adapters():
    adapter = grainpack.adapters()[0]
    assert grainpack.pack(30, pressure=0.01, adapter=adapter.name).run.adapter == adapter.name
    assert "no adapter" in grainpack.check_adapter(99)[0]


def test_pictures_of_any_array(packing):
    heights = packing.positions[:, 1]
    picture = packing.picture(color=heights, color_label="height", arrows=packing.positions - 4, x_range=(0, 5))
    assert (picture.series[0].y == heights).all() and picture.png != packing.picture(color=heights).png
    (curve,) = packing.picture(kind="pair_correlation", bins=20, x_label="distance").series
    assert curve.x_label == "distance" and (curve.y == grainpack.pair_correlation(packing, 20).values).all()
    for options, cause in [
        ({"color": heights[1:]}, "59 values"),
        ({"arrows": heights}, "arrows"),
        ({"x_rang": 1}, "x_rang"),
    ]:
        with pytest.raises(InputError, match=cause):
            packing.picture(**options)


@pytest.mark.filterwarnings("ignore::grainpack.GrainpackWarning")
def test_results_serialise(packing, rough):
    results = [call(packing) for call in (grainpack.analyze, grainpack.clean_rats, grainpack.matrices, grainpack.modes)]
    results += [grainpack.moduli(rough), grainpack.damped_modes(packing, 1), grainpack.deform(packing, shear=1e-4)]
    results += [grainpack.waves(packing.tile([9, 1]), [2, 900], 1, keep_fields=True), packing.run, packing.summary]
    for result in results:
        text = json.dumps(result.to_dict(), allow_nan=False)
        assert json.dumps(pickle.loads(pickle.dumps(result)).to_dict()) == text
    assert results[4].to_dict()["tensor"][0][1][0][1] is None and results[5].to_dict()["eigenvalues"].keys() == {
        "re",
        "im",
    }


def test_failures_carry_their_figures(packing):
    with pytest.raises(grainpack.NotConvergedError) as caught:
        grainpack.pack(max_steps=300)
    failure = pickle.loads(pickle.dumps(caught.value))
    assert (failure.steps, failure.tolerance) == (300, 1e-8) and f"{failure.residual:.1e}".replace(
        "e-0", "e-"
    ) in failure.reason
    Path("file").touch()
    with pytest.raises(grainpack.FileError) as caught:
        packing.save("file/below.mat")
    assert caught.value.path.startswith("file") and caught.value.errno
