"""The continuous loading of frictional grains, and the tests of a soil laboratory."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
from audit import audit, recompute
from conftest import DATA, each_engine, needs_data, run
from lammps import lammps
from pytest import approx

GLASS = "--youngs-modulus 70e9 --poisson-ratio 0.22"
BEADS = f"--dim 3 {GLASS} --density 2500 --diameter 1e-3"
DENSE = DATA / "loading/dense_n1000.csv", f"{GLASS} --friction 0.5"


def packed(flags="--friction 0.3", pressure=0.01):
    return run(f"pack -n 64 --pressure {pressure}", flags)["file"]


def table_of(report):
    table = np.genfromtxt(report["table"], delimiter=",", names=True)
    assert table["increment"].tolist() == list(range(report["increments"] + 1))
    assert table["steps"].sum() == report["steps"] and np.isfinite(table.tolist()).all()
    return table


def loaded(*flags):
    """The table, once the last state has passed the audit in the box of the last row."""
    report = run("deform -o out.mat", *flags)
    found, table = audit(report), table_of(report)
    assert found.box == approx([table[f"l{axis}"][-1] for axis in "xyz"[: found.dim]], rel=0.02)
    return table


def assert_held(stresses):
    assert stresses == approx(stresses[0], rel=0.05) and stresses.mean() == approx(stresses[0], rel=0.01)


@needs_data
@each_engine
@pytest.mark.parametrize(("name", "path"), [("undrained", "0.01"), ("oedometer", "0.004 --hold sides")])
def test_the_curves_of_lammps(backend, name, path):
    expected = np.genfromtxt(DATA / f"loading/{name}.csv", delimiter=",", names=True)
    table = table_of(run("deform -o out.mat", *DENSE, f"--axial {path} --step 5e-4 --backend {backend}"))[1:]
    for column in "stress_xx", "stress_yy", "stress_zz":
        assert table[column] == approx(np.interp(table["strain"], expected["strain"], expected[column]), rel=0.03)


@each_engine
def test_a_cycle_is_that_of_lammps_with_mindlin_force(backend):
    file = run(f"pack -n 400 {BEADS} --virial-pressure 1e6")["file"]
    amplitude, rate, time_step = 2e-3, 2, 2e-7
    table = loaded(file, f"{GLASS} --friction 0.5 --axial {amplitude} --step 5e-4 --cycles 1 --backend {backend}")
    run(f"convert {file} start.data")

    script = (
        "units si\natom_style sphere\ncomm_modify vel yes\nnewton off\nread_data start.data\npair_style granular\n"
        "pair_coeff * * hertz/material 70e9 0.5 0.22 tangential mindlin/force NULL 1 0.5 damping coeff_restitution\n"
        f"neighbor 1e-4 bin\nfix 1 all nve/sphere\ntimestep {time_step}\ncompute stress all pressure NULL pair\n"
        "thermo_style custom step c_stress[1]\n"
    )
    for strain in np.diff(table["strain"]):
        axial = np.copysign(rate, strain)
        script += f"fix 2 all deform 1 x trate {axial / 2} y trate {axial / 2} z trate {-axial} remap v\n"
        script += f"run {round(strain / axial / time_step)}\nunfix 2\n"
        script += "print 'deviator $(c_stress[3]-(c_stress[1]+c_stress[2])/2)'\n"
    expected = np.array(re.findall(r"^deviator (\S+)", lammps(script), re.MULTILINE), float)
    assert table["deviator_stress"][1:] == approx(expected, abs=0.03 * expected.max())
    # The loop is open: the grains have slid.
    assert expected[-1] > 0.15 * expected.max()


@each_engine
@pytest.mark.parametrize(
    ("flags", "path"),
    [("--walls x", "--axial 0.02 --hold lateral"), ("--dim 3 --law hertz", "--shear -0.01 --cycles 1 --hold pressure")],
)
def test_the_rows_and_the_kept_states_have_no_say_in_the_path(backend, flags, path):
    command = packed(f"--friction 0.3 {flags}"), path, f"--backend {backend}"
    coarse, last = loaded(*command, "--step 1e-2"), Path("out.mat").read_bytes()
    every = {"cpu": 1000, "gpu": 10}[backend]
    fine = loaded(*command, f"--step {1e-2 / every} --keep-every {every}")[::every]
    for column in "strain", "stress_xx", "stress_xy", "stress_yy", "contacts":
        assert fine[column] == approx(coarse[column], rel=1e-12, abs=1e-15)
    assert Path("out.mat").read_bytes() == last
    kept = recompute(f"out_{every:06}.mat")
    assert kept.residual < 1e-5 and kept.box[-1] == approx(coarse[1][f"l{'xyz'[kept.dim - 1]}"], rel=1e-13)


@each_engine
@pytest.mark.parametrize(("flags", "strain"), [("", 2e-5), ("--dim 3 --law hertz --mindlin", 2e-5), ("", 1e-9)])
def test_the_first_slope_is_the_linear_response(backend, flags, strain):
    file = packed(f"--tol {min(1e-7, strain / 10)} --friction 0.1 {flags}", 0.02)
    # A long path sets out as gently as a short one.
    for length in [strain, 200 * strain][: 2 if backend == "cpu" else 1]:
        table = loaded(file, f"--friction 10 --shear {length} --step {strain} --backend {backend}")
        expected = run("moduli", file)["c"]["xyxy"] - table["virial_pressure"][0] / 2
        assert np.diff(table["shear_stress"])[0] / strain == approx(expected, rel=0.03)


@each_engine
@pytest.mark.parametrize("flags", ["", "--dim 3 --law hertz --mindlin", "--walls x,y --law harmonic"])
def test_each_hold_holds(backend, flags):
    file, last = packed(f"--friction 0.1 {flags}", 0.02), "z" if "--dim 3" in flags else "y"
    common = f"--friction 0.5 --step 2e-3 --backend {backend}"
    paths = {"volume": 0.02, "pressure": 0.03, "lateral": -0.05, "sides": 0.02}
    tables = {hold: loaded(file, common, f"--hold {hold} --axial {strain}") for hold, strain in paths.items()}
    for table in tables.values():
        assert table[f"l{last}"] == approx(table[f"l{last}"][0] * np.exp(-table["strain"]), rel=1e-13)
        assert table["inertial_number"][1:].min() > 0 and table["inertial_number"].max() < 2e-3
    assert tables["volume"]["volumetric_strain"] == approx(0, abs=1e-13)
    assert (tables["sides"]["lx"] == tables["sides"]["lx"][0]).all()
    assert tables["sides"]["volumetric_strain"] == approx(tables["sides"]["strain"], abs=1e-13)
    assert_held(tables["pressure"]["virial_pressure"])
    assert_held(tables["lateral"]["stress_xx"])
    assert tables["lateral"]["deviator_stress"][-1] < 0 < tables["pressure"]["deviator_stress"][-1]
    if "walls" not in flags:
        assert_held(loaded(file, common, "--hold pressure --shear 0.05")["virial_pressure"])


@pytest.mark.parametrize("seed", range(6))
def test_a_stress_is_held_through_the_avalanches_of_a_few_loose_grains(seed):
    sizes = "--size-ratio 6 --number-fraction 0.8" * (seed % 2)
    file = packed(f"--friction 0.5 --seed {seed} {sizes}", 5e-4)
    assert_held(loaded(file, "--axial 0.1 --hold lateral")["stress_xx"])


@each_engine
def test_shear_goes_through_flips_of_the_box(backend):
    table = loaded(packed(pressure=0.1), f"--shear 0.7 --step 0.05 --relative-rate 4 --backend {backend}")
    assert np.exp(2j * np.pi * table["tilt_xy"] / table["lx"]) == approx(
        np.exp(2j * np.pi * table["strain"]), abs=1e-12
    )
    assert recompute("out.mat").edges[1, 0] == approx(table["tilt_xy"][-1], rel=1e-12)


@each_engine
def test_a_ladder_between_fixed_sides_is_the_oedometer_whatever_its_rungs(backend):
    grains = run(f"pack -n 64 {BEADS} --virial-pressure 5e5")["file"], f"{GLASS} --friction 0.5 --backend {backend}"
    oedometer = loaded(*grains, "--axial 4e-3 --step 4e-3 --hold sides")
    for count in 1, {"cpu": 50, "gpu": 5}[backend]:
        rungs = np.geomspace(*oedometer["virial_pressure"], count + 1)[1:]
        ladder = loaded(*grains, "--hold sides --virial-pressures", ",".join(map(str, rungs)))
        assert ladder["virial_pressure"][1:] == approx(rungs, rel=2e-3) and (ladder["lx"] == ladder["lx"][0]).all()
        for column in "lateral_ratio", "strain":
            assert ladder[column][-1] == approx(oedometer[column][-1], rel=0.01)
    assert oedometer["lateral_ratio"][-1] < 0.6


@each_engine
def test_a_ladder_goes_down_and_up(backend):
    table = loaded(packed(), f"--pressures 3e-3,0.02 --backend {backend}")
    assert table["pressure"][1:] == approx([3e-3, 0.02], rel=2e-3)
    assert table["lx"] == approx(table["lx"][0] * np.exp(-table["strain"]))


def test_a_ladder_compacts_a_gas():
    gas = run("pack -n 40 --packing-fraction 0.7")["file"]
    assert loaded(gas, "--friction 0.5 --pressures 0.01")["pressure"] == approx([0, 0.01], rel=2e-3)


@pytest.mark.parametrize("flags", ["--friction 0.3", "--friction 0.3 --dim 3 --walls z", "--dim 3"])
def test_the_columns_have_their_definitions(flags):
    report = run("deform -o out.mat --shear 0.03 --step 1e-3 --hold pressure", packed(flags))
    table, axes = table_of(report), "xyz" if "--dim 3" in flags else "xy"
    stress = np.array([[table["stress_" + "".join(sorted(a + b))] for a in axes] for b in axes]).T
    least, *_, most = np.linalg.eigvalsh(stress).T
    assert table["friction_angle"] == approx(np.degrees(np.arcsin((most - least) / (most + least))))
    assert table["virial_pressure"] == approx(np.trace(stress, axis1=1, axis2=2) / len(axes))
    assert table["lateral_ratio"] == approx(np.diagonal(stress, axis1=1, axis2=2)[:, :-1].mean(1) / stress[:, -1, -1])
    assert table["deviator_stress"] == approx(-2 * table["stress_xy"])
    volume, solid = np.prod([table[f"l{axis}"] for axis in axes], axis=0), table["packing_fraction"]
    assert table["volumetric_strain"] == approx(np.log(volume[0] / volume), abs=1e-13)
    assert table["void_ratio"] == approx((1 - solid) / solid)
    assert (table["unbalanced_force"] <= table["force_residual"]).all() and table["unbalanced_force"].max() < 0.1
    assert report["residual_friction_angle"] == approx(np.trapezoid(table["friction_angle"][20:]) / 10)
    assert report["residual_friction_angle"] < report["peak_friction_angle"] < table["friction_angle"].max()
    starts = np.clip(table["strain"] - 1.5e-3, 0, 0.027)
    before, after = (np.interp(starts + shift, table["strain"], table["volumetric_strain"]) for shift in (0, 3e-3))
    assert report["dilatancy"] == approx(max(before - after) / 3e-3)


def test_the_rate_is_the_inertial_number_and_the_plot_has_the_four_charts():
    file = packed("--friction 0.05")
    usual, slow = (
        loaded(file, f"--friction 0.5 --axial 0.03 --step 0.01 --relative-rate {rate}") for rate in (1, 0.25)
    )
    assert slow["steps"][2] / usual["steps"][2] == approx(4, rel=0.2)
    assert [usual["inertial_number"][2], 4 * slow["inertial_number"][2]] == approx([5e-4] * 2, rel=0.4)
    picture = Path(run("plot out.csv -o a.svg")["file"]).read_text()
    assert all(title in picture for title in ("Deviator stress", "Volume, positive", "Stress path", "Void ratio"))


@each_engine
def test_grains_that_come_apart_bear_no_stress(backend):
    report = run("deform -o out.mat --axial -0.05 --step 5e-3 --hold sides --backend", backend, packed())
    table = table_of(report)
    assert table["virial_pressure"][0] > 0 and not table["virial_pressure"][6:].any() and report["unjammed"]
    bearing = table["friction_angle"][table["virial_pressure"] >= 0.05 * table["virial_pressure"][0]]
    assert "--hold pressure" in report["stderr"] and bearing.min() <= report["residual_friction_angle"] <= bearing.max()


def test_a_path_that_crushes_the_grains_stops_with_its_rows_and_a_checkpoint():
    failure = run("deform -o out.mat --axial 1 --step 0.05 --hold sides", packed(), code=3)
    assert "pass through each other" in failure["error"] and Path("out.mat.checkpoint").exists()
    assert Path("out.csv").read_text().count("\n") > 5 and not Path("out.mat").exists()


@each_engine
@pytest.mark.parametrize("cap", [1, 50, 1500])
def test_a_step_cap_stops_the_path_and_the_same_command_goes_on(backend, cap):
    flags = f"deform {packed()} --shear 0.01 --step 5e-3 --hold pressure --backend {backend}"
    failure = run(flags, f"-o cut.mat --max-steps {cap}", code=3, timeout=120)
    assert "--max-steps" in failure["error"] and failure["steps"] < cap + 100
    assert run(flags, "-o cut.mat")["resumed_from_step"] == (1000 if cap > 1000 else 100)
    run(flags, "-o whole.mat")
    assert all(Path(f"cut.{end}").read_bytes() == Path(f"whole.{end}").read_bytes() for end in ("mat", "csv"))


@each_engine
@pytest.mark.parametrize("flags", ["--dim 3 --walls z", "--law hertz --format npz"])
def test_a_sample_at_a_void_ratio(backend, flags):
    command = (
        f"pack -n 100 --virial-pressure {2 if backend == 'gpu' else 0.2} --friction 0.8 --backend {backend} {flags}"
    )
    wanted = round(
        np.mean([1 / run(command.replace("0.8", mu), "--out", mu)["packing_fraction"] - 1 for mu in ("0", "0.8")]), 3
    )
    report = run(command, f"--void-ratio {wanted}")
    assert 1 / report["packing_fraction"] - 1 == approx(wanted, abs=0.005) and 0 < report["compaction_friction"] < 0.8
    assert [path.name for path in Path("junkyard").iterdir()] == [Path(report["file"]).name]
    again = run(command, f"--void-ratio {wanted}")
    assert again["skipped"] and again["compaction_friction"] == report["compaction_friction"]
    run("convert", report["file"], "sample.mat")
    assert audit(report | {"file": "sample.mat"}).file["scalMu"] == 0.8


def test_a_void_ratio_out_of_reach_gives_the_range_which_is_in_reach():
    command = "pack -n 100 --virial-pressure 0.1 --friction 0.5 --void-ratio"
    ends = re.search(r"from (\S+) to ([\d.]+\d)", run(command, "0.6", code=2)["error"]).groups()
    assert not list(Path("junkyard").iterdir())
    assert [run(command, end)["compaction_friction"] for end in ends] == [0, 0.5]


def test_the_search_for_a_void_ratio_repeats_no_compaction_after_a_stop():
    command = "pack -n 100 --virial-pressure 0.1 --friction 0.5 --void-ratio 0.22"
    whole = run(command, "--out whole")
    run(command, "--max-steps 3000", code=3)
    resumed = run(command)
    assert (
        resumed["resumed_from_step"] > 2000 and Path(resumed["file"]).read_bytes() == Path(whole["file"]).read_bytes()
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--void-ratio 0.2", "give `--friction`"),
        ("--void-ratio -1 --friction", "above 0"),
        ("--void-ratio 0.2 --friction --packing-fraction 0.8", "at a stress"),
        ("--void-ratio 0.2 --friction --thermo 10", "several compactions"),
    ],
)
def test_a_bad_void_ratio_is_refused(flags, words):
    assert words in run("pack", flags, code=2)["error"]


def test_a_sweep_gives_the_strength_of_each_sample():
    Path("a.toml").write_text(
        'out = "a"\nn = 100\nvirial_pressure = 0.1\nfriction = 0.5\nvoid_ratio = [0.2, 0.23]\n'
        '[deform]\naxial = 0.02\nhold = "lateral"\nrelative_rate = 2\n'
    )
    jobs = list(csv.DictReader(Path(run("sweep a.toml")["table"]).read_text().splitlines()))
    assert [job["void_ratio_target"] for job in jobs] == ["0.2", "0.23"]
    for job in jobs:
        table = Path("a", job["deformation_table"])
        angles = np.genfromtxt(table, delimiter=",", names=True)["friction_angle"]
        assert float(job["residual_friction_angle"]) == approx(angles[-67:].mean(), rel=0.01)
        assert float(job["residual_friction_angle"]) < float(job["peak_friction_angle"]) < angles.max()
        assert abs(float(job["dilatancy"])) < 5
        assert 0 <= float(job["compaction_friction"]) <= 0.5


def test_a_few_giants_do_not_ring_with_the_piston():
    sample = "-n 72 --seed 490481 --size-ratio 29.8 --number-fraction 0.95 --walls x,y --friction 0.383"
    ladder = "--friction 1.149 --pressures 0.0237,0.000977,0.0123 --hold sides --max-steps 1e6 -o end.mat"
    audit(run("deform", run("pack --pressure 0.00383", sample)["file"], ladder))
