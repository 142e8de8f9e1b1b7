"""Sieve curves as laboratories and instruments save them."""

import csv
import re

import numpy as np
import pytest
from conftest import run
from foreign import write
from pytest import approx

SIZES = np.array([0.25, 0.355, 0.5, 0.71, 1.0])
PASSING = np.array([0, 12, 45, 85, 100])
RETAINED = np.append(np.diff(PASSING), 0)
GRAMS = 2.5 * RETAINED


def table(header, *columns, mark=",", order=1, footer=""):
    lines = [mark.join(f"{cell}" for cell in row) + "\n" for row in zip(*columns, strict=True)]
    return header + "\n" * bool(header) + "".join(lines[::order]) + footer


CLEAN = table("size (mm),percent passing", SIZES, PASSING)
MESH = ["#60", "#45", "#35", "#25", "#18"]
RANGES = [f"{low}-{high}" for low, high in zip(SIZES, SIZES[1:], strict=False)]
INSTRUMENT = table(
    "Size class\t[µm]\tp3 [%]\tQ3 [%]\tq3 [%/µm]",
    *(SIZES[:-1] * 1000, SIZES[1:] * 1000, RETAINED[:-1], PASSING[1:], RETAINED[:-1] / np.diff(SIZES * 1000)),
    mark="\t",
)
CURVES = {
    "clean": CLEAN,
    "from the top": table("Sieve size [mm],% Passing", SIZES, PASSING, order=-1),
    "decimal commas": table("Korngröße (mm);Durchgang (%)", SIZES, PASSING, mark=";").replace(".", ","),
    "Windows-1252": table("d (µm);% finer", SIZES * 1000, PASSING, mark=";").replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": table("Opening, μm\tFiner, %", SIZES * 1000, PASSING, mark="\t").encode("utf-16"),
    "a mark and quotes": table('\ufeff"diameter_mm","percent_passing"', [f'"{size}"' for size in SIZES], PASSING),
    "metres": table("diameter,percent_passing", SIZES / 1000, PASSING),
    "no header": table("", SIZES / 1000, PASSING, mark=" "),
    "a comment": table("# size_mm passing", SIZES, PASSING, mark=" "),
    "fractions": table("size in mm,fraction finer", SIZES, PASSING / 100),
    "percent signs": table("Size (mm),Passing", SIZES, [f"{share}%" for share in PASSING]),
    "units in the cells": table("Sieve,Passing", ["250 µm", "355 µm", "500 um", "710µm", "1.00 mm"], PASSING),
    "a row of units": table("Aperture;Retained\nmm;g", SIZES, GRAMS, mark=";"),
    "grams": table("Sieve (mm),Mass retained (g)", SIZES, GRAMS, order=-1, footer="Pan,0\nTotal,250\n"),
    "percent retained": table("Sieve (mm),% retained", SIZES, RETAINED, order=-1),
    "running totals": table("Sieve (mm),Cumulative % retained", SIZES, 100 - PASSING, order=-1, footer="pan,100\n"),
    "an empty top sieve": table("size (mm),retained (g)", SIZES, [*GRAMS[:-1], ""], order=-1),
    "a laboratory's sheet": "Sieve analysis,,,\nSample,B-7,,\nDry mass (g),250,,\n,,,\n"
    + table("Sieve No.,Opening (mm),Mass retained (g),% Passing", MESH, SIZES, GRAMS, PASSING, order=-1)
    + "Pan,,0,\n,,,\nTotal,,250,\n",
    "tares": table(
        "Opening (mm),Mass of sieve (g),Sieve + retained (g),Soil retained (g)", SIZES, [400] * 5, 400 + GRAMS, GRAMS
    ),
    "inches": table("Size (in),Passing (%)", SIZES / 25.4, PASSING),
    "aligned": table("Sieve size (mm)    Percent passing", SIZES, PASSING, mark=" " * 12),
    "an empty column": table(",size (mm),passing", [""] * 5, SIZES, PASSING) + ",,\n\n",
    "thousands": table("Sieve (mm),Retained (g)", SIZES, [f'"{grams:,}"' for grams in 50 * RETAINED], order=-1),
    "thousands in the sizes": table(
        "d (um)\tpassing", ["250.0", "355.0", "500.0", "710.0", "1,000"], PASSING, mark="\t"
    ),
    "a header of two lines": table("Sieve,Cumulative\nsize (mm),retained (g)", SIZES, 3 * (100 - PASSING), order=-1),
    "joined words": table("Size (mm),CumPctRet", SIZES, 100 - PASSING, order=-1),
    "accumulated": table("Size (mm),Acc. retained (g)", SIZES, 3 * (100 - PASSING), footer="Total,300\n"),
    "upper bounds first": table("Max (mm),Min (mm),Retained (g)", SIZES[1:], SIZES[:-1], GRAMS[:-1], order=-1),
    "ranges": table("size (mm),retained (g)", RANGES, GRAMS[:-1], order=-1),
    "an instrument's classes": INSTRUMENT,
    "a second table": INSTRUMENT + "\nShape\tclass\tQ3(sphericity) [%]\n0.6\t0.8\t10\n0.8\t1.0\t100\n",
    "volume under": table("Size (µm),% Volume Under", SIZES * 1000, PASSING),
    "classes below": table("Size (µm),Volume (%)", SIZES * 1000, np.diff(PASSING, prepend=0)),
    "classes above": table("Size (µm),% Volume In", SIZES * 1000, RETAINED),
    "designations": table("Sieve,Passing", MESH, PASSING),
    "openings in brackets": table("Sieve,Passing", [f"No. 9 ({size} mm)" for size in SIZES], PASSING),
    "Markdown": "| size (mm) | passing |\n|---|---|\n" + table("", [""] * 5, SIZES, PASSING, [""] * 5, mark=" | "),
}
# The first advice of each refusal gives the curve.
ADVISED_CURVES = {
    "mesh numbers": table("US Sieve #,Retained (g)", [60, 45, 35, 25, 18], GRAMS, order=-1),
    "mesh numbers over a pan": table("Mesh,grams", [60, 45, 35, 25, 18], GRAMS, order=-1, footer="pan,0\n"),
    "two samples": table("size (mm),A passing,B passing", SIZES, PASSING, PASSING[::-1]),
    "two sizes": table("size (mm),mean size (mm),diameter (mm),passing", SIZES, SIZES * 0.9, SIZES * 0.8, PASSING),
    "unmarked totals": table("size (mm),% retained", SIZES, 100 - PASSING),
    "unmarked running masses": table("size (mm),retained (g)", SIZES, 3 * (100 - PASSING)),
    "passing as retained": table("size (mm),retained", SIZES, PASSING),
    "unknown names": table("maille,tamisat", SIZES / 1000, PASSING),
    "classes on either side": table("size (mm),Diff. Volume", [0.1, *SIZES], [0, *RETAINED]),
}
REFUSED_CURVES = {
    "by number": (table("size,cumulative number %", SIZES, PASSING), "by mass"),
    "a dip": (table("size,passing", SIZES, [0, 50, 45, 85, 100]), "line 4 than the finer one on line 3"),
    "bare classes": (table("", SIZES, RETAINED), "does not say what it is"),
    "half a curve": (table("size,passing", SIZES[2:], PASSING[2:]), "45.0% of the mass is finer"),
    "a typo": (CLEAN.replace("0.5,", "O.5,"), "line 4"),
    "a failed formula": (CLEAN.replace("45", "#DIV/0!"), "line 4"),
    "sideways": ("size,0.25,0.5,1\npassing,0,45,100\n", "transpose"),
    "a doubtful mark": (table("d (um);passing", [250, 355, 500, 710, "1,000"], PASSING, mark=";"), "line 6"),
    "two marks": (table("d (mm);passing", SIZES, [0, "12,5", 45, 85, 100], mark=";"), "one decimal mark"),
    "two curves": (CLEAN + "\n" + CLEAN, "second curve"),
    "a total too small": (table("size,retained (g)", SIZES, GRAMS, footer="Total,200\n"), "add up to 250"),
    "an open running total": (table("size,cumulative retained", SIZES, 0.85 * (100 - PASSING)), "percentage or a mass"),
}


