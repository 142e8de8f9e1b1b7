"""Pictures of packings and of tables, and the series that they show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypedDict

from numpy.typing import ArrayLike

from . import _convert, _native
from ._convert import Floats, Path
from ._errors import InputError
from ._plain import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Series(Result):
    """One curve of a picture, or its grains' colours against their indices. An `error` may be NaN."""

    name: str
    x_label: str
    y_label: str
    x: Floats
    y: Floats
    error: Floats


@dataclass(frozen=True, repr=False)
class Picture:
    """A PNG that a notebook shows, and what is plotted in it."""

    png: bytes
    series: Sequence[Series] = ()

    def _repr_png_(self) -> bytes:
        return self.png


class Axes(TypedDict, total=False):
    x_label: str
    y_label: str
    x_range: Sequence[float]
    y_range: Sequence[float]
    log_x: bool
    log_y: bool


class HasGrains(Protocol):
    """A `Packing`."""

    @property
    def _grains(self) -> _native.Grains: ...


class PictureOptions(Axes, total=False):
    kind: Literal[
        "packing",
        "chains",
        "mode",
        "dos",
        "normals",
        "grading",
        "pair_correlation",
        "force_distribution",
        "gaps",
        "structure_factor",
        "profile",
        "voronoi",
        "bond_order",
        "voxels",
    ]
    color: Literal["size", "coordination", "pressure"] | ArrayLike
    color_label: str
    color_range: Sequence[float]
    arrows: ArrayLike
    since: HasGrains
    slice: float
    mode: int
    unstressed: bool
    bins: int
    reach: float
    by_pair: bool
    largest_k: float
    largest_gap: float
    axis: Literal["x", "y", "z", "r"]
    size: float
    title: str
    data: Path


def _settings(options: dict[str, Any]) -> str:
    axes = {name: options.pop(name, None) for name in Axes.__annotations__}
    return _convert.settings(**options, axes={name: value for name, value in axes.items() if value is not None})


def _destination(path: object, width: object, data: object) -> tuple[str | None, int | None, str | None]:
    pixels = None if width is None else _convert.count("width", width)
    return _convert.optional_path("path", path), pixels, _convert.optional_path("data", data)


def _picture(found: dict[str, Any]) -> Picture:
    _convert.warn(found["warnings"], depth=4)
    series = [Series(it["name"], it["labels"][0], it["labels"][1], *it["points"].T) for it in found["series"]]
    return Picture(found["png"], series)


def draw(
    grains: _native.Grains, since: _native.Grains | None, path: Path | None, width: int | None, options: dict[str, Any]
) -> Picture:
    values, arrows = None, options.pop("arrows", None)
    if not isinstance(options.get("color"), str | None):
        values = _convert.floats("color", options.pop("color"), kinds="fiub")
        if values.ndim != 1:
            raise InputError(f"color has shape {values.shape}; give a name, or one number for each grain")
    if arrows is not None:
        arrows = _convert.floats("arrows", arrows)
        if arrows.shape[1:] not in ((2,), (3,)):
            raise InputError(f"arrows has shape {arrows.shape}; give one vector for each grain")
    destination = _destination(path, width, options.pop("data", None))
    return _picture(_native.draw_packing(grains, _settings(options), values, arrows, since, destination))


def plot_table(
    table: Path,
    path: Path | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    by: Sequence[str] | None = None,
    title: str | None = None,
    width: int | None = None,
    data: Path | None = None,
    **axes: "Unpack[Axes]",
) -> Picture:
    """Draws the table of a sweep, a deformation, waves or a distribution, or a thermo log, as `grainpack plot` does.

    With `path`, a .png or .svg file, it is saved there, and the result has only the series.
    """
    if (x is None) != (y is None):
        raise InputError("only one of x and y is set; name both columns")
    options = {"columns": None if x is None else [x, y], "by": [by] if isinstance(by, str) else by, "title": title}
    settings = _settings({**options, **axes})
    return _picture(_native.draw_table(_convert.path("table", table), settings, _destination(path, width, data)))
