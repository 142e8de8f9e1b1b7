"""`analyze`, `clean`, `verify`, `relax` and `tile`, and what a run writes as it goes."""

from pathlib import Path

import ase.io
import numpy as np
import pytest
from audit import audit, recompute
from conftest import lattice, run, write_table
from pytest import approx
from scipy.io import loadmat, savemat

each_engine = pytest.mark.parametrize("backend", ["cpu", "gpu"])


def read_csv(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def test_a_row_of_four():
    write_table("row.txt", [[x, 0, 0] for x in (0, 0.9, 1.8, 2.7)], 0.5, [20, 20, 20])
    report = run("analyze row.txt --contacts contacts.csv")
    assert report["coordination"] == [1, 2, 2, 1]
    assert [report[key] for key in ("coord_avg", "coord_min", "coord_max", "n_rattlers")] == [1.5, 1, 2, 4]
    assert (report["fabric_xx"], report["fabric_anisotropy"], report["fabric_axes"][0]) == (1, approx(1), [1, 0, 0])
    lines = Path("contacts.csv").read_text().splitlines()
    assert lines[:2] == ["i_tag,j_tag,overlap,cx,cy,cz,nx,ny,nz", f"0,1,{1 - 0.9},0.45,0,0,1,0,0"] and len(lines) == 4
    assert run("clean row.txt --min-contacts 2")["removed_per_pass"] == [2, 2]
    assert "is the input" in run("analyze row.txt --contacts row.txt", code=2)["error"]


def test_grains_that_do_not_touch():
    write_table("gas.txt", [[1, 1], [3, 3]], 0.5, [9, 9])
    report = run("analyze gas.txt")
    assert [report[key] for key in ("contacts", "fabric_xx", "pressure", "rattler_fraction")] == [0, 0, 0, 1]
    assert "no grains touch" in run("verify gas.txt", code=3)["error"]
    assert "--pressure" in run("relax gas.txt -o out.mat", code=3)["error"]


@pytest.mark.parametrize(("dim", "pressure"), [(2, 3**0.5 / 99), (3, 0.0288585565)])
def test_lattices(dim, pressure):
    centres, box = lattice(dim, 4, 0.99)
    write_table("lattice.txt", centres, 0.5, box)
    report = run("analyze lattice.txt --pair-correlation g.csv --reach 1.2 --bins 12")
    assert np.array(report["stress"]) == approx(pressure * np.eye(dim), abs=1e-10)
    assert report["fabric_eigenvalues"] == approx([1 / dim] * dim, abs=1e-10) and report["fabric_anisotropy"] < 1e-10
    shell = np.pi * (dim + 1) / 3 * (1 - 0.9**dim)
    neighbours = read_csv("g.csv")["g"] * shell * (len(centres) - 1) / box.prod()
    assert neighbours == approx([0] * 9 + [6 * (dim - 1), 0, 0])
    run("verify lattice.txt")


def test_a_gas_between_walls_has_no_correlation():
    write_table("gas.txt", np.random.default_rng(1).random((4000, 2)) * [6, 200], 0.1, [6, 200])
    report = run("analyze gas.txt --walls x --pair-correlation g.csv --reach 3 --bins 3")
    assert report["pair_correlation"]["g"] == approx([1, 1, 1], abs=0.03)


@pytest.mark.parametrize("flags", ["--friction", "--dim 3 --law hertz --friction"])
def test_analysis_matches_brute_force(flags):
    file = run("pack -n 60 --pressure 0.01", flags)["file"]
    found, report = recompute(file), run("analyze", file, "--contacts c.csv --forces --force-distribution f.csv")
    pairs, axes = np.nonzero(np.triu(found.touching)), "xyz"[: found.dim]
    normal, force, tangential = found.normal[pairs], found.force[pairs], found.tangential[pairs]
    table = read_csv("c.csv")
    assert (table["i_tag"] == pairs[0]).all() and (table["j_tag"] == pairs[1]).all() and table["fn"] == approx(force)
    point = found.x[pairs[0]] + (found.radius[pairs[0]] - table["overlap"] / 2)[:, None] * normal
    for prefix, expected in ("n", normal), ("c", point), ("ft", tangential):
        assert np.stack([table[prefix + axis] for axis in axes], axis=1) == approx(expected)
    fabric = normal.T @ normal / len(normal)
    assert [report["fabric_xy"], report["fabric_yy"]] == approx([fabric[0, 1], fabric[1, 1]])
    principal = np.array(report["fabric_axes"])
    assert principal.T @ np.diag(report["fabric_eigenvalues"]) @ principal == approx(fabric)
    stress = (force[:, None] * normal - tangential).T @ found.toward[pairs] / found.box.prod()
    assert np.array(report["stress"]) == approx(stress)
    assert report["n_rattlers"] == (found.touching.sum(axis=1) <= found.dim).sum()
    density, _ = np.histogram(force / force.mean(), 100, (0, force.max() / force.mean()), density=True)
    assert read_csv("f.csv")["density"] == approx(density)


def test_clean_knows_the_rule_of_frictional_spheres():
    report = run("pack --dim 3 --friction --pressure 0.003")
    own = run("clean", report["file"], "-o backbone.npz")
    assert (own["n_backbone"], own["stderr"]) == (report["n_backbone"], "")
    assert len(np.load("backbone.npz")["radii"]) == own["n_backbone"] == own["n"] - sum(own["removed_per_pass"])
    run("verify backbone.npz")
    run("convert backbone.npz backbone.dump")
    foreign = run("clean backbone.dump --friction 0.5")
    assert "--min-contacts 2" in foreign["stderr"] and foreign["n_backbone"] < own["n_backbone"]


@pytest.mark.parametrize(
    ("words", "damage"),
    [
        ("force residual", lambda file: file["sFullState"]["vecPosX"].__iadd__(np.arange(40) * 1e-6)),
        ("times its target", lambda file: file.update(P_target=0.011)),
        ("Coulomb", lambda file: file.update(scalMu=0.01)),
        ("not tangent", lambda file: file["sFullState"]["matFt"].__iadd__(1e-3)),
        ("no contact", lambda file: file["sFullState"].update(vecDiameter=file["sFullState"]["vecDiameter"] - 4e-3)),
    ],
)
def test_verify_names_what_fails(words, damage):
    file = loadmat(run("pack -n 40 --pressure 0.01 --friction")["file"], simplify_cells=True)
    damage(file)
    savemat("damaged.mat", {name: value for name, value in file.items() if name[0] != "_"})
    assert words in run("verify damaged.mat", code=3)["error"]


@pytest.mark.parametrize(("flags", "name"), [("--tile 3x2", "X3Y2"), ("--dim 3 --tile 2x1x2", "X2Y1Z2")])
def test_a_tiling_keeps_its_springs_and_its_balance(flags, name):
    command = "pack -n 40 --pressure 0.01 --friction " + flags
    report = run(command)
    tiled = Path(report["file"].replace(".mat", f"_Tiled{name}.mat"))
    assert report["other_files"] == [str(tiled)]
    source, found = recompute(report["file"]), audit(run("verify", tiled) | {"file": tiled})
    assert found.x[40:80] == approx(source.x + source.box * np.eye(source.dim)[0])
    assert found.figures["pressure"] == approx(report["pressure"])
    tiled.unlink()
    assert run(command)["skipped"] and tiled.exists()
    assert tiled.name in run(command.split("--tile")[0], "--stiffness 5 --force")["stderr"]


def test_a_long_tiling_raises_its_tolerance_and_walls_stop_one():
    file = run("pack -n 16 --pressure 1e-5")["file"]
    assert "tolerance is raised" in run("tile", file, "400x1 -o long.mat")["stderr"]
    assert 1e-8 < run("verify long.mat")["tolerance"] < 1e-14 * 2000 / 1e-5
    assert "walls in x" in run("tile", file, "2x1 --walls x -o no.mat", code=2)["error"]
    assert "fewer copies" in run("tile", file, "100000x100000 -o no.mat", code=2)["error"]


@each_engine
@pytest.mark.parametrize(
    ("dim", "flags"),
    [
        (2, ""),
        (2, "--walls x --protocol verlet"),
        (3, "--walls x,z --law hertz"),
        (2, "--walls xy --law harmonic --pressure 0.01"),
        (2, "--walls y --protocol verlet --pressure 0.03"),
        (3, "--walls z --friction 0.3"),
    ],
)
def test_relax_balances_a_random_start(backend, dim, flags):
    box = np.array([6.0, 7.0] if dim == 2 else [3.6, 3.7, 3.8])
    write_table("random.txt", np.random.default_rng(2).random((36, dim)) * box, [0.5, 0.7] * 18, box)
    found = audit(run(f"relax random.txt -o relaxed.mat --backend {backend} {flags}"))
    assert (found.box == approx(box, rel=1e-15)) == (found.file["P_target"] == 0) == ("pressure" not in flags)
    assert found.at_wall.any() == ("walls" in flags)
    assert run(f"relax relaxed.mat -o again.mat --backend {backend}")["steps"] == 0


@each_engine
@pytest.mark.parametrize("route", ["", "--protocol verlet --gamma-normal 1"])
def test_relax_keeps_what_it_was_given(backend, route):
    sizes = "--diameter 0.37 --distribution lognormal --polydispersity 0.1"
    given = audit(run("pack -n 60 --pressure 3e-3 --fixed-sides y=2.9 --walls x", sizes))
    command = f"relax {given.path} --pressure 0.01 -o out.mat --backend {backend} {route}"
    found = audit(run(command))
    assert found.box[1] == 2.9 and found.box[0] < given.box[0] and (found.radius == given.radius).all()
    assert list(found.file["vecFixedSides"]) == [0, 1]
    found = audit(run(command, "--fixed-sides none"))
    assert found.box / given.box == approx([found.box[0] / given.box[0]] * 2) and found.box[1] < 2.9


def test_relax_takes_the_box_settings_of_pack():
    command = f"relax {run('pack -n 60 --pressure 0.01')['file']} --pressure 0.02 -o out.mat"
    assert audit(run(command, "--fixed-sides x=9")).box[0] == 9
    box = audit(run(command, "--aspect 3,2")).box
    assert box[0] / box[1] == approx(1.5)
    found = audit(run(command, "--independent-sides"))
    stresses = (found.force[..., None] * found.normal * found.toward).sum(axis=(0, 1))
    assert stresses == approx(stresses.mean(), rel=1e-3)
    assert "no effect" in run(command, "--gamma-tangential 1")["stderr"]


def test_relax_replaces_another_checkpoint_only_by_force():
    command = f"relax {run('pack --pressure 1e-3')['file']} -o out.mat --pressure"
    run(command, "0.02 --max-steps 150", code=3)
    assert "--force" in run(command, "0.03", code=2)["error"]
    assert run(command, "0.03 --force")["resumed_from_step"] == 0


def test_grains_that_carry_little_can_be_dropped():
    found = recompute(run("pack -n 200 --pressure 0.01 --friction")["file"])
    keep = found.force.max(axis=1) >= 0.4 * found.mean_force
    for _ in keep:
        keep &= found.touching[:, keep].sum(axis=1) >= 2
    assert 0 < keep.sum() < found.keep.sum()
    assert run("clean", found.path, "--min-force 0.4")["keep"] == list(keep)
    for command in "modes", "moduli":
        assert run(command, found.path, "--min-force 0.4")["n_backbone"] == keep.sum()
    assert "min_force" in run("clean", found.path, "--min-force -1", code=2)["error"]


def test_relax_says_when_the_box_is_below_jamming():
    write_table("loose.txt", np.random.default_rng(2).random((100, 2)) * 10.5, 0.5, [10.5, 10.5])
    assert "below jamming" in run("relax loose.txt -o out.mat", code=3)["error"]
    assert not Path("out.mat").exists()
    assert "extension" in run("relax loose.txt -o out.bin", code=2)["error"]


@each_engine
@pytest.mark.parametrize("flags", ["", "--friction", "--protocol verlet"])
def test_output_during_a_run_changes_nothing(backend, flags):
    Path("run.toml").write_text(
        "[contact_analysis]\ninterval = 333\nrattlers = true\nfabric_tensor = true\nfile_prefix = 'my run'\n"
        "[thermo]\ninterval = 50\n[trajectory]\ninterval = 170\n"
    )
    command = f"pack -n 32 --pressure 0.02 --backend {backend} {flags}"
    silent, watched = run(command, "--out silent"), run(command, "--out watched --config run.toml")
    assert Path(silent["file"]).read_bytes() == Path(watched["file"]).read_bytes()
    steps, stem = watched["steps"], watched["file"].removesuffix(".mat")
    names = sorted(path.name for path in Path("watched/contact").iterdir())
    assert names == [f"my run_{step:06}_rank0.csv" for step in range(0, steps + 1, 333)]
    thermo, final = read_csv(stem + "_thermo.csv"), run("analyze", watched["file"])
    assert list(thermo["step"]) == list(range(0, steps + 1, 50))
    for name in "pressure", "packing_fraction", "coord_avg", "n_rattlers", "fabric_xy", "contacts":
        assert thermo[name][-1] == approx(final[name])
    assert thermo["elastic_energy"] == approx(32 * 100 * thermo["pressure"] ** 2 / 2)
    # Unit normal velocities carry half a unit of energy for each component. Only GranE's gas starts with any.
    assert thermo["kinetic_energy"][0] == approx(32 if "verlet" in flags else 0, rel=0.5)
    frames = ase.io.read(stem + "_trajectory.dump", ":", format="lammps-dump-text")
    assert len(frames) == steps // 170 + 1
    first = run("analyze", stem + "_trajectory.dump", "--frame 0 --contacts first.csv")
    assert Path("first.csv").read_text() == Path("watched/contact", names[0]).read_text()
    assert np.loadtxt(stem + "_trajectory.dump", skiprows=9, max_rows=32)[:, -1].tolist() == first["coordination"]


def test_an_unknown_key_in_the_analysis_section_is_an_error():
    Path("run.ron").write_text("(contact_analysis: (intervall: 10))")
    assert "intervall" in run("pack --config run.ron", code=2)["error"]
