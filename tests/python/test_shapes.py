"""Boxes and size distributions."""

from pathlib import Path

import numpy as np
import pytest
from audit import audit
from conftest import each_engine, run
from pytest import approx
from scipy import stats
from scipy.io import loadmat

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
@pytest.mark.parametrize(("flags", "band"), [("", 1e-3), ("--dim 3 --law hertz", 1e-3), ("--friction 0.3", 2e-2)])
def test_independent_sides_bear_equal_stresses(backend, flags, band):
    found = audit(run(f"pack -n 64 --pressure 0.01 --independent-sides --backend {backend} {flags}"))
    stresses = ((found.force[..., None] * found.normal - found.tangential) * found.toward).sum(axis=(0, 1))
    assert stresses == approx(stresses.mean(), rel=band) and np.ptp(found.box) > 1e-3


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
