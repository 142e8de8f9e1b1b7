"""When `anneal` is the default, and what becomes of runs that began as a quench."""

import csv
import json
from pathlib import Path

import pytest
from conftest import run
from pytest import approx
from scipy.io import loadmat

LARGE = "pack -n 10000 --pressure 0.1"
SWEEP = 'out = "study"\nn = [30, 10000]\npressure = 0.1\n'


def protocol_of(report):
    settings = loadmat(report["file"], variable_names=["strConfig"])["strConfig"][0]
    (found,) = (name for name in ("quench", "anneal", "verlet") if name in settings)
    return found


def protocols_of_sweep(text):
    Path("s.toml").write_text(text)
    run("sweep s.toml")
    rows = csv.DictReader(Path("study/s.csv").read_text().splitlines())
    return [row["protocol"] for row in rows if row["status"] == "converged"]


@pytest.mark.parametrize("flags", ["-n 9999", "-n 1e4 --no-descent"])
def test_smaller_packings_and_those_without_descent_are_quenched(flags):
    assert protocol_of(run("pack --pressure 0.1", flags)) == "quench"


def test_a_large_packing_is_annealed_to_the_same_bytes_on_any_threads():
    one, three = (run(f"pack -n 10000 --pressure 0.01 --threads {count} --out {count}") for count in (1, 3))
    assert protocol_of(one) == "anneal" and Path(one["file"]).read_bytes() == Path(three["file"]).read_bytes()
    assert run("verify", one["file"])["force_residual"] <= 1e-8 and one["steps"] < 10_000
    quenched = run("pack -n 10000 --pressure 0.01 --protocol quench")
    assert one["packing_fraction"] == approx(quenched["packing_fraction"], abs=0.003)


def test_a_quench_on_disk_is_resumed_and_skipped_by_default():
    run(LARGE, "--protocol quench --max-steps 200", code=3)
    resumed = run(LARGE)
    assert (resumed["resumed_from_step"], protocol_of(resumed)) == (200, "quench")
    assert run(LARGE)["skipped"] and "protocol" in run(LARGE, "--protocol anneal", code=2)["error"]
    assert protocol_of(run(LARGE, "--force")) == "anneal"


def test_a_sweep_names_the_protocol_of_each_job():
    assert protocols_of_sweep(SWEEP) == ["quench", "anneal"]


def test_a_sweep_that_began_with_quench_goes_on_with_it():
    assert protocols_of_sweep(SWEEP + 'protocol = "quench"') == ["quench"] * 2
    assert protocols_of_sweep(SWEEP + "seed = [1, 2]") == ["quench"] * 4
    assert protocols_of_sweep(SWEEP + "force = true") == ["quench"] * 2


def test_a_sweep_of_the_first_release_goes_on_with_quench_after_only_small_jobs():
    Path("s.toml").write_text(SWEEP)
    run("sweep s.toml --shard 1/2")
    (row,) = Path("study").rglob("*.json")
    row.write_text(json.dumps({key: cell for key, cell in json.loads(row.read_text()).items() if key != "may_anneal"}))
    assert protocols_of_sweep(SWEEP) == ["quench"] * 2


def test_friction_and_relax_refuse_it():
    assert "--protocol verlet" in run("pack --protocol anneal --friction 0.5", code=2)["error"]
    assert "never heats" in run("relax", run("pack")["file"], "--protocol anneal -o out.mat", code=2)["error"]


def test_heat_that_makes_the_virial_negative_does_no_harm():
    grains = "-n 57 --dim 3 --law hertz --stiffness 581 --diameter 0.358 --mass 6.25e-6 --size-ratio 86.7 --seed 281688"
    assert run("pack", grains, "--walls y --protocol anneal --virial-pressure 5.17e-8")["converged"]
