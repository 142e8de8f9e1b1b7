"""Draws valid requests at random, over every physical setting. A request is the content of a configuration file."""

import math
import random
import statistics
from typing import Any

Request = dict[str, Any]

AXES = "xyz"
FEWEST_GRAINS = 20
# Most requests are small, so that two thousand of them fit in an hour.
USUAL_MOST_GRAINS = 500
LARGE_SHARE = 0.05
STABILIZED_SHARE = 0.2
DEFORMED_SHARE = 0.15
LOADED_SHARE = 0.3
ENGINEERED_SHARE = 0.4
GLASSY_SHARE = 0.3
# The mean pressure of fewer grains scatters by more than the check allows.
FEWEST_FLOWING = 100
# The steps of a path grow with its length over the strain of the contacts.
MOST_CONTACT_STRAINS = 2000


def log_uniform(chance: random.Random, low: float, high: float) -> float:
    return float(f"{math.exp(chance.uniform(math.log(low), math.log(high))):.3g}")


def draw_sizes(chance: random.Random, grains: int) -> tuple[Request, list[float]]:
    """The settings, and diameters like those that they give, in units of D."""
    kind = chance.choice(["default", "default", "binary", "binary", "uniform", "lognormal"])
    if kind == "lognormal":
        spread = log_uniform(chance, 0.03, 0.5)
        width = math.sqrt(math.log1p(spread**2))
        diameters = [chance.lognormvariate(-(width**2) / 2, width) for _ in range(grains)]
        return {"distribution": kind, "polydispersity": spread}, diameters
    ratio = 1.4 if kind == "default" else log_uniform(chance, 1, 100)
    if kind == "uniform":
        return {"distribution": kind, "size_ratio": ratio}, [chance.uniform(1, ratio) for _ in range(grains)]
    share = 0.5 if kind == "default" else chance.choice([0.1, 0.5, 0.8, 0.9, 0.95])
    small = int(share * grains)
    settings = {} if kind == "default" else {"size_ratio": ratio, "number_fraction": share}
    return settings, [1.0] * small + [ratio] * (grains - small)


def draw_box(chance: random.Random, dim: int, usual_side: float) -> Request:
    box: Request = {}
    if chance.random() < 0.3:
        box["walls"] = ",".join(sorted(chance.sample(AXES[:dim], chance.randint(1, dim))))
    if chance.random() < 0.25:
        box["aspect"] = [round(chance.uniform(1, 4), 2) for _ in range(dim)]
    if chance.random() < 0.15:
        box["fixed_sides"] = {chance.choice(AXES[:dim]): float(f"{usual_side * chance.uniform(0.6, 1.5):.4g}")}
    if chance.random() < 0.2:
        box["independent_sides"] = True
    return box


def draw_dynamics(chance: random.Random, time_unit: float) -> Request:
    route = chance.choice(["quench", "verlet", "friction", "friction"])
    if route == "quench":
        return chance.choice([{"descent": False}, {}, {"protocol": "anneal"}, {"protocol": "anneal"}])
    settings: Request = {"protocol": "verlet"}
    if route == "friction":
        settings |= {"friction": log_uniform(chance, 0.01, 10), "mindlin": chance.random() < 0.35}
        if chance.random() < 0.3:
            settings["kt_ratio"] = log_uniform(chance, 0.05, 2)
    if chance.random() < 0.2:
        for dashpot in ["gamma_normal", "gamma_tangential"][: 2 if route == "friction" else 1]:
            settings[dashpot] = float(f"{log_uniform(chance, 0.01, 20) / time_unit:.3g}")
    return settings


