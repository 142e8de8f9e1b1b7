"""Rolling resistance, poured beds, and flow at a finite rate."""

import re
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from deformation import SEEDS, Deformations, Figure
from loading import DRAINED, GLASS, stress_ratios

Draw = Callable[[int, str, Any, Any], None]
ROLLING_FRICTIONS = [0, 0.05, 0.1, 0.2, 0.4, 0.8]
# Of a unit diameter, under about the strain of a metre of plastic beads.
BEADS = "--dim 3 --size-ratio 1 --law hertz --stiffness 1e6 --mindlin --gravity 1 --friction 0.4"
TUBE_DIAMETER = 7
FILLINGS = [250, 500, 1000, 2000]
# Of the floor. It must exceed what the whole column is compressed by.
LOWERING = 0.1
INERTIAL_NUMBERS = [0.01, 0.03, 0.1, 0.3]
FLOWING = "--distribution uniform --size-ratio 1.5 --stiffness 1e4 --virial-pressure 1 --friction 0.4 --mass-by-volume"
# By dimension. The means leave out the first quarter.
FLOW_STRAINS = {2: 12, 3: 4}
MEAN_DIAMETER = 1.25
# That of `deform`: the rate of a side over the shear rate, for a relative excess of pressure of 1.
PISTON_GAIN = 0.1


def friction_angle(stress_ratio: Any) -> Any:
    """In degrees, from q/p′ in triaxial compression."""
    return np.degrees(np.arcsin(3 * stress_ratio / (6 + stress_ratio)))


def radial_porosity(bed: Any, depths: Any) -> Any:
    """On cylinders at these distances from the wall, clear of floor and surface, from random points on each."""
    centres, random = bed["positions"], np.random.default_rng(1)
    top = 2 * centres[:, 2].mean() - 3
    porosities = []
    for depth in depths:
        radius, angles = TUBE_DIAMETER / 2 - depth, random.uniform(0, 2 * np.pi, 3000)
        around = TUBE_DIAMETER / 2 + radius * np.array([np.cos(angles), np.sin(angles)])
        points = np.column_stack([*around, random.uniform(3, top, len(angles))])
        porosities.append(np.mean(((points[:, None] - centres) ** 2).sum(axis=2).min(axis=1) > 0.25))
    return np.array(porosities)


def in_pairs(work: Callable[[Any], Any], cases: list[Any]) -> list[Any]:
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, cases))


