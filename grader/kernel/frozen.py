"""Keeps the objects that a hidden check needs as they stood at its question."""

import copy
import hashlib
import io
import pickle
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from types import FunctionType
from typing import Any

from grader import libraries
from grader.kernel.calling import names_in
from grader.kernel.randomness import generators
from grader.libraries import Library, is_a
from grader.limits import MB

_LARGEST_BYTES = 256 * MB  # a larger array or frame is shared
_LARGEST_CONSTANT_BYTES = 4 * MB  # likewise, for given data that the reference never changes


class Frozen:
    """A copy loses views, closures and identities, so it is used only if the original changed."""

    def __init__(
        self, live: dict[str, Any], wanted: Iterable[str], constants: Collection[str]
    ) -> None:
        self._kept: dict[str, tuple[Any, bytes | None, Callable[[], Any]]] = {}
        large = (n for n in constants if _size(live.get(n)) > _LARGEST_CONSTANT_BYTES)
        # Generators are set anew for each check.
        memo = {id(live[name]): live[name] for name in (*large, *generators(live))}
        unshared = [name for name in reachable(live, wanted) if id(live[name]) not in memo]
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


def _size(value: Any) -> int:
    is_table = is_a(value, "numpy", "ndarray") or is_a(value, "pandas", "DataFrame", "Series")
    return 8 * value.size if is_table else 0


def _saver(value: Any) -> Library | None:
    return next((each for each in libraries.loaded() if each.state_of(value) is not None), None)


def _digest(value: Any) -> bytes | None:
    """None for what is not worth keeping. The pickle is only ever hashed."""
    home = type(value).__module__.partition(".")[0]
    if library := _saver(value):
        value = library.state_of(value)
    elif _size(value) > _LARGEST_BYTES or any(
        each.name == home and not each.copyable for each in libraries.ALL
    ):
        return None
    _Pickler(data := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return hashlib.blake2b(data.getbuffer()).digest()


class _Pickler(pickle.Pickler):
    def persistent_id(self, obj: object) -> int | None:
        """A lambda cannot be pickled, but it is enough to know that it is the same one."""
        return id(obj) if isinstance(obj, FunctionType | type) else None


def _saved(value: Any, memo: dict[int, Any]) -> Callable[[], Any]:
    if library := _saver(value):
        return library.save(value)
    copied = copy.deepcopy(value, memo)
    return lambda: copied


def reachable(live: dict[str, Any], wanted: Iterable[str]) -> list[str]:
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
