"""Times grainpack against LAMMPS on the same states and the same cores, in alternating pairs.

Usage: python benches/versus_lammps.py GRAINPACK [verlet] [run] [relax] [shear] [triaxial] [rolling] [pour] [silo]

It needs Linux, and `lmp` with MPI and `mpirun` on the PATH; `scripts/versus-lammps` sees to that. LAMMPS is timed by
its own loop timer, at the fastest of the settings tried here. It exits 1 if a target is missed. `CORES=2` leaves out
the runs on one core.
"""

import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timing

CORES = [int(cores) for cores in os.environ.get("CORES", "1 2").split()]
PAIRS = 3
STEPS = 1000
RELAX_SEEDS = range(1, 6)
TOLERANCE = 1e-8
# Over the pressure.
SAME_STRESS = 1e-6
# Diameters 1 and 1.4 are types 1 and 2. LAMMPS's constant is K/2.
HARMONIC = """atom_style atomic
read_data {state}.data
mass * 1
pair_style harmonic/cut
pair_coeff 1 1 0.5 1.0
pair_coeff 1 2 0.5 1.2
pair_coeff 2 2 0.5 1.4
fix 1 all nve
"""
GRANULAR = """atom_style sphere
comm_modify vel yes
read_data {state}.data
set group all mass 1
pair_style gran/hooke/history 1 0.333333 0.01 0 0.5 0
pair_coeff * *
fix 1 all nve/sphere {disc}
"""
GLASS = "--dim 3 --youngs-modulus 70e9 --poisson-ratio 0.22 --density 2500 --diameter 5e-4 --virial-pressure 1e5"
BEADS = """units si
atom_style sphere
comm_modify vel yes
read_data {state}.data
pair_style granular
pair_coeff * * hertz/material 70e9 0.5 0.22 tangential mindlin/force NULL 1 0.5 damping coeff_restitution
fix 1 all nve/sphere
compute stress all pressure NULL pair
"""
ROLLING = """pair_style granular
pair_coeff * * hooke 1 0.01 damping velocity tangential linear_history 0.333333 0 0.5 rolling sds 0.333333 0 0.1"""
POURED = GLASS.replace(
    "5e-4 --virial-pressure 1e5", "1e-3 --size-ratio 1.2 --gravity 9.81 --friction 0.4 --wall-friction 0.3"
)
# Over the script's own, which is safe for overlaps of 1%. An impact gives a tenth of that.
LONGER_STEP = 4


@dataclass(frozen=True)
class Settings:
    skin: float
    newton: str = "on"
    every: int = 1


