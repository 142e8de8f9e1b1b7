"""What a release stored opens in every later one. The samples never change; a new format version adds a folder."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from audit import audit, recompute
from conftest import ROOT, each_engine, run
from pytest import approx


@pytest.fixture(autouse=True)
def samples(version, in_scratch_folder):
    shutil.copytree(version, ".", dirs_exist_ok=True)


def without_idle(row):
    """The stored sweeps show these settings, though they played no part."""
    idle = "polydispersity", "kt_ratio", "mindlin", "gamma_normal", "gamma_tangential", "descent"
    return {key: value for key, value in row.items() if key not in idle}


def each_version_of(sample):
    versions = sorted(folder for folder in ROOT.glob("tests/formats/*") if (folder / sample).exists())
    assert versions
    return pytest.mark.parametrize("version", versions, ids=lambda folder: folder.name)


@pytest.mark.parametrize("extension", ["mat", "npz"])
@each_version_of("packing.mat")
def test_a_packing_opens_whole(extension):
    original = recompute("packing.mat")
    report = run(f"verify packing.{extension}")
    assert {name: report[name] for name in original.figures} == approx(original.figures, rel=1e-9)
    run(f"convert packing.{extension} again.mat")
    assert (recompute("again.mat").tangential == original.tangential).all() and original.tangential.any()


@pytest.mark.parametrize("extension", ["ron", "toml"])
@each_version_of("every_key.ron")
def test_a_configuration_names_its_packing(extension):
    shutil.copy("packing.mat", run(f"pack --config every_key.{extension} --out fresh")["file"])
    assert run(f"pack --config every_key.{extension} --out fresh")["skipped"]


@each_engine
@pytest.mark.parametrize("route", ["quench", "verlet", "friction"])
@each_version_of("checkpoints")
def test_a_checkpoint_resumes(backend, route):
    flags = "--friction 0.5" if route == "friction" else f"--protocol {route}"
    report = run(f"pack -n 24 --pressure 1e-3 {flags} --backend {backend} --out checkpoints/{route}")
    audit(report)
    assert report["resumed_from_step"] in (500, 5000)


@each_engine
@each_version_of("annealing")
def test_a_checkpoint_of_an_anneal_resumes(backend):
    report = run(f"pack -n 24 --pressure 1e-3 --protocol anneal --backend {backend} --out annealing")
    audit(report)
    assert report["resumed_from_step"] == 500


@each_version_of("channel.mat")
def test_a_fixed_side_stays_fixed():
    run("relax channel.mat --pressure 0.03 -o squeezed.mat")
    before, after = recompute("channel.mat").box, recompute("squeezed.mat").box
    assert after[1] == before[1] and after[0] < before[0]


@each_version_of("channel.mat")
def test_a_checkpoint_that_freed_a_fixed_side_says_how_it_resumes():
    command = "relax channel.mat --pressure 0.03 -o relaxing/channel.mat"
    assert "--fixed-sides none" in run(command, code=2)["error"]
    assert run(command, "--fixed-sides none")["resumed_from_step"] == 100


@each_version_of("mixed.csv")
def test_a_checkpoint_with_an_earlier_default_kt_resumes():
    command = "relax mixed.csv --law hertz --friction 0.5 --pressure 0.03 -o relaxing/mixed.mat"
    assert run(command)["resumed_from_step"] == 100


@each_version_of("made")
def test_packings_with_earlier_defaults_are_skipped():
    assert run("pack -n 50 --virial-pressure 1e-5 --size-ratio 10 --seed 11 --out made")["skipped"]
    Path("sizes.txt").write_text("1\n1.4\n" * 10)
    report = run("pack --diameters-file sizes.txt --law hertz --friction 0.5 --pressure 0.02 --out made")
    assert report["skipped"] and "Kt = 4.6667e1" in report["stderr"]


@each_version_of("walled.toml")
def test_a_sweep_drops_the_shear_modulus_that_it_gave_between_walls():
    def shear():
        return next(csv.DictReader(Path("walled/walled.csv").read_text().splitlines()))["shear"]

    assert shear() and run("sweep walled.toml")["skipped"] == 1 and not shear()


@each_version_of("sweep.toml")
def test_a_finished_sweep_merges_and_is_skipped():
    def read():
        return list(csv.DictReader(Path("study/sweep.csv").read_text().splitlines()))

    stored = read()
    run("sweep sweep.toml --merge")
    assert all(without_idle(old).items() <= new.items() for old, new in zip(stored, read(), strict=True))
    assert run("sweep sweep.toml")["skipped"] == len(stored)


@each_version_of("deforming")
def test_a_checkpoint_of_a_deformation_resumes():
    stored = np.genfromtxt("deforming/sheared.csv", delimiter=",", names=True)
    report = run("deform packing.mat --shear 0.01 --step 0.002 -o deforming/sheared.mat")
    audit(report)
    assert report["increments"] == 5 and "resuming after increment 0" in report["stderr"]
    table = np.genfromtxt(report["table"], delimiter=",", names=True)
    assert all(table[column][0] == stored[column].flat[0] for column in stored.dtype.names)
    assert table["void_ratio"] == approx(1 / table["packing_fraction"] - 1)


@each_engine
@each_version_of("loading")
def test_a_checkpoint_of_a_loading_resumes(backend):
    path = "--axial 0.02 --step 0.002 --hold lateral"
    report = run(f"deform loading/start.mat {path} --backend {backend} -o loading/end.mat")
    audit(report)
    assert report["increments"] == 10 and report["resumed_from_step"] == 2000 and "warning" not in report["stderr"]


@each_engine
@each_version_of("enclosing")
def test_a_checkpoint_between_walls_resumes(backend):
    report = run(f"pack -n 24 --pressure 1e-3 --friction 0.5 --walls x,y --backend {backend} --out enclosing")
    audit(report)
    assert report["resumed_from_step"] == 5000


@each_engine
@each_version_of("shearing")
def test_a_checkpoint_of_frictionless_increments_resumes(backend):
    stored = np.genfromtxt("shearing/end.csv", delimiter=",", names=True, ndmin=1)
    report = run(f"deform shearing/start.mat --shear 0.01 --step 0.002 --backend {backend} -o shearing/end.mat")
    audit(report)
    assert report["increments"] == 5 and "resuming after increment" in report["stderr"]
    table = np.genfromtxt(report["table"], delimiter=",", names=True)
    assert all((table[column][: len(stored)] == stored[column]).all() for column in stored.dtype.names)


@each_version_of("deformed")
def test_a_frictional_curve_from_jumps_is_kept_and_doubted():
    stored = {path: path.read_bytes() for path in Path("deformed").iterdir()}
    report = run("pack --config deformed.toml")
    assert report["skipped"] and "compute it again" in report["stderr"]
    assert {path: path.read_bytes() for path in Path("deformed").iterdir()} == stored


@pytest.mark.parametrize("extension", ["mat", "npz"])
@each_version_of("boxed")
def test_a_virial_target_between_walls_keeps_its_definition(version, extension):
    report = run(f"pack -n 24 --walls x,y --virial-pressure 0.5 --format {extension} --out boxed")
    assert report["skipped"]
    # The walls of so small a box bear a sixth of it.
    assert (report["virial_pressure"] == approx(0.5, rel=1e-3)) == (version.name >= "3")
    for copy in "copy.mat", "copy.npz":
        run("convert", report["file"], copy)
        assert run("verify", copy)["converged"]


@each_version_of("graded")
def test_a_sample_at_a_void_ratio_is_skipped():
    report = run("pack -n 24 --friction 0.5 --virial-pressure 0.5 --void-ratio 0.23 --out graded")
    assert report["skipped"] and 0 < report["compaction_friction"] < 0.5


@each_version_of("study/sweep_waves.csv")
def test_the_waves_of_a_sweep_are_kept():
    def read():
        return list(map(without_idle, csv.DictReader(Path("study/sweep_waves.csv").read_text().splitlines())))

    stored = read()
    run("sweep sweep.toml --merge")
    assert read() == stored and len(stored) == 4


@pytest.mark.parametrize("extension", ["mat", "npz"])
@each_version_of("poured")
def test_a_bed_of_two_materials_opens_whole(extension):
    report = run(f"pack --config poured/bed.toml --format {extension} --out poured")
    assert report["skipped"]
    run("convert", report["file"], "copy.mat")
    assert run("verify copy.mat")["converged"] and len(run("analyze copy.mat")["material_pairs"]) == 4


@each_engine
@each_version_of("pouring")
def test_a_checkpoint_of_a_pour_resumes(backend):
    report = run(f"pack --config pouring/bed.toml --backend {backend} --out pouring")
    assert report["resumed_from_step"] == 500 and run("verify", report["file"])["converged"]


@each_version_of("flowing")
def test_a_checkpoint_of_a_flow_resumes():
    report = run(
        "deform flowing/start.mat --shear 20 --step 1 --hold pressure --inertial-number 0.1 -o flowing/end.mat"
    )
    assert report["increments"] == 20 and "resuming after increment" in report["stderr"]


SWAPPED = (
    "pack -n 24 --pressure 1e-3 --protocol swap --distribution power --size-ratio 2.2 --law harmonic --exponent 2.5"
)


@each_engine
@each_version_of("swapping")
def test_a_checkpoint_of_a_swap_resumes(backend):
    report = run(SWAPPED, f"--backend {backend} --out swapping")
    audit(report)
    assert report["resumed_from_step"] == 5000


@pytest.mark.parametrize("extension", ["mat", "npz"])
@each_version_of("glass")
def test_a_packing_with_an_exponent_opens_whole(extension):
    report = run(SWAPPED, f"--swap-rounds 20 --size-exponent 2 --format {extension} --out glass")
    run("convert", report["file"], "copy.mat")
    assert report["skipped"] and recompute("copy.mat").residual < 1e-8
