"""Small motions of the backbone: M ẍ + Γ ẋ + H x = 0.

Freedoms run grain by grain: translations, then with friction the rotations. Every function takes `unstressed`, which
leaves out the prestress, `free_sliding`, which frees contacts at the Coulomb limit, `grane_walls`, and `min_force` as
in `clean_rats`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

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
    shear_moduli: Sequence[float] = ()
    shear_stable: bool | None = None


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
    found = harmonic.matrices(_convert.number("gamma", gamma), tangential)
    hessian, damping = (
        csr_array((parts["data"], parts["indices"], parts["indptr"]), shape=(len(found["masses"]),) * 2)
        for parts in (found["hessian"], found["damping"])
    )
    return Matrices(hessian, csr_array(diags(found["masses"])), damping, found["backbone"])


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
    return Modes(vectors=found.pop("vectors").T, **found)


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
    return DensityOfStates(**found)


def moduli(
    packing: Packing,
    *,
    unstressed: bool = False,
    free_sliding: bool = False,
    grane_walls: bool = False,
    min_force: float = 0.0,
) -> Moduli:
    """The response to a small symmetric strain, with the grains relaxed."""
    found = _harmonic(packing, min_force, unstressed, free_sliding, grane_walls).moduli(packing.dim)
    _convert.warn(found.pop("warnings"))
    return Moduli(**found)
