"""Runs the ensembles of this folder, draws them, and prints each figure beside its expected value.

Usage: python benches/validation/validate.py GRAINPACK WORK_FOLDER FIGURE_FOLDER [PART...]

Finished packings in the work folder are not made again. It exits 1 if a figure is outside its band.
"""

import csv
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from deformation import Deformations, Figure
from loading import Loadings
from sands import Draw, Sands

Row = dict[str, Any]
Quantity = Callable[[Row], float]
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#555555"]
PARTS = ["jamming", "scaling", "spectra", "friction", "inertia", "routes", "annealing", "deformation", "loading"]
PARTS += ["rolling", "beds", "flow", "exponents", "marginality", "ultrastable"]
# φ and z of one LAMMPS packing each, compressed from a gas along a path of its own.
LAMMPS = {
    2: {0.1: (0.822, 3.70), 0.5: (0.799, 3.20), 10: (0.794, 3.10)},
    3: {0.1: (0.603, 5.34), 0.5: (0.572, 4.39), 10: (0.573, 3.89)},
}


@dataclass(frozen=True)
class Check:
    name: str
    samples: int
    value: float
    error: float
    expected: float | None = None
    band: float = 0

    def holds(self) -> bool:
        return self.expected is None or abs(self.value - self.expected) <= self.band

    def __str__(self) -> str:
        digits = max(0, 1 - int(np.floor(np.log10(self.error or 1))))
        expected = "" if self.expected is None else f"{self.expected:.3g} ± {self.band:.2g}"
        verdict = "" if self.holds() else " **outside**"
        measured = f"{self.value:.{digits}f} ± {self.error:.{digits}f}"
        return f"| {self.name} | {self.samples} | {measured} | {expected}{verdict} |"


def check_of(figure: Figure) -> Check:
    name, values, expected, band = figure
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    return Check(name, len(values), float(np.mean(values)), error, expected, band)


def column(name: str) -> Quantity:
    return lambda row: float(row[name] or "nan")


def where(rows: list[Row], **wanted: object) -> list[Row]:
    def matches(cell: str, value: object) -> bool:
        return cell == value if isinstance(value, str) else float(cell) == value

    return [row for row in rows if all(matches(row[key], value) for key, value in wanted.items())]


def mean(rows: list[Row], quantity: Quantity) -> tuple[float, float]:
    values = np.array([quantity(row) for row in rows])
    return values.mean(), values.std(ddof=1) / np.sqrt(len(values))


def difference(rows: list[Row], others: list[Row], quantity: Quantity) -> tuple[float, float]:
    (first, first_error), (second, second_error) = mean(rows, quantity), mean(others, quantity)
    return first - second, float(np.hypot(first_error, second_error))


def grouped(rows: list[Row], key: str) -> list[list[Row]]:
    return [where(rows, **{key: value}) for value in dict.fromkeys(row[key] for row in rows)]


def curve(groups: list[list[Row]], x: Quantity, y: Quantity) -> Any:
    """x, y and the error of y."""
    return np.array([(mean(group, x)[0], *mean(group, y)) for group in groups]).T


def fit(points: Any) -> tuple[float, float]:
    """The slope of a power law, and its error from the scatter."""
    coefficients, covariance = np.polyfit(np.log(points[0]), np.log(points[1]), 1, cov=True)
    return coefficients[0], np.sqrt(covariance[0, 0])


