"""The installed Python package, against NumPy, SciPy and closed forms."""

import json
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import grainpack
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from pytest import approx
from scipy.io import loadmat

ROOT = Path(__file__).resolve().parents[2]
ROW = [[0, 0], [0.9, 0], [1.8, 0], [2.7, 0]]


@pytest.fixture(scope="module")
def packing():
    return grainpack.pack(60, pressure=0.01)


def test_it_is_installed_with_its_types():
    folder = Path(grainpack.__file__).parent
    assert ROOT not in folder.parents and (folder / "py.typed").exists() and (folder / "_native.pyi").exists()


def test_forces_from_the_arrays_balance(backend):
    packing = grainpack.pack(
        np.int64(40), dim=3, pressure=0.01, friction=0.3, aspect=np.array([1.2, 1, 1]), backend=backend
    )
    contacts, net = grainpack.contacts(packing), np.zeros((40, 3))
    first, second = contacts.pairs.T
    apart = packing.positions[second] - packing.positions[first]
    apart -= packing.box * np.rint(apart / packing.box)
    assert contacts.overlaps == approx(packing.radii[first] + packing.radii[second] - np.linalg.norm(apart, axis=1))
    forces = contacts.tangential_forces - contacts.normal_forces[:, None] * contacts.normals
    np.add.at(net, first, forces)
    np.add.at(net, second, -forces)
    assert abs(net).max() < 1e-5 * contacts.normal_forces.mean() and packing.run.backend == backend
    assert grainpack.fabric(packing) == approx(contacts.normals.T @ contacts.normals / len(first))
    assert grainpack.stress(packing) == approx(-forces.T @ apart / packing.box.prod())
    assert grainpack.verify(pickle.loads(pickle.dumps(packing))).converged


@pytest.mark.parametrize(
    "positions", [ROW, np.float32(ROW), np.array(ROW).repeat(2, axis=1)[:, ::2], np.asfortranarray(ROW)]
)
def test_any_array_will_do(positions):
    row = grainpack.Packing(positions, 0.5, (9, 9))
    assert list(grainpack.coordination(row)) == [1, 2, 2, 1]
    assert grainpack.contacts(row).points[0] == approx([0.45, 0])
    assert grainpack.clean_rats(row, min_contacts=2).removed_per_pass == [2, 2]


def test_files_are_the_commands(packing):
    saved = grainpack.pack(60, pressure=0.01, out=Path("out"))
    file, backbone = loadmat(saved.run.file, simplify_cells=True), grainpack.clean_rats(packing)
    assert (file["vecPosX"] == backbone.packing.positions[:, 0]).all() and (
        file["sFullState"]["vecKeep"] == backbone.keep
    ).all()
    assert grainpack.pack(60, pressure=0.01, out="out").run.skipped
    packing.tile([2, 1]).save("two.npz")
    assert (grainpack.load("two.npz").positions[:60] == packing.positions).all()
    with pytest.warns(grainpack.GrainpackWarning, match="stiffness"):
        grainpack.load("two.npz", stiffness=3)


def test_relax_reaches_its_target(packing):
    rough = grainpack.Packing(packing.positions.round(2), packing.radii, packing.box)
    assert not grainpack.verify(rough).converged
    assert grainpack.relax(rough, pressure=0.02).summary.pressure == approx(0.02, rel=1e-3)


def test_modes_are_scipys_of_the_matrices(packing):
    matrices, modes = grainpack.matrices(packing), grainpack.modes(packing)
    assert all(map(scipy.sparse.issparse, [matrices.hessian, matrices.mass, matrices.damping]))
    assert modes.omega_squared == approx(
        scipy.linalg.eigvalsh(matrices.hessian.toarray(), matrices.mass.toarray()), abs=1e-9
    )
    assert matrices.hessian @ modes.vectors == approx(modes.vectors * modes.omega_squared, abs=1e-9)
    assert grainpack.modes(packing, 5).omega_squared == approx(modes.omega_squared[:5], abs=1e-7)
    density = grainpack.density_of_states(packing)
    assert density.density.sum() * 2 * density.omega[0] == approx(
        1 - density.n_zero / len(modes.omega_squared), abs=0.01
    )


