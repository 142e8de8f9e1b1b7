"""One small packing, written as other programs write theirs. What it should give comes from NumPy over all pairs."""

import gzip
from pathlib import Path

import gsd.hoomd
import numpy as np
from conftest import lattice, run
from pytest import approx

_random = np.random.default_rng(16)
_sites = lattice(3, 2, 1.0)[0]
SIDE = 4.0
X = (_sites * SIDE / (2 * np.sqrt(2)) + 0.6 + _random.uniform(-0.05, 0.05, _sites.shape)) % SIDE
R = _random.choice([0.68, 0.74], len(X))
DENSITY = np.where(np.arange(len(X)) % 3, 2500.0, 7800.0)
M = DENSITY * 4 / 3 * np.pi * R**3
N = len(X)
IDS = np.arange(1, N + 1)
BOX = "--box 4,4,4"


def coordination(x=X, radii=R, periodic=True):
    toward = x[None] - x[:, None]
    toward -= periodic * SIDE * np.rint(toward / SIDE)
    radii = np.broadcast_to(radii, len(x))
    return ((np.linalg.norm(toward, axis=2) < np.add.outer(radii, radii)).sum(axis=1) - 1).tolist()


def rows(*columns, separator=" "):
    """A column is a list, an array of several, or one value for all."""
    table = [np.broadcast_to(column, N)[:, None] if np.ndim(column) < 2 else column for column in columns]
    return "".join(
        separator.join(str(value) for part in row for value in part) + "\n" for row in zip(*table, strict=True)
    )


def data(body, style="", title="A bed", header="", sections="", depth=f"0 {SIDE}"):
    box = f"0 {SIDE} xlo xhi\n0 {SIDE} ylo yhi\n{depth} zlo zhi"
    return f"{title}\n\n{N} atoms\n2 atom types\n{header}\n{box}\n\n{sections}Atoms {style}\n\n{body}"


def dump(names, body, step=0, kind="ATOMS"):
    box = f"0 {SIDE}\n" * 3
    return (
        f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF {kind}\n{N}\nITEM: BOX BOUNDS pp pp pp\n{box}"
        f"ITEM: {kind} {names}\n{body}"
    )


def xyz(comment, body=None):
    return f"{N}\n{comment}\n{body or rows('Si', X, R)}"


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def gsd_frame(count=N, **particles):
    frame = gsd.hoomd.Frame()
    frame.configuration.box = [SIDE] * 3 + [0] * 3
    frame.particles.N, frame.particles.position = count, X[:count] - SIDE / 2
    for name, value in particles.items():
        setattr(frame.particles, name, value)
    return frame


def write_gsd(name, *frames):
    with gsd.hoomd.open(name, "w") as file:
        file.extend(frames)
    return name


def masses_of(*arguments):
    run("convert", *arguments[:1], "masses.npz", *arguments[1:])
    saved = np.load("masses.npz")
    return saved.get("masses", np.ones(len(saved["radii"])))


def assert_read(*arguments, radii=R, masses=None, doubt=None):
    """The file gives the packing, and no warning but the one that is expected."""
    report = run("analyze", *arguments)
    assert report["coordination"] == coordination(radii=radii)
    assert report["packing_fraction"] == approx(4 / 3 * np.pi * (np.ones(N) * radii**3).sum() / SIDE**3, rel=1e-6)
    warnings = [line for line in report["stderr"].splitlines() if "too few digits" not in line]
    assert (doubt in report["stderr"]) if doubt else not warnings, report["stderr"]
    if masses is not None:
        assert masses_of(*arguments) == approx(masses, rel=1e-6)
    return report


SPHERES = rows(IDS, 1, 2 * R, DENSITY, X)
DUMP = dump("id type x y z radius mass", rows(IDS, 1, X, R, M))
LATTICE = f'Lattice="{SIDE} 0 0 0 {SIDE} 0 0 0 {SIDE}"'
PROPERTIES = "Properties=species:S:1:pos:R:3:radius:R:1"
MERCURY = f"{N} 0.5 -1 -1 -1 3 3 3\n" + rows(X - 1, 0, 0, 0, R, *[0] * 7)
ONE_SIZE = 1.42


def write_samples():
    """The files that the manual's table of programs names, with the radii in each."""
    texts = {
        "bed.data": data(SPHERES, "# sphere"),
        "run.dump": dump("id x y z radius", rows(IDS, X, R / 2)) + DUMP,
        "run.dump.gz": gzip.compress(DUMP.encode()),
        "atom.dump": dump("id type xs ys zs", rows(IDS, 1, X / SIDE)),
        "computed.dump": dump("id x y z c_size", rows(IDS, X, R)),
        "spheres.txt": "#format x_y_z_r\n" + rows(X, R, separator="\t"),
        "mercury.data": MERCURY,
        "frames.xyz": xyz(f"{LATTICE} {PROPERTIES}"),
        "plain.xyz": xyz("frame 0"),
        "packing.xyzd": np.column_stack([X, 2 * R]).astype("<f8").tobytes(),
        "centres.dat": f"3\n{N}\n{ONE_SIZE}\n4 0 0\n0 4 0\n0 0 4\n" + rows(X),
        "scan.csv": "id,x_mm,y_mm,z_mm,radius_mm\n" + rows(IDS, X, R, separator=","),
        "numbers.txt": f"{N} 1\n0 0 0\n" + rows(X - 2),
    }
    for name, content in texts.items():
        write(name, content)
    write_gsd("run.gsd", gsd_frame(diameter=2 * R))
    np.savez("grains.npz", positions=X, radii=R, box=SIDE)
    one_size = ["atom.dump", "centres.dat", "numbers.txt"]
    return {name: ONE_SIZE / 2 if name in one_size else R for name in [*texts, "run.gsd", "grains.npz"]}
