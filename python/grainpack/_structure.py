"""Cells, order, correlations, distributions, profiles and voxels.

Each measurement takes one packing, or a sequence of them, which it pools. `out` is a CSV file for the columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _convert, _native
from ._convert import Floats, Integers, Path
from ._packing import Packing, grains_of
from ._plain import Result
from ._runs import Watcher, _Listener

Packings = Packing | Sequence[Packing]

WHOLE_COLUMNS = ("tag", "neighbors", "count", "sample")


@dataclass(frozen=True)
class Measurement(Result):
    """The columns of the command's CSV file, and the figures of its report. `measurement[name]` is either.

    Over several packings these are means, with standard errors under names that end in `_error`.
    """

    columns: dict[str, NDArray[Any]]
    figures: dict[str, float]

    def __getitem__(self, name: str) -> Any:
        return self.columns[name] if name in self.columns else self.figures[name]


@dataclass(frozen=True)
class Histogram(Measurement):
    """A distribution. `centres` and `values` are its first two columns."""

    centres: Floats
    values: Floats


@dataclass(frozen=True)
class Voxels(Result):
    """`values` is indexed by z, y and x, and is None if it went to a file. `counts` and `size` start with x."""

    values: NDArray[np.uint8] | NDArray[np.float32] | None
    counts: Integers
    size: Floats
    porosity: float


def _measure(packings: Packings, quantity: str, out: Path | None, progress: Watcher, **options: object) -> Measurement:
    grains = [grains_of(packing) for packing in (packings if isinstance(packings, list | tuple) else [packings])]
    counts = {name: _convert.count(name, options[name]) for name in ("bins", "lowest") if options.get(name) is not None}
    settings = _convert.settings(**options | counts)
    with _Listener(progress, hears_shares=True) as listener:
        is_pooled = not isinstance(packings, Packing)
        found = _native.measure(grains, is_pooled, quantity, settings, _convert.optional_path("out", out), listener)
    _convert.warn(found["warnings"], depth=4)
    named = zip(found["names"], found["values"], strict=True)
    columns = {name: values.astype(np.int64) if name in WHOLE_COLUMNS else values for name, values in named}
    return Measurement(columns, dict(found["figures"]))


def _histogram(found: Measurement) -> Histogram:
    centres, values, *_ = found.columns.values()
    return Histogram(found.columns, found.figures, centres, values)


def voronoi(packing: Packings, *, out: Path | None = None, progress: Watcher = True) -> Measurement:
    """`volume`, `neighbors` and `local_packing_fraction` of each grain's cell in the radical tessellation."""
    return _measure(packing, "voronoi", out, progress)


def bond_order(packing: Packings, *, out: Path | None = None, progress: Watcher = True) -> Measurement:
    """`psi6`, or `q4` and `q6`, of each grain, and figures such as `global_q6`. Bonds count by their cells' faces."""
    return _measure(packing, "bond_order", out, progress)


def structure_factor(
    packing: Packings,
    bins: int | None = None,
    *,
    largest_k: float | None = None,
    log_bins: bool = False,
    out: Path | None = None,
    progress: Watcher = True,
) -> Measurement:
    """`k`, `s`, the spectral density `chi`, and the `count` of the box's wave vectors in each shell."""
    return _measure(packing, "structure_factor", out, progress, bins=bins, largest_k=largest_k, log_bins=log_bins)


def profile(
    packing: Packings,
    axis: Literal["x", "y", "z", "r"],
    bins: int = 100,
    *,
    out: Path | None = None,
    progress: Watcher = True,
) -> Measurement:
    """`position`, `porosity`, the stress and the `volume` of slabs across an axis, or of shells about a tube's."""
    return _measure(packing, "profile", out, progress, axis=axis, bins=bins)


def gaps(
    packing: Packings,
    bins: int = 100,
    *,
    largest_gap: float | None = None,
    log_bins: bool = False,
    out: Path | None = None,
    progress: Watcher = True,
) -> Histogram:
    """The probability density of h = r/σ − 1 over the backbone's pairs that do not touch, by default up to 0.5."""
    return _histogram(_measure(packing, "gaps", out, progress, bins=bins, largest_gap=largest_gap, log_bins=log_bins))


def force_distribution(
    packing: Packings, bins: int = 100, *, log_bins: bool = False, out: Path | None = None, progress: Watcher = True
) -> Histogram:
    """The probability density of the normal force over its mean."""
    return _histogram(_measure(packing, "force_distribution", out, progress, bins=bins, log_bins=log_bins))


def pair_correlation(
    packing: Packings,
    bins: int = 100,
    *,
    reach: float | None = None,
    by_pair: bool = False,
    log_bins: bool = False,
    out: Path | None = None,
    progress: Watcher = True,
) -> Histogram:
    """g(r) of the centres, up to `reach`: by default four mean diameters, or half the box if that is less.

    `by_pair` adds a column such as `g_1_2` for each pair of types, or of the two sizes of a mixture.
    """
    options = {"bins": bins, "reach": reach, "by_pair": by_pair, "log_bins": log_bins}
    return _histogram(_measure(packing, "pair_correlation", out, progress, **options))


def mode_distribution(
    packing: Packings,
    bins: int = 100,
    *,
    lowest: int | None = None,
    unstressed: bool = False,
    log_bins: bool = False,
    out: Path | None = None,
    progress: Watcher = True,
) -> Histogram:
    """D(ω) per degree of freedom, from so many of the lowest modes, or else from the density of states."""
    options = {"bins": bins, "lowest": lowest, "unstressed": unstressed, "log_bins": log_bins}
    return _histogram(_measure(packing, "mode_distribution", out, progress, **options))


def voxelize(
    packing: Packing,
    size: float,
    *,
    fraction: bool = False,
    types: bool = False,
    out: Path | None = None,
    progress: Watcher = True,
) -> Voxels:
    """The solid as 1 and the pores as 0, or each voxel's `fraction` of solid, or the grains' `types`.

    With `out`, a .npy, .tif or .vti file, the block goes there slice by slice, and is never whole in memory.
    """
    settings = _convert.settings(size=_convert.number("size", size), fraction=fraction, types=types)
    with _Listener(progress, hears_shares=True) as listener:
        return Voxels(**_native.voxelize(grains_of(packing), settings, _convert.optional_path("out", out), listener))
