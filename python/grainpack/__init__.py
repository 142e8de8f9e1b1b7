"""Certified jammed packings of discs and spheres, their contacts, modes, moduli and sound, and their dynamics.

>>> import grainpack
>>> packing = grainpack.pack(n=400, pressure=1e-3, progress=False)
>>> packing.positions.shape
(400, 2)
"""

from . import _exit  # noqa: F401
from ._contacts import (
    Analysis,
    Backbone,
    Contacts,
    Verdict,
    analyze,
    clean_rats,
    contacts,
    coordination,
    fabric,
    stress,
    verify,
)
from ._deform import Comparison, Deformed, compare, deform
from ._errors import DeviceError, FileError, GrainpackError, GrainpackWarning, InputError, NotConvergedError
from ._native import __version__
from ._packing import Grading, Packing, Run, Summary, load
from ._pictures import Picture, Series, plot_table
from ._runs import Progress, pack, relax
from ._simulation import Balanced, Simulation
from ._springs import Springs, WallSprings
from ._structure import (
    Histogram,
    Measurement,
    Voxels,
    bond_order,
    force_distribution,
    gaps,
    mode_distribution,
    pair_correlation,
    profile,
    structure_factor,
    voronoi,
    voxelize,
)
from ._studies import Adapter, SweepJob, Swept, adapters, check_adapter, read_config, sweep, sweep_jobs
from ._vibrations import (
    DampedModes,
    DensityOfStates,
    Matrices,
    Modes,
    Moduli,
    damped_modes,
    density_of_states,
    matrices,
    modes,
    moduli,
)
from ._waves import ComplexModuli, Profile, Waves, complex_moduli, waves

__all__ = [
    "Adapter",
    "Analysis",
    "Backbone",
    "Balanced",
    "Comparison",
    "ComplexModuli",
    "Contacts",
    "DampedModes",
    "Deformed",
    "DensityOfStates",
    "DeviceError",
    "FileError",
    "Grading",
    "GrainpackError",
    "GrainpackWarning",
    "Histogram",
    "InputError",
    "Matrices",
    "Measurement",
    "Modes",
    "Moduli",
    "NotConvergedError",
    "Packing",
    "Picture",
    "Profile",
    "Progress",
    "Run",
    "Series",
    "Simulation",
    "Springs",
    "Summary",
    "SweepJob",
    "Swept",
    "Verdict",
    "Voxels",
    "WallSprings",
    "Waves",
    "__version__",
    "adapters",
    "analyze",
    "bond_order",
    "check_adapter",
    "clean_rats",
    "compare",
    "complex_moduli",
    "contacts",
    "coordination",
    "damped_modes",
    "deform",
    "density_of_states",
    "fabric",
    "force_distribution",
    "gaps",
    "load",
    "matrices",
    "mode_distribution",
    "modes",
    "moduli",
    "pack",
    "pair_correlation",
    "plot_table",
    "profile",
    "read_config",
    "relax",
    "stress",
    "structure_factor",
    "sweep",
    "sweep_jobs",
    "verify",
    "voronoi",
    "voxelize",
    "waves",
]
