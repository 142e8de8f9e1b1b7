"""`Simulation` on both engines, against closed forms, conservation laws and the commands' own calls."""

import copy
import json
import os
import signal
import threading
from functools import cache

import grainpack
import numpy as np
import pytest
from grainpack import InputError, NotConvergedError, Packing, Simulation
from pytest import approx

GLASS = {"youngs_modulus": 70e9, "poisson_ratio": 0.22, "density": 2500, "diameter": 1e-3, "virial_pressure": 1e7}
KINDS = {
    "discs": {"pressure": 0.01},
    "rough discs": {"pressure": 0.02, "friction": 0.4, "walls": "y", "mass_by_volume": True},
    "spheres": {"dim": 3, "pressure": 0.01, "law": "harmonic", "walls": "x", "mass": 3},
    "glass": {"dim": 3, "friction": 0.3, **GLASS},
}
each_kind = pytest.mark.parametrize("kind", KINDS)
ARRAYS = "positions", "displacements", "radii", "velocities", "spins", "pinned", "external_forces", "net_forces"
SUMS = "stress", "wall_forces", "potential_energy", "kinetic_energy", "time"


@cache
def jammed(kind):
    return grainpack.pack(90, seed=3, **KINDS[kind])


def everything(simulation):
    return {name: np.asarray(getattr(simulation, name)).tobytes() for name in ARRAYS + SUMS}


def shaken(packing, backend, share=1.0):
    """With about this share of its elastic energy in motion."""
    simulation, random = Simulation(packing, backend=backend), np.random.default_rng(1)
    speed = np.sqrt(share * simulation.potential_energy / packing.masses.sum())
    simulation.velocities = speed * random.normal(size=packing.positions.shape)
    if packing.friction:
        simulation.spins = speed / packing.radii.mean() * random.normal(size=simulation.spins.shape)
    return simulation


def pair(backend, dim=2, gap=0.1, **model):
    centres = np.array([[4, 5, 5], [5 + gap, 5, 5]])[:, :dim]
    return Simulation(Packing(centres, 0.5, [10] * dim, **model), backend=backend)


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("damping", [0, 2])
def test_a_collision(backend, dim, damping):
    simulation, reduced_mass = pair(backend, dim, stiffness=100, masses=[1, 3]), 0.75
    simulation.velocities = np.outer([1, 0], np.eye(dim)[0])
    decay = damping / 2 / reduced_mass
    omega = np.sqrt(100 / reduced_mass - decay**2)
    simulation.step(2000, time_step=1e-4, damping=damping)
    overlap = 1 - np.ptp(simulation.positions[:, 0])
    assert simulation.time == 0.2 and overlap == approx(np.exp(-0.1 * decay) * np.sin(0.1 * omega) / omega, rel=1e-3)
    assert simulation.potential_energy == approx(50 * overlap**2, rel=1e-5)
    simulation.step(4000, time_step=1e-4, damping=damping)
    restitution = np.exp(-np.pi * decay / omega)
    assert simulation.velocities[:, 0] == approx([(1 - 3 * restitution) / 4, (1 + restitution) / 4], abs=3e-4)


def test_a_glancing_collision_turns_rough_discs(backend):
    simulation = pair(backend, gap=0, stiffness=1e6, friction=0.1)
    simulation.velocities = [[0.1, 0.2], [0, 0]]
    simulation.step(600, time_step=1e-5)
    # They slide throughout, so the tangential impulse is μ times the normal one.
    assert simulation.velocities == approx(np.array([[0, 0.19], [0.1, 0.01]]), abs=5e-4)
    assert simulation.spins == approx([-0.04, -0.04], rel=0.01)


def test_velocities_are_those_of_whole_steps(backend):
    simulation = pair(backend, gap=3, mass=2)
    simulation.external_forces = [[0, -4], [0, 0]]
    simulation.velocities = [[0, 1], [0.5, 0]]
    for steps, time_step in (1, 0.01), (7, 0.003), (300, 0.02):
        simulation.step(steps, time_step=time_step)
        time = simulation.time
        assert simulation.velocities[0, 1] == approx(1 - 2 * time, rel=1e-5)
        assert simulation.displacements[:, ::-1].diagonal() == approx([time - time**2, time / 2], rel=1e-5)
        assert simulation.kinetic_energy == approx((1 - 2 * time) ** 2 + 0.25, rel=1e-4)
    assert simulation.displacements[0, 1] < -30 and 0 <= simulation.positions[0, 1] < 10


