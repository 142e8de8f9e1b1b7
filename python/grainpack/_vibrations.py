"""Small motions of the backbone: M ẍ + Γ ẋ + H x = 0.

Freedoms run grain by grain: translations, then with friction the rotations. Every function takes `unstressed`, which
leaves out the prestress, `free_sliding`, which frees contacts at the Coulomb limit, `grane_walls`, and `min_force` as
in `clean_rats`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags

from . import _convert, _native
from ._convert import Floats, Integers
from ._packing import Packing, grains_of


@dataclass(frozen=True)
class Matrices:
    """H, M and Γ. `backbone` has the index in the packing of each of their grains."""

    hessian: csr_array
    mass: csr_array
    damping: csr_array
    backbone: Integers


@dataclass(frozen=True)
class Modes:
    """Solutions of H e = ω² M e, ascending. `vectors` has a column for each, with eᵀ M e = 1."""

    omega_squared: Floats
    vectors: Floats
    participation: Floats
    residuals: Floats
    backbone: Integers
    n_zero: int
    n_negative: int
    solver: str


@dataclass(frozen=True)
class DensityOfStates:
    """D(ω) per mode, with one standard error. `omega_star` is where it falls to half of `plateau`."""

    omega: Floats
    density: Floats
    error: Floats
    plateau: float
    omega_star: float | None


@dataclass(frozen=True)
class Moduli:
    """The elastic tensor, d by d by d by d, which is `affine` less `non_affine`.

    Walls leave shear across them undefined: those entries are NaN, and `shear` and the speeds None.
    """

    tensor: Floats
    affine: Floats
    non_affine: Floats
    bulk: float
    shear: float | None
    longitudinal_speed: float | None
    transverse_speed: float | None
    stable: bool


def _harmonic(packing: Packing, min_force: float, *switches: bool) -> _native.Harmonic:
    names = "unstressed", "free_sliding", "grane_walls"
    unstressed, free_sliding, grane_walls = map(_convert.flag, names, switches)
    least = _convert.number("min_force", min_force)
    harmonic = _native.Harmonic(grains_of(packing), unstressed, free_sliding, grane_walls, least)
    _convert.warn(harmonic.warnings(), depth=4)
    return harmonic


def matrices(
    packing: Packing,
    *,
    gamma: float = 1.0,
    gamma_tangential: float | None = None,
    unstressed: bool = False,
    free_sliding: bool = False,
    grane_walls: bool = False,
    min_force: float = 0.0,
) -> Matrices:
    """The sparse matrices. `gamma`, a mass per time, is each contact's dashpot."""
    tangential = None if gamma_tangential is None else _convert.number("gamma_tangential", gamma_tangential)
    harmonic = _harmonic(packing, min_force, unstressed, free_sliding, grane_walls)
    backbone, masses, *parts = _convert.results(harmonic.matrices(_convert.number("gamma", gamma), tangential))[1]
    hessian, damping = (
        csr_array((values, indices.astype(np.int64), starts.astype(np.int64)), shape=(len(masses),) * 2)
        for values, indices, starts in (parts[:3], parts[3:])
    )
    return Matrices(hessian, csr_array(diags(masses)), damping, backbone.astype(np.int64))


def modes(
    packing: Packing,
    lowest: int | None = None,
    *,
    unstressed: bool = False,
    free_sliding: bool = False,
    grane_walls: bool = False,
    min_force: float = 0.0,
) -> Modes:
    """All modes, or so many of the lowest, zero modes included."""
    count = None if lowest is None else _convert.count("lowest", lowest)
    found = _harmonic(packing, min_force, unstressed, free_sliding, grane_walls).modes(count)
    scalars, (backbone, values, vectors, participation, residuals) = _convert.results(found)
    return Modes(
        values, vectors.reshape(len(values), -1).T, participation, residuals, backbone.astype(np.int64), **scalars
    )


def density_of_states(
    packing: Packing,
    bins: int = 100,
    *,
    unstressed: bool = False,
    free_sliding: bool = False,
    grane_walls: bool = False,
    min_force: float = 0.0,
) -> DensityOfStates:
    """D(ω) without diagonalising, at any size."""
    found = _harmonic(packing, min_force, unstressed, free_sliding, grane_walls).density_of_states(
        _convert.count("bins", bins)
    )
    scalars, (omega, density, error) = _convert.results(found)
    return DensityOfStates(omega, density, error, **scalars)


def moduli(
    packing: Packing,
    *,
    unstressed: bool = False,
    free_sliding: bool = False,
    grane_walls: bool = False,
    min_force: float = 0.0,
) -> Moduli:
    """The response to a small symmetric strain, with the grains relaxed."""
    scalars, arrays = _convert.results(_harmonic(packing, min_force, unstressed, free_sliding, grane_walls).moduli())
    tensor, affine, non_affine = (array.reshape((3,) * 4)[(slice(packing.dim),) * 4] for array in arrays)
    _convert.warn(scalars.pop("warnings"))
    return Moduli(tensor, affine, non_affine, **scalars)
