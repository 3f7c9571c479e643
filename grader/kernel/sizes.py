"""The lengths of the data that a check works on. Only these can be what a mean divides by."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from grader.kernel.arguments import is_watcher

_MOST_EVENTS = 500  # watching slows the code, so it soon gives up


@contextmanager
def sizes_used(check_file: str, names: Mapping[str, Any]) -> Iterator[set[int]]:
    """Of what the check first hands to the student's code. Failing that, of the notebook's data."""
    sizes, events = set[int](), 0
    aside: FrameType | None = None  # ours, and so is all that it calls

    def on_event(frame: FrameType, event: str, arg: object) -> None:
        nonlocal events, aside
        if aside or is_watcher(frame):
            aside = None if aside is frame and event == "return" else aside or frame
            return
        file, caller = frame.f_code.co_filename, frame.f_back
        is_from_the_check = event == "call" and caller and caller.f_code.co_filename == check_file
        if is_from_the_check and file != check_file and "-packages" not in file:
            sizes.update(_sizes(frame.f_locals.values()))
        if sizes or (events := events + 1) > _MOST_EVENTS:
            sys.setprofile(None)

    if sys.getprofile() is None:
        sys.setprofile(on_event)
    try:
        yield sizes
    finally:
        if sys.getprofile() is on_event:
            sys.setprofile(None)
    own = (value for name, value in names.items() if str(name)[:1] != "_" and name != "In")
    sizes.update(() if sizes else _sizes(own))


def _sizes(data: Iterable[Any]) -> set[int]:
    found: set[int] = set()
    for value in data:
        if type(value) in (list, tuple):
            found.add(len(value))
        elif type(value).__name__ in ("ndarray", "DataFrame", "Series", "Tensor", "EagerTensor"):
            with suppress(Exception):
                found.update(map(int, [*value.shape, math.prod(value.shape)]))
    return found - {0, 1}
