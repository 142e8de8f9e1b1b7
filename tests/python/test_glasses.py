"""Other exponents, the protocol `swap`, plastic events and limit cycles."""

import csv
from pathlib import Path

import numpy as np
import pytest
from audit import audit, recompute
from conftest import each_engine, run
from pytest import approx
from scipy.stats import kstest

EXPONENTS = [2.5, 3, 3.5, 4]
GLASS = "--distribution uniform --size-ratio 2 --stiffness 1 --virial-pressure 1e-4"


def table(path):
    return np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True))


@each_engine
@pytest.mark.parametrize(
    "exponent, flags",
    [
        (2.5, "--dim 3 --protocol anneal"),
        (2.5, "--friction 0.4 --diameter 1e-3 --stiffness 1e-6 --mass 1e-7"),
        (3, "--walls y --protocol verlet"),
        (3.5, "--shear-stabilized"),
        (4, "--protocol swap --swap-rounds 10 --distribution power"),
    ],
)
def test_each_exponent_is_certified(backend, exponent, flags):
    report = run(f"pack -n 48 --pressure 3e-3 --law harmonic --exponent {exponent} --backend {backend}", flags)
    assert audit(report).exponent == exponent and f"_Harmonic{exponent}" in report["file"]


@pytest.mark.parametrize("exponent", EXPONENTS)
def test_each_exponent_reaches_a_low_pressure(exponent):
    audit(run(f"pack -n 100 --pressure 1e-5 --law harmonic --exponent {exponent}"))


@pytest.mark.parametrize("ending", ["mat", "npz", "csv", "data", "xyz", "gsd"])
def test_formats_keep_the_exponent(ending):
    report = run("pack -n 30 --pressure 0.02 --law harmonic --exponent 2.5")
    run("convert", report["file"], f"copy.{ending}")
    copy = run(f"analyze copy.{ending}")
    assert copy["input"]["exponent"]["value"] == 2.5
    assert copy["virial_pressure"] == approx(report["virial_pressure"], rel=1e-3)


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("--law harmonic --exponent 2.2", "2, 2.5, 3, 3.5 or 4"),
        ("--exponent 2.5", "belongs to the harmonic law"),
        ("--law harmonic --exponent 4 --pressure 1e-9", "too weak"),
        ("--protocol swap", "one or two sizes"),
        ("--protocol swap --distribution power --friction 0.3", "frictional"),
        ("--protocol swap --distribution power --packing-fraction 0.9", "pressure"),
        ("--distribution power --size-exponent 50", "size-exponent"),
    ],
)
def test_what_cannot_be_is_refused(flags, cause):
    assert cause in run("pack", flags, code=2)["error"]


@pytest.mark.parametrize("power", [3, 1, -1])
def test_sizes_follow_their_power_law(power):
    file = run(f"pack -n 1500 --packing-fraction 0.1 --distribution power --size-ratio 3 --size-exponent {power}")[
        "file"
    ]
    integral = np.log if power == 1 else lambda size: size ** (1.0 - power) - 1
    assert kstest(2 * radii_in(file), lambda size: integral(size) / integral(3)).pvalue > 0.01


def radii_in(file):
    run("convert", file, "sizes.npz")
    return np.load("sizes.npz")["radii"]


@each_engine
@pytest.mark.parametrize("flags, gain", [("", 0.035), ("--dim 3 --walls z", 0.025)])
def test_swap_packs_the_same_sizes_denser(backend, flags, gain):
    usual = run("pack -n 150 --out usual", GLASS, flags)
    swapped = run(f"pack -n 150 --protocol swap --swap-rounds 60 --backend {backend}", GLASS, flags)
    before, after = recompute(usual["file"]).radius, audit(swapped).radius
    assert (np.sort(before) == np.sort(after)).all() and (before != after).any()
    assert swapped["packing_fraction"] > usual["packing_fraction"] + gain and "warning" not in swapped["stderr"]


