"""Many files at once, and the pooled curves of a sweep."""

import csv
from pathlib import Path

import numpy as np
import pytest
from conftest import run
from pytest import approx
from test_structure import read

SWEEP = """
n = 64
pressure = [1e-3, 1e-2]
seed = { from = 1, to = 3 }
out = "study"

[summaries]
analysis = true
voronoi = true
bond_order = true
voxels = { size = 0.05 }
structure_factor = true
gaps = { bins = 5, log_bins = true }
profile = { axis = "y", bins = 3 }
mode_distribution = { lowest = 10, bins = 4 }
"""


@pytest.fixture
def files():
    return [run(f"pack -n 80 --pressure 1e-2 --seed {seed}")["file"] for seed in (1, 2, 3)]


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def mean_and_error(samples):
    return np.mean(samples, axis=0), np.std(samples, axis=0, ddof=1) / np.sqrt(len(samples))


def test_rows_and_pooled_curves_leave_out_a_bad_file(files):
    Path("bad.mat").write_text("no packing")
    flags = "--gaps h.csv --bins 6 --voronoi cells.csv --structure-factor s.csv"
    singles = [run("analyze", file, flags) for file in files]
    report = run("analyze", files[0], "bad.mat", *files[1:], flags, "--table rows.csv", code=2)
    assert "bad.mat" in report["stderr"] and (report["packings"], report["failed"]) == (4, 1)
    rows = rows_of("rows.csv")
    assert [bool(row["error"]) for row in rows] == [False, True, False, False]
    for name in "z_backbone", "phi_j", "mean_local_packing_fraction":
        values = [single[name] for single in singles]
        assert [float(row[name]) for row in rows if not row["error"]] == values
        assert (report["means"][name], report["standard_errors"][name]) == approx(mean_and_error(values))
    for name in "density", "cumulative":
        mean, error = mean_and_error([single["gaps"][name] for single in singles])
        assert read("h.csv")[name] == approx(mean) and read("h.csv")[f"{name}_error"] == approx(error)
    assert (read("cells.csv")["sample"] == np.repeat([0, 2, 3], 80)).all()
    assert read("s.csv")["count"].sum() == approx(
        sum(sum(one["structure_factor"]["count"]) for one in singles), rel=0.01
    )
    run("plot", *files, "--kind gaps --bins 6 -o h.png --data drawn.csv")
    run("plot h.csv -o h.png --data again.csv")
    assert read("drawn.csv")["error"] == approx(read("h.csv")["density_error"])
    assert Path("drawn.csv").read_text() == Path("again.csv").read_text()


def test_the_lowest_modes_are_pooled_only_as_far_as_all_are_known(files):
    spectra = [np.sqrt(run("modes", file)["omega_squared"][2:]) for file in files]
    report = run("modes", *files, "--lowest 12 --distribution low.csv --log-bins --bins 5 -o all.csv")
    table = read("low.csv")
    assert table["bin_end"][-1] == approx(min(spectrum[9] for spectrum in spectra))
    shares = [[(own <= end * (1 + 1e-6)).sum() / (len(own) + 2) for end in table["bin_end"]] for own in spectra]
    assert np.array([table["cumulative"], table["cumulative_error"]]) == approx(np.array(mean_and_error(shares)))
    assert [row["lowest_omega"] for row in report["results"]] == approx([own[0] for own in spectra])
    assert np.bincount(read("all.csv")["sample"].astype(int)).tolist() == [12] * 3
    run("modes", *files, "--dos --distribution whole.csv --bins 8")
    table = read("whole.csv")
    shares = [[(own <= end).sum() / (len(own) + 2) for end in table["bin_end"]] for own in spectra]
    assert table["cumulative"] == approx(np.mean(shares, axis=0), abs=0.02)


def test_moduli_of_many_files_are_those_of_each(files):
    rows = run("moduli", *files, "--threads 2")["results"]
    assert [row["bulk"] for row in rows] == [run("moduli", file)["bulk"] for file in files]


def test_a_sweep_gives_what_the_commands_do():
    Path("study.toml").write_text(SWEEP)
    assert len(run("sweep study.toml")["curves"]) == 4
    jobs = [row for row in rows_of("study/study.csv") if row["pressure_target"] == "0.01"]
    files = [f"study/{job['file']}" for job in jobs]
    report = run("analyze", *files, "--voronoi v.csv --bond-order b.csv --gaps h.csv --bins 5 --log-bins")
    for name in "specific_surface", "global_psi6", "std_local_packing_fraction":
        assert [float(job[name]) for job in jobs] == [row[name] for row in report["results"]]
    assert float(jobs[0]["voxel_porosity"]) == approx(1 - np.load(files[0].replace(".mat", "_voxels.npy")).mean())
    pooled = [row for row in rows_of("study/study_gaps.csv") if row["pressure_target"] == "0.01"]
    assert [float(row["density_error"]) for row in pooled] == approx(report["gaps"]["density_error"])
    run("plot study/study_gaps.csv -x gap -y density --log-x -o h.png --data drawn.csv")
    drawn = [row for row in rows_of("drawn.csv") if row["series"] == "pressure_target = 0.01"]
    assert [float(row["error"]) for row in drawn] == approx(report["gaps"]["density_error"])


def test_a_curve_is_drawn_as_a_spreadsheet_saves_it(files):
    run("analyze", *files, "--gaps h.csv --bins 6")
    header, *rows = (line.split(",")[::-1] for line in Path("h.csv").read_text().splitlines())
    lines = [["Gaps"], [f'"{name.title()}"' for name in [*header, "remark"]], *([*row, "run 2"] for row in rows)]
    Path("saved.csv").write_text("".join(";".join(line) + "\r\n" for line in lines))
    for name in "h", "saved":
        run(f"plot {name}.csv -o h.png --data {name}_drawn.csv")
    assert Path("saved_drawn.csv").read_text() == Path("h_drawn.csv").read_text()