def test_the_moduli_of_a_triangular_lattice():
    cell = 0.99 * np.sqrt([1, 3])
    sites = (np.indices((4, 4)).reshape(2, -1).T[:, None] + [[0, 0], [0.5, 0.5]]).reshape(-1, 2) * cell
    moduli = grainpack.moduli(grainpack.Packing(sites, 0.5, 4 * cell, stiffness=1), unstressed=True)
    assert (moduli.bulk, moduli.tensor[0, 1, 0, 1], moduli.tensor[0, 0, 0, 0]) == approx(
        np.sqrt(3) / 4 * np.array([2, 1, 3])
    )


def test_a_packing_draws_itself(packing):
    assert packing._repr_png_().startswith(b"\x89PNG") and packing.picture(kind="chains").png != packing._repr_png_()
    packing.plot("mode.svg", kind="mode", mode=3)
    assert "Mode 3" in Path("mode.svg").read_text()


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: grainpack.Packing([1, 2], 1, [9, 9]), "positions"),
        (lambda: grainpack.Packing([[1, 2], [3]], 1, [9, 9]), "positions"),
        (lambda: grainpack.Packing(np.array(ROW, complex), 1, [9, 9]), "positions has dtype"),
        (lambda: grainpack.Packing(ROW, [1, 1], [9, 9]), "radii"),
        (lambda: grainpack.Packing(ROW, 1, [9, 9, 9]), "box"),
        (lambda: grainpack.Packing(ROW, 1, [9, 9], law="linear"), "law"),
        (lambda: grainpack.Packing(ROW, 1, [9, 9], friction=-1), "friction"),
        (lambda: grainpack.pack(10.5), "n:"),
        (lambda: grainpack.pack(presure=1), "presure"),
        (lambda: grainpack.pack(pressure=float("nan")), "pressure"),
        (lambda: grainpack.pack(tile=[2, 2]), "give out"),
        (lambda: grainpack.modes(ROW), "packing"),
        (lambda: grainpack.modes(grainpack.pack(), lowest=-1), "lowest"),
        (lambda: grainpack.pack().picture(color="red"), "color"),
        (lambda: grainpack.load("absent.mat"), "absent.mat"),
    ],
)
def test_a_wrong_argument_is_named(call, name):
    with pytest.raises(grainpack.InputError, match=name):
        call()


def test_other_failures_have_their_types(packing):
    with pytest.raises(grainpack.NotConvergedError):
        grainpack.pack(max_steps=10)
    Path("file").touch()
    with pytest.raises(OSError, match="file"):
        packing.save("file/below.mat")


def test_ctrl_c_stops_a_run_while_other_threads_go_on():
    seen = []

    def interrupt():
        while not seen:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        grainpack.pack(15_000, out="out", progress=seen.append)
    assert seen[0].steps == 100 and [path.suffix for path in Path("out").iterdir()] == [".checkpoint"]


