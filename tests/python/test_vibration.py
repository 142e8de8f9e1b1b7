"""Matrices, modes, the density of states and moduli."""

import itertools
import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.linalg
from audit import law_of, recompute
from conftest import DATA, lattice, needs_data, octave, run, write_table
from pytest import approx

SPACING = 0.99


def load(path):
    return scipy.io.loadmat(path, simplify_cells=True)


def matrices(*arguments):
    run("modes", *arguments, "--matrices matrices.mat")
    file = load("matrices.mat")
    return [file[name].toarray() for name in ("matH", "matM", "matGamma")]


def lattice_spectrum(dim, cells, t):
    centres, box = lattice(dim, cells, SPACING)
    write_table("lattice.txt", centres, 0.5, box)
    bonds = centres - box * np.rint(centres / box)
    bonds = bonds[np.isclose(np.linalg.norm(bonds, axis=1), SPACING)]
    # Wave vectors that differ by a reciprocal lattice vector give the same wave, so keep one of each.
    waves = 2 * np.pi * np.indices([2 * cells] * dim).reshape(dim, -1).T / box
    phases = np.rint(waves @ bonds.T / np.pi * 2 * cells).astype(int) % (4 * cells)
    waves = waves[np.unique(phases, axis=0, return_index=True)[1]]
    springs = (1 + t) * np.einsum("ba,bc->bac", bonds, bonds) / SPACING**2 - t * np.eye(dim)
    return np.sort(np.linalg.eigvalsh(np.einsum("qb,bac->qac", 1 - np.cos(waves @ bonds.T), springs)).ravel())


@pytest.mark.parametrize("flag", ["", "--unstressed"])
@pytest.mark.parametrize(("dim", "cells"), [(2, 12), (3, 4)])
def test_lattices(dim, cells, flag):
    t = 0 if flag else (1 - SPACING) / SPACING
    expected = lattice_spectrum(dim, cells, t)
    dense, sparse = run("modes lattice.txt", flag), run("modes lattice.txt --lowest 70", flag)
    assert (
        dense["solver"] in os.environ.get("GRAINPACK_EXPECTED_SOLVER", "lapack faer").split()
        and sparse["solver"] == "sparse"
    )
    assert dense["omega_squared"] == approx(expected, abs=1e-10)
    assert sparse["omega_squared"] == approx(expected[:70], abs=1e-10) and max(sparse["residuals"]) <= 1e-9
    assert [(report["n_zero"], report["n_negative"]) for report in (dense, sparse)] == [(dim, 0)] * 2
    assert np.mean(dense["omega_squared"]) == approx(3 * (1 - t) if dim == 2 else 4 * (1 - 2 * t), abs=1e-10)
    moduli = run("moduli lattice.txt", flag)
    if dim == 2:
        expected = [3**0.5 / 2, 3**0.5 / 4 * (3 - t), 3**0.5 / 4 * (1 - t)]
        assert [moduli["bulk"], moduli["c"]["xxxx"], moduli["c"]["xyxy"]] == approx(expected, abs=1e-10)
        density = 2 / 3**0.5 / SPACING**2
        speeds = [moduli["longitudinal_speed"], moduli["transverse_speed"]]
        assert speeds == approx(np.sqrt(np.array(expected[1:]) / density))
    else:
        expected = [2 * 2**0.5 / 3 / SPACING, 2**0.5 * (1 - t) / SPACING]
        assert [moduli["bulk"], moduli["c"]["xxxx"]] == approx(expected, abs=1e-10)
    assert max(map(abs, moduli["c_non_affine"].values())) < 1e-10


