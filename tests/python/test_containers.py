"""Rolling, materials, containers, gravity and flow, through the command."""

import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, each_engine, run, start, wait_until
from lammps import lammps
from pytest import approx
from scipy.io import loadmat

sys.path.append(str(ROOT / "benches/census"))
from draw import flags, materials_file  # noqa: E402
from recheck import flaws  # noqa: E402

PLAIN = {"n": 60, "law": "hooke", "stiffness": 100, "diameter": 1, "mass": 1, "mass_by_volume": False}
TWO = [
    {"name": "hard", "volume_fraction": 0.7, "stiffness": 400, "friction": 0.2},
    {"name": "soft", "volume_fraction": 0.3, "stiffness": 50, "friction": 0.8},
]
ROUGH = {"friction": 0.5, "wall_friction": 0.3, "rolling_friction": 0.1}
REQUESTS = {
    "rolling discs": ROUGH | {"dim": 2, "walls": "x", "pressure": 0.01},
    "smooth tube": {"dim": 3, "tube_diameter": 5, "virial_pressure": 0.3},
    "smooth bed": {"dim": 2, "law": "harmonic", "fixed_sides": {"x": 9}, "gravity": 0.001},
    "everything": ROUGH
    | {"dim": 3, "law": "hertz", "twisting_friction": 0.05, "tube_diameter": 5, "gravity": 0.002, "materials": TWO},
}
GLASS = "--dim 3 --youngs-modulus 70e9 --poisson-ratio 0.22 --density 2500 --diameter 1e-3 --size-ratio 1"
POURING = "--gravity 9.81 --friction 0.4 --wall-friction 0.3 --rolling-friction 0.05"
FLOWING = "-n 150 --stiffness 1e4 --virial-pressure 1 --friction 0.4 --restitution 0.5"


def packed(name, *more):
    request = PLAIN | REQUESTS[name]
    Path("materials.toml").write_text(materials_file(request))
    return run("pack --config materials.toml", *flags(request), *more)["file"], request


def table_of(report):
    return np.genfromtxt(report["table"], delimiter=",", names=True)


@each_engine
@pytest.mark.parametrize("name", REQUESTS)
def test_a_result_passes_a_recomputation(backend, name):
    file, request = packed(name, "--backend", backend)
    assert flaws(Path(file), request) == [] and loadmat(file)["scalFormatVersion"] == 3
    assert "force balance" in flaws(Path(file), request | {"law": "hertz" if request["law"] != "hertz" else "hooke"})


@each_engine
def test_floor_and_wall_bear_the_weight_of_glass_beads(backend):
    report = run(f"pack -n 40 {GLASS} --tube-diameter 3.5e-3 {POURING} --backend {backend}")
    forces = run("analyze", report["file"])["wall_forces"]
    weight = 40 * 2500 * 9.81 * np.pi / 6 * 1e-9
    assert np.add(forces["z_low"], forces["tube"]) == approx([0, 0, -weight], abs=1e-4 * weight)
    assert report["bed_height"] == approx(40 * 1e-9 / (1.5 * 3.5e-3**2 * report["packing_fraction"]), rel=0.15)


@pytest.mark.parametrize("name", REQUESTS)
def test_mat_and_npz_hold_everything_and_other_formats_warn(name):
    file, request = packed(name)
    assert "warning" not in run("convert", file, "copy.npz")["stderr"] + run("convert copy.npz copy.mat")["stderr"]
    assert flaws(Path("copy.mat"), request) == [] and run("verify copy.mat")["converged"]
    assert run("relax copy.npz -o again.mat")["steps"] <= 100
    assert "warning" in run("convert", file, "copy.dump")["stderr"]
    run("plot", file, "-o picture.png")
    assert run("modes", file)["n_negative"] == 0


@each_engine
def test_two_types_of_one_material_are_one(backend):
    start = run("pack -n 60 --friction 0.5 --rolling-friction 0.1 --pressure 0.01 --format npz")["file"]
    arrays = dict(np.load(start))
    pair = np.tile([1, 1, 0.5, 0.1, 0, 1.0], (2, 2, 1))
    np.savez("two.npz", **arrays, types=np.arange(60) % 2 + 1, material_names='["a", "b"]', pair_constants=pair)
    one, two = (
        table_of(run("deform", file, f"--shear 0.01 --step 2e-3 --backend {backend} -o end.mat"))
        for file in (start, "two.npz")
    )
    assert one.tolist() == two.tolist() and "material_pairs" in run("analyze end.mat")


