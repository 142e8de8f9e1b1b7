"""Certified jammed packings of discs and spheres, and their contacts, modes and moduli.

>>> import grainpack
>>> packing = grainpack.pack(n=400, pressure=1e-3, progress=False)
>>> packing.positions.shape
(400, 2)
"""

from . import _exit  # noqa: F401
from ._contacts import Backbone, Contacts, Verdict, clean_rats, contacts, coordination, fabric, stress, verify
from ._deform import Comparison, Deformed, compare, deform
from ._errors import DeviceError, FileError, GrainpackError, GrainpackWarning, InputError, NotConvergedError
from ._native import __version__
from ._packing import Grading, Packing, Picture, Run, Summary, load
from ._runs import Progress, pack, relax
from ._vibrations import DensityOfStates, Matrices, Modes, Moduli, density_of_states, matrices, modes, moduli

__all__ = [
    "Backbone",
    "Comparison",
    "Contacts",
    "Deformed",
    "DensityOfStates",
    "DeviceError",
    "FileError",
    "Grading",
    "GrainpackError",
    "GrainpackWarning",
    "InputError",
    "Matrices",
    "Modes",
    "Moduli",
    "NotConvergedError",
    "Packing",
    "Picture",
    "Progress",
    "Run",
    "Summary",
    "Verdict",
    "__version__",
    "clean_rats",
    "compare",
    "contacts",
    "coordination",
    "deform",
    "density_of_states",
    "fabric",
    "load",
    "matrices",
    "modes",
    "moduli",
    "pack",
    "relax",
    "stress",
    "verify",
]
