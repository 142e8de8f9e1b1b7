"""Quasi-static deformation by increments, what all paths share, and the comparison of two states."""

import random
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from audit import audit, nearest, recompute
from conftest import DATA, each_engine, needs_data, run, start, wait_until, write_table
from pytest import approx


def packed(flags="", pressure=0.01):
    return run(f"pack -n 64 --pressure {pressure}", flags)["file"]


def table_of(report):
    table = np.genfromtxt(report["table"], delimiter=",", names=True)
    assert table["increment"].tolist() == list(range(report["increments"] + 1))
    assert table["steps"].sum() == report["steps"]
    return table


def deformed(*flags):
    """The table, once the last state has passed the audit."""
    report = run("deform -o out.mat", *flags)
    found, table = audit(report), table_of(report)
    assert [table[-1][f"stress_{axes}"] for axes in ("xx", "xy", "yy")] == approx(found.stress[[0, 0, 1], [0, 1, 1]])
    assert table["force_residual"].max() <= report["tolerance"]
    return table


@each_engine
@pytest.mark.parametrize("flags", ["", "--dim 3 --law hertz", "--law harmonic --diameter 1e-3 --protocol verlet"])
def test_the_first_slope_is_the_linear_response(backend, flags):
    file = packed(f"{flags} --shear-stabilized")
    table = deformed(file, f"--shear -2e-6 --step 1e-6 --backend {backend}", "--protocol verlet" * ("verlet" in flags))
    expected = run("moduli", file)["c"]["xyxy"] - table["virial_pressure"][0] / 2
    assert np.diff(table["shear_stress"]) / -1e-6 == approx([expected] * 2, rel=2e-3)


@needs_data
@each_engine
def test_jambashbulks_curve(backend):
    file = DATA / "shear/stabilized_n16.csv", "--box 9.539360729179307,9.569336627546415 --tilt 0.06305756549215252"
    assert run("moduli", *file, "--stiffness 1")["c"]["xyxy"] == approx(0.109301105, rel=1e-6)
    flags = f"--stiffness 1 --backend {backend} --shear"
    table = deformed(*file, flags, "9.9843252405e-4 --step 9.9843252405e-5")
    assert (table["energy"][0], table["stress_xx"][0]) == approx((1.09283585707e-4, 1e-3))
    assert table["shear_stress"][[1, 10]] == approx([1.08647934e-5, 6.31263039e-5], rel=1e-6)
    assert table["virial_pressure"][[1, 10]] == approx([9.98194699e-4, 1.00002823e-3], rel=1e-6)
    for strain, contacts in ("5.9468e-4", 33), ("5.9470e-4", 32), ("2.1256e-3", 32), ("2.1258e-3", 33):
        assert deformed(*file, flags, strain, "--step 5e-4")["contacts"][-1] == contacts


@each_engine
def test_shear_has_no_bound(backend):
    file = packed(pressure=0.05)
    table = deformed(file, f"--shear 1.23 --step {0.05 if backend == 'gpu' else 0.01} --backend {backend}")
    side = recompute(file).box[0]
    assert (table["lx"] == side).all() and table["strain"][-1] == 1.23
    assert np.exp(2j * np.pi * table["tilt_xy"] / side) == approx(np.exp(2j * np.pi * table["strain"]), abs=1e-12)
    assert table["shear_stress"][5:].mean() > 0


@each_engine
@pytest.mark.parametrize("flags", ["", "--dim 3 --law hertz", "--walls x,y"])
def test_each_hold_holds(backend, flags):
    file, band, path = packed(flags, 0.02), 1e-3, f"0.0045 --step 1e-3 --backend {backend}"
    last = "z" if "--dim 3" in flags else "y"
    holds = "volume", "pressure", "lateral", "sides"
    tables = {hold: deformed(file, f"--hold {hold} --axial", path) for hold in holds}
    for table in tables.values():
        assert table[f"l{last}"] == approx(table[f"l{last}"][0] * np.exp(-table["strain"]), rel=1e-13)
        lateral = (table["stress_xx"] + table["stress_yy"]) / 2 if last == "z" else table["stress_xx"]
        assert table["shear_stress"] == approx((table[f"stress_{last * 2}"] - lateral) / 2)
    held = [("volume", "packing_fraction", 1e-13), ("pressure", "virial_pressure", band), ("sides", "lx", 0)]
    held += [("lateral", f"stress_{axis * 2}", band) for axis in "xy" if axis != last]
    for hold, column, miss in held:
        assert tables[hold][column] == approx(tables[hold][column][0], rel=miss)
    if "walls" not in flags:
        pressures = deformed(file, "--hold pressure --shear", path)["virial_pressure"]
        assert pressures == approx(pressures[0], rel=band)


