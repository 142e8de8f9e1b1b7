"""Sweeps, configuration files, and the GPUs of this machine."""

import csv
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _convert, _native
from ._convert import Path
from ._errors import InputError
from ._plain import Result
from ._runs import Watcher, _Listener

Table = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Swept(Result):
    """The tables of a sweep, each a dict of columns, with their files. A shard leaves none.

    `curves` has the pooled curves, by their files.
    A job that fails is a row with its `status`, an entry of `errors` and a warning.
    """

    table: Table | None
    means: Table | None
    waves: Table | None
    table_file: str | None
    means_file: str | None
    waves_file: str | None
    jobs: int
    converged: int
    skipped: int
    pending: int
    errors: list[str]
    curves: dict[str, Table | None]


@dataclass(frozen=True)
class SweepJob(Result):
    """The settings that vary, the file of the result, and why the job will be refused, if it will."""

    settings: dict[str, Any]
    file: str
    exists: bool
    problem: str | None


@dataclass(frozen=True)
class Adapter(Result):
    """A GPU. `adapter=` chooses it by its index or by part of its name."""

    index: int
    name: str
    kind: str
    api: str
    driver: str
    most_grains_2d: int
    most_grains_3d: int


def _column(name: str, cells: Sequence[str]) -> NDArray[Any]:
    if name.endswith("_ok"):
        return np.array([cell == "1" for cell in cells])
    try:
        return np.array([cell or "nan" for cell in cells], dtype=float)
    except ValueError:
        return np.array(cells)


def _table(file: str | None) -> Table | None:
    if file is None:
        return None
    with open(file, newline="", encoding="utf-8") as lines:
        return {name: _column(name, cells) for name, *cells in zip(*csv.reader(lines), strict=True)}


def _conduct(study: object, shard: object, switches: list[bool], progress: Watcher, overrides: dict[str, Any]) -> Any:
    stated = study if isinstance(study, Mapping) else {}
    file = None if isinstance(study, Mapping) else _convert.path("study", study)
    if not (shard is None or (isinstance(shard, Sequence) and len(shard) == 2)):
        raise InputError(f"shard is {shard!r}; give (i, count)")
    part = None if shard is None else [_convert.count("shard", number) for number in shard]
    with _Listener(progress, hears_shares=True) as listener:
        return json.loads(_native.sweep(file, _convert.settings(**{**stated, **overrides}), part, switches, listener))


def sweep(
    study: Path | Mapping[str, Any],
    *,
    shard: tuple[int, int] | None = None,
    merge: bool = False,
    progress: Watcher = True,
    **overrides: Any,
) -> Swept:
    """Makes the packings of a sweep that are not made yet, and writes its tables, as `grainpack sweep` does.

    `study` is a sweep file, or its settings as a dict. Any of those may also be a keyword, such as `out`.
    """
    found = _conduct(study, shard, [_convert.flag("merge", merge), False], progress, overrides)
    if found["errors"]:
        _convert.warn([f"{len(found['errors'])} of {found['jobs']} jobs failed, the first with: {found['errors'][0]}"])
    for name in "table", "means", "waves":
        found[f"{name}_file"], found[name] = found[name], _table(found[name])
    found["curves"] = {file: _table(file) for file in found["curves"]}
    return Swept(**found)


def sweep_jobs(study: Path | Mapping[str, Any], **overrides: Any) -> list[SweepJob]:
    """The jobs that `sweep` would run."""
    return [SweepJob(**job) for job in _conduct(study, None, [False, True], False, overrides)]


def read_config(path: Path) -> dict[str, Any]:
    """The settings of a .ron or .toml file, checked, as keywords for `pack`."""
    return dict(json.loads(_native.read_config(_convert.path("path", path))))


def adapters() -> list[Adapter]:
    """Every GPU that can be used, the most capable kind first."""
    return [Adapter(**adapter) for adapter in json.loads(_native.adapters())]


def check_adapter(index: int = 0) -> list[str]:
    """Tests a GPU against float64, as `grainpack devices --check` does. Returns what failed."""
    checks = json.loads(_native.check_adapter(_convert.count("index", index), _Listener(False)))
    return [f"{check['name']}: {check['failure']}" for check in checks if check["failure"]]
