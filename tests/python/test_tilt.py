"""Tilted boxes in every analysis and format, and shear-stabilised packings."""

from pathlib import Path

import ase.io
import gsd.hoomd
import numpy as np
import pytest
from audit import audit, edges_of, nearest, recompute
from conftest import each_engine, run
from lammps import lammps
from pytest import approx
from scipy.io import loadmat, savemat


@pytest.fixture(params=[2, 3], ids=["2D", "3D"])
def tilted(request):
    found = audit(run(f"pack -n 60 --pressure 0.01 --dim {request.param} --shear-stabilized"))
    found.tilt = np.atleast_1d(found.file["vecTilt"])
    return found


def listed(numbers):
    return ",".join(map(str, numbers))


def assert_same(packing, *arguments, rel=1e-9):
    report = run("analyze", *arguments)
    assert report["coordination"] == packing.touching.sum(axis=1).tolist()
    assert np.array(report["stress"]) == approx(packing.stress, abs=rel * packing.stress.max())
    return report


@each_engine
@pytest.mark.parametrize(
    "flags",
    [
        "--pressure 1e-3",
        "--pressure 1e-2 --dim 3 --law hertz --protocol anneal",
        "--virial-pressure 1e3 --law harmonic --diameter 1e-3 --stiffness 0.1 --protocol verlet",
        "--pressure 2e-2 --friction 0.3",
    ],
)
def test_a_stabilised_packing_is_isotropic(backend, flags):
    report = run(f"pack -n 48 --shear-stabilized --backend {backend}", flags)
    file = audit(report).file
    assert file["boolShearStabilized"] and file["scalFormatVersion"] == 2 and report["file"].endswith("_Stabilized.mat")


@pytest.mark.parametrize("flags", ["", "--dim 3 --friction 0.3 --law hertz --mindlin"])
def test_relax_stabilises_and_verify_tests_it(flags):
    plain = run("pack -n 64 --pressure 0.02", flags)["file"]
    audit(run("relax", plain, "-o a.mat --pressure 0.02 --shear-stabilized"))
    assert audit(run("relax a.mat -o b.mat --pressure 0.03")).file["boolShearStabilized"]
    savemat(
        "claim.mat", {key: value for key, value in loadmat(plain).items() if key[0] != "_"} | {"boolShearStabilized": 1}
    )
    assert "isotropic" in run("verify claim.mat", code=3)["error"]


@each_engine
@pytest.mark.parametrize("dim", [2, 3])
def test_stabilised_packings_near_jamming_are_isostatic_and_stable(backend, dim):
    for seed in range(1, 7 if backend == "cpu" else 2):
        report = run(f"pack -n 32 --dim {dim} --pressure 1e-6 --shear-stabilized --seed {seed} --backend {backend}")
        contacts = round(report["z_backbone"] * report["n_backbone"] / 2)
        assert contacts == dim * (report["n_backbone"] - 1) + dim * (dim + 1) // 2
        assert run("moduli", report["file"])["shear_stable"]


def test_the_shear_moduli_are_the_extremes_over_all_shears(tilted):
    moduli, dim = run("moduli", tilted.path), tilted.dim
    tensor = np.zeros([dim] * 4)
    for name, value in moduli["c"].items():
        a, b, c, d = map("xyz".index, name)
        for place in (a, b, c, d), (b, a, c, d), (a, b, d, c), (b, a, d, c):
            tensor[place] = tensor[place[2:] + place[:2]] = value
    strains = np.random.default_rng(1).normal(size=(200_000, dim, dim))
    strains += strains.transpose(0, 2, 1)
    strains -= np.einsum("nii->n", strains)[:, None, None] * np.eye(dim) / dim
    values = np.einsum("nab,abcd,ncd->n", strains, tensor, strains) / 2 / (strains**2).sum(axis=(1, 2))
    found = moduli["shear_moduli"]
    assert len(found) == dim * (dim + 1) // 2 - 1 and found == sorted(found)
    assert [found[0], np.mean(found), found[-1]] == approx([values.min(), values.mean(), values.max()], rel=0.02)


def test_a_whole_side_more_is_the_same_lattice(tilted):
    np.savetxt("a.txt", np.column_stack([tilted.x, tilted.radius]))
    flags = f"a.txt --columns {'x,y,z'[: 2 * tilted.dim - 1]},r --box {listed(tilted.box)} --tilt"
    edges = np.array([[1, 0, 0], [3, 1, 0], [-2, 1, 1]])[: tilted.dim, : tilted.dim] @ tilted.edges
    far = listed(edges[np.tril_indices(tilted.dim, -1)])
    assert assert_same(tilted, flags, far)["input"]["tilt"] == {"value": approx(tilted.tilt), "from": "flag"}
    for command, key in ("modes", "omega_squared"), ("moduli", "c"):
        assert run(command, flags, far)[key] == approx(run(command, tilted.path)[key], abs=1e-8)


