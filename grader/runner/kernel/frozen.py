"""Keeps the objects that a hidden check needs as they stood at its question."""

import copy
import hashlib
import io
import pickle
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from types import FunctionType
from typing import Any

from grader.checks.calling import names_in
from grader.limits import MB

_LARGEST_BYTES = 256 * MB  # a larger array or frame is shared
_NOT_COPIED = ("keras", "tensorflow", "tf_keras", "matplotlib")  # too slow, or not copyable


class Frozen:
    """A copy loses views, closures and identities, so it is used only if the original changed."""

    def __init__(
        self, live: dict[str, Any], wanted: Iterable[str], shared: Collection[Any]
    ) -> None:
        self._kept: dict[str, tuple[Any, bytes | None, Callable[[], Any]]] = {}
        memo = {id(value): value for value in shared}
        unshared = [name for name in _reachable(live, wanted) if id(live[name]) not in memo]
        for name in unshared:
            with suppress(Exception):  # what cannot be copied is shared
                if digest := _digest(live[name]):
                    self._kept[name] = (live[name], digest, _saved(live[name], memo))

    def take_changed(self) -> dict[str, Any]:
        """Earlier forms of the objects that have changed. Later calls find none."""
        kept, self._kept, changed = self._kept, {}, {}
        for name, (value, digest, restore) in kept.items():
            with suppress(Exception):
                if _digest(value) != digest:
                    changed[name] = restore()
        return changed


def _is_model(value: Any) -> bool:
    keras = sys.modules.get("keras")
    return keras is not None and isinstance(value, keras.Model)


def _digest(value: Any) -> bytes | None:
    """None for what is not worth keeping. The pickle is only ever hashed."""
    library = type(value).__module__.partition(".")[0]
    cells = value.size if library in ("numpy", "pandas") and hasattr(value, "shape") else 0
    if _is_model(value):
        value = (value.get_weights(), value.compiled and (id(value.optimizer), id(value.loss)))
    elif library in _NOT_COPIED or 8 * cells > _LARGEST_BYTES:
        return None
    _Pickler(data := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return hashlib.blake2b(data.getbuffer()).digest()


class _Pickler(pickle.Pickler):
    def persistent_id(self, obj: object) -> int | None:
        """A lambda cannot be pickled, but it is enough to know that it is the same one."""
        return id(obj) if isinstance(obj, FunctionType | type) else None


def _saved(value: Any, memo: dict[int, Any]) -> Callable[[], Any]:
    if not _is_model(value):
        copied = copy.deepcopy(value, memo)
        return lambda: copied
    saving = sys.modules["keras"].saving
    weights, config = value.get_weights(), saving.serialize_keras_object(value)
    own: dict[str, Any] = {type(part).__name__: type(part) for part in (value, *value.layers)}
    if value.compiled and isinstance(value.loss, FunctionType):
        own[value.loss.__name__] = value.loss

    def rebuild() -> Any:
        model = saving.deserialize_keras_object(config, own, safe_mode=False)
        model.set_weights(weights)
        return model

    return rebuild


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
