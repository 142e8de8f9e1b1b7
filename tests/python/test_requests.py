"""Requests off the beaten path end in a certified packing, or stop early with the cause."""

import subprocess
import sys
from pathlib import Path
from statistics import median

import pytest
from audit import audit
from conftest import BINARY, ROOT, each_engine, run
from pytest import approx


@pytest.mark.parametrize(("backend", "count", "grains"), [("cpu", 40, 100), ("gpu", 6, 40)])
def test_a_slice_of_the_census(backend, count, grains):
    flags = f"--seed 7 --count {count} --most-grains {grains} --backend {backend}".split()
    command = [sys.executable, ROOT / "benches/census/census.py", BINARY, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and f"{count} of {count} certified" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        "-n 400 --law hertz --protocol verlet --pressure 0.01",
        "-n 400 --law hertz --friction 0.04 --mindlin --pressure 2e-3",
        "-n 35 --pressure 0.035 --friction 0.05 --size-ratio 40 --number-fraction 0.8",
        "-n 29 --law harmonic --pressure 0.07 --friction 1.4 --walls x,y --independent-sides",
        "-n 47 --dim 3 --pressure 1.3e-3 --friction 1 --gamma-normal 0.3 --gamma-tangential 16",
        "-n 24 --law hertz --pressure 2e-5 --friction 0.4",
        "-n 32 --pressure 3e-6 --protocol verlet",
        "-n 60 --law harmonic --size-ratio 46 --number-fraction 0.9 --friction 0.09 --mindlin --virial-pressure 1e-5",
        "-n 102 --law harmonic --size-ratio 5 --number-fraction 0.9 --walls x --protocol verlet --pressure 8e-3",
    ],
)
def test_each_hard_kind_is_certified_for_several_seeds(flags):
    for seed in 1, 2, 3:
        report = run(f"pack --seed {seed} --max-steps 2e6 {flags}")
        audit(report, report["tolerance"])


def test_a_box_that_ends_too_narrow_starts_again_and_resumes():
    command = "pack -n 47 --dim 3 --size-ratio 1.05 --aspect 2,1,2 --pressure 0.01 --independent-sides --seed"
    reports = ((seed, run(f"{command} {seed} --out whole")) for seed in range(1, 100))
    seed, whole = next(found for found in reports if "start again" in found[1]["stderr"])
    audit(whole)
    run(f"{command} {seed} --max-steps {whole['steps'] - 300}", code=3)
    resumed = run(f"{command} {seed}")
    assert resumed["resumed_from_step"] > 0 and Path(resumed["file"]).read_bytes() == Path(whole["file"]).read_bytes()


def test_a_box_that_always_ends_too_narrow_is_given_up():
    command = "pack -n 27 --law hertz --size-ratio 44.9 --number-fraction 0.8 --independent-sides --pressure 0.00241"
    assert "use more grains" in run(command, "--seed 755655", code=3)["error"]


# Half as much again as the median of these seeds, which fails a change that doubles the steps.
@pytest.mark.parametrize(
    ("flags", "most_steps"),
    [
        ("--pressure 1e-3", 4_200),
        ("--pressure 1e-3 --dim 3 --law hertz", 6_400),
        ("--pressure 1e-2 --protocol anneal", 6_000),
        ("--pressure 1e-2 --protocol verlet", 19_000),
        ("--pressure 1e-3 --friction 0.5", 25_000),
        ("--pressure 1e-3 --friction 0.3 --dim 3 --law hertz --mindlin", 43_000),
    ],
)
def test_known_cases_keep_to_their_steps(flags, most_steps):
    assert median(run(f"pack -n 200 --seed {seed} {flags}")["steps"] for seed in range(1, 10)) < most_steps


@each_engine
@pytest.mark.parametrize(("flags", "tolerance"), [("-n 100", 1e-7), ("-n 40 --dim 3 --law hertz --mindlin", 1e-10)])
def test_friction_balances_beyond_f32(backend, flags, tolerance):
    audit(run(f"pack --friction 0.5 --pressure 1e-2 --tol {tolerance} --backend {backend} {flags}"), tolerance)


def test_a_quench_that_returns_to_the_top_finishes():
    report = run("pack -n 5001 --pressure 2e-3")
    assert run("verify", report["file"])["force_residual"] <= 1e-8
    assert report["packing_fraction"] == approx(0.847, abs=0.004)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--friction 0.3 --law hertz --pressure 1e-4", "Kt is far above"),
        ("--friction 0.3 --pressure 0.01 --gamma-tangential 20", "dashpots would"),
        ("--protocol verlet --pressure 0.05 --size-ratio 6 --mass-by-volume", "times their mass"),
    ],
)
def test_stand_ins_are_named_and_leave_no_trace_in_the_file(flags, words):
    report = run("pack -n 32", flags)
    file = audit(report).file
    assert words in report["stderr"] and file["scalMass"] == 1
    assert not file["boolFrictionOn"] or file["scalKt"] == approx(100 / 3)


def test_ordinary_friction_needs_no_stand_in():
    assert "warning" not in run("pack -n 32 --friction 0.3 --pressure 1e-3 --mass-by-volume")["stderr"]


@each_engine
@pytest.mark.parametrize(
    "flags", ["--law hertz --dim 3", "--no-descent", "--protocol anneal --law harmonic", "--protocol verlet --dim 3"]
)
def test_every_route_reaches_the_rigid_limit_where_the_backbone_is_isostatic(backend, flags):
    report = run(f"pack -n 48 --pressure 1e-9 --max-steps 200000 --backend {backend}", flags)
    dim, backbone = 3 if "--dim 3" in flags else 2, report["n_backbone"]
    assert run("verify", report["file"])["converged"]
    # One contact more than the degrees of freedom, less the translations, bears the pressure.
    assert report["z_backbone"] * backbone / 2 == approx(dim * (backbone - 1) + 1)
