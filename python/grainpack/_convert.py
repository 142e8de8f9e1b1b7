"""Checks arguments on their way to the extension module, and unpacks what comes back."""

import json
import numbers
import os
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import GrainpackWarning, InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Complexes = NDArray[np.complex128]
Path = str | os.PathLike[str]


def floats(name: str, value: ArrayLike, kinds: str = "fiu") -> Floats:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{name} is ragged; give rows of one length") from error
    if array.dtype.kind not in kinds:
        raise InputError(f"{name} has dtype {array.dtype}; give {'True or False' if kinds == 'b' else 'real numbers'}")
    return array.astype(np.float64)


def shaped(name: str, value: ArrayLike, shape: tuple[int, ...], kinds: str = "fiu") -> Floats:
    array = floats(name, value, kinds)
    if array.shape != shape:
        raise InputError(f"{name} has shape {array.shape}; give {shape}")
    return array


def number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputError(f"{name} is {value!r}; give a number")
    return float(value)


def optional_number(name: str, value: object) -> float | None:
    return None if value is None else number(name, value)


def count(name: str, value: object) -> int:
    if not (number(name, value).is_integer() and 0 <= number(name, value) < 2**32):
        raise InputError(f"{name} is {value!r}; give a whole number, 0 or above")
    return int(number(name, value))


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is {value!r}; give True or False")
    return bool(value)


def path(name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} is {value!r}; give a path")
    return os.fsdecode(value)


def optional_path(name: str, value: object) -> str | None:
    return None if value is None else path(name, value)


def _plain(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    return os.fspath(value)  # type: ignore[call-overload]


def settings(**values: object) -> str:
    """JSON of those that are not None."""
    entries = []
    for name, value in values.items():
        try:
            text = json.dumps(value, default=_plain, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} is {value!r:.80}; give finite numbers, text or lists of them") from error
        if value is not None:
            entries.append(f"{json.dumps(name)}:{text}")
    return "{" + ",".join(entries) + "}"


def warn(messages: Iterable[str], depth: int = 3) -> None:
    for message in messages:
        warnings.warn(message, GrainpackWarning, stacklevel=depth)