@pytest.mark.parametrize(
    "law, exponent", [("hooke", 2), ("hertz", 2), *(("harmonic", half / 2) for half in range(4, 9))]
)
@pytest.mark.parametrize("dim", [2, 3])
def test_the_hessian_is_the_slope_of_the_forces(dim, law, exponent):
    box, radius = np.array([4.5, 5.0] if dim == 2 else [3.0, 3.1, 3.2]), np.array([0.5, 0.7] * 10)
    centres = np.random.default_rng(3).random((20, dim)) * box
    write_table("gas.txt", centres, radius, box)

    def forces(x):
        toward = x[None] - x[:, None]
        toward[..., 1:] -= box[1:] * np.rint(toward[..., 1:] / box[1:])
        distance, reach = np.linalg.norm(toward, axis=2) + 9 * np.eye(20), np.add.outer(radius, radius)
        net = -np.einsum(
            "ij,ija->ia",
            law_of(law, 7, reach - distance, np.outer(radius, radius), reach, exponent)[0] / distance,
            toward,
        )
        for sign, gap in (1, x[:, 0]), (-1, box[0] - x[:, 0]):
            net[:, 0] += sign * law_of(law, 7, radius - gap, radius**2, radius, exponent)[0]
        return net.ravel()

    nudges = 1e-6 * np.eye(20 * dim).reshape(-1, 20, dim)
    slopes = np.array([(forces(centres - nudge) - forces(centres + nudge)) / 2e-6 for nudge in nudges])
    flags = f"gas.txt --walls x --law {law} --stiffness 7 --min-contacts 0" + f" --exponent {exponent}" * (exponent > 2)
    assert matrices(flags)[0] == approx(slopes, abs=1e-6)
    dense = run("modes", flags)
    assert "not balanced (residual" in dense["stderr"] and dense["n_negative"] > 0


@pytest.mark.parametrize("flags", ["", "--dim 3 --law hertz --mindlin"])
def test_frictional_matrices_are_their_quadratic_forms(flags):
    found = recompute(run("pack -n 40 --pressure 0.02 --friction 0.2 --mass 3 --kt-ratio 0.4", flags)["file"])
    dim, spins = found.dim, [2] if found.dim == 2 else [0, 1, 2]
    motion = np.random.default_rng(1).normal(size=(40, 6)) * np.isin(range(6), [*range(dim), *np.add(spins, 3)])
    # Spheres on two contacts have a rule of their own.
    motion[found.touching[:, found.keep].sum(axis=1) < dim] = 0
    vector = motion[found.keep][:, [*range(dim), *np.add(spins, 3)]].ravel()
    i, j = np.nonzero(np.triu(found.touching) & np.outer(found.keep, found.keep))
    normal, force = np.pad(found.normal[i, j], [(0, 0), (0, 3 - dim)]), found.force[i, j]
    du = motion[j, :3] - motion[i, :3]
    dn = (du * normal).sum(axis=1)
    rolled = found.radius[:, None] * motion[:, 3:]
    slip = ((du - dn[:, None] * normal - np.cross(rolled[i] + rolled[j], normal)) ** 2).sum(axis=1)
    stiffness = force / (found.reach - found.distance)[i, j] * (1.5 if flags else 1)
    normal_part = stiffness @ dn**2 - force / found.distance[i, j] @ ((du**2).sum(axis=1) - dn**2)
    across = np.cross(np.pad(found.tangential[i, j], [(0, 0), (0, 3 - dim)]), normal)
    normal_part -= (du * across).sum(axis=1) / found.distance[i, j] @ ((rolled[i] + rolled[j]) * normal).sum(axis=1)
    hessian, mass, damping = matrices(found.path, "--damping 2 --damping-tangential 5")
    assert vector @ hessian @ vector == approx(normal_part + 0.4 * stiffness @ slip)
    assert vector @ damping @ vector == approx(2 * dn @ dn + 5 * slip.sum())
    inertia = (0.5 if dim == 2 else 0.4) * (rolled[found.keep] ** 2).sum()
    assert vector @ mass @ vector == approx(3 * ((motion[found.keep, :3] ** 2).sum() + inertia))
    stuck = np.linalg.norm(found.tangential[i, j], axis=1) < (1 - 1e-6) * 0.2 * force
    sliding = matrices(found.path, "--free-sliding")[0]
    assert vector @ sliding @ vector == approx(normal_part + 0.4 * stiffness @ (slip * stuck))


