"""A material's constants, a packing fraction as the target, and grains without overlap."""

import csv
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
from audit import AXES, SIDES, audit, recompute
from conftest import ROOT, each_engine, run
from foreign import SPHERES, M, N, data, write
from pytest import approx
from scipy.io import loadmat

GLASS = "--youngs-modulus 70e9 --poisson-ratio 0.22 --density 2500"
SIZES = np.array([0.25, 0.355, 0.5, 0.71, 1.0])
PASSING = np.array([0, 12, 45, 85, 100])
CLEAN = "size (mm),passing\n" + "".join(f"{size},{share}\n" for size, share in zip(SIZES, PASSING, strict=True))


@each_engine
def test_glass_sand(backend):
    flags = f"-n 150 --dim 3 --sieve {ROOT}/assets/glass.csv {GLASS} --friction 0.3 --virial-pressure 1e6"
    report = run("pack", flags, f"--backend {backend}")
    file = audit(report).file
    assert (file["strContactLaw"], file["boolMassByVolume"]) == ("hertz", True)
    stored = [file[name] for name in ("K", "scalMindlinRatio", "scalMass")]
    assert stored == approx([70e9 / 2 / (1 - 0.22**2), 2 * 0.78 / 1.78, 2500 * np.pi / 6])
    assert run("pack", flags)["skipped"]
    again = run("pack --out again --config", write("again.ron", file["strConfig"]))
    assert Path(again["file"]).read_bytes() == Path(report["file"]).read_bytes()
    moduli = run("moduli", report["file"])
    stiffness = moduli["bulk"] + 4 / 3 * moduli["shear"]
    assert moduli["longitudinal_speed"] == approx(np.sqrt(stiffness / (2500 * report["packing_fraction"])), rel=1e-6)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (f"{GLASS} --law hooke", "leave out `--law`"),
        (f"{GLASS} --stiffness 100", "leave out `--stiffness`"),
        (f"{GLASS} --friction 0.3 --kt-ratio 0.3", "leave out `--kt-ratio`"),
        (f"{GLASS} --mass 1", "leave out `--mass`"),
        ("--youngs-modulus 1e9", "give both"),
        ("--youngs-modulus 1e9 --poisson-ratio 0.6", "at most 0.5"),
        ("--density -1", "--density"),
        ("--sieve curve.csv --size-ratio 2", "no effect"),
        ("--packing-fraction 64", "not percent"),
        ("--packing-fraction 0.8 --pressure 1e-3", "cannot be used with"),
        ("--packing-fraction 0.8 --independent-sides", "pressure"),
        ("--packing-fraction 0.8 --protocol anneal", "use `quench` or `verlet`"),
        ("--gap 0.1", "no_overlap"),
    ],
)
def test_contradictions_are_refused(flags, words):
    write("curve.csv", CLEAN)
    assert words in run("pack", flags, code=2)["error"]


def test_modes_have_each_grains_mass():
    run("relax", write("a.data", data(SPHERES)), "-o a.mat")
    found = run("modes a.mat --matrices h.mat -o modes.mat")
    hessian = loadmat("h.mat")["matH"].toarray()
    assert found["n_backbone"] == N and found["mass"] == approx(M.mean())
    expected = scipy.linalg.eigh(hessian, np.diag(np.repeat(M, 3)), eigvals_only=True)
    assert found["omega_squared"] == approx(expected, abs=1e-12)


def least_gap(path):
    """With the radii, the box and the packing fraction."""
    file = loadmat(path, simplify_cells=True)
    wraps, full = file["vecPeriodic"].astype(bool), file["sFullState"]
    dim, radius = len(wraps), full["vecDiameter"] / 2
    box = np.array([file[side] for side in SIDES[:dim]])
    x = np.stack([full["vecPos" + axis] for axis in AXES[:dim]], axis=1)
    first, second = np.triu_indices(len(x), 1)
    toward = x[second] - x[first]
    gaps = np.linalg.norm(toward - wraps * box * np.rint(toward / box), axis=1) - radius[first] - radius[second]
    walls = np.minimum(x, box - x)[:, ~wraps] - radius[:, None]
    fraction = (np.pi * radius**dim * (dim + 1) / 3).sum() / box.prod()
    return min(gaps.min(), walls.min(initial=np.inf)), SimpleNamespace(radius=radius, box=box, fraction=fraction)