def test_drag_and_a_pinned_grain(backend):
    simulation = pair(backend, gap=3, mass=2)
    simulation.velocities, simulation.pinned = [[0, 1], [0, 1]], [False, True]
    simulation.external_forces = [[0, 0], [5, 0]]
    simulation.step(2000, time_step=1e-3, drag=0.5)
    assert simulation.velocities == approx(np.array([[0, np.exp(-0.5)], [0, 1]]), abs=2e-4)
    assert simulation.kinetic_energy == approx(np.exp(-1), rel=1e-3)


@pytest.mark.parametrize("friction", [0, 0.5])
@pytest.mark.parametrize("law", ["hooke", "hertz"])
def test_a_chain_under_its_own_weight(backend, law, friction):
    count, weight = 12, 0.01
    column = np.column_stack([np.full(count, 2), 0.6 + 1.05 * np.arange(count)])
    simulation = Simulation(Packing(column, 0.5, [4, 20], walls="y", law=law, friction=friction), backend=backend)
    simulation.external_forces = np.tile([0, -weight], (count, 1))
    balanced, tolerance = simulation.relax(), 1e-5 if friction else 1e-8
    loads, reduced_radii = weight * np.arange(count, 0, -1), np.r_[0.5, np.full(count - 1, 0.25)]
    overlaps = loads / 100 if law == "hooke" else (0.75 * loads / 100 / np.sqrt(reduced_radii)) ** (2 / 3)
    sinking = np.arange(count) + 0.5 - simulation.positions[:, 1]
    assert sinking == approx(np.cumsum(overlaps), rel=20 * tolerance) and balanced.tolerance == tolerance
    assert simulation.wall_forces == approx(np.array([[0, 0], [count * weight, 0]]), rel=1e-4)
    assert abs(simulation.net_forces).max() == approx(balanced.residual * loads[1:].mean(), rel=1e-3, abs=1e-16)
    assert simulation.time == simulation.kinetic_energy == 0 and simulation.packing().tolerance is None


@each_kind
def test_sums_are_those_of_the_contacts(backend, kind):
    simulation = shaken(jammed(kind), backend)
    simulation.step(37)
    packing = simulation.packing()
    contacts, stress = grainpack.contacts(packing), grainpack.stress(packing)
    assert simulation.stress == approx(stress, abs=1e-5 * stress.max())
    inertia = packing.masses * packing.radii**2 * (0.5 if packing.dim == 2 else 0.4)
    turning = inertia @ (simulation.spins.reshape(90, -1) ** 2).sum(axis=1)
    assert 2 * simulation.kinetic_energy == approx(
        packing.masses @ (simulation.velocities**2).sum(axis=1) + turning, rel=1e-5
    )
    pressed = simulation.wall_forces
    assert simulation.net_forces.sum(axis=0) == approx(
        pressed[:, 0] - pressed[:, 1], abs=1e-4 * contacts.normal_forces.max()
    )
    if not packing.walls:
        power = 1.5 if packing.law == "hertz" else 1
        stiffness = (packing.kt_ratio or 1) * power * contacts.normal_forces / contacts.overlaps
        stored = (contacts.tangential_forces**2).sum(axis=1) / 2 / stiffness
        assert simulation.potential_energy == approx(
            contacts.normal_forces @ contacts.overlaps / (power + 1) + stored.sum(), rel=1e-5
        )


@pytest.mark.parametrize("kind", ["discs", "spheres"])
def test_energy_and_momentum_are_conserved(backend, kind):
    packing = jammed(kind)
    simulation = shaken(packing, backend, share=100)
    energy, momentum = simulation.potential_energy + simulation.kinetic_energy, packing.masses @ simulation.velocities
    scale = packing.masses @ abs(simulation.velocities[:, 1])
    other = Simulation(packing)
    other.step(1)
    # A contact that opens or closes within a step leaves an error of the second order in it.
    for time_step, band in (other.time / 5, 3e-4), (None, 1e-2):
        simulation.step(5500, time_step=time_step)
        assert simulation.potential_energy + simulation.kinetic_energy == approx(energy, rel=band)
        assert packing.masses @ simulation.velocities[:, 1] == approx(momentum[1], abs=1e-5 * scale)
    assert abs(simulation.displacements).max() > 1


