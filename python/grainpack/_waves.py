"""Steady oscillations: sound in a channel, and the complex moduli."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

from . import _convert
from ._convert import Complexes, Floats, Integers, Path
from ._errors import InputError
from ._packing import Packing
from ._plain import Result
from ._runs import Watcher, _Listener
from ._vibrations import harmonic_of


@dataclass(frozen=True)
class Profile(Result):
    """The driven component of a wave, averaged over slabs along the channel."""

    x: Floats
    amplitude: Floats
    phase: Floats


@dataclass(frozen=True)
class Waves(Result):
    """An entry for each wave: every frequency, for each damping in turn.

    `table` has all columns of `grainpack waves`, among them the quality of the fits and the reduced forms. `fields` is
    waves by `backbone` grains by freedoms, if they were kept.
    """

    omega: Floats
    gamma: Floats
    attenuation: Floats
    wavenumber: Floats
    speed: Floats
    table: dict[str, NDArray[Any]]
    profiles: list[Profile]
    backbone: Integers
    warnings: list[str]
    fields: Complexes | None = None


@dataclass(frozen=True)
class ComplexModuli(Result):
    """B*, G* and the whole tensor, in the order of `Waves`. The real parts store, and the imaginary ones lose."""

    omega: Floats
    gamma: Floats
    bulk: Complexes
    shear: Complexes
    tensor: Complexes


def _drive(
    omega: ArrayLike, damping: ArrayLike, tangential: float | None, threads: int | None
) -> tuple[list[float], list[float], float | None, int | None]:
    frequencies, dashpots = _convert.floats("omega", omega), _convert.floats("damping", damping)
    if max(frequencies.ndim, dashpots.ndim) > 1:
        raise InputError("omega or damping has more than one axis; give a number or a list for each")
    count = None if threads is None else _convert.count("threads", threads)
    slip = _convert.optional_number("damping_tangential", tangential)
    return frequencies.ravel().tolist(), dashpots.ravel().tolist(), slip, count


def waves(
    packing: Packing,
    omega: ArrayLike,
    damping: ArrayLike,
    *,
    damping_tangential: float | None = None,
    polarization: Literal["x", "y", "z"] = "x",
    far_end: Literal["absorbing", "pinned"] = "absorbing",
    keep_fields: bool = False,
    out: Path | None = None,
    plot: Path | None = None,
    profile: Path | None = None,
    field: Path | None = None,
    unstressed: bool = False,
    free_sliding: bool = False,
    grane_walls: bool = False,
    min_force: float = 0.0,
    min_contacts: int | None = None,
    threads: int | None = None,
    progress: Watcher = True,
) -> Waves:
    """Shakes the grains at x = 0, and measures the steady wave along x. `damping` is a mass per time.

    `out`, `plot`, `profile` and `field` are the files of `grainpack waves`. A doubtful figure gets a warning.
    """
    drive = _drive(omega, damping, damping_tangential, threads)
    options = _convert.settings(polarization=polarization, far_end=far_end, keep_fields=keep_fields)
    files = list(map(_convert.optional_path, ("out", "plot", "profile", "field"), (out, plot, profile, field)))
    harmonic = harmonic_of(packing, min_force, min_contacts, unstressed, free_sliding, grane_walls)
    with _Listener(progress, hears_shares=True) as listener:
        found = harmonic.waves(drive, options, files, listener)
    _convert.warn(found["warnings"])
    table = dict(zip(found.pop("columns"), found.pop("rows").T, strict=True))
    table |= {name: column > 0 for name, column in table.items() if name.endswith("_ok")}
    headline = {name: table[name] for name in ("omega", "gamma", "attenuation", "wavenumber", "speed")}
    return Waves(**headline, table=table, profiles=[Profile(**it) for it in found.pop("profiles")], **found)


def complex_moduli(
    packing: Packing,
    omega: ArrayLike,
    damping: ArrayLike,
    *,
    damping_tangential: float | None = None,
    out: Path | None = None,
    unstressed: bool = False,
    free_sliding: bool = False,
    grane_walls: bool = False,
    min_force: float = 0.0,
    min_contacts: int | None = None,
    threads: int | None = None,
    progress: Watcher = True,
) -> ComplexModuli:
    """The response of a periodic packing to a small strain that oscillates."""
    drive = _drive(omega, damping, damping_tangential, threads)
    harmonic = harmonic_of(packing, min_force, min_contacts, unstressed, free_sliding, grane_walls)
    with _Listener(progress, hears_shares=True) as listener:
        return ComplexModuli(**harmonic.complex_moduli(drive, _convert.optional_path("out", out), listener))