def test_a_primitive_cell_tiles_into_the_triangular_lattice():
    spacing = 0.99
    centres = spacing * np.array([[0, 0], [1, 0], [0.5, 0.75**0.5], [1.5, 0.75**0.5]])
    np.savetxt("cell.csv", centres, header="x y")
    run(
        f"tile cell.csv 3x5 -o a.mat --diameter 1 --stiffness 1 --box {2 * spacing},{spacing * 3**0.5} --tilt {spacing}"
    )
    report, moduli = run("analyze a.mat"), run("moduli a.mat --unstressed")
    assert report["coordination"] == [6] * 60 and report["virial_pressure"] == approx(3**0.5 * 0.01 / spacing)
    assert [moduli["bulk"], *moduli["shear_moduli"]] == approx([3**0.5 / 2, 3**0.5 / 4, 3**0.5 / 4])


def test_a_tiling_keeps_its_springs():
    made = run("pack -n 40 --dim 3 --pressure 0.02 --friction --shear-stabilized --tile 2x3x2")
    assert run("verify", made["other_files"][0])["n"] == 480


@pytest.mark.parametrize("extension", ["mat", "npz", "csv", "data", "dump", "xyz", "gsd"])
def test_every_format_holds_the_tilt(tilted, extension):
    run("convert", tilted.path, f"a.{extension}")
    report = assert_same(tilted, f"a.{extension}")
    assert report["stderr"] == "" and report["input"]["tilt"] == {"value": approx(tilted.tilt), "from": "file"}
    # The first release knows no such dimension.
    assert extension != "csv" or f"dim={tilted.dim}-tilted" in Path("a.csv").read_text()


def test_lammps_reads_ours_and_we_read_its(tilted):
    run("convert", tilted.path, "a.data")
    run("convert", tilted.path, "a.dump")
    axes, exact = "xyz"[: tilted.dim], "format float %.17g"
    measure = f"""
        dump forces all custom 1 forces c_contacts fx fy fz
        dump_modify forces header no sort id append yes {exact}
        run 0
        undump forces
    """
    lammps(f"""
        dimension {tilted.dim}
        atom_style sphere
        comm_modify vel yes
        read_data a.data
        pair_style gran/hooke 100 0 0 0 0 0
        pair_coeff * *
        compute contacts all contact/atom
        {measure}
        write_data b.data
        write_dump all custom b.dump id {" ".join(axis + "s" for axis in axes)} radius modify {exact}
        change_box all x scale 1.1 xy final 0 remap
        read_dump a.dump {int(tilted.file["scalSteps"])} {" ".join(axes)}
        {measure}
    """)
    for table in np.loadtxt("forces").reshape(2, -1, 4):
        assert (table[:, 0] == tilted.touching.sum(axis=1)).all() and abs(table[:, 1:]).max() < 2e-8 * tilted.mean_force
    assert_same(tilted, "b.data")
    assert_same(tilted, "b.dump")


def contacts_of(positions, radii, edges):
    distances = np.linalg.norm(nearest(positions[None] - positions[:, None], edges), axis=2)
    return (distances < np.add.outer(radii, radii)).sum(axis=1) - 1


def test_ase_reads_ours_and_we_read_its_in_any_orientation(tilted):
    run("convert", tilted.path, "a.xyz")
    atoms = ase.io.read("a.xyz")
    touching = atoms.get_all_distances(mic=True) < np.add.outer(tilted.radius, tilted.radius)
    assert (touching.sum(axis=1) - 1 == tilted.touching.sum(axis=1)).all()
    atoms.rotate(40, "z" if tilted.dim == 2 else (1, 2, 3), rotate_cell=True)
    ase.io.write("b.xyz", atoms)
    assert "turned" in assert_same(tilted, "b.xyz", rel=1e-5)["stderr"]


def test_gsd_reads_ours_and_we_read_its(tilted):
    run("convert", tilted.path, "a.gsd")
    with gsd.hoomd.open("a.gsd") as frames:
        frame, dim = frames[0], tilted.dim
    x, y, z, xy, xz, yz = frame.configuration.box
    edges = edges_of([x, y, z], [xy * y, xz * z, yz * z])[:dim, :dim]
    positions = frame.particles.position[:, :dim]
    assert abs(positions @ np.linalg.inv(edges)).max() <= 0.5
    assert (contacts_of(positions, frame.particles.diameter / 2, edges) == tilted.touching.sum(axis=1)).all()
    frame.log = {}
    with gsd.hoomd.open("b.gsd", "w") as frames:
        frames.append(frame)
    assert_same(tilted, "b.gsd", rel=1e-3)


def test_a_tilted_packing_is_drawn(tilted):
    for flags in "", "--kind chains", "--slice 0.1" * (tilted.dim == 3):
        assert Path(run("plot", tilted.path, "-o a.svg", flags)["file"]).stat().st_size > 5000


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("analyze FILE --tilt 1 --walls y", "cannot have walls"),
        ("analyze FILE --tilt 1,2,3", "`--tilt XY`"),
        ("pack --shear-stabilized --walls x", "must be periodic"),
        ("pack --shear-stabilized --packing-fraction 0.9", "under a pressure"),
        ("relax FILE -o a.mat --shear-stabilized", "under a pressure"),
    ],
)
def test_what_cannot_tilt_is_refused(command, words):
    assert words in run(command.replace("FILE", run("pack")["file"]), code=2)["error"]


def test_an_upright_file_has_the_first_version():
    file = recompute(run("pack")["file"]).file
    assert file["scalFormatVersion"] == 1 and "vecTilt" not in file
