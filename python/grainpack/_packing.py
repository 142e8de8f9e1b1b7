"""A packing, and its way to and from files and pictures."""

import json
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _convert, _native
from ._convert import Floats, Integers, Path
from ._errors import InputError
from ._pictures import Picture, PictureOptions, draw
from ._plain import Result, plain
from ._springs import Springs, WallSprings, with_springs

if TYPE_CHECKING:
    from typing_extensions import Unpack

Law = Literal["hooke", "hertz", "harmonic"]
_MODEL = {"law", "stiffness", "kt_ratio", "mindlin"}
_COEFFICIENTS = {"friction", "rolling_friction", "twisting_friction", "restitution"}
_CONTACT = {*_COEFFICIENTS, "rolling_ratio", "twisting_ratio", "wall_friction", "materials", "pairs"}
_HISTORY = {"springs", "torques", "wall_springs"}
_MASS = {"mass", "mass_by_volume", "masses"}


@dataclass(frozen=True)
class Summary(Result):
    """Pressure and balance, recomputed in float64. The residuals are shares of the mean contact force."""

    n: int
    n_backbone: int
    pressure: float
    virial_pressure: float
    packing_fraction: float
    z_backbone: float
    force_residual: float | None
    torque_residual: float | None


@dataclass(frozen=True)
class Grading(Result):
    """The diameters that 10%, 50% and 60% of the grains' volume do not exceed, and the pores."""

    d10: float
    d50: float
    d60: float
    porosity: float
    void_ratio: float


@dataclass(frozen=True)
class Run(Result):
    """How `pack` or `relax` went."""

    file: str | None
    other_files: list[str]
    skipped: bool
    backend: str
    steps: int
    resumed_from_step: int
    adapter: str | None = None
    compaction_friction: float | None = None


