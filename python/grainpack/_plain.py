"""Turns results into what JSON can hold."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array


def plain(value: Any) -> Any:
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, csr_array):
        return {name: plain(getattr(value, name)) for name in ("data", "indices", "indptr", "shape")}
    if isinstance(value, np.ndarray | np.generic):
        if np.iscomplexobj(value):
            return {"re": plain(value.real), "im": plain(value.imag)}
        return (np.where(np.isfinite(value), value, np.array(None)) if value.dtype.kind == "f" else value).tolist()
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclasses.dataclass(frozen=True)
class Result:
    """The base of every result."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, for `json.dump`. NaN is None, and a complex array has `re` and `im`."""
        return {field.name: plain(getattr(self, field.name)) for field in dataclasses.fields(self)}