def advice(message):
    return re.search(r"`(--[a-z-]+ [^`]+)`", message)[1]


def diameters(flags):
    return 2 * np.load(run("pack --packing-fraction 0.01 --format npz --force", flags)["file"])["radii"]


def passing(sample, sizes, dim=3):
    return np.array([100 * (sample[sample <= size] ** dim).sum() / (sample**dim).sum() for size in sizes])


@pytest.mark.parametrize("content", CURVES.values(), ids=CURVES)
def test_a_sieve_curve_as_it_was_saved(content):
    sample = diameters(f"-n 3000 --dim 3 --sieve {write('curve.csv', content)}")
    assert passing(sample, SIZES / 1000) == approx(PASSING, abs=0.3)


@pytest.mark.parametrize("case", REFUSED_CURVES.values(), ids=REFUSED_CURVES)
def test_an_unclear_sieve_curve_is_refused(case):
    assert case[1] in run("pack --sieve", write("curve.csv", case[0]), code=2)["error"]


@pytest.mark.parametrize("dim", [2, 3])
def test_the_curve_is_straight_in_the_logarithm_of_size(dim):
    report = run(f"pack -n 20000 --dim {dim} --packing-fraction 0.2 --sieve", write("curve.csv", CLEAN))
    expected = np.exp(np.interp([10, 50, 60], PASSING, np.log(SIZES / 1000)))
    assert [report[key] for key in ("d10", "d50", "d60")] == approx(expected, rel=2e-3)
    assert (report["porosity"], report["void_ratio"]) == approx((0.8, 4))