@pytest.mark.parametrize(
    ("handler", "second_ctrl_c", "code"),
    [("pass", False, 0), ("pass", True, -signal.SIGINT), ("raise", False, -signal.SIGINT)],
)
def test_ctrl_c_leaves_a_solver_and_python_still_exits_cleanly(handler, second_ctrl_c, code):
    script = f"""
import os, signal, threading, grainpack
signal.signal(signal.SIGINT, signal.default_int_handler)
large = grainpack.pack(100, pressure=1e-2).tile([4, 4])
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    grainpack.modes(large)
except KeyboardInterrupt:
    print("left")
    {handler}
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script], text=True, **pipes) as process:
        assert process.stdout.readline() == "left\n"
        assert any("waiting" in line for line in process.stderr) == (handler == "pass")
        if second_ctrl_c:
            process.send_signal(signal.SIGINT)
        assert process.wait() == code


def test_the_example_finds_the_square_root():
    printed = subprocess.check_output([sys.executable, ROOT / "examples/excess_contacts.py"], text=True)
    assert float(printed.split()[1]) == approx(0.5, abs=0.05) and Path("excess_contacts.png").exists()


def printed_by(page):
    codes = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
    return subprocess.check_output([sys.executable, "-c", "\n".join(codes)], text=True)


@pytest.mark.parametrize("page", ["scripting.md", "simulation.md", "../README.md"])
def test_the_manual(page):
    assert printed_by(page)


def test_the_tutorial_on_sound_finds_both_ways_alike():
    linear, stepped = np.reshape(re.findall(r"\d+\.\d+", printed_by("tutorials/sound.md")), (2, 2)).astype(float)
    assert stepped == approx(linear, rel=0.03) and Path("decay.png").exists()


def test_the_tutorial_on_a_push_finds_the_linear_response():
    assert float(printed_by("tutorials/push.md").split()[-1]) < 1e-3 and Path("linearity.png").exists()


@pytest.mark.parametrize(("sizes", "diameter"), [([2, 2.8, 2.8, 2.8], 2), ([2, 2.4, 2.6, 3], 2.6)])
def test_arrays_get_the_default_kt_of_pack(sizes, diameter):
    grainpack.Packing(ROW, np.divide(sizes, 2), [20, 20], law="hertz", stiffness=6, friction=0.5).save("row.mat")
    assert loadmat("row.mat")["scalKt"] == approx(2 * diameter)


def test_a_channel_keeps_its_width_and_has_no_shear_modulus():
    channel = grainpack.pack(60, pressure=0.01, walls="x", fixed_sides={"y": 7})
    assert grainpack.relax(channel, pressure=0.02, checkpoint_seconds=5).box[1] == 7
    assert grainpack.relax(channel, pressure=0.02, fixed_sides={}).box[1] < 7
    with pytest.warns(grainpack.GrainpackWarning, match="no shear"):
        moduli = grainpack.moduli(channel)
    assert moduli.shear is None and np.isnan(moduli.tensor[0, 1, 0, 1]) and moduli.bulk > 0


def test_weak_grains_can_be_dropped(packing):
    kept = grainpack.clean_rats(packing, min_force=0.6).keep
    assert 0 < kept.sum() < grainpack.clean_rats(packing).keep.sum()
    assert list(grainpack.matrices(packing, min_force=0.6).backbone) == list(np.flatnonzero(kept))


def test_a_material_and_its_masses():
    glass = {"youngs_modulus": 70e9, "poisson_ratio": 0.22, "density": 2500}
    sand = grainpack.pack(200, dim=3, sieve_curve=[[2e-4, 0], [4e-4, 100]], packing_fraction=0.68, **glass)
    assert (sand.law, sand.stiffness, sand.unjammed) == ("hertz", approx(35e9 / (1 - 0.22**2)), False)
    assert sand.masses == approx(2500 * 4 / 3 * np.pi * sand.radii**3)
    assert (sand.grading.d50, sand.grading.porosity) == approx((np.sqrt(8e-8), 0.32), rel=0.01)
    assert grainpack.Packing(sand.positions, sand.radii, sand.box, **glass).masses == approx(sand.masses)
    assert len(grainpack.contacts(sand.without_overlap(1e-6)).pairs) == 0
    with pytest.warns(grainpack.GrainpackWarning, match="unjammed"):
        assert grainpack.relax(sand, packing_fraction=0.5).unjammed
    with pytest.raises(grainpack.InputError, match="law"):
        grainpack.pack(law="hooke", **glass)


def test_own_masses_and_what_was_assumed():
    weighed = grainpack.Packing(ROW, 0.5, [3.6, 5], masses=[1, 2, 3, 4])
    weighed.save("row.xyz.gz")
    loaded = grainpack.load("row.xyz.gz")
    assert loaded.masses.tolist() == pickle.loads(pickle.dumps(weighed)).masses.tolist() == [1, 2, 3, 4]
    assert loaded.reading["format"] == {"value": "XYZ, gzip", "from": "file"} and weighed.reading is None
    np.savetxt("row.txt", ROW, header="4", comments="")
    bare = grainpack.load("row.txt", skip_rows=1, columns=["x", "y"], diameter=1, box=[4, 5], origin=[-1, -2])
    assert bare.positions == approx(np.add(ROW, [1, 2]))


def test_a_stabilised_packing_is_sheared_and_compared():
    stable = grainpack.pack(60, pressure=0.01, shear_stabilized=True)
    again = grainpack.Packing(stable.positions, stable.radii, stable.box, tilt=stable.tilt + stable.box[0])
    assert again.tilt == approx(stable.tilt) and again.summary.force_residual < 2e-8
    moduli, sheared = grainpack.moduli(stable), grainpack.deform(stable, shear=1e-6, step=1e-6)
    slope = moduli.tensor[0, 1, 0, 1] - stable.summary.virial_pressure / 2
    assert moduli.shear_stable and np.diff(sheared.table["shear_stress"]) / 1e-6 == approx([slope], rel=1e-3)
    assert grainpack.compare(stable, sheared.packing).nonaffine_rms == approx(sheared.table["nonaffine_rms"][1])
    assert sheared.packing.picture(since=stable).png != sheared.packing.picture().png


def test_the_defaults_without_a_material():
    for packing in grainpack.pack(30), grainpack.Packing(ROW, 0.5, [3.6, 5]):
        assert (packing.law, packing.stiffness) == ("hooke", 100)
    assert packing.masses.tolist() == [1] * 4


def test_a_sample_at_a_void_ratio_shows_its_strength():
    sample = grainpack.pack(64, friction=0.5, virial_pressure=0.5, void_ratio=0.22)
    assert sample.grading.void_ratio == approx(0.22, abs=0.005) and 0 < sample.run.compaction_friction < 0.5
    test = grainpack.deform(sample, axial=0.06, hold="lateral", relative_rate=2)
    last_third = test.table["friction_angle"][test.table["strain"] > 0.04]
    assert test.residual_friction_angle == approx(last_third.mean(), rel=0.01)
    assert test.peak_friction_angle >= test.residual_friction_angle
    assert grainpack.deform(sample, virial_pressures=[1], hold="sides").dilatancy is None


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_a_forked_worker_fails_and_does_not_hang():
    script = """
