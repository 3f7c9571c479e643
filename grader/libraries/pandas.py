"""pandas."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.libraries.adapter import Library, Reserve, is_a


class Pandas(Library):
    def plain(self, obj: Any, reserve: Reserve) -> Any:
        return str(obj) if is_a(obj, "pandas", "Interval", "Period") else obj


def is_missing(obj: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and (obj is pandas.NA or obj is pandas.NaT)


def is_default_index(index: Any) -> bool:
    return (
        is_a(index, "pandas", "RangeIndex")
        and (index.start, index.step) == (0, 1)
        and index.name is None
    )


def cells_of(column: Any) -> NDArray[Any]:
    """A Series, Index or extension array as a flat array, with NaN for whatever is missing."""
    if is_a(column, "pandas", "MultiIndex"):
        return np.asarray(column.to_flat_index())
    dtype = column.dtype
    if is_a(dtype, "pandas", "DatetimeTZDtype"):
        return np.asarray(column.to_numpy(dtype="M8[us]"))
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return np.asarray(column)
    if dtype.kind == "f" and hasattr(dtype, "numpy_dtype"):
        return np.asarray(column.to_numpy(dtype=dtype.numpy_dtype, na_value=math.nan))
    cells = np.array(column.astype(object), dtype=object)
    cells[np.asarray(column.isna())] = math.nan
    return cells