@each_engine
def test_small_cycles_reach_a_limit_cycle(backend):
    table = deformed(packed(pressure=0.03), f"--shear 0.002 --step 1e-3 --cycles 3 --keep-every 8 --backend {backend}")
    assert table["strain"][:9] * 1000 == approx([0, 1, 2, 1, 0, -1, -2, -1, 0])
    assert table["cycle"].tolist() == [0] + [1] * 8 + [2] * 8 + [3] * 8
    assert run("compare out_000016.mat out_000024.mat")["nonaffine_rms"] < 1e-8 < table["nonaffine_rms"][-1]


@each_engine
def test_a_ladder_of_pressures(backend):
    table = deformed(packed(), f"--pressures 3e-3,1e-3,0.02 --backend {backend}")
    assert table["pressure"] == approx([0.01, 3e-3, 1e-3, 0.02], rel=1e-3)
    assert table["lx"] == approx(table["lx"][0] * np.exp(-table["strain"]))


@each_engine
@pytest.mark.parametrize("friction", [0, 0.5])
def test_an_increment_that_unjams_is_a_row_without_stress(backend, friction):
    gas = run("pack -n 40 --packing-fraction 0.6")["file"]
    report = run(f"deform {gas} -o out.mat --shear 0.06 --step 0.03 --friction {friction} --backend {backend}")
    table = table_of(report)
    assert not (table["contacts"].any() or table["stress_xy"].any()) and table["nonaffine_rms"][1:].all()
    assert run("verify out.mat")["unjammed"]


@each_engine
def test_a_biaxial_test_holds_the_force_on_its_walls(backend):
    def on_the_left_wall(file):
        found = recompute(file)
        return found.stiffness * np.maximum(found.radius - found.x[:, 0], 0).sum() / found.box[1]

    start = packed("--walls x,y")
    table = deformed(start, "--axial 0.003 --step 1e-3 --hold lateral --backend", backend)
    assert table["wall_stress_x"][[0, -1]] == approx([on_the_left_wall(start), on_the_left_wall("out.mat")])
    assert on_the_left_wall("out.mat") == approx(on_the_left_wall(start), rel=1e-3)


def test_a_jammed_packing_unjams_and_jams_again():
    # The box grows by a tenth, far more than any rearrangement could take up, and then shrinks by as much.
    table = table_of(run("deform -o out.mat --axial=-0.1 --hold sides --cycles 1 --step 0.02", packed(pressure=1e-4)))
    is_jammed = table["contacts"] > 0
    assert is_jammed[0] and not is_jammed.all() and is_jammed[np.argmin(is_jammed) :].any()
    assert not table["virial_pressure"][~is_jammed].any() and table["force_residual"].max() < 1e-5


def test_an_unbalanced_start_is_balanced_as_row_0():
    found = recompute(packed())
    write_table("rough.txt", found.x.round(3), found.radius, found.box)
    table = deformed("rough.txt --shear 1e-4")
    assert table["steps"][0] > 0 and table["pressure"][0] == approx(0.01, rel=1e-3)


@pytest.mark.parametrize("flags", ["", "--dim 3"])
def test_compare_is_brute_force(flags):
    table = deformed(packed(f"{flags} --shear-stabilized"), "--shear 0.02 --step 0.01 --keep-every 1")
    before, after = recompute("out_000001.mat"), recompute("out_000002.mat")
    report = run("compare out_000001.mat out_000002.mat -o moves.csv")
    strain = np.eye(before.dim)
    strain[1, 0] = 0.01
    moves, kept = nearest(after.x - before.x @ strain, after.edges), before.keep & after.keep
    moves -= moves[kept].mean(axis=0)
    assert np.array(report["nonaffine"]) == approx(moves, abs=1e-12)
    assert [report["nonaffine_rms"], table["nonaffine_rms"][2]] == approx(
        [np.sqrt((moves[kept] ** 2).sum(1).mean())] * 2
    )
    for grain, near in enumerate(before.distance - before.reach <= before.radius.mean()):
        old = before.toward[grain, near]
        new = old @ strain + moves[near] - moves[grain]
        least = ((old @ np.linalg.lstsq(old, new)[0] - new) ** 2).sum()
        assert report["d2min"][grain] == approx(least, rel=1e-7, abs=1e-14)
    for key, (old, new) in {"made": (before, after), "broken": (after, before)}.items():
        pairs = np.argwhere(np.triu(new.touching & ~old.touching)).tolist()
        assert report[key] == pairs and table[f"contacts_{key}"][2] == len(pairs) > 0
    assert np.loadtxt("moves.csv", delimiter=",", skiprows=1)[:, 4] == approx(report["d2min"])
    assert Path("moves_contacts.csv").read_text().count("made") == report["contacts_made"]
    for picture, words in ("out.csv", "shear stress"), ("out.mat --from out_000001.mat", "Non-affine"):
        assert words in Path(run("plot -o a.svg", picture)["file"]).read_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "one path"),
        ("--shear 0.1 --axial 0.1", "one path"),
        ("--shear 0", "other than 0"),
        ("--shear 0.1 --step 0", "`--step` is 0"),
        ("--shear 0.1 --step 0.2", "mean nothing"),
        ("--shear 1e9", "increments"),
        ("--shear 0.1 --hold lateral", "no lateral"),
        ("--shear 0.1 --walls y", "cannot have walls"),
        ("--shear 0.1 --cycles 0", "1 or more"),
        ("--shear 0.1 --keep-every 0", "1 or more"),
        ("--axial 2", "too thin"),
        ("--pressures 0.01 --step 1e-3", "leave out"),
        ("--pressures 0.01 --hold lateral", "only the sides"),
        ("--shear 0.1 --relative-rate 0.5", "no rate"),
        ("--shear 0.1 --friction 0.5 --relative-rate 0", "0.001 to 10"),
        ("--pressures 0.01,5", "pass through"),
        ("--shear 0.1 --protocol anneal", "never heats"),
    ],
)
def test_a_bad_path_is_refused_before_the_run(flags, words):
    assert words in run("deform -o out.mat", packed(), flags, code=2)["error"] and not list(Path().glob("out*"))


