"""What other programs say of each grain beside its place and size: types, ids, shapes and scales."""

import gzip
from pathlib import Path

import gsd.fl
import h5py
import numpy as np
import pytest
from conftest import run
from foreign import BOX, DENSITY, IDS, SIDE, N, R, X, coordination, data, dump, rows, write, xyz
from pytest import approx
from scipy.io import loadmat

TYPES = np.where(R < 0.7, 1, 2)


@pytest.mark.parametrize("extension", ["data", "dump", "csv", "xyz", "npz", "gsd", "mat"])
def test_types_are_kept_and_velocities_are_named(extension):
    velocities = "\nVelocities\n\n" + rows(IDS, X, X)
    write("a.data", data(rows(IDS, TYPES, 2 * R, DENSITY, X), "# sphere") + velocities)
    assert "velocities" in run(f"convert a.data b.{extension}")["stderr"]
    assert "also holds" not in run(f"tile b.{extension} 2x1x1 -o c.data")["stderr"]
    assert "2 atom types" in Path("c.data").read_text()
    assert np.loadtxt("c.data", skiprows=11)[:, 1].tolist() == 2 * TYPES.tolist()


def test_sizes_by_type():
    write("a.dump", dump("id type x y z", rows(IDS, TYPES, X)))
    assert "1=0.9,2=1.1" in run("analyze a.dump", code=2)["error"]
    assert run("analyze a.dump --diameter 1=1.36,2=1.48")["coordination"] == coordination()
    assert "type 2" in run("analyze a.dump --diameter 1=1.36", code=2)["error"]


@pytest.mark.parametrize("ids", [IDS, np.char.add("grain", IDS.astype(str))])
def test_grains_are_matched_by_id(ids):
    order = np.random.default_rng(1).permutation(N)
    write("a.csv", "id x y z r\n" + rows(ids, X, 0.7))
    write("b.csv", "id x y z r\n" + rows(ids[order], X[order], 0.7))
    report = run("compare a.csv b.csv", BOX)
    assert report["nonaffine_rms"] == approx(0) and report["contacts_made"] == 0
    write("b.csv", "id x y z r\n" + rows(IDS + 100, X, 0.7))
    assert "id" in run("compare a.csv b.csv", BOX, code=2)["error"]


def test_two_frames_of_one_file_are_compared():
    moves = np.random.default_rng(2).normal(0, 0.01, X.shape)
    write("a.dump", "".join(dump("id x y z radius", rows(IDS, x, R)) for x in (X, X + moves)))
    assert "--frames 0,1" in run("compare a.dump a.dump", code=2)["error"]
    assert np.ptp(run("compare a.dump a.dump --frames 0,1")["nonaffine"] - moves, axis=0).max() < 1e-12


def monte_carlo(chunk, values):
    with gsd.fl.open("a.gsd", "w", application="HOOMD 2", schema="hoomd", schema_version=[1, 2]) as file:
        file.write_chunk("configuration/box", np.float32([SIDE] * 3 + [0] * 3))
        file.write_chunk("particles/N", np.uint32([N]))
        file.write_chunk("particles/position", np.float32(X - SIDE / 2))
        file.write_chunk("particles/typeid", np.uint32(TYPES - 1))
        file.write_chunk("state/hpmc/integrate/d", np.float64([0.1, 0.1]))
        file.write_chunk(f"state/hpmc/{chunk}", np.float32(values))
        file.end_frame()
    return "a.gsd"


def test_the_shapes_of_hoomds_monte_carlo():
    assert run("analyze", monte_carlo("sphere/radius", [0.68, 0.74]))["coordination"] == coordination()
    assert "ellipsoid" in run("analyze", monte_carlo("ellipsoid/a", [1, 2]), code=2)["error"]


def test_names_with_blanks_in_them():
    header = "Grain ID,Grain X Position (m),Grain Y Position (m),Grain Z Position (m),Grain Radius (m)\n"
    assert (
        run("analyze", write("a.csv", header + rows(IDS, X, R, separator=",")), BOX)["coordination"] == coordination()
    )


def test_a_model_part_of_kratos_is_refused_by_name():
    assert "Kratos" in run("analyze", write("a.mdpa", f"Begin Nodes\n{rows(IDS, X)}End Nodes\n"), code=2)["error"]


def test_the_nfo_scales_the_diameters():
    write("packing.xyzd", np.column_stack([X, 2.2 * R]).tobytes())
    assert "unscaled" in run("analyze packing.xyzd", BOX)["stderr"]
    porosity = 1 - (4 / 3 * np.pi * R**3).sum() / SIDE**3
    write(
        "packing.nfo",
        f"N: {N}\nDimensions: 4 4 4\nTheoretical Porosity: 0.1\nFinal Porosity: {porosity} (Tolerance: 1)\n",
    )
    assert run("analyze packing.xyzd")["coordination"] == coordination()


def test_liggghts_weighs_discs_by_area():
    frame = dump("id x y z radius density", rows(IDS, X[:, :2], 0, R / 4, DENSITY))
    run("convert", write("a.dump", frame), "a.npz --dim 2")
    assert np.load("a.npz")["masses"] == approx(DENSITY * np.pi * (R / 4) ** 2)


def test_clumps_are_refused():
    header = "##PERIODIC:: 4 4 4\n"
    assert run("analyze", write("a.txt", header + rows(X, R, -1)))["coordination"] == coordination()
    assert "clump" in run("analyze", write("a.txt", header + rows(X, R, IDS // 2)), code=2)["error"]


def test_gzip_with_padding_and_a_lattice_that_points_down():
    text = xyz('Lattice="4 0 0 0 4 0 0 0 -4" Properties=species:S:1:pos:R:3:radius:R:1', rows("Si", X * [1, 1, -1], R))
    packed = gzip.compress(text[:99].encode()) + gzip.compress(text[99:].encode()) + bytes(700)
    assert run("analyze", write("a.xyz.gz", packed))["coordination"] == coordination()


def save_as_hdf5(name, variables):
    """As MATLAB's `save -v7.3` lays it out."""

    def fill(group, fields):
        for key, value in fields.items():
            if isinstance(value, dict):
                fill(group.create_group(key), value)
                continue
            is_text = isinstance(value, str)
            array = np.uint16([list(map(ord, value))]).T if is_text else np.atleast_2d(np.float64(value).T)
            dataset = group.create_dataset(key, data=array, compression="gzip")
            dataset.attrs["MATLAB_class"] = np.bytes_("char" if is_text else "double")

    with h5py.File(name, "w", userblock_size=512) as file:
        fill(file, variables)
    with open(name, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return name


def test_mat_v73():
    grains = {"x": X[:, 0], "y": X[:, 1], "z": X[:, 2], "Dn": 2 * R, "Lx": SIDE, "Ly": SIDE, "Lz": SIDE}
    assert run("analyze", save_as_hdf5("a.mat", grains))["coordination"] == coordination()
    own = run("pack -n 24 --friction --pressure 0.01")
    variables = {key: value for key, value in loadmat(own["file"], simplify_cells=True).items() if key[0] != "_"}
    assert run("verify", save_as_hdf5("b.mat", variables))["force_residual"] == own["force_residual"]
    whole, random = Path("a.mat").read_bytes(), np.random.default_rng(3)
    for length in random.integers(130, len(whole) - 8, 20):
        run("analyze", write("cut.mat", whole[:length]), code=2)