class Packing:
    """Grains in a box, with the model of their contacts. It never changes, and its arrays are read-only.

    `positions` is N by d, `radii` has N values or one for all, and `box` has d sides. `walls` names axes, such as "x".
    `tilt` is xy, and in 3D also xz and yz, as lengths. `masses` gives each grain its own.
    `springs` is (pairs, forces), the tangential forces of a frictional packing. `fixed_axes` has a flag for each side
    that keeps its length when the others are brought to a pressure.
    `torques` has a row of three for each spring, against rolling and twisting. With `materials`, `types` has the place
    of each grain's in that list, from 1.
    The other arguments mean what they do in `pack` with a list of diameters.

    `target` is the pressure that it was landed on, as a keyword of `relax`, and `tolerance` the residual that it met.
    `mass` is None among grains with their own, and with `mass_by_volume` that of a grain of diameter 1.
    `tangential_stiffness` is Kt, or None under Mindlin's law.
    After `load`, `reading` has each thing that was assumed, with its `value` and where that is `from`.
    """

    positions: Floats
    radii: Floats
    box: Floats
    periodic: tuple[bool, ...]
    law: Law
    stiffness: float
    friction: float
    run: Run | None
    masses: Floats
    tilt: Floats
    unjammed: bool
    reading: dict[str, dict[str, Any]] | None = None
    _grains: _native.Grains
    walls: str | None
    kt_ratio: float | None
    tangential_stiffness: float | None
    mindlin: bool
    mass: float | None
    mass_by_volume: bool
    target: dict[str, float] | None
    tolerance: float | None
    fixed_axes: tuple[bool, ...]
    independent_sides: bool
    shear_stabilized: bool
    min_contacts: int | None
    rolling_friction: float
    twisting_friction: float
    rolling_ratio: float
    twisting_ratio: float
    wall_friction: float
    restitution: float
    exponent: float | None
    tube_diameter: float | None
    gravity: float
    bed_height: float | None
    types: Integers | None
    materials: list[dict[str, Any]]
    pairs: list[dict[str, Any]]

    def __init__(
        self,
        positions: ArrayLike,
        radii: ArrayLike,
        box: ArrayLike,
        *,
        walls: str | None = None,
        law: Law | None = None,
        stiffness: float | None = None,
        friction: float = 0.0,
        kt_ratio: float | None = None,
        mindlin: bool = False,
        mass: float | None = None,
        mass_by_volume: bool = False,
        masses: ArrayLike | None = None,
        density: float | None = None,
        youngs_modulus: float | None = None,
        poisson_ratio: float | None = None,
        tilt: ArrayLike | None = None,
        springs: Springs | tuple[ArrayLike, ArrayLike] | None = None,
        fixed_axes: ArrayLike | None = None,
        rolling_friction: float | None = None,
        twisting_friction: float | None = None,
        rolling_ratio: float | None = None,
        twisting_ratio: float | None = None,
        wall_friction: float | None = None,
        restitution: float | None = None,
        tube_diameter: float | None = None,
        gravity: float | None = None,
        types: ArrayLike | None = None,
        materials: Sequence[Mapping[str, Any]] | None = None,
        pairs: Sequence[Mapping[str, Any]] | None = None,
        torques: ArrayLike | None = None,
        wall_springs: WallSprings | tuple[ArrayLike, ArrayLike, ArrayLike] | None = None,
        exponent: float | None = None,
    ) -> None:
        centres, sizes = _convert.floats("positions", positions), _convert.floats("radii", radii)
        sides = _convert.floats("box", box)
        if centres.ndim != 2 or centres.shape[1] not in (2, 3):
            raise InputError(f"positions has shape {centres.shape}; give (N, 2) or (N, 3)")
        count, dim = centres.shape
        if sizes.shape not in ((), (count,), (count, 1)):
            raise InputError(f"radii has shape {sizes.shape}; give one for each of the {count} grains")
        if sides.shape != (dim,):
            raise InputError(f"box has shape {sides.shape}; give the {dim} sides")
        own = None if masses is None else _convert.floats("masses", masses).ravel()
        if own is not None and (len(own) != count or mass_by_volume or (mass, density) != (None, None)):
            raise InputError(f"masses needs one value for each of the {count} grains, and no other setting of mass")
        tilts = None if tilt is None else _convert.floats("tilt", tilt).ravel().tolist()
        model = _convert.settings(
            walls=walls,
            law=law,
            exponent=exponent,
            stiffness=stiffness,
            friction=friction,
            kt_ratio=kt_ratio,
            mindlin=mindlin or None,
            mass=mass,
            mass_by_volume=mass_by_volume or None,
            density=density,
            youngs_modulus=youngs_modulus,
            poisson_ratio=poisson_ratio,
            rolling_friction=rolling_friction,
            twisting_friction=twisting_friction,
            rolling_ratio=rolling_ratio,
            twisting_ratio=twisting_ratio,
            wall_friction=wall_friction,
            restitution=restitution,
            tube_diameter=tube_diameter,
            gravity=gravity,
            materials=materials,
            pairs=pairs,
        )
        kinds = None if types is None else _convert.shaped("types", types, (count,), kinds="iu")
        if kinds is not None and not ((kinds >= 0) & (kinds < 2**32)).all():
            raise InputError("types has a number out of range; count them from 1")
        labels = None if kinds is None else kinds.astype(int).tolist()
        grains = _native.Grains(
            centres, np.broadcast_to(sizes.ravel(), count), own, sides.tolist(), tilts, labels, model
        )
        if fixed_axes is not None:
            grains = grains.with_fixed_axes((_convert.shaped("fixed_axes", fixed_axes, (dim,), "b") > 0).tolist())
        self._take(with_springs(grains, dim, springs, torques, wall_springs), None)

    @classmethod
    def _of(cls, grains: _native.Grains, run: Run | None = None) -> "Packing":
        packing = cls.__new__(cls)
        packing._take(grains, run)
        return packing

    def _take(self, grains: _native.Grains, run: Run | None) -> None:
        found = grains.describe()
        for name in "positions", "radii", "masses", "box", "tilt", "types":
            found[name].flags.writeable = False
        found.update(json.loads(found.pop("mixture")), types=found["types"] if len(found["types"]) else None)
        self.__dict__.update(
            found, **{name: tuple(found[name]) for name in ("periodic", "fixed_axes")}, run=run, _grains=grains
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Packing never changes; `replace` makes another with the new {name}")

    def __len__(self) -> int:
        return len(self.radii)

    def __repr__(self) -> str:
        return f"<Packing of {len(self)} grains in {self.dim}D, {self.law}, friction {self.friction:g}>"

    def __reduce__(self) -> tuple[Callable[..., "Packing"], tuple[Any, ...]]:
        # As a .mat file, which holds the springs too.
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.save(f"{folder}/packing.mat")
            with open(f"{folder}/packing.mat", "rb") as file:
                return _unpickle, (file.read(), self.run)

    def _repr_png_(self) -> bytes | None:
        return self.picture(width=800).png if len(self) else None

    @property
    def dim(self) -> int:
        return len(self.box)

    @cached_property
    def summary(self) -> Summary:
        return Summary(**self._grains.analyze()["summary"])

    @cached_property
    def grading(self) -> Grading:
        return Grading(*self._grains.grading())

    @cached_property
    def springs(self) -> Springs:
        return Springs(*self._history(on_walls=False)[:2])

    @cached_property
    def torques(self) -> Floats:
        torques: Floats = self._history(on_walls=False)[2]
        return torques

    @cached_property
    def wall_springs(self) -> WallSprings:
        return WallSprings(*self._history(on_walls=True))

    def _history(self, on_walls: bool) -> list[Any]:
        arrays = list(self._grains.springs(on_walls).values())
        for array in arrays:
            array.flags.writeable = False
        return arrays

    def _arguments(self) -> dict[str, Any]:
        names = "positions", "radii", "box", "tilt", "walls", "law", "stiffness", "friction", "kt_ratio", "mindlin"
        masses = ("masses",) if self.mass is None else ("mass", "mass_by_volume")
        idle = {"rolling_ratio": 1, "twisting_ratio": 1, "restitution": 1}
        further = [
            name
            for name in sorted({*_CONTACT, "tube_diameter", "gravity"})
            if getattr(self, name) not in (None, [], idle.get(name, 0))
        ]
        further += ["types"] * (self.types is not None) + ["torques"] * bool(self.torques.any())
        further += ["exponent"] * (self.exponent not in (None, 2))
        further += ["wall_springs"] * bool(len(self.wall_springs.contacts))
        return {name: getattr(self, name) for name in (*names, *masses, "springs", "fixed_axes", *further)}

    def to_dict(self) -> dict[str, Any]:
        """The arguments that make this packing again, as lists and numbers for `json.dump`."""
        return dict(plain(self._arguments()))

    def replace(self, **changes: Any) -> "Packing":
        """Another packing, with these arguments of the constructor changed.

        It keeps its target only if its forces are the same. The springs stay, unless the friction goes.
        """
        kept = self._arguments()
        if unknown := changes.keys() - {
            *kept,
            *_MASS,
            *_CONTACT,
            *_HISTORY,
            "exponent",
            "types",
            "tube_diameter",
            "gravity",
            "density",
            "youngs_modulus",
            "poisson_ratio",
        }:
            raise InputError(f"{min(unknown)} cannot be replaced; give arguments of Packing")
        displaced = _MODEL if "youngs_modulus" in changes else set()
        if changes.get("law", self.law) != self.law and not changes.keys() & {"stiffness", "youngs_modulus"}:
            raise InputError("each law has its own unit of stiffness; give stiffness with the new law")
        if changes.get("law", self.law) != self.law or "youngs_modulus" in changes:
            displaced = displaced | {"exponent"}
        if changes.keys() & {*_MASS, "density"}:
            displaced = displaced | (_MASS if changes.keys() & {"mass", "masses", "density"} else {"masses"})
        if _convert.number("friction", changes.get("friction", 1)) == 0:
            displaced = displaced | _HISTORY | {"rolling_friction", "twisting_friction", "wall_friction"}
        if "springs" in changes:
            displaced = displaced | _HISTORY
        if changes.keys() & {"materials"}:
            displaced = displaced | _COEFFICIENTS | _MODEL | {"pairs"}
        if changes.keys() & {"walls", "tube_diameter", "wall_friction", "gravity"}:
            displaced = displaced | {"wall_springs"}
        if "pairs" in kept:
            # A constant of the whole replaces those of the pairs.
            kept["pairs"] = [
                {key: pair[key] for key in pair.keys() - displaced - (changes.keys() - {"materials"})}
                for pair in self.pairs
            ]
        if (
            self.types is not None
            and not self.materials
            and len(_convert.floats("positions", changes.get("positions", self.positions))) != len(self)
        ):
            displaced = displaced | {"types"}
        arguments = {name: value for name, value in kept.items() if name not in displaced} | changes
        count = len(np.atleast_1d(_convert.floats("positions", arguments["positions"])))
        if count != len(self) and "springs" not in changes and "springs" not in displaced and len(self.springs.pairs):
            raise InputError(f"the springs are those of {len(self)} grains, not {count}; give others, or springs=None")
        keeps_model = not changes.keys() & {*_MODEL, *_CONTACT, "youngs_modulus", "radii", "exponent"}
        return Packing._of(Packing(**arguments)._grains.descended_from(self._grains, keeps_model))

    def without_overlap(self, gap: float = 0.0) -> "Packing":
        """Shrinks all radii by the least common factor that leaves `gap` between all surfaces."""
        return Packing._of(self._grains.without_overlap(_convert.number("gap", gap)))

    def save(self, path: Path, *, script: Path | None = None) -> None:
        """Writes the format of the extension: mat, npz, csv, tsv, txt, data, dump, xyz, gsd or vtk, also with .gz.

        With a data file, `script` names the input script for LAMMPS that goes with it.
        """
        script_path = None if script is None else _convert.path("script", script)
        _convert.warn(self._grains.save(_convert.path("path", path), script_path))

    def tile(self, counts: Sequence[int]) -> "Packing":
        """Repeats the packing so many times along each axis, springs included."""
        copies = [_convert.count("counts", count) for count in _convert.floats("counts", counts).ravel()]
        return Packing._of(self._grains.tile(copies))

    def picture(self, *, width: int | None = None, **options: "Unpack[PictureOptions]") -> Picture:
        """Draws in memory, with the options of `grainpack plot`.

        `color` may be a number for each grain, and `arrows` a vector. With `since`, an earlier state, it draws the
        non-affine displacements.
        """
        return self._draw(None, width, dict(options))

    def plot(self, path: Path, *, width: int | None = None, **options: "Unpack[PictureOptions]") -> None:
        """Saves a `picture` as .png or .svg."""
        self._draw(_convert.path("path", path), width, dict(options))

    def _draw(self, path: str | None, width: int | None, options: dict[str, Any]) -> Picture:
        since = options.pop("since", None)
        return draw(self._grains, None if since is None else grains_of(since), path, width, options)


def _unpickle(content: bytes, run: Run | None) -> Packing:
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/packing.mat", "wb") as file:
            file.write(content)
        return Packing._of(_native.load(file.name, "{}")[0], run)


def grains_of(packing: object) -> _native.Grains:
    if not isinstance(packing, Packing):
        raise InputError(
            f"packing is a {type(packing).__name__}; give a Packing, such as Packing(positions, radii, box)"
        )
    return packing._grains


def load(
    path: Path,
    *,
    box: ArrayLike | None = None,
    walls: str | None = None,
    law: Law | None = None,
    stiffness: float | None = None,
    friction: float | None = None,
    columns: Sequence[str] | None = None,
    frame: int | None = None,
    dim: int | None = None,
    tilt: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    diameter: float | Mapping[int, float] | None = None,
    skip_rows: int = 0,
    youngs_modulus: float | None = None,
    poisson_ratio: float | None = None,
    mass: float | None = None,
    mass_by_volume: bool = False,
    density: float | None = None,
    rolling_friction: float | None = None,
    twisting_friction: float | None = None,
    wall_friction: float | None = None,
    restitution: float | None = None,
    tube_diameter: float | None = None,
    gravity: float | None = None,
    exponent: float | None = None,
) -> Packing:
    """Reads any file that the command does. The options supply what it does not say."""
    options = _convert.settings(
        box=box,
        walls=walls,
        law=law,
        exponent=exponent,
        stiffness=stiffness,
        friction=friction,
        columns=columns,
        frame=frame,
        dim=dim,
        tilt=None if tilt is None else _convert.floats("tilt", tilt).ravel(),
        origin=origin,
        diameter=None if isinstance(diameter, Mapping) else diameter,
        diameter_by_type=[list(entry) for entry in diameter.items()] if isinstance(diameter, Mapping) else None,
        skip_rows=skip_rows,
        youngs_modulus=youngs_modulus,
        poisson_ratio=poisson_ratio,
        mass=mass,
        mass_by_volume=mass_by_volume,
        density=density,
        rolling_friction=rolling_friction,
        twisting_friction=twisting_friction,
        wall_friction=wall_friction,
        restitution=restitution,
        tube_diameter=tube_diameter,
        gravity=gravity,
    )
    grains, doubts, reading = _native.load(_convert.path("path", path), options)
    _convert.warn(doubts)
    packing = Packing._of(grains)
    packing.__dict__["reading"] = json.loads(reading)
    return packing