class Sands(Deformations):
    def loose_limits(self) -> Iterator[Figure]:
        grains = "-n 400 --dim 3 --distribution uniform --diameter 0.9 --size-ratio 1.2222 --virial-pressure 0.01"
        for name, resistance, expected in ("no", 0, 0.57), ("high", 0.5, 0.5):
            flags = f"{grains} --friction 0.5 --rolling-friction {resistance} --twisting-friction {resistance}"
            fractions = [self.pack(f"loose{resistance}", seed, flags)["packing_fraction"] for seed in range(1, 9)]
            yield f"φ at μ = 0.5, with {name} rolling and twisting friction", fractions, expected, 0.02

    def friction_angles(self, draw: Draw) -> Iterator[Figure]:
        angles = []
        for rolling in ROLLING_FRICTIONS:
            path = f"--rolling-friction {rolling} {DRAINED} 0.5"
            tables = self.tables(f"rolling{rolling}", f"-n 1000 {GLASS} --friction 0.05", path)
            curves = np.array([friction_angle(stress_ratios(table)) for table in tables])
            draw(0, f"μ_r = {rolling}", tables[0]["strain"], curves.mean(axis=0))
            residual = curves[:, -150:].mean(axis=1)
            angles.append((curves.mean(axis=0).max(), residual.mean()))
            yield f"Residual angle in degrees, μ_r = {rolling}", list(residual), None, 0
        for name, values in zip(["peak", "residual"], np.transpose(angles), strict=True):
            draw(1, name, ROLLING_FRICTIONS, values)
        yield "Share above 30° at the last", list(residual > 30), 1, 0
        slower = self.tables(
            f"rolling{rolling}_slower", f"-n 1000 {GLASS} --friction 0.05", f"--relative-rate 0.25 {path}"
        )
        changes = [friction_angle(stress_ratios(table))[-150:].mean() for table in slower] - residual
        yield "Its change at a quarter of the rate", list(changes), 0, 1.5

    def poured(self, grains: int, wall_friction: float) -> list[Any]:
        flags = f"-n {grains} {BEADS} --tube-diameter {TUBE_DIAMETER} --wall-friction {wall_friction} --format npz"
        return in_pairs(lambda seed: self.pack(f"beds{wall_friction}", seed, flags), SEEDS)

    def lowered(self, bed: Any) -> Path:
        lowered, arrays = Path(bed["file"]).with_suffix(".lowered.npz"), dict(np.load(bed["file"]))
        if not lowered.exists():
            lifted = lowered.with_suffix(".start.npz")
            arrays["positions"][:, 2] += LOWERING
            np.savez(lifted, **arrays)
            self.run("relax", lifted, "-o", lowered, "--threads", 1, "-q")
        return lowered

    def silo(self, draw: Draw) -> Iterator[Figure]:
        loads = {}
        for friction in 0, 0.4:
            for grains in FILLINGS:
                # A smooth wall has no friction to mobilise.
                beds = self.poured(grains, friction)
                files = in_pairs(self.lowered, beds) if friction else [bed["file"] for bed in beds]
                forces = [self.run("analyze", file)["wall_forces"] for file in files]
                loads[friction, grains] = np.array([-force["z_low"][2] for force in forces])
            draw(0, f"μ = {friction} at the wall", FILLINGS, [loads[friction, grains].mean() for grains in FILLINGS])
        half, whole = FILLINGS[-2:]
        yield "Floor's load over the weight, smooth wall", list(loads[0, whole] / whole), 1, 1e-4
        yield "The same, rough wall", list(loads[0.4, whole] / whole), None, 0
        yield (
            "Share of the upper half that reaches it",
            list((loads[0.4, whole] - loads[0.4, half]) / (whole - half)),
            0,
            0.1,
        )

    def rings(self, draw: Draw) -> Iterator[Figure]:
        depths = np.arange(0, 2.5, 0.02)
        curves = [radial_porosity(np.load(bed["file"]), depths) for bed in self.poured(1000, 0.4)]
        draw(1, "", depths, np.mean(curves, axis=0))
        first, second = (
            [depths[within][curve[within].argmin()] for curve in curves]
            for within in (depths < 1, (depths > 1) & (depths < 1.9))
        )
        yield "Porosity at the wall", [curve[0] for curve in curves], 1, 0.01
        yield "Its first minimum, in diameters from the wall", first, 0.5, 0.08
        yield "The period of its rings", list(np.subtract(second, first)), 0.87, 0.08

    def flowed(self, name: str, start: str, path: str) -> Any:
        out = self.work / "flows" / f"{name}.mat"
        if not out.exists():
            self.run("deform", start, "--restitution", 0.5, *path.split(), "-o", out, "--threads", 1, "-q")
        return np.genfromtxt(out.with_suffix(".csv"), delimiter=",", names=True)

    def flow_by_lammps(self, start: Path, dim: int, rate: float, strain: float) -> Any:
        """The means of the shear stress, the pressure, the temperature and the volume, under a piston like ours."""
        script = start.with_suffix(".in")
        self.run("convert", start, start.with_suffix(".data"), "--script", script)
        time_step = float(re.findall(r"timestep (\S+)", script.read_text())[0])
        samples = round(strain / (rate * time_step * 40))
        piston = " ".join(f"{axis} pressure/mean 1 {PISTON_GAIN * rate}" for axis in "xyz"[:dim])
        work = (
            f"velocity all ramp vx 0 $(ly*{rate}) y 0 $(ly) sum yes units box\n"
            f"fix shear all deform/pressure 1 xy erate/rescale {rate} {piston} remap v\n"
            "compute heat all temp/deform\ncompute stress all pressure heat\n"
            "fix_modify shear temp heat\nfix_modify shear press stress\nvariable volume equal vol\n"
            f'variable temperature equal "c_heat*1.380649e-23*(atoms-1)/mass(all)"\nrun {10 * samples}\n'
            "reset_timestep 0\n"
            f"fix means all ave/time 10 {3 * samples} {30 * samples} c_stress[4] c_stress v_temperature v_volume\n"
            f"run {30 * samples}\nprint 'means $(-f_means[1]) $(f_means[2]) $(f_means[3]) $(f_means[4])'\n"
        )
        log = start.with_suffix(".log")
        if not log.exists():
            whole = (
                script.read_text().replace("neighbor ", "change_box all triclinic\nneighbor ").replace("run 0\n", work)
            )
            done = subprocess.run(
                ["lmp", "-log", "none"], input=whole, capture_output=True, text=True, cwd=start.parent
            )
            if done.returncode:
                raise RuntimeError(done.stdout[-2000:])
            log.write_text(done.stdout)
        return np.array(re.findall(r"^means (.*)", log.read_text(), re.MULTILINE)[0].split(), float)

    def flow_points(self, start: str, dim: int, number: float) -> Any:
        """μ, φ and the temperature, ours and LAMMPS's. LAMMPS goes on from a state of our steady flow."""
        name, path = f"{dim}D_{number}", f"--hold pressure --inertial-number {number} --shear"
        rate = number / np.sqrt(4 / np.pi if dim == 2 else 6 / np.pi) / MEAN_DIAMETER
        rows = self.flowed(f"{name}_long", start, f"{path} {FLOW_STRAINS[dim] + 1}")
        rows = rows[len(rows) // 4 :]
        columns = "shear_stress", "virial_pressure", "granular_temperature", "packing_fraction"
        ours = [rows[column].mean() for column in columns]
        last = self.flowed(name, start, f"{path} {FLOW_STRAINS[dim] // 3}")[-1]
        steady = self.work / "flows" / f"{name}.mat"
        *theirs, volume = self.flow_by_lammps(steady, dim, rate, FLOW_STRAINS[dim])
        last_volume = np.prod([last[f"l{axis}"] for axis in "xyz"[:dim]])
        theirs.append(self.run("analyze", steady)["packing_fraction"] * last_volume / volume)
        return [
            [stress / pressure, fraction, temperature] for stress, pressure, temperature, fraction in (ours, theirs)
        ]

    def flows(self, draw: Draw) -> Iterator[Figure]:
        for dim in 2, 3:
            start = self.pack("flows", 1, f"-n 1000 --dim {dim} {FLOWING}")["file"]
            ours, theirs = np.transpose(in_pairs(partial(self.flow_points, start, dim), INERTIAL_NUMBERS), (1, 2, 0))
            for place, name in enumerate(["μ", "φ", "Temperature"]):
                misses = 100 * (ours[place] / theirs[place] - 1)
                print(f"{name}, {dim}D, over LAMMPS's in %, at I = {INERTIAL_NUMBERS}: {misses.round(1)}")
                yield f"{name} over LAMMPS's in %, {dim}D", list(misses), 0, 5
                yield "Share of the four within 5%", list(abs(misses) < 5), 1, 0
                if name != "Temperature":
                    draw(place, f"{dim}D", INERTIAL_NUMBERS, ours[place])
                    draw(place, "LAMMPS", INERTIAL_NUMBERS, theirs[place])