def test_materials_get_their_shares_and_a_pair_its_own_constants():
    override = '[[pairs]]\nmaterials = ["soft", "hard"]\nfriction = 0.05\n'
    Path("mixed.toml").write_text(materials_file({"materials": [TWO[0], TWO[1] | {"diameter": 1.5}]}) + override)
    file = run("pack --config mixed.toml -n 300 --virial-pressure 0.5")["file"]
    stored, analysis = loadmat(file, simplify_cells=True), run("analyze", file)
    state = stored["sFullState"]
    assert np.average(state["vecType"] == 2, weights=state["vecDiameter"] ** 2) == approx(0.3, abs=0.01)
    assert stored["matMu"].tolist() == [[0.2, 0.05], [0.05, 0.8]]
    assert stored["matK"] == approx(np.array([[400, 800 / 9], [800 / 9, 50]]))
    once = [pair for pair in analysis["material_pairs"] if pair["materials"] != ["soft", "hard"]]
    assert sum(pair["contacts"] for pair in once) == analysis["contacts"]
    assert sum(np.array(pair["stress"]) for pair in analysis["material_pairs"]) == approx(
        np.array(analysis["stress"]), abs=1e-12
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("--dim 3 --tube-diameter 1.2", "narrow"),
        ("--tube-diameter 5", "three dimensions"),
        ("--gravity 0.01", "floor"),
        ("--gravity 0.01 --fixed-sides x=9 --pressure 0.01", "no lid"),
        ("--gravity 0.01 --fixed-sides x=9 --restitution 1", "never land"),
        ("--gravity 100 --fixed-sides x=9", "pass through"),
        ("--friction 0.5 --wall-friction 0.3", "no walls"),
        ("--rolling-friction 0.1", "friction"),
        ("--friction 0.5 --twisting-friction 0.1", "twist"),
        ("--restitution 1.5", "restitution"),
        ("--config short.toml --pressure 0.01", "add up to 0.7"),
    ],
)
def test_contradictions_are_refused(settings, words):
    Path("short.toml").write_text(materials_file({"materials": TWO[:1]}))
    assert words in run(f"pack -n 60 {settings}", code=2)["error"]


def test_a_bed_has_no_pressure_to_change():
    file = packed("smooth bed")[0]
    for command in "deform --pressures 0.01,0.02", "relax --pressure 0.01":
        assert "lid" in run(command, file, "-o out.mat", code=2)["error"]


@pytest.mark.parametrize("steps", [500, 5000])
def test_a_pour_resumes_to_the_same_bits(steps):
    command = f"pack -n 100 {GLASS} --tube-diameter 4e-3 {POURING}"
    whole = run(command, "--out whole")
    run(command, f"--out parts --max-steps {steps}", code=3)
    resumed = run(command, "--out parts")
    assert resumed["resumed_from_step"] > 0
    assert [resumed[key] for key in ("steps", "bed_height")] == [whole[key] for key in ("steps", "bed_height")]


@each_engine
def test_a_flow_holds_its_pressure_and_dilates_with_its_rate(backend):
    file = run(f"pack {FLOWING}")["file"]
    reports = [
        run(
            "deform",
            file,
            f"--shear 1.6 --hold pressure --inertial-number {number} --backend {backend} -o {number}.mat",
        )
        for number in (0.1, 0.3)
    ]
    for report, number in zip(reports, (0.1, 0.3), strict=True):
        steady = table_of(report)[9:]
        assert steady["virial_pressure"].mean() == approx(1, rel=0.15) and not report["converged"]
        assert steady["inertial_number"].mean() == approx(number, rel=0.1)
        # The fit of da Cruz and others for discs at μ = 0.4.
        assert report["steady_stress_ratio"] == approx(0.25 + 1.1 * number * np.sqrt(np.pi / 4), rel=0.25)
    assert reports[1]["steady_packing_fraction"] < reports[0]["steady_packing_fraction"] - 0.02
    assert loadmat("0.3.mat", simplify_cells=True)["sFullState"]["matVelocity"].std() > 0


def test_a_flow_resumes_to_the_same_bits():
    command = f"deform {run(f'pack {FLOWING}')['file']} --shear 6 --hold pressure --inertial-number 0.05"
    run(command, "-o whole.mat")
    process = start(f"{command} --checkpoint-seconds 0.01 -o parts.mat")
    wait_until(Path("parts.mat.checkpoint").exists)
    process.send_signal(signal.SIGTERM)
    process.communicate()
    assert "resuming" in run(command, "-o parts.mat")["stderr"]
    assert Path("parts.csv").read_text() == Path("whole.csv").read_text()


def test_lammps_finds_a_smooth_bed_in_balance_by_the_script():
    Path("mixed.toml").write_text(materials_file({"materials": [own | {"friction": 0} for own in TWO]}))
    file = run("pack --config mixed.toml -n 60 --dim 3 --law hertz --fixed-sides x=5,y=5 --walls x --gravity 0.002")[
        "file"
    ]
    assert "warning: bed.in" not in run("convert", file, "bed.data --script bed.in")["stderr"]
    output = lammps(Path("bed.in").read_text() + "thermo_style custom fmax\nrun 1000\nprint 'largest $(fmax)'")
    assert float(output.split("largest ")[-1].split()[0]) < 1e-6 * 0.002
    rough = packed("everything")[0]
    assert "may collapse" in run("convert", rough, "rough.data --script rough.in")["stderr"]
    lammps(Path("rough.in").read_text() + "run 100")


@pytest.mark.parametrize(
    ("settings", "stiffnesses"),
    [
        ("-n 99 --seed 592934 --law harmonic --walls x --fixed-sides x=8.881 --gravity 6.45e-4", [210, 300, 4730]),
        ("-n 167 --seed 743199 --law hertz --friction 0.875 --pressure 0.0239", [120, 250, 2510]),
    ],
)
def test_a_stiff_material_among_soft_ones_comes_to_rest(settings, stiffnesses):
    materials = [{"name": str(own), "volume_fraction": 1 / 3, "stiffness": own} for own in stiffnesses]
    Path("mixed.toml").write_text(materials_file({"materials": materials}))
    assert run(f"pack --config mixed.toml {settings} --max-steps 3e5")["converged"]
