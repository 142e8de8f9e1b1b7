"""Quasi-static deformation, and the comparison of two states."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from . import _convert, _native
from ._convert import Floats, Integers, Path
from ._packing import Packing, Run, grains_of
from ._plain import Result
from ._runs import Watcher, _Listener
from ._settings import Backend, Protocol


@dataclass(frozen=True)
class Deformed(Result):
    """The last state, and a column for each figure, with a row for the start and one for each increment.

    The friction angles, in degrees, and the dilatancy are smoothed along the path. A ladder has none.
    The steady figures are the means over the last half of a flow.
    `events` has a column for each figure of the plastic events of frictionless grains in a periodic box.
    `period` is the cycles of a limit cycle, if one was asked for and found.
    """

    packing: Packing
    table: dict[str, Floats]
    table_file: str | None
    peak_friction_angle: float | None = None
    residual_friction_angle: float | None = None
    dilatancy: float | None = None
    steady_stress_ratio: float | None = None
    steady_packing_fraction: float | None = None
    steady_temperature: float | None = None
    events: dict[str, Floats] | None = None
    period: int | None = None


@dataclass(frozen=True)
class Comparison(Result):
    """Each grain's non-affine displacement and D²min, and the pairs whose contact has changed.

    `backbone` marks the grains in the backbone of both states, over which the mean is taken off and the rms is found.
    """

    nonaffine: Floats
    nonaffine_rms: float
    backbone: NDArray[np.bool_]
    d2min: Floats
    contacts_made: Integers
    contacts_broken: Integers


def deform(
    packing: Packing,
    *,
    shear: float | None = None,
    axial: float | None = None,
    pressures: Sequence[float] | None = None,
    virial_pressures: Sequence[float] | None = None,
    step: float | None = None,
    hold: Literal["volume", "pressure", "lateral", "sides"] | None = None,
    cycles: int | None = None,
    until_limit_cycle: bool = False,
    keep_every: int | None = None,
    friction: float | None = None,
    relative_rate: float | None = None,
    inertial_number: float | None = None,
    strain_rate: float | None = None,
    rolling_friction: float | None = None,
    twisting_friction: float | None = None,
    wall_friction: float | None = None,
    restitution: float | None = None,
    protocol: Protocol | None = None,
    tol: float | None = None,
    max_steps: int | None = None,
    backend: Backend = "auto",
    adapter: str | None = None,
    threads: int | None = None,
    out: Path | None = None,
    checkpoint_seconds: float | None = None,
    force: bool = False,
    progress: Watcher = True,
) -> Deformed:
    """Follows one path, slowly or as a flow, as `grainpack deform` does. With `out`, a file, it can resume."""
    path = {
        "shear": shear,
        "axial": axial,
        "pressures": pressures,
        "virial_pressures": virial_pressures,
        "step": step,
        "hold": hold,
        "cycles": cycles,
        "until_limit_cycle": until_limit_cycle,
        "keep_every": keep_every,
        "friction": friction,
        "relative_rate": relative_rate,
        "inertial_number": inertial_number,
        "strain_rate": strain_rate,
        "rolling_friction": rolling_friction,
        "twisting_friction": twisting_friction,
        "wall_friction": wall_friction,
        "restitution": restitution,
    }
    chosen = _convert.settings(
        deform=path,
        protocol=protocol,
        tol=tol,
        max_steps=max_steps,
        backend=backend,
        adapter=adapter,
        threads=threads,
        out=out,
        checkpoint_seconds=checkpoint_seconds,
        force=force,
    )
    with _Listener(progress) as listener:
        grains, report, table = _native.deform(grains_of(packing), chosen, out is not None, listener)
    columns = dict(zip(table["columns"], table["rows"].T, strict=True))
    strength = table["peak_friction_angle"], table["residual_friction_angle"], table["dilatancy"]
    steady = table["steady_stress_ratio"], table["steady_packing_fraction"], table["steady_temperature"]
    last = Packing._of(grains, Run(**report))
    events = _events(table["event_columns"], table["events"])
    return Deformed(last, columns, table["file"], *strength, *steady, events, table["period"])


def _events(names: list[str], rows: list[list[float]] | None) -> dict[str, Floats] | None:
    if rows is None:
        return None
    return dict(zip(names, np.array(rows, dtype=np.float64).reshape(-1, len(names)).T, strict=True))


def compare(before: Packing, after: Packing) -> Comparison:
    """Compares two states of the same grains."""
    return Comparison(**grains_of(before).compare(grains_of(after)))