@each_kind
def test_split_steps_and_reading_change_no_bit(backend, kind):
    whole, split = (shaken(jammed(kind), backend, share=30) for _ in range(2))
    parts = [1, 98, 1, 1, 0, 333, 566, 1, 9999, 1, 150] if kind == "discs" else [1, 98, 1, 1, 0, 333]
    physics = {"damping": 0.01} if kind == "spheres" else {}
    whole.step(sum(parts), **physics)
    for steps in parts:
        split.step(steps, **physics)
        everything(split), split.packing()
    assert everything(split) == everything(whole)


def test_displacements_are_unwrapped_under_shear(backend):
    simulation = Simulation(Packing([[1, 1]], 0.5, [2, 30]), backend=backend)
    simulation.velocities = [[1, 0.5]]
    simulation.step(7000, time_step=0.01, strain_rate=[[0, 0.05], [0, 0]])
    # It keeps the velocity of the flow at its first height, beside its own.
    assert simulation.displacements[0, 0] == approx(70 * (1 + 0.05), rel=1e-3)
    assert simulation.displacements[0, 1] == approx(35)
    before = simulation.displacements[0] + 1
    simulation.strain([[0.1, 0.4], [0, -0.2]])
    assert simulation.displacements[0] + 1 == approx([[1.1, 0.4], [0, 0.8]] @ before)
    assert simulation.packing().box == approx([2.2, 24]) and simulation.velocities[0] == approx([-0.75, 0.5], rel=1e-3)


@pytest.mark.parametrize(("flags", "band"), [({}, 1e-5), ({"friction": 0.4}, 5e-3)])
def test_a_shear_by_hand_is_that_of_deform(backend, flags, band):
    packing = grainpack.pack(90, pressure=0.02, shear_stabilized=True, **flags)
    table, simulation = grainpack.deform(packing, shear=2e-3, step=2e-4).table, Simulation(packing, backend=backend)
    for expected in table["stress_xy"][1:]:
        simulation.strain([[0, 2e-4], [0, 0]])
        simulation.relax()
        assert simulation.stress[0, 1] == approx(expected, abs=band * packing.summary.virial_pressure)
    assert grainpack.verify(simulation.packing()).converged and np.ptp(table["stress_xy"]) > 0.01


@each_kind
def test_relax_under_pins_and_forces(backend, kind):
    packing = jammed(kind)
    simulation, force = shaken(packing, backend, share=1e-3), grainpack.contacts(packing).normal_forces.mean()
    pinned, velocities = packing.positions[:, 1] < packing.radii.max(), simulation.velocities
    simulation.pinned = pinned
    simulation.external_forces = np.outer(grainpack.clean_rats(packing).keep, np.eye(packing.dim)[1]) * -0.02 * force
    balanced = simulation.relax()
    assert 0 < abs(simulation.net_forces[~pinned]).max() < 1.5 * balanced.tolerance * force
    assert abs(simulation.net_forces[pinned]).max() > 0.01 * force and balanced.steps > 0
    assert simulation.positions[pinned] == approx(packing.positions[pinned], rel=1e-13, abs=0)
    assert (simulation.velocities == velocities * pinned[:, None]).all()
    simulation.pinned = simulation.external_forces = None
    target = 2 * packing.summary.virial_pressure
    simulation.relax(virial_pressure=target)
    result = simulation.packing()
    assert grainpack.verify(result).converged and result.target == {"virial_pressure": target}
    assert simulation.relax(virial_pressure=target).steps == 0


@pytest.mark.parametrize("model", [{}, {"law": "hertz"}, {"friction": 0.3}])
def test_a_loose_state_comes_apart_and_jams(backend, model):
    gas = Packing(np.random.default_rng(2).random((60, 2)) * 10, [0.5, 0.7] * 30, [10, 10], **model)
    simulation = Simulation(gas, backend=backend)
    simulation.relax()
    assert grainpack.contacts(simulation.packing()).overlaps.max(initial=0) < 1e-8
    simulation.radii = simulation.radii * 1.02
    simulation.relax(pressure=0.02)
    assert simulation.packing().summary.pressure == approx(0.02, rel=0.01)


def test_a_failure_or_ctrl_c_leaves_the_state(backend):
    packing = jammed("discs")
    simulation = Simulation(packing.replace(positions=packing.positions.round(1)), backend=backend)
    energy = simulation.potential_energy
    with pytest.raises(NotConvergedError, match="max_steps") as failure:
        simulation.relax(max_steps=20)
    assert failure.value.steps == 20 and failure.value.residual > 1e-3 and simulation.potential_energy < energy
    with pytest.raises(KeyboardInterrupt):
        simulation.relax(progress=lambda _: signal.raise_signal(signal.SIGINT))
    assert json.loads(json.dumps(simulation.relax().to_dict()))["residual"] < 1e-8
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        simulation.step(10**9)
    assert simulation.time > 0 and grainpack.verify(simulation.packing(), tol=1e-6).converged


