"""Other programs read what we write, and we read what they write."""

import struct
import zlib
from pathlib import Path

import ase.io
import gsd.hoomd
import numpy as np
import pytest
from audit import recompute
from conftest import octave, run
from lammps import lammps
from pytest import approx
from scipy.io import savemat
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOLegacy import vtkPolyDataReader


@pytest.fixture(params=[2, 3], ids=["2D", "3D"])
def packing(request):
    found = recompute(run(f"pack -n 40 --pressure 1e-3 --dim {request.param}")["file"])
    found.padded = np.pad(found.x, [(0, 0), (0, 3 - found.dim)])
    return found


def converted(packing, name):
    run("convert", packing.path, name)
    return name


def assert_same(packing, *arguments):
    """The file gives the same contacts between the same grains, in balance, without a warning."""
    report = run("analyze", *arguments)
    assert report["coordination"] == packing.touching.sum(axis=1).tolist()
    assert report["pressure"] == approx(packing.figures["pressure"], rel=1e-9)
    assert report["force_residual"] < 1e-8 and report["stderr"] == ""


def lammps_start(packing):
    return (
        f"dimension {packing.dim}\natom_style sphere\ncomm_modify vel yes\nread_data {converted(packing, 'in.data')}\n"
    )


def test_lammps_finds_our_packing_balanced(packing):
    forces = "pair_style gran/hooke 100 0 0 0 0 0\npair_coeff * *\nrun 0\n"
    save = "write_dump all custom {} id fx fy fz radius modify header no format float %.17g\n"
    frame = f"{converted(packing, 'in.dump')} {int(packing.file['scalSteps'])} {' '.join('xyz'[: packing.dim])}"
    reread = f"displace_atoms all random .1 .1 0 1\nread_dump {frame}\n"
    lammps(lammps_start(packing) + forces + save.format("from_data") + reread + "run 0\n" + save.format("from_dump"))
    for name in "from_data", "from_dump":
        table = np.loadtxt(name)
        assert abs(table[:, 1:4]).max() < 1e-8 * packing.mean_force
        assert (table[np.argsort(table[:, 0]), 4] == packing.radius).all()


def test_we_read_what_lammps_writes(packing):
    z = {kind: f"z{kind}" if packing.dim == 3 else "" for kind in ("", "s", "u")}
    exact = "modify format float %.17g"
    lammps(
        lammps_start(packing)
        + f"""
        change_box all x delta -3.25 -3.25 y delta 40.5 40.5 remap
        displace_atoms all move 17.3 -9.1 0
        pair_style zero 2
        pair_coeff * *
        run 0
        write_dump all custom plain.dump y radius x type id z {exact} sort 1
        write_dump all custom scaled.lammpstrj diameter zs xs id ys {exact} sort -3
        write_dump all custom dump.unwrapped id xu yu {z["u"]} radius vx {exact} sort 2
        write_dump all custom short.dump id x y z radius
        write_dump all atom sizeless.dump
        write_data data.sphere
        """
    )
    for name in "plain.dump", "scaled.lammpstrj", "dump.unwrapped", "data.sphere":
        assert_same(packing, name)
    assert "too few digits" in run("analyze short.dump")["stderr"]
    assert "radius or diameter" in run("analyze sizeless.dump", code=2)["error"]


def test_numpy(packing):
    archive = np.load(converted(packing, "out.npz"))
    assert (archive["positions"] == packing.x).all() and (archive["radii"] == packing.radius).all()
    assert (archive["box"] == packing.box).all() and archive["periodic"].all() and "law=hooke" in str(archive["model"])
    expected = np.column_stack([packing.x, packing.radius])
    assert (np.loadtxt(converted(packing, "out.txt")) == expected).all()
    assert (np.loadtxt(converted(packing, "out.csv"), delimiter=",", skiprows=2) == expected).all()
    by_column = np.asfortranarray(packing.x.astype(">f8"))
    np.savez_compressed("in.npz", pos=by_column, Diameters=2 * packing.radius, box=packing.box, note={"a": 1})
    assert_same(packing, "in.npz")
    np.savez("single.npz", positions=packing.x.astype("f4"), radii=packing.radius, box=packing.box)
    assert "too few digits" in run("analyze single.npz")["stderr"]
    np.savez("vague.npz", positions=packing.x, sizes=packing.radius, box=packing.box)
    assert "`radii` or `diameters`" in run("analyze vague.npz", code=2)["error"]


def test_ase(packing):
    atoms = ase.io.read(converted(packing, "out.xyz"))
    assert (atoms.positions == packing.padded).all() and (atoms.arrays["radius"] == packing.radius).all()
    assert (atoms.cell.lengths()[: packing.dim] == packing.box).all() and atoms.pbc.sum() == packing.dim
    atoms.info.clear()
    ase.io.write("in.extxyz", [atoms[:5], atoms])
    report = run("analyze in.extxyz")
    assert (report["n"], len(report["stress"])) == (40, packing.dim) and "last of 2 frames" in report["stderr"]
    assert report["pressure"] == approx(packing.figures["pressure"], rel=1e-4)


def test_gsd(packing):
    with gsd.hoomd.open(converted(packing, "out.gsd")) as file:
        (frame,) = file
    assert frame.configuration.dimensions == packing.dim
    assert frame.particles.position[:, : packing.dim] == approx(packing.x - packing.box / 2, abs=1e-6)
    assert frame.particles.diameter == approx(2 * packing.radius)
    with gsd.hoomd.open("in.gsd", "w") as file:
        file.append(frame)
        frame.particles.position = frame.particles.position[::-1]
        file.append(frame)
    assert_same(packing, "in.gsd --frame 0")
    run("convert in.gsd moved.npz")
    assert np.load("moved.npz")["positions"] == approx(packing.x[::-1], abs=1e-6)


