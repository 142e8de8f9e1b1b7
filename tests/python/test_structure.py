"""Cells, bond order, gaps, profiles and voxels, against other programs and brute force."""

import signal
import subprocess
from pathlib import Path

import freud
import numpy as np
import pytest
import tifffile
from audit import recompute
from conftest import run, start, wait_until, write_table
from pytest import approx
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLImageDataReader

BED = "--dim 3 --size-ratio 1.2 --stiffness 1e4 --gravity 1 --tube-diameter 4.5"


def read(path):
    return np.genfromtxt(path, delimiter=",", names=True, ndmin=1)


def gas(dim, count, box, radii):
    random = np.random.default_rng(count)
    positions, radii = random.random((count, dim)) * box, random.uniform(*radii, count)
    write_table("gas.txt", positions, radii, box)
    return positions, radii


def grains_of(file):
    run("convert", file, "grains.npz")
    state = np.load("grains.npz")
    return state["positions"], state["radii"], state["box"]


@pytest.mark.parametrize(("dim", "walls"), [(3, "none"), (3, "x,z"), (2, "none"), (2, "y")])
def test_cells_are_those_of_voro(dim, walls):
    box = np.array([9.0, 7.0, 8.0] if dim == 3 else [25.0, 20.0])
    positions, radii = gas(dim, 500, box, (0.05, 0.8))
    report = run("analyze gas.txt --voronoi cells.csv --walls", walls)
    padded = np.column_stack([np.arange(500), positions, np.full((500, 3 - dim), 0.5), radii])
    np.savetxt("voro", padded, ["%d", *["%.17g"] * 4])
    periodic = [f"-p{axis}" for axis in "xyz"[:dim] if axis not in walls]
    # Its command prints only six digits.
    Path("cells.cc").write_text(f"""
        #include <voro++/voro++.hh>
        int main() {{
            voro::container_poly box(0, {box[0]}, 0, {box[1]}, 0, {[*box, 1][2]}, 4, 4, {dim - 1},
                {", ".join(str(f"-p{axis}" in periodic).lower() for axis in "xyz")}, 8);
            box.import("voro");
            voro::c_loop_all loop(box);
            voro::voronoicell_neighbor cell;
            std::vector<int> neighbors;
            if (loop.start()) do if (box.compute_cell(cell, loop)) {{
                cell.neighbors(neighbors);
                int count = 0;
                for (int other : neighbors) count += other >= 0;
                printf("%d %.17g %d\\n", loop.pid(), cell.volume(), count);
            }} while (loop.inc());
        }}""")
    subprocess.run(["c++", "cells.cc", "-lvoro++", "-o", "cells"], check=True)
    theirs = np.loadtxt(subprocess.check_output(["./cells"], text=True).splitlines())
    expected = np.zeros((500, 2))
    expected[theirs[:, 0].astype(int)] = theirs[:, 1:]
    cells = read("cells.csv")
    assert cells.dtype.names == ("tag", "volume", "neighbors", "local_packing_fraction")
    assert cells["volume"] == approx(expected[:, 0], rel=1e-8) and (cells["neighbors"] == expected[:, 1]).all()
    assert report["n_without_cell"] == np.isnan(cells["local_packing_fraction"]).sum() == 500 - len(theirs) > 0


@pytest.mark.parametrize("dim", [2, 3])
def test_equal_grains_in_a_tilted_box_are_as_in_freud(dim):
    sides, tilt = np.array([8.0, 7.0, 6.0][:dim]), [2.0, -1.0, 3.0][: 2 * dim - 3]
    positions, _ = gas(dim, 300, sides, (0.1, 0.1))
    report = run("analyze gas.txt --voronoi cells.csv --bond-order order.csv --tilt", ",".join(map(str, tilt)))
    box = freud.Box(*sides, xy=2 / 7, is2D=True) if dim == 2 else freud.Box(*sides, 2 / 7, -1 / 6, 3 / 6)
    system = box, box.wrap(np.pad(positions, [(0, 0), (0, 3 - dim)]))
    cells = freud.locality.Voronoi().compute(system)
    # freud holds its points in f32.
    assert read("cells.csv")["volume"] == approx(cells.volumes, rel=2e-4)
    order = read("order.csv")
    if dim == 2:
        theirs = freud.order.Hexatic(6, weighted=True).compute(system, cells.nlist).particle_order
        assert order["psi6"] == approx(abs(theirs), abs=1e-3)
        assert report["global_psi6"] == approx(abs(theirs.mean()), abs=1e-4)
    for degree in [4, 6] * (dim == 3):
        theirs = freud.order.Steinhardt(degree, weighted=True).compute(system, cells.nlist)
        assert order[f"q{degree}"] == approx(theirs.particle_order, abs=1e-3)
        assert report[f"global_q{degree}"] == approx(theirs.order, abs=1e-4)


