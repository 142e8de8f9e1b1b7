"""Grains on an engine, for protocols that no command has."""

from dataclasses import dataclass
from typing import Any, Literal, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _convert, _native
from ._convert import Floats, Path
from ._errors import InputError
from ._packing import Packing, grains_of
from ._plain import Result
from ._runs import Watcher, _Listener
from ._settings import Backend


@dataclass(frozen=True)
class Balanced(Result):
    """What `Simulation.relax` has certified.

    `residual` is the largest net force, or torque over the radius, on a free grain. It is a share of the mean contact
    force, or of the mean external force if that is more. `unjammed` is whether the grains have come apart.
    """

    steps: int
    residual: float
    tolerance: float
    unjammed: bool = False


class Simulation:
    """A state that stays on an engine, and that you step, strain and balance. Its units are the packing's.

    Arrays are read-only copies: to change one, assign a new one. Reading changes nothing, and neither does a call that
    is refused.
    """

    __slots__ = ("_running", "_shape", "_backend")

    def __init__(
        self, packing: Packing, *, backend: Backend = "auto", adapter: str | None = None, threads: int | None = None
    ) -> None:
        options = _convert.settings(backend=backend, adapter=adapter, threads=threads)
        self._running = _native.Running(grains_of(packing), options)
        self._shape = (len(packing), packing.dim)
        self._backend, doubts = self._running.describe()
        _convert.warn(doubts)

    @classmethod
    def load(
        cls, path: Path, *, backend: Backend = "auto", adapter: str | None = None, threads: int | None = None
    ) -> "Simulation":
        """Opens what `save` has written, on any engine."""
        simulation = cls.__new__(cls)
        options = _convert.settings(backend=backend, adapter=adapter, threads=threads)
        simulation._running, grains, dim = _native.Running.load(_convert.path("path", path), options)
        simulation._shape = (grains, dim)
        simulation._backend, doubts = simulation._running.describe()
        _convert.warn(doubts)
        return simulation

    def save(self, path: Path) -> None:
        """Saves the whole state as .npz. It then goes on from that file, with the bits of one that loads it."""
        self._running.save(_convert.path("path", path))

    def __len__(self) -> int:
        return self._shape[0]

    def __repr__(self) -> str:
        return f"<Simulation of {len(self)} grains in {self._shape[1]}D on the {self.backend.upper()}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a Simulation cannot be copied or pickled; save and load it, or make another from its packing()"
        )

    def _array(self, name: str) -> NDArray[Any]:
        array: NDArray[Any] = self._running.read(name)[name]
        array.flags.writeable = False
        return array

    def _matrix(self, name: str, matrix: ArrayLike) -> list[list[float]]:
        dim, padded = self._shape[1], np.zeros((3, 3))
        padded[:dim, :dim] = _convert.shaped(name, matrix, (dim, dim))
        return list(padded.tolist())

    @property
    def backend(self) -> str:
        """The engine that was chosen."""
        return self._backend

    @property
    def positions(self) -> Floats:
        """N by d, wrapped into the box."""
        return self._array("positions")

    @positions.setter
    def positions(self, positions: ArrayLike) -> None:
        self._running.set_vectors("positions", _convert.shaped("positions", positions, self._shape))

    @property
    def displacements(self) -> Floats:
        """N by d and unwrapped, since the start or since `positions` was set. The affine move of a strain counts."""
        return self._array("displacements")

    @property
    def radii(self) -> Floats:
        """N values. Masses that go by volume follow them."""
        return self._array("radii")

    @radii.setter
    def radii(self, radii: ArrayLike) -> None:
        self._running.set_radii(_convert.shaped("radii", radii, self._shape[:1]))

    @property
    def velocities(self) -> Floats:
        """N by d, at the whole step and to float32 precision. Under a strain rate, those beyond the affine flow."""
        return self._array("velocities")

    @velocities.setter
    def velocities(self, velocities: ArrayLike) -> None:
        self._running.set_vectors("velocities", _convert.shaped("velocities", velocities, self._shape))

    @property
    def spins(self) -> Floats:
        """Angular velocities: N values in 2D, and N by 3 in 3D. Only frictional grains turn."""
        return self._array("spins")

    @spins.setter
    def spins(self, spins: ArrayLike) -> None:
        if self._shape[1] == 3:
            vectors = _convert.shaped("spins", spins, self._shape)
        else:
            vectors = np.column_stack([np.zeros(self._shape), _convert.shaped("spins", spins, self._shape[:1])])
        self._running.set_vectors("spins", vectors)

    @property
    def pinned(self) -> NDArray[np.bool_]:
        """A mask of the grains that no force moves. They keep their velocity under `step`, and follow a strain."""
        return self._array("pinned")

    @pinned.setter
    def pinned(self, pinned: ArrayLike | None) -> None:
        mask = np.zeros(len(self), bool) if pinned is None else pinned
        self._running.set_pinned(_convert.shaped("pinned", mask, self._shape[:1], kinds="b") > 0)

    @property
    def external_forces(self) -> Floats:
        """N by d. They act until they are set again; None takes them off."""
        return self._array("external_forces")

    @external_forces.setter
    def external_forces(self, forces: ArrayLike | None) -> None:
        given = np.zeros(self._shape) if forces is None else forces
        self._running.set_vectors("external_forces", _convert.shaped("external_forces", given, self._shape))

    @property
    def net_forces(self) -> Floats:
        """N by d, in float64: contacts, walls and external forces, but no damping, on pinned grains too."""
        return self._array("net_forces")

    @property
    def wall_forces(self) -> Floats:
        """d by 2: how hard the grains press on the wall at 0 and on the wall at L, for each axis."""
        return self._array("wall_forces")

    @property
    def stress(self) -> Floats:
        """d by d, as `grainpack.stress` gives it."""
        return self._array("stress")

    @property
    def whole_stress(self) -> Floats:
        """That of a flow, which also counts the dashpots of the last step and the momentum that the grains carry."""
        return self._array("whole_stress")

    @property
    def granular_temperature(self) -> float:
        """The mean square of a component of the velocity beyond the affine flow, weighted by mass."""
        return float(self._running.read("granular_temperature")["granular_temperature"])

    @property
    def potential_energy(self) -> float:
        """Of the normal forces, the walls and the tangential springs. The external forces have no part in it."""
        return float(self._running.read("potential_energy")["potential_energy"])

    @property
    def kinetic_energy(self) -> float:
        """Of the free grains, with their rotation."""
        return float(self._running.read("kinetic_energy")["kinetic_energy"])

    @property
    def time(self) -> float:
        """The time that `step` has covered."""
        return float(self._running.read("time")["time"])

    @property
    def time_step(self) -> float:
        """That of the last step, or before any, the default."""
        return float(self._running.read("time_step")["time_step"])

    @property
    def box(self) -> Floats:
        """The d sides."""
        return self._array("box")

    @property
    def tilt(self) -> Floats:
        """xy, and in 3D also xz and yz, as lengths."""
        return self._array("tilt")

    def packing(self) -> Packing:
        """The present state, springs included. It has no velocities, pins or external forces."""
        return Packing._of(self._running.read("packing")["packing"])

    def step(
        self,
        steps: int = 1,
        *,
        time_step: float | None = None,
        drag: float = 0.0,
        damping: float = 0.0,
        damping_tangential: float | None = None,
        strain_rate: ArrayLike | None = None,
        hold: Literal["pressure", "lateral"] | None = None,
        temperature: float = 0.0,
        overdamped: bool = False,
        seed: int = 0,
    ) -> None:
        """Takes steps of velocity Verlet. By default the time step is a tenth of the longest stable one.

        `drag` is b in the force −b v, and `damping` each contact's dashpot; both are a mass per time. The dashpot also
        resists slip, as in `waves`, unless `damping_tangential` is 0. `strain_rate` is the rate of a `strain`.
        With it, `hold` moves the free sides so that the whole stress stays what it was at the first such step.
        `temperature`, with k_B = 1, adds the random forces that balance the drag, and `overdamped` drops the inertia.
        Those forces depend on `seed`, the grain and the count of steps alone.
        """
        # The usual types pass unchecked, since a call of one step must cost little.
        if type(steps) is not int or not 0 <= steps < 2**32:
            steps = _convert.count("steps", steps)
        if not (type(drag) is type(damping) is float and (time_step is None or type(time_step) is float)):
            drag, damping = _convert.number("drag", drag), _convert.number("damping", damping)
            time_step = _convert.optional_number("time_step", time_step)
        if damping_tangential is not None:
            damping_tangential = _convert.number("damping_tangential", damping_tangential)
        rate = None if strain_rate is None else self._matrix("strain_rate", strain_rate)
        if not (type(temperature) is float and type(overdamped) is bool and type(seed) is int and 0 <= seed < 2**32):
            temperature, overdamped = (
                _convert.number("temperature", temperature),
                _convert.flag("overdamped", overdamped),
            )
            seed = _convert.count("seed", seed)
        held = None if hold is None else str(hold)
        self._running.step(
            steps, time_step, drag, damping, damping_tangential, rate, held, (temperature, overdamped, seed)
        )

    def strain(self, matrix: ArrayLike) -> None:
        """Moves the box and every grain by x → x + ε x, which loads the springs. ε is d by d, and upper triangular."""
        self._running.strain(self._matrix("the strain", matrix))

    def relax(
        self,
        *,
        pressure: float | None = None,
        virial_pressure: float | None = None,
        tol: float | None = None,
        max_steps: int | None = None,
        progress: Watcher = True,
    ) -> Balanced:
        """Stops the free grains and moves them to a balance that is certified in float64, external forces included.

        The box stays, unless there is a pressure to reach. After a failure or Ctrl-C, another call goes on.
        """
        if pressure is not None and virial_pressure is not None:
            raise InputError("both pressure and virial_pressure are set; give one")
        names = "pressure", "virial_pressure", "tol"
        aims = list(map(_convert.optional_number, names, (pressure, virial_pressure, tol)))
        most = None if max_steps is None else _convert.count("max_steps", max_steps)
        with _Listener(progress) as listener:
            return Balanced(*self._running.relax(aims, most, listener))
