"""Recomputes a saved packing from its file alone, over all pairs, with no code of the product's."""

from types import SimpleNamespace

import numpy as np
from pytest import approx
from scipy.io import loadmat

AXES = "XYZ"
SIDES = ["scalBoxWidthX", "scalBoxHeightY", "scalBoxDepthZ"]


def law_of(name, stiffness, overlap, radius_product, reach, exponent=2):
    """Force and energy."""
    depth = np.maximum(overlap, 0)
    if name == "hertz":
        scale = stiffness * np.sqrt(radius_product / reach)
        return 4 / 3 * scale * depth**1.5, 8 / 15 * scale * depth**2.5
    scale = stiffness / reach**exponent if name == "harmonic" else stiffness
    return scale * depth ** (exponent - 1), scale * depth**exponent / exponent


def edges_of(box, tilt):
    """As rows."""
    edges = np.diag(np.array(box, float))
    for place, length in zip([(1, 0), (2, 0), (2, 1)], np.atleast_1d(tilt), strict=False):
        edges[place] = length
    return edges


def nearest(toward, edges, wraps=(True,) * 3):
    for axis in reversed(range(len(edges))):
        toward = toward - wraps[axis] * np.rint(toward[..., axis, None] / edges[axis, axis]) * edges[axis]
    return toward


def recompute(path):
    """Dense N x N arrays, in which [i, j] describes what j does to i."""
    file = loadmat(path, simplify_cells=True)
    full, wraps = file["sFullState"], file["vecPeriodic"].astype(bool)
    dim, law, stiffness = len(wraps), file["strContactLaw"], file["K"]
    box = np.array([file[side] for side in SIDES[:dim]])
    x = np.stack([full["vecPos" + axis] for axis in AXES[:dim]], axis=1)
    radius = full["vecDiameter"] / 2
    edges = edges_of(box, file.get("vecTilt", []))
    toward = nearest(x[None] - x[:, None], edges, wraps)
    distance = np.linalg.norm(toward, axis=2) + np.diag(np.full(len(x), 1e30))
    normal = toward / distance[..., None]
    reach = np.add.outer(radius, radius)
    exponent = 2.5 if law == "hertz" else file.get("scalExponent", 2)
    force, energy = law_of(law, stiffness, reach - distance, np.outer(radius, radius), reach, exponent)
    tangential = np.zeros_like(normal)
    if file["boolFrictionOn"]:
        first, second = (np.atleast_1d(full[name]).astype(int) - 1 for name in ("vecContactNN", "vecContactMM"))
        springs = np.reshape(full["matFt"], (len(first), dim))
        tangential[first, second], tangential[second, first] = springs, -springs
    net = (tangential - force[..., None] * normal).sum(axis=1)
    at_wall, wall_virial = np.zeros(len(x), bool), np.zeros(dim)
    for axis in np.flatnonzero(~wraps):
        for sign, gap in (1, x[:, axis]), (-1, box[axis] - x[:, axis]):
            push = law_of(law, stiffness, radius - gap, radius**2, radius, exponent)[0]
            net[:, axis] += sign * push
            wall_virial[axis] += push @ gap
            at_wall |= gap < radius
    twist = np.einsum("ija,ijb->iab", normal, tangential)
    torque = np.linalg.norm(twist - twist.transpose(0, 2, 1), axis=(1, 2)) / np.sqrt(2)
    touching = force > 0
    keep = np.ones(len(x), bool)
    for _ in x:
        keep &= touching[:, keep].sum(axis=1) + 2 * at_wall >= file["scalMinContacts"]
    per_grain = energy.sum() / 2 / (len(x) * stiffness)
    mean_force = force[touching].mean()
    figures = {
        "n": len(x),
        "n_backbone": keep.sum(),
        "pressure": (exponent * per_grain) ** (1 / exponent),
        "virial_pressure": ((force * distance).sum() / 2 + wall_virial.sum()) / (dim * box.prod()),
        "packing_fraction": (np.pi * radius**dim * (dim + 1) / 3).sum() / box.prod(),
        "z_backbone": touching[keep][:, keep].sum() / keep.sum(),
    }
    stress = np.einsum("ija,ijb->ab", force[..., None] * normal - tangential, toward) / 2 / box.prod()
    stress += np.diag(wall_virial) / box.prod()
    residual = max(np.linalg.norm(net, axis=1).max(), torque.max()) / mean_force
    return SimpleNamespace(**locals())


def audit(report, tolerance=None):
    """Checks the file of a `pack` or `relax` against the definition of convergence, and against the report."""
    found = recompute(report["file"])
    file, frictional = found.file, found.file["boolFrictionOn"]
    assert found.residual <= 1.01 * (tolerance or (1e-5 if frictional else 1e-8))
    for name, target in ("pressure", file["P_target"]), ("virial_pressure", file["scalVirialTarget"]):
        assert not target or found.figures[name] == approx(target, rel=1e-2 if frictional else 1e-3, abs=0)
    assert {name: report[name] for name in found.figures} == approx(found.figures, rel=1e-7, abs=0)
    assert (np.linalg.norm(found.tangential, axis=2) <= file["scalMu"] * found.force + 1e-9 * found.mean_force).all()
    assert abs((found.tangential * found.normal).sum(axis=2)).max() <= 1e-9 * found.mean_force
    if file.get("boolShearStabilized"):
        pressure = found.figures["virial_pressure"]
        assert abs(found.stress / pressure - np.eye(found.dim)).max() <= (1e-2 if frictional else 1e-4)
    assert (file["scalFormatVersion"] == 3) == (not found.wraps.all() or "scalExponent" in file)
    assert ((found.x >= 0) & (found.x < found.box)).all()
    assert file["scalMinContacts"] == (2 if frictional else found.dim + 1)
    assert (found.full["vecKeep"] == found.keep).all()
    for name in ["vecDiameter", *("vecPos" + axis for axis in AXES[: found.dim])]:
        assert (file[name] == found.full[name][found.keep]).all()
    stored = ["N_original", "N", "scalPressure", "scalVirialPressure", "scalPackingFractionFull", "scalMeanCoordNum"]
    assert [file[name] for name in stored] == approx(list(found.figures.values()), rel=1e-7, abs=0)
    return found