def test_the_table_never_replaces_the_input_or_the_result():
    run("convert", packed(), "a.csv")
    assert "is the input" in run("deform a.csv -o a.mat --shear 0.01", code=2)["error"]
    assert "another extension" in run("deform a.csv -o b.csv --shear 0.01", code=2)["error"]


def files_of(name):
    return [Path(name + ending).read_bytes() for ending in (".mat", ".csv")]


@each_engine
def test_a_failed_increment_leaves_its_rows_and_a_checkpoint(backend):
    flags = f"deform {packed()} --shear 0.03 --step 2e-3 --backend {backend}"
    steps = table_of(run(flags, "-o whole.mat"))["steps"]
    failure = run(flags, f"-o cut.mat --max-steps {steps.max() - 100:.0f}", code=3)
    assert f"in increment {steps.argmax()}," in failure["error"] and Path("cut.mat.checkpoint").exists()
    assert len(Path("cut.csv").read_text().splitlines()) == 1 + steps.argmax()
    assert "another run" in run(flags, "-o cut.mat --hold pressure", code=2)["error"]
    assert "resuming" in run(flags, "-o cut.mat")["stderr"] and files_of("cut") == files_of("whole")
    assert not Path("cut.mat.checkpoint").exists()


@pytest.mark.parametrize(
    ("packing", "path"),
    [
        ("", "--shear 0.4 --step 4e-4 --hold pressure"),
        ("--friction 0.3", "--axial 0.1 --step 1e-2 --cycles 6 --hold lateral --keep-every 60"),
    ],
)
def test_killed_at_random_moments_it_ends_in_the_same_bytes(packing, path):
    flags = f"deform {packed(packing)} {path} --checkpoint-seconds 0"
    seconds, chance, kills = run(flags, "-o whole.mat")["seconds"], random.Random(17), 0
    process = start(f"{flags} -o cut.mat")
    table = Path("cut.csv.part")
    wait_until(lambda: table.exists() and table.read_text().count("\n") > 60)
    process.kill()
    process.communicate()
    resumed_after = []
    while not Path("cut.mat").exists():
        process = start(f"{flags} -o cut.mat")
        time.sleep(seconds * chance.uniform(0.05, 0.3) * (1 + kills / 10))
        process.send_signal(chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
        resumed_after += map(int, re.findall(r"resuming after increment (\d+)", process.communicate()[1]))
        kills += process.returncode != 0
    assert kills > 0 and files_of("cut") == files_of("whole")
    assert resumed_after[0] > 0 and resumed_after == sorted(resumed_after)
    assert all(Path(f"cut{kept.name[5:]}").read_bytes() == kept.read_bytes() for kept in Path().glob("whole_*"))


def test_a_sweep_deforms_its_packings():
    Path("a.toml").write_text(
        'out = "a"\nn = 40\npressure = 0.01\nshear_stabilized = true\nseed = [1, 2]\n'
        "[deform]\nshear = [0.001, -0.002]\nstep = 1e-3\n[summaries]\nmoduli = true\n"
    )
    jobs = np.genfromtxt(run("sweep a.toml")["table"], delimiter=",", names=True)
    assert (jobs["least_shear_modulus"] < jobs["mean_shear_modulus"]).all() and len(jobs) == 4
    ends = [
        np.loadtxt(table, delimiter=",", skiprows=1)[-1, 2] for table in Path("a").glob("*/*_Deformed_????????.csv")
    ]
    assert sorted(ends) == [-0.002, -0.002, 0.001, 0.001]
