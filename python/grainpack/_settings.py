"""The types of the configuration keys that `pack` does not name itself. The manual's page on commands explains them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike

from ._convert import Path

Backend = Literal["auto", "gpu", "cpu"]
Protocol = Literal["quench", "anneal", "swap", "verlet"]


class Settings(TypedDict, total=False):
    void_ratio: float
    stiffness: float
    exponent: float
    youngs_modulus: float
    poisson_ratio: float
    density: float
    diameter: float
    size_ratio: float
    distribution: str
    number_fraction: float
    polydispersity: float
    size_exponent: float
    diameters: ArrayLike
    diameters_file: Path
    sieve: Path
    sieve_columns: Sequence[str | int]
    sieve_kind: str
    sieve_unit: str
    smallest: float
    largest: float
    sieve_curve: ArrayLike
    aspect: Sequence[float]
    walls: str
    fixed_sides: Mapping[str, float]
    independent_sides: bool
    shear_stabilized: bool
    mass: float
    mass_by_volume: bool
    kt_ratio: float
    mindlin: bool
    rolling_friction: float
    twisting_friction: float
    wall_friction: float
    restitution: float
    tube_diameter: float
    gravity: float
    rolling_ratio: float
    twisting_ratio: float
    materials: Sequence[Mapping[str, Any]]
    pairs: Sequence[Mapping[str, Any]]
    gamma_normal: float
    gamma_tangential: float
    inertial_number: float
    save_friction_state: bool
    protocol: Protocol
    descent: bool
    swap_rounds: int
    tol: float
    max_steps: int
    adapter: str
    threads: int
    format: str
    force: bool
    checkpoint_seconds: float
    plot: bool
    animation: bool
    tile: Sequence[int]
    no_overlap: bool
    gap: float
    deform: Mapping[str, Any]
    eig: bool
    unstressed: bool
    contact_analysis: Mapping[str, Any]
    thermo: Mapping[str, int]
    trajectory: Mapping[str, int]