def draw(seed: int, index: int, most_grains: int) -> Request:
    """Request `index` of a census. It does not depend on how many others there are."""
    chance = random.Random(f"{seed} {index}")
    usual_most = min(USUAL_MOST_GRAINS, most_grains)
    limits = (usual_most, most_grains) if chance.random() < LARGE_SHARE else (FEWEST_GRAINS, usual_most)
    grains, dim = round(log_uniform(chance, *limits)), chance.choice([2, 3])
    law = chance.choice(["hooke", "hertz", "harmonic"])
    stiffness, diameter, mass = 100.0, 1.0, 1.0
    if chance.random() < 0.3:
        ranges = [(1e-2, 1e11), (1e-6, 1e2), (1e-12, 1e3)]
        stiffness, diameter, mass = (log_uniform(chance, *bounds) for bounds in ranges)
    request: Request = {"n": grains, "dim": dim, "seed": chance.randrange(1, 10**6), "law": law}
    request |= {"stiffness": stiffness, "diameter": diameter, "mass": mass, "mass_by_volume": chance.random() < 0.2}
    sizes, diameters = draw_sizes(chance, grains)
    volume = sum(size**dim for size in diameters) * diameter**dim
    spring = stiffness * {"hooke": 1, "hertz": diameter, "harmonic": diameter**-2}[law]
    request |= sizes | draw_box(chance, dim, volume ** (1 / dim))
    request |= draw_dynamics(
        chance, math.sqrt(mass / spring) if not request["mass_by_volume"] else math.sqrt(mass * diameter**dim / spring)
    )
    overlap = log_uniform(chance, 1e-4 if "friction" in request else 1e-7, 0.1)
    if chance.random() < 0.2:
        # About the stress at which grains of the mean size by volume overlap by that share of their diameter.
        size = diameter * sum(size ** (dim + 1) for size in diameters) / sum(size**dim for size in diameters)
        force = stiffness * {"hooke": overlap * size, "hertz": overlap**1.5 * size**2, "harmonic": overlap / size}[law]
        request["virial_pressure"] = float(f"{0.4 * force / size ** (dim - 1):.3g}")
    else:
        request["pressure"] = float(f"{overlap * diameter ** {'hooke': 1, 'hertz': 1.2, 'harmonic': 0}[law]:.3g}")
    if not request.keys() & {"walls", "fixed_sides"} and chance.random() < STABILIZED_SHARE:
        request["shear_stabilized"] = True
    if "friction" in request and chance.random() < LOADED_SHARE:
        # P is a length, which large grains share among few contacts.
        is_length = "pressure" in request and law != "harmonic"
        request["deform"] = draw_loading(chance, request, overlap, overlap / max(diameters) if is_length else overlap)
    elif "friction" not in request and chance.random() < DEFORMED_SHARE:
        request["deform"] = draw_path(chance, request, overlap)
    if chance.random() < ENGINEERED_SHARE:
        size = diameter * statistics.mean(diameters)
        force = stiffness * {"hooke": overlap * size, "hertz": overlap**1.5 * size**2, "harmonic": overlap / size}[law]
        engineer(chance, request, volume ** (1 / dim), diameter * max(diameters), force)
    elif chance.random() < GLASSY_SHARE:
        vitrify(chance, request)
    return request


def vitrify(chance: random.Random, request: Request) -> None:
    """Adds another exponent and `swap`, where they can act."""
    if request["law"] == "harmonic" and request.get("pressure", 0) >= 1e-4:
        request["exponent"] = chance.choice([2.5, 3, 3.5, 4])
    if "distribution" in request and "friction" not in request:
        leave_out(request, "descent gamma_normal")
        request |= {"protocol": "swap", "swap_rounds": chance.choice([10, 100])}


def leave_out(request: Request, keys: str) -> None:
    for key in keys.split():
        request.pop(key, None)


def engineer(chance: random.Random, request: Request, side: float, largest: float, force: float) -> None:
    """Adds some of a tube, gravity, rough walls, rolling, materials and a flow. `force` is a typical contact's."""
    dim = request["dim"]
    width = float(f"{max(side * chance.uniform(0.4, 1.2), 3.5 * largest):.4g}")
    if dim == 3 and chance.random() < 0.35:
        leave_out(request, "walls aspect fixed_sides independent_sides shear_stabilized deform")
        request |= {"tube_diameter": width} | chance.choice([{}, {"walls": "z"}])
    if chance.random() < 0.35:
        leave_out(request, "pressure virial_pressure aspect independent_sides shear_stabilized deform protocol descent")
        leave_out(request, "gamma_normal gamma_tangential")
        if "tube_diameter" not in request:
            request["fixed_sides"] = dict.fromkeys(AXES[: dim - 1], width)
        grain_mass = request["mass"] * (side**dim / request["n"] if request["mass_by_volume"] else 1)
        layers = max(1, request["n"] ** (1 / dim) * (side / width) ** (dim - 1))
        request["gravity"] = float(f"{0.3 * force / (grain_mass * layers):.3g}")
        request["restitution"] = round(chance.uniform(0.1, 0.9), 2)
    if "friction" in request:
        if request.keys() & {"walls", "tube_diameter", "gravity"} and chance.random() < 0.7:
            request["wall_friction"] = log_uniform(chance, 0.03, 1)
        for key in ["rolling", "twisting"][: dim - 1]:
            if chance.random() < 0.55:
                request[f"{key}_friction"] = log_uniform(chance, 0.01, 1)
                request[f"{key}_ratio"] = chance.choice([1, log_uniform(chance, 0.1, 3)])
    if chance.random() < 0.35:
        count = chance.randint(2, 4)
        request["materials"] = [draw_material(chance, request, place, 1 / count) for place in range(count)]
    is_periodic = not request.keys() & {"walls", "tube_diameter", "gravity", "fixed_sides"}
    if (
        is_periodic
        and request["n"] >= FEWEST_FLOWING
        and request.get("deform", {}).keys() & {"shear", "axial"}
        and chance.random() < 0.7
    ):
        request["restitution"] = round(chance.uniform(0.1, 0.9), 2)
        request["deform"] = {"shear": 2, "hold": "pressure", "inertial_number": log_uniform(chance, 0.03, 0.3)}


