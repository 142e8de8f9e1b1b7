"""Figures that a user with default settings must not be misled by."""

import csv
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BINARY, ROOT, run
from foreign import write
from pytest import approx
from scipy.io import loadmat

ELASTIC = "--youngs-modulus 70e9 --poisson-ratio 0.22"
BEADS = f"pack -n 64 --dim 3 --diameter 1e-3 {ELASTIC} --virial-pressure 1e7"


def text(*words):
    return subprocess.run([BINARY, *" ".join(words).split()], capture_output=True, text=True, check=True).stdout


def swept(settings):
    report = run("sweep", write("study.toml", f'out = "study"\n{settings}'))
    rows, means = (list(csv.DictReader(Path(report[key]).read_text().splitlines())) for key in ("table", "means"))
    return rows, means, report


@pytest.mark.parametrize("law", ["hooke", "harmonic"])
def test_the_default_pressure_goes_by_the_size_of_the_grains(law):
    small, usual = (run(f"pack -n 64 --law {law} --diameter {size} --out {size}") for size in (1e-3, 1))
    assert small["packing_fraction"] == approx(usual["packing_fraction"], abs=0.01)


def test_a_sieve_curve_gets_a_default_pressure_of_its_own_size():
    assert 0.3 < run(f"pack -n 100 --dim 3 --sieve {ROOT}/assets/glass.csv")["porosity"] < 0.4


def test_a_material_needs_a_stress():
    assert "--virial-pressure" in run("pack --diameter 1e-3", ELASTIC, code=2)["error"]
    assert "--virial-pressure" in run("pack --diameter 1e-3 --pressure 1e5", ELASTIC, code=2)["error"]


def test_a_material_without_a_density_has_no_frequencies():
    run("relax", run(BEADS)["file"], "-o relaxed.npz")
    report = run("moduli relaxed.npz")
    assert report["bulk"] > 0 and "--density" in report["stderr"]
    assert report["longitudinal_speed"] is report["transverse_speed"] is report["mass"] is None
    for command in "modes", "modes --dos", "modes --matrices h.mat", "moduli --omega 1e6 --damping 1e-3":
        assert "--density" in run(command, "relaxed.npz", code=2)["error"]
    assert 500 < run("moduli relaxed.npz --density 2500")["longitudinal_speed"] < 2000


def test_text_and_pictures_lead_with_the_stress_that_was_asked_for():
    report = text(BEADS, "--density 2500")
    assert report.index("\nvirial_pressure") < report.index("\npressure")
    file = report.split()[1]
    assert not re.search("^mass", text("moduli", file).split("input")[0], re.MULTILINE)
    run("plot", file, "-o beads.svg")
    assert "p = " in Path("beads.svg").read_text()


def test_later_friction_is_mindlins():
    run("convert", run(BEADS)["file"], "beads.csv")
    assert "overrides" not in run("deform beads.csv --friction 0.5 --axial 1e-4 -o loaded.mat")["stderr"]
    assert loadmat("loaded.mat")["scalMindlinRatio"] == approx(2 * 0.78 / 1.78)


def test_each_count_of_rattlers_names_its_rule():
    lines = text("analyze", run("pack -n 64 --friction --pressure 1e-2")["file"]).splitlines()
    assert all("rule" in line for line in lines if line.startswith(("n_rattlers", "n_outside")))


def test_numbers_in_messages_are_short():
    file = run("pack -n 24")["file"]
    for flags in "--shear 0.1 --step 1e-320", "--shear 1e300", "--axial 0.1 --step -1e-200":
        assert len(run("deform", file, flags, "-o a.mat", code=2)["error"]) < 200


def test_a_sweep_tabulates_the_deformed_state():
    rows, _, _ = swept(
        "n = 64\npressure = 0.01\n[deform]\nshear = [0.01, 0.12]\nstep = 0.01\n[summaries]\nmoduli = true\n"
    )
    for row in rows:
        assert float(row["bulk"]) == approx(run("moduli", Path("study", row["file"]))["bulk"])
        table = np.genfromtxt(Path("study", row["deformation_table"]), delimiter=",", names=True)
        assert float(row["virial_pressure"]) == approx(table["virial_pressure"][-1])
        assert run("verify", Path("study", row["start_file"]))["virial_pressure"] == approx(table["virial_pressure"][0])
    assert run("sweep study.toml --merge")["converged"] == 2