def test_cells_and_shells_in_a_tube_match_a_count_of_points():
    file = run("pack -n 120", BED)["file"]
    positions, radii, box = grains_of(file)
    report = run("analyze", file, "--voronoi cells.csv --profile r --profile-out r.csv --bins 9")
    points = np.indices((90, 90, 200)).reshape(3, -1).T + np.random.default_rng(1).random((90 * 90 * 200, 3))
    points *= box / [90, 90, 200]
    off_axis = np.hypot(*(points[:, :2] - 2.25).T)
    points, off_axis = points[off_axis < 2.25], off_axis[off_axis < 2.25]
    least, owner = np.full(len(points), np.inf), np.zeros(len(points), int)
    for grain, (centre, radius) in enumerate(zip(positions, radii, strict=True)):
        power = ((points - centre) ** 2).sum(axis=1) - radius**2
        owner[power < least], least = grain, np.minimum(least, power)
    assert read("cells.csv")["volume"] == approx(np.bincount(owner) * box.prod() / (90 * 90 * 200), rel=0.01)
    shells = read("r.csv")
    assert np.average(shells["porosity"], weights=shells["volume"]) == approx(report["porosity"], abs=1e-10)
    in_bulk = abs(points[:, 2] - report["bed_height"] / 2) < shells["volume"].sum() / (np.pi * 2.25**2) / 2
    shell = (4 * off_axis[in_bulk]).astype(int)
    assert shells["porosity"] == approx(np.bincount(shell, least[in_bulk] > 0) / np.bincount(shell), abs=0.01)
    # Without friction at the wall, each height bears the weight above it.
    run("analyze", file, "--profile z --profile-out z.csv --bins 4")
    slabs = read("z.csv")
    assert np.average(slabs["stress_zz"]) == approx(report["stress"][2][2]) and (np.diff(slabs["stress_zz"]) < 0).all()


def test_a_slab_cuts_a_sphere_exactly():
    write_table("one.txt", [[0.25, 1, 1]], 1, [4, 3, 3])
    run("analyze one.txt --profile x --profile-out x.csv --bins 4")
    cap = lambda height: np.pi * height**2 * (3 - height) / 3  # noqa: E731
    solid = [4 / 3 * np.pi - cap(0.25) - cap(0.75), cap(0.25), 0, cap(0.75)]
    assert read("x.csv")["porosity"] == approx(1 - np.array(solid) / 9, abs=1e-12)


def test_a_jammed_mixture_is_uniform_in_its_solid_but_not_in_its_centres():
    file = run("pack -n 4000 --pressure 1e-3")["file"]
    curve = run("analyze", file, "--structure-factor s.csv")["structure_factor"]
    k, s, chi = (np.array(curve[name]) for name in ("k", "s", "chi"))
    long, short = k < 0.3, (k > 1.5) & (k < 2)
    assert chi[long].mean() < chi[short].mean() / 5 and s[long].mean() > s[short].mean() / 2
    assert k[-1] > 12 and s[k > 12].mean() < s[(k > 9.5) & (k < 11)].max()


def test_gaps_forces_and_pairs_match_brute_force():
    file = run("pack -n 150 --pressure 1e-5")["file"]
    found, keep = recompute(file), np.array(run("clean", file)["keep"], bool)
    flags = "--gaps h.csv --force-distribution f.csv --pair-correlation g.csv --by-pair --log-bins --bins 12"
    report = run("analyze", file, flags)
    positions, radii, box = grains_of(file)
    first, second = np.triu_indices(150, 1)
    separation = positions[first] - positions[second]
    distance = np.linalg.norm(separation - box * np.round(separation / box), axis=1)
    gap = (distance / (radii[first] + radii[second]) - 1)[keep[first] & keep[second]]
    force = found.force[np.triu(found.touching)]
    for name, samples in ("h", gap[(gap >= 0) & (gap < 0.5)]), ("f", force / force.mean()):
        table = read(f"{name}.csv")
        edges = np.geomspace(samples.min() * (1 - 1e-8), table["bin_end"][-1] * (1 + 1e-8), 13)
        assert table["bin_end"] == approx(edges[1:]) and table[table.dtype.names[0]] ** 2 == approx(
            edges[1:] * edges[:-1]
        )
        assert table["density"] == approx(np.histogram(samples, edges, density=True)[0])
        assert table["cumulative"] == approx([(samples <= end).mean() for end in edges[1:]])
    pairs = read("g.csv")
    edges = np.append(0.5, pairs["bin_end"])
    unlike = np.histogram(distance[radii[first] != radii[second]], edges)[0]
    assert pairs["g_1_2"] == approx(unlike / (75 * 75 * np.diff(np.pi * edges**2) / box.prod()))
    assert pairs["cumulative"] == approx([(distance < end).sum() / 75 for end in edges[1:]])
    assert report["weak_contacts"] == (force < 1e-4 * force.mean()).sum()
    assert report["specific_surface"] == approx(2 * radii.sum() / (radii**2).sum())
    assert report["phi_j"] == approx(report["packing_fraction"], abs=1e-4)
    assert report["excess_contacts"] == found.touching[keep][:, keep].sum() / 2 - (2 * keep.sum() - 1)