def run(cores: int, *command: str) -> str:
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores])), *command]
    variables = {"OMP_NUM_THREADS": "1"}
    if os.geteuid() == 0:
        variables |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    done = subprocess.run(pinned, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def grainpack(binary: str, cores: int, arguments: str) -> Any:
    return json.loads(run(cores, binary, *arguments.split(), "--json", "--quiet"))


def lammps(cores: int, dim: int, model: str, settings: Settings, work: str) -> tuple[float, str]:
    """The seconds of the last run or minimisation, and the output."""
    Path("in").write_text(
        f"dimension {dim}\nnewton {settings.newton}\n{model}neighbor {settings.skin} bin\n"
        f"neigh_modify delay 0 every {settings.every} check yes\nthermo_modify norm no\n{work}\n"
    )
    output = run(cores, "mpirun", "-np", str(cores), "lmp", "-in", "in", "-log", "none")
    if settings.every > 1 and "Dangerous builds = 0" not in output:
        sys.exit("LAMMPS may have missed a pair")
    return float(re.findall(r"Loop time of (\S+)", output)[-1]), output


def save(binary: str, name: str, state: dict[str, Any], friction: bool) -> str:
    """Writes the state for both programs, and returns LAMMPS's commands that read it."""
    np.savez(f"{name}.npz", **state)
    count, dim = state["positions"].shape
    if friction:
        grainpack(binary, 1, f"convert {name}.npz {name}.data")
        return GRANULAR.format(state=name, disc="disc" if dim == 2 else "")
    limits = [*((0, side) for side in state["box"]), (-0.5, 0.5)]
    box = "".join(
        f"{low} {float(high)!r} {axis}lo {axis}hi\n" for (low, high), axis in zip(limits, "xyz", strict=False)
    )
    columns = [np.arange(count) + 1, 1 + (state["radii"] > 0.6), state["positions"], np.zeros((count, 3 - dim))]
    header = f"grains\n\n{count} atoms\n2 atom types\n{box}\nAtoms\n"
    np.savetxt(f"{name}.data", np.column_stack(columns), "%.17g", header=header, comments="")
    return HARMONIC.format(state=name)


def shaken_packing(binary: str, dim: int, friction: bool, tile: int = 1000, shake: float = 1e-4) -> str:
    """100 tiles at P = 0.01, each grain moved by up to `shake` along each axis, and at rest.

    They balance without friction, since a data file cannot hold springs.
    """
    file = grainpack(binary, 1, f"pack -n {tile} --dim {dim} --pressure 0.01 --stiffness 1")["file"]
    copies = "10x10" if dim == 2 else "5x5x4"
    grainpack(binary, 1, f"tile {file} {copies} --friction {friction / 2} -o state.npz")
    state = dict(np.load("state.npz"))
    state["positions"] += np.random.default_rng(1).uniform(-shake, shake, state["positions"].shape)
    return save(binary, "state", state, friction)


def verdict(name: str, cores: int, pairs: list[tuple[float, float]], unit: str, target: float, best: Settings) -> bool:
    ratio = statistics.median(theirs / ours for ours, theirs in pairs)
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    print(
        f"| {name} | {cores} | {ours:.1f} {unit} | {theirs:.1f} {unit} | {ratio:.2f} | {target} | {best} |", flush=True
    )
    return ratio >= target


def fastest(candidates: list[Settings], cost: Callable[[Settings], float]) -> Settings:
    """By the best of several rounds, so that a slow moment of the machine does not pick a slow setting."""
    rounds = [[cost(candidate) for candidate in candidates] for _ in range(3)]
    return candidates[int(np.min(rounds, axis=0).argmin())]


def compare_steps(binary: str) -> Iterator[bool]:
    for dim, friction in itertools.product([2, 3], [False, True]):
        model = shaken_packing(binary, dim, friction)

        def theirs(cores: int, steps: int, settings: Settings, dim: int = dim, model: str = model) -> float:
            return lammps(cores, dim, model, settings, f"timestep 0.1\nrun {steps}")[0] * 1e4 / steps

        # Nothing moves far enough for a rebuild, so a thin skin and rare checks only help LAMMPS.
        candidates = [Settings(0.01, newton, 100) for newton in ("on", "off")]
        for cores in CORES:
            bench = f"bench --state state.npz --backend cpu --threads {cores} --steps {STEPS}"
            pairs = []
            for _ in range(PAIRS):
                ours = grainpack(binary, cores, bench)["results"][0]["verlet"]["nanoseconds"]
                # Which is faster changes with the load on the machine, so each pair tries both.
                times = {settings: theirs(cores, 100, settings) for settings in candidates}
                best = min(times, key=times.__getitem__)
                pairs.append((ours, times[best]))
            name = f"Verlet, {dim}D{', friction' * friction}"
            yield verdict(name, cores, pairs, "ns", 3 if friction else 4, best)


def compare_runs(binary: str) -> Iterator[bool]:
    """The steps after a shake that rearranges the grains, with all their rebuilds."""
    steps = 1900
    for friction, target in (False, 4), (True, 3.5):
        model = shaken_packing(binary, 2, friction, tile=1024, shake=0.1)
        work = f"fix 2 all viscous 0.05\ntimestep 0.2\nrun {steps}"
        for cores in CORES:
            bench = f"bench --state state.npz --backend cpu --threads {cores} --steps {steps}"
            pairs = []
            for _ in range(PAIRS):
                ours = grainpack(binary, cores, bench)["results"][0]["verlet"]["nanoseconds"]
                candidates = [Settings(0.2, newton) for newton in ("on", "off")]
                times = {settings: lammps(cores, 2, model, settings, work)[0] for settings in candidates}
                best = min(times, key=times.__getitem__)
                pairs.append((ours, times[best] * 1e9 / (102_400 * steps)))
            yield verdict(f"A whole run, 2D{', friction' * friction}", cores, pairs, "ns", target, best)


def compare_relaxation(binary: str) -> Iterator[bool]:
    radii = np.repeat([0.5, 0.7], 5000)
    box = np.full(2, np.sqrt(np.pi * (radii**2).sum() / 0.846))
    starts = {seed: np.random.default_rng(seed).random((len(radii), 2)) * box for seed in RELAX_SEEDS}
    models = {
        seed: save(binary, f"start{seed}", {"positions": positions, "radii": radii, "box": box}, False)
        for seed, positions in starts.items()
    }

    def theirs(cores: int, seed: int, force: float, limit: int, settings: Settings) -> tuple[float, str]:
        work = f"min_style cg\nmin_modify norm inf line quadratic\nminimize 0 {force} {limit} {limit}"
        return lammps(cores, 2, models[seed], settings, work)

    candidates = [Settings(skin, newton) for skin in (0.1, 0.2) for newton in ("on", "off")]
    best = fastest(candidates, lambda settings: theirs(1, 1, 0, 1500, settings)[0])
    for cores in CORES:
        totals = np.zeros(2)
        for seed in RELAX_SEEDS:
            started = time.perf_counter()
            flags = f"--stiffness 1 --walls none --backend cpu --threads {cores} --tol {TOLERANCE}"
            grainpack(binary, cores, f"relax start{seed}.npz -o relaxed.npz {flags}")
            totals[0] += time.perf_counter() - started
            grainpack(binary, cores, "analyze relaxed.npz --contacts contacts.csv")
            # At K = 1 a force is an overlap. A limit on components is slightly easier than ours on lengths.
            mean_force = np.loadtxt("contacts.csv", delimiter=",", skiprows=1)[:, 2].mean()
            seconds, output = theirs(cores, seed, TOLERANCE * mean_force, 10**7, best)
            totals[1] += seconds
            if "force tolerance" not in output:
                print(f"LAMMPS gave up short of the tolerance on seed {seed}; its time so far counts", file=sys.stderr)
        yield verdict("relax, 2D, five seeds", cores, [(totals[0], totals[1])], "s", 12, best)


def sheared_by_lammps(model: str, shift: float, force: float, count: int, settings: Settings) -> tuple[float, str]:
    """The seconds of all minimisations, and the output."""
    increment = (
        f"change_box all xy delta {shift!r} remap units box\n"
        f"minimize 0 {force} 10000000 10000000\nprint 'stress $(pxy:%.17g)'\n"
    )
    work = "thermo_style custom step pxy\nmin_style cg\nmin_modify norm inf line quadratic\n" + increment * count
    output = lammps(CORES[-1], 2, model + "change_box all triclinic\n", settings, work)[1]
    return sum(map(float, re.findall(r"Loop time of (\S+)", output))), output


def hysteresis(binary: str, step: float, increments: int) -> float:
    """By what share of p the shear stress has changed after so many increments, and as many back."""
    for start, end, sign in ("start", "turn", 1), ("turn", "back", -1):
        flags = f"--shear={sign * step * increments} --step {step} --backend cpu"
        timing.run(binary, f"deform {start}.npz -o {end}.npz {flags}")
    there, back = (np.genfromtxt(f"{name}.csv", delimiter=",", names=True) for name in ("turn", "back"))
    return float(abs(back["stress_xy"][-1] - there["stress_xy"][0]) / there["virial_pressure"][0])


def compare_shear(binary: str, grains: int, increments: int) -> bool:
    """Both start from one certified packing, and follow the same increments to the same residual.

    They must agree while the path is reversible. In a rearrangement two minimisers may find two minima, and in a large
    packing the first one is too small to show as a drop of the stress.
    """
    step, cores = 1e-4, CORES[-1]
    state = dict(
        np.load(grainpack(binary, cores, f"pack -n {grains} --pressure 0.01 --stiffness 1 --format npz")["file"])
    )
    model = save(binary, "start", state, False)
    grainpack(binary, cores, "analyze start.npz --contacts contacts.csv")
    force = TOLERANCE * np.loadtxt("contacts.csv", delimiter=",", skiprows=1)[:, 2].mean()
    theirs = partial(sheared_by_lammps, model, step * float(state["box"][1]))
    candidates = [Settings(skin, newton) for skin in (0.02, 0.1) for newton in ("on", "off")]
    best = fastest(candidates, lambda settings: theirs(force * grains / 10, 1, settings)[0])
    command = f"deform start.npz -o end.npz --shear {step * increments} --step {step} --backend cpu"
    before = timing.run(binary, command, cores)["wall"]
    seconds, output = theirs(force, increments, best)
    after = timing.run(binary, command, cores)["wall"]
    ours = np.genfromtxt("end.csv", delimiter=",", names=True)
    misses = abs(np.array(re.findall(r"^stress (\S+)", output, re.MULTILINE), float) - ours["stress_xy"][1:])
    agreeing = np.append(misses < SAME_STRESS * ours["virial_pressure"][1:], False).argmin()
    before_parting, after_parting = (hysteresis(binary, step, max(1, int(count))) for count in (agreeing, agreeing + 1))
    met = output.count("force tolerance")
    print(
        f"{grains} discs: the stresses agree to 1e-6 p for {agreeing} increments; going there and back changes "
        f"ours by {before_parting:.1e} p, and with one increment more by {after_parting:.1e} p; "
        f"LAMMPS met the tolerance in {met} of {increments}; ours took {ours['steps'].mean():.0f} steps each",
        file=sys.stderr,
    )
    name, pair = f"deform, {grains} discs, {increments} increments", ((before + after) / 2, seconds)
    return verdict(name, cores, [pair], "s", 10, best) and bool(agreeing == increments or after_parting > SAME_STRESS)


def undrained_by_us(binary: str, cores: int, name: str, strain: float) -> tuple[Any, Any]:
    """The report, and the table at the default step."""
    command = f"deform {name}.mat -o end.mat --friction 0.5 --axial {strain} --backend cpu"
    return timing.run(binary, command, cores), np.genfromtxt("end.csv", delimiter=",", names=True)


def undrained_by_lammps(cores: int, name: str, ours: Any, time_step: float, settings: Settings) -> tuple[float, Any]:
    """The seconds, and q after each of ten stages. Their rate follows our pressure, at our steady inertial number."""
    radii = np.load(f"{name}.npz")["radii"]
    diameter = 2 * np.average(radii, weights=radii**3)
    work = f"timestep {time_step}\nthermo_style custom step c_stress[1]\n"
    for stage in np.split(ours[1:], 10):
        rate = np.median(ours["inertial_number"]) * np.sqrt(stage["virial_pressure"].mean() / 2500) / diameter
        strain = len(stage) * ours["strain"][1]
        steps = round(strain / (rate * time_step))
        rate = strain / (steps * time_step)
        work += f"fix 2 all deform 1 x trate {rate / 2} y trate {rate / 2} z trate {-rate} remap v\nrun {steps}\n"
        work += "print 'deviator $(c_stress[3]-(c_stress[1]+c_stress[2])/2)'\nunfix 2\n"
    output = lammps(cores, 3, BEADS.format(state=name) + "thermo_modify lost ignore\n", settings, work)[1]
    seconds = sum(map(float, re.findall(r"Loop time of (\S+)", output)))
    return seconds, np.array(re.findall(r"^deviator (\S+)", output, re.MULTILINE), float)


def compare_triaxial(binary: str) -> Iterator[bool]:
    strain, cores = 0.02, CORES[-1]
    for name, grains in ("few", 1000), ("beads", 10_000):
        Path(grainpack(binary, cores, f"pack -n {grains} {GLASS}")["file"]).rename(f"{name}.mat")
        for extension in "npz", "data":
            grainpack(binary, cores, f"convert {name}.mat {name}.{extension}")
    grainpack(binary, cores, "tile beads.mat 5x2x1 -o many.mat")
    few = undrained_by_us(binary, 1, "few", strain)[1]
    expected = few["deviator_stress"][len(few) // 10 :: len(few) // 10]

    def is_safe(time_step: float) -> bool:
        """An unstable step heats the grains, and their strength is then far off, or the run fails."""
        try:
            found = undrained_by_lammps(1, "few", few, time_step, Settings(1e-4))[1]
        except SystemExit:
            return False
        return bool(abs(found / expected - 1).max() < 0.2)

    time_step = next(filter(is_safe, 6e-7 * 0.9 ** np.arange(20)))
    ours = undrained_by_us(binary, cores, "beads", strain)[1]
    candidates = [Settings(skin, newton) for skin in (1e-5, 3e-5) for newton in ("on", "off")]
    best = fastest(candidates, lambda settings: undrained_by_lammps(cores, "beads", ours[:11], time_step, settings)[0])
    pairs = []
    for _ in range(PAIRS):
        report = undrained_by_us(binary, cores, "beads", strain)[0]
        seconds, deviators = undrained_by_lammps(cores, "beads", ours, time_step, best)
        pairs.append((report["wall"], seconds))
    miss = abs(ours["deviator_stress"][len(ours) // 10 :: len(ours) // 10] / deviators - 1).max()
    many = undrained_by_us(binary, cores, "many", strain)[0]
    print(
        f"LAMMPS's step is {time_step:.2e} s, I is {np.median(ours['inertial_number']):.1e}, and q differs by up to "
        f"{miss:.1%}; 100,000 spheres take {many['steps']} steps, {many['wall']:.0f} s and {many['peak'] / 1e6:.0f} MB",
        file=sys.stderr,
    )
    yield verdict("deform, 10,000 frictional spheres, undrained", cores, pairs, "s", 5, best)


def compare_rolling(binary: str) -> Iterator[bool]:
    cores, model = CORES[-1], shaken_packing(binary, 3, True)
    grainpack(binary, 1, "convert state.npz rolling.npz --rolling-friction 0.1")
    model = re.sub(r"pair_style.*\npair_coeff.*", ROLLING, model)
    candidates = [Settings(0.01, newton, 100) for newton in ("on", "off")]
    pairs, costs = [], []
    for _ in range(PAIRS):
        bench = f"bench --backend cpu --threads {cores} --steps 300 --state"
        plain, ours = (
            grainpack(binary, cores, f"{bench} {name}.npz")["results"][0]["verlet"]["nanoseconds"]
            for name in ("state", "rolling")
        )
        times = {
            settings: lammps(cores, 3, model, settings, "timestep 0.1\nrun 100")[0] * 100 for settings in candidates
        }
        best = min(times, key=times.__getitem__)
        pairs.append((ours, times[best]))
        costs.append(ours / plain)
    print(f"rolling makes our step {statistics.median(costs):.2f} times as long", file=sys.stderr)
    yield verdict("Verlet, 3D, rolling", cores, pairs, "ns", 3, best) and statistics.median(costs) <= 1.6


def settled_by_lammps(mean_force: float, drag: float) -> float:
    """The seconds to our tolerance, or infinity. The grains fall for 0.15 s, and then settle at this rate of drag."""
    script = Path("cloud.in").read_text().replace("run 0\n", "")
    script += f"""variable force atom sqrt(fx^2+fy^2+fz^2)
compute loads all property/atom tqx tqy tqz radius
variable torque atom sqrt(c_loads[1]^2+c_loads[2]^2+c_loads[3]^2)/c_loads[4]
compute largest all reduce max v_force v_torque
variable done equal "c_largest[1] < {1e-5 * mean_force} && c_largest[2] < {1e-5 * mean_force}"
timestep $(dt*{LONGER_STEP})
run $(ceil(0.15/dt))
fix drag all viscous $(mass(all)/atoms*{drag})
fix spin all viscous/sphere $(mass(all)/atoms*{drag}*1e-7)
fix halt all halt 10000 v_done > 0 error continue
run $(ceil(2/dt))
"""
    Path("in").write_text(script)
    output = run(1, "lmp", "-in", "in", "-log", "none")
    return sum(map(float, re.findall(r"Loop time of (\S+)", output))) if "halt condition" in output else np.inf


def compare_pouring(binary: str) -> Iterator[bool]:
    """On one core, since so few grains gain nothing from two."""
    Path("frames.toml").write_text("[trajectory]\ninterval = 1000000\n")
    command = f"pack -n 200 {POURED} --tube-diameter 6e-3 --config frames.toml --format npz --backend cpu --force"
    report = timing.run(binary, command, 1)
    bed = Path(report["file"])
    frame = bed.with_name(f"{bed.stem}_trajectory.dump")
    grainpack(binary, 1, f"convert {frame} --frame 0 cloud.npz")
    cloud, arrays = np.load("cloud.npz"), {key: np.load(bed)[key] for key in ("radii", "box", "periodic", "model")}
    arrays["box"][2] = cloud["box"][2]
    np.savez("start.npz", positions=cloud["positions"], **arrays)
    grainpack(binary, 1, "convert start.npz cloud.data --script cloud.in")
    grainpack(binary, 1, f"analyze {bed} --contacts contacts.csv --forces")
    mean_force = np.genfromtxt("contacts.csv", delimiter=",", names=True)["fn"].mean()
    seconds = min(settled_by_lammps(mean_force, drag) for drag in (50, 200))
    ours = (report["wall"] + timing.run(binary, command, 1)["wall"]) / 2
    yield verdict("Pouring 200 glass beads", 1, [(ours, seconds)], "s", 5, Settings(1.1e-4)) and seconds < np.inf


def time_silo(binary: str) -> Iterator[bool]:
    report = timing.run(binary, f"pack -n 100000 {POURED} --tube-diameter 50e-3 --backend cpu")
    print(
        f"100,000 glass beads: {report['steps']} steps, {report['wall']:.0f} s, {report['peak'] / 1e6:.0f} MB",
        file=sys.stderr,
    )
    yield report["wall"] < 1200


def main(binary: str, *chosen: str) -> int:
    binary = str(Path(binary).resolve())
    comparisons = {
        "verlet": compare_steps(binary),
        "run": compare_runs(binary),
        "relax": compare_relaxation(binary),
        "shear": (compare_shear(binary, *size) for size in [(4096, 1000), (100_000, 5)]),
        "triaxial": compare_triaxial(binary),
        "rolling": compare_rolling(binary),
        "pour": compare_pouring(binary),
        "silo": time_silo(binary),
    }
    print("| Work | Cores | grainpack | LAMMPS | Ratio | Target | LAMMPS's settings |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        met = [row for name in chosen or comparisons for row in comparisons[name]]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