def test_what_lies_in_the_pan_is_kept():
    write("curve.csv", table("size (mm),retained (g)", SIZES[1:], GRAMS[1:], order=-1, footer=f"<0.355,{GRAMS[0]}\n"))
    assert "12.0% of the mass is finer" in run("pack -n 500 --packing-fraction 0.1 --sieve curve.csv")["stderr"]
    assert passing(diameters("-n 3000 --dim 3 --sieve curve.csv"), SIZES[1:] / 1000) == approx(PASSING[1:], abs=0.3)


def test_too_few_grains_are_told_how_many_it_takes():
    flags = f"--dim 3 --sieve {write('curve.csv', CLEAN)}"
    needed = run("pack -n 100 --packing-fraction 0.01", flags)["stderr"].split("n = ")[1].split()[0]
    assert "too few" not in run(f"pack -n {needed} --packing-fraction 0.01", flags)["stderr"]
    assert passing(diameters(f"-n {needed} {flags}"), SIZES / 1000) == approx(PASSING, abs=2)
    assert f"n = {needed}" in run("pack -n 8 --packing-fraction 0.6", flags, code=2)["error"]


@pytest.mark.parametrize("content", ADVISED_CURVES.values(), ids=ADVISED_CURVES)
def test_the_advice_of_a_refusal_gives_the_curve(content):
    flags = f"-n 3000 --dim 3 --sieve {write('curve.csv', content)}"
    sample = diameters(f"{flags} {advice(run('pack', flags, code=2)['error'])}")
    assert passing(sample, SIZES / 1000) == approx(PASSING, abs=0.3)


def understood(content, flags="", code=0):
    command = "pack -n 300 --dim 3 --packing-fraction 0.01 --force --sieve"
    return run(command, write("curve.csv", content), flags, code=code)


def test_fractions_of_an_inch():
    report = understood("size (in),passing\n1 1/2,100\n1,80\n3/4,50\n3/8,0\n")
    assert np.array(report["sieve_curve"]) == approx(
        np.array([[0.009525, 0], [0.01905, 50], [0.0254, 80], [0.0381, 100]])
    )


@pytest.mark.parametrize("header", ["retained (g)", "cumulative retained (g)"])
def test_mass_that_was_washed_out_has_passed_every_sieve(header):
    amounts = 3 * (100 - PASSING[1:]) if "cum" in header else 3 * RETAINED[1:]
    report = understood(table(f"size (mm),{header}", SIZES[1:], amounts, order=-1, footer="Total,300\n"))
    assert [share for _, share in report["sieve_curve"]] == approx(PASSING[1:])


def test_sizes_without_a_unit_are_no_boulders():
    content = table("size,passing", SIZES, PASSING)
    flags = advice(understood(content, "--density 2500", code=2)["error"])
    assert understood(content, f"--density 2500 {flags}")["sieve_curve"][-1] == [1e-3, 100]