def draw_material(chance: random.Random, request: Request, place: int, share: float) -> Request:
    stiffness = float(f"{request['stiffness'] * log_uniform(chance, 1, 100):.3g}")
    material = {"name": f"material{place}", "volume_fraction": share, "stiffness": stiffness}
    return material | ({"friction": log_uniform(chance, 0.03, 2)} if "friction" in request else {})


def materials_file(request: Request) -> str:
    """The part of the request that no flag gives, as TOML."""
    lines = (
        ["[[materials]]", *(f"{key} = {value!r}" for key, value in own.items())] for own in request.get("materials", [])
    )
    return "".join(f"{line}\n" for table in lines for line in table)


def draw_path(chance: random.Random, request: Request, overlap: float) -> Request:
    """Three increments, each of up to about the overlaps."""
    step = min(float(f"{overlap * log_uniform(chance, 0.01, 1):.3g}"), 0.01)
    paths = [] if set(request.get("walls", "")) & {"x", "y"} else [("shear", "volume"), ("shear", "pressure")]
    if "fixed_sides" not in request:
        paths += [("axial", hold) for hold in ("volume", "pressure", "lateral")]
    kind, hold = chance.choice(paths or [("ladder", "")])
    if kind == "ladder":
        key = "pressure" if "pressure" in request else "virial_pressure"
        return {key + "s": [request[key] / 2, request[key]]}
    return {kind: chance.choice([-3, 3]) * step, "step": step, "hold": hold}


def draw_loading(chance: random.Random, request: Request, overlap: float, contact_strain: float) -> Request:
    """A frictional path of any kind, which mostly goes far beyond the grains' elastic range."""
    kinds = ["axial", "axial", "ladder"] + ["shear"] * (not set(request.get("walls", "")) & {"x", "y"})
    kind = chance.choice(kinds)
    path: Request = {"friction": min(10, 3 * request["friction"])} if chance.random() < 0.3 else {}
    if kind == "ladder":
        key = "pressure" if "pressure" in request else "virial_pressure"
        rungs = [float(f"{request[key] * log_uniform(chance, 0.1, min(10, 0.1 / overlap)):.3g}") for _ in range(3)]
        return path | {key + "s": rungs} | chance.choice([{}, {"hold": "sides"}])
    holds = ["volume", "pressure"] + ["lateral", "lateral", "sides"] * (kind == "axial")
    path["hold"] = chance.choice(holds)
    # An oedometer's stress grows without bound.
    strain = log_uniform(chance, 0.01, {"shear": 1, "axial": 0.2}[kind] if path["hold"] != "sides" else 0.03)
    strain = min(strain, float(f"{MOST_CONTACT_STRAINS * contact_strain:.3g}"))
    if chance.random() < 0.25:
        strain, path["cycles"] = strain / 8, 2
    return path | {kind: chance.choice([-1, 1]) * strain, "step": strain / 20}


def flags(request: Request) -> list[str]:
    """The request as arguments of `grainpack pack`, or its path as those of `grainpack deform`."""
    words = []
    for key, value in request.items():
        if key in ("deform", "materials"):
            continue
        flag = "--" + key.replace("_", "-")
        if key == "descent":
            words.append("--no-descent")
        elif isinstance(value, bool):
            words += [flag] * value
        elif isinstance(value, dict):
            words += [flag, ",".join(f"{axis}={side}" for axis, side in value.items())]
        else:
            words += [flag, ",".join(map(str, value)) if isinstance(value, list) else str(value)]
    return words


def kinds(request: Request) -> list[str]:
    """The rows of the table in which a request counts."""
    route = "friction" if "friction" in request else request.get("protocol", "quench")
    marks = {
        "size ratio of 12 or more": request.get("size_ratio", 1) >= 12,
        "walls": "walls" in request,
        "fixed side": "fixed_sides" in request,
        "independent sides": "independent_sides" in request,
        "stabilised": "shear_stabilized" in request,
        "deformed by increments": "deform" in request and route != "friction",
        "loaded with friction": "deform" in request and route == "friction",
        "dashpots": "gamma_normal" in request,
        "mass by volume": request["mass_by_volume"],
        "other units": request["stiffness"] != 100,
        "virial target": "virial_pressure" in request,
        f"over {USUAL_MOST_GRAINS} grains": request["n"] > USUAL_MOST_GRAINS,
    }
    engineered = {
        "rolling or twisting": bool(request.keys() & {"rolling_friction", "twisting_friction"}),
        "rough walls": "wall_friction" in request,
        "tube": "tube_diameter" in request,
        "poured": "gravity" in request,
        "materials": "materials" in request,
        "flow": "inertial_number" in request.get("deform", {}),
    }
    groups = {"engineered": any(engineered.values()), "glassy": "exponent" in request or route == "swap"}
    marks |= engineered | groups | {"plain": not any(groups.values())}
    return [f"{route}, {request['law']}", *(mark for mark, applies in marks.items() if applies), "all"]