ROUTES = [
    ("", 0.8, 0.87),
    ("--dim 3 --law hertz --diameter 1e-3 --stiffness 1e9", 0.6, 0.68),
    ("--walls x --fixed-sides x=9 --protocol verlet", 0.75, 0.87),
    ("--friction 0.3 --law hertz --mindlin", 0.74, 0.83),
]


@each_engine
@pytest.mark.parametrize(("flags", "below", "above"), ROUTES)
def test_a_packing_fraction_on_both_sides_of_jamming(backend, flags, below, above):
    jammed = run(f"pack -n 64 --backend {backend} --packing-fraction {above}", flags)
    assert audit(jammed).figures["packing_fraction"] == approx(above, rel=1e-14) and not jammed["unjammed"]
    loose = run(f"pack -n 64 --backend {backend} --packing-fraction {below}", flags)
    opened = run("relax", jammed["file"], f"-o opened.mat --backend {backend} --packing-fraction {below}")
    for report in loose, opened:
        gap, found = least_gap(report["file"])
        assert gap >= 0 and found.fraction == approx(below, rel=1e-14)
        assert report["unjammed"] and "unjammed" in report["stderr"] and run("verify", report["file"])["unjammed"]
        assert "--fixed" not in flags or found.box[0] == 9
    closed = run("relax", loose["file"], f"-o closed.mat --packing-fraction {above}")
    assert audit(closed).figures["packing_fraction"] == approx(above, rel=1e-14)
    assert run(f"pack -n 64 --packing-fraction {below}", flags)["skipped"]


def test_a_run_to_a_packing_fraction_resumes_to_the_same_bytes():
    flags = "pack -n 64 --friction 0.5 --packing-fraction 0.85"
    run(flags, "--max-steps 2500", code=3)
    resumed, whole = run(flags), run(flags, "--out whole")
    assert resumed["resumed_from_step"] == 2000
    assert Path(resumed["file"]).read_bytes() == Path(whole["file"]).read_bytes()


@pytest.mark.parametrize(("flags", "gap"), [("--dim 3 --friction", 0), ("--walls x,y", 0), ("--walls y", 0.05)])
def test_no_overlap_shrinks_no_more_than_it_must(flags, gap):
    made = run(f"pack -n 60 --pressure 0.02 --no-overlap --gap {gap}", flags)
    report = run("convert", made["file"], f"clear.mat --no-overlap --gap {gap}")
    least, found = least_gap("clear.mat")
    assert gap <= least < gap + 1e-12
    assert found.radius == approx(report["radius_factor"] * recompute(made["file"]).radius, rel=1e-15)
    assert report["packing_fraction"] == approx(found.fraction)
    assert Path(made["other_files"][0]).read_bytes() == Path("clear.mat").read_bytes()


def test_no_overlap_keeps_the_densities():
    run("convert", write("a.data", data(SPHERES)), "b.data --no-overlap")
    assert np.loadtxt("b.data", skiprows=11)[:, 3] == approx(np.loadtxt(SPHERES.splitlines())[:, 3], rel=1e-13)


def test_a_sweep_varies_the_material():
    Path("study").mkdir()
    write("study/curve.csv", CLEAN)
    settings = "n = 200\npoisson_ratio = 0.25\nyoungs_modulus = [1e9, 2e9]\npacking_fraction = [0.7, 0.88]\n"
    curve = np.column_stack([SIZES / 1000, PASSING]).tolist()
    for name, sizes in ("file", 'sieve = "curve.csv"'), ("listed", f"sieve_curve = {curve}"):
        report = run("sweep", write(f"study/{name}.toml", f'out = "{name}"\n{settings}{sizes}\n'))
        with open(report["table"]) as file:
            jobs = {(row["youngs_modulus"], row["packing_fraction_target"]): row for row in csv.DictReader(file)}
        soft, stiff = (float(row["virial_pressure"]) for key, row in jobs.items() if key[1] == "0.88")
        assert report["converged"] == 4 and stiff == approx(2 * soft)