def test_frictional_mode_counts():
    report = run("pack -n 300 --pressure 3e-3 --friction 5")
    backbone = report["n_backbone"]
    floppy = max(2, 3 * backbone - round(report["z_backbone"] * backbone))
    for flags in "", "--lowest 60":
        assert run("modes --unstressed", report["file"], flags)["n_zero"] >= min(floppy, 60)
    # With prestress, grains on two contacts may buckle; both solvers must agree on that too.
    dense, sparse = run("modes", report["file"]), run("modes --lowest 60", report["file"])
    assert sparse["omega_squared"] == approx(dense["omega_squared"][:60], abs=1e-8)
    assert run("moduli", report["file"])["stable"] == (dense["n_negative"] == 0)

    run("convert", run("pack -n 300 --pressure 0.01")["file"], "smooth.txt")
    Path("spinning.txt").write_text(Path("smooth.txt").read_text().replace("law=", "friction=1 kt=0 law="))
    smooth, spinning = run("modes smooth.txt"), run("modes spinning.txt --min-contacts 3")
    assert spinning["omega_squared"] == approx([0] * smooth["n_backbone"] + smooth["omega_squared"], abs=1e-10)
    assert run("modes spinning.txt --min-contacts 3 --lowest 40")["n_zero"] == 40


@pytest.mark.parametrize("seed", range(1, 7))
def test_frictional_spheres_at_rest_are_stable(seed):
    found = recompute(run(f"pack -n 200 --dim 3 --friction 0.5 --pressure 1e-2 --seed {seed}")["file"])
    floats = found.force[:, found.keep].max(axis=1) < 1e-4 * found.mean_force
    holding = found.touching & (floats[:, None] | ~floats)
    rolling = (holding[found.keep][:, found.keep].sum(axis=1) == 2).sum()
    report = run("modes", found.path, "--lowest 40")
    assert (report["n_negative"], report["n_zero"]) == (0, 3 + rolling) and rolling > 0
    assert run("moduli", found.path)["stable"]


@pytest.mark.parametrize(
    ("flags", "undefined"), [("--fixed-sides y=8 --walls x", "xy"), ("--dim 3 --walls z", "xz yz")]
)
def test_walls_leave_the_shear_across_them_undefined(flags, undefined):
    file = run("pack -n 200 --pressure 1e-2", flags)["file"]
    report = run("moduli", file)
    assert [report[key] for key in ("shear", "longitudinal_speed", "transverse_speed")] == [None] * 3
    for name, value in report["c"].items():
        assert (value is None) == (name[:2] in undefined or name[2:] in undefined), name
    assert "walls carry no shear" in report["stderr"] and report["stable"] and report["bulk"] > 0
    assert run("moduli", file, "--grane-walls")["shear"] is not None


def reduced_results(source, stiffness, diameter, mass):
    """Those of the same grains in other units, each over its own unit."""
    file = load(source)
    dim, power = len(file["vecPeriodic"]), {"hooke": 0, "hertz": 1, "harmonic": -2}[file["strContactLaw"]]
    spring = stiffness * diameter**power
    rate, modulus, state = np.sqrt(spring / mass), spring / diameter ** (dim - 2), file["sFullState"]
    factors = {"vecPos": diameter, "vecDiameter": diameter, "scalBox": diameter, "matFt": spring * diameter}
    factors |= {"K": stiffness, "scalKt": spring, "scalMass": mass, "P_target": 0}
    for values in state, file:
        for name in values:
            values[name] = next(
                (values[name] * by for start, by in factors.items() if name.startswith(start)), values[name]
            )
    scipy.io.savemat("scaled.mat", {name: value for name, value in file.items() if name[0] != "_"})
    dense, sparse = run("modes scaled.mat"), run("modes scaled.mat --lowest 12")
    damped = run(f"modes scaled.mat --damping {0.3 * mass * rate}")["damped"][0]
    density, moduli = run("modes scaled.mat --dos --bins 20")["dos"], run("moduli scaled.mat")
    assert max(dense["residuals"]) < 1e-12
    return {
        "counts": [report[key] for report in (dense, sparse) for key in ("n_zero", "n_negative")],
        "dense": np.divide(dense["omega_squared"], rate**2),
        "sparse": np.divide(sparse["omega_squared"], rate**2),
        "damped": np.sort([damped["re"], damped["im"]]).ravel() / rate,
        "omega": np.divide(density["omega"], rate),
        "density": np.multiply(density["density"], rate),
        "moduli": np.divide(list(moduli["c"].values()), modulus),
    }


