"""The ensembles of stabilised and deformed packings. A figure is a name, samples, an expected value and a band."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

Figure = tuple[str, list[float], float | None, float]
SEEDS = [1, 2, 3, 4]


class Deformations:
    def __init__(self, run: Callable[..., Any], work: Path) -> None:
        self.run, self.work = run, work

    def pack(self, name: str, seed: int, flags: str) -> Any:
        return self.run("pack", *flags.split(), "--seed", seed, "--out", self.work / name, "--threads", 1, "--quiet")

    def table(self, name: str, seed: int, packing: str, path: str, ensemble: str | None = None) -> Any:
        """Paths that name one ensemble start from the same packings."""
        out = self.work / name / f"{seed}.mat"
        if not out.exists():
            start = self.pack(ensemble or name, seed, packing)["file"]
            self.run("deform", start, *path.split(), "-o", out, "--threads", 1, "-q")
        return np.genfromtxt(out.with_suffix(".csv"), delimiter=",", names=True)

    def tables(self, name: str, packing: str, path: str) -> list[Any]:
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(lambda seed: self.table(name, seed, packing, path), SEEDS))

    def stabilised(self) -> Iterator[Figure]:
        for dim in 2, 3:
            flags = f"-n 64 --dim {dim} --pressure 1e-8 --shear-stabilized"
            packed = [self.pack("stabilised", seed, flags) for seed in range(1, 41)]
            least = [dim * (it["n_backbone"] - 1) + dim * (dim + 1) // 2 for it in packed]
            excess = [
                round(it["z_backbone"] * it["n_backbone"] / 2) - count for it, count in zip(packed, least, strict=True)
            ]
            yield f"Contacts beyond the least, {dim}D", excess, 0, 0
            yield (
                f"Share stable to shear, {dim}D",
                [self.run("moduli", it["file"])["shear_stable"] for it in packed],
                1,
                0,
            )

    def steady_shear(self, draw: Callable[[int, str, Any, Any], None]) -> Iterator[Figure]:
        for friction, step, expected, band in (0, 5e-4, 0.1, 0.02), (0.4, 2e-3, 0.25, 0.05):
            path = f"--shear 0.5 --step {step} --hold pressure"
            tables = self.tables(f"shear{friction}", f"-n 1024 --pressure 3e-3 --friction {friction}", path)
            steady = [table[table["strain"] > 0.2] for table in tables]
            ratios = [(rows["shear_stress"] / rows["virial_pressure"]).mean() for rows in steady]
            yield f"Shear stress/p in steady shear, μ = {friction}", ratios, expected, band
            draw(
                0,
                f"μ = {friction}",
                tables[0]["strain"],
                np.mean([it["shear_stress"] / it["virial_pressure"] for it in tables], 0),
            )
            if friction == 0:
                pairs = zip(steady, tables, strict=True)
                yield (
                    "Its change of φ",
                    [rows["packing_fraction"].mean() - it["packing_fraction"][0] for rows, it in pairs],
                    0,
                    0.002,
                )

    def triaxial(self, draw: Callable[[int, str, Any, Any], None]) -> Iterator[Figure]:
        # Soil mechanics gives the signs alone.
        for prepared, is_dense in (0.02, True), (0.5, False):
            packing, path = "-n 500 --dim 3 --pressure 3e-3", "--axial 0.3 --step 2e-3 --hold lateral --friction 0.5"
            tables = self.tables(f"triaxial{prepared}", f"{packing} --friction {prepared}", path)
            ratios = np.array([2 * table["shear_stress"] / table["virial_pressure"] for table in tables])
            volumes = np.array([np.log(table["packing_fraction"][0] / table["packing_fraction"]) for table in tables])
            strain = tables[0]["strain"]
            drop = ratios[:, (strain > 0.03) & (strain < 0.1)].mean(axis=1) - ratios[:, strain > 0.2].mean(axis=1)
            name = f"prepared at μ = {prepared}"
            yield f"Triaxial q/p, its fall after the peak, {name}", list(drop), None, 0
            yield f"Its dilation, {name}", list(volumes[:, -1]), None, 0
            signs = (drop > 0.05).astype(float) + (volumes[:, -1] > (0.02 if is_dense else 0.005))
            yield f"How many of a peak and dilation it shows, {name}", list(signs), 2 * is_dense, 0
            draw(1, name, strain, ratios.mean(axis=0))
            draw(2, name, strain, volumes.mean(axis=0))

    def cycles(self) -> Iterator[Figure]:
        tables = self.tables("cycles", "-n 256 --pressure 1e-2", "--shear 5e-3 --step 2.5e-4 --cycles 12")
        ends = [[table[table["cycle"] == cycle][-1]["energy"] for cycle in (11, 12)] for table in tables]
        yield (
            "Share back in the same state after a cycle of 0.005",
            [abs(last / before - 1) < 1e-7 for before, last in ends],
            1,
            0,
        )
