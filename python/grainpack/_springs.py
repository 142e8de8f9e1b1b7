"""What the frictional contacts of a packing hold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _convert, _native
from ._convert import Floats, Integers
from ._errors import InputError


class Springs(NamedTuple):
    """The tangential forces that contacts hold, each on the first grain of its pair."""

    pairs: Integers
    forces: Floats


class WallSprings(NamedTuple):
    """Rows of a grain and a face, with the tangential force and the torque on that grain.

    Faces are 1 and 2 for x = 0 and Lx, then those of y and z, and 7 for a tube. A torque has three components.
    """

    contacts: Integers
    forces: Floats
    torques: Floats


def _ends(name: str, given: ArrayLike) -> list[list[int]]:
    if _convert.floats(name, given).size == 0:
        return []
    ends = _convert.floats(f"the pairs of {name}", given, kinds="iu")
    if ends.shape[1:] != (2,) or (ends < 0).any():
        raise InputError(f"the pairs of {name} have shape {ends.shape}; give rows of two indices, from 0")
    return list(ends.astype(int).tolist())


def _rows(name: str, given: ArrayLike, count: int, width: int) -> Floats:
    if count == _convert.floats(name, given).size == 0:
        return np.zeros((0, width))
    return _convert.shaped(name, given, (count, width))


def with_springs(
    grains: _native.Grains, dim: int, springs: object, torques: ArrayLike | None, walls: object
) -> _native.Grains:
    springs, walls = ([], []) if springs is None else springs, ([], [], []) if walls is None else walls
    if not (isinstance(springs, Sequence) and len(springs) == 2):
        raise InputError("springs is no pair; give (pairs, forces), with a row of each for every loaded contact")
    if not (isinstance(walls, Sequence) and len(walls) == 3):
        raise InputError("wall_springs is no triple; give (contacts, forces, torques)")
    pairs, contacts = _ends("springs", springs[0]), _ends("wall_springs", walls[0])
    forces = _rows("the forces of springs", springs[1], len(pairs), dim)
    couples = np.zeros((len(pairs), 3)) if torques is None else _rows("torques", torques, len(pairs), 3)
    wall_forces = np.pad(_rows("the forces of wall_springs", walls[1], len(contacts), dim), ((0, 0), (0, 3 - dim)))
    wall_torques = _rows("the torques of wall_springs", walls[2], len(contacts), 3)
    rows = zip(contacts, wall_forces.tolist(), wall_torques.tolist(), strict=True)
    on_walls = [(grain, face, force, torque) for (grain, face), force, torque in rows]
    return grains.with_springs(pairs, forces, couples, on_walls) if pairs or on_walls else grains
