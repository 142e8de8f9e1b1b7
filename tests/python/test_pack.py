"""`pack` gives certified packings, in files that other programs read."""

from pathlib import Path

import numpy as np
import pytest
from audit import audit
from conftest import each_engine, octave, run
from pytest import approx
from scipy.io import loadmat


@each_engine
@pytest.mark.parametrize("protocol", ["quench", "anneal", "verlet"])
@pytest.mark.parametrize("law", ["hooke", "hertz", "harmonic"])
@pytest.mark.parametrize("dim", [2, 3])
def test_every_combination_converges(backend, protocol, law, dim):
    report = run(f"pack -n 41 --pressure 1e-3 --dim {dim} --law {law} --protocol {protocol} --backend {backend}")
    found = audit(report)
    assert (report["backend"], report["skipped"]) == (backend, False)
    assert (found.file["P_target"], found.law, found.dim) == (1e-3, law, dim)
    assert sorted(found.full["vecDiameter"]) == [1] * 20 + [1.4] * 21


def test_defaults():
    report = run("pack")
    assert Path(report["file"]) == Path("junkyard/2D_N100_P0.0001_Width10_Seed1.mat")
    assert audit(report).file["K"] == 100
    assert "CPU engine" in report["stderr"] and "P/Pt" in report["stderr"]
    assert [path.name for path in Path("junkyard").iterdir()] == [Path(report["file"]).name]


@each_engine
@pytest.mark.parametrize("dim", [2, 3])
def test_a_barely_jammed_packing_is_isostatic(backend, dim):
    report = run(f"pack -n 48 --dim {dim} --pressure 1e-6 --tol 1e-7 --backend {backend}")
    audit(report, 1e-7)
    assert report["z_backbone"] * report["n_backbone"] / 2 == approx(dim * (report["n_backbone"] - 1) + 1)


@each_engine
@pytest.mark.parametrize(
    "flags",
    [
        "-n 7",
        "-n 5 --size-ratio 1",
        "-n 15 --dim 3",
        "--size-ratio 1",
        "--size-ratio 0.5 --law harmonic --protocol verlet",
        "--size-ratio 5",
        "--size-ratio 5 --protocol verlet --mass-by-volume",
        "--size-ratio 5 --dim 3 --no-descent",
    ],
)
def test_unusual_grains(backend, flags):
    audit(run(f"pack --pressure 3e-3 --backend {backend} {flags}"))


@pytest.mark.parametrize("flags", ["--law hertz", "--law harmonic --dim 3", "--protocol verlet"])
def test_virial_target(flags):
    report = run(f"pack --virial-pressure 0.02 --diameter 2 {flags}")
    file = audit(report).file
    assert (file["scalVirialTarget"], file["P_target"]) == (0.02, 0)


@each_engine
@pytest.mark.parametrize(("law", "power"), [("hooke", 1), ("hertz", 1.2), ("harmonic", 0)])
def test_results_do_not_depend_on_units(backend, law, power):
    common = f"pack -n 32 --law {law} --backend {backend}"
    plain = audit(run(common, "--pressure 0.01"))
    scaled = audit(run(common, f"--pressure {0.01 * 1e-3**power} --diameter 1e-3 --stiffness 1e8 --mass 7 --out si"))
    assert scaled.figures["packing_fraction"] == approx(plain.figures["packing_fraction"], rel=1e-6)
    assert (scaled.touching == plain.touching).all()


def test_the_tolerance_rises_where_f64_ends():
    report = run("pack -n 32 --pressure 1e-7")
    found = audit(report, report["tolerance"])
    assert 1e-8 < found.file["scalTolerance"] == report["tolerance"] <= 1e-14 * found.box.max() / 1e-7
    assert "tolerance is raised" in report["stderr"]


@pytest.mark.parametrize(
    "flags", ["-n 3000", "-n 2100 --protocol verlet", "-n 2100 --friction 0.5", "-n 600 --backend gpu"]
)
def test_the_same_bits_on_any_number_of_threads(flags):
    reports = [
        run(f"pack --pressure 0.03 {flags} --threads {threads} --out {threads}", env={"LP_NUM_THREADS": str(threads)})
        for threads in (1, 3)
    ]
    assert len({Path(report["file"]).read_bytes() for report in reports}) == 1


def test_the_instruction_set_can_be_chosen():
    report = run("pack", env={"GRAINPACK_SIMD": "portable"})
    audit(report)
    assert "portable" in report["stderr"]
    assert "choose one of" in run("pack --force", code=2, env={"GRAINPACK_SIMD": "mmx"})["error"]


def test_the_stored_configuration_makes_the_packing_again():
    first = run("pack -n 50 --dim 3 --seed 9 --law hertz --size-ratio 1.2 --pressure 2.15443e-3")
    assert Path(first["file"]).name == "3D_N50_P0.0021544_Width4_Seed9_Hertz.mat"
    Path("again.ron").write_text(loadmat(first["file"], simplify_cells=True)["strConfig"])
    assert Path(run("pack --config again.ron --out again")["file"]).read_bytes() == Path(first["file"]).read_bytes()


def test_hertz_stiffnesses_describe_the_backbone():
    found = audit(run("pack --law hertz"))
    backbone = np.ix_(found.keep, found.keep)
    first, second = np.nonzero(np.triu(found.touching[backbone]))
    assert (found.file["vecHertzNN"] == first + 1).all() and (found.file["vecHertzMM"] == second + 1).all()
    stiffness = 1.5 * found.force / (found.reach - found.distance)
    assert found.file["vecHertzKeff"] == approx(stiffness[backbone][first, second], rel=1e-8)


def test_octave_reads_the_file():
    report = run("pack --dim 3 --law hertz")
    printed = octave(
        f"load('{report['file']}');"
        "assert(islogical(boolFrictionOn) && islogical(vecPeriodic) && iscolumn(vecPosX) && ischar(strConfig));"
        "assert(isequal(sFullState.vecPosZ(sFullState.vecKeep), vecPosZ));"
        "printf('%s %d %.17g', strContactLaw, N, scalPressure)"
    )
    law, backbone, pressure = printed.split()
    assert (law, int(backbone), float(pressure)) == ("hertz", report["n_backbone"], report["pressure"])
