"""Frictional loading: its rate, its critical state, and a drained test of glass beads."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from deformation import Deformations, Figure

GLASS = "--dim 3 --youngs-modulus 70e9 --poisson-ratio 0.22 --density 2500 --diameter 5e-4 --virial-pressure 1e5"
# So many grains that the chance of one run's avalanches is well below 2% of its mean stress ratio.
GRAINS = {
    "discs": "-n 8000 --pressure 5e-3",
    "discs with fines": "-n 16000 --virial-pressure 0.2 --size-ratio 4 --number-fraction 0.7",
    "spheres": f"-n 2000 {GLASS}",
    "spheres with fines": f"-n 4000 {GLASS} --size-ratio 3 --number-fraction 0.6",
}
COMPACTION = {"dense": 0.05, "loose": 0.5}
DRAINED = "--friction 0.5 --hold lateral --step 1e-3 --axial"
RATE_SAMPLES = 20


def stress_ratios(table: Any) -> Any:
    return table["deviator_stress"] / table["virial_pressure"]


class Loadings(Deformations):
    def rates(self) -> Iterator[Figure]:
        """Also prints a row for each sample."""
        kinds = itertools.cycle(itertools.product(COMPACTION, GRAINS))
        samples = [(101 + place, *kind) for place, kind in zip(range(RATE_SAMPLES), kinds, strict=False)]

        def mean_ratios(sample: tuple[int, str, str]) -> list[float]:
            seed, density, grains = sample
            packing = f"{GRAINS[grains]} --friction {COMPACTION[density]}"
            paths = {f"rate{rate}": f"{DRAINED} 0.2 --relative-rate {rate}" for rate in (1, 0.25)}
            return [
                stress_ratios(self.table(name, seed, packing, path, "rates")).mean() for name, path in paths.items()
            ]

        with ThreadPoolExecutor(2) as pool:
            ratios = list(pool.map(mean_ratios, samples))
        changes = [100 * (slow / usual - 1) for usual, slow in ratios]
        print("| Seed | Sample | Mean q/p′ | At a quarter of the rate | Change in % |\n|---|---|---|---|---|")
        for (seed, density, grains), (usual, slow), change in zip(samples, ratios, changes, strict=True):
            print(f"| {seed} | {density} {grains} | {usual:.4f} | {slow:.4f} | {change:+.1f} |")
        yield "Change of the mean q/p′ at a quarter of the rate, in %", changes, 0, 2
        yield "Share of the samples in which it is below 2%", [abs(change) < 2 for change in changes], 1, 0

    def drained(self) -> Iterator[Figure]:
        tables = self.tables("drained", f"-n 1000 {GLASS} --friction 0.05", f"{DRAINED} 0.2")
        smoothed = [np.convolve(stress_ratios(table), np.ones(10) / 10, "valid") for table in tables]
        yield "Drained glass beads, peak q/p′", [ratios.max() for ratios in smoothed], 0.9, 0.05
        yield "Its mean over the last third", [ratios[-67:].mean() for ratios in smoothed], 0.8, 0.05
        yield "Its steps, in thousands", [table["steps"].sum() / 1000 for table in tables], 100, 100

    def critical_state(self) -> Iterator[Figure]:
        path = "--friction 0.5 --shear 1.5 --hold pressure --step 5e-3"
        dense, loose = (
            self.tables(f"critical_{density}", f"-n 1000 {GLASS} --friction {friction}", path)
            for density, friction in COMPACTION.items()
        )
        pairs = list(zip(dense, loose, strict=True))
        yield (
            "e of loose less dense beads, at first",
            [b["void_ratio"][0] - a["void_ratio"][0] for a, b in pairs],
            None,
            0,
        )
        pairs = [(a[a["strain"] > 0.75], b[b["strain"] > 0.75]) for a, b in pairs]
        yield (
            "The same beyond a shear of 0.75",
            [np.mean(b["void_ratio"] - a["void_ratio"]) for a, b in pairs],
            0,
            0.005,
        )
        yield "The same for q/p′", [np.mean(stress_ratios(b) - stress_ratios(a)) for a, b in pairs], 0, 0.015