def test_swap_resumes_with_the_same_bytes_on_any_threads():
    command = f"pack -n 300 --protocol swap --swap-rounds 80 {GLASS}"
    whole = run(command, "--out whole --threads 1")
    run(command, "--max-steps 6000", code=3)
    resumed = run(command)
    assert resumed["resumed_from_step"] > 0 and Path(resumed["file"]).read_bytes() == Path(whole["file"]).read_bytes()


def test_swap_warns_of_a_crystal():
    report = run("pack -n 400 --protocol swap --distribution uniform --size-ratio 1.03 --pressure 1e-2")
    assert "crystallised" in report["stderr"]


@each_engine
@pytest.mark.parametrize("path", ["--shear 0.08", "--axial 0.05 --hold pressure"])
def test_events_release_the_work_that_is_not_stored(backend, path):
    start = run("pack -n 64 --pressure 0.03")["file"]
    report = run("deform", start, path, f"--step 2e-4 --backend {backend} -o end.mat")
    rows, events = table(report["table"]), table(report["events_table"])
    volume = rows["lx"] * rows["ly"]
    work = -sum(np.trapezoid(volume * rows[f"stress_{axis}{axis}"], np.log(rows[f"l{axis}"])) for axis in "xy")
    work += np.trapezoid(volume * rows["shear_stress"], rows["strain"]) * ("shear" in path)
    lost = work - (rows["energy"][-1] - rows["energy"][0])
    assert report["events"] == len(events) > 0 and events["energy_drop"].sum() == approx(lost, rel=0.01)
    assert ((events["participation"] > 1 / 64) & (events["participation"] < 1)).all()
    assert (events["strain"] == rows["strain"][events["increment"].astype(int)]).all()


def test_what_cannot_be_undone_is_an_event_and_a_finer_step_finds_each():
    start = run("pack -n 64 --pressure 0.03")["file"]
    report = run("deform", start, "--shear 0.12 --step 1e-3 --keep-every 1 -o end.mat")
    rows, events = table(report["table"]), table(report["events_table"])["increment"]
    lasting = []
    for row in range(1, len(rows)):
        back = table(run(f"deform end_{row:06}.mat --shear -1e-3 --step 1e-3 -o back.mat")["table"])
        lasting += [row] * int(abs(back["energy"][-1] / rows["energy"][row - 1] - 1) > 1e-3)
    assert lasting and set(lasting) <= set(events)
    coarse = table(report["events_table"])
    fine = table(run("deform", start, "--shear 0.12 --step 2.5e-4 -o fine.mat")["events_table"])
    near = abs(np.subtract.outer(coarse["strain"], fine["strain"])) < 1.5e-3
    assert near.any(axis=1).all() and fine["energy_drop"].sum() == approx(coarse["energy_drop"].sum(), rel=0.15)


@each_engine
def test_a_cyclic_run_stops_in_its_limit_cycle(backend):
    start = run("pack -n 64 --pressure 0.03")["file"]
    path = f"--shear 0.03 --step 2e-3 --backend {backend}"
    report = run("deform", start, path, "--cycles 30 --until-limit-cycle -o end.mat")
    assert report["period"] and table(report["table"])["cycle"][-1] < 30
    run("deform end.mat", path, f"--cycles {report['period']} -o again.mat")
    assert run("compare end.mat again.mat")["nonaffine_rms"] < 1e-5
    assert "cycles" in run("deform", start, path, "--until-limit-cycle -o other.mat", code=2)["error"]


def test_a_sweep_gives_the_period():
    path = "[deform]\nshear = 0.03\nstep = 2e-3\ncycles = 30\nuntil_limit_cycle = true"
    Path("cycled.toml").write_text(f"n = 64\npressure = 0.03\nseed = [1]\n{path}")
    (row,) = csv.DictReader(Path(run("sweep cycled.toml")["table"]).read_text().splitlines())
    flags = "--shear 0.03 --step 2e-3 --cycles 30 --until-limit-cycle -o end.mat"
    alone = run("deform", run("pack -n 64 --pressure 0.03")["file"], flags)
    assert int(row["period"]) == alone["period"] and float(row["dilatancy"]) == approx(alone["dilatancy"])
