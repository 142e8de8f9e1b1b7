"""Judges a saved packing against its request, in f64 and over all pairs, with no code of the product's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from draw import AXES, Request
from numpy.typing import NDArray
from scipy.io import loadmat

Array = NDArray[np.float64]
Indices = NDArray[np.int64]

SIDES = ["scalBoxWidthX", "scalBoxHeightY", "scalBoxDepthZ"]


def normal_force(law: str, overlap: Array, reach: Array, reduced_radius: Array, exponent: float) -> Array:
    """At K = 1."""
    depth = np.maximum(overlap, 0)
    if law == "hertz":
        return np.asarray(4 / 3 * np.sqrt(reduced_radius) * depth**1.5)
    return np.asarray(depth ** (exponent - 1) / reach**exponent) if law == "harmonic" else depth


def touching_pairs(centres: Array, radii: Array, edges: Array) -> tuple[Indices, Array]:
    """Each pair of grains that touch, and the vector from the first to the second. An edge between walls is 0."""
    pairs, separations = [], []
    for first in range(len(radii)):
        toward = centres[first + 1 :] - centres[first]
        for axis in np.flatnonzero(edges.diagonal())[::-1]:
            toward -= np.rint(toward[:, axis, None] / edges[axis, axis]) * edges[axis]
        near = np.flatnonzero(np.linalg.norm(toward, axis=1) < radii[first] + radii[first + 1 :])
        pairs += [(first, first + 1 + other) for other in near]
        separations.append(toward[near])
    return np.array(pairs, dtype=np.int64).reshape(-1, 2), np.concatenate(separations)


@dataclass
class Contacts:
    """Between grains, or with a wall. Forces and torques act on `first`, and normals point away from it."""

    first: Indices
    second: Indices
    normal: Array
    overlap: Array
    reach: Array
    reduced_radius: Array


def padded(vectors: Array) -> Array:
    return np.pad(vectors, [(0, 0), (0, 3 - vectors.shape[1])])


def wall_contacts(centres: Array, radii: Array, sides: Array, request: Request) -> Contacts:
    """`second` is the face, from 0."""
    dim = len(sides)
    faces: dict[int, tuple[Array, Array]] = {}
    for axis in wall_axes(request)[2 * ("tube_diameter" in request) :]:
        outward = np.tile(np.eye(3)[axis], (len(radii), 1))
        faces[2 * axis] = centres[:, axis], -outward
        if axis < dim - 1 or "gravity" not in request:
            faces[2 * axis + 1] = sides[axis] - centres[:, axis], outward
    if "tube_diameter" in request:
        offset = padded(centres[:, :2] - request["tube_diameter"] / 2)
        distance = np.linalg.norm(offset, axis=1)
        faces[6] = request["tube_diameter"] / 2 - distance, offset / distance[:, None]
    touching = [(grain, face) for face, (gap, _) in faces.items() for grain in np.flatnonzero(gap < radii)]
    grains, numbers = np.array(touching, dtype=np.int64).reshape(-1, 2).T
    gaps = np.array([faces[face][0][grain] for grain, face in touching])
    normals = np.array([faces[face][1][grain] for grain, face in touching]).reshape(-1, 3)
    return Contacts(grains, numbers, normals, radii[grains] - gaps, radii[grains], radii[grains])


def wall_axes(request: Request) -> list[int]:
    names = request.get("walls", "") + "xy" * ("tube_diameter" in request)
    names += AXES[request["dim"] - 1] * ("gravity" in request)
    return [axis for axis in range(3) if AXES[axis] in names]


def stored(state: dict[str, Any], ends: list[str], name: str, contacts: Contacts) -> Array:
    """The rows of a variable in the order of the contacts, and zeros for those that it lacks."""
    rows = np.zeros((len(contacts.first), 3))
    if np.size(state.get(name, [])):
        keys = zip(*(np.atleast_1d(state[end]) - 1 for end in ends), strict=True)
        held = dict(zip(keys, padded(np.atleast_2d(state[name])), strict=True))
        for place, key in enumerate(zip(contacts.first, contacts.second, strict=True)):
            rows[place] = held.get(key, 0)
    return rows


def by_grain(key: str, state: dict[str, Any], request: Request) -> Array:
    """Each grain's value of a constant of its material."""
    values = np.array([own.get(key, request.get(key, 0)) for own in request.get("materials", [{}])], dtype=float)
    return np.asarray(values[np.asarray(state.get("vecType", np.ones(request["n"])), dtype=int) - 1])


