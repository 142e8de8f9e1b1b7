"""Driven waves and complex moduli, against closed forms, dense solves in NumPy and GranMA's time stepping."""

import csv
from pathlib import Path

import numpy as np
import pytest
from audit import recompute
from conftest import DATA, needs_data, octave, run, write_table
from pytest import approx
from test_pictures import drawn
from test_vibration import load, matrices

SPACING = 0.99
COLUMN = SPACING * 3**0.5 / 2


def write_lattice(columns, rows=4):
    column, row = np.indices((columns, rows)).reshape(2, -1)
    centres = np.column_stack([(column + 0.25) * COLUMN, (row + column % 2 / 2) * SPACING])
    write_table("lattice.txt", centres, 0.5, [columns * COLUMN, rows * SPACING])


def dispersion(omega, gamma, spring):
    q = 2 / COLUMN * np.arcsin(omega / 2 / np.sqrt(spring + 2j * omega * gamma))
    return -q.imag, q.real


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.parametrize(("polarization", "spring"), [("x", 1.5), ("y", 0.5)])
def test_a_triangular_lattice(polarization, spring):
    assert dispersion(0.2, 0.02, 1.5) == approx((5.09603e-4, 0.190677), rel=1e-5)
    write_lattice(600)
    report = run("waves lattice.txt --unstressed --omega 0.2 --damping 0.02,0.5 --polarization", polarization)
    assert report["stderr"] == "" and [wave["gamma"] for wave in report["results"]] == [0.02, 0.5]
    for wave in report["results"]:
        attenuation, wavenumber = dispersion(0.2, wave["gamma"], spring)
        assert wave["attenuation"] == approx(attenuation, rel=1e-3) and wave["wavenumber"] == approx(
            wavenumber, rel=1e-4
        )
        assert wave["speed"] == approx(0.2 / wavenumber, rel=1e-4)
        assert wave["ellipse_aspect"] < 1e-8 and wave["ellipse_tilt"] < 1e-8


@needs_data
@pytest.mark.parametrize(
    ("omega", "gamma", "attenuation", "wavenumber"), [(2.95, 10, 0.08675, 0.27795), (0.91, 1.13, None, 0.11906)]
)
def test_a_channel_that_granma_stepped(omega, gamma, attenuation, wavenumber):
    flags = f"--walls x --unstressed --min-contacts 1 --omega {omega} --damping {gamma}"
    (wave,) = run("waves", DATA / "granma/walls2d_n5000_p1e-3.mat", flags)["results"]
    assert wave["wavenumber"] == approx(wavenumber, rel=0.05)
    # GranMA's weak attenuation has a floor, so there the figure is that of an independent solve in SciPy.
    assert wave["attenuation"] == approx(attenuation or 0.01165, rel=0.05)


@pytest.mark.parametrize(
    ("flags", "axis", "drive"),
    [
        ("-n 200 --aspect 8,1", 0, "--far-end pinned"),
        ("-n 200 --aspect 8,1 --friction 0.3 --mass-by-volume", 1, "--polarization y --damping-tangential 0.3"),
        ("-n 220 --dim 3 --aspect 4,1,1 --law hertz --friction 0.3", 2, "--polarization z"),
    ],
)
def test_the_field_obeys_the_equation_of_motion(flags, axis, drive):
    file = run("pack --pressure 0.02", flags)["file"]
    found, slip = recompute(file), "--damping-tangential 0.3" if "tangential" in drive else ""
    run("waves", file, "--omega 2 --damping 0.7 -o waves.mat", drive)
    hessian, mass, damping = matrices(file, "--damping 0.7", slip)
    x, radius, length = found.x[found.keep, 0], found.radius[found.keep], found.box[0]
    width = len(mass) // len(x)
    # A contact through the x faces has a grain at either end of the channel, so it touches only these.
    driven, held = x < radius, x > length - radius
    near_faces = np.repeat((x < 3) | (x > length - 3), width)
    depth = np.repeat(np.clip(4 * x / length - 3, 0, 1), width) * ("pinned" not in drive)
    field = load("waves.mat")["matDisplacements"]
    forces = (hessian + 2j * damping - 4 * mass * (1 - 2j * depth**2)) @ field
    assert abs(forces[~near_faces]).max() < 1e-9 and abs(field[~near_faces]).max() > 0.01
    moves = field.reshape(-1, width)
    assert (moves[held] == 0).all() and abs(moves[driven] - np.eye(width)[axis]).max() < 1e-15


def test_doubtful_figures_are_marked():
    write_lattice(60)
    for flags, doubt in [
        ("--omega 0.02 --damping 0.01", "too short"),
        ("--omega 0.5 --damping 0.001 --far-end pinned", "echoes"),
        ("--omega 300 --damping 0.01", "no fit"),
    ]:
        report = run("waves lattice.txt --unstressed", flags)
        assert doubt in report["stderr"] and not report["results"][0]["attenuation_ok"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--omega 0 --damping 1", "--omega"),
        ("--omega 1 --damping -1", "--damping"),
        ("--omega 1e30 --damping 1", "unit"),
        ("--omega 1 --damping 1 --polarization z", "no z"),
        ("--omega 1:2:400 --damping 1:2:400", "limit"),
        ("--omega 1,2 --damping 1 --field field.png", "--field"),
        ("--omega 1 --damping 1 -o waves.txt", ".mat"),
    ],
)
def test_a_bad_request_is_named(flags, cause):
    write_lattice(30)
    assert cause in run("waves lattice.txt", flags, code=2)["error"]