def test_a_cut_leaves_out_its_share():
    report = understood(CLEAN, "--smallest 3.55e-4 --largest 7.1e-4")
    assert report["sieve_cut_share"] == approx(0.27)
    sample = diameters("-n 3000 --dim 3 --sieve curve.csv --smallest 3.55e-4 --largest 7.1e-4")
    assert passing(sample, SIZES / 1000) == approx([0, 0, 100 * 33 / 73, 100, 100], abs=0.3)


def test_a_tail_of_dust_is_cut_and_every_advice_works():
    def dusty(percent):
        return table("size (mm),passing", [0.001, 0.1, *SIZES[1:]], [0, percent, *PASSING[1:]])

    report = understood(dusty(0.4))
    assert report["sieve_cut_share"] == approx(0.002) and "left out" in report["stderr"]
    needed = re.search(r"n = (\d+)", report["stderr"])[1]
    assert "too few" not in run(f"pack -n {needed} --dim 3 --packing-fraction 0.001 --sieve curve.csv")["stderr"]
    assert understood(dusty(0.4), advice(report["stderr"]))["sieve_cut_share"] == approx(0.022, rel=0.01)
    flags = advice(understood(dusty(10), code=2)["error"])
    assert understood(dusty(10), flags)["sieve_cut_share"] == approx(0.05, rel=0.01)


def test_an_open_end_can_be_cut_off():
    content = table("size (mm),passing", SIZES[2:], PASSING[2:])
    assert understood(content, advice(understood(content, code=2)["error"]))["sieve_cut_share"] == approx(0.45)


def test_the_picture_shows_the_grains_beside_the_curve():
    run("plot", understood(CLEAN)["file"], "--kind grading -o grading.png --data grading.csv")
    with open("grading.csv") as file:
        points = [(row["series"], float(row["x"]), float(row["y"])) for row in csv.DictReader(file)]
    assert [share for name, _, share in points if name == "sieve curve"] == approx(PASSING)
    sizes, shares = np.array([point[1:] for point in points if point[0] == "grains"]).T
    assert shares == approx(np.interp(np.log(sizes), np.log(SIZES / 1000), PASSING), abs=5)


def test_a_changed_curve_is_named():
    understood(CLEAN)
    write("curve.csv", CLEAN.replace("45", "46"))
    error = run("pack -n 300 --dim 3 --packing-fraction 0.01 --sieve curve.csv", code=2)["error"]
    assert "entry 3 of sieve_curve is [0.0005,45.0] there, not [0.0005,46.0]" in error


def passing_in(text):
    write("curve.csv", text)
    return [share for _, share in run("pack -n 200 --pressure 1e-6 --sieve curve.csv --force")["sieve_curve"]]


def refusal_of(text):
    write("curve.csv", text)
    return run("pack -n 200 --pressure 1e-6 --sieve curve.csv", code=2)["error"]


@pytest.mark.parametrize(
    ("header", "meshes"),
    [
        ("Tyler mesh", [65, 100, 150, 200, 250]),
        ("BS sieve", [16, 22, 30, 44, 60]),
        ("Mesh size in US standard", [200, 270, 400, 500, 635]),
        ("Sieve (in. or No.)", [10, 20, 40, 60, 100]),
    ],
)
def test_mesh_numbers_of_any_series_are_no_sizes(header, meshes):
    assert "mesh numbers" in refusal_of(table(f"{header},Retained (g)", meshes, [0, 30, 45, 20, 5], footer="Pan,2\n"))


def test_the_whole_is_the_mass_before_washing_or_is_asked_for():
    sieves = table("Sieve (mm),Retained (g)", [2, 1, 0.5, 0.25], [0, 150, 200, 75], footer="Pan,5\n")
    totals = "Total before washing,500\nTotal after washing,430\n"
    assert passing_in(sieves + totals) == approx([15, 30, 70, 100])
    for text in sieves + "Original dry mass,500\n", "Original dry mass,500\n\n" + sieves:
        assert "`Total`" in refusal_of(text)
        assert passing_in(text + "Total,500\n") == approx([15, 30, 70, 100])


def test_masses_that_pass_are_shares_of_the_total():
    sieves = table("Sieve (mm),Mass passing", [2, 1, 0.5, 0.25], [80, 60, 24, 0])
    assert "`Total`" in refusal_of(sieves)
    assert passing_in(sieves + "Total,80\n") == approx([0, 30, 75, 100])
