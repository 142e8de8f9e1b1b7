"""Contacts, and what follows from them."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _convert
from ._convert import Floats, Integers, Path
from ._packing import Packing, Summary, grains_of
from ._plain import Result


@dataclass(frozen=True)
class Contacts(Result):
    """A row for each contact, sorted, with i < j. `normals` point from i to j; the other vectors act on i."""

    pairs: Integers
    overlaps: Floats
    normal_forces: Floats
    points: Floats
    normals: Floats
    tangential_forces: Floats
    torques: Floats


@dataclass(frozen=True)
class Backbone(Result):
    """The grains that are left without the rattlers, and the mask that selects them."""

    packing: Packing
    keep: NDArray[np.bool_]
    removed_per_pass: list[int]


@dataclass(frozen=True)
class Verdict(Result):
    """`failures` says in words what keeps a packing from being converged."""

    converged: bool
    tolerance: float
    failures: list[str]


@dataclass(frozen=True)
class Analysis(Result):
    """The figures of `grainpack analyze`. `fabric_axes` has a row for each eigenvalue, the largest first.

    `n_rattlers` counts, in one pass, the grains with too few contacts; `clean_rats` removes `n_outside_backbone`.
    `wall_forces` has the whole force on each wall, and `material_pairs` the contacts and stress by pair of materials.
    """

    summary: Summary
    contacts: int
    coordination: Integers
    n_rattlers: int
    n_outside_backbone: int
    fabric: Floats
    fabric_eigenvalues: Floats
    fabric_axes: Floats
    fabric_anisotropy: float
    stress: Floats
    wall_forces: dict[str, Floats]
    material_pairs: list[dict[str, Any]]
    phi_j: float
    excess_contacts: float
    specific_surface: float
    weak_contacts: int


def contacts(packing: Packing, *, out: Path | None = None) -> Contacts:
    """Every pair of grains that overlap. `out` is a CSV file for them."""
    return Contacts(**grains_of(packing).contacts(_convert.optional_path("out", out)))


def analyze(packing: Packing) -> Analysis:
    """Coordination, rattlers, fabric and stress at once."""
    found = grains_of(packing).analyze()
    found["wall_forces"] = {wall: np.array(force[: packing.dim]) for wall, force in json.loads(found["wall_forces"])}
    found["material_pairs"] = [
        pair | {"stress": np.array(pair["stress"])[: packing.dim, : packing.dim]}
        for pair in json.loads(found["material_pairs"])
    ]
    return Analysis(Summary(**found.pop("summary")), **found)


def coordination(packing: Packing) -> Integers:
    """The contacts of each grain. Walls do not count."""
    return np.asarray(grains_of(packing).analyze()["coordination"])


def fabric(packing: Packing) -> Floats:
    """The mean of n nᵀ over the contacts, d by d."""
    return np.asarray(grains_of(packing).analyze()["fabric"])


def stress(packing: Packing) -> Floats:
    """The sum of force times separation over the volume, d by d; positive under compression."""
    return np.asarray(grains_of(packing).analyze()["stress"])


def clean_rats(
    packing: Packing, *, min_contacts: int | None = None, gap: float = 0.0, min_force: float = 0.0
) -> Backbone:
    """Removes grains with too few contacts until none goes. Surfaces closer than `gap` count as touching.

    Grains whose contacts all carry less than `min_force` times the mean force go too.
    """
    least = None if min_contacts is None else _convert.count("min_contacts", min_contacts)
    found = grains_of(packing).clean(least, _convert.number("gap", gap), _convert.number("min_force", min_force))
    return Backbone(Packing._of(found.pop("grains")), **found)


def verify(packing: Packing, *, tol: float | None = None) -> Verdict:
    """Tests force balance, the Coulomb bound and any pressure target, in float64."""
    tolerance, failures = grains_of(packing).verify(None if tol is None else _convert.number("tol", tol))
    return Verdict(not failures, tolerance, failures)
