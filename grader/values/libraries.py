"""Read other libraries' objects without importing those libraries."""

import math
import sys
from typing import Any

import numpy as np

from grader.values.budget import Budget, array_bytes
from grader.values.forms import Cells


def is_a(obj: object, module: str, *names: str) -> bool:
    """Whether `obj` is one of the named classes. It cannot be if nobody has imported them."""
    loaded = sys.modules.get(module)
    classes = [getattr(loaded, name, None) for name in names]
    return any(isinstance(cls, type) and isinstance(obj, cls) for cls in classes)


def is_missing(obj: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and (obj is pandas.NA or obj is pandas.NaT)


def is_default_index(index: Any) -> bool:
    return (
        is_a(index, "pandas", "RangeIndex")
        and (index.start, index.step) == (0, 1)
        and index.name is None
    )


def pandas_cells(column: Any) -> Cells:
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


def unwrap(obj: Any, budget: Budget) -> Any:
    """The NumPy or Python form of a tensor, a shape or a history; anything else as it is."""
    if is_a(obj, "pandas", "Interval", "Period"):
        return str(obj)
    if is_a(obj, "keras.callbacks", "History"):
        return dict(obj.history)
    if is_a(obj, "tensorflow", "TensorShape"):
        return None if obj.rank is None else tuple(obj.as_list())
    if is_a(obj, "tensorflow", "RaggedTensor"):
        return obj.to_list()
    if is_a(obj, "tensorflow", "SparseTensor", "IndexedSlices"):
        tf = sys.modules["tensorflow"]
        budget.require(array_bytes(obj.dense_shape.numpy().tolist(), 1))
        if isinstance(obj, tf.SparseTensor):
            return tf.sparse.to_dense(tf.sparse.reorder(obj))
        return tf.convert_to_tensor(obj)
    if is_a(obj, "tensorflow", "Tensor", "Variable") or is_a(obj, "keras", "Variable"):
        return obj.numpy() if hasattr(obj, "numpy") else obj  # a symbolic tensor has no value
    if is_a(obj, "torch", "Tensor"):
        budget.require(array_bytes(obj.shape, 1))
        dense = obj.detach().to_dense()
        if str(dense.dtype).startswith(("torch.bfloat", "torch.float8")):
            dense = dense.float()
        return dense.numpy(force=True)
    if is_a(obj, "jax", "Array"):
        budget.require(array_bytes(obj.shape, 1))
        return np.asarray(obj)
    return obj
