"""Langevin and Brownian dynamics, other exponents, and simulations that are saved, on both engines."""

import zipfile
from pathlib import Path

import grainpack
import numpy as np
import pytest
from grainpack import InputError, Packing, Simulation
from pytest import approx
from test_simulation import each_kind, everything, jammed, shaken

# Of `energy.soft_sphere_pair` in JAX-MD 0.2.29, in f64, for α = 2, 2.5, 3, 3.5 and 4.
JAX_MD = {
    2: [32.8605150493294, 19.818409391492835, 12.906347077064982, 8.9027564024765, 6.4218210647078156],
    3: [22.780516778497585, 12.63887765477603, 7.585543732797618, 4.818875293308341, 3.1966430362355176],
}


def sparse_gas(dim, **model):
    """Grains that never meet."""
    sites = np.indices([[40, 12][dim - 2]] * dim).reshape(dim, -1).T
    return Packing(50.0 * sites, 0.5, 50.0 * (sites.max(axis=0) + 1), **model)


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("exponent", [2, 2.5, 3, 3.5, 4])
def test_the_energy_is_that_of_jax_md_and_the_forces_its_slope(backend, dim, exponent):
    side = {2: 5.0, 3: 3.2}[dim]
    centres = side * (np.outer(np.arange(1, 25) ** 2, np.sqrt([2, 3, 5][:dim])) % 1)
    packing = Packing(centres, [0.5, 0.7] * 12, [side] * dim, law="harmonic", exponent=exponent, stiffness=7)
    simulation = Simulation(packing, backend=backend)
    assert simulation.potential_energy == approx(JAX_MD[dim][int(2 * exponent) - 4], rel=1e-6)
    simulation.step(1, time_step=1e-5)
    forces = simulation.velocities / 1e-5
    nudge = 1e-3 * forces / abs(forces).max()
    behind, ahead = (Simulation(packing.replace(positions=centres + sign * nudge)).potential_energy for sign in (-1, 1))
    assert (behind - ahead) / 2 == approx((forces * nudge).sum(), rel=2e-3)


@pytest.mark.parametrize("dim", [2, 3])
def test_free_grains_share_the_heat_and_diffuse(backend, dim):
    """In the units of colloids."""
    gas, heat, drag = sparse_gas(dim), 4e-21, 1e-8
    masses = np.resize([1e-15, 3e-15], len(gas))
    gas = Packing(1e-6 * gas.positions, 5e-7, 1e-6 * gas.box, stiffness=1e-2, masses=masses, friction=0.3)
    simulation, squares = Simulation(gas, backend=backend), []
    for _ in range(12):
        simulation.step(200, time_step=5e-9, temperature=heat, drag=drag)
        turning = masses * 25e-14 * [0.5, 0.4][dim - 2] * (simulation.spins**2).reshape(len(gas), -1).mean(axis=1)
        squares.append([masses * (simulation.velocities**2).mean(axis=1), turning])
    assert np.reshape(squares[2:], (10, 2, -1, 2)).mean(axis=(0, 2)) / heat == approx(np.ones((2, 2)), rel=0.06)
    # Ornstein and Uhlenbeck's, from rest.
    expected = 2 * heat / drag * (simulation.time - 1.5 * masses.mean() / drag)
    assert (simulation.displacements**2).mean() == approx(expected, rel=0.07, abs=0)


@pytest.mark.parametrize("time_step", [2e-3, 5e-4])
def test_brownian_grains_diffuse_and_drift_apart_from_each_other(backend, time_step):
    simulation = Simulation(sparse_gas(3), backend=backend)
    simulation.external_forces = np.tile([0.6, 0, 0], (len(simulation), 1))
    simulation.step(round(1 / time_step), time_step=time_step, temperature=0.2, drag=4, overdamped=True, seed=5)
    moves = simulation.displacements
    assert moves.mean(axis=0) == approx([0.15, 0, 0], abs=0.025)
    assert np.cov(moves.T) == approx(0.1 * np.eye(3), abs=0.01)
    assert (((moves - moves.mean(axis=0)) / moves.std(axis=0)) ** 4).mean() == approx(3, abs=0.25)
    assert abs(np.corrcoef(moves[1:, 0], moves[:-1, 0])[0, 1]) < 0.08