import os, grainpack
packing = grainpack.pack(24)
if os.fork() == 0:
    try:
        grainpack.analyze(packing)
    except grainpack.InputError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    assert "spawn" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60).stdout


def test_the_tutorial_on_a_silo_finds_that_a_rough_wall_bears_most():
    smooth, rough, first_ring = (float(line.split()[-1]) for line in printed_by("tutorials/silo.md").splitlines())
    assert 0.5 <= first_ring < 0.7 and Path("rings.png").exists()
    assert smooth == 1 and rough < 0.5 and Path("silo.png").exists()


def test_a_bed_of_two_materials_is_made_again_from_its_arguments():
    materials = [
        {"name": "hard", "volume_fraction": 0.5, "stiffness": 400, "friction": 0.2, "rolling_friction": 0.1},
        {"name": "soft", "volume_fraction": 0.5, "stiffness": 100, "friction": 0.8, "restitution": 0.3},
    ]
    bed = grainpack.pack(60, dim=3, tube_diameter=5, gravity=0.002, wall_friction=0.3, materials=materials)
    assert set(bed.types) == {1, 2} and bed.torques.any() and bed.wall_springs.forces.any()
    for copy in grainpack.Packing(**json.loads(json.dumps(bed.to_dict()))), pickle.loads(pickle.dumps(bed)):
        assert copy.summary.force_residual == approx(bed.summary.force_residual, rel=1e-3)
        assert copy.summary.torque_residual < 1e-5 and copy.gravity == 0.002
    assert bed.replace(gravity=0.004).summary.force_residual > 0.01
    assert len(grainpack.analyze(bed).material_pairs) == 4


def test_the_tutorial_on_a_glass_finds_it_brittle():
    quenched, swapped = (float(line.split()[-1]) for line in printed_by("tutorials/glass.md").splitlines())
    assert swapped > 3 * quenched and Path("glass.png").exists()
