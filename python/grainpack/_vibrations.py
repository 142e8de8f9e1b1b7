"""Small motions of the backbone: M ẍ + Γ ẋ + H x = 0.

Freedoms run grain by grain: translations, then with friction the rotations. Every function takes `unstressed`, which
leaves out the prestress, `free_sliding`, which frees contacts at the Coulomb limit, `grane_walls`, and `min_force` and
`min_contacts` as in `clean_rats`. `out` is the file that the command would write.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from scipy.sparse import csr_array, diags

from . import _convert, _native
from ._convert import Complexes, Floats, Integers, Path
from ._packing import Packing, grains_of
from ._plain import Result
from ._runs import Watcher, _Listener
from ._settings import Backend

Method = Literal["auto", "direct", "iterative"]


@dataclass(frozen=True)
class Matrices(Result):
    """H, M and Γ. `backbone` has the index in the packing of each of their grains."""

    hessian: csr_array
    mass: csr_array
    damping: csr_array
    backbone: Integers


@dataclass(frozen=True)
class Modes(Result):
    """Solutions of H e = ω² M e, ascending. `vectors` has a column for each, with eᵀ M e = 1."""

    omega_squared: Floats
    vectors: Floats
    participation: Floats
    residuals: Floats
    backbone: Integers
    n_zero: int
    n_negative: int
    solver: str
    backend: str = "cpu"


@dataclass(frozen=True)
class DampedModes(Result):
    """The 2n solutions of (H + λΓ + λ²M) ψ = 0, by rising |Im λ|. `vectors` has a column of unit length for each."""

    eigenvalues: Complexes
    vectors: Complexes | None
    backbone: Integers


@dataclass(frozen=True)
class DensityOfStates(Result):
    """D(ω) per mode, with one standard error. `omega_star` is where it falls to half of `plateau`.

    `n_zero` counts the zero modes that are left out.
    """

    omega: Floats
    density: Floats
    error: Floats
    plateau: float
    omega_star: float | None
    backend: str = "cpu"
    n_zero: int = 0


@dataclass(frozen=True)
class Moduli(Result):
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
    solver: str = "sparse"
    backend: str = "cpu"


def harmonic_of(packing: Packing, min_force: float, min_contacts: int | None, *switches: bool) -> _native.Harmonic:
    names = "unstressed", "free_sliding", "grane_walls"
    unstressed, free_sliding, grane_walls = map(_convert.flag, names, switches)
    grains, least = grains_of(packing), _convert.number("min_force", min_force)
    if min_contacts is not None:
        grains = grains.with_rule(_convert.count("min_contacts", min_contacts))
    harmonic = _native.Harmonic(grains, unstressed, free_sliding, grane_walls, least)
    _convert.warn(harmonic.warnings(), depth=4)
    return harmonic


def matrices(
    packing: Packing,
    *,
    damping: float = 1.0,
    damping_tangential: float | None = None,
    out: Path | None = None,
    unstressed: bool = False,
    free_sliding: bool = False,
    grane_walls: bool = False,
    min_force: float = 0.0,
    min_contacts: int | None = None,
) -> Matrices:
    """The sparse matrices. `damping` is each contact's dashpot, a mass per time."""
    normal = _convert.number("damping", damping)
    tangential = _convert.optional_number("damping_tangential", damping_tangential)
    harmonic = harmonic_of(packing, min_force, min_contacts, unstressed, free_sliding, grane_walls)
    found = harmonic.matrices(normal, tangential, _convert.optional_path("out", out))
    hessian, dashpots = (
        csr_array((parts["data"], parts["indices"], parts["indptr"]), shape=(len(found["masses"]),) * 2)
        for parts in (found["hessian"], found["damping"])
    )
    return Matrices(hessian, csr_array(diags(found["masses"])), dashpots, found["backbone"])


def modes(
    packing: Packing,
    lowest: int | None = None,
    *,
    out: Path | None = None,
    unstressed: bool = False,
    free_sliding: bool = False,
    grane_walls: bool = False,
    min_force: float = 0.0,
    min_contacts: int | None = None,
    method: Method = "auto",
    backend: Backend = "auto",
    adapter: str | None = None,
    threads: int | None = None,
    progress: Watcher = True,
) -> Modes:
    """All modes, or so many of the lowest, zero modes included."""
    count = None if lowest is None else _convert.count("lowest", lowest)
    solver = _convert.settings(method=method, backend=backend, adapter=adapter, threads=threads)
    harmonic = harmonic_of(packing, min_force, min_contacts, unstressed, free_sliding, grane_walls)
    with _Listener(progress, hears_shares=True) as listener:
        found = harmonic.modes(count, solver, _convert.optional_path("out", out), listener)
    return Modes(vectors=found.pop("vectors").T, **found)


def damped_modes(
    packing: Packing,
    damping: float,
    *,
    damping_tangential: float | None = None,
    vectors: bool = False,
    out: Path | None = None,
    unstressed: bool = False,
    free_sliding: bool = False,
    grane_walls: bool = False,
    min_force: float = 0.0,
    min_contacts: int | None = None,
) -> DampedModes:
    """All damped modes, by a dense solver."""
    dashpots = _convert.number("damping", damping), _convert.optional_number("damping_tangential", damping_tangential)
    harmonic = harmonic_of(packing, min_force, min_contacts, unstressed, free_sliding, grane_walls)
    found = harmonic.damped_modes(*dashpots, _convert.flag("vectors", vectors), _convert.optional_path("out", out))
    return DampedModes(found["eigenvalues"], found["vectors"].T if vectors else None, found["backbone"])


def density_of_states(
    packing: Packing,
    bins: int = 100,
    *,
    out: Path | None = None,
    unstressed: bool = False,
    free_sliding: bool = False,
    grane_walls: bool = False,
    min_force: float = 0.0,
    min_contacts: int | None = None,
    backend: Backend = "auto",
    adapter: str | None = None,
    threads: int | None = None,
    progress: Watcher = True,
) -> DensityOfStates:
    """D(ω) without diagonalising, at any size."""
    count, solver = _convert.count("bins", bins), _convert.settings(backend=backend, adapter=adapter, threads=threads)
    harmonic = harmonic_of(packing, min_force, min_contacts, unstressed, free_sliding, grane_walls)
    with _Listener(progress, hears_shares=True) as listener:
        return DensityOfStates(
            **harmonic.density_of_states(count, solver, _convert.optional_path("out", out), listener)
        )


def moduli(
    packing: Packing,
    *,
    unstressed: bool = False,
    free_sliding: bool = False,
    grane_walls: bool = False,
    min_force: float = 0.0,
    min_contacts: int | None = None,
    method: Method = "auto",
    backend: Backend = "auto",
    adapter: str | None = None,
    threads: int | None = None,
    progress: Watcher = True,
) -> Moduli:
    """The response to a small symmetric strain, with the grains relaxed."""
    solver = _convert.settings(method=method, backend=backend, adapter=adapter, threads=threads)
    harmonic = harmonic_of(packing, min_force, min_contacts, unstressed, free_sliding, grane_walls)
    with _Listener(progress, hears_shares=True) as listener:
        found = harmonic.moduli(solver, listener)
    _convert.warn(found.pop("warnings"))
    return Moduli(**found)
