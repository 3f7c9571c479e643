"""Polars. Its frames are compared as pandas' are."""

from typing import Any

import numpy as np

from grader.libraries.adapter import Library, Reserve, is_a


class Polars(Library):
    can_preload = False  # its import starts threads

    def environment(self, small_models: bool) -> dict[str, str]:
        return {"POLARS_MAX_THREADS": "1"}

    def plain(self, obj: Any, reserve: Reserve) -> Any:
        if is_a(obj, "polars", "LazyFrame"):
            return obj.collect()
        if not is_a(obj, "polars", "DataFrame", "Series"):
            return obj
        import pandas as pd

        reserve(obj.shape)
        if is_a(obj, "polars", "Series"):
            return pd.Series(cells := _cells(obj), dtype=cells.dtype, name=obj.name)
        return pd.DataFrame({column.name: self.plain(column, reserve) for column in obj})


def _cells(column: Any) -> Any:
    """Not by `to_pandas`, which needs PyArrow. `to_numpy` would round integers beside a null."""
    dtype = column.dtype
    if dtype.is_nested() or (dtype.is_integer() and column.null_count()):
        return np.fromiter(column.to_list(), object, len(column))
    cells = column.to_numpy()
    return cells.astype("M8[us]") if cells.dtype.kind == "M" else cells