def test_vtk(packing):
    reader = vtkPolyDataReader()
    reader.SetFileName(converted(packing, "out.vtk"))
    reader.Update()
    data = reader.GetOutput()
    points, pairs = vtk_to_numpy(data.GetPoints().GetData()), np.nonzero(np.triu(packing.touching))
    lines = vtk_to_numpy(data.GetLines().GetConnectivityArray()).reshape(-1, 2)
    assert (points[:40] == packing.padded).all()
    assert (points[lines[:, 1]] - points[lines[:, 0]])[:, : packing.dim] == approx(packing.toward[pairs])
    assert (vtk_to_numpy(data.GetPointData().GetArray("radius"))[:40] == packing.radius).all()
    assert vtk_to_numpy(data.GetCellData().GetArray("normal_force"))[40:] == approx(packing.force[pairs])


@pytest.mark.parametrize(
    "names",
    [
        "vecPosX vecPosY vecPosZ vecDiameter scalBoxWidthX scalBoxHeightY scalBoxDepthZ",
        "vecPosX vecPosY vecPosZ vecDiameter scalBoxWidth scalBoxHeight scalBoxDepth",
        "vecPosXFinal vecPosYFinal vecPosZFinal vecDiameterFinal"
        " scalBoxWidthTiled scalBoxHeightFinal scalBoxDepthFinal",
        "x y z Dn Lx Ly Lz",
    ],
)
def test_the_mat_files_of_older_scripts(packing, names):
    names = names.split()
    variables = dict(zip(names, packing.x.T, strict=False)) | dict(zip(names[4:], packing.box, strict=False))
    variables |= {names[3]: 2 * packing.radius, "K": np.uint8(100), "notes": np.array(["a", 1], dtype=object)}
    savemat("rows.mat", variables)
    savemat("columns.mat", variables, oned_as="column", do_compression=True)
    octave("load rows.mat; s.a = {1}; save -v7 v7.mat; save -v6 v6.mat; save text.mat")
    for name in "rows", "columns", "v7", "v6":
        assert_same(packing, f"{name}.mat")
    assert "save -v7" in run("analyze text.mat", code=2)["error"]


def mat_file(order, *variables):
    return b"MATLAB 5.0 MAT-file".ljust(124) + struct.pack(order + "HH", 0x100, 0x4D49) + b"".join(variables)


def mat_variable(order, name, values, kind, code, claimed=None):
    def element(code, data):
        return struct.pack(order + "II", code, len(data)) + data + bytes(-len(data) % 8)

    parts = [(6, struct.pack(order + "II", 6, 0)), (5, struct.pack(order + "ii", 1, claimed or len(values)))]
    parts += [(1, name.encode()), (code, np.array(values, order + kind).tobytes())]
    return element(14, b"".join(element(*part) for part in parts))


@pytest.mark.parametrize("order", "<>")
def test_either_byte_order_and_narrow_storage(order):
    columns = [("x", [1, 1.75], "f4", 7), ("y", [-3, -3], "i2", 3), ("Dn", [1, 1], "u1", 2)]
    columns += [("Lx", [300], "u2", 4), ("Ly", [9.5], "f8", 9)]
    Path("in.mat").write_bytes(mat_file(order, *(mat_variable(order, *column) for column in columns)))
    report = run("analyze in.mat")
    assert (report["contacts"], report["packing_fraction"]) == (1, approx(np.pi / 2 / 300 / 9.5))
    assert report["pressure"] == approx(0.25 / 2**0.5)


def test_a_compressed_variable_cannot_claim_the_memory():
    packed = zlib.compress(mat_variable("<", "x", [0] * 1000, "u1", 2, claimed=2**31 - 1))
    Path("bomb.mat").write_bytes(mat_file("<", struct.pack("<II", 15, len(packed)) + packed))
    assert "limit of 4 GiB" in run("analyze bomb.mat", code=2)["error"]


def test_a_format_says_what_it_loses():
    file = run("pack -n 30 --pressure 0.01 --friction")["file"]
    assert "springs" in run("convert", file, "out.csv")["stderr"]
    assert "no tangential forces" in run("verify out.csv", code=3)["error"]
    assert "f32" in run("convert", file, "out.gsd")["stderr"]
    assert "--law" in run("convert", file, "out.dump")["stderr"]
    assert run("convert", file, "out.npz")["stderr"] == ""
    run("verify out.npz")


def test_a_size_is_never_guessed():
    Path("a.xyz").write_text('1\nLattice="9 0 0 0 9 0 0 0 9" Properties=pos:R:3:radius:R:1:diameter:R:1\n1 1 1 .5 3\n')
    np.savez("a.npz", positions=[[1, 1]], radii=[0.5], diameters=[3], box=9)
    for name in "a.xyz", "a.npz":
        assert "not twice the radius" in run("analyze", name, code=2)["error"]
    Path("a.data").write_text("\n1 atoms\n0 9 xlo xhi\n0 9 ylo yhi\nMasses\n\n1 1\nAtoms\n\n1 1 1 0.4 1 1 0\n")
    assert "sphere" in run("analyze a.data", code=2)["error"]


def test_centres_beyond_a_wall_are_pointed_out():
    Path("centred.csv").write_text("x,y,r\n-2,0,0.5\n2,0,0.5\n")
    assert "1 centres lie beyond the walls" in run("analyze centred.csv --box 5,5 --walls x")["stderr"]
