"""Judges a saved packing against its request, in f64 and over all pairs, with no code of the product's."""

from pathlib import Path

import numpy as np
from draw import AXES, Request
from numpy.typing import NDArray
from scipy.io import loadmat

Array = NDArray[np.float64]

SIDES = ["scalBoxWidthX", "scalBoxHeightY", "scalBoxDepthZ"]


def normal_force(law: str, overlap: Array, reach: Array, reduced_radius: Array) -> Array:
    """At K = 1."""
    depth = np.maximum(overlap, 0)
    if law == "hertz":
        return np.asarray(4 / 3 * np.sqrt(reduced_radius) * depth**1.5)
    return np.asarray(depth / reach**2) if law == "harmonic" else depth


def touching_pairs(centres: Array, radii: Array, edges: Array) -> tuple[NDArray[np.int64], Array]:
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


def flaws(path: Path, request: Request) -> list[str]:
    """Each condition of the certificate that the file does not meet."""
    file = loadmat(path, simplify_cells=True)
    state, dim, law, stiffness = file["sFullState"], request["dim"], request["law"], request["stiffness"]
    friction, walls = (
        request.get("friction", 0),
        [AXES.index(axis) for axis in request.get("walls", "") if axis in AXES],
    )
    sides, radii = np.array([file[side] for side in SIDES[:dim]]), state["vecDiameter"] / 2
    centres = np.stack([state[f"vecPos{axis.upper()}"] for axis in AXES[:dim]], axis=1)
    edges = np.diag(sides * [axis not in walls for axis in range(dim)])
    edges[np.tril_indices(dim, -1)] = file.get("vecTilt", 0)
    pairs, separation = touching_pairs(centres, radii, edges)
    if file.get("boolUnjammed"):
        return ["no overlap"] * bool(len(pairs)) + ["jamming"] * bool(request.keys() & {"pressure", "virial_pressure"})
    distance, reach = np.linalg.norm(separation, axis=1), radii[pairs].sum(axis=1)
    normal = separation / distance[:, None]
    force = stiffness * normal_force(law, reach - distance, reach, radii[pairs].prod(axis=1) / reach)

    tangential = np.zeros_like(normal)
    if friction:
        listed = zip(np.atleast_1d(state["vecContactNN"]) - 1, np.atleast_1d(state["vecContactMM"]) - 1, strict=True)
        held = dict(zip(listed, np.atleast_2d(state["matFt"]), strict=True))
        tangential = np.array([held.get(tuple(pair), np.zeros(dim)) for pair in pairs])
    on_second = force[:, None] * normal - tangential
    padding = [(0, 0), (0, 3 - dim)]
    moment = np.cross(np.pad(normal, padding), np.pad(tangential, padding))
    net, torque = np.zeros_like(centres), np.zeros((len(radii), 3))
    for end, sign in enumerate([-1, 1]):
        np.add.at(net, pairs[:, end], sign * on_second)
        np.add.at(torque, pairs[:, end], moment)
    virial = (on_second * separation).sum(axis=0)
    for axis in walls:
        for inward, gap in (1, centres[:, axis]), (-1, sides[axis] - centres[:, axis]):
            push = stiffness * normal_force(law, radii - gap, radii, radii)
            net[:, axis] += inward * push
            virial[axis] += push @ gap

    pressure = (force @ (reach - distance) / (stiffness * len(radii))) ** (0.4 if law == "hertz" else 0.5)
    if "pressure" in request:
        ratio = pressure / request["pressure"]
    elif "virial_pressure" in request:
        ratio = virial.sum() / (dim * sides.prod()) / request["virial_pressure"]
    else:
        ratio = 1
    anisotropy = abs(on_second.T @ separation / virial.mean() - np.eye(dim)).max()
    fixed = {AXES.index(axis): side for axis, side in request.get("fixed_sides", {}).items()}
    free = virial[[axis for axis in range(dim) if axis not in fixed]]
    band, tolerance = (1e-2, 1e-5) if friction else (1e-3, 1e-8)
    # The default tolerance may rise to what f64 coordinates can express. The manual gives that by P, which under the
    # harmonic law is the overlap over the size, and so for large grains far less than their overlap.
    overlap = pressure * request["diameter"] if law == "harmonic" else (reach - distance).mean()
    tolerance = max(tolerance, min(file["scalTolerance"], 1e-14 * sides.max() / overlap))
    slack = 1e-3 * tolerance * force.mean()
    holds = {
        "grain count": len(radii) == request["n"],
        "force balance": np.linalg.norm(net, axis=1).max() <= tolerance * force.mean(),
        "torque balance": np.linalg.norm(torque, axis=1).max() <= tolerance * force.mean(),
        "pressure": abs(ratio - 1) <= band,
        "Coulomb bound": (np.linalg.norm(tangential, axis=1) <= friction * force + slack).all(),
        "tangency": abs((tangential * normal).sum(axis=1)).max() <= slack,
        "fixed sides": all(abs(sides[axis] / side - 1) < 1e-14 for axis, side in fixed.items()),
        "equal stresses": "independent_sides" not in request or abs(free / free.mean() - 1).max() <= band,
        "isotropy": "shear_stabilized" not in request or anisotropy <= (1e-2 if friction else 1e-4),
    }
    return [condition for condition, is_met in holds.items() if not is_met]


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