class Study:
    def __init__(self, binary: str, work: str, figures: str) -> None:
        self.binary, self.work, self.figures = binary, Path(work), Path(figures)

    def run(self, *arguments: object) -> Any:
        done = subprocess.run([self.binary, *map(str, arguments), "--json"], stdout=subprocess.PIPE, check=True)
        return json.loads(done.stdout)

    def sweep(self, name: str) -> list[Row]:
        report = self.run("sweep", Path(__file__).with_name(f"{name}.toml"), "--out", self.work / name)
        with open(report["table"], newline="") as table:
            return [row | {"file": self.work / name / row["file"]} for row in csv.DictReader(table)]

    def panels(self, *labels: tuple[str, str], log: str = "") -> Any:
        axes = plt.subplots(1, len(labels), figsize=(3.7 * len(labels), 3.2), layout="constrained")[1]
        for panel, (x, y) in zip(axes, labels, strict=True):
            panel.set(
                xlabel=x, ylabel=y, xscale="log" if "x" in log else "linear", yscale="log" if "y" in log else "linear"
            )
            panel.set_prop_cycle(color=COLOURS)
        return axes

    def save(self, name: str) -> None:
        for panel in plt.gcf().axes:
            if panel.get_legend_handles_labels()[1]:
                panel.legend(fontsize=8, frameon=False)
        self.figures.mkdir(parents=True, exist_ok=True)
        plt.savefig(self.figures / f"{name}.png", dpi=90)

    def jamming(self) -> Iterator[Check]:
        mixtures, axes = self.sweep("jamming"), self.panels(*[("seed", "$φ_J$")] * 3)
        jamming_point = column("phi_j")
        systems = [
            ("2D mixture", where(mixtures, dim=2), 0.842, 0.003, 0.363),
            ("3D mixture", where(mixtures, dim=3), 0.647, 0.004, 0.217),
            ("3D equal spheres", self.sweep("equal_spheres"), 0.639, 0.004, None),
        ]
        for panel, (name, rows, expected, band, bulk) in zip(axes, systems, strict=True):
            panel.axhspan(expected - band, expected + band, color="0.9", label="expected")
            panel.set_ylim(expected - 1.7 * band, expected + 1.7 * band)
            panel.plot([int(row["seed"]) for row in rows], list(map(jamming_point, rows)), "o", label=name)
            yield Check(f"φ_J, {name}", len(rows), *mean(rows, jamming_point), expected, band)
            if bulk:
                rattlers = mean(rows, lambda row: 100 * (1 - float(row["backbone_fraction"])))
                yield Check(f"Rattlers in %, {name}", len(rows), *rattlers, 5, 2)
                yield Check(f"B, {name}", len(rows), *mean(rows, column("bulk")), bulk, 0.05 * bulk)
        self.save("jamming")

    def scaling(self) -> Iterator[Check]:
        pressure, excess = column("virial_pressure"), column("excess_z")
        axes = self.panels(("p", "z − 2d"), ("p", "B (filled) and G (open)"), ("z − 2d", "G/B"), log="xy")
        for place, (law, dim) in enumerate((law, dim) for law in ("hooke", "hertz") for dim in (2, 3)):
            rows = where(self.sweep(law) + self.sweep(f"{law}_discs"), law=law, dim=dim)
            groups, name = grouped(rows, "virial_pressure_target"), f"{law.title()}, {dim}D"
            style: dict[str, Any] = {"fmt": "o-", "color": COLOURS[place], "markersize": 4}
            contacts = curve(groups, pressure, excess)
            ratios = curve(groups, excess, lambda row: float(row["shear"]) / float(row["bulk"]))
            axes[0].errorbar(*contacts, label=name, **style)
            axes[1].errorbar(*curve(groups, pressure, column("bulk")), **style)
            axes[1].errorbar(*curve(groups, pressure, column("shear")), markerfacecolor="white", **style)
            axes[2].errorbar(*ratios, **style)
            yield Check(
                f"Slope of z − 2d against p, {name}",
                len(rows),
                *fit(contacts),
                1 / 2 if law == "hooke" else 1 / 3,
                0.05,
            )
            # Under Hooke's law B still rises with pressure, and under Hertz's it cancels the contacts' stiffening.
            symbol, points = ("G", curve(groups, excess, column("shear"))) if law == "hooke" else ("G/B", ratios)
            yield Check(f"Slope of {symbol} against z − 2d, {name}", len(rows), *fit(points), 1, 0.15)
        for factor in 4.9, 13.0:
            axes[0].plot([1e-4, 1e-2], factor * np.sqrt([1e-4, 1e-2]), "k:", label="expected" * (factor < 5))
        axes[2].plot([0.05, 1], [0.02, 0.4], "k:", label="slope 1")
        self.save("scaling")

    def exponents(self) -> Iterator[Check]:
        """The excess is over the isostatic count of these grains, since z − 2d lacks 2d/N at jamming."""
        rows, excess = self.sweep("exponents_discs") + self.sweep("exponents_spheres"), column("excess_z_isostatic")
        for dim in 2, 3:
            for exponent in 2, 2.5, 3, 3.5, 4:
                own = where(rows, dim=dim, exponent=exponent)
                points = curve(grouped(own, "pressure_target"), column("virial_pressure"), excess)
                expected = 1 / (2 * exponent - 2)
                yield Check(
                    f"Slope of the excess z against p, α = {exponent}, {dim}D",
                    len(own),
                    *fit(points),
                    expected,
                    0.1 * expected,
                )

    def marginality(self) -> Iterator[Check]:
        """The power laws at the low ends of three cumulative distributions."""
        compressed, marginal = ([row["file"] for row in self.sweep(name)] for name in ("soft_modes", "marginal"))
        modes, gaps, forces = (self.work / f"{name}.csv" for name in ("modes", "gaps", "forces"))
        self.run("modes", *compressed, "--lowest", 12, "--log-bins", "--bins", 40, "--distribution", modes)
        self.run("analyze", *marginal, "--log-bins", "--bins", 40, "--gaps", gaps, "--force-distribution", forces)
        # The shares that are fitted. Below a hundred gaps a sample, its finite size steepens their law.
        laws = [
            ("ω", modes, (2e-6, 2e-4), 4, 0.8),
            ("h", gaps, (0.025, 0.4), -0.41, 0.05),
            ("f", forces, (1e-3, 3e-2), 0.18, 0.1),
        ]
        axes = self.panels(*((symbol, "cumulative share") for symbol, *_ in laws), log="xy")
        for panel, (symbol, file, (least, most), expected, band) in zip(axes, laws, strict=True):
            table = np.genfromtxt(file, delimiter=",", names=True)
            table = table[table["cumulative"] > 1.5 * table["cumulative_error"]]
            panel.errorbar(table["bin_end"], table["cumulative"], table["cumulative_error"], fmt="o", markersize=3)
            tail = table[(table["cumulative"] > least) & (table["cumulative"] < most)]
            slope, error = fit([tail["bin_end"], tail["cumulative"]])
            line = tail["cumulative"][-1] * (tail["bin_end"] / tail["bin_end"][-1]) ** slope
            panel.plot(tail["bin_end"], line, "k", label=f"slope {slope:.2f}", zorder=3)
            yield Check(
                f"Exponent of the density of {symbol}",
                len(compressed if file == modes else marginal),
                slope - 1,
                error,
                expected,
                band,
            )
        axes[0].set_xticks([0.04, 0.06, 0.1], ["0.04", "0.06", "0.1"])
        axes[0].set_xticks([], minor=True)
        self.save("marginality")

    def ultrastable(self) -> Iterator[Check]:
        rows, quenched = self.sweep("swapped"), self.sweep("unswapped")
        for dim in 2, 3:
            swapped = grouped(where(rows, dim=dim), "swap_rounds")
            routes = {"quench": where(quenched, dim=dim)} | {f"{own[0]['swap_rounds']} rounds": own for own in swapped}
            for name, own in routes.items():
                for symbol, key in ("φ", "packing_fraction"), ("G", "shear"):
                    yield Check(f"{symbol}, {dim}D, {name}", len(own), *mean(own, column(key)))

    def spectra(self) -> Iterator[Check]:
        axes = self.panels(("ω, 2D", "D(ω)"), ("ω, 3D", "D(ω)"), ("z − 2d", "ω*"))
        for panel, dim, plateau in (axes[0], 2, 0.35), (axes[1], 3, 0.38):
            rows = where(self.sweep("hooke") + self.sweep("hooke_discs"), dim=dim)
            groups = grouped(rows, "virial_pressure_target")
            for group in groups[::2]:
                found = self.run("modes", group[0]["file"], "--dos", "--bins", 60)["dos"]
                panel.plot(found["omega"], found["density"], label=f"p = {group[0]['virial_pressure_target']}")
            panel.fill_between([0.3, 1], 0.9 * plateau, 1.1 * plateau, color="0.9", label="expected")
            onsets = curve(groups, column("excess_z"), column("omega_star"))
            axes[2].errorbar(*onsets, fmt="o-", markersize=4, label=f"{dim}D")
            yield Check(
                f"Plateau of D(ω), {dim}D",
                len(groups[0]),
                *mean(groups[0], column("dos_plateau")),
                plateau,
                0.1 * plateau,
            )
            yield Check(f"Slope of ω\\* against z − 2d, {dim}D", len(rows), *fit(onsets), 1, 0.15)
        axes[2].plot([0.05, 1], [0.004, 0.08], "k:", label="slope 1")
        axes[2].set(xscale="log", yscale="log")
        self.save("spectra")

    def friction(self) -> Iterator[Check]:
        axes = self.panels(("μ", "φ"), ("μ", "z"), log="x")
        for dim, name in (2, "discs"), (3, "spheres"):
            rows = self.sweep(f"frictional_{name}")
            for place, (symbol, key, band) in enumerate([("φ", "packing_fraction", 0.03), ("z", "z_backbone", 0.25)]):
                axes[place].errorbar(
                    *curve(grouped(rows, "friction"), column("friction"), column(key)), fmt="o-", label=name
                )
                peer = {mu: values[place] for mu, values in LAMMPS[dim].items()}
                axes[place].plot(list(peer), list(peer.values()), "kx", label="LAMMPS" * (dim == 3))
                for mu, expected in peer.items():
                    own = where(rows, friction=mu)
                    yield Check(f"{symbol}, {name}, μ = {mu}", len(own), *mean(own, column(key)), expected, band)
        self.save("friction")

    def inertia(self) -> Iterator[Check]:
        for name, key in ("rates", "inertial_number"), ("sizes", "n"):
            rows = self.sweep(f"frictional_{name}")
            for dim, value in sorted({(float(row["dim"]), float(row[key])) for row in rows}):
                own = where(rows, dim=dim, **{key: value})
                for symbol, figure in ("φ", "packing_fraction"), ("z", "z_backbone"):
                    yield Check(f"{symbol}, {dim:g}D, {key} = {value:g}", len(own), *mean(own, column(figure)), None, 0)

    def routes(self) -> Iterator[Check]:
        axes = self.panels(("φ", "z"), ("φ", "z"))
        engines, protocols = self.sweep("engines"), self.sweep("protocols")
        figures = {"φ": column("packing_fraction"), "z": column("z_backbone")}

        def scatter(panel: Any, rows: list[Row], name: str, marker: str) -> None:
            panel.plot(
                *([figure(row) for row in rows] for figure in figures.values()), marker, markersize=4, label=name
            )

        for mu in 0, 0.5:
            cpu, gpu = (where(engines, friction=mu, backend=backend) for backend in ("cpu", "gpu"))
            scatter(axes[0], cpu, f"CPU, μ = {mu}", "o")
            scatter(axes[0], gpu, f"GPU, μ = {mu}", "x")
            for symbol, figure in figures.items():
                gap, error = difference(gpu, cpu, figure)
                yield Check(f"{symbol}, GPU less CPU, μ = {mu}", 2 * len(cpu), gap, error, 0, 3 * error)
        usual = where(protocols, protocol="quench", descent="true")
        scatter(axes[1], usual, "quench", "o")
        for name, protocol in ("--no-descent", "quench"), ("verlet", "verlet"):
            rows = where(protocols, protocol=protocol, descent="false")
            scatter(axes[1], rows, name, "o")
            for symbol, figure in figures.items():
                yield Check(f"{symbol}, `{name}` less `quench`", 2 * len(rows), *difference(rows, usual, figure))
        self.save("routes")

    def annealing(self) -> Iterator[Check]:
        rows, axes = self.sweep("annealing"), self.panels(("ω, 2D", "D(ω)"), ("ω, 3D", "D(ω)"))
        relative = {
            "z": "z_backbone",
            "B": "bulk",
            "G": "shear",
            "ω\\*": "omega_star",
            "Plateau of D(ω)": "dos_plateau",
        }
        for panel, dim in zip(axes, (2, 3), strict=True):
            annealed, quenched = (where(rows, dim=dim, protocol=protocol) for protocol in ("anneal", "quench"))
            for group in quenched, annealed:
                found = self.run("modes", group[0]["file"], "--dos", "--bins", 60)["dos"]
                panel.plot(found["omega"], found["density"], label=group[0]["protocol"])
            samples = len(annealed) + len(quenched)
            yield Check(f"φ, {dim}D", samples, *difference(annealed, quenched, column("packing_fraction")), 0, 0.002)
            fewer, error = difference(annealed, quenched, column("backbone_fraction"))
            yield Check(f"Rattlers in % of the grains, {dim}D", samples, -100 * fewer, 100 * error)
            for symbol, key in relative.items():
                gap, error = (
                    100 * np.array(difference(annealed, quenched, column(key))) / mean(quenched, column(key))[0]
                )
                yield Check(f"{symbol} in % of its value, {dim}D", samples, gap, error)
        self.save("annealing")

    def deformation(self) -> Iterator[Check]:
        draw = self.drawing(("shear strain", "shear stress/p"), ("axial strain", "q/p"), ("axial strain", "dilation"))
        runs = Deformations(self.run, self.work)
        yield from map(check_of, [*runs.stabilised(), *runs.steady_shear(draw), *runs.triaxial(draw), *runs.cycles()])
        self.save("deformation")

    def loading(self) -> Iterator[Check]:
        runs = Loadings(self.run, self.work)
        yield from map(check_of, [*runs.drained(), *runs.critical_state(), *runs.rates()])

    def drawing(self, *labels: tuple[str, str], log: str = "") -> Draw:
        axes = self.panels(*labels, log=log)

        def draw(panel: int, label: str, x: Any, y: Any) -> None:
            style = "kx" if label == "LAMMPS" else "-" if len(x) > 10 else "o-"
            is_new = label not in axes[panel].get_legend_handles_labels()[1]
            axes[panel].plot(x, y, style, label=label * is_new, linewidth=1, markersize=4)

        return draw

    def rolling(self) -> Iterator[Check]:
        runs = Sands(self.run, self.work)
        draw = self.drawing(("axial strain", "friction angle in degrees"), ("$μ_r$", "friction angle in degrees"))
        yield from map(check_of, [*runs.loose_limits(), *runs.friction_angles(draw)])
        self.save("rolling")

    def beds(self) -> Iterator[Check]:
        runs = Sands(self.run, self.work)
        draw = self.drawing(("grains poured", "floor's load, in grains"), ("diameters from the wall", "porosity"))
        yield from map(check_of, [*runs.silo(draw), *runs.rings(draw)])
        self.save("beds")

    def flow(self) -> Iterator[Check]:
        yield from map(check_of, Sands(self.run, self.work).flows(self.drawing(("I", "μ"), ("I", "φ"), log="x")))
        self.save("flow")


def main(binary: str, work: str, figures: str, *parts: str) -> int:
    study, checks = Study(binary, work, figures), []
    for part in parts or PARTS:
        found = list(getattr(study, part)())
        print("| Quantity | Packings | Measured | Expected |\n|---|---|---|---|", *found, "", sep="\n", flush=True)
        checks += found
    return 0 if all(check.holds() for check in checks) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