@pytest.mark.parametrize("flags", ["", "--law hertz --dim 3", "--law harmonic --friction", "--dim 3 --friction"])
def test_results_do_not_depend_on_units(flags):
    source = run("pack -n 32 --pressure 0.01 --stiffness 1", flags)["file"]
    expected = reduced_results(source, 1, 1, 1)
    for units in itertools.product([1e-9, 1e14], [1e-6, 1e3], [1e-12, 1e3]):
        for name, values in reduced_results(source, *units).items():
            assert values == approx(expected[name], rel=0, abs=1e-9 * abs(np.array(expected[name])).max()), (
                name,
                units,
            )


def test_the_sparse_solver_finds_negative_modes():
    write_table("gas.txt", np.random.default_rng(4).random((400, 2)) * 17, 0.5, [17, 17])
    dense, sparse = run("modes gas.txt"), run("modes gas.txt --lowest 12")
    assert sparse["omega_squared"] == approx(dense["omega_squared"][:12], abs=1e-8) and sparse["n_negative"] == 12


@pytest.mark.parametrize("flags", ["", "--dim 3 --law hertz", "--friction"])
def test_the_density_of_states_matches_the_histogram(flags):
    file = run("pack -n 400 --pressure 3e-3 --mass-by-volume", flags)["file"]
    report = run("modes", file, "--dos --bins 40")
    omega, density, error = (np.array(report["dos"][key]) for key in ("omega", "density", "error"))
    frequencies = np.sqrt(np.maximum(run("modes", file)["omega_squared"], 0))
    zero_modes = report["dos"]["n_zero"]
    exact = np.histogram(frequencies[zero_modes:], 40, (0, omega[0] + omega[-1]))[0] / (2 * omega[0] * len(frequencies))
    misses = (density - exact) / error
    assert abs(misses).max() < 4 and np.sqrt((misses**2).mean()) < 1.3 and error.mean() < 0.1 * exact.mean()
    assert density.sum() * 2 * omega[0] == approx(1 - zero_modes / len(frequencies), abs=1 / len(frequencies))
    if not flags:
        assert report["omega_star"] < 3 and 0 < (frequencies < report["omega_star"]).mean() < 0.05


def test_saved_modes_solve_their_equations():
    file = run("pack -n 30 --pressure 0.01 --friction --mass 2 --mass-by-volume")["file"]
    hessian, mass, damping = matrices(file, "--damping 0.5")
    report = run("modes", file, "--damping 0.5,3 -o modes.mat --matrices m.mtx")
    saved = load("modes.mat")
    modes, values = saved["matModes"], saved["vecOmegaSquared"]
    assert values == approx(scipy.linalg.eigvalsh(hessian, mass), abs=1e-9) and saved["boolPrestress"]
    assert hessian @ modes == approx(mass @ modes * values, abs=1e-9)
    shares = ((np.sqrt(mass) @ modes) ** 2).reshape(-1, 3, len(values)).sum(axis=1)
    assert saved["vecParticipation"] == approx(1 / len(shares) / (shares**2).sum(axis=0))
    for index, factor in enumerate([1, 6]):
        rates, shapes = saved["matDampedEigenValues"][:, index], saved["matDampedModes"][:, :, index]
        assert abs(hessian @ shapes + factor * damping @ shapes * rates + mass @ shapes * rates**2).max() < 1e-8
        assert np.linalg.norm(shapes, axis=0) == approx(1) and report["damped"][index]["im"] == list(rates.imag)
    for name, matrix in ("H", hessian), ("M", mass), ("Gamma", damping):
        assert scipy.io.mmread(f"m_{name}.mtx").toarray() == approx(matrix, abs=1e-13)
    assert octave("load modes.mat; load matrices.mat; disp(issparse(matH) && iscomplex(matDampedModes))") == "1\n"
    run("modes", file, "--lowest 5 --dos -o modes.csv")
    assert np.loadtxt("modes.csv", delimiter=",", skiprows=1)[:, 0] == approx(values[:5], abs=1e-9)
    assert Path("modes_dos.csv").read_text().startswith("omega,density,error,cumulative\n")