def read_voxels(path):
    if path.endswith("vti"):
        reader = vtkXMLImageDataReader()
        reader.SetFileName(path)
        reader.Update()
        image = reader.GetOutput()
        shape = [points - 1 for points in image.GetDimensions()[::-1] if points > 1]
        return vtk_to_numpy(image.GetCellData().GetScalars()).reshape(shape)
    return np.load(path) if path.endswith("npy") else tifffile.imread(path)


@pytest.mark.parametrize("dim", [2, 3])
def test_voxels_match_brute_force_in_every_format(dim):
    box = np.array([5.0, 4.0, 3.0][:dim])
    positions, _ = gas(dim, 14, box, (0, 1))
    radii = np.resize([0.5, 0.9], 14)
    write_table("gas.txt", positions, radii, box)
    counts = np.round(box / 0.13).astype(int)
    centres = (np.stack(np.indices(counts[::-1])[::-1], axis=-1) + 0.5) * box / counts
    separation = centres[..., None, :] - positions
    power = ((separation - box * np.round(separation / box)) ** 2).sum(axis=-1) - radii**2
    solid = power.min(axis=-1) < 0
    for ending in "npy", "tif", "vti":
        report = run(f"voxelize gas.txt --size 0.13 -o v.{ending}")
        assert (read_voxels(f"v.{ending}") == solid).all() and report["porosity"] == approx(1 - solid.mean())
        assert report["counts"] == counts.tolist() and report["size"] == approx(box / counts)
        run(f"voxelize gas.txt --size 0.13 --types -o v.{ending}")
        assert (read_voxels(f"v.{ending}") == solid * (1 + power.argmin(axis=-1) % 2)).all()
    run("voxelize gas.txt --size 0.02 -o fine.npy")
    blocks = np.load("fine.npy").reshape([length for side in box[::-1] for length in (int(2 * side), 25)])
    for ending in "npy", "tif", "vti":
        run(f"voxelize gas.txt --size 0.5 --fraction -o v.{ending}")
        assert read_voxels(f"v.{ending}") == approx(blocks.mean(axis=tuple(range(1, 2 * dim, 2))), abs=0.04)


@pytest.mark.parametrize("flags", ["--tilt 1,-0.5,0.5", "--tube-diameter 4"])
def test_the_porosity_of_voxels_converges_with_overlaps_counted_once(flags):
    write_table("two.txt", [[1.8, 2, 0.3], [2.4, 2, 3.5]], 1, [4, 4, 4])
    distance = np.linalg.norm([0.6 + 0.5, 0.5, 0.8] if "tilt" in flags else [0.6, 0.8])
    lens = np.pi * (4 + distance) * max(2 - distance, 0) ** 2 / 12
    exact = 1 - (8 / 3 * np.pi - lens) / (64 if "tilt" in flags else 16 * np.pi)
    for settings, error in ("0.1", 1e-2), ("0.0125", 3e-4), ("0.1 --fraction", 3e-4):
        assert run("voxelize two.txt -o v.npy", flags, "--size", settings)["porosity"] == approx(exact, abs=error)


def test_an_interrupted_block_leaves_no_file():
    gas(3, 1000, [12, 12, 12], (0.4, 0.5))
    process = start("voxelize gas.txt --size 0.01 --fraction -o v.npy")
    wait_until(lambda: any(path.stat().st_size for path in Path().glob(".grainpack*") if path.exists()))
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and [path.name for path in Path().iterdir()] == ["gas.txt"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("voxelize gas.txt --size 2e-5 -o v.npy", "GB free; give `--size"),
        ("voxelize gas.txt --size 1e-9 -o v.npy", "over 1e6 voxels"),
        ("voxelize gas.txt --size nan -o v.npy", "above 0"),
        ("voxelize gas.txt --size 1 -o v.raw", ".npy, .tif or .vti"),
        ("voxelize gas.txt --size 1 --types -o v.npy", "more than two sizes"),
        ("analyze gas.txt --structure-factor s.csv --largest-k 1e5", "give `--largest-k"),
        ("analyze gas.txt --structure-factor s.csv --largest-k 0.1", "start at"),
        ("analyze gas.txt --profile r --profile-out r.csv", "there is none"),
        ("analyze gas.txt --gaps h.csv", "no backbone"),
        ("analyze gas.txt --voronoi gas.txt", "is the input"),
        ("analyze gas.txt gas.txt --contacts c.csv", "one packing at a time"),
        ("plot gas.txt gas.txt -o p.png", "only a curve"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(command, words):
    gas(3, 20, [12, 12, 12], (0.4, 0.5))
    assert words in run(command, code=2)["error"] and len(list(Path().iterdir())) == 1


@pytest.mark.parametrize("flags", ["--dim 2", BED])
def test_each_quantity_has_its_picture(flags):
    file = run("pack -n 100", flags)["file"]
    for kind in "voronoi", "bond_order", "gaps --log-x", "structure_factor", "profile --axis x", "dos --log-x":
        run("plot", file, "-o picture.png --data points.csv --kind", kind)
        assert np.isfinite(read("points.csv")["y"]).sum() > 10
    run("plot", file, "-o picture.svg --kind voxels")
    assert "Voxels of" in Path("picture.svg").read_text()