def test_a_motion_that_outruns_its_step_says_so(backend):
    simulation = pair(backend, gap=3)
    simulation.external_forces = [[0, 1e4], [0, 0]]
    with pytest.raises(NotConvergedError, match="unstable.*time_step"):
        simulation.step(1000, time_step=1e-3)
    assert 0 < simulation.time < 1 and simulation.displacements[0, 1] == approx(5e3 * simulation.time**2, rel=1e-4)


def test_a_driven_channel_agrees_with_waves(backend):
    channel = grainpack.clean_rats(grainpack.pack(48, pressure=0.1)).packing.tile([24, 1])
    omega, damping, pieces, cycles = 3.0, 15.0, 20, 8
    x, simulation = channel.positions[:, 0], Simulation(channel, backend=backend)
    driven, duration = x < channel.radii, 2 * np.pi / omega / pieces
    simulation.pinned = driven | (x > channel.box[0] - channel.radii)
    phases, field = 2 * np.pi * np.arange(pieces * cycles + 1) / pieces, 0
    path = 1e-6 * np.sin(phases) * np.minimum(3 * phases / phases[-1], 1)
    for piece, rise in enumerate(np.diff(path), 1):
        velocities = simulation.velocities.copy()
        velocities[driven, 0] = rise / duration
        simulation.velocities = velocities
        simulation.step(40, time_step=duration / 40, damping=damping, damping_tangential=damping)
        if piece > pieces * (cycles - 1):
            field = field + simulation.displacements[:, 0] * np.exp(-1j * phases[piece])
    slabs = [x // 1.2 == slab for slab in range(2, 50)]
    means, middles = (np.array([values[slab].mean() for slab in slabs]) for values in (field, x))
    slopes = np.polyfit(middles, np.column_stack([np.log(abs(means)), np.unwrap(np.angle(means))]), 1)[0]
    expected = grainpack.waves(channel, omega, damping)
    assert -slopes == approx([expected.attenuation[0], expected.wavenumber[0]], rel=0.03)


def assign(name, value):
    return lambda simulation: setattr(simulation, name, value)


def with_first(value, shape=(90, 2), rest=0.0):
    array = np.full(shape, rest)
    array.flat[0] = value
    return array


def test_every_bad_request_is_named_and_changes_nothing(backend):
    troubled, calm = (shaken(jammed("rough discs"), backend) for _ in range(2))
    troubled.step(5), calm.step(5)
    vectors = "positions", "velocities", "external_forces"
    unusable = (
        np.zeros((89, 2)),
        np.zeros((90, 3)),
        np.zeros(90),
        1.0,
        "fast",
        [[1, 2], [3]],
        np.zeros((90, 2), complex),
    )
    requests = [(assign(name, value), name) for name in vectors for value in unusable]
    requests += [(assign(name, with_first(value)), name) for name in vectors for value in (np.nan, -np.inf)]
    requests += [(assign("radii", with_first(value, 90, 0.5)), "radii") for value in (np.nan, 0, -1, 1e3)]
    requests += [(assign("spins", value), "spins") for value in (with_first(np.nan, 90), np.zeros((90, 2)), None)]
    requests += [(assign("pinned", value), "pinned") for value in (np.arange(90), np.zeros(90), [True], True)]
    requests += [
        (assign("radii", np.ones(3)), "radii"),
        (assign("positions", np.ones((90, 2))), "positions"),
        (assign("positions", calm.positions + [0, 1e3]), "positions.*walls"),
        (assign("velocities", with_first(1e300)), "velocities.*unit"),
        (lambda it: it.step(-1), "steps"),
        (lambda it: it.step(1.5), "steps"),
        (lambda it: it.step(1, time_step=0), "time_step"),
        (lambda it: it.step(1, time_step="short"), "time_step"),
        (lambda it: it.step(1, time_step=1), "time_step.*unstable"),
        (lambda it: it.step(1, time_step=0.01, damping=1e3), "unstable"),
        (lambda it: it.step(1, drag=-1), "drag"),
        (lambda it: it.step(1, damping_tangential=np.nan), "damping_tangential"),
        (lambda it: it.step(10**6, strain_rate=-0.01 * np.eye(2)), "strain_rate.*thin"),
        (lambda it: it.strain(0.01), "strain has shape"),
        (lambda it: it.strain(np.eye(2)), "identity"),
        (lambda it: it.strain([[0, 0], [0.01, 0]]), "below the diagonal"),
        (lambda it: it.strain([[0, 0.01], [0, 0]]), "walls"),
        (lambda it: it.strain([[np.inf, 0], [0, 0]]), "finite"),
        (lambda it: it.relax(pressure=-1), "pressure"),
        (lambda it: it.relax(pressure=0.1, virial_pressure=1), "both"),
        (lambda it: it.relax(tol=2), "tol"),
    ]
    for request, cause in requests:
        with pytest.raises(InputError, match=cause):
            request(troubled)
    with pytest.raises(AttributeError):
        troubled.velocity = 0
    with pytest.raises(ValueError, match="read-only"):
        troubled.pinned[0] = True
    troubled.step(50), calm.step(50)
    assert everything(troubled) == everything(calm)


def test_what_cannot_act_is_refused():
    simulation = Simulation(jammed("discs"))
    with pytest.raises(InputError, match="frictionless"):
        simulation.spins = np.ones(90)
    simulation.external_forces = with_first(1)
    with pytest.raises(InputError, match="nothing holds"):
        simulation.relax()
    with pytest.raises(TypeError, match="copied"):
        copy.copy(simulation)
    lone = Simulation(Packing([[1, 1]], 0.5, [3, 3]))
    with pytest.raises(NotConvergedError, match="more grains"):
        lone.relax(pressure=0.01)
    assert lone.packing().box.tolist() == [3, 3]


def test_glass_beads_fall_under_real_gravity(backend):
    glass = {"youngs_modulus": 70e9, "poisson_ratio": 0.2, "density": 2500, "friction": 0.3}
    beads = Packing([[2e-3, 2e-3, 1.5e-3], [2e-3, 2e-3, 4e-3]], 5e-4, [4e-3, 4e-3, 2e-2], walls="z", **glass)
    simulation = Simulation(beads, backend=backend)
    simulation.external_forces = np.outer(beads.masses, [0, 0, -9.81])
    simulation.relax(max_steps=200_000)
    assert simulation.wall_forces[2, 0] == approx(9.81 * beads.masses.sum(), rel=1e-4)


def test_springs_beyond_a_lower_friction_slip_and_a_fixed_side_stays(backend):
    packing = jammed("rough discs").replace(friction=0.1, fixed_axes=[True, False])
    with pytest.warns(grainpack.GrainpackWarning, match="slipped"):
        simulation = Simulation(packing, backend=backend)
    assert simulation.stress == approx(grainpack.stress(simulation.packing()), abs=1e-5)
    simulation.relax(pressure=0.03)
    assert simulation.packing().box[0] == packing.box[0] and simulation.packing().box[1] < packing.box[1]


def test_without_friction_the_dashpot_lets_grains_slip():
    packing = grainpack.Packing([[1, 1], [1.9, 1]], [0.5, 0.5], box=[9, 9], stiffness=1e-6)
    for options, slips in ({}, True), ({"damping_tangential": 5}, False):
        simulation = grainpack.Simulation(packing)
        simulation.velocities = [[0, 1e-4], [0, -1e-4]]
        simulation.step(100, time_step=0.01, damping=5, **options)
        assert (simulation.velocities[0, 1] > 0.99e-4) == slips


def test_frictional_grains_that_come_apart_say_so():
    simulation = grainpack.Simulation(grainpack.pack(30, pressure=1e-3, law="hertz", friction=0.4))
    simulation.strain([[0.01, 0.02], [0, 0.01]])
    box = simulation.packing().box
    assert simulation.relax(max_steps=50_000).unjammed
    assert simulation.packing().box == pytest.approx(box, rel=1e-14) and simulation.potential_energy == 0


def test_a_held_flow_keeps_its_whole_stress(backend):
    packing = grainpack.pack(100, stiffness=1e4, virial_pressure=1, friction=0.4, restitution=0.5)
    simulation = grainpack.Simulation(packing, backend=backend)
    pressures = []
    for _ in range(300):
        simulation.step(40, time_step=1.5e-3, strain_rate=[[0, 0.15], [0, 0]], hold="pressure")
        pressures.append(np.trace(simulation.whole_stress) / 2)
    assert np.mean(pressures[100:]) == approx(1, rel=0.25) and simulation.granular_temperature > 0
    assert simulation.packing().box.prod() > 1.01 * packing.box.prod()