def test_pack_adds_missing_modes_to_both_files():
    command = "pack -n 30 --pressure 0.01 --mass 5 --tile 2x1"
    run(command)
    for flag in "", "--unstressed":
        report = run(command, "--eig", flag)
        assert report["skipped"]
        for path in report["file"], *report["other_files"]:
            saved, hessian = load(path), matrices(path, flag)[0]
            assert saved["matEigenValues"] == approx(np.diag(np.linalg.eigvalsh(hessian)), abs=1e-10)
            assert hessian @ saved["matEigenVectors"] == approx(
                saved["matEigenVectors"] @ saved["matEigenValues"], abs=1e-10
            )
            assert saved["boolPrestress"] == (not flag)
    assert "solving" not in run(command, "--eig --unstressed")["stderr"]


def test_a_dense_request_that_cannot_fit_is_refused_at_once():
    centres, box = lattice(2, 100, SPACING)
    write_table("large.txt", centres, 0.5, box)
    for command in "pack -n 9000 --eig", "pack --eig --tile 20x20", "modes large.txt", "modes large.txt --damping 1":
        error = run(command, code=2)["error"]
        assert "--lowest" in error and "--dos" in error
    assert not Path("junkyard").exists()


def test_the_bulk_modulus_is_the_slope_of_the_pressure():
    file = run("pack --pressure 0.05 --law hertz")["file"]
    before, bulk = run("verify", file), run("moduli", file)["bulk"]
    # So little that no contact closes.
    found = recompute(file)
    write_table("squeezed.txt", found.x * (1 - 1e-7), found.radius, found.box * (1 - 1e-7))
    after = run("relax squeezed.txt --law hertz --stiffness 100 --tol 1e-11 -o after.mat")
    # At fixed V in its definition, B is V d²U/dV² less a term in p.
    slope = (after["virial_pressure"] - before["virial_pressure"]) / np.log(
        after["packing_fraction"] / before["packing_fraction"]
    )
    assert bulk == approx(slope - before["virial_pressure"] / 2, rel=3e-3)


@needs_data
def test_the_moduli_of_jax_md():
    for name, expected in json.loads((DATA / "moduli/expected.json").read_text()).items():
        box = ",".join(map(repr, expected["box"]))
        report = run("moduli", DATA / "moduli" / name, f"--box {box} --law harmonic --stiffness 1")
        assert report["n_backbone"] == expected["n_backbone"]
        assert report["c"] == approx(expected["c"], abs=1e-8), name


@needs_data
def test_the_damped_eigenvalues_of_matlab():
    with h5py.File(DATA / "granma/extra_v73_outdata.mat") as file:
        data = file["outData"]
        centres, radii = file[data["positions"][0, 0]][()].T, file[data["radii"][0, 0]][()].ravel()
        write_table("grains.txt", centres, radii, [data["Lx"][0, 0], data["Ly"][0, 0]])
        expected = [file[reference][()].view(complex).ravel() for reference in data["eigenValues"][0]]
    report = run("modes grains.txt --unstressed --grane-walls --damping 1,0.1,0.01")
    for modes, matlab in zip(report["damped"], expected, strict=True):
        distances = abs(np.add(modes["re"], 1j * np.array(modes["im"]))[:, None] - matlab)
        assert distances.shape == (56, 56) and max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 1e-10


def test_masses_and_the_backbone_rule_follow_the_packing():
    file = run("pack -n 40 --dim 3 --friction --pressure 0.01 --mass 4 --mass-by-volume")["file"]
    expected = run("modes", file)["omega_squared"]
    for command in "relax {} -o out.mat", "clean {} -o out.mat", "convert {} out.npz":
        assert run("modes", run(command.format(file))["file"])["omega_squared"] == approx(expected, abs=1e-8)
    assert "1e-30" in run("modes", file, "--mass 1e-320", code=2)["error"]


def test_the_onset_of_the_plateau_falls_with_the_excess_coordination():
    ratios = []
    for pressure in 1e-2, 3e-4:
        report = run(f"pack -n 2500 --pressure {pressure}")
        ratios.append(run("modes --dos", report["file"])["omega_star"] / (report["z_backbone"] - 4))
    assert ratios[1] == approx(ratios[0], rel=0.5)


def test_an_overflowing_matrix_never_reaches_the_solver():
    assert (
        "overflows" in run("modes", run("pack -n 16")["file"], "--damping 1e308 --mass 1e-5 -o m.mat", code=2)["error"]
    )
