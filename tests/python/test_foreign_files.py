"""Other programs' files are read rightly, doubted, or refused for their true cause."""

import gzip
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, run
from foreign import (
    BOX,
    DENSITY,
    DUMP,
    IDS,
    LATTICE,
    MERCURY,
    ONE_SIZE,
    PROPERTIES,
    SIDE,
    SPHERES,
    M,
    N,
    R,
    X,
    assert_read,
    coordination,
    data,
    dump,
    gsd_frame,
    masses_of,
    rows,
    write,
    write_gsd,
    write_samples,
    xyz,
)
from pytest import approx

TABLE = "x,y,z,radius\n" + rows(X, R, separator=",")
BONDS = "0 bonds\n1 bond types\n"
LAYER = X * [1, 1, 0] + X[:, 2:] * [0.11, 0.07, 0]


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table)


def framed(header, first, second):
    return f"{header}\n" + rows(*first, X, R / 2, separator=",") + rows(*second, X, R, separator=",")


READ = {
    "granular": ("a.data", data(SPHERES, "# granular"), "", M),
    "legend": ("a.data", data(SPHERES, "# id type diameter density x y z"), "", M),
    "other legend": ("a.data", data(rows(IDS, 1, X, R), "# id type x y z radius"), "", None),
    "image flags": ("a.lmp", data(rows(IDS, 1, 2 * R, DENSITY, X, 0, 1, -1)), "", M),
    "bpm": ("a.data", data(rows(IDS, 7, 1, 2 * R, DENSITY, X), "# bpm/sphere"), "", M),
    "hybrid": ("a.data", data(rows(IDS, 1, X, 2 * R, DENSITY, 1), header=BONDS), "", M),
    "hybrid, other order": ("a.data", data(rows(IDS, 1, X, 0, 2 * R, DENSITY, 1, 1, 1), "# hybrid"), "", M),
    "data with columns": ("a.data", data(rows(IDS, R, X), "# own"), "--columns id,r,x,y,z", None),
    "table named data": ("a.data", TABLE, BOX, None),
    "table named xyz": ("a.xyz", TABLE.replace(",", " "), BOX, None),
    "counted table named xyz": ("a.xyz", f"{N}\n" + rows(X, R), f"{BOX} --columns x,y,z,r", None),
    "plain xyz": ("a.xyz", xyz("frame 0"), f"{BOX} --columns type,x,y,z,radius", None),
    "xyz with a legend": ("a.xyz", xyz("type x y z r"), BOX, None),
    "xyz in brackets": ("a.xyz", xyz(f"Lattice=[[4,0,0],[0,4,0],[0,0,4]] {PROPERTIES} pbc=[T, T, T]"), "", None),
    "xyz in quotes": ("a.xyz", xyz(f"{LATTICE} {PROPERTIES} pbc='T T T'"), "", None),
    "xyz with one flag": ("a.xyz", xyz(f"{LATTICE} {PROPERTIES} pbc=T"), "", None),
    "cos 90": ("a.xyz", xyz(f'Lattice="4 0 0 2.4e-16 4 0 2.4e-16 2.4e-16 4" {PROPERTIES}'), "", None),
    "cos 90 in data": ("a.data", data(SPHERES, depth="0 4 zlo zhi\n2e-16 0 0 xy xz yz\n0 4"), "", M),
    "capitals": ("a.dump", dump("ID X Y Z Radius", rows(IDS, X, R)), "", None),
    "compute": ("a.dump", dump("id x y z c_1", rows(IDS, X, R)), "--columns id,x,y,z,radius", None),
    "comments": ("a.dump", f"# a run\n{DUMP}# its end\n", "", M),
    "shuffled dump": ("a.dump", dump("id x y z radius mass", rows(*[it[::-1] for it in (IDS, X, R, M)])), "", M),
    "gzip": ("a.dump.gz", gzip.compress(DUMP.encode()), "", M),
    "gzip under another name": ("a.txt", gzip.compress(TABLE.encode()), BOX, None),
    "mercury": ("a.data", MERCURY, "", None),
    "mercury, short": ("a.txt", f"{N} 0 -2 -2 -2 2 2 2\n" + rows(X - 2, 0, 0, 0, R, 0), "", None),
    "a first row like mercury's": ("a", rows(IDS, 0, X - 9, 0, 0, R), f"{BOX} --columns id,k,x,y,z,u,v,r", None),
    "yade": ("a.txt", "#format x_y_z_r_matId\n" + rows(X, R, 0, separator="\t"), BOX, None),
    "yade's attributes": ("a.txt", "#format x_y_z_r_attrs\n# x y z r mass\n" + rows(X, R, M), BOX, M),
    "yade's pack": ("a.txt", "##PERIODIC:: 4 4 4\n" + rows(X, R, -1), "", None),
    "units": ("a.csv", "x_mm,y_mm,z_mm,radius_mm,mass_g\n" + rows(X, R, M, separator=","), BOX, M),
    "two sets of units": ("a.csv", "x_px,y_px,x,y,z,r,d_px\n" + rows(1, 2, X, R, 9, separator=","), BOX, None),
    "densities": ("a.csv", "x y z r density\n" + rows(X, R, DENSITY), BOX, M),
    "braces": ("a.txt", "{\n" + rows(X, R, "", separator=" ,\t") + "}\n", f"{BOX} --columns x,y,z,r", None),
    "skipped rows": ("a.txt", "1 2 3 4\n5 6\n" + rows(X, R), f"{BOX} --columns x,y,z,r --skip-rows 2", None),
    "skipped rows of a dump": ("a.txt", "log:\n" + DUMP, "--skip-rows 1", M),
    "pages": ("a.csv", "x,y,z,radius\n".join(["", *re.findall(r"(?:.*\n){16}", TABLE.split("\n", 1)[1])]), BOX, None),
    "times of birth": ("a.csv", "id,time,x,y,z,r\n" + rows(IDS, IDS // 8, X, R, separator=","), BOX, None),
    "a frame": ("a.csv", framed("frame,x,y,z,r", [3], [4]), f"{BOX} --frame 1", None),
}


@cases(READ)
def test_it_is_read(case):
    name, content, flags, masses = case
    assert_read(write(name, content), flags, masses=np.ones(N) if masses is None else masses)


DOUBTED = {
    "frame column": ("a.csv", framed("frame,x,y,z,r", [0], [1]), BOX, "last of 2 frames"),
    "time and ids": ("a.csv", framed("t,id,x,y,z,r", [0, IDS], [0.1, IDS]), BOX, "last of 2 frames"),
    "joined": ("a.csv", f"# Lx=9 Ly=9 Lz=9\n{TABLE}# Lx=4 Ly=4 Lz=4\n{TABLE}", "", "last of 2 frames"),
    "killed": ("a.dump", DUMP + DUMP[:700], "--frame 0", "cut short"),
    "killed in a heading": ("a.dump", DUMP + DUMP[:3], "", "cut short"),
    "killed in the last number": ("a.dump", DUMP + DUMP[:-4], "", "cut short"),
    "killed and restarted": ("a.dump", DUMP[:700] + DUMP, "", "cut short"),
    "killed gzip": ("a.gz", gzip.compress((DUMP * 2).encode(), 0)[:-300], "", "cut short"),
    "killed xyz": ("a.xyz", (xyz(f"{LATTICE} {PROPERTIES}") * 2)[:-200], "", "cut short"),
    "killed mercury": ("a.data", (MERCURY * 2)[:-200], "", "cut short"),
    "columns win": ("a.dump", dump("id x y z radius", rows(IDS, X, 2 * R)), "--columns id,x,y,z,diameter", "overrides"),
    "repeated ids": ("a.csv", "id x y z r\n" + rows(IDS % 20, X, R), BOX, "same id"),
    "no mass": ("a.csv", "x y z r mass\n" + rows(X, R, M * (IDS != 4)), BOX, "line 5 has no usable mass"),
    "a count": ("a.txt", f"{N - 3}\n" + rows(X, R), f"{BOX} --columns x,y,z,r", "--skip-rows"),
}


@cases(DOUBTED)
def test_it_is_read_with_a_warning(case):
    name, content, flags, doubt = case
    assert_read(write(name, content), flags, doubt=doubt)


ONE_SIZED = {
    "table": ("a.txt", rows(IDS, X), f"{BOX} --columns id,x,y,z", None),
    "header": ("a.txt", "x y z\n" + rows(X), BOX, None),
    "xyz": ("a.xyz", xyz("", rows("Ar", X)), BOX, None),
    "atomic": ("a.data", data(rows(IDS, 1 + IDS % 2, X), sections="Masses\n\n1 3\n2 5\n\n"), "", 3 + 2 * (IDS % 2)),
    "ellipsoids": ("a.data", data(rows(IDS, 1, 1, 1, X), header=f"{N} ellipsoids\n"), "", None),
}


@cases(ONE_SIZED)
def test_a_diameter_supplies_the_sizes(case):
    name, content, flags, masses = case
    assert "`--diameter`" in run("analyze", write(name, content), flags, code=2)["error"]
    assert_read(name, flags, f"--diameter {ONE_SIZE}", radii=ONE_SIZE / 2, masses=masses)


REFUSED = {
    "ellipsoids": (data(rows(IDS, 1, 1, 1, X), header=f"{N} ellipsoids\n"), "", "are ellipsoids"),
    "bodies": (data(rows(IDS, 1, 1, 1, X), header=f"{N} bodies\n"), "", "are bodies"),
    "ellipsoids in a dump": (dump("id x y z shapex", rows(IDS, X, 1)), "", "ellipsoids"),
    "charges": (data(rows(IDS, 1, 1, 0.5, X), sections="Masses\n\n1 1\n\n"), "", "`--columns id,type"),
    "two hybrids": (data(rows(IDS, 1, X, 1, 2, 3), "# hybrid"), "", "more than one column"),
    "contacts": (dump("c_1[1] c_1[2]", rows(1, 2), kind="ENTRIES"), "", "`dump local`"),
    "no whole frame": (DUMP[:700], "", "no whole one"),
    "turned edges": ("N = 2 ,L1= { 4 , 1 } ,L2= { 0 , 4 } ,\n{\n1 , 1 , 0.5 ,\n}\n", "--columns x,y,r", "along x"),
    "a cut table": (gzip.compress(TABLE.encode(), 0)[:-100], BOX, "cut short"),
    "xml": ('<?xml version="1.0"?>\n<VTKFile>', "", "is XML"),
    "restart": (b"LammpS RestartT\0\1", "", "restart2data"),
    "zstd": (b"\x28\xb5\x2f\xfd\0\0", "", "zstd"),
    "no layer": (TABLE, "--dim 2 --box 4,4", "no discs"),
    "origin": (TABLE, f"{BOX} --origin 1,1", "3 finite numbers"),
    "all skipped": (TABLE, "--skip-rows 99", "skips the whole file"),
    "mass twice": (DUMP, "--mass 2 --density 3", "leave out `--mass`"),
}


@cases(REFUSED)
def test_it_is_refused_for_its_true_cause(case):
    content, flags, words = case
    assert words in run("analyze", write("grains", content), flags, code=2)["error"]


def test_a_workbook_is_named():
    with zipfile.ZipFile("a.xlsx", "w") as book:
        book.writestr("[Content_Types].xml", "")
    assert "save the sheet as .csv" in run("analyze a.xlsx", code=2)["error"]


@pytest.mark.parametrize("name", ["a.mat", "a.npz", "a.gsd"])
@pytest.mark.parametrize("flag", ["--columns x,y,z,r", "--skip-rows 1"])
def test_a_flag_that_cannot_apply_is_refused(name, flag):
    run("convert", write("a.dump", DUMP), name)
    assert "not text" in run("analyze", name, flag, code=2)["error"]


def test_a_chart_takes_no_flags_of_a_packing():
    assert "leave out" in run("plot", write("a.csv", TABLE), "-x x -y y -o a.png --frame 0", code=2)["error"]


@pytest.mark.parametrize(
    "content",
    [
        data(SPHERES, title="Poured with friction = 0.3 and mass=2.5g between walls=steel"),
        xyz(f"{LATTICE} {PROPERTIES} friction=0.01 walls=T"),
        f"# Langevin run: friction=0.3 T=2\n# Lx=4 Ly=4 Lz=4\n{TABLE}",
    ],
    ids=["data", "xyz", "table"],
)
def test_another_programs_keys_set_no_model(content):
    report = assert_read(write("a", content), doubt="not taken for grainpack's model")
    assert report["input"]["friction"] == {"value": 0, "from": "default"}


def test_a_temperature_is_no_stiffness():
    read = run("analyze", write("a.xyz", xyz(f"{LATTICE} {PROPERTIES} law=hooke kT=0.001")), "--friction 0.5")["input"]
    assert read["kt"] == {"value": approx(100 / 3), "from": "default"} and read["law"]["from"] == "file"


def test_the_model_of_an_npz():
    np.savez("named.npz", positions=X, radii=R, box=SIDE, model="hertz", mass=M)
    assert assert_read("named.npz", masses=M)["input"]["law"]["value"] == "hertz"
    np.savez("pickled.npz", positions=X, radii=R, box=SIDE, model={"layers": 3})
    assert_read("pickled.npz", doubt="not taken for the contact model")


@pytest.mark.parametrize(
    "command",
    [
        "analyze",
        "clean",
        "verify",
        "modes",
        "moduli",
        "tile 2x2x1 -o b.npz",
        "convert b.npz",
        "relax -o b.npz",
        "plot -o b.png",
    ],
)
def test_every_command_says_what_it_assumed(command):
    name, _, rest = command.partition(" ")
    arguments = (name, write("a.dump", DUMP * 2), rest, "--stiffness 5")
    read = run(*arguments, code=3 * (name == "verify"))["input"]
    assert {key: tuple(entry.values()) for key, entry in read.items()} == {
        "format": ("LAMMPS dump", "file"),
        "frames": (2, "file"),
        "frame": (1, "default"),
        "dim": (3, "file"),
        "box": ([4, 4, 4], "file"),
        "origin": ([0, 0, 0], "file"),
        "boundaries": (["periodic"] * 3, "file"),
        "law": ("hooke", "default"),
        "stiffness": (5, "flag"),
        "friction": (0, "default"),
        "masses": (f"each its own, {M.min():.6g} to {M.max():.6g}", "file"),
    }


def test_an_overfull_box_and_a_giant_are_doubted():
    assert "above 1" in run("analyze", write("a.csv", TABLE), "--box 3.3,3.3,3.3")["stderr"]
    stray = "x y z r\n2 2 2 1.9\n" + rows(X, R / 2)
    assert "line 2 is 5.1 times as large" in run("analyze", write("a.txt", stray), BOX)["stderr"]


def test_a_bed_that_was_never_periodic_is_doubted():
    low, high = X[:, 2].min(), X[:, 2].max()
    write("bed.data", data(rows(IDS, 1, 1.4, 1, X), depth=f"{low} {high}"))
    assert "`--walls z`" in run("analyze bed.data")["stderr"]
    report = run("analyze bed.data --walls z")
    assert (
        report["coordination"] == coordination(radii=0.7, periodic=np.array([1, 1, 0]))
        and "dwarf" not in report["stderr"]
    )


def test_one_layer_is_read_in_either_dimension():
    write("layer.data", data(rows(IDS, 1, R, 1, LAYER), depth="0 3"))
    spheres = run("analyze layer.data")
    assert "`--dim 2`" in spheres["stderr"] and spheres["input"]["dim"] == {"value": 3, "from": "default"}
    for flags in "--dim 2", "--box 4,4":
        discs = run("analyze layer.data", flags)
        assert discs["coordination"] == spheres["coordination"] == coordination(LAYER, R / 2)
        assert discs["packing_fraction"] == approx(np.pi * (R**2).sum() / 4 / SIDE**2)
    write("straddling.data", data(rows(IDS, 1, R, 1, LAYER), depth="-1.5 1.5"))
    assert run("analyze straddling.data --dim 3")["packing_fraction"] == spheres["packing_fraction"]


def test_the_origin_puts_the_walls_where_they_stood():
    made = run("pack -n 60 --dim 3 --pressure 0.01 --walls x,y,z --format npz")
    saved = np.load(made["file"])
    np.savetxt("centred.txt", np.column_stack([saved["positions"] - saved["box"] / 2, saved["radii"]]))
    flags = f"--columns x,y,z,r --walls x,y,z --box {','.join(map(str, saved['box']))}"
    assert "cut through" in run("relax centred.txt -o b.mat", flags, code=2)["error"]
    advice = re.search(r"`(--origin \S+)`", run("analyze centred.txt", flags)["stderr"])[1]
    assert run("verify centred.txt --tol 2e-8", flags, advice)["stderr"] == ""


def test_gsd_sizes_by_type():
    spheres = [{"type": "Sphere", "diameter": 1.36}, {"type": "Sphere", "diameter": 1.48}]
    by_type = {"types": ["A", "B"], "typeid": (R > 0.7).astype(int)}
    assert_read(write_gsd("a.gsd", gsd_frame(type_shapes=spheres, **by_type)))
    cubes = [spheres[0], {"type": "ConvexPolyhedron", "vertices": []}]
    assert (
        "ConvexPolyhedron"
        in run("analyze", write_gsd("b.gsd", gsd_frame(type_shapes=cubes, **by_type)), code=2)["error"]
    )
    assert_read("b.gsd", f"--diameter {ONE_SIZE}", radii=ONE_SIZE / 2)


def test_gsd_frames_of_other_sizes_take_the_defaults():
    write_gsd("a.gsd", gsd_frame(diameter=2 * R, mass=M), gsd_frame(20))
    assert run("analyze a.gsd")["packing_fraction"] == approx(20 * np.pi / 6 / SIDE**3)
    assert (masses_of("a.gsd") == 1).all()


def test_gsd_discs_with_round_off():
    frame = gsd_frame(diameter=R, position=(LAYER % SIDE - [2, 2, 0]) + np.outer(IDS % 3, [0, 0, 1e-17]))
    frame.configuration.box, frame.configuration.dimensions = [4, 4, 1, 0, 0, 0], 2
    assert run("analyze", write_gsd("a.gsd", frame))["coordination"] == coordination(LAYER, R / 2)


@pytest.mark.parametrize("extension", ["mat", "npz", "csv", "txt", "data", "dump", "xyz", "gsd"])
@pytest.mark.parametrize("ending", ["", ".gz"])
def test_masses_survive_every_format(extension, ending):
    name = f"b.{extension}{ending}"
    run("convert", write("a.data", data(SPHERES)), name)
    assert Path(name).read_bytes().startswith(b"\x1f\x8b") == bool(ending)
    assert masses_of(name) == approx(M, rel=1e-14)
    run("convert", name, "c.data")
    assert (np.loadtxt("c.data", skiprows=11)[:, 3] == DENSITY).all()


def test_masses_follow_their_grains():
    write("a.data", data(rows(IDS, 1, 2 * R * np.where(IDS == 5, 0.6, 1), DENSITY, X)))
    masses = masses_of("a.data")
    keep = run("clean a.data -o kept.npz")["keep"]
    run("tile a.data 2x1x1 -o tiled.npz")
    run("relax a.data -o relaxed.npz --protocol verlet")
    assert not all(keep) and (np.load("kept.npz")["masses"] == masses[keep]).all()
    assert (np.load("tiled.npz")["masses"] == np.tile(masses, 2)).all()
    assert (np.load("relaxed.npz")["masses"] == masses).all()


def test_a_flag_replaces_the_masses():
    write("a.data", data(SPHERES))
    assert (masses_of("a.data", "--mass 2") == 2).all()
    assert masses_of("a.data", "--density 3") == approx(3 * M / DENSITY)
    assert "overrides the masses" in run("analyze a.data --density 3")["stderr"]


@pytest.mark.parametrize(
    "header",
    [
        "diameter,percent_passing",
        "d (mm);% finer",
        "diameter,mass retained (g)",
        "diameter,volume %",
        "diameter,number",
    ],
)
def test_a_curve_is_no_list_of_grains(header):
    mark = ";" if ";" in header else ","
    write("a.csv", header + "\n" + "".join(f"{1 + row / 10}{mark}{row * row}\n" for row in range(11)))
    assert "`--sieve`" in run("pack --diameters-file a.csv", code=2)["error"]


@pytest.mark.parametrize("header", ["id,radial_pos,diameter", "number,r,diameter", "n,mass,diameter_mm"])
def test_the_column_of_sizes_is_the_surest(header):
    sizes = np.linspace(1, 1.5, N)
    write("a.csv", header + "\n" + rows(IDS, 3 * sizes**3, sizes, separator=","))
    assert (
        np.load(run("pack --diameters-file a.csv --pressure 0.01 --format npz")["file"])["radii"] == sizes / 2
    ).all()


def rows_of_the_manual():
    section = (ROOT / "docs/files.md").read_text().split("## Where your file comes from")[1].split("\n## ")[0]
    return re.findall(r"^\|.*?\| `grainpack (.*?)` \|", section, re.MULTILINE)


@pytest.mark.parametrize("command", rows_of_the_manual())
def test_the_manuals_table_of_programs(command):
    radii = write_samples()
    assert len(rows_of_the_manual()) >= len(radii)
    assert run(command)["coordination"] == coordination(radii=radii[command.split()[1]])
