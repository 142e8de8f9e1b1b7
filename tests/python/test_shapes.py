"""Boxes and size distributions."""

from pathlib import Path

import numpy as np
import pytest
from audit import audit
from conftest import each_engine, run
from pytest import approx
from scipy import stats
from scipy.io import loadmat, savemat

ROUTES = ["", "--protocol verlet", "--friction 0.3"]


@each_engine
@pytest.mark.parametrize("route", ROUTES)
def test_a_channel_keeps_its_width(backend, route):
    found = audit(
        run(f"pack -n 60 --pressure 0.01 --diameter 2 --fixed-sides y=9 --walls x --backend {backend} {route}")
    )
    assert found.box[1] == approx(9, rel=1e-14) and list(found.wraps) == [False, True] and found.at_wall.any()


@each_engine
def test_a_narrow_box_keeps_its_proportions(backend):
    found = audit(run(f"pack -n 90 --dim 3 --pressure 3e-3 --aspect 4,1,1 --walls x,z --backend {backend}"))
    assert found.box / found.box[1] == approx([4, 1, 1], rel=1e-9)


@each_engine
@pytest.mark.parametrize(("flags", "band"), [("", 1e-3), ("--dim 3 --law hertz", 1e-3), ("--friction 0.3", 1e-2)])
def test_independent_sides_bear_equal_stresses(backend, flags, band):
    found = audit(run(f"pack -n 64 --pressure 0.01 --independent-sides --backend {backend} {flags}"))
    stresses = ((found.force[..., None] * found.normal - found.tangential) * found.toward).sum(axis=(0, 1))
    assert stresses == approx(stresses.mean(), rel=band) and np.ptp(found.box) > 1e-3


@each_engine
@pytest.mark.parametrize(("flags", "band"), [("", 1e-3), ("--protocol verlet", 1e-3), ("--friction 1.4", 1e-2)])
def test_independent_walls_feel_equal_pressures(backend, flags, band):
    found = audit(run(f"pack -n 29 --pressure 0.03 --walls x,y --independent-sides --backend {backend} {flags}"))
    pushes = 100 * np.maximum(found.radius[:, None] - found.x, 0).sum(axis=0)
    stresses = pushes / found.box[::-1]
    assert stresses == approx(stresses.mean(), rel=band)


@pytest.mark.parametrize("extension", ["mat", "npz"])
def test_verify_tests_equal_stresses(extension):
    own = run("pack -n 40 --pressure 0.01 --independent-sides --out own")["file"]
    file = loadmat(run("pack -n 40 --pressure 0.01")["file"], simplify_cells=True)
    assert loadmat(own)["boolIndependentSides"] and not file["boolIndependentSides"]
    savemat("claimed.mat", {name: file[name] for name in file if name[0] != "_"} | {"boolIndependentSides": True})
    for path, code in (own, 0), ("claimed.mat", 3):
        report = run("verify", run("convert", path, f"copy.{extension}")["file"], code=code)
    assert "stress on an independent side" in report["error"]


@each_engine
@pytest.mark.parametrize(
    "flags",
    [
        "--distribution lognormal --polydispersity 0.3",
        "--distribution uniform --size-ratio 2 --dim 3",
        "-n 500 --size-ratio 10 --number-fraction 0.99",
    ],
)
def test_wide_distributions_jam(backend, flags):
    audit(run(f"pack --pressure 0.01 --backend {backend} {flags}"))


def diameters(flags):
    return loadmat(run(f"pack --pressure 0.1 --diameter 2 {flags}")["file"], simplify_cells=True)["sFullState"][
        "vecDiameter"
    ]


def test_the_distributions_are_those_that_they_name():
    spread = np.sqrt(np.log(1 + 0.25**2))
    lognormal = stats.lognorm(spread, scale=2 * np.exp(-(spread**2) / 2))
    assert (lognormal.mean(), lognormal.std()) == approx((2, 0.5))
    assert (
        stats.kstest(diameters("-n 2000 --distribution lognormal --polydispersity 0.25"), lognormal.cdf).pvalue > 0.01
    )
    assert (
        stats.kstest(diameters("-n 2001 --distribution uniform --size-ratio 3"), stats.uniform(2, 4).cdf).pvalue > 0.01
    )
    assert sorted(diameters("-n 100 --number-fraction 0.29 --size-ratio 0.75")) == approx([1.5] * 71 + [2] * 29)


LISTED = [round(50 + 0.73 * place, 2) for place in range(30)]


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{size}\n" for size in LISTED),
        "\ufeffSieve run 3\r\n\r\nDiameter [µm]\r\n" + "".join(f"{size}\r\n".replace(".", ",") for size in LISTED),
        "id;grain_radius;note\n" + "".join(f"{place};{size / 2};a b\n" for place, size in enumerate(LISTED)),
    ],
    ids=range(3),
)
def test_listed_diameters_are_kept_and_stored(text):
    Path("sizes.csv").write_text(text)
    first = run("pack --diameters-file sizes.csv --pressure 0.1")
    found = audit(first)
    assert found.full["vecDiameter"] == approx(LISTED, rel=1e-15) and "_N30_" in first["file"]
    Path("sizes.csv").unlink()
    Path("again.ron").write_text(found.file["strConfig"])
    assert Path(run("pack --config again.ron --out again")["file"]).read_bytes() == Path(first["file"]).read_bytes()


def test_a_count_beside_a_list_must_agree_even_if_it_is_the_default():
    Path("sizes.txt").write_text("1\n1.3\n" * 10)
    Path("run.toml").write_text("n = 100\ndiameters_file = 'sizes.txt'")
    Path("list.toml").write_text("diameters_file = 'sizes.txt'")
    for flags in "-n 100 --config list.toml", "--config run.toml":
        assert "n is 100, but 20" in run("pack", flags, code=2)["error"]
    assert run("pack -n 20 --config list.toml --pressure 0.01")["n"] == 20
    assert "diameter has no effect" in run("pack --diameter 1 --config list.toml --pressure 0.02")["stderr"]


@pytest.mark.parametrize(("law", "power"), [("hooke", 0), ("hertz", 1), ("harmonic", -2)])
def test_every_way_in_gives_one_default_kt(law, power):
    def kt(path):
        return loadmat(path, simplify_cells=True)["scalKt"]

    model = f"--law {law} --stiffness 6 --friction 0.5"
    for sizes, diameter in ([2, 2.8] * 10, 2), (np.linspace(2, 3, 21), 2.5):
        np.savetxt("sizes.txt", sizes)
        listed = run("pack --diameters-file sizes.txt --pressure 0.03 --force", model)["file"]
        run("convert", listed, "bare.dump")
        run("convert bare.dump read.mat", model)
        assert [kt(listed), kt("read.mat")] == approx([2 * diameter**power] * 2)
    assert kt(run("pack -n 30 --diameter 2 --pressure 0.03", model)["file"]) == approx(2 * 2**power)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1\n0\n", "line 2"),
        ("1\nabc\n", "line 2"),
        ("1 2\n3 4\n", "line 1"),
        ("", "no diam"),
        ("d\nn/a\n1\n", "line 2"),
        ("id,d\n1,1\nTotal,1\n", "sums up"),
        ("nan\n1\n", "line 1"),
        ("size\n1\n", "radii or diameters"),
        ("d,count\n1,5\n", "histogram"),
    ],
)
def test_a_bad_list_is_named(text, words):
    Path("sizes.txt").write_text(text)
    assert words in run("pack --diameters-file sizes.txt", code=2)["error"]