def test_unjammed_states_enter_no_mean_of_contacts():
    settings = "n = 64\npacking_fraction = 0.84\nseed = { from = 1, to = 10 }\n"
    rows, [means], report = swept(settings)
    jammed = [float(row["z_backbone"]) for row in rows if row["unjammed"] == "false"]
    assert 1 < len(jammed) < 9 and all(row["excess_contacts"] == "" for row in rows if row["unjammed"] == "true")
    assert (float(means["jammed_share"]), float(means["z_backbone_mean"])) == approx(
        (len(jammed) / 10, np.mean(jammed))
    )
    assert report["stderr"].count("unjammed") == 1 and f"and {9 - len(jammed)} more" in report["stderr"]
    assert swept(settings + "[summaries]\nmoduli = true\n")[1][0].items() >= means.items()


def test_settings_that_played_no_part_are_empty():
    [row], _, _ = swept(f'n = 200\nsieve = "{ROOT}/assets/glass.csv"\npressure = 1e-6\n')
    assert [row[key] for key in ("distribution", "size_ratio", "diameter", "kt_ratio")] == [""] * 4
    report = run("analyze", Path("study", row["file"]))
    assert [float(row[key]) for key in ("void_ratio", "d50", "tolerance")] == approx(
        [report["void_ratio"], report["d50"], 1e-8]
    )


@pytest.mark.parametrize(("shear", "extension"), [(0.6, "mat"), (0.6, "dump"), (-1.3, "dump"), (2.2, "csv")])
def test_states_far_apart_in_shear_compare_as_their_steps_add_up(shear, extension):
    start = run("pack -n 200 --pressure 0.02")["file"]
    kept = run("deform", start, f"--shear {shear} --step 0.01 --keep-every 10 -o end.mat")["other_files"]
    parts = [np.array(run("compare", *pair)["nonaffine"]) for pair in zip(kept, kept[1:], strict=False)]
    # A move across the shear is carried along by the shear that follows.
    carried = [part + np.outer(part[:, 1], [np.sign(shear) * 0.1 * later, 0]) for later, part in enumerate(parts[::-1])]
    for name, file in ("a", start), ("b", "end.mat"):
        run("convert", file, f"{name}.{extension}")
    report = run(f"compare a.{extension} b.{extension}")
    miss = np.array(report["nonaffine"]) - np.sum(carried, axis=0)
    assert np.median(np.linalg.norm(miss - np.median(miss, axis=0), axis=1)) < 0.01


def test_a_weakly_damped_tiling_gives_no_attenuation_of_the_material():
    run("tile", run("pack -n 200 --pressure 0.05")["file"], "40x1 -o channel.mat")
    report = run("waves channel.mat --omega 0.8 --damping 0.1,3")
    assert [wave["attenuation_ok"] for wave in report["results"]] == [False, True] and "band gaps" in report["stderr"]


def test_modes_within_rounding_of_zero_are_no_instability():
    file = run("pack -n 106 --dim 3 --seed 567 --friction 0.5 --law hertz --pressure 0.0034 --size-ratio 6")["file"]
    chosen, iterative = (run("moduli --free-sliding", file, flags) for flags in ("", "--method iterative"))
    assert chosen["stable"] and chosen["bulk"] == approx(iterative["bulk"])


@pytest.mark.parametrize("flags", ["", "--dim 3", "--walls x"])
def test_zero_modes_are_counted_apart(flags):
    report = run("modes --lowest 10 --dos", run("pack -n 64 --pressure 0.05", flags)["file"])
    assert report["dos"]["n_zero"] == report["n_zero"] and report["lowest_omega"] > 4 * report["dos"]["omega"][0]
    assert report["dos"]["density"][0] < 1e-3 * max(report["dos"]["density"])


def test_a_mode_is_cut_where_it_moves_most():
    file = run("pack -n 200 --dim 3 --pressure 0.01")["file"]
    run("modes", file, "--lowest 4 -o modes.mat")
    grain = np.linalg.norm(loadmat("modes.mat")["matModes"][:, 3].reshape(-1, 3), axis=1).argmax()
    run("plot", file, "--mode 1 -o own.png")
    run("plot", file, f"--mode 1 --slice {float(loadmat(file)['vecPosZ'][grain, 0])!r} -o asked.png")
    assert Path("own.png").read_bytes() == Path("asked.png").read_bytes()