@pytest.mark.parametrize("overdamped", [False, True])
def test_a_crystal_holds_half_the_temperature_in_each_mode(backend, overdamped):
    sites = np.indices([12, 12]).reshape(2, -1).T * [1, np.sqrt(0.75)]
    sites[1::2, 0] += 0.5
    crystal = Packing(0.97 * sites, 0.5, 0.97 * np.array([12, 12 * np.sqrt(0.75)]), stiffness=1)
    simulation = Simulation(crystal, backend=backend)
    cold, energies = simulation.potential_energy, []
    for _ in range(70):
        simulation.step(300 if overdamped else 100, temperature=1e-5, drag=0.5, overdamped=overdamped)
        energies.append(simulation.potential_energy - cold)
    assert np.mean(energies[10:]) == approx(1e-5 * 143, rel=0.06)


@pytest.mark.parametrize("overdamped", [False, True])
def test_noise_depends_on_the_seed_and_not_on_calls_or_threads(backend, overdamped):
    def heated(calls, threads=1, seed=1):
        simulation = Simulation(jammed("rough discs").tile([6, 1]), backend=backend, threads=threads)
        for steps in calls:
            simulation.step(steps, temperature=0.01, drag=3, overdamped=overdamped, seed=seed)
        return everything(simulation)

    assert heated([300]) == heated([1, 98, 201], threads=2) != heated([300], seed=2)


def test_both_engines_draw_the_same_noise():
    simulations = [Simulation(jammed("glass"), backend=backend) for backend in ("cpu", "gpu")]
    for simulation in simulations:
        simulation.step(50, temperature=1e-6, drag=1)
    cpu, gpu = (simulation.velocities for simulation in simulations)
    assert gpu == approx(cpu, abs=1e-3 * abs(cpu).max())


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"temperature": 1}, "drag"),
        ({"overdamped": True}, "drag"),
        ({"temperature": -1, "drag": 1}, "temperature"),
        ({"overdamped": True, "drag": 1, "damping": 1}, "dashpots"),
        ({"overdamped": True, "drag": 1, "time_step": 1}, "unstable"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_thermostat_that_cannot_work_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        Simulation(jammed("discs")).step(1, **options)


@each_kind
def test_a_saved_simulation_goes_on_with_the_same_bits(backend, kind):
    packing = jammed(kind)
    first = shaken(packing, backend)
    first.pinned = np.arange(90) == 7
    first.external_forces = 1e-3 * first.net_forces[::-1] + 1e-9
    rate = np.diag([-1e-6 / first.time_step] + [0] * (packing.positions.shape[1] - 1))
    physics = {"temperature": first.kinetic_energy / 90, "drag": 0.01 * packing.masses.min() / first.time_step}
    first.step(137, strain_rate=rate, **physics)
    before = first.displacements, first.velocities, first.time, first.box
    first.save("state.npz")
    second = Simulation.load("state.npz", backend=backend)
    for earlier, now in zip(before, (second.displacements, second.velocities, second.time, second.box), strict=True):
        assert now == approx(earlier, rel=0, abs=1e-6 * np.abs(earlier).max())
    for simulation in first, second:
        simulation.step(200, strain_rate=rate, **physics)
    assert everything(first) == everything(second) and first.time_step == second.time_step
    assert (grainpack.load("state.npz").radii == packing.radii).all() and second.pinned[7]


def test_the_box_and_its_tilt_can_be_read():
    simulation = Simulation(jammed("discs"))
    simulation.strain([[0, 0.01], [0, 0]])
    assert simulation.box == approx(jammed("discs").box) and simulation.tilt == approx([0.01 * simulation.box[1]])


def test_a_file_that_holds_no_simulation_is_named():
    jammed("discs").save("packing.npz")
    with pytest.raises(InputError, match="no simulation"):
        Simulation.load("packing.npz")
    with pytest.raises(InputError, match=r"\.npz"):
        Simulation(jammed("discs")).save("state.mat")
    Simulation(jammed("discs")).save("state.npz")
    with zipfile.ZipFile("state.npz") as whole, zipfile.ZipFile("cut.npz", "w") as cut:
        for name in set(whole.namelist()) - {"simulation_start.npy"}:
            cut.writestr(name, whole.read(name))
    with pytest.raises(InputError, match="damaged"):
        Simulation.load("cut.npz")


@pytest.mark.parametrize("file", sorted(Path(__file__).parents[1].glob("formats/*/simulation/state.npz")))
def test_a_stored_simulation_opens_whole(backend, file):
    simulation = Simulation.load(file, backend=backend)
    assert (simulation.time, simulation.time_step) == approx((0.2, 0.002))
    assert simulation.tilt == approx([0.01 * simulation.box[1]], rel=1e-6)
    assert simulation.pinned.nonzero()[0].tolist() == [3] and (simulation.external_forces == [0.01, 0]).all()
    assert simulation.displacements.any() and simulation.spins.any() and len(simulation.packing().springs.pairs)
    assert simulation.velocities == approx(np.load(file)["peculiar_velocities"], abs=1e-6)