def flaws(path: Path, request: Request) -> list[str]:
    """Each condition of the certificate that the file does not meet."""
    file = loadmat(path, simplify_cells=True)
    state, dim, law = file["sFullState"], request["dim"], request["law"]
    exponent = 2.5 if law == "hertz" else request.get("exponent", 2)
    sides, radii = np.array([file[side] for side in SIDES[:dim]]), state["vecDiameter"] / 2
    centres = np.stack([state[f"vecPos{axis.upper()}"] for axis in AXES[:dim]], axis=1)
    edges = np.diag(sides * [axis not in wall_axes(request) for axis in range(dim)])
    edges[np.tril_indices(dim, -1)] = file.get("vecTilt", 0)
    pairs, separation = touching_pairs(centres, radii, edges)
    if file.get("boolUnjammed"):
        return ["no overlap"] * bool(len(pairs)) + ["jamming"] * bool(request.keys() & {"pressure", "virial_pressure"})
    distance, reach = np.linalg.norm(separation, axis=1), radii[pairs].sum(axis=1)
    normal = padded(separation) / distance[:, None]
    between = Contacts(pairs[:, 0], pairs[:, 1], normal, reach - distance, reach, radii[pairs].prod(axis=1) / reach)
    at_walls = wall_contacts(centres, radii, sides, request)

    stiffnesses, frictions = (by_grain(key, state, request) for key in ("stiffness", "friction"))
    weights = request.get("gravity", 0) * request["mass"] * (2 * radii) ** (dim * request["mass_by_volume"])
    net, torque, virial = -np.outer(weights, np.eye(3)[dim - 1]), np.zeros((len(radii), 3)), np.zeros((3, 3))
    forces, excesses = [], []
    for own, ends, names in (
        (between, ["vecContactNN", "vecContactMM"], ["matFt", "matTorque"]),
        (at_walls, ["vecWallGrain", "vecWallFace"], ["matWallFt", "matWallTorque"]),
    ):
        other = own.second if own is between else own.first
        stiffness = 2 / (1 / stiffnesses[own.first] + 1 / stiffnesses[other])
        force = stiffness * normal_force(law, own.overlap, own.reach, own.reduced_radius, exponent)
        tangential, couple = (stored(state, ends, name, own) for name in names)
        on_first = tangential - force[:, None] * own.normal
        for grains, sign in [(own.first, 1), (other, -1)][: 2 if own is between else 1]:
            np.add.at(net, grains, sign * on_first)
            np.add.at(torque, grains, np.cross(own.normal, tangential) + sign * couple / radii[grains, None])
        virial -= on_first.T @ (own.normal * (own.reach - own.overlap)[:, None])
        friction = (
            np.sqrt(frictions[own.first] * frictions[other]) if own is between else request.get("wall_friction", 0)
        )
        twist = (couple * own.normal).sum(axis=1)
        roll = np.linalg.norm(couple - twist[:, None] * own.normal, axis=1)
        excesses += [
            np.linalg.norm(tangential, axis=1) - friction * force,
            abs((tangential * own.normal).sum(axis=1)),
            roll / own.reduced_radius - request.get("rolling_friction", 0) * force,
            abs(twist) / own.reduced_radius - request.get("twisting_friction", 0) * force,
        ]
        forces.append(force)
    stresses = virial.diagonal()[:dim]
    scale = max(forces[0].mean() if len(pairs) else 0, weights.mean())

    # With materials the file's K is the unit of P.
    unit = file["K"] if "materials" in request else request["stiffness"]
    pressure = (forces[0] @ between.overlap / (unit * len(radii))) ** (1 / exponent)
    if "pressure" in request:
        ratio = pressure / request["pressure"]
    elif "virial_pressure" in request:
        volume = sides.prod() * (np.pi / 4 if "tube_diameter" in request else 1)
        ratio = stresses.mean() / volume / request["virial_pressure"]
    else:
        ratio = 1
    anisotropy = abs(virial[:dim, :dim] / stresses.mean() - np.eye(dim)).max()
    fixed = {AXES.index(axis): side for axis, side in request.get("fixed_sides", {}).items()}
    free = stresses[[axis for axis in range(dim) if axis not in fixed]]
    band, tolerance = (1e-2, 1e-5) if frictions.any() else (1e-3, 1e-8)
    # The default tolerance may rise to what f64 coordinates can express. The manual gives that by P, which under the
    # harmonic law is the overlap over the size, and so for large grains far less than their overlap.
    mean_overlap = (between if len(pairs) else at_walls).overlap.mean()
    overlap = pressure * request["diameter"] if law == "harmonic" and len(pairs) else mean_overlap
    tolerance = max(tolerance, min(file["scalTolerance"], 1e-14 * sides.max() * stiffnesses.max() / unit / overlap))
    holds = {
        "grain count": len(radii) == request["n"],
        "force balance": np.linalg.norm(net, axis=1).max() <= tolerance * scale,
        "torque balance": np.linalg.norm(torque, axis=1).max() <= tolerance * scale,
        "pressure": abs(ratio - 1) <= band,
        "bounds and tangency of the springs": np.concatenate(excesses).max() <= 1e-3 * tolerance * scale,
        "fixed sides": all(abs(sides[axis] / side - 1) < 1e-14 for axis, side in fixed.items()),
        "equal stresses": "independent_sides" not in request or abs(free / free.mean() - 1).max() <= band,
        "isotropy": "shear_stabilized" not in request or anisotropy <= (1e-2 if frictions.any() else 1e-4),
    }
    return [condition for condition, is_met in holds.items() if not is_met]


def slipped_flow(table: Path, request: Request) -> str:
    """What a flow's rows miss by more than 10% in their second half; empty if nothing."""
    rows = np.genfromtxt(table, delimiter=",", names=True)
    held = {"virial_pressure": rows["virial_pressure"][0], "inertial_number": request["deform"]["inertial_number"]}
    misses = (
        column for column, value in held.items() if not abs(rows[column][len(rows) // 2 :].mean() / value - 1) < 0.1
    )
    return next((f"the flow's {column}" for column in misses), "")


def slipped_hold(table: Path, request: Request) -> str:
    """The column of a held stress that is off by 5% in a row, or by 1% in the mean; empty if there is none."""
    rows, hold = np.genfromtxt(table, delimiter=",", names=True), request["deform"].get("hold")
    lateral = [
        f"stress_{axis * 2}" for axis in AXES[: request["dim"] - 1] if axis not in request.get("fixed_sides", {})
    ]
    for column in {"pressure": ["virial_pressure"], "lateral": lateral}.get(hold, []):
        excess = rows[column] / rows[column][0] - 1
        if abs(excess).max() > 0.05 or abs(excess.mean()) > 0.01:
            return f"the held {column}"
    return ""