def test_reduced_figures_do_not_depend_on_units():
    tables = []
    for diameter, stiffness, mass in (1, 100, 1), (2e-4, 3e5, 4e-9):
        flags = f"--diameter {diameter} --stiffness {stiffness} --mass {mass} --pressure {0.01 * diameter} --force"
        run("tile", run("pack -n 64", flags)["file"], "30x1 -o channel.mat")
        omega, gamma = (stiffness / mass) ** 0.5, (stiffness * mass) ** 0.5
        run(f"waves channel.mat --omega {0.15 * omega}:{0.3 * omega}:3:log --damping {0.3 * gamma} -o waves.csv")
        rows = rows_of("waves.csv")
        tables.append([float(cell) for row in rows for name, cell in row.items() if name.startswith("reduced")])
    assert len(tables[0]) == 21 and tables[1] == approx(tables[0], rel=1e-4)


@pytest.mark.parametrize("flags", ["-n 100", "-n 60 --dim 3 --law hertz --mass-by-volume"])
def test_complex_moduli_are_a_dense_solve(flags):
    file = run("pack --pressure 0.01", flags)["file"]
    found, report = recompute(file), run("moduli", file, "--unstressed --omega 1e-6,3 --damping 0.8 -o complex.csv")
    slow, quick = report["complex"]
    assert [slow["bulk_storage"], slow["shear_storage"]] == approx([report["bulk"], report["shear"]], rel=1e-7)
    dim, (first, second) = found.dim, np.nonzero(np.triu(found.touching) & np.outer(found.keep, found.keep))
    normal, distance = found.normal[first, second], found.distance[first, second]
    spring = found.force[first, second] / (found.reach - found.distance)[first, second] * (1.5 if dim == 3 else 1)
    bonds = np.einsum("c,ca,cb->cab", spring, normal, normal) + 3j * 0.8 * np.eye(dim)
    ends = (np.eye(len(found.keep))[second] - np.eye(len(found.keep))[first])[:, found.keep]
    system = np.einsum("ci,cab,cj->iajb", ends, bonds, ends, optimize=True).reshape(dim * found.keep.sum(), -1)
    system -= 9 * matrices(file)[1]

    def modulus(strain):
        stretch = distance[:, None] * normal @ strain
        tension = np.einsum("cab,cb->ca", bonds, stretch)
        force = (ends.T @ tension).ravel()
        return ((stretch * tension).sum() - force @ np.linalg.solve(system, force)) / np.prod(found.box)

    axes = np.eye(dim)
    shears = [
        modulus((np.outer(axes[a], axes[b]) + np.outer(axes[b], axes[a])) / 2) for b in range(dim) for a in range(b)
    ]
    assert quick["shear_storage"] + 1j * quick["shear_loss"] == approx(np.mean(shears), rel=1e-9)
    assert quick["bulk_storage"] + 1j * quick["bulk_loss"] == approx(modulus(axes / dim), rel=1e-9)
    assert float(rows_of("complex.csv")[1]["shear_loss"]) == quick["shear_loss"]


def test_a_sweep_tabulates_the_waves_of_the_command():
    study = (
        "n = 64\npressure = [0.01, 0.1]\nout = 'study'\n[summaries.waves]\nomega = [2, 3]\ndamping = 5\ncopies = 30\n"
    )
    Path("sound.toml").write_text(study)
    table = run("sweep sound.toml")["waves"]
    run("tile study/2D_N64_P0.1_Width8_Seed1.mat 30x1 -o channel.mat")
    flags = "--omega 3 --damping 5 --plot curves.svg --profile profile.svg --field field.png"
    assert float(rows_of(table)[3]["speed"]) == approx(run("waves channel.mat", flags)["results"][0]["speed"], rel=1e-9)
    assert {"Attenuation", "Speed"} <= set(drawn(table, "--data series.csv")[1])
    assert len({row["series"] for row in rows_of("series.csv")}) == 2
    Path("sound.toml").write_text(study.replace("[2, 3]", "'2:3:3'"))
    assert run("sweep sound.toml")["skipped"] == 2 and len(rows_of(table)) == 6


def test_the_matlab_wrapper():
    write_lattice(300)
    Path("lattice.txt").rename("it's a $lattice.txt")
    code = """[found, moves, grains] = waves('it''s a $lattice.txt', [0.2, 300], 0.5, struct('polarization', 'y'));
        printf('%.9g ', found.attenuation(1), found.wavenumber, size(moves), numel(grains))"""
    *figures, lost, rows, columns, grains = map(float, octave(code).split())
    assert figures == approx(dispersion(0.2, 0.5, 0.5), rel=1e-3) and np.isnan(lost)
    assert (rows, columns, grains) == (2400, 2, 1200)
    refused = "try; waves('x', 1, 1, struct('walls', 'x; ls')); catch failure; disp(failure.identifier); end"
    assert octave(refused) == "grainpack:input\n"


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_transverse_wave_is_not_mistaken_for_the_longitudinal_one_that_it_feeds(seed):
    cell = run(f"pack -n 400 --pressure 0.05 --shear-stabilized --seed {seed}")["file"]
    run("tile", cell, "60x1 -o channel.mat")
    (wave,) = run("waves channel.mat --omega 0.3 --damping 20 --polarization y")["results"]
    moduli = run("moduli", cell, "--omega 0.3 --damping 20")
    density = 400 / np.prod(recompute(cell).box)
    shear = complex(moduli["complex"][0]["shear_storage"], moduli["complex"][0]["shear_loss"])
    assert wave["speed_ok"] and wave["wavenumber"] == approx((0.3 * np.sqrt(density / shear)).real, rel=0.15)
