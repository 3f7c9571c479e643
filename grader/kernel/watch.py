"""`grader.watch`: how a function behaved, as values that a check can return."""

import dis
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from grader.kernel.plain_data import copy_data, fingerprint
from grader.kernel.waiting import awaited

_PLUMBING = {"__main__", "builtins", "importlib", "_frozen_importlib", "grader"}


@dataclass(frozen=True)
class Watched:
    value: Any  # None if it raised
    raised: str | None  # the name of the exception's type
    mutated: bool  # whether it changed an array, frame or container that it was given
    modules: frozenset[str]  # the top-level packages that the student's own lines used
    lines: int  # how many of the student's own lines ran
    printed: str  # to standard output, even if it then raised


def watch(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Watched:
    """Calls `function(*args, **kwargs)`, awaits it if it is `async`, and reports how it behaved."""
    # Only copied data is compared, since observing an iterator would use it up.
    originals = [(arg, copy_data(arg)) for arg in (*args, *kwargs.values())]
    tracer = _Tracer()
    value, raised, printed = None, None, StringIO()
    outer = sys.gettrace()
    sys.settrace(tracer.on_call)
    try:
        with redirect_stdout(printed):
            value = awaited(function(*args, **kwargs))
    except (NotImplementedError, NameError, MemoryError):
        raise  # an unfinished answer or a limit, not behaviour
    except Exception as error:
        raised = type(error).__name__
    finally:
        sys.settrace(outer)
    mutated = any(
        before is not arg and fingerprint(before) != fingerprint(arg) for arg, before in originals
    )
    return Watched(value, raised, mutated, tracer.modules(), tracer.lines, printed.getvalue())


class _Tracer:
    def __init__(self) -> None:
        self.lines = 0
        self._called: set[str] = set()
        self._ran: dict[CodeType, tuple[dict[str, Any], set[int]]] = {}
        self._folder = str(Path.cwd())

    def on_call(self, frame: FrameType, event: str, arg: object) -> Any:
        if self._is_own(frame):
            ran = self._ran.setdefault(frame.f_code, (frame.f_globals, set()))[1]

            def on_line(frame: FrameType, event: str, arg: object) -> Any:
                if event == "line":
                    self.lines += 1
                    ran.add(frame.f_lineno)
                return on_line

            return on_line
        if frame.f_back and frame.f_back.f_code in self._ran:
            self._called.add(str(frame.f_globals.get("__name__", "")))
        return None

    def modules(self) -> frozenset[str]:
        names = self._called.union(self._named_modules())
        return frozenset(name.partition(".")[0] for name in names if name) - _PLUMBING

    def _is_own(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        beside_notebook = file.startswith(self._folder) and "-packages" not in file
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        # Our own wheel may lie beside the notebook too.
        return (beside_notebook and package != "grader") or package == "__main__"

    def _named_modules(self) -> Iterator[str]:
        """Compiled functions start no frame, so look at what the executed lines name."""
        for code, (scope, ran) in self._ran.items():
            for step in dis.get_instructions(code):
                if not step.positions or step.positions.lineno not in ran:
                    continue
                if step.opname == "IMPORT_NAME":
                    yield step.argval
                elif step.opname == "LOAD_GLOBAL":
                    named = scope.get(step.argval)
                    if isinstance(named, ModuleType):
                        yield named.__name__
                    elif callable(named):
                        yield getattr(named, "__module__", None) or ""
