"""The calls that run an engine."""

import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _convert, _native
from ._convert import Path
from ._errors import InputError
from ._packing import Law, Packing, Run, grains_of
from ._plain import Result
from ._settings import Backend, Protocol, Settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

# A quicker run ends before anyone wonders about it.
QUIET_SECONDS = 0.5


@dataclass(frozen=True)
class Progress(Result):
    """Where a run stands. `pressure_ratio` is the pressure over its target.

    A solver or a sweep gives its task as `phase`, and in place of the figures the `share` that is done.
    """

    phase: str
    steps: int
    pressure_ratio: float
    residual: float
    tolerance: float
    share: float | None = None


Watcher = bool | Callable[[Progress], object]


class _Listener:
    """Hears from the extension module about ten times a second."""

    def __init__(self, watcher: Watcher, hears_shares: bool = False) -> None:
        self.hears_shares = hears_shares
        self.watcher = watcher if callable(watcher) else _convert.flag("progress", watcher)
        self.started = time.monotonic()
        self.notices: list[str] = []
        self.has_line = False

    def __enter__(self) -> "_Listener":
        return self

    def __exit__(self, *_: object) -> None:
        if self.has_line:
            print(file=sys.stderr)

    def notice(self, text: str) -> None:
        self.notices.append(text)

    def warning(self, text: str) -> None:
        _convert.warn([text], depth=5)

    def progress(self, phase: str, steps: int, ratio: float, residual: float, tolerance: float) -> None:
        has_target = ratio != 1
        pressure = f"P/Pt {ratio:<8.4f}  " if has_target else ""
        status = f"{phase:<8}  step {steps:<8}  {pressure}residual {residual:.1e}"
        self._show(Progress(phase, steps, ratio, residual, tolerance), status)

    def share(self, task: str, share: float) -> None:
        if self.hears_shares:
            self._show(Progress(task, 0, math.nan, math.nan, math.nan, share), f"{task}  {share:4.0%}")

    def _show(self, progress: Progress, status: str) -> None:
        if callable(self.watcher):
            self.watcher(progress)
        elif self.watcher and time.monotonic() - self.started > QUIET_SECONDS:
            notices, self.notices, self.has_line = "".join(f"\r{text}\n" for text in self.notices), [], True
            print(f"{notices}\r{status}", end="", file=sys.stderr, flush=True)


def _watched(run: Callable[[_Listener], tuple[_native.Grains, dict[str, Any]]], progress: Watcher) -> Packing:
    with _Listener(progress) as listener:
        grains, report = run(listener)
    return Packing._of(grains, Run(**report))


def pack(
    n: int | None = None,
    *,
    dim: int = 2,
    pressure: float | None = None,
    virial_pressure: float | None = None,
    packing_fraction: float | None = None,
    seed: int = 1,
    law: Law | None = None,
    friction: float = 0.0,
    backend: Backend = "auto",
    out: Path | None = None,
    progress: Watcher = True,
    **settings: "Unpack[Settings]",
) -> Packing:
    """Makes a jammed packing, certified in float64. Every key of a configuration file is a keyword.

    With `out`, a folder, it is saved there as by the command: a finished one is not made again, and an interrupted run
    resumes. `progress` is True for a line on stderr, False, or a function that is given a `Progress`.
    """
    chosen = _convert.settings(
        n=n,
        dim=dim,
        pressure=pressure,
        virial_pressure=virial_pressure,
        packing_fraction=packing_fraction,
        seed=seed,
        law=law,
        friction=friction,
        backend=backend,
        out=out,
        **settings,
    )
    return _watched(partial(_native.pack, chosen, out is not None), progress)


def relax(
    packing: Packing,
    *,
    pressure: float | None = None,
    virial_pressure: float | None = None,
    packing_fraction: float | None = None,
    protocol: Protocol | None = None,
    tol: float | None = None,
    max_steps: int | None = None,
    backend: Backend = "auto",
    adapter: str | None = None,
    threads: int | None = None,
    out: Path | None = None,
    checkpoint_seconds: float | None = None,
    force: bool = False,
    fixed_sides: Mapping[str, float] | None = None,
    aspect: Sequence[float] | None = None,
    independent_sides: bool = False,
    shear_stabilized: bool = False,
    gamma_normal: float = 0.0,
    gamma_tangential: float = 0.0,
    progress: Watcher = True,
) -> Packing:
    """Balances a state, in its own box unless a target is given. With `out`, a file, it is saved and can resume.

    The sides that the packing was made with stay fixed or independent; `fixed_sides={}` frees them.
    """
    if pressure is not None and virial_pressure is not None:
        raise InputError("both pressure and virial_pressure are set; give one")
    chosen = _convert.settings(
        pressure=pressure,
        virial_pressure=virial_pressure,
        packing_fraction=packing_fraction,
        protocol=protocol,
        tol=tol,
        max_steps=max_steps,
        backend=backend,
        adapter=adapter,
        threads=threads,
        out=out,
        checkpoint_seconds=checkpoint_seconds,
        force=force,
        fixed_sides=fixed_sides,
        aspect=aspect,
        independent_sides=independent_sides,
        shear_stabilized=shear_stabilized,
        gamma_normal=gamma_normal,
        gamma_tangential=gamma_tangential,
    )
    return _watched(partial(_native.relax, grains_of(packing), chosen, out is not None), progress)
