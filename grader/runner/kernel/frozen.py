"""Keeps the objects that a hidden check needs as they stood at its question."""

import copy
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from types import FunctionType, ModuleType
from typing import Any

from grader.checks.calling import names_in
from grader.limits import MB

_LARGEST_BYTES = 256 * MB  # a larger array or frame is shared
_NOT_COPIED = ("keras", "tensorflow", "tf_keras", "matplotlib")  # too slow, or not copyable


class Frozen:
    def __init__(
        self, live: dict[str, Any], wanted: Iterable[str], shared: Collection[Any]
    ) -> None:
        self.names: dict[str, Any] = {}
        self._weights: list[tuple[Any, Any]] = []
        memo = {id(value): value for value in shared}
        for name in _reachable(live, wanted):
            with suppress(Exception):  # what cannot be copied is shared
                self.names[name] = self._copy(live[name], memo)

    @contextmanager
    def weights_restored(self) -> Iterator[None]:
        """Keras models are shared, so their weights are put back for the while."""
        later = []
        for model, weights in self._weights:
            with suppress(ValueError):  # it has gained or lost layers
                present = model.get_weights()
                model.set_weights(weights)
                later.append((model, present))
        try:
            yield
        finally:
            for model, present in later:
                with suppress(ValueError):
                    model.set_weights(present)

    def _copy(self, value: Any, memo: dict[int, Any]) -> Any:
        keras = sys.modules.get("keras")
        if keras and isinstance(value, keras.Layer):
            self._weights.append((value, value.get_weights()))
            return value
        library = type(value).__module__.partition(".")[0]
        cells = value.size if library in ("numpy", "pandas") and hasattr(value, "shape") else 0
        if library in _NOT_COPIED or isinstance(value, ModuleType) or 8 * cells > _LARGEST_BYTES:
            return value
        return copy.deepcopy(value, memo)


def _reachable(live: dict[str, Any], wanted: Iterable[str]) -> list[str]:
    """These names, and those that the notebook's own functions and classes among them read."""
    found: dict[str, None] = {}
    pending = list(wanted)
    while pending:
        if (name := pending.pop()) in found or name not in live:
            continue
        found[name], value = None, live[name]
        classes = (value if isinstance(value, type) else type(value)).__mro__
        members = (m for c in classes if c.__module__ == "__main__" for m in vars(c).values())
        for function in (value, *members):
            if isinstance(function, FunctionType) and function.__globals__ is live:
                pending += names_in(function.__code__)
    return list(found)
